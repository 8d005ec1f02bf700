//! A runner's side of the machine: a batch of inputs in, a batch of events and steps out.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::time::Instant;

use toolturn::host::{Conversation, RunSettings};
use toolturn::{Attempt, Call};

use crate::content::{FfiBody, FfiOutput};
use crate::event::FfiEvent;
use crate::setup::Setup;
use crate::values::{FfiHeader, FfiStep};
use crate::{FfiError, Machine, Result};

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Something that has happened since the last `advance`.
#[derive(Debug, uniffi::Enum)]
pub enum FfiInput {
    Begin {
        attempt: u32,
        status: u16,
        headers: Vec<FfiHeader>,
    },
    /// The next `length` of the batch's bytes.
    Feed {
        attempt: u32,
        length: u32,
    },
    End {
        attempt: u32,
    },
    Fail {
        attempt: u32,
        reason: String,
    },
    Report {
        call: u32,
        output: FfiOutput,
    },
    Deferred {
        call: u32,
    },
    Aborted {
        call: u32,
    },
    Reviewed {
        call: u32,
        needs_approval: bool,
    },
    Saved,
    SaveFailed,
    Cancel,
}

/// A result that the API would refuse, for which the model got an error result.
#[derive(Debug, uniffi::Record)]
pub struct FfiRefusal {
    call_id: String,
    code: String,
    reason: String,
}

#[derive(Debug, Default, uniffi::Record)]
pub struct FfiProgress {
    events: Vec<FfiEvent>,
    refusals: Vec<FfiRefusal>,
    /// What to do, in order. `Wait` is never among them.
    steps: Vec<FfiStep>,
    /// The longest time to wait for input before the next `advance`.
    wait_ms: Option<u64>,
}

impl FfiProgress {
    /// An input that comes too late to matter is refused by the machine, and changes nothing. A
    /// runner has nobody to tell, so those errors are dropped.
    fn apply(&mut self, conversation: &mut Conversation, input: FfiInput, bytes: &mut &[u8]) {
        match input {
            FfiInput::Begin { attempt, status, headers } => {
                let headers = headers.iter().map(FfiHeader::lend);
                _ = conversation.begin(Attempt(attempt), status, headers);
            }
            FfiInput::Feed { attempt, length } => {
                // A response that has said all is left to end, which keeps its connection
                // reusable. Only one that goes on after that is cut off.
                if conversation.request(Attempt(attempt)).is_none() {
                    self.steps.push(FfiStep::AbortAttempt { attempt });
                }
                let chunk = bytes.split_off(..length as usize).unwrap_or_default();
                _ = conversation.feed(Attempt(attempt), chunk);
            }
            FfiInput::End { attempt } => _ = conversation.end(Attempt(attempt)),
            FfiInput::Fail { attempt, reason } => conversation.fail(Attempt(attempt), &reason),
            FfiInput::Report { call, output } => self.report(conversation, Call(call), &output),
            FfiInput::Deferred { call } => _ = conversation.defer(Call(call)),
            FfiInput::Aborted { call } => _ = conversation.aborted(Call(call)),
            FfiInput::Reviewed { call, needs_approval: true } => _ = conversation.hold(Call(call)),
            FfiInput::Reviewed { call, .. } => _ = conversation.approve(Call(call)),
            FfiInput::Saved => _ = conversation.saved(),
            FfiInput::SaveFailed => {
                conversation.cancel();
                conversation.set_checkpoints(false);
            }
            FfiInput::Cancel => conversation.cancel(),
        }
    }

    fn report(&mut self, conversation: &mut Conversation, call: Call, output: &FfiOutput) {
        if let Some(error) = output.lend(|output| conversation.report(call, output)) {
            let FfiError::Refused { code, reason } = error.into();
            let call_id = conversation.call(call).map_or("", |call| call.id).into();
            self.refusals.push(FfiRefusal { call_id, code, reason });
        }
    }
}

#[uniffi::export]
impl Machine {
    pub fn start_run(
        &self,
        setup: &Setup,
        prompt: Option<FfiBody>,
        events: bool,
        checkpoints: bool,
    ) -> Result<()> {
        let mut settings = RunSettings::default();
        settings.events = events;
        settings.checkpoints = checkpoints;
        settings.seed = RandomState::new().hash_one(()) as u32;
        settings.endpoint = Some(setup.endpoint.clone());
        let mut conversation = self.lock();
        Ok(match prompt {
            Some(prompt) => {
                prompt.lend(|prompt| conversation.start_run(&setup.config, Some(prompt), settings))
            }
            None => conversation.start_run(&setup.config, None, settings),
        }?)
    }

    /// Takes the inputs, then polls until the machine waits or is done.
    pub fn advance(&self, setup: &Setup, inputs: Vec<FfiInput>, bytes: &[u8]) -> FfiProgress {
        let (mut conversation, mut bytes) = (self.lock(), bytes);
        let mut progress = FfiProgress::default();
        for input in inputs {
            progress.apply(&mut conversation, input, &mut bytes);
        }
        let now_ms = EPOCH.elapsed().as_millis() as u64;
        while !matches!(progress.steps.last(), Some(FfiStep::Done { .. })) {
            match FfiStep::poll(&mut conversation, now_ms, Some(setup)) {
                FfiStep::Wait { until_ms } => {
                    progress.wait_ms = until_ms.map(|until| until.saturating_sub(now_ms));
                    break;
                }
                step => progress.steps.push(step),
            }
        }
        progress.events = conversation.take_events().map(Into::into).collect();
        progress
    }

    pub fn end_run(&self) {
        self.lock().end_run();
    }
}
