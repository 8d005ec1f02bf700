"""Times the contestants side by side, and prints CPU time and ratios as Markdown."""

import asyncio
import subprocess
import sys
from functools import partial

from contestants import CONTESTANTS
from mock_api import Mock
from player import time_jobs
from race import figure, print_table, race
from workloads import TARGETED

ROUNDS, ROUND_MS = 7, 100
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


def time_import(statement: str) -> float:
    program = f"from time import process_time as t; a = t(); {statement}; print(t() - a)"
    # With -E, no variable can keep the first round from caching bytecode.
    return 1000 * float(subprocess.check_output([sys.executable, "-E", "-c", program]))


def main(wanted: list[str]) -> None:
    times, loop = {}, asyncio.new_event_loop()
    for name, work in TARGETED.items():
        if name in wanted or not wanted:
            mock = Mock(work.data())
            jobs = {contestant: set_up(mock) for contestant, set_up in CONTESTANTS.items()}
            timer = partial(time_jobs, loop, ROUND_MS, mock.verify)
            times[name] = race({n: partial(timer, job) for n, job in jobs.items() if job}, ROUNDS)
    if "Import" in wanted or not wanted:
        times["Import"] = race({n: partial(time_import, s) for n, s in IMPORTS.items()}, ROUNDS)

    rows = {name: [figure(ms.get(name)) for ms in times.values()] for name in CONTESTANTS}
    print_table("CPU ms", list(times), rows)
    rows = {"Target against tool_runner": [figure(TARGETS.get(name), "x") for name in times]}
    for peer, own in RATIOS:
        ratios = (ms[peer] / ms[own] if {peer, own} <= set(ms) else None for ms in times.values())
        rows[f"{peer} / {own}"] = [figure(ratio, "x") for ratio in ratios]
    print_table("Ratio", list(times), rows)


if __name__ == "__main__":
    main(sys.argv[1:])
