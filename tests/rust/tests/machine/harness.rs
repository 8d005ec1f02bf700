//! A host that plays one step at a time, and holds every request to the oracle's rules.

use std::ops::{Deref, DerefMut};

use serde_json::{Value, json};
use toolturn::testing::{Ending, ScriptedModel};
use toolturn::{Abort, Attempt, Call, Conversation, Options, Step, Stop, host};
use toolturn_tests::{Dialect, rules};

pub const JSON: &str = "application/json";
pub const SSE: &str = "text/event-stream";

pub struct Host {
    conversation: Conversation<'static>,
    pub now: u64,
    pub events: Vec<Value>,
    pub requests: Vec<String>,
    pub attempt: Attempt,
    /// The messages that the server has for the latest request, those of its thread included.
    pub full_history: Value,
    /// Off for recordings that break a rule themselves.
    pub is_judged: bool,
}

/// A tool that takes any object, with these further members.
pub fn tool(name: &str, policy: Value) -> Value {
    merged(json!({"name": name, "input_schema": {"type": "object"}}), policy)
}

/// A call in a script.
pub fn call(name: &str, id: &str) -> Value {
    json!({"name": name, "id": id})
}

pub fn merged(mut object: Value, members: Value) -> Value {
    object.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    object
}

/// These options, over a model and the tools `read` and `write`.
pub fn options(changes: Value) -> Options<'static> {
    let base = json!({"model": "m", "tools": [tool("read", json!({})), tool("write", json!({}))]});
    host::Config::from_json(&merged(base, changes).to_string()).unwrap().options().clone()
}

/// An Anthropic stream of these events.
pub fn stream(events: &[Value]) -> String {
    let frame =
        |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    events.iter().map(frame).collect()
}

impl Host {
    pub fn new(changes: Value) -> Self {
        Self::of(Conversation::new(options(changes)).unwrap())
    }

    /// On a borrowed buffer, with borrowed options.
    pub fn borrowed(changes: Value, size: usize) -> Self {
        let options: &Options = Box::leak(Box::new(options(changes)));
        Self::of(Conversation::with_buffer(options, vec![0; size].leak()).unwrap())
    }

    /// With the user's first message said.
    pub fn asked(changes: Value) -> Self {
        let mut host = Self::new(changes);
        host.say("Hi").unwrap();
        host
    }

    pub fn of(conversation: Conversation<'static>) -> Self {
        let attempt = Attempt(0);
        Self {
            conversation,
            now: 0,
            events: vec![],
            requests: vec![],
            attempt,
            is_judged: true,
            full_history: Value::Null,
        }
    }

    /// A new host from this one's snapshot.
    pub fn restored(&self, options: Options<'static>) -> Self {
        Self::of(Conversation::new(options).unwrap().restore(&self.snapshot()).unwrap())
    }

    pub fn dialect(&self) -> Dialect {
        let name = self.options().dialect.as_str();
        Dialect::ALL.into_iter().find(|dialect| dialect.name() == name).unwrap()
    }

    pub fn drain(&mut self) {
        while let Some(event) = self.conversation.next_event() {
            self.events.push(serde_json::to_value(host::Event::from(event)).unwrap());
        }
    }

    pub fn step(&mut self) -> Step {
        let step = self.conversation.poll(self.now);
        self.drain();
        if let Step::Send(attempt) = step {
            let request = self.conversation.request(attempt).unwrap();
            let body = String::from_utf8(request.to_vec()).unwrap();
            assert_eq!(body.len(), request.len());
            let violations = self.judge(serde_json::from_str(&body).unwrap());
            assert!(violations.is_empty(), "{violations:?} in {body}");
            self.requests.push(body);
            self.attempt = attempt;
        }
        step
    }

    fn judge(&mut self, mut request: Value) -> Vec<String> {
        if !self.is_judged {
            return vec![];
        }
        if request["thread"]["type"] == "continue" {
            let (history, new) = (self.history(), request["messages"].as_array().unwrap());
            let held =
                history.len() - new.iter().filter(|message| message["role"] != "system").count();
            assert_eq!(
                history[held - 1]["role"],
                "assistant",
                "the thread must end where the new messages start"
            );
            request["messages"] = [&history[..held], new].concat().into();
            request["tools"] = json!([{"type": "wait_20261101"}, {"type": "web_search_20260209", "name": "web_search"}]);
        }
        self.full_history = request["messages"].clone();
        // The last message of a resumed request is unfinished by design.
        if request["resumption"].get("token").is_some() {
            request["messages"].as_array_mut().unwrap().pop();
        }
        let mut violations = rules::violations(self.dialect(), &request);
        // A request for a summary is no prefill.
        violations.retain(|it| {
            request.get("compaction").is_none() || !(it.starts_with("H12") || it.starts_with("H13"))
        });
        violations
    }

    /// Polls, through any backoff, to the next request.
    #[track_caller]
    pub fn send(&mut self) -> Value {
        loop {
            match self.step() {
                Step::Send(_) => return self.last_request(),
                Step::Wait(Some(until)) if self.request(self.attempt).is_none() => self.now = until,
                Step::Abort(Abort::Attempt(_)) => {}
                other => panic!("{other:?} in place of a request: {:?}", self.failure()),
            }
        }
    }

    pub fn last_request(&self) -> Value {
        serde_json::from_str(self.requests.last().unwrap()).unwrap()
    }

    pub fn start_response(&mut self, status: u16, content_type: &str) {
        self.conversation.begin(self.attempt, status, [("Content-Type", content_type)]).unwrap();
    }

    pub fn push(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let taken = self.conversation.feed(self.attempt, bytes).unwrap();
            assert!(taken > 0, "feed must make progress");
            bytes = &bytes[taken..];
            self.drain();
        }
    }

    pub fn finish(&mut self) {
        self.conversation.end(self.attempt).unwrap();
        self.drain();
    }

    /// Sends the next request and answers it with this body.
    #[track_caller]
    pub fn raw(&mut self, status: u16, content_type: &str, body: impl AsRef<[u8]>) {
        self.send();
        self.start_response(status, content_type);
        self.push(body.as_ref());
        self.finish();
    }

    /// What the scripted model answers to the latest request.
    pub fn script(&self, reply: &dyn ToString) -> toolturn::testing::Response {
        let dialect = self.dialect().name();
        let script =
            format!(r#"{{"dialect":"{dialect}","check":false,"replies":[{}]}}"#, reply.to_string());
        ScriptedModel::from_json(&script).unwrap().respond(self.requests.last().unwrap().as_bytes())
    }

    /// Sends the next request and plays this reply of a script.
    #[track_caller]
    pub fn reply(&mut self, reply: impl ToString) {
        self.send();
        self.play(reply);
    }

    pub fn play(&mut self, reply: impl ToString) {
        let response = self.script(&reply);
        let headers = response.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        self.conversation.begin(self.attempt, response.status, headers).unwrap();
        response.chunks.iter().for_each(|chunk| self.push(chunk));
        match response.ending {
            Ending::Complete => self.finish(),
            Ending::Drop => self.conversation.fail(self.attempt, "connection reset"),
            _ => {}
        }
        self.drain();
    }

    /// The calls that may start now. The step after them must be `Wait`.
    #[track_caller]
    pub fn calls(&mut self) -> Vec<Call> {
        let mut calls = vec![];
        loop {
            match self.step() {
                Step::Call(call) => calls.push(call),
                Step::Wait(_) => return calls,
                other => panic!("{other:?} in place of a call"),
            }
        }
    }

    /// A whole turn: a reply with one call of `read`, and its result.
    #[track_caller]
    pub fn exchange(&mut self, id: &str, result: &str) {
        self.reply(
            json!({"thinking": "Hm.", "calls": [{"name": "read", "id": id, "input": {"at": id}}]}),
        );
        let calls = self.calls();
        self.answer(calls[0], result).unwrap();
    }

    #[track_caller]
    pub fn done(&mut self) -> Stop {
        loop {
            match self.step() {
                Step::Done(stop) => return stop,
                Step::Abort(Abort::Attempt(_)) => {}
                other => panic!("{other:?} in place of a stop"),
            }
        }
    }

    pub fn history(&self) -> Vec<Value> {
        serde_json::from_str(&self.messages()).unwrap()
    }

    /// Sends the next request, and gives the content of its last message that holds results.
    #[track_caller]
    pub fn sent_results(&mut self) -> Vec<Value> {
        let request = self.send();
        let mut messages = request["messages"].as_array().unwrap().iter().rev();
        let results = messages.find(|message| message["content"][0]["type"] == "tool_result");
        results.unwrap()["content"].as_array().unwrap().clone()
    }

    pub fn events_of(&self, kind: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["type"] == kind).collect()
    }

    /// The text that the events of this type add up to.
    pub fn shown(&self, kind: &str) -> String {
        self.events_of(kind).iter().map(|event| event["text"].as_str().unwrap()).collect()
    }
}

impl Deref for Host {
    type Target = Conversation<'static>;

    fn deref(&self) -> &Self::Target {
        &self.conversation
    }
}

impl DerefMut for Host {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.conversation
    }
}

#[track_caller]
pub fn assert_says(text: &Value, words: &str) {
    let text = text.as_str().map_or_else(|| text.to_string(), Into::into);
    assert!(text.contains(words), "{text:?} does not say {words:?}");
}
