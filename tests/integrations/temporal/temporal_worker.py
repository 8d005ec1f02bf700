"""A worker process: temporal_worker.py ADDRESS QUEUE MODEL_URL FOLDER NAME"""

import asyncio
import sys
from datetime import timedelta
from pathlib import Path

from temporal_support import connect, until
from temporalio.worker import Worker

from toolturn import Agent, ToolContext, tool
from toolturn.temporal import AgentPlugin

address, queue, url, folder, name = sys.argv[1:]
gate = asyncio.Event()


@tool
async def charge(step: int, ctx: ToolContext) -> str:
    """Charge a card. The second step waits until there is a file named `gate`."""
    with Path(folder, name).open("a") as ledger:  # noqa: ASYNC230 - one short line
        ledger.write(f"{ctx.context} {ctx.call_id} {step}\n")
    if step == 2:
        await gate.wait()
    return "charged"


async def main():
    agent = Agent(model="m", tools=[charge], base_url=url, api_key="dummy", max_retries=10)
    plugin = AgentPlugin(agent, heartbeat_timeout=timedelta(seconds=10))
    client = await connect(address)
    async with Worker(client, task_queue=queue, plugins=[plugin], max_concurrent_activities=200):
        print("ready", flush=True)
        # It ends with the test, whose end closes its input.
        orphaned = asyncio.create_task(asyncio.to_thread(sys.stdin.read))
        await until(lambda: orphaned.done() or Path(folder, "gate").exists())
        gate.set()
        await orphaned


asyncio.run(main())
