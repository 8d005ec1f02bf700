//! What a poll gives to JavaScript: the events so far and the next step, as one JSON text.

use alloc::string::{String, ToString};
use alloc::vec::Vec;

use serde::Serialize;
use toolturn::host::{Conversation, Endpoint, Event, RunResult, to_json};
use toolturn::{Abort, Attempt, Call, Step};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "only one exists at a time")]
enum Shown<'a> {
    Send { attempt: Attempt, path: String, headers: Vec<(&'a str, &'a str)>, length: usize },
    Call(Named<'a>),
    Review(Named<'a>),
    Checkpoint,
    Abort { attempt: Option<Attempt>, call: Option<Call> },
    Wait { deadline: Option<u64> },
    Done { result: RunResult, problem: Option<String>, table: String },
}

/// The input is left out, since it would be escaped here only to be unescaped there.
#[derive(Serialize)]
struct Named<'a> {
    handle: Call,
    id: &'a str,
    name: &'a str,
    toolset: Option<&'a str>,
}

/// `[events, step]`. With an endpoint, a request has its whole URL as its path, and credentials.
pub fn show(
    conversation: &mut Conversation,
    endpoint: Option<&Endpoint>,
    step: Option<Step>,
) -> String {
    let events = conversation.take_events();
    batch(conversation, endpoint, events.as_slice(), step)
}

/// As [`show`], for a chunk. Most give nothing but more text for the `latest` event of the chunk
/// before. That is `+` and the text as it is, with no JSON to write and read.
pub fn show_chunk(
    conversation: &mut Conversation,
    endpoint: Option<&Endpoint>,
    latest: &mut Option<Event>,
    step: Option<Step>,
) -> String {
    let mut events = conversation.take_events();
    if let (Some(earlier), [event], None) = (&*latest, events.as_slice(), step)
        && let Some(text) = event.text_after(earlier)
    {
        return String::from("+") + text;
    }
    let shown = batch(conversation, endpoint, events.as_slice(), step);
    *latest = events.next_back().or(latest.take());
    shown
}

fn batch(
    conversation: &Conversation,
    endpoint: Option<&Endpoint>,
    events: &[Event],
    step: Option<Step>,
) -> String {
    if events.is_empty() && step.is_none() {
        return String::new();
    }
    let credentials = endpoint.filter(|_| matches!(step, Some(Step::Send(_))));
    let credentials = credentials.and_then(Endpoint::credentials);
    let credentials = credentials.as_ref().map(|(name, value)| (*name, value.as_str()));
    to_json(&(events, step.and_then(|step| shown(conversation, endpoint, credentials, step))))
}

fn shown<'a>(
    conversation: &'a Conversation,
    endpoint: Option<&Endpoint>,
    credentials: Option<(&'a str, &'a str)>,
    step: Step,
) -> Option<Shown<'a>> {
    let named = |handle| {
        let call = conversation.call(handle).ok()?;
        Some(Named { handle, id: call.id, name: call.name, toolset: call.toolset })
    };
    Some(match step {
        Step::Send(attempt) => {
            let request = conversation.request(attempt)?;
            let path = request.path();
            let path = endpoint.map_or_else(|| path.to_string(), |to| to.url(path));
            let mut headers = Vec::new();
            request.headers().for_each(|header| headers.push(header));
            headers.extend(credentials);
            Shown::Send { attempt, path, headers, length: request.len() }
        }
        Step::Call(call) => Shown::Call(named(call)?),
        Step::Review(call) => Shown::Review(named(call)?),
        Step::Checkpoint => Shown::Checkpoint,
        Step::Abort(Abort::Attempt(attempt)) => Shown::Abort { attempt: Some(attempt), call: None },
        Step::Abort(Abort::Call(call)) => Shown::Abort { attempt: None, call: Some(call) },
        Step::Wait(deadline) => Shown::Wait { deadline },
        Step::Done(_) => {
            let result = conversation.result()?;
            let problem = (!result.is_returned()).then(|| result.to_string());
            Shown::Done { table: result.usage.to_string(), result, problem }
        }
        _ => return None,
    })
}
