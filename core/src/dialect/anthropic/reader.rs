//! Reading a reply, streamed or whole.

use super::REPLY_OPEN;
use super::block::{Block, CITATION_FENCE, Payload};
use super::facts::{FACT_KEYS, MESSAGE_KEYS, read_facts};
use super::message::{is_thinking, part};
use super::tidy::{Census, tidy};
use crate::buffer::{Buffer, Region};
use crate::dialect::reply::clean_history;
use crate::dialect::{Ending, Fault, Flaw, Part, Reply, Shown, Staging, errors};
use crate::ids::is_identifier;
use crate::json::{Items, Kind, Sink, Str, Value};
use crate::records::Note;
use crate::sse::Variable;

const OUT_OF_ORDER: Fault = Fault::Malformed(Flaw::OutOfOrder);
const NOT_A_REPLY: Fault = Fault::Malformed(Flaw::NotAMessage);

#[derive(Debug, Default)]
pub(crate) struct Reader {
    has_started: bool,
    open: Option<Open>,
    census: Census,
    /// Blocks whose stop event has not come. Some servers send them all at the end.
    unstopped: usize,
    /// How much of the message, and of the open block's deltas, the host has seen.
    shown: usize,
    shown_deltas: usize,
}

#[derive(Clone, Copy, Debug)]
struct Open {
    block: Block,
    /// Where the block starts within the message.
    offset: usize,
    index: u64,
    kind: OpenKind,
    payload: Option<Payload>,
    has_citations: bool,
    is_assigned: bool,
    is_blank: bool,
    is_compaction: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum OpenKind {
    Text,
    Thinking,
    Call,
    /// Shown to the host only once it is whole.
    Other,
}

impl Reader {
    pub fn body(&mut self, staging: &mut Staging, body: &[u8]) -> Result<(), Fault> {
        let (message, members) = staging.parse(body, &MESSAGE_KEYS)?;
        self.start_message(staging, message, members, true)?;
        staging.reply.is_complete = true;
        Ok(())
    }

    pub fn event<'a>(
        &mut self,
        staging: &mut Staging,
        event: &'a [u8],
    ) -> Result<Option<Variable<'a>>, Fault> {
        let (event, [kind, index, delta, block, message, usage, incomplete, error, replayed]) =
            staging.parse(
                event,
                &[
                    "type",
                    "index",
                    "delta",
                    "content_block",
                    "message",
                    "usage",
                    "incomplete",
                    "error",
                    "replayed",
                ],
            )?;
        let index = index.as_u64();
        let is_open = self.open.is_some_and(|open| index.is_none_or(|index| index == open.index));
        match kind.word() {
            "error" => return Err(Fault::Kind(errors::read(staging.buffer, None, event))),
            "" if errors::is_error(error) => {
                return Err(Fault::Kind(errors::read(staging.buffer, None, event)));
            }
            "message_start" if !self.has_started => {
                self.start_message(staging, message, message.pick(&MESSAGE_KEYS), false)?
            }
            // The host saw this before the reply was resumed.
            "content_block_delta" if is_open && replayed.as_bool() == Some(true) => {
                self.delta(staging, delta)?;
                self.shown_deltas = staging.buffer.len(Region::Delta);
            }
            "content_block_delta" if is_open => return self.delta(staging, delta),
            "content_block_delta" => self.late_delta(staging, index, delta)?,
            "content_block_start" if self.has_started => {
                self.close_block(staging)?;
                self.open_block(staging, index, block)?;
                self.unstopped += 1;
            }
            "content_block_stop" => {
                self.unstopped = self.unstopped.saturating_sub(1);
                if is_open && incomplete.as_bool() == Some(true) {
                    self.drop_block(staging);
                } else if is_open {
                    self.close_block(staging)?;
                }
            }
            "message_delta" if self.has_started => {
                read_facts(staging, delta.pick(&FACT_KEYS), usage)?
            }
            "message_stop" if self.has_started => {
                if self.unstopped > 0 && staging.reply.ending == Ending::Calls {
                    return Err(OUT_OF_ORDER);
                }
                staging.reply.is_complete = true;
            }
            "message_start" | "content_block_start" | "message_delta" | "message_stop" => {
                return Err(OUT_OF_ORDER);
            }
            _ => {}
        }
        Ok(None)
    }

    fn start_message(
        &mut self,
        staging: &mut Staging,
        message: Value,
        [content, usage, error, facts @ ..]: [Value; 7],
        is_whole: bool,
    ) -> Result<(), Fault> {
        if errors::is_error(error) {
            return Err(Fault::Kind(errors::read(staging.buffer, None, message)));
        }
        if is_whole && content.kind() != Kind::Array {
            return Err(NOT_A_REPLY);
        }
        read_facts(staging, facts, usage)?;
        self.has_started = true;
        self.add_blocks(staging, content)
    }

    fn add_blocks(&mut self, staging: &mut Staging, blocks: Value) -> Result<(), Fault> {
        if self.shown == 0 {
            staging.buffer.push(Region::History, REPLY_OPEN)?;
            self.shown = REPLY_OPEN.len();
        }
        for block in blocks.items() {
            self.open_block(staging, None, block)?;
            self.close_block(staging)?;
        }
        Ok(())
    }

    pub fn seed(&mut self, staging: &mut Staging, message: Value) -> Result<(), Fault> {
        self.add_blocks(staging, message.at("content"))?;
        self.shown = staging.buffer.len(Region::History) - staging.reply.start;
        staging.reply.has_void_calls = true;
        Ok(())
    }

    /// Nothing follows an input until its block closes.
    pub fn pass_input(&mut self, _deltas: &[u8]) -> bool {
        false
    }

    fn open_block(
        &mut self,
        staging: &mut Staging,
        index: Option<u64>,
        json: Value,
    ) -> Result<(), Fault> {
        let census = &mut self.census;
        let (mut kind, mut is_blank, mut fresh_id) = (OpenKind::Other, false, None);
        let mut is_compaction = false;
        census.ends_in_thinking = false;
        match part(json) {
            Part::Text(text) => (kind, is_blank) = (OpenKind::Text, text.is_blank()),
            Part::Thinking(_) => (kind, census.ends_in_thinking) = (OpenKind::Thinking, true),
            Part::Call(call) if call.name.is_empty() => return Err(NOT_A_REPLY),
            Part::Call(call) => {
                kind = OpenKind::Call;
                fresh_id = staging.admit_id(call.id, is_identifier(call.id.raw()))?;
            }
            // Finding the result of each can take a pass over the reply.
            Part::ServerCall { .. } if census.server_calls == 1000 => {
                return Err(Fault::Malformed(Flaw::TooManyServerCalls));
            }
            Part::ServerCall { id } => {
                staging.note_id(id)?;
                census.server_calls += 1;
                staging.reply.has_server_calls = true;
            }
            Part::ServerResult => census.server_results += 1,
            Part::Result { .. } => return Err(NOT_A_REPLY),
            Part::Other => match json.at("type").word() {
                "" => return Err(NOT_A_REPLY),
                "compaction" => is_compaction = true,
                "fallback" => {
                    census.fallbacks += 1;
                    staging.reply.is_altered = true;
                    staging.reply.has_void_calls |= core::mem::take(&mut staging.reply.calls) > 0;
                }
                _ => census.ends_in_thinking = is_thinking(json),
            },
        }
        let block = Block { start: staging.buffer.len(Region::History), is_last: true };
        staging.buffer.write(Region::History, &mut |_, out| {
            out.put(if census.blocks > 0 { b"," } else { b"" });
            out.put(json.bytes());
        })?;
        if let Some(id) = fresh_id {
            let quotes = block.set(staging.buffer, "id", br#""""#)?;
            staging.buffer.insert(Region::History, quotes.start + 1, &id)?;
        }
        let (index, offset) =
            (index.unwrap_or(census.blocks as u64), block.start - staging.reply.start);
        census.blocks += 1;
        self.open = Some(Open {
            block,
            offset,
            index,
            kind,
            payload: None,
            has_citations: false,
            is_assigned: false,
            is_blank,
            is_compaction,
        });
        Ok(())
    }

    fn delta<'a>(
        &mut self,
        staging: &mut Staging,
        delta: Value<'a>,
    ) -> Result<Option<Variable<'a>>, Fault> {
        let open = self.open.as_mut().ok_or(OUT_OF_ORDER)?;
        let [kind, text, thinking, input, citation] =
            delta.pick(&["type", "text", "thinking", "partial_json", "citation"]);
        let (payload, added) = match kind.word() {
            "text_delta" => (Payload::Text, text),
            "thinking_delta" => (Payload::Thinking, thinking),
            "input_json_delta" => (Payload::Input, input),
            "citations_delta" if open.kind == OpenKind::Text => {
                open.has_citations = true;
                staging.buffer.write(Region::Delta, &mut |_, out| {
                    let fence: &[u8] = &[CITATION_FENCE];
                    [fence, citation.bytes(), fence].into_iter().for_each(|bytes| out.put(bytes));
                })?;
                return Ok(None);
            }
            "signature_delta" | "compaction_delta" => {
                if core::mem::replace(&mut open.is_assigned, true) {
                    staging.reply.count_oddity()?;
                }
                return assign(staging.buffer, open.block, delta).map(|()| None);
            }
            // As the SDKs do.
            _ => return Ok(None),
        };
        let expected = match open.kind {
            OpenKind::Text => Payload::Text,
            OpenKind::Thinking => Payload::Thinking,
            OpenKind::Call => Payload::Input,
            OpenKind::Other => open.payload.unwrap_or(payload),
        };
        let added = added.as_str().filter(|_| payload == expected).ok_or(OUT_OF_ORDER)?;
        open.payload = Some(payload);
        let is_json = payload == Payload::Input;
        staging.buffer.write(Region::Delta, &mut |_, out| match is_json {
            true => added.unescape(out),
            false => out.put(added.raw()),
        })?;
        Ok(Some(Variable { payload: added, padding: None, is_json }))
    }

    /// llama.cpp sends a thinking block's signature after the blocks that follow it.
    fn late_delta(
        &mut self,
        staging: &mut Staging,
        index: Option<u64>,
        delta: Value,
    ) -> Result<(), Fault> {
        let is_signature = delta.is_type("signature_delta");
        if !is_signature || index != Some(0) || self.census.blocks == 0 {
            return Err(OUT_OF_ORDER);
        }
        staging.reply.count_oddity()?;
        self.close_block(staging)?;
        let first = Block { start: staging.reply.start + REPLY_OPEN.len(), is_last: false };
        assign(staging.buffer, first, delta)?;
        clean_history(staging.buffer, first.start)?;
        staging.reply.has_void_calls = true;
        self.shown = staging.buffer.len(Region::History) - staging.reply.start;
        Ok(())
    }

    fn close_block(&mut self, staging: &mut Staging) -> Result<(), Fault> {
        let Some(open) = self.open.take() else { return Ok(()) };
        if open.has_citations {
            open.block.append_citations(staging.buffer)?;
        }
        let deltas = Str::escaped(staging.buffer.get(Region::Delta));
        self.census.has_blank_text |= open.is_blank && deltas.is_blank();
        match (open.payload, open.kind) {
            (Some(Payload::Input), _) | (_, OpenKind::Call) => open.block.settle_input(staging)?,
            (Some(Payload::Text), _) => open.block.append_text(staging.buffer, "text")?,
            (Some(Payload::Thinking), _) => open.block.append_text(staging.buffer, "thinking")?,
            (None, _) => {}
        }
        staging.buffer.clear(Region::Delta);
        clean_history(staging.buffer, open.block.start)?;
        let end = staging.buffer.len(Region::History);
        if open.kind == OpenKind::Call {
            staging.reply.closed_call = Some(open.block.start..end);
        } else if cfg!(feature = "compaction") && open.is_compaction && self.census.blocks == 1 {
            let summary = open.block.value(staging.buffer.get(Region::History)).at("content");
            staging.reply.has_summary = !summary.is_null();
        }
        // What was shown piece by piece must not be shown again whole.
        self.shown = if self.shown > open.offset { end - staging.reply.start } else { self.shown };
        self.shown_deltas = 0;
        Ok(())
    }

    /// The server cut the open block short and takes it back.
    fn drop_block(&mut self, staging: &mut Staging) {
        let Some(open) = self.open.take() else { return };
        staging.buffer.clear(Region::Delta);
        staging.buffer.truncate(Region::History, open.block.start);
        staging.reply.calls -= usize::from(open.kind == OpenKind::Call);
        staging.reply.has_void_calls = true;
        self.census.blocks -= 1;
        // The block before it is now the last, and may be thinking.
        self.census.ends_in_thinking = true;
        (self.shown, self.shown_deltas) = (self.shown.min(open.offset), 0);
    }

    pub fn finish(&mut self, staging: &mut Staging) -> Result<(), Fault> {
        self.close_block(staging)?;
        // A block that broke off is no part of what the server would go on with.
        if self.unstopped > 0 || self.census.blocks == 0 {
            staging.buffer.remove_record(Region::Notes, Note::ResumeToken);
        }
        if self.has_started {
            staging.buffer.push(Region::History, b"]}")?;
        }
        Ok(())
    }

    pub fn tidy(&self, buffer: &mut Buffer, reply: &Reply, open_server_calls: usize) {
        tidy(buffer, reply, self.census, open_server_calls);
    }

    pub fn progress(&self, deltas: &[u8]) -> usize {
        // Apart in the word, so that a block that closes cannot make up for the deltas that it takes.
        deltas.len() ^ (self.census.blocks * 2 - usize::from(self.open.is_some())).reverse_bits()
    }

    pub fn next_shown<'a>(&mut self, message: &'a [u8], deltas: &'a [u8]) -> Option<Shown<'a>> {
        let hidden =
            self.open.filter(|open| open.kind == OpenKind::Other || self.shown > open.offset);
        let whole = message.get(..hidden.map_or(message.len(), |open| open.offset))?;
        while let Some(block) = whole.get(self.shown..).and_then(|rest| Items::of_list(rest).next())
        {
            if block.kind() != Kind::Object {
                break;
            }
            self.shown = block.range_in(message).end;
            match part(block) {
                Part::Text(text) | Part::Thinking(text) if text.is_empty() => {}
                Part::Text(text) => return Some(Shown::Text(text)),
                Part::Thinking(text) => return Some(Shown::Thinking(text)),
                Part::Call(call) => return Some(Shown::CallStart(call)),
                _ => return Some(Shown::Block(block)),
            }
        }
        let open = self.open?;
        let mut fresh = deltas.get(self.shown_deltas..).filter(|fresh| !fresh.is_empty())?;
        if open.kind == OpenKind::Call {
            let id = Block { start: open.offset, is_last: true }.value(message).text_at("id");
            return Some(Shown::Input { id, json: deltas, number: open.offset });
        }
        if open.has_citations {
            for piece in fresh.split(|&byte| byte == CITATION_FENCE).step_by(2) {
                fresh = piece;
                if !Str::escaped(piece).settled().is_empty() {
                    break;
                }
            }
            self.shown_deltas = crate::json::value::range_in(fresh, deltas).start;
        }
        let text = Str::escaped(fresh).settled();
        self.shown_deltas += text.raw().len();
        match open.kind {
            OpenKind::Text if !text.is_empty() => Some(Shown::Text(text)),
            OpenKind::Thinking if !text.is_empty() => Some(Shown::Thinking(text)),
            _ => None,
        }
    }
}

/// Applies a delta that sets members.
fn assign(buffer: &mut Buffer, block: Block, delta: Value) -> Result<(), Fault> {
    let keys: &[&str] = match delta.at("type").word() {
        "signature_delta" => &["signature"],
        _ => &["content", "encrypted_content"],
    };
    for key in keys {
        if let Some(value) = delta.get(key) {
            block.set(buffer, key, value.bytes())?;
        }
    }
    Ok(())
}
