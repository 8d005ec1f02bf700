"""What a tool knows about its call."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Generic

from ._result import Call

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    from ._conversation import Conversation

    _T = TypeVar("_T", default=Any)
else:
    from typing import TypeVar

    _T = TypeVar("_T")


class ToolContext(Generic[_T]):
    """A tool gets this by having a parameter of this type, which appears in no schema."""

    __slots__ = ("_callbacks", "call", "cancelled", "context", "conversation")

    def __init__(
        self, call: Call, context: Any = None, conversation: Conversation | None = None
    ) -> None:
        self.call = call
        """The call, with its `name`, `toolset` and `raw_input`."""
        self.context: _T = context
        """The `context` that was given to `run`."""
        self.conversation = conversation
        """The conversation, unless the tool runs apart from it."""
        self.cancelled = False
        """Whether the call should stop: the run was cancelled, or the call has timed out."""
        self._callbacks: dict[object, Callable[[], object]] = {}

    @property
    def call_id(self) -> str:
        """The call's id, which is the same when a restored call runs again: an idempotency key."""
        return self.call.id

    def cancel(self) -> None:
        """Signals the call to stop."""
        self.cancelled = True
        while True:
            # Whoever pops a callback calls it, so threads need no lock.
            try:
                _, callback = self._callbacks.popitem()
            except KeyError:
                return
            callback()

    def on_cancel(self, callback: Callable[[], object]) -> Callable[[], object]:
        """Calls `callback` at the signal, on any thread. Returns a function that undoes this."""
        key = object()
        self._callbacks[key] = callback
        if self.cancelled:
            self.cancel()
        return partial(self._callbacks.pop, key, None)

    def wait(self, seconds: float | None = None) -> bool:
        """Sleeps, but wakes at the signal. Returns `cancelled`. For plain functions only."""
        from threading import Event

        signal = Event()
        undo = self.on_cancel(signal.set)
        try:
            return signal.wait(seconds)
        finally:
            undo()

    def __repr__(self) -> str:
        return f"ToolContext(call_id={self.call_id!r}, cancelled={self.cancelled})"
