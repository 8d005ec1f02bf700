//! How a run ends.

use std::any::Any;
use std::ops::Deref;
use std::sync::{Mutex, PoisonError};
use std::{error, fmt};

use serde::de::DeserializeOwned;
use toolturn::host;

use crate::{BoxError, Conversation};

/// How a run ended. It dereferences to the plain data: `stop`, `usage`, `pending`, `error`.
#[derive(Debug)]
pub struct RunResult {
    pub(crate) data: host::RunResult,
    /// The conversation, ready to go on.
    pub conversation: Conversation,
    /// The errors and panics of this run's tools and approval functions, as they were raised.
    pub tool_failures: Vec<ToolFailure>,
}

impl RunResult {
    /// The answer, or in an [`Error`](crate::Error) the partial text. There is none while the run waits for
    /// approval or results.
    pub fn text(&self) -> Option<&str> {
        self.data.text.as_deref()
    }

    /// The answer as the type given to [`AgentBuilder::output`](crate::AgentBuilder::output).
    pub fn output<T: DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        let Some(json) = &self.data.output else {
            return Err(serde::de::Error::custom(match self.stop.is_answer() {
                true => "there is no output, since the agent has no `output` schema".into(),
                false => format!("there is no output, since {}", self.data),
            }));
        };
        serde_json::from_str(&json.0)
    }
}

impl Deref for RunResult {
    type Target = host::RunResult;

    fn deref(&self) -> &Self::Target {
        &self.data
    }
}

/// What a tool or an approval function raised.
#[derive(Debug)]
#[non_exhaustive]
pub struct ToolFailure {
    /// The call's id.
    pub call_id: String,
    /// The tool's name.
    pub name: String,
    /// The original error, or a [`Panic`].
    pub error: BoxError,
}

/// A panic that was caught in a tool.
#[derive(Debug)]
pub struct Panic {
    message: String,
    /// An error must be `Sync`, and a payload is not.
    payload: Mutex<Box<dyn Any + Send>>,
}

impl Panic {
    pub(crate) fn new(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let message = match text.or(payload.downcast_ref::<&str>().copied()) {
            Some(text) => format!("The tool panicked: {text}"),
            None => "The tool panicked.".into(),
        };
        Self { message, payload: Mutex::new(payload) }
    }

    /// The payload, as `std::panic::resume_unwind` takes it.
    pub fn into_payload(self) -> Box<dyn Any + Send> {
        self.payload.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl error::Error for Panic {}
