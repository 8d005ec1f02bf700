//! An LLM agent with typed tools, on tokio and reqwest.
//!
//! The loop itself is the [`toolturn`] state machine. This crate moves its bytes, runs its tools
//! and sleeps for it.
//!
//! ```no_run
//! use toolturn_tokio::{Agent, Tool};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Invoice {
//!     id: String,
//! }
//!
//! # async fn example() -> Result<(), toolturn_tokio::Error> {
//! let get_invoice = Tool::new(
//!     "get_invoice",
//!     "Fetch one invoice. Use when the user asks about its amount.",
//!     |Invoice { id }, _| async move { Ok(format!("{id}: $120")) },
//! );
//! let agent = Agent::builder("claude-opus-5-5").tool(get_invoice).build()?;
//! let result = agent.run("What do I owe on inv_42?").await?;
//! println!("{}", result.text().unwrap_or_default());
//! # Ok(())
//! # }
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod agent;
mod builder;
mod calls;
#[cfg(feature = "reqwest")]
mod client;
mod content;
mod context;
mod conversation;
mod driver;
mod error;
mod exchange;
#[cfg(feature = "mcp")]
pub mod mcp;
mod result;
mod run;
mod schema;
#[cfg(feature = "testing")]
pub mod testing;
mod tool;
#[cfg_attr(not(feature = "tracing"), path = "no_trace.rs")]
mod trace;
pub mod transport;

pub use agent::Agent;
pub use builder::AgentBuilder;
pub use content::{Content, IntoToolResult, Message, ToolResult};
pub use context::ToolContext;
pub use conversation::Conversation;
pub use error::Error;
pub use result::{Panic, RunResult, ToolFailure};
pub use run::{Run, RunFuture, RunStream};
pub use tool::Tool;
pub use toolturn;
pub use toolturn::host::{Call, Event};
pub use toolturn::{Dialect, ErrorCode, Options, Platform, Prices, Stop, Usage, Usd};
pub use transport::Transport;

#[cfg(all(doctest, feature = "reqwest", feature = "testing"))]
#[doc = include_str!("../../docs/rust.md")]
struct Guide;

#[cfg(all(doctest, feature = "reqwest", feature = "mcp"))]
#[doc = include_str!("../../docs/mcp.md")]
struct McpGuide;

/// Any error. `?` makes one from another error, and `.into()` from a string.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;
