"""Holds a large conversation for the moment in which its workflow continues as new.

The ending run cannot hold it: its history has no room for a second copy, and once it has ended,
each query would replay it from the start.
"""

from __future__ import annotations

import asyncio
from contextlib import suppress
from datetime import timedelta

from temporalio import workflow

from . import _names

_UNCLAIMED = timedelta(days=30)


@workflow.defn(name=_names.COURIER, sandboxed=False)
class CourierWorkflow:
    def __init__(self) -> None:
        self._pieces: dict[str, bytes] = {}
        self._is_released = False

    @workflow.run
    async def run(self) -> None:
        with suppress(asyncio.TimeoutError):
            await workflow.wait_condition(lambda: self._is_released, timeout=_UNCLAIMED)

    @workflow.update(name=_names.PIECE)
    def put(self, name: str, piece: bytes, left: int) -> None:
        self._pieces[name] = piece

    @workflow.query(name=_names.READ)
    def get(self, name: str) -> bytes:
        return self._pieces[name]

    @workflow.signal(name=_names.RELEASE)
    def release(self) -> None:
        self._is_released = True
