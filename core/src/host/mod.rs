//! The owned facade that runners and language bindings wrap.
//!
//! It adds to the machine what every binding would otherwise write for itself: options read from
//! JSON, events as owned batches, the result of a run as plain data, errors as a code and a
//! message, credentials, and the start and end of a run. Its [`Conversation`] dereferences to the
//! machine, so the rest of the API is that of [`crate::Conversation`].
//!
//! A runner then only moves bytes, runs tools and sleeps:
//!
//! ```text
//! conversation.start_run(prompt, settings)
//! loop, after each poll or input handing take_events() to the listener:
//!     Send       send request(); begin, feed and end, or fail
//!     Call       run the tool; report or defer
//!     Review     ask the approval function; approve or hold
//!     Checkpoint save; saved
//!     Abort      stop it; for a call, report or aborted once it has stopped
//!     Wait       sleep until there is input, or until the deadline
//!     Done       return result()
//! finally: conversation.end_run()
//! ```

mod conversation;
mod endpoint;
mod error;
mod event;
mod options;
mod result;

pub use conversation::{Conversation, RunSettings, blocks};
pub use endpoint::Endpoint;
pub use error::Error;
pub use event::{Event, PathStep};
pub use options::Config;
pub use result::{Call, Failure, Forgotten, Location, RunResult, RunUsage};

use alloc::string::String;

use serde_json::value::RawValue;

/// JSON text, which serialises as the value that it holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Json(pub String);

impl Json {
    pub(crate) fn of(value: crate::json::Value) -> Self {
        let mut text = alloc::vec::Vec::new();
        crate::json::write::clean(&mut text, value.bytes());
        Self(String::from_utf8(text).unwrap_or_default())
    }
}

impl serde::Serialize for Json {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw: &RawValue = serde_json::from_str(&self.0).map_err(serde::ser::Error::custom)?;
        raw.serialize(serializer)
    }
}
