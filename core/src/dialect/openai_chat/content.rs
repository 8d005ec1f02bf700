//! Writing user messages and results. The host's blocks are those of the Messages API, translated;
//! a type that has no translation passes as it is.

use super::{ATTACHMENTS_OPEN, ERROR_PREFIX};
use crate::content::cut::{Cutter, Passage};
use crate::content::{Body, Content, Status, media};
use crate::dialect::{Frame, Target};
use crate::json::{Sink, Value, write};

const RESULT_OPEN: &[u8] = br#",{"role":"tool","tool_call_id":""#;
const TEXT_OPEN: &[u8] = br#"{"type":"text","text":""#;
const IMAGE_OPEN: &[u8] = br#"{"type":"image_url","image_url":{"url":""#;
const FILE_OPEN: &[u8] = br#"{"type":"file","file":{"filename":"document.pdf","file_data":""#;

pub(in crate::dialect) fn takes_media_in_results() -> bool {
    false
}

pub(in crate::dialect) fn result_id_offset() -> usize {
    RESULT_OPEN.len()
}

pub(in crate::dialect) fn results_frame(has_attachments: bool) -> Frame {
    match has_attachments {
        true => Frame { open: b",", before_attachments: ATTACHMENTS_OPEN, close: b"]}" },
        false => Frame { open: b",", before_attachments: b"", close: b"" },
    }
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
    out.put(if is_list { br#"","content":["# } else { br#"","content":""# });
    if target.status == Status::Error {
        let (open, close): (&[u8], &[u8]) =
            if is_list { (TEXT_OPEN, br#""},"#) } else { (b"", b"") };
        [open, ERROR_PREFIX, close].into_iter().for_each(|bytes| out.put(bytes));
    }
    if let Some(content) = content {
        content(out);
    }
    out.put(if is_list { b"]}" } else { br#""}"# });
}

pub(in crate::dialect) fn write_content(
    part: Content,
    cutter: Option<&mut Cutter>,
    out: &mut dyn Sink,
) {
    let mut whole = Cutter::default();
    let cutter = cutter.unwrap_or(&mut whole);
    let plain = Passage::Plain;
    match part {
        Content::Text(text) => write_text(&[plain(text)], Value::NULL, cutter, out),
        Content::SearchResult { source, title, text } => {
            write_text(&[plain(title), plain(source), plain(text)], Value::NULL, cutter, out);
        }
        Content::Document { media_type: media::PLAIN_TEXT, data, title } => {
            let text = str::from_utf8(data).unwrap_or_default();
            write_text(&[plain(title), plain(text)], Value::NULL, cutter, out);
        }
        Content::Image { media_type, data } | Content::Document { media_type, data, .. } => {
            let open = if matches!(part, Content::Image { .. }) { IMAGE_OPEN } else { FILE_OPEN };
            write_data_url(
                open,
                media_type.as_bytes(),
                &mut |out| media::write_base64(out, data),
                out,
            );
        }
        Content::Block(_) => write_block(part.block(), cutter, out),
    }
}

fn write_block(block: Value, cutter: &mut Cutter, out: &mut dyn Sink) {
    let [kind, text, source, title, content] =
        block.pick(&["type", "text", "source", "title", "content"]);
    let [source_kind, media_type, data, url] = source.pick(&["type", "media_type", "data", "url"]);
    match (kind.word(), source_kind.word()) {
        ("text", _) => write_text(&[escaped(text)], Value::NULL, cutter, out),
        ("document", "text") => {
            write_text(&[escaped(title), escaped(data)], Value::NULL, cutter, out)
        }
        ("search_result", _) => {
            write_text(&[escaped(title), escaped(source)], content, cutter, out)
        }
        (kind @ ("image" | "document"), "base64") => {
            let open = if kind == "image" { IMAGE_OPEN } else { FILE_OPEN };
            let mut data = |out: &mut dyn Sink| write::clean(out, data.text().raw());
            write_data_url(open, media_type.text().raw(), &mut data, out);
        }
        ("image", "url") => {
            out.put(IMAGE_OPEN);
            write::clean(out, url.text().raw());
            out.put(br#""}}"#);
        }
        _ => write::clean(out, block.bytes()),
    }
}

/// One text part, with a line for each passage, and for each of `blocks`, that is not empty.
fn write_text(passages: &[Passage], blocks: Value, cutter: &mut Cutter, out: &mut dyn Sink) {
    let mut separator: &[u8] = b"";
    out.put(TEXT_OPEN);
    for passage in
        passages.iter().copied().chain(blocks.items().map(|block| escaped(block.at("text"))))
    {
        if passage.len() > 0 {
            out.put(core::mem::replace(&mut separator, b"\\n"));
            cutter.write(out, passage);
        }
    }
    out.put(br#""}"#);
}

fn escaped(value: Value<'_>) -> Passage<'_> {
    Passage::Escaped(value.text())
}

fn write_data_url(open: &[u8], media_type: &[u8], base64: write::Fill, out: &mut dyn Sink) {
    [open, b"data:", media_type, b";base64,"].into_iter().for_each(|bytes| out.put(bytes));
    base64(out);
    out.put(br#""}}"#);
}
