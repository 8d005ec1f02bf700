"""What a user interface or a log may want to show. The native module makes these."""

from __future__ import annotations

from json import loads
from typing import Any, Literal, TypeAlias, get_args

from ._record import Record
from ._result import CallData, Failure, Result, Usage, failure_of


class _Event(Record):
    def to_dict(self) -> dict[str, Any]:
        return {"type": getattr(self, "type"), **super().to_dict()}  # noqa: B009


class TextEvent(_Event):
    """More of the reply's text."""

    type: Literal["text"] = "text"
    text: str


class ThinkingEvent(_Event):
    """More of the model's thinking."""

    type: Literal["thinking"] = "thinking"
    text: str


class CallStartEvent(_Event):
    """The model has begun a call."""

    type: Literal["call_start"] = "call_start"
    id: str
    name: str
    toolset: str | None


class CallInputEvent(_Event):
    """More of a streamed call's input, unchecked: `text` was added to the value at `path`."""

    type: Literal["call_input"] = "call_input"
    id: str
    path: tuple[str | int, ...]
    text: str


class CallReadyEvent(_Event, CallData):
    """A call's input is whole."""

    type: Literal["call_ready"] = "call_ready"


class CallRunningEvent(_Event):
    """A call has been handed out."""

    type: Literal["call_running"] = "call_running"
    id: str
    name: str
    toolset: str | None


class CallResultEvent(_Event):
    """A call has its result."""

    type: Literal["call_result"] = "call_result"
    id: str
    name: str
    toolset: str | None
    status: str
    bytes: int
    duration_ms: int
    cut: bool


class BlockEvent(_Event):
    """A whole block of any other type, such as a server tool's call or result."""

    type: Literal["block"] = "block"
    block: dict[str, Any]


class DiscardEvent(_Event):
    """All that the latest attempt has shown is void."""

    type: Literal["discard"] = "discard"


class RetryEvent(_Event):
    """The request will be sent again."""

    type: Literal["retry"] = "retry"
    error: Failure
    retry: int
    delay_ms: int


class TurnEndEvent(_Event):
    """A reply has ended."""

    type: Literal["turn_end"] = "turn_end"
    stop_reason: str | None
    usage: Usage


class DoneEvent(_Event):
    """The last event of an agent's run."""

    type: Literal["done"] = "done"
    result: Result


Event: TypeAlias = (
    TextEvent
    | ThinkingEvent
    | CallStartEvent
    | CallInputEvent
    | CallReadyEvent
    | CallRunningEvent
    | CallResultEvent
    | BlockEvent
    | DiscardEvent
    | RetryEvent
    | TurnEndEvent
    | DoneEvent
)

_CLASSES: dict[str, type[Event]] = {cls.type: cls for cls in get_args(Event)}


def from_json(json: str) -> Event:
    data = loads(json)
    if "usage" in data:
        data["usage"] = Usage(**data["usage"])
    if "error" in data:
        data["error"] = failure_of(data["error"])
    return _CLASSES[data.pop("type")](**data)
