//! Writing user messages and results.

use crate::content::cut::{Cutter, Passage};
use crate::content::{Body, Content, Status, media};
use crate::dialect::shared::USER_OPEN;
use crate::dialect::{Frame, Target};
use crate::json::{Kind, Sink, Value, write};

pub(super) const RESULT_OPEN: &[u8] = br#",{"type":"tool_result","tool_use_id":""#;

pub(in crate::dialect) fn result_id_offset() -> usize {
    RESULT_OPEN.len()
}

pub(in crate::dialect) fn results_frame(_has_attachments: bool) -> Frame {
    Frame { open: USER_OPEN, before_attachments: b"", close: b"]}" }
}

pub(in crate::dialect) fn takes_media_in_results() -> bool {
    true
}

pub(in crate::dialect) fn write_user(body: Body, out: &mut dyn Sink) {
    crate::dialect::write_user_with(write_content, body, out);
}

pub(in crate::dialect) fn write_result(
    target: &Target,
    content: Option<write::Fill>,
    is_list: bool,
    out: &mut dyn Sink,
) {
    out.put(RESULT_OPEN);
    out.put(target.id);
    if !target.toolset.is_empty() {
        out.put(br#"","toolset_name":""#);
        out.put(target.toolset);
    }
    out.put(match target.status {
        Status::Ok => b"\"",
        Status::Error => br#"","is_error":true"#,
        Status::Running => br#"","status":"running""#,
    });
    if let Some(content) = content {
        out.put(if is_list { br#","content":["# } else { br#","content":""# });
        content(out);
        out.put(if is_list { b"]" } else { b"\"" });
    }
    out.put(b"}");
}

pub(in crate::dialect) fn write_content(
    part: Content,
    cutter: Option<&mut Cutter>,
    out: &mut dyn Sink,
) {
    let in_result = cutter.is_some();
    let mut whole = Cutter::default();
    let cutter = cutter.unwrap_or(&mut whole);
    let mut write_text = |text, out: &mut dyn Sink| {
        out.put(br#"{"type":"text","text":""#);
        cutter.write(out, Passage::Plain(text));
        out.put(br#""}"#);
    };
    match part {
        Content::Text(text) => return write_text(text, out),
        Content::Block(_) => return write_block(part.block(), in_result, 0, cutter, out),
        Content::Image { media_type, data } => {
            out.put(br#"{"type":"image""#);
            write_source(media_type, data, cutter, out);
        }
        Content::Document { media_type, data, title } => {
            out.put(br#"{"type":"document""#);
            write_source(media_type, data, cutter, out);
            if !title.is_empty() {
                out.put(br#","title":"#);
                write::string(out, title);
            }
        }
        Content::SearchResult { source, title, text } => {
            out.put(br#"{"type":"search_result","source":"#);
            write::string(out, source);
            out.put(br#","title":"#);
            write::string(out, title);
            out.put(br#","content":["#);
            write_text(text, out);
            out.put(b"]");
        }
    }
    out.put(b"}");
}

fn write_source(media_type: &str, data: &[u8], cutter: &mut Cutter, out: &mut dyn Sink) {
    let is_text = media_type == media::PLAIN_TEXT;
    out.put(br#","source":{"type":""#);
    out.put(if is_text { b"text" } else { b"base64" });
    out.put(br#"","media_type":"#);
    write::string(out, media_type);
    out.put(br#","data":""#);
    match is_text {
        true => cutter.write(out, Passage::Plain(core::str::from_utf8(data).unwrap_or_default())),
        false => media::write_base64(out, data),
    }
    out.put(br#""}"#);
}

/// Copies the host's block, with its text through `cutter`, less what the API would refuse.
fn write_block(block: Value, in_result: bool, depth: u8, cutter: &mut Cutter, out: &mut dyn Sink) {
    // Text lies deepest in a document: `source`, `content`, then a text block.
    if depth > 3 || !matches!(block.kind(), Kind::Object | Kind::Array) {
        return write::clean(out, block.bytes());
    }
    let is_list = block.kind() == Kind::Array;
    let mut separator: &[u8] = b"";
    out.put(if is_list { b"[" } else { b"{" });
    for item in block.items() {
        out.put(core::mem::replace(&mut separator, b","));
        write_block(item, in_result, depth + 1, cutter, out);
    }
    let holds_text = block.is_type("text");
    for (key, value) in block.members() {
        let is_refused = value.is_null()
            || (key.is("cache_control") && (in_result || depth > 0))
            || (key.is("state_changes") && value.items().next().is_none());
        if is_refused {
            continue;
        }
        out.put(core::mem::replace(&mut separator, b","));
        write::key(out, key);
        match (key.word(), value.as_str()) {
            ("text" | "data", Some(text)) if holds_text => {
                out.put(b"\"");
                cutter.write(out, Passage::Escaped(text));
                out.put(b"\"");
            }
            ("source" | "content", _) => write_block(value, in_result, depth + 1, cutter, out),
            _ => write::clean(out, value.bytes()),
        }
    }
    out.put(if is_list { b"]" } else { b"}" });
}
