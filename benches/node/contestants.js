// Each contestant sets itself up for a workload, and returns a function that holds one conversation.

import { z } from "zod";

/** @typedef {(mock: import("./mock.js").Mock) => Promise<() => Promise<string | null>>} Contestant */

const MODEL = "claude-opus-5-5";
const PROMPT = "Do the job.";
const MAX_TURNS = 10_000;

/** @param {{ rows: boolean }} work */
function schemaOf(work) {
  const plain = z.object({ text: z.string(), limit: z.number().int().optional() });
  if (!work.rows) return plain;
  const row = z.object({ id: z.number().int().min(0), kind: z.enum(["debit", "credit"]), tags: z.array(z.string()) });
  return plain.extend({ rows: z.array(row) });
}

/** @type {Contestant} */
export async function toolturn(mock) {
  const { Agent, Image, tool } = await import("toolturn");
  const { work, access, show } = mock;
  const wrap = (/** @type {any} */ result) => (work.image ? new Image(result, "image/png") : result);
  const tools = mock.tools(wrap).map((it) => tool({ ...it, inputSchema: schemaOf(work) }));
  const agent = new Agent({ model: MODEL, ...access, stream: work.streams, maxTurns: MAX_TURNS, tools });
  const wanted = work.follows === "text" ? "text" : "call_input";
  /** @type {import("toolturn").RunOptions} */
  const options = {};
  if (work.follows) options.onEvent = (event) => event.type === wanted && show(event.text);
  if (work.saves) options.checkpoint = (conversation) => conversation.snapshot().length && mock.saves++;
  return async () => (await agent.run(PROMPT, options)).text;
}

/** @type {Contestant} */
export async function toolRunner(mock) {
  const { Anthropic } = await import("@anthropic-ai/sdk");
  const { betaZodTool } = await import("@anthropic-ai/sdk/helpers/beta/zod");
  const { work, access, show } = mock;
  const wrap = (/** @type {any} */ result) => {
    if (!work.image) return work.structured ? JSON.stringify(result) : result;
    return [{ type: "image", source: { type: "base64", media_type: "image/png", data: result.toString("base64") } }];
  };
  const client = new Anthropic(access);
  const typed = mock.tools(wrap).map((it) => betaZodTool({ ...it, inputSchema: schemaOf(work) }));
  return async () => {
    const messages = [/** @type {const} */ ({ role: "user", content: PROMPT })];
    const request = { model: MODEL, max_tokens: 16_000, max_iterations: MAX_TURNS, tools: typed, messages };
    if (!work.streams) return textOf(await client.beta.messages.toolRunner(request));
    const runner = client.beta.messages.toolRunner({ ...request, stream: true });
    for await (const reply of runner) {
      if (work.follows)
        reply.on(work.follows === "text" ? "text" : "inputJson", (/** @type {string} */ it) => show(it));
      await reply.done();
    }
    return textOf(await runner.done());
  };
}

/** @type {Contestant} */
export async function vercel(mock) {
  const { generateText, stepCountIs, streamText, tool } = await import("ai");
  const { createAnthropic } = await import("@ai-sdk/anthropic");
  const { work, access, show } = mock;
  const inputSchema = schemaOf(work);
  const typed = mock
    .tools()
    .map(({ name, description, run }) => [name, tool({ description, inputSchema, execute: run })]);
  const model = createAnthropic(access)(MODEL);
  const request = { model, prompt: PROMPT, tools: Object.fromEntries(typed), stopWhen: stepCountIs(MAX_TURNS) };
  return async () => {
    if (!work.streams) return (await generateText(request)).text;
    const result = streamText(request);
    for await (const part of result.fullStream) {
      if (part.type === "text-delta" && work.follows === "text") show(part.text);
      if (part.type === "tool-input-delta" && work.follows === "input") show(part.delta);
    }
    return result.text;
  };
}

/** Checks nothing and handles no error. @type {Contestant} */
export async function bare(mock) {
  const { work, show } = mock;
  const { apiKey, fetch } = mock.access;
  const tools = mock.tools();
  const input_schema = z.toJSONSchema(schemaOf(work));
  const definitions = tools.map(({ name, description }) => ({ name, description, input_schema }));
  const handlers = Object.fromEntries(tools.map(({ name, run }) => [name, run]));
  const headers = { "content-type": "application/json", "x-api-key": apiKey };
  return async () => {
    /** @type {object[]} */
    const messages = [{ role: "user", content: PROMPT }];
    for (;;) {
      const body = JSON.stringify({
        model: MODEL,
        max_tokens: 16_000,
        stream: work.streams,
        tools: definitions,
        messages,
      });
      const response = await fetch("/v1/messages", { method: "POST", headers, body });
      const { content } = work.streams ? await readEvents(response, work.follows, show) : await response.json();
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
