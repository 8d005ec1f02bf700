//! Bad input gets a typed error that says whose fault it is and what to do, and changes nothing.

use serde_json::{Value, json};
use toolturn::host::{self, Config, Endpoint, RunSettings};
use toolturn::{Call, Content, ErrorCode, FailureKind, Step, Stop};

use crate::harness::{Host, JSON, SSE, assert_says, call, merged, tool};

#[test]
fn bad_options_name_the_option_and_the_mend() {
    let marked = json!({"type": "text", "text": "x", "cache_control": {"type": "ephemeral"}});
    let cases = [
        (json!({"model": ""}), "`model` must not be empty"),
        (json!({"maxTurns": 3}), "write `max_turns`"),
        (json!({"max_turns": 0}), "`max_turns`"),
        (json!({"max_tokens": "9"}), "`max_tokens` must be a whole number"),
        (json!({"on_full": "drop"}), "one of: stop, trim"),
        (json!({"params": {"stream": false}}), "`stream` cannot be set in `params`"),
        (json!({"params": []}), "`params` must be a JSON object"),
        (json!({"betas": ["a\r\nx-evil: 1"]}), "`betas` may hold only visible ASCII"),
        (json!({"cost_budget": 1}), "needs `prices`"),
        (json!({"system": [{"type": "text", "text": " "}]}), "none of them blank"),
        (json!({"system": vec![marked; 5]}), "at most 4 cache marks"),
        (json!({"tool_choice": {"name": "nope"}}), "must name a tool"),
        (json!({"tools": [tool("a b", json!({}))]}), "(`a b`)"),
        (json!({"tools": [tool("a", json!({})), tool("a", json!({}))]}), "same name"),
        (
            json!({"tools": [tool("a", json!({"input_schema": {"type": "string"}}))]}),
            "\"type\": \"object\"",
        ),
        (json!({"tools": [tool("a", json!({"eager": true}))]}), "needs `idempotent`"),
        (json!({"tools": [tool("a", json!({"aproval": true}))]}), "`aproval` that is unknown"),
        (json!({"tools": [{"server": {"name": "a", "input_schema": {}}}]}), "needs a handler"),
        (json!({"dialect": "openai-chat", "threads": true}), "`threads` has no counterpart"),
        (json!({"compaction": true, "async_tools": true}), "rules out"),
    ];
    for (options, words) in cases {
        let error =
            Config::from_json(&merged(json!({"model": "m"}), options).to_string()).unwrap_err();
        assert_eq!(error.code, ErrorCode::BadOption);
        assert_says(&error.message.into(), words);
    }
}

#[test]
fn content_that_the_api_would_refuse_never_enters() {
    let huge = [b"\x89PNG".as_slice(), &vec![0; 8 << 20]].concat();
    let cases = [
        (Content::Block("{\"type\":\"text\",\"text\":\"x\"}]},{"), "invalid JSON"),
        (Content::Block(r#"{"text":"x"}"#), "`type`"),
        (Content::Block(r#"{"type":"tool_result","tool_use_id":"a"}"#), "cannot stand here"),
        (Content::Block(r#"{"type":"browser_state","tabs":[]}"#), "cannot stand here"),
        (
            Content::Block(
                r#"{"type":"image","source":{"type":"base64","media_type":"image/png","data":"data:image/png;base64,iVBOR"}}"#,
            ),
            "standard base64",
        ),
        (Content::Image { media_type: "image/bmp", data: b"BM" }, "JPEG, PNG"),
        (Content::Image { media_type: "image/png", data: b"" }, "empty"),
        (Content::Image { media_type: "image/png", data: &huge }, "scale it down"),
        (
            Content::Document { media_type: "text/plain", data: b"\xff", title: "" },
            "does not match",
        ),
    ];
    let mut host = Host::asked(json!({}));
    host.reply(json!({"calls": [call("read", "a")]}));
    let (calls, before) = (host.calls(), host.snapshot());
    for (part, words) in cases {
        for error in [host.say(&[part]).unwrap_err(), host.answer(calls[0], &[part]).unwrap_err()] {
            assert_eq!(error.code(), ErrorCode::BadContent);
            assert_says(&error.to_string().into(), words);
        }
    }
    assert_eq!(host.answer(Call(9), "x").unwrap_err().code(), ErrorCode::UnknownCall);
    assert_eq!(host.snapshot(), before);
}

#[test]
fn a_body_that_is_no_reply_ends_in_a_typed_failure_and_leaves_the_history_alone() {
    let deep =
        format!(r#"{{"content":[{{"type":"x","y":{}{}}}]}}"#, "[".repeat(300), "]".repeat(300));
    let cases = [
        (
            200,
            "text/html",
            "<html>Log in</html>".into(),
            FailureKind::MalformedReply,
            "<html>Log in",
        ),
        (502, "text/html", "<h1>Bad gateway</h1>".repeat(5000), FailureKind::Server, "Bad gateway"),
        (200, JSON, r#"{"choices":[]}"#.into(), FailureKind::MalformedReply, "the dialect"),
        (200, JSON, r#"{"content":[7]}"#.into(), FailureKind::MalformedReply, "not a message"),
        (200, JSON, r#"{"content":[{"type":"te"#.into(), FailureKind::CutStream, "resume"),
        (
            200,
            JSON,
            r#"{"error":{"type":"overloaded_error","message":"Busy"}}"#.into(),
            FailureKind::Overloaded,
            "Busy",
        ),
        (200, JSON, deep, FailureKind::TooDeep, "max_depth"),
        (200, JSON, "[".repeat(1_000_000), FailureKind::TooDeep, "max_depth"),
        (200, SSE, "data: \u{0}\u{1}garbage\n\n".into(), FailureKind::MalformedReply, "garbage"),
        (
            200,
            SSE,
            "data: {\"type\":\"message_stop\"}\n\n".into(),
            FailureKind::MalformedReply,
            "out of order",
        ),
        (307, JSON, String::new(), FailureKind::Redirect, "base URL"),
    ];
    for (status, content_type, body, kind, words) in cases {
        let mut host = Host::asked(json!({"max_retries": 0}));
        host.exchange("a", "ok");
        let before = host.messages();
        host.raw(status, content_type, body);
        assert_eq!(
            (host.done(), host.failure().unwrap().kind, host.messages()),
            (Stop::Error, kind, before)
        );
        assert_says(&host.failure().unwrap().to_string().into(), words);
        host.resume().unwrap();
        host.reply(json!("Fine."));
        assert_eq!(host.done(), Stop::EndTurn);
    }
}

#[test]
fn a_message_that_does_not_fit_says_how_much_is_needed() {
    let text = "x".repeat(3000);
    let error = Host::borrowed(json!({}), 1000).say(&text).unwrap_err();
    assert_eq!(error.code(), ErrorCode::OutOfSpace);
    Host::borrowed(json!({}), error.needed().unwrap()).say(&text).unwrap();
}

fn endpoint(
    options: Value,
    base_url: Option<&str>,
    key: Option<&str>,
) -> Result<Endpoint, host::Error> {
    let config = Config::from_json(&merged(json!({"model": "m"}), options).to_string()).unwrap();
    Endpoint::new(&config, base_url, key, &|name| {
        (name == "OPENAI_API_KEY").then(|| "from-env".into())
    })
}

#[test]
fn a_key_is_required_checked_and_sent_only_where_it_belongs() {
    let chat = json!({"dialect": "openai-chat"});
    assert_says(&endpoint(json!({}), None, None).unwrap_err().message.into(), "ANTHROPIC_API_KEY");
    assert!(endpoint(json!({}), None, Some("a\nb")).is_err());
    assert_eq!(
        endpoint(json!({}), None, Some("k\n")).unwrap().credentials(),
        Some(("x-api-key", "k".into()))
    );
    assert_eq!(
        endpoint(chat.clone(), None, None).unwrap().credentials(),
        Some(("authorization", "Bearer from-env".into()))
    );
    for (base, url) in [
        ("http://localhost:1", "/v1"),
        ("http://localhost:1/v1/", ""),
        ("http://localhost:1/v1beta/openai", ""),
    ] {
        let local = endpoint(chat.clone(), Some(base), None).unwrap();
        let expected = format!("{}{url}/chat/completions", base.trim_end_matches('/'));
        assert_eq!((local.credentials(), local.url("/v1/chat/completions")), (None, expected));
    }
}

#[test]
fn a_key_that_the_server_echoes_reaches_no_error_or_snapshot() {
    let config = Config::from_json(r#"{"model":"m"}"#).unwrap();
    let mut settings = RunSettings::default();
    settings.endpoint = endpoint(json!({}), None, Some("dummy-secret")).ok();
    let mut conversation = host::Conversation::new(&config).unwrap();
    conversation.start_run(&config, Some("Hi".into()), settings.clone()).unwrap();
    assert_eq!(conversation.start_run(&config, None, settings).unwrap_err().code, ErrorCode::Busy);
    let Step::Send(attempt) = conversation.poll(0) else { panic!() };
    conversation.begin(attempt, 401, []).unwrap();
    for piece in [r#"{"error":{"message":"bad key dummy-"#, r#"secret"}}"#] {
        conversation.feed(attempt, piece.as_bytes()).unwrap();
    }
    conversation.end(attempt).unwrap();
    conversation.poll(0);
    assert_eq!(conversation.result().unwrap().error.unwrap().message, "bad key [redacted]");
    let everything =
        format!("{conversation:?}{}", String::from_utf8_lossy(&conversation.snapshot()));
    assert!(!everything.contains("secret"));
}
