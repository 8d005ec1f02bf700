"""What every contestant gets of a workload: its replies, its tools, and a check of the outcome."""

import itertools
import json
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal

import httpx2
from pydantic import BaseModel, NonNegativeInt


class Row(BaseModel):
    id: NonNegativeInt
    kind: Literal["debit", "credit"]
    tags: list[str]


class Mock:
    def __init__(self, data: dict[str, Any]) -> None:
        """`data` is a workload of `benches/wide/workloads.py`."""
        work = self.work = SimpleNamespace(**data)
        self.headers = {"content-type": "text/event-stream" if work.streams else "application/json"}
        # With no URL, the mock answers before any name is looked up.
        self.access = {"api_key": "dummy", "base_url": work.url or "http://127.0.0.1"}
        self.result = json.loads(work.result) if work.structured else work.result
        if work.image:
            self.result = Path(work.image).read_bytes()
        self._replies = itertools.cycle([_chunks(**reply) for reply in work.replies])
        self._forget()

    def _forget(self) -> None:
        self.inputs: list[str] = []
        self.shown: list[str] = []
        self.requests = self.sent = self.saves = 0

    def respond(self, body: bytes) -> list[bytes]:
        """The next reply's chunks."""
        self.requests += 1
        self.sent += len(body)
        return next(self._replies)

    def http_client(self, is_async: bool) -> Any:
        """The same under httpx2, or none if the workload has a server."""

        def handle(request: httpx2.Request) -> httpx2.Response:
            stream = _Stream(self.respond(request.content))
            return httpx2.Response(200, headers=self.headers, stream=stream)

        client = httpx2.AsyncClient if is_async else httpx2.Client
        transport = httpx2.MockTransport(handle)
        return None if self.work.url else client(transport=transport, trust_env=False)

    def tools(
        self, is_async: bool, wrap: Callable[[Any], Any] = lambda result: result
    ) -> list[Callable[..., Any]]:
        """`wrap` gives a result the form that the contestant takes."""

        def run(text: str) -> Any:
            self.inputs.append(text)
            return wrap(self.result)

        return [self._tool(name, is_async, run) for name in self.work.tools]

    def _tool(self, name: str, is_async: bool, run: Callable[[str], Any]) -> Callable[..., Any]:
        def plain(text: str, limit: int = 10) -> Any:
            return run(text)

        async def plain_async(text: str, limit: int = 10) -> Any:
            return run(text)

        def with_rows(text: str, rows: list[Row]) -> Any:
            return run(text)

        async def with_rows_async(text: str, rows: list[Row]) -> Any:
            return run(text)

        function = [[plain, plain_async], [with_rows, with_rows_async]][self.work.rows][is_async]
        function.__name__ = function.__qualname__ = name
        function.__doc__ = f"Look something up in {name}. Use when the user asks about it."
        return function

    def verify(self, answer: str | None) -> None:
        """Checks one conversation's outcome, and forgets it."""
        work = self.work
        assert answer == work.answer, "wrong answer"
        assert self.requests == len(work.replies), "wrong number of requests"
        assert self.sent >= work.sent, "results were not sent"
        assert self.saves >= work.saves, "checkpoints were left out"
        assert sorted(self.inputs) == work.inputs, "wrong calls"
        assert "".join(self.shown) == work.shown, "wrong text in the callback"
        self._forget()


def _chunks(body: str, ends: list[int]) -> list[bytes]:
    encoded = body.encode()
    return [encoded[start:end] for start, end in itertools.pairwise([0, *ends])]


class _Stream(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    def __init__(self, chunks: list[bytes]) -> None:
        self._chunks = chunks

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._chunks)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for chunk in self._chunks:
            yield chunk
