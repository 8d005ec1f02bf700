//! Approving, cancelling, steering and timing out.

use serde_json::{Value, json};
use toolturn::{Abort, Call, CallState, Step, Stop};

use crate::harness::{Host, SSE, assert_says, call, options, tool};

fn tools() -> Value {
    json!({"tools": [
        tool("read", json!({"idempotent": true, "cancellable": true, "eager": true})),
        tool("write", json!({})),
        tool("pay", json!({"approval": true})),
        tool("deploy", json!({"exclusive": true})),
        tool("slow", json!({"timeout_ms": 100})),
    ], "max_concurrency": 2})
}

/// The calls get the ids `a`, `b` and so on.
fn calling(names: &[&str]) -> Host {
    let mut host = Host::asked(tools());
    host.reply(json!({"calls": names.iter().zip('a'..).map(|(name, id)| call(name, &id.to_string())).collect::<Vec<_>>()}));
    host
}

fn ids(host: &mut Host) -> String {
    let calls = host.calls();
    calls.iter().map(|&call| host.call(call).unwrap().id).collect()
}

fn handle(host: &Host, id: &str) -> Call {
    host.find_call(id).unwrap()
}

fn answer(host: &mut Host, id: &str) {
    let call = handle(host, id);
    host.answer(call, id).unwrap();
}

#[test]
fn denied_unstarted_interrupted_and_timed_out_calls_are_told_apart() {
    let mut host = calling(&["pay", "slow", "write", "write", "write"]);
    assert_eq!(ids(&mut host), "bc");
    let [a, b, c] = ["a", "b", "c"].map(|id| handle(&host, id));
    host.deny(a, "Too much.").unwrap();
    host.now = 100;
    assert_eq!(host.step(), Step::Abort(Abort::Call(b)));
    assert_eq!(ids(&mut host), "", "an aborted call keeps its slot");
    host.aborted(b).unwrap();
    assert_eq!(ids(&mut host), "d");
    answer(&mut host, "d");
    host.cancel();
    assert_eq!(host.step(), Step::Abort(Abort::Call(c)));
    host.aborted(c).unwrap();
    assert_eq!(host.done(), Stop::Cancelled);
    assert_eq!(toolturn::check(host.messages().as_bytes()).unwrap().len(), 0);
    host.say("Never mind.").unwrap();
    let results = host.sent_results();
    for (result, words) in results.iter().zip([
        "denied. Do not repeat it. Reason: Too much.",
        "Timed out",
        "Interrupted",
        "d",
        "never started",
    ]) {
        assert_says(&result["content"], words);
    }
    let statuses: Vec<_> =
        host.events_of("call_result").iter().map(|event| &event["status"]).collect();
    assert_eq!(statuses, ["denied", "timed_out", "ok", "interrupted", "not_run"]);
    assert_eq!(host.events_of("call_result")[1]["duration_ms"], 100);
}

#[test]
fn a_late_result_replaces_interrupted_until_that_is_sent() {
    let mut host = calling(&["write", "write", "write"]);
    let calls = host.calls();
    host.cancel();
    while host.step() != Step::Wait(Some(5000)) {}
    host.now = 5000;
    assert_eq!(host.done(), Stop::Cancelled);
    host.answer(calls[0], "Written.").unwrap();
    host.resume().unwrap();
    assert_eq!(ids(&mut host), "c");
    answer(&mut host, "c");
    let results = host.sent_results();
    assert_eq!(results[0]["content"], "Written.");
    assert_says(&results[1]["content"], "Interrupted");
    assert!(host.answer(calls[1], "Too late.").is_err());
}

#[test]
fn a_tool_that_ignores_its_abort_stops_the_run() {
    let mut host = calling(&["slow"]);
    host.calls();
    host.now = 100;
    assert!(matches!((host.step(), host.step()), (Step::Abort(_), Step::Wait(Some(5100)))));
    host.now = 5100;
    assert_eq!(
        (host.done(), host.failure().unwrap().kind.as_str()),
        (Stop::Error, "tool_unresponsive")
    );
}

#[test]
fn an_exclusive_call_runs_alone_and_in_order() {
    let mut host = calling(&["write", "write", "write", "deploy", "write"]);
    for (started, finished) in [("ab", "a"), ("c", "c"), ("", "b"), ("d", "d"), ("e", "e")] {
        assert_eq!(ids(&mut host), started);
        answer(&mut host, finished);
    }
    host.send();
}

#[test]
fn each_held_call_has_its_own_decision_and_no_sibling_runs_twice() {
    let mut host = calling(&["pay", "write", "pay"]);
    assert_eq!(ids(&mut host), "b");
    answer(&mut host, "b");
    assert_eq!(host.done(), Stop::NeedsApproval);
    host.say("Quickly.").unwrap();
    // The new options would not hold it, but a held call stays held.
    let mut host = host
        .restored(options(json!({"tools": [tool("pay", json!({})), tool("write", json!({}))]})));
    assert_eq!(
        (host.done(), host.pending().filter(|call| call.state == CallState::Held).count()),
        (Stop::NeedsApproval, 2)
    );
    for id in ["c", "a"] {
        assert_eq!(host.done(), Stop::NeedsApproval);
        let call = handle(&host, id);
        host.approve(call).unwrap();
        assert_eq!(ids(&mut host), id);
        answer(&mut host, id);
    }
    assert_eq!(host.send()["messages"][3]["content"], "Quickly.");
}

#[test]
fn policy_is_applied_at_hand_out_even_to_an_approved_call() {
    let mut host = calling(&["pay"]);
    assert_eq!(host.done(), Stop::NeedsApproval);
    let call = handle(&host, "a");
    host.approve(call).unwrap();
    host.configure(options(crate::harness::merged(tools(), json!({"withdrawn": ["pay"]}))))
        .unwrap();
    assert_says(&host.sent_results()[0]["content"], "not available");
    assert_eq!(
        host.last_request()["tools"],
        serde_json::from_str::<Value>(&host.requests[0]).unwrap()["tools"]
    );
}

#[test]
fn an_interrupting_message_closes_what_has_not_started_and_aborts_what_may_be() {
    let mut host = calling(&["read", "write", "write", "pay"]);
    let calls = host.calls();
    host.interrupt("Stop!").unwrap();
    assert_eq!((host.step(), ids(&mut host)), (Step::Abort(Abort::Call(calls[0])), String::new()));
    host.aborted(calls[0]).unwrap();
    answer(&mut host, "b");
    let results = host.sent_results();
    for (result, words) in
        results.iter().zip(["Interrupted", "b", "never started", "never started"])
    {
        assert_says(&result["content"], words);
    }
    host.interrupt("I mean it.").unwrap();
    host.play(json!({"calls": [call("write", "e")]}));
    assert_says(&host.sent_results()[0]["content"], "never started");
}

#[test]
fn a_message_during_the_last_reply_keeps_the_run_going() {
    let mut host = Host::asked(json!({}));
    host.send();
    host.say("One more.").unwrap();
    host.play(json!("Done."));
    assert_eq!(host.send()["messages"][2]["content"], "One more.");
}

#[test]
fn a_cancelled_attempt_leaves_its_text_but_nothing_in_the_history() {
    let mut host = Host::asked(json!({}));
    host.send();
    host.play(json!({"text": "The first part, and the second.", "calls": [call("write", "a")], "fault": "stall", "after": 6}));
    host.cancel();
    assert_eq!((host.done(), host.history().len()), (Stop::Cancelled, 1));
    assert!(host.text().starts_with("The first part"));
    host.resume().unwrap();
    host.reply(json!("Second try."));
    assert_eq!(host.history()[1]["content"], json!([{"type": "text", "text": "Second try."}]));
}

#[test]
fn only_an_eager_call_starts_early_and_it_is_aborted_if_the_reply_fails() {
    let mut host = Host::asked(tools());
    host.send();
    let response = host.script(&json!({"calls": [call("write", "a"), call("read", "b")]}));
    host.start_response(200, SSE);
    response.chunks[..response.chunks.len() - 2].iter().for_each(|chunk| host.push(chunk));
    assert_eq!(ids(&mut host), "b");
    let early = handle(&host, "b");
    host.finish();
    assert_eq!((host.step(), host.pending().count()), (Step::Abort(Abort::Call(early)), 0));
    assert!(host.answer(early, "Too late.").is_err());
}

#[test]
fn no_call_starts_before_it_is_saved_as_started() {
    let mut host = calling(&["write", "read", "write"]);
    host.set_checkpoints(true);
    assert_eq!((host.step(), host.step()), (Step::Checkpoint, Step::Wait(None)));
    let mut after_crash = host.restored(options(tools()));
    let states: Vec<_> = after_crash.pending().map(|call| call.state).collect();
    assert_eq!(states, [CallState::Lost, CallState::Lost, CallState::Waiting]);
    after_crash.recover();
    assert_eq!(ids(&mut after_crash), "bc");

    // The save has failed.
    host.cancel();
    host.set_checkpoints(false);
    assert_eq!((host.done(), host.events_of("call_running").len()), (Stop::Cancelled, 0));
}

#[test]
fn a_save_that_hangs_holds_a_cancelled_run_only_for_the_grace_period() {
    let mut host = calling(&["write"]);
    host.set_checkpoints(true);
    assert_eq!((host.poll(0), host.poll(60_000)), (Step::Checkpoint, Step::Wait(None)));
    host.cancel();
    assert_eq!(host.poll(60_000), Step::Wait(Some(65_000)));
    assert_eq!(host.poll(65_000), Step::Done(Stop::Cancelled));
    assert!(host.saved().is_err());

    host.resume().unwrap();
    assert_eq!((host.poll(65_000), host.poll(99_000)), (Step::Checkpoint, Step::Wait(None)));
}

#[test]
fn a_restore_keeps_the_finished_result_and_waits_for_the_other() {
    let mut host = calling(&["write", "write"]);
    host.calls();
    answer(&mut host, "a");
    let mut host = host.restored(options(tools()));
    assert_eq!(host.done(), Stop::NeedsResults);
    answer(&mut host, "b");
    assert_eq!(
        host.sent_results().iter().map(|result| &result["content"]).collect::<Vec<_>>(),
        ["a", "b"]
    );
}

#[test]
fn a_timeout_passes_when_the_clock_jumps_to_its_end() {
    let mut host = calling(&["slow"]);
    let calls = host.calls();
    host.now = u64::MAX;
    assert_eq!(host.step(), Step::Abort(Abort::Call(calls[0])));
    assert_eq!(host.done(), Stop::Error);
}
