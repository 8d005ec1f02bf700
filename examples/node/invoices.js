// An invoice assistant: typed tools, a streamed answer, and a payment that needs your approval.
//
//   npm install && ANTHROPIC_API_KEY=... node invoices.js

import { createInterface } from "node:readline";

import { Agent, Stopped, tool, ToolError } from "toolturn";
import { z } from "zod";

const invoices = new Map([
  ["inv_42", { amount: "120.00", due: "2027-02-01", paid: false }],
  ["inv_43", { amount: "75.50", due: "2027-01-15", paid: true }],
]);

/** @param {string} id */
function find(id) {
  const invoice = invoices.get(id);
  if (!invoice) throw new ToolError(`No invoice ${id}. These exist: ${[...invoices.keys()].join(", ")}.`);
  return invoice;
}

const inputSchema = z.object({ id: z.string().describe("The invoice's id, such as inv_42.") });

const getInvoice = tool({
  name: "get_invoice",
  description: "Fetch one invoice. Use when the user asks about an invoice's amount, status or due date.",
  inputSchema,
  idempotent: true,
  run: ({ id }) => find(id),
});

const payInvoice = tool({
  name: "pay_invoice",
  description: "Pay one invoice in full. Use only when the user asks to pay.",
  inputSchema,
  approval: true,
  exclusive: true,
  run: ({ id }) => {
    const invoice = find(id);
    if (invoice.paid) throw new ToolError(`${id} is already paid.`);
    invoice.paid = true;
    return `Paid $${invoice.amount}.`;
  },
});

const agent = new Agent({
  model: "claude-opus-5-5",
  system: "You help a customer with their invoices. Be brief.",
  tools: [getInvoice, payInvoice],
});
const conversation = agent.conversation();
const terminal = createInterface({ input: process.stdin, output: process.stdout });
const lines = terminal[Symbol.asyncIterator]();

/** @param {string} question @returns {Promise<string>} */
async function ask(question) {
  process.stdout.write(question);
  return ((await lines.next()).value ?? "").trim();
}

/** @param {import("toolturn").AgentEvent} event */
function onEvent(event) {
  if (event.type === "text") process.stdout.write(event.text);
  else if (event.type === "call_running") console.log(`[${event.name}]`);
  else if (event.type === "discard") console.log("\n[that reply broke off]");
  else if (event.type === "done") console.log();
}

/** @param {string} question */
async function answer(question) {
  let result = await agent.run(question, { conversation, onEvent });
  while (result.stop === "needs_approval") {
    for (const call of result.pending.filter(({ state }) => state === "held")) {
      if ((await ask(`Allow ${call.name}(${call.rawInput})? [y/N] `)) === "y") conversation.approve(call);
      else conversation.deny(call, "The user said no.");
    }
    result = await agent.run({ conversation, onEvent });
  }
}

terminal.on("SIGINT", () => conversation.cancel());
console.log("Ask about inv_42 or inv_43. Ctrl-C stops an answer, and an empty line quits.");
for (let question; (question = await ask("> "));) {
  try {
    await answer(question);
  } catch (error) {
    if (!(error instanceof Stopped)) throw error;
    console.log(`[${error.message}]`);
  }
}
terminal.close();
