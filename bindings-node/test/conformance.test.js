import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { backend, Conversation, repair, ToolResult, ToolturnError } from "toolturn";

import { parse } from "../dist/node/json.js";
import { root } from "./support.js";

const folder = path.join(root, "tests/conformance");

const camelCase = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const snakeCase = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const renamed = (object, rename) => Object.fromEntries(Object.entries(object).map(([k, v]) => [rename(k), v]));

/** Options as a user of this package writes them. */
function options(given) {
  const options = renamed(given, camelCase);
  if (given.prices) options.prices = renamed(given.prices, camelCase);
  if (given.tools) options.tools = given.tools.map((tool) => tool.server ?? renamed(tool, camelCase));
  return options;
}

/** An output as the scenarios write it. */
function plain(value) {
  if (Array.isArray(value)) return value.map(plain);
  if (typeof value !== "object" || value === null) return value;
  const members = Object.entries(value).filter(([name]) => name !== "rawInput");
  return Object.fromEntries(members.map(([name, member]) => [snakeCase(name), plain(member)]));
}

/** The fields that a scenario gives of each kind of step. */
function shown(step) {
  const { type, id, name, toolset, rawInput, attempt, call } = step;
  if (type === "send") return { ...step, body: Buffer.from(step.body).toString() };
  if (type === "abort") return call === null ? { type, attempt } : { type, call };
  return rawInput ? { type, id, name, toolset, input: rawInput } : step;
}

const output = ({ content, status }) => new ToolResult({ content, status });

const inputs = {
  say: (it, { content, interrupt }) => it.say(content, { interrupt }),
  poll: (it, { now }) => shown(it.poll(Number(now))),
  begin: (it, { attempt, status, headers }) => it.begin(attempt, status, headers),
  feed: (it, { attempt, data }) => void it.feed(attempt, Buffer.from(data)),
  feed_event: (it, { attempt, data }) => it.feedEvent(attempt, data),
  end: (it, { attempt }) => it.end(attempt),
  fail: (it, { attempt, reason }) => it.fail(attempt, reason),
  answer: (it, step) => it.answer(step.call, output(step)),
  replace_result: (it, step) => it.replaceResult(step.call, output(step)),
  approve: (it, { call }) => it.approve(call),
  hold: (it, { call }) => it.hold(call),
  defer: (it, { call }) => it.defer(call),
  aborted: (it, { call }) => it.aborted(call),
  deny: (it, { call, reason }) => it.deny(call, reason),
  cancel: (it) => it.cancel(),
  resume: (it) => it.resume(),
  recover: (it) => it.recover(),
  saved: (it) => it.saved(),
  checkpoints: (it, { on }) => it.setCheckpoints(on),
  configure: (it, { changes }) => it.configure(options(changes)),
  charge: (it, step) => it.charge(renamed(step, camelCase)),
  trim: (it, { keep, summary }) => it.trim(keep, summary ?? undefined),
  rewind: (it, { mark }) => it.rewind(mark),
  compact: (it, { instructions }) => it.compact(instructions ?? undefined),
  messages: (it) => it.rawMessages(),
  state: ({ usage, contextTokens, revision }) => ({ usage, contextTokens, revision }),
  snapshot: (it) => Buffer.from(it.snapshot()).toString("hex"),
};

// A page repairs a history itself.
const isWeb = import.meta.resolve("toolturn").includes("/dist/web/");
const history = (messages) => (isWeb && messages ? repair(messages).messages : messages);

const openers = {
  new: (step) => new Conversation({ ...options(step.options), messages: history(step.messages) }),
  restore: (step) => Conversation.restore(Buffer.from(step.snapshot, "hex"), options(step.options)),
};

test("the build under test is the one that was asked for", () => {
  assert.equal(backend, process.env.TOOLTURN_BACKEND ?? "native");
});

const files = readdirSync(folder).filter((file) => file.endsWith(".json"));
assert.ok(files.length > 0);

for (const file of files) {
  test(`conformance: ${file}`, () => {
    let conversation = new Conversation({ model: "m" });
    for (const [index, step] of parse(readFileSync(path.join(folder, file), "utf8")).steps.entries()) {
      let gives, error;
      try {
        if (step.do in openers) conversation = openers[step.do](step);
        else gives = plain(inputs[step.do](conversation, step));
      } catch (thrown) {
        if (!(thrown instanceof ToolturnError)) throw thrown;
        error = thrown.code;
      }
      assert.deepEqual(
        { index, gives, error, events: plain(conversation.takeEvents()) },
        { index, gives: step.gives, error: step.error, events: step.events ?? [] },
      );
    }
  });
}
