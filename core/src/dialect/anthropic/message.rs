//! Reading the messages of a stored history.

use super::REPLY_OPEN;
use super::content::RESULT_OPEN;
use crate::dialect::marks::Marks;
use crate::dialect::shared::USER_OPEN;
use crate::dialect::{CallPart, Part, Role};
use crate::json::{Items, Kind, Str, Value, erase};

/// The role and blocks of a message that starts as those that the core writes do. That spares
/// several passes over it. The blocks run on past their closing bracket.
fn own_blocks(message: Value<'_>) -> Option<(Role, &[u8])> {
    let after = |open: &[u8]| {
        message.bytes().strip_prefix(open.get(1..)?).filter(|rest| rest.starts_with(b"{"))
    };
    match after(REPLY_OPEN) {
        Some(blocks) => Some((Role::Assistant, blocks)),
        None => after(USER_OPEN)
            .filter(|blocks| blocks.starts_with(&RESULT_OPEN[1..]))
            .map(|blocks| (Role::Results, blocks)),
    }
}

fn blocks(message: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    let blocks = own_blocks(message)
        .map_or_else(|| message.at("content").items(), |own| Items::of_list(own.1));
    blocks.take_while(|block| block.kind() == Kind::Object)
}

pub(in crate::dialect) fn role(message: Value) -> Role {
    if let Some((role, _)) = own_blocks(message) {
        return role;
    }
    let [role, content] = message.pick(&["role", "content"]);
    let first = content.items().next();
    if first.is_none() && content.text().is_blank() {
        return Role::Invalid;
    }
    match role.word() {
        "assistant" => Role::Assistant,
        "system" => Role::System,
        "user" if first.is_some_and(|block| block.is_type("tool_result")) => Role::Results,
        "user" => Role::User,
        _ => Role::Invalid,
    }
}

pub(in crate::dialect) fn parts<'a>(message: Value<'a>, each: &mut dyn FnMut(Value<'a>, Part<'a>)) {
    if own_blocks(message).is_none()
        && let content = message.at("content")
        && let Some(text) = content.as_str()
    {
        return each(content, Part::Text(text));
    }
    blocks(message).for_each(|block| each(block, part(block)));
}

pub(in crate::dialect) fn part(block: Value<'_>) -> Part<'_> {
    let [kind, text, thinking, id, name, input, toolset, caller, answers, status] = block.pick(&[
        "type",
        "text",
        "thinking",
        "id",
        "name",
        "input",
        "toolset_name",
        "caller",
        "tool_use_id",
        "status",
    ]);
    match kind.word() {
        "text" => Part::Text(text.text()),
        "thinking" => Part::Thinking(thinking.text()),
        "tool_use" => Part::Call(CallPart {
            id: id.text(),
            name: name.text(),
            toolset: toolset.text(),
            input,
            from_code: caller.get("type").is_some_and(|caller| !caller.is("direct")),
        }),
        "tool_result" => Part::Result { id: answers.text(), is_running: status.is("running") },
        kind if kind.ends_with("_tool_use") => Part::ServerCall { id: id.text() },
        _ if !answers.is_null() => Part::ServerResult,
        _ => Part::Other,
    }
}

pub(in crate::dialect) fn result_text(result: Value<'_>) -> Str<'_> {
    result.text_at("content")
}

pub(in crate::dialect) fn marks_in(message: Value) -> Marks {
    // Without vector instructions the search is no faster than the walk that it spares.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    if memchr::memmem::find(message.bytes(), b"cache_control").is_none() {
        return Marks::default();
    }
    Marks::on_items(message.at("content"))
}

/// Blanks out the references that `is_lost`, in a list of messages, of blocks or of a result's parts.
pub(in crate::dialect) fn blank_references(list: &mut [u8], is_lost: &dyn Fn(Value) -> bool) {
    blank_within(list, 2, is_lost);
}

fn blank_within(list: &mut [u8], depth: u8, is_lost: &dyn Fn(Value) -> bool) {
    let mut at = 0;
    while depth > 0
        && let Some(item) = list.get(at..).and_then(|rest| Items::of_list(rest).next())
    {
        // The server's own search nests them one object deeper.
        let content = item.at("content");
        let inner = content.get("tool_references").unwrap_or(content);
        let range = (inner.kind() == Kind::Array).then(|| inner.range_in(list));
        // A message's own blocks stay, since it must not be left empty.
        let is_message = item.get("role").is_some();
        at = item.range_in(list).end.max(at + 1);
        if let Some(items) = range.and_then(|range| list.get_mut(range.start + 1..range.end - 1)) {
            blank_within(items, depth - 1, is_lost);
            erase::retain(items, &mut |item, _| {
                is_message || !(item.is_type("tool_reference") && is_lost(item))
            });
            items.iter_mut().filter(|byte| **byte == erase::ERASED).for_each(|byte| *byte = b' ');
        }
    }
}

pub(super) fn is_thinking(block: Value) -> bool {
    matches!(block.at("type").word(), "thinking" | "redacted_thinking")
}

pub(in crate::dialect) fn erase_thinking(message: &mut [u8]) -> bool {
    let content = Value::trusted(message).at("content");
    if content.kind() != Kind::Array {
        return true;
    }
    let range = content.range_in(message);
    let blocks = message.get_mut(range.start + 1..range.end - 1).unwrap_or_default();
    erase::retain(blocks, &mut |block, _| !is_thinking(block)) > 0
}
