//! Starting from someone else's messages, which are not trusted.

use super::Conversation;
use super::step::Outcome;
use crate::buffer::Region;
use crate::dialect::Role;
use crate::error::{Cause, Error};
use crate::json::{Kind, Sink, write};

impl Conversation<'_> {
    /// Starts a new conversation from a JSON array of messages in the dialect's own form.
    ///
    /// Calls at its end that have no results count as interrupted. Any other break in the pairing of
    /// calls and results is an error. With `alloc`, pass a history of unknown origin through
    /// `repair` first.
    pub fn import(mut self, messages: &[u8]) -> Result<Self, Error> {
        self.load_messages(messages).map(|()| self)
    }

    /// As [`import`](Self::import), in place. After an error, the conversation is of no use.
    pub fn load_messages(&mut self, messages: &[u8]) -> Result<(), Error> {
        Cause::NotEmpty.unless(self.buffer.used() == 0)?;
        let messages = Cause::BadMessage.parse(messages, Kind::Array)?;
        self.buffer.write(Region::History, &mut |_, out| {
            for message in messages.items() {
                out.put(b",");
                write::clean(out, message.bytes());
            }
        })?;
        let survey = self.reindex()?;
        self.bind_calls(self.index.reply.clone(), None)?;
        Cause::Unpaired.unless(self.calls.len == survey.unanswered)?;
        Cause::NeedsWaitTool.unless(self.config.has_wait_tool || !survey.has_running)?;
        Cause::ContentMarks.unless(self.allows_marks(self.index.marks))?;
        for index in self.unsent() {
            self.close(&mut self.entry(index), Outcome::Interrupted);
        }
        self.index.open_server_calls = survey.open_server_calls;
        self.index.is_choice_forced = survey.last_role == Some(Role::User);
        self.index.awaits_reply = survey.unanswered + survey.open_server_calls > 0
            || (survey.user_messages > 0 && survey.last_role != Some(Role::Assistant));
        Ok(())
    }
}
