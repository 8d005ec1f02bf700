//! The yardstick: a typed, borrowing serde_json parse of events that are already framed.

#![allow(dead_code, reason = "the fields are there to be parsed")]

use std::borrow::Cow;
use std::hint::black_box;

use serde::Deserialize;
use toolturn::Dialect;

/// serde borrows through a `Cow` only when it is a field of its own.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct MessagesEvent<'a> {
    r#type: &'a str,
    index: Option<u32>,
    delta: Option<MessagesDelta<'a>>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct MessagesDelta<'a> {
    r#type: Option<&'a str>,
    text: Option<Text<'a>>,
    thinking: Option<Text<'a>>,
    partial_json: Option<Text<'a>>,
    stop_reason: Option<&'a str>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct ChatChunk<'a> {
    choices: Vec<ChatChoice<'a>>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct ChatChoice<'a> {
    delta: Option<ChatDelta<'a>>,
    finish_reason: Option<&'a str>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct ChatDelta<'a> {
    content: Option<Text<'a>>,
    reasoning: Option<Text<'a>>,
    reasoning_content: Option<Text<'a>>,
    tool_calls: Option<Vec<ChatCall<'a>>>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct ChatCall<'a> {
    index: Option<u32>,
    function: ChatFunction<'a>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct ChatFunction<'a> {
    arguments: Option<Text<'a>>,
}

pub fn parse(dialect: Dialect, events: &[String]) {
    for event in events {
        match dialect {
            Dialect::Anthropic => {
                _ = black_box(serde_json::from_str::<MessagesEvent>(event).expect("an event"))
            }
            _ => _ = black_box(serde_json::from_str::<ChatChunk>(event).expect("a chunk")),
        }
    }
}
