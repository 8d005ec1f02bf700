import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";

import { root, serve, temporaryFolder } from "../support.js";

export const packageFolder = path.join(root, "bindings-node");
const { devDependencies } = JSON.parse(readFileSync(path.join(packageFolder, "package.json"), "utf8"));

/** Runs a program, and returns what it printed. */
export async function run(cwd, [program, ...parameters], { env, input = "" } = {}) {
  const running = promisify(execFile)(program, parameters, { cwd, env: { ...process.env, ...env } });
  running.child.stdin.end(input);
  return (await running).stdout;
}

/** A new project outside the checkout, with the package from `source`, or else from a tarball. */
export async function install(t, { source, env } = {}) {
  const folder = temporaryFolder(t);
  writeFileSync(path.join(folder, "package.json"), '{ "type": "module" }');
  source ??= `./${(await run(folder, ["npm", "pack", "--silent", packageFolder])).trim()}`;
  const zod = `zod@${devDependencies.zod}`;
  await run(folder, ["npm", "install", "--prefer-offline", "--no-audit", "--no-fund", source, zod], { env });
  return folder;
}

export const snippets = [...readFileSync(path.join(root, "docs/node.md"), "utf8").matchAll(/^```js\n(.*?)^```/gms)].map(
  (match) => match[1],
);

export const callOf = (name, id) => ({ calls: [{ name, input: { id } }] });

/** Runs a program in `folder` against a script on loopback. */
export async function converse(t, folder, program, script, input) {
  const server = await serve(t, script);
  writeFileSync(path.join(folder, "main.js"), program);
  const env = { ANTHROPIC_API_KEY: "dummy-key", ANTHROPIC_BASE_URL: server.url };
  return { printed: await run(folder, ["node", "main.js"], { env, input }), requests: await server.requests() };
}
