//! Each rule of the oracle against a breach made for it.

use serde_json::{Value, json};
use toolturn_tests::{Dialect, rules};

fn user(content: Value) -> Value {
    json!({"role": "user", "content": content})
}

fn assistant(content: Value) -> Value {
    json!({"role": "assistant", "content": content})
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn call(id: &str) -> Value {
    json!({"type": "tool_use", "id": id, "name": "f", "input": {}})
}

fn result(id: &str) -> Value {
    json!({"type": "tool_result", "tool_use_id": id, "content": "ok"})
}

fn with(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

fn request(messages: Value) -> Value {
    let tools = json!([{"name": "f"}, {"type": "web_search_20250305", "name": "web_search"}]);
    json!({"model": "claude-opus-5-5", "tools": tools, "messages": messages})
}

/// A question, a reply with these blocks, and an answer with those.
fn round(reply: Value, answer: Value) -> Value {
    request(json!([user(json!("Hi")), assistant(reply), user(answer)]))
}

fn answered(fields: Value) -> Value {
    round(json!([call("a")]), json!([with(result("a"), fields)]))
}

#[track_caller]
fn assert_breaks(dialect: Dialect, cases: &[(&str, Value)]) {
    for (expected, request) in cases {
        let violations = rules::violations(dialect, request);
        let mut found: Vec<_> = violations.iter().map(|it| it.split(' ').next().unwrap()).collect();
        found.dedup();
        assert_eq!(found.join(" "), *expected, "{request}\n{violations:?}");
    }
}

#[test]
fn calls_and_results_must_pair() {
    let running = with(result("a"), json!({"status": "running"}));
    let late = json!([
        assistant(json!([call("a")])),
        user(json!([running])),
        assistant(json!("Wait")),
        user(json!([result("a")]))
    ]);
    let cases = [
        ("", round(json!([call("a"), call("b")]), json!([result("b"), result("a"), text("And?")]))),
        (
            "",
            request(json!([
                assistant(json!([call("a"), call("b")])),
                user(json!([result("a")])),
                user(json!([result("b")]))
            ])),
        ),
        ("H1", round(json!([call("a"), call("b")]), json!([result("a")]))),
        ("H12 H1", request(json!([user(json!("Hi")), assistant(json!([call("a")]))]))),
        ("H2", round(json!([call("a")]), json!([text("First"), result("a")]))),
        ("H3", round(json!("Hello"), json!([result("a")]))),
        ("H4", round(json!([call("a")]), json!([result("a"), result("a")]))),
        ("H5", round(json!([call("a"), call("a")]), json!([result("a"), result("a")]))),
        ("H6", round(json!([call("f:0")]), json!([result("f:0")]))),
        ("async", request(late.clone())),
        ("", with(request(late), json!({"tools": [{"type": "wait_20261101", "name": "wait"}]}))),
        ("async", answered(json!({"status": "completed", "is_error": false}))),
    ];
    assert_breaks(Dialect::Anthropic, &cases);
}

#[test]
fn server_calls_and_toolsets_narrow_what_may_follow() {
    let search =
        json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}});
    let found = json!({"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1"});
    let paused = request(json!([user(json!("Hi")), assistant(json!([search]))]));
    let from_code =
        json!([with(call("a"), json!({"caller": {"type": "code_execution_20260120"}}))]);
    let contained = |answer| with(round(from_code.clone(), answer), json!({"container": "c"}));
    let tabs = json!([with(call("a"), json!({"toolset_name": "browser", "name": "list_tabs"}))]);
    let listed = |content| {
        round(
            tabs.clone(),
            json!([with(result("a"), json!({"toolset_name": "browser", "content": content}))]),
        )
    };
    let cases = [
        ("", paused.clone()),
        ("", round(json!([search, found]), json!("More"))),
        ("", round(json!([search, call("a")]), json!([result("a")]))),
        ("H17", round(json!([search, call("a")]), json!([result("a"), text("And?")]))),
        ("H17", round(json!([found]), json!("More"))),
        ("H18", with(paused, json!({"tools": []}))),
        ("", contained(json!([result("a")]))),
        ("H19", contained(json!([result("a"), text("And?")]))),
        ("H20", round(from_code.clone(), json!([result("a")]))),
        ("H21", answered(json!({"toolset_name": "browser"}))),
        ("", listed(json!([{"type": "browser_state", "tabs": []}]))),
        ("H21", listed(json!("No tabs"))),
        ("H21", listed(json!([{"type": "browser_state", "tabs": [{"tab_id": "not active"}]}]))),
    ];
    assert_breaks(Dialect::Anthropic, &cases);
}

#[test]
fn content_must_be_sound() {
    let image = |data| json!([{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}]);
    let marked = |ttl| with(text("x"), json!({"cache_control": {"type": "ephemeral", "ttl": ttl}}));
    let marks =
        |ttls: &[&'static str]| round(ttls.iter().copied().map(marked).collect(), json!("More"));
    let cases = [
        ("H7", round(json!([with(call("a"), json!({"input": "{}"}))]), json!([result("a")]))),
        ("H7", answered(json!({"content": {"total": 1}}))),
        ("H8", round(json!([text(" \n")]), json!("More"))),
        ("H8", with(answered(json!({})), json!({"system": [text("")]}))),
        ("H8", answered(json!({"content": [text("")]}))),
        ("", answered(json!({"content": ""}))),
        ("H10", answered(json!({"is_error": true, "content": ""}))),
        ("H11", answered(json!({"is_error": true, "content": image("iVBORw0K")}))),
        ("H23", answered(json!({"content": [{"type": "tool_reference", "tool_name": "g"}]}))),
        ("", marks(&["1h", "5m", "5m", "5m"])),
        ("H24", with(marks(&["5m"; 4]), json!({"cache_control": {"type": "ephemeral"}}))),
        ("H24", marks(&["5m", "1h"])),
        ("H24", answered(json!({"content": [marked("5m")]}))),
        ("H28", answered(json!({"content": image("/9j/4AAQ")}))),
    ];
    assert_breaks(Dialect::Anthropic, &cases);
}

#[test]
fn messages_must_stand_in_order() {
    let thinking = json!({"type": "thinking", "thinking": "", "signature": "s"});
    let system = json!({"role": "system", "content": "Be brief."});
    let prefill = |text| request(json!([user(json!("Hi")), assistant(json!(text))]));
    let older = |text| with(prefill(text), json!({"model": "claude-haiku-4-5"}));
    let cases = [
        ("H9", request(json!([]))),
        ("H9", round(json!([]), json!("More"))),
        ("H12", prefill("It is")),
        ("", older("It is")),
        ("H13", older("It is ")),
        ("H15", round(json!([text("So"), thinking]), json!("More"))),
        (
            "H15",
            round(
                json!([with(thinking.clone(), json!({"signature": ""})), text("So")]),
                json!("More"),
            ),
        ),
        ("", request(json!([user(json!("Hi")), system]))),
        ("H22", request(json!([system, user(json!("Hi"))]))),
        (
            "H25",
            round(json!([{"type": "compaction", "content": "x", "signature": "s"}]), json!("More")),
        ),
        ("H26", round(json!([thinking, {"type": "fallback"}, text("So")]), json!("More"))),
    ];
    assert_breaks(Dialect::Anthropic, &cases);
}

#[test]
fn chat_completions_has_its_own_form_of_the_rules() {
    let ask = |id, arguments| json!({"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": {"name": "f", "arguments": arguments}}]});
    let tool = |id| json!({"role": "tool", "tool_call_id": id, "content": "ok"});
    let cases = [
        ("", json!([ask("a", "{}"), tool("a")])),
        ("H1 H3", json!([ask("a", "{}"), user(json!("Hi")), tool("a")])),
        ("H3", json!([ask("a", "{}"), tool("a"), tool("b")])),
        ("H4", json!([ask("a", "{}"), tool("a"), tool("a")])),
        ("H5", json!([ask("a", "{}"), tool("a"), ask("a", "{}"), tool("a")])),
        ("H6", json!([ask("", "{}"), tool("")])),
        ("H7", json!([ask("a", "{"), tool("a")])),
        (
            "H7",
            json!([ask("a", "{}"), with(tool("a"), json!({"content": [{"type": "image_url"}]}))]),
        ),
        ("H9", json!([{"role": "assistant", "content": "Hi", "tool_calls": []}])),
        ("H9", json!([assistant(Value::Null)])),
    ];
    assert_breaks(Dialect::OpenAiChat, &cases.map(|(rule, messages)| (rule, request(messages))));
}
