//! What stands in for `trace.rs` without the `tracing` feature.

use toolturn::host;

use crate::{Call, Event, Run, ToolResult};

pub(crate) struct Trace;

#[derive(Clone)]
pub(crate) struct CallTrace;

impl Trace {
    pub fn off() -> Self {
        Self
    }

    pub fn start(_: &Run) -> Self {
        Self
    }

    pub fn is_on(&self) -> bool {
        false
    }

    pub fn around<F>(&self, task: F) -> F {
        task
    }

    pub fn in_run<T>(&self, work: impl FnOnce() -> T) -> T {
        work()
    }

    pub fn in_request<T>(&self, work: impl FnOnce() -> T) -> T {
        work()
    }

    pub fn start_call(&mut self, _: &Call) -> CallTrace {
        CallTrace
    }

    pub fn start_request(&mut self, _: &host::Conversation) {}
    pub fn end_request(&mut self, _: &host::Conversation) {}
    pub fn observe(&mut self, _: &Event) {}
    pub fn refused(&mut self, _: &host::Error) {}
    pub fn end_run(&mut self, _: &host::Conversation, _: &host::RunResult) {}
}

impl CallTrace {
    pub fn around<F>(self, task: F) -> F {
        task
    }

    pub fn result(&self, _: &ToolResult) {}
}
