// The spans, as the official SDK's exporter receives them.

import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";

import { context, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { Deferred } from "toolturn";
import { openTelemetry } from "toolturn/otel";

import { calls, gate, scripted, simple, untilAborted } from "../support.js";

const exporter = new InMemorySpanExporter();
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
beforeEach(() => exporter.reset());

const named = (start = "") => exporter.getFinishedSpans().filter((span) => span.name.startsWith(start));
const looks = (...ids) => calls(...ids.map((id) => ({ name: "look", id, input: { q: "secret" } })));

function traced(script, { look = () => "secret", name, content, ...options } = {}) {
  const telemetry = openTelemetry({ name, content });
  return scripted(script, { tools: [simple("look", look)], telemetry }).agent.with(options);
}

const inSpan = (name, work) =>
  trace.getTracer("test").startActiveSpan(name, (span) => work().finally(() => span.end()));

/** A span's name, after those of its ancestors. */
function pathOf(span) {
  const name = span.attributes["gen_ai.tool.call.id"] ?? span.name;
  const parent = named().find((it) => it.spanContext().spanId === span.parentSpanContext?.spanId);
  return parent ? `${pathOf(parent)} > ${name}` : name;
}

function errors(start) {
  return named(start).map(({ attributes, status }) => {
    assert.equal(status.code === SpanStatusCode.ERROR, "error.type" in attributes);
    return attributes["error.type"];
  });
}

test("tokens and cost by turn and by tool", async () => {
  const usage = { input_tokens: 100, output_tokens: 10, cache_read_input_tokens: 1000 };
  const script = [
    { ...looks("a"), usage },
    { text: "secret", usage: { ...usage, input_tokens: 150 } },
  ];
  const result = await traced(script, { name: "clerk", prices: { input: 10, output: 100 } }).run("secret");

  const [first, call, , whole] = named();
  assert.deepEqual([first.name, first.kind], ["chat m", SpanKind.CLIENT]);
  assert.deepEqual(first.attributes, {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "anthropic",
    "gen_ai.request.model": "m",
    "gen_ai.request.max_tokens": 16000,
    "gen_ai.response.finish_reasons": ["tool_use"],
    "gen_ai.usage.input_tokens": 1100,
    "gen_ai.usage.output_tokens": 10,
    "gen_ai.usage.cache_read.input_tokens": 1000,
    "gen_ai.usage.cache_creation.input_tokens": 0,
    "gen_ai.usage.cost": 0.003,
  });
  assert.deepEqual([call.name, call.attributes["toolturn.result.bytes"]], ["execute_tool look", 6]);
  assert.deepEqual([whole.name, whole.attributes["gen_ai.usage.input_tokens"]], ["invoke_agent clerk", 2250]);
  const [{ name, attributes }] = whole.events;
  assert.deepEqual([name, attributes["gen_ai.tool.name"]], ["toolturn.tool_usage", "look"]);
  assert.ok(attributes["toolturn.tool.cost"] > 0);
  assert.equal(attributes["toolturn.tool.cost"], result.usage.tools.look.cost);
  assert.doesNotMatch(JSON.stringify(named().map((span) => [span.attributes, span.events, span.status])), /secret/);
  assert.deepEqual(errors(), Array(4).fill(undefined));
  assert.match(String(result.usage), /^turn .*\n1 +100 +1000 .*\nlook +1 +0 +6 /s);
});

test("content when asked for", async () => {
  await traced([looks("a"), "Found."], { content: true }).run(["Look.", "Now."]);
  const [, call, , whole] = named().map((span) => span.attributes);
  assert.deepEqual(JSON.parse(call["gen_ai.tool.call.arguments"]), { q: "secret" });
  assert.equal(call["gen_ai.tool.call.result"], "secret");
  const text = (way) => JSON.parse(whole[`gen_ai.${way}.messages`])[0].parts[0].content;
  assert.deepEqual([text("input"), text("output")], ["Look.\nNow.", "Found."]);
});

test("parents under concurrent runs and calls", async () => {
  const allRunning = gate();
  let running = 0;
  async function work(name) {
    async function look(_, { callId }) {
      if (++running === 4) allRunning.open();
      await allRunning.opened;
      return (await traced(["Hi."], { name: name + callId }).run("Hi.")).text;
    }
    await inSpan(name, () => traced([looks("a", "b"), "Done."], { look, name }).run("Go."));
    const run = `${name} > invoke_agent ${name}`;
    const inner = (id) => `${run} > ${id} > invoke_agent ${name}${id}`;
    const below = ["a", "b"].flatMap((id) => [`${run} > ${id}`, inner(id), `${inner(id)} > chat m`]);
    return [name, run, `${run} > chat m`, `${run} > chat m`, ...below];
  }
  const expected = await Promise.all([work("x"), work("y")]);
  assert.deepEqual(named().map(pathOf).sort(), expected.flat().sort());
});

test("a transport's span is under its request", async () => {
  const { model } = scripted(["Hi."]);
  await traced([], { fetch: (...request) => inSpan("POST", async () => model.fetch(...request)) }).run("Hi.");
  assert.deepEqual(named("POST").map(pathOf), ["invoke_agent > chat m > POST"]);
});

test("failures", async () => {
  const cut = { text: "Some words", fault: "cut", usage: { input_tokens: 7 } };
  const look = () => Promise.reject(new Error("No."));
  await assert.rejects(traced([cut, calls("unknown", "look"), { status: 401 }], { look }).run("Go."));
  assert.deepEqual(errors("chat"), ["cut_stream", undefined, "authentication"]);
  assert.equal(named("chat")[0].attributes["gen_ai.usage.input_tokens"], 7);
  assert.deepEqual(errors("execute_tool"), ["rejected", "error"]);
  assert.deepEqual(errors("invoke_agent"), ["authentication"]);
});

test("every span ends however the run does", async () => {
  await traced([looks("a")], { look: () => new Deferred() }).run("Go.");
  assert.equal(named("execute_tool")[0].attributes["toolturn.result.status"], "deferred");
  const look = (_, { signal, conversation }) => (conversation.cancel(), untilAborted(signal));
  await assert.rejects(traced([looks("a")], { look }).run("Go."));
  await assert.rejects(traced([]).run({}));
  assert.deepEqual(errors("execute_tool"), [undefined, "interrupted"]);
  assert.deepEqual(errors("invoke_agent"), [undefined, "cancelled", "needs_message"]);
});
