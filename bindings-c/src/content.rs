//! What the user says and what tools return.

use toolturn::{Body, Content, Status};

use crate::error::{Result, toolturn_error};
use crate::handle::Inputs;
use crate::memory;
use crate::text::toolturn_str;

/// The most parts in one message or result.
pub const TOOLTURN_MAX_PARTS: usize = 16;

/// The values of `toolturn_part.type`.
pub const TOOLTURN_PART_TEXT: u32 = 0;
pub const TOOLTURN_PART_IMAGE: u32 = 1;
pub const TOOLTURN_PART_DOCUMENT: u32 = 2;
pub const TOOLTURN_PART_SEARCH_RESULT: u32 = 3;
/// Any content block, as JSON.
pub const TOOLTURN_PART_BLOCK: u32 = 4;

/// The values of `status`: how a call went.
pub const TOOLTURN_RESULT_OK: u32 = 0;
pub const TOOLTURN_RESULT_ERROR: u32 = 1;
pub const TOOLTURN_RESULT_RUNNING: u32 = 2;

/// One part of a message or a result.
#[repr(C)]
pub struct toolturn_part {
    pub r#type: u32,
    /// The text, the file's bytes, or the block.
    pub data: toolturn_str,
    /// Of an image or a document.
    pub media_type: toolturn_str,
    /// Of a document or a search result.
    pub title: toolturn_str,
    /// Of a search result.
    pub source: toolturn_str,
}

/// A message or a result: `text`, unless there are parts. In `text`, and only there, bytes that
/// are not UTF-8 are taken, and become U+FFFD.
#[repr(C)]
pub struct toolturn_content {
    pub text: toolturn_str,
    pub parts: *const toolturn_part,
    pub part_count: usize,
}

impl toolturn_part {
    unsafe fn read<'a>(&self, inputs: Inputs) -> Result<Content<'a>> {
        let text = |text| unsafe { inputs.text(text) };
        let (data, media_type) = (unsafe { inputs.bytes(self.data) }?, text(self.media_type)?);
        let (title, source) = (text(self.title)?, text(self.source)?);
        Ok(match self.r#type {
            TOOLTURN_PART_TEXT => Content::Text(text(self.data)?),
            TOOLTURN_PART_IMAGE => Content::Image { media_type, data },
            TOOLTURN_PART_DOCUMENT => Content::Document { media_type, data, title },
            TOOLTURN_PART_SEARCH_RESULT => {
                Content::SearchResult { source, title, text: text(self.data)? }
            }
            TOOLTURN_PART_BLOCK => Content::Block(text(self.data)?),
            _ => return Err(toolturn_error::argument("a part's `type` must be a TOOLTURN_PART_*")),
        })
    }
}

impl toolturn_content {
    pub(crate) unsafe fn lend(&self, inputs: Inputs, to: &mut dyn FnMut(Body) -> Result) -> Result {
        match unsafe { memory::items(self.parts, self.part_count) }? {
            [] => {
                let bytes = unsafe { inputs.bytes(self.text) }?;
                to(str::from_utf8(bytes).map_or(Body::Lossy(bytes), Body::Text))
            }
            parts => unsafe { lend_parts(parts, inputs, to) },
        }
    }
}

/// Not inlined, so that plain text does not pay for the array in stack.
#[inline(never)]
unsafe fn lend_parts(
    given: &[toolturn_part],
    inputs: Inputs,
    to: &mut dyn FnMut(Body) -> Result,
) -> Result {
    let mut parts = [Content::Text(""); TOOLTURN_MAX_PARTS];
    let too_many = toolturn_error::argument("content may have at most TOOLTURN_MAX_PARTS parts");
    let parts = parts.get_mut(..given.len()).ok_or(too_many)?;
    for (part, given) in parts.iter_mut().zip(given) {
        *part = unsafe { given.read(inputs) }?;
    }
    to(Body::Parts(parts))
}

pub(crate) fn status(number: u32) -> Result<Status> {
    match number {
        TOOLTURN_RESULT_OK => Ok(Status::Ok),
        TOOLTURN_RESULT_ERROR => Ok(Status::Error),
        TOOLTURN_RESULT_RUNNING => Ok(Status::Running),
        _ => Err(toolturn_error::argument("`status` must be a TOOLTURN_RESULT_*")),
    }
}

/// Content that is only this NUL-terminated text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_text(text: *const core::ffi::c_char) -> toolturn_content {
    let text = unsafe { crate::text::toolturn_cstr(text) };
    toolturn_content { text, parts: core::ptr::null(), part_count: 0 }
}
