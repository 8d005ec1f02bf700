//! Errors: the host asked for something that cannot be done, and nothing has changed.
//!
//! What goes wrong with the provider or the network is no `Error`. It ends the run with a
//! [`Failure`](crate::Failure).

use core::fmt;
use core::num::NonZeroU64;

use crate::buffer::Full;
use crate::json;
use crate::names::named_enum;

named_enum! {
    /// The stable code of an [`Error`].
    pub enum ErrorCode {
        /// An option is missing, malformed or not allowed.
        BadOption = "bad_option",
        /// A message or result holds content that the API would refuse.
        BadContent = "bad_content",
        /// A history to start from breaks the API's rules.
        BadHistory = "bad_history",
        /// A snapshot is damaged, cut short, or no snapshot.
        BadSnapshot = "bad_snapshot",
        /// A snapshot comes from a newer release.
        NewerSnapshot = "newer_snapshot",
        /// The buffer is too small.
        OutOfSpace = "out_of_space",
        /// No open call has this handle or id.
        UnknownCall = "unknown_call",
        /// The call already has its result.
        AlreadyAnswered = "already_answered",
        /// No message has this mark.
        UnknownMark = "unknown_mark",
        /// This input makes no sense at this point.
        WrongOrder = "wrong_order",
        /// A request or a tool is under way.
        Busy = "busy",
        /// There is nothing to continue without a new message.
        NeedsMessage = "needs_message",
    }
}

/// The texts stand apart from the causes, so that firmware that prints none does not link them.
macro_rules! causes {
    ($($code:ident { $($cause:ident: $text:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(dead_code, reason = "some causes arise only with optional features")]
        pub(crate) enum Cause {
            $($($cause,)*)*
        }

        impl Cause {
            const ALL: &[Self] = &[$($(Self::$cause,)*)*];

            const fn code(self) -> ErrorCode {
                match self {
                    $($(Self::$cause)|* => ErrorCode::$code,)*
                }
            }

            const fn text(self) -> &'static str {
                match self {
                    $($(Self::$cause => $text,)*)*
                }
            }
        }
    };
}

causes! {
    BadOption {
        OptionEmpty: "must not be empty or zero",
        OptionTooLarge: "is too large: the most is 1,000 for `max_depth` and 1 GiB for the history",
        OptionNotObject: "must be a JSON object",
        OptionNotHeader: "may hold only visible ASCII characters, since it is sent as a header",
        OptionNotBuilt: "needs a cargo feature that this build leaves out",
        OptionNotInDialect: "has no counterpart in this dialect or on this platform: leave it out",
        OptionConflict: "cannot be on now: `compaction` rules out `async_tools`, and `threads` rules \
            out `resumption`",
        NeedsOwnedOptions: "with borrowed options, list each extension's beta in `betas` and the \
            `wait` tool in `tools` yourself; `platform` needs owned options",
        ToolNotBuilt: "this tool needs the cargo feature `toolsets` or `eager`, which this build \
            leaves out",
        NeedsCompaction: "`compact` needs the `compaction` option",
        NeedsWaitTool: "this history has results that say `running`, so `async_tools` must stay on",
        NeedsToolChanges: "this history has tool changes, so `tool_changes` must stay on",
        ToolNotInDialect: "Chat Completions has no built-in tools or toolsets: give a schema",
        BackgroundTool: "`background` cannot be combined with `exclusive`, `eager` or `timeout_ms`",
        BadSystem: "`system` must be text or a list of text blocks, none of them blank",
        OwnedParam: "cannot be set in `params`, since the loop manages it: use its own option",
        NeedsPrices: "`cost_budget` needs `prices`: none are bundled",
        BadToolName: "a tool's name is 1 to 128 letters, digits, `_` or `-`, in Chat Completions \
            at most 64: rename it",
        DuplicateTool: "two tools have the same name: rename one",
        BadToolSchema: "`input_schema` must be a JSON object with \"type\": \"object\", and no \
            `oneOf`, `anyOf` or `allOf` at its root: move them under a property",
        BadToolExtra: "a tool's extra fields must be a JSON object that repeats none of `name`, \
            `description`, `input_schema` and `strict`",
        BadDefinition: "a tool's definition must be a JSON object with a `name`, or a toolset",
        NeedsHandler: "this tool runs on the client, so it needs a handler: it is no server tool",
        EagerTool: "`eager` needs `idempotent`, since the reply may yet be discarded",
        BadToolChoice: "`tool_choice` must name a tool in `tools` that is no toolset, and `any` needs a tool",
        OptionMarks: "the API takes at most 4 cache marks, those for 1h before those for 5m",
        OtherDialect: "`dialect` cannot change once a conversation has started",
    }
    BadContent {
        PartsNotBuilt: "content other than one text needs the cargo feature `rich-content`",
        EmptyMessage: "a message needs text that is not blank, or other content",
        BadBlock: "a content block must be a JSON object with a `type` and the fields of that type",
        MisplacedBlock: "this type of content block cannot stand here",
        BadMediaType: "an image must be JPEG, PNG, GIF or WebP, and a document PDF or UTF-8 text",
        MediaMismatch: "the data is empty or does not match its media type",
        NotBase64: "`data` must be standard base64, padded, with no line breaks or `data:` prefix",
        ImageTooLarge: "an image may take at most 10 MB in base64 and, for Anthropic, 8,000 pixels a \
            side: scale it down",
        BadBrowserState: "`browser_state` needs `tabs`: at most 100, with unique ids, one of them \
            active, and no control characters; and at most 200 `state_changes`",
        NeedsBrowserState: "a tab action that succeeds must return one `browser_state`, for \
            `new_tab` with one `tab_opened` change",
        UnknownReference: "a `tool_reference` must name a tool in the `tools` of this turn",
        ContentMarks: "the API takes at most 4 cache marks, those for 1h before those for 5m: \
            leave this one out, or set none and let `cache` place them",
        CannotRun: "only a direct call to a custom tool can be `running`, and only with the \
            `async_tools` option",
    }
    BadHistory {
        BadMessage: "each message must be an object with a role and content: try `repair`",
        Unpaired: "calls and results do not pair up, or an id is used twice: try `repair`",
    }
    BadSnapshot {
        NoSnapshot: "these bytes are not a toolturn snapshot",
        Damaged: "the snapshot is damaged or cut short: restore an earlier one",
        Inconsistent: "the snapshot contradicts itself: restore an earlier one",
    }
    NewerSnapshot {
        Newer: "the snapshot needs a newer release of toolturn, or a feature left out of this one",
    }
    OutOfSpace {
        Full: "the conversation is full: `trim` it, or give it a larger buffer or \
            `max_history_bytes`",
    }
    UnknownCall {
        UnknownCall: "no such call is open: `pending` lists those that are",
    }
    AlreadyAnswered {
        AlreadyAnswered: "this call already has its result: `replace_result` changes one",
    }
    UnknownMark {
        UnknownMark: "no message has this mark: it was trimmed or rewound away",
    }
    WrongOrder {
        NotBegun: "call `begin` with the response's status before `feed` or `end`",
        BegunTwice: "`begin` was already called for this attempt",
        NotStarted: "this call has not been handed out: wait until `poll` gives it",
        NotHeld: "this call is not waiting for a decision",
        NoOutput: "the run has not stopped with an `output`",
        NoCheckpoint: "no checkpoint is waiting to be saved",
        NotEmpty: "a history can only be loaded into an empty conversation",
    }
    Busy {
        Busy: "a request or a tool is under way: wait for the run to stop, or `cancel` it",
        InUse: "another run is using this conversation: wait for it, or steer it with `say`",
    }
    NeedsMessage {
        NeedsMessage: "there is nothing to continue: the conversation needs a message",
    }
}

/// The options that an error can be about, and the `params` that the loop manages.
#[rustfmt::skip]
const OPTIONS: &[&str] = &[
    "model", "max_turns", "max_repeats", "max_concurrency", "max_depth", "max_history_bytes",
    "betas", "api_version", "dialect", "output", "params", "platform", "async_tools",
    "tool_changes", "compaction", "resumption", "threads", "max_tokens", "messages", "system",
    "tools", "tool_choice", "stream", "thread", "fallback_credit_token", "n", "parallel_tool_calls",
    "functions", "function_call",
];

/// What the number of an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Detail {
    Nothing,
    Message,
    BytesNeeded,
    /// The offset of a fault in JSON.
    Syntax,
    Cut,
    TooDeep,
}

/// The host asked for something that cannot be done. The conversation is as it was.
// One word travels in registers, where a struct is copied at every `?` and costs flash. From the
// lowest bit: the cause counted from 1, the detail, the place, and the number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Error(NonZeroU64);

const DETAIL: u32 = 8;
/// An option, counted from 1, or a tool, counted from -1.
const PLACE: u32 = 16;
const NUMBER: u32 = 32;

impl Error {
    /// The stable code.
    pub fn code(&self) -> ErrorCode {
        self.cause().code()
    }

    /// What is wrong and how to mend it. `Display` adds the place.
    pub fn text(&self) -> &'static str {
        self.cause().text()
    }

    /// For `out_of_space`, a size of buffer that this input needs at least.
    pub fn needed(&self) -> Option<usize> {
        self.number(Detail::BytesNeeded)
    }

    /// The option that [`text`](Self::text) speaks of.
    pub fn option(&self) -> Option<&'static str> {
        OPTIONS.get(usize::try_from(self.place()).ok()?.checked_sub(1)?).copied()
    }

    /// For a bad tool, its index in `tools`.
    pub fn tool(&self) -> Option<usize> {
        usize::try_from(!self.place()).ok()
    }

    fn cause(self) -> Cause {
        Cause::ALL[usize::from(self.0.get() as u8) - 1]
    }

    fn place(self) -> i16 {
        (self.0.get() >> PLACE) as i16
    }

    fn number(self, detail: Detail) -> Option<usize> {
        ((self.0.get() >> DETAIL) as u8 == detail as u8)
            .then_some((self.0.get() >> NUMBER) as usize)
    }

    fn json(self) -> Option<json::Error> {
        use json::ErrorKind::{Cut, Syntax, TooDeep};
        [(Detail::Syntax, Syntax), (Detail::Cut, Cut), (Detail::TooDeep, TooDeep)]
            .iter()
            .find_map(|&(detail, kind)| Some(json::Error { kind, offset: self.number(detail)? }))
    }

    pub(crate) fn in_tool(self, index: usize) -> Self {
        self.at(i16::try_from(index).map_or(0, |index| !index))
    }

    pub(crate) fn in_option(self, option: &str) -> Self {
        let index = OPTIONS.iter().position(|&known| known == option);
        debug_assert!(index.is_some(), "`{option}` is not listed");
        self.at(index.map_or(0, |index| index as i16 + 1))
    }

    pub(crate) fn in_message(self, index: usize) -> Self {
        self.with(Detail::Message, index)
    }

    fn at(self, place: i16) -> Self {
        debug_assert_eq!(self.place(), 0);
        Self(self.0 | u64::from(place as u16) << PLACE)
    }

    fn with(self, detail: Detail, number: usize) -> Self {
        debug_assert!(self.number(Detail::Nothing).is_some());
        let number = u64::from(u32::try_from(number).unwrap_or(u32::MAX));
        Self(self.0 | (detail as u64) << DETAIL | number << NUMBER)
    }
}

impl Cause {
    pub(crate) const fn error(self) -> Error {
        Error(NonZeroU64::MIN.saturating_add(self as u64))
    }

    /// Fails with this cause unless `holds`.
    pub(crate) const fn unless(self, holds: bool) -> Result<(), Error> {
        if holds { Ok(()) } else { Err(self.error()) }
    }

    /// Parses the host's JSON, failing with this cause unless it is of this kind.
    pub(crate) fn parse(self, text: &[u8], kind: json::Kind) -> Result<json::Value<'_>, Error> {
        let value = json::parse(text).map_err(|why| {
            let detail = match why.kind {
                json::ErrorKind::Syntax => Detail::Syntax,
                json::ErrorKind::Cut => Detail::Cut,
                json::ErrorKind::TooDeep => Detail::TooDeep,
            };
            self.error().with(detail, why.offset)
        })?;
        self.unless(value.kind() == kind).map(|()| value)
    }
}

impl From<Full> for Error {
    fn from(full: Full) -> Self {
        Cause::Full.error().with(Detail::BytesNeeded, full.needed())
    }
}

impl From<core::convert::Infallible> for Error {
    fn from(never: core::convert::Infallible) -> Self {
        match never {}
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(option) = self.option() {
            write!(f, "`{option}` ")?;
        } else if let Some(index) = self.tool() {
            write!(f, "tools.{index}: ")?;
        } else if let Some(index) = self.number(Detail::Message) {
            write!(f, "messages.{index}: ")?;
        } else if let Some(needed) = self.needed() {
            write!(f, "{needed} bytes are needed; ")?;
        }
        f.write_str(self.text())?;
        self.json().map_or(Ok(()), |json| write!(f, " (invalid JSON: {json})"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {self}", self.code())
    }
}

impl core::error::Error for Error {}
