//! The advice that one definition earns by itself.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::subschema::{self, Node};
use super::{Report, is_true, strict};
use crate::ids::is_name;
use crate::json::{Kind, Str, Value};
use crate::schema::vocabulary::{Keyword, TYPES, has_custom_dialect, opens_scope};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Anthropic,
    ChatCompletions,
    /// Defined by the provider, such as `bash_20250124`.
    BuiltIn,
    NotAnObject,
}

pub(super) struct Tool<'a> {
    pub name: Option<String>,
    pub description: String,
    pub deferred: bool,
    index: usize,
    shape: Shape,
    definition: Value<'a>,
}

impl<'a> Tool<'a> {
    pub(super) fn read((index, entry): (usize, Value<'a>)) -> Self {
        let [kind, function, deferred] = entry.pick(&["type", "function", "defer_loading"]);
        let (shape, definition) = if entry.kind() != Kind::Object {
            (Shape::NotAnObject, entry)
        } else if kind.is("function") || !function.is_null() {
            (Shape::ChatCompletions, function)
        } else if let Some(free_text) = entry.get("custom").filter(|custom| !custom.is_null()) {
            (Shape::BuiltIn, free_text)
        } else if kind.is_null() || kind.is("custom") {
            (Shape::Anthropic, entry)
        } else {
            (Shape::BuiltIn, entry)
        };
        let [name, description] = definition.pick(&["name", "description"]);
        let (name, description) = (name.as_str().map(Str::decoded), description.text().decoded());
        Self { name, description, deferred: is_true(deferred), index, shape, definition }
    }

    pub(super) fn review(&self, totals: &mut strict::Totals, report: &mut Report) {
        let (longest_name, field) = match self.shape {
            Shape::Anthropic => (128, "input_schema"),
            Shape::ChatCompletions => (64, "parameters"),
            Shape::BuiltIn => return,
            Shape::NotAnObject => {
                return report.add("invalid_tool", format!("Entry {} is no object.", self.index));
            }
        };
        self.review_name(longest_name, report);
        self.review_description(report);
        let [schema, strict, cache] = self.definition.pick(&[field, "strict", "cache_control"]);
        if self.deferred && !cache.is_null() {
            report.add("invalid_deferral", "A deferred tool cannot have `cache_control`.");
        }
        if self.shape == Shape::ChatCompletions && schema.is_null() {
            return;
        }
        if !schema.get("type").is_some_and(|kind| kind.is("object")) {
            let mend = "Make any other input a property of one.";
            report.add("invalid_root", format!("`{field}` needs `\"type\": \"object\"`. {mend}"));
        }
        let nodes = subschema::all(schema, field);
        if self.shape == Shape::Anthropic {
            review_for_anthropic(schema, &nodes, report);
        }
        match (is_true(strict), self.shape) {
            (false, _) => {}
            (true, Shape::ChatCompletions) => strict::review_for_chat(&nodes, report),
            (true, _) => {
                totals.tools += 1;
                strict::review(&nodes, totals, report);
            }
        }
        #[cfg(feature = "schema")]
        self.review_examples(schema, report);
        review_coverage(schema, &nodes, report);
    }

    fn review_name(&self, longest: usize, report: &mut Report) {
        let rule = format!("A name is 1 to {longest} ASCII letters, digits, `_` or `-`.");
        match &self.name {
            None => report.add("invalid_name", format!("Entry {} has no name. {rule}", self.index)),
            Some(name) if !is_name(name.as_bytes(), b"_-", longest) => {
                report.add("invalid_name", rule)
            }
            Some(_) => {}
        }
    }

    fn review_description(&self, report: &mut Report) {
        const CUES: [&str; 9] =
            ["to", "for", "if", "before", "after", "once", "only", "instead", "unless"];
        const VERBS: [&str; 5] = ["use", "used", "useful", "call", "invoke"];
        let text = self.description.to_lowercase();
        let says_when = text.split(['.', '\n']).any(|sentence| {
            let words = || sentence.split(|character: char| !character.is_alphanumeric());
            let instructs = words().any(|word| VERBS.contains(&word));
            words().any(|word| word.starts_with("when") || (instructs && CUES.contains(&word)))
        });
        // The cues are English, so they say nothing about text in another script.
        let mostly_ascii = text.bytes().filter(u8::is_ascii).count() * 2 > text.len();
        let mend = "Add a sentence such as \"Use when the user asks about ...\".";
        if text.trim().is_empty() {
            report.add("no_description", format!("Say what the tool does and returns. {mend}"));
        } else if mostly_ascii && !says_when {
            report.add(
                "no_use_when",
                format!("The description does not say when to call it. {mend}"),
            );
        }
    }

    #[cfg(feature = "schema")]
    fn review_examples(&self, schema: Value, report: &mut Report) {
        let [examples] = self.definition.pick(&["input_examples"]);
        for (index, example) in examples.items().enumerate() {
            if crate::schema::check(schema, example).is_err() {
                let mut why = Vec::new();
                crate::schema::explain(schema, example, &mut why);
                let why = String::from_utf8_lossy(&why);
                report.add("invalid_example", format!("Example {index} breaks the schema: {why}"));
            }
        }
    }
}

fn review_for_anthropic(schema: Value, nodes: &[Node], report: &mut Report) {
    for keyword in ["oneOf", "anyOf", "allOf"] {
        if schema.get(keyword).is_some() {
            let message =
                format!("The API refuses `{keyword}` at the root. Move it into a property.");
            report.add("invalid_root", message);
        }
    }
    let mut illegal = Vec::new();
    for node in nodes {
        let keys = node.properties().map(|(key, _)| key.decoded());
        illegal.extend(
            keys.filter(|key| !is_name(key.as_bytes(), b"_.-", 64)).map(|key| node.cite(&key)),
        );
    }
    let rule = "A key is 1 to 64 ASCII letters, digits, `_`, `.` or `-`.";
    report.add_list("invalid_property_key", "Illegal property keys", &illegal, rule);
}

/// Lists what the input check will pass over.
fn review_coverage(schema: Value, nodes: &[Node], report: &mut Report) {
    let mend = "The tool must check that part of its input itself.";
    if has_custom_dialect(schema) {
        let message = "`$schema` names an unknown dialect, so no input is checked. Remove it.";
        return report.add("unchecked_keyword", message);
    }
    let mut unchecked = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        for (key, argument) in node.schema.members() {
            let is_known = |name: Value| TYPES.iter().any(|(known, _)| name.is(known));
            let checked = match Keyword::of(key) {
                keyword if !keyword.takes(argument) => false,
                Keyword::Ref => node.target.is_some(),
                Keyword::Id => index == 0 || !opens_scope(argument),
                Keyword::Type if argument.kind() == Kind::Array => argument.items().all(is_known),
                Keyword::Type => is_known(argument),
                _ => true,
            };
            if !checked {
                unchecked.push(node.cite(&key.decoded()));
            }
        }
    }
    report.add_list("unchecked_keyword", "Not checked before a call", &unchecked, mend);
}
