//! What the JSON Schema Test Suite leaves out: exact numbers, repeated keys, limits and messages.
#![cfg(feature = "schema")]

use toolturn::json::{self, Value};
use toolturn::schema::{self, Mismatch};

fn parse(text: &str) -> Value<'_> {
    json::parse_to_depth(text.as_bytes(), json::MAX_DEPTH).unwrap()
}

fn check(rules: &str, input: &str) -> Result<(), Mismatch> {
    schema::check(parse(rules), parse(input))
}

fn explain(rules: &str, input: &str) -> String {
    assert!(check(rules, input).is_err(), "{rules} accepts {input}");
    let mut message = Vec::new();
    schema::explain(parse(rules), parse(input), &mut |text: &[u8]| message.extend(text));
    assert!((1..=1024).contains(&message.len()));
    String::from_utf8(message).unwrap()
}

#[track_caller]
fn divides(rules: &str, valid: &[&str], invalid: &[&str]) {
    valid.iter().for_each(|input| assert_eq!(check(rules, input), Ok(()), "{input}"));
    for input in invalid {
        assert_eq!(check(rules, input), Err(Mismatch::Invalid), "{input}");
    }
}

fn list(range: impl Iterator<Item = usize>, item: impl Fn(usize) -> String) -> String {
    range.map(item).collect::<Vec<_>>().join(",")
}

fn nest(depth: usize, before: &str, leaf: &str, after: &str) -> String {
    [&before.repeat(depth), leaf, &after.repeat(depth)].concat()
}

#[test]
fn numbers_compare_exactly() {
    divides(
        r#"{"type": "integer"}"#,
        &["1.0", "-0.0", "1e400", "1.5E+1", "1200e-2", "0e-9", "1e99999999999999999999"],
        &["1.5", "1e-400", "1.0000000000000000000001", "1201e-2"],
    );
    divides(
        r#"{"maximum": 18446744073709551615, "exclusiveMinimum": -9007199254740993}"#,
        &["18446744073709551615", "1.8446744073709551615e19", "-9007199254740992", "0"],
        &["18446744073709551616", "18446744073709551615.01", "-9007199254740993", "1e400"],
    );
    divides(r#"{"const": 0.050}"#, &["5e-2", "0.0005e2"], &["0.5", "-0.05", "0.051"]);
    divides(r#"{"multipleOf": 0.01}"#, &["19.99", "0", "-1e400"], &["0.001", "19.991"]);
    divides(r#"{"multipleOf": 16}"#, &["1e4", "48"], &["1e3", "1.6"]);
}

#[test]
fn every_repeated_key_is_checked() {
    let invalid = [r#"{"a": 2, "a": 1}"#, r#"{"a": 1, "a": 2}"#, r#"{"a": 1, "\u0061": 2}"#];
    divides(r#"{"properties": {"a": {"const": 1}}}"#, &[r#"{"a": 1, "a": 1}"#], &invalid);
    divides(r#"{"const": {"a": 1}}"#, &[r#"{"a": 1, "a": 1}"#], &invalid);
    divides(r#"{"required": ["a", "b"]}"#, &[r#"{"b": 1, "\u0061": 1}"#], &invalid);
    divides(r#"{"minProperties": 2}"#, &[r#"{"a": 1, "a": 1, "b": 1}"#], &invalid);
}

#[test]
fn unchecked_keywords_never_reject() {
    for unchecked in [
        r#"{"pattern": "^a"}"#,
        r#"{"format": "email"}"#,
        r#"{"not": {"type": "string"}}"#,
        r#"{"if": true, "then": false}"#,
        r#"{"$ref": "other.json"}"#,
        r#"{"minLength": "9"}"#,
        r#"{"anyOf": [false, {"allOf": [{"pattern": "^a"}]}]}"#,
        r#"{"oneOf": [true, {"pattern": "^b"}]}"#,
        r##"{"$ref": "#/$defs/a", "$id": "inner", "$defs": {"a": false}}"##,
    ] {
        let rules = format!(r#"{{"oneOf": [{unchecked}, true], "$defs": {{"a": true}}}}"#);
        divides(&rules, &[r#""b""#], &[]);
    }
    divides(r#"{"oneOf": [true, {"pattern": "^a"}, true]}"#, &[], &[r#""b""#]);
    divides(r#"{"pattern": "^a", "oneOf": [true, true]}"#, &[], &[r#""a""#]);
    divides(
        r#"{"additionalProperties": false, "patternProperties": {"^x": {}}, "properties": {"a": false}}"#,
        &[r#"{"x1": 1}"#],
        &[r#"{"a": 1}"#],
    );
}

#[test]
fn older_spellings_work() {
    divides(r#"{"type": "string", "nullable": true}"#, &["null"], &["1"]);
    divides(r#"{"type": "string", "nullable": false}"#, &[], &["null"]);
    divides(r#"{"items": [{"const": 1}], "additionalItems": false}"#, &["[1]"], &["[2]", "[1,1]"]);
    divides(r#"{"items": {}, "additionalItems": false}"#, &["[1, 2]"], &[]);
    divides(
        r##"{"$ref": "#\/definitions\/a", "definitions": {"a": {"const": 1}}}"##,
        &["1"],
        &["2"],
    );
}

#[test]
fn big_inputs_pass() {
    let text = format!(r#""{}""#, "é".repeat(2_500_000));
    divides(r#"{"minLength": 1, "maxLength": 2500000}"#, &[&text], &[]);

    let options = list(0..10, |n| format!(r#"{{"const": {n}}}"#));
    let digits = format!("[{}]", list(0..100_000, |n| (n % 10).to_string()));
    divides(&format!(r#"{{"items": {{"anyOf": [{options}]}}}}"#), &[&digits], &[]);

    let rules = format!(
        r#"{{"properties": {{{}}}, "required": [{}], "minProperties": 500}}"#,
        list(0..500, |n| format!(r#""p{n}": {{"const": {n}}}"#)),
        list(0..500, |n| format!(r#""p{n}""#)),
    );
    let member = |n| format!(r#""p{n}": {n}"#);
    let [forward, backward, short] =
        [list(0..500, member), list((0..500).rev(), member), list(0..499, member) + r#","q": 1"#]
            .map(|members| format!("{{{members}}}"));
    divides(&rules, &[&forward, &backward], &[&short]);
}

#[test]
fn a_recursive_union_with_its_tag_last_is_not_exponential() {
    let branch =
        |n| format!(r##"{{"properties": {{"of": {{"$ref": "#"}}, "op": {{"const": {n}}}}}}}"##);
    let rules = format!(r#"{{"oneOf": [{}]}}"#, list(0..10, branch));
    let tree = |leaf| nest(50, r#"{"of": "#, leaf, r#", "op": 9}"#);
    divides(&rules, &[&tree(r#"{"op": 0}"#)], &[]);
    let message = explain(&rules, &tree(r#"{"op": 10}"#));
    assert!(message.ends_with(".of.op: expected one of 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, got 10"));
}

#[test]
fn limits_fail_closed() {
    for cycle in [r##"{"$ref": "#"}"##, r##"{"anyOf": [{"$ref": "#"}, true]}"##] {
        assert_eq!(check(cycle, "1"), Err(Mismatch::TooDeep));
    }
    let lists = r##"{"items": {"$ref": "#"}}"##;
    assert_eq!(check(lists, &nest(256, "[", "", "]")), Ok(()));
    assert_eq!(
        explain(lists, &nest(257, "[", "", "]")),
        "input is nested too deeply to check against the schema. Send a simpler one."
    );
    let doubling = r##"{"allOf": [{"items": {"$ref": "#"}}, {"items": {"$ref": "#"}}]}"##;
    assert_eq!(check(doubling, &nest(60, "[", "", "]")), Err(Mismatch::TooComplex));
}

#[test]
fn several_problems_are_told_at_once() {
    let rules = r#"{
        "properties": {"id": {"type": "string", "maxLength": 9}, "unit": {"type": "string", "enum": ["C", "F"]}},
        "required": ["id"], "additionalProperties": false
    }"#;
    assert_eq!(
        explain(rules, "{\"unit\": [\n  1\n], \"ID\": 1}"),
        r#"input.unit: expected one of "C", "F", got [1]
input.ID: unknown property, expected one of "id", "unit"
input: missing required property "id", expected string (at most 9 characters)"#
    );
}

#[test]
fn a_union_is_explained_by_the_branch_that_was_meant() {
    let rules = r#"{"anyOf": [
        {"type": "object", "properties": {"phone": {"type": "string"}}, "required": ["phone"]},
        {"type": "object", "properties": {"email": {"type": "string"}}, "required": ["email"]},
        {"type": "integer", "minimum": 1}
    ]}"#;
    assert_eq!(explain(rules, r#"{"email": 5}"#), "input.email: expected string, got 5");
    assert_eq!(explain(rules, "0"), "input: expected at least 1, got 0");
    assert_eq!(
        explain(rules, "{}"),
        r#"input: expected object with "phone" or object with "email" or integer (at least 1), got {}"#
    );
    assert_eq!(
        explain(r#"{"oneOf": [{"type": "number"}, {"type": "integer"}]}"#, "1"),
        "input: matches several alternatives, expected exactly one of number or integer, got 1"
    );
}

#[test]
fn messages_are_bounded_and_valid_utf8() {
    let long = "語".repeat(5000);
    let options = list(0..500, |n| format!(r#""選択{n}""#));
    let rules = format!(r#"{{"additionalProperties": {{"enum": [{options}]}}}}"#);
    let input = format!("{{{}}}", list(0..50, |n| format!(r#""{long}{n}": "{long}""#)));
    assert!(explain(&rules, &input).ends_with("語...\"\nThere are more problems than these."));

    let mut message = Vec::<u8>::new();
    let broken = json::parse(b"\"\xff\\ud800\\u00e9\\n\"").unwrap();
    schema::explain(parse("false"), broken, &mut |text: &[u8]| message.extend(text));
    assert_eq!(message, "input: expected nothing here, got \"\u{fffd}\u{fffd}é\\n\"".as_bytes());
}
