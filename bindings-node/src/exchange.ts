/** One attempt's trip over the network. */

import type { Bodies } from "./bodies.js";
import type { ResponseLike, Transport } from "./endpoint.js";
import { machine } from "./engine/machine.js";
import { messageOf } from "./errors.js";
import { type Batch, ChunkReader, encodeHeaders, type SendStep } from "./steps.js";

/** Browsers hide a redirect behind status 0. */
const REDIRECT = 307;

/** What an exchange needs of its run. */
export interface Receiver {
  readonly bodies: Bodies;
  /** Takes the events and the step that a chunk gave. */
  take(batch: Batch): void;
  /** Resolves when the listener is ready for more; absent if it is now. */
  readonly busy: Promise<void> | undefined;
}

interface Reader {
  read(): Promise<{ done?: boolean; value?: unknown }>;
  cancel(): Promise<unknown>;
}

function readerOf(body: NonNullable<ResponseLike["body"]>): Reader {
  if ("getReader" in body) return body.getReader();
  const chunks = body[Symbol.asyncIterator]();
  return { read: () => chunks.next(), cancel: async () => chunks.return?.() };
}

export class Exchange {
  readonly #controller = new AbortController();
  #reader: Reader | undefined;
  #isAborted = false;

  /** Never rejects: the machine hears of every failure. After `abort`, it touches the machine no more. */
  async perform(session: number, step: SendStep, transport: Transport, receiver: Receiver): Promise<void> {
    const { attempt } = step;
    try {
      const body = receiver.bodies.take(step.length);
      if (!machine.writeRequest(session, attempt, body)) return;
      const headers: Record<string, string> = {};
      for (const [name, value] of step.headers) headers[name] = value;
      for (const [name, value] of transport.headers) headers[name] = value;
      const { fetch } = transport;
      const { signal } = this.#controller;
      const response = await fetch(step.path, { method: "POST", headers, body, signal, redirect: "manual" });
      const reader = (this.#reader = response.body ? readerOf(response.body) : undefined);
      if (this.#wasAborted()) return;
      machine.begin(session, attempt, response.status || REDIRECT, encodeHeaders(response.headers));
      const chunks = new ChunkReader();
      while (reader) {
        const { done, value } = await reader.read();
        if (receiver.busy) await receiver.busy;
        if (this.#wasAborted()) return;
        if (done) break;
        const bytes = typeof value === "string" ? new TextEncoder().encode(value) : (value as Uint8Array);
        const batch = machine.receive(session, attempt, bytes, performance.now());
        if (typeof batch !== "string") {
          this.abort();
          return;
        }
        if (batch !== "") receiver.take(chunks.read(batch));
      }
      if (response.status === 200) receiver.bodies.giveBack(body);
      machine.end(session, attempt);
    } catch (error) {
      if (!this.#isAborted) machine.fail(session, attempt, describe(error));
      this.abort();
    }
  }

  /** A transport that ignores its signal may yet have answered. */
  #wasAborted(): boolean {
    if (this.#isAborted) this.abort();
    return this.#isAborted;
  }

  abort(): void {
    this.#isAborted = true;
    this.#controller.abort();
    this.#reader?.cancel().catch(() => undefined);
  }
}

/** `fetch` says only that it failed, and keeps the reason in its cause. */
function describe(error: unknown): string {
  const { cause } = Object(error) as { cause?: { code?: unknown } | null };
  const reason = cause ? messageOf(cause) || cause.code : "";
  return typeof reason === "string" && reason !== "" ? `${messageOf(error)}: ${reason}` : messageOf(error);
}
