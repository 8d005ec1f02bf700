"""The parts of the protocol that ask something of a runner."""

import json
import threading

from helpers import PATIENCE, calls, results, scripted

from toolturn import Agent, tool
from toolturn.testing import ScriptedModel


def test_chat_completions(run, serve, monkeypatch):
    server = serve([calls("ping"), "Hello."], dialect="openai-chat")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    agent = Agent(model="m", dialect="openai-chat", tools=[tool(lambda: "pong", name="ping")])
    assert run(agent, "Hi").text == "Hello."
    last = server.requests()[-1]
    assert (last["path"], last["headers"]["authorization"]) == (
        "/v1/chat/completions",
        "Bearer dummy",
    )
    assert json.loads(last["body"])["messages"][-1]["content"] == "pong"


def test_a_background_tool_runs_while_the_model_goes_on(run):
    asked_again = threading.Event()
    model = ScriptedModel([calls("build"), {"calls": [{"name": "wait"}]}, "Built."])

    def transport(request):
        response = model(request)
        if len(model.requests) == 2:
            asked_again.set()
        return response

    build = tool(lambda: f"waited: {asked_again.wait(PATIENCE)}", name="build", background=True)
    assert run(Agent(model="m", tools=[build], transport=transport), "Build").text == "Built."
    assert "waited: true" in model.raw_requests[-1].lower()


def test_compaction():
    summary = {
        "content": [{"type": "compaction", "content": "We said hello."}],
        "stop_reason": "compaction",
    }
    agent, model = scripted(
        [calls("ping"), "Hello.", summary, "Again."],
        tool(lambda: "pong", name="ping"),
        compaction=True,
    )
    conversation = agent.run("Hi").conversation
    conversation.compact("Keep the greeting.")
    assert agent.run("More", conversation=conversation).text == "Again."
    assert "Keep the greeting." in model.raw_requests[2]
    assert results(conversation) == {}
