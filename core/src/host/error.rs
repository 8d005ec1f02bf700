//! Errors in the form that crosses a language boundary.

use alloc::string::{String, ToString};
use core::fmt;

use crate::ErrorCode;

/// A stable code, and a message that names the cause and the mend.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Error {
    /// The stable code.
    pub code: ErrorCode,
    /// What is wrong and what to do.
    pub message: String,
    /// For `out_of_space`, a size of buffer that is needed at least.
    pub needed: Option<usize>,
}

impl Error {
    /// An error with this code and message.
    pub fn new(code: ErrorCode, message: impl fmt::Display) -> Self {
        Self { code, message: message.to_string(), needed: None }
    }
}

impl From<crate::Error> for Error {
    fn from(error: crate::Error) -> Self {
        Self { needed: error.needed(), ..Self::new(error.code(), error) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl core::error::Error for Error {}
