// Vercel's `ai`. Its agent class is the one loop that takes more than a step by default.

import { createAnthropic } from "@ai-sdk/anthropic";
import { tool, ToolLoopAgent } from "ai";

import { AFTER_CANCEL, baseURL, click, MODEL, PROMPT, signal, stream, tools } from "./tools.js";

const anthropic = createAnthropic({ baseURL });
const typed = tools(Error).map(({ name, run, ...rest }) => [name, tool({ ...rest, execute: run })]);
const agent = new ToolLoopAgent({
  model: anthropic(MODEL),
  tools: {
    ...Object.fromEntries(typed),
    computer: anthropic.tools.computerToolset_20260801({ execute: click }),
    web_search: anthropic.tools.webSearch_20250305(),
  },
});

/** @type {import("ai").ModelMessage[]} */
const messages = [];

/** @param {string} prompt @param {AbortSignal} [abortSignal] */
async function ask(prompt, abortSignal) {
  messages.push({ role: "user", content: prompt });
  // A run that is cancelled has no result, so the history is kept step by step.
  const onStepEnd = (/** @type {import("ai").StepResult<{}>} */ step) => void messages.push(...step.response.messages);
  const result = await agent[stream ? "stream" : "generate"]({ messages: [...messages], abortSignal, onStepEnd });
  return [(await result.rawFinishReason) ?? (await result.finishReason), await result.text];
}

try {
  const [reason, text] = await ask(PROMPT, signal).catch((error) => {
    if (!signal.aborted) throw error;
    return ask(AFTER_CANCEL);
  });
  if (reason === "end_turn") console.log("answer", text);
  else console.log("stop", reason);
} catch (error) {
  console.log("stop", String(error));
}
