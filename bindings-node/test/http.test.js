import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { test } from "node:test";
import { inspect } from "node:util";

import { Agent } from "toolturn";
import { ScriptedModel } from "toolturn/testing";

import { calls, gate, listen, rejection, serve, simple } from "./support.js";

const apiKey = "dummy-key-123";

for (const stream of [true, false]) {
  test(`the global fetch carries a run over HTTP (stream: ${stream})`, async (t) => {
    const server = await serve(t, { replies: [calls("get"), "Grüße 🌍"], chunk_size: 7 });
    const options = { model: "m", stream, apiKey, baseURL: server.url, headers: { "X-Team": "billing" } };
    assert.equal((await new Agent({ ...options, tools: [simple("get", () => "é")] }).run("Hi")).text, "Grüße 🌍");
    const [{ path, headers }] = await server.requests();
    assert.deepEqual([path, headers["x-api-key"], headers["x-team"]], ["/v1/messages", apiKey, "billing"]);
  });
}

test("statuses, broken connections and stalls are retried", async (t) => {
  const text = "Text that a listener must forget.";
  const faults = [
    { status: 529, headers: { "retry-after-ms": 1 } },
    { text, fault: "drop" },
    { text, fault: "stall" },
  ];
  const retried = async (fault) => {
    const { url } = await serve(t, [fault, "Hi."]);
    const idleTimeoutMs = fault.fault === "stall" ? 1000 : null;
    let [shown, kind] = [""];
    for await (const event of new Agent({ model: "m", apiKey, baseURL: url, idleTimeoutMs }).stream("Hi")) {
      if (event.type === "text") shown += event.text;
      if (event.type === "discard") shown = "";
      if (event.type === "retry") kind = event.error.kind;
    }
    return `${kind} ${shown}`;
  };
  assert.deepEqual(await Promise.all(faults.map(retried)), ["overloaded Hi.", "transport Hi.", "stalled Hi."]);
});

test("a redirect is not followed", async (t) => {
  const target = await serve(t, ["Hi."]);
  const { url } = await serve(t, [{ status: 307, headers: { location: `${target.url}/v1/messages` } }]);
  const { result } = await rejection(new Agent({ model: "m", apiKey, baseURL: url }).run("Hi"));
  assert.deepEqual([result.error.kind, await target.requests()], ["redirect", []]);
});

test("a key that a server or a transport echoes stays out of errors and snapshots", async (t) => {
  const { url } = await serve(t, [{ status: 401, error: `bad key ${apiKey}` }]);
  const fetch = () => Promise.reject(new TypeError("fetch failed", { cause: new Error(`bad key ${apiKey}`) }));
  for (const route of [{ baseURL: url }, { fetch }]) {
    const stopped = await rejection(new Agent({ model: "m", apiKey, maxRetries: 0, ...route }).run("Hi"));
    assert.match(stopped.message, /bad key \[redacted\]/);
    assert.doesNotMatch(inspect(stopped, { depth: 9 }) + Buffer.from(stopped.result.conversation.snapshot()), /dummy/);
  }
});

test("the key and the base URL come from the environment", async (t) => {
  const server = await serve(t, ["Hi."]);
  Object.assign(process.env, { ANTHROPIC_API_KEY: apiKey, ANTHROPIC_BASE_URL: server.url });
  const agent = new Agent({ model: "m" });
  delete process.env.ANTHROPIC_API_KEY;
  delete process.env.ANTHROPIC_BASE_URL;
  await agent.run("Hi");
  assert.equal((await server.requests())[0].headers["x-api-key"], apiKey);
});

test("a cancel closes the connection", async (t) => {
  const received = gate();
  const baseURL = await listen(
    t,
    createServer((_, response) => received.open(response)),
  );
  const controller = new AbortController();
  const ended = rejection(new Agent({ model: "m", apiKey, baseURL }).run("Hi", { signal: controller.signal }));
  const response = await received.opened;
  controller.abort();
  await once(response, "close");
  assert.equal((await ended).name, "AbortError");
});

/** A transport that keeps each body, and answers with a Node stream. */
async function keptBodies(prompt) {
  const model = new ScriptedModel([calls("get"), calls("get"), "Hi."]);
  const kept = [];
  const fetch = (_, { body }) => {
    kept.push(body);
    const { status, headers, chunks } = model.respond(body);
    return { status, headers, body: Readable.from(chunks) };
  };
  assert.equal((await new Agent({ model: "m", fetch, tools: [simple("get", () => "x")] }).run(prompt)).text, "Hi.");
  return { kept, sent: model.rawRequests };
}

test("a transport may keep a small body", async () => {
  const { kept, sent } = await keptBodies("Hi");
  assert.deepEqual(kept.map(String), sent);
});

test("a large body that was kept becomes empty, and never another request", async () => {
  const { kept, sent } = await keptBodies("long ".repeat(50_000));
  assert.deepEqual([kept[0].length, kept[1].length, String(kept[2])], [0, 0, sent[2]]);
});
