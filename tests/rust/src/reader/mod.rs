//! Reads a whole response body into what the loop should make of it.

mod anthropic;
mod openai_chat;

use serde_json::Value;

use crate::Dialect;

/// What a response says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    /// Set when the body is not a complete reply. Every other field is then empty.
    pub failure: Option<Failure>,
    /// The message with all its deltas applied; in Chat Completions, that of the first choice.
    pub message: Value,
    /// The client calls in `echo`, each of which needs a result.
    /// They may run only if `stop_reason` is `tool_use`.
    pub calls: Vec<Call>,
    /// By its Anthropic name in both dialects; empty if null.
    pub stop_reason: String,
    /// The top-level counts.
    pub usage: Usage,
    /// The sum of `usage.iterations` where there are any, and else the same as `usage`.
    pub billed_usage: Usage,
    /// All the text, blank blocks too.
    pub text: String,
    pub container: Option<String>,
    /// The assistant message for the next request, if one is to be kept. Ids stand as they came,
    /// since any legal replacement for a bad one is right.
    pub echo: Option<Value>,
}

/// Why a body is not a reply.
#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// The error object of an error body or event.
    Api(Value),
    /// The stream ended early.
    Cut,
    Malformed(String),
}

/// A call for the client to answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub toolset: Option<String>,
    /// `None` if the input is not a JSON object.
    pub input: Option<Value>,
}

/// Token counts. `input_tokens` leaves out cached tokens in both dialects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
}

/// Reads a body, as server-sent events if its content type says so and else as JSON.
pub fn read(dialect: Dialect, content_type: &str, body: impl AsRef<[u8]>) -> Reply {
    let body = String::from_utf8_lossy(body.as_ref());
    let streamed = content_type.to_ascii_lowercase().starts_with("text/event-stream");
    let reply = match (dialect, streamed) {
        (Dialect::Anthropic, true) => anthropic::from_events(&events(&body)),
        (Dialect::Anthropic, false) => parse(&body).and_then(anthropic::from_message),
        (Dialect::OpenAiChat, true) => openai_chat::from_events(&events(&body)),
        (Dialect::OpenAiChat, false) => parse(&body).and_then(openai_chat::from_completion),
    };
    let reply = reply.and_then(|reply| {
        let mut ids = std::collections::HashSet::new();
        let unique = reply.calls.iter().all(|call| call.id.is_empty() || ids.insert(&call.id));
        if unique { Ok(reply) } else { Err(malformed("two calls have the same id")) }
    });
    reply.unwrap_or_else(|failure| Reply { failure: Some(failure), ..Reply::default() })
}

/// The data of each finished event, by the WHATWG rules.
pub fn events(stream: &str) -> Vec<String> {
    let stream = stream.strip_prefix('\u{feff}').unwrap_or(stream);
    let (mut events, mut data) = (Vec::new(), Vec::new());
    let stream = stream.replace("\r\n", "\n").replace('\r', "\n");
    for line in stream.lines() {
        match line.split_once(':').unwrap_or((line, "")) {
            ("data", value) => data.push(value.strip_prefix(' ').unwrap_or(value)),
            _ if line.is_empty() && !data.is_empty() => {
                events.push(std::mem::take(&mut data).join("\n"));
            }
            _ => {}
        }
    }
    // Recorders trim the last blank line, so a last event counts if it is whole.
    let last = data.join("\n");
    events.extend(serde_json::from_str::<Value>(&last).is_ok().then_some(last));
    events
}

/// A body or event as an object, unless it is an error.
fn parse(json: &str) -> Result<Value, Failure> {
    let value: Value = serde_json::from_str(json).map_err(malformed)?;
    match &value["error"] {
        _ if !value.is_object() => Err(malformed("not an object")),
        Value::Null => Ok(value),
        error => Err(Failure::Api(error.clone())),
    }
}

fn malformed(cause: impl ToString) -> Failure {
    Failure::Malformed(cause.to_string())
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

fn append(target: &mut Value, piece: &Value) {
    match (target, piece) {
        (Value::String(text), Value::String(piece)) => text.push_str(piece),
        (target, Value::String(_)) => *target = piece.clone(),
        _ => {}
    }
}

/// Copies each member of `source` that is not null.
fn overwrite(target: &mut Value, source: &Value) {
    for (key, value) in source.as_object().into_iter().flatten() {
        if !value.is_null() {
            target[key] = value.clone();
        }
    }
}

/// Whether a reply that stopped for this reason is left out of the history.
fn is_dropped(stop_reason: &str, has_calls: bool) -> bool {
    matches!(stop_reason, "refusal" | "schema_enforcement_failed")
        || (is_truncation(stop_reason) && has_calls)
}

fn is_truncation(stop_reason: &str) -> bool {
    matches!(stop_reason, "max_tokens" | "model_context_window_exceeded")
}
