//! The functions under the npm package, written once for the addon and for wasm.
//!
//! Only numbers, text and bytes cross. Anything with a shape is JSON, which V8 reads faster than it
//! builds objects through either boundary, and objects that stay here are known by a number.
//! `src/engine/*.d.ts` declares the same functions for TypeScript.

// The standard library's panic messages and allocator would be a tenth of a page's download.
#![cfg_attr(target_family = "wasm", no_std)]
#![cfg_attr(not(feature = "machine"), allow(unused, reason = "only the machine needs all"))]

extern crate alloc;

#[macro_use]
mod boundary;
#[macro_use]
mod table;

#[cfg(feature = "machine")]
mod content;
#[cfg(feature = "machine")]
pub mod machine;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(feature = "review")]
pub mod review;
#[cfg(feature = "scripted")]
pub mod scripted;
#[cfg(feature = "machine")]
mod step;
