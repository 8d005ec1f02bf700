//! Reading a reply. One that was not streamed is merged like a single delta, but kept as it came.

use super::message::{part, texts};
use super::tree::{Node, Tag, Tree};
use super::write::{settle_calls, write_node};
use crate::buffer::{Buffer, Region};
use crate::dialect::reply::clean_history;
use crate::dialect::{CallPart, Ending, Fault, Flaw, Part, Reply, Shown, Staging, errors};
use crate::failure::FailureKind;
use crate::json::{Items, Kind, Sink, Str, Value};
use crate::records::Note;
use crate::sse::Variable;

#[derive(Debug, Default)]
pub(crate) struct Reader {
    tree: Tree,
    has_started: bool,
    is_whole: bool,
    has_finish_reason: bool,
    is_finished: bool,
    /// In the tree, the record being shown and how much of it has been. In a reply that came
    /// whole, how many of thinking, content and calls are begun, and the offset of a list's next item.
    shown: (usize, usize),
}

/// The one piece that an event has added, if it has added just one.
#[derive(Default)]
struct Added<'a> {
    count: usize,
    last: Option<(Node, Str<'a>, bool)>,
}

impl Reader {
    /// No reply is ever resumed in this dialect.
    pub fn seed(&mut self, _: &mut Staging, _: Value) -> Result<(), Fault> {
        Ok(())
    }

    pub fn body(&mut self, staging: &mut Staging, body: &[u8]) -> Result<(), Fault> {
        (self.is_whole, self.has_finish_reason) = (true, true);
        self.event(staging, body)?;
        if self.has_started { Ok(()) } else { Err(Fault::Malformed(Flaw::NotACompletion)) }
    }

    pub fn event<'a>(
        &mut self,
        staging: &mut Staging,
        event: &'a [u8],
    ) -> Result<Option<Variable<'a>>, Fault> {
        let (event, [choices, usage, error, obfuscation, p]) =
            staging.parse(event, &["choices", "usage", "error", "obfuscation", "p"])?;
        if errors::is_error(error) {
            return Err(Fault::Kind(errors::read(staging.buffer, None, event)));
        }
        read_usage(staging.reply, usage);
        let keys = ["index", if self.is_whole { "message" } else { "delta" }, "finish_reason"];
        let mut choices = choices.items().map(|choice| choice.pick(&keys));
        let Some([_, delta, reason]) = choices.find(|[index, ..]| index.as_u64().unwrap_or(0) == 0)
        else {
            return Ok(None);
        };
        let mut added = Added::default();
        if delta.kind() == Kind::Object {
            self.merge_message(staging, delta, &mut added)?;
        }
        if !reason.text().is_empty() {
            self.has_finish_reason = true;
            let ending = match reason.word() {
                "stop" | "eos" | "tool_calls" | "function_call" => Ending::Answer,
                "length" => Ending::MaxTokens,
                "model_length" => Ending::ContextWindow,
                "content_filter" => Ending::Refusal,
                "error" | "aborted" | "insufficient_system_resource" => {
                    staging.buffer.try_note(Note::ErrorMessage, reason.text().raw(), true);
                    return Err(Fault::Kind(FailureKind::Server));
                }
                _ => Ending::Unknown,
            };
            staging.set_ending(ending, reason.text())?;
        }
        let tree = staging.buffer.get(Region::Delta);
        let repeatable = added
            .last
            .filter(|(member, ..)| added.count == 1 && self.tree.is_newest(member.last(tree)));
        let padding = obfuscation.as_str().or(p.as_str());
        Ok(repeatable.map(|(_, payload, is_json)| Variable { payload, padding, is_json }))
    }

    fn merge_message<'a>(
        &mut self,
        staging: &mut Staging,
        delta: Value<'a>,
        added: &mut Added<'a>,
    ) -> Result<(), Fault> {
        if !core::mem::replace(&mut self.has_started, true) {
            self.tree.add(staging.buffer, None, Tag::Object, &mut |_| {})?;
            if !self.is_whole {
                self.tree.assign(staging.buffer, Node::ROOT, b"role", br#""assistant""#)?;
            }
        }
        let mut thinking = Tag::ThinkingPiece;
        for (key, value) in delta.members() {
            let (name, key, buffer) = (key.word(), key.raw(), &mut *staging.buffer);
            match name {
                "tool_calls" => {
                    for call in value.items() {
                        self.merge_call(staging, call, added)?;
                    }
                }
                "role" => self.tree.assign(buffer, Node::ROOT, key, br#""assistant""#)?,
                _ if self.is_whole => self.tree.assign(buffer, Node::ROOT, key, value.bytes())?,
                // Groq's `channel` labels a delta, not the message.
                _ if value.is_null() || name == "channel" => {}
                "content" => {
                    for text in texts(value) {
                        self.append(buffer, Node::ROOT, key, text, Tag::TextPiece, added)?;
                    }
                }
                "refusal" => self.append(buffer, Node::ROOT, key, value, Tag::Piece, added)?,
                // Some servers send the same reasoning under both names.
                "reasoning" | "reasoning_content" => {
                    self.append(buffer, Node::ROOT, key, value, thinking, added)?;
                    thinking = if value.text().is_empty() { thinking } else { Tag::Piece };
                }
                "reasoning_details" => {
                    for detail in value.items() {
                        self.merge_detail(buffer, detail, added)?;
                    }
                }
                _ => self.tree.assign(buffer, Node::ROOT, key, value.bytes())?,
            }
        }
        Ok(())
    }

    fn append<'a>(
        &mut self,
        buffer: &mut Buffer,
        object: Node,
        key: &[u8],
        value: Value<'a>,
        tag: Tag,
        added: &mut Added<'a>,
    ) -> Result<(), Fault> {
        let is_json = tag == Tag::InputPiece;
        let member = self.tree.member(
            buffer,
            object,
            key,
            if is_json { Tag::Arguments } else { Tag::String },
        )?;
        match value.as_str() {
            Some(text) if text.is_empty() => {}
            Some(text) => {
                self.tree.append(buffer, member, tag, &mut |out| match is_json {
                    true => text.unescape(out),
                    false => out.put(text.raw()),
                })?;
                (added.count, added.last) = (added.count + 1, Some((member, text, is_json)));
            }
            // Arguments that are JSON already.
            None if is_json && !value.is_null() => {
                self.tree.append(buffer, member, tag, &mut |out| out.put(value.bytes()))?;
                added.count += 2;
            }
            None => {}
        }
        Ok(())
    }

    /// A new id starts a call whatever its index. With no id the index decides, or else the last
    /// call goes on.
    fn merge_call<'a>(
        &mut self,
        staging: &mut Staging,
        fragment: Value<'a>,
        added: &mut Added<'a>,
    ) -> Result<(), Fault> {
        let [id, index, function] = fragment.pick(&["id", "index", "function"]);
        let (id, index) = (id.text(), index.as_u64().map(|index| usize::from(index as u16)));
        let calls = self.tree.member(staging.buffer, Node::ROOT, b"tool_calls", Tag::List)?;
        let tree = staging.buffer.get(Region::Delta);
        let is_same = |call: &Node| {
            (id.is_empty() || call.bytes(tree) == id.raw())
                && (index.is_none() || call.index(tree) == index)
        };
        // Indexes only grow, so the next one needs no search.
        let is_next =
            index.is_some() && calls.last(tree).is_none_or(|last| last.index(tree) < index);
        let known = (!self.is_whole && !is_next).then(|| calls.newest_children(tree).find(is_same));
        let known =
            known.flatten().filter(|&call| !(id.is_empty() && opens_another(call, tree, function)));
        let call = match known {
            Some(call) => call,
            None => {
                added.count += 2;
                self.start_call(staging, calls, id, index)?
            }
        };
        let buffer = &mut *staging.buffer;
        let is_whole = self.is_whole;
        let is_said = |value: Value| is_whole || !(value.is_null() || value.is(""));
        for (key, value) in fragment.members() {
            match (key.word(), key.raw()) {
                ("function", _) => _ = self.tree.member(buffer, call, b"function", Tag::Object)?,
                ("id", _) => {}
                ("index", _) if !is_whole => {}
                (_, key) if is_said(value) => self.tree.assign(buffer, call, key, value.bytes())?,
                _ => {}
            }
        }
        if call.member(buffer.get(Region::Delta), b"type").is_none() && !is_whole {
            self.tree.assign(buffer, call, b"type", br#""function""#)?;
        }
        let target = self.tree.member(buffer, call, b"function", Tag::Object)?;
        for (key, value) in function.members() {
            match (key.word(), key.raw()) {
                ("arguments", key) => {
                    self.append(buffer, target, key, value, Tag::InputPiece, added)?
                }
                (_, key) if is_said(value) => {
                    self.tree.assign(buffer, target, key, value.bytes())?
                }
                _ => {}
            }
        }
        self.tree.member(buffer, target, b"arguments", Tag::Arguments)?;
        Ok(())
    }

    fn start_call(
        &mut self,
        staging: &mut Staging,
        calls: Node,
        id: Str,
        index: Option<usize>,
    ) -> Result<Node, Fault> {
        let is_legal = id.raw().iter().all(|&byte| byte.is_ascii_graphic() && byte != b'\\');
        let fresh = staging.admit_id(id, is_legal)?;
        let buffer = &mut *staging.buffer;
        let call = self.tree.add(buffer, Some(calls), Tag::Call, &mut |out| out.put(id.raw()))?;
        call.set_index(buffer, index);
        let member = self.tree.member(buffer, call, b"id", Tag::Value)?;
        self.tree.add(buffer, Some(member), Tag::Piece, &mut |out| {
            [b"\"", fresh.as_deref().unwrap_or(id.raw()), b"\""]
                .into_iter()
                .for_each(|bytes| out.put(bytes));
        })?;
        Ok(call)
    }

    /// Joins the fragments of one block of OpenRouter's reasoning.
    fn merge_detail<'a>(
        &mut self,
        buffer: &mut Buffer,
        fragment: Value<'a>,
        added: &mut Added<'a>,
    ) -> Result<(), Fault> {
        let [kind, index] = fragment.pick(&["type", "index"]);
        let details = self.tree.member(buffer, Node::ROOT, b"reasoning_details", Tag::List)?;
        let tree = buffer.get(Region::Delta);
        let has = |detail: Node, key, value: Value| {
            detail.value(tree, key) == value.bytes() || value.is_null()
        };
        let goes_on = |&last: &Node| {
            has(last, b"type", kind)
                && has(last, b"index", index)
                && !kind.is("reasoning.encrypted")
        };
        let (detail, is_new) = match details.last(tree).filter(goes_on) {
            Some(last) => (last, false),
            None => (self.tree.add(buffer, Some(details), Tag::Object, &mut |_| {})?, true),
        };
        added.count += usize::from(is_new) * 2;
        for (key, value) in fragment.members() {
            match (key.word(), key.raw()) {
                ("text" | "summary", key) if !value.is_null() => {
                    self.append(buffer, detail, key, value, Tag::Piece, added)?
                }
                ("text" | "summary", _) => {}
                _ if !is_new && (value.is_null() || value.is("")) => {}
                (_, key) => self.tree.assign(buffer, detail, key, value.bytes())?,
            }
        }
        Ok(())
    }

    pub fn finish(&mut self, staging: &mut Staging) -> Result<(), Fault> {
        // Usage may follow the finish reason, so only the end of the response completes a reply.
        staging.reply.is_complete = self.has_finish_reason;
        if !self.has_started {
            return Ok(());
        }
        self.tree.assign(staging.buffer, Node::ROOT, b"role", br#""assistant""#)?;
        if !self.is_whole {
            self.tree.member(staging.buffer, Node::ROOT, b"content", Tag::Value)?;
        }
        if self.has_finish_reason {
            settle_calls(staging)?;
        }
        #[cfg(feature = "alloc")]
        staging.buffer.expect(staging.buffer.len(Region::Delta) / 8 * 9);
        staging.buffer.write(Region::History, &mut |view, out| {
            out.put(b",");
            write_node(Node::ROOT, view.get(Region::Delta), out);
        })?;
        let tree = staging.buffer.get(Region::Delta);
        let refusal = Node::ROOT.member(tree, b"refusal").and_then(|refusal| refusal.last(tree));
        let refuses = refusal.is_some_and(|piece| !matches!(piece.bytes(tree), b"null" | br#""""#));
        staging.buffer.clear(Region::Delta);
        self.is_finished = true;
        clean_history(staging.buffer, staging.reply.start)?;
        let reply = &mut *staging.reply;
        if refuses {
            reply.ending = Ending::Refusal;
            staging.buffer.write(Region::Notes, &mut |view, out| {
                let refusal =
                    Value::trusted(view.tail(Region::History, reply.start + 1)).at("refusal");
                crate::records::put(out, Note::StopDetails as u8, &mut |out| {
                    [br#"{"explanation":"#, refusal.bytes(), b"}"]
                        .into_iter()
                        .for_each(|bytes| out.put(bytes));
                });
            })?;
        } else if reply.ending == Ending::Answer && reply.calls > 0 {
            reply.ending = Ending::Calls;
        }
        Ok(())
    }

    /// A message with neither text nor calls is refused, so it is shown but not stored.
    pub fn tidy(&self, buffer: &mut Buffer, reply: &Reply, _open_server_calls: usize) {
        let message = Value::trusted(buffer.view().tail(Region::History, reply.start + 1));
        if reply.calls == 0 && texts(message.at("content")).all(|text| text.text().is_blank()) {
            buffer.move_on(Region::History, reply.start, Region::Original);
        }
    }

    /// Nothing is lost by reading on, so there is never a need to pause.
    pub fn progress(&self, _tree: &[u8]) -> usize {
        self.has_started.into()
    }

    pub fn next_shown<'a>(&mut self, message: &'a [u8], tree: &'a [u8]) -> Option<Shown<'a>> {
        match (self.is_whole, self.is_finished) {
            (false, false) => self.next_in_tree(tree),
            (true, true) => self.next_in_message(message),
            _ => None,
        }
    }

    fn next_in_tree<'a>(&mut self, tree: &'a [u8]) -> Option<Shown<'a>> {
        while self.has_started {
            let (node, seen) = (Node(self.shown.0), self.shown.1);
            let (bytes, end) = (node.bytes(tree), node.range(tree).end);
            let is_open = end == tree.len();
            let fresh = Str::escaped(bytes.get(seen..).unwrap_or_default());
            let fresh = if is_open { fresh.settled() } else { fresh };
            self.shown = if is_open { (node.0, seen + fresh.raw().len()) } else { (end, 0) };
            let id = |call: Node| Value::trusted(call.value(tree, b"id")).text();
            match node.tag(tree) {
                Tag::TextPiece if !fresh.is_empty() => return Some(Shown::Text(fresh)),
                Tag::ThinkingPiece if !fresh.is_empty() => return Some(Shown::Thinking(fresh)),
                Tag::Call => {
                    let name =
                        Value::trusted(node.member(tree, b"function")?.value(tree, b"name")).text();
                    let (toolset, input) = (Str::default(), Value::NULL);
                    return Some(Shown::CallStart(CallPart {
                        id: id(node),
                        name,
                        toolset,
                        input,
                        from_code: false,
                    }));
                }
                // A preview needs its input in one piece, so it ends where calls interleave.
                Tag::InputPiece if node.parent(tree).first(tree) == Some(node) => {
                    self.shown = (node.0, 0);
                    let id = id(node.parent(tree).parent(tree).parent(tree));
                    return Some(Shown::Input { id, json: bytes, number: node.0 });
                }
                _ if is_open => break,
                _ => {}
            }
        }
        None
    }

    /// The preview has shown all there is of an input; says whether anything may follow it.
    pub fn pass_input(&mut self, tree: &[u8]) -> bool {
        let end = Node(self.shown.0).range(tree).end;
        if end < tree.len() {
            self.shown = (end, 0);
        }
        end < tree.len()
    }

    fn next_in_message<'a>(&mut self, message: &'a [u8]) -> Option<Shown<'a>> {
        loop {
            let (members_begun, at) = self.shown;
            let rest = message.get(at..).filter(|_| at > 0).unwrap_or_default();
            let text = match Items::of_list(rest).next().filter(|it| it.kind() == Kind::Object) {
                Some(item) => {
                    self.shown.1 = item.range_in(message).end;
                    match part(item) {
                        Part::Call(call) if members_begun == 3 => {
                            return Some(Shown::CallStart(call));
                        }
                        _ if item.is_type("text") => item.text_at("text"),
                        _ => continue,
                    }
                }
                None if members_begun == 3 => return None,
                None => {
                    let keys = ["reasoning_content", "reasoning", "content", "tool_calls"];
                    let [thinking, other_thinking, content, calls] =
                        Value::trusted(message.get(1..)?).pick(&keys);
                    let thinking =
                        if thinking.text().is_empty() { other_thinking } else { thinking };
                    let member = *[thinking, content, calls].get(members_begun)?;
                    let is_list = members_begun > 0 && member.kind() == Kind::Array;
                    self.shown = (
                        members_begun + 1,
                        if is_list { member.range_in(message).start + 1 } else { 0 },
                    );
                    member.text()
                }
            };
            match self.shown.0 {
                1 if !text.is_empty() => return Some(Shown::Thinking(text)),
                2 if !text.is_empty() => return Some(Shown::Text(text)),
                _ => {}
            }
        }
    }
}

/// Whether a fragment with no id cannot be more of `call`: it names another function, or opens an
/// object after arguments that came whole.
fn opens_another(call: Node, tree: &[u8], fragment: Value) -> bool {
    let [name, arguments] = fragment.pick(&["name", "arguments"]);
    let Some(function) = call.member(tree, b"function").filter(|_| !name.text().is_empty()) else {
        return false;
    };
    let known = Value::trusted(function.value(tree, b"name")).text();
    let so_far = function.member(tree, b"arguments").and_then(|member| member.first(tree));
    let is_whole = || {
        so_far
            .map(|piece| piece.bytes(tree))
            .is_some_and(|text| text.ends_with(b"}") && crate::json::parse(text).is_ok())
    };
    let opens = arguments.kind() == Kind::Object || arguments.text().raw().starts_with(b"{");
    !known.is_empty() && (known != name.text() || (opens && is_whole()))
}

/// `prompt_tokens` includes the cached ones.
fn read_usage(reply: &mut Reply, usage: Value) {
    if usage.is_null() {
        return;
    }
    let [prompt, output, details] =
        usage.pick(&["prompt_tokens", "completion_tokens", "prompt_tokens_details"]);
    let usage = &mut reply.usage;
    let prompt = prompt.as_u64().unwrap_or(usage.prompt_tokens());
    let [read, written] = details.pick(&["cached_tokens", "cache_write_tokens"]);
    usage.output_tokens = output.as_u64().unwrap_or(usage.output_tokens);
    usage.cache_read_tokens = read.as_u64().unwrap_or(usage.cache_read_tokens);
    usage.cache_write_tokens = written.as_u64().unwrap_or(usage.cache_write_tokens);
    usage.input_tokens =
        prompt.saturating_sub(usage.cache_read_tokens).saturating_sub(usage.cache_write_tokens);
}
