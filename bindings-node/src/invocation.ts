/** One call of a tool, or of its approval function. */

import { Deferred, encodeOutput, type Output, ToolResult } from "./content.js";
import type { Conversation } from "./conversation.js";
import { machine } from "./engine/machine.js";
import { messageOf, ToolturnError } from "./errors.js";
import { parse } from "./json.js";
import { InvalidValue, validate } from "./schema.js";
import type { Session } from "./session.js";
import type { CallStep } from "./steps.js";
import type { RunTrace } from "./telemetry.js";
import type { AnyTool, ToolContext } from "./tool.js";

/** What an invocation needs of its run. */
export interface Scope {
  readonly session: Session;
  readonly conversation: Conversation;
  readonly context: unknown;
  readonly toolErrors: Map<string, unknown>;
  readonly trace: RunTrace | undefined;
}

class CallContext implements ToolContext {
  readonly #controller: AbortController;

  constructor(
    controller: AbortController,
    readonly context: unknown,
    readonly callId: string,
    readonly rawInput: string,
    readonly name: string,
    readonly conversation: Conversation,
  ) {
    this.#controller = controller;
  }

  // Node makes a signal on first use, and that costs more than the rest of a call.
  get signal(): AbortSignal {
    return this.#controller.signal;
  }
}

export class Invocation {
  readonly #controller = new AbortController();
  readonly #scope: Scope;
  readonly #call: CallStep;
  #isAborted = false;

  constructor(scope: Scope, call: CallStep) {
    this.#scope = scope;
    this.#call = call;
  }

  abort(): void {
    this.#isAborted = true;
    this.#controller.abort();
  }

  /** Never rejects: the machine hears of every outcome. */
  perform(): Promise<void> {
    return this.#call.type === "call" ? this.#run() : this.#review();
  }

  async #prepare(): Promise<[AnyTool["spec"], unknown, ToolContext]> {
    const { session, context, conversation } = this.#scope;
    const { handle, id, name, toolset } = this.#call;
    const spec = session.handlers.tools.get(toolset ?? name)?.spec;
    if (!spec) throw new Error(`The tool ${name} has no handler.`);
    const rawInput = machine.input(session.handle, handle);
    const input = await validate("inputSchema" in spec ? spec.inputSchema : null, parse(rawInput), "The input");
    if (this.#isAborted) this.#controller.signal.throwIfAborted();
    return [spec, input, new CallContext(this.#controller, context, id, rawInput, name, conversation)];
  }

  async #run(): Promise<void> {
    let value: unknown;
    try {
      const [spec, input, context] = await this.#prepare();
      value = await spec.run(input, context);
    } catch (error) {
      if (this.#isAborted) this.#tell("aborted");
      else this.#fail(error);
      return;
    }
    if (value instanceof Deferred) {
      this.#tell("defer");
      return;
    }
    try {
      this.#report(encodeOutput(value));
    } catch (error) {
      this.#fail(error, "The tool ran, but its result cannot be sent: ");
    }
  }

  async #review(): Promise<void> {
    let isApproved = false;
    try {
      const [{ approval }, input, context] = await this.#prepare();
      // A function that forgets to return must not approve.
      const needsApproval: unknown = typeof approval === "function" ? await approval(input, context) : true;
      isApproved = needsApproval === false;
    } catch (error) {
      if (this.#isAborted) return;
      if (error instanceof InvalidValue) {
        this.#fail(error);
        return;
      }
      this.#scope.toolErrors.set(this.#call.id, error);
    }
    if (!this.#isAborted) this.#tell(isApproved ? "approve" : "hold");
  }

  #fail(error: unknown, preface = ""): void {
    this.#scope.toolErrors.set(this.#call.id, error);
    this.#report(encodeOutput(new ToolResult({ content: preface + messageOf(error), isError: true })));
  }

  #report(output: Output): void {
    this.#scope.trace?.result(this.#call.id, output);
    try {
      machine.report(this.#scope.session.handle, this.#call.handle, ...output);
    } catch (refusal) {
      this.#scope.toolErrors.set(this.#call.id, refusal);
    }
  }

  #tell(news: "aborted" | "defer" | "approve" | "hold"): void {
    try {
      machine[news](this.#scope.session.handle, this.#call.handle);
    } catch (error) {
      // A cancel, or the host itself, has settled the call meanwhile.
      if (!(error instanceof ToolturnError)) this.#scope.toolErrors.set(this.#call.id, error);
    }
  }
}
