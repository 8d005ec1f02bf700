// What every contestant gets of a workload: its replies, its tools, and a check of the outcome.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

/** @param {{ body: string, ends: number[] }} reply */
function chunksOf({ body, ends }) {
  const bytes = new TextEncoder().encode(body);
  return ends.map((end, index) => bytes.slice(ends[index - 1] ?? 0, end));
}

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

export class Mock {
  /** @type {string[]} */ #inputs = [];
  #shown = "";
  #requests = 0;
  #sent = 0;
  saves = 0;

  /**
   * @param {any} work A workload of `benches/wide/workloads.py`.
   * @param {boolean} encodes Whether a request that is a string is turned into bytes, as for a socket.
   */
  constructor(work, encodes = false) {
    this.work = work;
    this.result = work.image ? readFileSync(work.image) : work.structured ? JSON.parse(work.result) : work.result;
    const replies = work.replies.map(chunksOf);
    const headers = { "content-type": work.streams ? "text/event-stream" : "application/json" };

    /** @param {unknown} _ @param {any} request */
    const fetch = async (_, { body }) => {
      this.#sent += (encodes && typeof body === "string" ? Buffer.from(body) : body).length;
      return new Response(streamOf(replies[this.#requests++]), { headers });
    };
    this.access = { apiKey: "dummy-key", ...(work.url ? { baseURL: work.url } : { fetch }) };
  }

  /** @param {(result: any) => any} wrap Gives a result the form that the contestant takes. */
  tools(wrap = (result) => result) {
    return /** @type {string[]} */ (this.work.tools).map((name) => ({
      name,
      description: `Look something up in ${name}. Use when the user asks about it.`,
      run: async (/** @type {{ text: string }} */ { text }) => (this.#inputs.push(text), wrap(this.result)),
    }));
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
    const { work } = this;
    const shown = work.follows === "input" && showsRawInput ? JSON.parse(this.#shown).text : this.#shown;
    assert.ok(answer === work.answer, "wrong answer");
    assert.ok(this.#requests === work.replies.length, "wrong number of requests");
    assert.ok(this.#sent >= work.sent, "results were not sent");
    assert.ok(this.saves >= work.saves, "checkpoints were left out");
    assert.ok(this.#inputs.length === work.inputs.length, "wrong number of calls");
    assert.ok(
      this.#inputs.every((text, n) => text === work.inputs[n]),
      "wrong input",
    );
    assert.ok(shown === work.shown, "wrong live text");
    this.#inputs = [];
    this.#shown = "";
    this.#requests = this.#sent = this.saves = 0;
  }
}
