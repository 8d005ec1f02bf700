//! The exceptions to exact replay: blocks that the API sends but will not take back.

use super::REPLY_OPEN;
use super::message::{is_thinking, part};
use crate::buffer::{Buffer, Region};
use crate::dialect::{Ending, Part, Reply};
use crate::json::value::range_in;
use crate::json::{Items, Value, erase};

/// What the reader noticed on the way, so that a reply with nothing to leave out is not read again.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Census {
    pub blocks: usize,
    pub has_blank_text: bool,
    pub ends_in_thinking: bool,
    pub fallbacks: usize,
    pub server_calls: usize,
    pub server_results: usize,
}

pub(super) fn tidy(buffer: &mut Buffer, reply: &Reply, census: Census, open_server_calls: usize) {
    // The server finishes its own calls in the next reply, if one follows at once.
    let goes_on =
        reply.ending == Ending::Pause || (reply.ending == Ending::Calls && reply.calls > 0);
    let is_short = open_server_calls + census.server_calls > census.server_results;
    let has_unpaired = !goes_on && census.server_calls > 0 && (is_short || reply.ending.is_cut());
    if census.blocks == 0 {
        return buffer.truncate(Region::History, reply.start);
    }
    let is_paused = reply.ending == Ending::Pause;
    let has_flaw = census.has_blank_text || census.ends_in_thinking || census.fallbacks > 0;
    if !(has_flaw || has_unpaired || is_paused) {
        return;
    }
    keep_original(buffer, reply.start);
    let mut fallbacks = census.fallbacks;
    let mut end_of_substance = 0;
    let mut kept = 0;
    retain(buffer, reply.start, &mut |block, later| {
        let kind = block.at("type");
        fallbacks = fallbacks.saturating_sub(kind.is("fallback").into());
        let is_kept = match part(block) {
            Part::Text(text) => !text.is_blank(),
            Part::Call(_) => fallbacks == 0,
            Part::ServerCall { .. } => {
                (fallbacks == 0 && !has_unpaired) || is_answered(block, later)
            }
            _ => fallbacks == 0 || !(is_thinking(block) || kind.is("connector_text")),
        };
        kept += usize::from(is_kept);
        if is_kept && !is_thinking(block) {
            end_of_substance = kept;
        }
        is_kept
    });
    if end_of_substance == 0 {
        return buffer.truncate(Region::History, reply.start);
    }
    let mut position = 0;
    retain(buffer, reply.start, &mut |_, _| {
        position += 1;
        position <= end_of_substance
    });
    if is_paused {
        trim_last_text(buffer, reply.start);
    }
}

/// A paused reply is the last message of the next request, and that may not end in white space.
fn trim_last_text(buffer: &mut Buffer, start: usize) {
    let history = buffer.get(Region::History);
    let blocks = history.get(start + REPLY_OPEN.len()..history.len() - "]}".len());
    if let Some(Part::Text(text)) = Items::of_list(blocks.unwrap_or_default()).last().map(part) {
        let range = range_in(text.raw(), history);
        buffer.remove(Region::History, range.start + text.trim_end().raw().len()..range.end);
    }
}

fn is_answered(call: Value, mut later: Items) -> bool {
    let id = call.at("id");
    later.any(|block| block.at("tool_use_id").as_str().is_some_and(|answers| answers == id.text()))
}

/// The host's text and events show the reply whole, if there is room to spare for a copy.
fn keep_original(buffer: &mut Buffer, start: usize) {
    if buffer.len(Region::History) - start < buffer.room() / 4 {
        let _ = buffer.write(Region::Original, &mut |view, out| {
            crate::json::Sink::put(out, view.tail(Region::History, start));
        });
    }
}

fn retain(buffer: &mut Buffer, start: usize, keep: &mut dyn FnMut(Value, Items) -> bool) {
    let blocks = start + REPLY_OPEN.len()..buffer.len(Region::History) - "]}".len();
    erase::retain(buffer.get_mut(Region::History).get_mut(blocks).unwrap_or_default(), keep);
    buffer.sweep(Region::History, start);
}
