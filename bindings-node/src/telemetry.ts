/** What a run tells its agent's telemetry. `toolturn/otel` implements it. */

import type { Body, Output } from "./content.js";
import type { Options } from "./options.js";
import type { Session } from "./session.js";
import type { CallStep } from "./steps.js";
import type { MachineEvent, RunResult } from "./types.js";

/** The part of an agent's options that a trace needs. */
export interface Traced extends Pick<Options, "model" | "dialect" | "platform"> {
  telemetry?: Telemetry | undefined;
}

export interface Telemetry {
  start(agent: Traced, session: Session, prompt: Body | []): RunTrace;
}

export interface RunTrace {
  observe(event: MachineEvent): void;
  request(perform: () => Promise<void>): Promise<void>;
  call(step: CallStep, perform: () => Promise<void>): Promise<void>;
  result(callId: string, output: Output): void;
  /** With no result, `thrown` says why. */
  end(result: RunResult | undefined, thrown: unknown, hasFailed?: boolean): void;
}
