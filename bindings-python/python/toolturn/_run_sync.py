"""A blocking run. Whatever can run on the caller's thread does."""

from __future__ import annotations

import threading
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from ._errors import OptionError
from ._run import READ_AHEAD, Part, Run
from ._steps import Send
from ._threads import resolve, start_thread

if TYPE_CHECKING:
    from ._agent import Agent
    from ._context import ToolContext
    from ._events import Event
    from ._transport import Response
    from .otel import RunTrace


def exchange(agent: Agent | RunTrace, step: Send, timeout: float | None) -> Generator[Part]:
    """The parts of the response to one request."""
    try:
        response = agent.send(step, timeout)
        try:
            yield response
            yield from chunks_of(response)
        finally:
            if response.close:
                response.close()
    except Exception as error:
        yield error
    else:
        yield None


def chunks_of(response: Response) -> Iterable[bytes]:
    body = response.body
    if isinstance(body, bytes | bytearray | str):
        return (body,)
    if not isinstance(body, Iterable):
        raise OptionError("a response's body must be bytes, or chunks; async ones need `arun`")
    return body


class _Reader:
    """Reads a response on a thread, so that a cancel need not wait for the network."""

    def __init__(self, run: SyncRun, attempt: int, parts: Generator[Part]) -> None:
        self._is_wanted = True
        self._drained = threading.Event()
        start_thread(self._read, run, attempt, parts)

    def _read(self, run: SyncRun, attempt: int, parts: Generator[Part]) -> None:
        try:
            with closing(parts):
                for part in parts:
                    run.inbox.append((attempt, part))
                    run.wake()
                    if len(run.inbox) >= READ_AHEAD:
                        self._drained.clear()
                        if run.inbox and self._is_wanted:
                            self._drained.wait()
                    if not self._is_wanted:
                        return
        except BaseException as error:
            run.inbox.append((attempt, error))
            run.wake()

    def go_on(self) -> None:
        self._drained.set()

    def stop(self) -> None:
        self._is_wanted = False
        self._drained.set()


class SyncRun(Run):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._wakes: SimpleQueue[None] = SimpleQueue()
        self._reader: _Reader | None = None
        self._on_this_thread: ToolContext | None = None
        self._is_cancelled = False
        """Whether a cancel has come since the latest poll."""

    def wake(self, *, cancelled: bool = False, interrupted: bool = False) -> None:
        # While a tool has the run's thread, the run cannot poll for the `Abort` that is due.
        if cancelled:
            self._is_cancelled = True
            self.signal_tools()
        elif interrupted and (context := self._on_this_thread):
            tool = self.tool_of(context)
            if tool and tool.flags.get("cancellable"):
                context.cancel()
        if self._wakes.empty():
            self._wakes.put(None)

    def events(self) -> Generator[Event]:
        """Does the run, and yields its events if it is a stream."""
        on_event, streams = self.on_event, self.streams
        batches = self._batches()
        try:
            self.start()
            for batch in batches:
                for event in batch:
                    if on_event and (returned := on_event(event)) is not None:
                        resolve(returned)
                    if streams:
                        yield event
        finally:
            self.abandon()
            self.stop_reader()
            batches.close()
        if streams:
            self.outcome()

    def _batches(self) -> Generator[Sequence[Event]]:
        while True:
            if self.fatal:
                raise self.fatal
            self._is_cancelled = False
            kind, data, events = self.machine.advance()
            if kind == "done":
                yield [*(events or ()), self.finish(data)]
                return
            if kind == "call":
                yield from self._call(self.context_for(data), events)
                continue
            if events:
                yield events
            if kind == "wait":
                yield from self._send(*self.take_unsent(data)) if self.unsent else self._wait(data)
            elif kind == "checkpoint" and self.checkpoint:
                resolve(self.checkpoint(self.conversation))
                self.machine.saved()
            else:
                self.obey(kind, data)

    def _send(self, step: Send, timeout: float | None) -> Generator[Sequence[Event]]:
        attempt, parts = step.attempt, exchange(self.doer, step, timeout)
        if self.is_shared or self.running or self.machine.has_timers():
            self._reader = _Reader(self, attempt, parts)
            return
        take, receive = self.take, self.machine.receive
        with closing(parts):
            for part in parts:
                wants_more, events = (
                    receive(attempt, part) if type(part) is bytes else take(attempt, part)
                )
                if events:
                    yield events
                if not wants_more:
                    return

    def _wait(self, wait_ms: int | None) -> Generator[Sequence[Event]]:
        if not self.inbox:
            with suppress(Empty):
                self._wakes.get(timeout=None if wait_ms is None else wait_ms / 1000)
        # No more than is there now, so that a fast stream cannot keep a deadline from being seen.
        for _ in range(len(self.inbox)):
            if events := self.take(*self.inbox.popleft())[1]:
                yield events
        if self._reader:
            self._reader.go_on()

    def stop_reader(self) -> None:
        if self._reader:
            self._reader.stop()
            self._reader = None

    def review(self, context: ToolContext) -> None:
        try:
            verdict = resolve(self.agent.tool_for(context).needs_approval(context))
        except Exception as error:
            verdict = error
        self.decide(context, verdict)

    def _call(
        self, context: ToolContext, events: Sequence[Event] | None
    ) -> Generator[Sequence[Event]]:
        self.start_call(context)
        if self._is_cancelled:
            context.cancel()
        if self._needs_thread(context):
            start_thread(self._call_apart, context)
            yield events or ()
            return
        self._on_this_thread = context
        try:
            if events:
                yield events
            self._call_here(context)
        finally:
            self._on_this_thread = None

    def _needs_thread(self, context: ToolContext) -> bool:
        tool = self.tool_of(context)
        if tool is None or self.agent._given["tool_threads"] or tool.is_async:
            return True
        return any(map(tool.flags.get, ("timeout_ms", "eager", "background")))

    def _call_here(self, context: ToolContext) -> None:
        self.report(context, None if context.cancelled else self.doer.call(context))

    def _call_apart(self, context: ToolContext) -> None:
        try:
            self._call_here(context)
        except BaseException as error:
            self.stopped_by(context, error)
        self.conversation._wake()
