//! Turns, and the rules on their order.

use serde_json::{Value, json};

use super::Report;
use crate::{is_server_call, is_server_result, is_thinking, is_void_before_fallback};
use crate::{kind, list, text};

/// Neighbouring messages of one role, which the API merges.
pub(super) struct Turn {
    pub role: String,
    pub path: String,
    pub blocks: Vec<Value>,
    pub paths: Vec<String>,
}

impl Turn {
    pub fn placed_blocks(&self) -> impl Iterator<Item = (&Value, &str)> {
        self.blocks.iter().zip(self.paths.iter().map(String::as_str))
    }
}

/// Content as blocks, a string being one text block.
pub(super) fn as_blocks(content: &Value) -> Vec<Value> {
    match text(content) {
        "" => list(content).to_vec(),
        text => vec![json!({"type": "text", "text": text})],
    }
}

pub(super) fn merge(request: &Value) -> Vec<Turn> {
    let mut turns: Vec<Turn> = Vec::new();
    for (index, message) in list(&request["messages"]).iter().enumerate() {
        let (role, path) = (text(&message["role"]), format!("messages.{index}"));
        let blocks = as_blocks(&message["content"]);
        let paths = (0..blocks.len()).map(|place| format!("{path}.content.{place}")).collect();
        match turns.last_mut().filter(|last| last.role == role) {
            Some(last) => {
                last.blocks.extend(blocks);
                last.paths.extend(paths);
            }
            None => turns.push(Turn { role: role.into(), path, blocks, paths }),
        }
    }
    turns
}

pub(super) fn check(request: &Value, turns: &[Turn], report: &mut Report) {
    let messages = list(&request["messages"]);
    report.require(!messages.is_empty(), "H9", "messages", "there are none");
    for (index, message) in messages.iter().enumerate() {
        let (role, path) = (text(&message["role"]), &format!("messages.{index}"));
        let blocks = as_blocks(&message["content"]);
        let is_prefill = role == "assistant" && index + 1 == messages.len();
        report.require(matches!(role, "user" | "assistant" | "system"), "H9", path, "unknown role");
        report.require(!blocks.is_empty() || is_prefill, "H9", path, "empty");
        report.require(!blocks.last().is_some_and(is_thinking), "H15", path, "ends in thinking");

        let fallback = blocks.iter().rposition(|block| kind(block) == "fallback").unwrap_or(0);
        let voided = blocks[..fallback].iter().any(|block| is_void_before_fallback(block, &blocks));
        report.require(!voided, "H26", path, "keeps a block that a fallback voided");
    }
    for (index, turn) in turns.iter().enumerate().filter(|(_, turn)| turn.role == "system") {
        let follows_well = turns[..index].last().is_some_and(|before| {
            before.role == "user" || before.blocks.last().is_some_and(is_server_result)
        });
        let leads_well = turns.get(index + 1).is_none_or(|next| next.role == "assistant");
        report.require(follows_well && leads_well, "H22", &turn.path, "misplaced system message");
    }
    if let Some(last) = turns.last().filter(|last| last.role == "assistant") {
        check_prefill(text(&request["model"]), last, report);
    }
    check_compaction(turns, report);
}

fn check_prefill(model: &str, last: &Turn, report: &mut Report) {
    let paused = |block: &Value| {
        is_server_call(block) || is_server_result(block) || kind(block) == "compaction"
    };
    let before_4_6 = ["claude-3", "-4-0", "-4-1", "-4-5", "-4-2025"];
    let allowed = last.blocks.iter().any(paused) || before_4_6.iter().any(|it| model.contains(it));
    report.require(allowed, "H12", &last.path, "this model takes no prefill");
    let end = last.blocks.last().map_or("", |block| text(&block["text"]));
    report.require(end == end.trim_end(), "H13", &last.path, "the prefill ends in white space");
}

fn check_compaction(turns: &[Turn], report: &mut Report) {
    let blocks: Vec<_> = turns.iter().flat_map(Turn::placed_blocks).collect();
    let count = blocks.iter().filter(|(block, _)| kind(block) == "compaction").count();
    for (place, (block, path)) in blocks.iter().enumerate() {
        if kind(block) == "compaction" && block["signature"].is_string() {
            report.require(place == 0 && count == 1, "H25", path, "not first, or not the only one");
        }
    }
}
