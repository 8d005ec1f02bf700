//! A turn as Chat Completions writes it. Blocks that it has no place for are left out.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};

use super::turn::{Block, Turn, Wire, quoted, source};
use crate::history::Format;

pub(super) static WIRE: Wire = Wire {
    format: Format::ChatCompletions,
    message,
    events,
    error_body: |error| format!(r#"{{"error":{error}}}"#),
    error_event: |error| format!("data: {{\"error\":{error}}}\n\n"),
};

fn message(turn: &Turn) -> String {
    let (text, thinking) = (joined(turn, "text"), joined(turn, "thinking"));
    let calls: Vec<_> =
        calls(turn).map(|call| format!("{{{}}}", call_fields(call, &call.input))).collect();
    let content = if text.is_empty() && !calls.is_empty() { "null".into() } else { quoted(&text) };
    let mut message = format!(r#""role":"assistant","content":{content}"#);
    if !thinking.is_empty() {
        message += &format!(r#","reasoning_content":{}"#, quoted(&thinking));
    }
    if !calls.is_empty() {
        message += &format!(r#","tool_calls":[{}]"#, calls.join(","));
    }
    let choice = choice("message", &message, &finish_reason(turn));
    envelope(turn, "chat.completion", &choice, &usage(turn))
}

fn events(turn: &Turn) -> Vec<String> {
    let mut deltas = vec![String::from(r#""role":"assistant""#)];
    for (kind, field) in [("thinking", "reasoning_content"), ("text", "content")] {
        for piece in turn.deltas(&joined(turn, kind)) {
            deltas.push(format!(r#""{field}":{piece}"#));
        }
    }
    for (index, call) in calls(turn).enumerate() {
        let fragment = |fields: &str| format!(r#""tool_calls":[{{"index":{index},{fields}}}]"#);
        deltas.push(fragment(&call_fields(call, "")));
        for piece in turn.deltas(&call.input) {
            deltas.push(fragment(&format!(r#""function":{{"arguments":{piece}}}"#)));
        }
    }

    let event = |choice: &str, usage: &str| {
        format!("data: {}\n\n", envelope(turn, "chat.completion.chunk", choice, usage))
    };
    let mut events: Vec<_> =
        deltas.iter().map(|delta| event(&choice("delta", delta, "null"), "")).collect();
    events.push(event(&choice("delta", "", &finish_reason(turn)), ""));
    if turn.include_usage {
        events.push(event("", &usage(turn)));
    }
    events.push("data: [DONE]\n\n".into());
    events
}

fn envelope(turn: &Turn, object: &str, choice: &str, usage: &str) -> String {
    let Turn { number, model, .. } = turn;
    format!(
        r#"{{"id":"chatcmpl-{number}","object":"{object}","created":0,"model":{model},"choices":[{choice}]{usage}}}"#
    )
}

fn choice(key: &str, fields: &str, finish_reason: &str) -> String {
    format!(r#"{{"index":0,"{key}":{{{fields}}},"finish_reason":{finish_reason}}}"#)
}

/// The text of all blocks of a type, which both types keep in a field of the same name.
fn joined(turn: &Turn, kind: &str) -> String {
    turn.blocks.iter().map(|block| block.text(kind)).collect()
}

fn calls<'a>(turn: &'a Turn) -> impl Iterator<Item = &'a Block> {
    turn.blocks.iter().filter(|block| block.field("type").is("tool_use"))
}

fn call_fields(call: &Block, arguments: &str) -> String {
    let (id, name) = (source(call.field("id")), source(call.field("name")));
    let arguments = quoted(arguments);
    format!(r#""id":{id},"type":"function","function":{{"name":{name},"arguments":{arguments}}}"#)
}

fn finish_reason(turn: &Turn) -> String {
    quoted(match turn.stop_reason {
        "tool_use" => "tool_calls",
        "end_turn" | "stop_sequence" => "stop",
        "max_tokens" => "length",
        "refusal" => "content_filter",
        other => other,
    })
}

fn usage(turn: &Turn) -> String {
    let count = |field: &str| -> u64 {
        let found = turn.usage.iter().find(|(key, _)| key == field);
        found.and_then(|(_, count)| count.parse().ok()).unwrap_or(0)
    };
    let (read, written) = (count("cache_read_input_tokens"), count("cache_creation_input_tokens"));
    let prompt = count("input_tokens").saturating_add(read).saturating_add(written);
    let completion = count("output_tokens");
    let total = prompt.saturating_add(completion);
    format!(
        r#","usage":{{"prompt_tokens":{prompt},"completion_tokens":{completion},"total_tokens":{total},"prompt_tokens_details":{{"cached_tokens":{read},"cache_write_tokens":{written}}}}}"#
    )
}
