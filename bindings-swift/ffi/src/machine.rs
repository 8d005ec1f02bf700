//! A conversation that any thread may use. The methods are those of [`host::Conversation`].

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};

use toolturn::host::{self, Config};
use toolturn::{Attempt, Mark};

use crate::bytes::Bytes;
use crate::content::FfiBody;
use crate::event::FfiEvent;
use crate::input::FfiInput;
use crate::setup::Setup;
use crate::step::FfiStep;
use crate::values::{FfiCall, FfiForgotten, FfiResult, FfiUsage};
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
    pub fn new(options: String, snapshot: Option<Bytes>, messages: Option<String>) -> Result<Self> {
        Self::open(&Config::from_json(&options)?, snapshot.as_deref(), messages)
    }

    #[uniffi::constructor]
    pub fn of_agent(
        setup: &Setup,
        snapshot: Option<Bytes>,
        messages: Option<String>,
    ) -> Result<Self> {
        Self::open(&setup.config, snapshot.as_deref(), messages)
    }

    /// `of_agent` for the usual case. It has no argument that JNA is slow to pass.
    #[uniffi::constructor]
    pub fn empty(setup: &Setup) -> Result<Self> {
        Self::open(&setup.config, None, None)
    }

    pub fn accept(&self, input: FfiInput) -> Result<()> {
        input.apply(&mut self.lock(), &mut &[][..])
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

    pub fn feed(&self, attempt: u32, bytes: &[u8]) -> Result<bool> {
        Ok(self.lock().feed(Attempt(attempt), bytes)?)
    }

    pub fn trim(&self, keep: u32, summary: Option<String>) -> Result<bool> {
        Ok(self.lock().trim(keep as usize, summary.as_deref())?)
    }

    pub fn rewind(&self, mark: u32) -> Result<Vec<FfiForgotten>> {
        Ok(self.lock().rewind(Mark(mark))?.into_iter().map(Into::into).collect())
    }

    pub fn take_events(&self) -> Vec<FfiEvent> {
        FfiEvent::take_all(&mut self.lock())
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

    pub fn snapshot(&self) -> Bytes {
        Bytes(self.lock().snapshot())
    }
}
