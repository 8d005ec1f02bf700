//! Starting, steering and polling a run.

use core::mem::MaybeUninit;

use toolturn::{Abort, Body, Step, Stop};

use crate::content::toolturn_content;
use crate::error::{toolturn_code, toolturn_error};
use crate::handle::{change, tell, toolturn_conversation};
use crate::memory::give;
use crate::reading::toolturn_usage;
use crate::text::toolturn_str;

/// What the host does next.
#[repr(u32)]
pub enum toolturn_step_type {
    /// Send the request of attempt `handle`; then `toolturn_begin`, `toolturn_feed` and
    /// `toolturn_end`, or `toolturn_fail`.
    TOOLTURN_STEP_SEND = 0,
    /// Run call `handle`; then `toolturn_answer` or `toolturn_defer`.
    TOOLTURN_STEP_CALL = 1,
    /// Look at call `handle`; then `toolturn_approve`, `toolturn_deny` or `toolturn_hold`.
    TOOLTURN_STEP_REVIEW = 2,
    /// Store a snapshot; then `toolturn_saved`.
    TOOLTURN_STEP_CHECKPOINT = 3,
    /// Close the connection of attempt `handle`.
    TOOLTURN_STEP_ABORT_ATTEMPT = 4,
    /// Stop call `handle`; then `toolturn_answer` or `toolturn_aborted`.
    TOOLTURN_STEP_ABORT_CALL = 5,
    /// Wait for input, but no longer than until `deadline_ms`.
    TOOLTURN_STEP_WAIT = 6,
    /// The run is over for now, because of `stop`.
    TOOLTURN_STEP_DONE = 7,
}

/// Why a run ended. Only after the first two is the text a finished answer.
#[repr(u32)]
pub enum toolturn_stop {
    TOOLTURN_STOP_END_TURN = 0,
    TOOLTURN_STOP_STOP_SEQUENCE = 1,
    TOOLTURN_STOP_NEEDS_APPROVAL = 2,
    TOOLTURN_STOP_NEEDS_RESULTS = 3,
    TOOLTURN_STOP_MAX_TURNS = 4,
    TOOLTURN_STOP_REPEATED_CALLS = 5,
    TOOLTURN_STOP_TOKEN_BUDGET = 6,
    TOOLTURN_STOP_COST_BUDGET = 7,
    TOOLTURN_STOP_DEADLINE = 8,
    TOOLTURN_STOP_MAX_TOKENS = 9,
    TOOLTURN_STOP_CONTEXT_WINDOW = 10,
    TOOLTURN_STOP_REFUSAL = 11,
    TOOLTURN_STOP_CANCELLED = 12,
    TOOLTURN_STOP_OUT_OF_SPACE = 13,
    TOOLTURN_STOP_ERROR = 14,
    TOOLTURN_STOP_OTHER = 15,
}

#[repr(C)]
pub struct toolturn_step {
    pub r#type: toolturn_step_type,
    /// The number of the attempt or the call.
    pub handle: u32,
    /// UINT64_MAX if there is none.
    pub deadline_ms: u64,
    pub stop: toolturn_stop,
    /// The stop's name in every language, such as "end_turn". A constant.
    pub stop_name: toolturn_str,
}

impl From<Stop> for toolturn_stop {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::EndTurn => Self::TOOLTURN_STOP_END_TURN,
            Stop::StopSequence => Self::TOOLTURN_STOP_STOP_SEQUENCE,
            Stop::NeedsApproval => Self::TOOLTURN_STOP_NEEDS_APPROVAL,
            Stop::NeedsResults => Self::TOOLTURN_STOP_NEEDS_RESULTS,
            Stop::MaxTurns => Self::TOOLTURN_STOP_MAX_TURNS,
            Stop::RepeatedCalls => Self::TOOLTURN_STOP_REPEATED_CALLS,
            Stop::TokenBudget => Self::TOOLTURN_STOP_TOKEN_BUDGET,
            Stop::CostBudget => Self::TOOLTURN_STOP_COST_BUDGET,
            Stop::Deadline => Self::TOOLTURN_STOP_DEADLINE,
            Stop::MaxTokens => Self::TOOLTURN_STOP_MAX_TOKENS,
            Stop::ContextWindow => Self::TOOLTURN_STOP_CONTEXT_WINDOW,
            Stop::Refusal => Self::TOOLTURN_STOP_REFUSAL,
            Stop::Cancelled => Self::TOOLTURN_STOP_CANCELLED,
            Stop::OutOfSpace => Self::TOOLTURN_STOP_OUT_OF_SPACE,
            Stop::Error => Self::TOOLTURN_STOP_ERROR,
            _ => Self::TOOLTURN_STOP_OTHER,
        }
    }
}

impl From<Step> for toolturn_step {
    fn from(step: Step) -> Self {
        use toolturn_step_type::*;
        let (r#type, handle) = match step {
            Step::Send(attempt) => (TOOLTURN_STEP_SEND, attempt.0),
            Step::Call(call) => (TOOLTURN_STEP_CALL, call.0),
            Step::Review(call) => (TOOLTURN_STEP_REVIEW, call.0),
            Step::Checkpoint => (TOOLTURN_STEP_CHECKPOINT, 0),
            Step::Abort(Abort::Attempt(attempt)) => (TOOLTURN_STEP_ABORT_ATTEMPT, attempt.0),
            Step::Abort(Abort::Call(call)) => (TOOLTURN_STEP_ABORT_CALL, call.0),
            Step::Done(_) => (TOOLTURN_STEP_DONE, 0),
            _ => (TOOLTURN_STEP_WAIT, 0),
        };
        let deadline_ms = if let Step::Wait(Some(deadline)) = step { deadline } else { u64::MAX };
        let stop = if let Step::Done(stop) = step { stop } else { Stop::Other };
        Self { r#type, handle, deadline_ms, stop: stop.into(), stop_name: stop.as_str().into() }
    }
}

/// Says what to do next. `now_ms` is any clock that never runs backwards. Call it after every
/// input, and again after every step but a wait or the end.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_poll(
    conversation: Option<&mut toolturn_conversation>,
    now_ms: u64,
    step: Option<&mut MaybeUninit<toolturn_step>>,
) -> toolturn_code {
    change(conversation, |machine, _| {
        step.ok_or(toolturn_error::NULL)?.write(machine.poll(now_ms).into());
        Ok(())
    })
}

/// Adds a user message, which starts a run or is queued for the one under way. With `interrupt`,
/// calls that have not started are closed. `mark` is for `toolturn_rewind`, and may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_say(
    conversation: Option<&mut toolturn_conversation>,
    content: toolturn_content,
    interrupt: bool,
    mut mark: Option<&mut MaybeUninit<u32>>,
) -> toolturn_code {
    change(conversation, |machine, inputs| {
        let mut say = |body: Body| {
            let said = if interrupt { machine.interrupt(body) } else { machine.say(body) };
            give(mark.take(), said?.0);
            Ok(())
        };
        unsafe { content.lend(inputs, &mut say) }
    })
}

/// Stops the run now, keeping finished results.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_cancel(
    conversation: Option<&mut toolturn_conversation>,
) -> toolturn_code {
    tell(conversation, |machine| machine.cancel())
}

/// Goes on after a stop, with a fresh allowance.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_resume(
    conversation: Option<&mut toolturn_conversation>,
) -> toolturn_code {
    change(conversation, |machine, _| Ok(machine.resume()?))
}

/// Turns checkpoint steps on or off. If a save fails, cancel and turn them off: no tool starts.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_set_checkpoints(
    conversation: Option<&mut toolturn_conversation>,
    on: bool,
) -> toolturn_code {
    tell(conversation, |machine| machine.set_checkpoints(on))
}

/// Reports that a checkpoint's snapshot is safely stored.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_saved(
    conversation: Option<&mut toolturn_conversation>,
) -> toolturn_code {
    change(conversation, |machine, _| Ok(machine.saved()?))
}

/// Makes the options' forced tool choice hold once more, for the next request.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_force_choice(
    conversation: Option<&mut toolturn_conversation>,
) -> toolturn_code {
    tell(conversation, |machine| machine.force_choice())
}

/// Seeds the jitter of the pauses between retries. Without a seed there is none.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_seed(
    conversation: Option<&mut toolturn_conversation>,
    seed: u32,
) -> toolturn_code {
    tell(conversation, |machine| machine.seed(seed))
}

/// Counts spending from elsewhere, such as a sub-agent's, against this run.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_charge(
    conversation: Option<&mut toolturn_conversation>,
    usage: toolturn_usage,
) -> toolturn_code {
    tell(conversation, |machine| machine.charge(usage.into()))
}
