//! Writing everything in a request that comes before its messages.

use super::platform::{is_old_on_bedrock, platform, write_identity};
use crate::content::is_blank;
use crate::dialect::Head;
use crate::json::value::whole_number;
use crate::json::{Items, Kind, Sink, Value, write};
use crate::options::{Definition, Options, Platform, System, Tool, ToolChoice};
use crate::records::{self, Note};

const MESSAGES_OPEN: &[u8] = br#","messages":["#;
const TOOLS_OPEN: &[u8] = br#","tools":["#;

pub(in crate::dialect) fn path() -> &'static str {
    "/v1/messages"
}

pub(in crate::dialect) fn headers<'a>(options: &'a Options) -> [(&'static str, &'a str); 2] {
    let (version, betas): (&str, &str) = match platform(options) {
        Platform::Bedrock => ("", ""),
        Platform::Vertex => ("", &options.betas),
        _ => (&options.api_version, &options.betas),
    };
    [("anthropic-version", version), ("anthropic-beta", betas)]
}

pub(in crate::dialect) fn prefix_mark() -> &'static [u8] {
    br#","cache_control":{"type":"ephemeral"}"#
}

pub(in crate::dialect) fn prefix_has_tools(prefix: &[u8]) -> bool {
    prefix.starts_with(TOOLS_OPEN)
}

fn tools_in(prefix: &[u8]) -> Items<'_> {
    let tools = Items::of_list(prefix).nth(1).filter(|_| prefix_has_tools(prefix));
    tools.unwrap_or(Value::NULL).items()
}

pub(in crate::dialect) fn prefix_has_wait_tool(prefix: &[u8]) -> bool {
    tools_in(prefix).any(|tool| tool.text_at("type").raw().starts_with(b"wait_"))
}

pub(in crate::dialect) fn resolves(prefix: &[u8], reference: Value) -> bool {
    let name = reference.text_at("tool_name");
    tools_in(prefix).any(|tool| tool.text_at("name") == name)
}

/// The shorter of what the model asks for and what the host allows, in whole seconds.
pub(in crate::dialect) fn wait_seconds(tool: &Tool, input: Value) -> Option<u64> {
    let whole = |number: Value| whole_number(number.bytes().split(|&byte| byte == b'.').next()?);
    [input.at("timeout_seconds"), tool.wire_fields().at("max_wait_seconds")]
        .into_iter()
        .filter_map(whole)
        .min()
}

pub(in crate::dialect) fn write_head(head: &Head, out: &mut dyn Sink) {
    let options = head.options;
    out.put(b"{");
    write_identity(options, out);
    out.put(br#","max_tokens":"#);
    write::number(out, options.max_tokens as usize);
    if options.stream && platform(options) != Platform::Bedrock {
        out.put(br#","stream":true"#);
    }
    if let Some(choice) = head.choice {
        write_choice(choice, options.disable_parallel_tool_use, out);
    }
    let params = Value::of_text(&options.params);
    let container = records::find(head.carried, Note::Container as u8);
    // A request for a summary may not have what only shapes a reply.
    let shapes_reply =
        |key: &str| matches!(key, "context_management" | "stop_sequences" | "output_config");
    write::members(out, params, &mut |key, _| {
        !((key.is("container") && !container.is_empty())
            || (head.compacts && options.uses_compaction() && shapes_reply(key.word())))
    });
    if !container.is_empty() {
        write_container(container, params.at("container"), out);
    }
    if head.place_marks && !is_old_on_bedrock(options) {
        out.put(prefix_mark());
    }
    write_server_state(head, out);
}

fn write_server_state(head: &Head, out: &mut dyn Sink) {
    let options = head.options;
    let (open, note): (&[u8], _) = match () {
        () if head.compacts && options.uses_compaction() => {
            (br#","compaction":{"type":"summarize","instructions":"#, Some(Note::Compaction))
        }
        () if head.continues_thread && options.uses_threads() => {
            (br#","thread":{"type":"continue","previous_message_id":"#, Some(Note::MessageId))
        }
        () if head.resumes && options.uses_resumption() => {
            (br#","resumption":{"type":"enabled","token":"#, Some(Note::ResumeToken))
        }
        () if options.uses_threads() => (br#","thread":{"type":"create""#, None),
        () if options.uses_resumption() => (br#","resumption":{"type":"enabled""#, None),
        () => return,
    };
    out.put(open);
    out.put(note.map_or(b"", |note| records::find(head.carried, note as u8)));
    out.put(b"}");
    if head.continues_thread {
        out.put(MESSAGES_OPEN);
    }
}

fn write_choice(choice: &ToolChoice, is_serial: bool, out: &mut dyn Sink) {
    if matches!(choice, ToolChoice::Auto) && !is_serial {
        return;
    }
    out.put(br#","tool_choice":{"type":"#);
    match choice {
        ToolChoice::Auto => out.put(br#""auto""#),
        ToolChoice::Any => out.put(br#""any""#),
        ToolChoice::None => return out.put(br#""none"}"#),
        ToolChoice::Tool(name) => {
            out.put(br#""tool","name":"#);
            write::string(out, name);
        }
    }
    if is_serial {
        out.put(br#","disable_parallel_tool_use":true"#);
    }
    out.put(b"}");
}

/// The server's id wins over the host's, and keeps the host's other settings.
fn write_container(id: &[u8], param: Value, out: &mut dyn Sink) {
    out.put(br#","container":"#);
    if param.kind() != Kind::Object {
        return out.put(id);
    }
    out.put(br#"{"id":"#);
    out.put(id);
    write::members(out, param, &mut |key, _| !key.is("id"));
    out.put(b"}");
}

pub(in crate::dialect) fn write_prefix(options: &Options, mark: &[u8], out: &mut dyn Sink) {
    let has_system = options.has_system();
    let marked_tool = options.tools.iter().rposition(takes_mark).filter(|_| !has_system);
    for (index, tool) in options.tools.iter().enumerate() {
        out.put(if index == 0 { TOOLS_OPEN } else { b"," });
        write_open_tool(tool, out);
        out.put(if marked_tool == Some(index) { mark } else { b"" });
        out.put(if index + 1 == options.tools.len() { b"}]" } else { b"}" });
    }
    if has_system {
        out.put(br#","system":["#);
        write_open_system(options, out);
        out.put(mark);
        out.put(b"}]");
    }
    out.put(MESSAGES_OPEN);
}

/// A deferred tool lies outside the cached prefix and may not be marked.
fn takes_mark(tool: &Tool) -> bool {
    let [deferred, configs, defaults] =
        tool.wire_fields().pick(&["defer_loading", "configs", "default_config"]);
    deferred.as_bool() != Some(true) && configs.is_null() && defaults.is_null()
}

/// Writes a definition less its closing brace.
fn write_open_tool(tool: &Tool, out: &mut dyn Sink) {
    let Definition::Custom { name, description, input_schema } = &tool.definition else {
        return write::open_object(out, tool.wire_fields());
    };
    out.put(br#"{"name":"#);
    write::string(out, name);
    if !description.is_empty() {
        out.put(br#","description":"#);
        write::string(out, description);
    }
    out.put(br#","input_schema":"#);
    write::clean(out, Value::of_text(input_schema).bytes());
    if tool.strict {
        out.put(br#","strict":true"#);
    }
    write::members(out, tool.wire_fields(), &mut |_, _| true);
}

/// Writes the system prompt's blocks, less the closing brace of the last.
fn write_open_system(options: &Options, out: &mut dyn Sink) {
    let mut separator: &[u8] = b"";
    let mut start_block = |out: &mut dyn Sink| out.put(core::mem::replace(&mut separator, b"},"));
    let write_text = |text: write::Fill, out: &mut dyn Sink| {
        out.put(br#"{"type":"text","text":""#);
        text(out);
        out.put(b"\"");
    };
    match &options.system {
        System::Text(text) if is_blank(text) => {}
        System::Text(text) => {
            start_block(out);
            write_text(&mut |out| write::escaped(out, text.as_bytes()), out);
        }
        System::Blocks(blocks) => Value::of_text(blocks).items().for_each(|block| {
            start_block(out);
            write::open_object(out, block);
        }),
    }
    if options.output_schema().is_some() {
        start_block(out);
        write_text(&mut |out| options.write_output_instruction(out), out);
    }
}
