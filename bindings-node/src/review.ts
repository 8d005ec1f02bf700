/** For people who keep their own loop. A page that imports none of these does not load their wasm. */

import type { Wire } from "./content.js";
import { review } from "./engine/review.js";
import { asJsonText, type JsonObject, parse } from "./json.js";
import { type AnyTool, Tool } from "./tool.js";

/** A list of messages or a whole request body, or the JSON text of either. */
export type History = string | readonly object[] | { readonly messages: readonly object[] };

export interface Problem {
  /** A stable code, such as `missing_result`. */
  rule: string;
  /** Such as `messages.3.content.0`. */
  path: string;
  message: string;
  mend: string;
}

export type Change = Omit<Problem, "mend">;

export interface Repaired<Message = JsonObject> {
  messages: Message[];
  /** The same as JSON text, in which untouched messages stay byte for byte. */
  rawMessages: string;
  changes: Change[];
  /** What only the caller can mend. */
  remaining: Problem[];
}

export interface Advice {
  code: string;
  tool: string | null;
  message: string;
}

/** Lists the rules that a history breaks. */
export function check(history: History): Problem[] {
  return JSON.parse(review.check(asJsonText(history))) as Problem[];
}

/** Makes the smallest change after which a history can be sent. */
export function repair<Message extends object>(history: readonly Message[]): Repaired<Message>;
export function repair(history: History): Repaired;
export function repair(history: History): Repaired {
  const answer = JSON.parse(review.repair(asJsonText(history))) as [string, Change[], Problem[]];
  const [rawMessages, changes, remaining] = answer;
  return { messages: parse(rawMessages) as JsonObject[], rawMessages, changes, remaining };
}

/** Gives advice on tools, on definitions in the API's own form, or on those of a request body. */
export function lint(tools: string | readonly (AnyTool<never> | Wire)[] | { readonly tools: unknown }): Advice[] {
  return JSON.parse(review.lint(asJsonText(Array.isArray(tools) ? tools.map(definitionOf) : tools))) as Advice[];
}

function definitionOf(item: unknown): unknown {
  if (!(item instanceof Tool)) return item;
  const { definition, name, description, input_schema, strict, extra } = item.declared as Record<string, unknown>;
  return definition ?? { name, description, input_schema, strict, ...(extra as Wire | undefined) };
}
