//! Starting from a snapshot, which is not trusted.

use twox_hash::XxHash32;

use super::Conversation;
use super::calls::{State, flag};
use super::index::Survey;
use super::machine::Phase;
use super::retry::Trouble;
use super::snapshot::{CALL, CALL_STATES, MAGIC, REGIONS, VERSION, bit, section};
use super::step::{Outcome, Stop};
use crate::buffer::Region;
use crate::dialect::{MARK_SLOT, Part};
use crate::error::{Cause, Error, ErrorCode};
use crate::failure::FailureKind;
use crate::json::{self, Items, Kind, Sink, Value, write};
use crate::options::Dialect;
use crate::records::{self, Note};
use crate::usage::Usd;

const INCONSISTENT: Error = Cause::Inconsistent.error();

/// The sections of a snapshot whose checksum and version are good.
fn sections(snapshot: &[u8]) -> Result<&[u8], Error> {
    Cause::NoSnapshot.unless(snapshot.iter().zip(MAGIC).all(|(a, b)| a == b))?;
    let (covered, checksum) = snapshot.split_last_chunk().ok_or(Cause::Damaged.error())?;
    let (version, sections) = covered
        .get(MAGIC.len()..)
        .and_then(<[u8]>::split_first_chunk)
        .ok_or(Cause::Damaged.error())?;
    Cause::Newer.unless(u32::from_le_bytes(*version) <= VERSION)?;
    let is_intact = XxHash32::oneshot(0, covered) == u32::from_le_bytes(*checksum);
    Cause::Damaged.unless(is_intact && records::are_whole(sections))?;
    Cause::Newer.unless(records::read(sections).all(|(tag, _)| tag <= section::LAST))?;
    Ok(sections)
}

/// The variant that a section names, unless the section is absent.
fn named<T>(
    sections: &[u8],
    tag: u8,
    from_name: fn(&str) -> Option<T>,
) -> Result<Option<T>, Error> {
    match core::str::from_utf8(records::find(sections, tag)).map_err(|_| INCONSISTENT)? {
        "" => Ok(None),
        name => from_name(name).map(Some).ok_or(Cause::Newer.error()),
    }
}

fn is_json(text: &[u8]) -> bool {
    json::parse_to_depth(text, json::MAX_DEPTH).is_ok() && write::is_clean(text)
}

/// Whether `list` is JSON objects, each straight after a comma.
fn is_stored_list(list: &[u8]) -> bool {
    let mut at = 0;
    while list.get(at..at + 2) == Some(b",{") {
        at = json::scan::value_end(list, at + 1, json::MAX_DEPTH).unwrap_or(usize::MAX - 2);
    }
    at == list.len() && write::is_clean(list)
}

fn is_carried((tag, json): (u8, &[u8])) -> bool {
    let strings = [Note::Container, Note::MessageId, Note::ResumeToken, Note::Compaction];
    let is_string = strings.iter().any(|&note| note as u8 == tag);
    let kind = if tag == Note::Paused as u8 {
        Some(Kind::Object)
    } else {
        is_string.then_some(Kind::String)
    };
    is_json(json) && Some(Value::trusted(json).kind()) == kind
}

impl Conversation<'_> {
    /// Loads a snapshot into a new conversation.
    ///
    /// Policy comes from this conversation's options, but a held call stays held. If their `system`
    /// or `tools` differ from the snapshot's, they take over as with [`configure`](Self::configure).
    /// A request that was in flight is sent again. A call that had started stays open until
    /// `answer`, `aborted` or [`recover`](Self::recover).
    pub fn restore(mut self, snapshot: &[u8]) -> Result<Self, Error> {
        self.load_snapshot(snapshot).map(|()| self)
    }

    /// As [`restore`](Self::restore), in place, which spares a small stack a second conversation.
    /// After an error, this one is of no use.
    #[inline(never)] // It runs once, and its locals should not stay in the frame of a main loop.
    pub fn load_snapshot(&mut self, snapshot: &[u8]) -> Result<(), Error> {
        Cause::NotEmpty.unless(self.buffer.used() == 0)?;
        let sections = sections(snapshot)?;
        let dialect = named(sections, section::DIALECT, Dialect::from_name)?.ok_or(INCONSISTENT)?;
        Cause::OtherDialect.unless(dialect == self.dialect())?;
        self.load_prefix(sections)?;
        for &(tag, region) in &REGIONS {
            let bytes = records::find(sections, tag);
            Cause::Inconsistent.unless(match region {
                Region::Notes => records::are_whole(bytes),
                Region::Carried => {
                    records::are_whole(bytes) && records::read(bytes).all(is_carried)
                }
                Region::Answer => bytes.is_empty() || json::parse(bytes).is_ok(),
                // Only ever shown, and perhaps cut short by a cancel.
                Region::Original => true,
                _ => is_stored_list(bytes),
            })?;
            // Results take the room that their calls hold back, so they come with those.
            if region != Region::Results {
                self.buffer.push(region, bytes)?;
            }
        }
        let jobs = records::find(sections, section::JOBS);
        let has_jobs = !jobs.is_empty() || self.buffer.len(Region::Late) > 0;
        Cause::NeedsWaitTool.unless(self.config.has_wait_tool || !has_jobs)?;
        Cause::Inconsistent.unless(self.load_jobs(jobs)?)?;
        let survey = self.reindex().map_err(|error| match error.code() {
            ErrorCode::OutOfSpace => error,
            _ => INCONSISTENT,
        })?;
        self.load_calls(sections, &survey)?;
        Cause::Inconsistent.unless(
            !(cfg!(feature = "async-tools") && has_jobs) || self.jobs_have_calls(&survey),
        )?;
        self.load_counts(sections, &survey)?;
        Cause::NeedsWaitTool.unless(self.config.has_wait_tool || !survey.has_running)?;
        Cause::OptionMarks.unless(self.allows_marks(self.index.marks))
    }

    /// Whether enough calls say `running` for every job and every late result.
    fn jobs_have_calls(&self, survey: &Survey) -> bool {
        let mut owed = self.jobs().count();
        for index in self.unsent() {
            owed += usize::from(self.entry(index).outcome != Outcome::Running);
        }
        for result in Items::of_list(self.buffer.get(Region::Late)) {
            let is_progress =
                matches!(self.dialect().part(result), Part::Result { is_running: true, .. });
            owed += usize::from(!is_progress);
        }
        owed.max(1) <= survey.unended
    }

    fn load_prefix(&mut self, sections: &[u8]) -> Result<(), Error> {
        let prefix = records::find(sections, section::PREFIX);
        let is_bound =
            records::read(sections).any(|(tag, _)| REGIONS.contains(&(tag, Region::History)));
        if is_bound && !self.config.has_prefix(prefix) {
            // A prefix is the middle of a request, so it is checked as one. If it is sound with its
            // cache mark, it is without.
            let mark = self.dialect().prefix_mark();
            self.buffer.write(Region::Prefix, &mut |_, out| {
                out.put(br#"{"":0"#);
                super::config::write_stored_prefix(prefix, mark, out);
                out.put(b"{}]}");
            })?;
            Cause::Inconsistent.unless(is_json(self.buffer.get(Region::Prefix)))?;
            self.buffer.clear(Region::Prefix);
            self.buffer.push(Region::Prefix, prefix)?;
        }
        const { assert!(MARK_SLOT == 0, "stored prefixes hold this byte") };
        Ok(())
    }

    fn load_calls(&mut self, sections: &[u8], survey: &Survey) -> Result<(), Error> {
        let (calls, rest) = records::find(sections, section::CALLS).as_chunks::<CALL>();
        let results = records::find(sections, section::RESULTS);
        Cause::Inconsistent.unless(rest.is_empty() && calls.len() == survey.unanswered)?;
        self.bind_calls(self.index.reply.clone(), None)?;
        Cause::Inconsistent.unless(self.calls.len == calls.len())?;
        let mut at = 0usize;
        for (index, &[state, outcome, flags, a, b, c, d, e, f, g, h]) in calls.iter().enumerate() {
            let mut entry = self.entry(index);
            self.buffer.reserved -= entry.reserve();
            entry.state = *CALL_STATES.get(usize::from(state)).ok_or(INCONSISTENT)?;
            entry.outcome = *Outcome::ALL.get(usize::from(outcome)).ok_or(INCONSISTENT)?;
            entry.flags = entry.flags & !flag::TELL_READY | u16::from(flags);
            entry.result_len = u32::from_le_bytes([a, b, c, d]);
            entry.text_bytes = u32::from_le_bytes([e, f, g, h]);
            self.buffer.reserved += entry.reserve();
            let view = self.buffer.view();
            let result =
                results.get(at..at.saturating_add(entry.result_len as usize)).unwrap_or_default();
            at = at.saturating_add(entry.result_len as usize);
            let is_own =
                |part| matches!(part, Part::Result { id, .. } if id.raw() == entry.id(view));
            Cause::Inconsistent.unless(match entry.state {
                State::Settled => {
                    let json = super::index::message(result);
                    is_json(json.bytes()) && is_own(self.dialect().part(json))
                }
                _ => entry.result_len == 0 && !entry.has(flag::SUSPENDED),
            })?;
            let input = json::parse_to_depth(entry.input(self.buffer.view()), json::MAX_DEPTH);
            let is_closed = entry.state == State::Settled && !entry.has(flag::SUSPENDED);
            Cause::Inconsistent
                .unless(is_closed || input.is_ok_and(|it| it.kind() == Kind::Object))?;
            self.update(&entry);
        }
        let has_stray_attachments = at == 0 && self.buffer.len(Region::Attachments) > 0;
        Cause::Inconsistent.unless(at == results.len() && !has_stray_attachments)?;
        Ok(self.buffer.push(Region::Results, results)?)
    }

    fn load_counts(&mut self, sections: &[u8], survey: &Survey) -> Result<(), Error> {
        let mut stored = records::find(sections, section::COUNTS).as_chunks().0.iter();
        let mut next = || stored.next().map_or(0, |count| u64::from_le_bytes(*count));
        let flags = next();
        (self.revision, self.context_tokens) = (next() & (u64::MAX >> 1), next());
        (self.flight.number, self.calls.first) = (next() as u32, next() as u32);
        let (index, run) = (&mut self.index, &mut self.run);
        index.first_mark = next() as u32;
        index.open_server_calls = (next() as usize).min(survey.open_server_calls);
        index.awaits_reply = flags & bit::AWAITS_REPLY != 0;
        index.starts_turn = flags & bit::STARTS_TURN != 0;
        index.is_choice_forced = flags & bit::IS_CHOICE_FORCED != 0;
        self.flight.is_interrupted = flags & bit::IS_INTERRUPTED != 0;
        for count in [&mut run.turns, &mut run.retries, &mut run.output_retries, &mut run.repeats] {
            *count = next() as u32 & (u32::MAX >> 1);
        }
        (run.signature, run.elapsed_ms) = (next() as u32, next());
        let [status, retry_after_ms, needed] = [next(), next(), next()].map(|n| n.checked_sub(1));
        for usage in [&mut run.usage, &mut self.total_usage] {
            usage.counts().into_iter().for_each(|count| *count = next());
            usage.cost = next().checked_sub(1).map(Usd);
        }
        self.trouble =
            named(sections, section::FAILURE, FailureKind::from_name)?.map(|kind| Trouble {
                kind,
                status: status.map(|status| status as u16),
                retry_after_ms: retry_after_ms.map(|ms| ms as u32),
                needed: needed.map(|needed| needed as usize),
            });
        self.phase = match named(sections, section::STOP, Stop::from_name)? {
            Some(stop) => Phase::Stopped(stop),
            None if flags & bit::IS_RUNNING == 0 => Phase::Idle,
            None if self.calls.unsettled > 0 || self.is_idle_on_jobs() => Phase::Calling,
            None => Phase::Ready,
        };
        Cause::Inconsistent.unless(survey.last_role.is_some() || !self.index.awaits_reply)
    }
}
