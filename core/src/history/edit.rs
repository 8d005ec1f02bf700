//! Writing new JSON out of pieces of the old.

use alloc::vec::Vec;

use crate::json::{Str, Value, write};

/// `object` with `key` set to the JSON `value`, or removed. Other members keep order and spelling.
pub(super) fn with(object: Value<'_>, key: &str, mut value: Option<&[u8]>) -> Vec<u8> {
    let mut out = Vec::with_capacity(object.bytes().len());
    for (name, old) in object.members() {
        if let Some(value) = if name.is(key) { value.take() } else { Some(old.bytes()) } {
            member(&mut out, name.raw(), value);
        }
    }
    if let Some(value) = value {
        member(&mut out, key.as_bytes(), value);
    }
    close(out)
}

/// `object` with only the members that `keep` accepts.
pub(super) fn retain(object: Value<'_>, keep: impl Fn(Str<'_>) -> bool) -> Vec<u8> {
    let mut out = Vec::new();
    for (name, value) in object.members().filter(|(name, _)| keep(*name)) {
        member(&mut out, name.raw(), value.bytes());
    }
    close(out)
}

/// An object of keys and JSON values.
pub(super) fn object(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut out = Vec::new();
    for (name, value) in members {
        member(&mut out, name.as_bytes(), value);
    }
    close(out)
}

fn member(out: &mut Vec<u8>, name: &[u8], value: &[u8]) {
    out.extend_from_slice(if out.is_empty() { b"{\"" } else { b",\"" });
    out.extend_from_slice(name);
    out.extend_from_slice(b"\":");
    out.extend_from_slice(value);
}

fn close(mut members: Vec<u8>) -> Vec<u8> {
    members.extend_from_slice(if members.is_empty() { b"{}" } else { b"}" });
    members
}

/// An array of JSON values.
pub(super) fn array(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut out = alloc::vec![b'['];
    for item in items {
        if out.len() > 1 {
            out.push(b',');
        }
        out.extend_from_slice(item.as_ref());
    }
    out.push(b']');
    out
}

/// `text` as a JSON string.
pub(super) fn string(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut out = alloc::vec![b'"'];
    write::escaped(&mut out, text.as_ref());
    out.push(b'"');
    out
}

/// A string as it is, and any other value as a string of its JSON text.
pub(super) fn stringified(value: Value<'_>) -> Vec<u8> {
    if value.as_str().is_some() { value.bytes().into() } else { string(value.bytes()) }
}

/// A text block, which both formats write alike, around a JSON string.
pub(super) fn text_block(string: &[u8]) -> Vec<u8> {
    object(&[("type", b"\"text\""), ("text", string)])
}

/// A text block that holds the JSON text of `block`.
pub(super) fn as_text_block(block: Value<'_>) -> Vec<u8> {
    text_block(&stringified(block))
}
