// Each contestant sets itself up for a workload, and returns a function that holds one conversation.

import { z } from "zod";

import { MODEL, PROMPT } from "./workloads.js";

/** @typedef {(workload: import("./workloads.js").Workload) => Promise<() => Promise<string | null>>} Contestant */

const apiKey = "dummy-key";
const MAX_TURNS = 200;
const inputSchema = z.object({ text: z.string(), limit: z.number().int().optional() });

/** @type {Contestant} */
export async function toolturn({ fetch, stream, shape, show, tools }) {
  const { Agent, tool } = await import("toolturn");
  const typed = tools.map((it) => tool({ ...it, inputSchema }));
  const agent = new Agent({ model: MODEL, apiKey, fetch, stream, maxTurns: MAX_TURNS, tools: typed });
  const wanted = shape.follows === "text" ? "text" : "call_input";
  /** @type {import("toolturn").RunOptions} */
  const options = shape.follows ? { onEvent: (event) => event.type === wanted && show(event.text) } : {};
  return async () => (await agent.run(PROMPT, options)).text;
}

/** @type {Contestant} */
export async function toolRunner({ fetch, stream, shape, show, tools }) {
  const { Anthropic } = await import("@anthropic-ai/sdk");
  const { betaZodTool } = await import("@anthropic-ai/sdk/helpers/beta/zod");
  const client = new Anthropic({ apiKey, fetch });
  const typed = tools.map((it) => betaZodTool({ ...it, inputSchema }));
  return async () => {
    const messages = [/** @type {const} */ ({ role: "user", content: PROMPT })];
    const request = { model: MODEL, max_tokens: 16_000, max_iterations: MAX_TURNS, tools: typed, messages };
    if (!stream) return textOf(await client.beta.messages.toolRunner(request));
    const runner = client.beta.messages.toolRunner({ ...request, stream });
    for await (const reply of runner) {
      if (shape.follows)
        reply.on(shape.follows === "text" ? "text" : "inputJson", (/** @type {string} */ it) => show(it));
      await reply.done();
    }
    return textOf(await runner.done());
  };
}

/** @type {Contestant} */
export async function vercel({ fetch, stream, shape, show, tools }) {
  const { generateText, stepCountIs, streamText, tool } = await import("ai");
  const { createAnthropic } = await import("@ai-sdk/anthropic");
  const typed = tools.map(({ name, description, run }) => [name, tool({ description, inputSchema, execute: run })]);
  const model = createAnthropic({ apiKey, fetch })(MODEL);
  const request = { model, prompt: PROMPT, tools: Object.fromEntries(typed), stopWhen: stepCountIs(MAX_TURNS) };
  return async () => {
    if (!stream) return (await generateText(request)).text;
    const result = streamText(request);
    for await (const part of result.fullStream) {
      if (part.type === "text-delta" && shape.follows === "text") show(part.text);
      if (part.type === "tool-input-delta" && shape.follows === "input") show(part.delta);
    }
    return result.text;
  };
}

/** Checks nothing and handles no error. @type {Contestant} */
export async function bare({ fetch, stream, shape, show, tools }) {
  const input_schema = z.toJSONSchema(inputSchema);
  const definitions = tools.map(({ name, description }) => ({ name, description, input_schema }));
  const handlers = Object.fromEntries(tools.map(({ name, run }) => [name, run]));
  const headers = { "content-type": "application/json", "x-api-key": apiKey };
  return async () => {
    /** @type {object[]} */
    const messages = [{ role: "user", content: PROMPT }];
    for (;;) {
      const body = JSON.stringify({ model: MODEL, max_tokens: 16_000, stream, tools: definitions, messages });
      const response = await fetch("/v1/messages", { method: "POST", headers, body });
      const { content } = stream ? await readEvents(response, shape.follows, show) : await response.json();
      const results = [];
      for (const { type, id, name, input } of content) {
        if (type !== "tool_use") continue;
        results.push({ type: "tool_result", tool_use_id: id, content: await handlers[name]?.(input) });
      }
      if (results.length === 0) return textOf({ content });
      messages.push({ role: "assistant", content }, { role: "user", content: results });
    }
  };
}

/** @param {Response} response @param {string | undefined} follows @param {(text: string) => void} show */
async function readEvents(response, follows, show) {
  const decoder = new TextDecoder();
  const content = [];
  let [rest, json] = ["", ""];
  for await (const chunk of response.body ?? []) {
    const events = (rest + decoder.decode(chunk, { stream: true })).split("\n\n");
    rest = events.pop() ?? "";
    for (const text of events) {
      const { type, delta, content_block } = JSON.parse(text.slice(text.indexOf("data:") + 5));
      if (content_block) content.push(content_block);
      if (delta?.type === "text_delta") content[content.length - 1].text += delta.text;
      if (delta?.type === "input_json_delta") json += delta.partial_json;
      if (follows && delta?.type?.startsWith(follows)) show(delta.text ?? delta.partial_json);
      if (type === "content_block_stop" && json) [content[content.length - 1].input, json] = [JSON.parse(json), ""];
    }
  }
  return { content };
}

/** @param {{ content: { type: string, text?: string }[] }} message */
function textOf({ content }) {
  return content.map((block) => block.text ?? "").join("");
}
