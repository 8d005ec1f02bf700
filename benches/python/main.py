"""Times the contestants side by side, and prints CPU time and ratios as Markdown."""

import asyncio
import gc
import inspect
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial

from contestants import CONTESTANTS, Converse
from workloads import Workload, workloads

ROUNDS = 5
SECONDS_A_ROUND = 0.1
TARGETS = {"W1": 6, "W2": 10, "W3": 30, "W4": 200, "Import": 20}
IMPORTS = {
    "toolturn run, transport": "from toolturn import Agent, tool",
    "tool_runner": "from anthropic import Anthropic, beta_tool",
    "pydantic-ai": "import pydantic_ai, pydantic_ai.models.anthropic",
    "bare orjson loop": "import orjson",
}
RATIOS = [
    ("tool_runner", "toolturn run, transport"),
    ("tool_runner", "toolturn run, httpx2"),
    ("tool_runner", "toolturn run, httpx2, conversation"),
    ("tool_runner, async", "toolturn arun, transport"),
    ("tool_runner, async", "toolturn arun, httpx2"),
    ("pydantic-ai", "toolturn arun, httpx2"),
    ("bare orjson loop", "toolturn run, transport"),
]


def time_conversations(work: Workload, converse: Converse) -> float:
    """CPU seconds a conversation, over one round. The check of each outcome is not timed."""
    spent, count = 0.0, 0
    is_async = inspect.iscoroutinefunction(converse)

    async def repeat() -> None:
        nonlocal spent, count
        while spent < SECONDS_A_ROUND:
            start = time.process_time()
            answer = await converse() if is_async else converse()
            spent, count = spent + time.process_time() - start, count + 1
            work.verify(answer)

    gc.collect()
    asyncio.run(repeat())
    return spent / count


def time_import(statement: str) -> float:
    program = f"from time import process_time as t; a = t(); {statement}; print(t() - a)"
    return float(subprocess.check_output([sys.executable, "-c", program]))


def race(timers: Mapping[str, Callable[[], float]]) -> dict[str, float]:
    """Each contestant's best round in milliseconds. They take turns, so noise falls on all."""
    rounds = [{name: timer() for name, timer in timers.items()} for _ in range(ROUNDS)]
    return {name: 1000 * min(times[name] for times in rounds) for name in timers}


def print_table(title: str, columns: list[str], rows: Mapping[str, list[str]]) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n| --- |{' --: |' * len(columns)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


def figure(value: float | None, unit: str = "") -> str:
    if value is None:
        return ""
    return (f"{value:,.0f}" if value >= 100 else f"{value:.3g}") + unit


def main(wanted: list[str]) -> None:
    times = {}
    for work in workloads():
        if work.name in wanted or not wanted:
            ready = {name: set_up(work) for name, set_up in CONTESTANTS.items()}
            timers = {n: partial(time_conversations, work, c) for n, c in ready.items() if c}
            times[work.name] = race(timers)
    if "Import" in wanted or not wanted:
        times["Import"] = race({name: partial(time_import, s) for name, s in IMPORTS.items()})

    rows = {name: [figure(ms.get(name)) for ms in times.values()] for name in CONTESTANTS}
    print_table("CPU ms", list(times), rows)
    rows = {"Target against tool_runner": [figure(TARGETS.get(name), "x") for name in times]}
    for peer, own in RATIOS:
        ratios = (ms[peer] / ms[own] if {peer, own} <= set(ms) else None for ms in times.values())
        rows[f"{peer} / {own}"] = [figure(ratio, "x") for ratio in ratios]
    print_table("Ratio", list(times), rows)


if __name__ == "__main__":
    main(sys.argv[1:])
