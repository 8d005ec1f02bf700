//! Images and documents: what a file is, the checks that the API makes, and base64.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use crate::error::{Cause, Error};
use crate::json::{Kind, Sink, Str, Value};

pub(crate) const PLAIN_TEXT: &str = "text/plain";
pub(crate) const PDF: &str = "application/pdf";
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
pub(crate) const MAX_BASE64_BYTES: usize = 10 << 20;
/// In pixels, for the Messages API.
pub(crate) const MAX_SIDE: u32 = 8000;

/// What the start of a file says.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Header {
    pub media_type: &'static str,
    /// In pixels; 0 if unknown.
    pub longer_side: u32,
}

impl Header {
    pub fn of(file: &[u8]) -> Option<Self> {
        Self::read(&mut file.iter().copied())
    }

    pub fn of_base64(data: Str) -> Option<Self> {
        let (mut digits, mut bits, mut count) = (data.chars(), 0u32, 0);
        Self::read(&mut core::iter::from_fn(|| {
            while count < 8 {
                (bits, count) = (bits << 6 | digit_value(digits.next()?)?, count + 6);
            }
            count -= 8;
            Some((bits >> count) as u8)
        }))
    }

    fn read(file: &mut dyn Iterator<Item = u8>) -> Option<Self> {
        let mut start = [0; 32];
        start.iter_mut().zip(&mut *file).for_each(|(slot, byte)| *slot = byte);
        let little = |at: usize| u32::from_le_bytes(core::array::from_fn(|i| start[at + i]));
        let is = |at, word: &[u8; 4]| little(at) == u32::from_le_bytes(*word);
        let longer = |both: u32, shift: u32, mask: u32| (both & mask).max(both >> shift & mask);
        let mut file = start.iter().copied().chain(file);
        let [png, jpeg, gif, webp] = IMAGE_TYPES;
        let (media_type, longer_side) = match () {
            () if is(0, b"\x89PNG") && is(12, b"IHDR") => {
                (png, little(16).swap_bytes().max(little(20).swap_bytes()))
            }
            () if is(0, b"\x89PNG") => (png, 0),
            () if is(0, b"GIF8") => (gif, longer(little(6), 16, 0xffff)),
            () if is(0, b"RIFF") && is(8, b"WEBP") => match () {
                () if is(12, b"VP8 ") => (webp, longer(little(26), 16, 0x3fff)),
                () if is(12, b"VP8L") => (webp, longer(little(21), 14, 0x3fff) + 1),
                () if is(12, b"VP8X") => (webp, (little(23) >> 8).max(little(26) >> 8) + 1),
                () => (webp, 0),
            },
            () if start.starts_with(b"\xff\xd8\xff") => (jpeg, jpeg_side(&mut file).unwrap_or(0)),
            () => (has_pdf_header(&mut file).then_some(PDF)?, 0),
        };
        Some(Self { media_type, longer_side })
    }
}

/// Passes over `skip` bytes, and reads a big-endian number of two.
fn short(file: &mut dyn Iterator<Item = u8>, skip: usize) -> Option<u16> {
    Some(u16::from_be_bytes([file.nth(skip)?, file.next()?]))
}

fn jpeg_side(file: &mut dyn Iterator<Item = u8>) -> Option<u32> {
    let mut skip = 2;
    loop {
        match (short(file, skip)?, short(file, 0)?) {
            (marker @ 0xffc0..=0xffcf, _) if !matches!(marker, 0xffc4 | 0xffc8 | 0xffcc) => {
                return Some(short(file, 1)?.max(short(file, 0)?).into());
            }
            (0xff00.., len) => skip = usize::from(len).checked_sub(2)?,
            _ => return None,
        }
    }
}

/// Readers allow it anywhere in the first kilobyte, and some writers put a BOM before it.
fn has_pdf_header(file: &mut dyn Iterator<Item = u8>) -> bool {
    let mut window = 0u32;
    file.take(1024 + 3).any(|byte| {
        window = window << 8 | u32::from(byte);
        window == u32::from_be_bytes(*b"%PDF")
    })
}

fn digit_value(digit: char) -> Option<u32> {
    let (first, value) = match digit {
        'A'..='Z' => ('A', 0),
        'a'..='z' => ('a', 26),
        '0'..='9' => ('0', 52),
        '+' => ('+', 62),
        '/' => ('/', 63),
        _ => return None,
    };
    Some(u32::from(digit) - u32::from(first) + value)
}

/// The length of the data, if it is standard base64. Some JSON writers escape its `/` or `+`.
pub(crate) fn base64_len(data: Str) -> Option<usize> {
    let is_digit = |byte: u8| {
        ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'/') < 11) | (byte == b'+')
    };
    let (mut len, mut padding, mut is_sound) = (0, 0, true);
    data.decode(|piece| {
        let pads = piece.bytes().rev().take_while(|&byte| byte == b'=').count();
        let digits = &piece.as_bytes()[..piece.len() - pads];
        // No early exit, so that the compiler vectorises it.
        is_sound &= digits.iter().fold(true, |all, &byte| all & is_digit(byte));
        is_sound &= padding == 0 || digits.is_empty();
        (len, padding) = (len + piece.len(), padding + pads);
    });
    (is_sound && padding <= 2 && len % 4 == 0).then_some(len)
}

/// A file as the API will get it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct File<'a> {
    media_type: &'a str,
    header: Option<Header>,
    base64_bytes: usize,
}

impl<'a> File<'a> {
    pub fn new(media_type: &'a str, data: &[u8]) -> Self {
        Self { media_type, header: Header::of(data), base64_bytes: data.len().div_ceil(3) * 4 }
    }

    pub fn check(self, is_image: bool, max_side: u32) -> Result<(), Error> {
        let is_known =
            if is_image { IMAGE_TYPES.contains(&self.media_type) } else { self.media_type == PDF };
        Cause::BadMediaType.unless(is_known)?;
        let header = self.header.filter(|header| header.media_type == self.media_type);
        let is_small = header.ok_or(Cause::MediaMismatch.error())?.longer_side <= max_side;
        Cause::ImageTooLarge
            .unless(!is_image || (is_small && self.base64_bytes <= MAX_BASE64_BYTES))
    }
}

pub(crate) fn check_text(data: &[u8]) -> Result<(), Error> {
    Cause::MediaMismatch.unless(str::from_utf8(data).is_ok_and(|text| !super::is_blank(text)))
}

/// Checks the `source` of an image or document block.
pub(crate) fn check_source(source: Value, is_image: bool, max_side: u32) -> Result<(), Error> {
    let [kind, media_type, data] = source.pick(&["type", "media_type", "data"]);
    Cause::BadBlock.unless(kind.kind() == Kind::String)?;
    if !kind.is("base64") {
        return Cause::MediaMismatch.unless(!kind.is("text") || !data.text().is_blank());
    }
    let base64_bytes = base64_len(data.text()).ok_or(Cause::NotBase64.error())?;
    let (media_type, header) = (&media_type.text().decode_short(), Header::of_base64(data.text()));
    File { media_type, header, base64_bytes }.check(is_image, max_side)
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
