import assert from "node:assert/strict";
import { test } from "node:test";

import { check } from "toolturn";

import { calls, root, scripted, simple } from "../support.js";
import { run } from "./support.js";

const python = process.env.TOOLTURN_PYTHON;
const skip = !python && !process.env.CI && "TOOLTURN_PYTHON names no Python that has the package";

/** Approves the held call, runs on to the next held one, and prints the snapshots before and after. */
const IN_PYTHON = `
import sys
from toolturn import Agent, Tool
from toolturn.testing import ScriptedModel

pay = Tool("pay", "Use to pay.", {"type": "object"}, lambda it: f"Python paid {it['id']}", approval=True)
model = ScriptedModel([{"calls": [{"name": "pay", "id": "second", "input": {"id": 2}}]}])
agent = Agent(model="m", tools=[pay], transport=model)
conversation = agent.restore(bytes.fromhex(sys.stdin.read()))
print(conversation.snapshot().hex())
conversation.approve(conversation.pending[0])
agent.run(conversation=conversation)
print(conversation.snapshot().hex())
`;

test("a conversation goes from Node to Python and back", { skip }, async () => {
  const pay = simple("pay", ({ id }) => `Node paid ${id}`, { approval: true });
  const first = { thinking: "Hm, 🌍.", ...calls({ name: "pay", input: '{"z":1.50,"id":9007199254740993}' }) };
  const { agent, model } = scripted([first, "Both are paid."], { tools: [pay] });
  const held = (await agent.run("Pay")).conversation;
  const input = Buffer.from(held.snapshot()).toString("hex");

  const [unchanged, after] = (await run(root, [python, "-c", IN_PYTHON], { input })).split("\n");
  assert.equal(unchanged, input);

  const conversation = agent.restore(Buffer.from(after, "hex"));
  conversation.approve("second");
  assert.equal((await agent.run({ conversation })).text, "Both are paid.");
  const sent = model.rawRequests[1];
  assert.ok(sent.includes(held.rawMessages().slice(0, -1)));
  assert.match(sent, /Python paid 9007199254740993.*Node paid 2/);
  assert.deepEqual(check(sent), []);
});
