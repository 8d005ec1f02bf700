"""What `run` and `arun` have in common."""

import asyncio
import copy
import json
import pickle
import threading

import pytest
from helpers import PATIENCE, calls, results, scripted
from pydantic import BaseModel, field_validator

import toolturn
from toolturn import (
    Agent,
    Deferred,
    OptionError,
    StateError,
    Stopped,
    Tool,
    ToolContext,
    ToolError,
    tool,
)
from toolturn.testing import ScriptedModel


@tool
def ping() -> str:
    return "pong"


def test_a_run_calls_tools_and_the_conversation_goes_on(run):
    agent, model = scripted([calls("ping"), "One.", "Two."], ping, system="Be brief.")
    first = run(agent, "Hi")
    assert (first.text, first.stop, first.pending) == ("One.", "end_turn", [])
    assert results(first.conversation) == {"c0": "pong"}
    assert first.usage.tools["ping"].calls == 1
    assert first.usage.input_tokens == sum(r.input_tokens for r in first.usage.requests) > 0
    assert "ping" in str(first.usage)
    assert run(agent, "More", conversation=first.conversation).text == "Two."
    assert len(model.requests[-1]["messages"]) == 5


def test_events_are_plain_data_and_end_with_done(run):
    agent, _ = scripted(
        [
            {"thinking": "Hm.", **calls("ping")},
            {"status": 529, "headers": {"retry-after-ms": 1}},
            "Hello.",
        ],
        ping,
    )
    events = []
    result = run(agent, "Hi", on_event=events.append)
    assert [event.type for event in events] == [
        *("thinking", "call_start", "turn_end", "call_ready", "call_running", "call_result"),
        *("retry", "text", "turn_end", "done"),
    ]
    assert events[-1].result is result
    forwarded = json.loads(json.dumps([event.to_dict() for event in events]))
    assert forwarded[6]["error"]["status"] == 529
    assert forwarded[-1]["result"]["text"] == "Hello."


def test_input_can_be_followed_as_it_grows(run):
    write = Tool("write", "", {"type": "object"}, lambda input: None)
    agent, _ = scripted([calls("write", lines=["é\n" * 2500]), "Done."], write)
    events = []
    run(agent, "Hi", on_event=events.append)
    pieces = [event for event in events if event.type == "call_input"]
    assert len(pieces) > 5
    assert {piece.path for piece in pieces} == {("lines", 0)}
    assert "".join(piece.text for piece in pieces) == "é\n" * 2500


def test_an_exception_is_an_error_result_and_the_host_can_reach_it(run):
    def polite():
        raise ToolError("Try inv_42.")

    def broken():
        raise KeyError("id")

    result = run(scripted([calls("polite", "broken"), "Sorry."], polite, broken)[0], "Hi")
    assert results(result.conversation) == {
        "c0": "error: Try inv_42.",
        "c1": "error: KeyError: 'id'",
    }
    assert isinstance(result.exceptions["c1"], KeyError)


def test_a_limit_raises_and_the_run_can_be_resumed(run):
    agent, _ = scripted([calls("ping"), "Done."], ping, max_turns=1)
    with pytest.raises(Stopped, match="max_turns") as raised:
        run(agent, "Hi")
    assert [call.name for call in raised.value.result.pending] == ["ping"]
    assert run(agent, conversation=raised.value.result.conversation).text == "Done."


def test_approval_survives_a_snapshot(run):
    paid = []
    pay = Tool("pay", "", {"type": "object"}, paid.append, approval=True)
    agent, _ = scripted([calls("pay", "pay", sum=5), "Paid once."], pay)
    held = run(agent, "Pay")
    assert (held.stop, held.text, paid) == ("needs_approval", None, [])
    conversation = agent.restore(memoryview(held.conversation.snapshot()))
    conversation.approve(held.pending[0])
    conversation.deny("c1", "Once is enough.")
    assert run(agent, conversation=conversation).text == "Paid once."
    assert paid == [{"sum": 5}]
    assert "Once is enough." in results(conversation)["c1"]


def test_an_approval_function_decides_and_holds_if_it_raises(run):
    async def asks(input, context):
        return context.context

    approvals = {"no": lambda input: False, "yes": asks, "broken": lambda input: 1 / 0}
    tools = [tool(lambda: "ran", name=name, approval=f) for name, f in approvals.items()]
    result = run(scripted([calls(*approvals)], *tools)[0], "Go", context=True)
    assert [call.name for call in result.pending] == ["yes", "broken"]
    assert isinstance(result.exceptions["c2"], ZeroDivisionError)


def test_a_deferred_call_is_answered_later(run):
    agent, _ = scripted([calls("ask"), "Thanks."], tool(lambda: Deferred(), name="ask"))
    result = run(agent, "Hi")
    assert result.stop == "needs_results"
    result.conversation.answer(result.pending[0], {"reply": "yes"})
    assert run(agent, conversation=result.conversation).text == "Thanks."
    assert results(result.conversation) == {"c0": '{"reply":"yes"}'}


def test_context_reaches_the_tool_and_nothing_else(run):
    def whoami(ctx: ToolContext[str]) -> str:
        return f"{ctx.call_id} {len(ctx.context)}"

    agent, model = scripted([calls("whoami"), "Ok."], whoami)
    conversation = run(agent, "Hi", context="a secret").conversation
    assert results(conversation) == {"c0": "c0 8"}
    assert model.requests[0]["tools"][0]["input_schema"]["properties"] == {}
    assert b"a secret" not in conversation.snapshot()


def test_a_checkpoint_comes_before_the_tool_and_a_crash_does_not_repeat_it(run):
    saved, ran = [], []

    async def save(conversation):
        saved.append(conversation.snapshot())

    pay = tool(lambda: ran.append(saved[-1]), name="pay")
    agent, _ = scripted([calls("pay"), "Paid.", "Unsure."], pay)
    run(agent, "Pay", checkpoint=save)
    after_crash = run(agent, conversation=agent.restore(ran[0]))
    assert len(ran) == 1
    assert "interrupted" in results(after_crash.conversation)["c0"].lower()


def test_no_tool_starts_if_the_checkpoint_fails(run):
    def save(conversation):
        if conversation.pending:
            raise OSError("disk full")

    ran = []
    agent, _ = scripted([calls("pay"), "Paid."], tool(lambda: ran.append(1), name="pay"))
    conversation = agent.conversation()
    with pytest.raises(OSError, match="disk full"):
        run(agent, "Pay", conversation=conversation, checkpoint=save)
    assert not ran
    assert run(agent, conversation=conversation).text == "Paid."
    assert ran == [1]


def test_a_sub_agent_is_charged_to_its_parent(run):
    def spends(tokens):
        return {"usage": {"input_tokens": tokens, "output_tokens": 0}}

    child, _ = scripted([{"text": "Found.", **spends(1000)}])

    def research(ctx: ToolContext):
        return child.run("Look", parent=ctx).text

    parent, _ = scripted(
        [{**calls("research"), **spends(1)}, {"text": "Ok.", **spends(2)}], research
    )
    assert run(parent, "Go").usage.input_tokens == 1003


def test_a_cancel_reaches_a_sub_agent(run):
    child, _ = scripted([{"text": "Looking at it for a long time", "fault": "stall"}])
    stops = []

    def research(ctx: ToolContext):
        try:
            child.run("Look", parent=ctx, on_event=lambda _: ctx.conversation.cancel())
        except Stopped as stopped:
            stops.append(stopped.result.stop)

    with pytest.raises(Stopped, match="cancelled"):
        run(scripted([calls("research")], research)[0], "Go")
    assert stops == ["cancelled"]


@pytest.mark.parametrize("cancellable", [True, False])
def test_a_message_from_another_thread_interrupts(run, cancellable):
    def work(ctx: ToolContext):
        steer = threading.Thread(target=ctx.conversation.say, args=("Stop that.", True))
        steer.start()
        steer.join()
        return str(ctx.wait(PATIENCE if cancellable else 0.01))

    tools = tool(work, cancellable=cancellable, exclusive=True), ping
    agent, model = scripted([calls("work", "ping"), "Stopped."], *tools)
    done = results(run(agent, "Go").conversation)
    assert done["c0"] == str(cancellable)
    assert done["c1"].startswith("error")
    assert "Stop that." in json.dumps(model.requests[-1]["messages"][-1])


def test_a_second_run_on_a_conversation_is_refused_and_harms_nothing(run):
    def again(ctx: ToolContext):
        agent.run("Me too", conversation=ctx.conversation)

    agent, _ = scripted([calls("again"), "Done."], again)
    result = run(agent, "Go")
    assert result.text == "Done."
    assert isinstance(result.exceptions["c0"], StateError)
    assert result.exceptions["c0"].code == "busy"


def test_a_timeout_stops_async_and_plain_tools(run):
    async def sleeps():
        await asyncio.sleep(PATIENCE)

    def waits(ctx: ToolContext):
        assert not ctx.wait(PATIENCE)

    tools = [tool(function, timeout_ms=20) for function in (sleeps, waits)]
    events = []
    run(scripted([calls("sleeps", "waits"), "Slow."], *tools)[0], "Go", on_event=events.append)
    assert [event.status for event in events if event.type == "call_result"] == ["timed_out"] * 2


def test_a_tool_that_ignores_its_abort_stops_the_run(run):
    release = threading.Event()

    @tool(cancellable=True)
    def stuck(ctx: ToolContext):
        ctx.conversation.say("Stop that.", interrupt=True)
        release.wait(PATIENCE)

    with pytest.raises(Stopped) as raised:
        run(scripted([calls("stuck")], stuck, abort_grace_ms=5, tool_threads=True)[0], "Go")
    release.set()
    assert raised.value.result.error.kind == "tool_unresponsive"


def test_an_eager_tool_starts_before_the_reply_ends(run):
    started = threading.Event()
    model = ScriptedModel([calls("look"), "Seen."])

    def transport(request):
        status, headers, chunks, _ = model(request)

        def body():
            yield from chunks[:-2]
            assert started.wait(PATIENCE)
            yield from chunks[-2:]

        return status, headers, body()

    look = tool(started.set, name="look", eager=True, idempotent=True)
    assert (
        run(Agent(model="m", tools=[look], transport=transport, max_retries=0), "Go").text
        == "Seen."
    )


def test_a_stall_is_retried_and_a_deadline_ends_one(run):
    stall = {"text": "Let me think about that", "fault": "stall"}
    assert (
        run(scripted([stall, {"text": "Ok.", "repeat": 3}], idle_timeout_ms=200)[0], "Hi").text
        == "Ok."
    )
    with pytest.raises(Stopped, match="deadline"):
        run(scripted([stall], deadline_ms=20)[0], "Hi")


def test_a_listener_that_raises_leaves_a_conversation_that_can_go_on(run):
    agent, _ = scripted(["A first answer, in several deltas.", "Again."])
    conversation = agent.conversation()
    with pytest.raises(ZeroDivisionError):
        run(agent, "Hi", conversation=conversation, on_event=lambda _: 1 / 0)
    assert run(agent, conversation=conversation).text == "Again."


class Total(BaseModel):
    cents: int

    @field_validator("cents")
    @classmethod
    def is_even(cls, cents):
        assert cents % 2 == 0, "must be even"
        return cents


def test_output_takes_a_type_or_a_schema(run):
    odd = '{"cents": 13}'
    agent, model = scripted(["Twelve.", odd, '{"cents": 12}', odd, odd, odd], output=Total)
    mended = run(agent, "Sum")
    assert (mended.output, len(mended.usage.requests)) == (Total(cents=12), 3)
    assert "must be even" in model.requests[2]["messages"][-1]["content"]
    with pytest.raises(Stopped, match="must be even") as raised:
        run(agent, "Sum")
    assert raised.value.result.error.kind == "invalid_output"
    assert run(scripted(["[1]"], output={"type": "array"})[0], "List").output == [1]


def test_tools_can_be_changed_on_a_conversation(run):
    agent, _ = scripted(["Hello.", calls("ping"), "Done."])
    conversation = run(agent, "Hi").conversation
    conversation.configure(tools=[ping])
    assert results(run(agent, "Ping", conversation=conversation).conversation) == {"c0": "pong"}


def test_a_subclass_sees_every_request_and_call(run):
    seen = []

    class Traced(Agent):
        def send(self, step, timeout=None):
            seen.append(step.attempt)
            return super().send(step, timeout)

        async def asend(self, step, timeout=None):
            seen.append(step.attempt)
            return await super().asend(step, timeout)

        def call(self, context):
            seen.append(context.call_id)
            return super().call(context)

        async def acall(self, context):
            seen.append(context.call_id)
            return await super().acall(context)

    run(Traced(model="m", tools=[ping], transport=ScriptedModel([calls("ping"), "Ok."])), "Hi")
    assert seen == [1, "c0", 2]


def test_one_request_and_one_call_work_on_their_own():
    agent, _ = scripted([calls("ping")], ping)
    conversation = agent.conversation()
    conversation.say("Hi")
    step = pickle.loads(pickle.dumps(conversation.poll()))
    response = agent.send(step)
    conversation.begin(step.attempt, response.status, response.headers)
    conversation.feed(step.attempt, b"".join(response.body))
    conversation.end(step.attempt)
    assert agent.call(ToolContext(conversation.poll())).content == "pong"


def test_conversations_results_and_stops_pickle():
    agent, _ = scripted([calls("ping"), "Done."], ping, max_turns=1, api_key="sk-dummy-secret")
    with pytest.raises(Stopped) as raised:
        agent.run("Hi")
    data = pickle.dumps(raised.value)
    assert b"sk-dummy-secret" not in data
    stopped = pickle.loads(data)
    assert (str(stopped), stopped.result.usage) == (str(raised.value), raised.value.result.usage)
    fork = copy.deepcopy(stopped.result.conversation)
    assert agent.run(conversation=fork).text == "Done."
    assert results(fork) == {"c0": "pong"}
    assert len(stopped.result.conversation.pending) == 1


def test_reprs_and_the_hierarchy():
    agent, _ = scripted(["Hello."], ping, api_key="sk-dummy-secret")
    result = agent.run("Hi")
    assert repr(agent) == "Agent(model='m', tools=['ping'])"
    assert repr(result) == "Result(stop='end_turn', text='Hello.')"
    assert repr(result.conversation).startswith("<Conversation model='m' stop='end_turn'")
    public = [getattr(toolturn, name) for name in toolturn.__all__]
    errors = [item for item in public if type(item) is type and issubclass(item, Exception)]
    assert len(errors) > 5
    assert all(issubclass(error, toolturn.ToolturnError) for error in errors)


def test_an_agent_is_immutable_and_makes_variants():
    agent, model = scripted(["Hello."], ping)
    with pytest.raises(AttributeError):
        agent.model = "other"
    agent.with_options(model="other").run("Hi")
    assert (agent.model, model.requests[0]["model"]) == ("m", "other")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": ""}, "model"),
        ({"maxTurns": 3}, "max_turns"),
        ({"params": {"x": object()}}, "JSON"),
        ({"params": {"temperature": float("nan")}}, "options"),
        ({"tools": ping}, "list"),
        ({"tools": [3]}, "int"),
        ({"tools": [ping, ping]}, "same name"),
        ({"tools": [{"name": "x", "input_schema": {"type": "object"}}]}, "handler"),
        ({"tools": [Tool("x", "", {"type": "object"})]}, "run"),
        ({"tools": [tool(ping.run, aproval=True)]}, "aproval"),
        ({"base_url": "example.com"}, "base_url"),
        ({"api_key": "two words"}, "api_key"),
        ({"http_client": object()}, "http_client"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(OptionError, match=message):
        Agent(**{"model": "m", **options})
