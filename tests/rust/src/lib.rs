//! The test oracle: the protocol written a second time, plainly, on [`serde_json::Value`].
//!
//! It shares no code with the core, so the two agree only where both follow the protocol.

pub mod chunks;
pub mod corpus;
pub mod reader;
pub mod rules;

use serde_json::Value;

/// A wire format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Anthropic,
    OpenAiChat,
}

impl Dialect {
    pub const ALL: [Self; 2] = [Self::Anthropic, Self::OpenAiChat];

    /// The name that options, scripts and the corpus use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::OpenAiChat => "openai-chat",
        }
    }
}

/// The items of an array; none for anything else.
fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a string; empty for anything else.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn kind(block: &Value) -> &str {
    text(&block["type"])
}

/// Whether Python or JavaScript would trim the text to nothing.
fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || matches!(c, '\x1c'..='\x1f' | '\u{feff}'))
}

fn is_thinking(block: &Value) -> bool {
    matches!(kind(block), "thinking" | "redacted_thinking")
}

fn is_server_call(block: &Value) -> bool {
    matches!(kind(block), "server_tool_use" | "mcp_tool_use")
}

fn is_server_result(block: &Value) -> bool {
    kind(block).ends_with("_tool_result")
}

/// Whether `block` is a server call with no result among `blocks`.
fn is_unpaired(block: &Value, blocks: &[Value]) -> bool {
    is_server_call(block) && !blocks.iter().any(|result| result["tool_use_id"] == block["id"])
}

/// Whether `block` must be left out when a `fallback` block follows it in `blocks`.
fn is_void_before_fallback(block: &Value, blocks: &[Value]) -> bool {
    is_thinking(block)
        || matches!(kind(block), "connector_text" | "tool_use")
        || (kind(block) == "server_tool_use" && is_unpaired(block, blocks))
}
