// The workloads, and the in-process mock that serves them to every contestant.

import assert from "node:assert/strict";

import { ScriptedModel } from "toolturn/testing";

export const MODEL = "claude-opus-5-5";
export const PROMPT = "Do the job.";

/**
 * @typedef {{ name: string, input: { text: string } }} Call
 * @typedef {object} Shape
 * @property {{ text?: string, calls: Call[] }[]} turns The replies before the answer.
 * @property {string} answer
 * @property {number} toolCount
 * @property {string} result What each tool returns.
 * @property {number} [deltaSize] Replies are streamed if there is one.
 * @property {"text" | "input"} [follows] What a callback is handed as it arrives.
 */

/** @param {number} requests @param {number} calls @param {number} tools */
function turns(requests, calls, tools) {
  const call = (/** @type {number} */ n) => ({ name: `tool_${n % tools}`, input: { text: `item ${n}` } });
  return Array.from({ length: requests - 1 }, (_, turn) => ({
    text: "Let me look.",
    calls: Array.from({ length: calls }, (_, n) => call(turn * calls + n)),
  }));
}

const quoted = 'A line of a "result", with some words.\n'.repeat(60).slice(0, 2000);
const source = 'print("a line of the file being written")\n'.repeat(5000).slice(0, 200_000);
const write = {
  turns: [{ calls: [{ name: "tool_0", input: { text: source } }] }],
  answer: "Written.",
  toolCount: 1,
  result: "ok",
  deltaSize: 20,
};

/** @type {Record<string, Shape>} */
export const SHAPES = {
  W1: { turns: turns(3, 1, 5), answer: "All done.", toolCount: 5, result: "r".repeat(200) },
  W2: { turns: turns(100, 2, 20), answer: "All done.", toolCount: 20, result: quoted },
  W3: { turns: [], answer: "8 chars ".repeat(10_000), toolCount: 1, result: "", deltaSize: 8, follows: "text" },
  W4: write,
  "W4-live": { ...write, follows: "input" },
};

/** @param {Uint8Array[]} chunks */
function streamOf(chunks) {
  const unsent = chunks.values();
  return new ReadableStream({
    pull(stream) {
      const { value } = unsent.next();
      if (value) stream.enqueue(value);
      else stream.close();
    },
  });
}

export class Workload {
  /** @type {string[]} */ #inputs = [];
  #shown = "";
  #requests = 0;

  /** @param {Shape} shape */
  constructor(shape) {
    this.shape = shape;
    this.stream = shape.deltaSize !== undefined;
    this.expected = shape.turns.flatMap(({ calls }) => calls.map(({ input }) => input.text));
    this.tools = Array.from({ length: shape.toolCount }, (_, n) => ({
      name: `tool_${n}`,
      description: `Look something up in tool_${n}. Use when the user asks about it.`,
      run: async (/** @type {{ text: string }} */ { text }) => (this.#inputs.push(text), shape.result),
    }));

    const replies = [...shape.turns, shape.answer];
    const model = new ScriptedModel({ replies, delta_size: shape.deltaSize ?? 0, chunk_size: 1024 });
    const request = { model: MODEL, max_tokens: 1, stream: this.stream, messages: [{ role: "user", content: PROMPT }] };
    const bodies = replies.map(() => model.respond(JSON.stringify(request)).chunks);
    const headers = { "content-type": this.stream ? "text/event-stream" : "application/json" };

    /** @type {typeof fetch} */
    this.fetch = async () => new Response(streamOf(bodies[this.#requests++] ?? []), { headers });
  }

  show = (/** @type {string} */ text) => {
    this.#shown += text;
  };

  /**
   * Checks one conversation's outcome, and forgets it.
   * @param {string | null} answer
   * @param {boolean} showsRawInput Whether live input came as JSON text, and not decoded.
   */
  verify(answer, showsRawInput) {
    const { follows } = this.shape;
    const shown = follows === "input" && showsRawInput ? JSON.parse(this.#shown).text : this.#shown;
    assert.ok(answer === this.shape.answer, "wrong answer");
    assert.ok(this.#requests === this.shape.turns.length + 1, "wrong number of requests");
    assert.ok(this.#inputs.length === this.expected.length, "wrong number of calls");
    assert.ok(
      this.expected.every((text, n) => text === this.#inputs[n]),
      "wrong input",
    );
    assert.ok(shown === (follows ? { text: answer, input: this.expected[0] }[follows] : ""), "wrong live text");
    this.#inputs = [];
    this.#shown = "";
    this.#requests = 0;
  }
}
