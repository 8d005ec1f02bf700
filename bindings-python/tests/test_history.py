"""Histories from elsewhere, as dicts and as the official SDK's objects."""

import copy
import json
from typing import get_args

import pytest
from helpers import ROOT, calls, scripted

import toolturn
from toolturn import Conversation, HistoryError, SnapshotError, StateError, check, repair

USE = {"type": "tool_use", "id": "a", "name": "pay", "input": {"cents": 10**30}}
BROKEN = [
    {"role": "user", "content": "Pay."},
    {"role": "assistant", "content": [USE]},
    {"role": "user", "content": "Are you there?"},
]


def test_check_and_repair():
    before = copy.deepcopy(BROKEN)
    for history in BROKEN, iter(BROKEN), json.dumps(BROKEN).encode(), {"messages": BROKEN}:
        assert [problem.rule for problem in check(history)][:1] == ["missing_result"]
    repaired = repair(BROKEN)
    assert (check(repaired.messages), len(repaired.changes)) == ([], 1)
    assert repaired.messages[:2] == before[:2]
    assert before == BROKEN
    assert check(Conversation(model="m", messages=BROKEN).messages()) == []


def test_bad_input_raises_its_own_error():
    for bad in "[1", [3], [{"role": "user", "content": object()}]:
        with pytest.raises(HistoryError):
            check(bad)
        with pytest.raises(HistoryError):
            Conversation(model="m", messages=bad)
    with pytest.raises(SnapshotError):
        Conversation.restore(b"nonsense", model="m")


def test_a_call_of_another_conversation_is_refused():
    pay = toolturn.Tool("pay", "", {"type": "object"}, print, approval=True)
    first = scripted([calls("pay")], pay)[0].run("Pay")
    second = scripted([{"calls": [{"name": "pay"}, {"id": "c0", "name": "pay"}]}], pay)[0].run(
        "Pay"
    )
    with pytest.raises(StateError, match="another conversation"):
        second.conversation.approve(first.pending[0])


def test_the_official_sdks_objects_are_accepted(serve):
    anthropic = pytest.importorskip("anthropic")
    thinks = {"thinking": "Hm.", "text": "Paying.", **calls("pay", cents=5)}
    server = serve([thinks], cycle=True)
    with anthropic.Anthropic(base_url=server.url, api_key="dummy") as client:
        request = {"model": "m", "max_tokens": 99, "messages": BROKEN[:1]}
        reply = client.messages.create(**request)
        with client.messages.stream(**request) as stream:
            streamed = stream.get_final_message()
        events = list(client.messages.create(**request, stream=True))

    fed = Conversation(model="m", tools=[{"name": "pay", "input_schema": {"type": "object"}}])
    fed.say("Pay.")
    attempt = fed.poll().attempt
    for event in events:
        fed.feed_event(attempt, event)
    fed.end(attempt)
    assert fed.poll().input == {"cents": 5}

    def keys(message):
        return [sorted(block) for block in message["content"]]

    for message in reply, streamed, {"role": "assistant", "content": reply.content}:
        history = [BROKEN[0], message, BROKEN[2]]
        assert [problem.rule for problem in check(history)] == ["missing_result"]
        loaded = Conversation(model="m", messages=history[:2]).messages()
        assert keys(loaded[1]) == keys(fed.messages()[1])


def test_the_declared_options_and_stops_are_the_cores():
    def known(**options):
        with pytest.raises(toolturn.OptionError, match="these are known: ") as raised:
            Conversation(model="m", **options)
        return set(str(raised.value).partition("these are known: ")[2].split(", "))

    assert known(nonsense=1) == set(toolturn.Options.__annotations__)
    flags = known(tools=[toolturn.Tool("t", "", {"type": "object"}, nonsense=1)])
    fields = {"name", "description", "input_schema", "definition", "server"}
    assert flags - fields == set(toolturn.ToolFlags.__annotations__)
    scenarios = (
        json.loads(path.read_bytes()) for path in (ROOT / "tests/conformance").glob("*.json")
    )
    steps = (step.get("gives") for scenario in scenarios for step in scenario["steps"])
    stops = {
        step["result"]["stop"] for step in steps if isinstance(step, dict) and "result" in step
    }
    assert stops == set(get_args(toolturn.Stop))
