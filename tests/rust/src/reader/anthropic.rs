//! The Messages API.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    Call, Failure, Reply, Usage, append, count, is_dropped, is_truncation, malformed, overwrite,
    parse,
};
use crate::{is_blank, is_thinking, is_unpaired, is_void_before_fallback, kind, list, text};

pub(super) fn from_events(events: &[String]) -> Result<Reply, Failure> {
    let mut message = Value::Null;
    let mut blocks = Vec::new();
    // By index: the block's place in `blocks`, and its input so far.
    let mut open: BTreeMap<u64, (usize, String)> = BTreeMap::new();
    let not_open = || malformed("an event for a block that is not open");

    for event in events {
        let event = parse(event)?;
        let index = count(&event["index"]);
        match kind(&event) {
            "message_start" if message.is_null() && event["message"].is_object() => {
                message = event["message"].clone();
                blocks = list(&message["content"]).to_vec();
            }
            "message_start" => return Err(malformed("a second or empty message_start")),
            "content_block_start" | "message_delta" | "message_stop" if message.is_null() => {
                return Err(malformed("an event before message_start"));
            }
            "content_block_start" => {
                let block = &event["content_block"];
                if !block.is_object() || open.insert(index, (blocks.len(), String::new())).is_some()
                {
                    return Err(malformed("a block that is empty or already open"));
                }
                if kind(block) == "fallback" {
                    message["model"] = block["to"]["model"].clone();
                }
                blocks.push(block.clone());
            }
            "content_block_delta" => {
                let (place, input) = open.get_mut(&index).ok_or_else(not_open)?;
                apply(&event["delta"], &mut blocks[*place], input);
            }
            "content_block_stop" => {
                let (place, input) = open.remove(&index).ok_or_else(not_open)?;
                if event["incomplete"] == true {
                    blocks[place] = Value::Null;
                } else {
                    close(&mut blocks[place], &input);
                }
            }
            "message_delta" => {
                overwrite(&mut message, &event["delta"]);
                overwrite(&mut message["usage"], &event["usage"]);
            }
            "message_stop" => {
                // A block cut by the token limit may never get its stop.
                open.values().for_each(|(place, input)| close(&mut blocks[*place], input));
                message["content"] = blocks.into_iter().filter(|block| !block.is_null()).collect();
                return from_message(message);
            }
            _ => {}
        }
    }
    Err(Failure::Cut)
}

fn apply(delta: &Value, block: &mut Value, input: &mut String) {
    match kind(delta) {
        "text_delta" => append(&mut block["text"], &delta["text"]),
        "thinking_delta" => append(&mut block["thinking"], &delta["thinking"]),
        "input_json_delta" => input.push_str(text(&delta["partial_json"])),
        "signature_delta" => block["signature"] = delta["signature"].clone(),
        "citations_delta" => {
            let citations = list(&block["citations"]).iter().chain([&delta["citation"]]);
            block["citations"] = citations.cloned().collect();
        }
        "compaction_delta" => {
            for field in ["content", "encrypted_content"] {
                if let Some(value) = delta.get(field) {
                    block[field] = value.clone();
                }
            }
        }
        _ => {}
    }
}

/// Input that does not parse stays in the message as a string.
fn close(block: &mut Value, input: &str) {
    if !input.is_empty() {
        block["input"] = serde_json::from_str(input).unwrap_or_else(|_| input.into());
    }
}

pub(super) fn from_message(message: Value) -> Result<Reply, Failure> {
    let blocks = message["content"].as_array().filter(|blocks| blocks.iter().all(Value::is_object));
    let blocks = blocks.ok_or_else(|| malformed("content is not a list of blocks"))?;
    let stop_reason = text(&message["stop_reason"]);
    let mut kept = kept_blocks(blocks, stop_reason);
    let calls = kept.iter().filter(|block| kind(block) == "tool_use").map(call).collect();
    for block in kept.iter_mut().filter(|block| kind(block).ends_with("tool_use")) {
        if !block["input"].is_object() {
            block["input"] = json!({});
        }
    }

    let top_level = std::slice::from_ref(&message["usage"]);
    let passes = list(&message["usage"]["iterations"]);
    let texts = blocks.iter().filter(|block| kind(block) == "text");
    Ok(Reply {
        failure: None,
        calls,
        stop_reason: stop_reason.into(),
        usage: total(top_level),
        billed_usage: total(if passes.is_empty() { top_level } else { passes }),
        text: texts.map(|block| text(&block["text"])).collect(),
        container: message["container"]["id"].as_str().map(Into::into),
        echo: (!kept.is_empty()).then(|| json!({"role": "assistant", "content": kept})),
        message,
    })
}

fn kept_blocks(blocks: &[Value], stop_reason: &str) -> Vec<Value> {
    let fallback = blocks.iter().rposition(|block| kind(block) == "fallback").unwrap_or(0);
    let mut kept = Vec::new();
    for (place, block) in blocks.iter().enumerate() {
        let left_out = (place < fallback && is_void_before_fallback(block, blocks))
            || (kind(block) == "text" && is_blank(text(&block["text"])))
            || (is_truncation(stop_reason) && is_unpaired(block, blocks));
        if !left_out {
            kept.push(block.clone());
        }
    }
    while kept.last().is_some_and(is_thinking) {
        kept.pop();
    }
    let has_calls = kept.iter().any(|block| kind(block) == "tool_use");
    if is_dropped(stop_reason, has_calls) { Vec::new() } else { kept }
}

fn call(block: &Value) -> Call {
    Call {
        id: text(&block["id"]).into(),
        name: text(&block["name"]).into(),
        toolset: block["toolset_name"].as_str().map(Into::into),
        input: Some(block.get("input").cloned().unwrap_or(json!({}))).filter(Value::is_object),
    }
}

fn total(passes: &[Value]) -> Usage {
    let sum = |field: &str| passes.iter().map(|pass| count(&pass[field])).sum();
    Usage {
        input_tokens: sum("input_tokens"),
        output_tokens: sum("output_tokens"),
        cache_read_tokens: sum("cache_read_input_tokens"),
        cache_write_tokens: sum("cache_creation_input_tokens"),
    }
}
