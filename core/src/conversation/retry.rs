//! Whether and when a failed request is sent again, and what the host is told about the failure.

use super::Conversation;
use super::events::news;
use super::step::Mark;
use crate::buffer::Region;
use crate::dialect::{Fault, Part, Role, errors};
use crate::failure::{Failure, FailureKind, Location};
use crate::json::value::whole_number;
use crate::json::{ErrorKind, Items, Str};
use crate::records::Note;

/// A provider that wants a longer pause is better reported than waited for.
const LONGEST_PAUSE_MS: u32 = 60_000;
const FIRST_BACKOFF_MS: u32 = 500;
const DOUBLINGS: u32 = 4;

/// The latest failure, less its texts, which are notes in the buffer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Trouble {
    pub kind: FailureKind,
    pub status: Option<u16>,
    pub retry_after_ms: Option<u32>,
    pub needed: Option<usize>,
}

/// What a response's headers say about trying again.
#[derive(Debug, Default)]
pub(super) struct RetryHints {
    should_retry: Option<bool>,
    after_ms: Option<u32>,
    after_seconds_in_ms: Option<u32>,
    /// The core has no calendar, so a date counts from the response's own.
    after_date: Option<u32>,
    date: Option<u32>,
}

impl RetryHints {
    pub fn read(&mut self, name: &str, value: &[u8]) {
        let is = |known| name.eq_ignore_ascii_case(known);
        if is("x-should-retry") && matches!(value, b"true" | b"false") {
            self.should_retry = Some(value == b"true");
        } else if is("retry-after-ms") {
            self.after_ms = decimal(value, 0);
        } else if is("retry-after") {
            (self.after_seconds_in_ms, self.after_date) = (decimal(value, 3), http_date(value));
        } else if is("date") {
            self.date = http_date(value);
        }
    }

    fn after_ms(&self) -> Option<u32> {
        let by_date = || Some(self.after_date?.saturating_sub(self.date?).saturating_mul(1000));
        self.after_ms.or(self.after_seconds_in_ms).or_else(by_date).filter(|&ms| ms > 0)
    }
}

/// A decimal number, with its point moved `shift` places to the right and the rest dropped.
fn decimal(text: &[u8], shift: usize) -> Option<u32> {
    let mut parts = text.split(|&byte| byte == b'.');
    let whole = u32::try_from(whole_number(parts.next()?)?).unwrap_or(u32::MAX);
    let mut fraction = parts.next().unwrap_or_default().iter().chain(b"000").take(shift);
    fraction.try_fold(whole, |number, &digit| {
        Some(number.saturating_mul(10).saturating_add(char::from(digit).to_digit(10)?))
    })
}

/// `Sat, 02 Jan 2027 12:00:00 GMT` as seconds since March 2000.
fn http_date(text: &[u8]) -> Option<u32> {
    let number = |at: usize| Some(whole_number(text.get(at..at + 2)?)? as u32);
    let months = b"MarAprMayJunJulAugSepOctNovDecJanFeb".as_chunks::<3>().0;
    let month = months.iter().position(|name| text.get(8..11) == Some(name))? as u32;
    let year = number(14)?.checked_sub(month / 10)?;
    let days = year * 365 + year / 4 + (month * 153 + 2) / 5 + number(5)?;
    Some(((days * 24 + number(17)?) * 60 + number(20)?) * 60 + number(23)?)
}

impl Conversation<'_> {
    /// Seeds the jitter of the pauses between retries. Without a seed there is none.
    pub fn seed(&mut self, seed: u32) {
        self.jitter = seed;
    }

    pub(super) fn idle_timeout_ms(&self) -> u32 {
        let minutes = if self.options().stream { 5 } else { 10 };
        let timeout = self.options().idle_timeout_ms.unwrap_or(minutes * 60_000);
        // After a whole reply, waiting on only keeps the connection for the next request.
        if self.flight.reply.is_complete { timeout.min(1000) } else { timeout }
    }

    pub(super) fn record_trouble(&mut self, fault: Fault) -> FailureKind {
        let (kind, needed) = match fault {
            Fault::Kind(kind) => (kind, None),
            Fault::Json(ErrorKind::TooDeep) => (FailureKind::TooDeep, None),
            Fault::Json(_) => (FailureKind::MalformedReply, None),
            Fault::Full(full) => (FailureKind::OutOfSpace, Some(full.needed())),
            Fault::Malformed(how) => {
                self.buffer.try_note(Note::ErrorMessage, how.text().as_bytes(), true);
                (FailureKind::MalformedReply, None)
            }
        };
        let (status, retry_after_ms) = (self.flight.status, self.flight.hints.after_ms());
        self.trouble = Some(Trouble { kind, status, retry_after_ms, needed });
        kind
    }

    pub(super) fn plan_retry(&mut self, kind: FailureKind) -> bool {
        let is_error_response = self.flight.status.is_some_and(|status| status >= 400);
        let verdict = self.flight.hints.should_retry.filter(|_| is_error_response);
        let asked = self.flight.hints.after_ms();
        if !verdict.unwrap_or(kind.is_transient())
            || self.run.retries >= self.options().max_retries
            || asked.is_some_and(|ms| ms > LONGEST_PAUSE_MS)
        {
            return false;
        }
        // Xorshift, for which zero stays zero.
        self.jitter ^= self.jitter << 13;
        self.jitter ^= self.jitter >> 17;
        self.jitter ^= self.jitter << 5;
        let backoff = FIRST_BACKOFF_MS << self.run.retries.min(DOUBLINGS);
        self.flight.retry_delay_ms = asked.unwrap_or(backoff - self.jitter % (backoff / 4));
        self.run.retries += 1;
        self.news.raise(news::RETRY);
        true
    }

    /// What went wrong, after a stop with `error`, `out_of_space`, or a `context_window` that came
    /// as an error response.
    pub fn failure(&self) -> Option<Failure<'_>> {
        let mut failure = self.latest_failure().filter(|_| self.phase.stop().is_some())?;
        failure.location = errors::location(failure.message.raw()).map(|at| self.locate(at));
        Some(failure)
    }

    pub(super) fn latest_failure(&self) -> Option<Failure<'_>> {
        let Trouble { kind, status, retry_after_ms, needed } = self.trouble?;
        let [error_type, message, request_id] =
            [Note::ErrorType, Note::ErrorMessage, Note::RequestId]
                .map(|note| Str::escaped(self.buffer.note(note)));
        let location = None;
        Some(Failure {
            kind,
            status,
            error_type,
            message,
            request_id,
            retry_after_ms,
            needed,
            location,
        })
    }

    fn locate(&self, (message, block): (usize, Option<usize>)) -> Location<'_> {
        let mut location = Location { message, block, call_id: None, mark: None };
        let mut mark = self.index.first_mark;
        let history = Items::of_list(self.buffer.get(Region::History));
        for (index, json) in history.enumerate().take(message.saturating_add(1)) {
            if self.dialect().role(json) == Role::User {
                location.mark = Some(Mark(mark));
                mark = mark.wrapping_add(1);
            }
            let mut position = 0;
            self.dialect().parts(json, &mut |_, part| {
                if let Part::Result { id, .. } = part
                    && (index, position) == (message, block.unwrap_or(0))
                {
                    location.call_id = id.as_plain();
                }
                position += 1;
            });
        }
        location
    }
}
