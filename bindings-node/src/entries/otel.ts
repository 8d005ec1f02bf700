/** `toolturn/otel`: spans by the OpenTelemetry GenAI conventions. Needs `@opentelemetry/api`. */

import { context, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import type { Attributes, Context, Span, Tracer, TracerProvider } from "@opentelemetry/api";

import { type Body, type Output, textOf } from "../content.js";
import { machine } from "../engine/machine.js";
import { ToolturnError } from "../errors.js";
import { camelKeys } from "../names.js";
import type { Session } from "../session.js";
import type { CallStep } from "../steps.js";
import type { RunTrace, Telemetry, Traced } from "../telemetry.js";
import type { CallNames, MachineEvent, RunResult, Usage } from "../types.js";

export interface OpenTelemetryOptions {
  /** The agent's name. */
  name?: string;
  /** Whether spans hold prompts, answers, inputs and results. By default they do not. */
  content?: boolean;
  /** By default, the global one. */
  tracerProvider?: TracerProvider;
}

/** For an agent's `telemetry`: a span for each run, request and call. */
export function openTelemetry(options: OpenTelemetryOptions = {}): Telemetry {
  const tracer = (options.tracerProvider ?? trace).getTracer("toolturn");
  return { start: (agent, session, prompt) => new Spans(tracer, options, agent, session, prompt) };
}

/** The spans of one run. Each names its parent, since any task's input can set the machine going. */
class Spans implements RunTrace {
  readonly #run: Span;
  readonly #inRun: Context;
  readonly #model: Attributes;
  readonly #calls = new Map<string, Span>();
  #request: Span | undefined;
  #countedRequests = 0;

  constructor(
    readonly tracer: Tracer,
    readonly options: OpenTelemetryOptions,
    readonly agent: Traced,
    readonly session: Session,
    prompt: Body | [],
  ) {
    const { name, content } = options;
    this.#model = { "gen_ai.provider.name": providerOf(agent), "gen_ai.request.model": agent.model };
    this.#run = this.#start("invoke_agent", name, { ...this.#model, "gen_ai.agent.name": name }, context.active());
    this.#inRun = trace.setSpan(context.active(), this.#run);
    if (content && prompt.length !== 0)
      this.#run.setAttribute("gen_ai.input.messages", message("user", textOf(prompt)));
  }

  #start(operation: string, subject: string | undefined, more: Attributes, parent = this.#inRun): Span {
    const kind = operation === "chat" ? SpanKind.CLIENT : SpanKind.INTERNAL;
    const attributes = present({ "gen_ai.operation.name": operation, ...more });
    return this.tracer.startSpan(subject ? `${operation} ${subject}` : operation, { kind, attributes }, parent);
  }

  request(perform: () => Promise<void>): Promise<void> {
    this.#endRequest("aborted");
    const limit = { "gen_ai.request.max_tokens": machine.maxTokens(this.session.handle) };
    this.#request = this.#start("chat", this.agent.model, { ...this.#model, ...limit });
    return context.with(trace.setSpan(this.#inRun, this.#request), perform);
  }

  #endRequest(error: string | undefined, uncounted?: Usage[]): void {
    const span = this.#request;
    if (!span) return;
    this.#request = undefined;
    uncounted ??= camelKeys(JSON.parse(machine.requestUsage(this.session.handle, this.#countedRequests))) as Usage[];
    this.#countedRequests += uncounted.length;
    for (const usage of uncounted) recordUsage(span, usage);
    if (error) fail(span, error);
    span.end();
  }

  call(step: CallStep, perform: () => Promise<void>): Promise<void> {
    if (step.type === "review") return context.with(this.#inRun, perform);
    const span = this.#callSpan(step);
    this.#calls.set(step.id, span);
    if (this.options.content) {
      span.setAttribute("gen_ai.tool.call.arguments", machine.input(this.session.handle, step.handle));
    }
    return context.with(trace.setSpan(this.#inRun, span), perform);
  }

  #callSpan({ id, name }: CallNames): Span {
    const tool = { "gen_ai.tool.name": name, "gen_ai.tool.type": "function", "gen_ai.tool.call.id": id };
    return this.#start("execute_tool", name, tool);
  }

  result(callId: string, [, ...body]: Output): void {
    if (this.options.content) this.#calls.get(callId)?.setAttribute("gen_ai.tool.call.result", textOf(body));
  }

  observe(event: MachineEvent): void {
    if (event.type === "turn_end") {
      if (this.#request) recordFinish(this.#request, event.stopReason);
      this.#endRequest(undefined);
    } else if (event.type === "retry") {
      this.#endRequest(event.error.kind);
    } else if (event.type === "call_result") {
      // A call that was rejected or denied never started, and gets its span here.
      const span = this.#calls.get(event.id) ?? this.#callSpan(event);
      this.#calls.delete(event.id);
      span.setAttributes({ "toolturn.result.bytes": event.bytes, "toolturn.result.cut": event.cut });
      endCall(span, event.status, event.status !== "ok" && event.status !== "running");
    }
  }

  end(result: RunResult | undefined, thrown: unknown, hasFailed = false): void {
    this.#endRequest(result?.error?.kind ?? "aborted", result?.usage.requests.slice(this.#countedRequests) ?? []);
    for (const [id, span] of this.#calls) {
      const state = result?.pending.find((call) => call.id === id)?.state;
      endCall(span, state ?? "interrupted", !state);
    }
    this.#calls.clear();
    if (result) this.#record(result, hasFailed);
    else fail(this.#run, thrown instanceof ToolturnError ? thrown.code : "_OTHER");
    this.#run.end();
  }

  #record({ usage, stop, stopReason, error, text }: RunResult, hasFailed: boolean): void {
    // What a result costs is known only once later requests have carried it.
    for (const [name, tool] of Object.entries(usage.tools)) {
      const figures = {
        "gen_ai.tool.name": name,
        "toolturn.tool.calls": tool.calls,
        "toolturn.tool.errors": tool.errors,
        "toolturn.tool.result_bytes": tool.resultBytes,
        "toolturn.tool.result_tokens": tool.resultTokens,
        "toolturn.tool.cost": tool.cost ?? undefined,
      };
      this.#run.addEvent("toolturn.tool_usage", present(figures));
    }
    recordUsage(this.#run, usage);
    recordFinish(this.#run, stopReason);
    this.#run.setAttribute("toolturn.stop", stop);
    if (hasFailed) fail(this.#run, error?.kind ?? stop);
    if (this.options.content && text !== null) {
      this.#run.setAttribute("gen_ai.output.messages", message("assistant", text, stop));
    }
  }
}

function providerOf({ dialect, platform }: Traced): string {
  if (dialect === "openai-chat") return "openai";
  if (platform === "vertex") return "gcp.vertex_ai";
  return platform?.startsWith("bedrock") ? "aws.bedrock" : "anthropic";
}

function present(attributes: Attributes): Attributes {
  return Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined));
}

function recordUsage(span: Span, usage: Usage): void {
  const figures = {
    "gen_ai.usage.input_tokens": usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens,
    "gen_ai.usage.output_tokens": usage.outputTokens,
    "gen_ai.usage.cache_read.input_tokens": usage.cacheReadTokens,
    "gen_ai.usage.cache_creation.input_tokens": usage.cacheWriteTokens,
    "gen_ai.usage.cost": usage.cost ?? undefined,
  };
  span.setAttributes(present(figures));
}

function recordFinish(span: Span, reason: string | null): void {
  if (reason) span.setAttribute("gen_ai.response.finish_reasons", [reason]);
}

function fail(span: Span, kind: string): void {
  span.setAttribute("error.type", kind).setStatus({ code: SpanStatusCode.ERROR });
}

function endCall(span: Span, status: string, isError: boolean): void {
  span.setAttribute("toolturn.result.status", status);
  if (isError) fail(span, status);
  span.end();
}

function message(role: string, content: string, finishReason?: string): string {
  return JSON.stringify([{ role, parts: [{ type: "text", content }], finish_reason: finishReason }]);
}
