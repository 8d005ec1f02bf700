//! The rules of Chat Completions: whatever OpenAI or a compatible server refuses.

use std::collections::HashSet;

use serde_json::Value;

use super::Report;
use crate::{kind, list, text};

pub(super) fn check(request: &Value, report: &mut Report) {
    let messages = list(&request["messages"]);
    report.require(!messages.is_empty(), "H9", "messages", "there are none");
    let mut ids = HashSet::new();
    for (index, message) in messages.iter().enumerate() {
        let path = &format!("messages.{index}");
        let content = &message["content"];
        let has_content = content.is_string() || !list(content).is_empty();
        match text(&message["role"]) {
            "system" | "developer" | "user" => {
                report.require(has_content, "H9", path, "no content")
            }
            "assistant" => {
                let calls = &message["tool_calls"];
                let says_something =
                    has_content || !calls.is_null() || message["refusal"].is_string();
                report.require(says_something, "H9", path, "neither content nor calls");
                let is_empty = calls.as_array().is_some_and(Vec::is_empty);
                report.require(!is_empty, "H9", path, "an empty list of calls");
                for (place, call) in list(calls).iter().enumerate() {
                    let path = &format!("{path}.tool_calls.{place}");
                    report.require(ids.insert(text(&call["id"])), "H5", path, "the id is taken");
                    check_call(call, &messages[index + 1..], path, report);
                }
            }
            "tool" => {
                let is_text = has_content && list(content).iter().all(|part| kind(part) == "text");
                report.require(is_text, "H7", path, "content is not text");
                let asker = messages[..index].iter().rfind(|before| before["role"] != "tool");
                let calls = asker.map_or(&[][..], |asker| list(&asker["tool_calls"]));
                let is_due = calls.iter().any(|call| call["id"] == message["tool_call_id"]);
                report.require(is_due, "H3", path, "answers no call just before it");
            }
            _ => report.require(false, "H9", path, "unknown role"),
        }
    }
}

fn check_call(call: &Value, later: &[Value], path: &str, report: &mut Report) {
    report.require(!text(&call["id"]).is_empty(), "H6", path, "no id");
    if kind(call) != "custom" {
        let input = serde_json::from_str::<Value>(text(&call["function"]["arguments"]));
        let is_object = input.is_ok_and(|input| input.is_object());
        report.require(is_object, "H7", path, "arguments are not an object in a string");
    }
    let results = later.iter().take_while(|message| message["role"] == "tool");
    let count = results.filter(|result| result["tool_call_id"] == call["id"]).count();
    report.require(count > 0, "H1", path, "no result directly after");
    report.require(count < 2, "H4", path, "several results");
}
