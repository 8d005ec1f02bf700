//! The checker against the JSON Schema Test Suite, draft 2020-12.
#![cfg(feature = "schema")]

mod shared_data;

use serde_json::Value;
use toolturn::{json, schema};

const PLAIN: &str = "type enum const required minimum maximum exclusiveMinimum exclusiveMaximum \
    multipleOf minLength maxLength minItems maxItems minProperties maxProperties \
    title description default $comment";

/// Whether a schema uses only what `docs/schemas.md` publishes. Shares no code with the checker.
fn is_published(schema: &Value, is_root: bool) -> bool {
    let Some(keywords) = schema.as_object() else { return true };
    let inner = |schema| is_published(schema, false);
    keywords.iter().all(|(keyword, argument)| match keyword.as_str() {
        "properties" | "$defs" | "definitions" => argument.as_object().unwrap().values().all(inner),
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => {
            argument.as_array().unwrap().iter().all(inner)
        }
        "items" | "additionalProperties" => inner(argument),
        "$ref" => argument == "#" || argument.as_str().unwrap().starts_with("#/"),
        "$schema" => argument == "https://json-schema.org/draft/2020-12/schema",
        "$id" => is_root,
        other => PLAIN.split(' ').any(|plain| plain == other),
    })
}

#[test]
fn accepts_all_valid_instances_and_rejects_invalid_ones_under_published_keywords() {
    let Some(files) = shared_data::json_files("json-schema-suite") else { return };
    let (mut valid, mut published, mut other, mut other_rejected) = (0, 0, 0, 0);
    for (path, text) in files {
        for group in json::parse(&text).unwrap().items() {
            let [rules, tests] = group.pick(&["schema", "tests"]);
            let covered = is_published(&serde_json::from_slice(rules.bytes()).unwrap(), true);
            for test in tests.items() {
                let [data, is_valid] = test.pick(&["data", "valid"]);
                let rejected = schema::check(rules, data).is_err();
                if is_valid.as_bool().unwrap() {
                    assert!(!rejected, "{path:?}: {rules:?} rejects {data:?}");
                    valid += 1;
                } else if covered {
                    assert!(rejected, "{path:?}: {rules:?} accepts {data:?}");
                    published += 1;
                } else {
                    other += 1;
                    other_rejected += usize::from(rejected);
                }
                if rejected {
                    let mut message = Vec::new();
                    schema::explain(rules, data, &mut |text: &[u8]| message.extend(text));
                    let message = String::from_utf8(message).unwrap();
                    assert!(message.starts_with("input") && message.contains(": "), "{message}");
                }
            }
        }
    }
    // The counts in docs/schemas.md.
    assert_eq!((valid, published, other, other_rejected), (765, 253, 281, 21));
}
