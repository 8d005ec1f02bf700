// An agent with the tools of an MCP server, which it starts over stdio.
//
//   node mcp-agent.js PROMPT COMMAND [ARGUMENT...]
//
// It reads ANTHROPIC_API_KEY, and asks before each call. ALLOW=a,b offers only those tools.

import { createInterface } from "node:readline";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Agent } from "toolturn";
import { mcpTools } from "toolturn/mcp";

const [prompt, command, ...args] = process.argv.slice(2);
if (!command) throw new Error("usage: node mcp-agent.js PROMPT COMMAND [ARGUMENT...]");

const client = new Client({ name: "toolturn-example", version: "0.1.0" });
await client.connect(new StdioClientTransport({ command, args }));
const terminal = createInterface({ input: process.stdin });
const answers = terminal[Symbol.asyncIterator]();

try {
  const tools = await mcpTools(client, { prefix: "mcp", allow: process.env.ALLOW?.split(","), approval: true });
  const agent = new Agent({ model: "claude-opus-5-5", tools });

  let result = await agent.run(prompt);
  while (result.stop === "needs_approval") {
    const { conversation } = result;
    for (const call of conversation.pending) {
      console.log(`Allow ${call.name} ${call.rawInput}? [y/N]`);
      if ((await answers.next()).value === "y") conversation.approve(call);
      else conversation.deny(call, "The user said no.");
    }
    result = await agent.run({ conversation });
  }
  console.log(result.text);
} finally {
  terminal.close();
  await client.close();
}
