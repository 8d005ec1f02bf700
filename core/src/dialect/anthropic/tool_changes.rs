//! Telling the model of new and removed tools in a system message, which keeps the cache.

use alloc::vec::Vec;

use crate::json::{Items, Sink, Value};

const OPEN: &[u8] = br#",{"role":"system","content":["#;

/// A member of a prefix that holds no mark slot.
fn member<'a>(prefix: &'a [u8], key: &str) -> Value<'a> {
    let mut tokens = Items::of_list(prefix);
    tokens.find(|token| token.is(key)).and(tokens.next()).unwrap_or(Value::NULL)
}

fn name(tool: Value<'_>) -> &[u8] {
    tool.text_at("name").raw()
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

/// The tools that the model knows, sorted by name.
struct Offered<'a>(Vec<(&'a [u8], Value<'a>)>);

impl<'a> Offered<'a> {
    /// Sets or removes a tool, and returns the one that had its name.
    fn replace(&mut self, name: &'a [u8], tool: Option<Value<'a>>) -> Option<Value<'a>> {
        let found = self.0.binary_search_by_key(&name, |offered| offered.0);
        let old = found.ok().map(|index| self.0.remove(index).1);
        if let (Ok(index) | Err(index), Some(tool)) = (found, tool) {
            self.0.insert(index, (name, tool));
        }
        old
    }
}

/// The message, after a comma, that turns the tools of `sent` and `history` into those of `wanted`.
pub(crate) fn announcement(sent: &[u8], history: &[u8], wanted: &[u8]) -> Vec<u8> {
    let mut offered = Offered(Vec::new());
    named_tools(sent).for_each(|(name, tool)| _ = offered.replace(name, Some(tool)));
    let messages = Items::of_list(history).filter(|&message| is_announcement(message));
    for change in messages.flat_map(|message| message.at("content").items()) {
        let tool = change.at("tool");
        let definition = tool.get("definition");
        if definition.is_some() || change.is_type("tool_removal") {
            offered.replace(name(definition.unwrap_or(tool)), definition);
        }
    }
    let mut added = Vec::new();
    for (name, tool) in named_tools(wanted) {
        match offered.replace(name, None) {
            Some(old) if old == tool => {}
            old => {
                offered.replace(name, old);
                added.push(tool);
            }
        }
    }
    let (mut message, mut separator) = (Vec::new(), OPEN);
    let mut add = |parts: [&[u8]; 3]| {
        message.put(core::mem::replace(&mut separator, b","));
        parts.into_iter().for_each(|part| message.put(part));
    };
    for (name, _) in offered.0 {
        add([
            br#"{"type":"tool_removal","tool":{"type":"tool_reference","name":""#,
            name,
            br#""}}"#,
        ]);
    }
    for tool in added {
        add([
            br#"{"type":"tool_addition","tool":{"type":"tool_definition","definition":"#,
            tool.bytes(),
            b"}}",
        ]);
    }
    message.put(if message.is_empty() { b"" } else { b"]}" });
    message
}
