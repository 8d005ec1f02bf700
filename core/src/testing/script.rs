//! Reads the JSON form of a script, keeping the key order and numbers of whatever it passes on.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use super::reply::{Failure, Part};
use super::turn::source;
use super::{Call, Fault, Reply, ScriptedModel};
use crate::json::{self, Kind, Value};

/// What is wrong with a script, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScriptError(String);

impl fmt::Display for ScriptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl core::error::Error for ScriptError {}

type Result<T> = core::result::Result<T, ScriptError>;

/// A value in the script, with the path that an error names.
struct Node<'a> {
    value: Value<'a>,
    path: String,
}

impl<'a> Node<'a> {
    fn root(name: &str, text: &'a str) -> Result<Self> {
        match json::parse_to_depth(text.as_bytes(), json::MAX_DEPTH) {
            Ok(value) => Ok(Self { value, path: name.into() }),
            Err(error) => Err(ScriptError(format!("{name}: not valid JSON: {error}"))),
        }
    }

    fn expected(&self, what: &str) -> ScriptError {
        ScriptError(format!("{}: expected {what}", self.path))
    }

    fn is(&self, kind: Kind) -> bool {
        self.value.kind() == kind
    }

    fn string(&self) -> Result<String> {
        self.value.as_str().map(|text| text.decoded()).ok_or_else(|| self.expected("a string"))
    }

    fn flag(&self) -> Result<bool> {
        self.value.as_bool().ok_or_else(|| self.expected("true or false"))
    }

    fn count(&self) -> Result<usize> {
        let count = self.value.as_u64().and_then(|count| count.try_into().ok());
        count.ok_or_else(|| self.expected("a whole number"))
    }

    fn items(&self) -> Result<Vec<Self>> {
        let item = |(index, value)| Self { value, path: format!("{}.{index}", self.path) };
        let items = self.value.items().enumerate().map(item).collect();
        self.is(Kind::Array).then_some(items).ok_or_else(|| self.expected("a list"))
    }

    /// An object's members, less the null ones, which is how Python leaves a field out.
    fn members(&self) -> Result<Vec<(String, Self)>> {
        let present = self.value.members().filter(|(_, value)| !value.is_null());
        let members = present
            .map(|(key, value)| {
                (key.decoded(), Self { value, path: format!("{}.{key}", self.path) })
            })
            .collect();
        self.is(Kind::Object).then_some(members).ok_or_else(|| self.expected("an object"))
    }

    fn object(&self) -> Result<String> {
        self.is(Kind::Object).then(|| compact(self.value)).ok_or_else(|| self.expected("an object"))
    }

    fn unknown(&self, fields: &str) -> ScriptError {
        ScriptError(format!("{}: unknown field; the fields are {fields}", self.path))
    }
}

pub(super) fn model(text: &str) -> Result<ScriptedModel> {
    let script = Node::root("script", text)?;
    if script.is(Kind::Array) {
        return replies(&script).map(ScriptedModel::new);
    }
    if script.value.get("replies").is_none() {
        return Err(script.expected("a list of replies, or an object with `replies`"));
    }
    let mut model = ScriptedModel::new(Vec::<Reply>::new());
    for (key, node) in script.members()? {
        match key.as_str() {
            "replies" => model.replies = replies(&node)?,
            "dialect" if node.value.is("anthropic") => {}
            "dialect" if node.value.is("openai-chat") => model = model.openai_chat(),
            "dialect" => return Err(node.expected("anthropic or openai-chat")),
            "stateless" => model.stateless = node.flag()?,
            "cycle" => model.cycle = node.flag()?,
            "check" => model.check = node.flag()?,
            "record" => model.record = node.flag()?,
            "chunk_size" => model.chunk_size = node.count()?,
            "delta_size" => model.delta_size = node.count()?,
            _ => {
                return Err(node.unknown(
                    "replies, dialect, stateless, cycle, check, record, chunk_size, delta_size",
                ));
            }
        }
    }
    Ok(model)
}

pub(super) fn one_reply(text: &str) -> Result<Reply> {
    reply(&Node::root("reply", text)?)
}

pub(super) fn one_block(text: &str) -> Result<String> {
    Node::root("block", text)?.object()
}

fn replies(list: &Node) -> Result<Vec<Reply>> {
    list.items()?.iter().map(reply).collect()
}

const REPLY_FIELDS: &str = "text, thinking, calls, content, stop_reason, stop_sequence, \
    stop_details, usage, container, status, headers, error, body, fault, after, repeat";

fn reply(script: &Node) -> Result<Reply> {
    let mut reply = Reply::new();
    if !script.is(Kind::Object) {
        let text = script.string().map_err(|_| script.expected("a string or an object"))?;
        return Ok(reply.text(&text));
    }
    // Blocks come in one order however the fields are written: a Swift or Go map has none.
    let (mut thinking, mut content, mut text, mut calls) = (None, Vec::new(), None, Vec::new());
    for (key, node) in script.members()? {
        match key.as_str() {
            "thinking" => thinking = Some(Part::Thinking(node.string()?)),
            "text" => text = Some(Part::Text(node.string()?)),
            "content" => content = parts(&node, |block| block.object().map(Part::Raw))?,
            "calls" => calls = parts(&node, call)?,
            "stop_reason" => reply.stop_reason = Some(node.string()?),
            "container" if node.is(Kind::String) => reply = reply.container(&node.string()?),
            "container" | "stop_details" => reply.details.push((key, node.object()?)),
            "stop_sequence" => reply.details.push((key, compact(node.value))),
            "usage" => {
                let fields = node.members()?.into_iter();
                reply.usage = fields.map(|(name, field)| (name, compact(field.value))).collect();
            }
            "status" => match node.value.as_u64() {
                Some(status @ 200..600) => reply.status = status as u16,
                _ => return Err(node.expected("an HTTP status from 200 to 599")),
            },
            "headers" => {
                for (name, field) in node.members()? {
                    let value = field.string().unwrap_or_else(|_| compact(field.value));
                    reply = reply.header(&name, &value);
                }
            }
            "error" if node.is(Kind::String) => reply = reply.error(&node.string()?),
            "error" => reply.error = Some(Failure::Object(node.object()?)),
            "body" => reply.body = Some(node.string()?),
            "fault" => reply.fault = Some(fault(&node)?),
            "after" => reply.after = Some(node.count()?),
            "repeat" if node.value.is("forever") => reply = reply.forever(),
            "repeat" => {
                reply.times = node.count().map_err(|_| node.expected("a count or \"forever\""))?;
            }
            _ => return Err(node.unknown(REPLY_FIELDS)),
        }
    }
    reply.parts.extend(thinking);
    reply.parts.append(&mut content);
    reply.parts.extend(text);
    reply.parts.append(&mut calls);
    Ok(reply)
}

fn parts(list: &Node, part: fn(&Node) -> Result<Part>) -> Result<Vec<Part>> {
    list.items()?.iter().map(part).collect()
}

fn call(script: &Node) -> Result<Part> {
    let mut call = Call::new("", "{}");
    for (key, node) in script.members()? {
        match key.as_str() {
            "name" => call.name = node.string()?,
            "input" if node.is(Kind::String) => call.input = node.string()?,
            "input" => call.input = node.object()?,
            "id" => call.id = Some(node.string()?),
            "toolset" => call.toolset = Some(node.string()?),
            _ => return Err(node.unknown("name, input, id, toolset")),
        }
    }
    if call.name.is_empty() { Err(script.expected("a `name`")) } else { Ok(Part::Call(call)) }
}

fn fault(node: &Node) -> Result<Fault> {
    match node.string()?.as_str() {
        "error" => Ok(Fault::Error),
        "cut" => Ok(Fault::Cut),
        "drop" => Ok(Fault::Drop),
        "stall" => Ok(Fault::Stall),
        _ => Err(node.expected("error, cut, drop or stall")),
    }
}

/// The value without the space between its tokens, since an event's data must stay on one line.
pub(super) fn compact(value: Value) -> String {
    let (mut in_string, mut escaped) = (false, false);
    let mut text = String::from(source(value));
    text.retain(|character| {
        in_string ^= character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
        in_string || !character.is_ascii_whitespace()
    });
    text
}
