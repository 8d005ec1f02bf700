//! The machine, with its events gathered and its runs opened and closed.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};

use super::{Config, Endpoint, Error, Event, Forgotten, RunResult};
use crate::conversation::Claim;
use crate::error::Cause;
use crate::history::{self, Format};
use crate::json::{Kind, Value};
use crate::{Abort, Attempt, Body, Call, Content, Dialect, ErrorCode, Mark, Output, Step};

/// As much of an error response as is worth holding back.
const ERROR_BODY: usize = 32 << 10;

/// What belongs to one run of a runner, and not to the conversation.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunSettings {
    /// Whether anyone listens. Events that are not gathered cost nothing.
    pub events: bool,
    /// Whether the runner saves at checkpoints.
    pub checkpoints: bool,
    /// A random number, for the jitter of retries.
    pub seed: u32,
    /// Where the runner sends, so that its key can be kept out of errors and snapshots.
    pub endpoint: Option<Endpoint>,
}

/// A [`crate::Conversation`] that owns all that it needs and gathers its events.
#[derive(Debug)]
pub struct Conversation {
    machine: crate::Conversation<'static>,
    /// The options that it was made or last run with, and those with the host's changes.
    origin: Config,
    config: Config,
    events: Vec<Event>,
    run: Option<RunSettings>,
    /// An error response, held back until it is whole so that an echoed key can be taken out.
    error_body: Option<(Attempt, Vec<u8>)>,
}

impl Conversation {
    /// An empty conversation.
    pub fn new(config: &Config) -> Result<Self, Error> {
        let machine = crate::Conversation::new(config.checked.clone())?;
        let (origin, config) = (config.clone(), config.clone());
        Ok(Self { machine, origin, config, events: Vec::new(), run: None, error_body: None })
    }

    /// A conversation from a snapshot; see [`crate::Conversation::restore`].
    pub fn restore(config: &Config, snapshot: &[u8]) -> Result<Self, Error> {
        let mut conversation = Self::new(config)?;
        conversation.machine.load_snapshot(snapshot)?;
        Ok(conversation)
    }

    /// A conversation from the JSON of an existing history, which goes through
    /// [`repair`](crate::repair) first.
    pub fn from_messages(config: &Config, json: &[u8]) -> Result<Self, Error> {
        let mut conversation = Self::new(config)?;
        let format = match config.options().dialect {
            Dialect::Anthropic => Format::Anthropic,
            Dialect::OpenaiChat => Format::ChatCompletions,
        };
        let repaired = history::repair_as(json, format)
            .map_err(|error| Error::new(ErrorCode::BadHistory, error))?;
        conversation.machine.load_messages(repaired.messages.as_bytes())?;
        Ok(conversation)
    }

    /// The options, with every change made so far.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Changes the options that a JSON object names; see [`crate::Conversation::configure`].
    pub fn configure(&mut self, changes: &str) -> Result<(), Error> {
        self.set_config(self.config.with_changes(changes)?)?;
        if Value::of_text(changes).get("tool_choice").is_some() {
            self.machine.force_choice();
        }
        Ok(())
    }

    /// Replaces all the options.
    pub fn set_config(&mut self, config: Config) -> Result<(), Error> {
        self.machine.configure(config.checked.clone())?;
        self.config = config;
        Ok(())
    }

    /// Claims the conversation for a runner with these options, and says `prompt` or, with none,
    /// resumes. Calls that a crash interrupted are recovered. [`end_run`](Self::end_run) must follow.
    pub fn start_run(
        &mut self,
        config: &Config,
        prompt: Option<Body>,
        settings: RunSettings,
    ) -> Result<(), Error> {
        Cause::InUse.unless(self.run.is_none())?;
        if !config.is(&self.origin) {
            self.set_config(config.clone())?;
            self.origin = config.clone();
        }
        match prompt {
            Some(prompt) => drop(self.machine.say(prompt)?),
            None => self.machine.resume()?,
        }
        self.machine.recover();
        self.machine.seed(settings.seed);
        self.machine.set_checkpoints(settings.checkpoints);
        self.events.clear();
        self.run = Some(settings);
        self.machine.claim = Claim::Running;
        Ok(())
    }

    /// Releases the conversation. If the runner is leaving early, by an exception or a cancel of
    /// its own, the run is cancelled and whatever still runs is closed as interrupted.
    ///
    /// Returns how the run ended, as [`result`](Self::result) does, only if it ended here.
    pub fn end_run(&mut self) -> Option<RunResult> {
        let run = self.run.take()?;
        self.machine.set_checkpoints(false);
        let result = if self.machine.stopped().is_some() { None } else { self.cut_run_short() };
        self.machine.claim = Claim::None;
        // What nobody listened to must not reach the listener of a later run.
        while !run.events && self.machine.next_event().is_some() {}
        result
    }

    fn cut_run_short(&mut self) -> Option<RunResult> {
        self.machine.cancel();
        for call in self.pending_calls() {
            // Only those that have started take this.
            let _ = self.machine.aborted(call.handle);
        }
        while let Step::Abort(Abort::Attempt(_) | Abort::Call(_)) = self.machine.poll(0) {}
        self.result()
    }

    /// How the latest run ended, unless one is under way or none has begun.
    pub fn result(&self) -> Option<RunResult> {
        self.machine.stopped().map(|stop| RunResult::of(&self.machine, stop))
    }

    /// The calls that have no result, in call order.
    pub fn pending_calls(&self) -> Vec<super::Call> {
        super::result::pending(&self.machine)
    }

    /// The events since this was last called. Outside a run, all events are gathered.
    pub fn take_events(&mut self) -> alloc::vec::IntoIter<Event> {
        core::mem::take(&mut self.events).into_iter()
    }

    fn gather(&mut self) {
        if self.run.as_ref().is_none_or(|run| run.events) {
            while let Some(event) = self.machine.next_event() {
                Event::add(&mut self.events, event);
            }
        }
    }

    /// See [`crate::Conversation::poll`].
    pub fn poll(&mut self, now_ms: u64) -> Step {
        let step = self.machine.poll(now_ms);
        if matches!(step, Step::Done(_)) && self.run.is_some() {
            self.machine.claim = Claim::Over;
        }
        self.gather();
        step
    }

    /// See [`crate::Conversation::begin`].
    pub fn begin<'h>(
        &mut self,
        attempt: Attempt,
        status: u16,
        headers: impl IntoIterator<Item = (&'h str, &'h str)>,
    ) -> Result<(), Error> {
        self.machine.begin(attempt, status, headers)?;
        if self.machine.request(attempt).is_some() {
            self.error_body = (status >= 300).then(|| (attempt, Vec::new()));
        }
        Ok(())
    }

    /// Takes a whole chunk of the response, and says whether the attempt wants more. If not, it is
    /// over: stop reading, and poll.
    pub fn feed(&mut self, attempt: Attempt, mut bytes: &[u8]) -> Result<bool, Error> {
        if let Some((_, body)) = self.error_body.as_mut().filter(|held| held.0 == attempt) {
            body.extend(bytes.iter().take(ERROR_BODY.saturating_sub(body.len())));
            if body.len() == ERROR_BODY {
                self.end(attempt)?;
            }
            bytes = b"";
        }
        while !bytes.is_empty() {
            bytes = bytes.get(self.machine.feed(attempt, bytes)?..).unwrap_or_default();
            self.gather();
        }
        Ok(self.machine.request(attempt).is_some())
    }

    /// See [`crate::Conversation::feed_event`].
    pub fn feed_event(&mut self, attempt: Attempt, json: &[u8]) {
        self.machine.feed_event(attempt, json);
        self.gather();
    }

    /// See [`crate::Conversation::end`].
    pub fn end(&mut self, attempt: Attempt) -> Result<(), Error> {
        self.release_error_body(attempt);
        self.machine.end(attempt)?;
        self.gather();
        Ok(())
    }

    /// See [`crate::Conversation::fail`].
    pub fn fail(&mut self, attempt: Attempt, reason: &str) {
        self.release_error_body(attempt);
        let reason = String::from_utf8(self.redact(reason.as_bytes())).unwrap_or_default();
        self.machine.fail(attempt, &reason);
        self.gather();
    }

    fn release_error_body(&mut self, attempt: Attempt) {
        if let Some((_, body)) = self.error_body.take_if(|held| held.0 == attempt) {
            let body = self.redact(&body);
            // The attempt has begun, so this cannot fail.
            let _ = self.machine.feed(attempt, &body);
        }
    }

    fn redact(&self, text: &[u8]) -> Vec<u8> {
        let endpoint = self.run.as_ref().and_then(|run| run.endpoint.as_ref());
        endpoint.map_or_else(|| text.into(), |endpoint| endpoint.redact(text))
    }

    /// `answer`, for a runner, which has nobody to pass an error to.
    ///
    /// Content that the API would refuse becomes an error result, and its error is returned for the
    /// host's log. A result that nothing waits for any more is dropped.
    pub fn report<'o>(&mut self, call: Call, output: impl Into<Output<'o>>) -> Option<Error> {
        let error = self.machine.answer(call, output).err()?;
        if error.code() != ErrorCode::BadContent {
            return None;
        }
        let text = format!("The tool ran, but its result cannot be sent: {}", error.text());
        let _ = self.machine.answer(call, Output::error(&text));
        Some(error.into())
    }

    /// See [`crate::Conversation::rewind`].
    pub fn rewind(&mut self, mark: Mark) -> Result<Vec<Forgotten>, Error> {
        let mut forgotten = Vec::new();
        self.machine.rewind(mark, |call| forgotten.push(call.into()))?;
        Ok(forgotten)
    }
}

impl Deref for Conversation {
    type Target = crate::Conversation<'static>;

    fn deref(&self) -> &Self::Target {
        &self.machine
    }
}

impl DerefMut for Conversation {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.machine
    }
}

/// The blocks of a JSON array, for a message or a result.
pub fn blocks(json: &str) -> Result<Vec<Content<'_>>, Error> {
    let list = Cause::BadBlock.parse(json.as_bytes(), Kind::Array)?;
    let text = |block: Value| json.get(block.range_in(json.as_bytes())).unwrap_or_default();
    Ok(list.items().map(|block| Content::Block(text(block))).collect())
}
