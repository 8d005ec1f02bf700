//! The schema checker and `lint`. The input is a schema, a zero byte, and an instance.
#![no_main]

use toolturn::json;
use toolturn::schema::{self, Mismatch};

toolturn_fuzz::mutate_json!();

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut texts = bytes.split(|&byte| byte == 0).map(json::parse);
    let (Some(Ok(schema)), Some(Ok(instance))) = (texts.next(), texts.next()) else { return };
    let verdict = schema::check(schema, instance);
    if verdict.is_err() {
        let mut message = Vec::new();
        schema::explain(schema, instance, &mut message);
        let message = String::from_utf8(message).unwrap();
        assert!((1..=1024).contains(&message.len()), "{message:?}");
    }

    let own_value = [br#"{"const":"#, instance.bytes(), b"}"].concat();
    if let (Ok(own_value), false) = (json::parse(&own_value), repeats_a_key(instance)) {
        assert_ne!(schema::check(own_value, instance), Err(Mismatch::Invalid));
    }

    let tools = [br#"[{"name":"a","strict":true,"input_schema":"#, schema.bytes(), b"}]"];
    _ = toolturn::lint(&tools.concat());
});

fn repeats_a_key(value: json::Value) -> bool {
    let repeats = |(key, _)| value.members().filter(|other| other.0 == key).count() > 1;
    value.members().any(repeats)
        || value.members().map(|(_, member)| member).chain(value.items()).any(repeats_a_key)
}
