//! The call ids that a history has used, so that each new one is checked in constant time.
//!
//! The set is an open-addressed table in [`Region::Ids`]. A slot holds 48 bits of the id's hash and
//! a stamp for the attempt that last used it. A false match only costs a needless new id.

use twox_hash::XxHash32;

use crate::buffer::{Buffer, Full, Region};
use crate::json::{Sink, write};

const SLOT: usize = 8;
const STAMP: u64 = 0xffff;
/// The stamp of ids that were read from a history and not from a reply.
const OLD: u16 = 0;

/// An id that the core made up.
pub(crate) type FreshId = heapless::Vec<u8, 12>;

/// What is known of an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Seen {
    Never,
    Earlier,
    InThisReply,
}

#[derive(Debug, Default)]
pub(crate) struct Ids {
    len: usize,
    stamp: u16,
}

impl Ids {
    pub fn start_reply(&mut self) {
        self.stamp = self.stamp.checked_add(1).unwrap_or(OLD + 1);
    }

    /// Makes sure that the table has room for `count` ids.
    pub fn reserve(buffer: &mut Buffer, count: usize) -> Result<(), Full> {
        let size = (count + count / 3 + 1).next_power_of_two().max(8) * SLOT;
        if count > 0 && size > buffer.len(Region::Ids) { grow(buffer, size) } else { Ok(()) }
    }

    /// Forgets every id, to read them again from a history.
    pub fn clear(&mut self, table: &mut [u8]) {
        table.fill(0);
        *self = Self { len: 0, stamp: OLD };
    }

    pub fn add(&mut self, buffer: &mut Buffer, id: &[u8]) -> Result<Seen, Full> {
        Self::reserve(buffer, self.len + 1)?;
        Ok(self.add_to(buffer.get_mut(Region::Ids), id))
    }

    /// As [`add`](Self::add), to a table that has room.
    pub fn add_to(&mut self, table: &mut [u8], id: &[u8]) -> Seen {
        match store(table, (hash(id) | 1 << 63) & !STAMP | u64::from(self.stamp)) {
            0 => {
                self.len += 1;
                Seen::Never
            }
            old if old as u16 == self.stamp => Seen::InThisReply,
            _ => Seen::Earlier,
        }
    }

    /// Adds and returns an unused id: nine letters and digits, which every server takes.
    pub fn fresh(&mut self, buffer: &mut Buffer, serial: usize) -> Result<FreshId, Full> {
        let mut number = 1_000_000 + serial % 8_000_000;
        loop {
            let mut id = FreshId::new();
            let mut out = |bytes: &[u8]| id.extend_from_slice(bytes).unwrap_or_default();
            out.put(b"tt");
            write::number(&mut out, number);
            if self.add(buffer, &id)? == Seen::Never {
                return Ok(id);
            }
            number += 1;
        }
    }
}

/// Whether the text is letters, digits, `_` and `-`, as call ids and tool names must be.
pub(crate) fn is_identifier(text: &[u8]) -> bool {
    is_name(text, b"_-", usize::MAX)
}

/// Whether the text is 1 to `longest` letters, digits and `marks`.
pub(crate) fn is_name(text: &[u8], marks: &[u8], longest: usize) -> bool {
    (1..=longest).contains(&text.len())
        && text
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || marks.iter().any(|mark| mark == byte))
}

pub(crate) fn hash(id: &[u8]) -> u64 {
    let half = |seed| u64::from(XxHash32::oneshot(seed, id));
    half(0) << 32 | half(1)
}

/// Puts `entry` in its slot and returns what was there.
fn store(table: &mut [u8], entry: u64) -> u64 {
    let (slots, _) = table.as_chunks_mut::<SLOT>();
    let (len, home) = (slots.len(), (entry >> 32) as usize & 0x3fff_ffff);
    for at in home..home + len {
        let Some(slot) = slots.get_mut(at & (len - 1)) else { break };
        let old = u64::from_le_bytes(*slot);
        if old == 0 || old | STAMP == entry | STAMP {
            *slot = entry.to_le_bytes();
            return old;
        }
    }
    0
}

fn grow(buffer: &mut Buffer, size: usize) -> Result<(), Full> {
    let old_size = buffer.len(Region::Ids);
    buffer.write(Region::Ids, &mut |_, out| (0..size / SLOT).for_each(|_| out.put(&[0; SLOT])))?;
    let (old, new) = buffer.get_mut(Region::Ids).split_at_mut_checked(old_size).unwrap_or_default();
    for &slot in old.as_chunks().0.iter().filter(|&&slot| slot != [0; SLOT]) {
        store(new, u64::from_le_bytes(slot));
    }
    buffer.remove(Region::Ids, 0..old_size);
    Ok(())
}
