"""Spans by the OpenTelemetry GenAI conventions. Needs the extra `otel`."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from opentelemetry.trace import (
    INVALID_SPAN,
    Span,
    SpanKind,
    StatusCode,
    TracerProvider,
    get_tracer,
    set_span_in_context,
    use_span,
)

from ._content import Deferred, ToolResult
from ._native import VERSION
from ._result import Usage

if TYPE_CHECKING:
    from ._agent import Agent
    from ._context import ToolContext
    from ._events import Event
    from ._native import Machine, _Parts
    from ._result import Call, Result
    from ._steps import Send
    from ._transport import Response

__all__ = ["OpenTelemetry"]

_PLATFORMS = {
    "vertex": "gcp.vertex_ai",
    "bedrock": "aws.bedrock",
    "bedrock-messages": "aws.bedrock",
}


class OpenTelemetry:
    """For `Agent(telemetry=...)`: a span for each run, request and call.

    `name` is the agent's. Prompts, answers, inputs and results are left out unless `content` is
    true. The provider defaults to the global one.
    """

    def __init__(
        self,
        *,
        name: str | None = None,
        content: bool = False,
        tracer_provider: TracerProvider | None = None,
    ) -> None:
        self.name, self.content = name, content
        self._tracer = get_tracer("toolturn", VERSION, tracer_provider)

    def _trace(self, agent: Agent, machine: Machine) -> RunTrace:
        return RunTrace(self, agent, machine)


class RunTrace:
    """The spans of one run. Each names its parent, since a stream shares its reader's context."""

    def __init__(self, settings: OpenTelemetry, agent: Agent, machine: Machine) -> None:
        self._settings, self._agent, self._machine = settings, agent, machine
        self._run: Span = INVALID_SPAN
        self._request: Span = INVALID_SPAN
        self._calls: dict[str, Span] = {}
        self._counted_requests = 0
        self._result: Result | None = None
        self._has_failed = False
        is_chat = agent.options.get("dialect") == "openai-chat"
        platform = agent.options.get("platform") or getattr(agent._transport, "platform", None)
        self._model = {
            "gen_ai.provider.name": (
                "openai" if is_chat else _PLATFORMS.get(str(platform), "anthropic")
            ),
            "gen_ai.request.model": agent.model,
        }

    def _start(self, operation: str, subject: str | None, attributes: Mapping[str, Any]) -> Span:
        return self._settings._tracer.start_span(
            f"{operation} {subject}" if subject else operation,
            None if operation == "invoke_agent" else set_span_in_context(self._run),
            SpanKind.CLIENT if operation == "chat" else SpanKind.INTERNAL,
            _present({"gen_ai.operation.name": operation, **attributes}),
        )

    # The run

    @contextmanager
    def starting(self, prompt: _Parts | None) -> Iterator[None]:
        name = self._settings.name
        self._run = self._start("invoke_agent", name, {**self._model, "gen_ai.agent.name": name})
        if self._settings.content and prompt is not None:
            self._run.set_attribute("gen_ai.input.messages", _message("user", _text_of(prompt)))
        try:
            yield
        except Exception as error:
            _fail(self._run, getattr(error, "code", type(error).__name__))
            raise

    def listener(self, on_event: Callable[[Event], object] | None) -> Callable[[Event], object]:
        def listen(event: Event) -> object:
            self._observe(event)
            return on_event(event) if on_event else None

        return listen

    def _observe(self, event: Event) -> None:
        if event.type == "turn_end":
            _record_finish(self._request, event.stop_reason)
            self._end_request(None)
        elif event.type == "retry":
            self._end_request(event.error.kind)
        elif event.type == "call_result":
            # A call that was rejected or denied never started, and gets its span here.
            span = self._calls.pop(event.id, None) or self._call_span(event.id, event.name)
            span.set_attribute("toolturn.result.bytes", event.bytes)
            span.set_attribute("toolturn.result.cut", event.cut)
            _end_call(span, event.status, is_error=event.status not in ("ok", "running"))
        elif event.type == "done":
            self.end(None)

    def finished(self, result: Result, has_failed: bool) -> None:
        """Takes the result, which comes before the last events."""
        self._result, self._has_failed = result, has_failed

    def end(self, abandoned_usage: str | None) -> None:
        """Ends every open span. A run that was abandoned has no result, only its usage as JSON."""
        run, self._run, result = self._run, INVALID_SPAN, self._result
        self._end_request(result.error.kind if result and result.error else "aborted")
        pending = {call.id: call.state for call in result.pending} if result else {}
        while self._calls:
            id, span = self._calls.popitem()
            _end_call(span, pending.get(id, "interrupted"), is_error=id not in pending)
        if result:
            self._record_result(run, result)
        elif abandoned_usage:
            _record_usage(run, Usage(**json.loads(abandoned_usage)))
            run.set_attribute("toolturn.stop", "cancelled")
            _fail(run, "cancelled")
        run.end()

    def _record_result(self, run: Span, result: Result) -> None:
        # What a result costs is known only once later requests have carried it.
        for name, tool in result.usage.tools.items():
            figures = {f"toolturn.tool.{key}": value for key, value in tool.to_dict().items()}
            run.add_event("toolturn.tool_usage", _present({"gen_ai.tool.name": name, **figures}))
        _record_usage(run, result.usage)
        _record_finish(run, result.stop_reason)
        run.set_attribute("toolturn.stop", result.stop)
        if self._has_failed:
            _fail(run, result.error.kind if result.error else result.stop)
        if self._settings.content and result.text is not None:
            answer = _message("assistant", result.text, finish_reason=result.stop)
            run.set_attribute("gen_ai.output.messages", answer)

    # Requests

    def start_request(self) -> None:
        self._end_request("aborted")
        limit = {"gen_ai.request.max_tokens": self._machine.max_tokens()}
        self._request = self._start("chat", self._agent.model, {**self._model, **limit})

    def _end_request(self, error: str | None) -> None:
        span, self._request = self._request, INVALID_SPAN
        if span is INVALID_SPAN:
            return
        for usage in json.loads(self._machine.request_usage(self._counted_requests)):
            self._counted_requests += 1
            _record_usage(span, Usage(**usage))
        if error:
            _fail(span, error)
        span.end()

    def send(self, step: Send, timeout: float | None) -> Response:
        with _inside(self._request):
            return self._agent.send(step, timeout)

    async def asend(self, step: Send, timeout: float | None) -> Response:
        with _inside(self._request):
            return await self._agent.asend(step, timeout)

    # Calls

    def start_call(self, call: Call) -> None:
        span = self._calls[call.id] = self._call_span(call.id, call.name)
        if self._settings.content:
            span.set_attribute("gen_ai.tool.call.arguments", call.raw_input)

    def _call_span(self, id: str, name: str) -> Span:
        tool = {"gen_ai.tool.name": name, "gen_ai.tool.type": "function", "gen_ai.tool.call.id": id}
        return self._start("execute_tool", name, tool)

    def call(self, context: ToolContext) -> ToolResult | Deferred:
        with _inside(self._calls.get(context.call_id, self._run)) as span:
            return self._noted(span, self._agent.call(context))

    async def acall(self, context: ToolContext) -> ToolResult | Deferred:
        with _inside(self._calls.get(context.call_id, self._run)) as span:
            return self._noted(span, await self._agent.acall(context))

    def _noted(self, span: Span, result: ToolResult | Deferred) -> ToolResult | Deferred:
        if self._settings.content and isinstance(result, ToolResult) and span.is_recording():
            # The run itself tells the model of a result that cannot be sent.
            with suppress(TypeError, ValueError):
                span.set_attribute("gen_ai.tool.call.result", _text_of(result._output()[0]))
        return result


def _inside(span: Span) -> AbstractContextManager[Span]:
    # An exception's message may quote content.
    return use_span(span, record_exception=False, set_status_on_exception=False)


def _present(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}


def _record_usage(span: Span, usage: Usage) -> None:
    read, written = usage.cache_read_tokens, usage.cache_write_tokens
    figures = {
        "gen_ai.usage.input_tokens": usage.input_tokens + read + written,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": read,
        "gen_ai.usage.cache_creation.input_tokens": written,
        "gen_ai.usage.cost": usage.cost,
    }
    span.set_attributes(_present(figures))


def _record_finish(span: Span, reason: str | None) -> None:
    if reason:
        span.set_attribute("gen_ai.response.finish_reasons", [reason])


def _fail(span: Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR)


def _end_call(span: Span, status: str, is_error: bool) -> None:
    span.set_attribute("toolturn.result.status", status)
    if is_error:
        _fail(span, status)
    span.end()


def _text_of(content: _Parts) -> str:
    """The text of a message or a result. Media never goes into a span."""
    if isinstance(content, str):
        return content
    return "\n".join(part for part in content if isinstance(part, str))


def _message(role: str, text: str, **more: str) -> str:
    message = {"role": role, "parts": [{"type": "text", "content": text}], **more}
    return json.dumps([message], ensure_ascii=False)
