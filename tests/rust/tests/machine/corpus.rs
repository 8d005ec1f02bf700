//! Recorded traffic, replayed in every chunking on both kinds of buffer.

use serde_json::{Value, json};
use toolturn::{Conversation, FailureKind, Options, Step, Stop};
use toolturn_tests::corpus::{self, Exchange};
use toolturn_tests::reader::{self, Reply};
use toolturn_tests::{Dialect, chunks};

use crate::harness::{Host, options, tool};

/// Options under which every call of the reply may run at once.
fn options_for(dialect: Dialect, expected: &Reply) -> Options<'static> {
    let mut tools: Vec<Value> = vec![];
    for call in &expected.calls {
        let definition = match &call.toolset {
            Some(toolset) => json!({"definition": {"type": format!("{toolset}_toolset_20260801")}}),
            None => tool(&call.name, json!({})),
        };
        if !tools.contains(&definition) {
            tools.push(definition);
        }
    }
    options(
        json!({"dialect": dialect.name(), "tools": tools, "max_retries": 0, "max_concurrency": 100}),
    )
}

fn replay(conversation: Conversation<'static>, exchange: &Exchange, pieces: &[&[u8]]) -> Host {
    let mut host = Host::of(conversation);
    // A reply may open with the result of a server call from a message that is not here.
    host.is_judged = false;
    host.say("Hi").unwrap();
    host.send();
    host.start_response(exchange.status, &exchange.content_type);
    pieces.iter().for_each(|piece| host.push(piece));
    host.finish();
    host
}

fn check_error(host: &mut Host, exchange: &Exchange) {
    let stop = host.done();
    let failure = host.failure().unwrap();
    assert!(matches!(stop, Stop::Error | Stop::ContextWindow));
    assert_eq!(failure.status, Some(exchange.status));
    let expected = match exchange.status {
        400 if exchange.body.contains("prompt is too long") => Some(FailureKind::ContextWindow),
        400 | 422 => Some(FailureKind::InvalidRequest),
        401 => Some(FailureKind::Authentication),
        404 => Some(FailureKind::NotFound),
        429 => Some(FailureKind::RateLimit),
        500.. => Some(FailureKind::Server),
        _ => None,
    };
    assert!(expected.is_none_or(|kind| kind == failure.kind), "{failure}");
    let body: Value = serde_json::from_str(&exchange.body).unwrap_or_default();
    match body["error"]["message"].as_str() {
        Some(message) if message.len() < 1500 => assert_eq!(failure.message.decoded(), message),
        _ => assert!(!failure.message.is_empty()),
    }
    assert_eq!(host.history().len(), 1);
}

/// Takes the ids that the machine gave in place of missing or illegal ones.
fn with_stored_ids(mut echo: Value, stored: &Value) -> Value {
    for (index, call) in echo["tool_calls"].as_array_mut().into_iter().flatten().enumerate() {
        if call["id"].as_str().is_none_or(str::is_empty) {
            call["id"] = stored["tool_calls"][index]["id"].clone();
        }
    }
    echo.as_object_mut().unwrap().retain(|key, value| key != "tool_calls" || !value.is_null());
    echo
}

fn check_reply(host: &mut Host, expected: &Reply) {
    let stored = host.history().into_iter().find(|message| message["role"] == "assistant");
    let echo = expected.echo.clone().map(|echo| with_stored_ids(echo, stored.as_ref().unwrap()));
    assert_eq!(stored, echo);
    assert_eq!(host.text(), expected.text);
    if host.events_of("discard").is_empty() {
        assert_eq!(host.shown("text"), expected.text);
    }
    let (usage, billed) = (host.usage(), expected.billed_usage);
    assert_eq!(
        [
            usage.input_tokens,
            usage.output_tokens,
            usage.cache_read_tokens,
            usage.cache_write_tokens
        ],
        [
            billed.input_tokens,
            billed.output_tokens,
            billed.cache_read_tokens,
            billed.cache_write_tokens
        ]
    );
    let runnable = expected.calls.iter().filter(|call| call.input.is_some());
    for expected in runnable.filter(|_| expected.stop_reason == "tool_use") {
        let Step::Call(handle) = host.step() else { panic!("{expected:?} was not handed out") };
        let call = host.call(handle).unwrap();
        assert!(call.id == expected.id || expected.id.is_empty());
        assert_eq!((call.name, call.toolset), (&*expected.name, expected.toolset.as_deref()));
        assert_eq!(serde_json::from_str(call.input).ok(), expected.input);
        host.answer(handle, "ok").unwrap();
    }
    match host.step() {
        Step::Send(_) => {
            assert!(["tool_use", "pause_turn", "compaction"].contains(&&*expected.stop_reason));
            assert_eq!(host.last_request()["container"].as_str(), expected.container.as_deref());
        }
        Step::Done(Stop::EndTurn) => {
            assert!(["end_turn", "tool_use"].contains(&&*expected.stop_reason))
        }
        Step::Done(Stop::Other) => {
            assert!(!["end_turn", "tool_use"].contains(&&*expected.stop_reason))
        }
        Step::Done(stop) => assert_eq!(stop.as_str(), expected.stop_reason),
        other => panic!("{other:?}"),
    }
}

fn replays(dialect: Dialect) {
    let Some(exchanges) = corpus::exchanges(dialect) else { return };
    let mut failed = vec![];
    for exchange in &exchanges {
        let outcome = std::panic::catch_unwind(|| {
            let expected = reader::read(dialect, &exchange.content_type, &exchange.body);
            let options: &Options = Box::leak(Box::new(options_for(dialect, &expected)));
            let mut states = vec![];
            for pieces in chunks::chunkings(exchange.body.as_bytes(), [1, 2]) {
                let buffer = vec![0; exchange.body.len() * 8 + 16_384].leak();
                let both = [
                    Conversation::new(options.clone()),
                    Conversation::with_buffer(options, buffer),
                ];
                for conversation in both {
                    let mut host = replay(conversation.unwrap(), exchange, &pieces);
                    let is_void = !host.events_of("discard").is_empty();
                    let shown =
                        (!is_void).then(|| [host.shown("thinking"), host.shown("call_input")]);
                    states.push((host.snapshot(), shown));
                    match exchange.status != 200 || expected.failure.is_some() {
                        true => check_error(&mut host, exchange),
                        false => check_reply(&mut host, &expected),
                    }
                }
            }
            assert!(
                states.iter().all(|state| *state == states[0]),
                "the chunking changed the state"
            );
        });
        failed.extend(outcome.is_err().then_some(&exchange.name));
    }
    assert!(failed.is_empty(), "{} of {} failed: {failed:#?}", failed.len(), exchanges.len());
}

#[test]
fn every_anthropic_exchange_replays() {
    replays(Dialect::Anthropic);
}

#[test]
fn every_chat_completions_exchange_replays() {
    replays(Dialect::OpenAiChat);
}
