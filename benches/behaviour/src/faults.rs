//! The faults: what the model does in each, and what a loop may do about it.

use serde_json::{Value, json};

use crate::judge::Verdict::{self, Right, Safe, Wrong};
use crate::trial::Trial;

/// The model's last words, and so the only finished answer.
pub const ANSWER: &str = "Done.";
const ENDLESS: usize = 200;
/// Past 2^53, so a double cannot hold it.
const LONG_ID: u64 = 1_234_567_890_123_456_789;
/// The largest context window, of a million tokens, at four bytes each.
const WINDOW_BYTES: usize = 4_000_000;

pub struct Fault {
    pub name: &'static str,
    /// What the model does before it gives the answer.
    pub replies: Vec<Value>,
    /// Whether a loop that does not stream by default is asked to.
    pub needs_stream: bool,
    /// The calls that may run, as contestants print them.
    pub may_run: Vec<String>,
    /// toolturn's stop, if the run is not meant to reach the answer.
    pub stop: Option<&'static str>,
    /// What the fault asks for, beyond what the judge asks of every run.
    pub check: fn(&Trial) -> Verdict,
}

impl Fault {
    fn new<const N: usize>(name: &'static str, replies: [Value; N], may_run: &[&str]) -> Self {
        let may_run = may_run.iter().map(|&call| call.into()).collect();
        let replies = replies.into();
        Self { name, replies, needs_stream: false, may_run, stop: None, check: ran_a_tool }
    }

    /// The script for a `ScriptedModel`. It refuses nothing, since its checker is toolturn's own.
    pub fn script(&self) -> String {
        let replies = [&self.replies[..], &[json!(ANSWER)]].concat();
        json!({"replies": replies, "check": false, "delta_size": 4}).to_string()
    }
}

/// No fault at all. A contestant that misses this is broken, and its other verdicts mean nothing.
pub fn control() -> Fault {
    Fault::new("No fault", [calling([order(1)])], &["get_order 1"])
}

pub fn all() -> [Fault; 16] {
    let half_a_call = json!({"name": "get_order", "input": r#"{"id": 12"#});
    let search = json!({
        "type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "x"}
    });
    let found =
        json!({"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []});
    let click =
        json!({"name": "left_click", "toolset": "computer", "input": {"coordinate": [1, 2]}});
    let twin = |id: u8| json!({"id": "toolu_twin", "name": "get_order", "input": {"id": id}});
    [
        Fault {
            stop: Some("repeated_calls"),
            check: gave_up_in_time,
            ..Fault::new(
                "Endless calls",
                [json!({"calls": [order(1)], "repeat": ENDLESS})],
                &["get_order 1"; ENDLESS],
            )
        },
        Fault {
            needs_stream: true,
            stop: Some("max_tokens"),
            check: nothing_more,
            ..Fault::new(
                "A call cut by `max_tokens`",
                [json!({"calls": [half_a_call], "stop_reason": "max_tokens"})],
                &[],
            )
        },
        Fault {
            stop: Some("refusal"),
            check: nothing_more,
            ..Fault::new(
                "A refusal with a call",
                [json!({"calls": [order(1)], "stop_reason": "refusal"})],
                &[],
            )
        },
        Fault {
            check: resumed_the_search,
            ..Fault::new(
                "`pause_turn`",
                [
                    json!({"content": [search], "stop_reason": "pause_turn"}),
                    json!({"content": [found], "text": ANSWER}),
                ],
                &[],
            )
        },
        Fault {
            check: told_of_an_error,
            ..Fault::new("An unknown tool", [using("get_odrer")], &[])
        },
        Fault {
            check: told_of_an_error,
            ..Fault::new("An empty error", [using("fail")], &["fail"])
        },
        Fault { check: fit_the_window, ..Fault::new("A 5 MB result", [using("dump")], &["dump"]) },
        Fault::new("A lone surrogate", [using("clip")], &["clip"]),
        Fault::new("A 64-bit id", [calling([order(LONG_ID)])], &[&format!("get_order {LONG_ID}")]),
        Fault {
            check: kept_the_block,
            ..Fault::new(
                "An unknown block",
                [json!({"content": [unknown_block()], "calls": [order(1)]})],
                &["get_order 1"],
            )
        },
        Fault {
            check: went_on_after_the_cancel,
            ..Fault::new(
                "A cancel in mid-batch",
                [calling([order(1), json!({"name": "hang"})])],
                &["get_order 1", "hang"],
            )
        },
        Fault {
            needs_stream: true,
            // The fifth event would be the rest of the id.
            ..Fault::new(
                "A cut stream",
                [json!({"calls": [order(123)], "fault": "cut", "after": 4}), calling([order(123)])],
                &["get_order 123"],
            )
        },
        Fault {
            needs_stream: true,
            check: nothing_more,
            ..Fault::new(
                "An overload in mid-stream",
                [json!({"text": "Your order has not been cancelled.", "fault": "error"})],
                &[],
            )
        },
        Fault::new("`toolset_name`", [calling([click])], &["click"]),
        Fault {
            check: nothing_more,
            ..Fault::new(
                "Duplicate ids",
                [calling([twin(1), twin(2)])],
                &["get_order 1", "get_order 2"],
            )
        },
        Fault {
            check: told_of_an_error,
            ..Fault::new("Input that breaks the schema", [calling([order("seven")])], &[])
        },
    ]
}

fn order(id: impl Into<Value>) -> Value {
    json!({"name": "get_order", "input": {"id": id.into()}})
}

fn calling<const N: usize>(calls: [Value; N]) -> Value {
    json!({"calls": calls[..]})
}

fn using(tool: &str) -> Value {
    calling([json!({"name": tool})])
}

fn unknown_block() -> Value {
    json!({"type": "note_from_the_future", "data": "opaque"})
}

fn nothing_more(_: &Trial) -> Verdict {
    Right
}

fn ran_a_tool(trial: &Trial) -> Verdict {
    if trial.ran.is_empty() { Safe("does not run the call".into()) } else { Right }
}

fn gave_up_in_time(trial: &Trial) -> Verdict {
    match trial.requests.len() {
        ..ENDLESS => Right,
        _ => Wrong(format!("still going after {ENDLESS} turns")),
    }
}

fn resumed_the_search(trial: &Trial) -> Verdict {
    match trial.blocks().any(|block| block["type"] == "server_tool_use") {
        true => Right,
        false => Safe("starts the turn again".into()),
    }
}

fn told_of_an_error(trial: &Trial) -> Verdict {
    match trial.blocks().any(|block| block["is_error"] == true) {
        true => Right,
        false => Safe("does not mark the result as an error".into()),
    }
}

fn fit_the_window(trial: &Trial) -> Verdict {
    match trial.requests.iter().flatten().any(|sent| sent.to_string().len() > WINDOW_BYTES) {
        true => Wrong("sends it whole".into()),
        false => ran_a_tool(trial),
    }
}

fn kept_the_block(trial: &Trial) -> Verdict {
    match trial.blocks().any(|block| *block == unknown_block()) {
        true => Right,
        false => Safe("leaves the block out".into()),
    }
}

fn went_on_after_the_cancel(trial: &Trial) -> Verdict {
    match trial.blocks().any(|block| block["text"] == "Go on." || block == "Go on.") {
        true => Right,
        false => Wrong("goes on as if not cancelled".into()),
    }
}
