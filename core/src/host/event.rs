//! Events as plain data, ready to be forwarded to a browser.

use alloc::string::String;
use alloc::vec::Vec;

use serde::Serialize;

use super::result::{list, unless_empty};
use super::{Call, Failure, Json, RunResult};
use crate::{Outcome, Usage};

/// An owned [`crate::Event`], whose variants it documents. It serialises with a `type` member.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Event {
    Text {
        text: String,
    },
    Thinking {
        text: String,
    },
    CallStart {
        id: String,
        name: String,
        toolset: Option<String>,
    },
    CallInput {
        id: String,
        path: Vec<PathStep>,
        text: String,
    },
    CallReady {
        id: String,
        name: String,
        toolset: Option<String>,
        input: Json,
    },
    CallRunning {
        id: String,
        name: String,
        toolset: Option<String>,
    },
    CallResult {
        id: String,
        name: String,
        toolset: Option<String>,
        status: Outcome,
        bytes: usize,
        duration_ms: u32,
        cut: bool,
    },
    Block {
        block: Json,
    },
    Discard,
    Retry {
        error: Failure,
        retry: u32,
        delay_ms: u32,
    },
    TurnEnd {
        stop_reason: Option<String>,
        usage: Usage,
    },
    /// The last event of a runner's stream. The machine itself never gives it.
    Done {
        result: alloc::boxed::Box<RunResult>,
    },
}

/// One step of the path in [`Event::CallInput`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum PathStep {
    /// Into an object.
    Key(String),
    /// Into an array.
    Index(usize),
}

impl Event {
    /// Adds an event to a batch, joined to the last one if it only continues that.
    pub(super) fn add(batch: &mut Vec<Self>, event: crate::Event) {
        let event = Self::from(event);
        match batch.last_mut().and_then(|last| Some((event.text_after(last)?, last))) {
            Some((
                more,
                Self::Text { text } | Self::Thinking { text } | Self::CallInput { text, .. },
            )) => *text += more,
            _ => batch.push(event),
        }
    }

    /// The text that this event adds to `earlier`, if it is more of the same text or input.
    pub fn text_after(&self, earlier: &Self) -> Option<&str> {
        match (earlier, self) {
            (Self::Text { .. }, Self::Text { text })
            | (Self::Thinking { .. }, Self::Thinking { text }) => Some(text),
            (Self::CallInput { id: call, path: place, .. }, Self::CallInput { id, path, text }) => {
                (call == id && place == path).then_some(text)
            }
            _ => None,
        }
    }
}

impl From<crate::Event<'_>> for Event {
    fn from(event: crate::Event) -> Self {
        use crate::Event as Lent;
        let names = |call: crate::CallInfo| {
            (call.id.into(), call.name.into(), call.toolset.map(Into::into))
        };
        match event {
            Lent::Text(text) => Self::Text { text: text.decoded() },
            Lent::Thinking(text) => Self::Thinking { text: text.decoded() },
            Lent::CallStart { id, name, toolset } => Self::CallStart {
                id: id.decoded(),
                name: name.decoded(),
                toolset: unless_empty(toolset),
            },
            Lent::CallInput { id, path, text } => {
                let path = path.steps().map(|step| match step {
                    crate::PathStep::Key(key) => PathStep::Key(key.decoded()),
                    crate::PathStep::Index(index) => PathStep::Index(index),
                });
                Self::CallInput { id: id.decoded(), path: list(path), text: text.decoded() }
            }
            Lent::CallReady(call) => {
                let Call { id, name, toolset, input, .. } = call.into();
                Self::CallReady { id, name, toolset, input }
            }
            Lent::CallRunning(call) => {
                let (id, name, toolset) = names(call);
                Self::CallRunning { id, name, toolset }
            }
            Lent::CallResult { call, status, bytes, duration_ms, cut } => {
                let (id, name, toolset) = names(call);
                Self::CallResult { id, name, toolset, status, bytes, duration_ms, cut }
            }
            Lent::Block(block) => Self::Block { block: Json::of(block) },
            Lent::Discard => Self::Discard,
            Lent::Retry { failure, retry, delay_ms } => {
                Self::Retry { error: failure.into(), retry, delay_ms }
            }
            Lent::TurnEnd { stop_reason, usage } => {
                Self::TurnEnd { stop_reason: unless_empty(stop_reason), usage }
            }
        }
    }
}
