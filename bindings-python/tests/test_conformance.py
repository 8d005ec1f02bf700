"""Replays the scenarios that the Rust core wrote. Their snapshots are compared byte for byte."""

import json

import pytest
from helpers import ROOT

import toolturn
from toolturn import Conversation, Tool, ToolResult, ToolturnError, Usage

SCENARIOS = sorted((ROOT / "tests/conformance").glob("*.json"))


def tool_of(server=None, definition=None, **fields):
    if server:
        return server
    if fields.get("approval") == "review":
        fields["approval"] = lambda input: True
    return Tool.from_definition(definition, **fields) if definition else Tool(**fields)


def options_of(options):
    return {k: [tool_of(**t) for t in v] if k == "tools" else v for k, v in options.items()}


def output_of(step):
    status = step.get("status", "ok")
    return ToolResult(step["content"], status == "error", running=status == "running")


def data_of(step):
    kind = type(step).__name__.lower()
    match step:
        case toolturn.Send():
            return {"type": kind, **step.to_dict(), "body": step.body.decode()}
        case toolturn.Call() | toolturn.Review():
            call = getattr(step, "call", step)
            names = {"id": call.id, "name": call.name, "toolset": call.toolset}
            return {"type": kind, **names, "input": call.raw_input}
        case toolturn.Wait():
            return {"type": kind, "deadline": step.deadline}
        case toolturn.Done():
            return {"type": kind, "result": step.to_dict()}
    return {"type": kind, **{k: v for k, v in step.to_dict().items() if v is not None}}


def act(c, step):
    match step["do"]:
        case "say":
            return c.say(step["content"], step.get("interrupt", False))
        case "poll":
            return data_of(c.poll(step["now"]))
        case "begin":
            return c.begin(step["attempt"], step["status"], step.get("headers", {}))
        case "feed":
            c.feed(step["attempt"], step["data"].encode())
        case "feed_event":
            c.feed_event(step["attempt"], step["data"])
        case "answer" | "replace_result" as name:
            getattr(c, name)(step["call"], output_of(step))
        case "checkpoints":
            c.set_checkpoints(step["on"])
        case "configure":
            c.configure(**options_of(step["changes"]))
        case "charge":
            c.charge(Usage(input_tokens=step["input_tokens"], output_tokens=step["output_tokens"]))
        case "rewind":
            return [call.to_dict() for call in c.rewind(step["mark"])]
        case "messages":
            assert c.messages() == json.loads(step["gives"])
            return step["gives"]
        case "state":
            usage = c.usage.to_dict()
            return {"usage": usage, "context_tokens": c.context_tokens, "revision": c.revision}
        case "snapshot":
            return c.snapshot().hex()
        case name:
            expected = ("do", "gives", "error", "events")
            return getattr(c, name)(**{k: v for k, v in step.items() if k not in expected})
    return None


def test_snapshots_go_both_ways():
    """Rust replays the same files, so each side restores bytes that the other is held to write."""
    steps = [step for path in SCENARIOS for step in json.loads(path.read_bytes())["steps"]]
    written = {step["gives"] for step in steps if step["do"] == "snapshot"}
    assert written & {step["snapshot"] for step in steps if step["do"] == "restore"}


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.stem)
def test_scenario(path):
    c = None
    for number, step in enumerate(json.loads(path.read_bytes())["steps"]):
        gives = error = None
        try:
            if step["do"] == "new":
                c = Conversation(messages=step.get("messages"), **options_of(step["options"]))
            elif step["do"] == "restore":
                snapshot = bytes.fromhex(step["snapshot"])
                c = Conversation.restore(snapshot, **options_of(step["options"]))
            else:
                gives = act(c, step)
        except ToolturnError as refusal:
            error = refusal.code
        events = [event.to_dict() for event in c.take_events()] if c else []
        expected = step.get("gives"), step.get("error"), step.get("events", [])
        assert (gives, error, events) == expected, f"step {number}: {step['do']}"
