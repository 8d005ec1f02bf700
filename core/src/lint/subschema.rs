//! Lists the schemas inside a schema, passing over data such as `default` and `enum`.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::json::{Kind, Members, Value};
use crate::schema::vocabulary::resolve;

/// Keywords whose argument maps names to schemas.
const MAPS: [&str; 5] =
    ["properties", "$defs", "definitions", "patternProperties", "dependentSchemas"];
/// Keywords whose argument is a schema or a list of schemas.
const NESTS: [&str; 15] = [
    "items",
    "prefixItems",
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "contains",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
];
/// Longer paths are cut, so that memory stays linear however long the keys are.
const MAX_PATH: usize = 200;

pub(crate) struct Node<'a> {
    pub schema: Value<'a>,
    /// What its `$ref` points at, if it has one that can be followed.
    pub target: Option<Value<'a>>,
    path: String,
}

impl<'a> Node<'a> {
    pub(crate) fn properties(&self) -> Members<'a> {
        self.schema.get("properties").unwrap_or(Value::NULL).members()
    }

    /// Names something in this schema, with its place.
    pub(super) fn cite(&self, what: &str) -> String {
        format!("`{what}` in {}", self.path)
    }
}

/// `root` and every schema object in it, in the order written.
pub(crate) fn all<'a>(root: Value<'a>, name: &str) -> Vec<Node<'a>> {
    let mut nodes = Vec::new();
    let mut targets = BTreeMap::new();
    let mut pending = Vec::from([(root, String::from(name))]);
    while let Some((schema, mut path)) = pending.pop() {
        if schema.kind() != Kind::Object {
            continue;
        }
        path.truncate(path.floor_char_boundary(MAX_PATH));
        let first_child = pending.len();
        for (key, argument) in schema.members() {
            if MAPS.iter().any(|map| key.is(map)) {
                let named = |(name, child)| (child, format!("{path}.{key}.{name}"));
                pending.extend(argument.members().map(named));
            } else if NESTS.iter().any(|nest| key.is(nest)) {
                pending.push((argument, format!("{path}.{key}")));
                let numbered = |(index, child)| (child, format!("{path}.{key}[{index}]"));
                pending.extend(argument.items().enumerate().map(numbered));
            }
        }
        pending[first_child..].reverse();
        let target = schema.get("$ref").and_then(Value::as_str).and_then(|reference| {
            *targets.entry(reference.raw()).or_insert_with(|| resolve(root, reference))
        });
        nodes.push(Node { schema, target, path });
    }
    nodes
}
