"""Prints the workloads as JSON, for both languages to read."""

import json
from typing import Any


def turns(count: int, calls: int, tools: int) -> list[Any]:
    numbers = (range(turn * calls, (turn + 1) * calls) for turn in range(count - 1))
    asks = [[call(f"tool_{n % tools}", f"item {n}") for n in turn] for turn in numbers]
    return [*({"text": "Let me look.", "calls": ask} for ask in asks), "All done."]


def call(name: str, text: str) -> dict[str, Any]:
    return {"name": name, "input": {"text": text}}


def workload(
    name: str,
    replies: list[Any],
    tools: int = 1,
    result: str = "ok",
    delta_size: int = 0,
    follows: str = "",
) -> dict[str, Any]:
    inputs = [ask["input"]["text"] for reply in replies[:-1] for ask in reply["calls"]]
    script = {"replies": replies, "delta_size": delta_size, "chunk_size": 1024}
    return {
        "name": name,
        "script": json.dumps(script),
        "requests": len(replies),
        "tools": [f"tool_{number}" for number in range(tools)],
        "result": result,
        "streams": delta_size > 0,
        "paced": name.endswith("paced"),
        "follows": follows,
        "answer": replies[-1],
        "inputs": sorted(inputs),
        "shown": {"": "", "text": replies[-1], "input": "".join(inputs)}[follows],
    }


quoted = ('A line of a "result", with some words.\n' * 60)[:2000]
source = ('print("a line of the file being written")\n' * 5000)[:200_000]
text = ["8 chars " * 10_000]
write = [{"calls": [call("tool_0", source)]}, "Written."]
workloads = [
    workload("W1", turns(3, calls=1, tools=5), tools=5, result="r" * 200),
    workload("W2", turns(100, calls=2, tools=20), tools=20, result=quoted),
    workload("W3", text, delta_size=8, follows="text"),
    workload("W3-paced", text, delta_size=8, follows="text"),
    workload("W4", write, delta_size=20),
    workload("W4-live", write, delta_size=20, follows="input"),
]
print(json.dumps(workloads))
