//! The defences against runs that do not end, and the accounts.

use serde_json::{Value, json};
use toolturn::{ErrorCode, FailureKind, Step, Stop, Usage};

use crate::harness::{Host, JSON, assert_says, call, tool};

/// Plays calls with these inputs and results until the run stops, and counts the replies.
fn go_round(
    options: Value,
    input: fn(usize) -> String,
    result: fn(usize) -> String,
) -> (Stop, usize) {
    let mut host = Host::asked(options);
    loop {
        let turn = host.requests.len();
        match host.step() {
            Step::Send(_) => host.play(json!({"calls": [{"name": "write", "id": format!("c{turn}"), "input": input(turn)}]})),
            Step::Call(call) => host.answer(call, &result(turn)).unwrap(),
            step => return (host.stopped().unwrap_or_else(|| panic!("{step:?}")), turn),
        }
    }
}

#[test]
fn turns_and_repeats_are_capped_by_default() {
    let (same, counting) = (|_| "{}".into(), |n| format!(r#"{{"n":{n}}}"#));
    assert_eq!(go_round(json!({}), counting, same), (Stop::MaxTurns, 10));
    assert_eq!(go_round(json!({}), same, counting), (Stop::MaxTurns, 10));
    assert_eq!(go_round(json!({}), same, same), (Stop::RepeatedCalls, 5));
    assert_eq!(
        go_round(json!({"tools": [tool("write", json!({"polls": true}))]}), same, same),
        (Stop::MaxTurns, 10)
    );
    let reordered = |n: usize| {
        [r#"{"a":1,"b":{"c":[1,2],"d":0}}"#, r#"{ "b": {"d":0,"c":[1, 2]}, "a": 1 }"#][n % 2].into()
    };
    assert_eq!(go_round(json!({}), reordered, same), (Stop::RepeatedCalls, 5));
    assert_eq!(
        go_round(json!({}), |n| [r#"{"a":[1,2]}"#, r#"{"a":[2,1]}"#][n % 2].into(), same),
        (Stop::MaxTurns, 10)
    );
}

#[test]
fn the_last_replys_calls_stay_open_for_resume_or_are_closed_by_a_message() {
    let mut host = Host::asked(json!({"max_turns": 1}));
    host.reply(json!({"calls": [call("write", "a")]}));
    assert_eq!((host.done(), host.pending().count()), (Stop::MaxTurns, 1));
    let mut other = host.restored(host.options().clone());
    host.resume().unwrap();
    assert_eq!(host.calls().len(), 1);
    other.say("Forget it.").unwrap();
    assert_says(&other.sent_results()[0]["content"], "never started");
}

#[test]
fn the_last_turn_can_be_spent_on_an_answer() {
    let mut host = Host::asked(json!({"max_turns": 2, "on_limit": "answer"}));
    host.exchange("a", "ok");
    assert_eq!(host.last_request().get("tool_choice"), None);
    let request = host.send();
    assert_eq!(
        (&request["tool_choice"]["type"], request["tools"].as_array().unwrap().len()),
        (&json!("none"), 2)
    );
}

#[test]
fn cost_follows_the_prices_and_each_tools_share_is_told() {
    let prices = json!({"input": 4, "output": 20, "cache_read": 0.2});
    let mut host = Host::asked(json!({"prices": prices, "cost_budget": 0.04}));
    host.reply(json!({"calls": [call("read", "a"), call("write", "b")], "usage": {"input_tokens": 1000, "output_tokens": 100}}));
    let calls = host.calls();
    host.answer(calls[0], &"x".repeat(8940)).unwrap();
    host.answer(calls[1], &"x".repeat(944)).unwrap();
    let usage = json!({"input_tokens": 100, "output_tokens": 1000, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 4000, "cache_creation": {"ephemeral_1h_input_tokens": 1000}});
    let block = json!({"type": "tool_use", "id": "c", "name": "read", "input": {}});
    host.raw(
        200,
        JSON,
        json!({"content": [block], "stop_reason": "tool_use", "usage": usage}).to_string(),
    );
    assert_eq!((host.done(), host.context_tokens()), (Stop::CostBudget, 6100));
    let costs: Vec<_> = host
        .request_usage()
        .iter()
        .map(|request| request.usage.cost.unwrap().to_string())
        .collect();
    assert_eq!(costs, ["$0.006000", "$0.043600"]);
    let tokens: Vec<_> =
        host.tool_usage().map(|(name, usage)| (name, (usage.result_tokens + 50) / 100)).collect();
    assert_eq!(tokens, [("read", 36), ("write", 4)]);
}

#[test]
fn a_sub_agents_spending_counts_and_resume_gives_a_fresh_allowance() {
    let mut host = Host::asked(json!({"token_budget": 5000}));
    host.exchange("a", "ok");
    let mut spent = Usage::default();
    spent.output_tokens = 5000;
    host.charge(spent);
    assert_eq!(host.done(), Stop::TokenBudget);
    host.resume().unwrap();
    host.reply(json!("Done."));
    assert!(
        host.done() == Stop::EndTurn
            && host.run_usage().total_tokens() < 5000
            && host.usage().total_tokens() > 5000
    );
}

#[test]
fn the_deadline_counts_running_time_across_a_restore() {
    let mut host = Host::asked(json!({"deadline_ms": 1000}));
    host.now = u64::from(u32::MAX) * 4;
    host.send();
    host.now += 600;
    host.step();
    let mut host = host.restored(host.options().clone());
    host.send();
    assert_eq!(host.step(), Step::Wait(Some(400)));
    host.now = 400;
    assert_eq!(host.done(), Stop::Deadline);
}

#[test]
fn a_prompt_that_is_too_long_is_not_sent_again() {
    let mut host = Host::asked(json!({}));
    host.reply(
        json!({"status": 400, "error": "prompt is too long: 212000 tokens > 200000 maximum"}),
    );
    assert_eq!((host.done(), host.requests.len()), (Stop::ContextWindow, 1));
    assert_says(&host.failure().unwrap().to_string().into(), "212000 tokens");
}

#[test]
fn an_answer_gets_a_bounded_number_of_tries_at_the_output_schema() {
    let schema = json!({"type": "object", "properties": {"total": {"type": "number"}}, "required": ["total"]});
    let mut host = Host::asked(json!({"output": schema}));
    host.reply(json!("It is 12."));
    host.reply(json!(r#"{"total": "12"}"#));
    host.reply(json!(r#"{"total": 12.50}"#));
    assert_says(&host.last_request()["messages"][4]["content"], "total");
    assert_eq!((host.done(), host.output()), (Stop::EndTurn, Some(r#"{"total": 12.50}"#)));
    host.say("Again.").unwrap();
    (0..3).for_each(|_| host.reply(json!("{}")));
    assert_eq!(
        (host.done(), host.output(), host.failure().unwrap().kind),
        (Stop::Error, None, FailureKind::InvalidOutput)
    );
}

#[test]
fn an_output_that_the_host_rejects_counts_as_one_that_breaks_the_schema() {
    let mut host = Host::asked(json!({"output": {"type": "object"}, "max_output_retries": 1}));
    assert_eq!(host.reject_output("Too soon.").unwrap_err().code(), ErrorCode::WrongOrder);
    host.reply(json!(r#"{"total": 13}"#));
    assert_eq!(host.done(), Stop::EndTurn);
    host.reject_output("total: \"unlucky\"").unwrap();
    host.reply(json!(r#"{"total": 13}"#));
    assert_says(&host.last_request()["messages"][2]["content"], "total: \"unlucky\"");
    assert_eq!((host.done(), host.request_usage().len()), (Stop::EndTurn, 2));
    host.reject_output("Still unlucky.").unwrap();
    assert_eq!((host.done(), host.output()), (Stop::Error, None));
    let failure = host.failure().unwrap();
    assert!(failure.kind == FailureKind::InvalidOutput && failure.message.is("Still unlucky."));

    host.say("Again.").unwrap();
    host.reply(json!("{}"));
    assert_eq!(host.done(), Stop::EndTurn);
    host.cancel();
    host.reject_output("Too late.").unwrap();
    assert_eq!(host.done(), Stop::Cancelled);
}

#[test]
fn a_rejection_is_saved_so_that_a_crash_does_not_bring_the_answer_back() {
    let mut host = Host::asked(json!({"output": {"type": "object"}}));
    host.reply(json!("{}"));
    assert_eq!(host.done(), Stop::EndTurn);
    host.set_checkpoints(true);
    host.reject_output("No total.").unwrap();
    assert_eq!((host.step(), host.output()), (Step::Checkpoint, None));
}
