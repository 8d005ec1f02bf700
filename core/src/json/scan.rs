//! The strict check of RFC 8259 syntax.

use core::fmt;

use super::{Str, Value};

/// The nesting that [`parse`] allows.
pub const DEFAULT_DEPTH: usize = 256;
/// The most nesting that [`parse_to_depth`] can be asked to allow.
pub const MAX_DEPTH: usize = 1024;

/// Why a text is not JSON, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// What is wrong.
    pub kind: ErrorKind,
    /// The offset of the first byte that is wrong.
    pub offset: usize,
}

/// The ways in which a text fails to be JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A byte that cannot stand here.
    Syntax,
    /// The text ends inside a value.
    Cut,
    /// Arrays and objects nest deeper than the limit.
    TooDeep,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            ErrorKind::Syntax => "unexpected character",
            ErrorKind::Cut => "unexpected end",
            ErrorKind::TooDeep => "nesting past the limit",
        };
        write!(f, "{what} at byte {}", self.offset)
    }
}

impl core::error::Error for Error {}

/// Checks that `text` is one JSON value, nested at most [`DEFAULT_DEPTH`] deep.
pub fn parse(text: &[u8]) -> Result<Value<'_>, Error> {
    parse_to_depth(text, DEFAULT_DEPTH)
}

/// Checks that `text` is one JSON value, nested at most `max_depth` deep.
pub fn parse_to_depth(text: &[u8], max_depth: usize) -> Result<Value<'_>, Error> {
    let start = skip_space(text, 0);
    let end = value_end(text, start, max_depth.min(MAX_DEPTH))?;
    match skip_space(text, end) {
        rest if rest < text.len() => Err(unexpected(text, rest)),
        _ => Ok(Value::trusted(text.get(start..end).unwrap_or_default())),
    }
}

/// [`parse_to_depth`] and [`Value::pick`] in one pass. `values` starts as all `null`.
pub(crate) fn parse_and_pick<'a>(
    text: &'a [u8],
    max_depth: usize,
    keys: &[&str],
    values: &mut [Value<'a>],
) -> Result<Value<'a>, Error> {
    let text = text.trim_ascii();
    let mut members = || {
        let (mut at, depth) = (0, max_depth.min(MAX_DEPTH).checked_sub(1)?);
        while text.get(at) == Some(if at == 0 { &b'{' } else { &b',' }) {
            let quote = skip_space(text, at + 1);
            let (key_end, start) = key(text, quote).ok()?;
            let end = value_end(text, start, depth).ok()?;
            let name = Str::escaped(text.get(quote + 1..key_end)?);
            super::value::assign(keys, values, name, Value::trusted(text.get(start..end)?));
            at = skip_space(text, end);
        }
        (at > 0 && text.get(at..) == Some(b"}")).then(|| Value::trusted(text))
    };
    // Anything else is an error, or has no members.
    members().map_or_else(|| parse_to_depth(text, max_depth), Ok)
}

/// Where the value that starts at `at` ends.
pub(crate) fn value_end(text: &[u8], mut at: usize, max_depth: usize) -> Result<usize, Error> {
    // One bit a level: set for an object, clear for an array.
    let mut objects = [0u32; MAX_DEPTH / 32];
    let mut depth = 0;
    let wrong = |at| unexpected(text, at);
    loop {
        match text.get(at) {
            Some(b'"') => at = string_end(text, at + 1).map_err(wrong)? + 1,
            Some(&open @ (b'{' | b'[')) => {
                if depth >= max_depth {
                    return Err(Error { kind: ErrorKind::TooDeep, offset: at });
                }
                at = skip_space(text, at + 1);
                // In ASCII each closing bracket is two after its opening one.
                if text.get(at) != Some(&(open + 2)) {
                    let word = &mut objects[depth / 32 % (MAX_DEPTH / 32)];
                    *word = *word << 1 | u32::from(open == b'{');
                    depth += 1;
                    if open == b'{' {
                        at = key(text, at).map_err(wrong)?.1;
                    }
                    continue;
                }
                at += 1;
            }
            Some(b't') => at = literal_end(text, at, b"true").map_err(wrong)?,
            Some(b'f') => at = literal_end(text, at, b"false").map_err(wrong)?,
            Some(b'n') => at = literal_end(text, at, b"null").map_err(wrong)?,
            _ => at = number_end(text, at).map_err(wrong)?,
        }
        loop {
            if depth == 0 {
                return Ok(at);
            }
            let word = &mut objects[(depth - 1) / 32 % (MAX_DEPTH / 32)];
            at = skip_space(text, at);
            match (text.get(at), *word & 1 == 1) {
                (Some(b','), in_object) => {
                    at = skip_space(text, at + 1);
                    if in_object {
                        at = key(text, at).map_err(wrong)?.1;
                    }
                    break;
                }
                (Some(b'}'), true) | (Some(b']'), false) => {
                    *word >>= 1;
                    depth -= 1;
                    at += 1;
                }
                _ => return Err(wrong(at)),
            }
        }
    }
}

fn unexpected(text: &[u8], offset: usize) -> Error {
    Error { kind: if offset < text.len() { ErrorKind::Syntax } else { ErrorKind::Cut }, offset }
}

/// Where the key at `at` has its closing quote, and where its value starts.
#[inline]
fn key(text: &[u8], at: usize) -> Result<(usize, usize), usize> {
    if text.get(at) != Some(&b'"') {
        return Err(at);
    }
    let end = string_end(text, at + 1)?;
    let colon = skip_space(text, end + 1);
    if text.get(colon) == Some(&b':') { Ok((end, skip_space(text, colon + 1))) } else { Err(colon) }
}

fn literal_end(text: &[u8], at: usize, literal: &[u8]) -> Result<usize, usize> {
    match (at..).zip(literal).find(|&(at, byte)| text.get(at) != Some(byte)) {
        Some((wrong, _)) => Err(wrong),
        None => Ok(at + literal.len()),
    }
}

fn number_end(text: &[u8], mut at: usize) -> Result<usize, usize> {
    at += usize::from(text.get(at) == Some(&b'-'));
    at = if text.get(at) == Some(&b'0') { at + 1 } else { digits_end(text, at)? };
    if text.get(at) == Some(&b'.') {
        at = digits_end(text, at + 1)?;
    }
    if let Some(b'e' | b'E') = text.get(at) {
        at += 1 + usize::from(matches!(text.get(at + 1), Some(b'+' | b'-')));
        at = digits_end(text, at)?;
    }
    Ok(at)
}

fn digits_end(text: &[u8], start: usize) -> Result<usize, usize> {
    let mut at = start;
    while text.get(at).is_some_and(u8::is_ascii_digit) {
        at += 1;
    }
    if at > start { Ok(at) } else { Err(at) }
}

#[inline]
pub(crate) fn skip_space(text: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\n' | b'\r' | b'\t') = text.get(at) {
        at += 1;
    }
    at
}

/// The offset of the quote that closes the string whose content starts at `at`, or of the first
/// byte that no string may hold.
///
/// Most strings are so short that a call costs more than the scan. Firmware prefers the call.
#[cfg_attr(feature = "alloc", inline(always))]
pub(crate) fn string_end(text: &[u8], mut at: usize) -> Result<usize, usize> {
    loop {
        at = plain_end(text, at);
        match (text.get(at), text.get(at + 1)) {
            (Some(b'"'), _) => return Ok(at),
            (Some(b'\\'), Some(b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't')) => at += 2,
            (Some(b'\\'), Some(b'u')) => {
                let not_hex = |at: &usize| !text.get(*at).is_some_and(u8::is_ascii_hexdigit);
                at = (at + 2..at + 6).find(not_hex).map_or(Ok(at + 6), Err)?;
            }
            (Some(b'\\'), _) => return Err(at + 1),
            _ => return Err(at),
        }
    }
}

/// The offset of the next quote, backslash or control character, or of the end.
///
/// Keys and deltas are a few bytes long, where a word at a time beats setting up a vector search.
#[inline]
pub(crate) fn plain_end(text: &[u8], mut at: usize) -> usize {
    const ONES: usize = usize::MAX / 255;
    while let Some(bytes) = text.get(at..).and_then(<[u8]>::first_chunk) {
        let word = usize::from_le_bytes(*bytes);
        // Flipping bit 1 puts the quote just above the control characters: one test finds both.
        let quote_or_control = (word ^ (ONES * 0x02)).wrapping_sub(ONES * 0x21);
        let backslash = (word ^ (ONES * 0x5c)).wrapping_sub(ONES);
        let found = (quote_or_control | backslash) & !word & (ONES * 0x80);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += size_of::<usize>();
    }
    while text.get(at).is_some_and(|&byte| byte >= 0x20 && byte != b'"' && byte != b'\\') {
        at += 1;
    }
    at
}
