//! Dropping the oldest part of the history.

use core::ops::Range;

use super::Conversation;
use super::index::{Survey, extent};
use crate::buffer::Region;
use crate::content::Body;
use crate::dialect::Role;
use crate::error::Error;
use crate::failure::FailureKind;
use crate::json::{Items, write};
use crate::options::OnFull;

/// A place between whole exchanges, where the history can start.
#[derive(Clone, Debug, Default)]
struct Cut {
    /// What comes before this stays: a history that was imported may open with a system prompt.
    start: usize,
    at: usize,
    /// Within a turn, the user message that it serves, which stays.
    prompt: Range<usize>,
    user_messages_dropped: u32,
}

impl Cut {
    fn bytes_dropped(&self) -> usize {
        self.at - self.start - self.prompt.len()
    }
}

impl Conversation<'_> {
    /// Keeps the latest `keep` user messages and all that follows them, and drops what came before.
    /// `summary`, if given, takes its place as a user message.
    ///
    /// With `keep` zero, an unfinished turn keeps its user message and its latest exchange.
    /// Thinking is bound to what came before it, so all of it goes too. Returns whether anything was
    /// dropped.
    pub fn trim(&mut self, keep: usize, summary: Option<&str>) -> Result<bool, Error> {
        self.ensure_editable()?;
        let summary = summary.map(Body::Text);
        summary.map(|body| super::say::check_message(body, self.dialect())).transpose()?;
        let total = self.index.user_messages;
        let drop = total.saturating_sub(keep.try_into().unwrap_or(u32::MAX));
        if drop == 0 {
            return Ok(false);
        }
        let cut = self.find_cut(false, keep == 0, &|cut| cut.user_messages_dropped >= drop);
        if cut.bytes_dropped() == 0 {
            return Ok(false);
        }
        let dialect = self.dialect();
        let len =
            summary.map_or(0, |body| write::measure(&mut |out| dialect.write_user(body, out)));
        self.buffer.ensure_room(len.saturating_sub(cut.bytes_dropped()))?;
        self.remove_up_to(&cut);
        if let Some(body) = summary {
            self.buffer.write_at(Region::History, cut.start, &mut |_, out| {
                dialect.write_user(body, out)
            })?;
            self.index.first_mark = self.index.first_mark.wrapping_sub(1);
        }
        self.after_edit(0);
        Ok(true)
    }

    /// The first cut that `is_enough`, or else the last there is.
    fn find_cut(
        &self,
        has_new_message: bool,
        within_turn: bool,
        is_enough: &dyn Fn(&Cut) -> bool,
    ) -> Cut {
        let (dialect, history) = (self.dialect(), self.buffer.get(Region::History));
        let queued = Items::of_list(self.buffer.get(Region::Queue)).count() as u32;
        let in_history = self.index.user_messages - queued;
        let (mut survey, mut prompt, mut last) = (Survey::default(), 0..0, Cut::default());
        let mut start = 0;
        for message in Items::of_list(history) {
            let is_settled = survey.unended == 0;
            let is_whole = survey.last_role == Some(Role::Results) && survey.open_server_calls == 0;
            let at = extent(message, history);
            let role = survey.add(dialect, message);
            let user_messages_dropped = survey.user_messages.saturating_sub(1);
            let is_last_turn = survey.user_messages == in_history && in_history > 0;
            prompt = if role == Ok(Role::User) { at.clone() } else { prompt };
            last = match role {
                Ok(Role::System) if at.start == start => {
                    start = at.end;
                    continue;
                }
                _ if !is_settled => continue,
                Ok(Role::User) => {
                    Cut { start, at: at.start, prompt: start..start, user_messages_dropped }
                }
                Ok(Role::Assistant) if is_whole && is_last_turn && within_turn => {
                    Cut { start, at: at.start, prompt: prompt.clone(), user_messages_dropped }
                }
                _ => continue,
            };
            if is_enough(&last) {
                return last;
            }
        }
        let has_ended = !self.index.awaits_reply && !self.wants_compaction();
        let is_over = has_ended || (self.index.starts_turn && queued > 0) || has_new_message;
        if is_over && survey.unended == 0 && self.index.open_server_calls == 0 {
            last = Cut {
                start,
                at: history.len(),
                prompt: start..start,
                user_messages_dropped: in_history,
            };
        }
        last
    }

    fn remove_up_to(&mut self, cut: &Cut) {
        self.buffer.remove(Region::History, cut.prompt.end..cut.at);
        self.buffer.remove(Region::History, cut.start..cut.prompt.start);
        self.index.first_mark = self.index.first_mark.wrapping_add(cut.user_messages_dropped);
        self.index.awaits_reply &= self.buffer.len(Region::History) > cut.start;
    }

    /// With `on_full` set to trim, drops old exchanges until there is this much room, or as near as
    /// can be. Returns whether anything was dropped.
    pub(super) fn make_room(&mut self, room: usize) -> bool {
        self.drop_bytes(room.saturating_sub(self.buffer.room()), false, false)
    }

    /// As [`make_room`](Self::make_room), but drops nothing unless that makes the message fit.
    pub(super) fn make_room_for_message(&mut self, room: usize) -> bool {
        let is_over = !self.phase.is_running() && !self.phase.awaits_host();
        self.drop_bytes(room.saturating_sub(self.buffer.room()), is_over, true)
    }

    /// Trims after an attempt that failed for the history's size, if that is wanted and possible.
    pub(super) fn trim_for(&mut self, kind: FailureKind) -> bool {
        let is_size = matches!(kind, FailureKind::OutOfSpace | FailureKind::ContextWindow);
        // The attempt is over, though the phase is yet to say so.
        self.phase = super::machine::Phase::Ready;
        is_size && self.drop_bytes(self.buffer.len(Region::History) / 2, false, false)
    }

    fn drop_bytes(&mut self, bytes: usize, has_new_message: bool, all_or_nothing: bool) -> bool {
        if self.options().on_full != OnFull::Trim || self.is_in_flight() || bytes == 0 {
            return false;
        }
        let cut = self.find_cut(has_new_message, true, &|cut| cut.bytes_dropped() >= bytes);
        let helps = cut.bytes_dropped() >= if all_or_nothing { bytes } else { 1 };
        if helps {
            self.remove_up_to(&cut);
            self.after_edit(0);
        }
        helps
    }
}
