"""Replies as the Messages API writes them, cut into the chunks in which they arrive."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

MODEL = "claude-opus-5-5"
Reply = dict[str, Any]
"""`text` and `calls`, as in a script of the scripted model."""


@dataclass(frozen=True)
class Framing:
    delta_size: int = 0
    """Characters a delta. With none, a reply is one JSON body."""
    chunk_size: int = 1024
    """With none, each event is a chunk."""
    is_padded: bool = False
    """As the live API streams: deltas of any length, spaces before the last brace, and pings."""

    def render(self, number: int, reply: Reply) -> dict[str, Any]:
        """The body, and the offsets of the bytes at which its chunks end."""
        message = message_of(number, reply)
        parts = list(self._stream(message)) if self.delta_size else [compact(message)]
        ends = list(accumulate(len(part.encode()) for part in parts))
        if self.chunk_size:
            ends = [*range(self.chunk_size, ends[-1], self.chunk_size), ends[-1]]
        return {"body": "".join(parts), "ends": ends}

    def _stream(self, message: dict[str, Any]) -> Iterator[str]:
        dice = random.Random(message["id"])
        for kind, fields in self._events(message, dice):
            padding = " " * dice.randrange(16) if self.is_padded else ""
            yield f"event: {kind}\ndata: {compact({'type': kind, **fields})[:-1]}{padding}}}\n\n"
            if self.is_padded and dice.random() < 0.01:
                yield 'event: ping\ndata: {"type": "ping"}\n\n'

    def _events(self, message: dict[str, Any], dice: random.Random) -> Iterator[tuple[str, Any]]:
        yield "message_start", {"message": {**message, "content": [], "stop_reason": None}}
        for index, block in enumerate(message["content"]):
            empty: dict[str, Any]
            if block["type"] == "text":
                kind, field, whole, empty = "text_delta", "text", block["text"], {"text": ""}
            else:
                kind, field, empty = "input_json_delta", "partial_json", {"input": {}}
                whole = compact(block["input"])
            yield "content_block_start", {"index": index, "content_block": {**block, **empty}}
            start = 0
            while start < len(whole):
                size = dice.randrange(1, 2 * self.delta_size) if self.is_padded else self.delta_size
                delta = {"type": kind, field: whole[start : start + size]}
                yield "content_block_delta", {"index": index, "delta": delta}
                start += size
            yield "content_block_stop", {"index": index}
        stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        yield "message_delta", {"delta": stop, "usage": message["usage"]}
        yield "message_stop", {}


def message_of(number: int, reply: Reply) -> dict[str, Any]:
    calls = [
        {"type": "tool_use", "id": f"toolu_{number}_{index}", **call}
        for index, call in enumerate(reply.get("calls", []))
    ]
    return {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": MODEL,
        "content": [{"type": "text", "text": reply["text"]}, *calls] if "text" in reply else calls,
        "stop_reason": "tool_use" if calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 100, "output_tokens": 20},
    }


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
