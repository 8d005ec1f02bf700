// The test runner fails any test that leaves a rejection unhandled.

import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";

import { Agent, check, Stopped } from "toolturn";
import { z } from "zod";

import { calls, gate, lastResults, rejection, scripted, simple, untilAborted } from "./support.js";

const STALL = { text: "A long reply that never comes to an end.", fault: "stall", after: 3 };

test("a signal that is already aborted sends nothing", async () => {
  const { agent, model } = scripted(["Hi."]);
  await assert.rejects(agent.run("Hi", { signal: AbortSignal.abort() }), { name: "AbortError" });
  assert.equal(model.requests.length, 0);
});

test("a signal aborts the request, and the run rejects with its reason", async () => {
  const { agent } = scripted([STALL, "Hi."]);
  const [controller, conversation, reason] = [new AbortController(), agent.conversation(), new Error("gone")];
  const { signal } = controller;
  assert.equal(
    await rejection(agent.run("Hi", { conversation, signal, onEvent: () => controller.abort(reason) })),
    reason,
  );
  assert.equal(getEventListeners(signal, "abort").length, 0);
  assert.equal((await agent.run({ conversation })).text, "Hi.");
});

test("a transport that ignores its signal does not hold up a cancel", async () => {
  const controller = new AbortController();
  const run = new Agent({ model: "m", fetch: () => new Promise(() => {}) }).run("Hi", { signal: controller.signal });
  controller.abort();
  await assert.rejects(run, { name: "AbortError" });
});

test("a signal reaches running tools and sub-agents, and finished results are kept", async () => {
  const controller = new AbortController();
  const inner = scripted([STALL]).agent;
  const tools = [
    simple("quick", () => "kept"),
    simple("delegate", (_, parent) => inner.run("Go", { parent, onEvent: () => controller.abort() })),
  ];
  const { agent } = scripted([calls("quick", "delegate")], { tools });
  const conversation = agent.conversation();
  await assert.rejects(agent.run("Go", { conversation, signal: controller.signal }), { name: "AbortError" });
  const [quick, delegated] = conversation.messages().at(-1).content;
  assert.deepEqual([quick.content, delegated.is_error], ["kept", true]);
  assert.deepEqual(check(conversation.messages()), []);
});

test("a signal ends the pause before a retry", async () => {
  const controller = new AbortController();
  const { agent } = scripted([{ status: 429, headers: { "retry-after": 59 } }]);
  const onEvent = ({ type }) => type === "retry" && void setImmediate(() => controller.abort());
  await assert.rejects(agent.run("Hi", { onEvent, signal: controller.signal }), { name: "AbortError" });
});

test("a tool that ignores a cancel is left behind, and its late result counts", async () => {
  const release = gate();
  const stubborn = simple("stubborn", (_, { conversation }) => (conversation.cancel(), release.opened));
  const { agent, model } = scripted([calls("stubborn"), "Done."], { tools: [stubborn], abortGraceMs: 5 });
  const { result } = await rejection(agent.run("Go"));
  assert.equal(result.stop, "cancelled");
  release.open("late");
  await new Promise(setImmediate);
  await agent.run({ conversation: result.conversation });
  assert.equal(lastResults(model)[0].content, "late");
});

test("a timeout aborts a tool, and the run goes on", async () => {
  const slow = simple("slow", (_, { signal }) => untilAborted(signal), { timeoutMs: 5 });
  const statuses = [];
  const { agent } = scripted([calls("slow"), "Sorry."], { tools: [slow] });
  await agent.run("Go", { onEvent: ({ status }) => void (status && statuses.push(status)) });
  assert.deepEqual(statuses, ["timed_out"]);
});

test("an interrupt aborts a cancellable tool", async () => {
  const run = (_, { signal, conversation }) => (conversation.say("Stop", { interrupt: true }), untilAborted(signal));
  const { agent, model } = scripted([calls("slow"), "Ok."], { tools: [simple("slow", run, { cancellable: true })] });
  assert.equal((await agent.run("Go")).text, "Ok.");
  assert.match(model.rawRequests[1], /"Stop"/);
});

test("a deadline ends a stalled run", async () => {
  const { result } = await rejection(scripted([STALL], { deadlineMs: 20 }).agent.run("Hi"));
  assert.equal(result.stop, "deadline");
});

test("an eager call starts before its reply ends", async () => {
  const get = simple("get", (_, { conversation }) => conversation.cancel(), { eager: true, idempotent: true });
  const { agent } = scripted([{ ...calls("get", "get"), fault: "stall", after: 6 }], { tools: [get] });
  assert.equal((await rejection(agent.run("Go"))).result.stop, "cancelled");
});

for (const [kind, fail] of [
  ["throws", (error) => assert.fail(error)],
  ["rejects", (error) => Promise.reject(error)],
]) {
  test(`a listener that ${kind} cancels the run`, async () => {
    const failure = new Error("socket closed");
    const { agent } = scripted([STALL, "Hi."]);
    const conversation = agent.conversation();
    assert.equal(await rejection(agent.run("Hi", { conversation, onEvent: () => fail(failure) })), failure);
    assert.equal((await agent.run({ conversation })).text, "Hi.");
  });
}

test("a slow listener gets every event in order, one at a time", async () => {
  const text = "word ".repeat(50);
  const { agent } = scripted([calls("get"), text], { tools: [simple("get", () => "x")] });
  const seen = [];
  const onEvent = async (event) => {
    const index = seen.length;
    await new Promise(setImmediate);
    assert.equal(seen.push(event) - 1, index);
  };
  await agent.run("Go", { onEvent });
  assert.equal(seen.map((event) => event.text ?? "").join(""), text);
  assert.equal(seen.at(-1).type, "done");
});

test("a stream gives the text, then done", async () => {
  const events = [];
  for await (const event of scripted(["Grüße 🌍 ".repeat(9)]).agent.stream("Hi")) events.push(event);
  assert.equal(events.map((event) => event.text ?? "").join(""), "Grüße 🌍 ".repeat(9));
  assert.equal(events.at(-1).result.stop, "end_turn");
});

test("a stream that stops gives done, then throws", async () => {
  const types = [];
  const read = async () => {
    for await (const { type } of scripted([{ status: 401 }]).agent.stream("Hi")) types.push(type);
  };
  await assert.rejects(read, Stopped);
  assert.deepEqual(types, ["done"]);
});

for (const [chunk_size, stream] of [
  [0, true],
  [1e6, true],
  [0, false],
]) {
  test(`leaving a stream at a call keeps it from running (chunks of ${chunk_size}, stream: ${stream})`, async () => {
    let ran = 0;
    const { agent } = scripted(
      { replies: [calls("pay"), "Ok."], chunk_size },
      { stream, tools: [simple("pay", () => ++ran)] },
    );
    const conversation = agent.conversation();
    for await (const { type } of agent.stream("Pay", { conversation })) {
      await new Promise(setImmediate);
      if (type === "call_start") break;
    }
    await agent.run("Never mind", { conversation });
    assert.equal(ran, 0);
  });
}

test("closing a stream ends a read that waits for the network", async () => {
  const sent = gate();
  const fetch = (_, { signal }) => (sent.open(signal), untilAborted(signal));
  const stream = new Agent({ model: "m", fetch }).stream("Hi");
  const reading = stream.next();
  const signal = await sent.opened;
  await stream.return();
  assert.deepEqual([signal.aborted, (await reading).done], [true, true]);
});

test("a signal cancels a stream that nobody is reading", async () => {
  const controller = new AbortController();
  const { agent } = scripted([STALL, "Hi."]);
  const conversation = agent.conversation();
  const stream = agent.stream("Hi", { conversation, signal: controller.signal });
  await stream.next();
  conversation.say("More");
  controller.abort();
  await new Promise(setImmediate);
  assert.equal((await agent.run({ conversation })).text, "Hi.");
  await assert.rejects(async () => {
    while (!(await stream.next()).done);
  }, /abort/);
});

test("a stream that is never read sends nothing", async () => {
  const { agent, model } = scripted(["Hi."]);
  await agent.stream("Hi").return();
  assert.equal(model.requests.length, 0);
});

test("a signal does not wait for the answer's validator, whose late verdict is ignored", async () => {
  const [controller, verdict] = [new AbortController(), gate()];
  const output = z.object({}).refine(() => {
    if (controller.signal.aborted) return true;
    queueMicrotask(() => controller.abort());
    return verdict.opened;
  });
  const { agent, model } = scripted(["{}", "{}"], { output });
  const conversation = agent.conversation();
  assert.equal(
    await rejection(agent.run("Sum", { conversation, signal: controller.signal })),
    controller.signal.reason,
  );
  const next = agent.run("Again", { conversation });
  verdict.open(false);
  assert.deepEqual([(await next).output, model.requests.length], [{}, 2]);
});
