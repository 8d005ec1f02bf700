"""Moves data of any size in and out of a workflow, for activities and clients."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from uuid import uuid4

from temporalio.client import (
    Client,
    WorkflowUpdateFailedError,
    WorkflowUpdateRPCTimeoutOrCancelledError,
)
from temporalio.service import RPCError, RPCStatusCode

from .._errors import OutOfSpaceError
from . import _names
from ._encoding import MAX_PARCEL_BYTES, Reader, encode, wrap

_T = TypeVar("_T")

_PAUSE_SECONDS = 0.5
_PASSING = {
    RPCStatusCode.ABORTED,
    RPCStatusCode.CANCELLED,
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.FAILED_PRECONDITION,  # No worker is polling.
    RPCStatusCode.RESOURCE_EXHAUSTED,
    RPCStatusCode.UNAVAILABLE,
}


class Link:
    """A link to one run of a workflow, or with no `run_id` to the latest."""

    def __init__(self, client: Client, id: str, run_id: str | None = None) -> None:
        self._handle = client.get_workflow_handle(id, run_id=run_id)

    async def query(self, *args: object) -> bytes:
        """Asks again for as long as the answer is `None`."""
        while True:
            data: bytes | None = await _patiently(
                lambda: self._handle.query(_names.READ, args=args)
            )
            if data is not None:
                return data
            await asyncio.sleep(_PAUSE_SECONDS)

    async def read(self, name: str, guess: bytes = b"") -> bytes | None:
        """What the workflow has by that name. If it begins with `guess`, only the rest moves."""
        reader = Reader(guess)
        while not reader.is_whole:
            if not (page := await self.query(name, *reader.position)):
                return None
            reader.add(page)
        return reader.data

    async def update(self, name: str, *args: object) -> Any:
        # With the same id, a repeat counts once.
        id = uuid4().hex
        return await _patiently(lambda: self._update(name, args, id))

    async def _update(self, name: str, args: tuple[object, ...], id: str) -> Any:
        return await self._handle.execute_update(name, args=args, id=id)

    async def parcel(self, value: object) -> bytes:
        """A parcel for the workflow. What does not fit in one payload is sent ahead."""
        data = encode(value)
        if len(data) > MAX_PARCEL_BYTES:
            raise OutOfSpaceError(f"it is over the limit of {MAX_PARCEL_BYTES >> 20} MiB")
        pieces, parcel = await asyncio.to_thread(wrap, data, uuid4().bytes)
        left = sum(map(len, pieces.values()))
        for name, piece in pieces.items():
            try:
                await self.update(_names.PIECE, name, piece, left)
            except WorkflowUpdateFailedError as error:
                raise OutOfSpaceError(str(error.cause)) from None
            left -= len(piece)
        return parcel


async def _patiently(ask: Callable[[], Awaitable[_T]]) -> _T:
    """Waits out a restart of the server or of the workers."""
    while True:
        try:
            return await ask()
        except WorkflowUpdateRPCTimeoutOrCancelledError as error:
            if isinstance(error.__cause__, asyncio.CancelledError):
                raise error.__cause__ from None
        except RPCError as error:
            if error.status not in _PASSING:
                raise
        await asyncio.sleep(_PAUSE_SECONDS)
