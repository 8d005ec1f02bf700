//! [`toolturn::host`] through UniFFI: the layer under the Swift and Kotlin libraries, and no API
//! of its own.
//!
//! A crossing costs microseconds, above all through JNA, so a runner makes few. It gathers all
//! that has happened and hands it to [`Machine::advance`], which answers with all that is to be
//! done. Response and request bodies are borrowed, not serialised. Plain data that no loop waits
//! for, such as a failure, crosses as JSON text.

mod content;
mod documents;
mod event;
mod machine;
mod runner;
mod scripted;
mod setup;
mod values;

pub use machine::Machine;

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use toolturn::{ErrorCode, host};

uniffi::setup_scaffolding!();

#[derive(Debug, uniffi::Error)]
pub enum FfiError {
    Refused { code: String, reason: String },
}

impl FfiError {
    fn new(code: ErrorCode, reason: impl fmt::Display) -> Self {
        host::Error::new(code, reason).into()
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

type Result<T> = std::result::Result<T, FfiError>;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("the core's plain data always serialises")
}
