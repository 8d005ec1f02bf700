//! Chat Completions, with room for the ways in which compatible servers stray from it.

use serde_json::{Value, json};

use super::{Call, Failure, Reply, Usage, append, count, is_dropped, malformed, overwrite, parse};
use crate::{is_blank, kind, list, text};

pub(super) fn from_events(events: &[String]) -> Result<Reply, Failure> {
    let mut message = json!({"role": "assistant", "content": null});
    let (mut calls, mut details) = (Vec::new(), Vec::new());
    let (mut finish_reason, mut usage) = (String::new(), Value::Null);

    for event in events.iter().take_while(|event| event.trim() != "[DONE]") {
        let chunk = parse(event)?;
        overwrite(&mut usage, &chunk["usage"]);
        let Some(choice) = list(&chunk["choices"]).iter().find(|it| count(&it["index"]) == 0)
        else {
            continue;
        };
        if !text(&choice["finish_reason"]).is_empty() {
            finish_reason = text(&choice["finish_reason"]).into();
        }
        for (key, value) in choice["delta"].as_object().into_iter().flatten() {
            match key.as_str() {
                // Groq's `channel` labels a delta, not the message.
                _ if value.is_null() || key == "channel" => {}
                "content" => append(&mut message[key], &content_text(value).into()),
                "refusal" | "reasoning" | "reasoning_content" => append(&mut message[key], value),
                "tool_calls" => list(value).iter().for_each(|it| add_to_call(&mut calls, it)),
                "reasoning_details" => {
                    list(value).iter().for_each(|it| add_detail(&mut details, it))
                }
                _ => message[key] = value.clone(),
            }
        }
    }
    if finish_reason.is_empty() {
        return Err(Failure::Cut);
    }
    calls.iter_mut().for_each(|call| remove(call, "index"));
    for (key, items) in [("tool_calls", calls), ("reasoning_details", details)] {
        if !items.is_empty() {
            message[key] = items.into();
        }
    }
    reply(message, &finish_reason, &usage)
}

/// A new id starts a call whatever its index. With no id the index decides, or else the last call goes on.
fn add_to_call(calls: &mut Vec<Value>, fragment: &Value) {
    let (id, index) = (&fragment["id"], &fragment["index"]);
    let known = calls.iter().rposition(|call| match text(id) {
        "" => index.is_null() || call["index"] == *index,
        _ => call["id"] == *id && (index.is_null() || call["index"] == *index),
    });
    let place = known.unwrap_or_else(|| {
        calls.push(json!({"type": "function", "function": {"name": "", "arguments": ""}}));
        calls.len() - 1
    });
    let call = &mut calls[place];
    let present = |(_, value): &(&String, &Value)| !value.is_null() && *value != "";
    for (key, value) in fragment.as_object().into_iter().flatten().filter(present) {
        if key != "function" {
            call[key] = value.clone();
        }
    }
    for (key, value) in fragment["function"].as_object().into_iter().flatten().filter(present) {
        if key == "arguments" && value.is_string() {
            append(&mut call["function"][key], value);
        } else {
            call["function"][key] = value.clone();
        }
    }
}

/// Joins the fragments of one reasoning block.
fn add_detail(details: &mut Vec<Value>, fragment: &Value) {
    let same_block = |last: &&mut Value| {
        kind(last) == kind(fragment)
            && last["index"] == fragment["index"]
            && kind(last) != "reasoning.encrypted"
    };
    let Some(last) = details.last_mut().filter(same_block) else {
        return details.push(fragment.clone());
    };
    for (key, value) in fragment.as_object().into_iter().flatten() {
        match key.as_str() {
            "text" | "summary" => append(&mut last[key], value),
            _ if value.is_null() || value == "" => {}
            _ => last[key] = value.clone(),
        }
    }
}

pub(super) fn from_completion(completion: Value) -> Result<Reply, Failure> {
    let choice = &completion["choices"][0];
    if !choice["message"].is_object() {
        return Err(malformed("no message"));
    }
    reply(choice["message"].clone(), text(&choice["finish_reason"]), &completion["usage"])
}

fn reply(message: Value, finish_reason: &str, usage: &Value) -> Result<Reply, Failure> {
    let mut echo = message.clone();
    echo["role"] = "assistant".into();
    let mut calls = Vec::new();
    for call in echo["tool_calls"].as_array_mut().into_iter().flatten() {
        calls.push(settle(call)?);
    }
    if calls.is_empty() {
        remove(&mut echo, "tool_calls");
    }

    let stop_reason = match finish_reason {
        "error" | "aborted" | "insufficient_system_resource" => {
            return Err(Failure::Api(json!({"finish_reason": finish_reason})));
        }
        _ if !text(&message["refusal"]).is_empty() => "refusal",
        "stop" if calls.is_empty() => "end_turn",
        "stop" | "tool_calls" | "function_call" => "tool_use",
        "length" => "max_tokens",
        "content_filter" => "refusal",
        other => other,
    };
    let text = content_text(&message["content"]);
    let is_empty = calls.is_empty() && is_blank(&text);
    let kept = !is_empty && !is_dropped(stop_reason, !calls.is_empty());
    let usage = counts(usage);
    Ok(Reply {
        failure: None,
        calls: if kept { calls } else { Vec::new() },
        stop_reason: stop_reason.into(),
        usage,
        billed_usage: usage,
        text,
        container: None,
        echo: kept.then_some(echo),
        message,
    })
}

/// Reads a call, and leaves its arguments as a string that parses to an object.
fn settle(call: &mut Value) -> Result<Call, Failure> {
    let id = text(&call["id"]).into();
    let function = call.get_mut("function").filter(|function| function.is_object());
    let function = function.ok_or_else(|| malformed("a call has no function"))?;
    let (input, replay) = match &function["arguments"] {
        Value::Null => (Some(json!({})), "{}".into()),
        // Groq writes `null` for a call with no arguments.
        Value::String(raw) if matches!(raw.trim(), "" | "null") => (Some(json!({})), "{}".into()),
        Value::String(raw) => (serde_json::from_str(raw).ok(), raw.clone()),
        value => (Some(value.clone()), value.to_string()),
    };
    let input = input.filter(Value::is_object);
    function["arguments"] = if input.is_some() { replay.into() } else { "{}".into() };
    Ok(Call { id, name: text(&function["name"]).into(), toolset: None, input })
}

fn content_text(content: &Value) -> String {
    let parts = list(content).iter().filter(|part| kind(part) == "text");
    parts.map(|part| text(&part["text"])).chain([text(content)]).collect()
}

fn remove(object: &mut Value, key: &str) {
    object.as_object_mut().map(|members| members.remove(key));
}

fn counts(usage: &Value) -> Usage {
    let details = &usage["prompt_tokens_details"];
    let (read, written) = (count(&details["cached_tokens"]), count(&details["cache_write_tokens"]));
    Usage {
        input_tokens: count(&usage["prompt_tokens"]).saturating_sub(read + written),
        output_tokens: count(&usage["completion_tokens"]),
        cache_read_tokens: read,
        cache_write_tokens: written,
    }
}
