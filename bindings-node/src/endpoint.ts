/** Where an agent sends, and with which key. */

import { machine } from "./engine/machine.js";
import { badOption } from "./errors.js";
import type { Setup } from "./options.js";

/** The part of a `Response` that is read. */
export interface ResponseLike {
  readonly status: number;
  readonly headers: Iterable<readonly [string, string]>;
  readonly body: Pick<ReadableStream<Uint8Array>, "getReader"> | AsyncIterable<Uint8Array | string> | null;
}

export interface RequestLike {
  method: "POST";
  headers: Record<string, string>;
  /** From 128 KiB on it is lent until the response has ended, and may be empty after: copy it to keep it. */
  body: Uint8Array<ArrayBuffer>;
  signal: AbortSignal;
  redirect: "manual";
}

export type Fetch = (url: string, request: RequestLike) => ResponseLike | Promise<ResponseLike>;

export interface EndpointOptions {
  /** By default, the official SDK's environment variable, or else the provider's address. */
  baseURL?: string | undefined;
  /** By default, the official SDK's environment variable. An empty string sends no key. */
  apiKey?: string | undefined;
  /** By default, the global `fetch`. With one of your own, no key is required. */
  fetch?: Fetch | undefined;
  /** Added to every request. */
  headers?: Record<string, string> | undefined;
  /** Allows a key in a browser, where anyone who opens the page can read it. */
  dangerouslyAllowBrowser?: boolean | undefined;
}

export interface Transport {
  readonly fetch: Fetch;
  readonly headers: readonly [string, string][];
}

interface Globals {
  process?: { env?: Record<string, string | undefined> };
  location?: { href: string };
  document?: unknown;
  importScripts?: unknown;
}

const globals = globalThis as Globals;

/** A page or its worker. Test runners that imitate a page in Node are neither. */
function isBrowser(): boolean {
  const isPage = globals.document !== undefined || typeof globals.importScripts === "function";
  return isPage && !Object.prototype.toString.call(globals.process).includes("process");
}

function environment(): string {
  const { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL, OPENAI_API_KEY, OPENAI_BASE_URL } = globals.process?.env ?? {};
  return JSON.stringify({ ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL, OPENAI_API_KEY, OPENAI_BASE_URL });
}

export function connect(setup: Setup, options: EndpointOptions): Transport {
  const { baseURL, apiKey, fetch, dangerouslyAllowBrowser } = options;
  for (const [name, value, type] of [
    ["baseURL", baseURL, "string"],
    ["apiKey", apiKey, "string"],
    ["fetch", fetch, "function"],
  ] as const) {
    if (value !== undefined && typeof value !== type) throw badOption(`\`${name}\` must be a ${type}`);
  }
  const headers = Object.entries(options.headers ?? {}).map(checkedHeader);
  if (!isBrowser()) {
    setEndpoint(setup, baseURL, apiKey, environment(), fetch !== undefined);
  } else if (apiKey && dangerouslyAllowBrowser !== true) {
    throw badOption(
      "anyone who opens this page could read `apiKey`: set `baseURL` to a backend of yours that adds the key, " +
        "or set `dangerouslyAllowBrowser`",
    );
  } else {
    const url = baseURL && new URL(baseURL, globals.location?.href).href;
    setEndpoint(setup, url, apiKey, "{}", fetch !== undefined || baseURL !== undefined);
    if (apiKey && setup.isAnthropic) headers.push(["anthropic-dangerous-direct-browser-access", "true"]);
  }
  // Looked up late, since instrumentation and test tools replace it.
  return { fetch: fetch ?? ((url, request) => globalThis.fetch(url, request)), headers };
}

/** Refused here, since `fetch` would quote the value, which may be a secret, in its error. */
function checkedHeader([name, value]: [string, string]): [string, string] {
  const isValid = /^[\w!#$%&'*+.^`|~-]+$/.test(name) && typeof value === "string" && /^[ -~]*$/.test(value);
  if (!isValid) throw badOption(`the header ${JSON.stringify(name)} needs a plain name and printable ASCII text`);
  return [name.toLowerCase(), value];
}

function setEndpoint(
  { handle }: Setup,
  baseURL: string | undefined,
  apiKey: string | undefined,
  variables: string,
  mayLackKey: boolean,
): void {
  try {
    machine.setEndpoint(handle, baseURL, apiKey, variables);
  } catch (error) {
    if (!mayLackKey || apiKey !== undefined) throw error;
    machine.setEndpoint(handle, baseURL, "", variables);
  }
}
