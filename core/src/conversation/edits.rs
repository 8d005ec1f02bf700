//! What every edit of the history has to do, before and after.

use super::Conversation;
use crate::buffer::Region;
use crate::dialect::Role;
use crate::error::{Cause, Error};
use crate::json::Items;
use crate::json::erase::ERASED;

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
        // An edit keeps calls and results together, so only a forged snapshot can fail this.
        let _ = self.reindex();
        self.rebind_calls();
        self.news.has_reply = false;
        self.context_tokens = 0;
        self.revision += 1;
        #[cfg(feature = "alloc")]
        self.ledger.forget_context();
    }
}
