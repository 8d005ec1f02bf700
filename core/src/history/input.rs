//! From bytes to a list of messages and the request around it.

use alloc::format;
use alloc::vec::Vec;

use super::Error;
use super::log::quoted;
use crate::json::{self, ErrorKind, Kind, MAX_DEPTH, Value};

pub(super) struct Input<'a> {
    pub body: Body<'a>,
    pub list: Value<'a>,
    pub entries: Vec<Entry<'a>>,
}

/// The members of a request body other than `messages`. A bare list has none.
pub(super) struct Body<'a>(Option<Vec<(json::Str<'a>, Value<'a>)>>);

/// One item of the list, with the members that tell its format.
pub(super) struct Entry<'a> {
    pub json: Value<'a>,
    pub role: Speaker,
    pub content: Value<'a>,
    pub tool_calls: Value<'a>,
    /// Whether it has members other than `role` and `content`.
    pub has_more: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Speaker {
    User,
    Assistant,
    System,
    Developer,
    Tool,
    /// The forerunner of `tool`, which has no call id.
    Function,
    /// A whole Chat Completions response, or one of its choices.
    Response,
}

impl<'a> Input<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, Error> {
        let top = parse(bytes)?;
        let (list, body) = match top.kind() {
            Kind::Array => (top, Body(None)),
            Kind::Object => split_body(top)?,
            Kind::String => {
                return Err(Error::NotAHistory { found: "a string (JSON encoded twice?)" });
            }
            other => return Err(Error::NotAHistory { found: name_of(other) }),
        };
        Ok(Self { body, list, entries: entries(list)? })
    }

    pub fn replace_list(&mut self, list: Option<&'a [u8]>) -> Result<(), Error> {
        if let Some(list) = list {
            self.list = Value::trusted(list);
            self.entries = entries(self.list)?;
        }
        Ok(())
    }
}

impl<'a> Body<'a> {
    pub fn is_present(&self) -> bool {
        self.0.is_some()
    }

    pub fn members(&self) -> &[(json::Str<'a>, Value<'a>)] {
        self.0.as_deref().unwrap_or_default()
    }

    pub fn get(&self, key: &str) -> Value<'a> {
        self.members().iter().rfind(|(name, _)| name.is(key)).map_or(Value::NULL, |found| found.1)
    }

    /// Whether the server holds the start of the conversation, and its tools.
    pub fn continues_thread(&self) -> bool {
        self.get("thread").get("type").is_some_and(|kind| kind.is("continue"))
    }
}

fn parse(bytes: &[u8]) -> Result<Value<'_>, Error> {
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, _, ..] | [b'[' | b'{', 0, ..] = bytes {
        return Err(Error::Utf16);
    }
    let text = core::str::from_utf8(bytes)?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    if text.trim_start().is_empty() {
        return Err(Error::Empty);
    }
    json::parse_to_depth(text.as_bytes(), MAX_DEPTH).map_err(|json::Error { kind, offset }| {
        let (before, after) = text.split_at_checked(offset).unwrap_or((text, ""));
        let line = before.split('\n').count();
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        let second_value = kind == ErrorKind::Syntax
            && after.starts_with(['{', '['])
            && json::parse_to_depth(before.as_bytes(), MAX_DEPTH).is_ok();
        if second_value {
            Error::JsonLines { line }
        } else {
            Error::Json { found: flaw(kind, before, after), line, column }
        }
    })
}

/// Names what other languages allow and JSON does not.
fn flaw(kind: ErrorKind, before: &str, after: &str) -> &'static str {
    let starts = |words: &[&str]| words.iter().any(|word| after.starts_with(word));
    match kind {
        ErrorKind::Cut => "it is cut off",
        ErrorKind::TooDeep => "it nests too deeply",
        _ if starts(&["]", "}"]) && before.trim_end().ends_with(',') => "a trailing comma",
        _ if starts(&["NaN", "Infinity"]) => "NaN or Infinity",
        _ if starts(&["//", "/*", "#"]) => "a comment",
        _ if starts(&["```"]) => "a Markdown fence",
        _ if starts(&["'", "None", "True", "False"]) => "Python's notation (use json.dumps)",
        _ => "an unexpected character",
    }
}

fn split_body(top: Value<'_>) -> Result<(Value<'_>, Body<'_>), Error> {
    let (lists, others): (Vec<_>, _) = top.members().partition(|(name, _)| name.is("messages"));
    let body = Body(Some(others));
    let has = |key| !body.get(key).is_null();
    let found = match lists.last() {
        // A file that only wraps the list is a saved history, and no request.
        Some(&(_, list)) if list.kind() == Kind::Array && body.members().is_empty() => {
            return Ok((list, Body(None)));
        }
        Some(&(_, list)) if list.kind() == Kind::Array => return Ok((list, body)),
        Some(_) => "an object whose `messages` is not a list",
        None if has("role") || has("choices") => "a single message or response",
        None if has("input") => "a request to the Responses API, which is not supported",
        None if has("contents") => "a request to Gemini, which is not supported",
        None => "an object without `messages`",
    };
    Err(Error::NotAHistory { found })
}

fn entries(list: Value<'_>) -> Result<Vec<Entry<'_>>, Error> {
    list.items().enumerate().map(|(index, json)| entry(index, json)).collect()
}

fn entry(index: usize, json: Value<'_>) -> Result<Entry<'_>, Error> {
    let (mut role, mut content, mut tool_calls) = (Value::NULL, Value::NULL, Value::NULL);
    let mut has_more = false;
    for (name, value) in json.members() {
        if name.is("role") {
            role = value;
        } else if name.is("content") {
            content = value;
        } else {
            has_more = true;
            if name.is("tool_calls") {
                tool_calls = value;
            }
        }
    }
    let roles = [
        ("user", Speaker::User),
        ("assistant", Speaker::Assistant),
        ("tool", Speaker::Tool),
        ("system", Speaker::System),
        ("developer", Speaker::Developer),
        ("function", Speaker::Function),
    ];
    let refuse = |found| Err(Error::NotAMessage { index, found });
    let role = match roles.iter().find(|(name, _)| role.is(name)) {
        _ if has_more && json.get("parts").is_some() && content.is_null() => {
            return refuse("a message with `parts` and no `content`".into());
        }
        Some(&(_, role)) => role,
        None if message_in_response(json).is_some() => Speaker::Response,
        None if json.kind() != Kind::Object => return refuse(name_of(json.kind()).into()),
        None if role.is_null() => return refuse("an object without `role`".into()),
        None => return refuse(format!("a message with the role {}", quoted(role))),
    };
    Ok(Entry { json, role, content, tool_calls, has_more })
}

/// The assistant's message in a Chat Completions response, or in one of its choices.
pub(super) fn message_in_response(response: Value<'_>) -> Option<Value<'_>> {
    let choice = response.get("choices").and_then(|choices| choices.items().next());
    let message = choice.unwrap_or(response).get("message")?;
    message.get("role")?.is("assistant").then_some(message)
}

pub(super) fn name_of(kind: Kind) -> &'static str {
    match kind {
        Kind::Null => "null",
        Kind::Bool => "a boolean",
        Kind::Number => "a number",
        Kind::String => "a string",
        Kind::Array => "a list",
        Kind::Object => "an object",
    }
}
