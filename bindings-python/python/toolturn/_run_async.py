"""A run on asyncio. The response is read by a task, and each call is one."""

from __future__ import annotations

import asyncio
import threading
import weakref
from collections.abc import AsyncGenerator, Callable
from typing import TYPE_CHECKING, Any

from ._run import READ_AHEAD, Ending, Run, sleep_seconds
from ._steps import Send
from ._threads import aresolve, call_soon
from ._transport import achunks_of, as_chunk

if TYPE_CHECKING:
    from ._context import ToolContext
    from ._conversation import Conversation
    from ._events import Event

# A thread cannot be cancelled, so its task outlives the run, to report a late result.
_on_threads: dict[ToolContext, asyncio.Task[None]] = {}


class AsyncRun(Run):
    _loop: asyncio.AbstractEventLoop
    _thread: int

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._is_woken = False
        self._sleep: asyncio.Future[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._drained: asyncio.Future[None] | None = None
        self._reader: asyncio.Task[None] | None = None
        self._helpers: list[asyncio.Task[None]] = []
        self._calls: dict[ToolContext, asyncio.Task[None]] = {}

    def wake(self, *, cancelled: bool = False, interrupted: bool = False) -> None:
        if threading.get_ident() == self._thread:
            self._wake()
        else:
            call_soon(self._loop, self._wake)

    def _wake(self) -> None:
        self._is_woken = True
        if (sleep := self._sleep) and not sleep.done():
            sleep.set_result(None)

    def stream(self) -> AsyncGenerator[Event]:
        """`events`, for a caller who may drop it."""
        events, run = self.events(), weakref.ref(self)
        # The event loop closes a dropped generator only later: too late for the next run.
        weakref.finalize(events, lambda: live.abandon() if (live := run()) else None)
        return events

    async def events(self) -> AsyncGenerator[Event]:
        """Does the run, and yields its events if it is a stream."""
        on_event, streams = self.on_event, self.streams
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()
        kind = ""
        try:
            self.start()
            while kind != "done":
                self._is_woken = False
                kind, data, events = self.advance()
                if kind == "done":
                    events = [*(events or ()), self.finish(data)]
                elif kind == "call":
                    self._call(self.context_for(data))
                for event in events or ():
                    if on_event and (returned := on_event(event)) is not None:
                        await aresolve(returned)
                    if streams:
                        yield event
                if kind == "wait":
                    if self.unsent:
                        self._reader = self._loop.create_task(self._read(*self.take_unsent(data)))
                    if not self._is_woken:
                        await self._sleep_for(sleep_seconds(data))
                elif kind == "checkpoint" and self.checkpoint:
                    self._keep(self._loop.create_task(self._save(self.checkpoint)))
                elif kind != "call":
                    self.obey(kind, data)
        finally:
            await self._wind_up()
        if streams:
            self.outcome()

    def _sleep_for(self, seconds: float) -> asyncio.Future[None]:
        if (drained := self._drained) and not drained.done():
            drained.set_result(None)
        # A timer that is due too early is left alone: the poll that it brings sets the next.
        due = self._loop.time() + seconds
        if self._timer is None or self._timer.when() > due:
            self._stop_timer()
            self._timer = self._loop.call_at(due, self._ring)
        self._sleep = self._loop.create_future()
        return self._sleep

    def _ring(self) -> None:
        self._timer = None
        self._wake()

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    async def _save(self, checkpoint: Callable[[Conversation], object]) -> None:
        """A task of its own, so that the run can act on a cancel meanwhile."""
        try:
            await aresolve(checkpoint(self.conversation))
            if self.machine.runner() is self:
                self.machine.saved()
        except BaseException as error:
            self.fatal = error
        self._wake()

    async def _wind_up(self) -> None:
        """Waits for what can be cancelled to stop, but no longer than the grace period."""
        self.abandon()
        self._stop_timer()
        if self._reader:
            self._helpers.append(self._reader)
        for task in self._helpers:
            task.cancel()
        if tasks := [task for task in (*self._helpers, *self._calls.values()) if not task.done()]:
            await asyncio.wait(tasks, timeout=self.machine.abort_grace_ms() / 1000)

    def _keep(self, task: asyncio.Task[None]) -> None:
        """Until it is done, or `_wind_up` has waited for it."""
        self._helpers = [other for other in self._helpers if not other.done()]
        self._helpers.append(task)

    # Responses

    async def _read(self, step: Send, timeout: float | None) -> None:
        attempt, feed = step.attempt, self.machine.feed
        is_watched = self.listens or self.machine.has_timers()
        ending: Ending = None
        try:
            response = await self.doer.asend(step, timeout)
            chunks, count = achunks_of(response), 0
            try:
                self.begin(attempt, response)
                if is_watched:
                    self._wake()
                async for chunk in chunks:
                    if not feed(attempt, chunk if type(chunk) is bytes else as_chunk(chunk)):
                        self._wake()
                        return
                    count += 1
                    if count % READ_AHEAD == 0:
                        self._drained = self._loop.create_future()
                        self._wake()
                        await self._drained
                    elif is_watched and not self._is_woken:
                        self._wake()
            finally:
                if aclose := getattr(chunks, "aclose", None):
                    await aclose()
                if response.close:
                    await aresolve(response.close())
        except Exception as error:
            ending = error
        self.endings.append((attempt, ending))
        self._wake()

    def stop_reader(self) -> None:
        if self._reader and self._reader.cancel():
            self._keep(self._reader)
        self._reader = None

    # Tools

    def review(self, context: ToolContext) -> None:
        async def ask() -> None:
            try:
                verdict = await aresolve(self.agent.tool_for(context).needs_approval(context))
            except Exception as error:
                verdict = error
            self.decide(context, verdict)
            self._wake()

        self._keep(self._loop.create_task(ask()))

    def _call(self, context: ToolContext) -> None:
        self.start_call(context)
        tool = self.tool_of(context)
        tasks = self._calls if tool and tool.is_async else _on_threads
        task = self._loop.create_task(self._acall(context))
        if not task.done():  # With an eager task factory, it may be.
            tasks[context] = task

    async def _acall(self, context: ToolContext) -> None:
        try:
            self.report(context, None if context.cancelled else await self.doer.acall(context))
        except BaseException as error:
            self.stopped_by(context, error)
        self._calls.pop(context, None)
        _on_threads.pop(context, None)
        self.conversation._wake()
