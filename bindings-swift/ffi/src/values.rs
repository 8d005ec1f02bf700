//! Headers, calls, usage and results, as records.

use toolturn::host;
use toolturn::{Usage, Usd};

use crate::to_json;

#[derive(Clone, Debug, uniffi::Record)]
pub struct FfiHeader {
    pub name: String,
    pub value: String,
}

impl FfiHeader {
    pub(crate) fn new((name, value): (impl Into<String>, impl Into<String>)) -> Self {
        Self { name: name.into(), value: value.into() }
    }

    pub(crate) fn lend(&self) -> (&str, &str) {
        (&self.name, &self.value)
    }
}

#[derive(Debug, uniffi::Record)]
pub struct FfiCall {
    handle: u32,
    id: String,
    name: String,
    toolset: Option<String>,
    input: String,
    state: String,
}

impl From<host::Call> for FfiCall {
    fn from(call: host::Call) -> Self {
        let host::Call { handle, id, name, toolset, input, state, .. } = call;
        Self { handle: handle.0, id, name, toolset, input: input.0, state: state.as_str().into() }
    }
}

impl From<toolturn::CallInfo<'_>> for FfiCall {
    fn from(call: toolturn::CallInfo) -> Self {
        host::Call::from(call).into()
    }
}

#[derive(Debug, uniffi::Record)]
pub struct FfiForgotten {
    id: String,
    name: String,
    input: String,
}

impl From<host::Forgotten> for FfiForgotten {
    fn from(call: host::Forgotten) -> Self {
        Self { id: call.id, name: call.name, input: call.input.0 }
    }
}

#[derive(Debug, uniffi::Record)]
pub struct FfiUsage {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_tokens: u64,
    cache_write_tokens: u64,
    cost: Option<f64>,
}

impl From<Usage> for FfiUsage {
    fn from(usage: Usage) -> Self {
        Self {
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            cache_read_tokens: usage.cache_read_tokens,
            cache_write_tokens: usage.cache_write_tokens,
            cost: usage.cost.map(Usd::dollars),
        }
    }
}

impl From<FfiUsage> for Usage {
    fn from(spent: FfiUsage) -> Self {
        let mut usage = Self::default();
        usage.input_tokens = spent.input_tokens;
        usage.output_tokens = spent.output_tokens;
        usage.cache_read_tokens = spent.cache_read_tokens;
        usage.cache_write_tokens = spent.cache_write_tokens;
        usage.cost = spent.cost.map(Usd::new);
        usage
    }
}

#[derive(Debug, uniffi::Record)]
pub struct FfiResult {
    stop: String,
    is_returned: bool,
    summary: String,
    text: Option<String>,
    output: Option<String>,
    usage: FfiUsage,
    usage_details_json: String,
    pending: Vec<FfiCall>,
    error_json: Option<String>,
    stop_reason: Option<String>,
    stop_details: Option<String>,
}

impl From<host::RunResult> for FfiResult {
    fn from(result: host::RunResult) -> Self {
        Self {
            stop: result.stop.as_str().into(),
            is_returned: result.is_returned(),
            summary: result.to_string(),
            text: result.text,
            output: result.output.map(|json| json.0),
            usage: result.usage.total.into(),
            usage_details_json: to_json(&result.usage),
            pending: result.pending.into_iter().map(Into::into).collect(),
            error_json: result.error.as_ref().map(to_json),
            stop_reason: result.stop_reason,
            stop_details: result.stop_details.map(|json| json.0),
        }
    }
}
