//! Reading Anthropic messages, with the rules that a message or block keeps by itself.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::cache::Ttl;
use super::draft::{Block, Draft, Message, Role, Type, decoded_id};
use super::input::{Entry, Input, Speaker, name_of};
use super::log::{Log, Place, quoted, ticked};
use super::media::{self, Image};
use super::{Format, edit, rules};
use crate::json::{self, Kind, Str, Value, write};

/// What rules about the whole request need to know of the blocks.
#[derive(Default)]
pub(super) struct Seen<'a> {
    pub images: Vec<Image>,
    /// The tools that blocks refer to by name.
    pub references: Vec<(Place, Value<'a>)>,
    /// The names of the tools that blocks define.
    pub definitions: Vec<Value<'a>>,
}

pub(super) fn read<'a>(input: &Input<'a>, log: &mut Log) -> (Draft<'a>, Seen<'a>) {
    let mut reader = Reader { log, seen: Seen::default(), at_start: true };
    let messages = input.entries.iter().enumerate();
    let messages = messages.map(|(index, entry)| reader.message(entry, Place::message(index)));
    (Draft::new(Format::Anthropic, input, messages), reader.seen)
}

/// What holds a block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holder {
    Message(Role),
    Result,
    SearchResult,
}

/// Fields that SDKs add to blocks as they parse or stream them. Other unknown fields may be the
/// API's own, and stay.
const SDK_FIELDS: [&str; 5] = ["parsed_output", "parsed", "__json_buf", "partial_json", "index"];

/// The members of a block that the rules read, found in one pass.
#[derive(Default)]
struct Fields<'a> {
    kind: Option<Value<'a>>,
    id: Option<Value<'a>>,
    tool_use_id: Option<Value<'a>>,
    name: Option<Value<'a>>,
    input: Option<Value<'a>>,
    text: Option<Value<'a>>,
    content: Option<Value<'a>>,
    source: Option<Value<'a>>,
    signature: Option<Value<'a>>,
    citations: Option<Value<'a>>,
    cache_control: Option<Value<'a>>,
    caller: Option<Value<'a>>,
    toolset_name: Option<Value<'a>>,
    is_error: Option<Value<'a>>,
    status: Option<Value<'a>>,
    sdk_field: Option<Str<'a>>,
}

impl<'a> Fields<'a> {
    fn of(block: Value<'a>) -> Self {
        let mut fields = Self::default();
        for (name, value) in block.members() {
            let decoded = name.has_escapes().then(|| name.decoded());
            let slot = match decoded.as_ref().map_or(name.raw(), String::as_bytes) {
                b"type" => &mut fields.kind,
                b"id" => &mut fields.id,
                b"tool_use_id" => &mut fields.tool_use_id,
                b"name" => &mut fields.name,
                b"input" => &mut fields.input,
                b"text" => &mut fields.text,
                b"content" => &mut fields.content,
                b"source" => &mut fields.source,
                b"signature" | b"data" => &mut fields.signature,
                b"citations" => &mut fields.citations,
                b"cache_control" => &mut fields.cache_control,
                b"caller" => &mut fields.caller,
                b"toolset_name" => &mut fields.toolset_name,
                b"is_error" => &mut fields.is_error,
                b"status" => &mut fields.status,
                _ if is_sdk_field(name) => {
                    fields.sdk_field = Some(name);
                    continue;
                }
                _ => continue,
            };
            *slot = Some(value).filter(|value| !value.is_null());
        }
        fields
    }

    fn is_signed(&self) -> bool {
        self.signature.is_some_and(|signature| !signature.text().is_empty())
    }
}

fn is_sdk_field(name: Str<'_>) -> bool {
    SDK_FIELDS.iter().any(|field| name.is(field))
}

pub(super) fn type_of(name: &[u8]) -> Type {
    match name {
        b"text" => Type::Text,
        b"tool_use" => Type::Call,
        b"tool_result" => Type::Result,
        b"thinking" | b"redacted_thinking" => Type::Thinking,
        b"image" | b"document" | b"search_result" => Type::Media,
        b"compaction" => Type::Compaction,
        b"fallback" => Type::Fallback,
        _ if name.ends_with(b"_tool_use") => Type::ServerCall,
        _ if name.ends_with(b"_tool_result") => Type::ServerResult,
        _ => Type::Other,
    }
}

/// Misplaced results and an assistant's media pass here, since pairing moves them.
fn may_hold(holder: Holder, kind: Type, name: &[u8]) -> bool {
    match (kind, name) {
        (Type::Text, _) => true,
        (Type::Media, _) => holder != Holder::SearchResult,
        (Type::Result, _) => matches!(holder, Holder::Message(_)),
        (_, b"tool_reference" | b"browser_state") => holder == Holder::Result,
        (_, b"tool_addition" | b"tool_removal") => holder == Holder::Message(Role::System),
        (Type::Other, _) => true,
        _ => holder == Holder::Message(Role::Assistant),
    }
}

struct Reader<'a, 'l> {
    log: &'l mut Log,
    seen: Seen<'a>,
    /// Whether no block of any message has been kept yet.
    at_start: bool,
}

impl<'a> Reader<'a, '_> {
    fn message(&mut self, entry: &Entry<'a>, place: Place) -> Message<'a> {
        let role = match entry.role {
            Speaker::Assistant => Role::Assistant,
            Speaker::System => Role::System,
            _ => Role::User,
        };
        let mut message = Message::new(role, place, entry.json.bytes());
        // System messages are a young feature that still gains fields.
        if entry.has_more && role != Role::System {
            let known = |name: Str<'_>| name.is("role") || name.is("content");
            let extra = entry.json.members().filter(|(name, _)| !known(*name));
            let names: Vec<_> = extra.map(|(name, _)| ticked(name.raw())).take(12).collect();
            let found = format!("A message cannot have {}.", names.join(", "));
            self.log.mended(&rules::EXTRA_FIELD, place, found);
            message.json = edit::retain(entry.json, known).into();
        }
        let (content, holder) = (entry.content, Holder::Message(role));
        match content.kind() {
            Kind::Array => {
                for (index, json) in content.items().enumerate() {
                    let block = self.block(json, place.item(index), holder);
                    message.rearranged |= block.kind == Type::Gone;
                    self.at_start &= block.kind == Type::Gone;
                    message.blocks.push(block);
                }
            }
            Kind::Null => {}
            Kind::String if content.text().is_blank() => {}
            Kind::String => {
                message.blocks = alloc::vec![Block::new(Type::Text, place, content.bytes())]
            }
            other => {
                let found = format!("The content is {}.", name_of(other));
                self.log.edited(&rules::INVALID_CONTENT, place, found);
                message.blocks.push(self.block(content, place, holder));
                message.rearranged = true;
            }
        }
        self.at_start &= message.live().next().is_none();
        self.drop_before_fallback(&mut message);
        message
    }

    fn block(&mut self, json: Value<'a>, place: Place, holder: Holder) -> Block<'a> {
        let fields = Fields::of(json);
        let name = decoded_id(fields.kind.unwrap_or(Value::NULL));
        let mut block = Block::new(type_of(&name), place, json.bytes());
        let text = fields.text.unwrap_or(Value::NULL);
        let blank = |text: Value<'_>| text.is_null() || text.as_str().is_some_and(Str::is_blank);
        if block.kind == Type::Text && blank(text) || blank(json) {
            self.log.edited(&rules::BLANK_TEXT, place, "The text is empty or only white space.");
            return Block::default();
        }
        if name.is_empty() {
            let found = format!("This is {} with no `type`, and no block.", name_of(json.kind()));
            self.log.edited(&rules::INVALID_CONTENT, place, found);
            block.turn_into_text();
            return block;
        }
        if !may_hold(holder, block.kind, &name) {
            let found = format!("A {} block cannot stand here.", ticked(&name));
            self.log.edited(&rules::MISPLACED_BLOCK, place, found);
            block.turn_into_text();
            return block;
        }
        if let Some(field) = fields.sdk_field.filter(|_| block.kind != Type::Other) {
            let found = format!("{} was added by an SDK.", ticked(field.raw()));
            self.log.mended(&rules::EXTRA_FIELD, place, found);
            block.json = edit::retain(json, |name| !is_sdk_field(name)).into();
        }
        block.mark = fields.cache_control.map(Ttl::of);
        block.toolset = fields.toolset_name;
        match block.kind {
            Type::Text => self.text(&mut block, &fields, holder),
            Type::Thinking => self.thinking(&mut block, &fields),
            Type::Call | Type::ServerCall => self.call(&mut block, &fields),
            Type::Result => self.result(&mut block, &fields),
            Type::ServerResult => block.id = decoded_id(fields.tool_use_id.unwrap_or(Value::NULL)),
            Type::Media if *name == *b"search_result" => {
                self.inner_blocks(&mut block, &fields, Holder::SearchResult);
            }
            Type::Media => {
                let source = fields.source.unwrap_or(Value::NULL);
                let images = (*name == *b"image").then_some(&mut self.seen.images);
                media::check(&mut block, source, images, self.log);
            }
            Type::Compaction if fields.is_signed() && !self.at_start => {
                let found = "A signed `compaction` block is not the first block of the history.";
                self.log.edited(&rules::MISPLACED_COMPACTION, place, found);
                block = match fields.content.filter(|summary| !blank(*summary)) {
                    Some(summary) => Block::new(Type::Text, place, edit::as_text_block(summary)),
                    None => Block::default(),
                };
            }
            Type::Compaction => {
                let changes = json.get("tool_changes").unwrap_or(Value::NULL);
                changes.items().for_each(|change| self.tool_mention(change, place));
            }
            Type::Other if name.starts_with(b"tool_") => self.tool_mention(json, place),
            _ => {}
        }
        block
    }

    fn text(&mut self, block: &mut Block<'a>, fields: &Fields<'a>, holder: Holder) {
        if let Some(text) = fields.text.filter(|text| text.kind() != Kind::String) {
            let found = format!("`text` is {}.", name_of(text.kind()));
            self.log.edited(&rules::INVALID_CONTENT, block.place, found);
            block.set("text", &edit::stringified(text));
        }
        let cites = fields.citations.is_some_and(|citations| citations.items().next().is_some());
        if cites && holder != Holder::Message(Role::Assistant) {
            let found = "Only the assistant's text can have `citations`.";
            self.log.edited(&rules::USER_CITATIONS, block.place, found);
            block.remove("citations");
        }
    }

    fn thinking(&mut self, block: &mut Block<'a>, fields: &Fields<'a>) {
        if !fields.is_signed() {
            let found = "The thinking block has lost its signature or data.";
            self.log.edited(&rules::UNSIGNED_THINKING, block.place, found);
            *block = Block::default();
        } else if block.mark.is_some() {
            self.log.mended(
                &rules::MISPLACED_CACHE_MARK,
                block.place,
                "Thinking has a cache mark.",
            );
            block.unmark();
        }
    }

    fn call(&mut self, block: &mut Block<'a>, fields: &Fields<'a>) {
        block.id = decoded_id(fields.id.unwrap_or(Value::NULL));
        block.caller = fields.caller.and_then(|caller| caller.get("tool_id"));
        block.caller.take_if(|id| id.is_null());
        if fields.name.is_none_or(|name| name.text().is_empty()) {
            self.log.edited(&rules::INVALID_CALL, block.place, "The call has no name.");
            block.set("name", b"\"unknown\"");
        }
        let input = fields.input.unwrap_or(Value::NULL);
        if input.kind() != Kind::Object {
            let found = format!("`input` is {}, and no object.", name_of(input.kind()));
            self.log.edited(&rules::INVALID_INPUT, block.place, found);
            block.set("input", &as_input(input));
        }
    }

    fn result(&mut self, block: &mut Block<'a>, fields: &Fields<'a>) {
        let place = block.place;
        block.id = decoded_id(fields.tool_use_id.unwrap_or(Value::NULL));
        block.is_error = fields.is_error.and_then(Value::as_bool) == Some(true);
        if let Some(status) = fields.status {
            let known = ["running", "completed", "failed"].iter().any(|known| status.is(known));
            if !known {
                let found = format!("{} is no status.", quoted(status));
                self.log.edited(&rules::INVALID_STATUS, place, found);
            } else if fields.is_error.is_some() {
                let found = "The result has both `status` and `is_error`.";
                self.log.edited(&rules::INVALID_STATUS, place, found);
            }
            if !known || block.is_error {
                block.remove("status");
            } else {
                if fields.is_error.is_some() {
                    block.remove("is_error");
                }
                (block.is_error, block.is_running) = (status.is("failed"), status.is("running"));
            }
        }
        let content = fields.content.unwrap_or(Value::NULL);
        let is_empty = match content.kind() {
            Kind::Null => true,
            Kind::String => content.text().is_blank(),
            Kind::Array => !self.inner_blocks(block, fields, Holder::Result),
            other => {
                let found = format!("The result's content is {}.", name_of(other));
                self.log.edited(&rules::INVALID_CONTENT, place, found);
                block.set("content", &edit::stringified(content));
                false
            }
        };
        if is_empty && block.is_error {
            self.log.edited(&rules::EMPTY_ERROR, place, "The error result has no content.");
            block.set("content", b"\"The tool failed and gave no message.\"");
        }
    }

    /// Checks the blocks in `outer`'s content, and says whether any is left.
    fn inner_blocks(&mut self, outer: &mut Block<'a>, fields: &Fields<'a>, holder: Holder) -> bool {
        let (mut kept, mut changed) = (Vec::new(), false);
        for (index, json) in fields.content.unwrap_or(Value::NULL).items().enumerate() {
            let mut inner = self.block(json, outer.place.item(index), holder);
            if inner.mark.is_some() && holder == Holder::Result {
                let found = "A block inside a result has a cache mark.";
                self.log.mended(&rules::MISPLACED_CACHE_MARK, inner.place, found);
                if outer.mark.is_none() {
                    outer.set("cache_control", inner.get("cache_control").bytes());
                    outer.mark = inner.mark;
                }
                inner.unmark();
            }
            changed |= inner.is_edited() || inner.kind == Type::Gone;
            if inner.kind != Type::Gone {
                outer.is_rich |= inner.kind != Type::Text;
                kept.push(inner.json);
            }
        }
        if changed {
            outer.set("content", &edit::array(&kept));
        }
        !kept.is_empty()
    }

    fn tool_mention(&mut self, block: Value<'a>, place: Place) {
        let [tool_name, tool] = block.pick(&["tool_name", "tool"]);
        let [kind, name, definition] = tool.pick(&["type", "name", "definition"]);
        if kind.is("tool_reference") {
            self.seen.references.push((place, name));
        } else if !tool_name.is_null() {
            self.seen.references.push((place, tool_name));
        }
        self.seen.definitions.extend(definition.get("name"));
    }

    /// The model that took over never saw these, so leaving them out keeps its thinking valid.
    fn drop_before_fallback(&mut self, message: &mut Message<'a>) {
        let Some(last) = message.blocks.iter().rposition(|block| block.kind == Type::Fallback)
        else {
            return;
        };
        let mut later_results = BTreeSet::new();
        for index in (0..message.blocks.len()).rev() {
            let block = &message.blocks[index];
            let void = match block.kind {
                Type::Thinking | Type::Call => true,
                Type::ServerCall => !later_results.remove(&block.id),
                Type::ServerResult => {
                    later_results.insert(block.id.clone());
                    false
                }
                _ => block.get("type").is("connector_text"),
            };
            if void && index < last {
                let found = format!("A {} block precedes a fallback.", quoted(block.get("type")));
                self.log.mended(&rules::BEFORE_FALLBACK, message.take(index).place, found);
            }
        }
    }
}

/// The object that comes nearest to a call's input, whatever was stored for it.
pub(super) fn as_input(input: Value<'_>) -> Vec<u8> {
    if input.is_null() || input.as_str().is_some_and(Str::is_blank) {
        return b"{}".into();
    }
    let text = input.text().decoded();
    let parsed = json::parse(text.as_bytes()).unwrap_or(input);
    if parsed.kind() != Kind::Object {
        return edit::object(&[("INVALID_JSON", &edit::stringified(input))]);
    }
    let mut object = Vec::new();
    write::clean(&mut object, parsed.bytes());
    object
}
