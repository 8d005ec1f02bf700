//! JSON strings, decoded only when asked.

use core::fmt::{self, Write as _};

use super::Sink;
use super::scan::plain_end;

pub(crate) const REPLACEMENT: &str = "\u{fffd}";

/// The content of a JSON string, still escaped. `Display` gives the text.
#[derive(Clone, Copy, Default)]
pub struct Str<'a>(&'a [u8]);

impl<'a> Str<'a> {
    /// Wraps the bytes between the quotes of a string. Others give odd text, but no panic.
    pub const fn escaped(content: &'a [u8]) -> Self {
        Self(content)
    }

    /// The bytes between the quotes, as they were written.
    pub fn raw(self) -> &'a [u8] {
        self.0
    }

    /// The bytes as they were written, to `match` against names. A pattern of bytes would compile
    /// to a branch for each byte, where one of text is a comparison.
    pub(crate) fn word(self) -> &'a str {
        core::str::from_utf8(self.0).unwrap_or(REPLACEMENT)
    }

    /// Whether the string has no characters.
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// Whether the string is empty or only white space.
    pub fn is_blank(self) -> bool {
        self.chars().all(is_space)
    }

    #[inline]
    pub(crate) fn has_escapes(self) -> bool {
        plain_end(self.0, 0) < self.0.len()
    }

    /// The text itself, if it can be borrowed because it holds no escape.
    pub fn as_plain(self) -> Option<&'a str> {
        core::str::from_utf8(self.0).ok().filter(|_| !self.has_escapes())
    }

    /// Whether the decoded string equals `text`.
    #[inline]
    pub fn is(self, text: &str) -> bool {
        // Every escape is longer than the character that it stands for, but a broken sequence can be
        // shorter than U+FFFD.
        if (self.0.len() > text.len() && self.has_escapes()) || text.bytes().any(|b| b == 0xef) {
            self.chars().eq(text.chars())
        } else {
            self.0 == text.as_bytes() && !self.has_escapes()
        }
    }

    /// The decoded characters.
    pub fn chars(self) -> impl Iterator<Item = char> + Clone + 'a {
        let mut rest = self.0;
        core::iter::from_fn(move || {
            let (character, len) = first_char(rest)?;
            rest = rest.get(len..)?;
            Some(character)
        })
    }

    /// Hands the decoded text to `each`, piece by piece.
    pub fn decode(self, mut each: impl FnMut(&str)) {
        let mut at = 0;
        while at < self.0.len() {
            let end = plain_end(self.0, at);
            let run = self.0.get(at..end).unwrap_or_default();
            match core::str::from_utf8(run) {
                Ok(text) => each(text),
                Err(_) => Self(run).chars().for_each(|c| each(c.encode_utf8(&mut [0; 4]))),
            }
            let Some((character, len)) = self.0.get(end..).and_then(first_char) else { return };
            each(character.encode_utf8(&mut [0; 4]));
            at = end + len;
        }
    }

    /// Writes a piece of JSON text that was sent inside a string.
    ///
    /// Half a surrogate pair stays an escape, so that it meets its other half in the next piece.
    #[inline]
    pub(crate) fn unescape(self, out: &mut (impl Sink + ?Sized)) {
        let mut rest = self.0;
        loop {
            let (run, escape) = rest.split_at(plain_end(rest, 0).min(rest.len()));
            out.put(run);
            let Some((character, len)) = first_char(escape) else { return };
            match character {
                '\0'..='\x7f' => out.put(&[character as u8]),
                char::REPLACEMENT_CHARACTER => out.put(escape.get(..len).unwrap_or_default()),
                _ => out.put(character.encode_utf8(&mut [0; 4]).as_bytes()),
            }
            rest = escape.get(len..).unwrap_or_default();
        }
    }

    /// The string less the white space at its end.
    pub(crate) fn trim_end(self) -> Self {
        let (mut at, mut end) = (0, 0);
        while let Some((character, len)) = self.0.get(at..).and_then(first_char) {
            at += len;
            end = if is_space(character) { end } else { at };
        }
        Self(self.0.get(..end).unwrap_or(self.0))
    }

    /// The start of the decoded text, enough for a keyword or a media type.
    pub(crate) fn decode_short(self) -> heapless::String<32> {
        let mut text = heapless::String::new();
        let _ = self.chars().try_for_each(|character| text.push(character));
        text
    }

    /// The string less an escape at its end that more text may yet complete.
    pub(crate) fn settled(self) -> Self {
        let mut text = self.0;
        // At most a cut escape, and before it the first half of a surrogate pair.
        for _ in 0..2 {
            let near_end = text.len().saturating_sub(6)..text.len();
            let Some(at) = near_end.rev().find(|&at| text.get(at) == Some(&b'\\')) else { break };
            let (before, escape) = text.split_at(at);
            let open = match escape {
                [_] => true,
                [_, b'u', ..] => matches!(code_unit(escape), None | Some(0xd800..0xdc00)),
                _ => false,
            };
            if !open || ends_in_backslash(before) {
                break;
            }
            text = before;
        }
        Self(text)
    }

    /// Appends the decoded text to `text`.
    #[cfg(feature = "alloc")]
    pub(crate) fn push_to(self, text: &mut alloc::string::String) {
        text.reserve(self.0.len());
        self.decode(|piece| text.push_str(piece));
    }

    /// The decoded text.
    #[cfg(feature = "alloc")]
    pub fn decoded(self) -> alloc::string::String {
        let mut text = alloc::string::String::new();
        self.push_to(&mut text);
        text
    }
}

/// Whether the byte after `text` is escaped.
pub(crate) fn ends_in_backslash(text: &[u8]) -> bool {
    text.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

/// White space as the widest of the servers' languages counts it.
pub(crate) fn is_space(character: char) -> bool {
    matches!(character, '\t'..='\r' | '\x1c'..=' ' | '\u{85}' | '\u{a0}' | '\u{1680}')
        || matches!(character, '\u{2000}'..='\u{200a}' | '\u{2028}' | '\u{2029}' | '\u{202f}')
        || matches!(character, '\u{205f}' | '\u{3000}' | '\u{feff}')
}

/// The first character of escaped text and the bytes that it takes.
#[inline]
pub(crate) fn first_char(text: &[u8]) -> Option<(char, usize)> {
    Some(match *text {
        [b'\\', b'u', ..] => unicode_escape(text),
        [b'\\', b'n', ..] => ('\n', 2),
        [b'\\', b't', ..] => ('\t', 2),
        [b'\\', b'r', ..] => ('\r', 2),
        [b'\\', b'b', ..] => ('\x08', 2),
        [b'\\', b'f', ..] => ('\x0c', 2),
        [b'\\', itself, ..] => (itself.into(), 2),
        [ascii @ ..0x80, ..] => (ascii.into(), 1),
        _ => return multibyte(text),
    })
}

fn multibyte(text: &[u8]) -> Option<(char, usize)> {
    let chunk = text.get(..4).unwrap_or(text).utf8_chunks().next()?;
    Some(match chunk.valid().chars().next() {
        Some(character) => (character, character.len_utf8()),
        None => (char::REPLACEMENT_CHARACTER, chunk.invalid().len()),
    })
}

fn unicode_escape(text: &[u8]) -> (char, usize) {
    let (code, len) = match (code_unit(text), text.get(6..).and_then(code_unit)) {
        (Some(high @ 0xd800..0xdc00), Some(low @ 0xdc00..0xe000)) => {
            (Some(0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00)), 12)
        }
        (unit, _) => (unit, 6),
    };
    (code.and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER), len)
}

/// The UTF-16 code unit of the `\uXXXX` escape that `text` starts with.
pub(crate) fn code_unit(text: &[u8]) -> Option<u32> {
    let digits = text.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, digit| Some(unit << 4 | char::from(*digit).to_digit(16)?))
}

impl PartialEq for Str<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || self.chars().eq(other.chars())
    }
}

impl Eq for Str<'_> {}

impl fmt::Display for Str<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.chars().try_for_each(|character| f.write_char(character))
    }
}

impl fmt::Debug for Str<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}
