//! One model of a print order, as pydantic 2.14, zod 4.6 and schemars 1.2 write its schema.
//!
//! The fixtures are the libraries' own output, for each draft that they can target.
#![cfg(feature = "schema")]

use toolturn::{json, schema};

const SCHEMAS: [(&str, &str); 7] = [
    ("pydantic", include_str!("fixtures/schemas/pydantic.json")),
    ("zod", include_str!("fixtures/schemas/zod.json")),
    ("zod draft-07", include_str!("fixtures/schemas/zod-draft-07.json")),
    ("zod OpenAPI", include_str!("fixtures/schemas/zod-openapi.json")),
    ("schemars", include_str!("fixtures/schemas/schemars.json")),
    ("schemars draft-07", include_str!("fixtures/schemas/schemars-draft-07.json")),
    ("schemars OpenAPI", include_str!("fixtures/schemas/schemars-openapi.json")),
];

/// What each library's schema says of an order with these members added; nothing if it passes.
fn messages(members: &str) -> impl Iterator<Item = (&str, String)> {
    let order = format!(r#"{{"id": "0b0e7c5e-6d0c-4b8e-9a51-3f1f4c1d2e3a", {members}}}"#);
    SCHEMAS.into_iter().map(move |(library, rules)| {
        let [rules, order] = [rules, &order].map(|text| json::parse(text.as_bytes()).unwrap());
        let mut message = Vec::new();
        if schema::check(rules, order).is_err() {
            schema::explain(rules, order, &mut |text: &[u8]| message.extend(text));
        }
        (library, String::from_utf8(message).unwrap())
    })
}

#[test]
fn valid_orders_pass() {
    let deep = (0..50).fold(r#"{"name": "leaf"}"#.to_owned(), |part, _| {
        format!(r#"{{"parts": [{part}], "name": "n"}}"#)
    });
    for members in [
        r#""copies": 1"#,
        r#""copies": 1e2, "note": null, "payment": null, "position": null, "part": null"#,
        r#""priority": "high", "note": "x", "position": [1, 2.5], "stock": {"a4": 3}, "copies": 2"#,
        r#""copies": 1, "payment": {"last4": "1234", "kind": "card"}"#,
        &format!(r#""copies": 1, "part": {deep}"#),
    ] {
        for (library, message) in messages(members) {
            assert_eq!(message, "", "{library}: {members}");
        }
    }
}

#[test]
fn each_fault_reads_the_same_whoever_wrote_the_schema() {
    for (member, expected) in [
        (r#""copies": 0"#, "input.copies: expected at least 1, got 0"),
        (r#""copies": "2""#, r#"input.copies: expected integer, got the string "2""#),
        (r#""priority": "now""#, r#"input.priority: expected one of "low", "high", got "now""#),
        (r#""position": [1]"#, "input.position: expected at least 2 items, got 1"),
        (r#""stock": {"a 4": 1.5}"#, r#"input.stock["a 4"]: expected integer, got 1.5"#),
        (
            r#""payment": {"kind": "cash"}"#,
            r#"input.payment.kind: expected one of "card", "transfer", got "cash""#,
        ),
        (
            r#""payment": {"iban": "x"}"#,
            r#"input.payment: missing required property "kind", expected one of "card", "transfer""#,
        ),
        (
            r#""payment": {"kind": "transfer", "last4": "1234"}"#,
            r#"input.payment: missing required property "iban", expected string"#,
        ),
        (
            r#""part": {"name": "a", "parts": [{"name": "b"}, {"name": ""}]}"#,
            "input.part.parts[1].name: expected at least 1 character, got 0",
        ),
    ] {
        for (library, message) in messages(&format!(r#""copies": 1, {member}"#)) {
            assert_eq!(message, expected, "{library}");
        }
    }
}
