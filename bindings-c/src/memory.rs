//! The caller's memory: slices, out parameters, and blocks that objects are placed in.

use core::ffi::c_void;
use core::mem::MaybeUninit;
use core::slice;

use toolturn::ErrorCode;

use crate::error::{Result, toolturn_code, toolturn_error};

/// `len` items at `items`, which may be null only if there are none.
pub(crate) unsafe fn items<'a, T>(items: *const T, len: usize) -> Result<&'a [T]> {
    match len {
        0 => Ok(&[]),
        _ if items.is_null() => Err(toolturn_error::NULL),
        // Most likely a negative number, such as a failed read's.
        _ if len > isize::MAX as usize / size_of::<T>() => {
            Err(toolturn_error::argument("a length is larger than any memory"))
        }
        _ => Ok(unsafe { slice::from_raw_parts(items, len) }),
    }
}

/// Memory to write to, where null stands for none.
pub(crate) unsafe fn writable<'a>(start: *mut c_void, len: usize) -> &'a mut [MaybeUninit<u8>] {
    if start.is_null() || len > isize::MAX as usize {
        return &mut [];
    }
    unsafe { slice::from_raw_parts_mut(start.cast(), len) }
}

pub(crate) fn zeroed(memory: &mut [MaybeUninit<u8>]) -> &mut [u8] {
    memory.fill(MaybeUninit::new(0));
    // SAFETY: every byte was just written.
    unsafe { memory.assume_init_mut() }
}

/// Sets an out parameter that the caller may have left null.
pub(crate) fn give<T>(out: Option<&mut MaybeUninit<T>>, value: T) {
    if let Some(out) = out {
        out.write(value);
    }
}

/// As `give`, for a getter that returns whether there was anything to give.
pub(crate) fn give_found<T>(out: Option<&mut MaybeUninit<T>>, found: Option<T>) -> bool {
    found.map(|value| give(out, value)).is_some()
}

/// Reports how a function that has no conversation to keep its error in has ended.
pub(crate) fn conclude(
    result: Result,
    error: Option<&mut MaybeUninit<toolturn_error>>,
) -> toolturn_code {
    let outcome = result.err().unwrap_or(toolturn_error::NONE);
    give(error, outcome);
    outcome.code
}

/// A block of any alignment, handed out from its start.
pub(crate) struct Arena(pub &'static mut [MaybeUninit<u8>]);

impl Arena {
    /// `needed` is the size to ask for if the block turns out too small.
    pub fn take<T>(
        &mut self,
        count: usize,
        needed: usize,
    ) -> Result<&'static mut [MaybeUninit<T>]> {
        let free = core::mem::take(&mut self.0);
        let padding = free.as_ptr().addr().wrapping_neg() % align_of::<T>();
        let len = size_of::<T>().saturating_mul(count).saturating_add(padding);
        let Some((taken, rest)) = free.split_at_mut_checked(len) else {
            let error = toolturn_error::of(ErrorCode::OutOfSpace, "`memory` is NULL or too small");
            return Err(toolturn_error { needed, ..error });
        };
        self.0 = rest;
        // SAFETY: after its padding, `taken` is aligned for `count` of `T` and just that long.
        Ok(unsafe { slice::from_raw_parts_mut(taken.as_mut_ptr().add(padding).cast(), count) })
    }
}
