//! What a host can set. [`Config`](crate::Config) checks it.

mod extensions;
mod held;
mod tool;

pub use extensions::Platform;
pub use held::{Held, Text};
pub(crate) use tool::Definition;
pub use tool::{Approval, Tool};

use crate::content::is_blank;
use crate::json::{Sink, Value, write};
use crate::names::named_enum;
use crate::usage::{Prices, Usd};

named_enum! {
    /// A wire format.
    pub enum Dialect {
        /// The Anthropic Messages API.
        Anthropic = "anthropic",
        /// OpenAI's Chat Completions, which Ollama, llama.cpp, vLLM and many providers also serve.
        OpenaiChat = "openai-chat",
    }
}

named_enum! {
    /// What to do with the last turn that `max_turns` allows.
    pub enum OnLimit {
        /// Let the model call tools, and leave those calls open for `resume`.
        Stop = "stop",
        /// Forbid calls, so that the model answers with what it has.
        Answer = "answer",
    }
}

named_enum! {
    /// What to do when the buffer or the model's context window is full.
    pub enum OnFull {
        /// Stop the run.
        Stop = "stop",
        /// Drop the oldest whole exchanges and go on.
        Trim = "trim",
    }
}

/// The system prompt.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum System<'a> {
    /// Plain text. Blank text is no prompt.
    Text(Text<'a>),
    /// A JSON array of text blocks, which may carry cache marks.
    Blocks(Text<'a>),
}

/// Whether the model must call a tool. A forced choice holds for the first request of a user turn.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ToolChoice<'a> {
    /// The model decides.
    Auto,
    /// It must call some tool.
    Any,
    /// It must call this tool.
    Tool(Text<'a>),
    /// It may call none.
    None,
}

/// Everything that shapes requests and limits runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options<'a> {
    /// The model's id.
    pub model: Text<'a>,
    /// The wire format.
    pub dialect: Dialect,
    /// The system prompt.
    pub system: System<'a>,
    /// The tools, in the order that the model sees them.
    pub tools: Held<'a, [Tool<'a>]>,
    /// Names of tools that may not run for now. They stay in the request, which keeps the cache.
    pub withdrawn: Held<'a, [Text<'a>]>,
    /// Whether the model must call a tool.
    pub tool_choice: ToolChoice<'a>,
    /// Allows at most one call a reply.
    pub disable_parallel_tool_use: bool,
    /// The most tokens in one reply.
    pub max_tokens: u32,
    /// Asks for replies as a stream.
    pub stream: bool,
    /// Places cache marks, as long as the host has placed none.
    pub cache: bool,
    /// A JSON object of further request fields, passed through.
    pub params: Text<'a>,
    /// Beta feature names, separated by commas.
    pub betas: Text<'a>,
    /// The `anthropic-version`.
    pub api_version: Text<'a>,
    /// The most replies in one run.
    pub max_turns: u32,
    /// What to do with the last of them.
    pub on_limit: OnLimit,
    /// Stops a run after this many turns in a row with the same calls and results.
    pub max_repeats: u32,
    /// Stops a run once it has spent this many tokens.
    pub token_budget: Option<u64>,
    /// Stops a run once it has cost this much. Needs `prices`.
    pub cost_budget: Option<Usd>,
    /// The model's prices.
    pub prices: Option<Prices>,
    /// Stops a run after this long.
    pub deadline_ms: Option<u64>,
    /// The most times that one request is sent again.
    pub max_retries: u32,
    /// Gives up an attempt after this long without a byte: unless set, 5 minutes, or 10 when not
    /// streaming.
    pub idle_timeout_ms: Option<u32>,
    /// How long a call may take to stop once it is aborted.
    pub abort_grace_ms: u32,
    /// The most bytes of text in one result.
    pub max_result_bytes: usize,
    /// The most calls running at once.
    pub max_concurrency: u32,
    /// A JSON Schema for the final answer.
    pub output: Option<Text<'a>>,
    /// How often the model may mend an answer that breaks it.
    pub max_output_retries: u32,
    /// What to do when there is no more room.
    pub on_full: OnFull,
    /// The most bytes that the conversation may hold.
    pub max_history_bytes: usize,
    /// The deepest nesting that a reply may have.
    pub max_depth: usize,
    /// Who serves the Messages API.
    pub platform: Platform,
    /// Lets a call be answered with `running` and ended later, and gives the model the `wait` tool.
    pub async_tools: bool,
    /// Announces changes of `tools` in a message, which takes effect at once and keeps the cache.
    pub tool_changes: bool,
    /// Allows [`compact`](crate::Conversation::compact).
    pub compaction: bool,
    /// Goes on with a reply that was cut off, where the server offers that.
    pub resumption: bool,
    /// Lets the server hold the history, so that a request carries only what is new.
    pub threads: bool,
}

impl<'a> Options<'a> {
    /// The defaults, with no model yet.
    pub const DEFAULT: Self = Self {
        model: Held::Borrowed(""),
        dialect: Dialect::Anthropic,
        system: System::Text(Held::Borrowed("")),
        tools: Held::Borrowed(&[]),
        withdrawn: Held::Borrowed(&[]),
        tool_choice: ToolChoice::Auto,
        disable_parallel_tool_use: false,
        max_tokens: 16_000,
        stream: true,
        cache: true,
        params: Held::Borrowed("{}"),
        betas: Held::Borrowed(""),
        api_version: Held::Borrowed("2026-10-21"),
        max_turns: 10,
        on_limit: OnLimit::Stop,
        max_repeats: 5,
        token_budget: None,
        cost_budget: None,
        prices: None,
        deadline_ms: None,
        max_retries: 3,
        idle_timeout_ms: None,
        abort_grace_ms: 5_000,
        max_result_bytes: 100_000,
        max_concurrency: 8,
        output: None,
        max_output_retries: 2,
        on_full: OnFull::Stop,
        max_history_bytes: 32 << 20,
        max_depth: crate::json::DEFAULT_DEPTH,
        platform: Platform::Direct,
        async_tools: false,
        tool_changes: false,
        compaction: false,
        resumption: false,
        threads: false,
    };

    /// The defaults, for this model.
    pub fn new(model: impl Into<Text<'a>>) -> Self {
        Self { model: model.into(), ..Self::DEFAULT }
    }

    /// The defaults, for a `static` that stays in flash.
    #[allow(clippy::forget_non_drop, reason = "with `alloc` these have destructors")]
    pub const fn constant(model: &'a str, system: &'a str, tools: &'a [Tool<'a>]) -> Self {
        use core::mem::{forget, replace};
        // An assignment would drop the old value, which a `const fn` cannot do.
        let mut options = Self::DEFAULT;
        forget(replace(&mut options.model, Held::Borrowed(model)));
        forget(replace(&mut options.system, System::Text(Held::Borrowed(system))));
        forget(replace(&mut options.tools, Held::Borrowed(tools)));
        options
    }

    /// Sets the tools.
    #[must_use]
    pub fn with_tools(self, tools: impl Into<Held<'a, [Tool<'a>]>>) -> Self {
        Self { tools: tools.into(), ..self }
    }

    /// Sets the system prompt.
    #[must_use]
    pub fn with_system(self, text: impl Into<Text<'a>>) -> Self {
        Self { system: System::Text(text.into()), ..self }
    }

    pub(crate) fn output_schema(&self) -> Option<&str> {
        self.output.as_deref().filter(|_| cfg!(feature = "output"))
    }

    pub(crate) fn has_system(&self) -> bool {
        self.output_schema().is_some()
            || match &self.system {
                System::Text(text) => !is_blank(text),
                System::Blocks(blocks) => Value::of_text(blocks).items().next().is_some(),
            }
    }

    /// Writes, escaped, the end of the system prompt that asks for `output`.
    ///
    /// A provider's own output format takes only a subset of JSON Schema; this takes any.
    pub(crate) fn write_output_instruction(&self, out: &mut dyn Sink) {
        let Some(schema) = self.output_schema() else { return };
        out.put(b"Give your final answer as nothing but JSON that fits this schema: ");
        write::escaped(out, schema.as_bytes());
    }

    /// The index of the client tool that serves a call.
    pub(crate) fn find_tool(&self, toolset: &[u8], name: &[u8]) -> Option<usize> {
        let is_member = !toolset.is_empty();
        let wanted = if is_member { toolset } else { name };
        self.tools.iter().position(|tool| {
            tool.name().as_bytes() == wanted && tool.is_toolset() == is_member && !tool.is_server()
        })
    }

    pub(crate) fn is_available(&self, tool: &Tool) -> bool {
        !tool.is_server() && !self.withdrawn.iter().any(|name| **name == *tool.name())
    }
}
