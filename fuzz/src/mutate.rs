//! Mutations that keep JSON whole. Changing bytes at random seldom gets past a parser.

use std::ops::Range;

use fastrand::Rng;
use serde_json::value::RawValue;

const VALUES: &str = r#"null true false 0 1 2 -1 0.5 1e400 4294967295 18446744073709551615 "" "\u0020"
    "\ud800" "\u0061" "a" [] {} [[]] [null] [{}] {"a":1} "{}" "[]" "{\"a\":""#;

/// Gives a target the mutations of this module, beside libFuzzer's own.
#[macro_export]
macro_rules! mutate_json {
    () => {
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
            $crate::mutate::within(&mut data[..size.max(max_size)], size, seed)
                .filter(|&size| size <= max_size)
                .unwrap_or_else(|| libfuzzer_sys::fuzzer_mutate(data, size.min(max_size), max_size))
        });
        libfuzzer_sys::fuzz_crossover!(|base: &[u8], donor: &[u8], out: &mut [u8], seed: u32| {
            $crate::mutate::graft(base, donor, out, seed).unwrap_or(0)
        });
    };
}

/// Changes the first `size` bytes and gives their new size, or leaves the turn to libFuzzer.
pub fn within(data: &mut [u8], size: usize, seed: u32) -> Option<usize> {
    let base = data[..size].to_vec();
    match seed % 4 {
        0 | 1 => None,
        2 => graft(&base, &base, data, seed),
        _ => {
            let rng = &mut Rng::with_seed(seed.into());
            let value = rng.choice(VALUES.split_whitespace().collect::<Vec<_>>())?;
            splice(&base, pick(&base, Piece::Value, rng)?, &[value.as_bytes()], data)
        }
    }
}

/// Writes `base` with a piece of it removed, or a piece of `donor` in place of it or before it.
pub fn graft(base: &[u8], donor: &[u8], out: &mut [u8], seed: u32) -> Option<usize> {
    let rng = &mut Rng::with_seed(seed.into());
    let piece = rng.choice([Piece::Value, Piece::Item, Piece::Member, Piece::Line])?;
    let (old, new) = (pick(base, piece, rng)?, &donor[pick(donor, piece, rng)?]);
    let separator: &[u8] = if piece == Piece::Line { b"\n\n" } else { b"," };
    match rng.u8(..3) {
        0 if piece != Piece::Value => splice(base, old.start..old.start, &[new, separator], out),
        1 if piece != Piece::Value => {
            let is_followed = base[old.end..].starts_with(separator);
            let start = old.start - usize::from(!is_followed && base[..old.start].ends_with(b","));
            splice(base, start..old.end + usize::from(is_followed) * separator.len(), &[], out)
        }
        _ => splice(base, old, &[new], out),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    /// What follows a key.
    Value,
    /// An object in a list.
    Item,
    Member,
    Line,
}

/// The first such piece after a random place.
fn pick(text: &[u8], piece: Piece, rng: &mut Rng) -> Option<Range<usize>> {
    let from = rng.usize(..=text.len());
    (from..text.len()).chain(0..from).find_map(|at| {
        let end = match (piece, &text[at..]) {
            (Piece::Value, [b':', ..]) | (Piece::Item, [b'[' | b',', b'{', ..]) => {
                value_end(text, at + 1)?
            }
            (Piece::Member, [b'{' | b',', b'"', ..]) => {
                let colon = value_end(text, at + 1).filter(|&end| text.get(end) == Some(&b':'))?;
                value_end(text, colon + 1)?
            }
            (Piece::Line, [b'\n', b'd', rest @ ..]) => {
                at + 2 + rest.iter().position(|&byte| byte == b'\n')?
            }
            _ => return None,
        };
        Some(at + 1..end)
    })
}

fn value_end(text: &[u8], start: usize) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_slice(&text[start..]).into_iter::<&RawValue>();
    values.next()?.ok().map(|_| start + values.byte_offset())
}

fn splice(base: &[u8], old: Range<usize>, new: &[&[u8]], out: &mut [u8]) -> Option<usize> {
    let text = [&base[..old.start], &new.concat(), &base[old.end..]].concat();
    out.get_mut(..text.len())?.copy_from_slice(&text);
    Some(text.len())
}
