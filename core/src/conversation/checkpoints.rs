//! When the host saves, and how long the run waits for that.

use super::Conversation;
use super::step::Step;
use crate::error::{Cause, Error};

#[derive(Debug, Default)]
pub(super) struct Checkpoints {
    are_on: bool,
    /// Whether something has happened that a crash must not undo.
    pub is_due: bool,
    pub is_saving: bool,
    patience: Patience,
}

/// How long a save may take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Patience {
    #[default]
    Unlimited,
    /// The run was cancelled or is past its deadline, and a store that hangs must not hold it.
    Grace,
    /// A save is still out. Another could overtake it, so this run asks for no more.
    Spent,
}

impl Checkpoints {
    #[cfg(feature = "output")]
    pub fn are_hurried(&self) -> bool {
        self.patience != Patience::Unlimited
    }

    pub fn start_run(&mut self) {
        self.patience = Patience::Unlimited;
    }
}

impl Conversation<'_> {
    pub(super) fn when_saving(&mut self) -> Option<Step> {
        if self.checkpoints.patience == Patience::Unlimited {
            return Some(self.wait(None));
        }
        self.wait_for(self.options().abort_grace_ms).or_else(|| {
            (self.checkpoints.is_saving, self.checkpoints.patience) = (false, Patience::Spent);
            None
        })
    }

    pub(super) fn hurry_checkpoints(&mut self) {
        if self.checkpoints.patience == Patience::Unlimited {
            (self.checkpoints.patience, self.flight.timer) = (Patience::Grace, None);
        }
    }

    pub(super) fn checkpoint(&mut self) -> Option<Step> {
        let is_due = core::mem::take(&mut self.checkpoints.is_due);
        self.checkpoints.is_saving =
            is_due && self.checkpoints.are_on && self.checkpoints.patience != Patience::Spent;
        self.checkpoints.is_saving.then_some(Step::Checkpoint)
    }

    /// Turns [`Step::Checkpoint`] on or off. If a save fails, [`cancel`](Self::cancel) and turn
    /// them off: no tool starts.
    pub fn set_checkpoints(&mut self, on: bool) {
        self.checkpoints.are_on = on;
        self.checkpoints.is_saving &= on;
    }

    /// Reports that the snapshot of a [`Step::Checkpoint`] is safely stored.
    pub fn saved(&mut self) -> Result<(), Error> {
        Cause::NoCheckpoint.unless(core::mem::take(&mut self.checkpoints.is_saving))?;
        self.flight.timer = None;
        Ok(())
    }
}
