//! The subset of JSON Schema that `strict` tools and structured output accept.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::Report;
use super::subschema::Node;
use crate::json::{Kind, Str, Value};
use crate::schema::vocabulary::Keyword;

const FORMATS: [&str; 10] =
    ["date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"];

/// What the Anthropic API limits across all strict schemas of a request.
#[derive(Default)]
pub(super) struct Totals {
    pub tools: usize,
    optional: usize,
    unions: usize,
}

impl Totals {
    pub(super) fn review(&self, report: &mut Report) {
        for (count, limit, what) in [
            (self.tools, 20, "strict tools"),
            (self.optional, 24, "optional parameters in strict schemas"),
            (self.unions, 16, "parameters with union types in strict schemas"),
        ] {
            if count > limit {
                let message = format!(
                    "The request has {count} {what}, and the API allows {limit}. \
                     Turn `strict` off where it matters least."
                );
                report.add("strict_limit", message);
            }
        }
    }
}

/// Holds a schema to the Anthropic subset, and adds it to the totals.
pub(super) fn review(nodes: &[Node], totals: &mut Totals, report: &mut Report) {
    let mut outside = Vec::new();
    for node in nodes {
        for (key, argument) in node.schema.members() {
            if !is_supported(node, key, argument) {
                outside.push(node.cite(&key.decoded()));
            }
        }
        for (name, schema) in node.properties() {
            let [types, any_of] = schema.pick(&["type", "anyOf"]);
            totals.unions += usize::from(types.kind() == Kind::Array || !any_of.is_null());
            if schema.kind() == Kind::Bool {
                outside.push(format!("the boolean schema of {}", node.cite(&name.decoded())));
            }
        }
        totals.optional += optional_properties(node).count();
    }
    if let Some(node) = recursive_reference(nodes) {
        outside.push(format!("recursion through {}", node.cite("$ref")));
    }
    let mend = "Remove that, or do without strict decoding.";
    report.add_list("strict_unsupported", "Outside the strict subset", &outside, mend);
    review_open_objects(nodes, report);
}

pub(super) fn review_for_chat(nodes: &[Node], report: &mut Report) {
    let optional: Vec<String> = nodes
        .iter()
        .flat_map(|node| optional_properties(node).map(|name| node.cite(&name)))
        .collect();
    let mend = "Require every property, and allow `null` for those that may be left out.";
    report.add_list("strict_unsupported", "Optional in a strict schema", &optional, mend);
    review_open_objects(nodes, report);
}

fn review_open_objects(nodes: &[Node], report: &mut Report) {
    let is_open = |node: &&Node| {
        let [types, additional] = node.schema.pick(&["type", "additionalProperties"]);
        (types.is("object") || types.items().any(|name| name.is("object")))
            && additional.as_bool() != Some(false)
    };
    let open: Vec<String> = nodes.iter().filter(is_open).map(|node| node.cite("object")).collect();
    let mend = "Give each `\"additionalProperties\": false`.";
    report.add_list("strict_open_object", "Open in a strict schema", &open, mend);
}

fn optional_properties<'a>(node: &Node<'a>) -> impl Iterator<Item = String> + 'a {
    let [required] = node.schema.pick(&["required"]);
    let mut required: Vec<String> = required.items().map(|name| name.text().decoded()).collect();
    required.sort_unstable();
    let names = node.properties().map(|(name, _)| name.decoded());
    names.filter(move |name| required.binary_search(name).is_err())
}

fn is_supported(node: &Node, key: Str, argument: Value) -> bool {
    use Keyword::*;
    let is_scalar = |value: Value| !matches!(value.kind(), Kind::Array | Kind::Object);
    match Keyword::of(key) {
        Type | Const | Properties | Required | AdditionalProperties | AnyOf => true,
        Id | Definitions | Other => true,
        // Documented as unsupported, but accepted.
        MinLength => true,
        Items => argument.kind() != Kind::Array,
        Enum => argument.items().all(is_scalar),
        AllOf => argument.items().all(|branch| branch.get("$ref").is_none()),
        Ref => node.target.is_some(),
        MinItems => matches!(argument.as_u64(), Some(0 | 1)),
        _ if key.is("format") => FORMATS.iter().any(|format| argument.is(format)),
        _ if key.is("pattern") => is_simple_pattern(&argument.text().decoded()),
        _ => false,
    }
}

/// Whether a regular expression is free of backreferences, lookaround and word boundaries.
fn is_simple_pattern(pattern: &str) -> bool {
    let mut rest = pattern.as_bytes();
    loop {
        rest = match rest {
            [] => return true,
            [b'\\', b'1'..=b'9' | b'k' | b'b' | b'B', ..]
            | [b'(', b'?', b'=' | b'!', ..]
            | [b'(', b'?', b'<', b'=' | b'!', ..] => return false,
            [b'\\', _, rest @ ..] | [_, rest @ ..] => rest,
        };
    }
}

/// A reference that leads into a cycle: one is left when those that lead nowhere are struck out.
fn recursive_reference<'n, 'a>(nodes: &'n [Node<'a>]) -> Option<&'n Node<'a>> {
    let start = |node: &Node| node.schema.bytes().as_ptr();
    let mut live: Vec<&Node> = nodes.iter().filter(|node| node.target.is_some()).collect();
    loop {
        let leads_on = |node: &&Node| {
            let target = node.target.unwrap_or(Value::NULL).bytes().as_ptr_range();
            let first_inside = live.partition_point(|other| start(other) < target.start);
            live.get(first_inside).is_some_and(|other| start(other) < target.end)
        };
        let kept: Vec<&Node> = live.iter().copied().filter(leads_on).collect();
        if kept.len() == live.len() {
            return kept.first().copied();
        }
        live = kept;
    }
}
