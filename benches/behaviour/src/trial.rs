//! One contestant meets one fault: its program runs against the server, and both sides are recorded.

use std::collections::HashMap;
use std::error::Error;
use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{slice, thread};

use serde_json::{Value, json};
use toolturn_scripted_server::{ScriptedModel, Server};

use crate::faults::Fault;

const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Debug)]
pub struct Trial {
    /// Each request with its whole history, or `None` where a strict parser refuses it.
    pub requests: Vec<Option<Value>>,
    /// The lines `ran CALL` that the contestant printed.
    pub ran: Vec<String>,
    /// Its line `answer TEXT` or `stop REASON`.
    pub end: Option<End>,
}

#[derive(Debug, PartialEq)]
pub enum End {
    Answer(String),
    Stop(String),
}

impl Trial {
    pub fn hold(command: &[String], fault: &Fault) -> Result<Self, Box<dyn Error>> {
        let model = ScriptedModel::from_json(&fault.script())?;
        let server = Server::start(model.clone())?;
        let printed = run(command, server.url(), fault.needs_stream)?;
        let bodies = server.requests().into_iter().map(|request| request.body);
        Ok(Self::new(model, bodies, &printed))
    }

    pub fn new(model: ScriptedModel, bodies: impl Iterator<Item = Vec<u8>>, printed: &str) -> Self {
        let lines = |word| printed.lines().filter_map(move |line| line.strip_prefix(word));
        let answer = lines("answer ").next().map(|text| End::Answer(text.into()));
        let stop = lines("stop ").next().map(|reason| End::Stop(reason.into()));
        let mut threads = Threads { model, held: HashMap::new() };
        Self {
            requests: bodies.map(|body| threads.expand(&body)).collect(),
            ran: lines("ran ").map(Into::into).collect(),
            end: answer.or(stop),
        }
    }

    /// The blocks of the last request's messages. Content that is a string counts as one.
    pub fn blocks(&self) -> impl Iterator<Item = &Value> {
        let last = self.requests.last().into_iter().flatten();
        last.flat_map(|request| items(&request["messages"])).flat_map(|it| items(&it["content"]))
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(slice::from_ref(value), Vec::as_slice)
}

/// What the program prints, until it exits or is killed for taking too long.
fn run(command: &[String], url: &str, needs_stream: bool) -> io::Result<String> {
    let mut child = Command::new(&command[0])
        .args(&command[1..])
        .args(needs_stream.then_some("stream"))
        .envs([("ANTHROPIC_BASE_URL", url), ("ANTHROPIC_API_KEY", "dummy")])
        .envs([("no_proxy", "127.0.0.1"), ("NO_PROXY", "127.0.0.1")])
        .stdout(Stdio::piped())
        .spawn()?;
    let mut output = child.stdout.take().expect("it is piped");
    let (sender, printed) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        _ = output.read_to_end(&mut bytes);
        sender.send(String::from_utf8_lossy(&bytes).into_owned())
    });
    let printed = printed.recv_timeout(PATIENCE).unwrap_or_default();
    child.kill()?;
    child.wait()?;
    Ok(printed)
}

/// The official runners send only new messages, and the API holds the rest. This plays the script
/// again to put the two together.
struct Threads {
    model: ScriptedModel,
    /// By the id of each reply, the request that it answered, with the reply appended.
    held: HashMap<String, Value>,
}

impl Threads {
    fn expand(&mut self, body: &[u8]) -> Option<Value> {
        let reply = self.model.respond(br#"{"messages": []}"#).body();
        let mut request: Value = serde_json::from_slice(body).ok()?;
        if let Some(previous) = request["thread"]["previous_message_id"].as_str() {
            let held = self.held.get(previous)?;
            request["tools"] = held["tools"].clone();
            request["messages"] =
                [items(&held["messages"]), items(&request["messages"])].concat().into();
        }
        if let Ok(reply) = serde_json::from_slice::<Value>(&reply)
            && let Some(id) = reply["id"].as_str()
        {
            let mut held = request.clone();
            let message = json!({"role": "assistant", "content": reply["content"]});
            held["messages"].as_array_mut()?.push(message);
            self.held.insert(id.into(), held);
        }
        Some(request)
    }
}
