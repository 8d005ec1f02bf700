//! Messages and results as `src/content.ts` sends them.
//!
//! Without media, the text is the content. With it, the text is a JSON list of parts, each
//! `[kind, length, ...fields]`, and each takes its `length` bytes from the front of the media.

use alloc::string::String;
use alloc::vec::Vec;

use toolturn::json::{self, Value};
use toolturn::{Body, Content, ErrorCode, Output, Status, host};

use crate::boundary::Outcome;

pub fn with_body<R>(
    text: &str,
    media: Option<&[u8]>,
    take: &mut dyn FnMut(Body) -> Outcome<R>,
) -> Outcome<R> {
    let Some(mut media) = media else { return take(text.into()) };
    let list = json::parse_to_depth(text.as_bytes(), 2).map_err(bad_content)?;
    let fields: Vec<Vec<String>> =
        list.items().map(|part| part.items().map(string).collect()).collect();
    let mut parts = Vec::new();
    for (part, fields) in list.items().zip(&fields) {
        let length = part.items().nth(1).and_then(Value::as_u64).unwrap_or(0);
        let data = media.split_off(..length as usize).unwrap_or_default();
        let field = |index: usize| fields.get(index).map_or("", String::as_str);
        parts.push(match field(0) {
            "text" => Content::Text(field(2)),
            "image" => Content::Image { media_type: field(2), data },
            "document" => Content::Document { media_type: field(2), title: field(3), data },
            "search" => Content::SearchResult { source: field(2), title: field(3), text: field(4) },
            _ => Content::Block(field(2)),
        });
    }
    take(parts[..].into())
}

pub fn with_output<R>(
    status: &str,
    text: &str,
    media: Option<&[u8]>,
    take: &mut dyn FnMut(Output) -> Outcome<R>,
) -> Outcome<R> {
    let status = Status::from_name(status).unwrap_or(Status::Error);
    with_body(text, media, &mut |body| take(Output::new(body, status)))
}

pub fn string(value: Value) -> String {
    value.as_str().map(json::Str::decoded).unwrap_or_default()
}

fn bad_content(why: impl core::fmt::Display) -> host::Error {
    host::Error::new(ErrorCode::BadContent, why)
}
