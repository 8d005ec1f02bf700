//! Each rule: what `check` says, and what `repair` makes of it.
#![cfg(feature = "alloc")]

mod histories;

use histories::*;
use serde_json::{Value, json};

/// Asserts the problems, and that repair leaves none. Returns the repaired list.
#[track_caller]
fn mended(history: impl Into<Value>, expected: &[&str]) -> Value {
    let history = history.into();
    assert_eq!(problems(&history), expected);
    let repaired = toolturn::repair(history.to_string().as_bytes()).unwrap();
    assert_eq!(repaired.changes.is_empty(), expected.is_empty());
    let messages = serde_json::from_str(&repaired.messages).unwrap();
    assert_eq!(problems(&messages), [""; 0]);
    messages
}

#[track_caller]
fn left_to_the_caller(body: Value, expected: &[&str]) {
    assert_eq!(problems(&body), expected);
    let repaired = toolturn::repair(body.to_string().as_bytes()).unwrap();
    assert_eq!((repaired.changes.len(), repaired.remaining.len()), (0, expected.len()));
}

fn exchange(reply: impl Into<Value>, answer: impl Into<Value>) -> Value {
    json!([user("Pay."), assistant(reply), user(answer)])
}

fn request(messages: Value) -> Value {
    json!({"model": "claude-opus-5-5", "messages": messages})
}

#[test]
fn an_unanswered_call_is_closed_as_interrupted() {
    let history = exchange([call("a"), call("b")], [result("b", "paid"), text("Hello?")]);
    let answer = &mended(history, &["missing_result messages.1.content.0"])[2]["content"];
    assert_eq!((&answer[0], &answer[2]), (&result("b", "paid"), &text("Hello?")));
    assert_eq!((&answer[1]["tool_use_id"], &answer[1]["is_error"]), (&json!("a"), &json!(true)));
    assert!(answer[1]["content"].as_str().unwrap().contains("may or may not have taken effect"));
    let chat =
        mended([user("Pay."), chat_calls(&["a"])], &["missing_result messages.1.tool_calls.0"]);
    assert_eq!((&chat[2]["role"], &chat[2]["tool_call_id"]), (&json!("tool"), &json!("a")));
}

#[test]
fn parallel_results_split_by_an_image_are_put_first() {
    let (calls, png) = (assistant([call("a"), call("b")]), image("image/png", PNG));
    let history = [calls, user([result("a", "1")]), user([png.clone()]), user([result("b", "2")])];
    let messages = mended(history, &["misplaced_result messages.3.content.0"]);
    assert_eq!(
        messages.as_array().unwrap()[1..],
        [user([result("a", "1"), result("b", "2")]), user([png])]
    );
    let chat = [chat_calls(&["a", "b"]), tool("a", "1"), user("Look."), tool("b", "2")];
    assert_eq!(mended(chat, &["misplaced_result messages.3"])[2], tool("b", "2"));
}

#[test]
fn a_result_whose_call_was_trimmed_or_summarised_away_becomes_text() {
    let messages = mended([user([result("a", "paid")])], &["orphan_result messages.0.content.0"]);
    assert_eq!(messages[0]["content"][1], text("paid"));
    let chat = mended([system("Summary."), tool("a", "paid")], &["orphan_result messages.1"]);
    assert_eq!((&chat[1]["role"], &chat[1]["content"][1]), (&json!("user"), &text("paid")));
}

#[test]
fn a_repeated_call_is_dropped_and_a_repeated_id_is_replaced() {
    let twice = exchange([call("a"), call("a")], [result("a", "1")]);
    assert_eq!(mended(twice, &["duplicate_call messages.1.content.1"])[1], assistant([call("a")]));
    let both = exchange([call("a"), call("a")], [result("a", "1"), result("a", "2")]);
    let expected = exchange([call("a"), call("a_1")], [result("a", "1"), result("a_1", "2")]);
    assert_eq!(mended(both, &["duplicate_id messages.1.content.1"]), expected);
    let foreign = exchange([call("f.pay:0")], [result("f.pay:0", "1")]);
    assert_eq!(
        mended(foreign, &["invalid_id messages.1.content.0"])[2],
        user([result("f_pay_0_1", "1")])
    );
    let again = exchange([call("a")], [result("a", "1"), result("a", "2")]);
    assert_eq!(
        mended(again, &["duplicate_result messages.2.content.1"])[2]["content"][2],
        text("2")
    );
}

#[test]
fn a_call_stored_in_both_formats_is_kept_once() {
    let both = with(chat_calls(&["a"]), "content", [call("a")]);
    let anthropic = [both.clone(), user([result("a", "1")])];
    assert_eq!(
        mended(anthropic, &["duplicate_call messages.0.tool_calls.0"])[0],
        assistant([call("a")])
    );
    assert_eq!(
        mended([both, tool("a", "1")], &["duplicate_call messages.0.content.0"])[0],
        chat_calls(&["a"])
    );
}

#[test]
fn an_edit_strips_the_thinking_after_it_and_no_other() {
    let (first, later) = (assistant([thinking(), call("a")]), assistant([thinking(), text("Hi.")]));
    let history = [user("Pay."), first.clone(), user("Hello?"), later.clone()];
    let messages = mended(history, &["missing_result messages.1.content.1"]);
    assert_eq!((&messages[1], &messages[3]), (&first, &assistant([text("Hi.")])));
    let unseen = [with(user("Pay."), "id", 1), later.clone()];
    assert_eq!(mended(unseen, &["extra_field messages.0"])[1], later);
}

#[test]
fn thinking_that_was_cut_or_lost_its_signature_is_dropped() {
    mended(
        exchange([text("So"), thinking()], "Go on."),
        &["trailing_thinking messages.1.content.1"],
    );
    let unsigned = with(thinking(), "signature", "");
    mended(exchange([unsigned, text("So")], "Go on."), &["unsigned_thinking messages.1.content.0"]);
}

#[test]
fn server_calls_pair_across_turns_whatever_their_type() {
    let alone =
        mended(exchange([server_result()], "And?"), &["orphan_result messages.1.content.0"]);
    assert!(alone[1]["content"][0]["text"].as_str().unwrap().contains("42"));
    mended([user("Run."), assistant([server_call()])], &[]);
    mended(
        exchange([text("So"), server_call()], "Stop."),
        &["unfinished_server_call messages.1.content.1"],
    );
    let history = [
        assistant([server_call(), programmatic("a")]),
        user([result("a", "1"), text("Hurry.")]),
        assistant([server_result()]),
    ];
    assert_eq!(
        mended(history, &["content_during_server_call messages.1.content.1"])[3],
        user([text("Hurry.")])
    );
    mended(
        exchange([programmatic("a")], [result("a", "1")]),
        &["orphan_caller messages.1.content.0"],
    );
}

#[test]
fn an_error_result_is_text_and_not_empty() {
    let failed =
        |content: Value| exchange([call("a")], [with(result("a", content), "is_error", true)]);
    mended(failed(json!("")), &["empty_error messages.2.content.0"]);
    let messages = mended(
        failed(json!([image("image/png", PNG)])),
        &["result_content messages.2.content.0.content.0"],
    );
    assert_eq!(messages[2]["content"][2], image("image/png", PNG));
}

#[test]
fn a_running_call_takes_late_results_until_one_ends_it() {
    let status = |status: &str| user([with(result("a", status), "status", status)]);
    let mut history =
        vec![assistant([call("a")]), status("running"), assistant("Wait."), status("completed")];
    mended(history.clone(), &[]);
    let body = with(request(history.clone().into()), "tools", json!([{"name": "pay"}]));
    left_to_the_caller(body, &["missing_wait_tool tools"]);
    history.push(status("failed"));
    mended(history, &["duplicate_result messages.4.content.0"]);
    let both = with(with(result("a", "1"), "status", "completed"), "is_error", false);
    mended(exchange([call("a")], [both]), &["invalid_status messages.2.content.0"]);
}

#[test]
fn a_toolset_result_names_its_toolset_and_reports_valid_tabs() {
    let member = |block| with(block, "toolset_name", "browser");
    let closed = mended([assistant([member(call("a"))])], &["missing_result messages.0.content.0"]);
    assert_eq!(closed[1]["content"][0]["toolset_name"], "browser");
    mended(
        exchange([member(call("a"))], [result("a", "1")]),
        &["toolset_mismatch messages.2.content.0"],
    );
    let tabs = |name: &str, active: bool| {
        let tab = json!({"tab_id": "1", "title": "Home", "url": "about:blank", "active": active});
        let state = json!([{"type": "browser_state", "tabs": [tab]}]);
        exchange([member(with(call("a"), "name", name))], [member(result("a", state))])
    };
    mended(tabs("list_tabs", true), &[]);
    mended(tabs("click", false), &["browser_state messages.2.content.0.content.0"]);
    left_to_the_caller(tabs("new_tab", true), &["browser_state messages.2.content.0"]);
}

#[test]
fn a_system_message_waits_for_the_end_of_the_user_turn() {
    let history = [assistant([call("a")]), system("Be brief."), user([result("a", "1")])];
    assert_eq!(mended(history, &["misplaced_system messages.1"])[2], system("Be brief."));
}

#[test]
fn compaction_and_fallback_keep_their_places() {
    let summary = json!({"type": "compaction", "content": "So far.", "signature": "c2ln"});
    mended([assistant([summary.clone()]), user("And?")], &[]);
    let late = mended(exchange([summary], "And?"), &["misplaced_compaction messages.1.content.0"]);
    assert_eq!(late[1], assistant([text("So far.")]));
    let reply = [call("a"), json!({"type": "fallback"}), thinking(), text("No.")];
    let messages =
        mended(exchange(reply.clone(), "Why?"), &["before_fallback messages.1.content.0"]);
    assert_eq!(messages[1], assistant(&reply[1..]));
}

#[test]
fn cache_marks_are_counted_over_the_whole_request() {
    let four = json!([user(vec![marked(text("A"), "5m"); 4])]);
    mended(four.clone(), &[]);
    mended(
        with(request(four), "system", [marked(text("S"), "1h")]),
        &["too_many_cache_marks messages.0.content.0"],
    );
    mended(
        [user([marked(text("A"), "5m"), marked(text("B"), "1h")])],
        &["cache_ttl_order messages.0.content.1"],
    );
    let inside = exchange([call("a")], [result("a", [marked(text("1"), "5m")])]);
    let messages = mended(inside, &["misplaced_cache_mark messages.2.content.0.content.0"]);
    assert_eq!(messages[2], user([marked(result("a", [text("1")]), "5m")]));
}

#[test]
fn media_is_what_it_says_and_within_the_limits() {
    let good = json!([user([image("image/png", PNG)])]);
    assert_eq!(
        mended([user([image("image/jpeg", PNG)])], &["media_type_mismatch messages.0.content.0"]),
        good
    );
    let url = format!("data:image/png;base64,{PNG}");
    assert_eq!(
        mended([user([image("image/png", &url)])], &["media_encoding messages.0.content.0"]),
        good
    );
    mended([user([image("image/png", "")])], &["invalid_media messages.0.content.0"]);
    for (media_type, side_of_3000) in [
        ("image/png", "iVBORw0KGgoAAAANSUhEUgAAC7gAAAAB"),
        ("image/gif", "R0lGODlhuAsBAAAA"),
        ("image/jpeg", "/9j/4AAC/8AAEQgLuAAB"),
    ] {
        let mut images = vec![image("image/png", PNG); 20];
        images[0] = image(media_type, side_of_3000);
        mended([user(images.clone())], &[]);
        images.push(image("image/png", PNG));
        left_to_the_caller(json!([user(images)]), &["media_limit messages.0.content.0"]);
    }
}

#[test]
fn content_takes_the_form_that_the_api_wants() {
    mended(exchange([text(" \n")], "And?"), &["blank_text messages.1.content.0"]);
    mended(exchange(json!([]), "And?"), &["empty_message messages.1"]);
    mended([user([thinking()])], &["misplaced_block messages.0.content.0"]);
    mended(
        [user([with(text("A"), "citations", [json!({})])])],
        &["user_citations messages.0.content.0"],
    );
    let history = exchange([with(call("a"), "input", "{}")], [result("a", json!({"due": 1}))]);
    let messages = mended(
        history,
        &["invalid_input messages.1.content.0", "invalid_content messages.2.content.0"],
    );
    assert_eq!(messages, exchange([call("a")], [result("a", r#"{"due":1}"#)]));
    let mut cut = chat_calls(&["a"]);
    cut["tool_calls"][0]["function"]["arguments"] = json!("{\"id");
    mended([cut, tool("a", "1")], &["invalid_input messages.0.tool_calls.0"]);
}

#[test]
fn prefill_matters_only_in_a_request() {
    let history = json!([user("Hi."), assistant("Well, ")]);
    mended(history.clone(), &[]);
    left_to_the_caller(request(history.clone()), &["prefill messages.1"]);
    let older = with(request(history), "model", "claude-sonnet-4-20250514");
    assert_eq!(mended(older, &["prefill_whitespace messages.1"])[1], assistant([text("Well,")]));
}

#[test]
fn a_request_has_what_its_history_needs() {
    left_to_the_caller(request(json!([])), &["no_messages messages"]);
    let waiting = request(exchange([server_call(), programmatic("a")], [result("a", "1")]));
    left_to_the_caller(
        waiting.clone(),
        &["missing_container container", "undefined_tool messages.1.content.0"],
    );
    let tools = json!([{"type": "code_execution_20260120", "name": "code_execution"}]);
    left_to_the_caller(with(with(waiting, "container", "c_1"), "tools", tools), &[]);
    let found =
        exchange([call("a")], [result("a", [json!({"type": "tool_reference", "tool_name": "x"})])]);
    left_to_the_caller(request(found), &["undefined_tool messages.2.content.0.content.0"]);
    let thoughtless = request(exchange([call("a")], [result("a", "1")]));
    left_to_the_caller(
        with(thoughtless, "thinking", json!({"type": "enabled"})),
        &["missing_thinking messages.1"],
    );
}

#[test]
fn a_body_that_loses_its_only_sign_of_chat_completions_is_mended_as_an_anthropic_one() {
    let messages = json!([tool("a", "ok"), user([text(" "), text("Hi")])]);
    let mut body = json!({"model": "claude-opus-5-5", "messages": messages});
    let repaired = toolturn::repair(body.to_string().as_bytes()).unwrap();
    body["messages"] = serde_json::from_str(&repaired.messages).unwrap();
    assert_eq!(problems(&body), [""; 0]);
}

#[test]
fn signs_of_chat_completions_that_go_one_after_the_other_leave_nothing_to_mend() {
    let history = [json!([[]]), json!("{")].map(|calls| with(assistant(""), "tool_calls", calls));
    assert_eq!(toolturn::repair(json!(history).to_string().as_bytes()).unwrap().messages, "[]");
}

#[test]
fn a_history_that_loses_its_only_sign_of_anthropic_is_mended_as_chat_completions() {
    let history = json!([user([result("a", "ok")]), {"role": "system", "name": "a"}]);
    let repaired = toolturn::repair(history.to_string().as_bytes()).unwrap();
    assert_eq!(toolturn::check(repaired.messages.as_bytes()).unwrap(), []);
}

#[test]
fn a_list_with_nothing_but_junk_for_calls_is_removed() {
    let junk = with(assistant("Hm."), "tool_calls", json!([1]));
    let history = json!([user("Hi"), junk, chat_calls(&["a"]), tool("a", "ok")]);
    let repaired = toolturn::repair(history.to_string().as_bytes()).unwrap();
    assert_eq!(toolturn::check(repaired.messages.as_bytes()).unwrap(), []);
}
