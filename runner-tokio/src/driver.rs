//! The loop: inputs go into the machine, and each step that comes out is carried out.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::coop;
use tokio::time::{Instant, Sleep, sleep_until};
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};
use toolturn::host::{self, RunSettings};
use toolturn::{Abort, Step};

use crate::conversation::State;
use crate::exchange::Exchange;
use crate::run::Saving;
use crate::trace::Trace;
use crate::{
    BoxError, Conversation, Error, Event, Run, RunResult, Tool, ToolContext, Usage, calls,
};

pub(crate) enum Progress {
    Event(Event),
    End(Result<Box<RunResult>, Error>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    New,
    /// The conversation is claimed, and must be released.
    Running,
    Ended,
}

/// What to do once the conversation is unlocked.
enum Next {
    /// Poll the request that has just been made.
    Send,
    Save,
    /// Tell the parent what the run, now over, has used.
    Charge(Usage),
    Sleep(Option<Instant>),
}

pub(crate) struct Driver<'a> {
    run: Run<'a>,
    pub conversation: Conversation,
    phase: Phase,
    wants_events: bool,
    events: VecDeque<Event>,
    end: Option<Result<Box<RunResult>, Error>>,
    exchange: Option<Exchange>,
    saving: Option<Saving<'a>>,
    save_error: Option<BoxError>,
    timer: Option<Pin<Box<Sleep>>>,
    parent_cancelled: Option<Pin<Box<WaitForCancellationFutureOwned>>>,
    /// The signal of approval functions, which fires when the run ends.
    reviews: CancellationToken,
    trace: Trace,
}

impl<'a> Driver<'a> {
    pub fn new(run: Run<'a>, conversation: Conversation, is_streamed: bool) -> Self {
        let parent_signal = run.parent.as_ref().map(|parent| parent.signal.clone());
        Self {
            conversation,
            phase: Phase::New,
            wants_events: is_streamed || run.on_event.is_some(),
            events: VecDeque::new(),
            end: None,
            exchange: None,
            saving: None,
            save_error: None,
            timer: None,
            parent_cancelled: parent_signal.map(|signal| Box::pin(signal.cancelled_owned())),
            reviews: CancellationToken::new(),
            trace: Trace::off(),
            run,
        }
    }

    pub fn is_over(&self) -> bool {
        self.phase == Phase::Ended && self.end.is_none()
    }

    /// Gives the events, then the end, then `None`.
    pub fn poll_progress(&mut self, cx: &mut Context) -> Poll<Option<Progress>> {
        loop {
            if let Some(event) = self.events.pop_front() {
                if let Some(listener) = &mut self.run.on_event {
                    listener(&event);
                }
                return Poll::Ready(Some(Progress::Event(event)));
            }
            match self.phase {
                Phase::New => self.start(),
                Phase::Running => ready!(self.poll_turn(cx)),
                Phase::Ended => return Poll::Ready(self.end.take().map(Progress::End)),
            }
        }
    }

    fn start(&mut self) {
        self.trace = Trace::start(&self.run);
        let agent = &self.run.agent.0;
        let mut settings = RunSettings::default();
        settings.events = self.wants_events || self.trace.is_on();
        settings.checkpoints = self.run.checkpoint.is_some();
        settings.seed = fastrand::u32(..);
        settings.endpoint = Some(agent.endpoint.clone());
        let mut state = self.conversation.lock();
        let started = match self.run.prompt.take() {
            Some(prompt) => {
                prompt.lend(|body| state.machine.start_run(&agent.config, Some(body), settings))
            }
            None => state.machine.start_run(&agent.config, None, settings),
        };
        match started {
            Ok(()) => {
                state.failures.clear();
                self.phase = Phase::Running;
            }
            Err(error) => {
                self.trace.refused(&error);
                (self.phase, self.end) = (Phase::Ended, Some(Err(error.into())));
            }
        }
    }

    /// Takes the inputs that are ready and the steps that follow. Pending if there were none.
    fn poll_turn(&mut self, cx: &mut Context) -> Poll<()> {
        // A transport that is always ready must not starve the runtime's other tasks.
        let budget = ready!(coop::poll_proceed(cx));
        // Inputs come first, so that bytes that waited for a slow listener do not look like a stall.
        let had_input = self.take_inputs(cx);
        match self.take_steps(cx) {
            Next::Sleep(_) if had_input || !self.events.is_empty() => {}
            Next::Sleep(until) => ready!(self.poll_timer(until, cx)),
            Next::Save => {
                let save = self.run.checkpoint.as_mut();
                self.saving = save.map(|save| save(self.conversation.clone()));
            }
            Next::Charge(usage) => self.charge_parent(usage),
            Next::Send => {}
        }
        budget.made_progress();
        Poll::Ready(())
    }

    fn take_inputs(&mut self, cx: &mut Context) -> bool {
        let mut had_input = false;
        if self.parent_cancelled.take_if(|signal| signal.poll_unpin(cx).is_ready()).is_some() {
            self.conversation.lock().machine.cancel();
        }
        if let Some(exchange) = &mut self.exchange
            && let Poll::Ready(wants_more) =
                self.trace.in_request(|| exchange.poll_piece(&self.conversation, cx))
        {
            had_input = true;
            if !wants_more {
                self.exchange = None;
            }
        }
        if let Some(saving) = &mut self.saving
            && let Poll::Ready(saved) = self.trace.in_run(|| saving.poll_unpin(cx))
        {
            self.saving = None;
            let machine = &mut self.conversation.lock().machine;
            if let Err(error) = saved {
                machine.cancel();
                machine.set_checkpoints(false);
                self.save_error = Some(error);
            } else {
                // This fails only if a cancelled run has stopped waiting for the save.
                let _ = machine.saved();
            }
        }
        had_input
    }

    fn take_steps(&mut self, cx: &mut Context) -> Next {
        let conversation = self.conversation.clone();
        let state = &mut *conversation.lock();
        let now = state.epoch.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        loop {
            let step = state.machine.poll(now);
            for event in state.machine.take_events() {
                self.trace.observe(&event);
                if self.wants_events {
                    self.events.push_back(event);
                }
            }
            if self.exchange.is_none() {
                self.trace.end_request(&state.machine);
            }
            match step {
                Step::Send(attempt) => {
                    let agent = &self.run.agent.0;
                    self.trace.start_request(&state.machine);
                    self.exchange = state.machine.request(attempt).map(|request| {
                        Exchange::start(attempt, request, &agent.endpoint, agent.transport.clone())
                    });
                    return Next::Send;
                }
                Step::Call(call) => {
                    let signal = CancellationToken::new();
                    state.running.insert(call, signal.clone());
                    let (tool, context) = self.prepare(state, call, signal);
                    let tool = tool.and_then(|tool| tool.run.clone());
                    let trace = self.trace.start_call(&context.call);
                    tokio::spawn(trace.clone().around(calls::run(tool, context, trace)));
                }
                Step::Review(call) => {
                    let (tool, context) = self.prepare(state, call, self.reviews.clone());
                    let function = tool.and_then(|tool| tool.needs_approval.clone());
                    tokio::spawn(self.trace.around(calls::review(function, context)));
                }
                Step::Abort(Abort::Call(call)) => {
                    if let Some(signal) = state.running.get(&call) {
                        signal.cancel();
                    }
                }
                Step::Abort(Abort::Attempt(attempt)) => {
                    self.exchange.take_if(|exchange| exchange.attempt == attempt);
                }
                Step::Checkpoint => return Next::Save,
                Step::Wait(until) => {
                    state.waiting.get_or_insert_with(|| cx.waker().clone()).clone_from(cx.waker());
                    let at = |millis| state.epoch.checked_add(Duration::from_millis(millis));
                    return Next::Sleep(until.and_then(at));
                }
                Step::Done(_) if self.reject_output(&mut state.machine) => {}
                Step::Done(_) => return Next::Charge(self.finish(state)),
                _ => unreachable!("the runner and the core are released together"),
            }
        }
    }

    fn prepare(
        &self,
        state: &State,
        call: toolturn::Call,
        signal: CancellationToken,
    ) -> (Option<&Tool>, ToolContext) {
        let call = state.machine.call(call).expect("the machine has just handed it out");
        let tool = self.run.agent.0.tools.get(call.toolset.unwrap_or(call.name));
        let (host, conversation) = (self.run.context.clone(), self.conversation.clone());
        (tool, ToolContext { call: Arc::new(call.into()), signal, host, conversation })
    }

    fn poll_timer(&mut self, until: Option<Instant>, cx: &mut Context) -> Poll<()> {
        let Some(until) = until else { return Poll::Pending };
        let timer = self.timer.get_or_insert_with(|| Box::pin(sleep_until(until)));
        if timer.deadline() != until {
            timer.as_mut().reset(until);
        }
        timer.poll_unpin(cx)
    }

    /// Sends back an answer that fits its schema but not its type, and says whether it did.
    fn reject_output(&self, machine: &mut host::Conversation) -> bool {
        let agent = &self.run.agent;
        let (Some(check), Some(json)) = (agent.0.check_output, machine.output()) else {
            return false;
        };
        // `Conversation::configure` may have set a schema that is not the type's.
        let applies = machine.options().output.as_deref() == agent.options().output.as_deref();
        let fault = check(json).err().filter(|_| applies && self.save_error.is_none());
        fault.is_some_and(|fault| machine.reject_output(&fault.to_string()).is_ok())
    }

    fn finish(&mut self, state: &mut State) -> Usage {
        let data = self.release(state);
        let usage = data.usage.total;
        if self.wants_events {
            self.events.push_back(Event::Done { result: Box::new(data.clone()) });
        }
        let tool_failures = std::mem::take(&mut state.failures);
        let conversation = self.conversation.clone();
        let result = Box::new(RunResult { data, conversation, tool_failures });
        self.end = Some(match self.save_error.take() {
            Some(source) => Err(Error::Checkpoint { source, result }),
            None if result.is_returned() => Ok(result),
            None => Err(Error::Stopped(result)),
        });
        usage
    }

    /// Lets go of the conversation, cancelling the run unless it has stopped.
    fn release(&mut self, state: &mut State) -> host::RunResult {
        self.phase = Phase::Ended;
        let result = state.machine.end_run().or_else(|| state.machine.result());
        let result = result.expect("a run that has been ended has stopped");
        state.waiting = None;
        state.running.drain().for_each(|(_, signal)| signal.cancel());
        self.reviews.cancel();
        self.trace.end_run(&state.machine, &result);
        result
    }

    fn charge_parent(&self, usage: Usage) {
        if let Some(parent) = &self.run.parent {
            parent.conversation.charge(usage);
        }
    }
}

impl Drop for Driver<'_> {
    fn drop(&mut self) {
        if self.phase == Phase::Running {
            let conversation = self.conversation.clone();
            let result = self.release(&mut conversation.lock());
            self.charge_parent(result.usage.total);
        }
    }
}
