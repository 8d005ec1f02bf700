//! What can be read at any time. Without a conversation, each function gives zero or false.

use core::ffi::{c_char, c_void};
use core::mem::MaybeUninit;

use toolturn::{Failure, Usage, Usd};

use crate::handle::{read, toolturn_conversation};
use crate::json::toolturn_json;
use crate::memory::{self, give_found};
use crate::text::{Printer, toolturn_escaped, toolturn_str, window};

/// Tokens spent. No token is counted in two fields.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct toolturn_usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    /// In dollars, if `has_cost`: that takes `prices`.
    pub cost: f64,
    pub has_cost: bool,
}

/// Why an attempt or a run failed. Strings are empty where the provider gave none.
#[repr(C)]
#[derive(Default)]
pub struct toolturn_failure {
    /// Such as "rate_limit"; docs/reference.md lists them.
    pub kind: toolturn_str,
    /// Whose fault it is and what to do.
    pub advice: toolturn_str,
    pub error_type: toolturn_escaped,
    pub message: toolturn_escaped,
    pub request_id: toolturn_escaped,
    /// The HTTP status. For this and the next two, zero is "none".
    pub status: u16,
    pub retry_after_ms: u32,
    /// For "out_of_space", a size of buffer that is needed at least.
    pub needed: usize,
    /// The message and block that the provider points at, or SIZE_MAX.
    pub message_index: usize,
    pub block_index: usize,
    /// If that is a result, its id, for `toolturn_replace_result`.
    pub call_id: toolturn_str,
    /// The user message at or before it, for `toolturn_rewind`, or UINT32_MAX.
    pub mark: u32,
}

#[repr(C)]
pub struct toolturn_state {
    /// Of the whole conversation, failed attempts included.
    pub usage: toolturn_usage,
    /// Of the current or latest run.
    pub run_usage: toolturn_usage,
    pub context_tokens: u64,
    /// Grows with every change worth saving.
    pub revision: u64,
    /// How much of the buffer is taken.
    pub bytes_used: usize,
    /// The provider's own word for why its latest reply ended, and what else it said about that.
    pub stop_reason: toolturn_escaped,
    pub stop_details: toolturn_json,
    /// The final answer, if there is an `output` schema and the answer fits it.
    pub output: toolturn_json,
}

impl From<Usage> for toolturn_usage {
    fn from(usage: Usage) -> Self {
        Self {
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            cache_read_tokens: usage.cache_read_tokens,
            cache_write_tokens: usage.cache_write_tokens,
            cost: usage.cost.map_or(0.0, Usd::dollars),
            has_cost: usage.cost.is_some(),
        }
    }
}

impl From<toolturn_usage> for Usage {
    fn from(given: toolturn_usage) -> Self {
        let mut usage = Self::default();
        (usage.input_tokens, usage.output_tokens) = (given.input_tokens, given.output_tokens);
        usage.cache_read_tokens = given.cache_read_tokens;
        usage.cache_write_tokens = given.cache_write_tokens;
        usage.cost = given.has_cost.then(|| Usd::new(given.cost));
        usage
    }
}

impl From<Failure<'_>> for toolturn_failure {
    fn from(failure: Failure) -> Self {
        let location = failure.location;
        Self {
            kind: failure.kind.as_str().into(),
            advice: failure.kind.advice().into(),
            error_type: failure.error_type.into(),
            message: failure.message.into(),
            request_id: failure.request_id.into(),
            status: failure.status.unwrap_or(0),
            retry_after_ms: failure.retry_after_ms.unwrap_or(0),
            needed: failure.needed.unwrap_or(0),
            message_index: location.map_or(usize::MAX, |location| location.message),
            block_index: location.and_then(|location| location.block).unwrap_or(usize::MAX),
            call_id: location.and_then(|location| location.call_id).into(),
            mark: location.and_then(|location| location.mark).map_or(u32::MAX, |mark| mark.0),
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn toolturn_get_state(
    conversation: Option<&toolturn_conversation>,
    state: Option<&mut MaybeUninit<toolturn_state>>,
) -> bool {
    let found = read(conversation).map(|machine| toolturn_state {
        usage: machine.usage().into(),
        run_usage: machine.run_usage().into(),
        context_tokens: machine.context_tokens(),
        revision: machine.revision(),
        bytes_used: machine.bytes_used(),
        stop_reason: machine.stop_reason().into(),
        stop_details: machine.stop_details().map(Into::into).unwrap_or_default(),
        output: toolturn_json { text: machine.output().into() },
    });
    give_found(state, found)
}

/// Gives what made the latest run stop, and returns false if that was no failure.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_get_failure(
    conversation: Option<&toolturn_conversation>,
    failure: Option<&mut MaybeUninit<toolturn_failure>>,
) -> bool {
    let found = read(conversation).and_then(|machine| machine.failure());
    give_found(failure, found.map(Into::into))
}

/// Writes the text of the latest reply, in the manner of `toolturn_decode`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_reply_text(
    conversation: Option<&toolturn_conversation>,
    out: *mut c_char,
    size: usize,
) -> usize {
    let mut printer = unsafe { Printer::new(out, size) };
    if let Some(machine) = read(conversation) {
        machine.write_text(|piece| printer.print(piece));
    }
    printer.finish()
}

/// Copies up to `size` bytes of a snapshot, from `offset` on, and returns how many there are from
/// there to its end. So a NULL `out` gives the length. Each call passes over the whole snapshot.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_read_snapshot(
    conversation: Option<&toolturn_conversation>,
    offset: usize,
    out: *mut c_void,
    size: usize,
) -> usize {
    let Some(machine) = read(conversation) else { return 0 };
    window(offset, unsafe { memory::writable(out, size) }, &mut |out| machine.write_snapshot(out))
}

/// As `toolturn_read_snapshot`, for the messages as a JSON array.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_read_messages(
    conversation: Option<&toolturn_conversation>,
    offset: usize,
    out: *mut c_void,
    size: usize,
) -> usize {
    let Some(machine) = read(conversation) else { return 0 };
    window(offset, unsafe { memory::writable(out, size) }, &mut |out| machine.write_messages(out))
}
