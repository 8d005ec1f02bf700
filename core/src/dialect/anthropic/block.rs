//! One content block of the reply in progress.
//!
//! The block lies at the end of the history as its start event gave it. Its deltas gather in
//! [`Region::Delta`] and are moved into it when it closes, so key order is kept and no byte is
//! copied twice. A citation lies among the deltas between two [`CITATION_FENCE`] bytes.

use core::ops::Range;

use crate::buffer::{Buffer, Full, Region};
use crate::dialect::reply::write_rejected;
use crate::dialect::{Fault, Staging};
use crate::json::erase::ERASED;
use crate::json::{self, ErrorKind, Items, Kind, Sink, Value, write};

/// Escaped text never holds it.
pub(super) const CITATION_FENCE: u8 = 1;

/// The member that a block's deltas add to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Payload {
    Text,
    Thinking,
    Input,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    /// Its offset in the history.
    pub start: usize,
    /// Whether the history ends with it, so that its end needs no finding.
    pub is_last: bool,
}

impl Block {
    pub fn value(self, history: &[u8]) -> Value<'_> {
        let rest = history.get(self.start..).unwrap_or_default();
        match self.is_last {
            true => Value::trusted(rest.strip_prefix(b",").unwrap_or(rest)),
            false => Items::of_list(rest).next().unwrap_or(Value::NULL),
        }
    }

    fn member(self, buffer: &Buffer, key: &str) -> Option<(Kind, Range<usize>)> {
        let history = buffer.get(Region::History);
        self.value(history).get(key).map(|value| (value.kind(), value.range_in(history)))
    }

    /// Gives a member this JSON value, and returns where that lies.
    pub fn set(self, buffer: &mut Buffer, key: &str, json: &[u8]) -> Result<Range<usize>, Full> {
        let start = match self.member(buffer, key) {
            Some((_, old)) => {
                buffer.replace(Region::History, old.clone(), json).map(|()| old.start)?
            }
            None => {
                let history = buffer.get(Region::History);
                let brace = self.value(history).range_in(history).end.saturating_sub(1);
                let len = buffer.write_at(Region::History, brace, &mut |_, out| {
                    out.put(b",");
                    write::string(out, key);
                    out.put(b":");
                    out.put(json);
                })?;
                brace + len - json.len()
            }
        };
        Ok(start..start + json.len())
    }

    /// Where a member lies, after making it `empty` unless it is of that kind already.
    fn ensure(self, buffer: &mut Buffer, key: &str, empty: &[u8]) -> Result<Range<usize>, Full> {
        match self.member(buffer, key) {
            Some((kind, range)) if kind == Value::trusted(empty).kind() => Ok(range),
            _ => self.set(buffer, key, empty),
        }
    }

    /// Moves the deltas to the end of a string member.
    pub fn append_text(self, buffer: &mut Buffer, key: &str) -> Result<(), Full> {
        let string = self.ensure(buffer, key, br#""""#)?;
        buffer.move_back(Region::Delta, Region::History, string.end - 1);
        Ok(())
    }

    /// Moves the citations out from among the deltas.
    pub fn append_citations(self, buffer: &mut Buffer) -> Result<(), Full> {
        let list = self.ensure(buffer, "citations", b"[]")?;
        buffer.write_at(Region::History, list.end - 1, &mut |view, out| {
            let old = Value::trusted(view.slice(Region::History, list.clone()));
            let mut separator: &[u8] = if old.items().next().is_some() { b"," } else { b"" };
            let pieces = view.get(Region::Delta).split(|&byte| byte == CITATION_FENCE);
            for citation in pieces.skip(1).step_by(2) {
                out.put(core::mem::replace(&mut separator, b","));
                out.put(citation);
            }
        })?;
        let mut is_inside = false;
        for byte in buffer.get_mut(Region::Delta) {
            let is_fence = *byte == CITATION_FENCE;
            is_inside ^= is_fence;
            if is_inside || is_fence {
                *byte = ERASED;
            }
        }
        buffer.sweep(Region::Delta, 0);
        Ok(())
    }

    /// Makes the deltas the call's input, if they are a JSON object, strictly. Otherwise the input
    /// is `{}`, and a note keeps the call from running.
    pub fn settle_input(self, staging: &mut Staging) -> Result<(), Fault> {
        let buffer = &mut *staging.buffer;
        let deltas = buffer.get(Region::Delta).trim_ascii();
        let streamed = !deltas.is_empty();
        let kind = match json::parse_to_depth(deltas, staging.max_depth) {
            _ if !streamed => self.member(buffer, "input").map_or(Kind::Null, |member| member.0),
            Ok(input) => input.kind(),
            Err(error) if error.kind == ErrorKind::TooDeep => return Err(error.into()),
            Err(_) => Kind::String,
        };
        if kind == Kind::Object && streamed {
            let placeholder = self.set(buffer, "input", b"")?;
            buffer.move_back(Region::Delta, Region::History, placeholder.start);
        } else if kind != Kind::Object {
            if streamed || kind != Kind::Null {
                staging.reply.count_oddity()?;
                buffer.write(Region::Notes, &mut |view, out| {
                    let [id, input] = self.value(view.get(Region::History)).pick(&["id", "input"]);
                    let input = if streamed { view.get(Region::Delta) } else { input.bytes() };
                    write_rejected(out, id.text().raw(), input);
                })?;
            }
            self.set(buffer, "input", b"{}")?;
        }
        Ok(())
    }
}
