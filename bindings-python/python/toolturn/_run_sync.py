"""A blocking run. Whatever can run on the caller's thread does."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from ._run import READ_AHEAD, Run, sleep_seconds
from ._steps import Send
from ._threads import resolve, start_thread
from ._transport import as_chunk, chunks_of

if TYPE_CHECKING:
    from ._context import ToolContext
    from ._events import Event


class _Reader:
    """Reads a response on a thread, so that a cancel need not wait for the network."""

    def __init__(self, run: SyncRun, attempt: int, chunks: Generator[bytes]) -> None:
        self.is_paused = False
        self._permits: SimpleQueue[None] = SimpleQueue()
        start_thread(self._read, run, attempt, chunks, run.listens or run.machine.has_timers())

    def _read(self, run: SyncRun, attempt: int, chunks: Generator[bytes], is_watched: bool) -> None:
        feed = run.machine.feed
        try:
            with closing(chunks):
                for count, chunk in enumerate(chunks, 1):
                    if not feed(attempt, chunk if type(chunk) is bytes else as_chunk(chunk)):
                        break
                    if not is_watched:
                        continue
                    self.is_paused = pauses = count % READ_AHEAD == 0
                    run.wake()
                    if pauses:
                        self._permits.get()
        except BaseException as error:
            run.fatal = error
        run.wake()

    def go_on(self) -> None:
        """Ends a pause. Once the attempt is over, the next chunk is the last that is read."""
        self.is_paused = False
        self._permits.put(None)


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
            self._is_cancelled = False
            kind, data, events = self.advance()
            if kind == "done":
                yield [*(events or ()), self.finish(data)]
                return
            if kind == "call":
                yield from self._call(self.context_for(data), events)
                continue
            if events:
                yield events
            if kind == "wait" and self.unsent:
                yield from self._send(*self.take_unsent(data))
            elif kind == "wait":
                self._wait(data)
            elif kind == "checkpoint" and self.checkpoint:
                resolve(self.checkpoint(self.conversation))
                self.machine.saved()
            else:
                self.obey(kind, data)

    def _send(self, step: Send, timeout: float | None) -> Generator[Sequence[Event]]:
        attempt, chunks = step.attempt, self._exchange(step, timeout)
        if self.is_shared or self.running or self.machine.has_timers():
            self._reader = _Reader(self, attempt, chunks)
            return
        receive = self.machine.receive
        with closing(chunks):
            for chunk in chunks:
                wants_more, events = receive(
                    attempt, chunk if type(chunk) is bytes else as_chunk(chunk)
                )
                if events:
                    yield events
                if not wants_more:
                    return

    def _exchange(self, step: Send, timeout: float | None) -> Generator[bytes]:
        """The chunks of the response to one request. An empty one stands for its head."""
        try:
            response = self.doer.send(step, timeout)
            try:
                self.begin(step.attempt, response)
                yield b""
                yield from chunks_of(response)
            finally:
                if response.close:
                    response.close()
        except Exception as error:
            self.endings.append((step.attempt, error))
        else:
            self.endings.append((step.attempt, None))

    def _wait(self, wait_ms: int | None) -> None:
        if self._reader and self._reader.is_paused:
            self._reader.go_on()
        with suppress(Empty):
            self._wakes.get(timeout=sleep_seconds(wait_ms))

    def stop_reader(self) -> None:
        if self._reader:
            self._reader.go_on()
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
