//! Options and tools as C writes them, and their reading into the core's types.

use core::ffi::c_char;

use toolturn::{
    Approval, Dialect, ErrorCode, Held, OnFull, OnLimit, Options, Prices, System, Tool, ToolChoice,
    Usd,
};

use crate::error::{Result, toolturn_error};
use crate::text::toolturn_cstr;

/// A tool. Zero and NULL are the defaults; docs/reference.md describes each field.
#[repr(C)]
pub struct toolturn_tool {
    pub name: *const c_char,
    pub description: *const c_char,
    /// A JSON Schema.
    pub input_schema: *const c_char,
    /// In place of those three, the wire definition of a tool that the host runs.
    pub definition: *const c_char,
    /// Or that of a tool that the provider runs.
    pub server: *const c_char,
    /// A JSON object of further fields for the definition.
    pub extra: *const c_char,
    /// "never", "always" or "review".
    pub approval: *const c_char,
    pub timeout_ms: u32,
    pub max_result_bytes: usize,
    pub strict: bool,
    pub exclusive: bool,
    pub idempotent: bool,
    pub polls: bool,
    pub cancellable: bool,
    pub eager: bool,
    /// Needs `async_tools`.
    pub background: bool,
    /// Stays in the request, but may not run.
    pub withdrawn: bool,
}

/// Dollars a million tokens. A cache price of zero is derived from `input`.
#[repr(C)]
#[derive(Default)]
pub struct toolturn_prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub cache_write_1h: f64,
}

/// Start from `toolturn_default_options()`. A NULL string is the default; docs/reference.md
/// describes each field.
#[repr(C)]
#[derive(Default)]
pub struct toolturn_options {
    pub model: *const c_char,
    /// "anthropic" or "openai-chat".
    pub dialect: *const c_char,
    pub system: *const c_char,
    /// In place of `system`, a JSON array of text blocks.
    pub system_blocks: *const c_char,
    pub tools: *const toolturn_tool,
    pub tool_count: usize,
    /// "auto", "any" or "none".
    pub tool_choice: *const c_char,
    /// In place of `tool_choice`, the name of the tool that the model must call.
    pub forced_tool: *const c_char,
    /// A JSON object of further request fields.
    pub params: *const c_char,
    /// Names, separated by commas.
    pub betas: *const c_char,
    pub api_version: *const c_char,
    /// A JSON Schema for the final answer.
    pub output: *const c_char,
    /// "stop" or "answer".
    pub on_limit: *const c_char,
    /// "stop" or "trim".
    pub on_full: *const c_char,
    pub prices: *const toolturn_prices,
    /// In dollars. For this and the next three, zero is "not set".
    pub cost_budget: f64,
    pub token_budget: u64,
    pub deadline_ms: u64,
    pub idle_timeout_ms: u32,
    pub abort_grace_ms: u32,
    pub max_tokens: u32,
    pub max_turns: u32,
    pub max_repeats: u32,
    pub max_retries: u32,
    pub max_concurrency: u32,
    pub max_output_retries: u32,
    pub max_result_bytes: usize,
    pub max_history_bytes: usize,
    pub max_depth: usize,
    pub stream: bool,
    pub cache: bool,
    pub disable_parallel_tool_use: bool,
    /// For these, list the extension's beta in `betas` yourself, or for `async_tools` the `wait`
    /// tool in `tools`. docs/embedded.md names them.
    pub async_tools: bool,
    pub compaction: bool,
    pub resumption: bool,
    pub threads: bool,
}

/// Copies fields that are the same in C and in Rust.
macro_rules! copy {
    ($from:ident => $to:ident: $($field:ident)*) => { $($to.$field = $from.$field;)* };
}

macro_rules! copy_options {
    ($from:ident => $to:ident) => {
        copy!($from => $to: abort_grace_ms max_tokens max_turns max_repeats max_retries
            max_concurrency max_output_retries max_result_bytes max_history_bytes max_depth stream
            cache disable_parallel_tool_use async_tools compaction resumption threads)
    };
}

/// The defaults, with no model yet.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_default_options() -> toolturn_options {
    let (defaults, mut options) = (Options::DEFAULT, toolturn_options::default());
    copy_options!(defaults => options);
    options
}

fn bad_option(option: &'static str, text: &'static str) -> toolturn_error {
    toolturn_error { option: option.into(), ..toolturn_error::of(ErrorCode::BadOption, text) }
}

unsafe fn string(text: *const c_char, option: &'static str) -> Result<Option<&'static str>> {
    let string = unsafe { toolturn_cstr(text).text() };
    let string = string.map_err(|_| bad_option(option, "must be valid UTF-8"))?;
    Ok((!text.is_null()).then_some(string))
}

/// Reads a string field: as it is, or as the name of an enum's variant.
macro_rules! field {
    ($self:ident.$field:ident) => {
        unsafe { string($self.$field, stringify!($field)) }?
    };
    ($self:ident.$field:ident by $from_name:expr) => {
        field!($self.$field)
            .map(|name| {
                let text = "is none of the names that toolturn.h lists for it";
                $from_name(name).ok_or(bad_option(stringify!($field), text))
            })
            .transpose()?
    };
}

fn unless_zero<T: Default + PartialEq>(number: T) -> Option<T> {
    (number != T::default()).then_some(number)
}

fn dollars(amount: f64, option: &'static str) -> Result<Option<f64>> {
    let is_amount = amount >= 0.0;
    is_amount.then(|| unless_zero(amount)).ok_or(bad_option(option, "must not be below zero"))
}

impl toolturn_tool {
    pub(crate) unsafe fn read(&self) -> Result<Tool<'static>> {
        let mut tool = match (field!(self.definition), field!(self.server)) {
            (Some(definition), _) => Tool::from_definition(definition)?,
            (_, Some(definition)) => Tool::server(definition)?,
            _ => Tool::new(
                field!(self.name).unwrap_or_default(),
                field!(self.description).unwrap_or_default(),
                field!(self.input_schema).unwrap_or_default(),
            ),
        };
        copy!(self => tool: strict exclusive idempotent polls cancellable eager background);
        tool.extra = field!(self.extra).map_or(tool.extra, Held::from);
        tool.approval = field!(self.approval by Approval::from_name).unwrap_or(tool.approval);
        tool.timeout_ms = unless_zero(self.timeout_ms);
        tool.max_result_bytes = unless_zero(self.max_result_bytes);
        Ok(tool)
    }
}

impl toolturn_prices {
    fn read(&self) -> Result<Prices> {
        let mut prices = Prices::per_million(self.input, self.output);
        for (price, given) in [
            (&mut prices.input, self.input),
            (&mut prices.output, self.output),
            (&mut prices.cache_read, self.cache_read),
            (&mut prices.cache_write, self.cache_write),
            (&mut prices.cache_write_1h, self.cache_write_1h),
        ] {
            *price = dollars(given, "prices")?.map_or(*price, Usd::per_million);
        }
        Ok(prices)
    }
}

fn tool_choice(name: &str) -> Option<ToolChoice<'static>> {
    match name {
        "auto" => Some(ToolChoice::Auto),
        "any" => Some(ToolChoice::Any),
        "none" => Some(ToolChoice::None),
        _ => None,
    }
}

impl toolturn_options {
    pub(crate) unsafe fn read(&self) -> Result<Options<'static>> {
        let mut options = Options::new(field!(self.model).unwrap_or_default());
        copy_options!(self => options);
        options.system = match field!(self.system_blocks) {
            Some(blocks) => System::Blocks(blocks.into()),
            None => System::Text(field!(self.system).unwrap_or_default().into()),
        };
        options.tool_choice = match field!(self.forced_tool) {
            Some(name) => ToolChoice::Tool(name.into()),
            None => field!(self.tool_choice by tool_choice).unwrap_or(options.tool_choice),
        };
        options.dialect = field!(self.dialect by Dialect::from_name).unwrap_or(options.dialect);
        options.on_limit = field!(self.on_limit by OnLimit::from_name).unwrap_or(options.on_limit);
        options.on_full = field!(self.on_full by OnFull::from_name).unwrap_or(options.on_full);
        options.params = field!(self.params).map_or(options.params, Held::from);
        options.betas = field!(self.betas).map_or(options.betas, Held::from);
        options.api_version = field!(self.api_version).map_or(options.api_version, Held::from);
        options.output = field!(self.output).map(Held::from);
        options.prices = unsafe { self.prices.as_ref() }.map(toolturn_prices::read).transpose()?;
        options.cost_budget = dollars(self.cost_budget, "cost_budget")?.map(Usd::new);
        options.token_budget = unless_zero(self.token_budget);
        options.deadline_ms = unless_zero(self.deadline_ms);
        options.idle_timeout_ms = unless_zero(self.idle_timeout_ms);
        Ok(options)
    }
}
