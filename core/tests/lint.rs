//! `lint` on made-up tool lists, and on those that the real API accepted or refused.
#![cfg(feature = "alloc")]

mod shared_data;

use serde_json::{Value, json};
use toolturn::{Advice, LintError, lint};

fn advice(tools: &Value) -> Vec<Advice> {
    lint(tools.to_string().as_bytes()).unwrap()
}

fn codes(tools: Value) -> Vec<&'static str> {
    advice(&tools).iter().map(|advice| advice.code).collect()
}

fn described(name: &str, description: &str) -> Value {
    json!({"name": name, "description": description, "input_schema": {"type": "object"}})
}

fn tool(name: &str) -> Value {
    described(name, &format!("Use when asked about {name}."))
}

fn with(mut object: Value, key: &str, value: Value) -> Value {
    object[key] = value;
    object
}

fn taking(property: Value) -> Value {
    let schema = json!({
        "type": "object", "properties": {"x": property}, "required": ["x"], "additionalProperties": false
    });
    with(tool("t"), "input_schema", schema)
}

fn chat(function: Value) -> Value {
    json!({"type": "function", "function": function})
}

#[test]
fn reads_lists_and_request_bodies_as_people_save_them() {
    let body = json!({"model": "m", "messages": [], "tools": [tool("a b")]});
    let saved = format!("\u{feff}{body:#}\n").replace('\n', "\r\n");
    let found = lint(saved.as_bytes()).unwrap();
    assert_eq!(found, advice(&body["tools"]));
    assert_eq!((found[0].code, found[0].tool.as_deref()), ("invalid_name", Some("a b")));
    assert!(codes(json!({"messages": [], "tools": null})).is_empty());
}

#[test]
fn refuses_what_is_not_tools() {
    for text in ["3", "{}", r#"{"name": "t"}"#, r#"{"messages": [], "tools": {}}"#] {
        assert_eq!(lint(text.as_bytes()), Err(LintError::NotTools), "{text}");
    }
    let error = lint("\u{feff}[x".as_bytes()).unwrap_err();
    assert_eq!(error.to_string(), "the tools are not valid JSON: unexpected character at byte 4");
}

#[test]
fn good_tools_get_no_advice() {
    let tools = json!([
        taking(json!({"type": "string", "default": {"pattern": "data, not a keyword"}})),
        chat(json!({"name": "now", "description": "Call this before quoting a date."})),
        described("tenki", "天気を聞かれたときに使います。"),
        {"type": "bash_20250124", "name": "bash"},
        {"type": "computer_toolset_20260801"},
    ]);
    assert_eq!(advice(&tools), []);
}

#[test]
fn flags_each_fault_with_its_code() {
    let rooted = |schema| with(tool("t"), "input_schema", schema);
    let deferred = with(tool("d"), "defer_loading", json!(true));
    let long = "n".repeat(65);
    for (tools, code) in [
        (json!(["t"]), "invalid_tool"),
        (json!([with(tool("t"), "name", json!(null))]), "invalid_name"),
        (json!([tool("files.read")]), "invalid_name"),
        (json!([tool(&"n".repeat(129))]), "invalid_name"),
        (json!([chat(tool(&long))]), "invalid_name"),
        (json!([tool("t"), tool("t")]), "duplicate_name"),
        (json!([rooted(json!(null))]), "invalid_root"),
        (json!([rooted(json!({"type": "array"}))]), "invalid_root"),
        (json!([rooted(json!({"type": "object", "anyOf": [{}]}))]), "invalid_root"),
        (json!([taking(json!({"properties": {"$top": {}}}))]), "invalid_property_key"),
        (json!([deferred]), "invalid_deferral"),
        (json!([tool("t"), with(deferred, "cache_control", json!({}))]), "invalid_deferral"),
        #[cfg(feature = "schema")]
        (json!([with(taking(json!({})), "input_examples", json!([{}]))]), "invalid_example"),
        (json!([described("t", " ")]), "no_description"),
        (json!([described("t", "Fetches an invoice for a customer.")]), "no_use_when"),
        (json!([taking(json!({"$ref": "#/nowhere"}))]), "unchecked_keyword"),
        (json!([taking(json!({"type": "int"}))]), "unchecked_keyword"),
        (json!([taking(json!({"minimum": "1"}))]), "unchecked_keyword"),
        (json!([rooted(json!({"type": "object", "$schema": "urn:own"}))]), "unchecked_keyword"),
        ((0..31).map(|n| tool(&format!("t{n}"))).collect(), "too_many_tools"),
    ] {
        assert_eq!(codes(tools.clone()), [code], "{tools}");
    }
    assert!(codes(json!([tool(&long)])).is_empty());
}

#[test]
fn names_unchecked_keywords_with_their_places() {
    let property = json!({"items": {"pattern": "^a"}, "properties": {"format": {}}});
    assert_eq!(
        advice(&json!([taking(property)]))[0].to_string(),
        "t: Not checked before a call: `pattern` in input_schema.properties.x.items. \
         The tool must check that part of its input itself. [unchecked_keyword]"
    );
}

#[test]
fn holds_strict_tools_to_the_subset() {
    let strict = |property| codes(json!([with(taking(property), "strict", json!(true))]));
    for property in [
        json!({"minimum": 1}),
        json!({"minItems": 2}),
        json!({"oneOf": [{}]}),
        json!({"enum": [[1]]}),
        json!({"format": "uint32"}),
        json!({"pattern": "^(?!a)"}),
        json!({"pattern": r"(a)\1"}),
        json!({"$ref": "#"}),
        json!({"$ref": "https://example.com/x.json"}),
    ] {
        assert!(strict(property.clone()).contains(&"strict_unsupported"), "{property}");
    }
    for property in [
        json!({"minItems": 1}),
        json!({"format": "uuid"}),
        json!({"pattern": r"^\\b(?:a)$"}),
        json!({"$ref": "#/properties/x/$defs/a", "$defs": {"a": {"$ref": "#/properties/x/$defs/b"}, "b": {}}}),
    ] {
        assert!(!strict(property.clone()).contains(&"strict_unsupported"), "{property}");
    }
    assert_eq!(strict(json!({"type": ["object", "null"]})), ["strict_open_object"]);

    let parameters = json!({"type": "object", "properties": {"x": {"minimum": 1}}});
    let function = with(with(tool("t"), "parameters", parameters), "strict", json!(true));
    assert_eq!(codes(json!([chat(function)])), ["strict_unsupported", "strict_open_object"]);
}

#[test]
fn finds_the_one_overlap_among_500_tools_that_share_boilerplate() {
    let boilerplate =
        "Use when the user is signed in. Returns JSON, or an error if access is denied.";
    let mut tools: Vec<Value> = (0..500)
        .map(|n| described(&format!("t{n}"), &format!("Reads table{n}. {boilerplate}")))
        .collect();
    tools.push(described("other", &format!("Reads the table7. {boilerplate}")));
    let found = advice(&tools.into());
    assert_eq!(found.len(), 2);
    assert_eq!((found[0].code, found[0].tool.as_deref()), ("overlapping_tools", Some("other")));
    assert!(found[0].message.contains("`t7`"));
}

#[test]
fn names_overlap_only_if_they_mean_the_same() {
    let pair = |a, b| codes(json!([described(a, "When hot."), described(b, "When cold.")]));
    assert_eq!(pair("get_weather", "fetchWeather"), ["overlapping_tools"]);
    assert!(pair("get_weather", "set_weather").is_empty());
    assert!(pair("celsius_to_kelvin", "kelvin_to_celsius").is_empty());
}

#[cfg(feature = "serde")]
#[test]
fn advice_serialises_as_plain_data() {
    let expected =
        json!([{"code": "invalid_tool", "tool": null, "message": "Entry 0 is no object."}]);
    assert_eq!(json!(advice(&json!([1]))), expected);
}

#[test]
fn agrees_with_the_recorded_api() {
    const REFUSALS: [(&str, &str); 8] = [
        ("input_schema", "invalid_root"),
        ("'additionalProperties' must be", "strict_open_object"),
        ("property 'properties' is not supported", "strict_unsupported"),
        ("Circular reference", "strict_unsupported"),
        ("too many optional", "strict_limit"),
        ("too many parameters with union", "strict_limit"),
        ("Too many strict tools", "strict_limit"),
        // The size limit of the grammar is unpublished.
        ("too complex for compilation", ""),
    ];
    let Some(files) = shared_data::json_files("corpus/anthropic") else { return };
    let (mut accepted, mut foreseen, mut missed) = (0, 0, 0);
    for (path, text) in files {
        let cassette: Value = serde_json::from_slice(&text).unwrap();
        for exchange in cassette["exchanges"].as_array().unwrap() {
            let (request, body) = (&exchange["request"], exchange["body"].as_str().unwrap());
            if request.is_null() {
                continue;
            }
            let mut fatal = codes(request.clone());
            fatal.retain(|code| {
                ["invalid", "duplicate", "strict"].iter().any(|p| code.starts_with(p))
            });
            if exchange["status"] == 200 {
                assert!(fatal.is_empty(), "{path:?}: {:?}", advice(request));
                accepted += usize::from(request["tools"].get(0).is_some());
            } else if let Some((_, code)) = REFUSALS.iter().find(|(text, _)| body.contains(text)) {
                assert!(code.is_empty() || fatal.contains(code), "{path:?}: {fatal:?}");
                *(if fatal.is_empty() { &mut missed } else { &mut foreseen }) += 1;
            }
        }
    }
    // The counts in docs/schemas.md.
    assert_eq!((accepted, foreseen, missed), (376, 11, 1));
}
