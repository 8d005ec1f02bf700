"""The state machine, for hosts with their own loop and HTTP."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from ._content import Body, Deferred, ToolResult, parts
from ._errors import ContentError, HistoryError, StateError
from ._json import as_text
from ._native import Config, Machine
from ._options import Prepared
from ._result import Call, Forgotten, Usage, call_of, result_of
from ._steps import Abort, Checkpoint, Done, Review, Step, Wait, send_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._events import Event
    from ._history import Messages
    from ._options import Options
    from ._tools import Tool
    from ._typed import Typed

Headers: TypeAlias = Mapping[str, str] | Iterable[tuple[str, str]]
CallRef: TypeAlias = Call | str | int
"""A call, its id or its handle."""


class Conversation:
    """One conversation with a model. It does no I/O: `poll` says what to do, and you report back.

    An `Agent` does that for you. Every method is safe from any thread, during a run too.
    """

    __slots__ = ("__weakref__", "_machine", "_origin", "_output", "_tools")

    def __init__(self, *, messages: Messages | None = None, **options: Unpack[Options]) -> None:
        """`messages` is a history to start from, after `repair`."""
        prepared = Prepared(options, runs_tools=False)
        self._set_up(new_machine(Config(prepared.json), messages), prepared)

    @staticmethod
    def restore(snapshot: bytes, **options: Unpack[Options]) -> Conversation:
        """The conversation that a snapshot holds, under these options."""
        prepared = Prepared(options, runs_tools=False)
        return Conversation._of(Machine.restore(Config(prepared.json), snapshot), prepared)

    @classmethod
    def _of(cls, machine: Machine, options: Prepared) -> Conversation:
        conversation = cls.__new__(cls)
        conversation._set_up(machine, options)
        return conversation

    def _set_up(self, machine: Machine, options: Prepared) -> None:
        self._machine, self._origin = machine, options
        self._tools: Mapping[str, Tool] = options.tools
        self._output: Typed | None = options.output

    # The user

    def say(self, content: Body, interrupt: bool = False) -> int:
        """Adds a user message, and returns its mark. During a run it is queued.

        `interrupt` closes the calls that have not started, and aborts `cancellable` ones.
        """
        mark = self._machine.say(parts(content), interrupt)
        if runner := self._machine.runner():
            runner.wake(interrupted=interrupt)
        return mark

    def cancel(self) -> None:
        """Stops the run now, keeping finished results."""
        self._machine.cancel()
        if runner := self._machine.runner():
            runner.wake(cancelled=True)

    def resume(self) -> None:
        """Goes on after a stop, with a fresh allowance."""
        self._machine.resume()
        self._wake()

    def approve(self, call: CallRef) -> None:
        """Lets a held call run."""
        self._machine.approve(self._handle(call))
        self._wake()

    def deny(self, call: CallRef, reason: str = "") -> None:
        """Refuses a call, and tells the model why."""
        self._machine.deny(self._handle(call), reason)
        self._wake()

    def hold(self, call: CallRef) -> None:
        """Keeps a call from running until it is approved or denied."""
        self._machine.hold(self._handle(call))
        self._wake()

    def configure(self, **changes: Unpack[Options]) -> None:
        """Changes options from the next request; `system` and `tools` from the next user turn."""
        prepared = Prepared(changes, runs_tools=False)
        self._machine.configure(prepared.json)
        self._tools = {**self._tools, **prepared.tools}
        if "output" in changes:
            self._output = prepared.output
        self._wake()

    def charge(self, usage: Usage) -> None:
        """Counts spending from elsewhere, such as a sub-agent's, against this run."""
        cached = usage.cache_read_tokens, usage.cache_write_tokens
        self._machine.charge((usage.input_tokens, usage.output_tokens, *cached), usage.cost)

    # The loop

    def poll(self, now_ms: int | None = None) -> Step:
        """Says what to do next. `now_ms` is any monotonic clock; by default, the system's."""
        if self._machine.runner():
            raise StateError("an agent is running this conversation, so only it may poll")
        now = time.monotonic_ns() // 1_000_000 if now_ms is None else now_ms
        kind, data = self._machine.poll(now)
        match kind:
            case "send":
                return send_of(data)
            case "call":
                return call_of(data)
            case "review":
                return Review(call=call_of(data))
            case "abort_attempt":
                return Abort(attempt=data)
            case "abort_call":
                return Abort(call=data)
            case "checkpoint":
                return Checkpoint()
            case "wait":
                return Wait(deadline=data, seconds=data and max(data - now, 0) / 1000)
            case "done":
                return result_of(Done, data, self)

    def take_events(self) -> list[Event]:
        """The events since this was last called."""
        return self._machine.take_events() or []

    def set_checkpoints(self, on: bool) -> None:
        """Turns the `Checkpoint` step on or off."""
        self._machine.set_checkpoints(on)

    def saved(self) -> None:
        """Reports that the snapshot of a `Checkpoint` is safely stored."""
        self._machine.saved()

    def seed(self, seed: int) -> None:
        """Seeds the jitter of the pauses between retries. Without a seed there is none."""
        self._machine.seed(seed & 0xFFFF_FFFF)

    # The network

    def begin(self, attempt: int, status: int, headers: Headers = ()) -> None:
        """The response has begun. Its `content-type` decides between JSON and a stream."""
        self._machine.begin(attempt, status, header_list(headers))

    def feed(self, attempt: int, chunk: bytes | bytearray) -> bool:
        """Takes the next bytes of the response, and says whether the attempt wants more."""
        return self._machine.feed(attempt, chunk)

    def feed_event(self, attempt: int, event: object) -> None:
        """Takes one event that a client has already framed: JSON, a dict or an SDK's object."""
        self._machine.feed_event(attempt, as_text(event, ContentError))

    def end(self, attempt: int) -> None:
        """The response has ended."""
        self._machine.end(attempt)

    def fail(self, attempt: int, reason: str) -> None:
        """The request could not be sent, or its response broke off. `reason` must hold no key."""
        self._machine.fail(attempt, reason)

    # The tools

    def answer(self, call: CallRef, output: object = None) -> None:
        """Gives a call its result: anything that a tool may return."""
        if isinstance(output, Deferred):
            self._machine.defer(self._handle(call))
        else:
            self._machine.answer(self._handle(call), *ToolResult.of(output)._output())
        self._wake()

    def defer(self, call: CallRef) -> None:
        """Says that a call's result will come later."""
        self._machine.defer(self._handle(call))
        self._wake()

    def aborted(self, call: CallRef) -> None:
        """Says that a call has stopped with no result, and with unknown effect."""
        self._machine.aborted(self._handle(call))
        self._wake()

    def recover(self) -> None:
        """After a restore, closes the calls that were running; `idempotent` ones will run again."""
        self._machine.recover()

    # Edits

    def trim(self, keep: int, summary: str | None = None) -> bool:
        """Drops all but the last `keep` exchanges, and says whether there were any to drop."""
        return self._machine.trim(keep, summary)

    def compact(self, instructions: str = "") -> None:
        """Has the server summarise the history before the next request. Needs `compaction`."""
        self._machine.compact(instructions)
        self._wake()

    def rewind(self, mark: int) -> list[Forgotten]:
        """Removes a user message and all after it. Returns the executed calls that it forgets."""
        return [Forgotten(**call) for call in json.loads(self._machine.rewind(mark))]

    def replace_result(self, call: Call | str, output: object) -> None:
        """Gives an earlier call another result."""
        id = call if isinstance(call, str) else call.id
        self._machine.replace_result(id, *ToolResult.of(output)._output())

    # Reading

    def messages(self) -> list[dict[str, Any]]:
        """A copy of the history, in the API's own form."""
        messages: list[dict[str, Any]] = json.loads(self._machine.messages())
        return messages

    def snapshot(self) -> bytes:
        """All the state, for `restore` in any language. It holds no credentials."""
        return self._machine.snapshot()

    @property
    def pending(self) -> list[Call]:
        """The calls that have no result."""
        return [call_of(call) for call in self._machine.pending()]

    @property
    def usage(self) -> Usage:
        """What the whole conversation has used, failed attempts included."""
        return Usage(**json.loads(self._machine.usage()))

    @property
    def context_tokens(self) -> int:
        """The size of the model's context after its latest reply."""
        return self._machine.context_tokens()

    @property
    def revision(self) -> int:
        """Grows with every change worth saving, for compare-and-swap in a store."""
        return self._machine.revision()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._machine.config().json, self.snapshot())

    def __repr__(self) -> str:
        model, stop, size = self._machine.summary()
        return (
            f"<Conversation model={model!r} stop={stop!r} pending={len(self.pending)} bytes={size}>"
        )

    def _handle(self, call: CallRef) -> int:
        if isinstance(call, Call):
            return self._machine.find_call(call.id, call.handle)
        return self._machine.find_call(call, None) if isinstance(call, str) else call

    def _wake(self) -> None:
        if runner := self._machine.runner():
            runner.wake()


def new_machine(config: Config, messages: Messages | None) -> Machine:
    if messages is None:
        return Machine(config)
    return Machine.from_messages(config, as_text(messages, HistoryError))


def header_list(headers: Any) -> list[tuple[str, str]]:
    # The standard library's headers have `items`, but are no mapping.
    return list(headers.items() if hasattr(headers, "items") else headers)


def _unpickle(options: str, snapshot: bytes) -> Conversation:
    machine = Machine.restore(Config(options), snapshot)
    return Conversation._of(machine, Prepared({}, runs_tools=False))
