"""Conversations, replies and results that are larger than a payload."""

import asyncio
import base64
import json
import random
import re
from itertools import count

from temporal_support import calls, in_loop, payloads, replay, results, scripted, serving, until
from temporalio import activity
from temporalio.worker import ActivityInboundInterceptor, Interceptor

from toolturn import Agent, Document, check, tool
from toolturn.testing import ScriptedModel

PAYLOAD_WARNING = 512 << 10
PAYLOAD_LIMIT = 2 << 20


def noise(seed, size):
    """Text that compresses as badly as any that a conversation holds."""
    return base64.b64encode(random.Random(seed).randbytes(size * 3 // 4)).decode()


def size_of(history):
    return sum(event.ByteSize() for event in history.events)


def largest_payload(histories):
    return max(len(data) for h in histories for event in h.events for data in payloads(event))


def handed_over(history):
    """The bytes that a run has fetched from the one before."""
    fetches = {
        event.event_id
        for event in history.events
        if event.activity_task_scheduled_event_attributes.activity_type.name == "toolturn.fetch"
    }
    ends = (event.activity_task_completed_event_attributes for event in history.events)
    return sum(end.result.ByteSize() for end in ends if end.scheduled_event_id in fetches)


class Extending:
    """A model that checks each request against the last, which is quicker than reading it all."""

    def __init__(self, replies):
        self.model, self.last, self.sent = ScriptedModel(replies, record=False), b"", []

    def __call__(self, request):
        assert request.body.startswith(self.last.removesuffix(b"]}"))
        self.last = request.body
        self.sent.append(len(request.body))
        return self.model.respond(
            b'{"model":"m","stream":true,"messages":[{"role":"user","content":"?"}]}'
        )


@in_loop
async def test_200_turns_and_6_mb(address):
    numbers = count()

    @tool
    async def read() -> str:
        """Read the next page."""
        return noise(next(numbers), 30_000)

    model = Extending([{**calls("read"), "repeat": 199}, "The end."])
    agent = Agent(model="m", tools=[read], transport=model, max_turns=200, max_retries=0)
    async with serving(address, agent) as (conversation, cluster):
        assert (await conversation.run("Read it all.")).text == "The end."
        snapshot = await conversation.snapshot()
        await conversation.close()
        histories = await cluster.histories(conversation)
    await replay(histories)

    messages = json.loads(model.last)["messages"]
    assert (len(model.sent), check(messages)) == (200, [])
    assert results(messages) == [noise(number, 30_000) for number in range(199)]
    assert agent.restore(snapshot).messages()[:-1] == messages

    sizes = [size_of(history) for history in histories]
    assert len(model.last) > 4 << 20
    assert handed_over(histories[1]) > PAYLOAD_LIMIT
    assert sum(sizes) < 2 * len(model.last)
    assert largest_payload(histories) < PAYLOAD_WARNING
    print(
        f"last request {len(model.last):,} bytes; all requests {sum(model.sent):,}; "
        f"histories {sizes} bytes, {[len(history.events) for history in histories]} events; "
        f"largest payload {largest_payload(histories):,}"
    )


@in_loop
async def test_a_prompt_a_reply_and_a_result_over_the_payload_limit(address):
    prompt, text, answer = (noise(seed, 2_800_000) for seed in range(3))

    @tool(max_result_bytes=len(text))
    def echo(text: str) -> Document:
        """Print."""
        return Document(text.encode(), "text/plain")

    options = {"delta_size": 0, "check": False, "record": False}
    model = ScriptedModel([calls("echo", text=text), answer], **options)
    agent = Agent(model="m", tools=[echo], transport=model, stream=False)
    async with serving(address, agent) as (conversation, cluster):
        assert (await conversation.run(prompt)).text == answer
        messages = await conversation.messages()
        assert largest_payload(await cluster.histories(conversation)) < PAYLOAD_WARNING
    assert prompt in json.dumps(messages[0])
    assert results(messages)[0][0]["source"]["data"] == text


@in_loop
async def test_a_result_that_history_cannot_hold_is_an_error_result(address):
    @tool
    def dump(megabytes: int) -> Document:
        """Dump."""
        return Document(random.Random(0).randbytes(megabytes << 20))

    replies = [calls("dump", megabytes=45), calls("dump", megabytes=65), "Too large."]
    agent, model = scripted(replies, dump)
    async with serving(address, agent) as (conversation, _):
        assert (await conversation.run("Dump")).text == "Too large."
    no_room, over_the_limit = results(model.requests[-1]["messages"])
    assert "cannot be sent: the workflow's history has no room" in no_room
    assert "cannot be sent: it is over the limit of 64 MiB" in over_the_limit


@in_loop
async def test_inputs_during_a_handover_arrive_once(address):
    couriers, go_on = [], asyncio.Event()

    class SlowHandover(ActivityInboundInterceptor, Interceptor):
        def intercept_activity(self, next):
            return SlowHandover(next)

        async def execute_activity(self, input):
            result = await super().execute_activity(input)
            if activity.info().activity_type == "toolturn.stow":
                couriers.append(re.search(rb"toolturn-courier-[-\w]+", result)[0].decode())
                await go_on.wait()
            return result

    agent, _ = scripted([{"text": "Noted.", "repeat": "forever"}])
    options = {"max_events": 1, "interceptors": [SlowHandover(None)]}
    async with serving(address, agent, **options) as (conversation, cluster):
        await conversation.say("long " * 100_000)
        await until(lambda: couriers)
        handle = cluster.client.get_workflow_handle(conversation.id)
        await handle.signal("say", "by signal")
        update = asyncio.create_task(conversation.say("by update"))
        accepted = 0
        async for event in handle.fetch_history_events(wait_new_event=True):
            accepted += event.HasField("workflow_execution_update_accepted_event_attributes")
            if accepted == 2:
                break
        go_on.set()
        await update
        await conversation.result()
        said = json.dumps(await conversation.messages())
        await cluster.client.get_workflow_handle(couriers[0]).result()
        await replay(await cluster.histories(conversation))
    assert [said.count(text) for text in ("long ", "by signal", "by update")] == [100_000, 1, 1]
