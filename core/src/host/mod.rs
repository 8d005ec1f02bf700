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

mod config;
mod conversation;
mod endpoint;
mod error;
mod event;
mod options;
mod result;
mod serializer;

pub use config::Config;
pub use conversation::{Conversation, RunSettings, blocks};
pub use endpoint::Endpoint;
pub use error::Error;
pub use event::{Event, PathStep};
pub use result::{Call, Failure, Forgotten, Location, RunResult, RunUsage};
pub use serializer::to_json;

use alloc::string::String;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

/// JSON text. It serialises as the value that it holds, or in a binary format as its bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Json(pub String);

impl Json {
    pub(crate) fn of(value: crate::json::Value) -> Self {
        let mut text = alloc::vec::Vec::new();
        crate::json::write::clean(&mut text, value.bytes());
        Self(String::from_utf8(text).unwrap_or_default())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize_json(&self.0, serializer)
    }
}

pub(crate) fn serialize_json<S: Serializer>(json: &str, serializer: S) -> Result<S::Ok, S::Error> {
    if !serializer.is_human_readable() {
        return serializer.serialize_bytes(json.as_bytes());
    }
    let raw: &RawValue = serde_json::from_str(json).map_err(serde::ser::Error::custom)?;
    raw.serialize(serializer)
}
