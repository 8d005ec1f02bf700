//! Objects that JavaScript knows by number.

use std::cell::RefCell;
use std::thread::LocalKey;

use slab::Slab;

type Slots<T> = RefCell<Slab<Box<T>>>;

/// The objects of one type. Each thread has its own, as each worker has its own JavaScript.
pub struct Table<T: 'static>(pub &'static LocalKey<Slots<T>>);

macro_rules! table {
    ($name:ident: $type:ty) => {
        static $name: $crate::table::Table<$type> = {
    thread_local!(static SLOTS: std::cell::RefCell<slab::Slab<Box<$type>>> =
                const { std::cell::RefCell::new(slab::Slab::new()) });
            $crate::table::Table(&SLOTS)
        };
    };
}

impl<T> Table<T> {
    pub fn add(&self, object: T) -> u32 {
        self.0.with_borrow_mut(|slots| slots.insert(Box::new(object))) as u32
    }

    pub fn with<R>(&self, handle: u32, act: impl FnOnce(&mut T) -> R) -> R {
        self.0.with_borrow_mut(|slots| act(&mut slots[handle as usize]))
    }

    pub fn remove(&self, handle: u32) {
        self.0.with_borrow_mut(|slots| slots.try_remove(handle as usize));
    }
}
