//! Messages, or parts of them, that are in the other format than the rest of the history.

use alloc::borrow::Cow;
use alloc::collections::BTreeSet;
use alloc::format;
use alloc::vec::Vec;

use super::draft::decoded_id;
use super::input::{Entry, Input, Speaker, message_in_response};
use super::log::{Log, Place, quoted};
use super::rules::{DUPLICATE_CALL, EXTRA_FIELD, MIXED_FORMATS};
use super::{Format, edit};
use crate::json::{Kind, Value};

/// The list with every message in `format`, if any was not.
pub(super) fn convert(input: &Input<'_>, format: Format, log: &mut Log) -> Option<Vec<u8>> {
    let list = input.list.bytes();
    let (mut out, mut copied) = (Vec::new(), 0);
    for (index, entry) in input.entries.iter().enumerate() {
        if let Some(message) = message(entry, Place::message(index), format, log) {
            let range = entry.json.range_in(list);
            out.extend_from_slice(&list[copied..range.start]);
            out.extend_from_slice(&message);
            copied = range.end;
        }
    }
    (copied > 0).then(|| [&out, &list[copied..]].concat())
}

fn message(entry: &Entry<'_>, place: Place, format: Format, log: &mut Log) -> Option<Vec<u8>> {
    match (entry.role, format) {
        (Speaker::Response, _) => {
            log.mended(&EXTRA_FIELD, place, "A whole response stands around the message.");
            let json = message_in_response(entry.json)?;
            let [content, tool_calls] = json.pick(&["content", "tool_calls"]);
            let inner =
                Entry { json, role: Speaker::Assistant, content, tool_calls, has_more: true };
            message(&inner, place, format, log).or_else(|| Some(json.bytes().into()))
        }
        (Speaker::Assistant, Format::ChatCompletions) => blocks_to_calls(entry, place, log),
        (Speaker::Assistant, Format::Anthropic) => calls_to_blocks(entry, place, log),
        (Speaker::Developer, Format::Anthropic) => {
            log.edited(&MIXED_FORMATS, place, "The role `developer` is from Chat Completions.");
            Some(edit::with(entry.json, "role", Some(b"\"system\"")))
        }
        (Speaker::Tool | Speaker::Function, Format::Anthropic) => {
            log.edited(&MIXED_FORMATS, place, "This result is a Chat Completions message.");
            let [id] = entry.json.pick(&["tool_call_id"]);
            let result = edit::object(&[
                ("type", b"\"tool_result\""),
                ("tool_use_id", id.bytes()),
                ("content", entry.content.bytes()),
            ]);
            Some(edit::object(&[("role", b"\"user\""), ("content", &edit::array([result]))]))
        }
        _ => None,
    }
}

fn is_tool_use(block: &Value<'_>) -> bool {
    block.get("type").is_some_and(|kind| kind.is("tool_use"))
}

fn ids<'a>(calls: impl Iterator<Item = Value<'a>>) -> BTreeSet<Cow<'a, [u8]>> {
    calls.filter_map(|call| call.get("id")).map(decoded_id).collect()
}

/// Notes a call in the wrong format, and says whether it is the only record of that call.
fn is_new(id: Value<'_>, known: &BTreeSet<Cow<'_, [u8]>>, place: Place, log: &mut Log) -> bool {
    let is_copy = known.contains(&decoded_id(id));
    if is_copy {
        let found = format!("The call {} is both a `tool_use` and in `tool_calls`.", quoted(id));
        log.mended(&DUPLICATE_CALL, place, found);
    } else {
        log.edited(&MIXED_FORMATS, place, format!("The call {} is in another format.", quoted(id)));
    }
    !is_copy
}

fn calls_to_blocks(entry: &Entry<'_>, place: Place, log: &mut Log) -> Option<Vec<u8>> {
    entry.tool_calls.items().next()?;
    let known = ids(entry.content.items().filter(is_tool_use));
    let mut blocks: Vec<Vec<u8>> = match entry.content.kind() {
        Kind::Array => entry.content.items().map(|block| block.bytes().into()).collect(),
        Kind::Null => Vec::new(),
        Kind::String if entry.content.text().is_blank() => Vec::new(),
        _ => alloc::vec![edit::as_text_block(entry.content)],
    };
    for (index, call) in entry.tool_calls.items().enumerate() {
        let [id, function] = call.pick(&["id", "function"]);
        if is_new(id, &known, place.tool_call(index), log) {
            let [name, arguments] = function.pick(&["name", "arguments"]);
            blocks.push(edit::object(&[
                ("type", b"\"tool_use\""),
                ("id", id.bytes()),
                ("name", name.bytes()),
                ("input", &super::anthropic::as_input(arguments)),
            ]));
        }
    }
    let message = edit::with(entry.json, "tool_calls", None);
    Some(edit::with(Value::trusted(&message), "content", Some(&edit::array(blocks))))
}

fn blocks_to_calls(entry: &Entry<'_>, place: Place, log: &mut Log) -> Option<Vec<u8>> {
    entry.content.items().find(is_tool_use)?;
    let known = ids(entry.tool_calls.items());
    let mut calls: Vec<Vec<u8>> =
        entry.tool_calls.items().map(|call| call.bytes().into()).collect();
    for (index, block) in entry.content.items().enumerate().filter(|(_, block)| is_tool_use(block))
    {
        let [id, name, input] = block.pick(&["id", "name", "input"]);
        if is_new(id, &known, place.item(index), log) {
            let arguments = edit::stringified(input);
            let function = edit::object(&[("name", name.bytes()), ("arguments", &arguments)]);
            let kind = b"\"function\"";
            calls.push(edit::object(&[
                ("id", id.bytes()),
                ("type", kind),
                ("function", &function),
            ]));
        }
    }
    let rest = edit::array(entry.content.items().filter(|b| !is_tool_use(b)).map(Value::bytes));
    let message =
        edit::with(entry.json, "content", Some(if rest == b"[]" { b"null" } else { &rest }));
    Some(edit::with(Value::trusted(&message), "tool_calls", Some(&edit::array(calls))))
}
