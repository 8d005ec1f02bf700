//! Telling the two formats apart.

use super::input::{Body, Entry, Input, Speaker};
use super::{Error, Format};
use crate::json::Value;

/// Calls and results decide. Without any, the caller's word counts, and then lesser signs.
pub(super) fn decide(input: &Input<'_>, asked: Option<Format>) -> Result<Format, Error> {
    let entries = &input.entries;
    let chat_results = entries.iter().any(|e| matches!(e.role, Speaker::Tool | Speaker::Function));
    let chat_calls = entries.iter().any(|entry| entry.tool_calls.items().next().is_some());
    let shown = if chat_results || chat_calls {
        let anthropic = has_block(entries, &["tool_result"])
            || !chat_results && has_block(entries, &["tool_use"]);
        Some(if anthropic { Format::Anthropic } else { Format::ChatCompletions })
    } else {
        has_block(entries, &["tool_use", "tool_result"]).then_some(Format::Anthropic)
    };
    match (shown, asked) {
        (Some(found), Some(asked)) if found != asked => Err(Error::OtherFormat { found }),
        _ => Ok(shown.or(asked).unwrap_or_else(|| guess(input))),
    }
}

fn guess(input: &Input<'_>) -> Format {
    const BLOCKS: [&str; 6] = [
        "image",
        "document",
        "redacted_thinking",
        "server_tool_use",
        "compaction",
        "tool_addition",
    ];
    let Input { body, entries, .. } = input;
    let model = body.get("model").text().decoded();
    let anthropic = has_any(body, &["system", "anthropic_version"])
        || body.get("tools").items().any(|tool| tool.get("input_schema").is_some())
        || has_block(entries, &BLOCKS);
    let chat = has_any(body, &["max_completion_tokens", "stream_options", "response_format"])
        || body.get("tools").items().any(|tool| tool.get("function").is_some())
        || entries.first().is_some_and(|first| first.role == Speaker::System)
        || entries.iter().any(is_chat_message)
        || has_block(entries, &["image_url", "input_audio", "file"])
        || !model.is_empty() && !model.contains("claude");
    if chat && !anthropic { Format::ChatCompletions } else { Format::Anthropic }
}

fn is_chat_message(entry: &Entry<'_>) -> bool {
    const KEYS: [&str; 5] = ["name", "refusal", "reasoning_content", "function_call", "tool_calls"];
    matches!(entry.role, Speaker::Developer | Speaker::Response)
        || entry.has_more && entry.json.members().any(|(name, _)| KEYS.iter().any(|k| name.is(k)))
}

fn has_any(body: &Body<'_>, keys: &[&str]) -> bool {
    keys.iter().any(|key| !body.get(key).is_null())
}

fn has_block(entries: &[Entry<'_>], types: &[&str]) -> bool {
    let matches = |kind: Value<'_>| types.iter().any(|name| kind.is(name));
    entries
        .iter()
        .flat_map(|entry| entry.content.items())
        .filter_map(|b| b.get("type"))
        .any(matches)
}
