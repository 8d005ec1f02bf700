// The tools that the JavaScript contestants share.

import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";

export const MODEL = "claude-opus-5-5";
export const [PROMPT, AFTER_CANCEL] = ["Where is my order?", "Go on."];
export const WEB_SEARCH = { type: "web_search_20250305", name: "web_search" };
export const baseURL = new URL(process.env["ANTHROPIC_BASE_URL"] ?? "").origin;
export const stream = process.argv.includes("stream");

const user = new AbortController();
/** Cancels the first run. */
export const { signal } = user;

export function click() {
  console.log("ran click");
  return "Clicked.";
}

/** @param {new (message: string) => Error} Failure The library's error for the model to read. */
export function tools(Failure) {
  return [
    define("get_order", ({ id }) => `Order ${id} has shipped.`, { id: z.number().int() }),
    define("fail", () => Promise.reject(new Failure(""))),
    define("dump", () => "log line.\n".repeat(500_000)),
    define("clip", () => "Thanks 😀".slice(0, -1)),
    define("hang", async () => {
      await sleep(300);
      user.abort();
      return sleep(60_000, "Slept.", { signal });
    }),
  ];
}

/** @param {string} name @param {(input: { id?: unknown }) => string | Promise<string>} work @param {z.ZodRawShape} shape */
function define(name, work, shape = {}) {
  /** @type {typeof work} */
  const run = (input) => {
    console.log(["ran", name, ...Object.values(input)].join(" "));
    return work(input);
  };
  return { name, description: "A tool.", inputSchema: z.object(shape), run };
}
