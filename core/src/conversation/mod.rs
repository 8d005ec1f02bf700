//! The state machine. [`machine`] holds its transitions; the other modules each hold one job.

#[cfg(feature = "tool-changes")]
mod announce;
mod background;
mod calls;
mod carried;
mod checkpoints;
mod commit;
mod config;
mod draft;
mod edits;
mod events;
mod import;
mod index;
mod instructions;
mod intake;
#[cfg(feature = "alloc")]
mod ledger;
mod limits;
mod machine;
#[cfg(feature = "output")]
mod output;
mod preview;
mod receive;
mod replace;
mod request;
mod restore;
mod results;
mod retry;
mod rewind;
mod say;
mod schedule;
mod snapshot;
mod step;
mod trim;
mod vet;

use core::fmt;

pub use config::Config;
pub use events::Event;
#[cfg(feature = "alloc")]
pub use ledger::{RequestUsage, ToolUsage};
pub(crate) use machine::Claim;
pub use preview::{Path, PathStep};
pub use request::Request;
pub use rewind::Forgotten;
pub use step::{Abort, Attempt, Call, CallInfo, CallState, Mark, Outcome, Step, Stop};

use crate::buffer::{Buffer, Region};
use crate::dialect::Part;
use crate::error::Error;
use crate::ids::Ids;
use crate::json::{Str, Value};
use crate::options::{Dialect, Options};
use crate::records::Note;
use crate::usage::Usage;

/// One conversation with a model, and the loop that drives it.
///
/// It does no I/O and reads no clock. The host asks [`poll`](Self::poll) what to do, does it, and
/// reports back; the [crate's front page](crate) shows the whole loop. The methods fall into five
/// groups:
///
/// | Role | Methods |
/// |---|---|
/// | The user | `say`, `cancel`, `resume`, `approve`, `deny`, `hold`, `reject_output`, `configure`, `charge` |
/// | The network | `request`, `begin`, `feed`, `feed_event`, `end`, `fail` |
/// | The tools | `call`, `answer`, `defer`, `aborted`, `recover` |
/// | Reading | `next_event`, `write_text`, `write_messages`, `pending`, `failure`, `usage` |
/// | Storing and editing | `write_snapshot`, `restore`, `import`, `trim`, `rewind`, `replace_result` |
pub struct Conversation<'a> {
    config: Config<'a>,
    /// Given while a request was in flight.
    next_config: Option<Config<'a>>,
    buffer: Buffer<'a>,
    ids: Ids,
    index: index::Index,
    phase: machine::Phase,
    pub(crate) claim: Claim,
    checkpoints: checkpoints::Checkpoints,
    run: limits::Run,
    flight: receive::Flight,
    calls: calls::Calls,
    news: events::News,
    trouble: Option<retry::Trouble>,
    #[cfg(feature = "alloc")]
    ledger: ledger::Ledger,
    total_usage: Usage,
    context_tokens: u64,
    revision: u64,
    /// The time of the latest poll.
    now: u64,
    jitter: u32,
}

impl<'a> Conversation<'a> {
    /// A conversation whose buffer grows as needed, up to `max_history_bytes`.
    ///
    /// `options` is [`Options`], a reference to them, or a [`Config`].
    #[cfg(feature = "alloc")]
    pub fn new(options: impl TryInto<Config<'a>, Error: Into<Error>>) -> Result<Self, Error> {
        let config = options.try_into().map_err(Into::into)?;
        let buffer = Buffer::growable(config.options().max_history_bytes);
        Ok(Self::assemble(config, buffer))
    }

    /// A conversation that lives in `buffer`, and needs no allocator.
    pub fn with_buffer(
        options: impl TryInto<Config<'a>, Error: Into<Error>>,
        buffer: &'a mut [u8],
    ) -> Result<Self, Error> {
        let config = options.try_into().map_err(Into::into)?;
        let buffer = Buffer::borrowed(buffer, config.options().max_history_bytes);
        Ok(Self::assemble(config, buffer))
    }

    fn assemble(config: Config<'a>, buffer: Buffer<'a>) -> Self {
        Self {
            flight: receive::Flight::new(config.options().dialect, 0),
            config,
            next_config: None,
            buffer,
            ids: Ids::default(),
            index: index::Index::default(),
            phase: machine::Phase::Idle,
            claim: Claim::None,
            checkpoints: checkpoints::Checkpoints::default(),
            run: limits::Run::default(),
            calls: calls::Calls::default(),
            news: events::News::default(),
            trouble: None,
            #[cfg(feature = "alloc")]
            ledger: ledger::Ledger::default(),
            total_usage: Usage::default(),
            context_tokens: 0,
            revision: 0,
            now: 0,
            jitter: 0,
        }
    }

    /// The options in force.
    #[inline]
    pub fn options(&self) -> &Options<'a> {
        self.config.options()
    }

    fn dialect(&self) -> Dialect {
        self.options().dialect
    }

    /// What the whole conversation has used, failed attempts included.
    pub fn usage(&self) -> Usage {
        self.total_usage
    }

    /// What the current or latest run has used, failed attempts included.
    pub fn run_usage(&self) -> Usage {
        self.run.usage
    }

    /// The size of the model's context after its latest reply; zero before one, and after an edit.
    pub fn context_tokens(&self) -> u64 {
        self.context_tokens
    }

    /// A number that grows with every change worth saving, for compare-and-swap in a store.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The bytes of the buffer that are taken.
    pub fn bytes_used(&self) -> usize {
        self.buffer.used()
    }

    /// Hands the text of the latest reply to `each`, in pieces. Only after a stop that
    /// [`is_answer`](Stop::is_answer) is it a finished answer.
    pub fn write_text(&self, mut each: impl FnMut(&str)) {
        self.texts(&mut |text| text.decode(&mut each));
    }

    /// The text of the latest reply; see [`write_text`](Self::write_text).
    #[cfg(feature = "alloc")]
    pub fn text(&self) -> alloc::string::String {
        let mut whole = alloc::string::String::new();
        self.texts(&mut |text| text.push_to(&mut whole));
        whole
    }

    fn texts(&self, each: &mut dyn FnMut(Str)) {
        if self.phase != machine::Phase::InFlight {
            let reply = self.index.shown_reply(self.buffer.view());
            self.dialect().parts(index::message(reply), &mut |_, part| {
                if let Part::Text(text) = part {
                    each(text);
                }
            });
        }
    }

    /// The final answer as JSON, if there is an `output` schema and the answer fits it.
    pub fn output(&self) -> Option<&str> {
        let answer = core::str::from_utf8(self.buffer.get(Region::Answer)).ok();
        answer.filter(|answer| !answer.is_empty())
    }

    /// The provider's own word for why its latest reply ended.
    pub fn stop_reason(&self) -> Str<'_> {
        Str::escaped(self.buffer.note(Note::StopReason))
    }

    /// What else the provider said about that, such as the category of a refusal.
    pub fn stop_details(&self) -> Option<Value<'_>> {
        crate::json::parse(self.buffer.note(Note::StopDetails)).ok()
    }
}

/// Shows none of the conversation's text, which may be private.
impl fmt::Debug for Conversation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Conversation")
            .field("model", &self.options().model)
            .field("phase", &self.phase)
            .field("bytes_used", &self.bytes_used())
            .field("revision", &self.revision)
            .finish_non_exhaustive()
    }
}
