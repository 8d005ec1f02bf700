// toolturn's Node agent. TOOLTURN_BACKEND picks the addon or wasm.

import { Agent, Stopped, Tool, tool, ToolError } from "toolturn";

import { AFTER_CANCEL, click, MODEL, PROMPT, signal, tools, WEB_SEARCH } from "./tools.js";

// A plain JSON Schema, since `z.number()` refuses the `bigint` that a long id arrives as.
const inputSchema = { type: "object", properties: { id: { type: "integer" } }, required: ["id"] };
const typed = tools(ToolError).map((it) => tool(it.name === "get_order" ? { ...it, inputSchema } : it));
const computer = Tool.fromDefinition({ type: "computer_toolset_20260801" }, click);
const agent = new Agent({ model: MODEL, tools: [...typed, computer, WEB_SEARCH] });
const conversation = agent.conversation();

try {
  const result = await agent.run(PROMPT, { conversation, signal }).catch((error) => {
    if (!signal.aborted) throw error;
    return agent.run(AFTER_CANCEL, { conversation });
  });
  console.log("answer", result.text);
} catch (error) {
  if (!(error instanceof Stopped)) throw error;
  console.log("stop", error.result.stop);
}
