//! Reading the messages of a stored history.

use super::{ATTACHMENTS_OPEN, ERROR_PREFIX};
use crate::dialect::marks::Marks;
use crate::dialect::{CallPart, Part, Role};
use crate::json::{Str, Value};

pub(in crate::dialect) fn role(message: Value) -> Role {
    match message.at("role").word() {
        "assistant" => Role::Assistant,
        "system" | "developer" => Role::System,
        "tool" => Role::Results,
        "user" if message.bytes().starts_with(&ATTACHMENTS_OPEN[1..]) => Role::Results,
        "user" => Role::User,
        _ => Role::Invalid,
    }
}

pub(in crate::dialect) fn parts<'a>(message: Value<'a>, each: &mut dyn FnMut(Value<'a>, Part<'a>)) {
    let [answers, content, calls] = message.pick(&["tool_call_id", "content", "tool_calls"]);
    if !answers.is_null() {
        return each(message, part(message));
    }
    texts(content).for_each(|text| each(text, Part::Text(text.text())));
    calls.items().for_each(|call| each(call, part(call)));
}

/// The strings of `content`, which is one or a list of parts.
pub(super) fn texts(content: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    let parts = content.items().filter(|part| part.is_type("text"));
    parts.map(|part| part.at("text")).chain([content]).filter(|text| text.as_str().is_some())
}

pub(in crate::dialect) fn part(item: Value<'_>) -> Part<'_> {
    let [answers, id, function] = item.pick(&["tool_call_id", "id", "function"]);
    if let Some(id) = answers.as_str() {
        return Part::Result { id, is_running: false };
    }
    let [name, input] = function.pick(&["name", "arguments"]);
    let (id, name, toolset) = (id.text(), name.text(), Str::default());
    Part::Call(CallPart { id, name, toolset, input, from_code: false })
}

pub(in crate::dialect) fn result_text(result: Value<'_>) -> Str<'_> {
    let text = result.text_at("content").raw();
    Str::escaped(text.strip_prefix(ERROR_PREFIX).unwrap_or(text))
}

pub(in crate::dialect) fn marks_in(_: Value) -> Marks {
    Marks::default()
}

/// Reasoning is not bound to what came before it here, and DeepSeek insists on having it back.
pub(in crate::dialect) fn erase_thinking(_: &mut [u8]) -> bool {
    true
}
