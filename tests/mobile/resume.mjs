// The second launch of the relaunch example, in Node.
import { appendFileSync, readFileSync } from "node:fs";
import { Agent, tool } from "../../bindings-node/dist/node/index.js";

const pay = tool({
  name: "pay",
  description: "Pay one invoice.",
  inputSchema: { type: "object", properties: { id: { type: "string" } } },
  run: ({ id }) => appendFileSync("ledger.txt", `paid ${id}\n`),
});
const listPayments = tool({
  name: "list_payments",
  description: "List the payments that were made.",
  inputSchema: { type: "object" },
  run: () => readFileSync("ledger.txt", "utf8"),
});

const agent = new Agent({ model: "claude-opus-5-5", tools: [pay, listPayments] });
const conversation = agent.restore(readFileSync("conversation.snapshot"));
console.log((await agent.run(undefined, { conversation })).text);
