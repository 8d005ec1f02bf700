/** The tools, and the script that stands in for a model. A real page would post to its own backend. */

import type { Call, Options } from "toolturn";
import { ScriptedModel } from "toolturn/testing";

const strings = (...names: string[]) => ({
  type: "object",
  properties: Object.fromEntries(names.map((name) => [name, { type: "string" }])),
  required: names,
});

export const options: Options = {
  model: "scripted",
  tools: [
    {
      name: "get_invoice",
      description: "Fetch one invoice. Use when the user asks about its amount, status or due date.",
      inputSchema: strings("id"),
      idempotent: true,
    },
    {
      name: "send_reminder",
      description: "Email a customer. Use when the user asks to chase an invoice.",
      inputSchema: strings("to", "body"),
      approval: true,
    },
  ],
};

export function runTool({ name, input }: Call): unknown {
  if (name === "send_reminder") return `Sent to ${input["to"] as string}.`;
  // Markup, to show that a tool's text stays text.
  return { id: input["id"], amount: 120, daysOverdue: 12, note: "<img src=x onerror=alert(1)>" };
}

const reminder = {
  to: "billing@example.com",
  body: "Hello,\nInvoice inv_42 for $120 is 12 days overdue. Could you tell us when to expect <b>payment</b>?\nThank you.",
};

function modelThatEndsWith(answer: string): ScriptedModel {
  const replies = [
    { text: "Let me look that invoice up.", calls: [{ name: "get_invoice", input: { id: "inv_42" } }] },
    {
      text: "It is 12 days overdue, so I have drafted a reminder.",
      calls: [{ name: "send_reminder", input: reminder }],
    },
    answer,
  ];
  return new ScriptedModel({ replies, stateless: true, cycle: true, record: false, delta_size: 6 });
}

const afterSuccess = modelThatEndsWith("The reminder is on its way.");
const afterError = modelThatEndsWith("Understood: I will leave it there.");

/** Answers a request as the API would, at a pace that can be watched. */
export async function post(body: Uint8Array<ArrayBuffer>, signal: AbortSignal): Promise<Response> {
  const { messages } = JSON.parse(new TextDecoder().decode(body)) as { messages: unknown[] };
  const model = JSON.stringify(messages.at(-1)).includes('"is_error":true') ? afterError : afterSuccess;
  const response = await model.fetch("/v1/messages", { body, signal });
  const slowly = new TransformStream<Uint8Array, Uint8Array>({
    async transform(chunk, stream) {
      await new Promise((resolve) => setTimeout(resolve, 35));
      stream.enqueue(chunk);
    },
  });
  return new Response(response.body?.pipeThrough(slowly), response);
}
