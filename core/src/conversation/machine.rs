//! The transitions.
//!
//! ```text
//!            say, resume             Send
//!    Idle ───────────────▶ Ready ───────────▶ InFlight ──────────────┐
//!                         ▲ ▲ ▲                │ │ │                 │ an answer, a cut,
//!                         │ │ └─ Backoff ◀─────┘ │ │ calls           │ a refusal, a failure
//!                         │ │          a fault   │ │                 │ for good
//!                         │ └────────────────────┘ ▼                 │
//!                         │  a pause, or a queued  Calling           │
//!                         │  message               │ │ held or       ▼
//!                         └────────────────────────┘ └ deferred ─▶ Stopping ─▶ Stopped
//!                             every call settled                   (until no     Done
//!                                                                  tool runs)
//!
//!    Any running phase ── cancel, a limit ──▶ Stopping
//!    Stopped ── say, resume, a decision or a result that it waits for ──▶ Ready or Calling
//! ```
//!
//! Only `poll` knows the time, so an input that starts a wait leaves it to the next poll to set
//! the timer. Nothing that the host is told to do happens inside an input.

use super::Conversation;
use super::background::Stage;
use super::step::{Abort, Attempt, Step, Stop};
use crate::buffer::Region;
use crate::dialect::{Ending, Fault};
use crate::error::{Cause, Error};
use crate::failure::FailureKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// No run has started, or the history was just replaced.
    Idle,
    /// The next poll sends a request.
    Ready,
    /// Waiting to send it again.
    Backoff,
    InFlight,
    /// Some call of the latest reply has no result.
    Calling,
    /// Waiting for aborted calls.
    Stopping(Stop),
    Stopped(Stop),
}

impl Phase {
    pub fn is_running(self) -> bool {
        matches!(self, Self::Ready | Self::Backoff | Self::InFlight | Self::Calling)
    }

    pub fn stop(self) -> Option<Stop> {
        match self {
            Self::Stopping(stop) | Self::Stopped(stop) => Some(stop),
            _ => None,
        }
    }

    pub fn awaits_host(self) -> bool {
        self.stop().is_some_and(Stop::awaits_host)
    }
}

/// A runner's hold on the conversation. It reports one stop and one usage, so input from elsewhere
/// may prolong its run but not start another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "serde"), allow(dead_code, reason = "only `host` makes a claim"))]
pub(crate) enum Claim {
    None,
    Running,
    /// It has been given its `Done`.
    Over,
}

impl Conversation<'_> {
    /// Says what to do next. `now_ms` is any clock that never runs backwards.
    ///
    /// Call it after every input, and again after every step but `Wait` and `Done`.
    pub fn poll(&mut self, now_ms: u64) -> Step {
        self.now = now_ms.max(self.now);
        self.time_results();
        if self.phase.is_running() {
            self.run.tick(self.now);
        }
        loop {
            if let Some(step) = self.advance() {
                return step;
            }
        }
    }

    /// Makes one transition, or finds the step that the machine waits on. The larger phases are not
    /// inlined, so that a small stack holds the locals of only one.
    fn advance(&mut self) -> Option<Step> {
        if let Some(abort) = self.next_abort() {
            return Some(Step::Abort(abort));
        }
        if self.phase != Phase::InFlight {
            self.apply_next_config();
        }
        if self.phase.is_running() && self.run_deadline().is_some_and(|at| at <= self.now) {
            self.halt(Stop::Deadline);
            self.hurry_checkpoints();
            return None;
        }
        if self.calls.deadline.is_some_and(|at| at <= self.now) {
            self.on_call_deadline();
            return None;
        }
        if self.checkpoints.is_saving {
            return self.when_saving();
        }
        match self.phase {
            // An edit has taken the run away, and its runner still needs a stop.
            Phase::Idle if self.has_claim(Claim::Running) || self.has_claim(Claim::Over) => {
                self.stop(Stop::Cancelled);
                None
            }
            Phase::Idle => Some(Step::Wait(None)),
            Phase::Ready => self.when_ready(),
            Phase::Backoff => self.when_backing_off(),
            Phase::InFlight => self.when_in_flight(),
            Phase::Calling => self.when_calling(),
            Phase::Stopping(_) if self.calls.running > 0 => Some(self.wait(None)),
            Phase::Stopping(stop) => {
                self.phase = Phase::Stopped(stop);
                None
            }
            Phase::Stopped(stop) => self.checkpoint().or(Some(Step::Done(stop))),
        }
    }

    #[inline(never)]
    fn when_ready(&mut self) -> Option<Step> {
        if !self.has_request() {
            // An edit has taken away what was to be sent.
            self.phase = if self.is_idle_on_jobs() { Phase::Calling } else { Phase::Idle };
            return None;
        }
        if let Some(stop) = self.exhausted() {
            self.stop(stop);
            return None;
        }
        self.checkpoint().or_else(|| {
            let attempt = self.prepare_request();
            self.phase = Phase::InFlight;
            Some(Step::Send(attempt))
        })
    }

    fn when_backing_off(&mut self) -> Option<Step> {
        self.wait_for(self.flight.retry_delay_ms).or_else(|| {
            self.phase = Phase::Ready;
            None
        })
    }

    #[inline(never)]
    fn when_in_flight(&mut self) -> Option<Step> {
        if let Some(wait) = self.wait_for(self.idle_timeout_ms()) {
            return self.start_eager_call().or(Some(wait));
        }
        self.flight.needs_abort = true;
        self.conclude_attempt(FailureKind::Stalled);
        None
    }

    #[inline(never)]
    fn when_calling(&mut self) -> Option<Step> {
        if let Some(step) = self.vet_calls().or_else(|| self.hand_out()) {
            return Some(step);
        }
        let wait_ends = self.serve_waits();
        if self.calls.unsettled == 0 && !self.is_idle_on_jobs() {
            self.phase = Phase::Ready;
            if self.is_repeating() {
                self.stop(Stop::RepeatedCalls);
            }
            None
        } else if self.calls.running + self.calls.reviewing + self.live_jobs() > 0
            || wait_ends.is_some()
        {
            self.checkpoint().or(Some(self.wait(wait_ends)))
        } else {
            self.stop(if self.calls.held > 0 { Stop::NeedsApproval } else { Stop::NeedsResults });
            None
        }
    }

    /// A whole reply is in: its stop reason decides first, and its content second.
    pub(super) fn on_reply(&mut self) -> Result<(), Fault> {
        if self.options().uses_compaction() && self.flight.shape.compacts {
            let stop = if self.take_summary() { Stop::EndTurn } else { Stop::Other };
            match self.has_request() {
                true => self.phase = Phase::Ready,
                false => self.stop(stop),
            }
            return Ok(());
        }
        if self.pause_reply()? {
            self.count_turn();
            self.phase = Phase::Ready;
            return Ok(());
        }
        let has_calls = self.flight.reply.calls > 0;
        let ending = self.flight.reply.ending;
        let stop = match ending {
            Ending::SchemaFailure => return Err(Fault::Kind(FailureKind::SchemaEnforcement)),
            Ending::Calls if has_calls => None,
            Ending::Pause => None,
            Ending::Answer | Ending::Calls => Some(Stop::EndTurn),
            Ending::StopSequence => Some(Stop::StopSequence),
            Ending::MaxTokens => Some(Stop::MaxTokens),
            Ending::ContextWindow => Some(Stop::ContextWindow),
            Ending::Refusal => Some(Stop::Refusal),
            Ending::Timeout | Ending::Unknown => Some(Stop::Other),
        };
        let is_cut = ending.is_cut();
        if ending == Ending::Refusal || (is_cut && has_calls) {
            self.drop_reply();
        } else {
            let is_stored = self.commit_reply(stop.is_none())?;
            // With nothing stored, asking again can help after a cut but not after an answer.
            self.index.awaits_reply = stop.is_none() || (is_cut && !is_stored);
        }
        self.count_turn();
        // The attempt is over, so stopping now must not void it.
        self.phase = Phase::Ready;
        self.apply_next_config();
        match stop {
            None if ending == Ending::Pause && !has_calls => {}
            None => match self.exhausted() {
                Some(limit) => self.halt(limit),
                None => self.phase = Phase::Calling,
            },
            Some(stop) if stop.is_answer() => self.on_answer(stop),
            Some(Stop::ContextWindow)
                if self.index.awaits_reply && self.trim_for(FailureKind::ContextWindow) => {}
            Some(stop) => self.stop(stop),
        }
        if ending != Ending::Calls {
            self.close_open_calls();
        }
        Ok(())
    }

    fn on_answer(&mut self, stop: Stop) {
        if self.buffer.len(Region::Queue) > 0 {
            return self.index.starts_turn = true;
        }
        if self.has_late_results() || self.is_idle_on_jobs() {
            return self.phase = Phase::Calling;
        }
        #[cfg(feature = "output")]
        match self.check_output() {
            Ok(true) => {}
            Ok(false) => return,
            Err(fault) => return self.give_up(fault),
        }
        self.stop(stop);
    }

    /// The host has refused the answer that the run stopped with.
    #[cfg(feature = "output")]
    pub(super) fn on_rejected_output(&mut self, asked_again: Result<(), Fault>) {
        if self.has_claim(Claim::Over) {
            self.claim = Claim::Running;
        }
        // The latest save says that the run ended with that answer.
        self.checkpoints.is_due = true;
        match asked_again {
            // A cancel came while the host was looking.
            Ok(()) if self.checkpoints.are_hurried() => self.stop(Stop::Cancelled),
            Ok(()) => self.go_on(),
            Err(fault) => self.give_up(fault),
        }
    }

    /// An attempt has failed, and is void.
    pub(super) fn on_fault(&mut self, fault: Fault) {
        self.roll_back();
        let kind = self.record_trouble(fault);
        if self.trim_for(kind) || self.has_lost_server_state() {
            self.phase = Phase::Ready;
        } else if self.plan_retry(kind) {
            self.phase = Phase::Backoff;
        } else {
            if self.flight.shape.compacts {
                self.forget_compaction();
            }
            self.forget_rejected_container();
            self.stop(stop_for(kind));
        }
    }

    /// Ends the run over something that no retry can mend.
    pub(super) fn give_up(&mut self, fault: Fault) {
        let kind = self.record_trouble(fault);
        self.halt(stop_for(kind));
    }

    fn stop(&mut self, stop: Stop) {
        while self.advance_job(Stage::Live, Stage::AbortDue).is_some() {}
        self.phase = Phase::Stopping(stop);
        self.checkpoints.is_due = true;
        self.revision += 1;
    }

    /// Stops whatever is under way.
    fn halt(&mut self, stop: Stop) {
        if self.phase == Phase::InFlight {
            self.abandon_attempt();
        }
        self.abort_calls(false);
        self.stop(stop);
    }

    /// Stops the run now. Finished results are kept, running calls are aborted, and calls that have
    /// not started wait for [`resume`](Self::resume). With no run under way it does nothing.
    ///
    /// A save then has `abort_grace_ms`. Past that the run ends without it: leave out `saved`.
    pub fn cancel(&mut self) {
        if self.phase.is_running() || self.phase.awaits_host() {
            self.trouble = None;
            self.halt(Stop::Cancelled);
            self.suspend_open_calls();
        }
        self.hurry_checkpoints();
    }

    /// Goes on after a stop, with a fresh allowance of turns, tokens, cost and time.
    pub fn resume(&mut self) -> Result<(), Error> {
        if !self.phase.is_running() {
            Cause::Busy.unless(self.calls.running == 0)?;
            Cause::NeedsMessage.unless(self.has_request() || self.is_idle_on_jobs())?;
            self.index.starts_turn |=
                !self.index.awaits_reply && self.buffer.len(Region::Queue) > 0;
            self.reopen_calls();
            self.start_run();
        }
        Ok(())
    }

    /// Whether there is anything to send.
    pub(super) fn has_request(&self) -> bool {
        let has_message = self.buffer.len(Region::Queue) > 0;
        self.index.awaits_reply || has_message || self.has_late_results() || self.wants_compaction()
    }

    /// A user message has been queued.
    pub(super) fn on_message(&mut self, interrupt: bool) {
        if !self.phase.is_running() && !self.phase.awaits_host() {
            self.close_open_calls();
            self.forget_pause();
            self.index.starts_turn = true;
            let must_stop = self.has_claim(Claim::Running)
                && self.phase.stop().is_some_and(|stop| !stop.is_answer());
            if self.calls.running == 0 && !must_stop {
                self.start_run();
            }
        } else {
            self.flight.is_interrupted |= interrupt;
            if interrupt && self.phase != Phase::InFlight {
                self.interrupt_calls();
            }
            self.on_decision();
        }
    }

    /// The host has decided on a call, or answered one.
    pub(super) fn on_decision(&mut self) {
        self.revision += 1;
        if self.phase.awaits_host() {
            self.start_run();
        }
    }

    fn has_claim(&self, claim: Claim) -> bool {
        cfg!(feature = "serde") && self.claim == claim
    }

    fn start_run(&mut self) {
        if self.has_claim(Claim::Over) {
            return;
        }
        if !self.has_claim(Claim::Running) {
            self.renew_allowance();
        }
        self.go_on();
    }

    fn go_on(&mut self) {
        #[cfg(feature = "output")]
        self.buffer.clear(Region::Answer);
        self.trouble = None;
        self.checkpoints.start_run();
        self.revision += 1;
        self.phase = if self.calls.unsettled > 0 || self.is_idle_on_jobs() {
            Phase::Calling
        } else {
            Phase::Ready
        };
    }

    fn next_abort(&mut self) -> Option<Abort> {
        if core::mem::take(&mut self.flight.needs_abort) {
            return Some(Abort::Attempt(Attempt(self.flight.number)));
        }
        self.next_call_to_abort().map(Abort::Call)
    }

    /// Sets the timer, unless it is set, and waits until it has run out.
    pub(super) fn wait_for(&mut self, ms: u32) -> Option<Step> {
        let until = *self.flight.timer.get_or_insert(self.now.saturating_add(ms.into()));
        (self.now < until).then(|| self.wait(Some(until)))
    }

    pub(super) fn wait(&self, until: Option<u64>) -> Step {
        let run_deadline = self.run_deadline().filter(|_| self.phase.is_running());
        Step::Wait(earlier(earlier(until, self.calls.deadline), run_deadline))
    }

    /// Why the latest run ended, unless one is under way or none has begun.
    pub fn stopped(&self) -> Option<Stop> {
        match self.phase {
            Phase::Stopped(stop) => Some(stop),
            _ => None,
        }
    }
}

pub(super) fn earlier(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.min(b)),
        _ => a.or(b),
    }
}

const fn stop_for(kind: FailureKind) -> Stop {
    match kind {
        FailureKind::ContextWindow => Stop::ContextWindow,
        FailureKind::OutOfSpace => Stop::OutOfSpace,
        _ => Stop::Error,
    }
}
