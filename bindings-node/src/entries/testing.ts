/** `toolturn/testing`: a model that plays a script. `docs/testing.md` describes scripts. */

import type { Wire } from "../content.js";
import { scripted } from "../engine/scripted.js";
import { asJsonText, parse } from "../json.js";

/** A string is a text reply. The fields are named as in every language, so scripts can be shared. */
export type Reply =
  | string
  | {
      thinking?: string;
      content?: readonly Wire[];
      text?: string;
      calls?: readonly { name: string; id?: string; toolset?: string; input?: Wire | string }[];
      stop_reason?: string;
      stop_sequence?: string;
      stop_details?: Wire;
      usage?: Wire;
      container?: string | Wire;
      repeat?: number | "forever";
      status?: number;
      headers?: Record<string, string | number>;
      error?: string | Wire;
      body?: string;
      fault?: "error" | "cut" | "drop" | "stall";
      after?: number;
    };

export interface Script {
  replies: readonly Reply[];
  dialect?: "anthropic" | "openai-chat";
  stateless?: boolean;
  cycle?: boolean;
  delta_size?: number;
  chunk_size?: number;
  check?: boolean;
  record?: boolean;
}

export interface ScriptedResponse {
  status: number;
  headers: [string, string][];
  chunks: Uint8Array[];
  /** What a transport does after the last chunk. */
  ending: "complete" | "drop" | "stall";
}

type Head = [number, [string, string][], lengths: number[], ScriptedResponse["ending"], recorded: string[]];

const models = new FinalizationRegistry<number>((handle) => {
  scripted.freeScript(handle);
});

export class ScriptedModel {
  /** The exact body of every request so far, refused ones too. */
  readonly rawRequests: string[] = [];
  readonly #handle: number;

  /** Takes a list of replies, a script with options, or the JSON text of either. */
  constructor(script: readonly Reply[] | Script | string) {
    this.#handle = scripted.script(asJsonText(script));
    models.register(this, this.#handle);
  }

  /** The same bodies, parsed. */
  get requests(): Wire[] {
    return this.rawRequests.map((body) => parse(body) as Wire);
  }

  /** Answers a request body, with no I/O. */
  respond(body: Uint8Array | string): ScriptedResponse {
    const bytes = scripted.respond(this.#handle, typeof body === "string" ? new TextEncoder().encode(body) : body);
    let end = bytes.indexOf("\n".charCodeAt(0)) + 1;
    const head = new TextDecoder().decode(bytes.subarray(0, end));
    const [status, headers, lengths, ending, recorded] = JSON.parse(head) as Head;
    this.rawRequests.push(...recorded);
    return { status, headers, ending, chunks: lengths.map((length) => bytes.subarray(end, (end += length))) };
  }

  /** Give this to an `Agent`, or to any client that takes a `fetch`. */
  readonly fetch = async (input: string | URL | Request, init: RequestInit = {}): Promise<Response> => {
    const request = input instanceof Request ? new Request(input, init) : undefined;
    const signal = request?.signal ?? init.signal;
    const body = new Uint8Array(await (request ?? new Response(init.body)).arrayBuffer());
    signal?.throwIfAborted();
    const { status, headers, ...played } = this.respond(body);
    return new Response(NO_BODY.has(status) ? null : streamOf(played, signal), { status, headers });
  };
}

const NO_BODY = new Set([204, 205, 304]);

function streamOf(
  { chunks, ending }: Pick<ScriptedResponse, "chunks" | "ending">,
  signal: AbortSignal | null | undefined,
): ReadableStream<Uint8Array> {
  const unsent = chunks.values();
  const pull = (stream: ReadableStreamDefaultController<Uint8Array>): void => {
    signal?.throwIfAborted();
    const { value } = unsent.next();
    const abort = () => {
      stream.error(signal?.reason);
    };
    if (value) stream.enqueue(value);
    else if (ending === "complete") stream.close();
    else if (ending === "drop") stream.error(new TypeError("the scripted connection broke"));
    else signal?.addEventListener("abort", abort, { once: true });
  };
  return new ReadableStream({ pull }, { highWaterMark: 0 });
}
