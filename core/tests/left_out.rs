//! A build without a feature says so when it is asked for it. `scripts/test firmware` runs this.

#![cfg(all(feature = "schema", not(feature = "protocol"), not(feature = "schema-hints")))]

use toolturn::{Config, Content, Conversation, Options, Tool, json, schema};

#[test]
fn options_name_the_missing_feature() {
    let mut options = Options::new("m");
    options.output = Some("{}".into());
    let error = Config::try_from(&options).unwrap_err();
    assert_eq!(error.to_string(), "`output` needs a cargo feature that this build leaves out");

    let eager = [Tool::new("get", "", r#"{"type":"object"}"#).idempotent().eager()];
    let error = Config::try_from(&Options::new("m").with_tools(&eager)).unwrap_err();
    assert!(error.tool() == Some(0) && error.text().contains("`eager`"));

    let error = Tool::from_definition(r#"{"type":"computer_toolset_20260801"}"#).unwrap_err();
    assert!(error.text().contains("`toolsets`"));
}

#[test]
fn parts_are_refused_and_nothing_is_stored() {
    let (options, mut buffer) = (Options::new("m"), [0; 256]);
    let mut conversation = Conversation::with_buffer(&options, &mut buffer).unwrap();
    let error = conversation.say(&[Content::Text("Hello")]).unwrap_err();
    assert!(error.text().contains("`rich-content`"));
    assert_eq!(conversation.bytes_used(), 0);
}

#[test]
fn a_schema_message_quotes_the_first_broken_keyword() {
    let schema = br#"{"properties":{"a":{"items":{"enum":[1,2]}},"b":false},"required":["a"]}"#;
    for (input, expected) in [
        (r#"{"a":[1,3],"b":0}"#, "input.a[1]: breaks enum [1,2]"),
        (r#"{"a":[],"b":0}"#, "input.b: breaks the schema false"),
        ("{}", r#"input: breaks required "a""#),
    ] {
        let [schema, input] = [schema, input.as_bytes()].map(|text| json::parse(text).unwrap());
        let mut message = Vec::new();
        schema::explain(schema, input, &mut |text: &[u8]| message.extend_from_slice(text));
        assert_eq!(String::from_utf8(message).unwrap(), expected);
    }
}
