//! The one error that crosses: the core's code and message.

use std::fmt;

use toolturn::{ErrorCode, host};

#[derive(Debug, uniffi::Error)]
pub enum FfiError {
    Refused { code: String, reason: String },
}

impl FfiError {
    pub(crate) fn new(code: ErrorCode, reason: impl fmt::Display) -> Self {
        host::Error::new(code, reason).into()
    }

    pub(crate) fn left_out(name: &str) -> Self {
        let reason = format_args!("`{name}` is not in a release library: use it in a debug build");
        Self::new(ErrorCode::BadOption, reason)
    }
}

impl From<host::Error> for FfiError {
    fn from(error: host::Error) -> Self {
        Self::Refused { code: error.code.as_str().into(), reason: error.message }
    }
}

impl From<toolturn::Error> for FfiError {
    fn from(error: toolturn::Error) -> Self {
        host::Error::from(error).into()
    }
}

impl fmt::Display for FfiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Refused { reason, .. } = self;
        f.write_str(reason)
    }
}

pub type Result<T> = std::result::Result<T, FfiError>;
