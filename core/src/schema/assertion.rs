//! The keywords that judge a value without a subschema.

use super::Mismatch;
use super::decimal::Decimal;
use super::vocabulary::{Keyword, TYPES};
use super::walk::Walk;
use crate::json::{Items, Kind, Str, Value};

type Verdict = Result<bool, Mismatch>;

impl<'a> Walk<'a, '_> {
    /// Whether the value at `at` satisfies one keyword.
    pub(super) fn holds(&mut self, keyword: Keyword, argument: Value<'a>, at: usize) -> Verdict {
        use Keyword::*;
        match (keyword, self.kind(at)) {
            (Type, _) if argument.kind() == Kind::String => self.has_type(argument, at),
            (Type, _) => any(argument.items(), |name| self.has_type(name, at)),
            (Const, _) => self.equals(argument, at),
            (Enum, _) => any(argument.items(), |option| self.equals(option, at)),
            (MinLength | MaxLength, Kind::String) => {
                let (text, bound) = (self.value(at)?.text(), Decimal::of(argument).to_count());
                if keyword == MaxLength && text.raw().len() <= bound {
                    return Ok(true);
                }
                let length = text.chars().take(bound.saturating_add(1)).count();
                self.budget.read(length)?;
                Ok(if keyword == MinLength { length >= bound } else { length <= bound })
            }
            (Minimum | Maximum | ExclusiveMinimum | ExclusiveMaximum, Kind::Number) => {
                let order = self.number(at)?.compare(Decimal::of(argument));
                Ok(match keyword {
                    Minimum => order.is_ge(),
                    Maximum => order.is_le(),
                    ExclusiveMinimum => order.is_gt(),
                    _ => order.is_lt(),
                })
            }
            (MultipleOf, Kind::Number) => {
                let divides = self.number(at)?.is_multiple_of(Decimal::of(argument));
                self.unsure |= divides.is_none();
                Ok(divides != Some(false))
            }
            _ => Ok(true),
        }
    }

    fn number(&mut self, at: usize) -> Result<Decimal<'a>, Mismatch> {
        let number = self.value(at)?;
        self.budget.read(number.bytes().len())?;
        Ok(Decimal::of(number))
    }

    fn has_type(&mut self, name: Value, at: usize) -> Verdict {
        let spelt = TYPES.iter().find(|(known, _)| known.as_bytes() == name.text().raw());
        match spelt.or_else(|| TYPES.iter().find(|(known, _)| name.is(known))) {
            None => self.unchecked().map(|()| true),
            Some(&(_, kind)) if kind != self.kind(at) => Ok(false),
            Some(("integer", _)) => {
                Ok(self.value(at)?.as_u64().is_some() || self.number(at)?.is_integer())
            }
            Some(_) => Ok(true),
        }
    }

    fn equals(&mut self, expected: Value, at: usize) -> Verdict {
        if expected.kind() != self.kind(at) {
            return Ok(false);
        }
        let value = self.value(at)?;
        self.same(expected, value)
    }

    fn same(&mut self, expected: Value, value: Value) -> Verdict {
        let kind = value.kind();
        if kind != expected.kind() || kind == Kind::String {
            return Ok(kind == expected.kind() && same_text(expected.text(), value.text()));
        }
        self.budget.read(value.bytes().len())?;
        if kind == Kind::Number {
            return Ok(Decimal::of(expected).compare(Decimal::of(value)).is_eq());
        }
        if matches!(kind, Kind::Null | Kind::Bool) {
            return Ok(expected == value);
        }
        let same = self.budget.descend().and_then(|()| self.same_content(expected, value));
        self.budget.ascend();
        same
    }

    fn same_content(&mut self, expected: Value, value: Value) -> Verdict {
        let mut expected_items = expected.items();
        for item in value.items() {
            match expected_items.next() {
                Some(expected) if self.same(expected, item)? => {}
                _ => return Ok(false),
            }
        }
        for (key, member) in value.members() {
            match member_named(expected, key) {
                Some(expected) if self.same(expected, member)? => {}
                _ => return Ok(false),
            }
        }
        let complete = expected.members().all(|(key, _)| member_named(value, key).is_some());
        Ok(complete && expected_items.next().is_none())
    }
}

fn any<'a>(values: Items<'a>, mut test: impl FnMut(Value<'a>) -> Verdict) -> Verdict {
    for value in values {
        if test(value)? {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(super) fn member_named<'a>(object: Value<'a>, name: Str) -> Option<Value<'a>> {
    object.members().find(|&(key, _)| same_text(key, name)).map(|(_, value)| value)
}

/// `==`, but quick for strings that differ, as most do in a search.
pub(super) fn same_text(a: Str, b: Str) -> bool {
    let plain = |byte: &u8| byte.is_ascii() && *byte != b'\\';
    match a.raw().iter().zip(b.raw()).find(|(a, b)| a != b || !plain(a)) {
        None => a.raw().len() == b.raw().len(),
        Some((x, y)) => !(plain(x) && plain(y)) && a == b,
    }
}
