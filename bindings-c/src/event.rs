//! Events: what a display or a log may want. None is needed to drive the loop.

use core::mem::MaybeUninit;

use toolturn::{Event, PathStep};

use crate::calls::toolturn_call;
use crate::handle::{machine, toolturn_conversation};
use crate::json::toolturn_json;
use crate::reading::{toolturn_failure, toolturn_usage};
use crate::text::{toolturn_escaped, toolturn_str};

/// The most steps in the path of a `TOOLTURN_EVENT_CALL_INPUT`.
pub const TOOLTURN_MAX_PATH: usize = 12;

/// Each type names the fields of `toolturn_event` that it sets.
#[repr(u32)]
#[derive(Default)]
pub enum toolturn_event_type {
    /// `text`: more of the reply.
    TOOLTURN_EVENT_TEXT = 0,
    /// `text`: more of the model's thinking.
    TOOLTURN_EVENT_THINKING = 1,
    /// `call.id`, `call.name`, `call.toolset`: the model has begun a call.
    TOOLTURN_EVENT_CALL_START = 2,
    /// `call.id`, `path`, `text`: more of a value in its input, unchecked.
    TOOLTURN_EVENT_CALL_INPUT = 3,
    /// `call`: its input is whole.
    TOOLTURN_EVENT_CALL_READY = 4,
    /// `call`: it has been handed out.
    TOOLTURN_EVENT_CALL_RUNNING = 5,
    /// `call`, `outcome`, `bytes`, `duration_ms`, `cut`: it has its result.
    TOOLTURN_EVENT_CALL_RESULT = 6,
    /// `block`: a whole block of any other type.
    TOOLTURN_EVENT_BLOCK = 7,
    /// All that the latest attempt has shown is void.
    TOOLTURN_EVENT_DISCARD = 8,
    /// `failure`, `retry`, `delay_ms`: the request will be sent again.
    TOOLTURN_EVENT_RETRY = 9,
    /// `text`, which is the provider's stop reason, and `usage`: a reply has ended.
    TOOLTURN_EVENT_TURN_END = 10,
    #[default]
    TOOLTURN_EVENT_OTHER = 11,
}

/// A step into an object, or into an array if `index` is not SIZE_MAX.
#[repr(C)]
#[derive(Default)]
pub struct toolturn_path_step {
    pub key: toolturn_escaped,
    pub index: usize,
}

#[repr(C)]
#[derive(Default)]
pub struct toolturn_event {
    pub r#type: toolturn_event_type,
    pub text: toolturn_escaped,
    pub call: toolturn_call,
    pub path: [toolturn_path_step; TOOLTURN_MAX_PATH],
    pub path_len: usize,
    /// Such as "ok", "error" or "denied"; docs/reference.md lists them.
    pub outcome: toolturn_str,
    pub bytes: usize,
    pub duration_ms: u32,
    pub cut: bool,
    pub block: toolturn_json,
    pub failure: toolturn_failure,
    pub retry: u32,
    pub delay_ms: u32,
    pub usage: toolturn_usage,
}

impl toolturn_event {
    fn set(&mut self, event: Event) {
        use toolturn_event_type::*;
        let name = |name: toolturn::json::Str| toolturn_str::of_bytes(name.raw());
        match event {
            Event::Text(text) => (self.r#type, self.text) = (TOOLTURN_EVENT_TEXT, text.into()),
            Event::Thinking(text) => {
                (self.r#type, self.text) = (TOOLTURN_EVENT_THINKING, text.into())
            }
            Event::CallStart { id, name: tool, toolset } => {
                (self.r#type, self.call.id) = (TOOLTURN_EVENT_CALL_START, name(id));
                (self.call.name, self.call.toolset) = (name(tool), name(toolset));
            }
            Event::CallInput { id, path, text } => {
                (self.r#type, self.call.id) = (TOOLTURN_EVENT_CALL_INPUT, name(id));
                self.text = text.into();
                for (slot, step) in self.path.iter_mut().zip(path.steps()) {
                    match step {
                        PathStep::Key(key) => (slot.key, slot.index) = (key.into(), usize::MAX),
                        PathStep::Index(index) => slot.index = index,
                    }
                    self.path_len += 1;
                }
            }
            Event::CallReady(call) => {
                (self.r#type, self.call) = (TOOLTURN_EVENT_CALL_READY, call.into())
            }
            Event::CallRunning(call) => {
                (self.r#type, self.call) = (TOOLTURN_EVENT_CALL_RUNNING, call.into())
            }
            Event::CallResult { call, status, bytes, duration_ms, cut } => {
                (self.r#type, self.call) = (TOOLTURN_EVENT_CALL_RESULT, call.into());
                self.outcome = status.as_str().into();
                (self.bytes, self.duration_ms, self.cut) = (bytes, duration_ms, cut);
            }
            Event::Block(block) => (self.r#type, self.block) = (TOOLTURN_EVENT_BLOCK, block.into()),
            Event::Discard => self.r#type = TOOLTURN_EVENT_DISCARD,
            Event::Retry { failure, retry, delay_ms } => {
                (self.r#type, self.failure) = (TOOLTURN_EVENT_RETRY, failure.into());
                (self.retry, self.delay_ms) = (retry, delay_ms);
            }
            Event::TurnEnd { stop_reason, usage } => {
                (self.r#type, self.text) = (TOOLTURN_EVENT_TURN_END, stop_reason.into());
                self.usage = usage.into();
            }
            _ => {}
        }
    }
}

/// Gives the next event, and returns false if there is none. Drain them after every feed, end,
/// fail and poll, or never: events that are left unread may be lost.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_next_event(
    conversation: Option<&mut toolturn_conversation>,
    event: Option<&mut MaybeUninit<toolturn_event>>,
) -> bool {
    let Some((machine, event)) = machine(conversation).zip(event) else { return false };
    machine.next_event().map(|next| event.write(toolturn_event::default()).set(next)).is_some()
}
