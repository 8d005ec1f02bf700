//! Finding one's way in JSON that has been checked.

use core::fmt;
use core::ops::Range;

use super::Str;
use super::scan::{plain_end, skip_space};
use super::string::ends_in_backslash;

/// The text of one valid JSON value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Value<'a>(&'a [u8]);

/// The six types of JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

impl<'a> Value<'a> {
    /// `null`, which also stands for a member that is absent.
    pub const NULL: Self = Self(b"null");

    /// Wraps text that was checked before. Anything else gives odd answers, but no panic.
    pub(crate) const fn trusted(text: &'a [u8]) -> Self {
        Self(text)
    }

    /// As [`trusted`](Self::trusted), for the host's text, which may have space around it.
    pub(crate) const fn of_text(text: &'a str) -> Self {
        Self(text.as_bytes().trim_ascii())
    }

    /// An object's member, or `null`.
    pub(crate) fn at(self, key: &str) -> Self {
        if self.kind() != Kind::Object {
            return Self::NULL;
        }
        let [value] = self.pick(&[key]);
        value
    }

    /// An object's member that is a string, or an empty string.
    pub(crate) fn text_at(self, key: &str) -> Str<'a> {
        self.at(key).text()
    }

    /// Whether this is an object whose `type` is `name`.
    pub(crate) fn is_type(self, name: &str) -> bool {
        self.at("type").is(name)
    }

    /// The [`word`](Str::word) of a string, or an empty one.
    pub(crate) fn word(self) -> &'a str {
        self.text().word()
    }

    /// The value exactly as it was written.
    pub fn bytes(self) -> &'a [u8] {
        self.0
    }

    /// The value's type.
    pub fn kind(self) -> Kind {
        match self.0.first() {
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::Array,
            Some(b'"') => Kind::String,
            Some(b't' | b'f') => Kind::Bool,
            Some(b'n') | None => Kind::Null,
            Some(_) => Kind::Number,
        }
    }

    /// Whether this is `null`.
    pub fn is_null(self) -> bool {
        self.kind() == Kind::Null
    }

    /// Whether this is the string `text`.
    pub fn is(self, text: &str) -> bool {
        self.as_str().is_some_and(|string| string.is(text))
    }

    /// The string, if this is one.
    pub fn as_str(self) -> Option<Str<'a>> {
        match self.0 {
            [b'"', content @ .., _] => Some(Str::escaped(content)),
            _ => None,
        }
    }

    /// The string, or an empty one if this is something else.
    pub(crate) fn text(self) -> Str<'a> {
        self.as_str().unwrap_or_default()
    }

    /// The boolean, if this is one.
    pub fn as_bool(self) -> Option<bool> {
        (self.kind() == Kind::Bool).then_some(self.0.len() == "true".len())
    }

    /// The number, if it is written in digits alone and fits.
    pub fn as_u64(self) -> Option<u64> {
        whole_number(self.0)
    }

    /// The number, if it is written in digits alone, with or without a minus sign, and fits.
    pub fn as_i64(self) -> Option<i64> {
        match self.0 {
            [b'-', digits @ ..] => 0i64.checked_sub_unsigned(whole_number(digits)?),
            digits => whole_number(digits)?.try_into().ok(),
        }
    }

    /// The nearest `f64`, if this is a number.
    pub fn as_f64(self) -> Option<f64> {
        core::str::from_utf8(self.0).ok()?.parse().ok()
    }

    /// An object's members in the order written; nothing for any other type.
    pub fn members(self) -> Members<'a> {
        Members(self.inside(Kind::Object))
    }

    /// An array's items; nothing for any other type.
    pub fn items(self) -> Items<'a> {
        self.inside(Kind::Array)
    }

    fn inside(self, kind: Kind) -> Items<'a> {
        match self.0 {
            [_, inside @ .., _] if self.kind() == kind => Items::of_list(inside),
            _ => Items::of_list(b""),
        }
    }

    /// An object's member. Of repeated keys the last counts, as in most readers.
    pub fn get(self, key: &str) -> Option<Self> {
        self.members().filter(|(name, _)| name.is(key)).last().map(|(_, value)| value)
    }

    /// Several members in one pass, with `null` for those that are absent. No key may hold U+FFFD.
    pub fn pick<const N: usize>(self, keys: &[&str; N]) -> [Self; N] {
        let mut values = [Self::NULL; N];
        self.pick_into(keys, &mut values);
        values
    }

    // Not generic, so that firmware holds one copy.
    fn pick_into(self, keys: &[&str], values: &mut [Self]) {
        self.members().for_each(|(name, value)| assign(keys, values, name, value));
    }

    /// Where this value lies in `whole`, the text that it was found in.
    pub(crate) fn range_in(self, whole: &[u8]) -> Range<usize> {
        range_in(self.0, whole)
    }
}

/// Puts `value` in the slot of the key that is `name`, if one is.
#[inline]
pub(super) fn assign<'a>(keys: &[&str], values: &mut [Value<'a>], name: Str, value: Value<'a>) {
    let raw = name.raw();
    let is_same = |key: &&str| {
        key.len() == raw.len() && key.as_bytes().first() == raw.first() && key.as_bytes() == raw
    };
    let found = match name.has_escapes() {
        true => keys.iter().position(|key| name.is(key)),
        false => keys.iter().position(is_same),
    };
    if let Some(slot) = found.and_then(|at| values.get_mut(at)) {
        *slot = value;
    }
}

/// Where `part` lies in `whole`; an empty range if it lies elsewhere.
pub(crate) fn range_in(part: &[u8], whole: &[u8]) -> Range<usize> {
    match part.as_ptr().addr().checked_sub(whole.as_ptr().addr()) {
        Some(start) if start + part.len() <= whole.len() => start..start + part.len(),
        _ => 0..0,
    }
}

pub(crate) fn whole_number(digits: &[u8]) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0u64, |number, digit| {
        number.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into())
    })
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.utf8_chunks().try_for_each(|chunk| f.write_str(chunk.valid()))
    }
}

/// The items of an array.
#[derive(Clone, Debug)]
pub struct Items<'a> {
    list: &'a [u8],
    at: usize,
}

impl<'a> Items<'a> {
    /// Walks checked values that stand between commas, with no brackets around them.
    pub(crate) fn of_list(list: &'a [u8]) -> Self {
        Self { list, at: 0 }
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Value<'a>;

    #[inline]
    fn next(&mut self) -> Option<Value<'a>> {
        let list = self.list;
        let mut start = skip_space(list, self.at);
        if let Some(b',' | b':') = list.get(start) {
            start = skip_space(list, start + 1);
        }
        self.at = match list.get(start)? {
            b'"' => after_string(list, start + 1),
            b'{' | b'[' => after_container(list, start + 1),
            _ => after_scalar(list, start + 1),
        };
        list.get(start..self.at).map(Value)
    }
}

/// The keys and values of an object.
#[derive(Clone, Debug)]
pub struct Members<'a>(Items<'a>);

impl<'a> Iterator for Members<'a> {
    type Item = (Str<'a>, Value<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        Some((self.0.next()?.as_str()?, self.0.next()?))
    }
}

fn after_scalar(text: &[u8], mut at: usize) -> usize {
    while text.get(at).is_some_and(|&byte| byte > b' ' && byte != b',') {
        at += 1;
    }
    at
}

fn after_container(text: &[u8], mut at: usize) -> usize {
    let mut depth = 1usize;
    while let Some(byte) = text.get(at) {
        at += 1;
        match byte {
            b'"' => at = after_string(text, at),
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => break,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
    }
    at
}

#[inline]
fn after_string(text: &[u8], at: usize) -> usize {
    const SHORT: usize = 32;
    let at = plain_end(text.get(..at + SHORT).unwrap_or(text), at);
    if text.get(at) == Some(&b'"') { at + 1 } else { after_long_string(text, at) }
}

fn after_long_string(text: &[u8], start: usize) -> usize {
    let rest = text.get(start..).unwrap_or_default();
    let unescaped = |&quote: &usize| !ends_in_backslash(rest.get(..quote).unwrap_or_default());
    memchr::memchr_iter(b'"', rest).find(unescaped).map_or(text.len(), |quote| start + quote + 1)
}
