//! Legal names for tools and property keys.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use twox_hash::XxHash32;

/// For a property key, and for a tool in the stricter dialect.
const LONGEST: usize = 64;
const TOOL_MARKS: &str = "_-";
const KEY_MARKS: &str = "_-.";

fn cleaned(name: &str, marks: &str) -> String {
    name.replace(|it: char| !it.is_ascii_alphanumeric() && !marks.contains(it), "_")
}

fn is_legal(name: &str, marks: &str) -> bool {
    crate::ids::is_name(name.as_bytes(), marks.as_bytes(), LONGEST)
}

/// Takes a free name that ends in a hash of `name`, which unlike a count survives a new neighbour.
fn claim_hashed(name: &str, marks: &str, taken: &mut BTreeSet<String>) -> String {
    let mut stem = cleaned(name, marks);
    stem.truncate(LONGEST - "_00000000".len());
    let mut hash = XxHash32::oneshot(0, name.as_bytes());
    loop {
        let hashed = format!("{stem}_{hash:08x}");
        if taken.insert(hashed.clone()) {
            return hashed;
        }
        hash = hash.wrapping_add(1);
    }
}

/// A name for each of these distinct ones. One that is legal already is never given away.
pub(super) fn for_tools(prefix: &str, names: &[&str]) -> Vec<String> {
    let prefix = cleaned(prefix, TOOL_MARKS) + if prefix.is_empty() { "" } else { "_" };
    let wanted: Vec<String> = names.iter().map(|name| format!("{prefix}{name}")).collect();
    let mut taken: BTreeSet<String> =
        wanted.iter().filter(|name| is_legal(name, TOOL_MARKS)).cloned().collect();
    let claim = |name: String| {
        let clean = cleaned(&name, TOOL_MARKS);
        match is_legal(&clean, TOOL_MARKS) && (clean == name || taken.insert(clean.clone())) {
            true => clean,
            false => claim_hashed(&name, TOOL_MARKS, &mut taken),
        }
    };
    wanted.into_iter().map(claim).collect()
}

/// Each illegal key and its new name. The hash keeps that apart from the keys of free-form input.
pub(super) fn for_keys(keys: &BTreeSet<String>) -> impl Iterator<Item = (String, String)> {
    let mut taken = keys.clone();
    let illegal = keys.iter().filter(|key| !is_legal(key, KEY_MARKS));
    illegal.map(move |key| (key.clone(), claim_hashed(key, KEY_MARKS, &mut taken)))
}
