"""Threads, tasks, streams and the ways of stopping them."""

import asyncio
import contextvars
import gc
import itertools
import os
import signal
import sqlite3
import sys
import sysconfig
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, closing, suppress

import pytest
from helpers import PATIENCE, calls, results, scripted

from toolturn import Agent, Response, StateError, Stopped, Tool, ToolContext, check, tool
from toolturn.testing import ScriptedModel

LONG = "A long answer, which comes in many deltas. " * 100


def test_plain_tools_run_on_the_callers_thread():
    with closing(sqlite3.connect(":memory:")) as database:
        query = tool(lambda: database.execute("select 7").fetchone()[0], name="query")
        agent, _ = scripted([calls("query", "query"), "Ok."], query)
        conversation = agent.run("Go", conversation=agent.conversation()).conversation
    assert results(conversation) == {"c0": "7", "c1": "7"}


def test_plain_tools_overlap_on_threads_and_see_context_variables(run):
    barrier, user = threading.Barrier(8, timeout=PATIENCE), contextvars.ContextVar("user")
    meet = tool(lambda: (barrier.wait(), user.get())[1], name="meet")
    agent, _ = scripted([calls(*["meet"] * 8), "Ok."], meet, tool_threads=True)
    user.set("ada")
    assert set(results(run(agent, "Go").conversation).values()) == {"ada"}


def test_async_tools_overlap_on_the_callers_loop_and_plain_ones_do_not_block_it():
    async def main():
        first, unblocked, loop = asyncio.Event(), threading.Event(), asyncio.get_running_loop()

        async def waits():
            await first.wait()
            unblocked.set()

        async def sets():
            first.set()
            return asyncio.get_running_loop() is loop

        blocks = tool(lambda: unblocked.wait(PATIENCE), name="blocks")
        wrapped = Tool("wrapped", "", {"type": "object"}, lambda _: sets())
        agent, _ = scripted([calls("blocks", "waits", "wrapped"), "Ok."], blocks, waits, wrapped)
        return results((await asyncio.wait_for(agent.arun("Go"), PATIENCE)).conversation)

    assert asyncio.run(main()) == {"c0": "true", "c1": None, "c2": "true"}


def test_run_works_inside_an_event_loop_as_in_a_notebook():
    async def ping():
        return "pong"

    async def main():
        tools = ping, Tool("wrapped", "", {"type": "object"}, lambda _: ping())
        return scripted([calls("ping", "wrapped"), "Ok."], *tools)[0].run("Go")

    assert results(asyncio.run(main()).conversation) == {"c0": "pong", "c1": "pong"}


@pytest.fixture
def ctrl_c():
    """A process that a shell starts in the background inherits SIGINT as ignored."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_in_a_tool_keeps_finished_results(run):
    ran, loops = [], []

    def note_loop(_):
        with suppress(RuntimeError):
            loops.append(asyncio.get_running_loop())

    def slow(ctx: ToolContext):
        # Through the loop: Python misses a signal that comes just as it goes to sleep.
        if loops:
            loops[0].call_soon_threadsafe(signal.raise_signal, signal.SIGINT)
        else:
            signal.raise_signal(signal.SIGINT)
        assert not ctx.wait(PATIENCE)

    names = "quick", "slow", "later"
    functions = lambda: "kept", slow, lambda: ran.append(1)
    tools = [tool(f, name=name, exclusive=True) for name, f in zip(names, functions, strict=True)]
    agent, _ = scripted([calls(*names), "Resumed."], *tools)
    conversation = agent.conversation()
    with pytest.raises(KeyboardInterrupt):
        run(agent, "Go", conversation=conversation, on_event=note_loop)
    assert not ran
    assert run(agent, conversation=conversation).text == "Resumed."
    assert results(conversation)["c0"] == "kept"
    assert "interrupted" in results(conversation)["c1"].lower()
    assert ran == [1]


@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_while_the_network_is_silent(serve):
    server = serve([{"text": LONG, "fault": "stall"}, "Resumed."])
    agent = Agent(model="m", base_url=server.url, api_key="dummy")
    conversation = agent.conversation()
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    events = agent.stream("Go", conversation=conversation)
    next(events)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        list(events)
    assert agent.run(conversation=conversation).text == "Resumed."


def test_a_cancel_from_another_thread_does_not_wait_for_the_network(run, serve):
    server = serve([{"text": LONG, "fault": "stall", "after": 0}, "Resumed."])
    agent = Agent(model="m", base_url=server.url, api_key="dummy")
    conversation = agent.conversation()

    def cancel():
        while not server.requests():
            time.sleep(0.01)
        conversation.cancel()

    threading.Thread(target=cancel).start()
    with pytest.raises(Stopped, match="cancelled"):
        run(agent, "Go", conversation=conversation)
    assert run(agent, conversation=conversation).text == "Resumed."


def test_a_listener_that_cancels_is_in_time_however_fast_the_reply_came(run):
    agent, _ = scripted(["Secret."])
    conversation = agent.conversation()
    with pytest.raises(Stopped, match="cancelled"):
        run(agent, "Go", conversation=conversation, on_event=lambda _: conversation.cancel())
    assert "Secret" not in str(conversation.messages())


def test_a_cancel_reaches_a_tool_while_a_save_is_under_way():
    async def main():
        stopped = asyncio.Event()

        async def quick():
            return "kept"

        async def slow():
            try:
                await asyncio.sleep(2 * PATIENCE)
            finally:
                stopped.set()

        async def save(conversation):
            if len(conversation.pending) == 1:
                conversation.cancel()
                await asyncio.wait_for(stopped.wait(), PATIENCE)

        agent, _ = scripted([calls("quick", "slow")], quick, slow)
        await agent.arun("Go", checkpoint=save)

    with pytest.raises(Stopped, match="cancelled"):
        asyncio.run(main())


def test_a_cancel_gives_up_on_a_save_that_hangs():
    ran = []

    async def save(conversation):
        threading.Thread(target=conversation.cancel).start()
        await asyncio.Event().wait()

    agent, _ = scripted([calls("pay")], tool(lambda: ran.append(1), name="pay"), abort_grace_ms=10)
    with pytest.raises(Stopped, match="cancelled"):
        asyncio.run(asyncio.wait_for(agent.arun("Go", checkpoint=save), PATIENCE))
    assert not ran


def test_task_cancellation_keeps_results_and_leaves_no_task():
    async def main():
        waiting, cleaned = asyncio.Event(), []

        async def quick():
            return "kept"

        async def slow():
            try:
                waiting.set()
                await asyncio.sleep(PATIENCE)
            finally:
                await asyncio.sleep(0.001)
                cleaned.append(1)

        agent, _ = scripted([calls("quick", "slow"), "Resumed."], quick, slow)
        conversation = agent.conversation()
        task = asyncio.create_task(agent.arun("Go", conversation=conversation))
        await waiting.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert (cleaned, len(asyncio.all_tasks())) == ([1], 1)
        assert (await agent.arun(conversation=conversation)).text == "Resumed."
        return results(conversation)

    done = asyncio.run(main())
    assert done["c0"] == "kept"
    assert "interrupted" in done["c1"].lower()


def test_a_late_result_from_a_thread_replaces_interrupted():
    async def main():
        def slow(ctx: ToolContext):
            loop.call_soon_threadsafe(task.cancel)
            ctx.wait(PATIENCE)
            return "late"

        agent, _ = scripted([calls("slow")], slow)
        conversation, loop = agent.conversation(), asyncio.get_running_loop()
        task = asyncio.create_task(agent.arun("Go", conversation=conversation))
        await asyncio.wait([task])
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
        return results(conversation)

    assert asyncio.run(main()) == {"c0": "late"}


def collect(agent, is_async, events, most=None, **options):
    async def main():
        async with aclosing(agent.astream("Go", **options)) as stream:
            async for event in stream:
                events.append(event)
                if len(events) == most:
                    break

    if is_async:
        return asyncio.run(main())
    for event in agent.stream("Go", **options):
        events.append(event)
        if len(events) == most:
            break
    return None


@pytest.mark.parametrize("is_async", [False, True])
def test_a_stream_ends_with_done_and_then_raises_if_it_must(is_async):
    agent, _ = scripted([LONG, {"text": "Cut", "stop_reason": "max_tokens"}])
    collect(agent, is_async, events := [], conversation=agent.conversation())
    assert "".join(e.text for e in events if e.type == "text") == events[-1].result.text == LONG
    with pytest.raises(Stopped, match="max_tokens"):
        collect(agent, is_async, events)
    assert events[-1].result.text == "Cut"


@pytest.mark.parametrize("is_async", [False, True])
def test_closing_a_stream_cancels_the_run_and_closes_the_response(is_async):
    model, closed = ScriptedModel([LONG, "Again."]), threading.Event()
    agent = Agent(model="m", transport=lambda request: model(request)._replace(close=closed.set))
    conversation = agent.conversation()
    collect(agent, is_async, [], most=1, conversation=conversation)
    assert closed.wait(PATIENCE)
    assert conversation.poll().stop == "cancelled"
    assert agent.run(conversation=conversation).text == "Again."


def test_a_stream_that_is_closed_before_its_tool_starts_leaves_it_to_run_later():
    ran = []
    agent, _ = scripted([calls("pay"), "Paid."], tool(lambda: ran.append(1), name="pay"))
    conversation = agent.conversation()
    for event in agent.stream("Go", conversation=conversation):
        if event.type == "turn_end":
            break
    assert not ran
    agent.run(conversation=conversation)
    assert ran == [1]


def test_a_break_out_of_astream_frees_the_conversation_at_once():
    async def main():
        agent, _ = scripted([LONG, "Again."])
        conversation = agent.conversation()
        async for _ in agent.astream("Go", conversation=conversation):
            break
        return await agent.arun(conversation=conversation)

    assert asyncio.run(main()).text == "Again."


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs eager tasks")
def test_an_eager_task_factory_changes_nothing():
    async def ping():
        return "pong"

    async def main():
        asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
        return await scripted([calls("ping", "ping"), LONG], ping)[0].arun("Go")

    assert asyncio.run(main()).text == LONG


def test_an_endless_error_response_is_given_up(run):
    model, closed = ScriptedModel(["Hello."]), threading.Event()
    endless = Response(500, {"retry-after-ms": "1"}, itertools.repeat(bytes(4096)), closed.set)
    first = [endless]
    agent = Agent(model="m", transport=lambda request: first.pop() if first else model(request))
    assert run(agent, "Go", conversation=agent.conversation()).text == "Hello."
    assert closed.wait(PATIENCE)


def echo_agent(**options):
    def echo(ctx: ToolContext):
        return ctx.context

    return Agent(model="m", tools=[echo], **options)


def test_one_agent_serves_many_threads():
    agent = echo_agent(transport=ScriptedModel([calls("echo"), "Ok."], stateless=True))
    with ThreadPoolExecutor(8) as pool:
        done = list(
            pool.map(lambda n: results(agent.run("Go", context=n).conversation), range(400))
        )
    assert done == [{"c0": str(n)} for n in range(400)]


def test_threads_may_steer_cancel_and_save_a_running_conversation():
    model = ScriptedModel([{"calls": [{"name": "echo"}] * 2}, "Ok."], cycle=True, record=False)
    agent = echo_agent(transport=model, tool_threads=True)
    conversation = agent.conversation()

    def meddle(number):
        for turn in range(25):
            conversation.say(f"<{number} {turn}>", interrupt=turn % 3 == 0)
            agent.restore(conversation.snapshot())
            if turn % 5 == 0:
                conversation.cancel()
            try:
                with suppress(StateError):
                    agent.run(conversation=conversation)
            except Stopped as stopped:
                assert stopped.result.stop != "error", stopped  # noqa: PT017

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(meddle, range(4)))
    messages = agent.run("The end.", conversation=conversation).conversation.messages()
    assert check(messages) == []
    said = str(messages)
    assert all(said.count(f"<{n} {turn}>") == 1 for n in range(4) for turn in range(25))


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs free threading")
def test_the_module_leaves_the_gil_off():
    assert not sys._is_gil_enabled()


def test_a_thousand_concurrent_runs_over_loopback(serve):
    server = serve([calls("echo"), "Ok."], stateless=True, record=False)

    async def main():
        arrived, everyone = [], asyncio.Event()

        async def echo(ctx: ToolContext):
            arrived.append(ctx.context)
            if len(arrived) == 1000:
                everyone.set()
            await everyone.wait()
            return ctx.context

        agent = Agent(model="m", tools=[echo], base_url=server.url, api_key="dummy")
        runs = (agent.arun(f"Go {n}", context=n) for n in range(1000))
        return await asyncio.wait_for(asyncio.gather(*runs), 4 * PATIENCE)

    for n, result in enumerate(asyncio.run(main())):
        assert (result.text, results(result.conversation)) == ("Ok.", {"c0": str(n)})
        assert result.conversation.messages()[0]["content"] == f"Go {n}"


def test_a_conversation_is_freed_without_the_cycle_collector():
    agent = echo_agent(transport=ScriptedModel([calls("echo"), "Ok."]))
    gc.disable()
    try:
        conversation = weakref.ref(agent.run("Go").conversation)
        assert conversation() is None
    finally:
        gc.enable()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("is_async", [False, True])
def test_memory_stays_flat_over_ten_thousand_conversations(is_async):
    def resident():
        gc.collect()
        with open("/proc/self/statm") as statm:
            return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    async def pad():
        return "x" * 20

    model = ScriptedModel([calls("pad"), "Ok."], cycle=True, record=False, check=False)
    tools = [pad if is_async else tool(lambda: "x" * 20, name="pad")]
    agent = Agent(model="m", tools=tools, transport=model)

    async def converse(times):
        for _ in range(times):
            run = (agent.arun if is_async else agent.run)("Go", on_event=lambda _: None)
            assert (await run if is_async else run).text == "Ok."
        return resident()

    before = asyncio.run(converse(1000))
    assert asyncio.run(converse(10_000)) - before < 500_000, "more than 50 bytes a conversation"
