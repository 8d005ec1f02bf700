//! Images and documents: their encoding, type and size. Only the headers are decoded.

use alloc::format;
use alloc::vec::Vec;

use super::draft::Block;
use super::log::{Log, Place, quoted};
use super::{edit, rules};
use crate::content::media::{Header, MAX_BASE64_BYTES, MAX_SIDE, base64_len};
use crate::json::{Str, Value};

const MAX_IMAGES: usize = 600;
/// With more images than this in a request, each has to be smaller.
const FEW_IMAGES: usize = 20;
const MAX_SIDE_AMONG_MANY: u32 = 2000;

pub(super) struct Image {
    place: Place,
    base64_bytes: usize,
    /// In pixels; 0 if unknown.
    longer_side: u32,
}

/// Checks a document, or an image, which is then added to `images`.
pub(super) fn check(
    block: &mut Block<'_>,
    source: Value<'_>,
    images: Option<&mut Vec<Image>>,
    log: &mut Log,
) {
    let place = block.place;
    let [kind, media_type, data] = source.pick(&["type", "media_type", "data"]);
    let mut image = Image { place, base64_bytes: 0, longer_side: 0 };
    let mut is_valid = !(kind.is_null() || kind.is("text") && data.text().is_empty());
    if kind.is("base64") {
        let len = base64_len(data.text());
        let mended = len.is_none().then(|| standard_base64(data.text()));
        let header = Header::of_base64(mended.as_deref().map_or(data.text(), Str::escaped))
            .filter(|header| header.media_type.starts_with("image/") == images.is_some());
        let actual = header.map(|header| header.media_type);
        let mut set = |key, value: &[u8]| {
            let source = edit::with(block.get("source"), key, Some(&edit::string(value)));
            block.set("source", &source);
        };
        is_valid = actual.is_some();
        if let Some(base64) = mended.as_ref().filter(|_| is_valid) {
            log.edited(&rules::MEDIA_ENCODING, place, "The data is not plain, standard base64.");
            set("data", base64);
        }
        if let Some(actual) = actual.filter(|actual| !media_type.is(actual)) {
            let found =
                format!("The media type is {}, but the data is {actual}.", quoted(media_type));
            log.edited(&rules::MEDIA_TYPE_MISMATCH, place, found);
            set("media_type", actual.as_bytes());
        }
        image.base64_bytes = len.or(mended.map(|base64| base64.len())).unwrap_or(0);
        image.longer_side = header.map_or(0, |header| header.longer_side);
    }
    if !is_valid {
        let what = if images.is_some() { "image" } else { "document" };
        let found = format!("The {what} is empty, or in no format that the API reads.");
        log.edited(&rules::INVALID_MEDIA, place, found);
        *block = Block::text(place, &format!("[An unreadable {what} was left out here.]"));
    } else if let Some(images) = images {
        images.push(image);
    }
}

/// Only the caller can scale an image, so these faults are reported and the image is kept.
pub(super) fn limit(images: &[Image], log: &mut Log) {
    let max_side = if images.len() > FEW_IMAGES { MAX_SIDE_AMONG_MANY } else { MAX_SIDE };
    for (index, &Image { place, base64_bytes, longer_side }) in images.iter().enumerate() {
        let found = if index == MAX_IMAGES {
            format!("There are {} images, and the limit is {MAX_IMAGES}.", images.len())
        } else if base64_bytes > MAX_BASE64_BYTES {
            format!("The image takes {base64_bytes} bytes in base64, and the limit is 10 MiB.")
        } else if longer_side > max_side {
            let among = images.len();
            format!("A side has {longer_side} pixels; with {among} images the limit is {max_side}.")
        } else {
            continue;
        };
        log.left(&rules::MEDIA_LIMIT, place, found);
    }
}

/// The data in standard base64; empty if it is no base64 at all.
fn standard_base64(data: Str<'_>) -> Vec<u8> {
    let text = data.decoded();
    let payload = text.split_once(";base64,").map_or(&*text, |(_, payload)| payload);
    let digits = payload.bytes().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=');
    let standard = |digit| match digit {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    };
    let mut base64: Vec<_> = digits.map(standard).collect();
    base64.resize(base64.len().next_multiple_of(4), b'=');
    let is_sound = !base64.contains(&b'\\') && base64_len(Str::escaped(&base64)).is_some();
    if is_sound { base64 } else { Vec::new() }
}
