"""Histories that an earlier release has recorded. They are never rewritten, and must still replay.

To add one, run this file with the address of a server and a new name.
"""

import asyncio
import json
import sys
from pathlib import Path

import pytest
from temporal_support import calls, in_loop, replay, scripted, serving
from temporalio.client import WorkflowHistory
from temporalio.workflow import NondeterminismError

from toolturn import tool

FOLDER = Path(__file__).with_name("histories")


def recorded():
    return [WorkflowHistory.from_json("recorded", f.read_text()) for f in sorted(FOLDER.iterdir())]


@in_loop
async def test_recorded_histories_replay_with_no_agent():
    histories = recorded()
    assert len(histories) >= 2
    await replay(histories)


@in_loop
async def test_a_history_that_the_workflow_would_not_make_is_refused():
    history = recorded()[0]
    scheduled = (event.activity_task_scheduled_event_attributes for event in history.events)
    call = next(s for s in scheduled if s.activity_type.name == "toolturn.call")
    call.activity_type.name = "toolturn.send"
    with pytest.raises(NondeterminismError):
        await replay([history])


async def record(address, name):
    """A retry, parallel calls, a review, an approval, a timer and a continue-as-new."""

    @tool(idempotent=True, timeout_ms=600_000)
    def look() -> str:
        """Look."""
        return "$120"

    @tool(approval=lambda input: True)
    def pay() -> str:
        """Pay."""
        return "paid"

    agent, _ = scripted([{"status": 529}, calls("look", "pay"), "Paid."], look, pay)
    async with serving(address, agent, max_events=25) as (conversation, cluster):
        await conversation.approve((await conversation.run("Pay inv_42.")).pending[0])
        await conversation.result()
        await conversation.close()
        for number, history in enumerate(await cluster.histories(conversation), 1):
            events = (json.dumps(event) for event in history.to_json_dict()["events"])
            text = '{"events": [\n' + ",\n".join(events) + "\n]}\n"
            (FOLDER / f"{name}-{number}.json").write_text(text)


if __name__ == "__main__":
    asyncio.run(record(*sys.argv[1:]))
