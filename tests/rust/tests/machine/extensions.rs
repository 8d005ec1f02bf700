//! The rest of the Messages API, and the clouds that serve it.

use serde_json::{Value, json};
use toolturn::{Abort, Content, ErrorCode, Mark, Output, Status, Step, Stop};

use crate::harness::{Host, assert_says, call, merged, options, tool};
use crate::results::PNG;

fn betas(host: &Host) -> &str {
    host.request(host.attempt)
        .unwrap()
        .headers()
        .find(|header| header.0 == "anthropic-beta")
        .unwrap()
        .1
}

fn building() -> (Host, toolturn::Call) {
    let mut host = Host::asked(
        json!({"tools": [tool("build", json!({"background": true})), tool("read", json!({}))]}),
    );
    host.reply(json!({"calls": [call("build", "a")]}));
    assert_eq!(host.last_request()["tools"][2]["type"], "wait_20261101");
    let Step::Call(build) = host.step() else { panic!() };
    assert_eq!(host.sent_results()[0]["status"], "running");
    (host, build)
}

#[test]
fn a_wait_ends_with_the_first_late_result_or_at_its_timeout() {
    let (mut host, build) = building();
    host.play(json!({"calls": [{"name": "wait", "id": "w", "input": {"timeout_seconds": 30}}]}));
    assert_eq!(host.step(), Step::Wait(Some(30_000)));
    host.now = 30_000;
    assert_says(&host.sent_results()[0]["content"], "time is up");
    host.play(json!({"calls": [call("wait", "x")]}));
    assert_eq!(host.step(), Step::Wait(None));
    host.answer(build, "Built.").unwrap();
    let results = host.sent_results();
    assert_eq!(
        (&results[0]["tool_use_id"], &results[1]),
        (&json!("x"), &json!({"type": "tool_result", "tool_use_id": "a", "content": "Built."}))
    );
    assert_eq!(host.answer(build, "Again.").unwrap_err().code(), ErrorCode::UnknownCall);
    assert!(
        host.events_of("call_result")
            .iter()
            .any(|event| event["id"] == "a" && event["status"] == "ok")
    );
}

#[test]
fn a_run_does_not_end_while_a_call_is_open() {
    let (mut host, build) = building();
    host.play(json!("I will tell you when it is built."));
    assert_eq!(host.step(), Step::Wait(None));
    host.answer(build, Output::new("Halfway.", Status::Running)).unwrap();
    host.reply(json!("Nearly there."));
    host.answer(build, Output::error("It broke.")).unwrap();
    host.reply(json!("It broke."));
    assert_eq!(
        (host.done(), host.pending().count(), &host.history()[6]["content"][0]["is_error"]),
        (Stop::EndTurn, 0, &json!(true))
    );
}

#[test]
fn a_background_call_is_aborted_by_a_cancel_and_never_run_again() {
    let (mut host, build) = building();
    let mut crashed = host.restored(host.options().clone());
    crashed.recover();
    assert_says(&crashed.sent_results()[0]["content"], "Interrupted");
    host.cancel();
    assert_eq!([host.step(), host.step()][1], Step::Abort(Abort::Call(build)));
    assert_eq!(host.configure(options(json!({}))).unwrap_err().code(), ErrorCode::BadOption);
}

#[test]
fn a_call_that_goes_on_after_it_was_given_up_ends_once() {
    let mut host = Host::asked(json!({"tools": [tool("build", json!({"background": true}))]}));
    host.reply(json!({"calls": [call("build", "a")]}));
    let Step::Call(build) = host.step() else { panic!("the call starts") };
    host.aborted(build).unwrap();
    host.answer(build, Output::new("Still going.", Status::Running)).unwrap();
    host.answer(build, "Built.").unwrap();
    assert_eq!(host.pending().count(), 0);
    assert_eq!(host.restored(host.options().clone()).sent_results()[0]["content"], "Built.");
}

#[test]
fn running_needs_the_wait_tool() {
    let mut host = Host::asked(json!({}));
    host.reply(json!({"calls": [call("read", "a")]}));
    let calls = host.calls();
    assert_eq!(
        host.answer(calls[0], Output::new("Started.", Status::Running)).unwrap_err().code(),
        ErrorCode::BadContent
    );
}

#[test]
fn a_call_from_code_gets_text_alone_and_the_container() {
    let tools = json!([tool("read", json!({"extra": {"allowed_callers": ["code_execution_20260120"]}})), {"server": {"type": "code_execution_20260120", "name": "code_execution"}}]);
    let mut host = Host::asked(json!({"tools": tools}));
    let code = json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "code_execution", "input": {}});
    let from_code = json!({"type": "tool_use", "id": "a", "name": "read", "input": {}, "caller": {"type": "code_execution_20260120", "tool_id": "srvtoolu_1"}});
    host.reply(
        json!({"content": [code, from_code], "stop_reason": "tool_use", "container": "c_1"}),
    );
    let calls = host.calls();
    host.answer(calls[0], &[Content::Text("7"), PNG]).unwrap();
    assert_says(&host.sent_results()[0]["content"][1]["text"], "left out");
    assert_eq!(host.last_request()["container"], "c_1");
}

#[test]
fn a_search_tool_can_load_a_deferred_one() {
    let mut host = Host::asked(
        json!({"tools": [tool("read", json!({})), tool("rare", json!({"extra": {"defer_loading": true}}))]}),
    );
    host.reply(json!({"calls": [call("read", "a")]}));
    let calls = host.calls();
    let reference = |name| format!(r#"{{"type":"tool_reference","tool_name":"{name}"}}"#);
    assert!(host.answer(calls[0], &[Content::Block(&reference("nope"))]).is_err());
    host.answer(calls[0], &[Content::Block(&reference("rare"))]).unwrap();
    host.reply(json!({"calls": [call("rare", "b")]}));
    assert_eq!(host.calls().len(), 1);
}

#[test]
fn tools_change_in_mid_turn_without_touching_the_prefix() {
    let mut host = Host::asked(json!({"tool_changes": true}));
    host.exchange("a", "ok");
    let changed = options(
        json!({"tool_changes": true, "tools": [tool("read", json!({})), tool("new", json!({}))], "max_retries": 0}),
    );
    host.configure(changed.clone()).unwrap();
    host.reply(json!({"status": 500}));
    host.done();
    host.say("Try again.").unwrap();
    let request = host.send();
    assert_eq!(
        (betas(&host), &request["tools"][1]["name"]),
        ("inline-tools-2026-09-15", &json!("write"))
    );
    let changes = &request["messages"][4]["content"];
    assert_eq!(
        (&changes[0]["tool"]["name"], &changes[1]["tool"]["definition"]["name"]),
        (&json!("write"), &json!("new"))
    );
    host.play(json!({"calls": [call("new", "b"), call("write", "c")]}));
    let mut host = host.restored(changed);
    let [new] = host.calls()[..] else { panic!("only the new tool may run") };
    host.answer(new, "ok").unwrap();
    host.reply(json!("Done."));
    assert!(
        host.requests[0].matches("tool_addition").count() == 1
            && host.requests[0].contains("thinking")
    );
    host.done();
    let refused = host.configure(options(json!({}))).unwrap_err();
    assert_says(&refused.to_string().into(), "`tool_changes` must stay on");
    host.say("Next.").unwrap();
    host.trim(2, None).unwrap();
    assert_eq!(
        (&host.send()["tools"][1]["name"], host.messages().contains("tool_addition")),
        (&json!("new"), false)
    );
}

fn summary(content: Value) -> Value {
    json!({"content": [{"type": "compaction", "content": content, "signature": "s"}], "stop_reason": "compaction"})
}

#[test]
fn a_summary_on_demand_replaces_the_history_and_a_failed_one_does_not() {
    let mut host = Host::asked(json!({"compaction": true, "params": {"stop_sequences": ["x"]}}));
    host.exchange("a", "ok");
    host.compact("Keep the ids.").unwrap();
    assert_eq!(host.say("Meanwhile.").unwrap(), Mark(1));
    let request = host.send();
    assert_eq!(
        (&request["compaction"]["instructions"], request.get("stop_sequences")),
        (&json!("Keep the ids."), None)
    );
    host.play(summary(json!("We read.")));
    host.reply(json!("Done."));
    let sent = host.last_request();
    assert_eq!(
        (
            &sent["messages"][0]["content"][0]["content"],
            &sent["messages"][1]["content"],
            sent.get("compaction")
        ),
        (&json!("We read."), &json!("Meanwhile."), None)
    );
    host.done();
    host.compact("").unwrap();
    host.resume().unwrap();
    host.reply(summary(Value::Null));
    assert_eq!(
        (host.done(), host.history().len(), host.say("More.").unwrap()),
        (Stop::Other, 3, Mark(2))
    );
}

#[test]
fn a_summary_at_a_threshold_is_echoed_and_the_turn_goes_on() {
    let mut host = Host::asked(
        json!({"params": {"context_management": {"edits": [{"type": "compact_20260112"}]}}}),
    );
    host.reply(json!({"content": [{"type": "compaction", "content": "So far."}], "stop_reason": "compaction"}));
    assert_eq!(host.send()["messages"][1]["content"][0]["content"], "So far.");
}

fn cut(reply: Value) -> Value {
    merged(
        reply,
        json!({"stop_reason": "max_tokens", "stop_details": {"resumption": {"type": "available", "token": "t1"}}}),
    )
}

#[test]
fn a_resumed_turn_is_one_message_and_its_calls_run_when_it_ends() {
    let mut host = Host::asked(json!({"resumption": true}));
    host.reply(cut(json!({"text": "One, ", "calls": [call("read", "a")]})));
    assert_eq!(host.last_request()["resumption"], json!({"type": "enabled"}));
    let mut host = host.restored(host.options().clone());
    host.reply(json!({"status": 529}));
    host.reply(json!({"text": "two.", "calls": [call("read", "b")]}));
    let request = host.last_request();
    assert_eq!(
        (&request["resumption"]["token"], &request["messages"][1]["content"][1]["id"]),
        (&json!("t1"), &json!("a"))
    );
    assert_eq!((host.text(), host.shown("text")), ("One, two.".into(), "two.".into()));
    host.calls().into_iter().for_each(|call| host.answer(call, "ok").unwrap());
    assert_eq!(
        (
            host.sent_results().len(),
            host.history().len(),
            host.last_request()["resumption"].get("token")
        ),
        (2, 3, None)
    );
}

#[test]
fn a_refused_token_starts_the_turn_again() {
    let mut host = Host::asked(json!({"resumption": true}));
    host.reply(cut(json!({"calls": [call("write", "a")]})));
    host.reply(json!({"status": 400}));
    host.send();
    assert_eq!(host.requests[2], host.requests[0]);
}

#[test]
fn a_thread_carries_only_what_is_new_and_everything_once_it_is_lost() {
    let mut host = Host::asked(json!({"threads": true, "system": "S", "max_retries": 0}));
    host.exchange("a", "ok");
    assert_eq!(host.last_request()["thread"], json!({"type": "create"}));
    host.reply(json!({"status": 404, "error": {"type": "not_found_error", "message": "Gone.", "details": {"error_code": "thread_not_found"}}}));
    let continued = host.last_request();
    assert!(
        continued["thread"]["previous_message_id"].is_string()
            && continued.get("tools").is_none()
            && continued.get("system").is_none()
    );
    assert_eq!(continued["messages"].as_array().unwrap().len(), 1);
    host.exchange("a", "ok");
    assert_eq!(
        (
            &host.last_request()["thread"]["type"],
            host.last_request()["messages"].as_array().unwrap().len()
        ),
        (&json!("create"), 3)
    );
    assert_eq!(
        host.send()["thread"]["type"],
        "create",
        "the server does not know the id that replaced the repeated one"
    );
}

#[test]
fn each_platform_has_its_path_version_betas_and_cache_default() {
    let cases = [
        (
            "vertex",
            "claude-opus-5-5@1",
            "/publishers/anthropic/models/claude-opus-5-5@1:streamRawPredict",
            json!("2026-10-21"),
            true,
        ),
        (
            "bedrock",
            "us.anthropic.claude-opus-4-7-v1:0",
            "/model/us.anthropic.claude-opus-4-7-v1:0/invoke-with-response-stream",
            json!("2026-10-21"),
            true,
        ),
        (
            "bedrock",
            "anthropic.claude-sonnet-4-20250514",
            "/model/anthropic.claude-sonnet-4-20250514/invoke-with-response-stream",
            json!("bedrock-2023-05-31"),
            false,
        ),
        (
            "bedrock",
            "arn:aws:profile/a?b",
            "/model/arn:aws:profile%2Fa%3Fb/invoke-with-response-stream",
            json!("bedrock-2023-05-31"),
            false,
        ),
        ("bedrock-messages", "claude-opus-5-5", "/anthropic/v1/messages", Value::Null, true),
    ];
    for (platform, model, path, version, is_cached) in cases {
        let mut host =
            Host::asked(json!({"platform": platform, "model": model, "betas": ["a", "b"]}));
        let body = host.send();
        assert_eq!(
            (host.request(host.attempt).unwrap().path(), &body["anthropic_version"]),
            (path, &version)
        );
        assert_eq!(
            (body.get("model").is_some(), body.get("cache_control").is_some()),
            (version.is_null(), is_cached)
        );
        match platform {
            "bedrock" => assert_eq!(
                (&body["anthropic_beta"], body.get("stream")),
                (&json!(["a", "b"]), None)
            ),
            _ => assert_eq!(betas(&host), "a,b"),
        }
    }
}
