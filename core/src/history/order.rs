//! Which Anthropic messages stay, and where system messages may stand.

use alloc::vec::Vec;

use super::draft::{Block, Draft, Message, Role, Type};
use super::input::Body;
use super::log::{Log, Place};
use super::rules::{EMPTY_MESSAGE, MISPLACED_SYSTEM};
use crate::json::Value;

pub(super) fn drop_empty(draft: &mut Draft<'_>, body: &Body<'_>, log: &mut Log) {
    let is_empty = |message: &Message<'_>| message.live().next().is_none();
    draft.messages.retain(|message| !(message.json.is_empty() && is_empty(message)));
    // A request may end with an empty prefill. In a saved history it would break the next turn.
    let last =
        draft.messages.last().filter(|last| last.role == Role::Assistant && body.is_present());
    let prefill = last.filter(|last| last.blocks.is_empty()).map(|last| last.place);
    draft.messages.retain(|message| {
        if !is_empty(message) || Some(message.place) == prefill || is_directive(message) {
            return true;
        }
        if message.blocks.is_empty() {
            log.edited(&EMPTY_MESSAGE, message.place, "The message has no content.");
        } else {
            log.followed(&EMPTY_MESSAGE, message.place, "Nothing is left of the message.");
        }
        false
    });
}

/// Whether this is a system message that acts through other fields than its content.
fn is_directive(message: &Message<'_>) -> bool {
    let mut members = Value::trusted(&message.json).members();
    message.role == Role::System && members.any(|(name, _)| !name.is("role") && !name.is("content"))
}

/// A system message stands where the assistant speaks next: after a user turn, or after a server
/// result or a compaction. Any other goes to the end of the next user turn, or else of the last.
pub(super) fn place_system_messages(draft: &mut Draft<'_>, log: &mut Log) {
    if draft.messages.iter().all(|message| message.role != Role::System) {
        return;
    }
    let mut placed: Vec<Message<'_>> = Vec::with_capacity(draft.messages.len());
    let (mut run, mut waiting) = (Vec::<Message<'_>>::new(), Vec::new());
    let mut calls_are_open = false;
    for next in core::mem::take(&mut draft.messages).into_iter().map(Some).chain([None]) {
        let next_role = next.as_ref().map(|message| message.role);
        if next_role == Some(Role::System) {
            run.extend(next);
            continue;
        }
        let assistant_is_next = next_role != Some(Role::User);
        let after_user = placed.last().is_some_and(|last| last.role == Role::User);
        let after_server =
            placed.last().and_then(|last| last.live().next_back()).is_some_and(|block| {
                matches!(block.kind, Type::ServerResult | Type::Compaction) && !calls_are_open
            });
        if assistant_is_next && after_user {
            placed.append(&mut waiting);
        }
        if assistant_is_next && (after_user || after_server) {
            placed.append(&mut run);
        }
        for message in &run {
            let found = "A system message has to follow a user turn and precede the assistant's.";
            log.edited(&MISPLACED_SYSTEM, message.place, found);
        }
        waiting.append(&mut run);
        if let Some(message) = next {
            calls_are_open =
                message.role == Role::Assistant && (calls_are_open || message.has(Type::Call));
            placed.push(message);
        }
    }
    if let Some(first) = waiting.first() {
        // The user turn that is then made up may disturb a server call.
        log.needs_another_pass = placed.iter().all(|message| message.role != Role::User);
        let at = end_of_last_user_turn(&mut placed, first.place);
        log.touch(placed.get(at).map_or(first.place, |next| next.place));
        placed.splice(at..at, waiting);
    }
    draft.messages = placed;
}

/// A history without a user turn gets one, so that its system messages have somewhere to stand.
fn end_of_last_user_turn(messages: &mut Vec<Message<'_>>, place: Place) -> usize {
    let Some(user) = messages.iter().rposition(|message| message.role == Role::User) else {
        let blocks = alloc::vec![Block::text(place, "Continue.")];
        messages.push(Message { blocks, ..Message::new_user(place) });
        return messages.len();
    };
    user + 1 + messages[user + 1..].iter().take_while(|next| next.role == Role::System).count()
}
