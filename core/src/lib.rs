//! The LLM tool-calling loop as a state machine.

#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[cfg(feature = "alloc")]
extern crate alloc;

pub mod json;
#[cfg(feature = "alloc")]
mod lint;
#[cfg(feature = "schema")]
pub mod schema;
// `lint` reads the checker's keyword list even where the checker is left out.
#[cfg(all(feature = "alloc", not(feature = "schema")))]
mod schema {
    pub(crate) mod vocabulary;
}

#[cfg(feature = "alloc")]
pub use lint::{Advice, LintError, lint};
#[cfg(feature = "testing")]
pub mod testing;
