//! Half characters, which make the API refuse the whole body as invalid JSON.

use alloc::vec::Vec;

use super::input::Input;
use super::log::{Log, Place};
use super::rules::LONE_SURROGATE;
use crate::json::{Value, write};

const FOUND: &str = "A string holds half of a surrogate pair.";

/// The list without lone surrogates, if it has any.
pub(super) fn clean(input: &Input<'_>, log: &mut Log) -> Option<Vec<u8>> {
    for (name, _) in input.body.members().iter().filter(|(_, value)| is_flawed(*value)) {
        log.in_body(&LONE_SURROGATE, &name.decoded(), FOUND);
    }
    if !is_flawed(input.list) {
        return None;
    }
    for (index, entry) in input.entries.iter().enumerate().filter(|(_, e)| is_flawed(e.json)) {
        let message = Place::message(index);
        let mut in_a_block = false;
        for (index, _) in entry.content.items().enumerate().filter(|(_, block)| is_flawed(*block)) {
            log.edited(&LONE_SURROGATE, message.item(index), FOUND);
            in_a_block = true;
        }
        if !in_a_block {
            log.edited(&LONE_SURROGATE, message, FOUND);
        }
    }
    let mut cleaned = Vec::with_capacity(input.list.bytes().len());
    write::clean(&mut cleaned, input.list.bytes());
    Some(cleaned)
}

/// The input is valid UTF-8, so only an escape from `\ud800` up can be at fault.
fn is_flawed(json: Value<'_>) -> bool {
    let json = json.bytes();
    let surrogate = |at: usize| matches!(json.get(at + 1..at + 3), Some([b'u', b'd' | b'D']));
    memchr::memchr_iter(b'\\', json).any(surrogate) && !write::is_clean(json)
}
