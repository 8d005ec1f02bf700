//! What the host does next, with all that it needs for that.

use toolturn::host::Conversation;
use toolturn::{Abort, Step};

use crate::setup::Setup;
use crate::values::{FfiCall, FfiHeader, FfiResult};

#[derive(Debug, uniffi::Enum)]
#[allow(clippy::large_enum_variant, reason = "steps are serialised at once")]
pub enum FfiStep {
    /// `target` is a URL for a runner, and else a path. `read_request` gives the body.
    Send {
        attempt: u32,
        target: String,
        headers: Vec<FfiHeader>,
        length: u32,
    },
    Call {
        call: FfiCall,
    },
    Review {
        call: FfiCall,
    },
    Checkpoint,
    AbortAttempt {
        attempt: u32,
    },
    AbortCall {
        call: u32,
    },
    Wait {
        until_ms: Option<u64>,
    },
    Done {
        result: FfiResult,
    },
}

impl FfiStep {
    #[deny(clippy::wildcard_enum_match_arm, reason = "a step that the core gains must be added")]
    pub(crate) fn poll(
        conversation: &mut Conversation,
        now_ms: u64,
        setup: Option<&Setup>,
    ) -> Self {
        const FRESH: &str = "the machine has just given this step";
        match conversation.poll(now_ms) {
            Step::Send(attempt) => {
                let request = conversation.request(attempt).expect(FRESH);
                let mut target = request.path().to_owned();
                let mut headers = request.headers().map(FfiHeader::new).collect();
                if let Some(setup) = setup {
                    setup.address(&mut target, &mut headers);
                }
                Self::Send { attempt: attempt.0, target, headers, length: request.len() as u32 }
            }
            Step::Call(call) => Self::Call { call: conversation.call(call).expect(FRESH).into() },
            Step::Review(call) => {
                Self::Review { call: conversation.call(call).expect(FRESH).into() }
            }
            Step::Checkpoint => Self::Checkpoint,
            Step::Abort(target) => match target {
                Abort::Attempt(attempt) => Self::AbortAttempt { attempt: attempt.0 },
                Abort::Call(call) => Self::AbortCall { call: call.0 },
            },
            Step::Wait(until_ms) => Self::Wait { until_ms },
            Step::Done(_) => Self::Done { result: conversation.result().expect(FRESH).into() },
            // No host could carry out a newer step, so the run ends as cancelled.
            _ => {
                conversation.cancel();
                Self::Wait { until_ms: Some(now_ms) }
            }
        }
    }
}
