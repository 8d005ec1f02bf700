//! Reading Chat Completions messages, with the rules that a message keeps by itself.

use alloc::format;
use alloc::vec::Vec;

use super::anthropic::as_input;
use super::draft::{Block, Draft, Message, Role, Type, decoded_id};
use super::input::{Entry, Input, Speaker, name_of};
use super::log::{Log, Place};
use super::{Format, edit, rules};
use crate::json::{self, Kind, MAX_DEPTH, Value};

pub(super) fn read<'a>(input: &Input<'a>, log: &mut Log) -> Draft<'a> {
    let entries = input.entries.iter().enumerate();
    let messages = entries.filter_map(|(index, entry)| message(entry, Place::message(index), log));
    Draft::new(Format::ChatCompletions, input, messages)
}

fn message<'a>(entry: &Entry<'a>, place: Place, log: &mut Log) -> Option<Message<'a>> {
    let mut whole = Block::new(Type::Other, place, entry.json.bytes());
    let content = entry.content;
    let type_of = |part: Value<'a>| part.get("type").and_then(Value::as_str);
    let is_absent =
        content.is_null() || content.kind() == Kind::Array && content.items().next().is_none();
    let is_valid = match content.kind() {
        Kind::Null | Kind::Array if is_absent => entry.role != Speaker::Tool,
        Kind::Array => content.items().all(|part| type_of(part).is_some()),
        kind => kind == Kind::String,
    };
    if !is_valid {
        let found = format!("The content is {}, and no text or parts.", name_of(content.kind()));
        log.edited(&rules::INVALID_CONTENT, place, found);
        whole.set("content", &mended_content(content, entry.role));
    }
    let mut message = Message::new_user(place);
    match entry.role {
        Speaker::Assistant => message = assistant(entry, whole, log),
        Speaker::Tool => {
            whole.kind = Type::Result;
            whole.id = decoded_id(entry.json.get("tool_call_id").unwrap_or(Value::NULL));
            whole.is_rich =
                is_valid && content.items().filter_map(type_of).any(|kind| !kind.is("text"));
            message.blocks = alloc::vec![whole];
            return Some(message);
        }
        _ => message.blocks = alloc::vec![whole],
    }
    let says_more = || {
        let others = entry.json.pick(&["refusal", "audio", "function_call"]);
        entry.role == Speaker::Function || others.iter().any(|other| !other.is_null())
    };
    if is_absent && !message.has(Type::Call) && !says_more() {
        log.edited(&rules::EMPTY_MESSAGE, place, "The message has no content.");
        return None;
    }
    Some(message)
}

/// A tool's data becomes its JSON text; among anyone else's parts, the proper ones stay.
fn mended_content(content: Value<'_>, role: Speaker) -> Vec<u8> {
    match content.kind() {
        Kind::Null => b"\"\"".into(),
        Kind::Array if role != Speaker::Tool => edit::array(content.items().map(|part| {
            let is_part = part.get("type").and_then(Value::as_str).is_some();
            if is_part { part.bytes().into() } else { edit::as_text_block(part) }
        })),
        _ => edit::stringified(content),
    }
}

fn assistant<'a>(entry: &Entry<'a>, mut whole: Block<'a>, log: &mut Log) -> Message<'a> {
    let place = whole.place;
    let calls = entry.tool_calls.items().enumerate();
    let mut blocks: Vec<_> =
        calls.map(|(index, json)| call(json, place.tool_call(index), log)).collect();
    let kept = blocks.iter().filter(|block| block.kind == Type::Call).count();
    if kept == 0 && !entry.tool_calls.is_null() {
        log.edited(&rules::EXTRA_FIELD, place, "`tool_calls` is there, but lists no call.");
        whole.remove("tool_calls");
        blocks.clear();
    }
    let rearranged = 0 < kept && kept < blocks.len();
    Message { blocks, rearranged, ..Message::new(Role::Assistant, place, whole.json) }
}

fn call<'a>(json: Value<'a>, place: Place, log: &mut Log) -> Block<'a> {
    if json.kind() != Kind::Object {
        log.edited(&rules::INVALID_CALL, place, format!("The call is {}.", name_of(json.kind())));
        return Block::default();
    }
    let [id, kind, function] = json.pick(&["id", "type", "function"]);
    let mut block = Block { id: decoded_id(id), ..Block::new(Type::Call, place, json.bytes()) };
    // Other types of call, such as `custom`, take free text.
    if !kind.is_null() && !kind.is("function") {
        return block;
    }
    let [name, arguments] = function.pick(&["name", "arguments"]);
    let mut set = |key, value: &[u8]| {
        let function = edit::with(block.get("function"), key, Some(value));
        block.set("function", &function);
    };
    if name.text().is_empty() {
        log.edited(&rules::INVALID_CALL, place, "The call has no name.");
        set("name", b"\"unknown\"");
    }
    if json::parse_to_depth(&decoded_id(arguments), MAX_DEPTH).is_err() {
        log.edited(&rules::INVALID_INPUT, place, "`arguments` is not a string of valid JSON.");
        set("arguments", &edit::string(as_input(arguments)));
    }
    block
}
