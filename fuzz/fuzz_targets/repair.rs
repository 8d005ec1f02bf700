//! `repair` leaves no problem but those that it lists as remaining, and is idempotent.
#![no_main]

use serde_json::value::RawValue;
use toolturn::{check, json, repair};

toolturn_fuzz::mutate_json!();

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (problems, repaired) = match (check(bytes), repair(bytes)) {
        (Ok(problems), Ok(repaired)) => (problems, repaired),
        (problems, repaired) => return assert_eq!(problems.err(), repaired.err()),
    };
    assert_eq!(problems.is_empty(), repaired.changes.is_empty() && repaired.remaining.is_empty());
    serde_json::from_str::<Vec<&RawValue>>(&repaired.messages).unwrap();

    // A request body keeps its other members.
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let input = json::parse_to_depth(bytes, json::MAX_DEPTH).unwrap();
    let list = input.get("messages").unwrap_or(input).bytes();
    let start = list.as_ptr().addr() - bytes.as_ptr().addr();
    let mended = [&bytes[..start], repaired.messages.as_bytes(), &bytes[start + list.len()..]];
    let mended = mended.concat();

    for problem in check(&mended).unwrap() {
        let is_listed = repaired.remaining.iter().any(|listed| listed.rule == problem.rule);
        assert!(is_listed, "{problem:?} is left in {}", repaired.messages);
    }
    let again = repair(&mended).unwrap();
    assert_eq!((again.messages, again.changes), (repaired.messages, vec![]));
});
