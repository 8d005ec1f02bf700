"""The runner inside a workflow. It polls the core, and turns each step into an activity."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from temporalio import workflow
from temporalio.common import RetryPolicy

from .._errors import StateError
from .._native import Config, Machine
from . import _names
from ._encoding import as_parts, encode, unwrap
from ._setup import NEVER_IDLE_MS, Setup

if TYPE_CHECKING:
    from .._native import _CallFields

_Activity: TypeAlias = workflow.ActivityHandle[Any]

UNLIMITED = timedelta(days=3650)
"""Temporal wants a limit for every activity. The real ones are the core's, and the heartbeat."""

_IDEMPOTENT_ATTEMPTS = 3
_INLINE_BYTES = 4096
"""A larger call is read by query, since the reply has already put it into history."""


class Driver:
    def __init__(
        self, agent: str, setup: Setup, snapshot: bytes | None, pieces: dict[str, bytes]
    ) -> None:
        self.shelf: dict[str, bytes] = {}
        """What activities and clients can read."""
        self.context = "null"
        """JSON for the tools."""
        self.is_resting = True
        """Whether no run is under way."""
        self.stops = 0
        self._agent, self._pieces = agent, pieces
        self._activities: dict[_Activity, tuple[str, Callable[[_Activity], None]]] = {}
        self._attempt: _Activity | None = None
        self._calls: dict[int, _Activity] = {}
        self.load(setup, snapshot)

    def load(self, setup: Setup, snapshot: bytes | None) -> None:
        config = Config(setup.options)
        self.machine = Machine(config) if snapshot is None else Machine.restore(config, snapshot)
        self.machine.seed(workflow.random().getrandbits(32))
        self.setup = setup

    @property
    def has_news(self) -> bool:
        return any(activity.done() for activity in self._activities)

    @property
    def is_quiet(self) -> bool:
        """Whether a snapshot would hold everything."""
        return not self._activities

    def advance(self, pauses: bool) -> float | None:
        """Does all that can be done now, and returns for how many seconds that holds.

        With `pauses`, a request is not sent if the driver is quiet, and it stays so.
        """
        for activity in [activity for activity in self._activities if activity.done()]:
            name, report = self._activities.pop(activity)
            self.shelf.pop(name, None)
            report(activity)
        now, self.is_resting = workflow.time_ns() // 1_000_000, False
        while True:
            kind, data = self.machine.poll(now)
            self.machine.take_events()
            match kind:
                case "send" if pauses and self.is_quiet:
                    return None
                case "send":
                    self._send(*data)
                case "call":
                    self._call(data)
                case "review":
                    self._review(data)
                case "abort_attempt" if self._attempt:
                    self._attempt.cancel()
                case "abort_call" if data in self._calls:
                    self._calls[data].cancel()
                case "wait":
                    self.is_resting = data is None and self.is_quiet and not self.machine.pending()
                    # A timer that only stands for "never idle" would add two events to each turn.
                    if data is None or (data - now > NEVER_IDLE_MS // 2 and not self.is_quiet):
                        return None
                    return float(data - now) / 1000
                case "done":
                    self.shelf[_names.RESULT] = encode(data)
                    self.is_resting = True
                    self.stops += 1
                    return None

    def _start(
        self,
        activity: str,
        args: list[object],
        shelved: tuple[str, bytes],
        report: Callable[[_Activity], None],
        attempts: int = 1,
        **options: Any,
    ) -> _Activity:
        handle: _Activity = workflow.start_activity(
            activity,
            args=[self._agent, *args],
            start_to_close_timeout=UNLIMITED,
            heartbeat_timeout=timedelta(seconds=self.setup.heartbeat_seconds),
            retry_policy=RetryPolicy(maximum_attempts=attempts),
            **options,
        )
        self.shelf[shelved[0]] = shelved[1]
        self._activities[handle] = shelved[0], report
        return handle

    # Requests

    def _send(self, attempt: int, path: str, headers: dict[str, str], body: bytes) -> None:
        shelved, report = (_names.request(attempt), body), partial(self._receive, attempt)
        self._attempt = self._start(_names.SEND, [attempt, path, headers], shelved, report)

    def _receive(self, attempt: int, activity: _Activity) -> None:
        if why := _failure(activity):
            return self.machine.fail(attempt, why)
        status, headers, body, why = unwrap(activity.result(), self._pieces)
        if status is not None:
            self.machine.begin(attempt, status, [tuple(header) for header in headers])
            self.machine.feed(attempt, body)
        return self.machine.fail(attempt, why) if why else self.machine.end(attempt)

    # Tools

    def _start_for(
        self, activity: str, call: _CallFields, report: Callable[..., None], **options: Any
    ) -> _Activity:
        handle, data = call[0], encode((call, self.context))
        args: list[object] = [handle, data if len(data) <= _INLINE_BYTES else b""]
        shelved, report = (_names.call(handle), data), partial(report, handle)
        return self._start(activity, args, shelved, report, summary=call[2][:100], **options)

    def _call(self, call: _CallFields) -> None:
        handle, _, name, toolset, *_ = call
        self._calls[handle] = self._start_for(
            _names.CALL,
            call,
            self._report,
            # A tool's exception is a result. Only the loss of its worker fails the activity.
            attempts=_IDEMPOTENT_ATTEMPTS if (toolset or name) in self.setup.idempotent else 1,
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )

    def _report(self, handle: int, activity: _Activity) -> None:
        self._calls.pop(handle, None)
        # The call may have been closed meanwhile.
        with suppress(StateError):
            if _failure(activity):
                self.machine.aborted(handle)
            elif output := unwrap(activity.result(), self._pieces):
                self.machine.report(handle, as_parts(output[0]), output[1])
            else:
                self.machine.defer(handle)

    def _review(self, call: _CallFields) -> None:
        self._start_for(_names.REVIEW, call, self._decide)

    def _decide(self, handle: int, activity: _Activity) -> None:
        is_held = _failure(activity) or activity.result()
        with suppress(StateError):
            (self.machine.hold if is_held else self.machine.approve)(handle)


def _failure(activity: _Activity) -> str | None:
    if activity.cancelled():
        return "cancelled"
    error = activity.exception()
    return None if error is None else f"the activity failed: {error.__cause__ or error}"
