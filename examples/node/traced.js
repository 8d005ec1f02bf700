// Prints the spans of a run, and what it cost. The model is a script, so this needs no key.

import { BasicTracerProvider, ConsoleSpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { Agent, tool } from "toolturn";
import { openTelemetry } from "toolturn/otel";
import { ScriptedModel } from "toolturn/testing";

// For a back end, put an OTLP exporter in a BatchSpanProcessor here.
const tracerProvider = new BasicTracerProvider({
  spanProcessors: [new SimpleSpanProcessor(new ConsoleSpanExporter())],
});

const listInvoices = tool({
  name: "list_invoices",
  description: "List the open invoices. Use when the user asks what is owed.",
  inputSchema: { type: "object" },
  run: () => Array.from({ length: 200 }, (_, number) => `inv_${number}`),
});

const agent = new Agent({
  model: "claude-opus-5-5",
  tools: [listInvoices],
  prices: { input: 5, output: 25 },
  fetch: new ScriptedModel([{ calls: [{ name: "list_invoices" }] }, "200 are open."]).fetch,
  telemetry: openTelemetry({ name: "billing", tracerProvider }),
});
const { usage } = await agent.run("What do I owe?");
await tracerProvider.shutdown();
console.log(usage.toString());
