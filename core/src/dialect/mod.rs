//! The seam between the machine and the wire formats.
//!
//! A dialect writes requests and results, and reads replies and stored messages into the neutral
//! facts of this module. No wire field name is known on the other side.

mod anthropic;
pub(crate) mod errors;
pub(crate) mod marks;
#[cfg(feature = "openai-chat")]
mod openai_chat;
mod reply;
mod shared;

#[cfg(feature = "tool-changes")]
pub(crate) use anthropic::tool_changes;
pub(crate) use reply::{Ending, Fault, Flaw, Reply, Shown, Staging};
use shared::{check_custom_tool, check_params, write_user_with};

use crate::buffer::Buffer;
use crate::content::cut::Cutter;
use crate::content::{Body, Content, Status};
use crate::error::Error;
use crate::json::{Sink, Str, Value, write};
use crate::options::{Dialect, Options, Tool, ToolChoice};
use crate::sse::Variable;
use marks::Marks;

/// Stands in a stored prefix where the cache mark goes. Valid JSON never holds it.
pub(crate) const MARK_SLOT: u8 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Something that the user said.
    User,
    /// The results of calls.
    Results,
    Assistant,
    System,
    Invalid,
}

/// What a piece of a stored message means to the loop.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Part<'a> {
    Text(Str<'a>),
    Thinking(Str<'a>),
    Call(CallPart<'a>),
    Result { id: Str<'a>, is_running: bool },
    ServerCall { id: Str<'a> },
    ServerResult,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct CallPart<'a> {
    pub id: Str<'a>,
    pub name: Str<'a>,
    /// Empty for an ordinary tool.
    pub toolset: Str<'a>,
    /// An object, or a string that holds one.
    pub input: Value<'a>,
    /// Whether code on the server made the call, and not the model itself.
    pub from_code: bool,
}

/// What varies from one request to the next, beside the history.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Head<'a> {
    pub options: &'a Options<'a>,
    /// `None` when the request has no tools.
    pub choice: Option<&'a ToolChoice<'a>>,
    /// The records of [`Region::Carried`](crate::buffer::Region::Carried).
    pub carried: &'a [u8],
    pub place_marks: bool,
    pub continues_thread: bool,
    pub resumes: bool,
    pub compacts: bool,
}

/// The call that a result answers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target<'a> {
    pub id: &'a [u8],
    pub toolset: &'a [u8],
    pub status: Status,
}

/// The bytes that turn staged results and attachments into messages.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    /// Takes the place of the first result's comma.
    pub open: &'static [u8],
    pub before_attachments: &'static [u8],
    pub close: &'static [u8],
}

impl Frame {
    /// Room that any frame fits in.
    pub const ROOM: usize = 128;
}

/// Calls the function of this name in the dialect's own module.
macro_rules! dispatch {
    ($($(#[$doc:meta])* fn $name:ident $(<$life:lifetime>)?
        ($($arg:ident: $type:ty),*) $(-> $output:ty)?;)*) => {
        impl Dialect {
            $($(#[$doc])* pub(crate) fn $name $(<$life>)? (self, $($arg: $type),*) $(-> $output)? {
                match self {
                    #[cfg(feature = "openai-chat")]
                    Self::OpenaiChat => openai_chat::$name($($arg),*),
                    // Options that name a dialect that is not built are refused.
                    _ => anthropic::$name($($arg),*),
                }
            })*
        }
    };
}

dispatch! {
    /// Checks what only this dialect can, and counts the host's cache marks in the prefix.
    fn check_options(options: &Options) -> Result<Marks, Error>;
    fn path() -> &'static str;
    fn headers<'a>(options: &'a Options) -> [(&'static str, &'a str); 2];
    /// The start of the body, up to the prefix.
    fn write_head(head: &Head, out: &mut dyn Sink);
    /// Tools and system prompt, up to where the first message starts.
    fn write_prefix(options: &Options, mark: &[u8], out: &mut dyn Sink);
    fn prefix_has_tools(prefix: &[u8]) -> bool;
    /// What goes in the [`MARK_SLOT`].
    fn prefix_mark() -> &'static [u8];
    /// A user message, after a comma.
    fn write_user(body: Body, out: &mut dyn Sink);
    /// A user message of the escaped text that `text` writes, after a comma.
    #[cfg_attr(not(feature = "output"), expect(dead_code))]
    fn write_user_text(text: write::Fill, out: &mut dyn Sink);
    /// One block of a user message or, with a cutter, of a result.
    fn write_content(part: Content, cutter: Option<&mut Cutter>, out: &mut dyn Sink);
    /// A result, after a comma. `content` writes the inside of a string, or of a list if `is_list`.
    fn write_result(target: &Target, content: Option<write::Fill>, is_list: bool,
        out: &mut dyn Sink);
    /// How many bytes of a result come before its id.
    fn result_id_offset() -> usize;
    fn takes_media_in_results() -> bool;
    fn results_frame(has_attachments: bool) -> Frame;
    fn role(message: Value) -> Role;
    /// Visits the parts of a message, with the JSON of each.
    fn parts<'a>(message: Value<'a>, each: &mut dyn FnMut(Value<'a>, Part<'a>));
    /// What one item of a message means, or one staged result.
    fn part<'a>(item: Value<'a>) -> Part<'a>;
    /// A result's content, if that is plain text.
    fn result_text<'a>(result: Value<'a>) -> Str<'a>;
    fn marks_in(message: Value) -> Marks;
    /// Erases the thinking that is bound to what came before; says whether anything is left.
    fn erase_thinking(message: &mut [u8]) -> bool;
}

/// What only the Messages API has. Options that ask for it in another dialect are refused.
impl Dialect {
    #[cfg(feature = "alloc")]
    pub(crate) fn platform_path(self, options: &Options) -> Option<alloc::string::String> {
        anthropic::platform_path(options)
    }

    /// The most pixels that a side of an image may have.
    pub(crate) fn max_image_side(self) -> u32 {
        if self == Self::Anthropic { crate::content::media::MAX_SIDE } else { u32::MAX }
    }

    /// How long a `wait` call may last.
    pub(crate) fn wait_seconds(self, tool: &Tool, input: Value) -> Option<u64> {
        anthropic::wait_seconds(tool, input)
    }

    /// In stored messages or results, puts spaces in the place of references to tools that
    /// `prefix` has and `options` lack. No byte moves.
    pub(crate) fn blank_lost_references(self, stored: &mut [u8], prefix: &[u8], options: &Options) {
        if cfg!(feature = "rich-content") && self == Self::Anthropic {
            anthropic::blank_references(stored, &|reference| {
                let name = reference.at("tool_name");
                anthropic::resolves(prefix, reference)
                    && !options.tools.iter().any(|tool| name.is(tool.name()))
            });
        }
    }

    /// Whether a prefix defines the tool that a reference names.
    pub(crate) fn resolves(self, prefix: &[u8], reference: Value) -> bool {
        self != Self::Anthropic || anthropic::resolves(prefix, reference)
    }

    pub(crate) fn prefix_has_wait_tool(self, prefix: &[u8]) -> bool {
        anthropic::prefix_has_wait_tool(prefix)
    }
}

/// Turns a response into an assistant message at the end of the history.
#[derive(Debug)]
pub(crate) enum Reader {
    Anthropic(anthropic::Reader),
    #[cfg(feature = "openai-chat")]
    OpenaiChat(openai_chat::Reader),
}

macro_rules! with_reader {
    ($self:ident, $reader:ident => $call:expr) => {
        match $self {
            Self::Anthropic($reader) => $call,
            #[cfg(feature = "openai-chat")]
            Self::OpenaiChat($reader) => $call,
        }
    };
}

impl Reader {
    pub fn new(dialect: Dialect) -> Self {
        match dialect {
            #[cfg(feature = "openai-chat")]
            Dialect::OpenaiChat => Self::OpenaiChat(openai_chat::Reader::default()),
            _ => Self::Anthropic(anthropic::Reader::default()),
        }
    }

    /// Starts the reply with the blocks of one that the server is going on with.
    pub fn seed(&mut self, staging: &mut Staging, message: Value) -> Result<(), Fault> {
        with_reader!(self, reader => reader.seed(staging, message))
    }

    /// Moves past a [`Shown::Input`] that has nothing new, and says whether more may follow.
    pub fn pass_input(&mut self, delta: &[u8]) -> bool {
        with_reader!(self, reader => reader.pass_input(delta))
    }

    /// Takes one event of a stream. For a plain delta, says which of its bytes vary.
    pub fn event<'a>(
        &mut self,
        staging: &mut Staging,
        event: &'a [u8],
    ) -> Result<Option<Variable<'a>>, Fault> {
        with_reader!(self, reader => reader.event(staging, event))
    }

    /// Takes a whole reply that was not streamed.
    pub fn body(&mut self, staging: &mut Staging, body: &[u8]) -> Result<(), Fault> {
        with_reader!(self, reader => reader.body(staging, body))
    }

    /// Makes a whole message of what has come, whether or not the reply is complete.
    pub fn finish(&mut self, staging: &mut Staging) -> Result<(), Fault> {
        with_reader!(self, reader => reader.finish(staging))
    }

    /// Leaves out of the finished message what the protocol forbids sending back, or all of it if
    /// nothing is left. `open_server_calls` are those of earlier messages.
    pub fn tidy(&self, buffer: &mut Buffer, reply: &Reply, open_server_calls: usize) {
        with_reader!(self, reader => reader.tidy(buffer, reply, open_server_calls));
    }

    /// How far the reply has got, as a number that changes when there is more to show.
    pub fn progress(&self, delta: &[u8]) -> usize {
        with_reader!(self, reader => reader.progress(delta))
    }

    /// The next piece of the reply that the host has not seen.
    pub fn next_shown<'a>(&mut self, message: &'a [u8], delta: &'a [u8]) -> Option<Shown<'a>> {
        with_reader!(self, reader => reader.next_shown(message, delta))
    }
}
