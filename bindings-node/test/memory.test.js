import assert from "node:assert/strict";
import { test } from "node:test";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

import { Agent } from "toolturn";

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

const reply = Buffer.from('{"content":[{"type":"text","text":"Hi."}],"stop_reason":"end_turn"}');
async function* body() {
  yield reply;
}
const fetch = () => ({ status: 200, headers: [["content-type", "application/json"]], body: body() });
const agent = new Agent({ model: "m", fetch });

// If histories were kept, 10,000 of them would take 400 MB.
const prompt = "x".repeat(40_000);

async function checkFlat(converse) {
  const residentAfter = async (count) => {
    for (let done = 0; done < count; done++) await converse(done);
    collect();
    return process.memoryUsage.rss() / 2 ** 20;
  };
  const before = await residentAfter(3000);
  const growth = (await residentAfter(10_000)) - before;
  assert.ok(growth < 100, `memory grew by ${growth} MB`);
}

test("memory stays flat over 10,000 conversations, even if the event loop never turns", () =>
  checkFlat(() => agent.run(prompt)));

test("memory stays flat over 10,000 conversations that live on after their first run", () =>
  checkFlat(async () => {
    await agent.run("More", { conversation: (await agent.run(prompt)).conversation });
    await new Promise(setImmediate);
  }));
