//! A runner's side of the machine: a batch of inputs in, a batch of events and steps out.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Instant;

use toolturn::host::{Conversation, RunSettings};
use toolturn::{Attempt, Call};

use crate::content::{FfiBody, FfiOutput};
use crate::event::FfiEvent;
use crate::input::FfiInput;
use crate::setup::Setup;
use crate::step::FfiStep;
use crate::{FfiError, Machine, Result};

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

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
    fn take(&mut self, conversation: &mut Conversation, input: FfiInput, bytes: &mut &[u8]) {
        match input {
            FfiInput::Answer { call, output } => {
                return self.report(conversation, Call(call), &output);
            }
            // A response that has said all is left to end, which keeps its connection reusable.
            // Only one that goes on after that is cut off.
            FfiInput::Feed { attempt, .. } if conversation.request(Attempt(attempt)).is_none() => {
                self.steps.push(FfiStep::AbortAttempt { attempt });
            }
            _ => {}
        }
        // An input that comes too late is refused, and changes nothing. There is nobody to tell.
        _ = input.apply(conversation, bytes);
    }

    fn report(&mut self, conversation: &mut Conversation, call: Call, output: &FfiOutput) {
        if let Some(error) = output.lend(|output| conversation.report(call, output)) {
            let FfiError::Refused { code, reason } = error.into();
            let call_id = conversation.call(call).map_or("", |call| call.id).into();
            self.refusals.push(FfiRefusal { call_id, code, reason });
        }
    }
}

/// One run's claim on a machine. `end` must follow.
#[derive(uniffi::Object)]
#[allow(missing_debug_implementations, reason = "its setup holds credentials")]
pub struct Runner {
    machine: Arc<Machine>,
    setup: Arc<Setup>,
    /// The latest that `advance_in_place` wrote, whose memory the next reuses.
    pub(crate) written_progress: Mutex<Vec<u8>>,
}

#[uniffi::export]
impl Runner {
    #[uniffi::constructor]
    pub fn new(
        machine: Arc<Machine>,
        setup: Arc<Setup>,
        prompt: Option<FfiBody>,
        events: bool,
        checkpoints: bool,
    ) -> Result<Self> {
        let mut settings = RunSettings::default();
        settings.events = events;
        settings.checkpoints = checkpoints;
        settings.seed = RandomState::new().hash_one(()) as u32;
        settings.endpoint = Some(setup.endpoint.clone());
        let config = &setup.config;
        match prompt {
            Some(body) => body.lend(|body| machine.lock().start_run(config, Some(body), settings)),
            None => machine.lock().start_run(config, None, settings),
        }?;
        Ok(Self { machine, setup, written_progress: Mutex::default() })
    }

    /// Takes the inputs, then polls until the machine waits or is done.
    pub fn advance(&self, inputs: Vec<FfiInput>, bytes: &[u8]) -> FfiProgress {
        let (mut conversation, mut bytes) = (self.machine.lock(), bytes);
        let mut progress = FfiProgress::default();
        for input in inputs {
            progress.take(&mut conversation, input, &mut bytes);
        }
        let now_ms = EPOCH.elapsed().as_millis() as u64;
        while !matches!(progress.steps.last(), Some(FfiStep::Done { .. })) {
            match FfiStep::poll(&mut conversation, now_ms, Some(&self.setup)) {
                FfiStep::Wait { until_ms } => {
                    progress.wait_ms = until_ms.map(|until| until.saturating_sub(now_ms));
                    break;
                }
                step => progress.steps.push(step),
            }
        }
        progress.events = FfiEvent::take_all(&mut conversation);
        progress
    }

    pub fn end(&self) {
        self.machine.lock().end_run();
    }
}
