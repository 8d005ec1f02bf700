//! Writing JSON without `core::fmt`, which firmware would pay for in flash.

use super::scan::plain_end;
use super::string::{REPLACEMENT, code_unit, first_char};
use super::{Str, Value};

/// Somewhere to write bytes. A sink that can fail remembers that for its owner.
pub trait Sink {
    /// Takes the next bytes.
    fn put(&mut self, bytes: &[u8]);
}

impl<F: FnMut(&[u8])> Sink for F {
    fn put(&mut self, bytes: &[u8]) {
        self(bytes);
    }
}

#[cfg(feature = "alloc")]
impl Sink for alloc::vec::Vec<u8> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

/// Writes something when it is given a sink.
pub(crate) type Fill<'a> = &'a mut dyn FnMut(&mut dyn Sink);

/// Escapes whatever passes through, so that it stays text inside a JSON string.
pub(crate) struct Escaper<'a>(pub &'a mut dyn Sink);

impl Sink for Escaper<'_> {
    fn put(&mut self, text: &[u8]) {
        escaped(self.0, text);
    }
}

/// Writes `text` as a JSON string.
pub(crate) fn string(out: &mut dyn Sink, text: &str) {
    out.put(b"\"");
    escaped(out, text.as_bytes());
    out.put(b"\"");
}

/// Writes `text` as the content of a JSON string.
///
/// A result that is JSON has a quote every few bytes, so short runs are gathered and not written
/// one by one.
pub(crate) fn escaped(out: &mut dyn Sink, mut text: &[u8]) {
    const SHORT: usize = 16;
    const BATCH: usize = if cfg!(target_os = "none") { 0 } else { 256 };
    let (mut batch, mut len) = ([0; BATCH + SHORT + 6], 0);
    loop {
        let run = plain_end(text, 0);
        match text.first_chunk::<SHORT>() {
            Some(start) if run <= SHORT && (0..BATCH).contains(&len) => {
                batch[len..len + SHORT].copy_from_slice(start);
                len += run;
            }
            _ => {
                out.put(&batch[..core::mem::take(&mut len)]);
                out.put(&text[..run]);
            }
        }
        let Some((&byte, rest)) = text[run..].split_first() else { return out.put(&batch[..len]) };
        let letter = match byte {
            b'"' | b'\\' => byte,
            b'\n' => b'n',
            b'\r' => b'r',
            b'\t' => b't',
            _ => b'u',
        };
        let low = b"0123456789abcdef"[usize::from(byte & 15)];
        batch[len..len + 6].copy_from_slice(&[b'\\', letter, b'0', b'0', b'0' + (byte >> 4), low]);
        (len, text) = (len + if letter == b'u' { 6 } else { 2 }, rest);
    }
}

/// Writes a whole number in decimal.
pub(crate) fn number(out: &mut dyn Sink, mut number: usize) {
    let mut digits = [0; 20];
    let mut used = 0;
    for digit in digits.iter_mut().rev() {
        *digit = b'0' + (number % 10) as u8;
        used += 1;
        number /= 10;
        if number == 0 {
            break;
        }
    }
    out.put(digits.get(digits.len() - used..).unwrap_or_default());
}

/// Writes the members of `object` that `keep` accepts, each after a comma.
pub(crate) fn members(out: &mut dyn Sink, object: Value, keep: &mut dyn FnMut(Str, Value) -> bool) {
    for (key, value) in object.members().filter(|&(key, value)| keep(key, value)) {
        out.put(b",");
        self::key(out, key);
        clean(out, value.bytes());
    }
}

/// Writes a key and its colon.
pub(crate) fn key(out: &mut dyn Sink, key: Str) {
    out.put(b"\"");
    clean(out, key.raw());
    out.put(b"\":");
}

/// Writes an object less its closing brace, so that more members can follow, and less the members
/// that are `null`, which SDKs write for "absent" and the API often refuses.
pub(crate) fn open_object(out: &mut dyn Sink, object: Value) {
    let mut separator: &[u8] = b"{";
    for (name, value) in object.members() {
        if !value.is_null() {
            out.put(core::mem::replace(&mut separator, b","));
            key(out, name);
            clean(out, value.bytes());
        }
    }
}

/// How many bytes `write` produces.
pub(crate) fn measure(write: Fill) -> usize {
    let mut len = 0;
    write(&mut |bytes: &[u8]| len += bytes.len());
    len
}

/// Copies checked JSON, with U+FFFD for invalid UTF-8 and lone surrogates, which the API refuses.
pub(crate) fn clean(out: &mut dyn Sink, mut json: &[u8]) {
    if is_clean(json) {
        return out.put(json);
    }
    while let Some((at, len)) = first_flaw(json) {
        out.put(json.get(..at).unwrap_or_default());
        out.put(REPLACEMENT.as_bytes());
        json = json.get(at + len..).unwrap_or_default();
    }
    out.put(json);
}

/// Whether [`clean`] would copy `json` unchanged.
pub(crate) fn is_clean(json: &[u8]) -> bool {
    // No early exit, so that the compiler vectorises it.
    let pairs = json.iter().zip(json.get(1..).unwrap_or_default());
    let unicode_escape = pairs.fold(false, |found, (&a, &b)| found | ((a == b'\\') & (b == b'u')));
    if unicode_escape { first_flaw(json).is_none() } else { core::str::from_utf8(json).is_ok() }
}

fn first_flaw(json: &[u8]) -> Option<(usize, usize)> {
    let mut at = 0;
    loop {
        at += json.get(at..)?.iter().position(|&byte| byte == b'\\' || !byte.is_ascii())?;
        let rest = json.get(at..)?;
        let (character, len) = first_char(rest)?;
        let meant = rest.starts_with(REPLACEMENT.as_bytes()) || code_unit(rest) == Some(0xfffd);
        if character == char::REPLACEMENT_CHARACTER && !meant {
            return Some((at, len));
        }
        at += len;
    }
}
