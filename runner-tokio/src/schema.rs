//! The JSON Schema of a Rust type.

use schemars::generate::SchemaSettings;
use schemars::transform::transform_subschemas;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

/// The schema of `T`, less what would only cost tokens.
pub(crate) fn of<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.meta_schema = None);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema
}

/// Rewrites what schemars writes by itself, and the API's `strict` mode refuses. A constraint that
/// the host has added stays, since nothing else would check it.
pub(crate) fn make_strict(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    let types = keywords.get("type").cloned().unwrap_or_default();
    let allows = |name: &str| {
        types == name || types.as_array().is_some_and(|all| all.contains(&name.into()))
    };
    if allows("object") {
        keywords.entry("additionalProperties").or_insert(false.into());
    }
    if (allows("integer") || allows("number"))
        && let Some(Value::String(format)) = keywords.remove("format")
    {
        // Parsing the input holds it to these.
        let (least, most) = bounds(&format);
        keywords.retain(|keyword, value| match keyword.as_str() {
            "minimum" => least.is_none_or(|least| *value != least),
            "maximum" => most.is_none_or(|most| *value != most),
            _ => true,
        });
    }
    // An enum's variants never overlap, so the two mean the same.
    if !keywords.contains_key("anyOf")
        && let Some(variants) = keywords.remove("oneOf")
    {
        keywords.insert("anyOf".into(), variants);
    }
    transform_subschemas(&mut make_strict, schema);
}

/// The bounds that schemars gives a number of this format.
fn bounds(format: &str) -> (Option<i32>, Option<i32>) {
    match format {
        "int8" => (Some(i8::MIN.into()), Some(i8::MAX.into())),
        "int16" => (Some(i16::MIN.into()), Some(i16::MAX.into())),
        "uint8" => (Some(0), Some(u8::MAX.into())),
        "uint16" => (Some(0), Some(u16::MAX.into())),
        _ => (format.starts_with("uint").then_some(0), None),
    }
}
