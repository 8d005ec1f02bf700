//! What a request is made of.

use serde_json::json;
use toolturn::{Content, ErrorCode};

use crate::harness::{Host, call, options, tool};

#[test]
fn options_reach_the_request_and_messages_come_last() {
    let tools = json!([
        tool("read", json!({"description": "Say \"hi\".", "strict": true, "extra": {"input_examples": [{}]}})),
        {"server": {"type": "web_search_20260209", "name": "web_search"}},
    ]);
    let params = json!({"thinking": {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}});
    let mut host = Host::asked(
        json!({"tools": tools, "system": "Be\nbrief.", "params": params, "betas": ["a", "b"], "cache": false}),
    );
    host.send();
    let expected = r#"{"model":"m","max_tokens":16000,"stream":true,"thinking":{"block_binding":{"prefix_mismatch_behavior":"drop_block"},"type":"adaptive"},"tools":[{"name":"read","description":"Say \"hi\".","input_schema":{"type":"object"},"strict":true,"input_examples":[{}]},{"name":"web_search","type":"web_search_20260209"}],"system":[{"type":"text","text":"Be\nbrief."}],"messages":[{"role":"user","content":"Hi"}]}"#;
    assert_eq!(host.requests[0], expected);
    let headers: Vec<_> = host.request(host.attempt).unwrap().headers().collect();
    assert_eq!(headers[1..], [("anthropic-version", "2026-10-21"), ("anthropic-beta", "a,b")]);
}

#[test]
fn a_schema_keeps_its_key_order_in_every_request() {
    let schema = r#"{"type":"object","properties":{"z":{},"a":{"maximum":1.0}}}"#;
    let json = format!(r#"{{"model":"m","tools":[{{"name":"read","input_schema":{schema}}}]}}"#);
    let options = toolturn::host::Config::from_json(&json).unwrap().options().clone();
    let mut host = Host::of(toolturn::Conversation::new(options).unwrap());
    host.say("Hi").unwrap();
    host.exchange("a", "ok");
    host.send();
    assert!(host.requests.iter().all(|request| request.contains(schema)));
}

#[test]
fn a_request_reads_the_same_from_any_offset_and_on_either_buffer() {
    let (mut growable, mut borrowed) =
        (Host::new(json!({"system": "S"})), Host::borrowed(json!({"system": "S"}), 4096));
    for host in [&mut growable, &mut borrowed] {
        host.say("Hi").unwrap();
        host.exchange("a", "ok");
        host.send();
        let request = host.request(host.attempt).unwrap();
        for size in [1, 7, 256] {
            let (mut body, mut piece) = (Vec::<u8>::new(), vec![0; size]);
            while let len @ 1.. = request.read(body.len(), &mut piece) {
                body.extend(&piece[..len]);
            }
            assert_eq!(body, host.requests[1].as_bytes());
        }
    }
    assert_eq!(growable.requests, borrowed.requests);
}

#[test]
fn a_forced_choice_holds_for_the_first_request_of_each_turn() {
    for choice in [json!({"type": "any"}), json!({"type": "tool", "name": "read"})] {
        let mut host = Host::asked(json!({"tool_choice": choice}));
        host.reply(json!({"status": 500}));
        host.exchange("a", "ok");
        assert_eq!(host.last_request()["tool_choice"], choice);
        host.reply(json!("Done."));
        assert_eq!(host.last_request().get("tool_choice"), None);
        host.say("Again.").unwrap();
        assert_eq!(host.send()["tool_choice"], choice);
    }
    let serial = Host::asked(json!({"disable_parallel_tool_use": true})).send();
    assert_eq!(serial["tool_choice"], json!({"type": "auto", "disable_parallel_tool_use": true}));
    let none =
        Host::asked(json!({"tool_choice": "none", "disable_parallel_tool_use": true})).send();
    assert_eq!(none["tool_choice"], json!({"type": "none"}));
}

#[test]
fn the_container_is_carried_on_and_a_parameter_never_touches_the_history() {
    let mut host = Host::asked(json!({}));
    host.reply(json!({"calls": [call("read", "a")], "container": "c_1"}));
    let calls = host.calls();
    host.answer(calls[0], "ok").unwrap();
    host.exchange("b", "ok");
    assert_eq!(host.last_request()["container"], "c_1");
    host.configure(options(
        json!({"model": "small", "params": {"container": {"id": "mine", "skills": []}}}),
    ))
    .unwrap();
    let request = host.send();
    assert_eq!(
        (&request["model"], &request["container"]),
        (&json!("small"), &json!({"id": "c_1", "skills": []}))
    );
    assert_eq!(
        (
            request["messages"].as_array().unwrap().len(),
            &request["messages"][3]["content"][0]["type"]
        ),
        (5, &json!("thinking"))
    );
}

#[test]
fn cache_marks_are_placed_until_the_host_places_its_own() {
    let mark = json!({"type": "ephemeral"});
    let request = Host::asked(json!({"system": "S"})).send();
    assert_eq!([&request["cache_control"], &request["system"][0]["cache_control"]], [&mark; 2]);
    let mut host = Host::asked(
        json!({"tools": [tool("read", json!({})), tool("rare", json!({"extra": {"defer_loading": true}}))]}),
    );
    host.reply(json!("Hello."));
    assert_eq!(
        (
            &host.last_request()["tools"][0]["cache_control"],
            host.requests[0].matches("cache_control").count()
        ),
        (&mark, 2)
    );

    let marked = |ttl| {
        format!(
            r#"{{"type":"text","text":"x","cache_control":{{"type":"ephemeral","ttl":"{ttl}"}}}}"#
        )
    };
    for (ttl, is_legal) in
        [("1h", true), ("5m", true), ("1h", false), ("5m", true), ("5m", true), ("5m", false)]
    {
        let said = host.say(&[Content::Block(&marked(ttl))]);
        assert_eq!(
            said.err().map(|error| error.code()),
            (!is_legal).then_some(ErrorCode::BadContent)
        );
    }
    host.send();
    assert_eq!(host.requests[1].matches("cache_control").count(), 4);
}

#[test]
fn history_is_stored_once() {
    let mut host = Host::asked(json!({"max_turns": 200}));
    host.is_judged = false;
    (0..100).for_each(|n| host.exchange(&format!("c{n}"), &"x".repeat(2000)));
    assert!(host.bytes_used() < host.messages().len() * 102 / 100);
}
