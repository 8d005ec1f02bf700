//! Calls that outlive their turn: answered with `running` at first, and ended by a late result.
//!
//! Each has a record in [`Region::Background`], whose tag is its [`Stage`]. Late results gather in
//! [`Region::Late`], and follow the results of the latest reply.

use super::calls::{CLOSING_ROOM, Entry, State, flag};
use super::draft::Draft;
use super::step::{Call, CallInfo, CallState, Outcome};
use super::{Conversation, instructions};
use crate::buffer::{Full, Region};
use crate::content::{Output, Status};
use crate::dialect::{Frame, Target};
use crate::error::{Cause, Error};
use crate::json::value::range_in;
use crate::json::{self, Sink, Str, Value, write};
use crate::options::{Definition, Tool};
use crate::records;

/// Snapshots store these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// Its result will come from elsewhere.
    Deferred = 1,
    /// Whatever ran it is gone.
    Lost = 2,
    /// It has its last result, and the host is yet to be told, or has been.
    Ended = 3,
    Told = 4,
    /// The host is running it.
    Live = 5,
    AbortDue = 6,
}

/// The handle, the bytes of the last result, its outcome, and whether it was cut.
const FIXED: usize = 10;

/// One record: the fixed part, then id, name and input with a quote after each of the first two.
#[derive(Clone, Copy, Debug)]
pub(super) struct Job<'a> {
    /// Where the record's payload starts in the region.
    at: usize,
    pub stage: Stage,
    pub call: Call,
    pub text_bytes: u32,
    pub outcome: Outcome,
    pub is_cut: bool,
    pub id: &'a [u8],
    name: &'a [u8],
    input: &'a [u8],
}

impl Job<'_> {
    pub fn is_open(&self) -> bool {
        !matches!(self.stage, Stage::Ended | Stage::Told)
    }
}

pub(super) fn jobs(region: &[u8]) -> impl Iterator<Item = Job<'_>> {
    use Stage::*;
    let region = if cfg!(feature = "async-tools") { region } else { b"" };
    records::read(region).filter_map(move |(tag, payload)| {
        let (&[a, b, c, d, e, f, g, h, outcome, is_cut], texts) =
            payload.split_first_chunk::<FIXED>()?;
        let mut texts = texts.splitn(3, |&byte| byte == b'"');
        Some(Job {
            at: range_in(payload, region).start,
            stage: [Deferred, Lost, Ended, Told, Live, AbortDue]
                .into_iter()
                .find(|&stage| stage as u8 == tag)?,
            call: Call(u32::from_le_bytes([a, b, c, d])),
            text_bytes: u32::from_le_bytes([e, f, g, h]),
            outcome: *Outcome::ALL.get(usize::from(outcome))?,
            is_cut: is_cut != 0,
            id: texts.next()?,
            name: texts.next()?,
            input: texts.next()?,
        })
    })
}

impl Conversation<'_> {
    pub(super) fn jobs(&self) -> impl Iterator<Item = Job<'_>> {
        jobs(self.buffer.get(Region::Background))
    }

    pub(super) fn open_job(&self, call: Call) -> Option<Job<'_>> {
        self.jobs().find(|job| job.call == call && job.is_open())
    }

    pub(super) fn live_jobs(&self) -> usize {
        self.jobs().filter(|job| job.stage == Stage::Live).count()
    }

    pub(super) fn has_late_results(&self) -> bool {
        cfg!(feature = "async-tools") && self.buffer.len(Region::Late) > 0
    }

    /// The room held back so that every job can be closed, and its result sent.
    pub(super) fn background_reserve(&self) -> usize {
        let open: usize =
            self.jobs().filter(Job::is_open).map(|job| CLOSING_ROOM + job.id.len()).sum();
        if open > 0 || self.has_late_results() { open + Frame::ROOM } else { 0 }
    }

    /// Makes a change to the jobs, and keeps the room held back for them true.
    fn change_jobs<T>(&mut self, change: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.background_reserve();
        let changed = change(self);
        self.buffer.reserved = self.buffer.reserved + self.background_reserve() - before;
        changed
    }

    pub(super) fn describe_job<'c>(&self, job: Job<'c>) -> CallInfo<'c> {
        let text = |bytes| core::str::from_utf8(bytes).unwrap_or_default();
        CallInfo {
            call: job.call,
            id: text(job.id),
            name: text(job.name),
            toolset: None,
            input: text(job.input),
            tool: self.options().find_tool(b"", job.name),
            state: match job.stage {
                Stage::Deferred => CallState::Deferred,
                Stage::Lost => CallState::Lost,
                Stage::Ended | Stage::Told => CallState::Settled,
                Stage::Live | Stage::AbortDue => CallState::Running,
            },
        }
    }

    /// Whether the API lets this call be answered with `running`.
    pub(super) fn may_run_on(&self, entry: &Entry) -> bool {
        let is_custom = |tool: &Tool| {
            matches!(tool.definition, Definition::Custom { .. }) || tool.input_schema().is_some()
        };
        cfg!(feature = "async-tools")
            && entry.tool(self.options()).is_some_and(is_custom)
            && !entry.has(flag::FROM_CODE)
            && !self.is_in_flight()
            && self.sends_wait_tool()
    }

    /// Keeps the call open beyond its turn. Its entry is to be settled as `running`.
    pub(super) fn add_job(&mut self, entry: &Entry, stage: Stage) -> Result<(), Full> {
        let call = self.handle(entry.index);
        let view = self.buffer.view();
        let texts = entry.id(view).len() * 2 + entry.name(view).len() + entry.input(view).len();
        self.buffer.ensure_room(texts + 2 * FIXED + CLOSING_ROOM + Frame::ROOM)?;
        self.change_jobs(|this| {
            this.buffer.write(Region::Background, &mut |view, out| {
                records::put(out, stage as u8, &mut |out| {
                    out.put(&call.0.to_le_bytes());
                    let input = entry.input(view).trim_ascii();
                    for bytes in
                        [&[0; FIXED - 4], entry.id(view), b"\"", entry.name(view), b"\"", input]
                    {
                        out.put(bytes);
                    }
                });
            })
        })?;
        self.index.has_running_results = true;
        Ok(())
    }

    pub(super) fn set_stage(&mut self, call: Call, stage: Stage) {
        // A call that was interrupted and then answered with `running` has an ended job too.
        let Some(at) = self.jobs().filter(|job| job.call == call).map(|job| job.at).last() else {
            return;
        };
        self.change_jobs(|this| {
            if let Some(tag) = this.buffer.get_mut(Region::Background).get_mut(at - records::HEADER)
            {
                *tag = stage as u8;
            }
        });
    }

    /// Moves the first job at stage `from` on, and returns it.
    pub(super) fn advance_job(&mut self, from: Stage, to: Stage) -> Option<Call> {
        let call = self.jobs().find(|job| job.stage == from)?.call;
        self.set_stage(call, to);
        Some(call)
    }

    pub(super) fn abort_cancellable_jobs(&mut self) {
        loop {
            let tool = |job: &Job| self.options().tools.get(self.describe_job(*job).tool?);
            let may_stop = |job: &Job| {
                job.stage == Stage::Live && tool(job).is_some_and(|tool| tool.cancellable)
            };
            let Some(job) = self.jobs().find(may_stop) else { return };
            self.set_stage(job.call, Stage::AbortDue);
        }
    }

    /// Writes the records of the open jobs for a snapshot, in which none is running.
    pub(super) fn write_open_jobs(&self, out: &mut dyn Sink) {
        let region = self.buffer.get(Region::Background);
        for job in self.jobs().filter(Job::is_open) {
            let stage = if job.stage == Stage::Deferred { job.stage } else { Stage::Lost };
            let payload = region.get(job.at..range_in(job.input, region).end).unwrap_or_default();
            records::put(out, stage as u8, &mut |out| out.put(payload));
        }
    }

    /// Reads them back, and says whether they are sound.
    pub(super) fn load_jobs(&mut self, stored: &[u8]) -> Result<bool, Full> {
        let is_plain = |id: &[u8]| Str::escaped(id).as_plain().is_some();
        let is_sound = |job: &Job| {
            matches!(job.stage, Stage::Deferred | Stage::Lost)
                && is_plain(job.id)
                && json::parse(job.input).is_ok()
        };
        self.buffer.push(Region::Background, stored)?;
        self.buffer.ensure_room(self.background_reserve())?;
        self.buffer.reserved += self.background_reserve();
        Ok(records::are_whole(stored)
            && self.jobs().filter(is_sound).count() == records::read(stored).count())
    }

    pub(super) fn sweep_ended_jobs(&mut self) {
        loop {
            let Some(job) = self.jobs().find(|job| !job.is_open()) else { return };
            let end = range_in(job.input, self.buffer.get(Region::Background)).end;
            self.buffer.remove(Region::Background, job.at - records::HEADER..end);
        }
    }

    /// Gives an open job a result. One that says `running` reports progress, and keeps it open.
    pub(super) fn answer_job(
        &mut self,
        call: Call,
        output: Output,
        outcome: Outcome,
    ) -> Result<(), Error> {
        let job = self.open_job(call).ok_or(Cause::AlreadyAnswered.error())?;
        let (at, closing) = (job.at, CLOSING_ROOM + job.id.len());
        let mut draft = Draft::new(output, b"", job.name, self.options())?;
        (draft.allows_media, draft.allows_attachments) = (self.index.open_server_calls == 0, false);
        let is_last = output.status != Status::Running;
        if let Ok(index) = self.index_of(call) {
            // The model has not heard that the call is running, so it need not.
            self.set_stage(call, if is_last { Stage::Told } else { job.stage });
            return self.store_output(&mut self.entry(index), output, outcome);
        }
        let freed = if is_last { closing } else { 0 };
        let dialect = self.dialect();
        let write = |this: &mut Self, draft: Option<&Draft>| {
            this.buffer.write(Region::Late, &mut |view, out| {
                let id = jobs(view.get(Region::Background))
                    .find(|job| job.at == at)
                    .map_or(&[][..], |job| job.id);
                let target = Target { id, toolset: b"", status: output.status };
                let mut closing = |out: &mut dyn Sink| out.put(instructions::closing(outcome));
                match draft {
                    Some(draft) => _ = draft.write(&target, out),
                    None => dialect.write_result(&target, Some(&mut closing), false, out),
                }
            })
        };
        self.change_jobs(|this| {
            this.buffer.reserved -= freed;
            while let Err(full) = write(this, Some(&draft)) {
                if !draft.shrink(this.buffer.room_for(full), this.buffer.room()) {
                    // Only a report of progress can find no room, and it is not needed.
                    let _ = write(this, None);
                    break;
                }
            }
            this.buffer.reserved += freed;
            let record = this.buffer.get_mut(Region::Background).get_mut(at - records::HEADER..);
            if let Some([tag, _, _, _, _, _, _, _, _, rest @ ..]) = record.filter(|_| is_last) {
                let [a, b, c, d] = (draft.text_bytes.min(draft.cap) as u32).to_le_bytes();
                let fixed = [a, b, c, d, outcome as u8, draft.is_cut().into()];
                rest.iter_mut().zip(fixed).for_each(|(byte, value)| *byte = value);
                *tag = Stage::Ended as u8;
            }
        });
        self.checkpoints.is_due = true;
        Ok(())
    }

    /// Closes a job whose result will never come.
    pub(super) fn close_job(&mut self, call: Call) -> Result<(), Error> {
        let text =
            core::str::from_utf8(instructions::closing(Outcome::Interrupted)).unwrap_or_default();
        self.answer_job(call, Output::error(text), Outcome::Interrupted)
    }

    /// Whether the model has answered, and the run only waits for its jobs.
    pub(super) fn is_idle_on_jobs(&self) -> bool {
        !self.index.awaits_reply
            && !self.has_news_for_model()
            && self.jobs().any(|job| job.is_open())
    }

    fn has_news_for_model(&self) -> bool {
        self.has_late_results() || self.buffer.len(Region::Queue) > 0
    }

    /// Answers the model's `wait` calls once there is something to tell or their time is up, and
    /// returns when that is.
    pub(super) fn serve_waits(&mut self) -> Option<u64> {
        let mut earliest = None;
        if !(cfg!(feature = "async-tools") && self.config.has_wait_tool) {
            return None;
        }
        for index in self.unsent() {
            let mut entry = self.entry(index);
            let Some(tool) = entry.tool(self.options()).filter(|tool| tool.is_wait()) else {
                continue;
            };
            if entry.state != State::Ready {
                continue;
            }
            let asked = Value::trusted(entry.input(self.buffer.view()).trim_ascii());
            let limit_ms = self
                .dialect()
                .wait_seconds(tool, asked)
                .map(|seconds| seconds.saturating_mul(1000));
            if !entry.has(flag::HAS_DEADLINE) {
                (entry.flags, entry.clock) = (entry.flags | flag::HAS_DEADLINE, self.now as u32);
                self.update(&entry);
            }
            let waited = (self.now as u32).wrapping_sub(entry.clock).into();
            let left = limit_ms.map(|limit| limit.saturating_sub(waited));
            let text: &[u8] = match left {
                _ if self.has_news_for_model() => b"The wait is over: there is news below.",
                _ if !self.jobs().any(|job| job.is_open()) => b"No call is running.",
                Some(0) => b"The time is up, and no result is ready yet.",
                _ => {
                    let at = left.map(|left| self.now.saturating_add(left));
                    earliest = super::machine::earlier(earliest, at);
                    continue;
                }
            };
            self.close_with(&mut entry, Outcome::Ok, &mut |_, _, out| write::escaped(out, text));
        }
        earliest
    }
}
