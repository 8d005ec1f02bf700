//! The table of the latest reply's calls. It lives in the buffer, so only that limits their number.

use core::ops::Range;

use super::Conversation;
use super::step::{Call, CallInfo, CallState, Outcome};
use crate::buffer::{Full, Region, View};
use crate::dialect::{CallPart, Frame, Part};
use crate::error::{Cause, Error};
use crate::json::Kind;
use crate::json::value::range_in;
use crate::options::{Options, Tool};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// Not yet held against the host's policy.
    Fresh,
    /// The host is looking at it.
    Reviewing,
    Held,
    /// May start when its turn comes.
    Ready,
    /// Counts as started, and is handed out once that is saved.
    Starting,
    Running,
    /// Told to stop; its `outcome` says why.
    Aborting,
    Deferred,
    /// Started before the snapshot was taken.
    Lost,
    Settled,
}

impl State {
    const ALL: [Self; 10] = {
        use State::*;
        [Fresh, Reviewing, Held, Ready, Starting, Running, Aborting, Deferred, Lost, Settled]
    };

    pub fn is_unstarted(self) -> bool {
        matches!(self, Self::Fresh | Self::Reviewing | Self::Held | Self::Ready | Self::Starting)
    }

    fn takes_slot(self) -> bool {
        matches!(self, Self::Starting | Self::Running | Self::Aborting)
    }
}

/// Flags of an [`Entry`]. Snapshots store the lowest eight.
pub(super) mod flag {
    pub const APPROVED: u16 = 1;
    pub const WAS_HELD: u16 = 1 << 1;
    /// Its result stands in for one only until the run is resumed.
    pub const SUSPENDED: u16 = 1 << 2;
    pub const CUT: u16 = 1 << 3;
    /// Its approval came from a review, which does not do for a tool that always needs one.
    pub const REVIEWED: u16 = 1 << 4;
    pub const FROM_CODE: u16 = 1 << 8;
    /// Its input lies in `Region::Inputs`.
    pub const DECODED: u16 = 1 << 9;
    pub const ABORT_DUE: u16 = 1 << 10;
    /// Its `clock` still holds its start, and not yet its duration.
    pub const UNTIMED: u16 = 1 << 11;
    pub const TELL_READY: u16 = 1 << 12;
    pub const TELL_RUNNING: u16 = 1 << 13;
    pub const TELL_RESULT: u16 = 1 << 14;
    pub const HAS_DEADLINE: u16 = 1 << 15;
}

const WORDS: usize = 14;
const ENTRY: usize = WORDS * 4;
/// The longest result that the core writes when there is no room, less the id and toolset.
pub(super) const CLOSING_ROOM: usize = 224;
const NO_TOOL: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub index: usize,
    /// The start and end of the id, name, toolset and input.
    spans: [u32; 8],
    tool: u32,
    pub result_len: u32,
    pub text_bytes: u32,
    /// Times are the low bits of the host's clock.
    pub clock: u32,
    pub deadline: u32,
    pub state: State,
    pub outcome: Outcome,
    pub flags: u16,
}

impl Entry {
    fn load(table: &[u8], index: usize) -> Self {
        let mut words = [0; WORDS];
        let stored = table.get(index * ENTRY..).unwrap_or_default().as_chunks().0;
        words.iter_mut().zip(stored).for_each(|(word, bytes)| *word = u32::from_ne_bytes(*bytes));
        let [spans @ .., tool, result_len, text_bytes, clock, deadline, packed] = words;
        let state = State::ALL.get(packed as u8 as usize).copied().unwrap_or(State::Settled);
        let outcome =
            Outcome::ALL.get((packed >> 8) as u8 as usize).copied().unwrap_or(Outcome::Ok);
        let flags = (packed >> 16) as u16;
        Self { index, spans, tool, result_len, text_bytes, clock, deadline, state, outcome, flags }
    }

    fn store(&self, table: &mut [u8]) {
        let packed = self.state as u32 | (self.outcome as u32) << 8 | u32::from(self.flags) << 16;
        let rest = [self.tool, self.result_len, self.text_bytes, self.clock, self.deadline, packed];
        let stored = table.get_mut(self.index * ENTRY..).unwrap_or_default().as_chunks_mut().0;
        for (word, bytes) in self.spans.iter().chain(&rest).zip(stored) {
            *bytes = word.to_ne_bytes();
        }
    }

    fn span(&self, which: usize) -> Range<usize> {
        self.spans[which * 2 % 8] as usize..self.spans[(which * 2 + 1) % 8] as usize
    }

    pub fn id<'a>(&self, view: View<'a>) -> &'a [u8] {
        view.slice(Region::History, self.span(0))
    }

    pub fn name<'a>(&self, view: View<'a>) -> &'a [u8] {
        view.slice(Region::History, self.span(1))
    }

    pub fn toolset<'a>(&self, view: View<'a>) -> &'a [u8] {
        view.slice(Region::History, self.span(2))
    }

    pub fn input<'a>(&self, view: View<'a>) -> &'a [u8] {
        let region = if self.has(flag::DECODED) { Region::Inputs } else { Region::History };
        view.slice(region, self.span(3))
    }

    pub fn tool<'a>(&self, options: &'a Options) -> Option<&'a Tool<'a>> {
        options.tools.get(self.tool as usize)
    }

    pub fn same_tool(&self, other: &Self) -> bool {
        self.tool == other.tool
    }

    pub fn has(&self, flag: u16) -> bool {
        self.flags & flag != 0
    }

    /// The room held back so that the call can always be closed.
    pub fn reserve(&self) -> usize {
        let closing = CLOSING_ROOM + self.span(0).len() + self.span(2).len();
        closing.saturating_sub(self.result_len as usize)
    }

    fn bind(&mut self, call: CallPart, history: &[u8], options: &Options) {
        let (name, toolset) = (call.name.raw(), call.toolset.raw());
        let fields = [call.id.raw(), name, toolset, call.input.bytes()];
        for (span, field) in self.spans.as_chunks_mut().0.iter_mut().zip(fields) {
            let range = range_in(field, history);
            *span = [range.start as u32, range.end as u32];
        }
        // A toolset that is called by its own name is found too: that fails its batch.
        let tool = options.find_tool(toolset, name).or_else(|| options.find_tool(name, b""));
        self.tool = tool.map_or(NO_TOOL, |tool| tool as u32);
        self.flags &= !(flag::FROM_CODE | flag::DECODED);
        self.flags |= if call.from_code { flag::FROM_CODE } else { 0 };
        self.flags |= if call.input.kind() == Kind::String { flag::DECODED } else { 0 };
    }
}

/// Counts and cursors that keep the work of each poll independent of the number of calls.
#[derive(Debug, Default)]
pub(super) struct Calls {
    /// The handle of the first entry.
    pub first: u32,
    pub len: usize,
    pub unsettled: usize,
    pub running: usize,
    pub starting: usize,
    pub reviewing: usize,
    pub held: usize,
    /// Whether the results are in the history, so that the entries only serve events.
    pub are_sent: bool,
    /// No entry before these needs vetting, starting, handing out, settling or aborting.
    pub vet_from: usize,
    pub start_from: usize,
    pub hand_from: usize,
    pub open_from: usize,
    pub abort_from: usize,
    pub aborts_due: usize,
    pub untimed: Range<usize>,
    /// Entries that may have events.
    pub untold: Range<usize>,
    /// An entry, and where its result starts.
    pub result_cursor: (usize, usize),
    /// The earliest timeout or end of grace.
    pub deadline: Option<u64>,
    /// Early calls of a void reply that must be aborted: a first handle, and a bit for each.
    pub void: (u32, u32),
}

pub(super) fn widen(range: &mut Range<usize>, index: usize) {
    *range = match Range::is_empty(range) {
        true => index..index + 1,
        false => range.start.min(index)..range.end.max(index + 1),
    };
}

impl Conversation<'_> {
    pub(super) fn entry(&self, index: usize) -> Entry {
        Entry::load(self.buffer.get(Region::Calls), index)
    }

    /// The calls whose results have not been sent.
    pub(super) fn unsent(&self) -> Range<usize> {
        0..if self.calls.are_sent { 0 } else { self.calls.len }
    }

    /// Where a call stands in the table, until its result is sent.
    pub(super) fn index_of(&self, call: Call) -> Result<usize, Error> {
        let index = call.0.wrapping_sub(self.calls.first) as usize;
        Cause::UnknownCall.unless(index < self.calls.len)?;
        Cause::AlreadyAnswered.unless(!self.calls.are_sent).map(|()| index)
    }

    pub(super) fn state(&self, index: usize) -> State {
        self.entry(index).state
    }

    pub(super) fn handle(&self, index: usize) -> Call {
        Call(self.calls.first.wrapping_add(index as u32))
    }

    /// Stores a changed entry, and keeps the counts and cursors true.
    pub(super) fn update(&mut self, entry: &Entry) {
        let (old, new, index) = (self.state(entry.index), entry.state, entry.index);
        let calls = &mut self.calls;
        let recount = |count: &mut usize, is: fn(State) -> bool| {
            *count = *count + usize::from(is(new)) - usize::from(is(old));
        };
        if old != new {
            recount(&mut calls.unsettled, |state| state != State::Settled);
            recount(&mut calls.running, State::takes_slot);
            recount(&mut calls.starting, |state| state == State::Starting);
            recount(&mut calls.reviewing, |state| state == State::Reviewing);
            recount(&mut calls.held, |state| state == State::Held);
            calls.deadline = calls.deadline.filter(|_| calls.running > 0);
            let cursor = match new {
                State::Fresh => &mut calls.vet_from,
                State::Ready => &mut calls.start_from,
                State::Starting => &mut calls.hand_from,
                State::Aborting => &mut calls.abort_from,
                _ => &mut 0,
            };
            *cursor = index.min(*cursor);
            if old == State::Settled {
                calls.open_from = calls.open_from.min(index);
                calls.start_from = calls.start_from.min(index);
            }
        }
        if entry.has(flag::TELL_READY | flag::TELL_RUNNING | flag::TELL_RESULT) {
            widen(&mut calls.untold, index);
        }
        entry.store(self.buffer.get_mut(Region::Calls));
    }

    pub(super) fn set_state(&mut self, entry: &mut Entry, state: State) {
        entry.state = state;
        self.update(entry);
    }

    /// Gives each call in a stretch of the history its entry, and holds back the room to close it.
    /// Entries that exist keep their state. The stretch is the reply, or only its `nth` call.
    pub(super) fn bind_calls(
        &mut self,
        part: Range<usize>,
        nth: Option<usize>,
    ) -> Result<(), Full> {
        let index = nth.unwrap_or(0);
        let (options, calls) = (self.config.options(), &mut self.calls);
        let dialect = options.dialect;
        let old_len = calls.len;
        let mut len = index;
        let visit = |history: &[u8], each: &mut dyn FnMut(CallPart)| {
            let json = super::index::message(history.get(part.clone()).unwrap_or_default());
            let mut each = |_, part| {
                if let Part::Call(call) = part {
                    each(call)
                }
            };
            if nth.is_none() {
                dialect.parts(json, &mut each);
            } else {
                each(json, dialect.part(json));
            }
        };
        let (history, table) = self.buffer.pair(Region::History, Region::Calls);
        if old_len > index {
            visit(history, &mut |call| {
                if len < old_len {
                    let mut entry = Entry::load(table, len);
                    entry.bind(call, history, options);
                    entry.store(table);
                    len += 1;
                }
            });
        }
        let (mut skipped, mut reserve) = (len - index, if old_len == 0 { Frame::ROOM } else { 0 });
        self.buffer.write(Region::Calls, &mut |view, out| {
            let history = view.get(Region::History);
            visit(history, &mut |call| {
                if skipped > 0 {
                    return skipped -= 1;
                }
                let (mut entry, mut bytes) = (Entry::load(&[], 0), [0; ENTRY]);
                entry.flags = flag::TELL_READY;
                entry.bind(call, history, options);
                entry.store(&mut bytes);
                crate::json::Sink::put(out, &bytes);
                reserve += entry.reserve();
                len += 1;
            });
        })?;
        if len > old_len {
            calls.unsettled += len - old_len;
            calls.len = len;
            widen(&mut calls.untold, old_len);
            widen(&mut calls.untold, len - 1);
            self.buffer.ensure_room(reserve)?;
            self.buffer.reserved += reserve;
        }
        self.decode_inputs(index)
    }

    /// Gives the inputs that the dialect holds as strings a decoded copy.
    fn decode_inputs(&mut self, from: usize) -> Result<(), Full> {
        self.buffer.clear(Region::Inputs);
        for index in from..self.calls.len {
            let mut entry = self.entry(index);
            if !entry.has(flag::DECODED) {
                break;
            }
            let start = self.buffer.len(Region::Inputs);
            let len = self.buffer.write(Region::Inputs, &mut |view, out| {
                let string = view.slice(Region::History, entry.span(3));
                crate::json::Value::trusted(string).text().unescape(out);
            })?;
            [entry.spans[6], entry.spans[7]] = [start as u32, (start + len) as u32];
            self.update(&entry);
        }
        Ok(())
    }

    /// Empties the table. Its handles are never used again.
    pub(super) fn clear_calls(&mut self) {
        self.buffer.clear_each(&[
            Region::Attachments,
            Region::Results,
            Region::Inputs,
            Region::Calls,
        ]);
        self.buffer.reserved = self.background_reserve();
        let (first, void) = (self.handle(self.calls.len).0, self.calls.void);
        self.calls = Calls { first, void, ..Calls::default() };
    }

    pub(super) fn describe(&self, entry: &Entry) -> CallInfo<'_> {
        let view = self.buffer.view();
        let text = |bytes| core::str::from_utf8(bytes).unwrap_or_default();
        CallInfo {
            call: self.handle(entry.index),
            id: text(entry.id(view)),
            name: text(entry.name(view)),
            toolset: Some(text(entry.toolset(view))).filter(|toolset| !toolset.is_empty()),
            input: text(entry.input(view).trim_ascii()),
            tool: (entry.tool != NO_TOOL).then_some(entry.tool as usize),
            state: match entry.state {
                State::Fresh | State::Ready => CallState::Waiting,
                State::Reviewing | State::Held => CallState::Held,
                State::Starting | State::Running | State::Aborting => CallState::Running,
                State::Deferred => CallState::Deferred,
                State::Lost => CallState::Lost,
                State::Settled if entry.has(flag::SUSPENDED) => CallState::Waiting,
                State::Settled => CallState::Settled,
            },
        }
    }

    /// A call, until its last result is sent.
    pub fn call(&self, call: Call) -> Result<CallInfo<'_>, Error> {
        match self.open_job(call) {
            Some(job) => Ok(self.describe_job(job)),
            None => self.index_of(call).map(|index| self.describe(&self.entry(index))),
        }
    }

    /// The handle of the call that has this id, if it is of the latest reply or still open.
    pub fn find_call(&self, id: &str) -> Result<Call, Error> {
        let has_id = |&index: &usize| self.entry(index).id(self.buffer.view()) == id.as_bytes();
        let index = (0..self.calls.len).find(has_id);
        let job = || self.jobs().find(|job| job.id == id.as_bytes()).map(|job| job.call);
        index.map(|index| self.handle(index)).or_else(job).ok_or(Cause::UnknownCall.error())
    }

    /// The calls that have no result yet, in call order.
    pub fn pending(&self) -> impl Iterator<Item = CallInfo<'_>> {
        let calls = self.unsent().map(|index| self.describe(&self.entry(index)));
        let jobs = self.jobs().map(|job| self.describe_job(job));
        jobs.chain(calls).filter(|call| call.state != CallState::Settled)
    }
}
