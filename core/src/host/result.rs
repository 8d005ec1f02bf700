//! Calls, failures and the result of a run, as plain data.

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use serde::{Serialize, Serializer};

use super::Json;
use crate::json::{Kind, Str};
use crate::{CallInfo, CallState, FailureKind, Mark, RequestUsage, Stop, ToolUsage, Usage, Usd};

pub(super) fn unless_empty(text: Str) -> Option<String> {
    (!text.is_empty()).then(|| text.decoded())
}

/// An owned [`CallInfo`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Call {
    /// The handle that `answer`, `approve` and the like take.
    pub handle: crate::Call,
    /// Its id on the wire.
    pub id: String,
    /// The tool's name, or the member's within its toolset.
    pub name: String,
    /// The toolset, such as `browser`.
    pub toolset: Option<String>,
    /// A JSON object, exactly as the model wrote it.
    pub input: Json,
    /// Where the call stands.
    pub state: CallState,
}

impl From<CallInfo<'_>> for Call {
    fn from(call: CallInfo) -> Self {
        Self {
            handle: call.call,
            id: call.id.into(),
            name: call.name.into(),
            toolset: call.toolset.map(Into::into),
            input: Json(call.input.into()),
            state: call.state,
        }
    }
}

pub(super) fn pending(conversation: &crate::Conversation) -> Vec<Call> {
    list(conversation.pending().map(Call::from))
}

/// `collect`, less the code that each kind of iterator gets from it.
pub(super) fn list<T>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut list = Vec::new();
    items.for_each(|item| list.push(item));
    list
}

/// An owned [`crate::Forgotten`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Forgotten {
    /// The call's id.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// Its input.
    pub input: Json,
}

impl From<crate::Forgotten<'_>> for Forgotten {
    fn from(call: crate::Forgotten) -> Self {
        let input = match call.input.kind() {
            Kind::String => Json(call.input.text().decoded()),
            _ => Json::of(call.input),
        };
        Self { id: call.id.decoded(), name: call.name.decoded(), input }
    }
}

/// An owned [`crate::Failure`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Failure {
    /// What kind of thing went wrong.
    pub kind: FailureKind,
    /// The HTTP status, if a response began.
    pub status: Option<u16>,
    /// The provider's own name for the error.
    pub error_type: Option<String>,
    /// The provider's or the transport's message.
    pub message: String,
    /// The provider's id for the request.
    pub request_id: Option<String>,
    /// How long the provider asked to be left alone.
    pub retry_after_ms: Option<u32>,
    /// For `out_of_space`, a size of buffer that is needed at least.
    pub needed: Option<usize>,
    /// The content that the provider's message points at.
    pub location: Option<Location>,
    /// All of this in a sentence, with whose fault it is and what to do.
    pub description: String,
}

/// An owned [`crate::Location`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Location {
    /// The index of the message.
    pub message: usize,
    /// The index of the block in that message.
    pub block: Option<usize>,
    /// The call's id, if the block is a result.
    pub call_id: Option<String>,
    /// The mark of the user message at or before this place.
    pub mark: Option<Mark>,
}

impl From<crate::Failure<'_>> for Failure {
    fn from(failure: crate::Failure) -> Self {
        Self {
            kind: failure.kind,
            status: failure.status,
            error_type: unless_empty(failure.error_type),
            message: failure.message.decoded(),
            request_id: unless_empty(failure.request_id),
            retry_after_ms: failure.retry_after_ms,
            needed: failure.needed,
            location: failure.location.map(|crate::Location { message, block, call_id, mark }| {
                Location { message, block, call_id: call_id.map(Into::into), mark }
            }),
            description: failure.to_string(),
        }
    }
}

/// What a run has used. It dereferences to the totals, and `Display` gives a table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RunUsage {
    /// The totals, with failed attempts and whatever was charged to the run.
    #[serde(flatten)]
    pub total: Usage,
    /// Each request.
    pub requests: Vec<RequestUsage>,
    /// Each tool's name and results, by name. They serialise as a map.
    #[serde(serialize_with = "as_map")]
    pub tools: Vec<(String, ToolUsage)>,
}

fn as_map<S: Serializer>(tools: &[(String, ToolUsage)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(tools.iter().map(|(name, usage)| (name, usage)))
}

impl core::ops::Deref for RunUsage {
    type Target = Usage;

    fn deref(&self) -> &Usage {
        &self.total
    }
}

impl fmt::Display for RunUsage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.tools.iter().fold("total".len(), |width, tool| width.max(tool.0.len()));
        let head =
            |f: &mut fmt::Formatter, name: &str, titles: &str| writeln!(f, "{name:width$}{titles}");
        let row = |f: &mut fmt::Formatter,
                   name: &dyn fmt::Display,
                   counts: [u64; 4],
                   cost: Option<Usd>| {
            write!(f, "{name:<width$}")?;
            counts.iter().try_for_each(|count| write!(f, "  {count:>11}"))?;
            writeln!(f, "  {:>11}", cost.map_or("-".into(), |cost| cost.to_string()))
        };
        let turn = |f: &mut fmt::Formatter, name: &dyn fmt::Display, it: &Usage| {
            let counts =
                [it.input_tokens, it.cache_read_tokens, it.cache_write_tokens, it.output_tokens];
            row(f, name, counts, it.cost)
        };
        head(f, "turn", "        input   cache read  cache write       output         cost")?;
        self.requests.iter().try_for_each(|it| turn(f, &it.turn, &it.usage))?;
        turn(f, &"total", &self.total)?;
        if !self.tools.is_empty() {
            head(f, "tool", "        calls       errors        bytes      ~tokens        ~cost")?;
        }
        self.tools.iter().try_for_each(|(name, it)| {
            row(
                f,
                name,
                [it.calls.into(), it.errors.into(), it.result_bytes, it.result_tokens],
                it.cost,
            )
        })
    }
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RunResult {
    /// Why it ended.
    pub stop: Stop,
    /// The answer; after another stop, whatever text the last reply had. There is none while the
    /// run waits for approval or results.
    pub text: Option<String>,
    /// The answer as JSON, if there is an `output` schema.
    pub output: Option<Json>,
    /// What the run used.
    pub usage: RunUsage,
    /// The calls that have no result.
    pub pending: Vec<Call>,
    /// What went wrong, if something did.
    pub error: Option<Failure>,
    /// The provider's own word for why its last reply ended.
    pub stop_reason: Option<String>,
    /// What else it said about that.
    pub stop_details: Option<Json>,
}

impl RunResult {
    pub(super) fn of(conversation: &crate::Conversation, stop: Stop) -> Self {
        let tools = conversation.tool_usage().map(|(name, usage)| (name.into(), usage.clone()));
        Self {
            stop,
            text: (!stop.awaits_host()).then(|| conversation.text()),
            output: conversation.output().map(|json| Json(json.into())),
            usage: RunUsage {
                total: conversation.run_usage(),
                requests: conversation.request_usage().into(),
                tools: list(tools),
            },
            pending: pending(conversation),
            error: conversation.failure().map(Into::into),
            stop_reason: unless_empty(conversation.stop_reason()),
            stop_details: conversation.stop_details().map(Json::of),
        }
    }

    /// Whether a runner returns this result, as opposed to raising it as `Stopped`.
    pub const fn is_returned(&self) -> bool {
        self.stop.is_answer() || self.stop.awaits_host()
    }
}

/// Why the run stopped and what to do: the message of a runner's `Stopped`.
impl fmt::Display for RunResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the run stopped with {}: ", self.stop)?;
        f.write_str(match (self.stop, &self.error) {
            (_, Some(failure)) => &failure.description,
            (Stop::EndTurn | Stop::StopSequence, _) => "the model has answered",
            (Stop::NeedsApproval, _) => "approve or deny the pending calls, then resume",
            (Stop::NeedsResults, _) => "answer the pending calls, then resume",
            (Stop::MaxTurns, _) => "the model was not done; resume, or raise `max_turns`",
            (Stop::RepeatedCalls, _) => {
                "the model kept making the same calls with the same results; send a message, or \
                 mark the tool as one that `polls`"
            }
            (Stop::TokenBudget | Stop::CostBudget | Stop::Deadline, _) => {
                "the model was not done; resume for a fresh allowance"
            }
            (Stop::MaxTokens, _) => "the reply was cut off; raise `max_tokens` and ask again",
            (Stop::ContextWindow, _) => FailureKind::ContextWindow.advice(),
            (Stop::Refusal, _) => "the model declined; rewind, or try another model",
            (Stop::Cancelled, _) => "resume, or send a message",
            _ => self.stop_reason.as_deref().unwrap_or("the provider gave no reason"),
        })
    }
}
