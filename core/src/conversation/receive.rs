//! The life of an attempt, from the head of its response to the end.

use super::Conversation;
use super::intake::Intake;
use super::machine::Phase;
use super::retry::RetryHints;
use super::step::Attempt;
use crate::buffer::{Buffer, Region};
use crate::dialect::{Fault, Reader, Reply, errors};
use crate::error::{Cause, Error};
use crate::failure::FailureKind;
use crate::json::{self, Sink};
use crate::options::Dialect;
use crate::records::{self, Note};

/// How much of an error response is read.
const ERROR_BODY: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Framing {
    NotBegun,
    Json,
    Stream,
    ErrorBody,
}

/// The latest attempt.
#[derive(Debug)]
pub(super) struct Flight {
    pub number: u32,
    /// The length of the history that stays, whatever becomes of the attempt.
    pub start: usize,
    framing: Framing,
    pub status: Option<u16>,
    pub hints: RetryHints,
    pub reader: Reader,
    pub reply: Reply,
    /// When patience or the backoff ends; unset until the next poll.
    pub timer: Option<u64>,
    pub retry_delay_ms: u32,
    pub needs_abort: bool,
    /// Whether a message that is still queued has interrupted, so that no call may start.
    pub is_interrupted: bool,
    /// Whether the host has forced a choice since the request went out.
    pub forces_next: bool,
    /// What the request was made of, so that it reads the same each time.
    pub shape: super::request::Shape,
}

impl Flight {
    pub fn new(dialect: Dialect, number: u32) -> Self {
        Self {
            number,
            start: 0,
            framing: Framing::NotBegun,
            status: None,
            hints: RetryHints::default(),
            reader: Reader::new(dialect),
            reply: Reply::default(),
            timer: None,
            retry_delay_ms: 0,
            needs_abort: false,
            is_interrupted: false,
            forces_next: false,
            shape: Default::default(),
        }
    }
}

impl<'a> Conversation<'a> {
    pub(super) fn is_in_flight(&self) -> bool {
        self.phase == Phase::InFlight
    }

    fn is_current(&self, attempt: Attempt) -> bool {
        self.is_in_flight() && attempt.0 == self.flight.number
    }

    fn intake(&mut self) -> (Intake<'_>, &mut Buffer<'a>) {
        let max_depth = self.options().max_depth;
        let Flight { reader, reply, .. } = &mut self.flight;
        (Intake { reader, reply, ids: &mut self.ids, max_depth }, &mut self.buffer)
    }

    /// The response has begun. Its `content-type` decides between JSON and a stream.
    ///
    /// Here and in `feed`, `end` and `fail`, input for an attempt that is over is ignored.
    pub fn begin<'h>(
        &mut self,
        attempt: Attempt,
        status: u16,
        headers: impl IntoIterator<Item = (&'h str, &'h str)>,
    ) -> Result<(), Error> {
        self.begin_with(attempt, status, &mut headers.into_iter())
    }

    fn begin_with(
        &mut self,
        attempt: Attempt,
        status: u16,
        headers: &mut dyn Iterator<Item = (&str, &str)>,
    ) -> Result<(), Error> {
        if !self.is_current(attempt) {
            return Ok(());
        }
        Cause::BegunTwice.unless(self.flight.framing == Framing::NotBegun)?;
        self.clear_calls();
        self.flight.reply.earlier_calls = self.calls.first as usize;
        let mut is_stream = self.options().stream;
        for (name, value) in headers {
            let value = value.as_bytes().trim_ascii();
            if name.eq_ignore_ascii_case("content-type") {
                let start = value.get(.."text/event-stream".len()).unwrap_or_default();
                is_stream = start.eq_ignore_ascii_case(b"text/event-stream");
            } else if ["request-id", "x-request-id"].iter().any(|id| name.eq_ignore_ascii_case(id))
            {
                self.buffer.try_note(Note::RequestId, value, false);
            } else {
                self.flight.hints.read(name, value);
            }
        }
        (self.flight.status, self.flight.timer) = (Some(status), None);
        self.flight.framing = match status {
            200..300 if is_stream => Framing::Stream,
            200..300 => Framing::Json,
            _ => Framing::ErrorBody,
        };
        self.sweep_ended_jobs();
        if self.is_paused()
            && self.flight.shape.resumes
            && self.flight.framing != Framing::ErrorBody
        {
            let seeded = self.seed_reply();
            self.after_input(seeded.map(|()| 0));
        }
        Ok(())
    }

    fn seed_reply(&mut self) -> Result<(), Fault> {
        self.buffer.write(Region::Partial, &mut |view, out| {
            out.put(records::find(view.get(Region::Carried), Note::Paused as u8));
        })?;
        let (mut intake, buffer) = self.intake();
        intake.staged(buffer, |intake, buffer, message| {
            let (reader, mut staging) = intake.staging(buffer);
            reader.seed(&mut staging, json::Value::trusted(message))
        })
    }

    /// Takes the next bytes of the response, and returns how many it consumed.
    ///
    /// It pauses when there is something to show: drain [`next_event`](Self::next_event), if events
    /// are wanted, and feed the rest.
    pub fn feed(&mut self, attempt: Attempt, bytes: &[u8]) -> Result<usize, Error> {
        if !self.is_current(attempt) || bytes.is_empty() {
            return Ok(bytes.len());
        }
        let stored = match self.flight.framing {
            Framing::NotBegun => return Err(Cause::NotBegun.error()),
            _ if self.flight.reply.is_complete => return Ok(bytes.len()),
            Framing::Stream => {
                let (mut intake, buffer) = self.intake();
                intake.stream(buffer, bytes)
            }
            Framing::Json => {
                self.buffer.push(Region::Partial, bytes).map(|()| bytes.len()).map_err(Fault::Full)
            }
            Framing::ErrorBody => {
                let wanted = ERROR_BODY.saturating_sub(self.buffer.len(Region::Partial));
                let kept = bytes.get(..wanted.min(self.buffer.room() / 2)).unwrap_or(bytes);
                if kept.is_empty() || self.buffer.push(Region::Partial, kept).is_err() {
                    return Ok(bytes.len());
                }
                Ok(bytes.len())
            }
        };
        Ok(self.after_input(stored).unwrap_or(bytes.len()))
    }

    /// Takes the JSON of one event, from a client that has already done the framing. It needs no
    /// `begin`.
    pub fn feed_event(&mut self, attempt: Attempt, json: &[u8]) {
        if self.is_current(attempt) && !self.flight.reply.is_complete {
            let _ = self.begin_with(attempt, 200, &mut core::iter::empty());
            if !self.is_current(attempt) {
                return;
            }
            self.flight.framing = Framing::Stream;
            let (mut intake, buffer) = self.intake();
            let taken = intake.data(buffer, json, b"").map(|()| json.len());
            self.after_input(taken);
        }
    }

    fn after_input(&mut self, taken: Result<usize, Fault>) -> Option<usize> {
        self.flight.timer = None;
        match taken.and_then(|taken| self.note_eager_call().map(|()| taken)) {
            Ok(taken) => Some(taken),
            Err(fault) => {
                self.flight.needs_abort = true;
                self.on_fault(fault);
                None
            }
        }
    }

    /// The response has ended.
    pub fn end(&mut self, attempt: Attempt) -> Result<(), Error> {
        if self.is_current(attempt) {
            Cause::NotBegun.unless(self.flight.framing != Framing::NotBegun)?;
            self.conclude_attempt(FailureKind::CutStream);
        }
        Ok(())
    }

    /// The request could not be sent, or the response broke off. `reason` is for people, and must
    /// hold no credentials.
    pub fn fail(&mut self, attempt: Attempt, reason: &str) {
        if self.is_current(attempt) {
            self.buffer.try_note(Note::ErrorMessage, reason.as_bytes(), false);
            self.conclude_attempt(FailureKind::Transport);
        }
    }

    /// No more bytes will come. If the reply is not whole, `otherwise` is why.
    pub(super) fn conclude_attempt(&mut self, otherwise: FailureKind) {
        let (framing, status) = (self.flight.framing, self.flight.status.unwrap_or_default());
        let (mut intake, buffer) = self.intake();
        let is_clean_end = otherwise == FailureKind::CutStream;
        let mut read = Ok(());
        match framing {
            Framing::ErrorBody => buffer.detach(Region::Partial, &mut |buffer, body| {
                read = Err(Fault::Kind(errors::read_response(buffer, status, body)));
            }),
            Framing::Json if is_clean_end => read = intake.staged(buffer, Intake::body),
            // Some servers leave out the blank line after the last event.
            Framing::Stream if is_clean_end && !intake.reply.is_complete => {
                let last = intake.staged(buffer, Intake::event);
                read = if matches!(last, Err(Fault::Json(_))) { Ok(()) } else { last };
            }
            _ => {}
        }
        buffer.clear(Region::Partial);
        buffer.clear(Region::Envelope);
        let (reader, mut staging) = intake.staging(buffer);
        let finished = read.and_then(|()| reader.finish(&mut staging));
        let concluded = match finished {
            Ok(()) if !self.flight.reply.is_complete => Err(Fault::Kind(otherwise)),
            Ok(()) => self.on_reply(),
            Err(fault) => Err(fault),
        };
        if let Err(fault) = concluded {
            self.on_fault(fault);
        }
    }

    /// The run is stopping in mid-reply. What has come stays readable as the run's text.
    pub(super) fn abandon_attempt(&mut self) {
        self.flight.needs_abort = true;
        self.buffer.clear(Region::Partial);
        let (mut intake, buffer) = self.intake();
        let (reader, mut staging) = intake.staging(buffer);
        if reader.finish(&mut staging).is_ok() {
            self.set_reply_aside();
        }
        self.roll_back();
    }
}
