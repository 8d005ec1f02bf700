//! A conversation that any thread may use. The methods are those of [`host::Conversation`].

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};

use toolturn::host::{self, Config};
use toolturn::{Attempt, Call, Mark};

use crate::content::{FfiBody, FfiOutput};
use crate::event::FfiEvent;
use crate::setup::Setup;
use crate::values::{FfiCall, FfiForgotten, FfiHeader, FfiResult, FfiStep, FfiUsage};
use crate::{Result, lock};

static LIVE_MACHINES: AtomicU64 = AtomicU64::new(0);

/// How many conversations hold native memory, for leak tests.
#[uniffi::export]
pub fn live_machines() -> u64 {
    LIVE_MACHINES.load(Ordering::Relaxed)
}

/// Copies a request's body from `offset` on. Returns 0 if the attempt is over.
// Not a method: for those, UniFFI 0.33 leaves `inout` out of the Swift protocol.
#[uniffi::export]
pub fn read_request(machine: &Machine, attempt: u32, offset: u32, piece: &mut [u8]) -> u32 {
    let conversation = machine.lock();
    let request = conversation.request(Attempt(attempt));
    request.map_or(0, |request| request.read(offset as usize, piece) as u32)
}

#[derive(Debug, uniffi::Object)]
pub struct Machine(Mutex<host::Conversation>);

impl Machine {
    fn open(config: &Config, snapshot: Option<&[u8]>, messages: Option<String>) -> Result<Self> {
        let conversation = match (snapshot, messages) {
            (Some(snapshot), _) => host::Conversation::restore(config, snapshot),
            (_, Some(json)) => host::Conversation::from_messages(config, json.as_bytes()),
            _ => host::Conversation::new(config),
        }?;
        LIVE_MACHINES.fetch_add(1, Ordering::Relaxed);
        Ok(Self(Mutex::new(conversation)))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, host::Conversation> {
        lock(&self.0)
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        LIVE_MACHINES.fetch_sub(1, Ordering::Relaxed);
    }
}

#[uniffi::export]
impl Machine {
    #[uniffi::constructor]
    pub fn new(
        options: String,
        snapshot: Option<Vec<u8>>,
        messages: Option<String>,
    ) -> Result<Self> {
        Self::open(&Config::from_json(&options)?, snapshot.as_deref(), messages)
    }

    #[uniffi::constructor]
    pub fn of_agent(
        setup: &Setup,
        snapshot: Option<Vec<u8>>,
        messages: Option<String>,
    ) -> Result<Self> {
        Self::open(&setup.config, snapshot.as_deref(), messages)
    }

    pub fn say(&self, body: FfiBody, interrupt: bool) -> Result<u32> {
        let mark = body.lend(|body| match interrupt {
            true => self.lock().interrupt(body),
            false => self.lock().say(body),
        });
        Ok(mark?.0)
    }

    pub fn poll(&self, now_ms: u64) -> FfiStep {
        FfiStep::poll(&mut self.lock(), now_ms, None)
    }

    pub fn begin(&self, attempt: u32, status: u16, headers: Vec<FfiHeader>) -> Result<()> {
        Ok(self.lock().begin(Attempt(attempt), status, headers.iter().map(FfiHeader::lend))?)
    }

    pub fn feed(&self, attempt: u32, bytes: &[u8]) -> Result<bool> {
        Ok(self.lock().feed(Attempt(attempt), bytes)?)
    }

    pub fn feed_event(&self, attempt: u32, json: String) {
        self.lock().feed_event(Attempt(attempt), json.as_bytes());
    }

    pub fn end(&self, attempt: u32) -> Result<()> {
        Ok(self.lock().end(Attempt(attempt))?)
    }

    pub fn fail(&self, attempt: u32, reason: String) {
        self.lock().fail(Attempt(attempt), &reason);
    }

    pub fn answer(&self, call: u32, output: FfiOutput) -> Result<()> {
        Ok(output.lend(|output| self.lock().answer(Call(call), output))?)
    }

    pub fn defer_call(&self, call: u32) -> Result<()> {
        Ok(self.lock().defer(Call(call))?)
    }

    pub fn aborted(&self, call: u32) -> Result<()> {
        Ok(self.lock().aborted(Call(call))?)
    }

    pub fn approve(&self, call: u32) -> Result<()> {
        Ok(self.lock().approve(Call(call))?)
    }

    pub fn hold(&self, call: u32) -> Result<()> {
        Ok(self.lock().hold(Call(call))?)
    }

    pub fn deny(&self, call: u32, reason: String) -> Result<()> {
        Ok(self.lock().deny(Call(call), &reason)?)
    }

    pub fn cancel(&self) {
        self.lock().cancel();
    }

    pub fn resume(&self) -> Result<()> {
        Ok(self.lock().resume()?)
    }

    pub fn recover(&self) {
        self.lock().recover();
    }

    pub fn set_checkpoints(&self, on: bool) {
        self.lock().set_checkpoints(on);
    }

    pub fn saved(&self) -> Result<()> {
        Ok(self.lock().saved()?)
    }

    pub fn seed(&self, seed: u32) {
        self.lock().seed(seed);
    }

    pub fn configure(&self, changes: String) -> Result<()> {
        Ok(self.lock().configure(&changes)?)
    }

    pub fn trim(&self, keep: u32, summary: Option<String>) -> Result<bool> {
        Ok(self.lock().trim(keep as usize, summary.as_deref())?)
    }

    pub fn compact(&self, instructions: String) -> Result<()> {
        Ok(self.lock().compact(&instructions)?)
    }

    pub fn rewind(&self, mark: u32) -> Result<Vec<FfiForgotten>> {
        Ok(self.lock().rewind(Mark(mark))?.into_iter().map(Into::into).collect())
    }

    pub fn replace_result(&self, id: String, output: FfiOutput) -> Result<()> {
        Ok(output.lend(|output| self.lock().replace_result(&id, output))?)
    }

    pub fn charge(&self, usage: FfiUsage) {
        self.lock().charge(usage.into());
    }

    pub fn take_events(&self) -> Vec<FfiEvent> {
        self.lock().take_events().map(Into::into).collect()
    }

    pub fn find_call(&self, id: String) -> Result<FfiCall> {
        let conversation = self.lock();
        Ok(conversation.call(conversation.find_call(&id)?)?.into())
    }

    pub fn pending(&self) -> Vec<FfiCall> {
        self.lock().pending().map(Into::into).collect()
    }

    pub fn result(&self) -> Option<FfiResult> {
        self.lock().result().map(Into::into)
    }

    pub fn messages(&self) -> String {
        self.lock().messages()
    }

    pub fn usage(&self) -> FfiUsage {
        self.lock().usage().into()
    }

    pub fn context_tokens(&self) -> u64 {
        self.lock().context_tokens()
    }

    pub fn revision(&self) -> u64 {
        self.lock().revision()
    }

    pub fn snapshot(&self) -> Vec<u8> {
        self.lock().snapshot()
    }
}
