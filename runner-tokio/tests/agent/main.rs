//! The agent, as its users meet it. One binary, since each takes seconds to link.

mod approval;
mod cancel;
mod checkpoints;
mod http;
mod protocol;
mod runs;
mod support;
mod tools;
#[cfg(feature = "tracing")]
mod tracing;
