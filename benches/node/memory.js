// Prints resident megabytes after every 2,500 of 20,000 conversations. It forces no collection and lets no timer run.

import { toolturn } from "./contestants.js";
import { SHAPES, Workload } from "./workloads.js";

const shape = /** @type {import("./workloads.js").Shape} */ (SHAPES["W1"]);
// With these results, keeping each history would take 100 MB between readings.
const workload = new Workload({ ...shape, result: "r".repeat(20_000) });
const converse = await toolturn(workload);
const sizes = [];
for (let count = 1; count <= 20_000; count++) {
  workload.verify(await converse(), false);
  if (count % 2500 === 0) sizes.push((process.memoryUsage.rss() / 2 ** 20).toFixed(0));
}
console.log(sizes.join(" "));
