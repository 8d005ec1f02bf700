//! The JSON scanner accepts what serde_json accepts, and reads the same values.
#![no_main]

use serde_json::Value as Tree;
use serde_json::value::RawValue;
use toolturn::json::{self, ErrorKind, Kind, Value};

toolturn_fuzz::mutate_json!();

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A raw value is checked for syntax alone, so lone surrogates and huge numbers pass.
    let text = String::from_utf8_lossy(bytes);
    let is_json = serde_json::from_str::<&RawValue>(&text).is_ok();
    match json::parse(bytes) {
        Ok(value) => {
            assert!(is_json);
            assert_eq!(value.bytes(), bytes.trim_ascii());
            visit(value);
            if let Ok(tree) = serde_json::from_str(&text) {
                compare(value, &tree);
            }
        }
        Err(error) => {
            assert!(!is_json || error.kind == ErrorKind::TooDeep, "{error}");
            assert!(error.offset <= bytes.len());
        }
    }
});

/// Reads what a tree cannot hold too: repeated keys, lone surrogates and huge numbers.
fn visit(value: Value) {
    assert_eq!(json::parse(value.bytes()), Ok(value));
    assert_eq!(value.as_f64().is_some(), value.kind() == Kind::Number);
    for string in value.members().map(|(key, _)| key).chain(value.as_str()) {
        let decoded = string.decoded();
        assert_eq!(string.chars().collect::<String>(), decoded);
        assert!(string.is(&decoded) && string.as_plain().is_none_or(|plain| plain == decoded));
        assert!(string.is_blank() || !decoded.trim().is_empty());
    }
    value.members().map(|(_, member)| member).chain(value.items()).for_each(visit);
}

fn compare(value: Value, tree: &Tree) {
    assert_eq!((value.is_null(), value.as_bool()), (tree.is_null(), tree.as_bool()));
    assert_eq!(value.as_u64(), tree.as_u64());
    // serde_json reads `-0` as a float.
    assert_eq!(value.as_i64(), tree.as_i64().or((value.bytes() == b"-0").then_some(0)));
    assert_eq!(value.as_str().map(|string| string.decoded()).as_deref(), tree.as_str());
    match tree {
        Tree::Array(items) => {
            assert_eq!(value.items().count(), items.len());
            value.items().zip(items).for_each(|(item, tree)| compare(item, tree));
        }
        Tree::Object(members) => {
            assert!(value.members().all(|(key, _)| members.contains_key(&key.decoded())));
            for (key, tree) in members {
                let member = value.get(key).unwrap();
                assert!(value.pick(&[key]) == [member] || key.contains('\u{fffd}'));
                compare(member, tree);
            }
        }
        _ => assert_eq!(value.items().count() + value.members().count(), 0),
    }
}
