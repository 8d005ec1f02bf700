// The tool runner of Anthropic's TypeScript SDK.

import { Anthropic } from "@anthropic-ai/sdk";
import { BetaAbstractComputerToolset20260801 } from "@anthropic-ai/sdk/helpers/beta/toolsets";
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import { ToolError } from "@anthropic-ai/sdk/resources/beta/messages";

import { AFTER_CANCEL, baseURL, click, MODEL, PROMPT, signal, stream, tools, WEB_SEARCH } from "./tools.js";

class Computer extends BetaAbstractComputerToolset20260801 {
  left_click() {
    return click();
  }
}

const { messages } = new Anthropic({ baseURL }).beta;
const offered = [...tools(ToolError).map((it) => betaZodTool(it)), new Computer(), WEB_SEARCH];
const request = { model: MODEL, max_tokens: 16_000, tools: offered, stream };
const runner = messages.toolRunner({ ...request, messages: [{ role: "user", content: PROMPT }] }, { signal });

try {
  const reply = await runner.runUntilDone().catch((error) => {
    if (!signal.aborted) throw error;
    const history = [...runner.params.messages, { role: "user", content: AFTER_CANCEL }];
    return messages.toolRunner({ ...request, messages: history });
  });
  if (reply.stop_reason === "end_turn") console.log("answer", reply.content.map((it) => it.text ?? "").join(""));
  else console.log("stop", reply.stop_reason);
} catch (error) {
  console.log("stop", String(error));
}
