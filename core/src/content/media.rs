//! Images and documents: the checks that the API makes, and base64.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use crate::error::{Cause, Error};
use crate::json::{Kind, Sink, Value};

pub(crate) const PLAIN_TEXT: &str = "text/plain";
/// Ten megabytes, once in base64.
const MAX_IMAGE_BYTES: usize = (10 << 20) / 4 * 3;

/// Checks an image of `len` bytes by those that it starts with.
pub(crate) fn check_image(media_type: &str, start: &[u8], len: usize) -> Result<(), Error> {
    Cause::MediaMismatch.unless(match media_type {
        "image/png" => start.starts_with(b"\x89PNG"),
        "image/jpeg" => start.starts_with(b"\xff\xd8\xff"),
        "image/gif" => start.starts_with(b"GIF8"),
        "image/webp" => start.starts_with(b"RIFF") && start.get(8..12) == Some(b"WEBP"),
        _ => return Err(Cause::BadMediaType.error()),
    })?;
    Cause::ImageTooLarge.unless(len <= MAX_IMAGE_BYTES)
}

pub(crate) fn check_document(media_type: &str, data: &[u8]) -> Result<(), Error> {
    Cause::MediaMismatch.unless(match media_type {
        // Readers allow a little before the header, and some writers put a BOM there.
        "application/pdf" => data.windows(4).take(1024).any(|start| start == b"%PDF"),
        PLAIN_TEXT => core::str::from_utf8(data).is_ok_and(|text| !super::is_blank(text)),
        _ => return Err(Cause::BadMediaType.error()),
    })
}

/// Checks the `source` of an image or document block.
pub(crate) fn check_source(source: Value, is_image: bool) -> Result<(), Error> {
    let [kind, media_type, data] = source.pick(&["type", "media_type", "data"]);
    Cause::BadBlock.unless(kind.kind() == Kind::String)?;
    if !kind.is("base64") {
        return Cause::MediaMismatch.unless(!kind.is("text") || !data.text().is_blank());
    }
    let (mut encoded, mut start) = ([b'A'; 16], [0; 12]);
    encoded.iter_mut().zip(data.text().chars()).for_each(|(slot, digit)| *slot = digit as u8);
    let len = STANDARD.decode_slice(encoded, &mut start).unwrap_or(0);
    let start = start.get(..len).unwrap_or_default();
    let media_type = media_type.text().decode_short();
    match is_image {
        true => check_image(&media_type, start, data.text().raw().len() / 4 * 3),
        false => check_document(&media_type, start),
    }
}

pub(crate) fn write_base64(out: &mut dyn Sink, data: &[u8]) {
    // Large enough to be quick, small enough for a microcontroller's stack.
    const STEP: usize = if cfg!(feature = "alloc") { 3072 } else { 96 };
    let mut encoded = [0; STEP / 3 * 4];
    for piece in data.chunks(STEP) {
        let len = STANDARD.encode_slice(piece, &mut encoded).unwrap_or(0);
        out.put(encoded.get(..len).unwrap_or_default());
    }
}
