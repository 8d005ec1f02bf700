//! The rules that tie Anthropic messages to the rest of their request.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::vec::Vec;

use super::anthropic::Seen;
use super::draft::{Block, Draft, Message, Role, Type, decoded_id};
use super::input::{Body, Input};
use super::log::{Log, quoted};
use super::{edit, rules};
use crate::json::Value;
use crate::json::string::is_space;

const MAX_MESSAGES: usize = 100_000;
const MAX_BYTES: usize = 32 << 20;

pub(super) fn require_messages(draft: &Draft<'_>, body: &Body<'_>, log: &mut Log) {
    let is_real =
        |message: &Message<'_>| !message.json.is_empty() || message.live().next().is_some();
    if body.is_present() && !draft.messages.iter().any(is_real) {
        log.in_body(&rules::NO_MESSAGES, "messages", "The request has no message with content.");
    }
}

/// `pending` holds the calls that the server has yet to finish.
pub(super) fn check(
    draft: &mut Draft<'_>,
    input: &Input<'_>,
    seen: &Seen<'_>,
    pending: &[Block<'_>],
    log: &mut Log,
) {
    let body = &input.body;
    if !body.is_present() {
        return;
    }
    let (count, bytes) = (input.entries.len(), input.list.bytes().len());
    if count > MAX_MESSAGES || bytes > MAX_BYTES {
        let found =
            format!("{count} messages take {bytes} bytes; the limits are 100,000 and 32 MiB.");
        log.in_body(&rules::REQUEST_TOO_LARGE, "messages", found);
    }
    for (index, block) in body.get("system").items().enumerate() {
        if block.get("text").is_some_and(|text| text.text().is_blank()) {
            let found = "The text is empty or only white space.";
            log.in_body(&rules::BLANK_TEXT, &format!("system.{index}"), found);
        }
    }
    prefill(draft, body, log);
    if !body.continues_thread() {
        tools(draft, body, seen, pending, log);
        container(draft, body, pending, log);
        thinking(draft, body, log);
    }
}

fn tools(
    draft: &Draft<'_>,
    body: &Body<'_>,
    seen: &Seen<'_>,
    pending: &[Block<'_>],
    log: &mut Log,
) {
    let tools: Vec<_> =
        body.get("tools").items().map(|tool| tool.pick(&["type", "name"])).collect();
    let has_type = |prefix: &str| {
        tools.iter().any(|[kind, _]| kind.text().raw().starts_with(prefix.as_bytes()))
    };
    let servers = body.get("mcp_servers").items().filter_map(|server| server.get("name"));
    let servers: BTreeSet<_> = servers.map(decoded_id).collect();
    let names = tools.iter().map(|[_, name]| *name).chain(seen.definitions.iter().copied());
    let names: BTreeSet<_> = names.map(decoded_id).collect();
    let mut require = |name: Value<'_>, place, why: &str| {
        if !names.contains(&decoded_id(name)) {
            let found = format!("The tool {} {why}, but `tools` lacks it.", quoted(name));
            log.left(&rules::UNDEFINED_TOOL, place, found);
        }
    };
    // The members of MCP servers and toolsets are not listed in the request.
    if !["mcp_toolset", "browser_toolset", "computer_toolset"].into_iter().any(has_type) {
        seen.references.iter().for_each(|&(place, name)| require(name, place, "is referred to"));
    }
    // The newer web tools, and tools that code may call, bring code execution with them.
    let runs_code = ["code_execution", "web_search", "web_fetch"].into_iter().any(has_type)
        || body.get("tools").items().any(|tool| tool.get("allowed_callers").is_some());
    for call in pending {
        let [name, server] = call.value().pick(&["name", "server_name"]);
        let is_code = runs_code && name.text().raw().ends_with(b"code_execution");
        if !is_code && !servers.contains(&decoded_id(server)) {
            require(name, call.place, "has a call to finish");
        }
    }
    let blocks = || draft.messages.iter().flat_map(Message::live);
    let running: BTreeSet<_> =
        blocks().filter(|block| block.is_running).map(|block| &block.id).collect();
    if !running.is_empty() {
        for call in blocks().filter(|block| block.kind == Type::Call && running.contains(&block.id))
        {
            require(call.get("name"), call.place, "has a `running` result");
        }
        if !has_type("wait_") {
            let found = "The history has a `running` result, but there is no `wait` tool.";
            log.in_body(&rules::MISSING_WAIT_TOOL, "tools", found);
        }
    }
}

fn container(draft: &Draft<'_>, body: &Body<'_>, pending: &[Block<'_>], log: &mut Log) {
    let container = body.get("container");
    let has_id = !container.get("id").unwrap_or(container).text().is_empty();
    let from_last_reply =
        draft.messages.iter().rev().skip_while(|message| message.role != Role::Assistant);
    let mut last_reply = from_last_reply
        .take_while(|message| message.role == Role::Assistant)
        .flat_map(Message::live);
    if !has_id
        && !pending.is_empty()
        && last_reply.any(|block| block.kind == Type::Call && block.caller.is_some())
    {
        let found = "Code is waiting for a programmatic call, but the request names no container.";
        log.in_body(&rules::MISSING_CONTAINER, "container", found);
    }
}

/// With a thinking budget, the reply that began the running tool loop has to keep its thinking.
fn thinking(draft: &Draft<'_>, body: &Body<'_>, log: &mut Log) {
    if !body.get("thinking").get("type").is_some_and(|kind| kind.is("enabled")) {
        return;
    }
    let speaks = |message: &Message<'_>| {
        message.role == Role::User && message.live().any(|block| block.kind != Type::Result)
    };
    let start = draft.messages.iter().rposition(speaks).map_or(0, |index| index + 1);
    let turn = &draft.messages[start..];
    if !turn.iter().any(|message| message.has(Type::Thinking))
        && let Some(first) = turn.iter().find(|message| message.has(Type::Call))
    {
        let found = "Thinking is `enabled`, but the turn in progress has none.";
        log.left(&rules::MISSING_THINKING, first.place, found);
    }
}

fn prefill(draft: &mut Draft<'_>, body: &Body<'_>, log: &mut Log) {
    let turn = draft.messages.iter().rev().take_while(|message| message.role == Role::Assistant);
    let may_be_paused = (turn.flat_map(Message::live)).any(|block| {
        matches!(block.kind, Type::ServerCall | Type::ServerResult | Type::Compaction)
    });
    let resumes =
        body.get("resumption").get("token").is_some() || !body.get("compaction").is_null();
    let Some(last) = draft.messages.last_mut().filter(|last| last.role == Role::Assistant) else {
        return;
    };
    if may_be_paused || resumes {
        return;
    }
    let model = body.get("model");
    if version(&model.text().decoded()).is_some_and(|version| version >= (4, 6)) {
        let found =
            format!("The request ends with the assistant, which {} refuses.", quoted(model));
        return log.left(&rules::PREFILL, last.place, found);
    }
    let block = last.blocks.iter_mut().rfind(|block| block.kind != Type::Gone);
    let Some(block) = block.filter(|block| block.kind == Type::Text) else { return };
    let text = block.value().get("text").unwrap_or(block.value()).text().decoded();
    if text.ends_with(is_space) {
        log.mended(&rules::PREFILL_WHITESPACE, block.place, "The prefill ends in white space.");
        block.json = block.as_item().into_owned().into();
        block.set("text", &edit::string(text.trim_end_matches(is_space)));
    }
}

/// The version in a name such as `claude-3-7-sonnet` or `us.anthropic.claude-opus-4-1-20250805`.
fn version(model: &str) -> Option<(u8, u8)> {
    let parts = model.split_once("claude-")?.1.split(['-', '.', '@']);
    let mut numbers = parts.map(str::parse).skip_while(Result::is_err);
    Some((numbers.next()?.ok()?, numbers.next().and_then(Result::ok).unwrap_or(0)))
}
