//! Events: what a user interface or a log may want to show. None is needed to drive the loop.
//!
//! No event is stored. Each is read off the buffer when asked for, so unread ones cost nothing.

use super::Conversation;
use super::background::{Stage, jobs};
use super::calls::flag;
use super::preview::{Path, Preview};
use super::step::{CallInfo, Outcome};
use crate::buffer::Region;
use crate::dialect::{CallPart, Shown};
use crate::failure::Failure;
use crate::json::{Str, Value};
use crate::records::Note;
use crate::usage::Usage;

/// Something has happened. Deltas that arrive together are joined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event<'a> {
    /// More of the reply's text.
    Text(Str<'a>),
    /// More of the model's thinking.
    Thinking(Str<'a>),
    /// The model has begun a call.
    CallStart {
        /// The call's id.
        id: Str<'a>,
        /// The tool's name.
        name: Str<'a>,
        /// The toolset; empty for an ordinary tool.
        toolset: Str<'a>,
    },
    /// More of a streamed call's input, for a live preview. It has not been checked.
    /// Needs the feature `input-preview`.
    CallInput {
        /// The call's id.
        id: Str<'a>,
        /// The string, number or literal that has grown.
        path: Path<'a>,
        /// What was added to it.
        text: Str<'a>,
    },
    /// A call's input is whole.
    CallReady(CallInfo<'a>),
    /// A call has been handed out.
    CallRunning(CallInfo<'a>),
    /// A call has its result.
    CallResult {
        /// The call.
        call: CallInfo<'a>,
        /// How it ended.
        status: Outcome,
        /// The bytes of text that the model gets.
        bytes: usize,
        /// From the poll that handed it out to the first poll after its result; zero for a late one.
        duration_ms: u32,
        /// Whether the model gets less than the tool gave.
        cut: bool,
    },
    /// A whole block of any other type, such as a server tool's call or result.
    Block(Value<'a>),
    /// All that the latest attempt has shown is void.
    Discard,
    /// The request will be sent again.
    Retry {
        /// Why.
        failure: Failure<'a>,
        /// Which retry of this request it is, from 1.
        retry: u32,
        /// After how long.
        delay_ms: u32,
    },
    /// A reply has ended.
    TurnEnd {
        /// The provider's own word for why.
        stop_reason: Str<'a>,
        /// What this request used.
        usage: Usage,
    },
}

pub(super) mod news {
    pub const DISCARD: u8 = 1;
    pub const TURN_END: u8 = 1 << 1;
    pub const RETRY: u8 = 1 << 2;
}

/// What the host has not been told.
#[derive(Debug, Default)]
pub(super) struct News {
    raised: u8,
    /// Whether the reader's place in the latest reply still means anything.
    pub has_reply: bool,
    preview: Preview,
    /// The call and flag of the event last lent, which could not be cleared while it was. A job
    /// has no flag.
    told: Option<(super::Call, u16)>,
}

impl News {
    pub fn raise(&mut self, news: u8) {
        self.raised |= news;
    }

    pub fn start_reply(&mut self) {
        self.raised &= news::DISCARD;
        self.has_reply = true;
        self.preview = Preview::default();
    }
}

impl Conversation<'_> {
    /// Lends the next event. Drain it after every input and every poll, or never: events that are
    /// left unread may be lost.
    pub fn next_event(&mut self) -> Option<Event<'_>> {
        self.clear_told();
        let view = self.buffer.view();
        if self.news.raised & news::DISCARD != 0 {
            self.news.raised &= !news::DISCARD;
            return Some(Event::Discard);
        }
        let message = match self.is_in_flight() {
            true => view.tail(Region::History, self.flight.reply.start),
            false => self.index.shown_reply(view),
        };
        let deltas = view.get(Region::Delta);
        while let Some(shown) =
            self.news.has_reply.then(|| self.flight.reader.next_shown(message, deltas)).flatten()
        {
            return Some(match shown {
                Shown::Text(text) => Event::Text(text),
                Shown::Thinking(text) => Event::Thinking(text),
                Shown::Block(block) => Event::Block(block),
                Shown::CallStart(CallPart { id, name, toolset, .. }) => {
                    Event::CallStart { id, name, toolset }
                }
                Shown::Input { id, json, number } => {
                    if self.news.preview.call != number {
                        self.news.preview = Preview::of_call(number);
                    }
                    let added =
                        cfg!(feature = "input-preview").then(|| self.news.preview.next(json));
                    match added.flatten().and_then(|added| json.get(added)) {
                        Some(text) => Event::CallInput {
                            id,
                            path: self.news.preview.path(json),
                            text: Str::escaped(text),
                        },
                        None if self.flight.reader.pass_input(deltas) => continue,
                        None => break,
                    }
                }
            });
        }
        let next = self.news.raised & self.news.raised.wrapping_neg();
        self.news.raised &= !next;
        if next == news::TURN_END {
            let stop_reason = Str::escaped(self.buffer.note(Note::StopReason));
            return Some(Event::TurnEnd { stop_reason, usage: self.flight.reply.usage });
        }
        if next == news::RETRY && self.trouble.is_some() {
            let (retry, delay_ms) = (self.run.retries, self.flight.retry_delay_ms);
            return Some(Event::Retry { failure: self.latest_failure()?, retry, delay_ms });
        }
        if let Some(job) = jobs(view.get(Region::Background)).find(|job| job.stage == Stage::Ended)
        {
            self.news.told = Some((job.call, 0));
            let (status, bytes, cut) = (job.outcome, job.text_bytes as usize, job.is_cut);
            return Some(Event::CallResult {
                call: self.describe_job(job),
                status,
                bytes,
                duration_ms: 0,
                cut,
            });
        }
        let (entry, told) = loop {
            let entry = self.entry(self.calls.untold.clone().next()?);
            let mut flags = [flag::TELL_READY, flag::TELL_RUNNING, flag::TELL_RESULT].into_iter();
            match flags.find(|&flag| entry.has(flag)) {
                Some(flag) => break (entry, flag),
                None => self.calls.untold.start += 1,
            }
        };
        self.news.told = Some((self.handle(entry.index), told));
        let call = self.describe(&entry);
        Some(match told {
            flag::TELL_READY => Event::CallReady(call),
            flag::TELL_RUNNING => Event::CallRunning(call),
            _ => Event::CallResult {
                call,
                status: entry.outcome,
                bytes: entry.text_bytes as usize,
                duration_ms: entry.clock,
                cut: entry.has(flag::CUT),
            },
        })
    }

    fn clear_told(&mut self) {
        let Some((call, told)) = self.news.told.take() else { return };
        let index = call.0.wrapping_sub(self.calls.first) as usize;
        if told == 0 {
            self.set_stage(call, Stage::Told);
        } else if index < self.calls.len {
            let mut entry = self.entry(index);
            entry.flags &= !told;
            self.update(&entry);
        }
    }
}
