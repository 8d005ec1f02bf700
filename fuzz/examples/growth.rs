//! Whether hostile input costs linear time, and input past a limit is refused quickly.
//!
//! Prints the CPU time of each shape at a size and at ten times that size. That includes making the
//! input. Arguments pick shapes by name.

use std::time::Duration;

use cpu_time::ThreadTime;
use toolturn::host::Config;
use toolturn::{Conversation, Mark, Output, Status, Step, Stop, json, schema};

/// `count` copies of `text`, each with its number in place of `#`.
fn many(count: usize, text: &str, separator: &str) -> String {
    let copies: Vec<_> = (0..count).map(|n| text.replace('#', &n.to_string())).collect();
    copies.join(separator)
}

fn events(count: usize, events: &[&str]) -> String {
    many(count, &events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>(), "")
}

const START: &str = r#"{"type":"message_start","message":{"content":[]}}"#;
const TEXT: &str = r#"{"type":"content_block_start","content_block":{"type":"text","text":""}}"#;
const THINKING: &str = r#"{"type":"content_block_start","content_block":{"type":"thinking","thinking":"a","signature":"s"}}"#;
const DELTA: &str =
    r#"{"type":"content_block_delta","delta":{"type":"text_delta","text":"word "}}"#;
const THOUGHT: &str = r#"{"type":"content_block_delta","delta":{"type":"thinking_delta","thinking":"some more words "}}"#;
const CITATION: &str = r#"{"type":"content_block_delta","delta":{"type":"citations_delta","citation":{"cited_text":"a"}}}"#;
const SIGNATURE: &str = r##"{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"#"}}"##;
const REASON: &str = r#"{"type":"message_delta","delta":{"stop_reason":"r#"},"usage":{}}"#;
const STOP: &str = r#"{"type":"content_block_stop"}"#;
const CALL: &str = r#"{"type":"tool_use","id":"c#","name":"get","input":{"n":#}}"#;
const ONE_MIB: &str = r#"{"max_history_bytes":1048576}"#;
const TOOL: &str = r#"{"name":"get","input_schema":{"type":"object"}}"#;

fn stream(middle: &[String]) -> String {
    let end = r#"{"type":"message_delta","delta":{"stop_reason":"end_turn"}}"#;
    events(1, &[START]) + &middle.concat() + &events(1, &[end, r#"{"type":"message_stop"}"#])
}

fn chat(deltas: &[(usize, &str)]) -> String {
    let chunks =
        |&(count, delta)| events(count, &[&format!(r#"{{"choices":[{{"delta":{delta}}}]}}"#)]);
    deltas.iter().map(chunks).collect::<String>()
        + &events(1, &[r#"{"choices":[{"finish_reason":"stop"}]}"#])
}

fn message(blocks: &str, stop_reason: &str) -> String {
    format!(r#"{{"content":[{blocks}],"stop_reason":"{stop_reason}"}}"#)
}

/// Says something, and plays `reply` and then an answer. Every call gets a result of this status.
fn run(options: &str, reply: &str, status: Status) -> Conversation<'static> {
    let config = Config::from_json(&format!(r#"{{"model":"m","max_retries":0,"tools":[{TOOL}]}}"#));
    let config = config.unwrap().with_changes(options).unwrap();
    let mut conversation = Conversation::new(config.options().clone()).unwrap();
    let answer = r#"{"content":[],"stop_reason":"end_turn","choices":[{"message":{},"finish_reason":"stop"}]}"#;
    let (mut replies, mut running) = ([reply].into_iter(), vec![]);
    conversation.say("Hi").unwrap();
    loop {
        match conversation.poll(0) {
            Step::Send(attempt) => {
                let body = replies.next().unwrap_or(answer);
                let kind =
                    if body.starts_with('{') { "application/json" } else { "text/event-stream" };
                conversation.begin(attempt, 200, [("content-type", kind)]).unwrap();
                for mut piece in body.as_bytes().chunks(1400) {
                    while !piece.is_empty() {
                        piece = &piece[conversation.feed(attempt, piece).unwrap()..];
                        while conversation.next_event().is_some() {}
                    }
                }
                conversation.end(attempt).unwrap();
            }
            Step::Call(call) => {
                conversation.answer(call, Output::new("ok", status)).unwrap();
                running.extend((status == Status::Running).then_some(call));
            }
            Step::Done(_) | Step::Wait(_) if !running.is_empty() => {
                running.drain(..).for_each(|call| conversation.answer(call, "done").unwrap());
            }
            Step::Done(_) => return conversation,
            _ => {}
        }
        while conversation.next_event().is_some() {}
    }
}

fn ends(stop: Stop, options: &str, reply: &str) {
    let conversation = run(options, reply, Status::Ok);
    assert_eq!(conversation.stopped(), Some(stop), "{:?}", conversation.failure());
}

fn answers(reply: &str) {
    ends(Stop::EndTurn, "{}", reply);
}

fn chat_ends(stop: Stop, deltas: &[(usize, &str)]) {
    ends(stop, r#"{"dialect":"openai-chat"}"#, &chat(deltas));
}

fn calls(count: usize, call: &str) -> String {
    message(&many(count, call, ","), "tool_use")
}

fn is_refused(schema: &str, instance: &str) -> bool {
    let [schema, instance] = [schema, instance].map(|text| json::parse(text.as_bytes()).unwrap());
    schema::check(schema, instance).is_err()
}

/// A name, the smaller size, and the work.
type Shape = (&'static str, usize, fn(usize));

const LINEAR: &[Shape] = &[
    ("tiny blocks", 5000, |n| answers(&stream(&[events(n, &[TEXT, DELTA, STOP])]))),
    ("blank blocks", 5000, |n| answers(&stream(&[events(n, &[TEXT, STOP])]))),
    ("citations", 2000, |n| answers(&stream(&[events(1, &[TEXT]), events(n, &[DELTA, CITATION])]))),
    ("citations, no text", 1000, |n| {
        answers(&stream(&[events(1, &[TEXT]), events(n, &[CITATION])]))
    }),
    ("pings", 10_000, |n| {
        answers(&stream(&[events(1, &[TEXT]), events(n, &[DELTA, r#"{"type":"ping"}"#])]))
    }),
    ("unknown members", 5000, |n| {
        let members = many(n, r#""k#":0"#, ",");
        answers(&message(&format!(r#"{{"type":"text","text":"a",{members}}}"#), "end_turn"))
    }),
    ("calls", 500, |n| answers(&calls(n, CALL))),
    ("unknown tools", 500, |n| answers(&calls(n, &CALL.replace("get", "got")))),
    ("rewind", 500, |n| {
        let mut forgotten = 0;
        run("{}", &calls(n, CALL), Status::Ok).rewind(Mark(0), |_| forgotten += 1).unwrap();
        assert_eq!(forgotten, n);
    }),
    ("restore", 500, |n| {
        let saved = run("{}", &calls(n, CALL), Status::Ok);
        Conversation::new(saved.options().clone()).unwrap().restore(&saved.snapshot()).unwrap();
    }),
    ("repair", 500, |n| {
        let call = format!(r#"{{"role":"assistant","content":[{}]}}"#, CALL.replace("c#", "same"));
        toolturn::repair(format!("[{}]", many(n, &call, ",")).as_bytes()).unwrap();
    }),
    ("chat: text and reasoning", 5000, |n| {
        chat_ends(Stop::EndTurn, &[(n, r#"{"content":"a","reasoning":"b"}"#)])
    }),
    ("chat: text parts", 500, |n| {
        let parts = many(n, r#"{"type":"text","text":"a"}"#, ",");
        let body = format!(
            r#"{{"choices":[{{"message":{{"content":[{parts}]}},"finish_reason":"stop"}}]}}"#
        );
        ends(Stop::EndTurn, r#"{"dialect":"openai-chat"}"#, &body)
    }),
];

/// Each item costs a search of the others.
const QUADRATIC: &[Shape] = &[
    ("background calls", 500, |n| {
        let conversation = run(r#"{"async_tools":true}"#, &calls(n, CALL), Status::Running);
        assert_eq!(conversation.stopped(), Some(Stop::EndTurn));
    }),
    ("tools", 500, |n| {
        let tools = format!(r#"{{"tools":[{}]}}"#, many(n, &TOOL.replace("get", "get#"), ","));
        ends(Stop::EndTurn, &tools, &calls(2, &CALL.replace("get", "get#")))
    }),
    ("chat: interleaved calls", 500, |n| {
        let start =
            r#"{"tool_calls":[{"index":#,"id":"c#","function":{"name":"get","arguments":"{"}}]}"#;
        let end = r#"{"tool_calls":[{"index":#,"function":{"arguments":"}"}}]}"#;
        chat_ends(Stop::EndTurn, &[(n, start), (n, end)])
    }),
    ("chat: calls with no index", 500, |n| {
        chat_ends(
            Stop::EndTurn,
            &[(n, r#"{"tool_calls":[{"id":"c#","function":{"name":"get"}}]}"#)],
        )
    }),
];

const PAST_A_LIMIT: &[Shape] = &[
    ("max_history_bytes: a body", 2 << 20, |n| ends(Stop::OutOfSpace, ONE_MIB, &"{".repeat(n))),
    ("max_history_bytes: an event", 2 << 20, |n| ends(Stop::OutOfSpace, ONE_MIB, &"d".repeat(n))),
    ("max_depth", 1 << 20, |n| ends(Stop::Error, "{}", &message(&"[".repeat(n), "end_turn"))),
    ("max_result_bytes", 10 << 20, |n| {
        let mut conversation = run("{}", &calls(1, CALL), Status::Ok);
        conversation.replace_result("c0", &"a".repeat(n)).unwrap();
        assert!(conversation.bytes_used() < 110_000);
    }),
    ("repeated signatures", 5000, |n| {
        ends(
            Stop::Error,
            "{}",
            &stream(&[events(1, &[THINKING]), events(n, &[THOUGHT, SIGNATURE])]),
        )
    }),
    ("late signatures", 5000, |n| {
        ends(
            Stop::Error,
            "{}",
            &stream(&[events(1, &[THINKING]), events(n, &[TEXT, DELTA, SIGNATURE])]),
        )
    }),
    ("stop reasons", 5000, |n| {
        ends(Stop::Error, "{}", &stream(&[events(1, &[TEXT]), events(n, &[DELTA, REASON])]))
    }),
    ("server calls", 2000, |n| {
        ends(Stop::Error, "{}", &calls(n, &CALL.replace("tool_use", "server_tool_use")))
    }),
    ("broken inputs", 500, |n| {
        ends(Stop::Error, "{}", &calls(n, &CALL.replace(r#"{"n":#}"#, "#")))
    }),
    ("chat: broken inputs", 500, |n| {
        let call = r#"{"tool_calls":[{"index":#,"function":{"name":"get","arguments":"{"}}]}"#;
        chat_ends(Stop::Error, &[(n, call)])
    }),
    ("chat: unknown members", 1000, |n| chat_ends(Stop::Error, &[(n, r#"{"k#":0}"#)])),
    ("nesting of a history", 1 << 20, |n| assert!(toolturn::check(&vec![b'['; n]).is_err())),
    ("work of a schema", 20, |n| {
        let instance = "[".repeat(n) + "0" + &"]".repeat(n);
        let branch = r##"{"type":"array","items":{"$ref":"#"}}"##;
        assert!(is_refused(&format!(r#"{{"anyOf":[{branch},{branch}]}}"#), &instance));
    }),
];

fn time(work: fn(usize), size: usize) -> Duration {
    let start = ThreadTime::now();
    work(size);
    start.elapsed()
}

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|it| name.contains(it));
    println!("{:28} {:>9} {:>10} {:>10} {:>6}", "shape", "size", "time", "at 10x", "ratio");
    for (group, shapes) in
        [("linear", LINEAR), ("quadratic", QUADRATIC), ("past a limit", PAST_A_LIMIT)]
    {
        println!("-- {group}");
        for &(name, size, work) in shapes.iter().filter(|shape| is_wanted(shape.0)) {
            let [small, large] = [size, size * 10].map(|size| time(work, size));
            let ratio = large.div_duration_f64(small);
            println!("{name:28} {size:>9} {small:>10.1?} {large:>10.1?} {ratio:>6.0}");
        }
    }
}
