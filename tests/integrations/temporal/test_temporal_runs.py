"""A durable conversation behaves as one that an `Agent` runs."""

import asyncio

import pytest
from temporal_support import (
    INTERRUPTED,
    Cluster,
    calls,
    connect,
    in_loop,
    plain_text,
    replay,
    results,
    scripted,
    serving,
    until,
)
from temporalio.client import WorkflowFailureError
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.exceptions import CancelledError

from toolturn import (
    Agent,
    ContentError,
    Deferred,
    Image,
    OptionError,
    Response,
    SnapshotError,
    StateError,
    Stopped,
    ToolContext,
    tool,
)
from toolturn.temporal import AgentPlugin
from toolturn.testing import ScriptedModel


@tool
def whoami(ctx: ToolContext) -> dict:
    """Name the user."""
    return ctx.context


@tool
async def picture() -> Image:
    """Draw."""
    return Image(b"\x89PNG\r\n\x1a\n\xff", "image/png")


@tool
def broken() -> str:
    """Fail."""
    raise KeyError("é\ud800")


def waiting_tool(**flags):
    """A tool that runs until it is released or cancelled, and the ids of its calls."""
    started, release = [], asyncio.Event()

    @tool(**flags)
    async def slow(ctx: ToolContext) -> str:
        """Take a while."""
        started.append(ctx.call_id)
        await release.wait()
        return "finished"

    return slow, started, release


async def stop_of(run):
    with pytest.raises(Stopped) as stopped:
        await run
    return stopped.value.result


@pytest.mark.parametrize("dialect", ["anthropic", "openai-chat"])
@in_loop
async def test_it_sends_what_the_agent_sends(address, dialect):
    def make():
        replies = [calls("whoami", "picture", "broken", "unknown"), "One.", '{"n": 2}']
        model = ScriptedModel(replies, dialect=dialect)
        tools = [whoami, picture, broken]
        return Agent(model="m", dialect=dialect, tools=tools, transport=model), model

    local, expected = make()
    first = await local.arun("Hi", context={"user": "ada"})
    await local.arun(["More", await picture()], conversation=first.conversation)

    agent, model = make()
    # With no cache, every step replays the workflow from its start.
    async with serving(address, agent, cache=0) as (conversation, _):
        result = await conversation.run("Hi", context={"user": "ada"})
        await result.conversation.run(["More", await picture()])
        assert await conversation.messages() == first.conversation.messages()
    assert result.to_dict() == first.to_dict()
    assert model.raw_requests == expected.raw_requests


@in_loop
async def test_approval_and_deferred_results(address):
    paid = []

    @tool(approval=lambda input, ctx: input["amount"] > ctx.context["limit"])
    def pay(amount: int) -> str:
        """Pay."""
        paid.append(amount)
        return "paid"

    @tool(approval=lambda input: 1 / 0)
    def ask() -> Deferred:
        """Ask a person."""
        return Deferred()

    payments = [{"name": "pay", "input": {"amount": amount}} for amount in (5, 500, 600)]
    agent, model = scripted([{"calls": [*payments, {"name": "ask"}]}, "Done."], pay, ask)
    async with serving(address, agent, max_events=10) as (conversation, cluster):
        held = await conversation.run("Pay", context={"limit": 100})
        assert (held.stop, paid) == ("needs_approval", [5])
        with pytest.raises(StateError) as refused:
            await conversation.approve("no_such_call")
        assert refused.value.code == "unknown_call"

        await conversation.approve(held.pending[0])
        handle = cluster.client.get_workflow_handle(conversation.id)
        await handle.signal("deny", args=[held.pending[1].id, "Too much."])
        await handle.signal("approve", held.pending[2].id)
        assert (await conversation.result()).stop == "needs_results"
        await conversation.answer(held.pending[2], {"ok": True})
        assert (await conversation.result()).text == "Done."
        assert len(await cluster.histories(conversation)) > 2
    sent = results(model.requests[-1]["messages"])
    assert (paid, sent[:2], sent[3]) == ([5, 500], ["paid", "paid"], '{"ok":true}')
    assert "Too much." in sent[2]


@in_loop
async def test_steering_and_cancelling(address):
    slow, started, release = waiting_tool()
    agent, model = scripted([calls("slow"), calls("slow"), "Done."], slow, abort_grace_ms=600_000)
    async with serving(address, agent) as (conversation, cluster):
        run = asyncio.create_task(conversation.run("Go"))
        await until(lambda: started)
        run.cancel()
        with pytest.raises(asyncio.CancelledError):
            await run
        await conversation.cancel()
        assert (await stop_of(conversation.result())).stop == "cancelled"

        run = asyncio.create_task(conversation.resume())
        await until(lambda: len(started) == 2)
        await conversation.say("In French")
        release.set()
        assert (await run).text == "Done."
        await replay(await cluster.histories(conversation))
    interrupted, finished = results(model.requests[-1]["messages"])
    assert (INTERRUPTED in interrupted, finished) == (True, "finished")
    assert "In French" in model.raw_requests[-1]


@in_loop
async def test_a_timeout_signals_a_plain_function(address):
    @tool(timeout_ms=1500)
    def stuck(ctx: ToolContext) -> str:
        """Hang."""
        ctx.wait()
        raise RuntimeError("stopped")

    agent, model = scripted([calls("stuck"), "Sorry."], stuck, abort_grace_ms=600_000)
    async with serving(address, agent) as (conversation, _):
        assert (await conversation.run("Go")).text == "Sorry."
    assert results(model.requests[-1]["messages"])[0].startswith("error: Timed out")


@in_loop
async def test_only_the_core_retries_a_request(address):
    faults = [{"status": 529}, {"text": "Half", "fault": "drop"}, {"text": "Hm", "fault": "stall"}]
    agent, model = scripted(
        [*faults, {"text": "Here.", "repeat": "forever"}], max_retries=2, idle_timeout_ms=2000
    )
    async with serving(address, agent) as (conversation, _):
        failed = await stop_of(conversation.run("Hi"))
        assert (failed.error.kind, len(model.requests)) == ("transport", 3)
        assert (await conversation.resume()).text == "Here."


@in_loop
async def test_only_an_idempotent_tool_outlives_its_worker(address):
    once, once_started, _ = waiting_tool(name="once")
    again, again_started, release = waiting_tool(name="again", idempotent=True)
    agent, model = scripted([calls("once", "again"), "Done."], once, again)
    cluster = Cluster(await connect(address))
    conversation = cluster.conversation()
    async with cluster.worker(agent, cache=0):
        await conversation.say("Go")
        await until(lambda: once_started and again_started)
    release.set()
    async with cluster.worker(agent):
        assert (await conversation.result()).text == "Done."
    interrupted, finished = results(model.requests[-1]["messages"])
    assert (INTERRUPTED in interrupted, finished) == (True, "finished")
    assert (len(once_started), again_started) == (1, again_started[:1] * 2)


@in_loop
async def test_a_deploy_takes_effect_with_the_next_run(address):
    old, model = scripted([calls("whoami"), "One.", calls("whoami")], whoami, system="Old.")
    new = old.with_options(system="New.", tools=[tool(whoami.run, approval=True)])
    cluster = Cluster(await connect(address, data_converter=pydantic_data_converter))
    conversation = cluster.conversation(agent="support")
    async with cluster.worker({"support": old}, cache=0):
        await conversation.run("First")
    async with cluster.worker({"support": new}):
        assert (await conversation.run("Second")).stop == "needs_approval"
        with pytest.raises(OptionError, match="no agent named 'sales'; it has 'support'"):
            await cluster.conversation(agent="sales").run("Hi")
    assert "New." in model.raw_requests[-1]


@in_loop
async def test_secrets_stay_out_of_history(address):
    key, token, requests = "sk-dummy-0123456789", "mcp-dummy-0123456789", []

    def transport(request):
        requests.append(request)
        if len(requests) == 1:
            raise ConnectionError(f"could not send {key}")
        body = f'{{"error": {{"message": "{key} and {token} are wrong"}}}}'
        return Response(401, {"x-echo": key, "set-cookie": "session=biscuit"}, body.encode())

    servers = [
        {"type": "url", "url": "http://127.0.0.1", "name": "s", "authorization_token": token}
    ]
    agent = Agent(model="m", api_key=key, transport=transport, params={"mcp_servers": servers})
    async with serving(address, agent, max_events=5) as (conversation, cluster):
        failed = await stop_of(conversation.run("Hi"))
        recorded = plain_text(await cluster.histories(conversation))
    assert failed.error.message == "[redacted] and [redacted] are wrong"
    assert (requests[-1].headers["x-api-key"], token.encode() in requests[-1].body) == (key, True)
    assert all(text in recorded for text in (b"could not send", b"are wrong", b"mcp_servers"))
    assert not any(secret.encode() in recorded for secret in (key, token, "biscuit"))


@in_loop
async def test_snapshots_edits_and_closing(address):
    agent, _ = scripted(["One.", calls("whoami"), "Two.", "Three."], whoami)
    snapshot = (await agent.arun("First")).conversation.snapshot()
    async with serving(address, agent) as (conversation, _):
        with pytest.raises(StateError, match="no open conversation"):
            await conversation.cancel()
        with pytest.raises(SnapshotError):
            await conversation.restore(snapshot[:-1])
        await conversation.restore(snapshot)
        with pytest.raises(StateError, match="has a conversation already"):
            await conversation.restore(snapshot)
        with pytest.raises(ContentError):
            await conversation.say("")
        with pytest.raises(OptionError, match="bad arguments for `trim`"):
            await conversation.trim(-1)

        mark = await conversation.say("Second")
        await conversation.result()
        id = (await conversation.messages())[3]["content"][0]["id"]
        await conversation.replace_result(id, "nobody")
        assert results(await conversation.messages()) == ["nobody"]
        assert [call.id for call in await conversation.rewind(mark)] == [id]
        await conversation.run("Third")
        assert await conversation.trim(1)
        await conversation.close()

        assert (await conversation.result()).stop == "end_turn"
        assert len(agent.restore(await conversation.snapshot()).messages()) == 2
        with pytest.raises(StateError):
            await conversation.resume()


@in_loop
async def test_cancelling_the_workflow_stops_its_tools(address):
    slow, started, _ = waiting_tool()
    agent, _ = scripted([calls("slow")], slow, abort_grace_ms=600_000)
    async with serving(address, agent) as (conversation, cluster):
        queue = cluster.queue
        handle = await cluster.client.start_workflow(
            "toolturn.conversation", id=conversation.id, task_queue=queue
        )
        await handle.signal("say", "Go")
        await until(lambda: started)
        await handle.cancel()
        with pytest.raises(WorkflowFailureError) as failure:
            await handle.result()
        assert isinstance(failure.value.cause, CancelledError)
        assert INTERRUPTED in results(await conversation.messages())[0]


@in_loop
async def test_a_run_is_cancelled_before_its_history_overflows(address, monkeypatch):
    slow, started, _ = waiting_tool(background=True)
    agent, _ = scripted([calls("slow"), {"text": "Hm.", "repeat": "forever"}], slow)
    async with serving(address, agent, max_events=20) as (conversation, cluster):
        await conversation.say("Go")
        await until(lambda: started)
        monkeypatch.setattr("toolturn.temporal._workflow._CANCEL_AT_EVENTS", 100)
        while len(await cluster.histories(conversation)) == 1:
            await conversation.say("Well?")
        await conversation.run("And now?")
        assert "Interrupted" in str(await conversation.messages())


def test_what_cannot_work_is_refused_at_once():
    with pytest.raises(OptionError, match="max_history_bytes"):
        AgentPlugin(scripted([], max_history_bytes=64 << 20)[0])
    with pytest.raises(OptionError, match="no API key"):
        AgentPlugin(Agent(model="m"))
    with pytest.raises(OptionError, match="max_events"):
        AgentPlugin(max_events=0)
