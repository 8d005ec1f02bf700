//! Objects that JavaScript knows by number.

use alloc::boxed::Box;
use core::cell::RefCell;

use slab::Slab;

/// A slot is empty while its object is lent.
pub type Slots<T> = RefCell<Slab<Option<Box<T>>>>;

/// The objects of one type. Each thread has its own, as each worker has its own JavaScript.
pub struct Table<T: 'static>(pub &'static Local<Slots<T>>);

#[cfg(not(target_family = "wasm"))]
pub use std::thread::LocalKey as Local;

#[cfg(all(target_family = "wasm", not(target_feature = "atomics")))]
pub struct Local<T>(pub T);

// SAFETY: without atomics, wasm has one thread.
#[cfg(all(target_family = "wasm", not(target_feature = "atomics")))]
unsafe impl<T> Sync for Local<T> {}

#[cfg(target_family = "wasm")]
impl<T> Local<T> {
    fn with<R>(&self, act: impl FnOnce(&T) -> R) -> R {
        act(&self.0)
    }
}

macro_rules! table {
    ($name:ident: $type:ty) => {
        static $name: $crate::table::Table<$type> = {
            use core::cell::RefCell;

            use slab::Slab;
            use $crate::table::Slots;

            #[cfg(not(target_family = "wasm"))]
    thread_local!(static SLOTS: Slots<$type> = const { RefCell::new(Slab::new()) });
            #[cfg(target_family = "wasm")]
            static SLOTS: $crate::table::Local<Slots<$type>> =
                $crate::table::Local(RefCell::new(Slab::new()));
            $crate::table::Table(&SLOTS)
        };
    };
}

impl<T> Table<T> {
    pub fn add(&self, object: T) -> u32 {
        self.0.with(|slots| slots.borrow_mut().insert(Some(Box::new(object)))) as u32
    }

    pub fn with<R>(&'static self, handle: u32, act: impl FnOnce(&mut T) -> R) -> R {
        let mut lent = Lent { table: self, handle, object: self.swap(handle, None) };
        act(lent.object.as_mut().expect("no function is entered twice"))
    }

    pub fn remove(&self, handle: u32) {
        self.0.with(|slots| slots.borrow_mut().try_remove(handle as usize));
    }

    #[inline(never)] // Every function has it twice.
    fn swap(&self, handle: u32, object: Option<Box<T>>) -> Option<Box<T>> {
        self.0.with(|slots| core::mem::replace(&mut slots.borrow_mut()[handle as usize], object))
    }
}

/// An object that goes back into its table when this is dropped.
struct Lent<T: 'static> {
    table: &'static Table<T>,
    handle: u32,
    object: Option<Box<T>>,
}

impl<T> Drop for Lent<T> {
    #[inline(never)]
    fn drop(&mut self) {
        self.table.swap(self.handle, self.object.take());
    }
}
