"""Every workload, as data that a player in any language reads.

`workloads.py NAME` prints one of W1 to W4-live as JSON.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from wire import Framing, Reply, compact, message_of

STREAMED = Framing(delta_size=16, chunk_size=0, is_padded=True)
QUOTED = 'A line of a "result", with some words.\n'
SOURCE = 'print("a line of the file being written")\n'
FOREIGN = "Счёт на 120 € оплачен. 請求書は支払い済みです。 Ça va 👍\n"

ROW_SCHEMA = {
    "type": "object",
    "properties": {
        "id": {"type": "integer", "minimum": 0},
        "kind": {"type": "string", "enum": ["debit", "credit"]},
        "tags": {"type": "array", "items": {"type": "string"}},
    },
    "required": ["id", "kind", "tags"],
}


@dataclass(frozen=True)
class Workload:
    """One job, and the outcome that a player must see."""

    job: str = "run"
    """`run` holds a conversation. The others work on `history`."""
    script: list[Reply] = field(default_factory=list)
    framing: Framing = STREAMED
    tool_count: int = 1
    result: str = "ok"
    """What every tool returns."""
    structured: bool = False
    """Whether `result` is JSON, which a tool returns as a value of its language."""
    image_size: int = 0
    """If there is one, a tool returns a PNG of so many bytes instead."""
    follows: str = ""
    """What a callback is handed as it arrives: `text`, or a call's `input`."""
    fresh: bool = False
    """Whether each conversation makes its own tools and agent."""
    checkpoints: bool = False
    sockets: bool = False
    history: list[Any] = field(default_factory=list)
    count: int = 0
    """The problems, changes or messages that a job on `history` ends with."""

    def data(self, image: str = "", url: str = "") -> dict[str, Any]:
        """`image` is the path of the PNG, and `url` that of a server that plays `script`."""
        inputs = [call["input"] for reply in self.script for call in reply.get("calls", [])]
        texts = [input["text"] for input in inputs]
        answer = self.script[-1]["text"] if self.script else ""
        properties: dict[str, Any] = {"text": {"type": "string"}, "limit": {"type": "integer"}}
        if has_rows := any("rows" in input for input in inputs):
            properties["rows"] = {"type": "array", "items": ROW_SCHEMA}
        replies = [] if url else [self.framing.render(*reply) for reply in enumerate(self.script)]
        return {
            "job": self.job,
            "tools": [f"tool_{number}" for number in range(self.tool_count)],
            "schema": compact({"type": "object", "properties": properties, "required": ["text"]}),
            "rows": has_rows,
            "result": self.result,
            "structured": self.structured,
            "image": image,
            "streams": self.framing.delta_size > 0,
            "follows": self.follows,
            "fresh": self.fresh,
            "url": url,
            "replies": replies,
            "history": compact(self.history),
            # The outcome. `inputs` are sorted as they stand. `sent` and `saves` are lower bounds on
            # the length of all requests together and on the number of checkpoints.
            "answer": answer,
            "inputs": texts,
            "shown": {"": "", "text": answer, "input": "".join(texts)}[self.follows],
            "sent": 0 if url else len(texts) * max(len(self.result), self.image_size),
            "saves": 2 * (len(self.script) - 1) if self.checkpoints else 0,
            "count": self.count,
        }


def repeated(text: str, length: int) -> str:
    return (text * (length // len(text) + 1))[:length]


def turns(count: int, calls: int = 1, tools: int = 5, **options: Any) -> Workload:
    """`count` requests, all but the last answered with `calls` calls."""

    def call(number: int) -> dict[str, Any]:
        return {"name": f"tool_{number % tools}", "input": {"text": f"item {number:04}"}}

    asks = ([call(turn * calls + n) for n in range(calls)] for turn in range(count - 1))
    script: list[Reply] = [{"text": "Let me look.", "calls": ask} for ask in asks]
    script.append({"text": "All done."})
    return Workload(script=script, tool_count=tools, **{"result": "r" * 200, **options})


def speech(text: str, deltas: int, framing: Framing, **options: Any) -> Workload:
    script = [{"text": repeated(text, deltas * framing.delta_size)}]
    return Workload(script=script, framing=framing, follows="text", **options)


def big_call(input: dict[str, Any], framing: Framing, **options: Any) -> Workload:
    script: list[Reply] = [{"calls": [{"name": "tool_0", "input": input}]}, {"text": "Written."}]
    return Workload(script=script, framing=framing, **options)


def rows(count: int) -> list[Any]:
    return [{"id": n, "kind": "credit", "tags": ["paid", f"batch {n}"]} for n in range(count)]


def history(turn_count: int, lose_every: int = 0) -> list[Any]:
    """Exchanges of two turns and four messages. Some may have text in place of their result."""
    messages = []
    for number in range(turn_count // 2):
        ask = message_of(number, turns(2).script[0])["content"]
        result = {"type": "tool_result", "tool_use_id": ask[-1]["id"], "content": QUOTED * 5}
        is_lost = lose_every and number % lose_every == 0
        messages += [
            {"role": "user", "content": f"What about item {number}?"},
            {"role": "assistant", "content": ask},
            {"role": "user", "content": "Go on." if is_lost else [result]},
            {"role": "assistant", "content": [{"type": "text", "text": "It is paid."}]},
        ]
    return messages


_W4 = big_call({"text": repeated(SOURCE, 200_000)}, Framing(20))

TARGETED = {
    "W1": turns(3, framing=Framing()),
    "W2": turns(100, calls=2, tools=20, result=repeated(QUOTED, 2000), framing=Framing()),
    "W3": speech("8 chars ", 10_000, Framing(8)),
    "W4": _W4,
    "W4-live": replace(_W4, follows="input"),
}
"""The workloads that the targets are set on."""

WIDE: dict[str, tuple[int, Callable[[int], Workload]]] = {
    "events": (10_000, lambda n: speech("8 chars ", n, Framing(8, chunk_size=0))),
    "padded": (10_000, lambda n: speech(QUOTED, n, Framing(8, is_padded=True))),
    "non-ascii": (10_000, lambda n: speech(FOREIGN, n, Framing(8, is_padded=True))),
    "live-input": (
        100_000,
        lambda n: big_call({"text": repeated(FOREIGN, n)}, STREAMED, follows="input"),
    ),
    "schema": (2000, lambda n: big_call({"text": "Ledger", "rows": rows(n)}, Framing())),
    "parallel": (500, lambda n: turns(2, calls=n)),
    "tools": (500, lambda n: turns(3, tools=n)),
    "new-agent": (500, lambda n: turns(3, tools=n, fresh=True)),
    "text-results": (40_000, lambda n: turns(3, calls=5, result=repeated(FOREIGN, n))),
    "json-results": (1000, lambda n: turns(3, calls=5, result=compact(rows(n)), structured=True)),
    "image": (5_000_000, lambda n: turns(2, image_size=n)),
    "turns": (2000, turns),
    "checkpoints": (200, lambda n: turns(n, checkpoints=True)),
    "socket-turns": (100, lambda n: turns(n, sockets=True)),
    "socket-text": (10_000, lambda n: speech(QUOTED, n, Framing(8, chunk_size=0), sockets=True)),
    "import": (2000, lambda n: Workload("import", history=history(n), count=2 * n)),
    "snapshot": (2000, lambda n: Workload("snapshot", history=history(n), count=2 * n)),
    "trim": (2000, lambda n: Workload("trim", history=history(n), count=4)),
    "check": (2000, lambda n: Workload("check", history=history(n, 10), count=n // 20)),
    "repair": (2000, lambda n: Workload("repair", history=history(n, 10), count=n // 20)),
}
"""Each row's large size, and its workload of any size."""

if __name__ == "__main__":
    sys.stdout.buffer.write(compact(TARGETED[sys.argv[1]].data()).encode())
