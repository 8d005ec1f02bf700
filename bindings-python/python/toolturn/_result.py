"""Calls, usage, failures and the result of a run, as plain data."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

from ._json import jsonable
from ._record import Record

if TYPE_CHECKING:
    from ._conversation import Conversation
    from ._native import _CallFields, _ResultFields

Stop: TypeAlias = Literal[
    "end_turn",
    "stop_sequence",
    "needs_approval",
    "needs_results",
    "max_turns",
    "repeated_calls",
    "token_budget",
    "cost_budget",
    "deadline",
    "max_tokens",
    "context_window",
    "refusal",
    "cancelled",
    "out_of_space",
    "error",
    "other",
]


class CallData(Record):
    """What names a call, and its input."""

    id: str
    """Unique in the history: a good idempotency key."""
    name: str
    """The tool's name, or the member's within its toolset."""
    toolset: str | None
    raw_input: str
    """The input as JSON text, exactly as the model wrote it."""

    @property
    def input(self) -> dict[str, Any]:
        """The input, parsed afresh."""
        parsed: dict[str, Any] = json.loads(self.raw_input)
        return parsed

    def to_dict(self) -> dict[str, Any]:
        data = super().to_dict()
        del data["raw_input"]
        return {**data, "input": self.input}


class Call(CallData):
    """A call of a tool. As a step: run it, and `answer` or `defer` it."""

    handle: int
    """A number that the conversation never uses twice."""
    state: str
    """`waiting`, `held`, `running`, `deferred` or `lost`."""

    @property
    def _tool_name(self) -> str:
        """One tool serves all the members of a toolset."""
        return self.toolset or self.name


def call_of(fields: _CallFields) -> Call:
    handle, id, name, toolset, raw_input, state = fields
    return Call(id=id, name=name, toolset=toolset, raw_input=raw_input, handle=handle, state=state)


class Forgotten(Record):
    """A call that ran, or may have, and that `rewind` has taken out of the history."""

    id: str
    name: str
    input: dict[str, Any]


class Usage(Record):
    """Tokens spent. No token is counted in two fields."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None
    """In dollars, if there are `prices`."""


class RequestUsage(Usage):
    """What one request used. A retried turn has several."""

    turn: int


class ToolUsage(Record):
    """What one tool's results have added to a run. Tokens and cost are estimates."""

    calls: int
    errors: int
    result_bytes: int
    result_tokens: int
    cost: float | None


class RunUsage(Usage):
    """What a run has used, failed attempts included. `print` shows it as a table."""

    requests: list[RequestUsage]
    tools: dict[str, ToolUsage]
    _table: str

    def __str__(self) -> str:
        return self._table


class Location(Record):
    """The content that a provider's error points at."""

    message: int
    block: int | None
    call_id: str | None
    """For `replace_result`, if the block is a result."""
    mark: int | None
    """For `rewind`."""


class Failure(Record):
    """Why a request or a run failed."""

    kind: str
    message: str
    description: str
    """All of this in a sentence, with what to do."""
    status: int | None = None
    error_type: str | None = None
    request_id: str | None = None
    retry_after_ms: int | None = None
    needed: int | None = None
    location: Location | None = None


def failure_of(data: dict[str, Any]) -> Failure:
    data["location"] = data["location"] and Location(**data["location"])
    return Failure(**data)


class Result(Record):
    """How a run ended."""

    stop: Stop
    text: str | None
    """The answer, or after another stop the partial text. `None` while calls wait for the host."""
    output: Any
    """The answer as a value of the `output` type."""
    usage: RunUsage
    pending: list[Call]
    """The calls that have no result."""
    error: Failure | None
    stop_reason: str | None
    """The provider's own word for why its last reply ended."""
    stop_details: dict[str, Any] | None
    conversation: Conversation
    exceptions: dict[str, BaseException]
    """What tools and approval functions raised, by call id."""

    def to_dict(self) -> dict[str, Any]:
        data = super().to_dict()
        del data["conversation"], data["exceptions"]
        return {**data, "output": None if self.output is None else jsonable(self.output)}

    def __repr__(self) -> str:
        shown = ("stop", "text", "output", "pending", "error")
        fields = {name: value for name in shown if (value := getattr(self, name))}
        return type(self).__name__ + repr(Record(**fields)).removeprefix("Record")


_R = TypeVar("_R", bound=Result)


def result_of(cls: type[_R], fields: _ResultFields, conversation: Conversation) -> _R:
    rest, text, output, pending, table, _ = fields
    data = json.loads(rest)
    usage = data["usage"]
    usage["requests"] = [RequestUsage(**request) for request in usage["requests"]]
    usage["tools"] = {name: ToolUsage(**tool) for name, tool in usage["tools"].items()}
    data.update(
        text=text,
        output=output and json.loads(output),
        usage=RunUsage(**usage, _table=table),
        pending=[call_of(call) for call in pending],
        error=data["error"] and failure_of(data["error"]),
    )
    return cls(**data, conversation=conversation, exceptions={})
