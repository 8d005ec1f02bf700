//! Taking the conversation back to before a user message.

use super::calls::State;
use super::index::extent;
use super::machine::Phase;
use super::step::{Mark, Outcome};
use super::{Conversation, instructions};
use crate::buffer::Region;
use crate::dialect::{CallPart, Part, Role};
use crate::error::{Cause, Error};
use crate::json::{Items, Kind, Str, Value};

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
}
