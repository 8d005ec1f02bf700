//! The history while it is being mended: spans of the input, copied only when they change.
//!
//! Both formats take the Anthropic outline here, so that pairing is written once. In Chat
//! Completions an assistant's blocks are its `tool_calls`, and every other message is one block of
//! the user's turn.

use alloc::borrow::Cow;
use alloc::vec::Vec;
use core::ops::Range;

use super::cache::Ttl;
use super::input::Input;
use super::log::Place;
use super::{Format, edit};
use crate::json::{Kind, Value};

pub(super) struct Draft<'a> {
    pub format: Format,
    pub messages: Vec<Message<'a>>,
    /// Each is an assistant's turn and the user's turn after it; the first has only the latter.
    /// Its range always holds a user message, an empty one if need be, where results can go.
    /// Ranges hold until messages are dropped or moved, which is done last.
    pub exchanges: Vec<Range<usize>>,
    /// Whether the first results answer calls that only the server has.
    pub continues_thread: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    User,
    Assistant,
    System,
}

pub(super) struct Message<'a> {
    pub role: Role,
    pub place: Place,
    /// The message as it came; empty for one that was made here.
    pub json: Cow<'a, [u8]>,
    pub blocks: Vec<Block<'a>>,
    /// Whether `blocks` is no longer the list in `json`, edits inside a block aside.
    pub rearranged: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Type {
    Text,
    Thinking,
    Call,
    Result,
    ServerCall,
    ServerResult,
    /// An image, a document or a search result: what both a user and a result may send.
    Media,
    Compaction,
    Fallback,
    Other,
    /// What is left where a block was taken out, so that indexes stay valid.
    #[default]
    Gone,
}

#[derive(Default)]
pub(super) struct Block<'a> {
    pub kind: Type,
    pub place: Place,
    /// The block; a bare string where that was the message's whole content.
    pub json: Cow<'a, [u8]>,
    /// A call's id, or the id that a result answers, decoded.
    pub id: Cow<'a, [u8]>,
    pub toolset: Option<Value<'a>>,
    /// The id of the code execution that made this call.
    pub caller: Option<Value<'a>>,
    pub mark: Option<Ttl>,
    pub is_error: bool,
    pub is_running: bool,
    /// Whether a result holds more than text.
    pub is_rich: bool,
}

/// The indexes of a message and of a block in it.
pub(super) type At = (usize, usize);

impl<'a> Block<'a> {
    pub fn new(kind: Type, place: Place, json: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { kind, place, json: json.into(), ..Self::default() }
    }

    pub fn text(place: Place, text: &str) -> Self {
        Self::new(Type::Text, place, edit::text_block(&edit::string(text)))
    }

    pub fn value(&self) -> Value<'_> {
        Value::trusted(&self.json)
    }

    pub fn get(&self, key: &str) -> Value<'_> {
        self.value().get(key).unwrap_or(Value::NULL)
    }

    pub fn set(&mut self, key: &str, json: &[u8]) {
        self.json = edit::with(self.value(), key, Some(json)).into();
    }

    pub fn remove(&mut self, key: &str) {
        self.json = edit::with(self.value(), key, None).into();
    }

    pub fn set_id(&mut self, key: &str, id: &[u8]) {
        self.set(key, &edit::string(id));
        self.id = id.to_vec().into();
    }

    pub fn unmark(&mut self) {
        self.mark = None;
        self.remove("cache_control");
    }

    /// Replaces the block with a text block of its JSON text.
    pub fn turn_into_text(&mut self) {
        *self = Self::new(Type::Text, self.place, edit::as_text_block(self.value()));
    }

    pub fn is_edited(&self) -> bool {
        matches!(self.json, Cow::Owned(_))
    }

    /// The block as an item of a list.
    pub fn as_item(&self) -> Cow<'_, [u8]> {
        match self.value().kind() {
            Kind::String => edit::text_block(&self.json).into(),
            _ => Cow::Borrowed(&self.json),
        }
    }
}

/// An id as bytes that compare equal however it was escaped. Anything but a string is no id.
pub(super) fn decoded_id(id: Value<'_>) -> Cow<'_, [u8]> {
    let id = id.text();
    if id.has_escapes() { id.decoded().into_bytes().into() } else { id.raw().into() }
}

impl<'a> Message<'a> {
    pub fn new(role: Role, place: Place, json: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { role, place, json: json.into(), blocks: Vec::new(), rearranged: false }
    }

    pub fn new_user(place: Place) -> Self {
        Self::new(Role::User, place, &[])
    }

    pub fn live(&self) -> impl DoubleEndedIterator<Item = &Block<'a>> {
        self.blocks.iter().filter(|block| block.kind != Type::Gone)
    }

    pub fn has(&self, kind: Type) -> bool {
        self.blocks.iter().any(|block| block.kind == kind)
    }

    pub fn take(&mut self, index: usize) -> Block<'a> {
        self.rearranged = true;
        core::mem::take(&mut self.blocks[index])
    }

    fn written(&self, list_key: &str) -> Cow<'_, [u8]> {
        if !self.rearranged && !self.blocks.iter().any(Block::is_edited) {
            return Cow::Borrowed(&self.json);
        }
        let json: &[u8] = if self.json.is_empty() { br#"{"role":"user"}"# } else { &self.json };
        let list = edit::array(self.live().map(Block::as_item));
        edit::with(Value::trusted(json), list_key, Some(&list)).into()
    }
}

impl<'a> Draft<'a> {
    pub fn new(format: Format, input: &Input<'_>, read: impl Iterator<Item = Message<'a>>) -> Self {
        let mut messages = Vec::with_capacity(input.entries.len() + 2);
        let mut exchanges = Vec::new();
        let (mut start, mut has_user) = (0, false);
        let mut close = |messages: &mut Vec<Message<'a>>, has_user: bool, next: Place| {
            if !has_user {
                messages.push(Message::new_user(next));
            }
            exchanges.push(start..messages.len());
            start = messages.len();
        };
        let mut in_first = true;
        for message in read {
            // Anthropic merges neighbouring assistant messages into one turn.
            let opens = has_user || in_first || format == Format::ChatCompletions;
            if message.role == Role::Assistant && opens {
                close(&mut messages, has_user, message.place);
                (has_user, in_first) = (false, false);
            }
            has_user |= message.role == Role::User;
            messages.push(message);
        }
        close(&mut messages, has_user, Place::message(input.entries.len()));
        Self { format, messages, exchanges, continues_thread: input.body.continues_thread() }
    }

    pub fn block(&self, (message, block): At) -> &Block<'a> {
        &self.messages[message].blocks[block]
    }

    pub fn block_mut(&mut self, (message, block): At) -> &mut Block<'a> {
        &mut self.messages[message].blocks[block]
    }

    pub fn take(&mut self, (message, block): At) -> Block<'a> {
        self.messages[message].take(block)
    }

    /// Every block of an exchange, with the role of its message.
    pub fn blocks_in(&self, exchange: usize) -> impl Iterator<Item = (At, Role, &Block<'a>)> {
        self.exchanges[exchange].clone().flat_map(|index| {
            let Message { role, blocks, .. } = &self.messages[index];
            let live = blocks.iter().enumerate().filter(|(_, block)| block.kind != Type::Gone);
            live.map(move |(at, block)| ((index, at), *role, block))
        })
    }

    /// Inserts blocks after the results that open an exchange's user turn, and says where that is.
    /// Indexes into that turn are void afterwards.
    pub fn insert_after_results(&mut self, exchange: usize, blocks: Vec<Block<'a>>) -> Place {
        let range = self.exchanges[exchange].clone();
        let first = range.clone().find(|&index| self.messages[index].role == Role::User);
        let (index, at) = (self.blocks_in(exchange).filter(|(_, role, _)| *role == Role::User))
            .take_while(|(_, _, block)| block.kind == Type::Result)
            .last()
            .map_or((first.unwrap_or(range.start), 0), |((index, at), ..)| (index, at + 1));
        let message = &mut self.messages[index];
        message.blocks.splice(at..at, blocks);
        message.rearranged = true;
        message.place
    }

    /// Writes the list, with the white space that `original` has around its items.
    pub fn write(&self, original: Value<'_>, out: &mut Vec<u8>) {
        let inside = original.bytes().get(1..original.bytes().len() - 1).unwrap_or_default();
        let indent = &inside[..inside.len() - inside.trim_ascii_start().len()];
        out.reserve(original.bytes().len());
        out.push(b'[');
        let mut put = |message: &[u8]| {
            if out.len() > 1 {
                out.push(b',');
            }
            out.extend_from_slice(indent);
            out.extend_from_slice(message);
        };
        for message in &self.messages {
            match (self.format, message.role) {
                (Format::Anthropic, _) => put(&message.written("content")),
                (_, Role::Assistant) => put(&message.written("tool_calls")),
                _ => message.live().for_each(|block| put(&block.json)),
            }
        }
        out.extend_from_slice(&inside[inside.trim_ascii_end().len()..]);
        out.push(b']');
    }
}
