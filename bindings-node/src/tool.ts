import type { Wire } from "./content.js";
import type { Conversation } from "./conversation.js";
import { badOption } from "./errors.js";
import type { JsonObject } from "./json.js";
import { asOptions } from "./names.js";
import { type JsonSchema, type Schema, toJsonSchema } from "./schema.js";

export interface ToolContext<Context = unknown> {
  /** Aborted on a cancel, a timeout, or an interrupt of a `cancellable` tool. */
  readonly signal: AbortSignal;
  /** The `context` of the run. It appears in no schema and no snapshot. */
  readonly context: Context;
  /** Unique in the conversation: a good idempotency key. */
  readonly callId: string;
  /** The input exactly as the model wrote it. */
  readonly rawInput: string;
  /** The tool's name, or the member's within a toolset. */
  readonly name: string;
  readonly conversation: Conversation;
}

export interface ToolFlags<Input = JsonObject, Context = unknown> {
  /** Holds a call until `approve` or `deny`. A function decides for each call; if it throws, the call is held. */
  approval?: boolean | ((input: Input, context: ToolContext<Context>) => boolean | Promise<boolean>);
  /** Runs alone and in order. */
  exclusive?: boolean;
  /** Is safe to run twice, so a call that a crash interrupted runs again. */
  idempotent?: boolean;
  /** Is meant to be called again and again, so `maxRepeats` does not count it. */
  polls?: boolean;
  /** Is safe to stop midway, so a message that interrupts aborts it. */
  cancellable?: boolean;
  /** May start before the reply has ended. Needs `idempotent`. */
  eager?: boolean;
  /** Lets the model go on while it runs: the model is told `running`, and gets the result later. */
  background?: boolean;
  timeoutMs?: number;
  maxResultBytes?: number;
}

/** Returns text, any JSON value, a `ToolResult` or a `Deferred`. */
export type Handler<Input, Context> = (input: Input, context: ToolContext<Context>) => unknown;

export interface ToolSpec<Input = JsonObject, Context = unknown> extends ToolFlags<NoInfer<Input>, Context> {
  name: string;
  description: string;
  inputSchema: Schema<Input>;
  /** What the model sees, for a Standard Schema that cannot give its own JSON Schema. */
  jsonSchema?: JsonSchema;
  /** Has the provider constrain the input to the schema. Input is checked here either way. */
  strict?: boolean;
  /** Further fields of the definition, such as `defer_loading`. */
  extra?: Wire;
  run: Handler<NoInfer<Input>, Context>;
}

export interface WireToolSpec<Input = JsonObject, Context = unknown> extends ToolFlags<Input, Context> {
  /** Any definition in the API's own form: `bash`, a toolset, a custom tool. */
  definition: Wire;
  run: Handler<Input, Context>;
}

/** A tool with no handler, for the host of a bare `Conversation`. */
export type ToolDeclaration = (Omit<ToolSpec, "run" | "approval"> | Omit<WireToolSpec, "run" | "approval">) & {
  approval?: boolean | "review";
};

export class Tool<Input = JsonObject, Context = unknown> {
  /** The name that calls are dispatched by: for a toolset, its family, such as `browser`. */
  readonly name: string;
  readonly spec: Readonly<ToolSpec<Input, Context> | WireToolSpec<Input, Context>>;
  /** @internal The tool as the core reads it. */
  readonly declared: Wire;

  constructor(spec: ToolSpec<Input, Context> | WireToolSpec<Input, Context>) {
    this.spec = Object.freeze({ ...spec });
    this.name = "definition" in spec ? nameOf(spec.definition) : spec.name;
    if (typeof spec.run !== "function") throw badOption(`the tool \`${this.name}\` needs a function as \`run\``);
    this.declared = declare(spec);
  }

  static fromDefinition<Input = JsonObject, Context = unknown>(
    definition: Wire,
    run: Handler<Input, Context>,
    flags: ToolFlags<Input, Context> = {},
  ): Tool<Input, Context> {
    return new Tool({ ...flags, definition, run });
  }
}

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- A list holds tools of many inputs.
export type AnyTool<Context = unknown> = Tool<any, Context>;

/** Defines a tool. The type of its input comes from a Standard Schema. */
export function tool<Input = JsonObject, Context = unknown>(spec: ToolSpec<Input, Context>): Tool<Input, Context> {
  return new Tool(spec);
}

function nameOf(definition: Wire): string {
  const { name, type = "" } = (definition["function"] ?? definition) as { name?: string; type?: string };
  return name ?? type.replace(/_toolset_.*/, "");
}

/** Passes on whatever it does not know, so that the core refuses a misspelt flag. */
function declare(spec: Wire): Wire {
  const { name, inputSchema, jsonSchema, approval, strict } = spec as Partial<ToolSpec>;
  const schema = jsonSchema ?? inputSchema;
  return asOptions({
    ...spec,
    run: undefined,
    jsonSchema: undefined,
    inputSchema: schema && toJsonSchema(schema, `the \`inputSchema\` of \`${String(name)}\``, strict),
    approval: typeof approval === "function" ? "review" : approval,
  });
}

/** An item of `tools`, as the core reads it. A plain object in the API's form is a server tool. */
export function declared(item: AnyTool<never> | Wire): Wire {
  if (item instanceof Tool) return item.declared;
  return isDeclaration(item) ? declare(item) : { server: item };
}

export function isDeclaration(item: unknown): boolean {
  return !(item instanceof Tool) && ["inputSchema", "definition"].some((key) => key in Object(item));
}
