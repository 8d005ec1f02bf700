//! Strings, in and out.

use core::ffi::{c_char, c_void};
use core::mem::MaybeUninit;

use toolturn::json::{Sink, Str};

use crate::error::{Result, toolturn_error};
use crate::memory;

/// Bytes with a length. Print it with `printf("%.*s", (int)s.len, s.ptr)`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct toolturn_str {
    pub ptr: *const c_char,
    pub len: usize,
}

/// Text as it stands between the quotes of a JSON string. `toolturn_decode` unescapes it.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct toolturn_escaped {
    pub raw: toolturn_str,
}

impl toolturn_str {
    pub(crate) const fn of(text: &str) -> Self {
        Self::of_bytes(text.as_bytes())
    }

    pub(crate) const fn of_bytes(bytes: &[u8]) -> Self {
        // Even an empty one points at a real byte, as `printf` and `memcpy` demand.
        let ptr = if bytes.is_empty() { c"".as_ptr() } else { bytes.as_ptr().cast() };
        Self { ptr, len: bytes.len() }
    }

    pub(crate) unsafe fn bytes<'a>(self) -> Result<&'a [u8]> {
        unsafe { memory::items(self.ptr.cast(), self.len) }
    }

    pub(crate) unsafe fn text<'a>(self) -> Result<&'a str> {
        utf8(unsafe { self.bytes() }?)
    }
}

pub(crate) fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| toolturn_error::argument("text must be valid UTF-8"))
}

impl Default for toolturn_str {
    fn default() -> Self {
        Self::of("")
    }
}

impl From<&str> for toolturn_str {
    fn from(text: &str) -> Self {
        Self::of(text)
    }
}

impl From<Option<&str>> for toolturn_str {
    fn from(text: Option<&str>) -> Self {
        Self::of(text.unwrap_or_default())
    }
}

impl From<Str<'_>> for toolturn_escaped {
    fn from(text: Str) -> Self {
        Self { raw: toolturn_str::of_bytes(text.raw()) }
    }
}

/// Copies what `write` gives from `offset` on, as far as it fits, and returns that part's length.
pub(crate) fn window(
    offset: usize,
    out: &mut [MaybeUninit<u8>],
    write: &mut dyn FnMut(&mut dyn Sink),
) -> usize {
    let mut at = 0usize;
    write(&mut |bytes: &[u8]| {
        let source = bytes.get(offset.saturating_sub(at)..).unwrap_or_default();
        let target = out.get_mut(at.saturating_sub(offset)..).unwrap_or_default();
        let len = source.len().min(target.len());
        target[..len].write_copy_of_slice(&source[..len]);
        at += bytes.len();
    });
    at.saturating_sub(offset)
}

/// Writes text as `snprintf` does, but never half a character.
pub(crate) struct Printer<'a> {
    out: &'a mut [MaybeUninit<u8>],
    written: usize,
    len: usize,
}

impl Printer<'_> {
    pub unsafe fn new(out: *mut c_char, size: usize) -> Self {
        Self { out: unsafe { memory::writable(out.cast::<c_void>(), size) }, written: 0, len: 0 }
    }

    pub fn print(&mut self, text: &str) {
        if self.written == self.len {
            let free = &mut self.out[self.written..];
            let len = text.floor_char_boundary(free.len().saturating_sub(1));
            free[..len].write_copy_of_slice(&text.as_bytes()[..len]);
            self.written += len;
        }
        self.len += text.len();
    }

    pub fn finish(self) -> usize {
        memory::give(self.out.get_mut(self.written), 0);
        self.len
    }
}

/// A NUL-terminated string, without the NUL. NULL gives an empty one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_cstr(text: *const c_char) -> toolturn_str {
    // Counted here, since `CStr` would need the C library's `strlen`, which firmware may lack.
    let is_end = |&at: &usize| text.is_null() || unsafe { text.add(at).read_volatile() } == 0;
    match (0..).find(is_end) {
        Some(len @ 1..) => toolturn_str { ptr: text, len },
        _ => toolturn_str::default(),
    }
}

/// Whether `text` is the same as the NUL-terminated `other`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_is(text: toolturn_str, other: *const c_char) -> bool {
    let [text, other] = unsafe { [text.bytes(), toolturn_cstr(other).bytes()] };
    matches!((text, other), (Ok(text), Ok(other)) if text == other)
}

/// Unescapes `text` as `snprintf` would write it: at most `size` bytes with the NUL, whole
/// characters only. Returns the whole length, so a result of `size` or more means that it was cut.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_decode(
    text: toolturn_escaped,
    out: *mut c_char,
    size: usize,
) -> usize {
    let mut printer = unsafe { Printer::new(out, size) };
    let text = Str::escaped(unsafe { text.raw.bytes() }.unwrap_or_default());
    text.decode(|piece| printer.print(piece));
    printer.finish()
}
