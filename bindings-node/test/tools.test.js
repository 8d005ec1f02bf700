import assert from "node:assert/strict";
import { test } from "node:test";

import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { check, Document, Image, lint, repair, SearchResult, Text, Tool, tool, ToolError, ToolResult } from "toolturn";
import * as v from "valibot";
import { z } from "zod";

import { calls, lastResults, PNG, scripted, simple } from "./support.js";

/** Calls a tool once, and returns what the model was told. */
async function callOnce(it, input = {}, options = {}) {
  const { agent, model } = scripted([calls({ name: it.name, input }), "Done."], { tools: [it], ...options });
  const { toolErrors } = await agent.run("Go");
  return { ...lastResults(model)[0], thrown: [...toolErrors.values()][0], definition: model.requests[0].tools[0] };
}

const withSchema = (inputSchema, more) => simple("get", (input) => input, { inputSchema, ...more });

const isKnown = (id) => id.startsWith("inv_");
const schemas = {
  zod: z.object({ id: z.string().refine(async (id) => isKnown(id), "no such id"), copies: z.number().default(1) }),
  valibot: toStandardJsonSchema(
    v.object({ id: v.pipe(v.string(), v.regex(/^inv_/, "no such id")), copies: v.optional(v.number(), 1) }),
  ),
};

for (const [library, schema] of Object.entries(schemas)) {
  test(`${library} describes, checks and transforms the input`, async () => {
    const { content, definition } = await callOnce(withSchema(schema), { id: "inv_1" });
    assert.deepEqual(JSON.parse(content), { id: "inv_1", copies: 1 });
    assert.deepEqual([definition.input_schema.required, "$schema" in definition.input_schema], [["id"], false]);
    for (const approval of [false, () => assert.fail("asked about invalid input")]) {
      const refused = await callOnce(withSchema(schema, { approval }), { id: "x" });
      assert.deepEqual([refused.is_error, refused.content], [true, "The input is invalid: id: no such id"]);
    }
  });
}

test("a Standard Schema with no JSON Schema needs one beside it", async () => {
  const schema = v.object({ id: v.string() });
  assert.throws(() => withSchema(schema), { code: "bad_option", message: /valibot.*`jsonSchema`/ });
  assert.throws(() => withSchema(z.object({ id: z.bigint() })), { code: "bad_option", message: /`jsonSchema`/ });
  assert.equal((await callOnce(withSchema(schema, { jsonSchema: { type: "object" } }), { id: 1 })).is_error, true);
});

test("plain JSON Schema is checked by the core", async () => {
  const inputSchema = { type: "object", properties: { id: { type: "string" } } };
  const { content, thrown } = await callOnce(simple("get", assert.fail, { inputSchema }), { id: 1 });
  assert.match(content, /id.*string/);
  assert.equal(thrown, undefined);
});

test("no integer reaches a tool rounded", async () => {
  const numbers = [
    ["9007199254740991", 9007199254740991],
    ["9007199254740993", 9007199254740993n],
    ["-9007199254740993", -9007199254740993n],
    ["9007199254740993.0", 9007199254740993n],
    ["9.007199254740993e15", 9007199254740993n],
    ["100000000000000000000", 10n ** 20n],
    ["1e400", 10n ** 400n],
    ["1e99999999", "1e99999999"],
    ["6.022e23", 6.022e23],
    ["1.50", 1.5],
    ['"\\"12345678901234567890"', '"12345678901234567890'],
  ];
  const text = `{"__proto__":{"n":12345678901234567890},"list":[${numbers.map(([literal]) => literal)}]}`;
  let seen;
  await callOnce(
    simple("get", (input, { rawInput }) => void (seen = { input, rawInput })),
    text,
  );
  assert.deepEqual(
    seen.input.list,
    numbers.map(([, value]) => value),
  );
  assert.equal(Object.getOwnPropertyDescriptor(seen.input, "__proto__").value.n, 12345678901234567890n);
  assert.equal(seen.rawInput, text);

  const big = '{"id":9007199254740993}';
  assert.equal((await callOnce(withSchema({ type: "object" }), big)).content, big);
  assert.equal((await callOnce(withSchema(z.object({ id: z.number() })), big)).is_error, true);
});

test("a returned value is text, whatever it looks like", async () => {
  const results = [
    [undefined, undefined],
    [null, "null"],
    ["lone \ud83d", "lone \ufffd"],
    [[{ type: "text", text: "hi" }], '[{"type":"text","text":"hi"}]'],
    [new Map([["a", new Set([1n, "2"])]]), '{"a":[1,"2"]}'],
    [{ at: new Date(0), later: { toJSON: () => new Set([1n]) } }, '{"at":"1970-01-01T00:00:00.000Z","later":[1]}'],
  ];
  for (const [value, content] of results) assert.equal((await callOnce(simple("get", () => value))).content, content);
});

test("rich content takes explicit types", async () => {
  const content = [
    new Text("See:"),
    new Image(PNG, "image/png"),
    new Document(Buffer.from("Terms"), "text/plain", "Contract"),
    { type: "image", source: { type: "url", url: "https://example.com/a.png" } },
  ];
  const rich = (await callOnce(simple("get", () => new ToolResult({ content })))).content;
  assert.deepEqual(
    [rich[0].text, rich[1].source.data, rich[2].source.data, rich[2].title, rich[3]],
    ["See:", Buffer.from(PNG).toString("base64"), "Terms", "Contract", content[3]],
  );
  const [found] = (await callOnce(simple("get", () => [new SearchResult("a", "b", "c")]))).content;
  assert.deepEqual([found.source, found.title, found.content[0].text], ["a", "b", "c"]);
  assert.equal((await callOnce(simple("get", () => new ToolResult({ content: "No", isError: true })))).is_error, true);

  const { agent, model } = scripted(["A dot."]);
  await agent.run(["What is this?", content[1]]);
  assert.deepEqual(lastResults(model)[1], rich[1]);
});

test("a result that cannot be sent is an error that says the tool ran", async () => {
  const cycle = {};
  cycle.self = cycle;
  const badStatus = new ToolResult({ status: "fine" });
  for (const value of [cycle, () => 1, PNG, new Image(PNG, "image/jpeg"), new Image("iVBOR", "image/png"), badStatus]) {
    const { content, is_error, thrown } = await callOnce(simple("get", () => value));
    assert.match(content, /^The tool ran, but/);
    assert.ok(is_error && thrown instanceof Error);
  }
});

test("the model gets an exception's message, and the host the exception", async () => {
  for (const error of [new ToolError("No invoice."), new RangeError("No invoice."), "No invoice."]) {
    const { content, is_error, thrown } = await callOnce(simple("get", () => Promise.reject(error)));
    assert.deepEqual([content, is_error, thrown], ["No invoice.", true, error]);
  }
  assert.equal((await callOnce(simple("get", () => Promise.reject(Object.create(null))))).is_error, true);
});

test("wire definitions, toolsets and server tools are sent as they are", async () => {
  const definitions = [
    { type: "bash_20250124", name: "bash" },
    { type: "computer_toolset_20260801" },
    { type: "web_search_20260209", name: "web_search" },
  ];
  const run = (_, { name, callId }) => `${name} ${callId}`;
  const tools = [Tool.fromDefinition(definitions[0], run), Tool.fromDefinition(definitions[1], run), definitions[2]];
  const reply = calls({ name: "bash", id: "a" }, { name: "screenshot", toolset: "computer", id: "b" });
  const { agent, model } = scripted([reply, "Done."], { tools, cache: false });
  await agent.run("Go");
  assert.deepEqual(model.requests[0].tools, definitions);
  assert.match(JSON.stringify(lastResults(model)), /bash a.*screenshot b/);
});

test("check, repair and lint", () => {
  const messages = [
    { role: "user", content: "Pay." },
    { role: "assistant", content: [{ type: "tool_use", id: "a", name: "pay", input: { id: 2n ** 64n } }] },
    { role: "user", content: "Hello?" },
  ];
  assert.deepEqual(
    check(messages).map(({ rule, path }) => [rule, path]),
    [["missing_result", "messages.1.content.0"]],
  );
  const repaired = repair(messages);
  assert.deepEqual([check(repaired.messages), repaired.changes.length, repaired.messages[1]], [[], 1, messages[1]]);
  assert.throws(() => check("{"), { code: "bad_history" });

  const vague = tool({ name: "get", description: "", inputSchema: z.object({}), run() {} });
  const advice = lint([vague, { name: "get invoice", description: "Use it.", input_schema: { type: "object" } }]);
  const codes = advice.map(({ tool, code }) => `${tool}: ${code}`);
  assert.ok(codes.includes("get: no_description") && codes.includes("get invoice: invalid_name"));
});

test("a strict tool's derived schema keeps to what the API takes", () => {
  const way = z.discriminatedUnion("by", [z.object({ by: z.literal("air") }), z.object({ by: z.literal("sea") })]);
  const faults = (copies) => {
    const it = withSchema(z.object({ copies, to: z.object({ city: z.string() }), way }), { strict: true });
    return lint([it]).flatMap(({ code }) => (code.startsWith("strict") ? [code] : []));
  };
  assert.deepEqual(faults(z.number().int()), []);
  assert.deepEqual(faults(z.number().int().min(1)), ["strict_unsupported"]);
});
