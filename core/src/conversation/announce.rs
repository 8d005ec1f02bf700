//! Changing tools in mid-conversation without changing the prefix.
//!
//! The system message that announces a change must be followed by a reply. It therefore belongs to
//! the attempt, and goes when that fails.

use alloc::vec::Vec;

use super::Conversation;
use crate::buffer::Region;
use crate::dialect::{Role, tool_changes};
use crate::json::Items;

impl Conversation<'_> {
    /// The prefix that is sent, and the one that the options call for.
    fn prefixes(&self) -> (Vec<u8>, Vec<u8>) {
        let (mut sent, mut wanted) = (Vec::new(), Vec::new());
        self.write_prefix(b"", &mut sent);
        self.config.write_prefix(b"", &mut wanted);
        (sent, wanted)
    }

    pub(super) fn can_announce_prefix(&self) -> bool {
        self.options().uses_tool_changes() && {
            let (sent, wanted) = self.prefixes();
            tool_changes::can_announce(&sent, &wanted)
        }
    }

    pub(super) fn has_announced(&self) -> bool {
        self.options().uses_tool_changes()
            && Items::of_list(self.buffer.get(Region::History)).any(tool_changes::is_announcement)
    }

    /// Adds the announcement that is due, if one is and it may stand here.
    pub(super) fn announce_tools(&mut self) {
        if !(self.options().uses_tool_changes() && self.index.tools_may_differ) {
            return;
        }
        let ((sent, wanted), history) = (self.prefixes(), self.buffer.get(Region::History));
        let last = Items::of_list(history).last().map(|message| self.dialect().role(message));
        if matches!(last, Some(Role::User | Role::Results))
            && tool_changes::can_announce(&sent, &wanted)
        {
            let message = tool_changes::announcement(&sent, history, &wanted);
            // With no room the model goes on with the tools that it knows, and policy still holds.
            self.index.tools_may_differ = self.buffer.push(Region::History, &message).is_err();
        }
    }
}
