import { type Content, Deferred, encodeContent, encodeOutput, isBytes } from "./content.js";
import { machine } from "./engine/machine.js";
import { requireType } from "./errors.js";
import { asJsonText, type JsonObject, parse } from "./json.js";
import { camelKeys } from "./names.js";
import { type Options, Setup } from "./options.js";
import { Session } from "./session.js";
import { type CoreStep, encodeHeaders, known, readBatch, readOutcome, readPending } from "./steps.js";
import type { ForgottenCall, MachineEvent, PendingCall, Step, Usage } from "./types.js";

/** A call, its id, or its handle. */
export type CallRef = { readonly id: string } | string | number;

export interface ConversationOptions extends Options {
  /** An existing history, or its JSON text. Its unanswered calls count as interrupted. */
  messages?: string | readonly object[];
}

/** @internal */
export let sessionOf: (conversation: Conversation) => Session;

/**
 * One conversation with a model, and the state machine that drives it. It does no I/O.
 *
 * An `Agent` runs it for you. To run it yourself, ask `poll` what to do, do it, and report back.
 */
export class Conversation {
  readonly #session: Session;
  #events: MachineEvent[] = [];

  static {
    sessionOf = (conversation) => conversation.#session;
  }

  constructor(options: ConversationOptions);
  /** @internal */
  constructor(session: Session); // eslint-disable-line @typescript-eslint/unified-signatures
  constructor(from: ConversationOptions | Session) {
    if (from instanceof Session) {
      this.#session = from;
    } else {
      const { messages, ...options } = from;
      this.#session = Session.create(new Setup(options), messages);
    }
  }

  /** Restores a snapshot from any language. Policy, such as approval and limits, comes from `options`. */
  static restore(snapshot: Uint8Array, options: Options): Conversation {
    return new Conversation(Session.restore(new Setup(options), snapshot));
  }

  /** The handle, for an input that a run under way must hear of. */
  #input(isUrgent = false): number {
    this.#session.onInput?.(isUrgent);
    return this.#session.handle;
  }

  #call(call: CallRef): number {
    const reference = typeof call === "object" ? call.id : call;
    if (typeof reference === "string") return machine.findCall(this.#session.handle, reference);
    requireType(reference, "number", "a call's handle");
    return reference;
  }

  /** Adds a user message, and returns a mark to `rewind` to. During a run it is queued. */
  say(content: Content, { interrupt = false }: { interrupt?: boolean } = {}): number {
    return machine.say(this.#input(), interrupt, ...encodeContent(content));
  }

  /** Stops now, keeping finished results. */
  cancel(): void {
    machine.cancel(this.#input(true));
  }

  /** Goes on after a stop, with a fresh allowance. */
  resume(): void {
    machine.resume(this.#input());
  }

  /** Changes options from the next request on; `system` and `tools` from the next user turn. */
  configure(changes: Partial<Options>): void {
    this.#input();
    this.#session.configure(changes);
  }

  /** Counts spending from elsewhere, such as a sub-agent's, against this run. */
  charge(usage: Partial<Usage>): void {
    const { inputTokens = 0, outputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0, cost } = usage;
    machine.charge(this.#input(), inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, cost ?? undefined);
  }

  /** Gives a call its result: whatever a tool may return. */
  answer(call: CallRef, output?: unknown): void {
    if (output instanceof Deferred) this.defer(call);
    else machine.answer(this.#input(), this.#call(call), ...encodeOutput(output));
  }

  approve(call: CallRef): void {
    machine.approve(this.#input(), this.#call(call));
  }

  deny(call: CallRef, reason = ""): void {
    requireType(reason, "string", "the reason");
    machine.deny(this.#input(), this.#call(call), reason);
  }

  /** Leaves a call under review for someone else to approve or deny. */
  hold(call: CallRef): void {
    machine.hold(this.#input(), this.#call(call));
  }

  /** Says that a call's result will come later. */
  defer(call: CallRef): void {
    machine.defer(this.#input(), this.#call(call));
  }

  /** Says that a call has stopped with no result. */
  aborted(call: CallRef): void {
    machine.aborted(this.#input(), this.#call(call));
  }

  /** Gives up on calls that were running when the snapshot was taken; `idempotent` ones run again. */
  recover(): void {
    machine.recover(this.#input());
  }

  /** Drops all but the last `keep` exchanges, and says whether anything went. */
  trim(keep: number, summary?: string): boolean {
    requireType(keep, "number", "`keep`");
    requireType(summary ?? "", "string", "the summary");
    return machine.trim(this.#input(), keep, summary);
  }

  /** Has the server summarise the history before the next request. Needs the `compaction` option. */
  compact(instructions = ""): void {
    requireType(instructions, "string", "the instructions");
    machine.compact(this.#input(), instructions);
  }

  /** Removes a user message and all that follows, and returns the calls there that ran, or may have. */
  rewind(mark: number): ForgottenCall[] {
    requireType(mark, "number", "a mark");
    return parse(machine.rewind(this.#input(), mark), true) as ForgottenCall[];
  }

  /** Gives any call in the history another result. */
  replaceResult(call: Exclude<CallRef, number>, output?: unknown): void {
    const id = typeof call === "object" ? call.id : call;
    requireType(id, "string", "a call's id");
    machine.replaceResult(this.#input(), id, ...encodeOutput(output));
  }

  /** The history, in the dialect's own form. */
  messages(): JsonObject[] {
    return parse(this.rawMessages()) as JsonObject[];
  }

  /** The history as the exact JSON text that is sent. */
  rawMessages(): string {
    return machine.messages(this.#session.handle);
  }

  /** The calls that have no result yet. */
  get pending(): PendingCall[] {
    return readPending(this.#session.handle);
  }

  /** What the whole conversation has used, failed attempts included. */
  get usage(): Usage {
    return camelKeys(this.#counts()[0]) as Usage;
  }

  /** The size of the model's context after its latest reply. */
  get contextTokens(): number {
    return this.#counts()[1];
  }

  /** Grows with every change worth saving, for compare-and-swap in a store. */
  get revision(): number {
    return this.#counts()[2];
  }

  #counts(): [usage: unknown, contextTokens: number, revision: number] {
    return JSON.parse(machine.counts(this.#session.handle)) as [unknown, number, number];
  }

  /** Bytes that restore in any language. They hold no credentials. */
  snapshot(): Uint8Array {
    return this.#session.snapshot();
  }

  /** Says what to do next. Call it after every input, and again after every step but `wait` and `done`. */
  poll(nowMs: number = performance.now()): Step {
    const { handle } = this.#session;
    const step = known(this.#keepEvents(machine.poll(handle, nowMs)));
    switch (step.type) {
      case "send": {
        const { type, attempt, path } = step;
        const body = new Uint8Array(step.length);
        machine.writeRequest(handle, attempt, body);
        return { type, attempt, path, headers: Object.fromEntries(step.headers), body };
      }
      case "call":
      case "review": {
        const rawInput = machine.input(handle, step.handle);
        return { ...step, input: parse(rawInput) as JsonObject, rawInput };
      }
      case "done":
        this.#session.weigh();
        return { type: "done", result: readOutcome(handle, step) };
      default:
        return step;
    }
  }

  #keepEvents(batch: string): CoreStep | null {
    const [events, step] = readBatch(batch);
    for (const event of events) this.#events.push(event);
    return step;
  }

  /** The events since this was last called. They are kept until then. */
  takeEvents(): MachineEvent[] {
    this.#keepEvents(machine.takeEvents(this.#session.handle));
    const events = this.#events;
    this.#events = [];
    return events;
  }

  /** A response has begun. Its content type decides between JSON and server-sent events. */
  begin(attempt: number, status: number, headers: Iterable<readonly [string, string]> | Record<string, string>): void {
    requireType(status, "number", "the status");
    const pairs = Symbol.iterator in headers ? headers : Object.entries(headers);
    machine.begin(this.#input(), attempt, status, encodeHeaders(pairs));
  }

  /** Takes a chunk of the response, and says whether the attempt wants more. */
  feed(attempt: number, bytes: Uint8Array): boolean {
    if (!isBytes(bytes)) throw new TypeError("a chunk must be a Uint8Array");
    return machine.feed(this.#input(), attempt, bytes);
  }

  /** Takes one event, or its JSON text, from a client that has done the framing. */
  feedEvent(attempt: number, event: string | object): void {
    machine.feedEvent(this.#input(), attempt, asJsonText(event));
  }

  end(attempt: number): void {
    machine.end(this.#input(), attempt);
  }

  fail(attempt: number, reason: string): void {
    requireType(reason, "string", "the reason");
    machine.fail(this.#input(), attempt, reason);
  }

  /** Turns `checkpoint` steps on or off. */
  setCheckpoints(on: boolean): void {
    machine.setCheckpoints(this.#input(), on);
  }

  /** Says that the snapshot of a `checkpoint` step is stored. */
  saved(): void {
    machine.saved(this.#input());
  }

  /** Seeds the jitter of the pauses between retries. Without a seed there is none. */
  seed(seed: number): void {
    machine.seed(this.#session.handle, seed);
  }
}
