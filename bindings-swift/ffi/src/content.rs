//! Messages and results on their way in.

use toolturn::{Body, Content, Output, Status};

use crate::bytes::Bytes;

#[derive(Debug, uniffi::Enum)]
pub enum FfiContent {
    Text { text: String },
    Image { data: Bytes, media_type: String },
    Document { data: Bytes, media_type: String, title: String },
    SearchResult { source: String, title: String, text: String },
    Block { json: String },
}

impl FfiContent {
    fn lend(&self) -> Content<'_> {
        match self {
            Self::Text { text } => Content::Text(text),
            Self::Image { data, media_type } => Content::Image { media_type, data },
            Self::Document { data, media_type, title } => {
                Content::Document { media_type, data, title }
            }
            Self::SearchResult { source, title, text } => {
                Content::SearchResult { source, title, text }
            }
            Self::Block { json } => Content::Block(json),
        }
    }
}

#[derive(Debug, uniffi::Enum)]
pub enum FfiBody {
    Text { text: String },
    Parts { parts: Vec<FfiContent> },
}

impl FfiBody {
    pub(crate) fn lend<T>(&self, borrower: impl FnOnce(Body) -> T) -> T {
        let lent: Vec<_>;
        borrower(match self {
            Self::Text { text } => Body::Text(text),
            Self::Parts { parts } => {
                lent = parts.iter().map(FfiContent::lend).collect();
                Body::Parts(&lent)
            }
        })
    }
}

#[derive(Debug, uniffi::Record)]
pub struct FfiOutput {
    body: FfiBody,
    is_error: bool,
    is_running: bool,
}

impl FfiOutput {
    pub(crate) fn lend<T>(&self, borrower: impl FnOnce(Output) -> T) -> T {
        let status = match (self.is_error, self.is_running) {
            (true, _) => Status::Error,
            (_, true) => Status::Running,
            _ => Status::Ok,
        };
        self.body.lend(|body| borrower(Output::new(body, status)))
    }
}
