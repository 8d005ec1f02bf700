//! What is kept of a reply, and what may run.

use serde_json::json;
use toolturn::{FailureKind, Stop};

use crate::harness::{Host, JSON, assert_says, call};

#[test]
fn the_turn_goes_back_byte_for_byte() {
    let blocks = r#"{"signature":"s","type":"thinking","thinking":" Hm.\n"},{"type":"tool_use","id":"a","name":"read","input":{"b":1.50,"a":18446744073709551616,"\u00e9":[ ]},"caller":{"type":"direct"}},{"type":"thinking","thinking":"","signature":"t"},{"type":"novelty","x":null},{"type":"tool_use","id":"b","name":"read","input":{}}"#;
    let mut host = Host::asked(json!({}));
    host.raw(200, JSON, format!(r#"{{"content":[{blocks}],"stop_reason":"tool_use"}}"#));
    let mut host = host.restored(host.options().clone());
    host.calls().into_iter().for_each(|call| host.answer(call, "ok").unwrap());
    host.send();
    assert!(host.requests[0].contains(&format!(r#"{{"role":"assistant","content":[{blocks}]}}"#)));
}

#[test]
fn streamed_thinking_keeps_its_white_space() {
    let mut host = Host::asked(json!({}));
    host.reply(json!({"thinking": "\n Hm. \n", "text": "Yes."}));
    assert_eq!(host.history()[1]["content"][0]["thinking"], "\n Hm. \n");
}

#[test]
fn the_same_id_twice_in_a_reply_runs_nothing() {
    for stream in [true, false] {
        let mut host = Host::asked(json!({"max_retries": 0, "stream": stream}));
        host.exchange("http_request", "ok");
        host.reply(json!({"calls": [call("read", "http_request"), call("write", "http_request")]}));
        assert_eq!(host.done(), Stop::Error);
        assert_eq!(host.failure().unwrap().kind, FailureKind::MalformedReply);
        assert_eq!(host.history().len(), 3);
    }
}

#[test]
fn a_call_may_not_share_its_id_with_one_of_the_servers() {
    let block = |kind| json!({"type": kind, "id": "a", "name": "read", "input": {}});
    let reply = json!({"content": [block("server_tool_use"), block("tool_use")], "stop_reason": "tool_use"});
    let mut host = Host::asked(json!({"max_retries": 0}));
    host.raw(200, JSON, reply.to_string());
    assert_eq!(
        (host.done(), host.failure().unwrap().kind),
        (Stop::Error, FailureKind::MalformedReply)
    );
}

#[test]
fn a_repeated_missing_or_illegal_id_is_replaced_in_call_and_result() {
    let mut host = Host::asked(json!({}));
    host.exchange("a", "ok");
    host.reply(
        json!({"calls": [call("read", "a"), call("read", ""), call("read", "functions.read:0")]}),
    );
    host.calls().into_iter().for_each(|call| host.answer(call, "ok").unwrap());
    let results = host.sent_results();
    let ids: Vec<_> = results.iter().map(|result| &result["tool_use_id"]).collect();
    assert_eq!(ids, ["tt1000002", "tt1000003", "tt1000004"]);
    assert_eq!(host.events_of("call_start")[1]["id"], "tt1000002");
}

#[test]
fn the_ids_of_a_failed_attempt_are_free_again() {
    let mut host = Host::asked(json!({}));
    host.reply(json!({"calls": [call("read", "a")], "fault": "drop", "after": 4}));
    host.exchange("a", "ok");
    assert_eq!(host.sent_results()[0]["tool_use_id"], "a");
}

#[test]
fn blank_text_stays_in_the_text_but_not_in_the_replay() {
    for stream in [true, false] {
        let mut host = Host::asked(json!({"stream": stream}));
        let texts = ["", "One", "\n\n", "two"].map(|text| json!({"type": "text", "text": text}));
        host.reply(json!({"thinking": "", "content": texts}));
        assert_eq!(
            (host.done(), host.text(), host.shown("text")),
            (Stop::EndTurn, "One\n\ntwo".into(), "One\n\ntwo".into())
        );
        let kept = &host.history()[1]["content"];
        assert_eq!(
            (&kept[0]["thinking"], &kept[1], &kept[2], &kept[3]),
            (&json!(""), &texts[1], &texts[3], &json!(null))
        );
    }
}

#[test]
fn an_empty_reply_is_an_answer_and_is_not_stored() {
    let mut host = Host::asked(json!({}));
    host.exchange("a", "ok");
    host.reply(json!({}));
    assert_eq!((host.done(), host.text()), (Stop::EndTurn, String::new()));
    host.say("Go on.").unwrap();
    assert_eq!(host.send()["messages"].as_array().unwrap().len(), 4);
}

#[test]
fn a_cut_or_refused_reply_with_calls_is_dropped_whole() {
    let endings = [
        ("max_tokens", Stop::MaxTokens),
        ("model_context_window_exceeded", Stop::ContextWindow),
        ("refusal", Stop::Refusal),
        ("server_timeout", Stop::Other),
    ];
    for ((reason, stop), stream) in
        endings.into_iter().flat_map(|ending| [(ending, true), (ending, false)])
    {
        let mut host = Host::asked(json!({"stream": stream}));
        let cut = json!({"name": "write", "input": r#"{"path":"/a/b"#});
        host.reply(
            json!({"text": "Writing.", "calls": [call("read", "a"), cut], "stop_reason": reason}),
        );
        assert_eq!((host.done(), host.text(), host.history().len()), (stop, "Writing.".into(), 1));
        assert_eq!((host.pending().count(), host.events_of("discard").len()), (0, 1));
        assert!(host.usage().output_tokens > 0);
        host.resume().unwrap();
        host.send();
    }
}

#[test]
fn a_cut_reply_with_no_call_is_kept_less_what_is_unfinished() {
    let mut host = Host::asked(json!({}));
    let text = json!({"type": "text", "text": "So"});
    let search =
        json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}});
    host.reply(json!({"content": [text, {"type": "thinking", "thinking": "t", "signature": ""}, search], "stop_reason": "max_tokens"}));
    assert_eq!((host.done(), &host.history()[1]["content"]), (Stop::MaxTokens, &json!([text])));
    host.say("Go on.").unwrap();
    host.send();
}

#[test]
fn calls_under_any_other_stop_reason_are_closed_and_never_run() {
    for (reason, stop) in [
        ("end_turn", Stop::EndTurn),
        ("stop_sequence", Stop::StopSequence),
        ("brand_new", Stop::Other),
    ] {
        let mut host = Host::asked(json!({}));
        host.reply(json!({"calls": [call("read", "a")], "stop_reason": reason}));
        assert_eq!(host.done(), stop);
        assert!(host.stop_reason().is(reason));
        host.say("And?").unwrap();
        assert_says(&host.sent_results()[0]["content"], "never started");
    }
}

#[test]
fn a_broken_strict_schema_is_retried_a_bounded_number_of_times() {
    let mut host = Host::asked(json!({"max_retries": 1}));
    for _ in 0..2 {
        host.reply(
            json!({"calls": [call("read", "a")], "stop_reason": "schema_enforcement_failed"}),
        );
    }
    assert_eq!(
        (host.done(), host.failure().unwrap().kind),
        (Stop::Error, FailureKind::SchemaEnforcement)
    );
}

fn searching() -> (Host, serde_json::Value, serde_json::Value) {
    let tools = json!([crate::harness::tool("read", json!({})), {"server": {"type": "advisor_20260301", "name": "advisor"}}]);
    let ask =
        json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "advisor", "input": {}});
    let result = json!({"type": "advisor_tool_result", "tool_use_id": "srvtoolu_1", "content": {}});
    (Host::asked(json!({"tools": tools, "max_turns": 3})), ask, result)
}

#[test]
fn a_paused_turn_is_sent_again_under_the_cap_and_finished_before_any_new_message() {
    let (mut host, ask, result) = searching();
    host.reply(json!({"content": [ask], "stop_reason": "pause_turn"}));
    for _ in 0..2 {
        host.reply(json!({"text": "Still working. ", "stop_reason": "pause_turn"}));
    }
    assert_eq!(host.done(), Stop::MaxTurns);
    host.say("Well?").unwrap();
    host.reply(json!({"content": [result], "text": "Here."}));
    assert!(!host.requests[3].contains("Well?"));
    assert_eq!(host.send()["messages"][5]["content"], "Well?");
}

#[test]
fn a_server_call_beside_a_client_call_is_never_answered_and_holds_back_user_text() {
    let (mut host, ask, result) = searching();
    host.reply(json!({"content": [ask], "calls": [call("read", "a")]}));
    let calls = host.calls();
    host.say("Also this.").unwrap();
    host.answer(calls[0], "ok").unwrap();
    host.reply(json!({"content": [result], "calls": [call("read", "b")]}));
    assert_eq!(host.last_request()["messages"][2]["content"].as_array().unwrap().len(), 1);
    let calls = host.calls();
    host.answer(calls[0], "ok").unwrap();
    assert_eq!(host.send()["messages"][5]["content"], "Also this.");
}

#[test]
fn what_a_fallback_voids_is_neither_run_nor_replayed() {
    let mut host = Host::asked(json!({}));
    let (text, fallback) = (
        json!({"type": "text", "text": "Sure"}),
        json!({"type": "fallback", "to": {"model": "n"}}),
    );
    let void = json!({"type": "tool_use", "id": "a", "name": "write", "input": {}});
    host.reply(
        json!({"thinking": "t", "content": [text, void, fallback], "calls": [call("read", "b")]}),
    );
    let calls = host.calls();
    assert_eq!((calls.len(), host.call(calls[0]).unwrap().id), (1, "b"));
    assert_eq!(host.history()[1]["content"].as_array().unwrap()[..2], [text, fallback]);
}

#[test]
fn invalid_utf8_and_lone_surrogates_become_replacement_characters() {
    let mut host = Host::asked(json!({}));
    let reply = b"{\"content\":[{\"type\":\"text\",\"text\":\"a\xff\\ud83d \\ud83d\\ude00 \\\\ud83d\"},{\"type\":\"tool_use\",\"id\":\"a\",\"name\":\"read\",\"input\":{\"k\":\"\\udc00\"}}],\"stop_reason\":\"tool_use\"}";
    host.raw(200, JSON, reply);
    assert_eq!(host.text(), "a\u{fffd}\u{fffd} 😀 \\ud83d");
    let calls = host.calls();
    assert_eq!(host.call(calls[0]).unwrap().input, "{\"k\":\"\u{fffd}\"}");
    host.answer(calls[0], &[toolturn::Content::Block(r#"{"type":"text","text":"\ud83d"}"#)])
        .unwrap();
    assert_eq!(host.sent_results()[0]["content"][0]["text"], "\u{fffd}");
}
