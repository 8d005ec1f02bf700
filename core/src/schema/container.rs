//! The keywords for objects and arrays, all checked in one walk over the container.

use super::Mismatch;
use super::assertion::same_text;
use super::decimal::Decimal;
use super::memo::{Memo, inside};
use super::vocabulary::Keyword;
use super::walk::{Fault, Outcome, Rule, Walk, value_at};
use crate::json::scan::skip_space;
use crate::json::{Items, Kind, Str, Value};

/// What one schema object says about a container; `null` where it says nothing.
pub(super) struct Shape<'a> {
    /// `properties`, or the schemas of a tuple.
    listed: Value<'a>,
    /// `additionalProperties` or `items`.
    rest: Value<'a>,
    /// `additionalItems`, which counts only beside the tuple form of `items`.
    after_tuple: Value<'a>,
    required: Value<'a>,
    min: Value<'a>,
    max: Value<'a>,
    /// An unchecked keyword decides which children `rest` is for.
    rest_unknown: bool,
    applies: bool,
}

impl Default for Shape<'_> {
    fn default() -> Self {
        Self {
            listed: Value::NULL,
            rest: Value::NULL,
            after_tuple: Value::NULL,
            required: Value::NULL,
            min: Value::NULL,
            max: Value::NULL,
            rest_unknown: false,
            applies: false,
        }
    }
}

impl<'a> Shape<'a> {
    /// Keeps a keyword if it is about containers of this kind, and says whether it was.
    pub(super) fn note(&mut self, keyword: Keyword, argument: Value<'a>, kind: Kind) -> bool {
        use Keyword::*;
        *match (keyword, kind) {
            (Properties, Kind::Object) | (PrefixItems, Kind::Array) => &mut self.listed,
            (AdditionalProperties, Kind::Object) | (Items, Kind::Array) => &mut self.rest,
            (AdditionalItems, Kind::Array) => &mut self.after_tuple,
            (Required, Kind::Object) => &mut self.required,
            (MinProperties, Kind::Object) | (MinItems, Kind::Array) => &mut self.min,
            (MaxProperties, Kind::Object) | (MaxItems, Kind::Array) => &mut self.max,
            _ => return false,
        } = argument;
        self.applies = true;
        true
    }

    pub(super) fn note_unchecked(&mut self, keyword: Keyword) {
        self.rest_unknown |= keyword == Keyword::PatternProperties;
    }
}

impl<'a> Walk<'a, '_> {
    pub(super) fn container(&mut self, shape: &Shape<'a>, at: usize) -> Outcome {
        if !shape.applies {
            Ok(())
        } else if self.shallow.is_some_and(|only| only != at) {
            self.unchecked()
        } else if self.kind(at) == Kind::Object {
            self.object(shape, at)
        } else {
            self.array(shape, at)
        }
    }

    #[inline(never)]
    fn array(&mut self, shape: &Shape<'a>, start: usize) -> Outcome {
        let (mut tuple, rest) = match shape.rest.kind() {
            Kind::Array => (shape.rest.items(), shape.after_tuple),
            _ => (shape.listed.items(), shape.rest),
        };
        let (mut at, mut count) = (start + 1, 0);
        while self.next_child(start, &mut at) {
            self.child(tuple.next().unwrap_or(rest), &mut at)?;
            count += 1;
        }
        self.size(shape, start, count)
    }

    #[inline(never)]
    fn object(&mut self, shape: &Shape<'a>, start: usize) -> Outcome {
        let mut properties = inside(shape.listed);
        // Required names mostly come in the order listed, and are ticked off as they do.
        let mut required = shape.required.items();
        let mut awaited = required.next();
        let (mut at, mut count) = (start + 1, 0);
        while self.next_child(start, &mut at) {
            let key = self.key(&mut at)?;
            if awaited.is_some_and(|name| same_text(name.text(), key)) {
                awaited = required.next();
            }
            let schema =
                match find_property(&mut self.properties, shape.listed, &mut properties, key) {
                    Some(schema) => schema,
                    None => self.additional(shape, at)?,
                };
            self.child(schema, &mut at)?;
            count += 1;
        }
        if awaited.is_some() {
            self.find_missing(shape, start)?;
        }
        self.size(shape, start, count)
    }

    /// Moves to the next child; or, past the last, records where the container ends.
    fn next_child(&mut self, start: usize, at: &mut usize) -> bool {
        *at = skip_space(self.text, *at);
        match self.text.get(*at) {
            Some(b',') => *at = skip_space(self.text, *at + 1),
            Some(b']' | b'}') | None => {
                self.measured = (start, *at + 1);
                return false;
            }
            Some(_) => {}
        }
        true
    }

    /// Reads a key and moves to its value.
    fn key(&mut self, at: &mut usize) -> Result<Str<'a>, Mismatch> {
        let key = value_at(self.text, *at);
        self.budget.read(key.bytes().len())?;
        *at = skip_space(self.text, skip_space(self.text, *at + key.bytes().len()) + 1);
        Ok(key.text())
    }

    /// Applies a child's schema, if it has one, and moves past the child.
    #[inline]
    fn child(&mut self, schema: Value<'a>, at: &mut usize) -> Outcome {
        if !schema.is_null() {
            self.apply(schema, *at)?;
        }
        *at += self.value(*at)?.bytes().len().max(1);
        Ok(())
    }

    /// The schema for a member that `properties` does not list.
    #[inline(never)]
    fn additional(&mut self, shape: &Shape<'a>, at: usize) -> Result<Value<'a>, Mismatch> {
        if shape.rest_unknown {
            return Ok(Value::NULL);
        }
        if shape.rest.as_bool() != Some(false) {
            return Ok(shape.rest);
        }
        let rule = Rule::Keyword(Keyword::AdditionalProperties);
        self.report(Fault { rule, at, expected: shape.rest, properties: shape.listed })?;
        Ok(Value::NULL)
    }

    /// Looks for required names in any order, with one pass over the object for each 64.
    #[inline(never)]
    fn find_missing(&mut self, shape: &Shape<'a>, at: usize) -> Outcome {
        let object = self.value(at)?;
        let mut names = shape.required.items();
        let batch = |names: &Items<'a>| names.clone().zip(0..u64::BITS);
        while names.clone().next().is_some() {
            self.budget.read(object.bytes().len())?;
            let mut found = 0u64;
            for (key, _) in object.members() {
                for (name, bit) in batch(&names) {
                    found |= u64::from(same_text(name.text(), key)) << bit;
                }
            }
            for (expected, bit) in batch(&names) {
                names.next();
                if found >> bit & 1 == 0 && expected.kind() == Kind::String {
                    let rule = Rule::Keyword(Keyword::Required);
                    self.report(Fault { rule, at, expected, properties: shape.listed })?;
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn size(&mut self, shape: &Shape<'a>, at: usize, count: usize) -> Outcome {
        let is_object = self.kind(at) == Kind::Object;
        if !shape.min.is_null() {
            let min = Decimal::of(shape.min).to_count();
            if count < min || (is_object && min > 1 && !self.has_distinct_keys(at, min)?) {
                let keyword = if is_object { Keyword::MinProperties } else { Keyword::MinItems };
                self.fault(Rule::Keyword(keyword), at, shape.min)?;
            }
        }
        if !shape.max.is_null() && count > Decimal::of(shape.max).to_count() {
            let keyword = if is_object { Keyword::MaxProperties } else { Keyword::MaxItems };
            self.fault(Rule::Keyword(keyword), at, shape.max)?;
        }
        Ok(())
    }

    /// Repeating a key must not make up the numbers.
    fn has_distinct_keys(&mut self, at: usize, mut wanted: usize) -> Result<bool, Mismatch> {
        let object = self.value(at)?;
        for (index, (key, _)) in object.members().enumerate() {
            self.budget.read(crate::json::value::range_in(key.raw(), object.bytes()).start)?;
            if !object.members().take(index).any(|(earlier, _)| same_text(earlier, key)) {
                wanted -= 1;
            }
            if wanted == 0 {
                break;
            }
        }
        Ok(wanted == 0)
    }
}

/// Searches on from the last hit, so that keys in the schema's order cost one pass in all.
#[inline(never)]
fn find_property<'a>(
    memo: &mut Memo<'a>,
    all: Value<'a>,
    cursor: &mut &'a [u8],
    key: Str,
) -> Option<Value<'a>> {
    for mut rest in [*cursor, inside(all)] {
        while let Some(member) = memo.next(&mut rest) {
            if same_text(member.key, key) {
                *cursor = rest;
                return Some(member.value);
            }
        }
    }
    None
}
