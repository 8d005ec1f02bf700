//! What the loop needs to know about its history, and how to learn it again from the bytes.

use core::ops::Range;

use super::Conversation;
use crate::buffer::{Region, View};
use crate::dialect::marks::Marks;
use crate::dialect::{Part, Role};
use crate::error::{Cause, Error};
use crate::ids::{self, Ids, Seen};
use crate::json::{Items, Value};
use crate::options::Dialect;

#[derive(Debug, Default)]
pub(super) struct Index {
    /// The latest reply, comma included, until the next request.
    pub reply: Range<usize>,
    /// Calls that the server has made and not yet given results for.
    pub open_server_calls: usize,
    /// The bytes of the system messages that an imported history ends in. Only a reply may follow
    /// them, so user messages go before.
    pub trailing_system: usize,
    /// The host's cache marks in the history and the queue.
    pub marks: Marks,
    /// The mark of the first user message, and their number in the history and the queue.
    pub first_mark: u32,
    pub user_messages: u32,
    /// Whether the model's turn is unfinished, so that a request needs no new message.
    pub awaits_reply: bool,
    /// Whether the queue opens a new turn, as opposed to steering one.
    pub starts_turn: bool,
    pub is_choice_forced: bool,
    /// Whether the model may know other tools than the options have.
    pub tools_may_differ: bool,
    /// Whether a result says `running`, so that every request needs the `wait` tool.
    pub has_running_results: bool,
}

impl Index {
    /// The latest reply as the host should see it.
    pub fn shown_reply<'a>(&self, view: View<'a>) -> &'a [u8] {
        match view.get(Region::Original) {
            [] => view.slice(Region::History, self.reply.clone()),
            original => original,
        }
    }
}

/// A stored message or block, less the comma before it.
pub(super) fn message(stored: &[u8]) -> Value<'_> {
    Value::trusted(stored.strip_prefix(b",").unwrap_or(stored))
}

/// Where a message lies in the history, with the comma before it.
pub(super) fn extent(message: Value, history: &[u8]) -> Range<usize> {
    let range = message.range_in(history);
    range.start.saturating_sub(1)..range.end
}

/// What a pass over messages has found so far.
#[derive(Debug, Default)]
pub(super) struct Survey {
    /// The client's and the server's.
    pub calls: usize,
    /// The calls that have no result, and the sum of their ids' hashes.
    pub unanswered: usize,
    balance: u64,
    /// The calls whose last result has not come, and whether any was ever `running`.
    pub unended: usize,
    pub has_running: bool,
    pub open_server_calls: usize,
    pub user_messages: u32,
    pub marks: Marks,
    pub last_role: Option<Role>,
}

impl Survey {
    /// Takes the next message, and fails if it may not follow those before it.
    pub fn add(&mut self, dialect: Dialect, message: Value) -> Result<Role, Error> {
        let role = dialect.role(message);
        Cause::BadMessage.unless(role != Role::Invalid)?;
        let mut is_paired = role == Role::Results || self.unanswered == 0;
        if role == Role::User {
            self.user_messages += 1;
            self.open_server_calls = 0;
        }
        self.marks = self.marks.then(dialect.marks_in(message));
        dialect.parts(message, &mut |_, part| match part {
            Part::Call(call) => {
                is_paired &= role == Role::Assistant;
                self.calls += 1;
                self.unended += 1;
                self.unanswered += 1;
                self.balance = self.balance.wrapping_add(ids::hash(call.id.raw()));
            }
            Part::Result { id, is_running } => {
                is_paired &= role == Role::Results && self.unended > 0;
                self.has_running |= is_running;
                self.unended = self.unended.saturating_sub((!is_running).into());
                self.unanswered = self.unanswered.saturating_sub(1);
                self.balance = self.balance.wrapping_sub(ids::hash(id.raw()));
            }
            Part::ServerCall { .. } => {
                self.calls += 1;
                self.open_server_calls += 1;
            }
            Part::ServerResult => self.open_server_calls = self.open_server_calls.saturating_sub(1),
            _ => {}
        });
        self.last_role = Some(role);
        // Late results cannot be told from others by a sum, so then only the counts are checked.
        Cause::Unpaired
            .unless(is_paired && (self.unanswered > 0 || self.balance == 0 || self.has_running))
            .map(|()| role)
    }
}

impl Conversation<'_> {
    /// Learns the index again after the history has changed, and checks that its calls pair up.
    pub(super) fn reindex(&mut self) -> Result<Survey, Error> {
        let (dialect, history) = (self.dialect(), self.buffer.get(Region::History));
        let (mut survey, mut reply, mut trailing_system) = (Survey::default(), 0..0, 0);
        // The index stays true to the bytes even if they break a rule.
        let mut verdict = Ok(());
        for (index, message) in Items::of_list(history).enumerate() {
            let role = survey.add(dialect, message).unwrap_or_else(|error| {
                verdict = verdict.and(Err(error.in_message(index)));
                Role::Invalid
            });
            let is_trailing = role == Role::System && survey.user_messages > 0;
            trailing_system =
                if is_trailing { trailing_system + message.bytes().len() + 1 } else { 0 };
            reply = if role == Role::Assistant { extent(message, history) } else { 0..0 };
        }
        let mut queue = Survey::default();
        for message in Items::of_list(self.buffer.get(Region::Queue)) {
            Cause::BadMessage.unless(queue.add(dialect, message)? == Role::User)?;
        }
        (self.index.reply, self.index.trailing_system) = (reply, trailing_system);
        self.index.tools_may_differ = true;
        self.index.has_running_results = survey.has_running || self.jobs().next().is_some();
        self.index.marks = survey.marks.then(queue.marks);
        self.index.user_messages = survey.user_messages + queue.user_messages;
        verdict?;
        Ids::reserve(&mut self.buffer, survey.calls)?;
        Cause::Unpaired.unless(self.reread_ids()).map(|()| survey)
    }

    /// Fills the set of ids from the history, and says whether they are all different.
    pub(super) fn reread_ids(&mut self) -> bool {
        let dialect = self.dialect();
        let (table, history) = self.buffer.pair(Region::Ids, Region::History);
        let mut are_unique = true;
        self.ids.clear(table);
        for message in Items::of_list(history).filter(|&it| dialect.role(it) == Role::Assistant) {
            dialect.parts(message, &mut |_, part| match part {
                Part::Call(call) => {
                    are_unique &= self.ids.add_to(table, call.id.raw()) == Seen::Never
                }
                Part::ServerCall { id } => _ = self.ids.add_to(table, id.raw()),
                _ => {}
            });
        }
        are_unique
    }

    /// Points the entries at their calls and tools again, after either has moved.
    pub(super) fn rebind_calls(&mut self) {
        if self.unsent().is_empty() {
            return self.clear_calls();
        }
        let bound = self.bind_calls(self.index.reply.clone(), None);
        debug_assert!(bound.is_ok(), "the same calls take the same room");
    }
}
