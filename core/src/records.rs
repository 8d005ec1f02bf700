//! Tagged records: a tag byte, a 32-bit little-endian length, then that many bytes.

use crate::buffer::{Buffer, Full, Region};
use crate::json::value::range_in;
use crate::json::{Sink, write};

pub(crate) const HEADER: usize = 5;

/// What a record in [`Region::Notes`] or [`Region::Carried`] holds. Snapshots store these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Note {
    /// The id of the server's sandbox, as a JSON string.
    Container = 1,
    /// The provider's own word for why the reply ended, escaped.
    StopReason = 2,
    /// What else the provider said about the end, as JSON.
    StopDetails = 3,
    /// The provider's name for an error, escaped.
    ErrorType = 4,
    /// The provider's or the transport's account of an error, escaped.
    ErrorMessage = 5,
    /// The provider's id for the request, escaped.
    RequestId = 6,
    /// A call's id, a quote, then the start of the input that was not a JSON object.
    Rejected = 7,
    /// The id of the reply that the server's thread ends in, as a JSON string.
    MessageId = 8,
    /// What lets the server go on with a reply, as a JSON string, and that reply so far.
    ResumeToken = 9,
    Paused = 10,
    /// The instructions for a summary that the host has asked for, as a JSON string.
    Compaction = 11,
}

pub(crate) fn header(tag: u8, len: usize) -> [u8; HEADER] {
    let [a, b, c, d] = (len as u32).to_le_bytes();
    [tag, a, b, c, d]
}

/// Writes one record. `fill` runs twice, first to be measured.
pub(crate) fn put(out: &mut dyn Sink, tag: u8, fill: write::Fill) {
    out.put(&header(tag, write::measure(fill)));
    fill(out);
}

/// The records in `bytes`, as far as they are whole.
pub(crate) fn read(mut bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> + Clone {
    core::iter::from_fn(move || {
        let (&[tag, len @ ..], rest) = bytes.split_first_chunk::<HEADER>()?;
        let payload;
        (payload, bytes) = rest.split_at_checked(u32::from_le_bytes(len) as usize)?;
        Some((tag, payload))
    })
}

/// Whether `bytes` is whole records and nothing else.
pub(crate) fn are_whole(bytes: &[u8]) -> bool {
    read(bytes).map(|(_, payload)| HEADER + payload.len()).sum::<usize>() == bytes.len()
}

/// The first record with this tag, or no bytes.
pub(crate) fn find(bytes: &[u8], tag: u8) -> &[u8] {
    read(bytes).find(|record| record.0 == tag).map_or(b"", |record| record.1)
}

impl Buffer<'_> {
    pub(crate) fn note(&self, note: Note) -> &[u8] {
        find(self.get(Region::Notes), note as u8)
    }

    /// Replaces a note about the attempt. An empty one is no note.
    pub(crate) fn set_note(&mut self, note: Note, bytes: &[u8]) -> Result<(), Full> {
        self.remove_record(Region::Notes, note);
        if bytes.is_empty() { Ok(()) } else { self.add_note(note, &mut |out| out.put(bytes)) }
    }

    pub(crate) fn add_note(&mut self, note: Note, fill: write::Fill) -> Result<(), Full> {
        self.write(Region::Notes, &mut |_, out| put(out, note as u8, fill)).map(drop)
    }

    /// Notes a diagnostic, shortened or left out rather than failing for want of room.
    pub(crate) fn try_note(&mut self, note: Note, text: &[u8], is_escaped: bool) {
        self.remove_record(Region::Notes, note);
        let text = text.get(..(self.room() / 4).min(2048)).unwrap_or(text);
        if !text.is_empty() {
            let _ = self.add_note(note, &mut |out| match is_escaped {
                true => out.put(text),
                false => write::escaped(out, text),
            });
        }
    }

    pub(crate) fn remove_record(&mut self, region: Region, note: Note) {
        let bytes = self.get(region);
        let payload = range_in(find(bytes, note as u8), bytes);
        if !payload.is_empty() {
            self.remove(region, payload.start - HEADER..payload.end);
        }
    }
}
