//! Short ways to write histories.
#![allow(dead_code, reason = "each test file uses some")]

use serde_json::{Value, json};

pub const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ";

pub fn user(content: impl Into<Value>) -> Value {
    json!({"role": "user", "content": content.into()})
}

pub fn assistant(content: impl Into<Value>) -> Value {
    json!({"role": "assistant", "content": content.into()})
}

pub fn system(text: &str) -> Value {
    json!({"role": "system", "content": text})
}

pub fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub fn thinking() -> Value {
    json!({"type": "thinking", "thinking": "", "signature": "c2ln"})
}

pub fn call(id: &str) -> Value {
    json!({"type": "tool_use", "id": id, "name": "pay", "input": {}})
}

pub fn result(id: &str, content: impl Into<Value>) -> Value {
    json!({"type": "tool_result", "tool_use_id": id, "content": content.into()})
}

pub fn server_call() -> Value {
    json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "code_execution", "input": {}})
}

pub fn server_result() -> Value {
    json!({"type": "future_tool_result", "tool_use_id": "srvtoolu_1", "content": {"out": "42"}})
}

pub fn programmatic(id: &str) -> Value {
    with(call(id), "caller", json!({"type": "code_execution_20260120", "tool_id": "srvtoolu_1"}))
}

pub fn image(media_type: &str, data: &str) -> Value {
    json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}})
}

pub fn marked(block: Value, ttl: &str) -> Value {
    with(block, "cache_control", json!({"type": "ephemeral", "ttl": ttl}))
}

pub fn chat_calls(ids: &[&str]) -> Value {
    let call =
        |id| json!({"id": id, "type": "function", "function": {"name": "pay", "arguments": "{}"}});
    json!({"role": "assistant", "content": null, "tool_calls": ids.iter().map(call).collect::<Value>()})
}

pub fn tool(id: &str, content: impl Into<Value>) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": content.into()})
}

pub fn with(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}

/// Each problem as its rule and path.
pub fn problems(history: &Value) -> Vec<String> {
    let problems = toolturn::check(history.to_string().as_bytes()).unwrap();
    problems.iter().map(|problem| format!("{} {}", problem.rule, problem.path)).collect()
}
