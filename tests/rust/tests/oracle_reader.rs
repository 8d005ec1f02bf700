//! The oracle's reader on the hard cases, and its splitter.

use serde_json::{Value, json};
use toolturn_tests::reader::{Failure, Reply, events, read};
use toolturn_tests::{Dialect, chunks};

fn stream(dialect: Dialect, events: impl IntoIterator<Item = Value>) -> Reply {
    let body: String = events.into_iter().map(|event| format!("data: {event}\n\n")).collect();
    read(dialect, "text/event-stream; charset=utf-8", body)
}

#[test]
fn the_echo_leaves_out_what_the_protocol_demands() {
    let text = json!({"type": "text", "text": "So", "citations": null});
    let blank = json!({"type": "text", "text": "\n"});
    let thinking = json!({"type": "thinking", "thinking": "", "signature": "s"});
    let call = json!({"type": "tool_use", "id": "a", "name": "f", "input": {}});
    let search = json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "s", "input": {}});
    let (fallback, new) = (json!({"type": "fallback"}), json!({"type": "new"}));
    for (stop_reason, content, kept) in [
        ("tool_use", json!([thinking, blank, new, call]), json!([thinking, new, call])),
        ("pause_turn", json!([text, search]), json!([text, search])),
        ("max_tokens", json!([text, thinking, search]), json!([text])),
        (
            "end_turn",
            json!([thinking, text, call, search, fallback, text]),
            json!([text, fallback, text]),
        ),
        ("max_tokens", json!([text, call]), Value::Null),
        ("refusal", json!([text]), Value::Null),
        ("schema_enforcement_failed", json!([call]), Value::Null),
        ("end_turn", json!([blank]), Value::Null),
    ] {
        let body = json!({"content": content, "stop_reason": stop_reason}).to_string();
        let reply = read(Dialect::Anthropic, "application/json", &body);
        assert_eq!(reply.failure, None);
        assert_eq!(reply.echo.unwrap_or_default()["content"], kept, "{body}");
        assert_eq!(reply.calls.len(), usize::from(stop_reason == "tool_use"), "{body}");
    }
}

#[test]
fn a_stream_is_read_strictly_and_only_when_it_ends() {
    let call = json!({"type": "tool_use", "id": "a", "name": "f", "input": {}});
    let events = [
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 7, "output_tokens": 1}}}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "x"}}),
        json!({"type": "content_block_stop", "index": 0, "incomplete": true}),
        json!({"type": "content_block_start", "index": 0, "content_block": call}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": "{\"a\":1"}}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"input_tokens": null, "output_tokens": 5}}),
        json!({"type": "message_stop"}),
    ];
    let reply = stream(Dialect::Anthropic, events.clone());
    assert_eq!(reply.calls[0].input, None);
    assert_eq!(reply.echo.unwrap()["content"], json!([call]));
    assert_eq!((reply.usage.input_tokens, reply.usage.output_tokens), (7, 5));
    assert_eq!(stream(Dialect::Anthropic, events[..7].to_vec()).failure, Some(Failure::Cut));
    let headless = stream(Dialect::Anthropic, events[1..].to_vec());
    assert!(matches!(headless.failure, Some(Failure::Malformed(_))));
}

#[test]
fn chat_fragments_find_their_call_by_id_then_index_then_order() {
    let fragments = [
        json!({"index": 0, "id": "a", "function": {"name": "f", "arguments": "{\"n\":"}}),
        json!({"index": 1, "id": "b", "function": {"name": "g", "arguments": ""}}),
        json!({"index": 0, "function": {"arguments": "1}"}}),
        json!({"index": 0, "id": "c", "function": {"name": "h", "arguments": "{\"n\":"}}),
        json!({"function": {"arguments": "3}"}}),
        json!({"id": "d", "function": {"name": "i", "arguments": {"n": 4}}}),
    ];
    let chunks = fragments.map(|it| json!({"choices": [{"delta": {"tool_calls": [it]}}]}));
    let end = json!({"choices": [{"delta": {}, "finish_reason": "stop"}]});
    let reply = stream(Dialect::OpenAiChat, chunks.into_iter().chain([end]));
    let inputs: Value = reply.calls.into_iter().map(|call| call.input.unwrap()).collect();
    assert_eq!(inputs, json!([{"n": 1}, {}, {"n": 3}, {"n": 4}]));
    assert_eq!(reply.stop_reason, "tool_use");
    assert_eq!(reply.echo.unwrap()["tool_calls"][3]["function"]["arguments"], r#"{"n":4}"#);
}

#[test]
fn events_follow_the_standard() {
    let stream = "\u{feff}data: a\r\ndata:b\r\r: note\nevent: x\n\ndata: c\n\ndata: {\"cut";
    assert_eq!(events(stream), ["a\nb", "c"]);
}

#[test]
fn a_split_loses_nothing_and_depends_on_its_seed() {
    let body: Vec<u8> = (0..=255).cycle().take(9000).collect();
    assert!(chunks::chunkings(&body, 0..50).iter().all(|pieces| pieces.concat() == body));
    assert_eq!(chunks::split(&body, 1), chunks::split(&body, 1));
    assert_ne!(chunks::split(&body, 1), chunks::split(&body, 2));
}
