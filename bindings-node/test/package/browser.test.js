import assert from "node:assert/strict";
import { cpSync, existsSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { chromium } from "playwright-core";
import { build, preview } from "vite";

import { root, serve } from "../support.js";
import { callOf, install } from "./support.js";

const executablePath =
  process.env.CHROMIUM ??
  process.env.PATH.split(path.delimiter)
    .map((folder) => path.join(folder, "chromium"))
    .find(existsSync);
const skip = !executablePath && !process.env.CI && "chromium is not on PATH";

/** Builds a folder with Vite as it comes, and opens it. */
async function open(t, folder) {
  const config = { root: folder, configFile: false, logLevel: "silent" };
  await build(config);
  const server = await preview({ ...config, preview: { host: "127.0.0.1", port: 0 } });
  t.after(() => server.close());
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1100, height: 750 } });
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  const modules = [];
  page.on("request", (request) => modules.push(...(/(\w+)-wasm/.exec(request.url())?.slice(1) ?? [])));
  await page.goto(server.resolvedUrls.local[0]);
  return { page, errors, modules };
}

test("the example page", { skip }, async (t) => {
  const folder = await install(t);
  for (const item of ["index.html", "src"]) {
    cpSync(path.join(root, "examples/browser", item), path.join(folder, item), { recursive: true });
  }
  const { page, errors } = await open(t, folder);
  const click = (name) => page.getByRole("button", { name }).click();
  const shows = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

  await shows("#steps", "wait");
  await click("Send");
  await shows("#live .call", "to: billing@");
  // In mid-reply, so the request is sent again.
  await page.reload();
  await shows("#steps", "needs_approval");
  assert.equal(await page.locator("#history .result").count(), 1);

  await page.reload();
  await shows("#status", "Resumed from a snapshot");
  await click("Deny");
  await shows("#history", "I will leave it there.");
  await shows("#history .result", "The user said no.");

  await Promise.all([page.waitForEvent("load"), click("Start over")]);
  await shows("#steps", "wait");
  await click("Send");
  await shows("#steps", "needs_approval");
  if (process.env.TOOLTURN_SCREENSHOT) await page.screenshot({ path: process.env.TOOLTURN_SCREENSHOT });
  await click("Approve");
  await shows("#history", "The reminder is on its way.");

  const steps = await page.locator("#steps li:not(.wait, .checkpoint) b").allTextContents();
  assert.deepEqual(steps, ["send", "call", "send", "done", "call", "send", "done"]);
  assert.equal(await page.locator("#chart .bar").count(), 6);
  assert.match(await page.locator("#history").textContent(), /<img src=x.*<b>payment<\/b>/s);
  assert.deepEqual([await page.locator("img").count(), errors], [0, []]);
});

test("an agent in a page", { skip }, async (t) => {
  const folder = await install(t);
  const script = 'import { Agent, backend, tool } from "toolturn"; window.toolturn = { Agent, backend, tool };';
  writeFileSync(path.join(folder, "index.html"), `<script type="module">${script}</script>`);
  const server = await serve(t, [callOf("get", "a"), "Done.", "Hi.", { status: 307, headers: { location: "/" } }]);
  const { page, errors, modules } = await open(t, folder);
  await page.waitForFunction(() => globalThis.toolturn);

  const seen = await page.evaluate(async (baseURL) => {
    const { Agent, backend, tool } = globalThis.toolturn;
    const get = tool({ name: "get", description: "Get.", inputSchema: { type: "object" }, run: ({ id }) => id });
    const agent = new Agent({ model: "m", baseURL, tools: [get] });
    const withKey = async (more) => (await agent.with({ apiKey: "dummy-key", ...more }).run("Hi")).text;
    return [
      backend,
      (await agent.run("Go")).text,
      await withKey().catch(({ code }) => code),
      await withKey({ dangerouslyAllowBrowser: true }),
      await agent.run("Go").catch(({ result }) => result.error.kind),
    ];
  }, server.url);

  assert.deepEqual([seen, errors], [["wasm", "Done.", "bad_option", "Hi.", "redirect"], []]);
  const keys = (await server.requests()).map(({ headers }) => headers["x-api-key"]);
  assert.deepEqual(keys, [undefined, undefined, "dummy-key", undefined]);
  assert.deepEqual(modules, ["machine"]);
});
