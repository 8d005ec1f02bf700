//! Holding each call against the host's policy before it may start.

use super::calls::{Entry, State, flag};
use super::step::{Call, Outcome, Step};
use super::{Conversation, instructions};
use crate::buffer::{Region, View};
use crate::content::cut::{Cutter, Passage};
use crate::error::{Cause, Error};
use crate::json::{Sink, Value};
use crate::options::{Approval, Options};
use crate::records::{self, Note};

/// Why a call cannot run.
#[derive(Clone, Copy, Debug)]
pub(super) enum Objection {
    UnknownTool,
    Unavailable,
    InvalidJson,
    #[cfg(feature = "schema")]
    BreaksSchema(crate::schema::Explanation),
}

/// The start of an input that was not a JSON object.
pub(super) fn rejected_input<'a>(entry: &Entry, view: View<'a>) -> Option<&'a [u8]> {
    let notes =
        records::read(view.get(Region::Notes)).filter(|note| note.0 == Note::Rejected as u8);
    notes.filter_map(|(_, note)| note.strip_prefix(entry.id(view))?.strip_prefix(b"\"")).next()
}

pub(super) fn objection(entry: &Entry, view: View, options: &Options) -> Option<Objection> {
    let is_member = !entry.toolset(view).is_empty();
    let Some(tool) = entry.tool(options).filter(|tool| tool.is_toolset() == is_member) else {
        return Some(Objection::UnknownTool);
    };
    let name = || core::str::from_utf8(entry.name(view)).unwrap_or_default();
    if !options.is_available(tool) || (tool.is_toolset() && tool.disables(name())) {
        return Some(Objection::Unavailable);
    }
    let input = Value::trusted(entry.input(view).trim_ascii());
    if input.bytes() == b"{}" && rejected_input(entry, view).is_some() {
        return Some(Objection::InvalidJson);
    }
    #[cfg(feature = "schema")]
    if let Some(schema) = tool.input_schema().map(Value::of_text)
        && crate::schema::check(schema, input).is_err()
    {
        return Some(Objection::BreaksSchema(crate::schema::Explanation::prepare(schema, input)));
    }
    None
}

impl Conversation<'_> {
    /// Rejects, holds or readies each new call. Stops at one that the host wants to review.
    pub(super) fn vet_calls(&mut self) -> Option<Step> {
        while self.calls.vet_from < self.calls.len {
            let mut entry = self.entry(self.calls.vet_from);
            self.calls.vet_from += 1;
            if entry.state != State::Fresh {
                continue;
            }
            if let Some(objection) = objection(&entry, self.buffer.view(), self.options()) {
                let explain = &mut |view: View, options: &Options, out: &mut dyn Sink| {
                    instructions::explain(objection, &entry, view, options, out);
                };
                self.close_with(&mut self.entry(entry.index), Outcome::Rejected, explain);
                continue;
            }
            entry.state = match entry.tool(self.options()).map(|tool| tool.approval) {
                Some(Approval::Always) if entry.has(flag::REVIEWED) => State::Held,
                _ if entry.has(flag::APPROVED) => State::Ready,
                _ if entry.has(flag::WAS_HELD) => State::Held,
                Some(Approval::Never) => State::Ready,
                Some(Approval::Review) => State::Reviewing,
                _ => State::Held,
            };
            if entry.state == State::Held {
                entry.flags = entry.flags & !flag::APPROVED | flag::WAS_HELD;
            }
            self.update(&entry);
            if entry.state == State::Reviewing {
                return Some(Step::Review(self.handle(entry.index)));
            }
        }
        None
    }

    /// A call that has not started, and that the host may still decide on.
    fn undecided(&self, call: Call) -> Result<usize, Error> {
        let entry = self.entry(self.index_of(call)?);
        let is_open = entry.state != State::Settled || entry.has(flag::SUSPENDED);
        Cause::AlreadyAnswered.unless(is_open)?;
        let is_started = !entry.state.is_unstarted() || entry.state == State::Starting;
        Cause::NotHeld.unless(entry.state == State::Settled || !is_started).map(|()| entry.index)
    }

    /// Lets a call run, if the options in force still allow it when its turn comes.
    pub fn approve(&mut self, call: Call) -> Result<(), Error> {
        let mut entry = self.entry(self.undecided(call)?);
        let reviewed = if entry.state == State::Reviewing { flag::REVIEWED } else { 0 };
        entry.flags = entry.flags & !flag::REVIEWED | flag::APPROVED | reviewed;
        let state = if entry.state == State::Settled { State::Settled } else { State::Fresh };
        self.set_state(&mut entry, state);
        self.on_decision();
        Ok(())
    }

    /// Keeps a call from running until it is approved or denied.
    pub fn hold(&mut self, call: Call) -> Result<(), Error> {
        let mut entry = self.entry(self.undecided(call)?);
        entry.flags = entry.flags & !flag::APPROVED | flag::WAS_HELD;
        let state = if entry.state == State::Settled { State::Settled } else { State::Held };
        self.set_state(&mut entry, state);
        self.revision += 1;
        Ok(())
    }

    /// Refuses a call, and tells the model why.
    pub fn deny(&mut self, call: Call, reason: &str) -> Result<(), Error> {
        let mut entry = self.entry(self.undecided(call)?);
        let cutter = Cutter::new(reason.len(), self.options().max_result_bytes);
        self.close_with(&mut entry, Outcome::Denied, &mut |_, _, out| {
            out.put(instructions::closing(Outcome::Denied));
            if !crate::content::is_blank(reason) {
                out.put(b" Reason: ");
                cutter.clone().write(out, Passage::Plain(reason));
            }
        });
        self.on_decision();
        Ok(())
    }
}
