import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";

import { Agent, check, Conversation, Deferred, Stopped } from "toolturn";
import { z } from "zod";

import { calls, gate, lastResults, rejection, scripted, simple } from "./support.js";

test("a run calls a tool, answers, and can go on", async () => {
  const { agent, model } = scripted([calls("get_time"), "Noon.", "Still noon."], {
    tools: [simple("get_time", () => "12:00")],
    prices: { input: 1, output: 2, cacheWrite1h: 3 },
  });
  const result = await agent.run("Time?");
  assert.deepEqual([result.stop, result.text, result.pending], ["end_turn", "Noon.", []]);
  assert.equal(lastResults(model)[0].content, "12:00");
  assert.equal(result.usage.requests.length, 2);
  assert.equal(result.usage.tools.get_time.resultBytes, 5);
  assert.ok(result.usage.inputTokens > 0 && result.usage.cost > 0);
  assert.equal(result.conversation.usage.outputTokens, result.usage.outputTokens);

  assert.equal((await agent.run("Now?", { conversation: result.conversation })).text, "Still noon.");
  assert.ok(model.rawRequests[2].startsWith(model.rawRequests[1].slice(0, -2)));
  assert.deepEqual(check(result.conversation.messages()), []);
});

test("a conversation is the same after it has rested as a snapshot", async () => {
  const script = [{ thinking: "Hm.", ...calls("get") }, "One.", "Two."];
  const ends = [];
  for (const mayRest of [true, false]) {
    const { agent, model } = scripted(script, { tools: [simple("get", () => "x")], system: "Be brief." });
    const conversation = agent.conversation();
    if (!mayRest) conversation.configure({});
    await agent.run("A", { conversation });
    const { usage, contextTokens } = conversation;
    const mark = conversation.say("B");
    await agent.run({ conversation });
    ends.push([usage, contextTokens, mark, model.rawRequests, conversation.rewind(0)]);
  }
  assert.deepEqual(ends[0], ends[1]);
});

test("events come in order, end with done, and are plain data", async () => {
  const input = '{"path":"a","snake_key":12345678901234567890}';
  const { agent } = scripted([calls({ name: "get", input }), "Done."], { tools: [simple("get", () => "x")] });
  const events = [];
  const result = await agent.run("Go", { onEvent: (event) => void events.push(event) });
  const types = events.map(({ type }) => type).filter((type, index, all) => type !== all[index - 1]);
  assert.equal(
    types.join(" "),
    "call_start call_input turn_end call_ready call_running call_result text turn_end done",
  );
  assert.equal(events.at(-1).result, result);
  const forwarded = JSON.parse(JSON.stringify(events));
  assert.deepEqual(forwarded.find(({ type }) => type === "call_ready").input, {
    path: "a",
    snake_key: "12345678901234567890",
  });
  assert.equal(typeof forwarded.find(({ type }) => type === "call_result").durationMs, "number");
});

test("a limit rejects with Stopped, and the run can be resumed", async () => {
  let ran = 0;
  const { agent } = scripted([calls("get"), "Done."], { tools: [simple("get", () => ++ran)], maxTurns: 1 });
  const stopped = await rejection(agent.run("Go"));
  assert.ok(stopped instanceof Stopped);
  assert.deepEqual([stopped.result.stop, stopped.result.pending.length, ran], ["max_turns", 1, 0]);
  assert.equal((await agent.run({ conversation: stopped.result.conversation })).text, "Done.");
  assert.equal(ran, 1);
});

test("a held call survives a snapshot, and runs once approved", async () => {
  const paid = [];
  const pay = simple("pay", ({ id }) => paid.push(id), { approval: true });
  const payments = calls({ name: "pay", input: { id: 1 } }, { name: "pay", input: { id: 2 } });
  const { agent, model } = scripted([payments, "Paid one."], { tools: [pay] });
  const held = await agent.run("Pay");
  assert.deepEqual([held.stop, held.text, held.pending[0].rawInput], ["needs_approval", null, '{"id":1}']);

  const conversation = agent.restore(held.conversation.snapshot());
  conversation.approve(held.pending[0]);
  conversation.deny(held.pending[1].id, "Too much.");
  await agent.run({ conversation });
  assert.deepEqual(paid, [1]);
  assert.match(lastResults(model)[1].content, /Too much/);
});

test("an approval function approves only by returning false", async () => {
  const failure = new Error("no policy");
  const verdicts = [async () => false, () => true, () => undefined, () => Promise.reject(failure)];
  const ran = [];
  const pay = simple("pay", ({ n }) => ran.push(n), { approval: ({ n }, { context }) => context[n]() });
  const { agent } = scripted([calls(...verdicts.map((_, n) => ({ name: "pay", input: { n } })))], { tools: [pay] });
  const { pending, toolErrors } = await agent.run("Pay", { context: verdicts });
  assert.deepEqual([ran, pending.map(({ input }) => input.n)], [[0], [1, 2, 3]]);
  assert.deepEqual([...toolErrors], [[pending[2].id, failure]]);
});

test("a deferred call waits for its answer", async () => {
  const { agent, model } = scripted([calls({ name: "ask", input: '{"id":9007199254740993}' }), "Thanks."], {
    tools: [simple("ask", () => new Deferred())],
  });
  const { stop, pending, conversation } = await agent.run("Go");
  assert.deepEqual([stop, pending[0].state], ["needs_results", "deferred"]);
  conversation.answer(pending[0], new Deferred());
  assert.equal(conversation.pending[0].state, "deferred");
  conversation.answer(pending[0], { for: pending[0].input });
  await agent.run({ conversation });
  assert.equal(lastResults(model)[0].content, '{"for":{"id":9007199254740993}}');
  assert.throws(() => conversation.replaceResult(pending[0], new Deferred()), { code: "bad_content" });
});

test("calls run side by side, up to maxConcurrency", async () => {
  let [running, most] = [0, 0];
  const slow = simple("slow", async () => {
    most = Math.max(most, ++running);
    await new Promise(setImmediate);
    running--;
  });
  await scripted([calls(...Array(7).fill("slow")), "Done."], { tools: [slow], maxConcurrency: 3 }).agent.run("Go");
  assert.equal(most, 3);
});

test("a checkpoint comes before a call, and a restore from it does not repeat the call", async () => {
  const order = [];
  const saves = [];
  const tools = [simple("pay", () => order.push("pay"))];
  const checkpoint = async (conversation) => {
    await new Promise(setImmediate);
    saves.push([conversation.pending.length, conversation.snapshot()]);
    order.push(`save ${conversation.pending.length}`);
  };
  await scripted([calls("pay"), "Paid."], { tools }).agent.run("Pay", { checkpoint });
  assert.deepEqual(order, ["save 1", "pay", "save 0", "save 0"]);

  const { agent, model } = scripted(["Unsure."], { tools });
  await agent.run({ conversation: agent.restore(saves.find(([pending]) => pending)[1]) });
  assert.equal(order.length, 4);
  assert.equal(lastResults(model)[0].is_error, true);
});

test("if a checkpoint fails, no tool starts", async () => {
  const failure = new Error("disk full");
  let ran = 0;
  const { agent } = scripted([calls("pay"), "Paid."], { tools: [simple("pay", () => ++ran)] });
  const conversation = agent.conversation();
  assert.equal(await rejection(agent.run("Pay", { conversation, checkpoint: () => Promise.reject(failure) })), failure);
  assert.equal(ran, 0);
  assert.equal((await agent.run({ conversation })).text, "Paid.");
  assert.equal(ran, 1);
});

test("a second run on a conversation is refused, and a message is queued", async () => {
  const [started, release] = [gate(), gate()];
  const wait = simple("wait", () => (started.open(), release.opened));
  const { agent, model } = scripted([calls("wait"), "Both."], { tools: [wait] });
  const conversation = agent.conversation();
  const first = agent.run("One", { conversation });
  await started.opened;
  await assert.rejects(agent.run("Two", { conversation }), { code: "busy" });
  conversation.say("Also this");
  release.open("ok");
  assert.equal((await first).text, "Both.");
  assert.match(model.rawRequests[1], /Also this/);
  assert.doesNotMatch(model.rawRequests[1], /Two/);
});

test("what a listener says as the last turn ends is answered in the same run", async () => {
  const { agent } = scripted(["One.", "Two."]);
  const conversation = agent.conversation();
  const followUps = ["More"];
  const onEvent = ({ type }) => type === "turn_end" && followUps.length && conversation.say(followUps.pop());
  assert.equal((await agent.run("Go", { conversation, onEvent })).text, "Two.");
});

test("a sub-agent's usage counts against its parent", async () => {
  const inner = scripted([{ text: "Found.", usage: { output_tokens: 1000 } }]).agent;
  const delegate = simple("delegate", async (_, parent) => (await inner.run("Find", { parent })).text);
  const { usage } = await scripted([calls("delegate"), "Done."], { tools: [delegate] }).agent.run("Go");
  assert.equal(usage.outputTokens - usage.requests.reduce((sum, it) => sum + it.outputTokens, 0), 1000);
});

test("an output schema gives a value, checked by its library too", async () => {
  const output = z.object({ total_due: z.number().refine((n) => n !== 13, "unlucky") });
  const unlucky = '{"total_due":13}';
  const script = ['{"total_due":"x"}', unlucky, '{"total_due":12}', unlucky, unlucky, unlucky];
  const { agent, model } = scripted(script, { output });
  const mended = await agent.run("Sum");
  assert.deepEqual([mended.output, mended.usage.requests.length], [{ total_due: 12 }, 3]);
  assert.match(model.requests[2].messages.at(-1).content, /total_due: unlucky/);
  const { result, message } = await rejection(agent.run("Sum"));
  assert.deepEqual([result.stop, result.error.kind, result.output], ["error", "invalid_output", null]);
  assert.match(message, /total_due: unlucky/);
});

test("a validator that throws fails the run, and the model is not told", async () => {
  const outage = new Error("no database");
  const output = z.object({}).refine(() => {
    throw outage;
  });
  const { agent, model } = scripted(["{}", "{}", "{}"], { output });
  assert.equal(await rejection(agent.run("Sum")), outage);
  assert.equal(model.requests.length, 1);
});

test("a run that only compacts has no output to check", async () => {
  const summary = { content: [{ type: "compaction", content: "So far.", signature: "s" }], stop_reason: "compaction" };
  const { agent } = scripted(["{}", summary], { output: z.object({}), compaction: true });
  const { conversation } = await agent.run("Sum");
  conversation.compact();
  const { stop, output } = await agent.run({ conversation });
  assert.deepEqual([stop, output], ["end_turn", null]);
});

test("configure changes options and handlers, until another agent runs the conversation", async () => {
  const script = ["Hi.", calls("new"), "Done.", calls("old"), "Done."];
  const { agent, model } = scripted(script, { tools: [simple("old", () => "old")] });
  const { conversation } = await agent.run("Hi");
  conversation.configure({ model: "small", tools: [simple("new", () => "new")] });
  await agent.run("Go", { conversation });
  assert.deepEqual([model.requests.at(-1).model, lastResults(model)[0].content], ["small", "new"]);
  await agent.with({ model: "large" }).run("Go", { conversation });
  assert.deepEqual([model.requests.at(-1).model, lastResults(model)[0].content], ["large", "old"]);
});

test("bad options and arguments are refused by name", async () => {
  const make = (options) => () => new Agent({ model: "m", apiKey: "", ...options });
  const refusals = [
    [{ maxTurns: 0 }, /`maxTurns`/],
    [{ maxTurns: Infinity }, /`maxTurns`/],
    [{ maxTurn: 3 }, /`maxTurn` is unknown.* maxTurns,/],
    [{ model: undefined }, /`model`/],
    [{ tools: [simple("get_it", () => 1), simple("get_it", () => 2)] }, /same name.*`get_it`/],
    [{ apiKey: undefined }, /`apiKey` or set ANTHROPIC_API_KEY/],
    [{ apiKey: 5 }, /`apiKey` must be a string/],
    [{ baseURL: "example" }, /`baseURL`/],
    [{ headers: { "x-secret": "a\nb" } }, /"x-secret"/],
    [{ tools: [{ name: "a", input_schema: { type: "object" } }] }, /handler/],
    [{ tools: [{ name: "a", inputSchema: { type: "object" } }] }, /handler/],
    [{ tools: [simple("a", () => 1, { timeout: 5 })] }, /`timeout`/],
  ];
  for (const [options, message] of refusals) assert.throws(make(options), { code: "bad_option", message });
  assert.throws(() => simple("a", () => 1, { timeoutMs: NaN }), /`timeoutMs` cannot be NaN/);
  const { agent } = scripted([]);
  await assert.rejects(agent.run("Hi", { maxTurns: 1 }), /`maxTurns` is no option of a run/);
  await assert.rejects(agent.run(5), { code: "bad_content" });
  await assert.rejects(agent.run({}), { code: "needs_message" });
  assert.throws(() => agent.restore("text"), TypeError);
  assert.throws(() => agent.restore(new Uint8Array(0)), { code: "bad_snapshot" });
  assert.throws(() => new Conversation({ model: "m" }).trim(-1), TypeError);
});

test("an agent does not show its key", () => {
  const agent = new Agent({ model: "m", apiKey: "dummy-key-123", headers: { authorization: "dummy-key-456" } });
  assert.doesNotMatch(inspect([agent, agent.options], { showHidden: true, getters: true, depth: 9 }), /dummy-key/);
});

test("one agent runs many conversations at once", async () => {
  const echo = simple("echo", (_, { context }) => `for ${context}`);
  const { agent } = scripted({ replies: [calls("echo"), "Done."], stateless: true }, { tools: [echo] });
  const results = await Promise.all(Array.from({ length: 50 }, (_, context) => agent.run("Go", { context })));
  results.forEach(({ conversation }, n) => assert.equal(conversation.messages()[2].content[0].content, `for ${n}`));
});

test("Chat Completions needs only the option", async () => {
  const dialect = "openai-chat";
  const tools = [simple("get", () => "12:00")];
  const { agent, model } = scripted({ dialect, replies: [calls("get"), "Noon."] }, { dialect, tools });
  assert.equal((await agent.run("Time?")).text, "Noon.");
  assert.equal(lastResults(model), "12:00");
});

test("a background tool lets the model go on, and its result comes late", async () => {
  const release = gate();
  const tools = [simple("build", () => release.opened, { background: true })];
  const { agent, model } = scripted([calls("build"), "Started.", "Built."], { tools });
  const onEvent = ({ stopReason }) => stopReason === "end_turn" && release.open("it works");
  assert.equal((await agent.run("Build", { onEvent })).text, "Built.");
  assert.deepEqual(
    model.rawRequests.map((body) => body.includes("it works")),
    [false, false, true],
  );
});

test("deltas keep their kind, call and path, however the reply is cut into chunks", async () => {
  const input = { a: 'One "line"\n🌍 and more', list: ["+first item", "second item"] };
  const reply = {
    thinking: "Let me think.",
    text: "+Let me look.",
    ...calls({ name: "get", id: "x", input }, { name: "get", id: "y", input }),
  };
  for (const chunk_size of [0, 7, 300]) {
    const { agent } = scripted(
      { replies: [reply, "."], delta_size: 3, chunk_size },
      { tools: [simple("get", () => "")] },
    );
    const texts = {};
    const onEvent = ({ type, id, path, text }) => {
      const key = path ? [id, ...path.splice(0)].join(".") : type;
      if (text) texts[key] = (texts[key] ?? "") + text;
    };
    await agent.run("Go", { onEvent });
    const ofCall = (id) => ({ [`${id}.a`]: input.a, [`${id}.list.0`]: input.list[0], [`${id}.list.1`]: input.list[1] });
    assert.deepEqual(texts, { thinking: reply.thinking, text: `${reply.text}.`, ...ofCall("x"), ...ofCall("y") });
  }
});
