import asyncio
import functools
import json
import os
import subprocess
import zlib
from contextlib import asynccontextmanager, contextmanager
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

from temporalio.client import Client
from temporalio.worker import Replayer, Worker

from toolturn import Agent
from toolturn.temporal import AgentPlugin, DurableConversation
from toolturn.testing import ScriptedModel

ROOT = Path(__file__).parents[3]
INTERRUPTED = "error: Interrupted"
PATIENCE = 240
"""Seconds after which a test that waits for something fails."""


def in_loop(test):
    """Runs an async test."""
    return functools.wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


async def until(condition):
    async def watch():
        while not condition():  # noqa: ASYNC110 - other processes and threads make it true
            await asyncio.sleep(0.05)

    await asyncio.wait_for(watch(), PATIENCE)


def connect(address, **options):
    return Client.connect(address, identity="test", **options)


def calls(*names, **input):
    return {"calls": [{"name": name, "input": input} for name in names]}


def scripted(replies, *tools, **options):
    model = ScriptedModel(replies)
    return Agent(model="m", tools=tools, transport=model, **options), model


def results(messages):
    """Each result's content in order, after `error: ` if it is one."""
    blocks = [b for m in messages if isinstance(m["content"], list) for b in m["content"]]
    return [
        f"error: {block['content']}" if block.get("is_error") else block.get("content")
        for block in blocks
        if block["type"] == "tool_result"
    ]


class Cluster:
    """A task queue of its own on the server."""

    def __init__(self, client):
        self.client, self.queue = client, uuid4().hex

    def worker(self, agent, cache=1000, interceptors=(), **options):
        # Only the test that kills a worker may find one lost.
        plugin = AgentPlugin(agent, heartbeat_timeout=timedelta(seconds=PATIENCE), **options)
        return Worker(
            self.client,
            task_queue=self.queue,
            plugins=[plugin],
            max_cached_workflows=cache,
            interceptors=interceptors,
        )

    def conversation(self, **options):
        return DurableConversation(self.client, uuid4().hex, task_queue=self.queue, **options)

    async def histories(self, conversation):
        """The history of each run of its workflow, oldest first."""
        found, run_id = [], None
        while run_id != "":
            handle = self.client.get_workflow_handle(conversation.id, run_id=run_id)
            found.insert(0, await handle.fetch_history())
            start = found[0].events[0].workflow_execution_started_event_attributes
            run_id = start.continued_execution_run_id
        return found


@asynccontextmanager
async def serving(address, agent, **options):
    """A new conversation, and the cluster whose one worker serves it."""
    cluster = Cluster(await connect(address))
    async with cluster.worker(agent, **options):
        yield cluster.conversation(), cluster


async def replay(histories):
    replayer = Replayer(workflows=[], plugins=[AgentPlugin()])
    for history in histories:
        # The SDK would wait for ever on a run that has only its first event.
        if len(history.events) > 1:
            await replayer.replay_workflow(history)


def payloads(message):
    """The data of every payload in an event."""
    if message.DESCRIPTOR.name == "Payload":
        yield message.data
    for field, value in message.ListFields():
        if field.message_type:
            is_map = field.message_type.GetOptions().map_entry
            for item in value.values() if is_map else value if field.is_repeated else [value]:
                if hasattr(item, "ListFields"):
                    yield from payloads(item)


def plain_text(histories):
    """All that the histories hold, with parcels, pages and setups decompressed."""
    events = [event for history in histories for event in history.events]
    found = [event.SerializeToString() for event in events]
    for data in (data for event in events for data in payloads(event)):
        for header in 0, 8, 20:
            try:
                found.append(zlib.decompress(data[header:]))
            except zlib.error:
                continue
    return b"\n".join(found)


@contextmanager
def scripted_server(folder, replies, **options):
    """The URL of the scripted model, on loopback."""
    script = folder / "script.json"
    script.write_text(json.dumps({"replies": replies, **options}))
    command = [os.environ["TOOLTURN_SCRIPTED_SERVER"], script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        yield server.stdout.readline().decode().strip()
