// node memory.js WORKLOAD: prints resident megabytes after every 2,500 of 20,000 conversations.
// It forces no collection and lets no timer run.

import { readFileSync } from "node:fs";

import { toolturn } from "./contestants.js";
import { Mock } from "./mock.js";

const work = JSON.parse(readFileSync(process.argv[2], "utf8"));
// With these results, keeping each history would take 100 MB between readings.
const mock = new Mock({ ...work, result: "r".repeat(20_000) });
const converse = await toolturn(mock);
const sizes = [];
for (let count = 1; count <= 20_000; count++) {
  mock.verify(await converse(), false);
  if (count % 2500 === 0) sizes.push((process.memoryUsage.rss() / 2 ** 20).toFixed(0));
}
console.log(sizes.join(" "));
