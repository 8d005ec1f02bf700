//! The Anthropic Messages API.

mod block;
mod content;
mod facts;
mod message;
mod platform;
mod reader;
mod request;
mod tidy;
#[cfg(feature = "tool-changes")]
pub(crate) mod tool_changes;
mod validate;

pub(super) use super::shared::write_user_text;
pub(super) use content::{
    result_id_offset, results_frame, takes_media_in_results, write_content, write_result,
    write_user,
};
pub(super) use message::{
    blank_references, erase_thinking, marks_in, part, parts, result_text, role,
};
#[cfg(feature = "alloc")]
pub(super) use platform::platform_path;
pub(crate) use reader::Reader;
pub(super) use request::{
    headers, path, prefix_has_tools, prefix_has_wait_tool, prefix_mark, resolves, wait_seconds,
    write_head, write_prefix,
};
pub(super) use validate::check_options;

/// How a reply starts in the history.
const REPLY_OPEN: &[u8] = br#",{"role":"assistant","content":["#;
