"""Crossings between threads and event loops."""

from __future__ import annotations

import os
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from ._context import ToolContext

_T = TypeVar("_T")

_IDLE_SECONDS = 5.0

# The standard pool would not do: there, a stuck tool holds up others, and the process's exit.
_idle: list[SimpleQueue[Callable[[], object]]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def start_thread(function: Callable[..., object], *arguments: object) -> None:
    """Starts a function at once, on a thread that is idle or else on a new one."""
    try:
        jobs = _idle.pop()
    except IndexError:
        jobs = SimpleQueue()
        threading.Thread(target=_work, args=(jobs,), name="toolturn", daemon=True).start()
    jobs.put(partial(copy_context().run, function, *arguments))


def _work(jobs: SimpleQueue[Callable[[], object]]) -> None:
    while True:
        try:
            job = jobs.get(timeout=_IDLE_SECONDS)
        except Empty:
            # If the queue has left the list, a job is on its way.
            with suppress(ValueError):
                _idle.remove(jobs)
                return
        else:
            job()
            del job
            _idle.append(jobs)


def call_soon(loop: AbstractEventLoop, callback: Callable[..., object], *arguments: object) -> None:
    """From any thread. A loop that has closed has nobody left to tell."""
    with suppress(RuntimeError):
        loop.call_soon_threadsafe(callback, *arguments)


async def in_thread(function: Callable[..., _T], *arguments: object) -> _T:
    """Awaits a blocking function. A cancel stops the waiting, but not the function."""
    import asyncio

    loop = asyncio.get_running_loop()
    future = loop.create_future()

    def settle(value: object, error: BaseException | None) -> None:
        if not future.done():
            future.set_result((value, error))

    def work() -> None:
        try:
            call_soon(loop, settle, function(*arguments), None)
        except BaseException as error:
            call_soon(loop, settle, None, error)

    start_thread(work)
    value: _T
    value, error = await future
    if error:
        raise error
    return value


async def until_cancelled(awaitable: Awaitable[_T], context: ToolContext) -> _T:
    """Awaits, and turns the context's signal into a cancel of the current task."""
    import asyncio

    task, is_waiting = asyncio.current_task(), True
    assert task is not None
    undo = context.on_cancel(
        lambda: call_soon(task.get_loop(), lambda: is_waiting and task.cancel())
    )
    try:
        return await awaitable
    finally:
        is_waiting = False
        undo()


def wait_for(awaitable: Awaitable[_T], context: ToolContext | None = None) -> _T:
    """Runs an awaitable from blocking code, in a new event loop. `context` can cancel it."""
    import asyncio

    async def main() -> _T:
        return await (until_cancelled(awaitable, context) if context else awaitable)

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # This thread has a loop already, as in a notebook.
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as pool:
            return pool.submit(copy_context().run, asyncio.run, main()).result()
    return asyncio.run(main())


def resolve(value: Any, context: ToolContext | None = None) -> Any:
    """What a function that may be async has returned."""
    return wait_for(value, context) if hasattr(value, "__await__") else value


async def aresolve(value: Any) -> Any:
    """What a function that may be async has returned."""
    return await value if hasattr(value, "__await__") else value
