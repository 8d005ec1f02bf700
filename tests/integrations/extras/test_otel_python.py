"""The spans, as the official SDK's exporter receives them."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import SpanKind, StatusCode, get_current_span

from toolturn import Agent, Deferred, StateError, Stopped, Tool
from toolturn.otel import OpenTelemetry
from toolturn.testing import ScriptedModel


class Rig:
    def __init__(self):
        self.exporter, self.provider = InMemorySpanExporter(), TracerProvider()
        self.provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        self.span = self.provider.get_tracer("test").start_as_current_span

    def agent(self, replies, look=None, name=None, content=False, **options):
        telemetry = OpenTelemetry(name=name, content=content, tracer_provider=self.provider)
        tools = [Tool("look", "Use to look.", {"type": "object"}, look or (lambda _: "secret"))]
        agent = Agent(model="m", tools=tools, transport=ScriptedModel(replies), telemetry=telemetry)
        return agent.with_options(**options)

    def named(self, start=""):
        return [span for span in self.exporter.get_finished_spans() if span.name.startswith(start)]

    def paths(self):
        """Each span's name, after those of its ancestors."""
        spans = {span.context.span_id: span for span in self.named()}

        def path(span):
            name = span.attributes.get("gen_ai.tool.call.id", span.name)
            return f"{path(spans[span.parent.span_id])} > {name}" if span.parent else name

        return sorted(map(path, spans.values()))

    def errors(self, start):
        spans = self.named(start)
        errors = [span.attributes.get("error.type") for span in spans]
        assert [*map(bool, errors)] == [it.status.status_code is StatusCode.ERROR for it in spans]
        return errors


@pytest.fixture
def rig():
    return Rig()


@pytest.fixture(params=["run", "arun"])
def run(request):
    if request.param == "run":
        return lambda agent, *prompt: agent.run(*prompt)
    return lambda agent, *prompt: asyncio.run(agent.arun(*prompt))


def looks(*ids, **more):
    return {"calls": [{"name": "look", "id": id, "input": {"q": "secret"}} for id in ids], **more}


def test_tokens_and_cost_by_turn_and_by_tool(rig, run):
    usage = {"input_tokens": 100, "output_tokens": 10, "cache_read_input_tokens": 1000}
    replies = [looks("a", usage=usage), {"text": "secret", "usage": {**usage, "input_tokens": 150}}]
    result = run(rig.agent(replies, name="clerk", prices={"input": 10, "output": 100}), "secret")

    first, call, _, whole = rig.named()
    assert (first.name, first.kind) == ("chat m", SpanKind.CLIENT)
    assert dict(first.attributes) == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "anthropic",
        "gen_ai.request.model": "m",
        "gen_ai.request.max_tokens": 16000,
        "gen_ai.response.finish_reasons": ("tool_use",),
        "gen_ai.usage.input_tokens": 1100,
        "gen_ai.usage.output_tokens": 10,
        "gen_ai.usage.cache_read.input_tokens": 1000,
        "gen_ai.usage.cache_creation.input_tokens": 0,
        "gen_ai.usage.cost": pytest.approx(0.003),
    }
    assert (call.name, call.attributes["toolturn.result.bytes"]) == ("execute_tool look", 6)
    assert whole.name == "invoke_agent clerk"
    assert whole.attributes["gen_ai.usage.input_tokens"] == 2250
    assert whole.attributes["toolturn.stop"] == "end_turn"
    (event,) = whole.events
    assert (event.name, event.attributes["gen_ai.tool.name"]) == ("toolturn.tool_usage", "look")
    assert event.attributes["toolturn.tool.cost"] == result.usage.tools["look"].cost > 0
    assert "secret" not in "".join(span.to_json() for span in rig.named())
    assert rig.errors("") == [None] * 4


def test_content_when_asked_for(rig, run):
    run(rig.agent([looks("a"), "Found."], content=True), "Look.")
    _, call, _, whole = (span.attributes for span in rig.named())
    assert json.loads(call["gen_ai.tool.call.arguments"]) == {"q": "secret"}
    assert call["gen_ai.tool.call.result"] == "secret"
    for way, text in (("input", "Look."), ("output", "Found.")):
        (message,) = json.loads(whole[f"gen_ai.{way}.messages"])
        assert message["parts"] == [{"type": "text", "content": text}]


def family(name):
    run = f"{name} > invoke_agent {name}"
    paths = [name, run, f"{run} > chat m", f"{run} > chat m"]
    for id in "ab":
        inner = f"{run} > {id} > invoke_agent {name}{id}"
        paths += [f"{run} > {id}", inner, f"{inner} > chat m"]
    return paths


def test_parents_of_concurrent_calls_on_threads(rig):
    all_running = threading.Barrier(4)

    def work(name):
        def look(_, context):
            all_running.wait()
            return rig.agent(["Hi."], name=name + context.call_id).run("Hi.").text

        with rig.span(name):
            rig.agent([looks("a", "b"), "Done."], look, name, tool_threads=True).run("Go.")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, "xy"))
    assert rig.paths() == sorted(family("x") + family("y"))


def test_parents_of_concurrent_calls_as_tasks(rig):
    running, all_running = [], asyncio.Event()

    async def work(name):
        async def look(_, context):
            running.append(context)
            if len(running) == 4:
                all_running.set()
            await all_running.wait()
            return (await rig.agent(["Hi."], name=name + context.call_id).arun("Hi.")).text

        with rig.span(name) as mine:
            async for _ in rig.agent([looks("a", "b"), "Done."], look, name).astream("Go."):
                assert get_current_span() is mine

    async def main():
        await asyncio.gather(work("x"), work("y"))

    asyncio.run(main())
    assert rig.paths() == sorted(family("x") + family("y"))


def test_a_transports_span_is_under_its_request(rig, run):
    model = ScriptedModel(["Hi."])

    def transport(request):
        with rig.span("POST"):
            return model(request)

    run(rig.agent([], transport=transport), "Hi.")
    assert rig.paths()[-1] == "invoke_agent > chat m > POST"


def test_failures(rig, run):
    calls = {"calls": [{"name": "unknown"}, {"name": "look"}]}
    cut = {"text": "Some words", "fault": "cut", "usage": {"input_tokens": 7}}
    with pytest.raises(Stopped):
        run(rig.agent([cut, calls, {"status": 401}], lambda _: 1 / 0), "Go.")
    assert rig.errors("chat") == ["cut_stream", None, "authentication"]
    assert rig.named("chat")[0].attributes["gen_ai.usage.input_tokens"] == 7
    assert rig.errors("execute_tool") == ["rejected", "error"]
    assert rig.errors("invoke_agent") == ["authentication"]


def test_every_span_ends_however_the_run_does(rig):
    rig.agent([looks("a")], lambda _: Deferred()).run("Go.")
    assert rig.named("execute_tool")[0].attributes["toolturn.result.status"] == "deferred"
    stream = rig.agent(["A long answer, in several pieces."]).stream("Go.")
    next(stream)
    stream.close()
    with pytest.raises(StateError):
        rig.agent([]).run()
    assert rig.errors("chat") == [None, "aborted"]
    assert rig.errors("invoke_agent") == [None, "cancelled", "needs_message"]
