"""A model that plays a script, for testing agents with no network and no key."""

from __future__ import annotations

import json
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any

from ._json import dump_wire
from ._native import Script
from ._transport import Request, Response

__all__ = ["ScriptedModel"]

_DROPPED = "the scripted model dropped the connection"
_STALLED = "the scripted model stalled"
_LONGEST_STALL = 600.0


class ScriptedModel:
    """A transport that answers each request with the next reply of a script.

    A request that breaks a history rule gets the API's 400. `docs/testing.md` describes the
    replies, the faults and the options.
    """

    def __init__(
        self, replies: Sequence[str | Mapping[str, Any]] | Mapping[str, Any], **options: Any
    ) -> None:
        """`replies` is a list, or a whole script with its options."""
        script = replies if isinstance(replies, Mapping) else {"replies": replies}
        self._script = Script(dump_wire({**script, **options}))

    @property
    def requests(self) -> list[dict[str, Any]]:
        """The body of each request so far, refused ones too."""
        return [json.loads(body) for body in self.raw_requests]

    @property
    def raw_requests(self) -> list[str]:
        """The same, as the exact text."""
        return self._script.requests()

    def respond(self, body: bytes, timeout: float | None = None) -> Response:
        """Answers a request. Reading raises at a `drop`, and after `timeout` at a `stall`."""
        status, headers, chunks, ending = self._script.respond(body)

        def faulty() -> Iterator[bytes]:
            yield from chunks
            if ending == "stall":
                time.sleep(timeout or _LONGEST_STALL)
                raise TimeoutError(_STALLED)
            raise ConnectionError(_DROPPED)

        return Response(status, dict(headers), chunks if ending == "complete" else faulty())

    def __call__(self, request: Request) -> Response:
        return self.respond(request.body, request.timeout)

    async def asend(self, request: Request) -> Response:
        """Serves `arun` and `astream`."""
        import asyncio

        status, headers, chunks, ending = self._script.respond(request.body)

        async def faulty() -> AsyncIterator[bytes]:
            for chunk in chunks:
                yield chunk
            if ending == "stall":
                await asyncio.sleep(request.timeout or _LONGEST_STALL)
                raise TimeoutError(_STALLED)
            raise ConnectionError(_DROPPED)

        return Response(status, dict(headers), chunks if ending == "complete" else faulty())

    def __repr__(self) -> str:
        return f"<ScriptedModel requests={len(self.raw_requests)}>"
