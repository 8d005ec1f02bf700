/** The plain data that the machine gives out. `docs/reference.md` describes each field. */

import type { Conversation } from "./conversation.js";
import type { Json, JsonObject } from "./json.js";

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  /** In dollars, if `prices` were given. */
  cost: number | null;
}

export interface ToolUsage {
  calls: number;
  errors: number;
  resultBytes: number;
  resultTokens: number;
  cost: number | null;
}

export interface RunUsage extends Usage {
  requests: (Usage & { turn: number })[];
  tools: Record<string, ToolUsage>;
  /** A table by turn and by tool. */
  toString(): string;
}

export interface CallNames {
  id: string;
  name: string;
  toolset: string | null;
}

export interface Call extends CallNames {
  handle: number;
  input: JsonObject;
  /** The input exactly as the model wrote it. */
  rawInput: string;
}

export interface PendingCall extends Call {
  state: "waiting" | "held" | "running" | "deferred" | "lost";
}

/** A call that ran, or may have, and that a `rewind` took out of the history. */
export interface ForgottenCall {
  id: string;
  name: string;
  input: JsonObject;
}

export type FailureKind =
  | "invalid_request"
  | "authentication"
  | "billing"
  | "permission"
  | "not_found"
  | "request_too_large"
  | "context_window"
  | "rate_limit"
  | "overloaded"
  | "server"
  | "redirect"
  | "transport"
  | "stalled"
  | "cut_stream"
  | "malformed_reply"
  | "too_deep"
  | "schema_enforcement"
  | "invalid_output"
  | "tool_unresponsive"
  | "out_of_space";

export interface Failure {
  kind: FailureKind;
  status: number | null;
  errorType: string | null;
  message: string;
  requestId: string | null;
  retryAfterMs: number | null;
  needed: number | null;
  /** The content that the provider's message points at. */
  location: { message: number; block: number | null; callId: string | null; mark: number | null } | null;
  /** All of this in a sentence, with what to do. */
  description: string;
}

export type CallStatus = "ok" | "error" | "running" | "rejected" | "denied" | "not_run" | "timed_out" | "interrupted";

export type MachineEvent =
  | { type: "text"; text: string }
  | { type: "thinking"; text: string }
  | ({ type: "call_start" } & CallNames)
  | { type: "call_input"; id: string; path: (string | number)[]; text: string }
  | ({ type: "call_ready"; input: JsonObject } & CallNames)
  | ({ type: "call_running" } & CallNames)
  | ({ type: "call_result"; status: CallStatus; bytes: number; durationMs: number; cut: boolean } & CallNames)
  | { type: "block"; block: JsonObject }
  | { type: "discard" }
  | { type: "retry"; error: Failure; retry: number; delayMs: number }
  | { type: "turn_end"; stopReason: string | null; usage: Usage };

export type AgentEvent<Output = unknown> = MachineEvent | { type: "done"; result: RunResult<Output> };

interface Ended {
  usage: RunUsage;
  /** The calls that have no result. */
  pending: PendingCall[];
  /** The provider's own word for why its last reply ended. */
  stopReason: string | null;
  stopDetails: Json;
}

interface Answered<Output> extends Ended {
  stop: "end_turn" | "stop_sequence";
  text: string;
  /** The answer as a value, if there is an `output` schema. */
  output: Output;
  error: null;
}

interface Waiting extends Ended {
  stop: "needs_approval" | "needs_results";
  text: null;
  output: null;
  error: null;
}

interface Limited extends Ended {
  stop:
    | "max_turns"
    | "repeated_calls"
    | "token_budget"
    | "cost_budget"
    | "deadline"
    | "max_tokens"
    | "context_window"
    | "refusal"
    | "cancelled"
    | "out_of_space"
    | "other";
  /** Whatever text the last reply had. It is no answer. */
  text: string;
  output: null;
  error: Failure | null;
}

interface Failed extends Ended {
  stop: "error";
  text: string;
  output: null;
  error: Failure;
}

/** How a run ended, by `stop`. */
export type Outcome<Output = unknown> = Answered<Output> | Waiting | Limited | Failed;
export type Stop = Outcome["stop"];

interface FromRunner {
  conversation: Conversation;
  /** What tools and approval functions threw, by call id. */
  toolErrors: ReadonlyMap<string, unknown>;
}

export type RunResult<Output = unknown> = Outcome<Output> & FromRunner;

/** The results that `run` returns. It throws the others inside a `Stopped`. */
export type ReturnedResult<Output = unknown> = (Answered<Output> | Waiting) & FromRunner;

/** What the host of a bare `Conversation` does next. */
export type Step =
  | { type: "send"; attempt: number; path: string; headers: Record<string, string>; body: Uint8Array<ArrayBuffer> }
  | ({ type: "call" } & Call)
  | ({ type: "review" } & Call)
  | { type: "checkpoint" }
  | { type: "abort"; attempt: number; call: null }
  | { type: "abort"; attempt: null; call: number }
  | { type: "wait"; deadline: number | null }
  | { type: "done"; result: Outcome };
