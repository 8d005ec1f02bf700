//! Finding and mending what makes the API refuse a conversation.
//!
//! [`check`] and [`repair`] take a list of messages or a whole request body, in the Anthropic or
//! the Chat Completions dialect. They are one computation: each rule notes what it finds and mends
//! a draft of the history. `check` returns the notes, and `repair` writes the draft out.
//!
//! ```
//! let saved = br#"[
//!     {"role": "user", "content": "Pay inv_42."},
//!     {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "pay", "input": {}}]},
//!     {"role": "user", "content": "Are you there?"}
//! ]"#;
//! let problems = toolturn::check(saved)?;
//! assert_eq!((problems[0].rule, &*problems[0].path), ("missing_result", "messages.1.content.0"));
//!
//! let repaired = toolturn::repair(saved)?;
//! assert!(toolturn::check(repaired.messages.as_bytes())?.is_empty());
//! # Ok::<(), toolturn::history::Error>(())
//! ```

mod anthropic;
mod browser;
mod cache;
mod chat;
mod draft;
mod edit;
mod error;
mod input;
mod log;
mod media;
mod mixed;
mod order;
mod pairs;
mod request;
mod results;
mod rules;
mod server;
mod shape;
mod thinking;
mod unicode;

use alloc::borrow::Cow;
use alloc::string::String;
use alloc::vec::Vec;

pub use error::Error;
use input::Input;
use log::Log;

/// A breach of a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Problem {
    /// The rule's stable code, such as `missing_result`.
    pub rule: &'static str,
    /// Where it is, such as `messages.3.content.0`.
    pub path: String,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub mend: String,
}

/// One thing that [`repair`] did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Change {
    /// The code of the rule that called for it.
    pub rule: &'static str,
    /// The place in the input, such as `messages.3.content.0`.
    pub path: String,
    /// What was wrong, and what was done.
    pub message: String,
}

/// What [`repair`] returns.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Repaired {
    /// The list of messages, as JSON text.
    #[cfg_attr(feature = "serde", serde(serialize_with = "crate::host::serialize_json"))]
    pub messages: String,
    /// What was done, in the order of the input. Without changes, `messages` is the input's list.
    pub changes: Vec<Change>,
    /// The problems that only the caller can mend, such as a tool that the request must define.
    pub remaining: Vec<Problem>,
}

/// The wire format of a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Anthropic's Messages API.
    Anthropic,
    /// OpenAI's Chat Completions, and the servers that copy it.
    ChatCompletions,
}

/// Lists the rules that a list of messages or a request body breaks, in the order of the input.
pub fn check(json: &[u8]) -> Result<Vec<Problem>, Error> {
    Ok(examine(json, None, None)?.problems())
}

/// [`check`], for a caller who knows the format. A history of plain text does not show it.
pub fn check_as(json: &[u8], format: Format) -> Result<Vec<Problem>, Error> {
    Ok(examine(json, Some(format), None)?.problems())
}

/// Makes the smallest change after which the messages can be sent, and lists what it did.
///
/// No user text and no real result is lost, and untouched messages stay byte for byte.
pub fn repair(json: &[u8]) -> Result<Repaired, Error> {
    repair_in(json, None)
}

/// [`repair`], for a caller who knows the format.
pub fn repair_as(json: &[u8], format: Format) -> Result<Repaired, Error> {
    repair_in(json, Some(format))
}

fn repair_in(json: &[u8], format: Option<Format>) -> Result<Repaired, Error> {
    const MOST_PASSES: usize = 4;
    let (mut changes, mut remaining) = (Vec::new(), Vec::<Problem>::new());
    let (mut json, mut list) = (Cow::Borrowed(json), Vec::new());
    for _ in 0..MOST_PASSES {
        list.clear();
        let log = examine(&json, format, Some(&mut list))?;
        let needs_another_pass = log.needs_another_pass && log.has_changes();
        let (more, mut left) = log.changes_and_remaining();
        changes.extend(more);
        left.retain(|problem| remaining.iter().all(|known| known.rule != problem.rule));
        remaining.extend(left);
        if !needs_another_pass {
            break;
        }
        let old = Input::read(&json)?.list.range_in(&json);
        json = [&json[..old.start], &list, &json[old.end..]].concat().into();
    }
    let messages = String::from_utf8(list).map_err(|error| error.utf8_error())?;
    Ok(Repaired { messages, changes, remaining })
}

/// Applies every rule, and writes the mended list to `out` if there is one.
fn examine(json: &[u8], asked: Option<Format>, out: Option<&mut Vec<u8>>) -> Result<Log, Error> {
    let mut log = Log::default();
    let mut input = Input::read(json)?;
    let format = shape::decide(&input, asked)?;

    // These two rewrite messages one for one, so that places in their output are the input's.
    let cleaned = unicode::clean(&input, &mut log);
    input.replace_list(cleaned.as_deref())?;
    let converted = mixed::convert(&input, format, &mut log);
    input.replace_list(converted.as_deref())?;

    let draft = match format {
        Format::Anthropic => {
            let (mut draft, seen) = anthropic::read(&input, &mut log);
            let server_calls = server::pair(&mut draft, &mut log);
            pairs::pair(&mut draft, &mut log);
            let pending = server::hold(&mut draft, &server_calls, &mut log);
            thinking::drop_trailing(&mut draft, &mut log);
            order::drop_empty(&mut draft, &input.body, &mut log);
            order::place_system_messages(&mut draft, &mut log);
            thinking::drop_invalidated(&mut draft, &mut log);
            cache::limit(&mut draft, &input.body, &mut log);
            media::limit(&seen.images, &mut log);
            request::check(&mut draft, &input, &seen, &pending, &mut log);
            draft
        }
        Format::ChatCompletions => {
            let mut draft = chat::read(&input, &mut log);
            pairs::pair(&mut draft, &mut log);
            draft
        }
    };
    // A history that is left without calls may have lost its last sign of this format.
    log.needs_another_pass |=
        asked.is_none() && !draft.messages.iter().any(|message| message.has(draft::Type::Call));
    request::require_messages(&draft, &input.body, &mut log);
    match out {
        Some(out) if log.has_changes() => draft.write(input.list, out),
        Some(out) => out.extend_from_slice(input.list.bytes()),
        None => {}
    }
    Ok(log)
}
