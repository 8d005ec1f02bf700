import type { RunResult } from "./types.js";

export type ErrorCode =
  | "bad_option"
  | "bad_content"
  | "bad_history"
  | "bad_snapshot"
  | "newer_snapshot"
  | "out_of_space"
  | "unknown_call"
  | "already_answered"
  | "unknown_mark"
  | "wrong_order"
  | "busy"
  | "needs_message";

/** Something was asked for that cannot be done. Nothing has changed. */
export class ToolturnError extends Error {
  override readonly name = "ToolturnError";

  constructor(
    readonly code: ErrorCode,
    message: string,
    /** For `out_of_space`, a `maxHistoryBytes` that is needed at least. */
    readonly needed: number | null = null,
  ) {
    super(message);
  }
}

/** A run ended with no answer. Its conversation can go on. */
export class Stopped extends Error {
  override readonly name = "Stopped";

  constructor(
    message: string,
    readonly result: RunResult,
  ) {
    super(message);
  }
}

/** Throw this from a tool to tell the model what to do differently. */
export class ToolError extends Error {
  override readonly name = "ToolError";
}

export function badOption(message: string): ToolturnError {
  return new ToolturnError("bad_option", message);
}

/** The message of whatever was thrown, with no stack. */
export function messageOf(thrown: unknown): string {
  const { message } = Object(thrown) as { message?: unknown };
  if (typeof message === "string") return message;
  return typeof thrown === "string" ? thrown : "";
}

/** Refuses an argument that the addon would reject obscurely, and wasm would coerce. */
export function requireType(value: unknown, type: "string" | "number", name: string): void {
  const isValid =
    type === "number" ? typeof value === type && (value as number) >>> 0 === value : typeof value === type;
  if (!isValid) throw new TypeError(`${name} must be a ${type === "number" ? "whole number, not below zero" : type}`);
}
