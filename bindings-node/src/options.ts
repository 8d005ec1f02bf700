import type { Block, Wire } from "./content.js";
import { machine } from "./engine/machine.js";
import { stringify } from "./json.js";
import { asOptions } from "./names.js";
import { type Schema, toJsonSchema } from "./schema.js";
import { type AnyTool, declared, Tool, type ToolDeclaration } from "./tool.js";

/** In dollars a million tokens. */
export interface Prices {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
  cacheWrite1h?: number;
}

/** `docs/reference.md` describes each option and its default, under its name in snake case. */
export interface Options<Output = unknown, Context = never> {
  model: string;
  dialect?: "anthropic" | "openai-chat";
  system?: string | readonly Block[];
  /** A plain object in the API's own form is a server tool. */
  tools?: readonly (AnyTool<Context> | ToolDeclaration | (Wire & { type: string }))[];
  withdrawn?: readonly string[];
  toolChoice?: "auto" | "any" | "none" | { type: "tool"; name: string };
  disableParallelToolUse?: boolean;
  maxTokens?: number;
  stream?: boolean;
  cache?: boolean;
  /** Further request fields, passed through untouched. */
  params?: Wire;
  betas?: readonly string[];
  apiVersion?: string;
  maxTurns?: number;
  onLimit?: "stop" | "answer";
  maxRepeats?: number;
  tokenBudget?: number | null;
  costBudget?: number | null;
  prices?: Prices | null;
  deadlineMs?: number | null;
  maxRetries?: number;
  idleTimeoutMs?: number | null;
  abortGraceMs?: number;
  maxResultBytes?: number;
  maxConcurrency?: number;
  /** A schema for the final answer, which becomes `result.output`. */
  output?: Schema<Output> | null;
  maxOutputRetries?: number;
  onFull?: "stop" | "trim";
  maxHistoryBytes?: number;
  maxDepth?: number;
  platform?: "direct" | "vertex" | "bedrock" | "bedrock-messages";
  asyncTools?: boolean;
  toolChanges?: boolean;
  compaction?: boolean;
  resumption?: boolean;
  threads?: boolean;
}

/** The part of the options that only JavaScript can act on. */
export interface Handlers {
  /** By name. A toolset goes by its family. */
  readonly tools: ReadonlyMap<string, AnyTool>;
  readonly output: Schema | null | undefined;
}

export function handlersOf(options: Partial<Options>, earlier?: Handlers): Handlers {
  const tools = (options.tools ?? []).filter((item) => item instanceof Tool) as AnyTool[];
  return {
    tools: earlier && options.tools === undefined ? earlier.tools : new Map(tools.map((it) => [it.name, it])),
    output: options.output === undefined ? earlier?.output : options.output,
  };
}

/** Passes on whatever it does not know, so that a new option of the core needs only a type. */
export function encodeOptions(options: Partial<Options>): string {
  const { tools, output, prices } = options;
  return stringify(
    asOptions({
      ...options,
      tools: Array.isArray(tools) ? tools.map(declared) : tools,
      output: output && toJsonSchema(output, "`output`"),
      prices: prices && asOptions(prices),
    }),
  );
}

const setups = new FinalizationRegistry<number>((handle) => {
  machine.freeSetup(handle);
});

/** Options that the core has checked. */
export class Setup {
  readonly handle: number;
  readonly handlers: Handlers;
  readonly isAnthropic: boolean;

  constructor(options: Options) {
    this.handle = machine.setup(encodeOptions(options));
    setups.register(this, this.handle);
    this.handlers = handlersOf(options);
    this.isAnthropic = (options.dialect ?? "anthropic") === "anthropic";
  }
}
