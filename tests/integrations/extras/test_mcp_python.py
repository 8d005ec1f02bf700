"""What only the Python adapter does, on the same server in this process."""

import asyncio

import pytest
from mcp import Client, types
from mcp.server.lowlevel import Server
from server import server

from toolturn import Agent, OptionError
from toolturn.mcp import mcp_tools
from toolturn.testing import ScriptedModel


def with_client(work, server=server):
    async def main():
        async with Client(server) as client:
            return await work(client)

    return asyncio.run(main())


def calling(tools, *names):
    model = ScriptedModel([*({"calls": [{"name": name}]} for name in names), "Done."])
    return Agent(model="m", tools=tools, transport=model), model


def last_result(model):
    return str(model.requests[-1]["messages"][-1]["content"])


def test_a_call_that_needs_input_stays_pending_while_the_client_supplies_it():
    async def work(client):
        for session, fails in ((client, False), (client.session, True)):
            agent, model = calling(await mcp_tools(session), "ask")
            result = await agent.arun("Go.")
            assert ("is_error" in last_result(model), bool(result.exceptions)) == (fails, fails)

    with_client(work)


def test_a_timeout_reaches_the_server():
    async def work(client):
        slow = await mcp_tools(client, allow=["wait"], timeout_ms=500)
        agent, model = calling([*slow, *await mcp_tools(client, allow=["waits"])], "wait", "waits")
        await agent.arun("Go.")
        return last_result(model)

    assert "cancelled" in with_client(work)


def test_a_blocking_run_on_the_sessions_loop_fails_and_does_not_hang():
    async def work(client):
        agent, model = calling(await mcp_tools(client), "refund")
        agent.run("Go.")
        return last_result(model)

    assert "needs `arun`" in with_client(work)


def test_hints_set_no_flag_and_a_bad_allow_list_is_refused():
    async def work(client):
        assert [tool.flags for tool in await mcp_tools(client, allow=["refund"])] == [{}]
        for allow, message in ((["refunds"], '"ask", "broken"'), ("refund", "a list")):
            with pytest.raises(OptionError, match=message):
                await mcp_tools(client, allow=allow)

    with_client(work)


def test_a_list_without_end_is_refused():
    async def endless(*_):
        return types.ListToolsResult(tools=[], next_cursor="more")

    async def work(client):
        with pytest.raises(OptionError, match="does not end"):
            await mcp_tools(client)

    with_client(work, Server("endless", on_list_tools=endless))
