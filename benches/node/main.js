// node main.js [W1 ... import size memory]: prints the figures of docs/benchmarks/node.md.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { gzipSync } from "node:zlib";

const WORKLOADS = ["W1", "W2", "W3", "W4", "W4-live"];
const ROUNDS = 7;
const ROUND_MS = 250;
const WARM_UP_MS = 1500;

/** @type {[label: string, contestant: string, backend?: string][]} */
const FIELD = [
  ["toolturn", "toolturn", "native"],
  ["toolturn, wasm", "toolturn", "wasm"],
  ["toolRunner", "toolRunner"],
  ["Vercel ai", "vercel"],
  ["bare loop", "bare"],
];

const named = process.argv.slice(2);
const isWanted = (/** @type {string} */ name) => named.length === 0 || named.includes(name);

const median = (/** @type {number[]} */ list) => list.toSorted((a, b) => a - b)[list.length >> 1] ?? NaN;
const rounded = (/** @type {number} */ number) => Number(number.toPrecision(3));
const environment = (backend = "native") => ({ ...process.env, TOOLTURN_BACKEND: backend });

/** @param {string[]} parameters @param {string} [backend] */
const node = (parameters, backend) =>
  execFileSync(process.execPath, parameters, { env: environment(backend), encoding: "utf8" }).trim();

const scratch = mkdtempSync(`${tmpdir()}/toolturn-`);
process.on("exit", () => rmSync(scratch, { recursive: true }));

/** Writes a workload to a file, and returns its path. @param {string} name */
function stage(name) {
  writeFileSync(`${scratch}/${name}`, execFileSync("python3", ["../wide/workloads.py", name], { maxBuffer: Infinity }));
  return `${scratch}/${name}`;
}

/** The contestants take turns, so that a busy machine slows them alike. @param {string} path */
async function race(path) {
  const entries = [];
  for (const [, contestant, backend] of FIELD) {
    const options = { env: environment(backend), stdio: ["pipe", "pipe", "inherit"] };
    const player = spawn(process.execPath, ["player.js", contestant], options);
    player.on("exit", (code) => code && process.exit(code));
    const lines = createInterface(player.stdout);
    const play = async (/** @type {number} */ ms) => {
      player.stdin.write(`${ms} ${path}\n`);
      return Number(await once(lines, "line"));
    };
    await play(WARM_UP_MS);
    entries.push({ player, play, times: /** @type {number[]} */ ([]) });
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const { play, times } of entries) times.push(await play(ROUND_MS));
  }
  for (const { player } of entries) player.stdin.end();
  return entries.map(({ times }) => median(times));
}

/** From the first import to a client that can send. */
function importTimes() {
  const toolturn = 'new (await import("toolturn")).Agent({ model: "m", apiKey: "dummy" })';
  /** @type {Record<string, string>} */
  const starts = {
    toolturn,
    toolRunner: 'new (await import("@anthropic-ai/sdk")).Anthropic({ apiKey: "dummy" })',
    vercel: 'await import("ai"); (await import("@ai-sdk/anthropic")).createAnthropic({ apiKey: "dummy" })',
  };
  const time = (/** @type {(typeof FIELD)[number]} */ [, contestant, backend]) => {
    const script = `const start = process.cpuUsage(); ${starts[contestant] ?? ""};
      const { user, system } = process.cpuUsage(start); console.log((user + system) / 1000);`;
    return Number(node(["--input-type=module", "-e", script], backend));
  };
  const rounds = Array.from({ length: 2 * ROUNDS + 1 }, () => FIELD.map(time));
  return FIELD.map((_, column) => median(rounds.map((times) => times[column] ?? NaN)));
}

/** @param {string} name @param {number[]} times */
function printRow(name, times) {
  const [own = NaN, , official = NaN] = times;
  console.log(`| ${name} | ${times.map(rounded).join(" | ")} | ${rounded(official / own)}x |`);
}

process.chdir(import.meta.dirname);
console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0]?.model}\n`);
console.log(`| CPU ms | ${FIELD.map(([label]) => label).join(" | ")} | toolRunner over toolturn |`);
console.log(`| --- |${" --: |".repeat(FIELD.length + 1)}`);
for (const name of WORKLOADS.filter(isWanted)) printRow(name, await race(stage(name)));
if (isWanted("import")) printRow("import", importTimes());
console.log();

if (isWanted("size")) {
  const folder = "node_modules/toolturn/dist/web/engine";
  for (const file of readdirSync(folder).filter((name) => name.endsWith(".wasm"))) {
    const bytes = readFileSync(`${folder}/${file}`);
    console.log(`${file}: ${bytes.length} bytes, ${gzipSync(bytes, { level: 9 }).length} gzipped`);
  }
}
if (isWanted("memory")) {
  for (const backend of ["native", "wasm"])
    console.log(`resident MB, ${backend}: ${node(["memory.js", stage("W1")], backend)}`);
}
