// Only compiled. Each `@ts-expect-error` fails the build if its line is accepted.

import { Agent, type AgentEvent, type JsonObject, Stopped, Tool, tool, type ToolContext } from "toolturn";
import { ScriptedModel } from "toolturn/testing";
import * as v from "valibot";
import { z } from "zod";

type Same<A, B> = (<T>(it: T) => T extends A ? 1 : 2) extends <T>(it: T) => T extends B ? 1 : 2 ? true : false;
declare function typeOf<Actual>(value: Actual): { is<Expected>(proof: Same<Actual, Expected>): Expected };

const names = { name: "get", description: "Use to get." };
const inputSchema = z.object({ id: z.string(), copies: z.number().default(1) });

const fromZod = tool({
  ...names,
  inputSchema,
  approval: (input) => typeOf(input.copies).is<number>(true) > 1,
  run: (input, { signal, rawInput }) => [
    typeOf(input).is<{ id: string; copies: number }>(true),
    signal.aborted,
    rawInput,
  ],
});
tool({
  ...names,
  inputSchema: v.object({ id: v.pipe(v.string(), v.transform(Number)) }),
  run: (input) => typeOf(input.id).is<number>(true),
});
tool({ ...names, inputSchema: { type: "object" }, run: (input) => typeOf(input).is<JsonObject>(true) });
tool<{ id: string }>({ ...names, inputSchema: { type: "object" }, run: ({ id }) => id.length });
// @ts-expect-error The schema has no such field.
tool({ ...names, inputSchema, run: ({ amount }) => amount });
// @ts-expect-error The handler disagrees with the schema.
tool({ ...names, inputSchema, run: (input: { id: number }) => input });
// @ts-expect-error A misspelt flag.
tool({ ...names, inputSchema, run: () => 1, timeout: 5 });

const tools = [fromZod, Tool.fromDefinition({ type: "bash_20250124", name: "bash" }, () => ""), { type: "web_search" }];
const agent = new Agent({ model: "m", tools, fetch });
agent.with({ fetch: new ScriptedModel([]).fetch });
// @ts-expect-error A misspelt option.
new Agent({ model: "m", max_turns: 3 });

const forUser = tool({ ...names, inputSchema, run: (_, { context }: ToolContext<{ user: string }>) => context.user });
const withContext = new Agent({ model: "m", tools: [forUser, fromZod] });

export async function results(): Promise<void> {
  await withContext.run("Hi", { context: { user: "a" } });
  // @ts-expect-error The context is not the tool's.
  await withContext.run("Hi", { context: { user: 1 } });

  const result = await new Agent({ model: "m", output: z.object({ total: z.number() }) }).run("Sum");
  typeOf(result.text).is<string | null>(true);
  if (result.stop === "end_turn") typeOf(result.output).is<{ total: number }>(true);
  if (result.stop === "needs_approval") typeOf(result.text).is<null>(true);
  // @ts-expect-error This stop is thrown, never returned.
  if (result.stop === "max_turns") return;

  for await (const event of agent.stream({ conversation: result.conversation })) {
    if (event.type === "call_input") typeOf(event.path).is<(string | number)[]>(true);
    // @ts-expect-error Only some events have text.
    void event.text;
  }
}

export function kindOf(error: unknown, event: AgentEvent): string | undefined {
  if (error instanceof Stopped && error.result.stop === "error") return error.result.error.kind;
  return event.type === "retry" ? event.error.kind : undefined;
}
