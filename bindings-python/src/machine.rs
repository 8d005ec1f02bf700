//! [`host::Conversation`] behind a lock.
//!
//! No Python code may run while the lock is held, since a finalizer could come back for it. So
//! arguments are converted before, and results after; only `bytes` are made under it.

use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::{IntoPyDict, PyBytes, PyList, PyString};
use toolturn::{Abort, Attempt, Call, ErrorCode, Mark, Output, Step, Usage, Usd, host};

use crate::convert::{
    CallFields, Error, Parts, Result, ResultFields, Text, body_of, call_fields, status, to_json,
};
use crate::events;
use crate::options::{Config, Endpoint};

type Events<'py> = Option<Bound<'py, PyList>>;
/// A step's name, and what goes with it.
type StepFields<'py> = (&'static str, Bound<'py, PyAny>);

#[derive(Debug)]
struct State {
    conversation: host::Conversation,
    /// The runner that has claimed the conversation.
    runner: Option<Py<PyAny>>,
}

#[pyclass(frozen, module = "toolturn._native")]
#[derive(Debug)]
pub struct Machine(Mutex<State>);

/// A step with all that it needs, taken under the same lock as the poll.
enum OwnedStep<'py> {
    Send(u32, String, Vec<(&'static str, String)>, Bound<'py, PyBytes>),
    Call(&'static str, CallFields),
    Abort(&'static str, u32),
    Checkpoint,
    Events,
    Wait(Option<u64>),
    Done(Option<ResultFields>),
}

impl<'py> OwnedStep<'py> {
    fn poll(py: Python<'py>, conversation: &mut host::Conversation, now: u64) -> PyResult<Self> {
        let step = conversation.poll(now);
        let fields = |call| call_fields(conversation.call(call).expect("it was just given out"));
        Ok(match step {
            Step::Send(attempt) => {
                let request = conversation.request(attempt).expect("it was just given out");
                let body = body_of(py, request)?;
                let headers = request.headers().map(|(name, value)| (name, value.into()));
                Self::Send(attempt.0, request.path().into(), headers.collect(), body)
            }
            Step::Call(call) => Self::Call("call", fields(call)),
            Step::Review(call) => Self::Call("review", fields(call)),
            Step::Abort(Abort::Attempt(attempt)) => Self::Abort("abort_attempt", attempt.0),
            Step::Abort(Abort::Call(call)) => Self::Abort("abort_call", call.0),
            Step::Checkpoint => Self::Checkpoint,
            Step::Wait(deadline) => Self::Wait(deadline),
            Step::Done(_) => Self::Done(conversation.result().map(Into::into)),
            other => unreachable!("the binding is built with the core, and has no {other:?}"),
        })
    }

    fn into_fields(self, py: Python<'py>) -> PyResult<StepFields<'py>> {
        Ok(match self {
            Self::Send(attempt, path, headers, body) => {
                ("send", (attempt, path, headers.into_py_dict(py)?, body).into_bound_py_any(py)?)
            }
            Self::Call(name, call) => (name, call.into_bound_py_any(py)?),
            Self::Abort(name, number) => (name, number.into_bound_py_any(py)?),
            Self::Checkpoint => ("checkpoint", py.None().into_bound(py)),
            Self::Events => ("events", py.None().into_bound(py)),
            Self::Wait(deadline) => ("wait", deadline.into_bound_py_any(py)?),
            Self::Done(result) => ("done", result.into_bound_py_any(py)?),
        })
    }
}

/// A runner's clock.
fn now_ms() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_millis() as u64
}

impl Machine {
    fn of(conversation: host::Conversation) -> Self {
        Self(Mutex::new(State { conversation, runner: None }))
    }

    fn lock(&self, py: Python) -> MutexGuard<'_, State> {
        self.0.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)
    }

    fn with<T>(&self, py: Python, act: impl FnOnce(&mut host::Conversation) -> T) -> T {
        act(&mut self.lock(py).conversation)
    }
}

#[pymethods]
impl Machine {
    #[new]
    fn new(config: &Config) -> Result<Self> {
        Ok(Self::of(host::Conversation::new(&config.0)?))
    }

    #[staticmethod]
    fn restore(config: &Config, snapshot: Cow<[u8]>) -> Result<Self> {
        Ok(Self::of(host::Conversation::restore(&config.0, &snapshot)?))
    }

    #[staticmethod]
    fn from_messages(config: &Config, json: Text) -> Result<Self> {
        Ok(Self::of(host::Conversation::from_messages(&config.0, json.as_bytes())?))
    }

    // For runners.

    fn start_run(
        &self,
        runner: &Bound<PyAny>,
        config: &Config,
        endpoint: &Endpoint,
        prompt: Option<Parts>,
        events: bool,
        checkpoints: bool,
    ) -> Result<()> {
        let mut settings = host::RunSettings::default();
        (settings.events, settings.checkpoints) = (events, checkpoints);
        settings.seed = RandomState::new().hash_one((std::process::id(), now_ms())) as u32;
        settings.endpoint = Some(endpoint.0.clone());
        let state = &mut *self.lock(runner.py());
        let start = |prompt: Option<toolturn::Body>| {
            state.conversation.start_run(&config.0, prompt, settings)
        };
        match prompt {
            Some(prompt) => prompt.lend(|prompt| start(Some(prompt)))?,
            None => start(None)?,
        }
        state.runner = Some(runner.clone().unbind());
        Ok(())
    }

    /// Polls, and takes the events. A wait is in milliseconds from now. `done` ends the run at
    /// once, so that no input from another thread can come between the two, unless it has an
    /// output, which the runner may yet reject.
    ///
    /// Events that are already there come alone, so that a listener can act before a call starts.
    fn advance<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(&'static str, Bound<'py, PyAny>, Events<'py>)> {
        let (now, mut state) = (now_ms(), self.lock(py));
        let mut events: Vec<_> = state.conversation.take_events().collect();
        let mut step = match events.is_empty() {
            true => OwnedStep::poll(py, &mut state.conversation, now)?,
            false => OwnedStep::Events,
        };
        events.extend(state.conversation.take_events());
        let is_over = matches!(step, OwnedStep::Done(_)) && state.conversation.output().is_none();
        let _runner = state.runner.take_if(|_| is_over);
        if is_over {
            state.conversation.end_run();
        }
        if let OwnedStep::Wait(Some(deadline)) = &mut step {
            *deadline = deadline.saturating_sub(now);
        }
        drop(state);
        let (name, fields) = step.into_fields(py)?;
        Ok((name, fields, events::batch(py, events)?))
    }

    /// `feed` and `take_events` in one call.
    fn receive<'py>(
        &self,
        py: Python<'py>,
        attempt: u32,
        chunk: Cow<[u8]>,
    ) -> PyResult<(bool, Events<'py>)> {
        let (wants_more, events) = self.with(py, |conversation| {
            let wants_more = conversation.feed(Attempt(attempt), &chunk)?;
            Result::Ok((wants_more, conversation.take_events().collect()))
        })?;
        Ok((wants_more, events::batch(py, events)?))
    }

    /// Returns the error, if the content was refused.
    fn report(&self, py: Python, call: u32, content: Parts, how: &str) -> PyResult<Option<PyErr>> {
        let how = status(how)?;
        let refusal =
            content.lend(|body| self.with(py, |c| c.report(Call(call), Output::new(body, how))));
        Ok(refusal.map(|error| Error::from(error).into()))
    }

    fn reject_output(&self, py: Python, reason: Text) -> Result<()> {
        Ok(self.with(py, |conversation| conversation.reject_output(&reason))?)
    }

    /// Ends the run if `runner` still has it, and then returns its usage as JSON.
    fn end_run(&self, runner: &Bound<PyAny>) -> Option<String> {
        let mut state = self.lock(runner.py());
        // The caller's reference outlives this one, so no finalizer runs here.
        state.runner.take_if(|holder| holder.is(runner))?;
        state.conversation.end_run();
        Some(to_json(&state.conversation.run_usage()))
    }

    fn runner(&self, py: Python) -> Option<Py<PyAny>> {
        self.lock(py).runner.as_ref().map(|runner| runner.clone_ref(py))
    }

    // The loop.

    fn poll<'py>(&self, py: Python<'py>, now_ms: u64) -> PyResult<StepFields<'py>> {
        self.with(py, |conversation| OwnedStep::poll(py, conversation, now_ms))?.into_fields(py)
    }

    fn take_events<'py>(&self, py: Python<'py>) -> PyResult<Events<'py>> {
        events::batch(py, self.with(py, |conversation| conversation.take_events().collect()))
    }

    fn set_checkpoints(&self, py: Python, on: bool) {
        self.with(py, |conversation| conversation.set_checkpoints(on));
    }

    fn saved(&self, py: Python) -> Result<()> {
        Ok(self.with(py, |conversation| conversation.saved())?)
    }

    fn seed(&self, py: Python, seed: u32) {
        self.with(py, |conversation| conversation.seed(seed));
    }

    // The network.

    fn begin(
        &self,
        py: Python,
        attempt: u32,
        status: u16,
        headers: Vec<(Text, Text)>,
    ) -> Result<()> {
        let headers = headers.iter().map(|(name, value)| (&**name, &**value));
        Ok(self.with(py, |conversation| conversation.begin(Attempt(attempt), status, headers))?)
    }

    fn feed(&self, py: Python, attempt: u32, chunk: Cow<[u8]>) -> Result<bool> {
        Ok(self.with(py, |conversation| conversation.feed(Attempt(attempt), &chunk))?)
    }

    fn feed_event(&self, py: Python, attempt: u32, json: Text) {
        self.with(py, |conversation| conversation.feed_event(Attempt(attempt), json.as_bytes()));
    }

    fn end(&self, py: Python, attempt: u32) -> Result<()> {
        Ok(self.with(py, |conversation| conversation.end(Attempt(attempt)))?)
    }

    fn fail(&self, py: Python, attempt: u32, reason: Text) {
        self.with(py, |conversation| conversation.fail(Attempt(attempt), &reason));
    }

    // The tools.

    /// The handle of the call with this id. With `expected`, a call that only shares the id, such
    /// as one of another conversation, is refused.
    fn find_call(&self, py: Python, id: Text, expected: Option<u32>) -> Result<u32> {
        let Call(handle) = self.with(py, |conversation| conversation.find_call(&id))?;
        if expected.is_some_and(|expected| expected != handle) {
            let why =
                "this call is over, or of another conversation: `pending` lists the open ones";
            return Err(Error::new(ErrorCode::UnknownCall, why));
        }
        Ok(handle)
    }

    fn answer(&self, py: Python, call: u32, content: Parts, how: &str) -> PyResult<()> {
        let how = status(how)?;
        let answered =
            content.lend(|body| self.with(py, |c| c.answer(Call(call), Output::new(body, how))));
        Ok(answered.map_err(Error::from)?)
    }

    fn defer(&self, py: Python, call: u32) -> Result<()> {
        Ok(self.with(py, |conversation| conversation.defer(Call(call)))?)
    }

    fn aborted(&self, py: Python, call: u32) -> Result<()> {
        Ok(self.with(py, |conversation| conversation.aborted(Call(call)))?)
    }

    fn recover(&self, py: Python) {
        self.with(py, |conversation| conversation.recover());
    }

    // The user.

    fn say(&self, py: Python, content: Parts, interrupt: bool) -> Result<u32> {
        let said = content.lend(|body| {
            self.with(py, |c| if interrupt { c.interrupt(body) } else { c.say(body) })
        });
        Ok(said?.0)
    }

    fn approve(&self, py: Python, call: u32) -> Result<()> {
        Ok(self.with(py, |conversation| conversation.approve(Call(call)))?)
    }

    fn hold(&self, py: Python, call: u32) -> Result<()> {
        Ok(self.with(py, |conversation| conversation.hold(Call(call)))?)
    }

    fn deny(&self, py: Python, call: u32, reason: Text) -> Result<()> {
        Ok(self.with(py, |conversation| conversation.deny(Call(call), &reason))?)
    }

    fn cancel(&self, py: Python) {
        self.with(py, |conversation| conversation.cancel());
    }

    fn resume(&self, py: Python) -> Result<()> {
        Ok(self.with(py, |conversation| conversation.resume())?)
    }

    fn configure(&self, py: Python, changes: Text) -> Result<()> {
        Ok(self.with(py, |conversation| conversation.configure(&changes))?)
    }

    /// The tokens are input, output, cache reads and cache writes.
    fn charge(&self, py: Python, tokens: [u64; 4], cost: Option<f64>) {
        let mut usage = Usage::default();
        [
            usage.input_tokens,
            usage.output_tokens,
            usage.cache_read_tokens,
            usage.cache_write_tokens,
        ] = tokens;
        usage.cost = cost.map(Usd::new);
        self.with(py, |conversation| conversation.charge(usage));
    }

    // Edits.

    fn trim(&self, py: Python, keep: usize, summary: Option<Text>) -> Result<bool> {
        Ok(self.with(py, |conversation| conversation.trim(keep, summary.as_deref()))?)
    }

    fn compact(&self, py: Python, instructions: Text) -> Result<()> {
        Ok(self.with(py, |conversation| conversation.compact(&instructions))?)
    }

    fn rewind(&self, py: Python, mark: u32) -> Result<String> {
        Ok(to_json(&self.with(py, |conversation| conversation.rewind(Mark(mark)))?))
    }

    fn replace_result(&self, py: Python, id: Text, content: Parts, how: &str) -> PyResult<()> {
        let how = status(how)?;
        let replaced =
            content.lend(|body| self.with(py, |c| c.replace_result(&id, Output::new(body, how))));
        Ok(replaced.map_err(Error::from)?)
    }

    // Reading.

    fn messages(&self, py: Python) -> String {
        self.with(py, |conversation| conversation.messages())
    }

    fn pending(&self, py: Python) -> Vec<CallFields> {
        self.with(py, |conversation| conversation.pending().map(call_fields).collect())
    }

    fn usage(&self, py: Python) -> String {
        to_json(&self.with(py, |conversation| conversation.usage()))
    }

    /// What each request of the run has used, after the first `skip`.
    fn request_usage(&self, py: Python, skip: usize) -> String {
        self.with(py, |it| to_json(&it.request_usage().get(skip..).unwrap_or_default()))
    }

    fn max_tokens(&self, py: Python) -> u32 {
        self.with(py, |conversation| conversation.options().max_tokens)
    }

    fn context_tokens(&self, py: Python) -> u64 {
        self.with(py, |conversation| conversation.context_tokens())
    }

    fn revision(&self, py: Python) -> u64 {
        self.with(py, |conversation| conversation.revision())
    }

    fn snapshot(&self, py: Python) -> Vec<u8> {
        self.with(py, |conversation| conversation.snapshot())
    }

    fn config(&self, py: Python) -> Config {
        Config(self.with(py, |conversation| conversation.config().clone()))
    }

    /// Whether the options can call for a step while a request is in flight, but for the default
    /// idle timeout.
    fn has_timers(&self, py: Python) -> bool {
        self.with(py, |conversation| {
            let options = conversation.options();
            options.deadline_ms.is_some()
                || options.idle_timeout_ms.is_some()
                || options.tools.iter().any(|tool| tool.eager)
        })
    }

    fn abort_grace_ms(&self, py: Python) -> u32 {
        self.with(py, |conversation| conversation.options().abort_grace_ms)
    }

    /// The model, the latest stop and the bytes held.
    fn summary<'py>(&self, py: Python<'py>) -> (Bound<'py, PyString>, Option<&'static str>, usize) {
        self.with(py, |conversation| {
            let model = PyString::new(py, &conversation.options().model);
            (model, conversation.stopped().map(|stop| stop.as_str()), conversation.bytes_used())
        })
    }
}
