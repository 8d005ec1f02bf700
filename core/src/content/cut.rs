//! Holding the text of a result to a size by cutting out its middle.

use core::ops::Range;

use crate::json::string::REPLACEMENT;
use crate::json::{Sink, Str, write};

/// Counted against the cap, so that the note fits within it.
const NOTE_ROOM: usize = 96;

/// Text that the host gave as it is, or inside a JSON block.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Passage<'a> {
    Plain(&'a str),
    Escaped(Str<'a>),
    /// Not all of it is UTF-8.
    Lossy(&'a [u8]),
}

impl Passage<'_> {
    pub fn len(self) -> usize {
        match self {
            Self::Plain(text) => text.len(),
            _ if !cfg!(feature = "rich-content") => 0,
            Self::Lossy(bytes) => lossy(bytes).map(str::len).sum(),
            Self::Escaped(text) => write::measure(&mut |out| text.unescape(out)),
        }
    }
}

fn lossy(bytes: &[u8]) -> impl Iterator<Item = &str> {
    let replacement = |invalid: &[u8]| if invalid.is_empty() { "" } else { REPLACEMENT };
    bytes.utf8_chunks().flat_map(move |chunk| [chunk.valid(), replacement(chunk.invalid())])
}

/// Writes a result's passages in order, as if they were one text with a gap in it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cutter {
    /// The bytes of text seen so far.
    pub at: usize,
    gap: Range<usize>,
}

impl Cutter {
    /// For a result with `total` bytes of text, of which `cap` may stay.
    pub fn new(total: usize, cap: usize) -> Self {
        let kept = cap.saturating_sub(NOTE_ROOM) / 2;
        Self { at: 0, gap: if total > cap { kept..total - kept } else { 0..0 } }
    }

    pub fn cuts(&self) -> bool {
        !self.gap.is_empty()
    }

    /// Passes over the next `len` bytes if they lie wholly in the gap, after its note.
    pub fn skips(&mut self, len: usize) -> bool {
        let skipped = len > 0 && self.at > self.gap.start && self.at + len <= self.gap.end;
        self.at += if skipped { len } else { 0 };
        skipped
    }

    /// Writes what stays of the passage as the content of a JSON string.
    pub fn write(&mut self, out: &mut dyn Sink, passage: Passage) {
        if self.at > self.gap.start && self.at < self.gap.end {
            // What stays could be blank, which the API refuses.
            out.put(b"[...]");
        }
        match passage {
            Passage::Plain(text) => self.write_piece(out, text),
            _ if !cfg!(feature = "rich-content") => {}
            Passage::Lossy(bytes) => lossy(bytes).for_each(|piece| self.write_piece(out, piece)),
            Passage::Escaped(text) if self.cuts() => {
                text.decode(|piece| self.write_piece(out, piece));
            }
            Passage::Escaped(text) => {
                write::clean(out, text.raw());
                self.at += passage.len();
            }
        }
    }

    fn write_piece(&mut self, out: &mut dyn Sink, text: &str) {
        let head = text.floor_char_boundary(self.gap.start.saturating_sub(self.at));
        let tail = text.ceil_char_boundary(self.gap.end.saturating_sub(self.at));
        write::escaped(out, text.as_bytes().get(..head).unwrap_or_default());
        if self.cuts() && (self.at..self.at + text.len()).contains(&self.gap.start) {
            out.put(b"\\n[... ");
            write::number(out, self.gap.len());
            out.put(b" bytes cut: the result was too long. Ask for less at a time. ...]\\n");
        }
        write::escaped(out, text.as_bytes().get(tail..).unwrap_or_default());
        self.at += text.len();
    }
}
