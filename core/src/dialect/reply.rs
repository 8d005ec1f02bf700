//! What every dialect's reader finds out about a reply.

use core::ops::Range;

use super::CallPart;
use crate::buffer::{Buffer, Full, Region};
use crate::failure::FailureKind;
use crate::ids::{FreshId, Ids, Seen};
use crate::json::{self, Str, Value, write};
use crate::records::Note;
use crate::usage::Usage;

/// Why the model stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Ending {
    Answer,
    StopSequence,
    Calls,
    /// The server wants the same conversation sent again, with this reply added.
    Pause,
    MaxTokens,
    ContextWindow,
    /// The server ran out of time.
    Timeout,
    Refusal,
    SchemaFailure,
    #[default]
    Unknown,
}

impl Ending {
    /// Whether the reply broke off, perhaps in the middle of a block.
    pub fn is_cut(self) -> bool {
        matches!(self, Self::MaxTokens | Self::ContextWindow | Self::Timeout)
    }
}

/// Why an attempt is void.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// The notes hold whatever else is known.
    Kind(FailureKind),
    /// The server broke the protocol in this way.
    Malformed(Flaw),
    Json(json::ErrorKind),
    Full(Full),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "openai-chat"), allow(dead_code))]
pub(crate) enum Flaw {
    NotAMessage,
    NotACompletion,
    OutOfOrder,
    NamelessCall,
    SharedId,
    TooManyServerCalls,
    TooOdd,
}

impl Flaw {
    pub fn text(self) -> &'static str {
        match self {
            Self::NotAMessage => "not a message",
            Self::NotACompletion => "not a completion",
            Self::OutOfOrder => "stream events out of order",
            Self::NamelessCall => "a call names no function",
            Self::SharedId => "two calls share an id",
            Self::TooManyServerCalls => "over 1,000 server calls",
            Self::TooOdd => "over 255 irregular parts",
        }
    }
}

impl From<Full> for Fault {
    fn from(full: Full) -> Self {
        Self::Full(full)
    }
}

impl From<json::Error> for Fault {
    fn from(error: json::Error) -> Self {
        Self::Json(error.kind)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Reply {
    /// Where the reply starts in the history.
    pub start: usize,
    /// Whether the next request may need its id.
    pub wants_id: bool,
    pub ending: Ending,
    pub usage: Usage,
    pub written_for_1h: u64,
    /// The size of the context, where that is not the whole of `usage`.
    pub context_tokens: Option<u64>,
    /// Whether the server said that the reply is whole.
    pub is_complete: bool,
    /// The calls of the conversation before it. Made-up ids count on from these, so that none comes
    /// back after a trim.
    pub earlier_calls: usize,
    /// The client calls so far.
    pub calls: usize,
    /// Where the last of them lies in the history, once it is whole and may start early.
    pub closed_call: Option<Range<usize>>,
    /// Whether calls were taken back, so that none may start early.
    pub has_void_calls: bool,
    pub has_server_calls: bool,
    /// Whether it opens with a summary of the history.
    pub has_summary: bool,
    /// Whether it differs from what the server wrote, or comes from a model that keeps no thread.
    pub is_altered: bool,
    /// Whether the reply was moved out of the history, to be read but not sent.
    pub is_set_aside: bool,
    /// See [`count_oddity`](Self::count_oddity).
    pub oddities: u8,
}

impl Reply {
    /// Counts something that sound replies hardly have, and that costs a pass over all the reply so
    /// far. A limit on those keeps the time linear.
    pub fn count_oddity(&mut self) -> Result<(), Fault> {
        self.oddities = self.oddities.checked_add(1).ok_or(TOO_ODD)?;
        Ok(())
    }
}

pub(super) const TOO_ODD: Fault = Fault::Malformed(Flaw::TooOdd);

/// All that a reader works on.
pub(crate) struct Staging<'a, 'b> {
    pub buffer: &'a mut Buffer<'b>,
    pub ids: &'a mut Ids,
    pub reply: &'a mut Reply,
    pub max_depth: usize,
}

impl Staging<'_, '_> {
    /// Checks an event or a body, and picks its members.
    pub fn parse<'j, const N: usize>(
        &self,
        text: &'j [u8],
        keys: &[&str; N],
    ) -> Result<(Value<'j>, [Value<'j>; N]), Fault> {
        let mut values = [Value::NULL; N];
        Ok((json::scan::parse_and_pick(text, self.max_depth, keys, &mut values)?, values))
    }

    /// Registers the id of a client's or the server's call, and says whether it is a new one.
    pub fn note_id(&mut self, id: Str) -> Result<bool, Fault> {
        match if id.is_empty() { Seen::Earlier } else { self.ids.add(self.buffer, id.raw())? } {
            Seen::InThisReply => Err(Fault::Malformed(Flaw::SharedId)),
            seen => Ok(seen == Seen::Never),
        }
    }

    /// Registers a call's id, and gives another if it is missing, illegal or from an earlier turn.
    pub fn admit_id(&mut self, id: Str, is_legal: bool) -> Result<Option<FreshId>, Fault> {
        self.reply.calls += 1;
        match self.note_id(id)? {
            true if is_legal => Ok(None),
            _ => {
                self.reply.is_altered = true;
                Ok(Some(self.ids.fresh(self.buffer, self.reply.earlier_calls + self.reply.calls)?))
            }
        }
    }

    pub fn set_ending(&mut self, ending: Ending, reason: Str) -> Result<(), Fault> {
        self.reply.ending = ending;
        match self.buffer.note(Note::StopReason) {
            old if old == reason.raw() => return Ok(()),
            [] => {}
            _ => self.reply.count_oddity()?,
        }
        Ok(self.buffer.set_note(Note::StopReason, reason.raw())?)
    }
}

/// Writes the note that keeps a call from running: its input was not a JSON object.
pub(crate) fn write_rejected(out: &mut dyn json::Sink, id: &[u8], input: &[u8]) {
    const QUOTED: usize = 1000;
    crate::records::put(out, Note::Rejected as u8, &mut |out| {
        out.put(id);
        out.put(b"\"");
        out.put(input.get(..QUOTED).unwrap_or(input));
    });
}

/// A piece of a reply for the host to show.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shown<'a> {
    Text(Str<'a>),
    Thinking(Str<'a>),
    CallStart(CallPart<'a>),
    /// All of a call's input so far, and a number above zero that no other call of the reply has.
    Input {
        id: Str<'a>,
        json: &'a [u8],
        number: usize,
    },
    Block(Value<'a>),
}

/// Replaces invalid UTF-8 and lone surrogates from `start` on.
pub(super) fn clean_history(buffer: &mut Buffer, start: usize) -> Result<(), Full> {
    let end = buffer.len(Region::History);
    if !write::is_clean(buffer.view().tail(Region::History, start)) {
        buffer.write(Region::History, &mut |view, out| {
            write::clean(out, view.tail(Region::History, start));
        })?;
        buffer.remove(Region::History, start..end);
    }
    Ok(())
}
