//! Changing the history.

use core::ffi::c_void;
use core::mem::MaybeUninit;

use toolturn::{Body, Mark, Output};

use crate::content::{self, toolturn_content};
use crate::error::toolturn_code;
use crate::handle::{change, toolturn_conversation};
use crate::json::toolturn_json;
use crate::memory::give;
use crate::text::{toolturn_escaped, toolturn_str};

/// A call that ran, or may have, and that the model no longer knows of.
#[repr(C)]
pub struct toolturn_forgotten {
    pub id: toolturn_escaped,
    pub name: toolturn_escaped,
    /// An object or, in some dialects, a string that holds one.
    pub input: toolturn_json,
}

/// It must return normally, and may not use the conversation. `call` is valid until it returns.
pub type toolturn_on_forgotten =
    Option<unsafe extern "C" fn(context: *mut c_void, call: &toolturn_forgotten)>;

/// Keeps the latest `keep` user messages and all that follows them. `summary`, unless empty, takes
/// the place of the rest. `dropped` says whether there was any, and may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_trim(
    conversation: Option<&mut toolturn_conversation>,
    keep: usize,
    summary: toolturn_str,
    dropped: Option<&mut MaybeUninit<bool>>,
) -> toolturn_code {
    change(conversation, |machine, inputs| {
        let summary = Some(unsafe { inputs.text(summary) }?).filter(|text| !text.is_empty());
        give(dropped, machine.trim(keep, summary)?);
        Ok(())
    })
}

/// Removes the user message with this mark and all that follows it. `forgotten` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_rewind(
    conversation: Option<&mut toolturn_conversation>,
    mark: u32,
    forgotten: toolturn_on_forgotten,
    context: *mut c_void,
) -> toolturn_code {
    change(conversation, |machine, _| {
        Ok(machine.rewind(Mark(mark), |call| {
            let (id, name, input) = (call.id.into(), call.name.into(), call.input.into());
            if let Some(forgotten) = forgotten {
                unsafe { forgotten(context, &toolturn_forgotten { id, name, input }) }
            }
        })?)
    })
}

/// Gives the call with this id another result: the way out when the provider rejects one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_replace_result(
    conversation: Option<&mut toolturn_conversation>,
    id: toolturn_str,
    content: toolturn_content,
    status: u32,
) -> toolturn_code {
    change(conversation, |machine, inputs| {
        let (id, status) = (unsafe { inputs.text(id) }?, content::status(status)?);
        let mut replace = |body: Body| Ok(machine.replace_result(id, Output::new(body, status))?);
        unsafe { content.lend(inputs, &mut replace) }
    })
}

/// Has the server summarise the history before the next request. `instructions`, unless empty,
/// replace its own. Needs the `compaction` option.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_compact(
    conversation: Option<&mut toolturn_conversation>,
    instructions: toolturn_str,
) -> toolturn_code {
    change(conversation, |machine, inputs| {
        Ok(machine.compact(unsafe { inputs.text(instructions) }?)?)
    })
}
