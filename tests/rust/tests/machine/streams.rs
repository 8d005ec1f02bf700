//! Streams, whole and broken, and retries.

use serde_json::{Value, json};
use toolturn::{Abort, FailureKind, Step, Stop};
use toolturn_tests::chunks;

use crate::harness::{Host, JSON, SSE, assert_says, call, stream};

fn start() -> Value {
    json!({"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 5, "output_tokens": 1}}})
}

/// The events of a reply of one block.
fn reply(block: Value, deltas: &[Value], reason: &str) -> Vec<Value> {
    let mut events =
        vec![start(), json!({"type": "content_block_start", "index": 0, "content_block": block})];
    events.extend(
        deltas
            .iter()
            .map(|delta| json!({"type": "content_block_delta", "index": 0, "delta": delta})),
    );
    events.push(json!({"type": "content_block_stop", "index": 0}));
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 9}}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn text_reply(pieces: &[&str]) -> Vec<Value> {
    let deltas: Vec<_> =
        pieces.iter().map(|text| json!({"type": "text_delta", "text": text})).collect();
    reply(json!({"type": "text", "text": ""}), &deltas, "end_turn")
}

fn call_reply(pieces: &[&str]) -> Vec<Value> {
    let deltas: Vec<_> = pieces
        .iter()
        .map(|json| json!({"type": "input_json_delta", "partial_json": json}))
        .collect();
    reply(json!({"type": "tool_use", "id": "a", "name": "read", "input": {}}), &deltas, "tool_use")
}

#[test]
fn an_event_of_several_lines_may_be_split_on_a_borrowed_buffer() {
    let body = stream(&text_reply(&["a", "b"])).replace(r#"data: {"#, "data: {\ndata: ");
    let mut host = Host::borrowed(json!({}), 2048);
    host.say("Hi").unwrap();
    host.send();
    host.start_response(200, SSE);
    body.as_bytes().chunks(7).for_each(|chunk| host.push(chunk));
    host.finish();
    assert_eq!((host.done(), host.text()), (Stop::EndTurn, "ab".into()));
}

#[test]
fn every_line_ending_and_chunking_gives_the_same_reply() {
    let plain = stream(&text_reply(&["那", "些 \"a\"", "\n😀", "z"]));
    let multiline = plain.replace(r#","type":"#, ",\ndata:\"type\":");
    let chatty = format!("\u{feff}: hello\n\nevent: ping\ndata: alive\n\n{plain}data: [DONE]\n\n");
    for body in [
        plain.replace('\n', "\r\n"),
        plain.replace('\n', "\r"),
        multiline,
        chatty,
        plain.trim_end().into(),
    ] {
        for pieces in chunks::chunkings(body.as_bytes(), 0..20) {
            let mut host = Host::asked(json!({}));
            host.send();
            host.start_response(200, "Text/Event-Stream; charset=utf-8");
            pieces.iter().for_each(|piece| host.push(piece));
            host.finish();
            assert_eq!(
                (host.done(), host.text()),
                (Stop::EndTurn, "那些 \"a\"\n😀z".into()),
                "{body:?}"
            );
            assert_eq!((host.shown("text"), host.usage().output_tokens), (host.text(), 9));
        }
    }
}

#[test]
fn a_surrogate_pair_that_is_split_between_deltas_is_joined() {
    let split =
        |events: Vec<Value>| stream(&events).replace("HIGH", "\\ud83d").replace("LOW", "\\ude00");
    for pieces in chunks::chunkings(split(text_reply(&["a", "bHIGH", "LOWc"])).as_bytes(), []) {
        let mut host = Host::asked(json!({}));
        host.send();
        host.start_response(200, SSE);
        pieces.iter().for_each(|piece| host.push(piece));
        assert_eq!(host.shown("text"), "ab😀c");
    }
    let mut host = Host::asked(json!({}));
    host.raw(200, SSE, split(call_reply(&[r#"{"k":"HIGH"#, r#"LOW"}"#])));
    let calls = host.calls();
    assert_eq!(
        serde_json::from_str::<Value>(host.call(calls[0]).unwrap().input).unwrap()["k"],
        "😀"
    );
}

#[test]
fn a_call_with_no_input_deltas_or_only_empty_ones_has_an_empty_object() {
    for pieces in [&[][..], &[""], &["", " "]] {
        let mut host = Host::asked(json!({}));
        host.raw(200, SSE, stream(&call_reply(pieces)));
        let calls = host.calls();
        assert_eq!(host.call(calls[0]).unwrap().input, "{}");
    }
}

#[test]
fn input_that_is_no_json_object_is_quoted_back_and_not_run() {
    for input in [r#"{"path":"/a/b"#, "[1]", r#"{"a":1}}"#] {
        let mut host = Host::asked(json!({}));
        host.raw(200, SSE, stream(&call_reply(&[input])));
        let mut host = host.restored(host.options().clone());
        let result = &host.sent_results()[0];
        assert_says(&result["content"], &format!(r#"{{"INVALID_JSON": {}}}"#, json!(input)));
        assert_eq!(
            (&result["is_error"], &host.history()[1]["content"][0]["input"]),
            (&json!(true), &json!({}))
        );
    }
}

#[test]
fn live_input_gives_each_path_its_text_once() {
    let input = r#"{"a\"b": "x\n\ud83d\ude00é", "list": [10, {"k": true}, ["y"]], "z": {}}"#;
    let pieces: Vec<String> = input.chars().map(Into::into).collect();
    let mut host = Host::asked(json!({}));
    host.send();
    host.start_response(200, SSE);
    for event in call_reply(&pieces.iter().map(String::as_str).collect::<Vec<_>>()) {
        host.push(stream(&[event]).as_bytes());
    }
    let mut texts = json!({});
    for event in host.events_of("call_input") {
        let text = &mut texts[event["path"].to_string()];
        *text =
            format!("{}{}", text.as_str().unwrap_or(""), event["text"].as_str().unwrap()).into();
    }
    let expected = json!({r#"["a\"b"]"#: "x\n😀é", r#"["list",0]"#: "10", r#"["list",1,"k"]"#: "true", r#"["list",2,0]"#: "y"});
    assert_eq!(texts, expected);
}

#[test]
fn a_stream_that_is_cut_anywhere_commits_nothing_and_is_retried() {
    let body = stream(&call_reply(&[r#"{"a":"#, "1}"]));
    for end in 0..body.trim_end().len() {
        let mut host = Host::asked(json!({}));
        host.raw(200, SSE, &body[..end]);
        assert_eq!(host.events_of("retry")[0]["error"]["kind"], "cut_stream", "cut at {end}");
        host.send();
        assert_eq!(host.requests[0], host.requests[1]);
    }
}

#[test]
fn a_call_whose_block_never_stops_does_not_run() {
    let mut events = call_reply(&["{}"]);
    events.retain(|event| event["type"] != "content_block_stop");
    let mut host = Host::asked(json!({"max_retries": 0}));
    host.raw(200, SSE, stream(&events));
    assert_eq!(
        (host.done(), host.failure().unwrap().kind),
        (Stop::Error, FailureKind::MalformedReply)
    );
}

#[test]
fn an_error_in_mid_stream_voids_the_attempt_and_its_usage_still_counts() {
    let mut host = Host::asked(json!({}));
    let usage = json!({"input_tokens": 100});
    host.reply(json!({"text": "First try, at some length.", "calls": [call("write", "a")], "fault": "error", "usage": usage}));
    assert_eq!(host.step(), Step::Abort(Abort::Attempt(host.attempt)));
    let kinds: Vec<_> = host.events.iter().rev().take(2).map(|event| &event["type"]).collect();
    assert_eq!(
        (kinds, &host.events_of("retry")[0]["error"]["kind"]),
        (vec![&json!("retry"), &json!("discard")], &json!("overloaded"))
    );
    let stale = host.attempt;
    host.send();
    host.feed(stale, stream(&text_reply(&["stale"])).as_bytes()).unwrap();
    host.end(stale).unwrap();
    host.play(json!({"text": "Second.", "usage": usage}));
    assert_eq!(
        (host.done(), &host.history()[1]["content"]),
        (Stop::EndTurn, &json!([{"type": "text", "text": "Second."}]))
    );
    assert_eq!((host.usage().input_tokens, host.request_usage().len()), (200, 2));
}

fn pause_after(status: u16, headers: &[(&str, &str)]) -> Option<u64> {
    let mut host = Host::asked(json!({}));
    host.send();
    let attempt = host.attempt;
    host.begin(attempt, status, headers.iter().copied()).unwrap();
    host.finish();
    match host.step() {
        Step::Wait(until) => until,
        step => {
            assert_eq!(step, Step::Done(Stop::Error));
            None
        }
    }
}

#[test]
fn retries_follow_the_status_and_the_headers() {
    for status in [408, 409, 429, 500, 503, 529] {
        assert_eq!(pause_after(status, &[]), Some(500));
    }
    for status in [302, 400, 401, 402, 403, 404, 413, 422] {
        assert_eq!(pause_after(status, &[]), None);
    }
    assert_eq!(pause_after(400, &[("X-Should-Retry", "true")]), Some(500));
    assert_eq!(pause_after(529, &[("x-should-retry", "false")]), None);
    assert_eq!(pause_after(429, &[("retry-after", "1.25")]), Some(1250));
    assert_eq!(pause_after(429, &[("retry-after-ms", "70.5"), ("retry-after", "9")]), Some(70));
    assert_eq!(pause_after(429, &[("retry-after", "soon")]), Some(500));
    assert_eq!(pause_after(429, &[("retry-after", "60")]), Some(60_000));
    assert_eq!(pause_after(429, &[("retry-after", "61")]), None);
    for (date, until) in
        [("Thu, 31 Dec 2026", "Fri, 01 Jan 2027"), ("Tue, 29 Feb 2028", "Wed, 01 Mar 2028")]
    {
        let (date, until) = (format!("{date} 23:59:50 GMT"), format!("{until} 00:00:05 GMT"));
        assert_eq!(pause_after(429, &[("retry-after", &until), ("date", &date)]), Some(15_000));
    }
}

#[test]
fn backoff_doubles_with_jitter_and_ends() {
    let mut host = Host::asked(json!({}));
    host.seed(7);
    (0..4).for_each(|_| host.reply(json!({"status": 529})));
    assert_eq!((host.done(), host.failure().unwrap().kind), (Stop::Error, FailureKind::Overloaded));
    let delays: Vec<_> =
        host.events_of("retry").iter().map(|event| event["delay_ms"].as_u64().unwrap()).collect();
    assert!(
        delays
            .iter()
            .zip([500, 1000, 2000])
            .all(|(&delay, most)| delay < most && delay >= most * 3 / 4),
        "{delays:?}"
    );
}

#[test]
fn a_spent_account_is_not_retried() {
    let mut host = Host::asked(json!({}));
    host.raw(429, JSON, r#"{"error":{"type":"rate_limit_error","message":"Cap.","details":{"error_code":"enforced_spend_limit_reached"}},"request_id":"r1"}"#);
    assert_eq!((host.done(), host.failure().unwrap().kind), (Stop::Error, FailureKind::Billing));
    assert!(host.failure().unwrap().request_id.is("r1"));
}

#[test]
fn only_silence_times_out() {
    let mut host = Host::asked(json!({}));
    host.send();
    host.start_response(200, SSE);
    assert_eq!(host.step(), Step::Wait(Some(300_000)));
    host.now = 299_000;
    host.push(b": ping\n\n");
    assert_eq!(host.step(), Step::Wait(Some(599_000)));
    host.now = 599_000;
    assert_eq!(host.step(), Step::Abort(Abort::Attempt(host.attempt)));
    assert_eq!(host.events_of("retry")[0]["error"]["kind"], "stalled");
    let mut host = Host::asked(json!({"stream": false}));
    host.send();
    assert_eq!(host.step(), Step::Wait(Some(600_000)));
}

#[test]
fn a_whole_reply_stands_even_if_the_connection_then_breaks() {
    let mut host = Host::asked(json!({}));
    host.send();
    host.start_response(200, SSE);
    host.push(stream(&text_reply(&["Done."])).as_bytes());
    let attempt = host.attempt;
    host.fail(attempt, "reset");
    assert_eq!((host.done(), host.text()), (Stop::EndTurn, "Done.".into()));
}

#[test]
fn a_long_stream_of_single_characters_is_held_once_and_its_events_not_at_all() {
    let mut pieces = vec!["x"; 100_002];
    (pieces[0], pieces[100_001]) = (r#"{"k":""#, r#""}"#);
    let mut host = Host::borrowed(json!({}), 102_000);
    host.say("Hi").unwrap();
    host.raw(200, SSE, stream(&call_reply(&pieces)));
    let calls = host.calls();
    assert_eq!(
        (host.call(calls[0]).unwrap().input.len(), host.shown("call_input").len()),
        (100_008, 100_000)
    );
}

#[test]
fn a_runaway_block_is_refused_at_the_limit() {
    let mut host = Host::asked(json!({"max_history_bytes": 10_000}));
    host.raw(200, SSE, stream(&call_reply(&[r#"{"k":""#, &"x".repeat(20_000)])));
    assert_eq!((host.done(), host.history().len()), (Stop::OutOfSpace, 1));
    assert!(host.failure().unwrap().needed.unwrap() > 20_000);
}

#[test]
fn a_reply_with_too_many_irregular_parts_is_malformed() {
    let signed = |count, at: usize| {
        let thinking = json!({"type": "thinking", "thinking": "Hm."});
        let mut events = reply(thinking, &[], "end_turn");
        let signature = json!({"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": "s"}});
        events.splice(at..at, vec![signature; count]);
        (SSE, stream(&events))
    };
    let broken_calls = |count| {
        let call =
            |n| json!({"type": "tool_use", "id": format!("c{n}"), "name": "read", "input": 1});
        let calls: Vec<_> = (0..count).map(call).collect();
        (JSON, json!({"content": calls, "stop_reason": "tool_use"}).to_string())
    };
    let members = |count| {
        let message: serde_json::Map<_, _> =
            (1..count).map(|n| (format!("k{n}"), 0.into())).collect();
        (JSON, json!({"choices": [{"message": message, "finish_reason": "stop"}]}).to_string())
    };
    let reasons = |count| {
        let mut events = text_reply(&["a"]);
        let reason =
            |n| json!({"type": "message_delta", "delta": {"stop_reason": format!("r{n}")}});
        events.splice(2..2, (0..count).flat_map(|n| [reason(n), reason(n)]));
        (SSE, stream(&events))
    };
    let server_calls = |count| {
        let call = |n| json!({"type": "server_tool_use", "id": format!("srvtoolu_{n}"), "name": "a", "input": {}});
        let calls: Vec<_> = (0..count).map(call).collect();
        (JSON, json!({"content": calls, "stop_reason": "pause_turn"}).to_string())
    };
    for count in [255, 256] {
        let replies = [
            reasons(count),
            server_calls(count + 745),
            signed(count + 1, 2),
            signed(count, 3),
            broken_calls(count),
            members(count),
        ];
        for (content_type, body) in replies {
            let dialect = if body.contains("choices") { "openai-chat" } else { "anthropic" };
            let mut host = Host::asked(json!({"dialect": dialect, "max_retries": 0}));
            host.raw(200, content_type, body);
            let failure = host.failure().map(|failure| failure.kind);
            assert_eq!(failure, (count > 255).then_some(FailureKind::MalformedReply));
        }
    }
}

#[test]
fn a_server_that_leaves_a_finished_stream_open_is_not_waited_for_long() {
    let mut host = Host::asked(json!({}));
    host.send();
    host.start_response(200, SSE);
    host.push(stream(&text_reply(&["Done."])).as_bytes());
    assert_eq!(host.step(), Step::Wait(Some(1000)));
    host.now = 1000;
    assert_eq!((host.done(), host.text()), (Stop::EndTurn, "Done.".into()));
}

#[test]
fn feed_pauses_when_a_block_closes_however_long_its_deltas_were() {
    for text in ["a", "ab", "abc"] {
        let events = text_reply(&[text]);
        let mut host = Host::asked(json!({}));
        let (_, attempt) = (host.send(), host.attempt);
        host.start_response(200, SSE);
        host.push(stream(&events[..3]).as_bytes());
        let taken = host.feed(attempt, stream(&events[3..]).as_bytes()).unwrap();
        assert_eq!(taken, stream(&events[3..4]).len());
    }
}
