// node player.js CONTESTANT [--encode]: plays the workloads that `benches/wide/main.py` or `main.js` asks for.
// It has a process of its own, so that no contestant shares a heap or a JIT with another.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

import * as contestants from "./contestants.js";
import { Mock } from "./mock.js";

/** @typedef {{ job: () => unknown, verifyLast?: (outcome: any) => void }} Task */

const name = /** @type {keyof typeof contestants} */ (process.argv[2]);

/** @param {any} work @returns {Promise<Task>} */
async function conversations(work) {
  const mock = new Mock(work, process.argv.includes("--encode"));
  const ready = await contestants[name](mock);
  const converse = work.fresh ? async () => (await contestants[name](mock))() : ready;
  return { job: async () => mock.verify(await converse(), name !== "toolturn") };
}

/** @param {any} work @returns {Promise<Task>} */
async function onHistory(work) {
  const { Agent, check, repair } = await import("toolturn");
  const agent = new Agent({ model: "m", apiKey: "dummy-key" });
  const messages = JSON.parse(work.history);
  const conversation = agent.conversation({ messages });
  const snapshot = conversation.snapshot();
  const jobs = {
    import: () => agent.conversation({ messages }),
    snapshot: () => agent.restore(conversation.snapshot()),
    trim() {
      const restored = agent.restore(snapshot);
      restored.trim(1);
      return restored;
    },
    check: () => check(messages),
    repair: () => repair(messages).changes,
  };
  return {
    job: jobs[/** @type {keyof typeof jobs} */ (work.job)],
    verifyLast: (outcome) => assert.equal((outcome.messages?.() ?? outcome).length, work.count),
  };
}

/** The CPU milliseconds of a job, over as many as fit in `budgetMs`. @param {Task} task @param {number} budgetMs */
async function round({ job, verifyLast }, budgetMs) {
  const start = process.cpuUsage();
  let outcome;
  for (let batch = 1, count = 0; ; batch = Math.min(2 * batch, Math.ceil(count / 4))) {
    for (let n = 0; n < batch; n++, count++) outcome = await job();
    // Work that was put off until the event loop turns counts too.
    await new Promise(setImmediate);
    const { user, system } = process.cpuUsage(start);
    if (user + system > budgetMs * 1000) return (verifyLast?.(outcome), (user + system) / 1000 / count);
  }
}

let loaded;
for await (const line of createInterface(process.stdin)) {
  const path = line.slice(line.indexOf(" ") + 1);
  if (loaded?.path !== path) {
    const work = JSON.parse(readFileSync(path, "utf8"));
    loaded = { path, task: await (work.job === "run" ? conversations(work) : onHistory(work)) };
  }
  console.log(await round(loaded.task, parseInt(line)));
}
