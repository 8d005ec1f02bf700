//! Chat Completions, and the ways in which compatible servers stray from it.

use serde_json::{Value, json};
use toolturn::{Content, FailureKind, Output, Stop};

use crate::harness::{Host, JSON, SSE, assert_says, call, merged};
use crate::results::PNG;

fn asked(options: Value) -> Host {
    Host::asked(merged(json!({"dialect": "openai-chat", "max_retries": 0}), options))
}

fn streamed(deltas: &[Value], finish_reason: Value) -> Host {
    let chunk = |delta: &Value, reason: &Value| {
        format!("data: {}\n\n", json!({"choices": [{"delta": delta, "finish_reason": reason}]}))
    };
    let mut body: String = deltas.iter().map(|delta| chunk(delta, &Value::Null)).collect();
    body += &chunk(&json!({}), &finish_reason);
    let mut host = asked(json!({}));
    host.raw(200, SSE, body);
    host
}

fn fragment(index: Value, id: Value, arguments: Value) -> Value {
    let name = id.as_str().filter(|id| !id.is_empty()).map(|_| "read");
    json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]})
}

fn inputs(host: &mut Host) -> Vec<String> {
    let calls = host.calls();
    calls
        .iter()
        .map(|&call| host.call(call).unwrap())
        .map(|call| format!("{}{}", call.id, call.input))
        .collect()
}

#[test]
fn a_request_has_the_dialects_own_form() {
    let mut host = asked(
        json!({"system": "S", "tool_choice": "any", "disable_parallel_tool_use": true, "params": {"temperature": 0}}),
    );
    let request = host.send();
    assert_eq!(host.request(host.attempt).unwrap().path(), "/v1/chat/completions");
    assert_eq!(
        request["tools"][0],
        json!({"type": "function", "function": {"name": "read", "description": "", "parameters": {"type": "object"}}})
    );
    assert_eq!(
        request["messages"],
        json!([{"role": "system", "content": "S"}, {"role": "user", "content": "Hi"}])
    );
    assert_eq!(
        [&request["tool_choice"], &request["parallel_tool_calls"], &request["temperature"]],
        [&json!("required"), &json!(false), &json!(0)]
    );
    let newer =
        asked(json!({"params": {"max_completion_tokens": 9, "stream_options": null}})).send();
    assert_eq!((newer.get("max_tokens"), newer.get("stream_options")), (None, None));
}

#[test]
fn interleaved_fragments_find_their_calls() {
    let piece = |index, id: &str, arguments| fragment(json!(index), json!(id), json!(arguments));
    let deltas = [
        piece(0, "a", "{\"x\""),
        piece(1, "b", "{\"y\""),
        piece(0, "", ":\"é\\n\""),
        piece(1, "", ":2}"),
        piece(0, "a", "}"),
    ];
    assert_eq!(
        inputs(&mut streamed(&deltas, json!("tool_calls"))),
        ["a{\"x\":\"é\\n\"}", r#"b{"y":2}"#]
    );
}

#[test]
fn a_new_id_starts_a_call_whatever_its_index_and_stop_with_calls_runs_them() {
    for index in [json!(0), Value::Null] {
        let piece = |id, arguments| fragment(index.clone(), id, arguments);
        let deltas = [
            piece(json!("a"), json!("")),
            piece(json!("b"), json!("{\"k\"")),
            piece(Value::Null, json!(":1}")),
            piece(json!("c"), json!({"o": 1})),
        ];
        assert_eq!(
            inputs(&mut streamed(&deltas, json!("stop"))),
            ["a{}", r#"b{"k":1}"#, r#"c{"o":1}"#]
        );
    }
}

#[test]
fn unparsable_arguments_go_back_as_an_empty_object() {
    let mut host = streamed(&[fragment(json!(0), json!("a"), json!("{oops"))], json!("tool_calls"));
    let messages = &host.send()["messages"];
    assert_eq!(messages[1]["tool_calls"][0]["function"]["arguments"], "{}");
    assert_says(&messages[2]["content"], "{oops");
}

#[test]
fn nothing_runs_after_a_cut_a_filter_an_error_or_no_finish_reason() {
    let deltas = [fragment(json!(0), json!("a"), json!("{}"))];
    for (reason, stop) in [
        (json!("length"), Stop::MaxTokens),
        (json!("content_filter"), Stop::Refusal),
        (json!("error"), Stop::Error),
        (Value::Null, Stop::Error),
    ] {
        let mut host = streamed(&deltas, reason);
        assert_eq!((host.done(), host.history().len()), (stop, 1));
    }
    let mut host =
        streamed(&[json!({"refusal": "I can"}), json!({"refusal": "not."})], json!("stop"));
    assert_eq!(
        (host.done(), host.stop_details().unwrap().bytes()),
        (Stop::Refusal, &br#"{"explanation":"I cannot."}"#[..])
    );
    let mut host = asked(json!({}));
    host.raw(400, JSON, r#"{"error":{"code":"context_length_exceeded","message":"Too long."}}"#);
    assert_eq!(
        (host.done(), host.failure().unwrap().kind),
        (Stop::ContextWindow, FailureKind::ContextWindow)
    );
}

#[test]
fn opaque_state_is_merged_and_echoed() {
    let detail = |member: Value| json!({"reasoning_details": [merged(json!({"type": "reasoning.text", "index": 0}), member)]});
    let mut signed = fragment(json!(0), json!("a"), json!("{}"));
    signed["tool_calls"][0]["extra_content"] = json!({"google": {"thought_signature": "g"}});
    let thinking = |text| merged(detail(json!({"text": text})), json!({"reasoning_content": text}));
    let mut host = streamed(
        &[thinking("So "), thinking("then"), detail(json!({"signature": "s"})), signed],
        json!("tool_calls"),
    );
    let message = &host.history()[1];
    assert_eq!(
        message["reasoning_details"],
        json!([{"type": "reasoning.text", "index": 0, "text": "So then", "signature": "s"}])
    );
    assert_eq!(
        (&message["reasoning_content"], host.shown("thinking")),
        (&json!("So then"), "So then".into())
    );
    assert_eq!(message["tool_calls"][0]["extra_content"]["google"]["thought_signature"], "g");
    assert_eq!(host.calls().len(), 1);
}

#[test]
fn errors_say_so_and_media_follows_all_the_results() {
    let mut host = asked(json!({}));
    host.reply(json!({"calls": [call("read", "a"), call("read", "b")]}));
    let calls = host.calls();
    host.answer(calls[1], Output::error("No.")).unwrap();
    host.answer(calls[0], &[Content::Text("See."), PNG]).unwrap();
    host.reply(json!("Seen."));
    let messages = &host.last_request()["messages"];
    assert_eq!(messages[3], json!({"role": "tool", "tool_call_id": "b", "content": "Error: No."}));
    assert_eq!(messages[4]["content"][2]["image_url"]["url"], "data:image/png;base64,iVBORw0KGgo=");
    host.done();
    assert!(!host.trim(1, None).unwrap(), "the attachments start no turn");
}

#[test]
fn trimming_keeps_an_imported_system_message() {
    let history = json!([{"role": "system", "content": "S"}, {"role": "user", "content": "1"}, {"role": "assistant", "content": "One."}]);
    let empty = toolturn::Conversation::new(asked(json!({})).options().clone()).unwrap();
    let mut host = Host::of(empty.import(history.to_string().as_bytes()).unwrap());
    host.say("2").unwrap();
    host.trim(1, None).unwrap();
    assert_eq!(host.send()["messages"], json!([history[0], {"role": "user", "content": "2"}]));
}

#[test]
fn an_approved_call_runs_before_any_request_and_a_summary_splits_no_pair() {
    let pay = crate::harness::tool("pay", json!({"approval": true}));
    let mut host = asked(json!({"tools": [pay]}));
    host.reply(json!({"calls": [{"name": "pay", "id": "a"}, {"name": "pay", "id": "b"}]}));
    for id in ["a", "b"] {
        assert_eq!(host.done(), Stop::NeedsApproval);
        host = host.restored(host.options().clone());
        let held = host.find_call(id).unwrap();
        host.approve(held).unwrap();
        assert_eq!(host.calls(), [held]);
        host.answer(held, "Paid.").unwrap();
    }
    host.reply(json!({"calls": [{"name": "pay", "id": "c"}]}));
    assert!(host.trim(0, Some("We paid twice.")).is_ok());
    let held = host.find_call("c").unwrap();
    host.deny(held, "").unwrap();
    let request = host.send();
    let roles: Vec<_> =
        request["messages"].as_array().unwrap().iter().map(|it| &it["role"]).collect();
    assert_eq!(roles, ["user", "user", "assistant", "tool"]);
}

#[test]
fn a_whole_reply_shows_its_thinking_each_text_part_and_each_call() {
    let text = |text| json!({"type": "text", "text": text});
    let call = |id| json!({"id": id, "function": {"name": "read", "arguments": "{}"}});
    let content = [text("a"), json!({"type": "image_url"}), text(""), text("b")];
    let message =
        json!({"reasoning": "Hm.", "content": content, "tool_calls": [call("x"), call("y")]});
    let mut host = asked(json!({}));
    host.raw(
        200,
        JSON,
        json!({"choices": [{"message": message, "finish_reason": "stop"}]}).to_string(),
    );
    assert_eq!([host.shown("thinking"), host.shown("text")], ["Hm.", "ab"]);
    assert_eq!(host.events_of("call_start").len(), 2);
}
