//! Images and documents: their encoding, type and size. Only the headers are decoded.

use alloc::borrow::Cow;
use alloc::format;
use alloc::vec::Vec;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use super::draft::Block;
use super::log::{Log, Place, quoted};
use super::{edit, rules};
use crate::json::{Str, Value};

const MAX_IMAGES: usize = 600;
const MAX_BASE64_BYTES: usize = 10 << 20;
const MAX_SIDE: u32 = 8000;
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
        let (base64, was_standard) = standard_base64(data.text());
        let actual =
            sniff(&base64).filter(|actual| actual.starts_with("image/") == images.is_some());
        let mut set = |key, value: &[u8]| {
            let source = edit::with(block.get("source"), key, Some(&edit::string(value)));
            block.set("source", &source);
        };
        is_valid = actual.is_some();
        if is_valid && !was_standard {
            log.edited(&rules::MEDIA_ENCODING, place, "The data is not plain, standard base64.");
            set("data", &base64);
        }
        if let Some(actual) = actual.filter(|actual| !media_type.is(actual)) {
            let found =
                format!("The media type is {}, but the data is {actual}.", quoted(media_type));
            log.edited(&rules::MEDIA_TYPE_MISMATCH, place, found);
            set("media_type", actual.as_bytes());
        }
        image.base64_bytes = base64.len();
        image.longer_side = actual.and_then(|actual| longer_side(&base64, actual)).unwrap_or(0);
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

/// The data in standard base64, empty if it is no base64 at all, and whether it already was.
fn standard_base64(data: Str<'_>) -> (Cow<'_, [u8]>, bool) {
    if is_standard(data.raw()) {
        return (data.raw().into(), true);
    }
    let text = data.decoded();
    if is_standard(text.as_bytes()) {
        return (text.into_bytes().into(), true);
    }
    let payload = text.split_once(";base64,").map_or(&*text, |(_, payload)| payload);
    let digits = payload.bytes().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=');
    let standard = |digit| match digit {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    };
    let mut base64: Vec<_> = digits.map(standard).collect();
    base64.resize(base64.len().next_multiple_of(4), b'=');
    (if is_standard(&base64) { base64 } else { Vec::new() }.into(), false)
}

fn is_standard(base64: &[u8]) -> bool {
    let digits = base64.strip_suffix(b"==").or(base64.strip_suffix(b"=")).unwrap_or(base64);
    let is_digit = |byte: u8| {
        ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'/') < 11) | (byte == b'+')
    };
    // No early exit, so that the compiler vectorises it.
    base64.len().is_multiple_of(4) && digits.iter().fold(true, |all, &byte| all & is_digit(byte))
}

/// `N` decoded bytes from `offset` on, for `N` up to 12.
fn bytes_at<const N: usize>(base64: &[u8], offset: usize) -> Option<[u8; N]> {
    let groups = base64.get(offset / 3 * 4..(offset + N).div_ceil(3) * 4)?;
    let mut decoded = [0; 18];
    let len = STANDARD.decode_slice(groups, &mut decoded).ok()?;
    decoded.get(offset % 3..len)?.first_chunk().copied()
}

fn sniff(base64: &[u8]) -> Option<&'static str> {
    Some(match &bytes_at(base64, 0)? {
        b"\x89PN" => "image/png",
        b"\xff\xd8\xff" => "image/jpeg",
        b"GIF" => "image/gif",
        b"RIF" if bytes_at(base64, 8) == Some(*b"WEBP") => "image/webp",
        // Readers allow a PDF's header anywhere in its first kilobyte.
        _ if (0..1024).any(|offset| bytes_at(base64, offset) == Some(*b"%PDF")) => {
            "application/pdf"
        }
        _ => return None,
    })
}

fn longer_side(base64: &[u8], media_type: &str) -> Option<u32> {
    let little = |offset| bytes_at(base64, offset).map(u32::from_le_bytes);
    let big = |offset| bytes_at(base64, offset).map(u32::from_be_bytes);
    let halves = |both: u32, mask: u32| (both & mask).max(both >> 16 & mask);
    Some(match media_type {
        "image/png" if bytes_at(base64, 12) == Some(*b"IHDR") => big(16)?.max(big(20)?),
        "image/gif" => halves(little(6)?, 0xffff),
        "image/webp" => match &bytes_at(base64, 12)? {
            b"VP8 " => halves(little(26)?, 0x3fff),
            b"VP8L" => little(21).map(|both| (both & 0x3fff).max(both >> 14 & 0x3fff) + 1)?,
            b"VP8X" => (little(23)? >> 8).max(little(26)? >> 8) + 1,
            _ => return None,
        },
        "image/jpeg" => {
            let mut segment = 2;
            loop {
                let [0xff, marker, high, low] = bytes_at(base64, segment)? else { return None };
                if matches!(marker, 0xc0..=0xcf) && !matches!(marker, 0xc4 | 0xc8 | 0xcc) {
                    break halves(big(segment + 5)?, 0xffff);
                }
                segment += 2 + usize::from(u16::from_be_bytes([high, low]));
            }
        }
        _ => return None,
    })
}
