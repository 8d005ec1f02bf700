//! What a host puts into a message or a result, checked as it enters.

pub(crate) mod browser;
pub(crate) mod cut;
pub(crate) mod media;

use self::cut::Passage;
use crate::error::{Cause, Error};
use crate::json::string::is_space;
use crate::json::{Kind, Value};
use crate::names::named_enum;

/// One part of a message or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content<'a> {
    /// Text. It stays text, whatever it looks like.
    Text(&'a str),
    /// A JPEG, PNG, GIF or WebP image.
    Image {
        /// Such as `image/png`.
        media_type: &'a str,
        /// The file's bytes.
        data: &'a [u8],
    },
    /// A PDF, or plain text that the model can cite.
    Document {
        /// `application/pdf` or `text/plain`.
        media_type: &'a str,
        /// The file's bytes.
        data: &'a [u8],
        /// Shown to the model, unless empty.
        title: &'a str,
    },
    /// A passage that the model can cite.
    SearchResult {
        /// A URL or another name for where it came from.
        source: &'a str,
        /// Its title.
        title: &'a str,
        /// The passage.
        text: &'a str,
    },
    /// Any block of the Messages API as JSON: a `browser_state`, an image by URL, text with a
    /// cache mark, a type newer than this release.
    Block(&'a str),
}

/// The kinds of content that the protocol has rules for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// Text with nothing in it, which the API refuses.
    Blank,
    Text,
    Image,
    BrowserState,
    ToolReference,
    Other,
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.chars().all(is_space)
}

impl<'a> Content<'a> {
    /// Refuses what the API would, with images up to `max_side` pixels. Every other method takes this as done.
    pub(crate) fn check(self, max_side: u32) -> Result<(), Error> {
        match self {
            Self::Text(_) | Self::SearchResult { .. } => Ok(()),
            Self::Document { media_type: media::PLAIN_TEXT, data, .. } => media::check_text(data),
            Self::Image { media_type, data } | Self::Document { media_type, data, .. } => {
                media::File::new(media_type, data)
                    .check(matches!(self, Self::Image { .. }), max_side)
            }
            Self::Block(json) => {
                check_block(Cause::BadBlock.parse(json.as_bytes(), Kind::Object)?, max_side)
            }
        }
    }

    pub(crate) fn block(self) -> Value<'a> {
        match self {
            Self::Block(json) => Value::of_text(json),
            _ => Value::NULL,
        }
    }

    pub(crate) fn class(self) -> Class {
        match self {
            Self::Text(text) | Self::SearchResult { text, .. } if is_blank(text) => Class::Blank,
            Self::Text(_) => Class::Text,
            Self::Image { .. } => Class::Image,
            Self::Document { .. } | Self::SearchResult { .. } => Class::Other,
            Self::Block(_) => {
                let [kind, text] = self.block().pick(&["type", "text"]);
                match kind.word() {
                    "text" if text.text().is_blank() => Class::Blank,
                    "text" => Class::Text,
                    "image" => Class::Image,
                    "browser_state" => Class::BrowserState,
                    "tool_reference" => Class::ToolReference,
                    _ => Class::Other,
                }
            }
        }
    }
}

fn check_block(block: Value, max_side: u32) -> Result<(), Error> {
    let [kind, text, source, content, citations] =
        block.pick(&["type", "text", "source", "content", "citations"]);
    let is_text = |block: Value| block.is_type("text") && !block.text_at("text").is_blank();
    let kind = kind.text().as_plain().unwrap_or_default();
    match kind {
        "" => Err(Cause::BadBlock.error()),
        "text" => {
            Cause::BadBlock.unless(text.kind() == Kind::String && citations.items().count() == 0)
        }
        "image" | "document" => media::check_source(source, kind == "image", max_side),
        "search_result" => {
            Cause::BadBlock.unless(content.items().count() > 0 && content.items().all(is_text))
        }
        "browser_state" => Cause::BadBrowserState.unless(browser::flaw(block).is_none()),
        _ => {
            let from_assistant = ["tool_use", "tool_result", "thinking", "compaction", "fallback"];
            Cause::MisplacedBlock.unless(!from_assistant.iter().any(|end| kind.ends_with(end)))
        }
    }
}

/// The content of a message or a result: text, or a list of [`Content`]. Make one with `.into()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Body<'a> {
    /// Only text.
    Text(&'a str),
    /// Only text, in which what is not UTF-8 becomes U+FFFD. Needs the feature `rich-content`.
    Lossy(&'a [u8]),
    /// Any number of parts. Needs the feature `rich-content`.
    Parts(&'a [Content<'a>]),
}

impl<'a> Body<'a> {
    /// Refuses parts in a build that has no code for them.
    pub(crate) fn check_built(self) -> Result<(), Error> {
        Cause::PartsNotBuilt.unless(cfg!(feature = "rich-content") || matches!(self, Self::Text(_)))
    }

    /// The text, if that is all there is, and it is not blank.
    pub(crate) fn passage(self) -> Option<Passage<'a>> {
        let text = match self {
            Self::Text(text) => text,
            Self::Lossy(bytes) if cfg!(feature = "rich-content") => match str::from_utf8(bytes) {
                Ok(text) => text,
                Err(_) => return Some(Passage::Lossy(bytes)),
            },
            _ => return None,
        };
        (!is_blank(text)).then_some(Passage::Plain(text))
    }

    /// Constantly empty without `rich-content`, so that the code for parts is not linked.
    pub(crate) fn parts(self) -> &'a [Content<'a>] {
        match self {
            Self::Parts(parts) if cfg!(feature = "rich-content") => parts,
            _ => &[],
        }
    }
}

impl<'a> From<&'a str> for Body<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

#[cfg(feature = "alloc")]
impl<'a> From<&'a alloc::string::String> for Body<'a> {
    fn from(text: &'a alloc::string::String) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<&'a [Content<'a>]> for Body<'a> {
    fn from(parts: &'a [Content<'a>]) -> Self {
        Self::Parts(parts)
    }
}

impl<'a, const N: usize> From<&'a [Content<'a>; N]> for Body<'a> {
    fn from(parts: &'a [Content<'a>; N]) -> Self {
        Self::Parts(parts)
    }
}

named_enum! {
    /// How a call went, as its tool sees it.
    pub enum Status {
        /// It succeeded.
        Ok = "ok",
        /// It failed.
        Error = "error",
        /// It goes on, and a later result will end it.
        Running = "running",
    }
}

/// A tool's result. Text and lists of [`Content`] convert into a successful one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output<'a> {
    /// What the model reads.
    pub body: Body<'a>,
    /// How the call went.
    pub status: Status,
}

impl<'a> Output<'a> {
    /// Success, with nothing to say.
    pub const EMPTY: Self = Self { body: Body::Text(""), status: Status::Ok };

    /// A result with any status.
    pub fn new(body: impl Into<Body<'a>>, status: Status) -> Self {
        Self { body: body.into(), status }
    }

    /// A failure. Say what the model should do differently.
    pub fn error(body: impl Into<Body<'a>>) -> Self {
        Self::new(body, Status::Error)
    }
}

impl<'a, T: Into<Body<'a>>> From<T> for Output<'a> {
    fn from(body: T) -> Self {
        Self::new(body, Status::Ok)
    }
}
