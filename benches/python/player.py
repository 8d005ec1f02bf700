"""player.py CONTESTANT: plays the workloads that `benches/wide/main.py` asks for."""

import asyncio
import gc
import json
import sys
from collections.abc import Callable
from functools import lru_cache
from inspect import isawaitable
from pathlib import Path
from time import process_time
from typing import Any

from contestants import CONTESTANTS, MODEL
from mock_api import Mock

import toolturn

Job = Callable[[], Any]
Verify = Callable[[Any], None]


def time_jobs(loop: asyncio.AbstractEventLoop, budget_ms: float, verify: Verify, job: Job) -> float:
    """CPU milliseconds a job, over one round. The check of each outcome is not timed."""

    async def repeat() -> float:
        spent, count = 0.0, 0
        while spent < budget_ms:
            start = process_time()
            outcome = await outcome if isawaitable(outcome := job()) else outcome
            spent, count = spent + 1000 * (process_time() - start), count + 1
            verify(outcome)
        return spent / count

    return loop.run_until_complete(repeat())


def on_history(work: Any) -> tuple[Verify, Job]:
    agent, messages = toolturn.Agent(model=MODEL), json.loads(work.history)
    conversation = agent.conversation(messages)
    snapshot = conversation.snapshot()

    def trim() -> toolturn.Conversation:
        restored = agent.restore(snapshot)
        restored.trim(1)
        return restored

    def verify(outcome: Any) -> None:
        items = outcome if isinstance(outcome, list) else outcome.messages()
        assert len(items) == work.count, "wrong count"

    jobs: dict[str, Job] = {
        "import": lambda: agent.conversation(messages),
        "snapshot": lambda: agent.restore(conversation.snapshot()),
        "trim": trim,
        "check": lambda: toolturn.check(messages),
        "repair": lambda: toolturn.repair(messages).changes,
    }
    return verify, jobs[work.job]


@lru_cache(maxsize=1)
def prepare(contestant: str, path: str) -> tuple[Verify, Job]:
    mock, set_up = Mock(json.loads(Path(path).read_bytes())), CONTESTANTS[contestant]
    if mock.work.job != "run":
        return on_history(mock.work)
    converse = set_up(mock)
    # Otherwise a round's time depends on whether a collection of every imported module falls in it.
    gc.collect()
    gc.freeze()
    return mock.verify, (lambda: set_up(mock)()) if mock.work.fresh else converse


if __name__ == "__main__":
    loop = asyncio.new_event_loop()
    for line in sys.stdin:
        budget_ms, path = line.strip().split(" ", 1)
        print(time_jobs(loop, float(budget_ms), *prepare(sys.argv[1], path)), flush=True)
    loop.run_until_complete(loop.shutdown_asyncgens())
