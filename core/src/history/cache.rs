//! The number and order of cache marks.

use alloc::format;
use alloc::vec::Vec;

use super::draft::{Draft, Type};
use super::input::Body;
use super::log::Log;
use super::rules::{CACHE_TTL_ORDER, TOO_MANY_CACHE_MARKS};
use crate::json::Value;

const MAX_MARKS: usize = 4;
const TOO_MANY: &str = "There are more than 4 cache marks.";
const LONG_AFTER_SHORT: &str = "A `1h` cache mark follows a `5m` one.";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ttl {
    Short,
    Long,
}

impl Ttl {
    pub fn of(mark: Value<'_>) -> Self {
        if mark.get("ttl").is_some_and(|ttl| ttl.is("1h")) { Self::Long } else { Self::Short }
    }
}

/// Only marks in the messages can be removed here, and the oldest go first: the newest cover most.
pub(super) fn limit(draft: &mut Draft<'_>, body: &Body<'_>, log: &mut Log) {
    let present = |mark: &Value<'_>| !mark.is_null();
    let automatic = Some(body.get("cache_control")).filter(present).map(Ttl::of);
    let (mut fixed, mut short_seen) = (usize::from(automatic.is_some()), false);
    for key in ["tools", "system"] {
        for (index, item) in body.get(key).items().enumerate() {
            let Some(ttl) = item.get("cache_control").filter(present).map(Ttl::of) else {
                continue;
            };
            fixed += 1;
            if fixed > MAX_MARKS {
                log.in_body(&TOO_MANY_CACHE_MARKS, &format!("{key}.{index}"), TOO_MANY);
            }
            if ttl == Ttl::Long && short_seen {
                log.in_body(&CACHE_TTL_ORDER, &format!("{key}.{index}"), LONG_AFTER_SHORT);
            }
            short_seen |= ttl == Ttl::Short;
        }
    }
    if automatic == Some(Ttl::Long) && short_seen {
        log.in_body(&CACHE_TTL_ORDER, "cache_control", LONG_AFTER_SHORT);
    }

    let blocks = draft.messages.iter_mut().flat_map(|message| &mut message.blocks);
    let mut blocks = blocks.filter(|block| block.kind != Type::Gone).peekable();
    let mut marked = Vec::new();
    while let Some(block) = blocks.next() {
        let Some(ttl) = block.mark else { continue };
        let meets_automatic = ttl == Ttl::Short || blocks.peek().is_none();
        let fault = if ttl == Ttl::Long && short_seen {
            LONG_AFTER_SHORT
        } else if meets_automatic && automatic.is_some_and(|automatic| automatic != ttl) {
            "This mark's lifetime conflicts with the top-level `cache_control`."
        } else {
            short_seen |= ttl == Ttl::Short;
            marked.push(block);
            continue;
        };
        log.mended(&CACHE_TTL_ORDER, block.place, fault);
        block.unmark();
    }
    let excess = (fixed + marked.len()).saturating_sub(MAX_MARKS);
    for block in marked.into_iter().take(excess) {
        log.mended(&TOO_MANY_CACHE_MARKS, block.place, TOO_MANY);
        block.unmark();
    }
}
