//! The mapping of MCP tools and results.
#![cfg(feature = "mcp")]

use serde_json::{Value, json};
use toolturn::{host, mcp};

const PNG: &str = "iVBORw0KGgoAAAANSUhEUg==";
const PDF: &str = "JVBERi0xLjQKJeLjz9MK";

fn listed(names: &[&str]) -> String {
    Value::from_iter(names.iter().map(|name| json!({"name": name}))).to_string()
}

fn names(list: &[&str], prefix: &str, allow: Option<&[String]>) -> Vec<String> {
    let tools = mcp::tools(&listed(list), prefix, allow).unwrap();
    tools.iter().for_each(assert_accepted);
    tools.into_iter().map(|tool| tool.name).collect()
}

fn assert_accepted(tool: &mcp::Tool) {
    let tools = json!([{"name": tool.name, "description": "", "input_schema": tool.input_schema}]);
    for dialect in ["anthropic", "openai-chat"] {
        let options = json!({"model": "m", "dialect": dialect, "tools": tools});
        host::Config::from_json(&options.to_string()).unwrap();
    }
    let advice = format!("{:?}", toolturn::lint(tools.to_string().as_bytes()).unwrap());
    assert!(!advice.contains("invalid_") && !advice.contains("unchecked_"), "{advice}");
}

fn mended(schema: Value) -> mcp::Tool {
    let list = json!([{"name": "t", "inputSchema": schema}]).to_string();
    let tool = mcp::tools(&list, "", None).unwrap().remove(0);
    assert_accepted(&tool);
    tool
}

fn takes(tool: &mcp::Tool, input: &Value) -> bool {
    let input = input.to_string();
    let parsed = [&tool.input_schema.0, &input].map(|it| toolturn::json::parse(it.as_bytes()));
    let [schema, input] = parsed.map(Result::unwrap);
    toolturn::schema::check(schema, input).is_ok()
}

fn parts(result: Value) -> Value {
    json!(mcp::output(&result.to_string()).parts)
}

#[test]
fn names_are_legal_distinct_and_in_one_order() {
    let (long, longer) = ("x".repeat(100), "x".repeat(101));
    let mut list = ["a.b", "a_b", "a/b", "files.read", "größe", "", &long, &longer, "a_b"];
    let given = names(&list, "", None);
    assert_eq!(given.iter().collect::<std::collections::BTreeSet<_>>().len(), 8);
    assert_eq!(given[3..6], ["a_b", "files_read", "gr__e"]);
    list.reverse();
    assert_eq!(names(&list, "", None), given);
    assert_eq!(names(&["b", "a.c"], "my server", None), ["my_server_a_c", "my_server_b"]);
}

#[test]
fn the_allow_list_picks_by_the_servers_names_and_changes_none() {
    let list = ["a.b", "a_b"];
    assert_eq!(names(&list, "", Some(&["a.b".into()])), names(&list, "", None)[..1]);
    assert!(names(&list, "", Some(&[])).is_empty());
    let error = mcp::tools(&listed(&list), "", Some(&["ab".into()])).unwrap_err();
    assert_eq!(error.message, r#"`allow` names "ab", but the MCP server has only ["a.b", "a_b"]"#);
}

#[test]
fn a_list_that_cannot_be_read_is_refused() {
    for list in ["", "{}", "[1]", r#"[{"name": 1}]"#] {
        assert!(mcp::tools(list, "", None).is_err(), "{list}");
    }
}

#[test]
fn every_root_becomes_an_object() {
    for root in [json!(null), json!(true), json!({}), json!({"type": ["object", "null"]})] {
        assert_eq!(mended(root).input_schema.0, r#"{"type":"object"}"#);
    }
}

#[test]
fn root_combinators_give_up_their_properties() {
    let tool = mended(json!({
        "$defs": {"mail": {"properties": {"by": {"const": "mail"}, "to": {"type": "string"}}}},
        "oneOf": [
            {"$ref": "#/$defs/mail"},
            {"$ref": "#"},
            {"properties": {
                "by": {"const": "id"},
                "id": {"type": "integer"},
                "other": {"$ref": "#/oneOf/2/properties/id"},
            }},
        ],
    }));
    assert!(takes(&tool, &json!({"by": "mail", "to": "a"})));
    assert!(takes(&tool, &json!({"by": "id", "id": 1, "other": 2})));
    for input in [json!({"by": "fax"}), json!({"to": 1}), json!({"other": "2"})] {
        assert!(!takes(&tool, &input), "{input}");
    }
}

#[test]
fn illegal_keys_are_renamed_for_the_model_and_restored_for_the_server() {
    let tool = mended(json!({
        "properties": {
            "$ref": {"type": "string"},
            "rows": {"items": {"properties": {"": {"$ref": "#/properties/$ref"}}}},
        },
        "required": ["$ref"],
    }));
    let new = |old: &str| tool.keys.iter().find(|(_, it)| *it == old).unwrap().0.as_str();
    let input = json!({new("$ref"): new(""), "rows": [{new(""): "x"}]});
    assert!(takes(&tool, &input));
    assert!(!takes(&tool, &json!({"rows": []})));
    assert!(!takes(&tool, &json!({new("$ref"): "", "rows": [{new(""): 1}]})));
    let sent = mcp::arguments(&input.to_string(), &tool.keys).unwrap();
    let expected = json!({"$ref": new(""), "rows": [{"": "x"}]});
    assert_eq!(serde_json::from_str::<Value>(&sent).unwrap(), expected);
}

#[test]
fn each_type_of_content_is_shown_or_noted() {
    let blob = |media_type, blob| {
        let resource = json!({"uri": "a:b", "mimeType": media_type, "blob": blob});
        json!({"type": "resource", "resource": resource})
    };
    let block = |kind, media_type, data| {
        let source = json!({"type": "base64", "media_type": media_type, "data": data});
        json!({"type": kind, "source": source})
    };
    let image = |media_type, data| json!({"type": "image", "mimeType": media_type, "data": data});
    let shown = [
        (json!({"type": "text", "text": "Hi", "_meta": {}}), json!("Hi")),
        (image("image/PNG", PNG), block("image", "image/png", PNG)),
        (blob("image/png", PNG), block("image", "image/png", PNG)),
        (blob("application/pdf", PDF), block("document", "application/pdf", PDF)),
        (blob("text/csv; charset=utf-8", "YSxi"), json!("Resource a:b:\na,b")),
        (json!({"type": "resource_link", "name": "n", "uri": "a:b"}), json!("Resource n: a:b")),
        (
            json!({"type": "resource", "resource": {"uri": "a:b", "text": "Hi"}}),
            json!("Resource a:b:\nHi"),
        ),
    ];
    for (item, part) in shown {
        assert_eq!(parts(json!({"content": [item]})), json!([part]));
    }
    let noted = [
        image("image/svg+xml", PNG),
        image("image/jpeg", PNG),
        image("image/png", "iVBORw0KGgoAAAANSUhEUg\"}"),
        blob("application/zip", PNG),
        json!({"type": "audio", "mimeType": "audio/wav", "data": PNG}),
        json!({"type": "hologram"}),
    ];
    for item in noted {
        let note = parts(json!({"content": [item]}));
        assert!(note[0].as_str().unwrap().starts_with("[Left out: "), "{note}");
    }
}

#[test]
fn structured_content_stands_in_only_for_none() {
    let with =
        |text| json!({"content": [{"type": "text", "text": text}], "structuredContent": [1]});
    assert_eq!(parts(with("one")), json!(["one"]));
    assert_eq!(parts(with(" ")), json!(["[1]"]));
    assert_eq!(parts(json!({"content": []})), json!([]));
}

#[test]
fn an_error_is_text_and_never_empty() {
    let image = json!({"type": "image", "mimeType": "image/png", "data": PNG});
    let results = [
        json!({"isError": true}),
        json!({"isError": true, "content": [image]}),
        json!({"resultType": "input_required"}),
        json!(7),
    ];
    for result in results {
        let output = mcp::output(&result.to_string());
        assert!(output.is_error && matches!(output.parts[..], [mcp::Part::Text(_)]), "{result}");
    }
}
