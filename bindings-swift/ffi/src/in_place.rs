//! The calls of a run once more, for Kotlin, with their arguments and results in the caller's memory.
//!
//! JNA spends microseconds on each struct that is passed by value, and UniFFI passes every buffer as
//! one. These calls take and return only integers. The format in memory is UniFFI's own, so both
//! sides use its converters.
//!
//! # Safety
//!
//! `address` points to `size` initialised bytes, which nothing else touches during the call. UniFFI
//! cannot export an `unsafe fn`, so these are private, and `internal` in Kotlin.

use std::sync::Arc;

use uniffi::{Lift, Lower};

use crate::bytes::Bytes;
use crate::machine::read_request;
use crate::runner::Runner;
use crate::setup::Setup;
use crate::{Machine, Result, UniFfiTag, lock};

/// `Runner::new`, with the prompt in memory.
#[uniffi::export]
fn start_in_place(
    machine: Arc<Machine>,
    setup: Arc<Setup>,
    address: u64,
    size: u32,
    events: bool,
    checkpoints: bool,
) -> Result<Runner> {
    // SAFETY: the module's contract.
    Runner::new(machine, setup, read(unsafe { memory(address, size) }), events, checkpoints)
}

/// `Runner::advance`, with `fed` bytes and then the inputs in memory. The progress replaces them.
/// Returns false if it does not fit, and is left for `take_overflow`.
#[uniffi::export]
fn advance_in_place(runner: &Runner, address: u64, size: u32, fed: u32) -> bool {
    // SAFETY: the module's contract.
    let memory = unsafe { memory(address, size) };
    let (bytes, inputs) = memory.split_at(fed as usize);
    let mut progress = lock(&runner.written_progress);
    progress.clear();
    Lower::<UniFfiTag>::write(runner.advance(read(inputs), bytes), &mut progress);
    memory.get_mut(..progress.len()).map(|room| room.copy_from_slice(&progress)).is_some()
}

#[uniffi::export]
fn take_overflow(runner: &Runner) -> Bytes {
    Bytes(std::mem::take(&mut lock(&runner.written_progress)))
}

#[uniffi::export]
fn read_request_in_place(
    machine: &Machine,
    attempt: u32,
    offset: u32,
    address: u64,
    size: u32,
) -> u32 {
    // SAFETY: the module's contract.
    read_request(machine, attempt, offset, unsafe { memory(address, size) })
}

unsafe fn memory<'call>(address: u64, size: u32) -> &'call mut [u8] {
    let start = std::ptr::with_exposed_provenance_mut(address as usize);
    // SAFETY: the module's contract.
    unsafe { std::slice::from_raw_parts_mut(start, size as usize) }
}

fn read<T: Lift<UniFfiTag>>(mut memory: &[u8]) -> T {
    T::try_read(&mut memory).expect("the generated converter wrote this")
}
