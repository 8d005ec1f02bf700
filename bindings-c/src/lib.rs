//! The C ABI. Doc comments here become `include/toolturn.h`, whose opening lines are the safety
//! contract of every function.

#![no_std]
#![allow(non_camel_case_types, reason = "items have their C names")]
#![allow(clippy::missing_safety_doc, reason = "the header states one contract for all")]
#![allow(missing_debug_implementations, reason = "no Rust code uses these types")]

mod calls;
mod config;
mod content;
mod edits;
mod error;
mod event;
mod handle;
mod json;
mod memory;
mod network;
mod options;
mod reading;
mod run;
mod text;

#[cfg(panic = "abort")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn abort() -> !;
    }
    abort()
}
