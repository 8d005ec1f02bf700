// With `--conditions browser`, this lets Node load the wasm modules that pages get.

import { readFile } from "node:fs/promises";

const overNetwork = globalThis.fetch;

globalThis.fetch = async (url, request) =>
  url.protocol === "file:"
    ? new Response(await readFile(url), { headers: { "content-type": "application/wasm" } })
    : overNetwork(url, request);
