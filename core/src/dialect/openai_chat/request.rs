//! Writing everything in a request that comes before the history.

use crate::content::is_blank;
use crate::dialect::marks::Marks;
use crate::dialect::{Head, check_custom_tool, check_params};
use crate::error::{Cause, Error};
use crate::json::{Sink, Value, write};
use crate::options::{Definition, Options, System, Tool, ToolChoice};

const TOOLS_OPEN: &[u8] = br#","tools":["#;

pub(in crate::dialect) fn check_options(options: &Options) -> Result<Marks, Error> {
    check_params(options, &["n", "parallel_tool_calls", "functions", "function_call"])?;
    let foreign = options.extensions().next();
    if let Some(name) = foreign.map(|it| it.name).or((!options.betas.is_empty()).then_some("betas"))
    {
        return Err(Cause::OptionNotInDialect.error().in_option(name));
    }
    for (index, tool) in options.tools.iter().enumerate() {
        let is_function = tool.input_schema().is_some() || is_native(tool);
        let checked = Cause::ToolNotInDialect.unless(is_function).and(check_custom_tool(tool, 64));
        checked.map_err(|error| error.in_tool(index))?;
    }
    Ok(Marks::default())
}

/// Whether the host's definition is already in this dialect's form.
fn is_native(tool: &Tool) -> bool {
    tool.is_server() || tool.wire_fields().get("function").is_some()
}

pub(in crate::dialect) fn path() -> &'static str {
    "/v1/chat/completions"
}

pub(in crate::dialect) fn headers<'a>(_: &'a Options) -> [(&'static str, &'a str); 2] {
    Default::default()
}

/// Servers cache the prefix by themselves.
pub(in crate::dialect) fn prefix_mark() -> &'static [u8] {
    b""
}

pub(in crate::dialect) fn prefix_has_tools(prefix: &[u8]) -> bool {
    prefix.starts_with(TOOLS_OPEN)
}

pub(in crate::dialect) fn write_head(head: &Head, out: &mut dyn Sink) {
    let (options, params) = (head.options, Value::of_text(&head.options.params));
    out.put(br#"{"model":"#);
    write::string(out, &options.model);
    // Many servers know only the old name, and OpenAI's newer models only the new.
    if params.get("max_completion_tokens").is_none() {
        out.put(br#","max_tokens":"#);
        write::number(out, options.max_tokens as usize);
    }
    if options.stream {
        out.put(br#","stream":true"#);
        if params.get("stream_options").is_none() {
            out.put(br#","stream_options":{"include_usage":true}"#);
        }
    }
    match head.choice {
        None | Some(ToolChoice::Auto) => {}
        Some(ToolChoice::Any) => out.put(br#","tool_choice":"required""#),
        Some(ToolChoice::None) => out.put(br#","tool_choice":"none""#),
        Some(ToolChoice::Tool(name)) => {
            out.put(br#","tool_choice":{"type":"function","function":{"name":"#);
            write::string(out, name);
            out.put(b"}}");
        }
    }
    if head.choice.is_some() && options.disable_parallel_tool_use {
        out.put(br#","parallel_tool_calls":false"#);
    }
    write::members(out, params, &mut |_, value| !value.is_null());
}

pub(in crate::dialect) fn write_prefix(options: &Options, _mark: &[u8], out: &mut dyn Sink) {
    for (index, tool) in options.tools.iter().enumerate() {
        out.put(if index == 0 { TOOLS_OPEN } else { b"," });
        write_tool(tool, out);
        out.put(if index + 1 == options.tools.len() { b"]" } else { b"" });
    }
    out.put(br#","messages":["#);
    if options.has_system() {
        out.put(br#"{"role":"system","content":""#);
        write_system(options, out);
        out.put(br#""},"#);
    }
}

fn write_tool(tool: &Tool, out: &mut dyn Sink) {
    let fields = tool.wire_fields();
    if is_native(tool) {
        return write::clean(out, fields.bytes());
    }
    out.put(br#"{"type":"function","function":{"name":"#);
    write::string(out, tool.name());
    out.put(br#","description":""#);
    match &tool.definition {
        Definition::Custom { description, .. } => write::escaped(out, description.as_bytes()),
        Definition::Wire { .. } => write::clean(out, fields.text_at("description").raw()),
    }
    out.put(br#"","parameters":"#);
    write::clean(out, tool.input_schema().unwrap_or_default().as_bytes());
    if tool.strict || fields.at("strict").as_bool() == Some(true) {
        out.put(br#","strict":true"#);
    }
    write::members(out, Value::of_text(&tool.extra), &mut |_, _| true);
    out.put(b"}}");
}

/// As one string, which every server's chat template takes.
fn write_system(options: &Options, out: &mut dyn Sink) {
    let mut separator: &[u8] = b"";
    let mut start = |out: &mut dyn Sink| out.put(core::mem::replace(&mut separator, b"\\n\\n"));
    match &options.system {
        System::Text(text) if is_blank(text) => {}
        System::Text(text) => {
            start(out);
            write::escaped(out, text.as_bytes());
        }
        System::Blocks(blocks) => Value::of_text(blocks).items().for_each(|block| {
            start(out);
            write::clean(out, block.text_at("text").raw());
        }),
    }
    if options.output.is_some() {
        start(out);
        options.write_output_instruction(out);
    }
}
