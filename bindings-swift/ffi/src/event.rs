//! Events, in a form that needs no JSON parser on the other side.

use toolturn::host::{Conversation, Event, PathStep};

use crate::to_json;
use crate::values::FfiUsage;

#[derive(Debug, uniffi::Enum)]
pub enum FfiPathStep {
    Key { key: String },
    Index { index: u32 },
}

impl From<PathStep> for FfiPathStep {
    fn from(step: PathStep) -> Self {
        match step {
            PathStep::Key(key) => Self::Key { key },
            PathStep::Index(index) => Self::Index { index: index as u32 },
        }
    }
}

#[derive(Debug, uniffi::Enum)]
pub enum FfiEvent {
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
        path: Vec<FfiPathStep>,
        text: String,
    },
    CallReady {
        id: String,
        name: String,
        toolset: Option<String>,
        input: String,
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
        status: String,
        bytes: u32,
        duration_ms: u32,
        cut: bool,
    },
    Block {
        json: String,
    },
    Discard,
    Retry {
        error_json: String,
        retry: u32,
        delay_ms: u32,
    },
    TurnEnd {
        stop_reason: Option<String>,
        usage: FfiUsage,
    },
}

impl FfiEvent {
    pub(crate) fn take_all(conversation: &mut Conversation) -> Vec<Self> {
        conversation.take_events().filter_map(Self::of).collect()
    }

    /// The machine never gives `Done`, which each runner makes for itself.
    #[deny(clippy::wildcard_enum_match_arm, reason = "an event that the core gains must be added")]
    fn of(event: Event) -> Option<Self> {
        Some(match event {
            Event::Text { text } => Self::Text { text },
            Event::Thinking { text } => Self::Thinking { text },
            Event::CallStart { id, name, toolset } => Self::CallStart { id, name, toolset },
            Event::CallInput { id, path, text } => {
                Self::CallInput { id, path: path.into_iter().map(Into::into).collect(), text }
            }
            Event::CallReady { id, name, toolset, input } => {
                Self::CallReady { id, name, toolset, input: input.0 }
            }
            Event::CallRunning { id, name, toolset } => Self::CallRunning { id, name, toolset },
            Event::CallResult { id, name, toolset, status, bytes, duration_ms, cut } => {
                let (status, bytes) = (status.as_str().into(), bytes as u32);
                Self::CallResult { id, name, toolset, status, bytes, duration_ms, cut }
            }
            Event::Block { block } => Self::Block { json: block.0 },
            Event::Discard => Self::Discard,
            Event::Retry { error, retry, delay_ms } => {
                Self::Retry { error_json: to_json(&error), retry, delay_ms }
            }
            Event::TurnEnd { stop_reason, usage } => {
                Self::TurnEnd { stop_reason, usage: usage.into() }
            }
            Event::Done { .. } => return None,
            _ => return None,
        })
    }
}
