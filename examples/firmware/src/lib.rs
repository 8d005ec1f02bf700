//! A thermostat that a model can talk to. This part is portable, so the tests also run it on the
//! host; `src/bin/firmware/` puts it on a Cortex-M4.

#![no_std]
#![forbid(unsafe_code)]

mod agent;
pub mod link;
mod tools;

pub use agent::{Agent, Error, Exit};
pub use tools::OPTIONS;

/// The bytes that the conversation may take.
pub const BUFFER_BYTES: usize = 16 << 10;

/// What the agent needs of the hardware, beside its link.
pub trait Board {
    /// The time since any fixed moment.
    fn now_ms(&mut self) -> u64;
    /// Switches the heater.
    fn set_heater(&mut self, on: bool);
    /// Takes `count` readings, one a line, or as many as there is memory for.
    fn record(&mut self, count: usize) -> &str;
    /// Replaces the snapshot with the pieces that `write` hands over. It must outlive a reset.
    fn store(&mut self, write: &mut dyn FnMut(&mut dyn toolturn::json::Sink));
    /// The snapshot, if one was stored.
    fn stored(&self) -> Option<&[u8]>;
}
