import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { Agent, tool } from "toolturn";
import { ScriptedModel } from "toolturn/testing";

export const root = fileURLToPath(new URL("../..", import.meta.url));

export const PNG = Uint8Array.from([0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a, 0, 0, 0, 13]);

/** A tool that takes any object. */
export const simple = (name, run, flags = {}) =>
  tool({ name, description: `Use to ${name}.`, inputSchema: { type: "object" }, run, ...flags });

/** A reply that calls these tools: names, or whole calls. */
export const calls = (...list) => ({ calls: list.map((call) => (typeof call === "string" ? { name: call } : call)) });

export function scripted(script, options = {}) {
  const model = new ScriptedModel(script);
  return { model, agent: new Agent({ model: "m", fetch: model.fetch, ...options }) };
}

/** The results that the model last saw. */
export const lastResults = (model) => model.requests.at(-1).messages.at(-1).content;

export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

/** Never resolves; rejects when the signal is aborted. */
export const untilAborted = (signal) =>
  new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));

export const rejection = (promise) =>
  promise.then(
    () => Promise.reject(new Error("it did not reject")),
    (error) => error,
  );

export function temporaryFolder(t) {
  const folder = mkdtempSync(path.join(tmpdir(), "toolturn-"));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** The scripted model behind HTTP on loopback, until the test ends. */
export async function serve(t, script) {
  const file = path.join(temporaryFolder(t), "script.json");
  writeFileSync(file, JSON.stringify(script));
  const program = process.env.TOOLTURN_SCRIPTED_SERVER ?? path.join(root, "target/debug/toolturn-scripted-server");
  const server = spawn(program, [file], { stdio: ["pipe", "pipe", "inherit"] });
  t.after(() => server.stdin.end());
  const [url] = await once(createInterface(server.stdout), "line");
  return { url, requests: async () => (await fetch(`${url}/requests`)).json() };
}

/** A server of the test's own on loopback, until the test ends. */
export async function listen(t, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}
