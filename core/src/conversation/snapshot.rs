//! Writing a snapshot. `docs/snapshots.md` describes the format; every number here is part of it.

use core::hash::Hasher as _;

use twox_hash::XxHash32;

use super::Conversation;
use super::calls::{Entry, State};
use crate::buffer::Region;
use crate::dialect::MARK_SLOT;
use crate::json::Sink;
use crate::records;
use crate::usage::Usage;

pub(super) const MAGIC: &[u8; 8] = b"toolturn";
pub(super) const VERSION: u32 = 1;

/// The tags of the sections that are not regions of the buffer.
pub(super) mod section {
    pub const DIALECT: u8 = 1;
    pub const STOP: u8 = 2;
    pub const FAILURE: u8 = 3;
    pub const COUNTS: u8 = 4;
    pub const PREFIX: u8 = 5;
    pub const CALLS: u8 = 6;
    pub const RESULTS: u8 = 9;
    pub const JOBS: u8 = 16;
    pub const LAST: u8 = 16;
}

pub(super) const REGIONS: [(u8, Region); 9] = [
    (7, Region::Carried),
    (8, Region::History),
    (section::RESULTS, Region::Results),
    (10, Region::Attachments),
    (11, Region::Queue),
    (12, Region::Original),
    (13, Region::Answer),
    (14, Region::Notes),
    (15, Region::Late),
];

pub(super) mod bit {
    pub const IS_RUNNING: u64 = 1;
    pub const AWAITS_REPLY: u64 = 1 << 1;
    pub const STARTS_TURN: u64 = 1 << 2;
    pub const IS_CHOICE_FORCED: u64 = 1 << 3;
    pub const IS_INTERRUPTED: u64 = 1 << 4;
}

/// The bytes that each call takes.
pub(super) const CALL: usize = 11;

/// A call's stored state. One that may have started is lost; one that has not is vetted again.
pub(super) const CALL_STATES: [State; 5] =
    [State::Fresh, State::Held, State::Lost, State::Deferred, State::Settled];

fn stored_call(entry: &Entry) -> [u8; CALL] {
    let state = match entry.state {
        State::Fresh | State::Reviewing | State::Ready => 0,
        State::Held => 1,
        State::Starting | State::Running | State::Aborting | State::Lost => 2,
        State::Deferred => 3,
        State::Settled => 4,
    };
    let outcome = if entry.state == State::Settled { entry.outcome as u8 } else { 0 };
    let ([a, b, c, d], [e, f, g, h]) =
        (entry.result_len.to_le_bytes(), entry.text_bytes.to_le_bytes());
    [state, outcome, entry.flags as u8, a, b, c, d, e, f, g, h]
}

/// Zero stands for "none", so that a number that a later release adds can be absent.
fn optional(number: Option<u64>) -> u64 {
    number.map_or(0, |number| number.saturating_add(1))
}

fn stored_usage(mut usage: Usage) -> [u64; 5] {
    let cost = optional(usage.cost.map(|cost| cost.0));
    let [a, b, c, d] = usage.counts();
    [*a, *b, *c, *d, cost]
}

impl Conversation<'_> {
    /// Hands a snapshot to `out`, in pieces. It holds no credentials and no absolute times.
    ///
    /// A reply in progress is left out: after a restore, its request is sent again.
    pub fn write_snapshot(&self, out: &mut dyn Sink) {
        let mut checksum = XxHash32::with_seed(0);
        self.write_sections(&mut |bytes: &[u8]| {
            checksum.write(bytes);
            out.put(bytes);
        });
        out.put(&checksum.finish_32().to_le_bytes());
    }

    /// A snapshot; see [`write_snapshot`](Self::write_snapshot).
    #[cfg(feature = "alloc")]
    pub fn snapshot(&self) -> alloc::vec::Vec<u8> {
        let len = crate::json::write::measure(&mut |out| self.write_sections(out));
        let mut snapshot = alloc::vec::Vec::with_capacity(len + size_of::<u32>());
        self.write_snapshot(&mut snapshot);
        snapshot
    }

    fn write_sections(&self, out: &mut dyn Sink) {
        out.put(MAGIC);
        out.put(&VERSION.to_le_bytes());
        let mut section = |tag, bytes: &[u8]| {
            if !bytes.is_empty() {
                out.put(&records::header(tag, bytes.len()));
                out.put(bytes);
            }
        };
        let stop = self.phase.stop();
        let failure = self.trouble.filter(|_| stop.is_some());
        section(section::DIALECT, self.dialect().as_str().as_bytes());
        section(section::STOP, stop.map_or("", |stop| stop.as_str()).as_bytes());
        section(section::FAILURE, failure.map_or("", |failure| failure.kind.as_str()).as_bytes());
        for &(tag, region) in &REGIONS {
            match region {
                Region::History => section(tag, self.committed()),
                Region::Carried | Region::Queue | Region::Late => {
                    section(tag, self.buffer.get(region))
                }
                _ if self.is_in_flight() => {}
                _ => section(tag, self.buffer.get(region)),
            }
        }
        records::put(out, section::COUNTS, &mut |out| self.write_counts(out));
        records::put(out, section::PREFIX, &mut |out| self.write_prefix(&[MARK_SLOT], out));
        if self.jobs().any(|job| job.is_open()) {
            records::put(out, section::JOBS, &mut |out| self.write_open_jobs(out));
        }
        let calls = if self.is_in_flight() { 0..0 } else { self.unsent() };
        records::put(out, section::CALLS, &mut |out| {
            calls.clone().for_each(|index| out.put(&stored_call(&self.entry(index))));
        });
    }

    fn write_counts(&self, out: &mut dyn Sink) {
        let (index, run) = (&self.index, &self.run);
        let flags = [
            (self.phase.is_running(), bit::IS_RUNNING),
            (index.awaits_reply, bit::AWAITS_REPLY),
            (index.starts_turn, bit::STARTS_TURN),
            (index.is_choice_forced, bit::IS_CHOICE_FORCED),
            (self.flight.is_interrupted, bit::IS_INTERRUPTED),
        ];
        let is_stored = !self.is_in_flight() && !self.calls.are_sent;
        let trouble = self.trouble.filter(|_| self.phase.stop().is_some());
        let counts = [
            flags.iter().filter(|flag| flag.0).map(|flag| flag.1).sum(),
            self.revision,
            self.context_tokens,
            self.flight.number.into(),
            self.handle(if is_stored { 0 } else { self.calls.len }).0.into(),
            index.first_mark.into(),
            index.open_server_calls as u64,
            run.turns.into(),
            run.retries.into(),
            run.output_retries.into(),
            run.repeats.into(),
            run.signature.into(),
            run.elapsed_ms,
            optional(trouble.and_then(|trouble| trouble.status).map(Into::into)),
            optional(trouble.and_then(|trouble| trouble.retry_after_ms).map(Into::into)),
            optional(trouble.and_then(|trouble| trouble.needed).map(|needed| needed as u64)),
        ];
        for count in [&counts[..], &stored_usage(run.usage), &stored_usage(self.total_usage)] {
            count.iter().for_each(|count| out.put(&count.to_le_bytes()));
        }
    }
}
