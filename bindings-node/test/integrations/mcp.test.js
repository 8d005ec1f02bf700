// What only the Node adapter does. The `python` on PATH must have the MCP SDK.

import assert from "node:assert/strict";
import path from "node:path";
import { after, test } from "node:test";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { mcpTools } from "toolturn/mcp";

import { calls, lastResults, root, scripted } from "../support.js";

const client = new Client({ name: "test", version: "0" });
const args = [path.join(root, "tests/integrations/extras/server.py")];
await client.connect(new StdioClientTransport({ command: "python", args }));
after(() => client.close());

async function lastResult(tools, ...replies) {
  const { agent, model } = scripted([...replies, "Done."], { tools });
  await agent.run("Go.");
  return JSON.stringify(lastResults(model));
}

test("a timeout reaches the server", async () => {
  const slow = await mcpTools(client, { allow: ["wait"], timeoutMs: 500 });
  const tools = [...slow, ...(await mcpTools(client, { allow: ["waits"] }))];
  assert.match(await lastResult(tools, calls("wait"), calls("waits")), /cancelled/);
});

test("an integer that would be rounded is not sent", async () => {
  const call = { name: "search", input: '{"id": 9007199254740993}' };
  assert.match(await lastResult(await mcpTools(client), calls(call)), /did not run: 9007199254740993/);
});

test("hints set no flag, and a bad allow-list is refused", async () => {
  const [refund] = await mcpTools(client, { allow: ["refund"] });
  assert.deepEqual(Object.keys(refund.spec), ["name", "description", "inputSchema", "run"]);
  await assert.rejects(mcpTools(client, { allow: ["refunds"] }), {
    code: "bad_option",
    message: /"sales_chart", "search"/,
  });
  await assert.rejects(mcpTools(client, { allow: "refund" }), { code: "bad_option", message: /`allow`/ });
});

test("a list without end is refused", async () => {
  await assert.rejects(mcpTools({ listTools: async () => ({ tools: [], nextCursor: "more" }) }), /does not end/);
});
