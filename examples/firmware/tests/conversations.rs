//! Conversations with the firmware. The gateway holds every request to the history rules.

mod gateway;

use gateway::{Gateway, Run};
use serde_json::{Value, json};
use toolturn_firmware::BUFFER_BYTES;

type Device = fn(&mut Gateway);

macro_rules! on_both_devices {
    ($($scenario:ident),* $(,)?) => {
        mod on_the_host {
            $(#[test] fn $scenario() { super::$scenario(crate::gateway::simulated::run) })*
        }
        mod under_qemu {
            $(#[test] #[ignore = "run by scripts/test firmware"]
            fn $scenario() { super::$scenario(super::measured) })*
        }
    };
}

on_both_devices!(
    parallel_calls_a_retry_and_a_restart,
    bad_calls_are_explained_and_never_run,
    what_does_not_fit_is_cut_or_refused,
    a_full_buffer_is_trimmed,
);

/// `measure.sh` reads these lines.
fn measured(gateway: &mut Gateway) {
    gateway::qemu::run(gateway);
    println!("state_bytes {}\nstack_bytes {}", gateway.state_bytes, gateway.stack_bytes);
}

fn call(name: &str, input: Value) -> Value {
    json!({"name": name, "input": input})
}

fn answer(text: &str) -> Run {
    Run { text: text.into(), stop: "end_turn".into(), needed: None }
}

/// The text of each result that a request ends with, and whether it is an error.
fn results(request: &Value) -> Vec<(&str, bool)> {
    let last = request["messages"].as_array().unwrap().last().unwrap();
    let blocks = last["content"].as_array().unwrap().iter();
    blocks.map(|block| (block["content"].as_str().unwrap(), block["is_error"] == true)).collect()
}

fn parallel_calls_a_retry_and_a_restart(device: Device) {
    let script = json!([
        {"thinking": "Both rooms.", "text": "Looking… ", "calls": [
            call("read_temperature", json!({"room": "hall"})),
            call("read_temperature", json!({"room": "cellar"})),
            call("set_heater", json!({"on": true})),
        ]},
        {"status": 529, "headers": {"retry-after-ms": 20}},
        {"text": "This reply never arrives in full.", "fault": "drop"},
        "The hall has 19.5 °C.\nThe \"cellar\" is silent.",
        {"calls": [call("restart", json!({}))]},
        "I am back.",
    ]);
    let mut gateway = Gateway::new(["How warm is it?", "Restart yourself."], &script);
    device(&mut gateway);

    let first = "Looking… The hall has 19.5 °C.\nThe \"cellar\" is silent.";
    assert_eq!(gateway.runs, [answer(first), answer("I am back.")]);
    assert_eq!((gateway.requests.len(), gateway.boots), (6, 2));
    assert_eq!(
        results(&gateway.request(1)),
        [("19.5 C\n", false), ("The cellar's sensor does not answer.", true), ("Done.", false)]
    );
    assert_eq!(gateway.request(1)["messages"][1]["content"][0]["thinking"], "Both rooms.");
    assert_eq!(gateway.requests[1], gateway.requests[3], "a retry is the same bytes");
    assert_eq!(results(&gateway.request(5)), [("Restarted.", false)]);
    for pair in gateway.requests.windows(2) {
        assert!(pair[1].starts_with(pair[0].strip_suffix("]}").unwrap()), "history only grows");
    }
}

fn bad_calls_are_explained_and_never_run(device: Device) {
    let deep = format!(r#"{{"room":{}{}}}"#, "[".repeat(100), "]".repeat(100));
    let script = json!([
        {"calls": [
            call("read_temp", json!({})),
            call("read_temperature", json!({"room": "attic"})),
            call("record", json!({"count": 0})),
            call("set_heater", json!("{\"on\": tru")),
            call("read_temperature", json!(deep)),
            call("set_heater", json!({"a": {"b": {"c": {"d": {"e": [1]}}}}})),
        ]},
        {"status": 400, "error": "messages.2.content.0: not today"},
        "Sorry.",
    ]);
    let mut gateway = Gateway::new(["Do it.", "And now?"], &script);
    device(&mut gateway);

    let request = gateway.request(1);
    let hints = ["read_temperature", "cellar", "count", "INVALID_JSON", "room", "on"];
    assert_eq!(results(&request).len(), hints.len());
    for ((text, is_error), hint) in results(&request).into_iter().zip(hints) {
        assert!(is_error && text.starts_with("Not executed") && text.contains(hint), "{text}");
    }
    assert_eq!(gateway.runs[0].stop, "error");
    assert_eq!(gateway.runs[1], answer("Sorry."));
}

fn what_does_not_fit_is_cut_or_refused(device: Device) {
    let script = json!({"delta_size": 1000, "replies": [
        "x".repeat(BUFFER_BYTES),
        {"calls": [call("record", json!({"count": 2900}))]},
        "It is steady.",
        "Yes.",
    ]});
    let mut gateway = Gateway::new(["Tell me all.", "Just record.", "Still there?"], &script);
    device(&mut gateway);

    let Run { text, stop, needed } = &gateway.runs[0];
    assert_eq!((text.as_str(), stop.as_str()), ("", "out_of_space"));
    assert!(needed.unwrap() > BUFFER_BYTES);
    let request = gateway.request(2);
    let [(recording, false)] = results(&request)[..] else { panic!("{request}") };
    assert!((BUFFER_BYTES / 2..BUFFER_BYTES).contains(&recording.len()));
    assert!(recording.starts_with("19.5 C\n") && recording.ends_with("19.5 C\n"));
    assert!(recording.contains("bytes"), "the model is told of the cut");
    assert_eq!(gateway.runs[1..], [answer("It is steady."), answer("Yes.")]);
}

#[test]
#[ignore = "run by scripts/test firmware"]
fn a_recursive_schema_takes_bounded_stack() {
    let nested = |levels| (0..levels).fold(json!({}), |then, _| json!({"count": 1, "then": then}));
    let script =
        json!([{"calls": [call("record", nested(15)), call("record", nested(100))]}, "Hm."]);
    let mut gateway = Gateway::new(["Record."], &script);
    gateway::qemu::run(&mut gateway);

    let request = gateway.request(1);
    assert_eq!(results(&request)[0], ("19.5 C\n".repeat(15).as_str(), false));
    assert!(results(&request)[1].0.contains("nested too deeply"));
    println!("recursive_stack_bytes {}", gateway.stack_bytes);
}

fn a_full_buffer_is_trimmed(device: Device) {
    talk_for(device, 20, 300);
}

#[test]
fn ten_thousand_turns_fit_in_the_buffer() {
    talk_for(gateway::simulated::run, 10_000, 40);
}

/// Each question takes two turns: one with thinking and parallel calls, and the answer.
fn talk_for(device: Device, turns: usize, readings: usize) {
    let calls =
        [call("record", json!({"count": readings})), call("set_heater", json!({"on": true}))];
    let replies = json!([{"thinking": "Record first.", "calls": calls}, "Heating."]);
    let script = json!({"cycle": true, "check": false, "replies": replies});
    let mut gateway = Gateway::new((0..turns / 2).map(|n| format!("Question {n}?")), &script);
    device(&mut gateway);

    assert_eq!((gateway.requests.len(), gateway.runs.len()), (turns, turns / 2));
    assert!(gateway.runs.iter().all(|run| *run == answer("Heating.")));
    for (turn, request) in gateway.requests.iter().enumerate() {
        assert!(request.contains(&format!("Question {}?", turn / 2)), "turn {turn}");
    }
    assert!(!gateway.requests[turns - 1].contains("Question 0?"));
}
