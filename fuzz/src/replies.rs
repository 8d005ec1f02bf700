//! What a server might answer, as the fuzzer chooses it.

use serde_json::{Value, json};
use toolturn::testing::{Response, ScriptedModel};

use crate::tape::Tape;

const NAMES: [&str; 9] =
    ["read", "get", "pay", "refund", "deploy", "build", "wait", "screenshot", "raed"];
const STOPS: [&str; 8] = [
    "max_tokens",
    "refusal",
    "end_turn",
    "stop_sequence",
    "tool_use",
    "new_reason",
    "schema_enforcement_failed",
    "model_context_window_exceeded",
];

/// A reply to `request`. Each call has the next `serial` as `n` in its input.
pub fn choose(tape: &mut Tape, is_chat: bool, request: &Value, serial: &mut u64) -> Response {
    let calls: Vec<_> = (0..tape.below(4)).map(|_| call(tape, is_chat, serial)).collect();
    let mut reply = json!({"text": tape.text(), "calls": calls});
    let mut content = if is_chat { vec![] } else { server_results(request) };
    match tape.below(24) {
        1 | 2 => reply["thinking"] = tape.text().into(),
        3 => reply["stop_reason"] = tape.pick(&STOPS).into(),
        4 => reply["fault"] = tape.pick(&["cut", "drop", "stall", "error"]).into(),
        5 if !is_chat => {
            *serial += 1;
            let id = format!("srvtoolu_{serial}");
            content.push(
                json!({"type": "server_tool_use", "id": id, "name": "web_search", "input": {}}),
            );
            if calls.is_empty() {
                reply["stop_reason"] = "pause_turn".into();
            }
        }
        6 if request.get("resumption").is_some() => {
            reply["stop_reason"] = "max_tokens".into();
            reply["stop_details"] = json!({"resumption": {"type": "available", "token": "t"}});
        }
        7 => reply["container"] = "container_1".into(),
        8 => return play(is_chat, &json!({"status": tape.pick(&[400, 404, 429, 529])}), tape),
        _ => {}
    }
    reply["content"] = content.into();
    if request.get("compaction").is_some() {
        let summary = json!({"type": "compaction", "content": tape.text(), "signature": "s"});
        reply = json!({"content": [summary], "stop_reason": "compaction"});
    }
    play(is_chat, &reply, tape)
}

fn call(tape: &mut Tape, is_chat: bool, serial: &mut u64) -> Value {
    *serial += 1;
    let name = tape.pick(&NAMES);
    let mut call = json!({"name": name, "id": format!("id_{serial}"), "input": {"n": serial}});
    match tape.below(16) {
        1 => call["id"] = tape.pick(&["same", "", "bad.id", "id_1"]).into(),
        2 => call["input"]["n"] = "text".into(),
        3 => call["input"] = r#"{"cut"#.into(),
        4 => call["input"]["text"] = json!([{"a": tape.text()}]),
        5 => call["input"] = json!({}),
        _ => {}
    }
    if name == "screenshot" && !is_chat {
        call["toolset"] = "computer".into();
    }
    call
}

/// A server opens its reply with the results of the calls that it left open.
fn server_results(request: &Value) -> Vec<Value> {
    let messages = request["messages"].as_array().into_iter().flatten();
    let blocks = || messages.clone().filter_map(|message| message["content"].as_array()).flatten();
    blocks()
        .filter(|block| block["type"] == "server_tool_use")
        .filter(|call| blocks().all(|result| result["tool_use_id"] != call["id"]))
        .map(|call| json!({"type": "web_search_tool_result", "tool_use_id": call["id"], "content": []}))
        .collect()
}

fn play(is_chat: bool, reply: &Value, tape: &mut Tape) -> Response {
    let dialect = if is_chat { "openai-chat" } else { "anthropic" };
    let script = json!({"dialect": dialect, "check": false, "delta_size": 400, "replies": [reply]});
    let request = format!(r#"{{"model":"m","messages":[],"stream":{}}}"#, tape.flag());
    ScriptedModel::from_json(&script.to_string()).unwrap().respond(request.as_bytes())
}
