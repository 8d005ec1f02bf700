//! A model that plays a script, for testing agents with no network and no key.
//!
//! ```
//! use toolturn::testing::ScriptedModel;
//!
//! let mut model = ScriptedModel::from_json(
//!     r#"[{"calls": [{"name": "get_invoice", "input": {"id": "inv_42"}}]}, "You owe $120."]"#,
//! )?;
//! let response = model.respond(
//!     br#"{"model": "m", "max_tokens": 99, "messages": [{"role": "user", "content": "Hi"}]}"#,
//! );
//! assert_eq!(response.status, 200);
//! assert_eq!(model.requests().len(), 1);
//! # Ok::<(), toolturn::testing::ScriptError>(())
//! ```

mod anthropic;
mod openai_chat;
mod reply;
mod response;
mod script;
mod turn;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

pub use reply::{Call, Fault, Reply};
pub use response::{Ending, Response};
pub use script::ScriptError;

use crate::history::{self, Format};
use crate::json::{self, Kind};
use turn::{Turn, Wire};

/// Answers each request with the next reply of a script. It does no I/O.
#[derive(Clone, Debug)]
pub struct ScriptedModel {
    replies: Vec<Reply>,
    wire: &'static Wire,
    stateless: bool,
    cycle: bool,
    check: bool,
    record: bool,
    chunk_size: usize,
    delta_size: usize,
    played: usize,
    requests: Vec<String>,
}

impl ScriptedModel {
    /// A model that gives these replies in order, in the Anthropic dialect.
    pub fn new(replies: impl IntoIterator<Item = impl Into<Reply>>) -> Self {
        Self {
            replies: replies.into_iter().map(Into::into).collect(),
            wire: &anthropic::WIRE,
            stateless: false,
            cycle: false,
            check: true,
            record: true,
            chunk_size: 0,
            delta_size: 16,
            played: 0,
            requests: Vec::new(),
        }
    }

    /// Reads a script: a list of replies, or an object with `replies` and options.
    pub fn from_json(script: &str) -> Result<Self, ScriptError> {
        script::model(script)
    }

    /// Speaks Chat Completions.
    pub fn openai_chat(self) -> Self {
        Self { wire: &openai_chat::WIRE, ..self }
    }

    /// Picks each reply by the number of assistant messages in the request, so that one model
    /// serves many conversations. A fault then answers every retry too.
    pub fn stateless(self) -> Self {
        Self { stateless: true, ..self }
    }

    /// Starts the script again when it runs out.
    pub fn cycle(self) -> Self {
        Self { cycle: true, ..self }
    }

    /// Whether a request that breaks a history rule gets a 400. On by default.
    pub fn check(self, check: bool) -> Self {
        Self { check, ..self }
    }

    /// Whether requests are kept. On by default.
    pub fn record(self, record: bool) -> Self {
        Self { record, ..self }
    }

    /// Cuts each body into chunks of this many bytes. The default, 0, gives a chunk per event.
    pub fn chunk_size(self, bytes: usize) -> Self {
        Self { chunk_size: bytes, ..self }
    }

    /// Streams this many characters per delta: 16 by default, and 0 for a whole block at once.
    pub fn delta_size(self, characters: usize) -> Self {
        Self { delta_size: characters, ..self }
    }

    /// The body of every request so far, refused ones too.
    pub fn requests(&self) -> &[String] {
        &self.requests
    }

    /// Hands over the recorded requests and forgets them.
    pub fn take_requests(&mut self) -> Vec<String> {
        core::mem::take(&mut self.requests)
    }

    /// Answers a request, as JSON or as server-sent events, as its `stream` asks.
    /// A request that is refused uses up no reply.
    pub fn respond(&mut self, request_body: &[u8]) -> Response {
        if self.record {
            self.requests.push(String::from_utf8_lossy(request_body).into());
        }
        self.play(request_body)
            .unwrap_or_else(|message| Response::refusal(self.wire, &message))
            .in_chunks_of(self.chunk_size)
    }

    fn play(&mut self, body: &[u8]) -> Result<Response, String> {
        let request = json::parse_to_depth(body, json::MAX_DEPTH)
            .map_err(|error| format!("The request body is not valid JSON: {error}"))?;
        let [messages] = request.pick(&["messages"]);
        if messages.kind() != Kind::Array {
            return Err("messages: a list is required".into());
        }
        if self.check {
            check_history(body, self.wire.format)?;
        }
        let number = if self.stateless {
            messages.items().filter(|message| message.pick(&["role"])[0].is("assistant")).count()
        } else {
            self.played
        };
        let reply = self.reply(number)?;
        let response = Response::of(self.wire, &Turn::new(reply, number, request, self.delta_size));
        self.played = self.played.saturating_add(1);
        Ok(response)
    }

    fn reply(&self, number: usize) -> Result<&Reply, String> {
        let length = self.replies.iter().fold(0, |sum, reply| reply.times.saturating_add(sum));
        let mut left = number.checked_rem(length).filter(|_| self.cycle).unwrap_or(number);
        for reply in &self.replies {
            match left.checked_sub(reply.times) {
                Some(rest) => left = rest,
                None => return Ok(reply),
            }
        }
        Err(format!(
            "The script has run out: this request needs reply {}, and the script has {length}. \
             Add a reply, or repeat the last one.",
            number + 1
        ))
    }
}

/// Words the first breach as the API does, starting with its path.
fn check_history(body: &[u8], format: Format) -> Result<(), String> {
    let problems = history::check_as(body, format).map_err(|error| format!("{error}"))?;
    problems.first().map_or(Ok(()), |problem| {
        Err(format!("{}: {} ({})", problem.path, problem.message, problem.rule))
    })
}
