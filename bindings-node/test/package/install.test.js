import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { root } from "../support.js";
import { callOf, converse, install, packageFolder, run, snippets } from "./support.js";

const QUICK_START = [callOf("get_invoice", "inv_42"), "You owe $120."];

async function checkQuickStart(t, folder, backend) {
  const { printed, requests } = await converse(t, folder, snippets[0], QUICK_START);
  assert.equal(printed, "You owe $120.\n");
  assert.equal(JSON.parse(requests[1].body).messages[2].content[0].content, '{"amount":120,"status":"open"}');
  const both = `const { Agent, backend } = require("toolturn"); require("toolturn/testing");
    import("toolturn").then((imported) => console.log(backend, imported.Agent === Agent));`;
  assert.equal(await run(folder, ["node", "--input-type=commonjs", "-e", both]), `${backend} true\n`);
}

test("from the tarball", async (t) => {
  const folder = await install(t);
  const installed = path.join(folder, "node_modules/toolturn");

  await t.test("there is no install script and no dependency", () => {
    const { scripts, dependencies } = JSON.parse(readFileSync(path.join(installed, "package.json"), "utf8"));
    assert.deepEqual([Object.keys(scripts), dependencies], [["build"], undefined]);
  });

  await t.test("the quick start runs", (t) => checkQuickStart(t, folder, "native"));

  await t.test("all the guide's snippets run, and have no type errors", async (t) => {
    const script = [...QUICK_START, "No such invoice.", callOf("pay_invoice", "inv_42"), "Paid."];
    const { printed } = await converse(t, folder, snippets.join("\n"), script);
    assert.equal(printed, "You owe $120.\nNo such invoice.Paid.\n2\nturn_end []\n");
    const tools = path.join(packageFolder, "node_modules");
    const flags = ["--noEmit", "--strict", "--checkJs", "--skipLibCheck", "--module", "nodenext", "--types", "node"];
    await run(folder, [`${tools}/.bin/tsc`, ...flags, "--typeRoots", `${tools}/@types`, "main.js"]);
  });

  await t.test("the invoice assistant pays only when allowed", async (t) => {
    const program = readFileSync(path.join(root, "examples/node/invoices.js"), "utf8");
    const pay = callOf("pay_invoice", "inv_42");
    const { printed, requests } = await converse(t, folder, program, [pay, "Ok.", pay, "Done."], "Pay\nn\nPay\ny\n");
    assert.match(printed, /Allow pay_invoice\(\{"id":"inv_42"\}\).*Ok\..*Allow.*\[pay_invoice\]\nDone\./s);
    assert.match(requests[3].body, /The user said no.*Paid \$120\.00/);
  });

  await t.test("with no addon for the platform, wasm takes over", (t) => {
    const engine = path.join(installed, "dist/node/engine");
    rmSync(
      path.join(
        engine,
        readdirSync(engine).find((file) => file.endsWith(".node")),
      ),
    );
    return checkQuickStart(t, folder, "wasm");
  });
});

test("from git, with only the host's Rust target", async (t) => {
  // The clone shares the checkout's compiled dependencies.
  const env = { CARGO_TARGET_DIR: path.resolve(root, process.env.CARGO_TARGET_DIR ?? "target"), WASM_CARGO: "false" };
  await checkQuickStart(t, await install(t, { source: `git+file://${root}`, env }), "native");
});

test("the root manifest agrees with the package's", () => {
  const [outer, inner] = [root, packageFolder].map((it) => JSON.parse(readFileSync(path.join(it, "package.json"))));
  const shared = ({ version, engines, peerDependencies, devDependencies }) => [
    version,
    engines,
    peerDependencies,
    devDependencies.typescript,
  ];
  assert.deepEqual(shared(outer), shared(inner));
});
