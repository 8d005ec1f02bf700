//! State that the server holds for the next request: a thread, a paused turn, a summary to make.
//!
//! Each is a record in [`Region::Carried`]. None is needed: without it the next request simply
//! carries the whole history.

use super::Conversation;
use super::machine::Phase;
use crate::buffer::{Full, Region};
use crate::dialect::{Ending, Fault, errors};
use crate::error::{Cause, Error};
use crate::json::write;
use crate::records::{self, Note};

impl Conversation<'_> {
    pub(super) fn carried(&self, note: Note) -> &[u8] {
        records::find(self.buffer.get(Region::Carried), note as u8)
    }

    /// Keeps a note of this reply, if it has one, for later requests.
    pub(super) fn carry(&mut self, note: Note) -> Result<(), Full> {
        let (new, old) = (self.buffer.note(note), self.carried(note));
        if !new.is_empty() && new != old {
            let had_one = !old.is_empty();
            self.buffer.write(Region::Carried, &mut |view, out| {
                let new = records::find(view.get(Region::Notes), note as u8);
                records::put(out, note as u8, &mut |out| out.put(new));
            })?;
            if had_one {
                self.buffer.remove_record(Region::Carried, note);
            }
        }
        Ok(())
    }

    /// A thread can be continued once, and only if the server holds the same reply as the history.
    pub(super) fn renew_thread(&mut self, is_stored_as_sent: bool) {
        if cfg!(feature = "threads") {
            self.buffer.remove_record(Region::Carried, Note::MessageId);
            if is_stored_as_sent && self.options().uses_threads() {
                let _ = self.carry(Note::MessageId);
            }
        }
    }

    pub(super) fn is_paused(&self) -> bool {
        let has = |note| !self.carried(note).is_empty();
        self.options().uses_resumption() && has(Note::Paused) && has(Note::ResumeToken)
    }

    pub(super) fn forget_pause(&mut self) {
        if cfg!(feature = "resumption") {
            self.buffer.remove_record(Region::Carried, Note::ResumeToken);
            self.buffer.remove_record(Region::Carried, Note::Paused);
        }
    }

    /// Sets aside a reply that the server can go on with. It joins the history, and its calls run,
    /// only as the start of the reply that ends the turn.
    pub(super) fn pause_reply(&mut self) -> Result<bool, Fault> {
        self.forget_pause();
        let reply = &self.flight.reply;
        let can_go_on = matches!(reply.ending, Ending::MaxTokens | Ending::Timeout | Ending::Pause)
            && self.options().uses_resumption()
            && !self.buffer.note(Note::ResumeToken).is_empty()
            && self.buffer.note(Note::Rejected).is_empty();
        if can_go_on {
            let start = reply.start;
            self.carry(Note::ResumeToken)?;
            self.buffer.write(Region::Carried, &mut |view, out| {
                let message = view.tail(Region::History, start + 1);
                records::put(out, Note::Paused as u8, &mut |out| out.put(message));
            })?;
            self.set_reply_aside();
            self.undo_attempt();
            // The next request has to be the same as this one.
            self.flight.forces_next |= self.index.is_choice_forced;
        }
        Ok(can_go_on)
    }

    /// Whether the server has refused what it was thought to hold. The request then goes again at
    /// once, without that.
    pub(super) fn has_lost_server_state(&mut self) -> bool {
        let shape = self.flight.shape;
        let is_lost = match self.flight.status {
            Some(400) => shape.resumes || shape.thread_start > 0,
            Some(404 | 409) => shape.thread_start > 0,
            _ => false,
        };
        if is_lost && shape.resumes {
            self.forget_pause();
        }
        is_lost
    }

    /// Lets the next request start a new container, unless a call in the rejected one still waits.
    pub(super) fn forget_rejected_container(&mut self) {
        if matches!(self.flight.status, Some(400 | 404))
            && self.index.open_server_calls == 0
            && errors::blames_container(self.buffer.note(Note::ErrorMessage))
        {
            self.buffer.remove_record(Region::Carried, Note::Container);
        }
    }

    /// Has the server summarise the history before the next request, and puts the summary in its
    /// place. `instructions`, unless empty, replace the server's own. Needs the `compaction` option.
    ///
    /// With no run under way, [`resume`](Self::resume) or the next message starts it.
    pub fn compact(&mut self, instructions: &str) -> Result<(), Error> {
        Cause::NeedsCompaction.unless(self.options().uses_compaction())?;
        Cause::NeedsMessage.unless(!self.committed().is_empty())?;
        Cause::Busy.unless(!(self.is_in_flight() && self.flight.shape.compacts))?;
        let had_one = self.wants_compaction();
        self.buffer.write(Region::Carried, &mut |_, out| {
            records::put(out, Note::Compaction as u8, &mut |out| write::string(out, instructions));
        })?;
        if had_one {
            self.forget_compaction();
        }
        self.revision += 1;
        Ok(())
    }

    pub(super) fn wants_compaction(&self) -> bool {
        self.options().uses_compaction() && !self.carried(Note::Compaction).is_empty()
    }

    pub(super) fn forget_compaction(&mut self) {
        self.buffer.remove_record(Region::Carried, Note::Compaction);
    }

    /// Takes the reply to a request for a summary. One that failed leaves the history alone.
    pub(super) fn take_summary(&mut self) -> bool {
        self.forget_compaction();
        let reply = &self.flight.reply;
        let is_summary = reply.ending == Ending::Pause && reply.has_summary && reply.calls == 0;
        self.flight.forces_next |= self.index.is_choice_forced;
        if !is_summary {
            self.drop_reply();
            self.count_turn();
            return false;
        }
        let (start, user_messages) = (reply.start, self.index.user_messages);
        self.bill_attempt();
        self.count_turn();
        self.phase = Phase::Ready;
        self.buffer.remove(Region::History, 0..start);
        self.after_edit(0);
        self.index.first_mark =
            self.index.first_mark.wrapping_add(user_messages - self.index.user_messages);
        true
    }
}
