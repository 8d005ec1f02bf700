//! Trimming, rewinding, replacing a result, and starting from someone else's history.

use serde_json::json;
use toolturn::{Conversation, ErrorCode, Mark, Stop, host};

use crate::harness::{Host, assert_says, call, options};

/// Three turns, each with seven parallel calls.
fn three_turns() -> Host {
    let mut host = Host::new(json!({}));
    for turn in 0..3 {
        assert_eq!(host.say(&format!("Turn {turn}")).unwrap(), Mark(turn));
        let calls: Vec<_> = (0..7)
            .map(|n| call(if n < 6 { "read" } else { "nope" }, &format!("c{turn}{n}")))
            .collect();
        host.reply(json!({"thinking": "Hm.", "calls": calls}));
        host.calls().into_iter().for_each(|call| host.answer(call, "ok").unwrap());
        host.reply(json!({"thinking": "So.", "text": "Done."}));
        host.done();
    }
    host
}

#[test]
fn trim_cuts_between_turns_and_strips_thinking_once() {
    let mut host = three_turns();
    assert!(!host.trim(3, Some("Unused.")).unwrap() && host.messages().contains("thinking"));
    assert!(host.trim(2, Some("Earlier, we read.")).unwrap());
    let history = host.history();
    assert_eq!(
        (history.len(), &history[0]["content"], &history[1]["content"]),
        (9, &json!("Earlier, we read."), &json!("Turn 1"))
    );
    assert!(!host.messages().contains("thinking"));
    assert_eq!(host.say("Turn 3").unwrap(), Mark(3));
    host.exchange("d", "ok");
    host.send();
    assert_eq!(host.messages().matches(r#""type":"thinking""#).count(), 1);
}

#[test]
fn trimming_to_nothing_keeps_the_prompt_and_the_latest_exchange_of_an_unfinished_turn() {
    let mut host = three_turns();
    host.say("Long task").unwrap();
    ["a", "b", "c"].into_iter().for_each(|id| host.exchange(id, id));
    host.trim(0, None).unwrap();
    let messages = &host.send()["messages"];
    assert_eq!(
        (&messages[0]["content"], &messages[2]["content"][0]["content"], &messages[3]),
        (&json!("Long task"), &json!("c"), &json!(null))
    );
}

#[test]
fn rewind_reports_the_calls_that_ran() {
    let mut host = three_turns();
    let mut forgotten = vec![];
    host.rewind(Mark(2), |call| forgotten.push(format!("{}:{}", call.name, call.id))).unwrap();
    assert_eq!(forgotten, (0..6).map(|n| format!("read:c2{n}")).collect::<Vec<_>>());
    assert_eq!(
        (host.history().len(), host.resume().unwrap_err().code()),
        (8, ErrorCode::NeedsMessage)
    );
    assert_eq!(
        host.messages().matches(r#""type":"thinking""#).count(),
        4,
        "earlier thinking is still valid"
    );
    assert_eq!(host.say("Turn 2, edited").unwrap(), Mark(2));
    host.send();
}

#[test]
fn a_rejected_block_is_located_and_can_be_replaced() {
    let mut host = three_turns();
    host.say("More").unwrap();
    host.reply(json!({"status": 400, "error": "messages.6.content.3.tool_result.content.0.image: too large"}));
    assert_eq!(host.done(), Stop::Error);
    let location = host.failure().unwrap().location.unwrap();
    assert_eq!(
        (location.message, location.block, location.call_id, location.mark),
        (6, Some(3), Some("c13"), Some(Mark(1)))
    );
    for id in ["c13", "c10"] {
        host.replace_result(id, "Removed.").unwrap();
    }
    host.resume().unwrap();
    let messages = &host.send()["messages"];
    assert_eq!(
        [0, 3, 4].map(|n| &messages[6]["content"][n]["content"]),
        ["Removed.", "Removed.", "ok"]
    );
    assert_eq!([5, 7].map(|n| &messages[n]["content"][0]["type"]), ["thinking", "text"]);
}

#[test]
fn a_new_system_prompt_waits_for_the_next_turn_also_across_a_restore() {
    let mut host = Host::asked(json!({"system": "Old"}));
    host.exchange("a", "ok");
    let mut host = host.restored(options(json!({"system": "New"})));
    host.reply(json!("Done."));
    assert!(host.requests[0].contains("Old") && host.requests[0].contains("thinking"));
    host.done();
    host.say("Next").unwrap();
    host.send();
    assert!(host.requests[1].contains("New") && !host.requests[1].contains("thinking"));
}

#[test]
fn a_small_buffer_talks_on_by_trimming_between_turns_and_within_one() {
    for turn_length in [3, 1000] {
        let mut host = Host::borrowed(json!({"on_full": "trim", "max_turns": 2000}), 4096);
        for n in 0..300 {
            if n % turn_length == 0 {
                host.say(&format!("Task {n}")).unwrap();
            }
            host.exchange(&format!("c{n}"), &"x".repeat(n * 37 % 1500));
            if (n + 1) % turn_length == 0 {
                host.reply(json!("Done."));
                assert_eq!(host.done(), Stop::EndTurn);
            }
        }
        assert_says(&host.history()[0]["content"], "Task");
        assert!(host.events_of("call_result").iter().all(|event| event["cut"] == false));
    }
}

#[test]
fn a_full_context_window_is_trimmed_if_that_is_wanted() {
    let mut host = three_turns();
    host.configure(options(json!({"on_full": "trim"}))).unwrap();
    host.say("More").unwrap();
    let too_long = json!({"status": 400, "error": "prompt is too long: 9 tokens > 8 maximum"});
    (0..3).for_each(|_| host.reply(&too_long));
    assert_eq!((host.done(), host.history().len()), (Stop::ContextWindow, 1));
}

#[test]
fn one_exchange_larger_than_the_buffer_stops_with_the_size_needed() {
    let mut host = Host::borrowed(json!({"on_full": "trim"}), 2048);
    host.say("Think hard.").unwrap();
    host.reply(json!({"thinking": "x".repeat(3000), "text": "So."}));
    assert_eq!(host.done(), Stop::OutOfSpace);
    assert!(host.failure().unwrap().needed.unwrap() > 2048);
    host.say("Think less.").unwrap();
    host.reply(json!("So."));
    assert_eq!(host.done(), Stop::EndTurn);
}

#[test]
fn an_imported_history_is_repaired_by_the_facade_and_only_checked_by_the_machine() {
    let call = json!({"type": "tool_use", "id": "a", "name": "write", "input": {}});
    let open = json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": [call]}]);
    let import = |messages: &serde_json::Value| {
        Conversation::new(options(json!({}))).unwrap().import(format!("{messages:#}").as_bytes())
    };
    let mut host = Host::of(import(&open).unwrap());
    host.resume().unwrap();
    assert_says(&host.sent_results()[0]["content"], "Interrupted");

    let twice = json!([open[0], {"role": "assistant", "content": [call, call]}, open[0]]);
    assert_eq!(import(&twice).unwrap_err().code(), ErrorCode::BadHistory);
    let config = host::Config::from_json(r#"{"model":"m"}"#).unwrap();
    let repaired =
        host::Conversation::from_messages(&config, twice.to_string().as_bytes()).unwrap();
    assert_eq!(toolturn::check(repaired.messages().as_bytes()).unwrap().len(), 0);
}

#[test]
fn a_message_goes_before_the_system_message_that_an_imported_history_ends_in() {
    let history =
        json!([{"role": "user", "content": "1"}, {"role": "system", "content": "Be brief."}]);
    let empty = Conversation::new(options(json!({}))).unwrap();
    let mut host = Host::of(empty.import(history.to_string().as_bytes()).unwrap());
    host.say("2").unwrap();
    host.reply(json!("Yes."));
    host.say("3").unwrap();
    let request = host.send();
    let roles: Vec<_> =
        request["messages"].as_array().unwrap().iter().map(|it| &it["role"]).collect();
    assert_eq!(roles, ["user", "user", "system", "assistant", "user"]);
}
