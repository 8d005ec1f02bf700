//! Why an input is no history at all.

use alloc::string::String;
use core::fmt;

/// The input cannot be read as a list of messages or a request body.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Error {
    /// There is nothing but white space.
    Empty,
    /// The text is UTF-16 or UTF-32.
    Utf16,
    /// The byte at `offset` is not UTF-8.
    NotUtf8 { offset: usize },
    /// The text is not JSON: it has `found` at `line` and `column`, which count from 1.
    Json { found: &'static str, line: usize, column: usize },
    /// A second JSON value starts on `line`.
    JsonLines { line: usize },
    /// The top level is `found`, and no list or request body.
    NotAHistory { found: &'static str },
    /// The list's item at `index` is `found`, and no message.
    NotAMessage { index: usize, found: String },
    /// The calls and results are not in the format that the caller named.
    OtherFormat { found: super::Format },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const EXPECTED: &str = "expected a JSON list of messages or a request body with `messages`";
        match self {
            Self::Empty => write!(f, "the input is empty; {EXPECTED}"),
            Self::Utf16 => f.write_str("the input is UTF-16 or UTF-32; save it as UTF-8"),
            Self::NotUtf8 { offset } => {
                write!(f, "the input is not UTF-8 at byte {offset}; save it as UTF-8")
            }
            Self::Json { found, line, column } => {
                write!(f, "the input is not valid JSON: {found} at line {line}, column {column}")
            }
            Self::JsonLines { line } => write!(
                f,
                "a second JSON value starts on line {line}, as in JSON Lines; put the messages in \
                 one list, or pass one history at a time"
            ),
            Self::NotAHistory { found } => write!(f, "the input is {found}; {EXPECTED}"),
            Self::NotAMessage { index, found } => write!(
                f,
                "messages.{index} is {found}; expected an Anthropic or Chat Completions message, \
                 with the role user, assistant, system, developer or tool"
            ),
            Self::OtherFormat { found } => {
                let (found, wanted) = match found {
                    super::Format::Anthropic => ("Anthropic", "Chat Completions"),
                    super::Format::ChatCompletions => ("Chat Completions", "Anthropic"),
                };
                write!(f, "the messages are in the {found} format, but {wanted} was asked for")
            }
        }
    }
}

impl core::error::Error for Error {}

impl From<core::str::Utf8Error> for Error {
    fn from(error: core::str::Utf8Error) -> Self {
        Self::NotUtf8 { offset: error.valid_up_to() }
    }
}
