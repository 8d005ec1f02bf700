//! A turn as the Messages API writes it.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};

use super::turn::{Block, Turn, Wire, members, quoted, source};
use crate::history::Format;
use crate::json::Kind;

pub(super) static WIRE: Wire = Wire {
    format: Format::Anthropic,
    message,
    events,
    error_body: |error| format!(r#"{{"type":"error","error":{error}}}"#),
    error_event: |error| event("error", &format!(r#","error":{error}"#)),
};

fn message(turn: &Turn) -> String {
    let blocks: Vec<_> = turn.blocks.iter().map(|block| block.json.clone()).collect();
    envelope(turn, &blocks.join(","), &stop(turn), &members(&turn.usage))
}

fn envelope(turn: &Turn, content: &str, stop: &str, usage: &str) -> String {
    let Turn { number, model, .. } = turn;
    format!(
        r#"{{"id":"msg_{number}","type":"message","role":"assistant","model":{model},"content":[{content}],{stop},"usage":{{{usage}}}}}"#
    )
}

fn stop(turn: &Turn) -> String {
    let mut fields = vec![("stop_reason".into(), quoted(turn.stop_reason))];
    fields.extend_from_slice(&turn.reply.details);
    if !fields.iter().any(|(key, _)| key == "stop_sequence") {
        fields.push(("stop_sequence".into(), "null".into()));
    }
    members(&fields)
}

fn event(kind: &str, fields: &str) -> String {
    format!("event: {kind}\ndata: {{\"type\":\"{kind}\"{fields}}}\n\n")
}

fn events(turn: &Turn) -> Vec<String> {
    // As in the API, the first count of output is provisional: a client that adds them up is wrong.
    let mut first_usage = turn.usage.clone();
    first_usage.retain(|(key, _)| key != "output_tokens");
    first_usage.push(("output_tokens".into(), "1".into()));
    let no_stop = r#""stop_reason":null,"stop_sequence":null"#;
    let start = envelope(turn, "", no_stop, &members(&first_usage));

    let mut events = vec![event("message_start", &format!(r#","message":{start}"#))];
    for (index, block) in turn.blocks.iter().enumerate() {
        let (start, deltas) = split(turn, block);
        let index = format!(r#","index":{index}"#);
        events.push(event("content_block_start", &format!(r#"{index},"content_block":{start}"#)));
        for delta in deltas {
            events.push(event("content_block_delta", &format!(r#"{index},"delta":{delta}"#)));
        }
        events.push(event("content_block_stop", &index));
    }
    let end = format!(r#","delta":{{{}}},"usage":{{{}}}"#, stop(turn), members(&turn.usage));
    events.push(event("message_delta", &end));
    events.push(event("message_stop", ""));
    events
}

/// The block as it starts, and the deltas that complete it.
fn split(turn: &Turn, block: &Block) -> (String, Vec<String>) {
    let kind = block.text("type");
    let (mut start, mut deltas) = (Vec::new(), Vec::new());
    for (key, value) in block.value().members() {
        let key = key.decoded();
        let (delta, field, empty, pieces) = match (kind.as_str(), key.as_str(), value.kind()) {
            ("text", "text", Kind::String) | ("thinking", "thinking", Kind::String) => {
                (kind.as_str(), key.as_str(), "\"\"", turn.deltas(&value.text().decoded()))
            }
            ("thinking", "signature", Kind::String) => {
                ("signature", "signature", "\"\"", vec![source(value).into()])
            }
            ("text", "citations", Kind::Array) => {
                ("citations", "citation", "[]", value.items().map(|it| source(it).into()).collect())
            }
            ("tool_use" | "server_tool_use" | "mcp_tool_use", "input", _) => {
                ("input_json", "partial_json", "{}", turn.deltas(&block.input))
            }
            _ => ("", "", source(value), Vec::new()),
        };
        for piece in pieces {
            deltas.push(format!(r#"{{"type":"{delta}_delta","{field}":{piece}}}"#));
        }
        start.push((key, empty.into()));
    }
    (format!("{{{}}}", members(&start)), deltas)
}
