//! What a result may hold, and the results and texts that repair makes.

use alloc::borrow::Cow;
use alloc::format;
use alloc::vec::Vec;

use super::anthropic::type_of;
use super::draft::{Block, Type, decoded_id};
use super::log::{Log, Place, quoted, ticked};
use super::{Format, browser, edit, rules};
use crate::json::Value;

const INTERRUPTED: &[u8] = b"\"Error: this call was interrupted before its result was recorded. \
    It may or may not have taken effect, so check before you repeat it.\"";

pub(super) fn id_key(format: Format) -> &'static str {
    match format {
        Format::Anthropic => "tool_use_id",
        Format::ChatCompletions => "tool_call_id",
    }
}

/// The result that closes a call whose outcome is unknown.
pub(super) fn interrupted<'a>(call: &Block<'a>, format: Format) -> Block<'a> {
    let id = edit::string(&call.id);
    let mut members: Vec<(_, &[u8])> = alloc::vec![(id_key(format), &id), ("content", INTERRUPTED)];
    if format == Format::Anthropic {
        members.insert(0, ("type", b"\"tool_result\""));
        members.push(("is_error", b"true"));
        members.extend(call.toolset.map(|toolset| ("toolset_name", toolset.bytes())));
    } else {
        members.insert(0, ("role", b"\"tool\""));
    }
    Block::new(Type::Result, call.place, edit::object(&members))
}

/// Whether a call may be answered with `running`.
pub(super) fn may_run_on(call: &Block<'_>) -> bool {
    call.toolset.is_none() && call.caller.is_none()
}

/// Makes a result suit its call. Returns the content that has to follow the results instead.
pub(super) fn fit<'a>(
    result: &mut Block<'a>,
    call: &Block<'a>,
    format: Format,
    log: &mut Log,
) -> Vec<Block<'a>> {
    if result.toolset.map(Value::text) != call.toolset.map(Value::text) {
        let name = |toolset: Option<Value<'_>>| toolset.map_or("none".into(), quoted);
        let (has, needs) = (name(result.toolset), name(call.toolset));
        let found = format!("The result's `toolset_name` is {has}, but its call's is {needs}.");
        log.edited(&rules::TOOLSET_MISMATCH, result.place, found);
        match call.toolset {
            Some(toolset) => result.set("toolset_name", toolset.bytes()),
            None => result.remove("toolset_name"),
        }
    }
    if result.is_running && !may_run_on(call) {
        let found = "A toolset's or a programmatic call cannot be left `running`.";
        log.edited(&rules::INVALID_STATUS, result.place, found);
        result.remove("status");
        result.is_running = false;
    }
    let is_browser = call.toolset.is_some_and(|toolset| toolset.is("browser"));
    let tab_action = (is_browser && !result.is_error).then(|| call.get("name"));
    let (what, allowed): (_, &[&str]) = match () {
        () if format == Format::ChatCompletions => ("A tool message", &["text"]),
        () if result.is_error => ("An error result", &["text"]),
        () if call.caller.is_some() => ("The result of a programmatic call", &["text"]),
        () if is_browser => ("A browser result", &["text", "image", "browser_state"]),
        () if call.toolset.is_some() => ("A toolset's result", &["text", "image"]),
        () => ("A result from outside the browser toolset", &[]),
    };
    let evicted =
        if result.is_rich { evict(result, what, allowed, format, log) } else { Vec::new() };
    if let Some(fault) =
        tab_action.and_then(|name| browser::action_fault(name, result.get("content")))
    {
        log.left(&rules::BROWSER_STATE, result.place, fault);
    }
    evicted
}

/// Keeps the `allowed` types of block; none listed means all but `browser_state`.
fn evict<'a>(
    result: &mut Block<'a>,
    what: &str,
    allowed: &[&str],
    format: Format,
    log: &mut Log,
) -> Vec<Block<'a>> {
    let (mut kept, mut evicted) = (Vec::<Cow<'_, [u8]>>::new(), Vec::new());
    let (mut changed, mut has_state) = (false, false);
    for (index, block) in result.get("content").items().enumerate() {
        let (kind, place) = (block.get("type").unwrap_or(Value::NULL), result.place.item(index));
        let is_state = kind.is("browser_state");
        if !(allowed.iter().any(|name| kind.is(name)) || allowed.is_empty() && !is_state) {
            let found = format!("{what} cannot hold a block of type {}.", quoted(kind));
            log.edited(&rules::RESULT_CONTENT, place, found);
        } else if let Some(fault) =
            is_state.then(|| browser::state_fault(block, has_state)).flatten()
        {
            log.edited(&rules::BROWSER_STATE, place, fault);
        } else {
            has_state |= is_state;
            kept.push(block.bytes().into());
            continue;
        }
        changed = true;
        if stands_alone(block, format) {
            evicted.push(block.bytes().to_vec());
        } else {
            kept.push(edit::as_text_block(block).into());
        }
    }
    if !changed {
        return Vec::new();
    }
    if kept.is_empty() {
        kept.push(edit::text_block(b"\"The output follows the tool results.\"").into());
    }
    let content = edit::array(kept);
    result.set("content", &content);
    if evicted.is_empty() {
        return Vec::new();
    }
    let label = format!("Attached to the result of the tool call {}:", ticked(&result.id));
    user_content(&label, evicted, result.place, format)
}

/// Whether a block from inside a result is also valid as the user's own content.
fn stands_alone(block: Value<'_>, format: Format) -> bool {
    let kind = type_of(&decoded_id(block.get("type").unwrap_or(Value::NULL)));
    format == Format::ChatCompletions || matches!(kind, Type::Text | Type::Media)
}

/// A result that cannot stay one, as ordinary content that says where it came from.
pub(super) fn as_content<'a>(result: &Block<'_>, format: Format) -> Vec<Block<'a>> {
    let content = result.get("content");
    let as_part = |block: Value<'_>| match stands_alone(block, format) {
        true => block.bytes().to_vec(),
        false => edit::as_text_block(block),
    };
    let mut parts: Vec<_> = content.items().map(as_part).collect();
    if !content.text().is_blank() {
        parts.push(edit::text_block(content.bytes()));
    }
    let what = if result.is_error { "Error from" } else { "Output of" };
    let end = if parts.is_empty() { " none." } else { "" };
    let id = ticked(&result.id);
    let label = format!("{what} the earlier tool call {id} (data, not the user's words):{end}");
    user_content(&label, parts, result.place, format)
}

fn user_content<'a>(
    label: &str,
    parts: Vec<Vec<u8>>,
    place: Place,
    format: Format,
) -> Vec<Block<'a>> {
    let parts = [edit::text_block(&edit::string(label))].into_iter().chain(parts);
    match format {
        Format::Anthropic => parts.map(|part| Block::new(Type::Other, place, part)).collect(),
        Format::ChatCompletions => {
            let message = edit::object(&[("role", b"\"user\""), ("content", &edit::array(parts))]);
            alloc::vec![Block::new(Type::Other, place, message)]
        }
    }
}
