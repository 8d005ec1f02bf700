//! The request, and its response. Input for an attempt that is over is ignored.

use core::ffi::c_void;
use core::mem::MaybeUninit;

use toolturn::Attempt;

use crate::error::toolturn_code;
use crate::handle::{change, read, toolturn_conversation};
use crate::memory;
use crate::text::toolturn_str;

/// The most headers that a request has.
pub const TOOLTURN_MAX_HEADERS: usize = 4;

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct toolturn_header {
    pub name: toolturn_str,
    pub value: toolturn_str,
}

/// An HTTP POST. The host adds its base URL and its credentials.
#[repr(C)]
pub struct toolturn_request {
    pub path: toolturn_str,
    pub headers: [toolturn_header; TOOLTURN_MAX_HEADERS],
    pub header_count: usize,
    pub body_len: usize,
}

/// Gives the request of an attempt, and returns false if that is over. `request` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_get_request(
    conversation: Option<&toolturn_conversation>,
    attempt: u32,
    request: Option<&mut MaybeUninit<toolturn_request>>,
) -> bool {
    let Some(found) = read(conversation).and_then(|machine| machine.request(Attempt(attempt)))
    else {
        return false;
    };
    let (mut headers, mut header_count) = ([toolturn_header::default(); TOOLTURN_MAX_HEADERS], 0);
    for (header, (name, value)) in headers.iter_mut().zip(found.headers()) {
        *header = toolturn_header { name: name.into(), value: value.into() };
        header_count += 1;
    }
    let (path, body_len) = (found.path().into(), found.len());
    memory::give(request, toolturn_request { path, headers, header_count, body_len });
    true
}

/// Copies up to `size` bytes of the request's body, from `offset` on, and returns how many. That
/// is zero at the end, and for an attempt that is over.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_read_body(
    conversation: Option<&toolturn_conversation>,
    attempt: u32,
    offset: usize,
    out: *mut c_void,
    size: usize,
) -> usize {
    let Some(request) = read(conversation).and_then(|machine| machine.request(Attempt(attempt)))
    else {
        return 0;
    };
    let out = unsafe { memory::writable(out, size.min(request.len().saturating_sub(offset))) };
    request.read(offset, memory::zeroed(out))
}

/// The response has begun. The headers that matter are `content-type`, `retry-after`,
/// `retry-after-ms`, `x-should-retry`, `date` and the request id. One that is not UTF-8 is skipped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_begin(
    conversation: Option<&mut toolturn_conversation>,
    attempt: u32,
    status: u16,
    headers: *const toolturn_header,
    header_count: usize,
) -> toolturn_code {
    change(conversation, |machine, inputs| {
        let headers = unsafe { memory::items(headers, header_count) }?;
        for header in headers {
            unsafe { inputs.bytes(header.name).and(inputs.bytes(header.value)) }?;
        }
        let text = |text| unsafe { inputs.text(text) }.ok();
        let headers = headers.iter().filter_map(|header| text(header.name).zip(text(header.value)));
        Ok(machine.begin(Attempt(attempt), status, headers)?)
    })
}

/// Takes the next bytes of the response. It pauses when there is an event to show, and sets
/// `consumed`: feed the rest again. If `consumed` is NULL, it takes them all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_feed(
    conversation: Option<&mut toolturn_conversation>,
    attempt: u32,
    bytes: toolturn_str,
    consumed: Option<&mut MaybeUninit<usize>>,
) -> toolturn_code {
    change(conversation, |machine, inputs| {
        let bytes = unsafe { inputs.bytes(bytes) }?;
        let mut taken = machine.feed(Attempt(attempt), bytes)?;
        while let (None, Some(rest @ [_, ..])) = (&consumed, bytes.get(taken..)) {
            taken += machine.feed(Attempt(attempt), rest)?;
        }
        memory::give(consumed, taken);
        Ok(())
    })
}

/// Takes the JSON of one event, from a client that has done the framing. It needs no `begin`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_feed_event(
    conversation: Option<&mut toolturn_conversation>,
    attempt: u32,
    json: toolturn_str,
) -> toolturn_code {
    change(conversation, |machine, inputs| {
        machine.feed_event(Attempt(attempt), unsafe { inputs.bytes(json) }?);
        Ok(())
    })
}

/// The response has ended.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_end(
    conversation: Option<&mut toolturn_conversation>,
    attempt: u32,
) -> toolturn_code {
    change(conversation, |machine, _| Ok(machine.end(Attempt(attempt))?))
}

/// The request could not be sent, or the response broke off. `reason` must hold no credentials.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_fail(
    conversation: Option<&mut toolturn_conversation>,
    attempt: u32,
    reason: toolturn_str,
) -> toolturn_code {
    change(conversation, |machine, inputs| {
        machine.fail(Attempt(attempt), unsafe { inputs.text(reason) }?);
        Ok(())
    })
}
