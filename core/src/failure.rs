//! Why an attempt or a run failed.

use core::fmt;

use crate::json::Str;
use crate::names::named_enum;

named_enum! {
    /// What kind of thing went wrong.
    pub enum FailureKind {
        /// The provider refused the request as malformed (400 and other 4xx).
        InvalidRequest = "invalid_request",
        /// The key is missing or wrong (401).
        Authentication = "authentication",
        /// The account cannot pay, or has reached its spend limit.
        Billing = "billing",
        /// The key may not do this (403).
        Permission = "permission",
        /// No such model or path (404).
        NotFound = "not_found",
        /// The request is too large (413).
        RequestTooLarge = "request_too_large",
        /// The prompt does not fit the model's context window.
        ContextWindow = "context_window",
        /// Too many requests (429).
        RateLimit = "rate_limit",
        /// The provider is overloaded (529).
        Overloaded = "overloaded",
        /// The provider failed (408, 409 and other 5xx).
        Server = "server",
        /// The server answered with a redirect, which is never followed.
        Redirect = "redirect",
        /// The host could not send the request or read the response.
        Transport = "transport",
        /// No byte came within the idle timeout.
        Stalled = "stalled",
        /// The response ended before the reply did.
        CutStream = "cut_stream",
        /// The response is not a reply of this dialect.
        MalformedReply = "malformed_reply",
        /// The reply nests deeper than `max_depth`.
        TooDeep = "too_deep",
        /// The provider could not hold its output to a strict schema.
        SchemaEnforcement = "schema_enforcement",
        /// The final answer kept breaking the `output` schema.
        InvalidOutput = "invalid_output",
        /// A tool went on past its timeout and the grace period.
        ToolUnresponsive = "tool_unresponsive",
        /// The reply does not fit in the buffer.
        OutOfSpace = "out_of_space",
    }
}

impl FailureKind {
    pub(crate) const fn of_status(status: u16) -> Self {
        match status {
            300..=399 => Self::Redirect,
            401 => Self::Authentication,
            402 => Self::Billing,
            403 => Self::Permission,
            404 => Self::NotFound,
            413 => Self::RequestTooLarge,
            429 => Self::RateLimit,
            529 => Self::Overloaded,
            408 | 409 | 500.. => Self::Server,
            _ => Self::InvalidRequest,
        }
    }

    /// Whether sending the same request again may help.
    pub const fn is_transient(self) -> bool {
        use FailureKind::*;
        matches!(self, RateLimit | Overloaded | Server | Transport | Stalled | CutStream)
            || matches!(self, MalformedReply | SchemaEnforcement)
    }

    /// Whose fault it is and what to do.
    pub const fn advice(self) -> &'static str {
        match self {
            Self::InvalidRequest => {
                "the provider refused the request: mend the options, or `replace_result` or \
                 `rewind` the content that it names"
            }
            Self::Authentication => "the provider refused the key: check it and the base URL",
            Self::Billing => "the account is out of credit or at its spend limit: raise it",
            Self::Permission => "the key may not use this model or feature: check its rights",
            Self::NotFound => "the provider knows no such model or path: check both",
            Self::RequestTooLarge | Self::ContextWindow => {
                "the conversation is too long for the provider: `trim` it, then `resume`"
            }
            Self::RateLimit => "the provider's rate limit was reached: `resume` later",
            Self::Overloaded | Self::Server => "the provider failed: `resume` later",
            Self::Redirect => "the server redirects, which could leak the key: mend the base URL",
            Self::Transport => "the network failed: check it and the base URL, then `resume`",
            Self::Stalled => "the provider or the network went silent: `resume` to try again",
            Self::CutStream => "the provider or the network cut the reply: `resume` to try again",
            Self::MalformedReply => {
                "the server sent something that is not a valid reply: check the base URL, the \
                 dialect and any proxy, then `resume`"
            }
            Self::TooDeep => "the model's reply nests too deep: `resume`, or raise `max_depth`",
            Self::SchemaEnforcement => "the model broke a strict schema: `resume`, or simplify it",
            Self::InvalidOutput => "the model's answer breaks the `output` schema: ask again",
            Self::ToolUnresponsive => {
                "a tool of the host's ignored its abort and may still be running: `resume` when \
                 it is safe"
            }
            Self::OutOfSpace => {
                "the host's buffer is too small: `trim`, or give it a larger buffer or \
                 `max_history_bytes`, then `resume`"
            }
        }
    }
}

/// What is known about a failure. Strings are empty where the provider gave none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure<'a> {
    /// What kind of thing went wrong.
    pub kind: FailureKind,
    /// The HTTP status, if a response began.
    pub status: Option<u16>,
    /// The provider's own name for the error.
    pub error_type: Str<'a>,
    /// The provider's or the transport's message, or the start of a body that held none.
    pub message: Str<'a>,
    /// The provider's id for the request.
    pub request_id: Str<'a>,
    /// How long the provider asked to be left alone.
    pub retry_after_ms: Option<u32>,
    /// For `out_of_space`, a size of buffer that is needed at least.
    pub needed: Option<usize>,
    /// The content that the provider's message points at.
    pub location: Option<Location<'a>>,
}

/// A place in the history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location<'a> {
    /// The index of the message.
    pub message: usize,
    /// The index of the block in that message.
    pub block: Option<usize>,
    /// The call's id, if the block is a result: `replace_result` takes it.
    pub call_id: Option<&'a str>,
    /// The mark of the user message at or before this place: `rewind` takes it.
    pub mark: Option<crate::Mark>,
}

impl fmt::Display for Failure<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind)?;
        if let Some(status) = self.status.filter(|&status| status != 200) {
            write!(f, " (HTTP {status})")?;
        }
        if let Some(needed) = self.needed {
            write!(f, " (at least {needed} bytes needed)")?;
        }
        if !self.message.is_empty() {
            write!(f, ": {}", self.message)?;
        }
        write!(f, "; {}", self.kind.advice())?;
        if !self.request_id.is_empty() {
            write!(f, " (request id {})", self.request_id)?;
        }
        Ok(())
    }
}
