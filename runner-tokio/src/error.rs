//! Why a run gives no answer, or a request of the host's is refused.

use std::{error, fmt};

use toolturn::host;

use crate::{BoxError, RunResult};

/// Why there is no answer. None holds the API key.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The run ended at a limit, a cancel, a refusal or a failure.
    Stopped(Box<RunResult>),
    /// A checkpoint could not be saved, so the run was cancelled before another tool started.
    Checkpoint {
        /// What the checkpoint function returned.
        source: BoxError,
        /// How the run ended.
        result: Box<RunResult>,
    },
    /// The host asked for something that cannot be done, and nothing has changed.
    Invalid(host::Error),
}

impl Error {
    /// How the run ended, if one began.
    pub fn result(&self) -> Option<&RunResult> {
        match self {
            Self::Stopped(result) | Self::Checkpoint { result, .. } => Some(result),
            Self::Invalid(_) => None,
        }
    }

    /// The stable code of an [`Invalid`](Self::Invalid) request.
    pub fn code(&self) -> Option<toolturn::ErrorCode> {
        match self {
            Self::Invalid(error) => Some(error.code),
            _ => None,
        }
    }

    pub(crate) fn bad_option(message: impl fmt::Display) -> Self {
        host::Error::new(toolturn::ErrorCode::BadOption, message).into()
    }
}

impl From<host::Error> for Error {
    fn from(error: host::Error) -> Self {
        Self::Invalid(error)
    }
}

impl From<toolturn::Error> for Error {
    fn from(error: toolturn::Error) -> Self {
        Self::Invalid(error.into())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stopped(result) => result.data.fmt(f),
            Self::Checkpoint { source, .. } => write!(f, "a checkpoint was not saved: {source}"),
            Self::Invalid(error) => error.fmt(f),
        }
    }
}

impl error::Error for Error {}
