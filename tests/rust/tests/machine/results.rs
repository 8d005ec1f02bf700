//! Results: their order, content and size, and those that the core gives by itself.

use serde_json::{Value, json};
use toolturn::{Call, Content, ErrorCode, Output, Step, Stop};

use crate::harness::{Host, assert_says, call, tool};

pub const PNG: Content = Content::Image { media_type: "image/png", data: b"\x89PNG\r\n\x1a\n" };
const STATE: Content = Content::Block(
    r#"{"type":"browser_state","tabs":[{"tab_id":"1","title":"t","url":"u","active":true}],"state_changes":[]}"#,
);
const PDF: Content =
    Content::Document { media_type: "application/pdf", data: b"%PDF-1.7", title: "Terms" };

fn calling(options: Value, count: usize) -> (Host, Vec<Call>) {
    let mut host = Host::asked(options);
    host.reply(
        json!({"calls": (0..count).map(|n| call("read", &format!("c{n}"))).collect::<Vec<_>>()}),
    );
    let calls = host.calls();
    (host, calls)
}

fn result_of<'a>(options: Value, output: impl Into<Output<'a>>) -> Value {
    let (mut host, calls) = calling(options, 1);
    host.answer(calls[0], output).unwrap();
    host.sent_results().remove(0)
}

fn types(blocks: &[Value]) -> Vec<&str> {
    blocks.iter().map(|block| block["type"].as_str().unwrap()).collect()
}

#[test]
fn results_go_in_call_order_in_one_message_however_they_came() {
    let (mut host, mut calls) = calling(json!({"max_concurrency": 500}), 500);
    fastrand::Rng::with_seed(1).shuffle(&mut calls);
    for call in calls {
        let id = host.call(call).unwrap().id.to_owned();
        host.answer(call, &[Content::Text(&id), PNG]).unwrap();
    }
    let results = host.sent_results();
    assert_eq!((results.len(), host.history().len()), (500, 3));
    for (n, result) in results.iter().enumerate() {
        assert_eq!(
            [&result["tool_use_id"], &result["content"][0]["text"]],
            [&json!(format!("c{n}")); 2]
        );
    }
}

#[test]
fn every_kind_of_content_has_its_wire_form() {
    let notes = Content::Document { media_type: "text/plain", data: b"a\"b", title: "" };
    let hit = Content::SearchResult { source: "s", title: "t", text: "x" };
    let marked = Content::Block(
        r#" {"type":"text","text":"m","cache_control":{"type":"ephemeral"},"citations":null}"#,
    );
    let expected = json!([
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw0KGgo="}},
        {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "JVBERi0xLjc="}, "title": "Terms"},
        {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "a\"b"}},
        {"type": "search_result", "source": "s", "title": "t", "content": [{"type": "text", "text": "x"}]},
        {"type": "text", "text": "m"},
    ]);
    assert_eq!(
        result_of(json!({}), &[PNG, PDF, notes, Content::Text(" "), hit, marked])["content"],
        expected
    );
    assert_eq!(
        result_of(json!({}), Output::EMPTY),
        json!({"type": "tool_result", "tool_use_id": "c0"})
    );
}

#[test]
fn an_image_that_the_api_would_refuse_is_refused_as_it_enters() {
    let png = |width: u32| {
        [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..], &width.to_be_bytes(), &[0, 0, 0, 1]].concat()
    };
    let jpeg = b"\xff\xd8\xff\xe0\0\x04..\xff\xc0\0\x11\x08\x1f\x41\0\x01";
    let say = |dialect: &str, part: Content| {
        Host::new(json!({"dialect": dialect}))
            .say(&[part])
            .map(drop)
            .map_err(|error| error.to_string())
    };
    let image = |media_type, data| Content::Image { media_type, data };
    let (fitting, wide) = (png(8000), png(8001));
    assert_eq!(say("anthropic", image("image/png", &fitting)), Ok(()));
    assert_eq!(say("openai-chat", image("image/png", &wide)), Ok(()));
    for part in [image("image/png", &wide), image("image/jpeg", jpeg)] {
        assert!(say("anthropic", part).unwrap_err().contains("8,000 pixels"));
    }
    let block = |data: &str| {
        let source = format!(r#"{{"type":"base64","media_type":"image/jpeg","data":"{data}"}}"#);
        say("anthropic", Content::Block(&format!(r#"{{"type":"image","source":{source}}}"#)))
    };
    assert_eq!(block(r"\/9j\/4AAQSkZJRgABAQAAAQ\u003d\u003d"), Ok(()));
    assert!(block("/9j/4AAELi7/wAARCB9BAAE=").unwrap_err().contains("8,000 pixels"));
    for broken in [
        r"/9j/4AAQSkZJRgAB\nAQA",
        "/9j/4AAQSkZJRgABAQA",
        "/9j/4AAQSkZJRgAB=QAA",
        "/9j/4AAQSkZJRgAB_QAA",
    ] {
        assert!(block(broken).unwrap_err().contains("standard base64"), "{broken}");
    }
}

#[test]
fn text_stays_text() {
    let text = "[{\"type\":\"image\"}]\"}],\"x\":\"\\\u{0}\u{2028}";
    assert_eq!(result_of(json!({}), text)["content"], text);
}

#[test]
fn an_error_is_never_empty_and_its_media_follows_the_results() {
    assert_says(&result_of(json!({}), Output::error(" "))["content"], "failed");
    let (mut host, calls) = calling(json!({}), 2);
    host.answer(calls[0], Output::error(&[PNG])).unwrap();
    host.answer(calls[1], "ok").unwrap();
    assert_eq!(types(&host.sent_results()), ["tool_result", "tool_result", "text", "image"]);
}

#[test]
fn a_long_result_loses_its_middle_as_it_enters() {
    let (mut host, calls) = calling(json!({}), 1);
    host.answer(calls[0], &format!("start{}end", "那".repeat(300_000))).unwrap();
    let results = host.sent_results();
    let text = results[0]["content"].as_str().unwrap();
    assert!(
        text.starts_with("start那")
            && text.ends_with("那end")
            && (99_800..=100_000).contains(&text.len())
    );
    assert!(text.contains("bytes cut") && host.events_of("call_result")[0]["cut"] == true);
}

#[test]
fn the_cap_is_per_tool_and_spans_every_kind_of_text_but_no_media() {
    let options = json!({"tools": [tool("read", json!({"max_result_bytes": 1000}))]});
    let long = "é\n".repeat(2000);
    let blocks = [
        json!({"type": "text", "text": long}),
        json!({"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": long}}),
    ];
    let blocks = blocks.map(|block| block.to_string());
    let image = [b"\x89PNG".as_slice(), &[0; 30_000]].concat();
    let parts = [
        Content::Block(&blocks[0]),
        Content::Text(&long),
        Content::Image { media_type: "image/png", data: &image },
        Content::Block(&blocks[1]),
    ];
    let content = &result_of(options, &parts)["content"];
    assert_eq!(types(content.as_array().unwrap()), ["text", "image", "document"]);
    let len = |text: &Value| text.as_str().unwrap().len();
    assert!(
        (800..=1000).contains(&(len(&content[0]["text"]) + len(&content[2]["source"]["data"])))
    );
    assert_eq!(len(&content[1]["source"]["data"]), 40_008);
}

#[test]
fn a_real_result_is_cut_to_the_room_left_and_never_reported_as_not_run() {
    for size in (900..4000).step_by(37) {
        let mut host = Host::borrowed(json!({}), size);
        host.say("Hi").unwrap();
        host.reply(json!({"calls": [call("read", "a"), call("read", "b")]}));
        if host.failure().is_some() {
            assert_eq!((host.done(), host.history().len()), (Stop::OutOfSpace, 1));
            continue;
        }
        let calls = host.calls();
        let image = [b"\x89PNG".as_slice(), &[0; 5000]].concat();
        host.answer(calls[0], &"\"".repeat(10_000)).unwrap();
        host.answer(
            calls[1],
            &[Content::Text("Here."), Content::Image { media_type: "image/png", data: &image }],
        )
        .unwrap();
        assert!(host.sent_results().iter().all(|result| result.get("is_error").is_none()));
        assert!(host.events_of("call_result").iter().all(|event| event["cut"] == true));
    }
}

#[test]
fn cancel_and_deny_need_no_room() {
    let mut tried = 0;
    for size in 900..1200 {
        let mut host = Host::borrowed(json!({"stream": false}), size);
        host.say("Hi").unwrap();
        host.reply(json!({"calls": [call("read", "a"), call("read", "b")]}));
        if host.failure().is_none() {
            tried += 1;
            let first = host.pending().next().unwrap().call;
            host.deny(first, &"No. ".repeat(500)).unwrap();
            host.cancel();
            assert_eq!(
                (host.done(), host.history()[2]["content"].as_array().unwrap().len()),
                (Stop::Cancelled, 2)
            );
        }
    }
    assert!((1..300).contains(&tried), "the sizes must straddle what the reply needs");
}

#[test]
fn an_unknown_tool_or_bad_input_gets_an_instruction() {
    let schema =
        json!({"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]});
    let names = ["send_mail", "list_customers", "delete_all", "refund", "search", "now"];
    let mut tools: Vec<_> = names.iter().map(|name| tool(name, json!({}))).collect();
    tools.push(tool("get_invoice", json!({"input_schema": schema})));
    let mut host = Host::asked(json!({"tools": tools, "withdrawn": ["delete_all"]}));
    host.reply(json!({"calls": [call("fetchInvoice", "a"), call("delete_all", "b"), {"name": "get_invoice", "input": {"id": 42}}]}));
    let results = host.sent_results();
    assert_says(&results[0]["content"], "does not exist. The nearest available: get_invoice, ");
    assert_says(&results[1]["content"], "not available");
    assert!(
        !results[0].to_string().contains("delete_all")
            && host.requests[1].contains(r#""name":"delete_all","input_schema""#)
    );
    for words in ["id", "string", "42"] {
        assert_says(&results[2]["content"], words);
    }
}

fn using_toolsets(calls: &[(&str, &str)]) -> Host {
    let browser =
        json!({"type": "browser_toolset_20260801", "configs": {"run_script": {"enabled": false}}});
    let tools = json!([{"definition": {"type": "computer_toolset_20260801"}}, {"definition": browser}, tool("screenshot", json!({}))]);
    let mut host = Host::asked(json!({"tools": tools}));
    let call = |&(toolset, name): &(&str, &str)| json!({"name": name, "toolset": (!toolset.is_empty()).then_some(toolset)});
    host.reply(json!({"calls": calls.iter().map(call).collect::<Vec<_>>()}));
    host
}

#[test]
fn members_run_in_order_and_a_failure_stops_only_their_own_toolset() {
    let mut host = using_toolsets(&[
        ("computer", "screenshot"),
        ("computer", "type"),
        ("browser", "screenshot"),
        ("", "screenshot"),
    ]);
    for (toolset, tool, output) in [
        (Some("computer"), 0, Output::error("No.")),
        (Some("browser"), 1, "ok".into()),
        (None, 2, "ok".into()),
    ] {
        let [call] = host.calls()[..] else { panic!("members run alone") };
        assert_eq!(
            (host.call(call).unwrap().toolset, host.call(call).unwrap().tool),
            (toolset, Some(tool))
        );
        host.answer(call, output).unwrap();
    }
    let results = host.sent_results();
    let toolsets: Vec<_> = results.iter().map(|result| result["toolset_name"].as_str()).collect();
    assert_eq!(toolsets, [Some("computer"), Some("computer"), Some("browser"), None]);
    assert_eq!(
        results[1]["content"],
        "Not executed: an earlier computer action in this turn failed."
    );
}

#[test]
fn a_toolset_called_by_its_own_name_or_by_a_disabled_member_fails_its_batch() {
    for first in [("", "browser"), ("browser", "run_script")] {
        let mut host = using_toolsets(&[first, ("browser", "screenshot")]);
        assert_eq!(
            host.sent_results()[1]["content"],
            "Not executed: an earlier action in this turn failed."
        );
    }
}

#[test]
fn a_members_content_is_narrowed() {
    let mut host = using_toolsets(&[
        ("browser", "screenshot"),
        ("browser", "list_tabs"),
        ("browser", "close_tab"),
    ]);
    for output in [
        Output::from(&[PNG, PDF, STATE]),
        (&[Content::Text("Tabs:"), STATE]).into(),
        Output::error(&[Content::Text("No."), STATE]),
    ] {
        let Step::Call(call) = host.step() else { panic!() };
        if host.call(call).unwrap().name == "list_tabs" {
            assert_eq!(host.answer(call, "One tab.").unwrap_err().code(), ErrorCode::BadContent);
        }
        host.answer(call, output).unwrap();
    }
    let results = host.sent_results();
    let kinds: Vec<_> =
        results.iter().map(|result| types(result["content"].as_array().unwrap())).collect();
    assert_eq!(
        kinds,
        [vec!["image", "browser_state", "text"], vec!["browser_state"], vec!["text"]]
    );
    assert!(results[1]["content"][0].get("state_changes").is_none());
}
