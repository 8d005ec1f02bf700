//! Whatever a host tells the machine and needs no answer to.

use toolturn::host::Conversation;
use toolturn::{Attempt, Call};

use crate::Result;
use crate::content::FfiOutput;
use crate::values::{FfiHeader, FfiUsage};

/// Most are the method of that name on `host::Conversation`. `Feed` takes the next `length` of the
/// bytes that come with a runner's batch.
#[derive(Debug, uniffi::Enum)]
pub enum FfiInput {
    Begin { attempt: u32, status: u16, headers: Vec<FfiHeader> },
    Feed { attempt: u32, length: u32 },
    FeedEvent { attempt: u32, json: String },
    End { attempt: u32 },
    Fail { attempt: u32, reason: String },
    Answer { call: u32, output: FfiOutput },
    DeferCall { call: u32 },
    Aborted { call: u32 },
    Approve { call: u32 },
    Hold { call: u32 },
    Deny { call: u32, reason: String },
    Saved,
    SaveFailed,
    Cancel,
    Resume,
    Recover,
    SetCheckpoints { on: bool },
    Seed { seed: u32 },
    Configure { changes: String },
    Compact { instructions: String },
    ReplaceResult { id: String, output: FfiOutput },
    Charge { usage: FfiUsage },
}

impl FfiInput {
    pub(crate) fn apply(self, machine: &mut Conversation, bytes: &mut &[u8]) -> Result<()> {
        match self {
            Self::Begin { attempt, status, headers } => {
                machine.begin(Attempt(attempt), status, headers.iter().map(FfiHeader::lend))?;
            }
            Self::Feed { attempt, length } => {
                let chunk = bytes.split_off(..length as usize).unwrap_or_default();
                machine.feed(Attempt(attempt), chunk)?;
            }
            Self::FeedEvent { attempt, json } => {
                machine.feed_event(Attempt(attempt), json.as_bytes());
            }
            Self::End { attempt } => machine.end(Attempt(attempt))?,
            Self::Fail { attempt, reason } => machine.fail(Attempt(attempt), &reason),
            Self::Answer { call, output } => {
                output.lend(|output| machine.answer(Call(call), output))?;
            }
            Self::DeferCall { call } => machine.defer(Call(call))?,
            Self::Aborted { call } => machine.aborted(Call(call))?,
            Self::Approve { call } => machine.approve(Call(call))?,
            Self::Hold { call } => machine.hold(Call(call))?,
            Self::Deny { call, reason } => machine.deny(Call(call), &reason)?,
            Self::Saved => machine.saved()?,
            Self::SaveFailed => {
                machine.cancel();
                machine.set_checkpoints(false);
            }
            Self::Cancel => machine.cancel(),
            Self::Resume => machine.resume()?,
            Self::Recover => machine.recover(),
            Self::SetCheckpoints { on } => machine.set_checkpoints(on),
            Self::Seed { seed } => machine.seed(seed),
            Self::Configure { changes } => machine.configure(&changes)?,
            Self::Compact { instructions } => machine.compact(&instructions)?,
            Self::ReplaceResult { id, output } => {
                output.lend(|output| machine.replace_result(&id, output))?;
            }
            Self::Charge { usage } => machine.charge(usage.into()),
        }
        Ok(())
    }
}
