//! Results: taken in any order, kept in call order, and moved into the history when they are sent.

use super::background::Stage;
use super::calls::{Entry, State, flag, widen};
use super::draft::Draft;
use super::step::{Call, Outcome};
use super::{Conversation, instructions};
use crate::buffer::{Full, Region, View};
use crate::content::{Class, Output, Status};
use crate::dialect::Target;
use crate::error::{Cause, Error};
use crate::json::{Sink, write};
use crate::options::Options;

/// Writes the escaped text of a result that the core gives by itself.
pub(super) type Explain<'a> = &'a mut dyn FnMut(View, &Options, &mut dyn Sink);

impl Conversation<'_> {
    /// Gives a call its result: text, a list of [`Content`](crate::Content), or an [`Output`].
    ///
    /// Text past `max_result_bytes`, or past the room left, loses its middle. A result that comes
    /// after its call was closed as interrupted or timed out takes that one's place, until it is sent.
    pub fn answer<'o>(&mut self, call: Call, output: impl Into<Output<'o>>) -> Result<(), Error> {
        self.answer_with(call, output.into())
    }

    /// Refuses a reference to a tool that will reach the model only with the next user turn.
    pub(super) fn check_references(&self, output: Output) -> Result<(), Error> {
        let pinned = self.buffer.get(Region::Prefix);
        if pinned.is_empty() || self.options().uses_tool_changes() {
            return Ok(());
        }
        output.body.parts().iter().try_for_each(|part| {
            part.check(self.dialect().max_image_side())?;
            let is_reference = part.class() == Class::ToolReference;
            Cause::UnknownReference
                .unless(!is_reference || self.dialect().resolves(pinned, part.block()))
        })
    }

    fn answer_with(&mut self, call: Call, output: Output) -> Result<(), Error> {
        self.check_references(output)?;
        if self.open_job(call).is_some() {
            self.answer_job(call, output, output.status.into())?;
        } else {
            let mut entry = self.entry(self.index_of(call)?);
            let is_provisional = matches!(entry.outcome, Outcome::Interrupted | Outcome::TimedOut)
                || entry.has(flag::SUSPENDED);
            Cause::AlreadyAnswered.unless(entry.state != State::Settled || is_provisional)?;
            if output.status == Status::Running {
                Cause::CannotRun.unless(self.may_run_on(&entry))?;
                Draft::new(output, b"", b"", self.options())?;
                self.add_job(&entry, Stage::Deferred)?;
            }
            self.store_output(&mut entry, output, output.status.into())?;
        }
        self.on_decision();
        Ok(())
    }

    pub(super) fn store_output(
        &mut self,
        entry: &mut Entry,
        output: Output,
        outcome: Outcome,
    ) -> Result<(), Error> {
        let view = self.buffer.view();
        let mut draft = Draft::new(output, entry.toolset(view), entry.name(view), self.options())?;
        draft.allows_media = !entry.has(flag::FROM_CODE);
        draft.allows_attachments = self.index.open_server_calls == 0 && !self.is_in_flight();
        while let Err(full) = self.store_draft(entry, &draft) {
            self.update(entry);
            let lacking = full.needed() - self.buffer.capacity();
            let room = self.buffer.room() + entry.reserve();
            if self.make_room(self.buffer.room() + lacking) {
                // The call has moved in the history.
                *entry = self.entry(entry.index);
            } else if !draft.shrink(room + lacking, room) {
                draft.cap = 0;
                self.write_closing(entry, outcome);
                break;
            }
        }
        entry.text_bytes = draft.text_bytes.min(draft.cap) as u32;
        entry.flags = entry.flags & !flag::CUT | if draft.is_cut() { flag::CUT } else { 0 };
        self.settle(entry, outcome);
        Ok(())
    }

    fn store_draft(&mut self, entry: &mut Entry, draft: &Draft) -> Result<(), Full> {
        // A result that filled the buffer would leave the model no room to reply to it.
        let headroom = (self.buffer.capacity() / 8).min(64 << 10).min(self.buffer.room());
        self.buffer.reserved += headroom;
        let mut cutter = Default::default();
        let mut stored = self.write_result(entry, draft.output.status, &mut |_, _, target, out| {
            cutter = draft.write(target, out);
        });
        if cfg!(feature = "rich-content") && stored.is_ok() {
            let attached = self.buffer.write(Region::Attachments, &mut |view, out| {
                draft.write_attachments(entry.id(view), cutter.clone(), out);
            });
            stored = attached.map(drop);
        }
        self.buffer.reserved -= headroom;
        stored
    }

    /// Gives a call the standard result for how it ended. This needs no room.
    pub(super) fn close(&mut self, entry: &mut Entry, outcome: Outcome) {
        self.close_with(entry, outcome, &mut |_, _, out| out.put(instructions::closing(outcome)));
    }

    /// As [`close`](Self::close), with a fuller text if there is room for it.
    pub(super) fn close_with(&mut self, entry: &mut Entry, outcome: Outcome, explain: Explain) {
        if self.write_explanation(entry, outcome, explain).is_err() {
            self.write_closing(entry, outcome);
        }
        self.settle(entry, outcome);
    }

    fn write_closing(&mut self, entry: &mut Entry, outcome: Outcome) {
        let text = instructions::closing(outcome);
        let written = self.write_explanation(entry, outcome, &mut |_, _, out| out.put(text));
        debug_assert!(written.is_ok(), "the room for this was held back");
    }

    fn write_explanation(
        &mut self,
        entry: &mut Entry,
        outcome: Outcome,
        explain: Explain,
    ) -> Result<(), Full> {
        let status = match outcome {
            Outcome::Ok => Status::Ok,
            Outcome::Running => Status::Running,
            _ => Status::Error,
        };
        let mut text_bytes = 0;
        self.write_result(entry, status, &mut |view, options, target, out| {
            let mut content = |out: &mut dyn Sink| {
                text_bytes = write::measure(&mut |counter| {
                    explain(view, options, &mut |bytes: &[u8]| {
                        counter.put(bytes);
                        out.put(bytes);
                    });
                });
            };
            options.dialect.write_result(target, Some(&mut content), false, out);
        })?;
        entry.text_bytes = text_bytes as u32;
        Ok(())
    }

    /// Replaces the call's result, or leaves it with none.
    fn write_result(
        &mut self,
        entry: &mut Entry,
        status: Status,
        fill: &mut dyn FnMut(View, &Options, &Target, &mut dyn Sink),
    ) -> Result<(), Full> {
        let at = self.remove_result(entry);
        self.buffer.reserved -= entry.reserve();
        let options = self.config.options();
        let written = self.buffer.write_at(Region::Results, at, &mut |view, out| {
            let target = Target { id: entry.id(view), toolset: entry.toolset(view), status };
            fill(view, options, &target, out);
        });
        entry.result_len = written.unwrap_or(0) as u32;
        self.buffer.reserved += entry.reserve();
        written.map(drop)
    }

    /// Returns where the result was, or would have been.
    pub(super) fn remove_result(&mut self, entry: &mut Entry) -> usize {
        let at = self.result_offset(entry.index);
        self.buffer.remove(Region::Results, at..at + entry.result_len as usize);
        self.buffer.reserved -= entry.reserve();
        entry.result_len = 0;
        self.buffer.reserved += entry.reserve();
        at
    }

    /// Results come in nearly in order, so this walks from the one before.
    fn result_offset(&mut self, index: usize) -> usize {
        let (from, offset) = self.calls.result_cursor;
        let between = from.min(index)..from.max(index);
        let distance: usize = between.map(|index| self.entry(index).result_len as usize).sum();
        let offset = if index < from { offset - distance } else { offset + distance };
        self.calls.result_cursor = (index, offset);
        offset
    }

    fn settle(&mut self, entry: &mut Entry, outcome: Outcome) {
        entry.flags &= !(flag::SUSPENDED | flag::HAS_DEADLINE);
        if matches!(entry.state, State::Running | State::Aborting) {
            entry.flags |= flag::UNTIMED;
            widen(&mut self.calls.untimed, entry.index);
        } else if !entry.has(flag::UNTIMED) {
            entry.flags |= flag::TELL_RESULT;
            entry.clock = if entry.state == State::Settled { entry.clock } else { 0 };
        }
        entry.outcome = outcome;
        self.set_state(entry, State::Settled);
        self.checkpoints.is_due = true;
        self.revision += 1;
    }

    /// Only `poll` knows the time, so it is what gives new results their durations.
    pub(super) fn time_results(&mut self) {
        for index in core::mem::take(&mut self.calls.untimed) {
            let mut entry = self.entry(index);
            if entry.has(flag::UNTIMED) {
                entry.flags = entry.flags & !flag::UNTIMED | flag::TELL_RESULT;
                entry.clock = (self.now as u32).wrapping_sub(entry.clock);
                self.update(&entry);
            }
        }
    }

    /// Writes the results that wait to be sent, as they will stand in the history.
    pub(super) fn write_results(&self, out: &mut dyn Sink) {
        let [results, late, attachments] = [Region::Results, Region::Late, Region::Attachments]
            .map(|region| self.buffer.get(region));
        let (first, second) = if results.is_empty() { (late, results) } else { (results, late) };
        if let Some(first) = first.get(1..) {
            let frame = self.dialect().results_frame(!attachments.is_empty());
            for bytes in
                [frame.open, first, second, frame.before_attachments, attachments, frame.close]
            {
                out.put(bytes);
            }
        }
    }

    /// As [`write_results`](Self::write_results), into the history and in place.
    pub(super) fn move_results_to_history(&mut self) {
        if self.unsent().is_empty() && !self.has_late_results() {
            return;
        }
        #[cfg(feature = "alloc")]
        self.record_results();
        self.calls.are_sent = true;
        self.buffer.move_back(Region::Late, Region::Results, usize::MAX);
        self.buffer.reserved = 0;
        let frame = self.dialect().results_frame(self.buffer.len(Region::Attachments) > 0);
        let framed = self
            .buffer
            .push(Region::Attachments, frame.close)
            .and(self.buffer.push(Region::Results, frame.before_attachments))
            .and(self.buffer.replace(Region::Results, 0..1, frame.open));
        debug_assert!(framed.is_ok(), "the room for this was held back");
        self.buffer.move_back(Region::Attachments, Region::Results, usize::MAX);
        self.buffer.move_back(Region::Results, Region::History, usize::MAX);
        self.buffer.reserved = self.background_reserve().min(self.buffer.room());
    }
}
