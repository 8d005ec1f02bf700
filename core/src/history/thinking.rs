//! Thinking that cannot be sent back.

use super::draft::{Draft, Message, Type};
use super::log::Log;
use super::rules::{STALE_THINKING, TRAILING_THINKING};

/// A message cannot end in thinking, as one that was cut off may.
pub(super) fn drop_trailing(draft: &mut Draft<'_>, log: &mut Log) {
    for message in &mut draft.messages {
        let mut was_last = true;
        for index in (0..message.blocks.len()).rev() {
            match message.blocks[index].kind {
                Type::Gone => was_last = false,
                Type::Thinking => {
                    let (place, found) =
                        (message.take(index).place, "The message ends in thinking.");
                    if was_last {
                        log.edited(&TRAILING_THINKING, place, found);
                    } else {
                        log.followed(&TRAILING_THINKING, place, found);
                    }
                }
                _ => break,
            }
        }
    }
}

/// A signature covers everything before its block, so an edit voids all later thinking. A message
/// keeps all of its thinking or none, since the API refuses a filtered one.
pub(super) fn drop_invalidated(draft: &mut Draft<'_>, log: &mut Log) {
    let Some(edit) = log.first_edit() else { return };
    let is_stale = |message: &&mut Message<'_>| {
        message.blocks.iter().any(|block| block.kind == Type::Thinking && block.place >= edit)
    };
    for message in draft.messages.iter_mut().filter(is_stale) {
        for index in 0..message.blocks.len() {
            if message.blocks[index].kind == Type::Thinking {
                let found = "This thinking was signed for the history as it was before the repair.";
                log.followed(&STALE_THINKING, message.take(index).place, found);
            }
        }
    }
}
