"""The workloads, and the in-process mock that serves them to every contestant."""

import itertools
import json
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import httpx2

from toolturn.testing import ScriptedModel

MODEL = "claude-opus-5-5"
PROMPT = "Do the job."


@dataclass
class Workload:
    name: str
    replies: list[Any]
    tool_count: int
    result: str = "ok"
    delta_size: int | None = None
    """Replies are streamed if there is one."""
    follows: str | None = None
    """What a callback is handed as it arrives: `text`, or a call's `input`."""
    inputs: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.streams = self.delta_size is not None
        model = ScriptedModel(self.replies, delta_size=self.delta_size or 0, chunk_size=1024)
        messages = [{"role": "user", "content": PROMPT}]
        request = {"model": MODEL, "max_tokens": 1, "stream": self.streams, "messages": messages}
        bodies = [model.respond(json.dumps(request).encode()).body for _ in self.replies]
        self._bodies = itertools.cycle(bodies)
        self.headers = {"content-type": "text/event-stream" if self.streams else "application/json"}
        self.requests = self.sent_bytes = 0
        self._expected = [c["input"]["text"] for r in self.replies[:-1] for c in r["calls"]]

    def respond(self, body: bytes) -> list[bytes]:
        """The mock: the next reply's chunks, made beforehand."""
        self.requests += 1
        self.sent_bytes += len(body)
        return next(self._bodies)

    def http_client(self, is_async: bool) -> Any:
        """The same mock, under httpx2."""

        def handle(request: httpx2.Request) -> httpx2.Response:
            stream = _Chunks(self.respond(request.content))
            return httpx2.Response(200, headers=self.headers, stream=stream)

        client = httpx2.AsyncClient if is_async else httpx2.Client
        return client(transport=httpx2.MockTransport(handle), trust_env=False)

    def tools(self, is_async: bool) -> list[Callable[..., Any]]:
        return [self._tool(f"tool_{number}", is_async) for number in range(self.tool_count)]

    def _tool(self, name: str, is_async: bool) -> Callable[..., Any]:
        def plain(text: str, limit: int = 10) -> str:
            self.inputs.append(text)
            return self.result

        async def asynchronous(text: str, limit: int = 10) -> str:
            return plain(text, limit)

        function = asynchronous if is_async else plain
        function.__name__ = function.__qualname__ = name
        function.__doc__ = f"Look something up in {name}. Use when the user asks about it."
        return function

    def verify(self, answer: str | None) -> None:
        """Checks one conversation's outcome, and forgets it."""
        followed = {None: "", "text": self.replies[-1], "input": "".join(self._expected)}
        assert answer == self.replies[-1], "wrong answer"
        assert self.requests == len(self.replies), "wrong number of requests"
        assert sorted(self.inputs) == sorted(self._expected), "wrong calls"
        assert "".join(self.shown) == followed[self.follows], "wrong text in the callback"
        self.inputs.clear()
        self.shown.clear()
        self.requests = 0


class _Chunks(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    def __init__(self, chunks: list[bytes]) -> None:
        self._chunks = chunks

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._chunks)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for chunk in self._chunks:
            yield chunk


def _turns(count: int, calls: int, tools: int) -> list[Any]:
    def call(number: int) -> dict[str, Any]:
        return {"name": f"tool_{number % tools}", "input": {"text": f"item {number}"}}

    turns = ([call(turn * calls + n) for n in range(calls)] for turn in range(count - 1))
    return [*({"text": "Let me look.", "calls": turn} for turn in turns), "All done."]


def workloads() -> list[Workload]:
    quoted = ('A line of a "result", with some words.\n' * 60)[:2000]
    source = ('print("a line of the file being written")\n' * 5000)[:200_000]
    write = [{"calls": [{"name": "tool_0", "input": {"text": source}}]}, "Written."]
    return [
        Workload("W1", _turns(3, calls=1, tools=5), 5, "r" * 200),
        Workload("W2", _turns(100, calls=2, tools=20), 20, quoted),
        Workload("W3", ["8 chars " * 10_000], 1, delta_size=8, follows="text"),
        Workload("W4", write, 1, delta_size=20),
        Workload("W4-live", write, 1, delta_size=20, follows="input"),
    ]
