//! A reply fitted to its request, which either dialect can then write.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::Reply;
use super::reply::Part;
use super::script::compact;
use crate::history::Format;
use crate::json::{self, Kind, Value};

/// How one dialect writes a turn.
#[derive(Debug)]
pub(super) struct Wire {
    pub format: Format,
    pub message: fn(&Turn) -> String,
    pub events: fn(&Turn) -> Vec<String>,
    /// The body and the event around an error object.
    pub error_body: fn(&str) -> String,
    pub error_event: fn(&str) -> String,
}

pub(super) struct Turn<'a> {
    pub reply: &'a Reply,
    /// Counts from 1, and makes ids unique.
    pub number: usize,
    /// The model's name, as JSON.
    pub model: &'a str,
    pub stream: bool,
    pub include_usage: bool,
    pub blocks: Vec<Block>,
    pub stop_reason: &'a str,
    pub usage: Vec<(String, String)>,
    delta_size: usize,
}

/// A content block in the Anthropic form.
pub(super) struct Block {
    pub json: String,
    /// A call's input as it is streamed, which need not be valid.
    pub input: String,
}

impl<'a> Turn<'a> {
    pub fn new(reply: &'a Reply, played: usize, request: Value<'a>, delta_size: usize) -> Self {
        let number = played + 1;
        let [model, stream, options] = request.pick(&["model", "stream", "stream_options"]);
        let parts = reply.parts.iter().enumerate();
        let blocks: Vec<_> = parts.map(|(index, part)| Block::new(part, number, index)).collect();
        let has_calls = blocks.iter().any(|block| block.field("type").is("tool_use"));
        let usual_stop = if has_calls { "tool_use" } else { "end_turn" };

        let mut usage = reply.usage.clone();
        let written = blocks.iter().map(|block| block.json.len()).sum();
        for (field, bytes) in [("input_tokens", request.bytes().len()), ("output_tokens", written)]
        {
            if !usage.iter().any(|(name, _)| name == field) {
                usage.push((field.into(), bytes.div_ceil(4).to_string()));
            }
        }
        Self {
            reply,
            number,
            model: if model.kind() == Kind::String { source(model) } else { "\"scripted\"" },
            stream: stream.as_bool() == Some(true),
            include_usage: options.get("include_usage").and_then(Value::as_bool) == Some(true),
            blocks,
            stop_reason: reply.stop_reason.as_deref().unwrap_or(usual_stop),
            usage,
            delta_size,
        }
    }

    /// `text` in deltas, each one a JSON string.
    pub fn deltas(&self, mut text: &str) -> Vec<String> {
        let mut deltas = Vec::new();
        while !text.is_empty() {
            let next = text.char_indices().nth(self.delta_size).filter(|_| self.delta_size > 0);
            let (delta, rest) = text.split_at(next.map_or(text.len(), |(at, _)| at));
            deltas.push(quoted(delta));
            text = rest;
        }
        deltas
    }
}

impl Block {
    fn new(part: &Part, number: usize, index: usize) -> Self {
        let mut input = String::new();
        let json = match part {
            Part::Text(text) => format!(r#"{{"type":"text","text":{}}}"#, quoted(text)),
            Part::Thinking(thinking) => format!(
                r#"{{"type":"thinking","thinking":{},"signature":"sig_{number}_{index}"}}"#,
                quoted(thinking)
            ),
            Part::Call(call) => {
                input.push_str(&call.input);
                let id = call.id.clone().unwrap_or_else(|| format!("toolu_{number}_{index}"));
                let object = json::parse_to_depth(input.as_bytes(), json::MAX_DEPTH).ok();
                let object = object.filter(|object| object.kind() == Kind::Object);
                let toolset = call.toolset.as_deref().map(quoted);
                format!(
                    r#"{{"type":"tool_use","id":{},"name":{},"input":{}{}}}"#,
                    quoted(&id),
                    quoted(&call.name),
                    object.map_or("{}".into(), compact),
                    toolset.map(|name| format!(r#","toolset_name":{name}"#)).unwrap_or_default(),
                )
            }
            Part::Raw(json) => {
                input.extend(Value::trusted(json.as_bytes()).get("input").map(source));
                json.clone()
            }
        };
        Self { json, input }
    }

    pub fn value(&self) -> Value<'_> {
        Value::trusted(self.json.as_bytes())
    }

    pub fn field(&self, key: &str) -> Value<'_> {
        self.value().get(key).unwrap_or(Value::NULL)
    }

    pub fn text(&self, key: &str) -> String {
        self.field(key).text().decoded()
    }
}

/// `text` as a JSON string.
pub(super) fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

/// The text that `value` was written as.
pub(super) fn source(value: Value<'_>) -> &str {
    core::str::from_utf8(value.bytes()).unwrap_or("null")
}

/// Keys and JSON values as the inside of an object.
pub(super) fn members(fields: &[(String, String)]) -> String {
    let members = fields.iter().map(|(key, value)| format!("{}:{value}", quoted(key)));
    members.collect::<Vec<_>>().join(",")
}
