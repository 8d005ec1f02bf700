//! The handle to a conversation, shared by the host, the run and the run's tasks.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Waker;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use toolturn::host::{self, Config, Forgotten};
use toolturn::{ErrorCode, Mark, Output};

use crate::{Call, Error, IntoToolResult, Message, Options, ToolFailure, Usage};

/// One conversation with a model. Its clones share it.
///
/// Every method is safe from any thread, during a run too, and none waits for the run. Calls are
/// named by their id, which stays the same across a snapshot.
#[derive(Clone)]
pub struct Conversation(Arc<Mutex<State>>);

/// None of the host's functions runs while this is locked, so each is free to use the handle.
pub(crate) struct State {
    pub machine: host::Conversation,
    /// Zero on the machine's clock.
    pub epoch: Instant,
    /// The run, if it waits for input.
    pub waiting: Option<Waker>,
    pub running: HashMap<toolturn::Call, CancellationToken>,
    pub failures: Vec<ToolFailure>,
}

impl Conversation {
    pub(crate) fn new(machine: host::Conversation) -> Self {
        Self(Arc::new(Mutex::new(State {
            machine,
            epoch: Instant::now(),
            waiting: None,
            running: HashMap::new(),
            failures: Vec::new(),
        })))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives the machine an input from outside the run, and wakes the run to act on it.
    pub(crate) fn change<T>(&self, input: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.lock();
        let (outcome, waiting) = (input(&mut state), state.waiting.take());
        drop(state);
        if let Some(run) = waiting {
            run.wake();
        }
        outcome
    }

    fn input<T, E: Into<Error>>(
        &self,
        input: impl FnOnce(&mut host::Conversation) -> Result<T, E>,
    ) -> Result<T, Error> {
        self.change(|state| input(&mut state.machine)).map_err(Into::into)
    }

    /// Adds a user message. A run under way delivers it at the first point that the protocol
    /// allows; otherwise it waits for [`Agent::resume`](crate::Agent::resume).
    pub fn say(&self, message: impl Into<Message>) -> Result<Mark, Error> {
        message.into().lend(|body| self.input(|machine| machine.say(body)))
    }

    /// As [`say`](Self::say), but calls that have not started are closed as not run, and running
    /// calls of `cancellable` tools are aborted.
    pub fn interrupt(&self, message: impl Into<Message>) -> Result<Mark, Error> {
        message.into().lend(|body| self.input(|machine| machine.interrupt(body)))
    }

    /// Stops the run with `cancelled`, keeping finished results.
    pub fn cancel(&self) {
        self.change(|state| state.machine.cancel());
    }

    /// Lets a held call run.
    pub fn approve(&self, call_id: &str) -> Result<(), Error> {
        self.input(|machine| machine.find_call(call_id).and_then(|call| machine.approve(call)))
    }

    /// Refuses a held call. The model reads the reason.
    pub fn deny(&self, call_id: &str, reason: &str) -> Result<(), Error> {
        self.input(|machine| machine.find_call(call_id).and_then(|call| machine.deny(call, reason)))
    }

    /// Gives a deferred call its result: anything that a tool may return.
    pub fn answer(&self, call_id: &str, result: impl IntoToolResult) -> Result<(), Error> {
        with_output(result, |output| {
            self.input(|machine| {
                machine.find_call(call_id).and_then(|call| machine.answer(call, output))
            })
        })
    }

    /// Changes this conversation's options; see [`toolturn::Conversation::configure`].
    ///
    /// They hold until another agent runs it.
    pub fn configure(&self, change: impl FnOnce(&mut Options<'static>)) -> Result<(), Error> {
        let mut options = self.lock().machine.config().options().clone();
        change(&mut options);
        let config = Config::new(options)?;
        self.input(|machine| machine.set_config(config))
    }

    /// Counts spending from elsewhere against the run.
    pub fn charge(&self, usage: Usage) {
        self.change(|state| state.machine.charge(usage));
    }

    /// See [`toolturn::Conversation::trim`].
    pub fn trim(&self, keep: usize, summary: Option<&str>) -> Result<bool, Error> {
        self.input(|machine| machine.trim(keep, summary))
    }

    /// See [`toolturn::Conversation::compact`].
    pub fn compact(&self, instructions: &str) -> Result<(), Error> {
        self.input(|machine| machine.compact(instructions))
    }

    /// Removes the user message with this mark and all that follows it. Returns the calls in that
    /// part that ran, or may have.
    pub fn rewind(&self, mark: Mark) -> Result<Vec<Forgotten>, Error> {
        self.input(|machine| machine.rewind(mark))
    }

    /// See [`toolturn::Conversation::replace_result`].
    pub fn replace_result(&self, call_id: &str, result: impl IntoToolResult) -> Result<(), Error> {
        with_output(result, |output| self.input(|machine| machine.replace_result(call_id, output)))
    }

    /// All that [`Agent::restore`](crate::Agent::restore) needs. It holds no credentials.
    pub fn snapshot(&self) -> Vec<u8> {
        self.lock().machine.snapshot()
    }

    /// The messages, as a JSON array in the dialect's own form.
    pub fn messages(&self) -> String {
        self.lock().machine.messages()
    }

    /// The calls that have no result yet.
    pub fn pending(&self) -> Vec<Call> {
        self.lock().machine.pending().map(Into::into).collect()
    }

    /// How the latest run ended, unless one is under way or none has begun.
    pub fn result(&self) -> Option<host::RunResult> {
        self.lock().machine.result()
    }

    /// What the whole conversation has used.
    pub fn usage(&self) -> Usage {
        self.lock().machine.usage()
    }

    /// The size of the model's context after its latest reply.
    pub fn context_tokens(&self) -> u64 {
        self.lock().machine.context_tokens()
    }

    /// A number that grows with every change worth saving, for compare-and-swap in a store.
    pub fn revision(&self) -> u64 {
        self.lock().machine.revision()
    }
}

fn with_output(
    result: impl IntoToolResult,
    give: impl FnOnce(Output) -> Result<(), Error>,
) -> Result<(), Error> {
    let bad = |message: &dyn fmt::Display| host::Error::new(ErrorCode::BadContent, message);
    let given = result.into_tool_result().map_err(|error| bad(&error))?.lend(give);
    given.ok_or_else(|| bad(&"only a tool can defer: give the result itself"))?
}

/// Shows none of the conversation's text, which may be private.
impl fmt::Debug for Conversation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = format!("{:?}", *self.lock().machine);
        f.write_str(&shown)
    }
}
