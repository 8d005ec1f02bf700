//! Telling the model of new and removed tools in a system message, which keeps the cache.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use crate::json::{Items, Sink, Value};

const OPEN: &[u8] = br#",{"role":"system","content":["#;

/// A member of a prefix that holds no mark slot.
fn member<'a>(prefix: &'a [u8], key: &str) -> Value<'a> {
    let mut tokens = Items::of_list(prefix);
    tokens.find(|token| token.is(key)).and(tokens.next()).unwrap_or(Value::NULL)
}

fn name(tool: Value<'_>) -> &[u8] {
    tool.at("name").text().raw()
}

fn named_tools(prefix: &[u8]) -> impl Iterator<Item = (&[u8], Value<'_>)> {
    member(prefix, "tools").items().map(|tool| (name(tool), tool)).filter(|tool| !tool.0.is_empty())
}

/// Whether the prefixes differ only in tools that a message can name.
pub(crate) fn can_announce(old: &[u8], new: &[u8]) -> bool {
    let nameless = |prefix| member(prefix, "tools").items().filter(|&tool| name(tool).is_empty());
    member(old, "system") == member(new, "system") && nameless(old).eq(nameless(new))
}

pub(crate) fn is_announcement(message: Value) -> bool {
    message
        .bytes()
        .strip_prefix(&OPEN[1..])
        .is_some_and(|blocks| blocks.starts_with(br#"{"type":"tool_"#))
}

/// The message, after a comma, that turns the tools of `sent` and `history` into those of `wanted`.
pub(crate) fn announcement(sent: &[u8], history: &[u8], wanted: &[u8]) -> Vec<u8> {
    let mut offered: BTreeMap<_, _> = named_tools(sent).collect();
    let messages = Items::of_list(history).filter(|&message| is_announcement(message));
    for change in messages.flat_map(|message| message.at("content").items()) {
        let tool = change.at("tool");
        match tool.get("definition") {
            Some(definition) => _ = offered.insert(name(definition), definition),
            None if change.at("type").is("tool_removal") => _ = offered.remove(name(tool)),
            None => {}
        }
    }
    let added: Vec<_> = named_tools(wanted)
        .filter(|(name, tool)| offered.get(name) != Some(tool) || offered.remove(name).is_none())
        .collect();
    let (mut message, mut separator) = (Vec::new(), OPEN);
    let mut add = |parts: [&[u8]; 3]| {
        message.put(core::mem::replace(&mut separator, b","));
        parts.into_iter().for_each(|part| message.put(part));
    };
    for name in offered.keys() {
        add([
            br#"{"type":"tool_removal","tool":{"type":"tool_reference","name":""#,
            name,
            br#""}}"#,
        ]);
    }
    for (_, tool) in added {
        add([
            br#"{"type":"tool_addition","tool":{"type":"tool_definition","definition":"#,
            tool.bytes(),
            b"}}",
        ]);
    }
    message.put(if message.is_empty() { b"" } else { b"]}" });
    message
}
