//! The Anthropic Messages API.

mod block;
mod content;
mod facts;
mod message;
mod reader;
mod request;
mod tidy;
mod validate;

pub(super) use content::{
    result_id_offset, results_frame, write_content, write_result, write_user, write_user_text,
};
pub(super) use message::{erase_thinking, marks_in, part, parts, result_text, role};
pub(crate) use reader::Reader;
pub(super) use request::{headers, path, prefix_has_tools, prefix_mark, write_head, write_prefix};
pub(super) use validate::check_options;

/// How a reply starts in the history.
const REPLY_OPEN: &[u8] = br#",{"role":"assistant","content":["#;

/// Whether the API takes this as a call's id or a tool's name.
fn is_identifier(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(|&b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-')
}
