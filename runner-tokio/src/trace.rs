//! Spans by the OpenTelemetry GenAI conventions. The `otel.*` fields are those that
//! `tracing-opentelemetry` reads.

use std::collections::HashMap;

use serde_json::{Value, json};
use toolturn::{Body, Content, Outcome, Usd, host};
use tracing::field::Empty;
use tracing::instrument::Instrumented;
use tracing::{Instrument, Span, info, info_span};

use crate::{Call, Dialect, Event, Options, Platform, Run, ToolResult, Usage};

#[derive(Debug, Default)]
pub(crate) struct Settings {
    pub name: Option<String>,
    pub has_content: bool,
}

pub(crate) struct Trace {
    run: Span,
    request: Span,
    /// How many requests the run had made before that one.
    earlier_requests: usize,
    /// Whether an event has said how that request ended.
    has_ending: bool,
    calls: HashMap<String, Span>,
    has_content: bool,
}

#[derive(Clone)]
pub(crate) struct CallTrace {
    span: Span,
    has_content: bool,
}

/// A span with the fields that a run and a request share.
macro_rules! model_span {
    ($parent:expr, $operation:literal, $options:expr, $($fields:tt)*) => {
        info_span!(
            parent: $parent,
            $operation,
            otel.status_code = Empty,
            "error.type" = Empty,
            gen_ai.operation.name = $operation,
            gen_ai.provider.name = provider($options),
            gen_ai.request.model = &*$options.model,
            gen_ai.response.finish_reasons = Empty,
            gen_ai.usage.input_tokens = Empty,
            gen_ai.usage.output_tokens = Empty,
            gen_ai.usage.cache_read.input_tokens = Empty,
            gen_ai.usage.cache_creation.input_tokens = Empty,
            gen_ai.usage.cost = Empty,
            $($fields)*
        )
    };
}

impl Trace {
    pub fn off() -> Self {
        Self {
            run: Span::none(),
            request: Span::none(),
            earlier_requests: 0,
            has_ending: false,
            calls: HashMap::new(),
            has_content: false,
        }
    }

    pub fn start(run: &Run) -> Self {
        let (settings, name) = (&run.agent.0.trace, run.agent.0.trace.name.as_deref());
        let span = model_span!(
            &Span::current(),
            "invoke_agent",
            run.agent.options(),
            otel.name = name.map(|name| format!("invoke_agent {name}")),
            gen_ai.agent.name = name,
            gen_ai.input.messages = Empty,
            gen_ai.output.messages = Empty,
            toolturn.stop = Empty,
        );
        let has_content = settings.has_content && !span.is_disabled();
        if let Some(prompt) = run.prompt.as_ref().filter(|_| has_content) {
            let messages = json!([{"role": "user", "parts": parts(&prompt.lend(text_of))}]);
            span.record("gen_ai.input.messages", messages.to_string());
        }
        Self { run: span, has_content, ..Self::off() }
    }

    pub fn is_on(&self) -> bool {
        !self.run.is_disabled()
    }

    pub fn around<F>(&self, task: F) -> Instrumented<F> {
        task.instrument(self.run.clone())
    }

    pub fn in_run<T>(&self, work: impl FnOnce() -> T) -> T {
        self.run.in_scope(work)
    }

    pub fn in_request<T>(&self, work: impl FnOnce() -> T) -> T {
        self.request.in_scope(work)
    }

    pub fn start_request(&mut self, machine: &host::Conversation) {
        if self.is_on() {
            let options = machine.options();
            self.earlier_requests = machine.request_usage().len();
            self.has_ending = false;
            self.request = model_span!(
                &self.run,
                "chat",
                options,
                otel.name = format!("chat {}", &*options.model),
                otel.kind = "client",
                gen_ai.request.max_tokens = i64::from(options.max_tokens),
            );
        }
    }

    pub fn end_request(&mut self, machine: &host::Conversation) {
        let span = std::mem::replace(&mut self.request, Span::none());
        if span.is_disabled() {
            return;
        }
        if let Some(request) = machine.request_usage().get(self.earlier_requests) {
            record_usage(&span, request.usage);
        }
        if !self.has_ending {
            record_error(
                &span,
                machine.failure().map_or("aborted", |failure| failure.kind.as_str()),
            );
        }
    }

    pub fn start_call(&mut self, call: &Call) -> CallTrace {
        let mut span = Span::none();
        if self.is_on() {
            span = self.call_span(&call.id, &call.name);
            self.calls.insert(call.id.clone(), span.clone());
        }
        if self.has_content {
            span.record("gen_ai.tool.call.arguments", &call.input.0);
        }
        CallTrace { span, has_content: self.has_content }
    }

    fn call_span(&self, id: &str, name: &str) -> Span {
        info_span!(
            parent: &self.run,
            "execute_tool",
            otel.name = format!("execute_tool {name}"),
            otel.status_code = Empty,
            "error.type" = Empty,
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = name,
            "gen_ai.tool.type" = "function",
            gen_ai.tool.call.id = id,
            gen_ai.tool.call.arguments = Empty,
            gen_ai.tool.call.result = Empty,
            toolturn.result.status = Empty,
            toolturn.result.bytes = Empty,
            toolturn.result.cut = Empty,
        )
    }

    pub fn observe(&mut self, event: &Event) {
        match event {
            Event::TurnEnd { stop_reason, .. } if self.is_on() => {
                self.has_ending = true;
                stop_reason.iter().for_each(|reason| record_finish(&self.request, reason));
            }
            Event::Retry { error, .. } => {
                self.has_ending = true;
                record_error(&self.request, error.kind.as_str());
            }
            Event::CallResult { id, name, status, bytes, cut, .. } if self.is_on() => {
                // A call that was rejected or denied never started, and gets its span here.
                let span = self.calls.remove(id).unwrap_or_else(|| self.call_span(id, name));
                span.record("toolturn.result.bytes", signed(*bytes));
                span.record("toolturn.result.cut", cut);
                record_outcome(&span, *status);
            }
            _ => {}
        }
    }

    pub fn refused(&mut self, error: &host::Error) {
        record_error(&self.run, error.code.as_str());
        *self = Self::off();
    }

    pub fn end_run(&mut self, machine: &host::Conversation, result: &host::RunResult) {
        if !self.is_on() {
            return;
        }
        self.end_request(machine);
        for (id, span) in &self.calls {
            match result.pending.iter().find(|call| call.id == *id) {
                Some(call) => drop(span.record("toolturn.result.status", call.state.as_str())),
                None => record_outcome(span, Outcome::Interrupted),
            }
        }
        // What a result costs is known only once later requests have carried it.
        for (name, tool) in &result.usage.tools {
            info!(
                parent: &self.run,
                { gen_ai.tool.name = name,
                toolturn.tool.calls = i64::from(tool.calls),
                toolturn.tool.errors = i64::from(tool.errors),
                toolturn.tool.result_bytes = signed(tool.result_bytes),
                toolturn.tool.result_tokens = signed(tool.result_tokens),
                toolturn.tool.cost = tool.cost.map(Usd::dollars) },
                "toolturn.tool_usage"
            );
        }
        record_usage(&self.run, result.usage.total);
        self.run.record("toolturn.stop", result.stop.as_str());
        if let Some(reason) = &result.stop_reason {
            record_finish(&self.run, reason);
        }
        if !result.is_returned() {
            let kind = result.error.as_ref().map(|failure| failure.kind.as_str());
            record_error(&self.run, kind.unwrap_or(result.stop.as_str()));
        }
        if let Some(text) = result.text.as_ref().filter(|_| self.has_content) {
            let answer =
                json!([{"role": "assistant", "parts": parts(text), "finish_reason": result.stop}]);
            self.run.record("gen_ai.output.messages", answer.to_string());
        }
        *self = Self::off();
    }
}

impl CallTrace {
    pub fn around<F>(self, task: F) -> Instrumented<F> {
        task.instrument(self.span)
    }

    pub fn result(&self, result: &ToolResult) {
        if self.has_content {
            self.span.record("gen_ai.tool.call.result", result.lend(|output| text_of(output.body)));
        }
    }
}

fn provider(options: &Options) -> &'static str {
    match (options.dialect, options.platform) {
        (Dialect::OpenaiChat, _) => "openai",
        (_, Platform::Vertex) => "gcp.vertex_ai",
        (_, Platform::Bedrock | Platform::BedrockMessages) => "aws.bedrock",
        _ => "anthropic",
    }
}

/// OpenTelemetry has no unsigned numbers, so those would be exported as text.
fn signed(count: impl TryInto<i64>) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

fn record_usage(span: &Span, usage: Usage) {
    span.record("gen_ai.usage.input_tokens", signed(usage.prompt_tokens()));
    span.record("gen_ai.usage.output_tokens", signed(usage.output_tokens));
    span.record("gen_ai.usage.cache_read.input_tokens", signed(usage.cache_read_tokens));
    span.record("gen_ai.usage.cache_creation.input_tokens", signed(usage.cache_write_tokens));
    span.record("gen_ai.usage.cost", usage.cost.map(Usd::dollars));
}

/// `tracing` has no lists, so this one is JSON text.
fn record_finish(span: &Span, reason: &str) {
    span.record("gen_ai.response.finish_reasons", json!([reason]).to_string());
}

fn record_error(span: &Span, kind: &str) {
    span.record("error.type", kind);
    span.record("otel.status_code", "error");
}

fn record_outcome(span: &Span, outcome: Outcome) {
    span.record("toolturn.result.status", outcome.as_str());
    if !matches!(outcome, Outcome::Ok | Outcome::Running) {
        record_error(span, outcome.as_str());
    }
}

/// The text of a message or a result. Media never goes into a span.
fn text_of(body: Body) -> String {
    match body {
        Body::Text(text) => text.into(),
        Body::Parts(parts) => {
            let texts = parts.iter().filter_map(|part| match part {
                Content::Text(text) | Content::SearchResult { text, .. } => Some(*text),
                _ => None,
            });
            texts.collect::<Vec<_>>().join("\n")
        }
        _ => String::new(),
    }
}

fn parts(text: &str) -> Value {
    json!([{"type": "text", "content": text}])
}
