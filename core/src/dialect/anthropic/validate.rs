//! Refusing options that would make every request fail.

use super::is_identifier;
use crate::dialect::marks::Marks;
use crate::error::{Cause, Error};
use crate::json::{Kind, Value};
use crate::options::{Options, System, Tool};

/// Fields that the loop writes itself, or that would change what the history means.
const OWNED_PARAMS: [&str; 11] = [
    "model",
    "max_tokens",
    "messages",
    "system",
    "tools",
    "tool_choice",
    "stream",
    "thread",
    "compaction",
    "resumption",
    "fallback_credit_token",
];

pub(in crate::dialect) fn check_options(options: &Options) -> Result<Marks, Error> {
    let params = Value::of_text(&options.params);
    if let Some(name) = OWNED_PARAMS.into_iter().find(|name| params.get(name).is_some()) {
        return Err(Cause::OwnedParam.error().in_option(name));
    }
    let mut marks = Marks::default();
    for (index, tool) in options.tools.iter().enumerate() {
        check_tool(tool).map_err(|error| error.in_tool(index))?;
        marks = marks.then(Marks::on(tool.wire_fields()));
    }
    if let System::Blocks(blocks) = &options.system {
        marks = marks.then(Marks::on_items(Value::of_text(blocks)));
    }
    Ok(marks)
}

fn check_tool(tool: &Tool) -> Result<(), Error> {
    let name = tool.name().as_bytes();
    Cause::BadToolName.unless(tool.is_server() || (is_identifier(name) && name.len() <= 128))?;
    let Some(schema) = tool.input_schema() else { return Ok(()) };
    let [kind, combinators @ ..] =
        Value::of_text(schema).pick(&["type", "oneOf", "anyOf", "allOf"]);
    Cause::BadToolSchema
        .unless(kind.is("object") && combinators.iter().all(|value| value.kind() == Kind::Null))
}
