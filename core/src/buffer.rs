//! The one buffer that holds a conversation, cut into regions that lie back to back.
//!
//! New bytes are written into the free space at the end, where the writer can read every region,
//! and then rotated into place. Growing a region moves those after it, so the regions that change
//! most often come last.

#[cfg(feature = "alloc")]
use alloc::vec::Vec;
use core::num::NonZeroUsize;
use core::ops::Range;

use crate::json::{Sink, erase};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Region {
    /// The `system` and `tools` that the history is bound to, while the options say otherwise.
    Prefix,
    /// A hash set of the call ids in the history.
    Ids,
    /// The messages as they go on the wire, each after a comma; then the reply in progress.
    History,
    /// One fixed-size entry for each call of the latest reply.
    Calls,
    /// Call inputs that the dialect holds as strings, decoded.
    Inputs,
    /// Results not yet sent, in call order, each after a comma.
    Results,
    /// Results not yet sent for calls of earlier replies, each after a comma.
    Late,
    /// Media that could not stay in its result, each block after a comma.
    Attachments,
    /// User messages not yet sent, each after a comma.
    Queue,
    /// A record for each call that has outlived its turn.
    Background,
    /// Records that later requests need.
    Carried,
    /// The latest reply as it came, if the history holds less of it.
    Original,
    /// The final answer's JSON.
    Answer,
    /// Records about the latest attempt.
    Notes,
    /// What the next delta of the stream is likely to look like.
    Envelope,
    /// The deltas of the block in progress.
    Delta,
    /// Bytes of the response that are not yet a whole event or body.
    Partial,
}

const REGIONS: usize = Region::Partial as usize + 1;

/// A write did not fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Full(NonZeroUsize);

impl Full {
    /// How long the buffer would have to be.
    pub fn needed(self) -> usize {
        self.0.get()
    }
}

enum Storage<'a> {
    Borrowed(&'a mut [u8]),
    #[cfg(feature = "alloc")]
    Growable {
        bytes: Vec<u8>,
        /// Scratch space, kept so that no event costs an allocation.
        spare: Vec<u8>,
    },
}

/// Where each region starts, and last where the free space does.
type Bounds = [usize; REGIONS + 1];

pub(crate) struct Buffer<'a> {
    storage: Storage<'a>,
    bounds: Bounds,
    capacity: usize,
    /// Free bytes that are promised to writes that must not fail.
    pub reserved: usize,
}

/// Every region, for reading.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    bytes: &'a [u8],
    bounds: &'a Bounds,
}

impl<'a> View<'a> {
    #[inline]
    pub fn get(self, region: Region) -> &'a [u8] {
        self.bytes.get(span(self.bounds, region)).unwrap_or_default()
    }

    pub fn slice(self, region: Region, range: Range<usize>) -> &'a [u8] {
        self.get(region).get(range).unwrap_or_default()
    }

    pub fn tail(self, region: Region, start: usize) -> &'a [u8] {
        self.get(region).get(start..).unwrap_or_default()
    }
}

#[inline]
fn span(bounds: &Bounds, region: Region) -> Range<usize> {
    bounds[region as usize]..bounds[region as usize + 1]
}

/// The free space, for writing. It counts on past its end, to report the size needed.
pub(crate) struct Out<'a> {
    free: &'a mut [u8],
    len: usize,
    /// Takes what does not fit, up to a limit, until the buffer has grown.
    #[cfg(feature = "alloc")]
    spill: Option<(&'a mut Vec<u8>, usize)>,
}

impl Out<'_> {
    /// Writes the first `len` bytes of `source`, which may go on after them.
    ///
    /// A copy of fixed size is a few instructions, where one of any size is a call.
    #[inline]
    pub fn put_prefix(&mut self, source: &[u8], len: usize) {
        let target = self.free.get_mut(self.len..).and_then(<[u8]>::first_chunk_mut::<32>);
        match (target, source.first_chunk()) {
            (Some(target), Some(source)) if len <= 32 => {
                *target = *source;
                self.len += len;
            }
            _ => self.put(source.get(..len).unwrap_or_default()),
        }
    }

    #[cfg(feature = "alloc")]
    #[cold]
    fn spill(&mut self, bytes: &[u8]) {
        let Some((spill, room)) = &mut self.spill else { return };
        if self.len + bytes.len() <= *room {
            let free = self.free.get_mut(self.len..).unwrap_or_default();
            let (fitting, rest) = bytes.split_at(free.len());
            free.copy_from_slice(fitting);
            spill.extend_from_slice(rest);
        }
    }
}

impl Sink for Out<'_> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        match self.free.get_mut(self.len..self.len + bytes.len()) {
            Some(target) => target.copy_from_slice(bytes),
            #[cfg(feature = "alloc")]
            None => self.spill(bytes),
            #[cfg(not(feature = "alloc"))]
            None => {}
        }
        self.len += bytes.len();
    }
}

impl<'a> Buffer<'a> {
    pub fn borrowed(bytes: &'a mut [u8], limit: usize) -> Self {
        Self::new(Storage::Borrowed(bytes), limit)
    }

    #[cfg(feature = "alloc")]
    pub fn growable(limit: usize) -> Self {
        Self::new(Storage::Growable { bytes: Vec::new(), spare: Vec::new() }, limit)
    }

    fn new(storage: Storage<'a>, limit: usize) -> Self {
        let mut buffer = Self { storage, bounds: [0; REGIONS + 1], capacity: 0, reserved: 0 };
        buffer.set_limit(limit);
        buffer
    }

    /// Caps the buffer, though never below what it holds and has promised.
    pub fn set_limit(&mut self, limit: usize) {
        let limit = limit.max(self.used());
        self.capacity = match &self.storage {
            Storage::Borrowed(bytes) => limit.min(bytes.len()),
            #[cfg(feature = "alloc")]
            Storage::Growable { .. } => limit,
        };
    }

    #[inline]
    fn bytes(&mut self) -> &mut [u8] {
        match &mut self.storage {
            Storage::Borrowed(bytes) => bytes,
            #[cfg(feature = "alloc")]
            Storage::Growable { bytes, .. } => bytes,
        }
    }

    #[inline]
    pub fn view(&self) -> View<'_> {
        let bounds = &self.bounds;
        match &self.storage {
            Storage::Borrowed(bytes) => View { bytes, bounds },
            #[cfg(feature = "alloc")]
            Storage::Growable { bytes, .. } => View { bytes, bounds },
        }
    }

    #[inline]
    pub fn get(&self, region: Region) -> &[u8] {
        self.view().get(region)
    }

    pub fn get_mut(&mut self, region: Region) -> &mut [u8] {
        let span = span(&self.bounds, region);
        self.bytes().get_mut(span).unwrap_or_default()
    }

    /// Two regions at once, the earlier first.
    pub fn pair(&mut self, earlier: Region, later: Region) -> (&mut [u8], &mut [u8]) {
        let spans = [span(&self.bounds, earlier), span(&self.bounds, later)];
        self.bytes().get_disjoint_mut(spans).map(Into::into).unwrap_or_default()
    }

    #[inline]
    pub fn len(&self, region: Region) -> usize {
        span(&self.bounds, region).len()
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The bytes held and promised.
    pub fn used(&self) -> usize {
        self.bounds[REGIONS] + self.reserved
    }

    pub fn room(&self) -> usize {
        self.capacity.saturating_sub(self.used())
    }

    pub fn ensure_room(&self, len: usize) -> Result<(), Full> {
        if len <= self.room() {
            return Ok(());
        }
        Err(Full(NonZeroUsize::MIN.saturating_add(self.used()).saturating_add(len - 1)))
    }

    /// The room that the write would have taken.
    pub fn room_for(&self, full: Full) -> usize {
        self.room() + (full.needed() - self.capacity)
    }

    /// Grows to take a write of about `len` bytes, so that it is not held twice on the way.
    #[cfg(all(feature = "alloc", feature = "openai-chat"))]
    pub fn expect(&mut self, len: usize) {
        let needed = self.bounds[REGIONS] + len;
        if let Storage::Growable { bytes, .. } = &mut self.storage
            && bytes.len() < needed
        {
            let size =
                needed.max(bytes.len() + bytes.len() / 4).min(self.capacity).max(bytes.len());
            bytes.reserve_exact(size - bytes.len());
            bytes.resize(size, 0);
        }
    }

    pub fn push(&mut self, region: Region, bytes: &[u8]) -> Result<(), Full> {
        self.insert(region, usize::MAX, bytes)
    }

    pub fn insert(&mut self, region: Region, at: usize, bytes: &[u8]) -> Result<(), Full> {
        self.write_at(region, at, &mut |_, out| out.put(bytes)).map(drop)
    }

    /// Puts `bytes` in the place of `range`. A failure changes nothing.
    pub fn replace(
        &mut self,
        region: Region,
        range: Range<usize>,
        bytes: &[u8],
    ) -> Result<(), Full> {
        self.insert(region, range.end, bytes)?;
        self.remove(region, range);
        Ok(())
    }

    /// Appends what `fill` writes, and returns its length. A failure changes nothing.
    pub fn write(
        &mut self,
        region: Region,
        fill: &mut dyn FnMut(View, &mut Out),
    ) -> Result<usize, Full> {
        self.write_at(region, usize::MAX, fill)
    }

    /// As [`write`](Self::write), at an offset in the region.
    pub fn write_at(
        &mut self,
        region: Region,
        at: usize,
        fill: &mut dyn FnMut(View, &mut Out),
    ) -> Result<usize, Full> {
        let end = self.bounds[REGIONS];
        let len = self.fill_free_space(fill);
        self.ensure_room(len)?;
        let span = span(&self.bounds, region);
        let at = span.start + at.min(span.len());
        if at < end {
            rotate_right(self.bytes().get_mut(at..end + len).unwrap_or_default(), len);
        }
        self.resize(region, len, 0);
        Ok(len)
    }

    fn fill_free_space(&mut self, fill: &mut dyn FnMut(View, &mut Out)) -> usize {
        #[cfg(feature = "alloc")]
        let room = self.room();
        let bounds = &self.bounds;
        let end = bounds[REGIONS];
        match &mut self.storage {
            Storage::Borrowed(bytes) => {
                let (bytes, free) = bytes.split_at_mut_checked(end).unwrap_or_default();
                let mut out = Out {
                    free,
                    len: 0,
                    #[cfg(feature = "alloc")]
                    spill: None,
                };
                fill(View { bytes, bounds }, &mut out);
                out.len
            }
            #[cfg(feature = "alloc")]
            Storage::Growable { bytes, spare } => {
                let (used, free) = bytes.split_at_mut_checked(end).unwrap_or_default();
                let mut out = Out { free, len: 0, spill: Some((spare, room)) };
                fill(View { bytes: used, bounds }, &mut out);
                let len = out.len;
                if !spare.is_empty() {
                    if len <= room {
                        grow(bytes, spare, self.capacity);
                    }
                    recycle(spare);
                }
                len
            }
        }
    }

    #[inline]
    fn resize(&mut self, region: Region, added: usize, removed: usize) {
        for bound in self.bounds.iter_mut().skip(region as usize + 1) {
            *bound = *bound + added - removed;
        }
    }

    pub fn remove(&mut self, region: Region, range: Range<usize>) {
        let span = span(&self.bounds, region);
        let to = span.start + range.end.min(span.len());
        let from = (span.start + range.start).min(to);
        let end = self.bounds[REGIONS];
        if from < to {
            self.bytes().copy_within(to..end, from);
            self.resize(region, 0, to - from);
        }
    }

    pub fn truncate(&mut self, region: Region, len: usize) {
        self.remove(region, len..usize::MAX);
    }

    pub fn clear(&mut self, region: Region) {
        self.truncate(region, 0);
    }

    pub fn clear_each(&mut self, regions: &[Region]) {
        regions.iter().for_each(|&region| self.clear(region));
    }

    /// Removes the bytes that [`erase`] blanked, from `start` on.
    pub fn sweep(&mut self, region: Region, start: usize) {
        let len = erase::sweep(self.get_mut(region).get_mut(start..).unwrap_or_default());
        self.truncate(region, start + len);
    }

    /// Moves all of `from` to an offset in the earlier region `to`. This needs no room.
    pub fn move_back(&mut self, from: Region, to: Region, at: usize) {
        let (source, target) = (span(&self.bounds, from), span(&self.bounds, to));
        let at = target.start + at.min(target.len());
        rotate_right(self.bytes().get_mut(at..source.end).unwrap_or_default(), source.len());
        self.resize(to, source.len(), 0);
        self.resize(from, 0, source.len());
    }

    /// Moves `from`, from `start` on, to the end of the later region `to`. This needs no room.
    pub fn move_on(&mut self, from: Region, start: usize, to: Region) {
        let (source, target) = (span(&self.bounds, from), span(&self.bounds, to));
        let len = source.len().saturating_sub(start);
        let affected = self.bytes().get_mut(source.end - len..target.end).unwrap_or_default();
        rotate_right(affected, target.end - source.end);
        self.resize(from, 0, len);
        self.resize(to, len, 0);
    }

    /// Empties a region and lends its bytes to `work`, along with the rest of the buffer.
    pub fn detach(&mut self, region: Region, work: &mut dyn FnMut(&mut Buffer, &[u8])) {
        let span = span(&self.bounds, region);
        let (end, len) = (self.bounds[REGIONS], span.len());
        #[cfg(feature = "alloc")]
        if let Storage::Growable { bytes, spare } = &mut self.storage {
            let mut lent = core::mem::take(spare);
            lent.extend_from_slice(bytes.get(span).unwrap_or_default());
            self.clear(region);
            work(self, &lent);
            if let Storage::Growable { spare, .. } = &mut self.storage {
                recycle(&mut lent);
                *spare = lent;
            }
            return;
        }
        rotate_right(self.bytes().get_mut(span.start..end).unwrap_or_default(), end - span.end);
        self.resize(region, 0, len);
        // What is lent counts as held back, so that a write that fails reports the whole size.
        let (bounds, capacity, reserved) = (self.bounds, self.capacity, self.reserved + len);
        let bytes = self.bytes();
        // Inside another loan, the bytes end before the capacity does.
        let lent_at = capacity.min(bytes.len()) - len;
        bytes.copy_within(end - len..end, lent_at);
        let (front, back) = bytes.split_at_mut_checked(lent_at).unwrap_or_default();
        let mut rest = Buffer { storage: Storage::Borrowed(front), bounds, capacity, reserved };
        work(&mut rest, back.get(..len).unwrap_or_default());
        self.bounds = rest.bounds;
    }
}

fn rotate_right(bytes: &mut [u8], by: usize) {
    if 0 < by && by < bytes.len() {
        bytes.rotate_right(by);
    }
}

/// Appends `spilled` and leaves a quarter to spare: past the first pages, doubling wastes more than
/// it saves.
#[cfg(feature = "alloc")]
fn grow(bytes: &mut Vec<u8>, spilled: &[u8], capacity: usize) {
    let needed = bytes.len() + spilled.len();
    let size = (needed + (needed / 4).max(needed.clamp(4096, 16_384))).min(capacity).max(needed);
    bytes.reserve_exact(size - bytes.len());
    bytes.extend_from_slice(spilled);
    bytes.resize(size, 0);
}

#[cfg(feature = "alloc")]
fn recycle(spare: &mut Vec<u8>) {
    const KEPT: usize = 16 * 1024;
    spare.clear();
    if spare.capacity() > KEPT {
        *spare = Vec::new();
    }
}
