//! The calls of the latest reply.

use core::mem::MaybeUninit;

use toolturn::{Body, Call, CallInfo, Output};

use crate::content::{self, toolturn_content};
use crate::error::toolturn_code;
use crate::handle::{change, read, tell, toolturn_conversation};
use crate::json::toolturn_json;
use crate::memory::give_found;
use crate::text::toolturn_str;

#[repr(C)]
#[derive(Default)]
pub struct toolturn_call {
    pub handle: u32,
    /// The index of its tool or toolset in the options, or SIZE_MAX if there is none.
    pub tool: usize,
    /// Unique in the history: a good idempotency key.
    pub id: toolturn_str,
    pub name: toolturn_str,
    /// Empty for an ordinary tool.
    pub toolset: toolturn_str,
    /// An object. Once the call is handed out, it has passed the tool's schema.
    pub input: toolturn_json,
    /// "waiting", "held", "running", "deferred", "lost" or "settled".
    pub state: toolturn_str,
}

impl From<CallInfo<'_>> for toolturn_call {
    fn from(call: CallInfo) -> Self {
        Self {
            handle: call.call.0,
            tool: call.tool.unwrap_or(usize::MAX),
            id: call.id.into(),
            name: call.name.into(),
            toolset: call.toolset.into(),
            input: toolturn_json { text: call.input.into() },
            state: call.state.as_str().into(),
        }
    }
}

/// Gives a call of the latest reply, and returns false if there is none or its result was sent.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_get_call(
    conversation: Option<&toolturn_conversation>,
    handle: u32,
    call: Option<&mut MaybeUninit<toolturn_call>>,
) -> bool {
    let found = read(conversation).and_then(|machine| machine.call(Call(handle)).ok());
    give_found(call, found.map(Into::into))
}

/// Gives the handle of the latest reply's call with this id, and returns false if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_find_call(
    conversation: Option<&toolturn_conversation>,
    id: toolturn_str,
    handle: Option<&mut MaybeUninit<u32>>,
) -> bool {
    let id = unsafe { id.text() }.ok();
    let found = read(conversation).zip(id).and_then(|(machine, id)| machine.find_call(id).ok());
    give_found(handle, found.map(|call| call.0))
}

/// Gives up to `size` of the calls that have no result yet, and returns how many there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_pending(
    conversation: Option<&toolturn_conversation>,
    calls: *mut toolturn_call,
    size: usize,
) -> usize {
    let mut count = 0;
    for call in read(conversation).into_iter().flat_map(|machine| machine.pending()) {
        if count < size && !calls.is_null() {
            unsafe { calls.add(count).write(call.into()) };
        }
        count += 1;
    }
    count
}

/// Gives a call its result. `status` is a `TOOLTURN_RESULT_*`. Text past `max_result_bytes`, or
/// past the room left, loses its middle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_answer(
    conversation: Option<&mut toolturn_conversation>,
    call: u32,
    content: toolturn_content,
    status: u32,
) -> toolturn_code {
    change(conversation, |machine, inputs| {
        let status = content::status(status)?;
        let mut answer = |body: Body| Ok(machine.answer(Call(call), Output::new(body, status))?);
        unsafe { content.lend(inputs, &mut answer) }
    })
}

/// Says that a call's result will come later. The run stops when nothing else is left to do.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_defer(
    conversation: Option<&mut toolturn_conversation>,
    call: u32,
) -> toolturn_code {
    change(conversation, |machine, _| Ok(machine.defer(Call(call))?))
}

/// Says that a call has stopped with no result. The model is told that its effect is unknown.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_aborted(
    conversation: Option<&mut toolturn_conversation>,
    call: u32,
) -> toolturn_code {
    change(conversation, |machine, _| Ok(machine.aborted(Call(call))?))
}

/// Lets a call run.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_approve(
    conversation: Option<&mut toolturn_conversation>,
    call: u32,
) -> toolturn_code {
    change(conversation, |machine, _| Ok(machine.approve(Call(call))?))
}

/// Keeps a call from running until it is approved or denied.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_hold(
    conversation: Option<&mut toolturn_conversation>,
    call: u32,
) -> toolturn_code {
    change(conversation, |machine, _| Ok(machine.hold(Call(call))?))
}

/// Refuses a call, and tells the model why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_deny(
    conversation: Option<&mut toolturn_conversation>,
    call: u32,
    reason: toolturn_str,
) -> toolturn_code {
    change(conversation, |machine, inputs| {
        Ok(machine.deny(Call(call), unsafe { inputs.text(reason) }?)?)
    })
}

/// Gives up on the calls that were running when the snapshot was taken. Those of idempotent tools
/// will run again; the others are closed as interrupted.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_recover(
    conversation: Option<&mut toolturn_conversation>,
) -> toolturn_code {
    tell(conversation, |machine| machine.recover())
}
