//! Owned content, for messages and results that cross an `await`.

use std::any::Any;

use serde::Serialize;
use toolturn::{Body, Output, Status};

use crate::BoxError;

/// One part of a message or a result: an owned [`toolturn::Content`], which documents each.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Content {
    Text(String),
    Image { media_type: String, data: Vec<u8> },
    Document { media_type: String, data: Vec<u8>, title: String },
    SearchResult { source: String, title: String, text: String },
    Block(String),
}

impl Content {
    /// Text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    /// A JPEG, PNG, GIF or WebP image, from the file's bytes.
    pub fn image(data: impl Into<Vec<u8>>, media_type: impl Into<String>) -> Self {
        Self::Image { media_type: media_type.into(), data: data.into() }
    }

    fn lend(&self) -> toolturn::Content<'_> {
        use toolturn::Content as Lent;
        match self {
            Self::Text(text) => Lent::Text(text),
            Self::Image { media_type, data } => Lent::Image { media_type, data },
            Self::Document { media_type, data, title } => {
                Lent::Document { media_type, data, title }
            }
            Self::SearchResult { source, title, text } => {
                Lent::SearchResult { source, title, text }
            }
            Self::Block(json) => Lent::Block(json),
        }
    }
}

/// What a user or a tool says. Text and lists of [`Content`] convert into one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Message {
    /// Only text.
    Text(String),
    /// Any number of parts.
    Parts(Vec<Content>),
}

impl Message {
    pub(crate) fn lend<T>(&self, to: impl FnOnce(Body) -> T) -> T {
        match self {
            Self::Text(text) => to(Body::Text(text)),
            Self::Parts(parts) => {
                to(Body::Parts(&parts.iter().map(Content::lend).collect::<Vec<_>>()))
            }
        }
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl<T: AsRef<str> + ?Sized> From<&T> for Message {
    fn from(text: &T) -> Self {
        Self::Text(text.as_ref().into())
    }
}

impl From<Vec<Content>> for Message {
    fn from(parts: Vec<Content>) -> Self {
        Self::Parts(parts)
    }
}

impl<const N: usize> From<[Content; N]> for Message {
    fn from(parts: [Content; N]) -> Self {
        Self::Parts(parts.into())
    }
}

/// What a tool returns when text or JSON will not do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolResult(Option<(Message, Status)>);

impl ToolResult {
    /// Success, with text or rich content.
    pub fn new(content: impl Into<Message>) -> Self {
        Self(Some((content.into(), Status::Ok)))
    }

    /// A failure. Say what the model should do differently.
    pub fn error(content: impl Into<Message>) -> Self {
        Self(Some((content.into(), Status::Error)))
    }

    /// No result yet. The run stops with `needs_results` until the host gives
    /// [`answer`](crate::Conversation::answer).
    pub fn deferred() -> Self {
        Self(None)
    }

    /// Gives `None` if the result is deferred.
    pub(crate) fn lend<T>(&self, to: impl FnOnce(Output) -> T) -> Option<T> {
        let (content, status) = self.0.as_ref()?;
        Some(content.lend(|body| to(Output::new(body, *status))))
    }
}

/// What a tool may return: a string, which the model reads as it is; `()`, for nothing; any other
/// `Serialize` value, which it reads as JSON text; or a [`ToolResult`].
pub trait IntoToolResult {
    /// Converts the value.
    fn into_tool_result(self) -> Result<ToolResult, BoxError>;
}

impl IntoToolResult for ToolResult {
    fn into_tool_result(self) -> Result<ToolResult, BoxError> {
        Ok(self)
    }
}

impl<T: Serialize + 'static> IntoToolResult for T {
    fn into_tool_result(mut self) -> Result<ToolResult, BoxError> {
        let value: &mut dyn Any = &mut self;
        if value.is::<()>() {
            return Ok(ToolResult::new(""));
        }
        if let Some(text) = value.downcast_mut::<String>() {
            return Ok(ToolResult::new(std::mem::take(text)));
        }
        let json = serde_json::to_string(&self)
            .map_err(|error| format!("The tool ran, but its result is not JSON: {error}"))?;
        Ok(ToolResult::new(if json.starts_with('"') { serde_json::from_str(&json)? } else { json }))
    }
}
