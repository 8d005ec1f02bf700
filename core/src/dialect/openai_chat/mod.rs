//! OpenAI's Chat Completions, with room for the ways in which compatible servers stray from it.

mod content;
mod message;
mod reader;
mod request;
mod tree;
mod write;

pub(super) use super::shared::write_user_text;
pub(super) use content::{
    result_id_offset, results_frame, takes_media_in_results, write_content, write_result,
    write_user,
};
pub(super) use message::{erase_thinking, marks_in, part, parts, result_text, role};
pub(crate) use reader::Reader;
pub(super) use request::{
    check_options, headers, path, prefix_has_tools, prefix_mark, write_head, write_prefix,
};

/// The format has no error flag, so a failure has to be said in the text.
const ERROR_PREFIX: &[u8] = b"Error: ";

/// Results can hold only text. Other content follows them in a user message that starts so.
const ATTACHMENTS_OPEN: &[u8] =
    br#",{"role":"user","content":[{"type":"text","text":"The tools above also returned this."}"#;
