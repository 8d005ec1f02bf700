//! `ScriptedModel`, as the oracle reads it.

use serde_json::{Value, json};
use toolturn::testing::{Call, Ending, Fault, Reply, Response, ScriptedModel};
use toolturn_tests::reader::{self, Failure, Usage};
use toolturn_tests::{Dialect, corpus};

fn model(script: Value) -> ScriptedModel {
    ScriptedModel::from_json(&format!("{script:#}")).unwrap()
}

fn request(turns_so_far: usize, stream: bool) -> Vec<u8> {
    let roles = ["user", "assistant"].iter().cycle().take(2 * turns_so_far + 1);
    let messages: Value = roles.map(|role| json!({"role": role, "content": "Hi"})).collect();
    let options = json!({"include_usage": true});
    let request =
        json!({"model": "m", "stream": stream, "stream_options": options, "messages": messages});
    request.to_string().into()
}

fn read(dialect: Dialect, response: &Response) -> reader::Reply {
    reader::read(dialect, response.header("content-type").unwrap(), response.body())
}

fn body(response: &Response) -> String {
    String::from_utf8(response.body()).unwrap()
}

fn next_text(model: &mut ScriptedModel, turns_so_far: usize) -> String {
    read(Dialect::Anthropic, &model.respond(&request(turns_so_far, true))).text
}

fn modes() -> impl Iterator<Item = (Dialect, bool)> {
    Dialect::ALL.into_iter().flat_map(|dialect| [(dialect, false), (dialect, true)])
}

#[test]
fn a_reply_says_the_same_in_every_dialect_streamed_or_not() {
    let text = "She said \"größer 🦀\" \\ \n\ndata: x";
    let reply = json!({
        "thinking": "Hm.",
        "text": text,
        "calls": [{"name": "f", "input": {"a b": text}}, {"name": "g", "id": "mine"}],
        "usage": {"input_tokens": 10, "output_tokens": 20, "cache_read_input_tokens": 30},
    });
    for (dialect, stream) in modes() {
        let script = json!({"dialect": dialect.name(), "delta_size": 1, "chunk_size": 7, "replies": [reply]});
        let response = model(script).respond(&request(0, stream));
        assert!(response.chunks.iter().all(|chunk| (1..=7).contains(&chunk.len())));
        assert_eq!(response.header("content-type") == Some("text/event-stream"), stream);

        let reply = read(dialect, &response);
        let calls: Value = reply.calls.iter().map(|it| json!([it.id, it.name, it.input])).collect();
        assert_eq!(calls, json!([["toolu_1_2", "f", {"a b": text}], ["mine", "g", {}]]));
        assert_eq!((reply.text.as_str(), reply.stop_reason.as_str()), (text, "tool_use"));
        assert!(reply.message.to_string().contains("\"Hm.\""));
        let usage = Usage {
            input_tokens: 10,
            output_tokens: 20,
            cache_read_tokens: 30,
            cache_write_tokens: 0,
        };
        assert_eq!(reply.usage, usage);
    }
}

#[test]
fn the_blocks_of_every_recorded_reply_survive_being_scripted() {
    for exchange in corpus::exchanges(Dialect::Anthropic).unwrap_or_default() {
        let message =
            reader::read(Dialect::Anthropic, &exchange.content_type, &exchange.body).message;
        let mut model = model(json!([{"content": message["content"], "repeat": 2}]));
        for stream in [false, true].into_iter().filter(|_| !message.is_null()) {
            let played = read(Dialect::Anthropic, &model.respond(&request(0, stream)));
            assert_eq!(played.message["content"], message["content"], "{}", exchange.name);
        }
    }
}

#[test]
fn input_keeps_its_key_order_and_digits_and_may_be_invalid() {
    let script = r#"[
        {"calls": [{"name": "f", "input": {"z": 123456789012345678901234567890, "a": 1.50}}]},
        {"calls": [{"name": "f", "input": "{\"cut\": "}]}
    ]"#;
    let mut model = ScriptedModel::from_json(script).unwrap();
    let whole = body(&model.respond(&request(0, false)));
    assert!(whole.contains(r#""input":{"z":123456789012345678901234567890,"a":1.50}"#));
    assert_eq!(read(Dialect::Anthropic, &model.respond(&request(0, true))).calls[0].input, None);
}

#[test]
fn builders_and_json_describe_the_same_script() {
    let mut built = ScriptedModel::new([
        Reply::new()
            .calls([Call::new("click", json!({"x": 1})).id("a").toolset("browser")])
            .container("c"),
        Reply::new()
            .block(r#"{"type": "new"}"#)
            .unwrap()
            .stop_reason("pause_turn")
            .usage("output_tokens", 3),
        Reply::new().status(429).header("Retry-After", "2").error("Slow down."),
        Reply::from("Hello.").fault(Fault::Stall).after(1),
    ]);
    let mut written = model(json!([
        {"calls": [{"name": "click", "input": {"x": 1}, "id": "a", "toolset": "browser"}], "container": "c"},
        {"content": [{"type": "new"}], "stop_reason": "pause_turn", "usage": {"output_tokens": 3}},
        {"status": 429, "headers": {"retry-after": 2}, "error": "Slow down."},
        {"text": "Hello.", "fault": "stall", "after": 1},
    ]));
    let responses = [(); 4].map(|()| built.respond(&request(0, true)));
    assert_eq!(responses, [(); 4].map(|()| written.respond(&request(0, true))));

    let first = read(Dialect::Anthropic, &responses[0]);
    assert_eq!(first.container.as_deref(), Some("c"));
    assert_eq!(first.calls[0].toolset.as_deref(), Some("browser"));
    assert_eq!((responses[2].status, responses[2].header("retry-after")), (429, Some("2")));
    let error = json!({"type": "rate_limit_error", "message": "Slow down."});
    assert_eq!(read(Dialect::Anthropic, &responses[2]).failure, Some(Failure::Api(error)));
    assert_eq!(responses[3].chunks.len(), 1);
}

#[test]
fn no_fault_looks_like_a_reply() {
    let endings = [
        ("error", Ending::Complete),
        ("cut", Ending::Complete),
        ("drop", Ending::Drop),
        ("stall", Ending::Stall),
    ];
    for (dialect, stream) in modes() {
        for ((fault, ending), text) in
            endings.into_iter().flat_map(|it| [(it, None), (it, Some("Hi"))])
        {
            let script =
                json!({"dialect": dialect.name(), "replies": [{"text": text, "fault": fault}]});
            let response = model(script).respond(&request(0, stream));
            assert_eq!(response.ending, ending);
            assert_eq!(response.status, if fault == "error" && !stream { 529 } else { 200 });
            let failure = read(dialect, &response).failure.unwrap();
            assert_eq!(matches!(failure, Failure::Api(_)), fault == "error");
        }
    }
}

#[test]
fn a_raw_body_is_sent_as_it_is() {
    let script =
        json!([{"status": 502, "headers": {"Content-Type": "text/html"}, "body": "<p>No"}]);
    let response = model(script).respond(&request(0, true));
    assert_eq!((response.status, response.header("content-type")), (502, Some("text/html")));
    assert_eq!(body(&response), "<p>No");
}

#[test]
fn replies_repeat_cycle_or_run_out() {
    let play = |script| {
        let mut model = model(script);
        [0; 5].map(|turns| next_text(&mut model, turns)).concat()
    };
    assert_eq!(
        play(json!([{"text": "a", "repeat": 2}, {"text": "b", "repeat": "forever"}])),
        "aabbb"
    );
    assert_eq!(play(json!({"cycle": true, "replies": ["a", "b"]})), "ababa");
    let response = model(json!({"cycle": true, "replies": []})).respond(&request(0, true));
    assert_eq!(response.status, 400);
    assert!(body(&response).contains("The script has run out"));
}

#[test]
fn a_stateless_model_goes_by_the_history() {
    let mut model = model(json!({"stateless": true, "record": false, "replies": ["a", "b"]}));
    assert_eq!([1, 0, 0, 1].map(|turns| next_text(&mut model, turns)).concat(), "baab");
    assert!(model.requests().is_empty());
}

#[test]
fn a_bad_request_gets_a_400_and_uses_up_no_reply() {
    let mut model = model(json!(["a"]));
    let cases = [("<html>", "not valid JSON"), ("{}", "messages")];
    for (request, cause) in cases {
        let response = model.respond(request.as_bytes());
        assert_eq!(response.status, 400);
        assert!(body(&response).contains(cause), "{}", body(&response));
    }
    assert_eq!(model.requests(), cases.map(|(request, _)| request));
    assert_eq!(next_text(&mut model, 0), "a");
}

#[test]
fn an_unanswered_call_gets_a_400_unless_checks_are_off() {
    for dialect in Dialect::ALL {
        let replies = json!([{"calls": [{"name": "f"}]}, "Done."]);
        let mut model = model(json!({"dialect": dialect.name(), "replies": replies}));
        let echo = read(dialect, &model.respond(&request(0, true))).echo;
        let user = json!({"role": "user", "content": "Hi"});
        let request = json!({"model": "m", "messages": [user, echo, user]}).to_string();

        let response = model.respond(request.as_bytes());
        assert_eq!(response.status, 400);
        let Some(Failure::Api(error)) = read(dialect, &response).failure else { panic!() };
        assert_eq!(error["type"], "invalid_request_error");
        let message = error["message"].as_str().unwrap();
        assert!(
            message.starts_with("messages.1") && message.contains("missing_result"),
            "{message}"
        );
        assert_eq!(read(dialect, &model.check(false).respond(request.as_bytes())).text, "Done.");
    }
}

#[test]
fn a_bad_script_is_refused_with_the_place() {
    for (script, error) in [
        ("[", "script: not valid JSON"),
        (r#"{"text": "Hi"}"#, "script: expected a list of replies"),
        (r#"["Hi", 1]"#, "script.1: expected a string or an object"),
        (r#"[{"txt": "Hi"}]"#, "script.0.txt: unknown field; the fields are text,"),
        (r#"[{"calls": [{"input": {}}]}]"#, "script.0.calls.0: expected a `name`"),
        (r#"[{"status": 70000}]"#, "script.0.status: expected an HTTP status"),
        (r#"{"replies": [], "dialect": "gemini"}"#, "script.dialect: expected anthropic or"),
    ] {
        let found = ScriptedModel::from_json(script).unwrap_err().to_string();
        assert!(found.starts_with(error), "{found}");
    }
}
