//! The members of a schema that were read before. A list's schema is read again for every item.

use super::vocabulary::Keyword;
use crate::json::value::range_in;
use crate::json::{Items, Str, Value};

/// A prime, to spread addresses. A microcontroller has no stack to spare, and short inputs.
const SLOTS: usize = if cfg!(target_os = "none") { 0 } else { 61 };

#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    pub key: Str<'a>,
    pub keyword: Keyword,
    pub value: Value<'a>,
}

/// Each slot has a member, and the address that it was read from.
pub(super) struct Memo<'a> {
    slots: [Option<(usize, Member<'a>)>; SLOTS],
    /// Whether the keys are keywords, and not the names of properties.
    has_keywords: bool,
}

impl<'a> Memo<'a> {
    pub fn new(has_keywords: bool) -> Self {
        Self { slots: [None; SLOTS], has_keywords }
    }

    /// Takes the first member of `rest`, which is what is left of the [`inside`] of an object.
    #[inline]
    pub fn next(&mut self, rest: &mut &'a [u8]) -> Option<Member<'a>> {
        rest.first()?;
        let address = rest.as_ptr().addr();
        let member = match address.checked_rem(SLOTS).and_then(|index| self.slots.get_mut(index)) {
            Some(Some((known, member))) if *known == address => *member,
            slot => {
                let mut items = Items::of_list(rest);
                let (key, value) = (items.next()?.as_str()?, items.next()?);
                let keyword = if self.has_keywords { Keyword::of(key) } else { Keyword::Other };
                let member = Member { key, keyword, value };
                slot.map_or(member, |slot| slot.insert((address, member)).1)
            }
        };
        *rest = rest.get(range_in(member.value.bytes(), rest).end..)?;
        Some(member)
    }
}

/// What stands between the braces of an object; nothing for any other type.
pub(super) fn inside(object: Value<'_>) -> &[u8] {
    match object.bytes() {
        [b'{', inside @ .., _] => inside,
        _ => b"",
    }
}
