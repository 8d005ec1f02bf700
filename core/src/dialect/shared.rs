//! What the dialects happen to agree on.

use crate::content::cut::Cutter;
use crate::content::{Body, Class, Content};
use crate::error::{Cause, Error};
use crate::ids::is_identifier;
use crate::json::{Sink, Value, write};
use crate::options::{Options, Tool};

pub(super) const USER_OPEN: &[u8] = br#",{"role":"user","content":["#;

/// Refuses `params` that the loop writes itself, and `others` that would change what a reply means.
pub(super) fn check_params(options: &Options, others: &[&'static str]) -> Result<(), Error> {
    const OWNED: [&str; 7] =
        ["model", "max_tokens", "messages", "system", "tools", "tool_choice", "stream"];
    let params = Value::of_text(&options.params);
    let owned = OWNED.iter().chain(others).find(|name| params.get(name).is_some());
    owned.map_or(Ok(()), |name| Err(Cause::OwnedParam.error().in_option(name)))
}

pub(super) fn check_custom_tool(tool: &Tool, longest_name: usize) -> Result<(), Error> {
    let name = tool.name().as_bytes();
    Cause::BadToolName
        .unless(tool.is_server() || (is_identifier(name) && name.len() <= longest_name))?;
    let Some(schema) = tool.input_schema() else { return Ok(()) };
    let [kind, combinators @ ..] =
        Value::of_text(schema).pick(&["type", "oneOf", "anyOf", "allOf"]);
    Cause::BadToolSchema
        .unless(kind.is("object") && combinators.iter().all(|value| value.is_null()))
}

pub(super) fn write_user_with(
    write_content: fn(Content, Option<&mut Cutter>, &mut dyn Sink),
    body: Body,
    out: &mut dyn Sink,
) {
    match body.passage() {
        Some(text) => write_user_text(&mut |out| Cutter::default().write(out, text), out),
        None => {
            let mut separator = USER_OPEN;
            for &part in body.parts().iter().filter(|part| part.class() != Class::Blank) {
                out.put(core::mem::replace(&mut separator, b","));
                write_content(part, None, out);
            }
            out.put(b"]}");
        }
    }
}

pub(in crate::dialect) fn write_user_text(text: write::Fill, out: &mut dyn Sink) {
    out.put(br#",{"role":"user","content":""#);
    text(out);
    out.put(br#""}"#);
}
