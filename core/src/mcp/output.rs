//! The result of `tools/call`, as content that the API accepts.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::fmt::Display;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use super::quoted;
use crate::Content;
use crate::content::is_blank;
use crate::host::Json;
use crate::json::{self, Kind, Value};

/// What the model reads of a call.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Output {
    /// The content. An error's is text alone, and never empty.
    pub parts: Vec<Part>,
    /// Whether the call failed.
    pub is_error: bool,
}

/// One part of an [`Output`]. It serialises as a string or an object.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(untagged)]
pub enum Part {
    /// For [`Content::Text`].
    Text(String),
    /// For [`Content::Block`]: an image or a document.
    Block(Json),
}

/// The text of the error result for a protocol error, a timeout or a lost connection.
pub fn failure(reason: impl Display) -> String {
    format!("The MCP server gave no result, so the call's effect is unknown: {reason}")
}

/// Maps the JSON of a result. What the model cannot be shown becomes a note that says so.
pub fn output(result: &str) -> Output {
    let failed = |why: &str| Output { parts: vec![Part::Text(failure(why))], is_error: true };
    let Some(result) = json::parse(result.as_bytes()).ok().filter(|it| it.kind() == Kind::Object)
    else {
        return failed("its answer cannot be read");
    };
    let [content, structured, is_error, kind] =
        result.pick(&["content", "structuredContent", "isError", "resultType"]);
    if kind.is("input_required") {
        return failed("it asked for input that this client does not supply");
    }
    let is_error = is_error.as_bool() == Some(true);
    let mut parts: Vec<Part> = content.items().map(|item| part(item, is_error)).collect();
    parts.retain(|part| !matches!(part, Part::Text(text) if is_blank(text)));
    if parts.is_empty() && !structured.is_null() {
        parts.push(Part::Text(Json::of(structured).0));
    }
    if parts.is_empty() && is_error {
        parts.push(Part::Text("The tool failed, and the MCP server gave no reason.".into()));
    }
    Output { parts, is_error }
}

fn part(item: Value, is_error: bool) -> Part {
    let field = |name| item.at(name).text().decoded();
    match field("type").as_str() {
        "text" => Part::Text(field("text")),
        kind @ ("image" | "audio") => media(kind, &field("mimeType"), &field("data"), is_error),
        "resource_link" => {
            let link = format!("Resource {}: {}", field("name"), field("uri"));
            Part::Text(format!("{link}\n{}", field("description")).trim_end().into())
        }
        "resource" => {
            let [uri, text, media_type, blob] =
                item.at("resource").pick(&["uri", "text", "mimeType", "blob"]);
            let name = format!("Resource {}", uri.text().decoded());
            match text.as_str() {
                // As text and not as a document, so that `max_result_bytes` holds.
                Some(text) => Part::Text(format!("{name}:\n{}", text.decoded())),
                None => {
                    media(&name, &media_type.text().decoded(), &blob.text().decoded(), is_error)
                }
            }
        }
        kind => Part::Text(format!("[Left out: content of the unknown type {kind:?}]")),
    }
}

fn media(name: &str, media_type: &str, base64: &str, is_error: bool) -> Part {
    let media_type = media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let note = |why: &dyn Display| Part::Text(format!("[Left out: {name} ({media_type}): {why}]"));
    let mut data = vec![0; base64::decoded_len_estimate(base64.len())];
    let Ok(len) = STANDARD.decode_slice(base64, &mut data) else {
        return note(&"its data is not base64");
    };
    data.truncate(len);
    let is_text = media_type.starts_with("text/") || media_type.ends_with("json");
    let kind = match media_type.as_str() {
        _ if is_text => return Part::Text(format!("{name}:\n{}", String::from_utf8_lossy(&data))),
        _ if is_error => return note(&"an error can hold only text"),
        "image/png" | "image/jpeg" | "image/gif" | "image/webp" => "image",
        "application/pdf" => "document",
        _ => return note(&"the model cannot read this type"),
    };
    let source = format!(r#""media_type":{},"data":"{base64}""#, quoted(&media_type));
    let block = format!(r#"{{"type":"{kind}","source":{{"type":"base64",{source}}}}}"#);
    match Content::Block(&block).check(crate::content::media::MAX_SIDE) {
        Ok(()) => Part::Block(Json(block)),
        Err(why) => note(&why),
    }
}
