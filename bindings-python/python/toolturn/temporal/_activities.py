"""All that does I/O: requests, tools and approval functions, on any worker."""

from __future__ import annotations

import asyncio
import json
import zlib
from collections import OrderedDict
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from typing import Any
from uuid import uuid4

from temporalio import activity
from temporalio.exceptions import ApplicationError

from .._content import Deferred, ToolResult
from .._context import ToolContext
from .._conversation import header_list
from .._errors import OutOfSpaceError, describe
from .._result import call_of
from .._steps import Send
from .._threads import aresolve, in_thread
from .._transport import achunks_of
from . import _names
from ._encoding import MAX_PARCEL_BYTES, decode, digest, encode
from ._link import Link
from ._setup import HEARTBEAT, Served

_CACHE_BYTES = 128 << 20
_BODY_END = 16
"""The end of a body closes its list of messages, so the next body does not repeat it."""


class Activities:
    def __init__(self, agents: Mapping[str, Served]) -> None:
        self._agents = agents
        self._bodies = _Bodies()

    def _served(self, name: str) -> Served:
        if name not in self._agents:
            known = ", ".join(map(repr, self._agents)) or "none"
            why = f"the worker has no agent named {name!r}; it has {known}"
            raise ApplicationError(why, non_retryable=True)
        return self._agents[name]

    @activity.defn(name=_names.SET_UP)
    async def set_up(self, agent: str, known: str) -> bytes:
        """The agent's `Setup`, unless `known` is its digest."""
        setup = encode(self._served(agent).setup)
        return b"" if digest(setup) == known else zlib.compress(setup)

    @activity.defn(name=_names.STOW)
    async def stow(self) -> bytes:
        """Leaves the workflow's handover with a courier. Gives its id, and the parcel."""
        client, info = activity.client(), activity.info()
        with _heartbeats():
            handover = await _link().read(_names.HANDOVER)
            id = f"toolturn-courier-{uuid4()}"
            await client.start_workflow(_names.COURIER, id=id, task_queue=info.task_queue)
            return encode((id, await Link(client, id).parcel(handover)))

    @activity.defn(name=_names.FETCH)
    async def fetch(self, courier: str, name: str) -> bytes:
        """One piece of a handover."""
        with _heartbeats():
            return await Link(activity.client(), courier).query(name)

    @activity.defn(name=_names.SEND)
    async def send(self, agent: str, attempt: int, path: str, headers: dict[str, str]) -> bytes:
        """Sends one request, once. Gives the status, headers, body, and why it broke off."""
        served, link = self._served(agent), _link()
        with _heartbeats():
            body = served.with_tokens(await self._bodies.read(link, attempt))
            step = Send(attempt=attempt, path=path, headers=headers, body=body)
            try:
                return await link.parcel(await _exchange(served, step))
            except OutOfSpaceError as error:
                raise ApplicationError(f"the response cannot be recorded: {error}") from None

    @activity.defn(name=_names.CALL)
    async def call(self, agent: str, handle: int, inline: bytes) -> bytes:
        """Runs one tool. Gives its content and status, or `None` if it has deferred."""
        served, link = self._served(agent), _link()
        with _heartbeats():
            context = await _context(link, handle, inline)
            result = await _run_tool(served, context)
            if isinstance(result, Deferred):
                return await link.parcel(None)
            try:
                return await link.parcel(result._output())
            except (TypeError, ValueError, OutOfSpaceError) as error:
                why = f"The tool ran, but its result cannot be sent: {error}"
                return await link.parcel((why, "error"))

    @activity.defn(name=_names.REVIEW)
    async def review(self, agent: str, handle: int, inline: bytes) -> bool:
        """Whether the call must be held."""
        with _heartbeats():
            context = await _context(_link(), handle, inline)
            tool = self._served(agent).agent.tool_for(context)
            return bool(await aresolve(await in_thread(tool.needs_approval, context)))


class _Bodies:
    """Each conversation's last request, so that only the new bytes of the next are fetched."""

    def __init__(self) -> None:
        self._latest: OrderedDict[str | None, bytes] = OrderedDict()
        self._bytes = 0

    async def read(self, link: Link, attempt: int) -> bytes:
        id = activity.info().workflow_id
        body = await link.read(_names.request(attempt), self._take(id)[:-_BODY_END])
        if body is None:
            raise ApplicationError("the request is no longer wanted")
        self._take(id)
        self._latest[id] = body
        self._bytes += len(body)
        while self._bytes > _CACHE_BYTES:
            self._take(next(iter(self._latest)))
        return body

    def _take(self, id: str | None) -> bytes:
        body = self._latest.pop(id, b"")
        self._bytes -= len(body)
        return body


def _link() -> Link:
    info = activity.info()
    assert info.workflow_id
    return Link(activity.client(), info.workflow_id, info.workflow_run_id)


@contextmanager
def _heartbeats() -> Iterator[None]:
    async def beat() -> None:
        # Most activities are over before the first is due.
        while True:
            await asyncio.sleep(HEARTBEAT.total_seconds())
            activity.heartbeat()

    task = asyncio.create_task(beat())
    try:
        yield
    finally:
        task.cancel()


async def _exchange(served: Served, step: Send) -> tuple[Any, ...]:
    status, headers, body, failure = None, [], bytearray(), None
    seconds = served.idle_seconds
    try:
        async with AsyncExitStack() as stack:
            response = await asyncio.wait_for(served.agent.asend(step, seconds), seconds)
            chunks: AsyncIterator[bytes] = aiter(achunks_of(response))
            for close in response.close, getattr(chunks, "aclose", None):
                if close:
                    stack.push_async_callback(_close, close)
            status, headers = response.status, header_list(response.headers)
            while (chunk := await asyncio.wait_for(anext(chunks, None), seconds)) is not None:
                body += chunk
                if len(body) > MAX_PARCEL_BYTES:
                    break
    except asyncio.TimeoutError:
        failure = f"nothing came for {seconds:g} s"
    except Exception as error:
        failure = describe(error)

    def redact(text: str) -> str:
        return served.redact(text.encode(errors="replace")).decode()

    kept = [(name, redact(value)) for name, value in headers if name.lower() != "set-cookie"]
    return status, kept, served.redact(bytes(body)), failure and redact(failure)


async def _close(close: Any) -> None:
    await aresolve(close())


async def _context(link: Link, handle: int, inline: bytes) -> ToolContext:
    data = inline or await link.read(_names.call(handle))
    if data is None:
        raise ApplicationError("the call is no longer wanted", non_retryable=True)
    fields, context = decode(data)
    return ToolContext(call_of(fields), json.loads(context))


async def _run_tool(served: Served, context: ToolContext) -> ToolResult | Deferred:
    """Passes a cancel on to the tool, and still waits for it: a late result is worth keeping."""
    task = asyncio.create_task(served.agent.acall(context))
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            context.cancel()
    result = task.result()
    if isinstance(result, ToolResult) and result.exception:
        if context.cancelled:
            raise asyncio.CancelledError
        activity.logger.info("The tool %s raised", context.call.name, exc_info=result.exception)
    return result
