//! The LLM tool-calling loop as a state machine: bytes in, bytes out, no I/O, no clock, and no
//! allocator needed.
//!
//! The model asks for a tool, the host runs it, the result goes back, until the model is done.
//! [`Conversation`] decides; the host does. For a ready-made loop on tokio and reqwest, see the
//! `toolturn-tokio` crate. By hand, the whole loop is this:
//!
//! ```
//! use toolturn::{Conversation, Options, Step, Stop, Tool};
//!
//! static TOOLS: [Tool; 1] = [Tool::new(
//!     "get_time",
//!     "Read the clock. Use when the user asks what time it is.",
//!     r#"{"type":"object"}"#,
//! )];
//!
//! # let mut replies = [
//! #     r#"{"content":[{"type":"tool_use","id":"a","name":"get_time","input":{}}],"stop_reason":"tool_use"}"#,
//! #     r#"{"content":[{"type":"text","text":"It is noon."}],"stop_reason":"end_turn"}"#,
//! # ].into_iter();
//! # let mut post = |_: &str, _: &[u8]| (200, "application/json", replies.next().unwrap().as_bytes());
//! # let now_ms = || 0;
//! let options = Options::new("claude-opus-5-5").with_tools(&TOOLS);
//! let mut buffer = [0; 4096];
//! let mut conversation = Conversation::with_buffer(&options, &mut buffer)?;
//! conversation.say("What time is it?")?;
//! let stop = loop {
//!     match conversation.poll(now_ms()) {
//!         Step::Send(attempt) => {
//!             let request = conversation.request(attempt).expect("it was just given out");
//!             let mut body = [0; 1024];
//!             let len = request.read(0, &mut body);
//!             let (status, content_type, mut bytes) = post(request.path(), &body[..len]);
//!             conversation.begin(attempt, status, [("content-type", content_type)])?;
//!             while !bytes.is_empty() {
//!                 bytes = &bytes[conversation.feed(attempt, bytes)?..];
//!             }
//!             conversation.end(attempt)?;
//!         }
//!         Step::Call(call) => conversation.answer(call, "12:00")?,
//!         Step::Done(stop) => break stop,
//!         // `Wait` asks for a pause before a retry.
//!         _ => {}
//!     }
//! };
//! assert_eq!(stop, Stop::EndTurn);
//! conversation.write_text(|text| assert_eq!(text, "It is noon."));
//! # Ok::<(), toolturn::Error>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[cfg(feature = "alloc")]
extern crate alloc;

mod buffer;
mod content;
mod conversation;
mod dialect;
mod error;
mod failure;
#[cfg(feature = "alloc")]
pub mod history;
#[cfg(feature = "serde")]
pub mod host;
mod ids;
pub mod json;
#[cfg(feature = "alloc")]
mod lint;
#[cfg(feature = "defmt")]
mod logging;
#[cfg(feature = "mcp")]
pub mod mcp;
mod names;
mod options;
mod records;
#[cfg(feature = "schema")]
pub mod schema;
mod sse;
mod usage;
// `lint` reads the checker's keyword list even where the checker is left out.
#[cfg(all(feature = "alloc", not(feature = "schema")))]
mod schema {
    pub(crate) mod vocabulary;
}

#[cfg(feature = "alloc")]
pub use lint::{Advice, LintError, lint};
#[cfg(feature = "testing")]
pub mod testing;
pub use content::{Body, Content, Output, Status};
pub use conversation::{
    Abort, Attempt, Call, CallInfo, CallState, Config, Conversation, Event, Forgotten, Mark,
    Outcome, Path, PathStep, Request, Step, Stop,
};
#[cfg(feature = "alloc")]
pub use conversation::{RequestUsage, ToolUsage};
pub use error::{Error, ErrorCode};
pub use failure::{Failure, FailureKind, Location};
pub use options::{
    Approval, Dialect, Held, OnFull, OnLimit, Options, Platform, System, Text, Tool, ToolChoice,
};
pub use usage::{Prices, Usage, Usd};

#[cfg(feature = "alloc")]
pub use history::{check, repair};
