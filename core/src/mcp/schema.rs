//! Mends what MCP allows in a schema and the API rejects: combinators at the root, a root that
//! does not say `object`, and illegal property keys.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use super::{names, quoted};
use crate::ErrorCode;
use crate::host::{Error, Json};
use crate::json::value::range_in;
use crate::json::{self, Kind, Str, Value};
use crate::lint::subschema;
use crate::schema::vocabulary::resolve;

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
/// Where in `$defs` the root's combinators go.
const RULES: &str = "root_rules";

type Renames = BTreeMap<String, String>;

/// The mended schema, and the server's key for each new one.
pub(super) fn mend(schema: Value) -> (Json, Renames) {
    let text = Json::of(schema).0;
    let (text, renames) = with_legal_keys(Value::of_text(&text));
    let keys = renames.into_iter().map(|(old, new)| (new, old)).collect();
    (Json(with_plain_root(Value::of_text(&text))), keys)
}

/// A call's input, with the server's own keys in place of those in [`Tool::keys`](super::Tool::keys).
pub fn arguments(input: &str, keys: &BTreeMap<String, String>) -> Result<String, Error> {
    if keys.is_empty() {
        return Ok(input.into());
    }
    let input =
        json::parse(input.as_bytes()).map_err(|why| Error::new(ErrorCode::BadContent, why))?;
    let (mut edits, mut pending) = (Edits::of(input), Vec::from([input]));
    while let Some(value) = pending.pop() {
        pending.extend(value.items());
        for (key, member) in value.members() {
            edits.rename(key, keys);
            pending.push(member);
        }
    }
    Ok(edits.apply())
}

fn with_legal_keys(root: Value) -> (String, Renames) {
    let nodes = subschema::all(root, "");
    let keys = nodes.iter().flat_map(|node| node.properties()).map(|(key, _)| key.decoded());
    let renames: Renames = names::for_keys(&keys.collect()).collect();
    let mut edits = Edits::of(root);
    for node in &nodes {
        for keyword in ["properties", "dependentRequired", "dependentSchemas"] {
            for (key, needs) in node.schema.at(keyword).members() {
                edits.rename(key, &renames);
                edits.rename_items(needs, &renames);
            }
        }
        edits.rename_items(node.schema.at("required"), &renames);
        if let Some(reference) = node.schema.at("$ref").as_str() {
            edits.replace(reference, &redirected(&reference.decoded(), &renames));
        }
    }
    (edits.apply(), renames)
}

/// Where a reference's target is once the schema has been mended.
fn redirected(reference: &str, renames: &Renames) -> String {
    let Some(pointer) = reference.strip_prefix("#/") else { return reference.into() };
    let (mut target, mut parent) = (String::from("#"), "#");
    for step in pointer.split('/') {
        if parent == "#" && COMBINATORS.contains(&step) {
            target += &format!("/$defs/{RULES}");
        }
        let key = step.replace("~1", "/").replace("~0", "~").replace("%20", " ");
        let renamed = renames.get(&key.replace("%24", "$")).filter(|_| parent == "properties");
        target += &format!("/{}", renamed.map_or(step, String::as_str));
        parent = step;
    }
    target
}

/// The root offers the properties of all its branches. Their rules stay for the model to read, and
/// for the server to enforce.
fn with_plain_root(root: Value) -> String {
    let (rules, mut members): (Vec<_>, Vec<_>) = members_of(root)
        .filter(|(key, value)| key != "type" && value != "null")
        .partition(|(key, _)| COMBINATORS.contains(&key.as_str()));
    if !rules.is_empty() {
        let note = format!(" The input must also match #/$defs/{RULES}.");
        let description = root.text_at("description").decoded() + &note;
        let definitions = members_of(root.at("$defs")).chain([(RULES.into(), object(rules))]);
        let merged = [
            ("description", quoted(description.trim_start())),
            ("properties", merged_properties(root)),
            ("$defs", object(definitions)),
        ];
        members.retain(|(key, _)| merged.iter().all(|(new, _)| key != new));
        members.extend(merged.map(|(key, value)| (key.into(), value)));
    }
    object([("type".into(), quoted("object"))].into_iter().chain(members))
}

/// A property that the branches describe in several ways may match any of them.
fn merged_properties(root: Value) -> String {
    let mut properties = BTreeMap::<String, BTreeSet<String>>::new();
    let (mut pending, mut followed) = (Vec::from([root]), BTreeSet::new());
    while let Some(branch) = pending.pop() {
        for (key, schema) in members_of(branch.at("properties")) {
            properties.entry(key).or_default().insert(schema);
        }
        pending.extend(branch.pick(&COMBINATORS).into_iter().flat_map(Value::items));
        let reference = branch.at("$ref").as_str().filter(|it| followed.insert(it.raw()));
        pending.extend(reference.and_then(|reference| resolve(root, reference)));
    }
    object(properties.into_iter().map(|(key, schemas)| {
        let schemas = Vec::from_iter(schemas);
        let list = schemas.join(",");
        (key, if schemas.len() == 1 { list } else { format!(r#"{{"anyOf":[{list}]}}"#) })
    }))
}

fn members_of(object: Value<'_>) -> impl Iterator<Item = (String, String)> {
    object.members().map(|(key, value)| (key.decoded(), Json::of(value).0))
}

fn object(members: impl IntoIterator<Item = (String, String)>) -> String {
    let members = members.into_iter().map(|(key, value)| format!("{}:{value}", quoted(&key)));
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}

/// Changes to some strings of a JSON text, which leave all else byte for byte.
struct Edits<'a> {
    text: &'a [u8],
    changes: BTreeMap<usize, (Range<usize>, String)>,
}

impl<'a> Edits<'a> {
    fn of(value: Value<'a>) -> Self {
        Self { text: value.bytes(), changes: BTreeMap::new() }
    }

    fn replace(&mut self, old: Str, new: &str) {
        let content = range_in(old.raw(), self.text);
        let with_quotes = content.start.saturating_sub(1)..content.end + 1;
        self.changes.insert(content.start, (with_quotes, quoted(new)));
    }

    fn rename(&mut self, key: Str, renames: &Renames) {
        if let Some(new) = renames.get(&key.decoded()) {
            self.replace(key, new);
        }
    }

    fn rename_items(&mut self, list: Value, renames: &Renames) {
        let keys = list.items().filter(|item| item.kind() == Kind::String);
        keys.for_each(|key| self.rename(key.text(), renames));
    }

    fn apply(self) -> String {
        let (mut edited, mut from) = (Vec::new(), 0);
        for (range, new) in self.changes.into_values() {
            edited.extend(self.text.get(from..range.start).unwrap_or_default());
            edited.extend(new.as_bytes());
            from = range.end;
        }
        edited.extend(self.text.get(from..).unwrap_or_default());
        String::from_utf8(edited).unwrap_or_default()
    }
}
