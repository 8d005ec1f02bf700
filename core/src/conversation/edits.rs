//! Rewinding, replacing a result, and what every edit of the history has to do afterwards.

use core::ops::Range;

use super::calls::State;
use super::draft::{Draft, attachments_in};
use super::index::extent;
use super::machine::Phase;
use super::step::{Mark, Outcome};
use super::{Conversation, instructions};
use crate::buffer::Region;
use crate::content::{Output, Status};
use crate::dialect::{CallPart, Part, Role, Target};
use crate::error::{Cause, Error};
use crate::json::erase::ERASED;
use crate::json::{Items, Kind, Str, Value, write};

/// A call that ran, or may have, and that the model no longer knows of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Forgotten<'a> {
    /// The call's id.
    pub id: Str<'a>,
    /// The tool's name.
    pub name: Str<'a>,
    /// The input as the history held it: an object or, in some dialects, a string that holds one.
    pub input: Value<'a>,
}

impl Conversation<'_> {
    pub(super) fn ensure_editable(&self) -> Result<(), Error> {
        Cause::Busy.unless(!self.is_in_flight() && self.calls.running == 0)
    }

    /// Strips the thinking that a change at `from` has invalidated, and learns the history anew.
    pub(super) fn after_edit(&mut self, from: usize) {
        let dialect = self.dialect();
        self.renew_thread(false);
        self.forget_pause();
        if self.buffer.len(Region::History) == 0 {
            self.forget_compaction();
        }
        // The cache is lost from the start anyway, so the prefix may as well name the tools.
        let restates_tools = from == 0 && self.options().uses_tool_changes();
        if restates_tools {
            self.unpin_prefix();
        }
        let mut at = from;
        while let Some(rest) = self.buffer.get_mut(Region::History).get_mut(at..) {
            let Some(message) = Items::of_list(rest).next() else { break };
            let (role, range) = (dialect.role(message), message.range_in(rest));
            at += range.end.max(1);
            #[cfg(feature = "tool-changes")]
            if restates_tools && crate::dialect::tool_changes::is_announcement(message) {
                rest.get_mut(..range.end).unwrap_or_default().fill(ERASED);
                continue;
            }
            let message = rest.get_mut(range.clone()).unwrap_or_default();
            if role == Role::Assistant && !dialect.erase_thinking(message) {
                rest.get_mut(..range.end).unwrap_or_default().fill(ERASED);
            }
        }
        self.buffer.sweep(Region::History, from);
        let indexed = self.reindex();
        debug_assert!(indexed.is_ok(), "an edit keeps calls and results together");
        self.rebind_calls();
        self.news.has_reply = false;
        self.context_tokens = 0;
        self.revision += 1;
        #[cfg(feature = "alloc")]
        self.ledger.forget_context();
    }

    /// Removes the user message with this mark and all that follows it, as for "edit and
    /// regenerate". `forgotten` is told of each call in that part that ran, or may have.
    pub fn rewind(
        &mut self,
        mark: Mark,
        mut forgotten: impl FnMut(Forgotten),
    ) -> Result<(), Error> {
        self.rewind_with(mark, &mut forgotten)
    }

    fn rewind_with(
        &mut self,
        mark: Mark,
        forgotten: &mut dyn FnMut(Forgotten),
    ) -> Result<(), Error> {
        self.ensure_editable()?;
        let dialect = self.dialect();
        let starts = |region| {
            let bytes = self.buffer.get(region);
            let users = Items::of_list(bytes).filter(move |&json| dialect.role(json) == Role::User);
            users.map(move |json| (region, extent(json, bytes).start))
        };
        let nth = mark.0.wrapping_sub(self.index.first_mark) as usize;
        let found = starts(Region::History).chain(starts(Region::Queue)).nth(nth);
        let (region, at) = found.ok_or(Cause::UnknownMark.error())?;
        if region == Region::History {
            Cause::Busy.unless(self.live_jobs() == 0)?;
            self.report_executed(at, forgotten);
            self.buffer.clear(Region::Background);
            self.buffer.clear(Region::Late);
            self.clear_calls();
            self.buffer.clear_each(&[
                Region::Notes,
                Region::Answer,
                Region::Original,
                Region::Queue,
            ]);
            self.index.open_server_calls = 0;
            self.index.starts_turn = false;
            self.trouble = None;
        }
        self.buffer.truncate(region, at);
        self.after_edit(self.buffer.len(Region::History));
        if region == Region::History {
            let last = Items::of_list(self.buffer.get(Region::History)).last();
            self.index.awaits_reply =
                last.is_some_and(|json| dialect.role(json) != Role::Assistant);
        }
        if region == Region::History || !(self.has_request() || self.is_idle_on_jobs()) {
            self.phase = Phase::Idle;
        }
        Ok(())
    }

    fn report_executed<'c>(&'c self, from: usize, forgotten: &mut dyn FnMut(Forgotten)) {
        let mut last = Value::NULL;
        let mut report = |reply: Value<'c>, id: &[u8]| {
            if let Some((json, CallPart { id, name, input, .. })) = self.call_in(reply, last, id) {
                last = json;
                forgotten(Forgotten { id, name, input });
            }
        };
        let (view, mut reply) = (self.buffer.view(), Value::NULL);
        for message in Items::of_list(view.tail(Region::History, from)) {
            if self.dialect().role(message) == Role::Assistant {
                reply = message;
            }
            self.dialect().parts(message, &mut |result, part| {
                if let Part::Result { id, .. } = part
                    && !self
                        .dialect()
                        .result_text(result)
                        .raw()
                        .starts_with(instructions::NOT_EXECUTED)
                {
                    report(reply, id.raw());
                }
            });
        }
        for index in self.unsent() {
            let entry = self.entry(index);
            let never_ran =
                matches!(entry.outcome, Outcome::Rejected | Outcome::Denied | Outcome::NotRun);
            if !(entry.state.is_unstarted() || (entry.state == State::Settled && never_ran)) {
                report(reply, entry.id(view));
            }
        }
    }

    /// Results mostly come in the order of their calls, so the search starts after the `last` found.
    fn call_in<'m>(
        &self,
        reply: Value<'m>,
        last: Value,
        id: &[u8],
    ) -> Option<(Value<'m>, CallPart<'m>)> {
        let wanted = |json, part| match part {
            Part::Call(call) if call.id.raw() == id => Some((json, call)),
            _ => None,
        };
        let end = last.range_in(reply.bytes()).end;
        let rest = reply.bytes().get(end..).filter(|_| end > 0).unwrap_or_default();
        let mut later = Items::of_list(rest).take_while(|json| json.kind() == Kind::Object);
        let mut found = later.find_map(|json| wanted(json, self.dialect().part(json)));
        if found.is_none() {
            self.dialect().parts(reply, &mut |json, part| found = found.or(wanted(json, part)));
        }
        found
    }

    /// Gives the call with this id another result: the way out when the provider rejects one, or
    /// when one takes too much room. The thinking that follows it goes.
    pub fn replace_result<'o>(
        &mut self,
        id: &str,
        output: impl Into<Output<'o>>,
    ) -> Result<(), Error> {
        self.replace_with(id, output.into())
    }

    fn replace_with(&mut self, id: &str, output: Output) -> Result<(), Error> {
        self.ensure_editable()?;
        Cause::CannotRun.unless(output.status != Status::Running)?;
        self.check_references(output)?;
        let is_open = self.jobs().any(|job| job.id == id.as_bytes() && job.is_open());
        let is_own =
            |json| matches!(self.dialect().part(json), Part::Result { id: own, .. } if own.is(id));
        let is_late =
            self.has_late_results() && Items::of_list(self.buffer.get(Region::Late)).any(is_own);
        Cause::Busy.unless(!is_open && !is_late)?;
        if let Ok(index) = self.find_call(id).and_then(|call| self.index_of(call)) {
            let mut entry = self.entry(index);
            Cause::NotStarted.unless(entry.state == State::Settled)?;
            let view = self.buffer.view();
            // Bad content must change nothing.
            Draft::new(output, entry.toolset(view), entry.name(view), self.options())?;
            self.remove_attachments(Region::Attachments, id);
            return self.store_output(&mut entry, output, output.status.into());
        }
        let (call, old, message) = self.find_result(id).ok_or(Cause::UnknownCall.error())?;
        let mut draft = Draft::new(output, call.toolset.raw(), call.name.raw(), self.options())?;
        (draft.allows_media, draft.allows_attachments) = (!call.from_code, false);
        let toolset = call.toolset.decode_short();
        let target =
            Target { id: id.as_bytes(), toolset: toolset.as_bytes(), status: output.status };
        let len = write::measure(&mut |out| _ = draft.write(&target, out));
        self.buffer.ensure_room(len.saturating_sub(old.len()))?;
        self.buffer.remove(Region::History, old.clone());
        self.buffer
            .write_at(Region::History, old.start, &mut |_, out| _ = draft.write(&target, out))?;
        // The old result's own comma, or bracket, is still there.
        self.buffer.remove(Region::History, old.start..old.start + 1);
        self.remove_attachments(Region::History, id);
        self.after_edit(message);
        Ok(())
    }

    fn remove_attachments(&mut self, region: Region, id: &str) {
        if cfg!(feature = "rich-content")
            && let Some(range) = attachments_in(self.buffer.get(region), id.as_bytes())
        {
            self.buffer.remove(region, range);
        }
    }

    /// The call with this id, where its result lies, and where that message starts.
    fn find_result(&self, id: &str) -> Option<(CallPart<'_>, Range<usize>, usize)> {
        let history = self.buffer.get(Region::History);
        let (mut call, mut found) = (None, None);
        for message in Items::of_list(history) {
            self.dialect().parts(message, &mut |json, part| match part {
                Part::Call(this) if this.id.is(id) => call = Some(this),
                Part::Result { id: answers, .. } if answers.is(id) => {
                    found = Some((json.range_in(history), extent(message, history).start));
                }
                _ => {}
            });
        }
        Some((call?, found.clone()?.0, found?.1))
    }
}
