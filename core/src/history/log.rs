//! What the rules found, and where.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use super::rules::Rule;
use super::{Change, Problem};
use crate::json::Value;

/// A place in the input's list. Places sort in the order of the text.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    message: u32,
    in_tool_calls: bool,
    block: Option<u32>,
    inner: Option<u32>,
}

impl Place {
    pub fn message(index: usize) -> Self {
        Self { message: index as u32, ..Self::default() }
    }

    /// An item of the `content` here.
    pub fn item(self, index: usize) -> Self {
        match self.block {
            None => Self { block: Some(index as u32), ..self },
            Some(_) => Self { inner: self.inner.or(Some(index as u32)), ..self },
        }
    }

    pub fn tool_call(self, index: usize) -> Self {
        Self { in_tool_calls: true, ..self.item(index) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "messages.{}", self.message)?;
        let list = if self.in_tool_calls { "tool_calls" } else { "content" };
        self.block.iter().chain(&self.inner).try_for_each(|index| write!(f, ".{list}.{index}"))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Mended,
    /// No fault of the input: another mend made this one necessary.
    Followed,
    Left,
}

struct Note {
    rule: &'static Rule,
    /// `None` for the rest of the request body, which sorts first.
    place: Option<Place>,
    path: String,
    message: String,
    outcome: Outcome,
}

#[derive(Default)]
pub(super) struct Log {
    notes: Vec<Note>,
    first_edit: Option<Place>,
    /// Whether the mends may have brought about a fault that only a fresh look finds.
    pub needs_another_pass: bool,
}

impl Log {
    /// A fault whose mend changes what the model reads from `place` on.
    pub fn edited(&mut self, rule: &'static Rule, place: Place, message: impl Into<String>) {
        self.touch(place);
        self.mended(rule, place, message);
    }

    /// A fault whose mend the model does not see, or sees at a place given to [`Self::touch`].
    pub fn mended(&mut self, rule: &'static Rule, place: Place, message: impl Into<String>) {
        self.note(rule, place, message.into(), Outcome::Mended);
    }

    /// A change that another mend made necessary.
    pub fn followed(&mut self, rule: &'static Rule, place: Place, message: &str) {
        self.touch(place);
        self.note(rule, place, message.into(), Outcome::Followed);
    }

    /// A fault that only the caller can mend.
    pub fn left(&mut self, rule: &'static Rule, place: Place, message: impl Into<String>) {
        self.note(rule, place, message.into(), Outcome::Left);
    }

    /// A fault in the request around the messages.
    pub fn in_body(&mut self, rule: &'static Rule, path: &str, message: impl Into<String>) {
        let (path, message) = (path.into(), message.into());
        self.notes.push(Note { rule, place: None, path, message, outcome: Outcome::Left });
    }

    fn note(&mut self, rule: &'static Rule, place: Place, message: String, outcome: Outcome) {
        let path = place.to_string();
        self.notes.push(Note { rule, place: Some(place), path, message, outcome });
    }

    /// Records that the model reads something else from `place` on.
    pub fn touch(&mut self, place: Place) {
        self.first_edit = Some(self.first_edit.map_or(place, |first| first.min(place)));
    }

    pub fn first_edit(&self) -> Option<Place> {
        self.first_edit
    }

    pub fn has_changes(&self) -> bool {
        self.notes.iter().any(|note| note.outcome != Outcome::Left)
    }

    pub fn problems(self) -> Vec<Problem> {
        self.sorted().filter(|note| note.outcome != Outcome::Followed).map(Note::problem).collect()
    }

    pub fn changes_and_remaining(self) -> (Vec<Change>, Vec<Problem>) {
        let (mut changes, mut remaining) = (Vec::new(), Vec::new());
        for note in self.sorted() {
            if note.outcome == Outcome::Left {
                remaining.push(note.problem());
            } else {
                let message = format!("{} {}", note.message, note.rule.done);
                changes.push(Change { rule: note.rule.code, path: note.path, message });
            }
        }
        (changes, remaining)
    }

    fn sorted(mut self) -> impl Iterator<Item = Note> {
        self.notes.sort_by_key(|note| note.place);
        self.notes.into_iter()
    }
}

impl Note {
    fn problem(self) -> Problem {
        let Self { rule, path, message, .. } = self;
        Problem { rule: rule.code, path, message, mend: rule.mend.into() }
    }
}

/// A name or id from the input, short enough for a message.
pub(super) fn quoted(value: Value<'_>) -> String {
    ticked(value.as_str().map_or(value.bytes(), |text| text.raw()))
}

pub(super) fn ticked(text: &[u8]) -> String {
    const LONGEST: usize = 80;
    let start = text.get(..LONGEST).unwrap_or(text).utf8_chunks().next();
    let more = if text.len() > LONGEST { "…" } else { "" };
    format!("`{}{more}`", start.map_or("", |chunk| chunk.valid()))
}
