//! Server-sent events: where an event ends, what it holds, and a shortcut for runs of deltas.

use core::ops::Range;

use crate::buffer::{Buffer, Out, Region};
use crate::json::scan::{plain_end, string_end};
use crate::json::value::range_in;
use crate::json::{Sink, Str};
use crate::records;

pub(crate) const BOM: &[u8] = b"\xef\xbb\xbf";

/// The length of `bytes` up to and including the blank line that ends an event.
///
/// `previous` is the event's last byte before `bytes`, if it has begun.
pub(crate) fn event_end(previous: Option<u8>, bytes: &[u8]) -> Option<usize> {
    memchr::memchr2_iter(b'\n', b'\r', bytes).find_map(|at| {
        let before = at.checked_sub(1).map_or(previous, |at| bytes.get(at).copied());
        match (before.unwrap_or(b'\n'), bytes.get(at..)?) {
            (b'\n' | b'\r', [b'\r', b'\n', ..]) => Some(at + 2),
            (b'\n', _) | (b'\r', [b'\r', ..]) => Some(at + 1),
            _ => None,
        }
    })
}

/// The values of an event's lines that start with `field`, colon included.
pub(crate) fn fields<'a>(event: &'a [u8], field: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let mut rest = Some(event.strip_prefix(BOM).unwrap_or(event));
    let lines = core::iter::from_fn(move || {
        let bytes = rest.filter(|rest| !rest.is_empty())?;
        let end = memchr::memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len());
        rest = bytes.get(end + 1..);
        bytes.get(..end)
    });
    lines.filter_map(move |line| line.strip_prefix(field).map(<[u8]>::trim_ascii_start))
}

/// The parts of a delta event that change from one to the next.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Variable<'a> {
    /// The text that the delta adds.
    pub payload: Str<'a>,
    /// A string after the payload that is only there to hide its length.
    pub padding: Option<Str<'a>>,
    /// Whether the payload is a piece of JSON, to be stored unescaped.
    pub is_json: bool,
}

const PADDED_STRING: u8 = 1;
const JSON_PAYLOAD: u8 = 2;
const IS_KNOWN: u8 = 4;

/// Remembers the constant bytes of a delta event, so that the next needs no parsing:
///
/// ```text
/// head <payload> middle <padding> tail
/// ```
///
/// Swapping one valid string for another cannot change what the rest of the event means.
pub(crate) fn learn(buffer: &mut Buffer, event: &[u8], variable: Variable) {
    let payload = range_in(variable.payload.raw(), event);
    let padding = match variable.padding {
        Some(padding) => range_in(padding.raw(), event),
        None => spaces_before_last_brace(event),
    };
    let parts = [0..payload.start, payload.end..padding.start, padding.end..event.len()];
    if payload.start == 0 || padding.start <= payload.end || event.len() > buffer.room() / 8 {
        return;
    }
    let mode = IS_KNOWN
        + u8::from(variable.padding.is_some()) * PADDED_STRING
        + u8::from(variable.is_json) * JSON_PAYLOAD;
    // The region is overwritten and never shrinks, since resizing it moves all the deltas so far.
    let lacking =
        (event.len() + parts.len() * records::HEADER).saturating_sub(buffer.len(Region::Envelope));
    if lacking > 0
        && buffer
            .write(Region::Envelope, &mut |_, out| {
                (0..lacking / 32 + 2).for_each(|_| out.put(&[0; 32]))
            })
            .is_err()
    {
        return;
    }
    let mut free = buffer.get_mut(Region::Envelope);
    for part in parts {
        for bytes in [&records::header(mode, part.len()), event.get(part).unwrap_or_default()] {
            let Some(target) = free.split_off_mut(..bytes.len()) else { return };
            target.copy_from_slice(bytes);
        }
    }
}

pub(crate) fn forget(buffer: &mut Buffer) {
    if let Some(mode) = buffer.get_mut(Region::Envelope).first_mut() {
        *mode = 0;
    }
}

pub(crate) fn has_envelope(buffer: &Buffer) -> bool {
    buffer.get(Region::Envelope).first().is_some_and(|mode| mode & IS_KNOWN != 0)
}

fn spaces_before_last_brace(event: &[u8]) -> Range<usize> {
    let brace = event.iter().rposition(|&byte| byte == b'}').unwrap_or(0);
    brace - event.iter().take(brace).rev().take_while(|&&byte| byte == b' ').count()..brace
}

/// Copies the payloads of the leading events that fit `envelope`; returns the events' length.
pub(crate) fn copy_deltas(envelope: &[u8], bytes: &[u8], out: &mut Out) -> usize {
    let mut parts = records::read(envelope);
    let (Some((mode, head)), Some((_, middle)), Some((_, tail))) =
        (parts.next(), parts.next(), parts.next())
    else {
        return 0;
    };
    let mut rest = bytes;
    let mut copy_one = || {
        let payload = rest.strip_prefix(head)?;
        let plain = plain_end(payload, 0);
        let len = string_end(payload, plain).ok()?;
        let padding = strip(payload.get(len..)?, middle)?;
        let padding_len = match mode & PADDED_STRING {
            0 => padding.iter().take_while(|&&byte| byte == b' ').count(),
            _ => string_end(padding, 0).ok()?,
        };
        rest = strip(padding.get(padding_len..)?, tail)?;
        if plain < len && mode & JSON_PAYLOAD != 0 {
            Str::escaped(payload.get(..len)?).unescape(out);
        } else {
            out.put_prefix(payload, len);
        }
        Some(())
    };
    while copy_one().is_some() {}
    bytes.len() - rest.len()
}

/// `strip_prefix` that spares a prefix of a few bytes the call to `memcmp`.
#[inline]
fn strip<'a>(bytes: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    let (start, rest) = bytes.split_at_checked(prefix.len())?;
    let same = match prefix.len() {
        ..=4 => start.iter().zip(prefix).all(|(a, b)| a == b),
        _ => start == prefix,
    };
    same.then_some(rest)
}
