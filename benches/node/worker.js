// One contestant on one workload, in a process of its own, so that none shares a heap or a JIT with another.

import * as contestants from "./contestants.js";
import { SHAPES, Workload } from "./workloads.js";

const [name = "", shape = ""] = process.argv.slice(2);
const workload = new Workload(/** @type {import("./workloads.js").Shape} */ (SHAPES[shape]));
const converse = await contestants[/** @type {keyof typeof contestants} */ (name)](workload);

/** The CPU milliseconds of a conversation, over as many as fit in `budgetMs`. @param {number} budgetMs */
async function round(budgetMs) {
  const start = process.cpuUsage();
  for (let batch = 1, count = 0; ; batch = Math.min(2 * batch, Math.ceil(count / 4))) {
    for (let n = 0; n < batch; n++, count++) workload.verify(await converse(), name !== "toolturn");
    // Work that was put off until the event loop turns counts too.
    await new Promise(setImmediate);
    const { user, system } = process.cpuUsage(start);
    if (user + system > budgetMs * 1000) return (user + system) / 1000 / count;
  }
}

process.on("message", async (budgetMs) => process.send?.(await round(Number(budgetMs))));
process.send?.("ready");
