/** Reads what `rust/step.rs` writes. */

import { machine } from "./engine/machine.js";
import { parse } from "./json.js";
import { camelKeys } from "./names.js";
import type { CallNames, MachineEvent, Outcome, PendingCall, Step } from "./types.js";

export interface SendStep {
  type: "send";
  attempt: number;
  path: string;
  headers: [string, string][];
  length: number;
}

export interface CallStep extends CallNames {
  type: "call" | "review";
  handle: number;
}

export interface DoneStep {
  type: "done";
  result: unknown;
  /** Why this is no result for a runner to return. */
  problem: string | null;
  /** The usage, for people. */
  table: string;
}

export type CoreStep = SendStep | CallStep | DoneStep | Extract<Step, { type: "checkpoint" | "abort" | "wait" }>;

export type Batch = [events: MachineEvent[], step: CoreStep | null];

/** Only these hold JSON of the model's, and so perhaps a number that needs care. */
const HAS_MODEL_JSON = /"(?:input|block)":\{|"(?:output|stop_details)":[^n]/;

export function readBatch(text: string): Batch {
  if (text === "") return [[], null];
  const batch = (HAS_MODEL_JSON.test(text) ? parse(text, true) : JSON.parse(text)) as Batch;
  const [events] = batch;
  for (const [index, event] of events.entries()) {
    // Deltas are most of all events, and have nothing to rename.
    if (!("text" in event)) events[index] = camelKeys(event) as MachineEvent;
  }
  return batch;
}

/** Reads the batches of one response's chunks, where `+` and a text continue the latest event. */
export class ChunkReader {
  #latest: MachineEvent | undefined;

  read(text: string): Batch {
    if (text.startsWith("+")) return [[withText(this.#latest, text.slice(1))], null];
    const batch = readBatch(text);
    const last = batch[0].at(-1);
    // A copy, since the listener may change what it is given.
    if (last && "text" in last) this.#latest = withText(last, "");
    return batch;
  }
}

function withText(delta: MachineEvent | undefined, text: string): MachineEvent {
  if (delta?.type === "call_input") return { type: delta.type, id: delta.id, path: delta.path.slice(), text };
  return { type: delta?.type === "thinking" ? "thinking" : "text", text };
}

/** The step of a poll, which has none only if the core has gained a kind that `rust/step.rs` lacks. */
export function known(step: CoreStep | null): CoreStep {
  if (!step) throw new Error("the core gave a step that this package does not know");
  return step;
}

export function readOutcome(session: number, { result, table }: DoneStep): Outcome {
  const outcome = camelKeys(result) as Outcome;
  Object.defineProperty(outcome.usage, "toString", { value: () => table });
  addRawInputs(session, outcome.pending);
  return outcome;
}

export function readPending(session: number): PendingCall[] {
  return addRawInputs(session, parse(machine.pending(session), true) as PendingCall[]);
}

function addRawInputs(session: number, calls: PendingCall[]): PendingCall[] {
  for (const call of calls) call.rawInput = machine.input(session, call.handle);
  return calls;
}

/** Response headers as `rust/machine.rs` reads them. */
export function encodeHeaders(headers: Iterable<readonly [string, string]>): string {
  let lines = "";
  for (const [name, value] of headers) {
    if (!name.includes("\n") && !value.includes("\n")) lines += `${name}\n${value}\n`;
  }
  return lines;
}
