//! The rules on single blocks, and on cache marks.

use std::collections::HashSet;

use serde_json::Value;

use super::pairing::is_failure;
use super::turns::{Turn, as_blocks};
use super::{Report, is_word};
use crate::{is_blank, is_thinking, kind, list, text};

pub(super) fn check(request: &Value, turns: &[Turn], report: &mut Report) {
    let tools = list(&request["tools"]);
    let system = as_blocks(&request["system"]);
    let blocks = || turns.iter().flat_map(Turn::placed_blocks);
    let added = blocks().map(|(block, _)| &block["tool"]["definition"]);
    let defined: HashSet<_> =
        tools.iter().chain(added).filter_map(|it| it["name"].as_str()).collect();

    for (block, path) in system.iter().map(|block| (block, "system")).chain(blocks()) {
        check_block(block, path, &defined, report);
    }
    for turn in turns {
        for (block, path) in turn.placed_blocks() {
            let role = match kind(block) {
                "tool_result" => "user",
                "tool_use" | "server_tool_use" | "thinking" | "redacted_thinking" => "assistant",
                _ => &turn.role,
            };
            report.require(role == turn.role, "H3", path, "in a message of the wrong role");
        }
    }
    let in_cache_order = tools.iter().chain(&system).chain(blocks().map(|(block, _)| block));
    check_marks(request, in_cache_order.collect(), report);
}

fn check_block(block: &Value, path: &str, defined: &HashSet<&str>, report: &mut Report) {
    let id = text(&block["id"]);
    match kind(block) {
        "" => report.require(false, "H7", path, "not a block"),
        "text" => report.require(!is_blank(text(&block["text"])), "H8", path, "blank text"),
        "thinking" => {
            report.require(!text(&block["signature"]).is_empty(), "H15", path, "unsigned")
        }
        "redacted_thinking" => {
            report.require(!text(&block["data"]).is_empty(), "H15", path, "no data")
        }
        "tool_use" => report.require(is_word(id, "_-"), "H6", path, "illegal id"),
        "server_tool_use" => {
            let legal = id.strip_prefix("srvtoolu_").is_some_and(|rest| is_word(rest, "_"));
            report.require(legal, "H6", path, "illegal id");
        }
        "tool_result" => {
            check_result(block, path, report);
            for (place, inner) in list(&block["content"]).iter().enumerate() {
                let path = &format!("{path}.content.{place}");
                report.require(inner["cache_control"].is_null(), "H24", path, "a mark in a result");
                check_block(inner, path, defined, report);
            }
        }
        "tool_reference" => {
            let known = defined.contains(text(&block["tool_name"]));
            report.require(known, "H23", path, "names no defined tool");
        }
        "tool_addition" | "tool_removal" if kind(&block["tool"]) == "tool_reference" => {
            let known = defined.contains(text(&block["tool"]["name"]));
            report.require(known, "H23", path, "names no defined tool");
        }
        "image" | "document" => check_media(block, path, report),
        "browser_state" => check_browser_state(block, path, report),
        _ => {}
    }
    if kind(block).ends_with("tool_use") {
        report.require(block["input"].is_object(), "H7", path, "input is not an object");
    }
    if is_thinking(block) {
        report.require(block["cache_control"].is_null(), "H24", path, "a mark on thinking");
    }
}

fn check_result(result: &Value, path: &str, report: &mut Report) {
    let content = &result["content"];
    let well_formed = content.is_null() || content.is_string() || content.is_array();
    report.require(well_formed, "H7", path, "content is neither a string nor a list");
    let says_both = !result["status"].is_null() && !result["is_error"].is_null();
    report.require(!says_both, "async", path, "both status and is_error");
    if is_failure(result) {
        let blocks = as_blocks(content);
        report.require(!blocks.is_empty(), "H10", path, "an empty error");
        report.require(
            blocks.iter().all(|it| kind(it) == "text"),
            "H11",
            path,
            "media in an error",
        );
    }
}

fn check_media(block: &Value, path: &str, report: &mut Report) {
    let source = &block["source"];
    let data = text(&source["data"]);
    if kind(source) == "text" {
        report.require(!data.is_empty(), "H28", path, "no data");
    }
    if kind(source) == "base64" {
        // Each format's magic number, in base64.
        let matches = match (kind(block), text(&source["media_type"])) {
            ("image", "image/jpeg") => data.starts_with("/9j/"),
            ("image", "image/png") => data.starts_with("iVBORw"),
            ("image", "image/gif") => data.starts_with("R0lG"),
            ("image", "image/webp") => data.starts_with("UklG"),
            ("document", "application/pdf") => data.starts_with("JVBER"),
            _ => false,
        };
        report.require(matches, "H28", path, "the data is empty or not of its media type");
        let fits = kind(block) != "image" || data.len() <= 10 << 20;
        report.require(fits, "H28", path, "an image over 10 MB");
    }
}

fn check_browser_state(state: &Value, path: &str, report: &mut Report) {
    let tabs = list(&state["tabs"]);
    let ids: HashSet<_> = tabs.iter().map(|tab| text(&tab["tab_id"])).collect();
    let active = tabs.iter().filter(|tab| tab["active"] == true).count();
    let is_plain = |field: &str| {
        let breaks = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
        field.chars().count() <= 4096 && !field.contains(breaks)
    };
    let legal = state["tabs"].is_array()
        && tabs.len() <= 100
        && ids.len() == tabs.len()
        && !ids.contains("")
        && active == tabs.len().min(1)
        && tabs
            .iter()
            .all(|tab| ["tab_id", "title", "url"].iter().all(|it| is_plain(text(&tab[it]))))
        && state["state_changes"].as_array().is_none_or(|all| (1..=200).contains(&all.len()));
    report.require(legal, "H21", path, "illegal tabs or state changes");
}

fn check_marks(request: &Value, blocks: Vec<&Value>, report: &mut Report) {
    let ttl = |holder: &Value| {
        let mark = &holder["cache_control"];
        mark.is_object().then(|| mark["ttl"].as_str().unwrap_or("5m").to_owned())
    };
    let mut ttls: Vec<_> = blocks.iter().copied().filter_map(ttl).collect();
    // The automatic mark falls on the last block, and is that block's own mark if it has one.
    match (ttl(request), blocks.last().copied().and_then(ttl)) {
        (Some(automatic), Some(own)) => {
            report.require(
                automatic == own,
                "H24",
                "cache_control",
                "the last block's ttl differs",
            );
        }
        (automatic, _) => ttls.extend(automatic),
    }
    report.require(ttls.len() <= 4, "H24", "cache_control", "more than 4 marks");
    report.require(
        ttls.is_sorted_by_key(|ttl| ttl == "5m"),
        "H24",
        "cache_control",
        "5m before 1h",
    );
}
