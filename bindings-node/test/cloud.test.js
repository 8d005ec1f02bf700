// Every client has explicit dummy credentials and a loopback address, so none is looked up anywhere.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { test } from "node:test";
import { crc32 } from "node:zlib";

import { AnthropicBedrock, AnthropicBedrockMantle } from "@anthropic-ai/bedrock-sdk";
import { AnthropicVertex } from "@anthropic-ai/vertex-sdk";
import { Agent } from "toolturn";
import { sdkFetch } from "toolturn/cloud";
import { ScriptedModel } from "toolturn/testing";

import { calls, listen, rejection, simple } from "./support.js";

const MODEL = "claude-opus-5-5";
const INPUT = '{"z":1.50,"id":9007199254740993}';

const word = (number) => Buffer.from(Uint32Array.of(number).buffer).swap32();

/** One event in AWS's binary framing. */
function frame(event) {
  const fields = { ":message-type": "event", ":event-type": "chunk", ":content-type": "application/json" };
  const field = ([name, value]) => [name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)];
  const headers = Buffer.from(Object.entries(fields).flatMap(field));
  const payload = Buffer.from(JSON.stringify({ bytes: btoa(/^data: (.*)$/m.exec(event)[1]) }));
  const prelude = Buffer.concat([word(16 + headers.length + payload.length), word(headers.length)]);
  const message = Buffer.concat([prelude, word(crc32(prelude)), headers, payload]);
  return Buffer.concat([message, word(crc32(message))]);
}

async function cloud(t, script) {
  const model = new ScriptedModel({ replies: script, check: false });
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    requests.push({ url: request.url, headers: request.headers, body });
    const isFramed = request.url.endsWith("/invoke-with-response-stream");
    const { status, headers, chunks } = model.respond(isFramed ? body.replace("{", '{"stream":true,') : body);
    if (!isFramed || status !== 200) return response.writeHead(status, headers.flat()).end(Buffer.concat(chunks));
    response.writeHead(200, { "content-type": "application/vnd.amazon.eventstream" });
    response.end(Buffer.concat(chunks.map((event) => frame(Buffer.from(event).toString()))));
  });
  return { url: await listen(t, server), requests };
}

const authClient = { getRequestHeaders: async () => new Headers({ authorization: "Bearer dummy-token" }) };
const aws = { awsRegion: "eu-west-1", awsAccessKey: "AKIADUMMY", apiKey: null };
const SIGNED = /^AWS4-HMAC-SHA256 Credential=AKIADUMMY\/\d+\/eu-west-1\/bedrock/;

const platforms = {
  vertex: {
    client: (url) => new AnthropicVertex({ baseURL: `${url}/v1`, region: "global", projectId: "demo", authClient }),
    path: (stream) =>
      `/v1/projects/demo/locations/global/publishers/anthropic/models/${MODEL}:${stream ? "streamRaw" : "raw"}Predict`,
    authorization: /^Bearer dummy-token$/,
  },
  bedrock: {
    client: (url) => new AnthropicBedrock({ ...aws, awsSecretKey: "dummy", baseURL: url }),
    path: (stream) => `/model/${MODEL}/invoke${stream ? "-with-response-stream" : ""}`,
    authorization: SIGNED,
  },
  "bedrock-messages": {
    client: (url) => new AnthropicBedrockMantle({ ...aws, awsSecretAccessKey: "dummy", baseURL: `${url}/anthropic` }),
    path: () => "/anthropic/v1/messages",
    authorization: SIGNED,
  },
};

for (const [platform, { client, path, authorization }] of Object.entries(platforms)) {
  const agentAt = (url, options) => new Agent({ model: MODEL, platform, fetch: sdkFetch(client(url)), ...options });

  for (const stream of [true, false]) {
    test(`${platform}: a signed round trip with a retry (stream: ${stream})`, async (t) => {
      const overloaded = { status: 529, headers: { "retry-after-ms": 1 } };
      const { url, requests } = await cloud(t, [overloaded, calls({ name: "get", input: INPUT }), "Done."]);
      const { text, usage } = await agentAt(url, { stream, tools: [simple("get", () => "x")] }).run("Go");
      assert.deepEqual([text, usage.requests.length, requests.length], ["Done.", 3, 3]);
      const last = requests.at(-1);
      assert.equal(last.url, path(stream));
      assert.match(last.headers.authorization, authorization);
      assert.ok(last.body.includes(INPUT));
      if (authorization === SIGNED) {
        assert.equal(last.headers["x-amz-content-sha256"], createHash("sha256").update(last.body).digest("hex"));
      }
    });
  }

  test(`${platform}: an error keeps its status and message, and a redirect is not followed`, async (t) => {
    const moved = { status: 307, headers: { location: "/elsewhere" } };
    const { url, requests } = await cloud(t, [{ status: 403, error: "No access." }, moved]);
    const { error } = (await rejection(agentAt(url).run("Go"))).result;
    assert.deepEqual([error.kind, error.message], ["permission", "No access."]);
    assert.deepEqual([(await rejection(agentAt(url).run("Go"))).result.error.kind, requests.length], ["redirect", 2]);
  });
}
