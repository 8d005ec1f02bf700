//! One step of a script, as data.

use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::{ScriptError, script};

/// What the model does with one request. A string converts to a text reply.
///
/// ```
/// use toolturn::testing::{Fault, Reply, ScriptedModel};
///
/// let model = ScriptedModel::new([
///     Reply::new().status(429).header("retry-after", "1"),
///     Reply::new().text("Let me look.").call("get_invoice", r#"{"id": "inv_42"}"#),
///     Reply::from("You owe").fault(Fault::Drop),
///     Reply::from("You owe $120."),
/// ]);
/// ```
#[derive(Clone, Debug)]
pub struct Reply {
    pub(super) parts: Vec<Part>,
    pub(super) stop_reason: Option<String>,
    /// Keys and JSON values, here and in `details`.
    pub(super) usage: Vec<(String, String)>,
    /// The fields that go beside `stop_reason`.
    pub(super) details: Vec<(String, String)>,
    pub(super) status: u16,
    pub(super) headers: Vec<(String, String)>,
    pub(super) error: Option<Failure>,
    pub(super) body: Option<String>,
    pub(super) fault: Option<Fault>,
    pub(super) after: Option<usize>,
    pub(super) times: usize,
}

#[derive(Clone, Debug)]
pub(super) enum Part {
    Text(String),
    Thinking(String),
    Call(Call),
    Raw(String),
}

#[derive(Clone, Debug)]
pub(super) enum Failure {
    Message(String),
    Object(String),
}

/// A tool call in a reply.
#[derive(Clone, Debug)]
pub struct Call {
    pub(super) name: String,
    pub(super) input: String,
    pub(super) id: Option<String>,
    pub(super) toolset: Option<String>,
}

/// A way for a response to go wrong once it has started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// An `overloaded_error` event ends the stream. Unstreamed, it is a 529.
    Error,
    /// The body ends early, with no transport error.
    Cut,
    /// The connection breaks.
    Drop,
    /// Nothing more comes, and the connection stays open.
    Stall,
}

impl Call {
    /// A call whose input is this text, which is streamed as it is, valid JSON or not.
    pub fn new(name: &str, input: impl ToString) -> Self {
        Self { name: name.into(), input: input.to_string(), id: None, toolset: None }
    }

    /// Sets the id, in place of `toolu_REPLY_BLOCK`.
    pub fn id(self, id: &str) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Makes this a call to a member of a toolset.
    pub fn toolset(self, toolset: &str) -> Self {
        Self { toolset: Some(toolset.into()), ..self }
    }
}

impl Reply {
    /// A reply with no content yet. Blocks come in the order added.
    pub fn new() -> Self {
        Self {
            parts: Vec::new(),
            stop_reason: None,
            usage: Vec::new(),
            details: Vec::new(),
            status: 200,
            headers: Vec::new(),
            error: None,
            body: None,
            fault: None,
            after: None,
            times: 1,
        }
    }

    /// Reads one reply in the script format, which also has raw blocks, stop details and errors.
    pub fn from_json(reply: &str) -> Result<Self, ScriptError> {
        script::one_reply(reply)
    }

    pub(super) fn part(mut self, part: Part) -> Self {
        self.parts.push(part);
        self
    }

    /// Adds a text block.
    pub fn text(self, text: &str) -> Self {
        self.part(Part::Text(text.into()))
    }

    /// Adds a signed thinking block.
    pub fn thinking(self, thinking: &str) -> Self {
        self.part(Part::Thinking(thinking.into()))
    }

    /// Adds a call. `input` is JSON text, or anything that displays as such.
    pub fn call(self, name: &str, input: impl ToString) -> Self {
        self.calls([Call::new(name, input)])
    }

    /// Adds calls, which may have an id or a toolset.
    pub fn calls(mut self, calls: impl IntoIterator<Item = Call>) -> Self {
        self.parts.extend(calls.into_iter().map(Part::Call));
        self
    }

    /// Adds a content block, given as JSON text.
    pub fn block(self, block: &str) -> Result<Self, ScriptError> {
        Ok(self.part(Part::Raw(script::one_block(block)?)))
    }

    /// Sets the stop reason, in place of `tool_use` with calls and `end_turn` without.
    pub fn stop_reason(self, stop_reason: &str) -> Self {
        Self { stop_reason: Some(stop_reason.into()), ..self }
    }

    /// Sets a count, such as `input_tokens`, in place of a token for every four bytes.
    pub fn usage(mut self, field: &str, tokens: u64) -> Self {
        self.usage.retain(|(name, _)| name != field);
        self.usage.push((field.into(), tokens.to_string()));
        self
    }

    /// Names the container that the reply's code ran in.
    pub fn container(mut self, id: &str) -> Self {
        let container = alloc::format!(r#"{{"id":{}}}"#, super::turn::quoted(id));
        self.details.push(("container".into(), container));
        self
    }

    /// Answers with this HTTP status and the API's error body for it.
    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    /// Adds a response header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_ascii_lowercase(), value.into()));
        self
    }

    /// Sets the error's message. With no error status, this implies [`Fault::Error`].
    pub fn error(self, message: &str) -> Self {
        Self { error: Some(Failure::Message(message.into())), ..self }
    }

    /// Sends this body as it is.
    pub fn body(self, body: &str) -> Self {
        Self { body: Some(body.into()), ..self }
    }

    /// Goes wrong halfway through the response.
    pub fn fault(self, fault: Fault) -> Self {
        Self { fault: Some(fault), ..self }
    }

    /// Moves the fault to after this many events, or bytes if the body is not streamed.
    pub fn after(self, count: usize) -> Self {
        Self { after: Some(count), ..self }
    }

    /// Gives this reply to this many requests in a row.
    pub fn repeat(self, times: usize) -> Self {
        Self { times, ..self }
    }

    /// Gives this reply to every request from here on.
    pub fn forever(self) -> Self {
        self.repeat(usize::MAX)
    }
}

impl Default for Reply {
    fn default() -> Self {
        Self::new()
    }
}

impl From<&str> for Reply {
    fn from(text: &str) -> Self {
        Self::new().text(text)
    }
}
