//! The end of an attempt: its reply joins the history whole, or not at all.

use super::Conversation;
use super::events::news;
use crate::buffer::Region;
use crate::dialect::{Fault, Part};
use crate::records::Note;

impl Conversation<'_> {
    /// Stores the reply, unless nothing of it can be sent back. It is stored only if a closing
    /// result for each of its calls fits too.
    pub(super) fn commit_reply(&mut self, goes_on: bool) -> Result<bool, Fault> {
        let (start, has_void_calls) = (self.flight.reply.start, self.flight.reply.has_void_calls);
        if has_void_calls || !goes_on {
            self.void_calls();
        }
        let as_sent = self.buffer.len(Region::History);
        self.flight.reader.tidy(&mut self.buffer, &self.flight.reply, self.index.open_server_calls);
        let stored = start..self.buffer.len(Region::History);
        if self.flight.reply.calls > 0 {
            self.bind_calls(stored.clone(), None)?;
        }
        self.carry(Note::Container)?;
        let is_altered =
            self.flight.reply.is_altered || !self.buffer.note(Note::Rejected).is_empty();
        self.renew_thread(stored.end == as_sent && !stored.is_empty() && !is_altered);
        if stored.is_empty() {
            self.truncate_to_request();
        } else {
            self.index.trailing_system = 0;
            self.index.open_server_calls = if goes_on { self.open_server_calls_after() } else { 0 };
        }
        self.index.reply = if stored.is_empty() { 0..0 } else { stored.clone() };
        if has_void_calls {
            self.reread_ids();
        }
        if self.flight.is_interrupted {
            self.interrupt_calls();
        }
        self.bill_attempt();
        Ok(!stored.is_empty())
    }

    fn open_server_calls_after(&self) -> usize {
        let mut open = self.index.open_server_calls;
        if open > 0 || self.flight.reply.has_server_calls {
            let reply = self.buffer.view().tail(Region::History, self.flight.reply.start);
            self.dialect().parts(super::index::message(reply), &mut |_, part| match part {
                Part::ServerCall { .. } => open += 1,
                Part::ServerResult => open = open.saturating_sub(1),
                _ => {}
            });
        }
        open
    }

    /// The reply is whole but cannot be kept. Its text stays readable.
    pub(super) fn drop_reply(&mut self) {
        self.flight.forces_next |= self.index.is_choice_forced;
        self.set_reply_aside();
        self.roll_back();
    }

    pub(super) fn set_reply_aside(&mut self) {
        self.buffer.move_on(Region::History, self.flight.reply.start, Region::Original);
        self.flight.reply.is_set_aside = true;
    }

    /// Takes back the reply, and any announcement of tools that the request ended in.
    fn truncate_to_request(&mut self) {
        self.index.tools_may_differ |= self.flight.start < self.flight.reply.start;
        self.buffer.truncate(Region::History, self.flight.start);
    }

    /// Undoes all that the attempt did, but for what it cost, and tells the host so.
    pub(super) fn roll_back(&mut self) {
        self.undo_attempt();
        if self.flight.reader.progress(b"") > 0 {
            self.news.raise(news::DISCARD);
        }
        self.news.has_reply = false;
    }

    pub(super) fn undo_attempt(&mut self) {
        self.renew_thread(false);
        self.buffer.clear_each(&[Region::Partial, Region::Delta, Region::Envelope]);
        if !self.flight.reply.is_set_aside {
            self.buffer.clear(Region::Original);
        }
        if !self.calls.are_sent {
            self.void_calls();
        }
        self.truncate_to_request();
        if self.flight.reply.calls > 0
            || self.flight.reply.has_void_calls
            || self.flight.reply.has_server_calls
        {
            self.reread_ids();
        }
        self.flight.timer = None;
        self.bill_attempt();
    }

    pub(super) fn bill_attempt(&mut self) {
        let reply = &mut self.flight.reply;
        let prices = self.config.options().prices;
        reply.usage.cost = prices.map(|prices| prices.cost(&reply.usage, reply.written_for_1h));
        let usage = reply.usage;
        #[cfg(feature = "alloc")]
        self.record_request(usage);
        self.charge(usage);
    }

    pub(super) fn count_turn(&mut self) {
        let reply = &self.flight.reply;
        self.context_tokens = reply.context_tokens.unwrap_or(reply.usage.total_tokens());
        self.run.turns += 1;
        self.run.retries = 0;
        self.index.is_choice_forced = self.flight.forces_next;
        self.news.raise(news::TURN_END);
    }
}
