//! When each call starts, and how it is stopped.

use super::background::Stage;
use super::calls::{Entry, State, flag};
use super::step::{Call, Outcome, Step};
use super::{Conversation, instructions, vet};
use crate::dialect::Fault;
use crate::error::{Cause, Error};
use crate::failure::FailureKind;
use crate::options::{Approval, Tool};

/// How many calls of a reply can start early: a void reply's are remembered in one word.
const EAGER_CALLS: usize = u32::BITS as usize;

impl Conversation<'_> {
    /// The next call that may start, or the checkpoint that must come first.
    #[inline(never)] // See `advance`.
    pub(super) fn hand_out(&mut self) -> Option<Step> {
        if self.calls.starting == 0 {
            self.mark_startable();
            if self.calls.starting == 0 {
                return None;
            }
            self.checkpoints.is_due = true;
            self.revision += 1;
            if let Some(step) = self.checkpoint() {
                return Some(step);
            }
        }
        let mut rest = self.calls.hand_from..self.calls.len;
        let index = rest.find(|&index| self.state(index) == State::Starting)?;
        self.calls.hand_from = index + 1;
        Some(self.start(index))
    }

    fn mark_startable(&mut self) {
        let slots = (self.options().max_concurrency as usize).saturating_sub(self.live_jobs());
        while self.calls.start_from < self.calls.len && self.calls.running < slots {
            let mut entry = self.entry(self.calls.start_from);
            let is_barrier = entry.state != State::Settled && self.runs_alone(&entry);
            if is_barrier && (self.first_open() < entry.index || self.live_jobs() > 0) {
                return;
            }
            if is_barrier && entry.state.is_unstarted() && self.follows_failure(&entry) {
                self.close_with(
                    &mut self.entry(entry.index),
                    Outcome::NotRun,
                    &mut |view, _, out| {
                        out.put(instructions::skipped_member(entry.toolset(view)));
                    },
                );
                continue;
            }
            if entry.state == State::Ready && !entry.tool(self.options()).is_some_and(Tool::is_wait)
            {
                self.set_state(&mut entry, State::Starting);
            }
            if is_barrier {
                return;
            }
            self.calls.start_from += 1;
        }
    }

    fn runs_alone(&self, entry: &Entry) -> bool {
        entry.tool(self.options()).is_some_and(|tool| tool.exclusive || tool.is_toolset())
    }

    fn first_open(&mut self) -> usize {
        let mut open = self.calls.open_from..self.calls.len;
        let first = open.find(|&index| self.state(index) != State::Settled);
        self.calls.open_from = first.unwrap_or(self.calls.len);
        self.calls.open_from
    }

    /// Whether the member of the same toolset before this one did not succeed.
    fn follows_failure(&self, entry: &Entry) -> bool {
        let earlier = || (0..entry.index).rfind(|&index| self.entry(index).same_tool(entry));
        entry.tool(self.options()).is_some_and(|tool| tool.is_toolset())
            && earlier().is_some_and(|index| self.entry(index).outcome != Outcome::Ok)
    }

    fn start(&mut self, index: usize) -> Step {
        let mut entry = self.entry(index);
        entry.flags |= flag::TELL_RUNNING;
        entry.clock = self.now as u32;
        if let Some(timeout) = entry.tool(self.options()).and_then(|tool| tool.timeout_ms) {
            self.set_deadline(&mut entry, timeout);
        }
        self.set_state(&mut entry, State::Running);
        // With no room to keep it open, it runs as any other call does.
        if entry.tool(self.options()).is_some_and(|tool| tool.background)
            && self.may_run_on(&entry)
            && self.add_job(&entry, Stage::Live).is_ok()
        {
            self.close(&mut entry, Outcome::Running);
        }
        Step::Call(self.handle(entry.index))
    }

    fn set_deadline(&mut self, entry: &mut Entry, after_ms: u32) {
        // Differences of 32-bit times tell past from future for 24 days.
        let at = self.now.saturating_add(after_ms.min(i32::MAX as u32).into());
        entry.flags |= flag::HAS_DEADLINE;
        entry.deadline = at as u32;
        self.calls.deadline = super::machine::earlier(self.calls.deadline, Some(at));
    }

    /// Gives a call that has just come whole its entry, so that it can start before the reply ends.
    pub(super) fn note_eager_call(&mut self) -> Result<(), Fault> {
        let Some(block) = self.flight.reply.closed_call.take() else { return Ok(()) };
        let index = self.calls.len;
        if cfg!(feature = "eager")
            && self.config.has_eager_tools
            && index + 1 == self.flight.reply.calls
            && index < EAGER_CALLS
        {
            self.bind_calls(block, Some(index))?;
        }
        Ok(())
    }

    pub(super) fn start_eager_call(&mut self) -> Option<Step> {
        if !cfg!(feature = "eager")
            || self.calls.are_sent
            || self.flight.reply.has_void_calls
            || self.flight.is_interrupted
            || self.next_config.is_some()
        {
            return None;
        }
        let options = self.options();
        let has_slot = self.calls.running < options.max_concurrency as usize;
        if !has_slot || self.run.turns + 1 >= options.max_turns {
            return None;
        }
        for index in self.unsent() {
            let entry = self.entry(index);
            if self.runs_alone(&entry) {
                break;
            }
            let is_eager = |tool: &Tool| tool.eager && tool.approval == Approval::Never;
            if entry.state == State::Fresh
                && !entry.has(flag::WAS_HELD)
                && entry.tool(options).is_some_and(is_eager)
                && vet::objection(&entry, self.buffer.view(), options).is_none()
            {
                return Some(self.start(index));
            }
        }
        None
    }

    /// Forgets the calls that started early, and has those that still run aborted.
    pub(super) fn void_calls(&mut self) {
        let runs = |&index: &usize| matches!(self.state(index), State::Running | State::Aborting);
        let running =
            self.unsent().take(EAGER_CALLS).filter(runs).fold(0, |bits, index| bits | 1 << index);
        if cfg!(feature = "eager") && running != 0 {
            self.calls.void = (self.calls.first, running);
        }
        self.clear_calls();
    }

    pub(super) fn next_call_to_abort(&mut self) -> Option<Call> {
        let (first, void) = self.calls.void;
        if cfg!(feature = "eager") && void != 0 {
            self.calls.void.1 &= void - 1;
            return Some(Call(first.wrapping_add(void.trailing_zeros())));
        }
        while self.calls.abort_from < self.calls.len && self.calls.aborts_due > 0 {
            let mut entry = self.entry(self.calls.abort_from);
            self.calls.abort_from += 1;
            if entry.state == State::Aborting && entry.has(flag::ABORT_DUE) {
                entry.flags &= !flag::ABORT_DUE;
                self.set_deadline(&mut entry, self.options().abort_grace_ms);
                self.update(&entry);
                return Some(self.handle(entry.index));
            }
        }
        self.calls.aborts_due = 0;
        self.advance_job(Stage::AbortDue, Stage::Lost)
    }

    fn abort(&mut self, entry: &mut Entry, outcome: Outcome) {
        entry.outcome = outcome;
        entry.flags = entry.flags & !flag::HAS_DEADLINE | flag::ABORT_DUE;
        self.calls.aborts_due += 1;
        self.set_state(entry, State::Aborting);
    }

    /// Aborts the running calls, and takes back those that were about to be handed out.
    pub(super) fn abort_calls(&mut self, only_cancellable: bool) {
        for index in self.unsent() {
            let mut entry = self.entry(index);
            let may_stop = entry.tool(self.options()).is_some_and(|tool| tool.cancellable);
            match entry.state {
                State::Running if may_stop || !only_cancellable => {
                    self.abort(&mut entry, Outcome::Interrupted);
                }
                State::Starting | State::Reviewing => self.set_state(&mut entry, State::Fresh),
                _ => {}
            }
        }
    }

    #[inline(never)] // See `advance`.
    pub(super) fn on_call_deadline(&mut self) {
        self.calls.deadline = None;
        let mut is_stuck = false;
        for index in self.unsent() {
            let mut entry = self.entry(index);
            if !entry.has(flag::HAS_DEADLINE) {
                continue;
            }
            match (entry.state, entry.deadline.wrapping_sub(self.now as u32) as i32) {
                // At the clock's last tick nothing is still to come.
                (State::Running | State::Aborting, left @ 1..) if self.now < u64::MAX => {
                    self.set_deadline(&mut entry, left as u32);
                }
                (State::Running, _) => self.abort(&mut entry, Outcome::TimedOut),
                (State::Aborting, _) => {
                    is_stuck = true;
                    self.close_aborted(index);
                }
                _ => {}
            }
        }
        if is_stuck && self.phase.is_running() {
            self.give_up(Fault::Kind(FailureKind::ToolUnresponsive));
        }
    }

    /// A message has interrupted: nothing more starts, and what is safe to stop is stopped.
    pub(super) fn interrupt_calls(&mut self) {
        self.abort_calls(true);
        self.abort_cancellable_jobs();
        self.close_calls(false, 0);
    }

    /// Closes the calls that have no result: as not run, or as interrupted if they had started.
    pub(super) fn close_open_calls(&mut self) {
        self.close_calls(true, 0);
    }

    /// As [`close_open_calls`](Self::close_open_calls), but `resume` can take back "not run".
    pub(super) fn suspend_open_calls(&mut self) {
        self.close_calls(true, flag::SUSPENDED);
    }

    fn close_calls(&mut self, started_too: bool, suspended: u16) {
        for index in self.unsent() {
            let mut entry = self.entry(index);
            if entry.state.is_unstarted() || entry.has(flag::SUSPENDED) {
                self.close(&mut entry, Outcome::NotRun);
                if suspended != 0 {
                    entry.flags = entry.flags & !flag::TELL_RESULT | suspended;
                    self.update(&entry);
                }
            } else if started_too && matches!(entry.state, State::Deferred | State::Lost) {
                self.close(&mut entry, Outcome::Interrupted);
            }
        }
    }

    pub(super) fn reopen_calls(&mut self) {
        for index in self.unsent() {
            let mut entry = self.entry(index);
            if entry.has(flag::SUSPENDED) {
                self.remove_result(&mut entry);
                entry.flags &= !flag::SUSPENDED;
                self.set_state(&mut entry, State::Fresh);
            }
        }
    }

    /// Says that a call's result will come later, from elsewhere. It frees its slot, and the run
    /// stops with `needs_results` when nothing else is left to do.
    pub fn defer(&mut self, call: Call) -> Result<(), Error> {
        match self.started(call) {
            _ if self.open_job(call).is_some() => self.set_stage(call, Stage::Deferred),
            Ok(index) if self.state(index) == State::Aborting => self.close_aborted(index),
            index => self.set_state(&mut self.entry(index?), State::Deferred),
        }
        self.checkpoints.is_due = true;
        self.revision += 1;
        Ok(())
    }

    /// Says that a call has stopped with no result. The model is told that its effect is unknown.
    pub fn aborted(&mut self, call: Call) -> Result<(), Error> {
        match self.started(call) {
            _ if self.open_job(call).is_some() => self.close_job(call)?,
            index => self.close_aborted(index?),
        }
        self.on_decision();
        Ok(())
    }

    /// Closes a call with the reason that it was aborted for or, if it was not, as interrupted.
    fn close_aborted(&mut self, index: usize) {
        let mut entry = self.entry(index);
        let outcome =
            if entry.state == State::Aborting { entry.outcome } else { Outcome::Interrupted };
        self.close(&mut entry, outcome);
    }

    fn started(&self, call: Call) -> Result<usize, Error> {
        let index = self.index_of(call)?;
        let state = self.state(index);
        Cause::AlreadyAnswered.unless(state != State::Settled)?;
        Cause::NotStarted.unless(!state.is_unstarted()).map(|()| index)
    }

    /// Gives up on the calls that were running when the snapshot was taken. Those of `idempotent`
    /// tools will run again, unless they had gone into the background; the others are closed as
    /// interrupted.
    pub fn recover(&mut self) {
        while let Some(call) = self.advance_job(Stage::Lost, Stage::Deferred) {
            let _ = self.aborted(call);
        }
        for index in self.unsent() {
            let mut entry = self.entry(index);
            if entry.state != State::Lost {
                continue;
            }
            match entry.tool(self.options()).is_some_and(|tool| tool.idempotent) {
                true => self.set_state(&mut entry, State::Fresh),
                false => self.close(&mut entry, Outcome::Interrupted),
            }
            self.on_decision();
        }
    }
}
