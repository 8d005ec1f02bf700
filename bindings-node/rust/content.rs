//! Messages and results as `src/content.ts` sends them: text, or else parts.
//!
//! A part is a byte for its kind and then three fields, each after its length in four bytes.

use alloc::vec::Vec;

use toolturn::{Body, Content, Output, Status};

pub struct Given<'a> {
    text: &'a str,
    parts: Option<Vec<Content<'a>>>,
}

impl<'a> Given<'a> {
    pub fn new(text: &'a str, parts: Option<&'a [u8]>) -> Self {
        Self { text, parts: parts.map(read_parts) }
    }

    pub fn body(&self) -> Body<'_> {
        self.parts.as_deref().map_or(Body::Text(self.text), Body::Parts)
    }

    /// `status` is an index in [`Status::ALL`].
    pub fn output(&self, status: u32) -> Output<'_> {
        Output::new(self.body(), *Status::ALL.get(status as usize).unwrap_or(&Status::Error))
    }
}

fn read_parts(mut bytes: &[u8]) -> Vec<Content<'_>> {
    let mut parts = Vec::new();
    while let Some(kind) = bytes.split_off_first() {
        let (first, second, data) = (field(&mut bytes), field(&mut bytes), field(&mut bytes));
        let (first, second) = (text(first), text(second));
        parts.push(match kind {
            0 => Content::Text(first),
            1 => Content::Image { media_type: first, data },
            2 => Content::Document { media_type: first, title: second, data },
            3 => Content::SearchResult { source: first, title: second, text: text(data) },
            _ => Content::Block(first),
        });
    }
    parts
}

fn field<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let Some((len, rest)) = bytes.split_first_chunk() else { return b"" };
    *bytes = rest;
    bytes.split_off(..u32::from_le_bytes(*len) as usize).unwrap_or_default()
}

fn text(field: &[u8]) -> &str {
    str::from_utf8(field).unwrap_or_default()
}
