//! Where two features meet: an input that comes at an awkward moment, or an edit beside open work.

use serde_json::json;
use toolturn::{Abort, Content, Conversation, Step, Stop};

use crate::harness::{Host, JSON, SSE, assert_says, call, options, tool};

#[test]
fn the_last_answer_that_breaks_the_output_schema_is_kept_and_billed_once() {
    let mut host = Host::asked(json!({"output": {"type": "object"}, "max_output_retries": 0}));
    host.reply(json!({"text": "No JSON.", "usage": {"output_tokens": 7}}));
    assert_eq!(host.step(), Step::Done(Stop::Error));
    assert_eq!((host.usage().output_tokens, host.history().len()), (7, 2));
    assert_eq!((host.text().as_str(), host.events_of("discard").len()), ("No JSON.", 0));
}

#[test]
fn a_message_while_a_cancelled_tool_is_stopping_closes_the_calls_that_never_started() {
    let mut host = Host::asked(json!({"max_concurrency": 1}));
    host.reply(json!({"calls": [call("read", "a"), call("write", "b")]}));
    let running = host.calls()[0];
    host.cancel();
    host.say("Do not write.").unwrap();
    assert_eq!(host.step(), Step::Abort(Abort::Call(running)));
    host.aborted(running).unwrap();
    assert_eq!(host.done(), Stop::Cancelled);
    host.resume().unwrap();
    assert_says(&host.sent_results()[1]["content"], "never started");
}

/// A host with a whole call of the eager tool `read`, in a reply whose last chunks it also gives.
fn in_mid_reply(changes: serde_json::Value) -> (Host, Vec<u8>) {
    let eager = json!({"tools": [tool("read", json!({"eager": true, "idempotent": true}))]});
    let mut host = Host::asked(crate::harness::merged(eager, changes));
    host.send();
    let chunks = host.script(&json!({"calls": [call("read", "a")]})).chunks;
    let (early, late) = chunks.split_at(chunks.len() - 2);
    host.start_response(200, SSE);
    early.iter().for_each(|chunk| host.push(chunk));
    (host, late.concat())
}

#[test]
fn policy_that_changes_in_mid_reply_applies_to_that_reply() {
    let guarded = json!({"eager": true, "idempotent": true, "approval": true});
    for max_turns in [1, 10] {
        let (mut host, rest) = in_mid_reply(json!({"max_turns": max_turns}));
        host.configure(options(json!({"tools": [tool("read", guarded.clone())]}))).unwrap();
        assert_eq!(host.calls(), []);
        host.push(&rest);
        host.finish();
        assert_eq!(host.done(), Stop::NeedsApproval);
    }
}

#[test]
fn an_eager_call_is_aborted_when_its_reply_spends_the_budget() {
    let (mut host, rest) = in_mid_reply(json!({"token_budget": 1}));
    let early = host.calls()[0];
    host.push(&rest);
    host.finish();
    assert_eq!(host.step(), Step::Abort(Abort::Call(early)));
    host.aborted(early).unwrap();
    assert_eq!(host.done(), Stop::TokenBudget);
}

#[test]
fn a_full_buffer_restores_into_one_of_its_own_size() {
    let calls: Vec<_> = (0..20).map(|n| call("read", &format!("c{n}"))).collect();
    let mut host = Host::asked(json!({}));
    host.reply(json!({"calls": calls}));
    host.cancel();
    let (options, mut buffer) = (options(json!({})), vec![0; host.bytes_used()]);
    let restored =
        Conversation::with_buffer(&options, &mut buffer).unwrap().restore(&host.snapshot());
    assert_eq!(restored.unwrap().messages(), host.messages());
}

#[test]
fn a_forced_choice_outlasts_a_reply_that_is_dropped() {
    let mut host = Host::asked(json!({"tool_choice": "any"}));
    host.reply(json!({"calls": [call("read", "a")], "stop_reason": "max_tokens"}));
    assert_eq!(host.done(), Stop::MaxTokens);
    host.resume().unwrap();
    assert_eq!(host.send()["tool_choice"]["type"], "any");
}

#[test]
fn a_forced_choice_holds_for_an_imported_message() {
    let empty = Conversation::new(options(json!({"tool_choice": "any"}))).unwrap();
    let mut host = Host::of(empty.import(br#"[{"role":"user","content":"Hi"}]"#).unwrap());
    host.resume().unwrap();
    assert_eq!(host.send()["tool_choice"]["type"], "any");
}

#[test]
fn a_run_that_sent_nothing_has_no_output() {
    let mut host = Host::asked(json!({"output": {"type": "object"}}));
    host.reply(json!("{}"));
    host.done();
    host.say("Again.").unwrap();
    host.cancel();
    assert_eq!((host.done(), host.output()), (Stop::Cancelled, None));
}

#[test]
fn a_context_window_that_cuts_a_call_is_trimmed_if_that_is_wanted() {
    let mut host = Host::asked(json!({"on_full": "trim"}));
    host.reply(json!("Hello."));
    host.say("Read.").unwrap();
    let cut = json!({"calls": [call("read", "a")], "stop_reason": "model_context_window_exceeded"});
    host.reply(&cut);
    host.reply(&cut);
    assert_eq!(host.last_request()["messages"], json!([{"role": "user", "content": "Read."}]));
    assert_eq!(host.done(), Stop::ContextWindow);
}

#[test]
fn an_interrupting_message_that_a_pause_holds_back_still_stops_the_calls() {
    let search = json!({"server": {"type": "web_search_20260209", "name": "web_search"}});
    let mut host = Host::asked(json!({"tools": [tool("write", json!({})), search]}));
    host.send();
    host.interrupt("Stop.").unwrap();
    let ask =
        json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}});
    host.play(json!({"content": [ask], "stop_reason": "pause_turn"}));
    let mut host = host.restored(host.options().clone());
    let found =
        json!({"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []});
    host.reply(json!({"content": [found], "calls": [call("write", "a")]}));
    assert_says(&host.sent_results()[0]["content"], "never started");
}

#[test]
fn trimming_never_leaves_a_request_without_messages() {
    let mut host = Host::asked(json!({"compaction": true}));
    host.reply(json!("x".repeat(4000)));
    host.done();
    let size = host.bytes_used() + 600;
    let changes = json!({"compaction": true, "on_full": "trim", "max_history_bytes": size});
    host.configure(options(changes)).unwrap();
    host.compact("").unwrap();
    host.resume().unwrap();
    assert_eq!(host.send()["messages"][0]["content"], "Hi");

    let mut host = Host::new(json!({"on_full": "trim", "max_history_bytes": 4600}));
    host.say(&"x".repeat(4000)).unwrap();
    host.reply(json!({"status": 400}));
    host.done();
    let mark = host.say("Oops.").unwrap();
    host.rewind(mark, |_| {}).unwrap();
    assert_eq!(host.send()["messages"].as_array().unwrap().len(), 1);
}

#[test]
fn media_that_follows_the_results_goes_when_its_result_is_replaced() {
    for (dialect, is_sent) in
        [("anthropic", false), ("anthropic", true), ("openai-chat", false), ("openai-chat", true)]
    {
        let mut host = Host::asked(json!({"dialect": dialect}));
        host.reply(json!({"calls": [call("read", "a"), call("read", "b"), call("read", "c")]}));
        for call in host.calls() {
            let image = [Content::Image { media_type: "image/png", data: b"\x89PNG" }];
            host.answer(call, toolturn::Output::error(&image)).unwrap();
        }
        if is_sent {
            host.reply(json!({"status": 400}));
            host.done();
        }
        for (id, left) in [("b", 2), ("c", 1), ("a", 0)] {
            host.replace_result(id, "No image.").unwrap();
            assert_eq!(host.messages().matches("image/png").count(), left);
            assert!(!host.messages().contains(&format!("of call {id}")));
        }
        host.resume().unwrap();
        host.send();
    }
}

const RARE: Content = Content::Block(r#"{"type":"tool_reference","tool_name":"rare"}"#);

fn with_rare_tool() -> serde_json::Value {
    json!({"tools": [tool("read", json!({})), tool("rare", json!({"extra": {"defer_loading": true}}))]})
}

#[test]
fn a_reference_must_name_a_tool_that_is_already_in_the_request() {
    let mut host = Host::asked(json!({}));
    host.reply(json!({"calls": [call("read", "a")]}));
    let running = host.calls()[0];
    host.configure(options(with_rare_tool())).unwrap();
    assert_eq!(host.answer(running, &[RARE]).unwrap_err().code(), toolturn::ErrorCode::BadContent);
}

#[test]
fn references_to_a_tool_go_when_it_does() {
    for is_sent in [false, true] {
        let mut host = Host::asked(with_rare_tool());
        host.reply(json!({"calls": [call("read", "a"), call("read", "b")]}));
        let calls = host.calls();
        let kept = Content::Block(r#"{"type":"tool_reference","tool_name":"read"}"#);
        host.answer(calls[0], &[RARE, kept]).unwrap();
        host.answer(calls[1], &[RARE]).unwrap();
        if is_sent {
            host.reply(json!("Found."))
        } else {
            host.cancel()
        }
        host.configure(options(json!({}))).unwrap();
        host.say("Go on.").unwrap();
        let results = host.sent_results();
        assert_eq!(results[0]["content"], json!([{"type": "tool_reference", "tool_name": "read"}]));
        assert_eq!(results[1]["content"], json!([]));
    }
}

#[test]
fn a_reply_that_is_only_a_reference_is_not_left_empty() {
    let mut host = Host::asked(with_rare_tool());
    let block = json!({"type": "tool_reference", "tool_name": "rare"});
    host.raw(200, JSON, json!({"content": [block], "stop_reason": "end_turn"}).to_string());
    host.configure(options(json!({}))).unwrap();
    host.say("Go on.").unwrap();
    assert!(matches!(host.poll(0), toolturn::Step::Send(_)));
    assert_eq!(host.history()[1]["content"], json!([block]));
}

#[test]
fn other_servers_words_for_a_full_context_and_an_answer_are_understood() {
    for message in [
        "Input is too long for requested model.",
        "input length and `max_tokens` exceed context limit",
    ] {
        let mut host = Host::asked(json!({}));
        host.raw(400, JSON, json!({"message": message}).to_string());
        assert_eq!(host.done(), Stop::ContextWindow);
    }
    let mut host = Host::asked(json!({"dialect": "openai-chat"}));
    let choice = json!({"message": {"content": "Hello."}, "finish_reason": "eos"});
    host.raw(200, JSON, json!({"choices": [choice]}).to_string());
    assert_eq!(host.done(), Stop::EndTurn);
}

#[test]
fn whole_calls_with_no_id_and_no_index_of_their_own_stay_apart() {
    for index in [json!(null), json!(0)] {
        let mut host = Host::asked(json!({"dialect": "openai-chat"}));
        let chunk = |name: &str, arguments: &str| {
            let call = json!({"index": index, "id": "", "function": {"name": name, "arguments": arguments}});
            format!("data: {}\n\n", json!({"choices": [{"delta": {"tool_calls": [call]}}]}))
        };
        let end = "data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\n\n";
        // The last call repeats its name in each fragment.
        let chunks = [("read", ""), ("write", "{}"), ("write", r#"{"a":"}"#), ("write", r#"{"}"#)];
        host.raw(200, SSE, chunks.map(|(name, arguments)| chunk(name, arguments)).concat() + end);
        let calls = host.calls();
        let inputs =
            calls.iter().map(|&call| host.call(call).unwrap()).map(|call| (call.name, call.input));
        assert_eq!(
            inputs.collect::<Vec<_>>(),
            [("read", "{}"), ("write", "{}"), ("write", r#"{"a":"}{"}"#)]
        );
    }
}

#[test]
fn a_container_that_the_server_rejects_is_reported_and_then_left_out() {
    let mut host = Host::asked(json!({}));
    host.reply(json!({"text": "Ran.", "container": "container_1"}));
    host.say("Again.").unwrap();
    for error in ["max_tokens: too large", "Container container_1 has expired."] {
        host.reply(json!({"status": 400, "error": error}));
        assert_eq!(
            (host.done(), &host.last_request()["container"]),
            (Stop::Error, &json!("container_1"))
        );
        host.resume().unwrap();
    }
    assert_eq!(host.send().get("container"), None);
}

/// A host whose model has answered while a background call runs.
fn waiting_on_a_job() -> (Host, toolturn::Call) {
    let policy = json!({"background": true, "cancellable": true});
    let mut host = Host::asked(json!({"tools": [tool("build", policy)]}));
    host.reply(json!({"calls": [call("build", "a")]}));
    let Step::Call(job) = host.step() else { panic!("no call") };
    host.reply(json!("It has started."));
    assert_eq!(host.step(), Step::Wait(None));
    (host, job)
}

#[test]
fn an_interrupting_message_aborts_a_cancellable_background_call() {
    let (mut host, job) = waiting_on_a_job();
    host.interrupt("Stop.").unwrap();
    assert_eq!(host.step(), Step::Abort(Abort::Call(job)));
    host.aborted(job).unwrap();
    assert_says(&host.sent_results()[0]["content"], "Interrupted");
}

#[test]
fn taking_back_a_queued_message_leaves_the_run_waiting_for_its_background_call() {
    let (mut host, job) = waiting_on_a_job();
    let mark = host.say("Oops.").unwrap();
    host.rewind(mark, |_| {}).unwrap();
    host.answer(job, "Built.").unwrap();
    assert_eq!(host.sent_results()[0]["content"], "Built.");
}

#[test]
fn a_review_does_not_stand_in_for_an_approval_that_later_policy_asks_for() {
    let policy = |approval| json!({"tools": [tool("pay", json!({"approval": approval}))]});
    let mut host = Host::asked(policy("review"));
    host.reply(json!({"calls": [call("pay", "a")]}));
    let Step::Review(call) = host.step() else { panic!("no review") };
    host.approve(call).unwrap();
    let mut host = host.restored(options(policy("always")));
    assert_eq!(host.done(), Stop::NeedsApproval);
    host.approve(call).unwrap();
    assert_eq!(host.calls(), [call]);
}
