//! [`toolturn::host`] through UniFFI: the layer under the Swift and Kotlin libraries, and no API
//! of its own.
//!
//! A crossing is dear, so a runner makes few. It gathers all
//! that has happened and hands it to `Runner::advance`, which answers with all that is to be
//! done. Response and request bodies are borrowed, not serialised. Plain data that no loop waits
//! for, such as a failure, crosses as JSON text.

mod bytes;
mod content;
mod documents;
mod error;
mod event;
mod in_place;
mod input;
mod machine;
mod runner;
mod scripted;
mod setup;
mod step;
mod values;

use std::sync::{Mutex, MutexGuard, PoisonError};

use toolturn::host::to_json;

use error::{FfiError, Result};
use machine::Machine;

uniffi::setup_scaffolding!();

/// Without them their functions only refuse. They must stay, since JNA looks up each at the start.
const HAS_DEV_TOOLS: bool = cfg!(feature = "dev-tools");

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
