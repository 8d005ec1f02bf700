//! The rules that tie results to calls.

use std::collections::HashSet;

use serde_json::Value;

use super::Report;
use super::turns::{Turn, as_blocks};
use crate::{is_server_call, is_server_result, kind, list, text};

type Placed<'a> = (&'a Value, &'a str);

/// The calls that are open at some point in the history.
#[derive(Default)]
struct Open<'a> {
    /// Client calls that the next turn must answer.
    due: Vec<Placed<'a>>,
    /// Client calls whose latest result was `running`.
    running: Vec<&'a Value>,
    server: Vec<Placed<'a>>,
    ids: HashSet<&'a str>,
    answered: HashSet<&'a str>,
}

pub(super) fn check(request: &Value, turns: &[Turn], report: &mut Report) {
    let mut open = Open::default();
    let mut code_waits = false;
    for turn in turns {
        if turn.role == "user" {
            code_waits = open.due.iter().any(|(call, _)| is_programmatic(call));
            open.take_results(request, turn, code_waits, report);
        }
        open.close_due(report);
        if turn.role == "assistant" {
            code_waits = false;
            open.take_calls(turn, report);
        }
    }
    open.close_due(report);

    let container = &request["container"];
    let has_container = container.is_string() || container["id"].is_string();
    report.require(has_container || !code_waits, "H20", "container", "missing while code waits");
    for (call, path) in open.server {
        report.require(is_provided(request, call), "H18", path, "its tool is not in the request");
    }
}

impl<'a> Open<'a> {
    fn close_due(&mut self, report: &mut Report) {
        for (_, path) in self.due.drain(..) {
            report.require(false, "H1", path, "no result in the next turn");
        }
    }

    fn take_calls(&mut self, turn: &'a Turn, report: &mut Report) {
        self.answered.clear();
        for (block, path) in turn.placed_blocks() {
            if kind(block) == "tool_use" || is_server_call(block) {
                report.require(self.ids.insert(text(&block["id"])), "H5", path, "the id is taken");
                let calls = if is_server_call(block) { &mut self.server } else { &mut self.due };
                calls.push((block, path));
            } else if is_server_result(block) {
                let call = take(&mut self.server, |(call, _)| call["id"] == block["tool_use_id"]);
                report.require(call.is_some(), "H17", path, "answers no open server call");
            }
        }
    }

    fn take_results(
        &mut self,
        request: &Value,
        turn: &'a Turn,
        code_waits: bool,
        report: &mut Report,
    ) {
        let mut after_other = false;
        for (block, path) in turn.placed_blocks() {
            if kind(block) != "tool_result" {
                after_other = true;
                report.require(self.server.is_empty(), "H17", path, "a server call is open");
                report.require(!code_waits, "H19", path, "beside a programmatic call's result");
                continue;
            }
            let id = &block["tool_use_id"];
            let due = take(&mut self.due, |(call, _)| call["id"] == *id).map(|(call, _)| call);
            report.require(due.is_none() || !after_other, "H2", path, "follows another block");
            let is_first = self.answered.insert(text(id));
            match due.or_else(|| take(&mut self.running, |call| call["id"] == *id)) {
                Some(call) => {
                    check_result(request, call, block, path, report);
                    self.running.extend((block["status"] == "running").then_some(call));
                }
                None if is_first => report.require(false, "H3", path, "answers no open call"),
                None => report.require(false, "H4", path, "a second result for one call"),
            }
        }
    }
}

fn take<T>(items: &mut Vec<T>, wanted: impl Fn(&T) -> bool) -> Option<T> {
    items.iter().position(wanted).map(|place| items.remove(place))
}

fn check_result(request: &Value, call: &Value, result: &Value, path: &str, report: &mut Report) {
    let content = as_blocks(&result["content"]);
    let holds_only = |kinds: &[&str]| content.iter().all(|block| kinds.contains(&kind(block)));
    report.require(!is_programmatic(call) || holds_only(&["text"]), "H19", path, "not text only");

    let toolset = &call["toolset_name"];
    report.require(result["toolset_name"] == *toolset, "H21", path, "toolset_name differs");
    if toolset.is_string() {
        let states = content.iter().filter(|block| kind(block) == "browser_state").count();
        let fits = holds_only(&["text", "image", "browser_state"])
            && states <= usize::from(toolset == "browser");
        report.require(fits, "H21", path, "content that a toolset's result cannot hold");
        let about_tabs = toolset == "browser"
            && matches!(text(&call["name"]), "new_tab" | "switch_tab" | "close_tab" | "list_tabs");
        if about_tabs && !is_failure(result) {
            report.require((states, content.len()) == (1, 1), "H21", path, "not one browser_state");
        }
    }
    if result["status"] == "running" {
        let can_wait = list(&request["tools"]).iter().any(|tool| kind(tool).starts_with("wait_"));
        report.require(can_wait, "async", path, "the wait tool is not in the request");
        let is_direct = !is_programmatic(call) && toolset.is_null();
        report.require(is_direct, "async", path, "only a direct call to a custom tool can run on");
    }
}

pub(super) fn is_failure(result: &Value) -> bool {
    result["is_error"] == true || result["status"] == "failed"
}

fn is_programmatic(call: &Value) -> bool {
    kind(&call["caller"]).starts_with("code_execution")
}

fn is_provided(request: &Value, call: &Value) -> bool {
    if kind(call) == "mcp_tool_use" {
        return list(&request["mcp_servers"]).iter().any(|it| it["name"] == call["server_name"]);
    }
    // The web tools bring code execution with them, and that has members with names of their own.
    let runs_code = |tool| ["code_execution", "web_"].iter().any(|it| kind(tool).starts_with(it));
    let is_code = text(&call["name"]).ends_with("code_execution");
    list(&request["tools"])
        .iter()
        .any(|it| it["name"] == call["name"] || (is_code && runs_code(it)))
}
