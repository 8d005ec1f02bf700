//! Removing items from JSON in place: they are blanked first, and swept out together afterwards,
//! so that any number of removals costs one move of the bytes.

use super::{Items, Value};

/// Stands where a byte was erased. Valid JSON never holds it.
pub(crate) const ERASED: u8 = 0;

/// Erases the items of a comma-separated `list` that `keep` refuses, and counts those left.
///
/// `keep` also gets the items that follow.
pub(crate) fn retain(list: &mut [u8], keep: &mut dyn FnMut(Value, Items) -> bool) -> usize {
    let (mut at, mut kept) = (0, 0);
    while let Some(rest) = list.get_mut(at..) {
        let mut items = Items::of_list(rest);
        let Some(item) = items.next() else { break };
        let range = item.range_in(rest);
        let erased = match keep(item, items) {
            false => range.end,
            true => {
                kept += 1;
                // The first item left must not keep the comma before it.
                if kept == 1 { range.start } else { 0 }
            }
        };
        rest.get_mut(..erased).unwrap_or_default().fill(ERASED);
        at += range.end.max(1);
    }
    kept
}

/// Closes the gaps that erasing left, and returns the new length.
pub(crate) fn sweep(bytes: &mut [u8]) -> usize {
    let (mut read, mut written) = (0, 0);
    while let Some(rest) = bytes.get(read..).filter(|rest| !rest.is_empty()) {
        let kept = memchr::memchr(ERASED, rest).unwrap_or(rest.len());
        let gap = rest.iter().skip(kept).take_while(|&&byte| byte == ERASED).count();
        bytes.copy_within(read..read + kept, written);
        written += kept;
        read += kept + gap;
    }
    written
}
