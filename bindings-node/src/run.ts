/** The runner: it does what the machine says until the machine is done. */

import { Bodies } from "./bodies.js";
import { type Content, encodeContent } from "./content.js";
import { type Conversation, sessionOf } from "./conversation.js";
import type { Transport } from "./endpoint.js";
import { machine } from "./engine/machine.js";
import { messageOf, Stopped } from "./errors.js";
import { Exchange, type Receiver } from "./exchange.js";
import { Invocation, type Scope } from "./invocation.js";
import type { Setup } from "./options.js";
import { type Listener, Outbox } from "./outbox.js";
import { InvalidValue, validate } from "./schema.js";
import type { Session } from "./session.js";
import {
  type Batch,
  type CallStep,
  type CoreStep,
  type DoneStep,
  known,
  readBatch,
  readOutcome,
  type SendStep,
} from "./steps.js";
import type { RunTrace, Traced } from "./telemetry.js";
import type { ToolContext } from "./tool.js";
import type { Outcome, ReturnedResult, RunResult } from "./types.js";

export interface RunOptions<Output = unknown, Context = unknown> {
  /** The conversation to go on with. By default, a new one. */
  conversation?: Conversation | undefined;
  /** If it returns a promise, the run waits for it. If it throws, the run is cancelled and rejects. */
  onEvent?: Listener<Output> | undefined;
  /** Cancels the run, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Reaches each tool. */
  context?: Context | undefined;
  /** Ties a sub-agent's usage and cancel to the call that started it. */
  parent?: Pick<ToolContext, "signal" | "conversation"> | undefined;
  /** Saves the conversation before calls start and after results. If it fails, no tool starts. */
  checkpoint?: ((conversation: Conversation) => unknown) | undefined;
}

/** Timers overflow past this. */
const MAX_DELAY_MS = 2 ** 31 - 1;

export class Run implements Scope, Receiver {
  readonly session: Session;
  readonly context: unknown;
  readonly bodies = new Bodies();
  readonly toolErrors = new Map<string, unknown>();
  trace: RunTrace | undefined;

  readonly #agent: Traced;
  readonly #options: RunOptions;
  readonly #transport: Transport;
  readonly #outbox: Outbox;
  readonly #invocations = new Map<number, Invocation>();
  #exchange: Exchange | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #timerDeadline = Infinity;
  /** Set while the machine is this run's to poll. */
  #finish: ((outcome: Outcome | undefined, problem?: string | null) => void) | undefined;
  #isPolling = false;
  #hasNewInput = false;
  #waitsForListener = false;
  /** Once cancelled, the run no longer waits for its listener. */
  #isUrgent = false;
  /** What the run will reject with. */
  #thrown: { reason: unknown } | undefined;
  #stopWaiting: (() => void) | undefined;

  constructor(
    readonly conversation: Conversation,
    transport: Transport,
    options: RunOptions,
    agent: Traced,
  ) {
    this.#agent = agent;
    this.session = sessionOf(conversation);
    this.context = options.context;
    this.#options = options;
    this.#transport = transport;
    this.#outbox = new Outbox(options.onEvent, (error) => {
      this.leave(error);
    });
  }

  async perform(setup: Setup, prompt: Content | undefined): Promise<ReturnedResult> {
    const { onEvent, checkpoint, signal, parent } = this.#options;
    const signals = [signal, parent?.signal].filter((it) => it !== undefined);
    for (const it of signals) it.throwIfAborted();
    const seed = (Math.random() * 2 ** 32) >>> 0;
    const said = prompt === undefined ? ([] as []) : encodeContent(prompt);
    this.trace = this.#agent.telemetry?.start(this.#agent, this.session, said);
    const listens = Boolean(onEvent ?? this.trace);
    try {
      machine.startRun(this.session.handle, setup.handle, listens, Boolean(checkpoint), seed, ...said);
    } catch (error) {
      this.trace?.end(undefined, error);
      throw error;
    }
    this.session.adopt(setup);
    this.session.onInput = this.#onInput;
    const onAbort = () => {
      this.leave(signals.find((it) => it.aborted)?.reason);
    };
    for (const it of signals) it.addEventListener("abort", onAbort);
    try {
      return await new Promise<ReturnedResult>((resolve) => {
        this.#finish = (outcome, problem) => {
          this.#finish = undefined;
          resolve(this.#conclude(outcome, problem));
        };
        this.#advance();
      });
    } finally {
      for (const it of signals) it.removeEventListener("abort", onAbort);
    }
  }

  /** Cancels the run, which will reject with `reason` once its tools have stopped. */
  leave(reason: unknown): void {
    this.#thrown ??= { reason };
    this.#stopWaiting?.();
    if (this.#finish) this.conversation.cancel();
  }

  readonly #onInput = (isUrgent: boolean): void => {
    this.#isUrgent ||= isUrgent;
    if (!this.#hasNewInput) queueMicrotask(this.#advance);
    this.#hasNewInput = true;
  };

  /** Polls until the machine waits or is done. */
  readonly #advance = (): void => {
    this.#poll(false);
  };

  #poll(isDue: boolean): void {
    if (this.#isPolling) return;
    this.#isPolling = true;
    try {
      while (this.#finish && (isDue || !this.#yieldToListener())) {
        this.#hasNewInput = false;
        const step = known(this.#announce(readBatch(machine.poll(this.session.handle, performance.now()))));
        this.#act(step);
        if (step.type === "wait") break;
      }
    } catch (error) {
      this.#thrown ??= { reason: error };
      this.#finish?.(undefined);
    } finally {
      this.#isPolling = false;
    }
  }

  /** Nothing new starts while the listener lags, so that one who leaves at an event is in time. */
  #yieldToListener(): boolean {
    const { busy } = this;
    if (!busy || this.#isUrgent) return false;
    // An input is no news while the listener lags, but a cancel must still get through.
    this.#hasNewInput = false;
    if (!this.#waitsForListener) {
      this.#waitsForListener = true;
      void busy.then(() => {
        this.#waitsForListener = false;
        this.#advance();
      });
    }
    return true;
  }

  get busy(): Promise<void> | undefined {
    return this.#outbox.busy;
  }

  take(batch: Batch): void {
    const step = this.#announce(batch);
    if (!step) return;
    this.#act(step);
    this.#advance();
  }

  #announce([events, step]: Batch): CoreStep | null {
    for (const event of events) this.trace?.observe(event);
    for (const event of events) this.#outbox.send(event);
    return step;
  }

  #act(step: CoreStep): void {
    switch (step.type) {
      case "send":
        this.#send(step);
        break;
      case "call":
      case "review":
        this.#invoke(step);
        break;
      case "checkpoint":
        void this.#save();
        break;
      case "abort":
        if (step.call === null) this.#exchange?.abort();
        else this.#invocations.get(step.call)?.abort();
        break;
      case "wait":
        this.#wakeAt(step.deadline ?? Infinity);
        break;
      case "done":
        this.#review(step);
    }
  }

  /** Ends the run, unless a check that only the schema's library can make sends the answer back. */
  #review(step: DoneStep): void {
    const outcome = readOutcome(this.session.handle, step);
    const { output: schema } = this.session.handlers;
    const finish = this.#finish;
    if (!schema || step.problem || outcome.text === null || this.#thrown) {
      finish?.(outcome, step.problem);
      return;
    }
    this.#finish = undefined;
    const accept = (output: unknown) => finish?.(Object.assign(outcome, { output }));
    new Promise((resolve, reject) => {
      // A signal does not wait for the library, which may hang.
      this.#stopWaiting = () => {
        resolve(null);
      };
      validate(schema, outcome.output, "the answer").then(resolve, reject);
    }).then(accept, (error: unknown) => {
      if (!(error instanceof InvalidValue)) this.#thrown ??= { reason: error };
      if (this.#thrown || !this.#sendBack(error, outcome)) {
        accept(null);
      } else {
        this.#finish = finish;
        this.#advance();
      }
    });
  }

  /** Says whether there was an answer to send back. */
  #sendBack(refusal: unknown, outcome: Outcome): boolean {
    try {
      machine.rejectOutput(this.session.handle, messageOf(refusal));
      return true;
    } catch (edited) {
      // A run that only compacts has none.
      if (outcome.output !== null) this.#thrown = { reason: edited };
      return false;
    }
  }

  #send(step: SendStep): void {
    // The host may have ended the attempt before this one by hand.
    this.#exchange?.abort();
    const exchange = (this.#exchange = new Exchange());
    const perform = () => exchange.perform(this.session.handle, step, this.#transport, this);
    void (this.trace?.request(perform) ?? perform()).then(() => {
      if (this.#exchange === exchange) this.#exchange = undefined;
      // Before the next poll, so that what the listener does about a reply is still in time.
      if (this.#finish && this.#options.onEvent) this.#announce(readBatch(machine.takeEvents(this.session.handle)));
      this.#advance();
    });
  }

  #invoke(step: CallStep): void {
    const invocation = new Invocation(this, step);
    // A review that an interrupt or the host has overtaken.
    this.#invocations.get(step.handle)?.abort();
    this.#invocations.set(step.handle, invocation);
    const perform = () => invocation.perform();
    void (this.trace?.call(step, perform) ?? perform()).then(() => {
      if (this.#invocations.get(step.handle) === invocation) this.#invocations.delete(step.handle);
      this.#advance();
    });
  }

  async #save(): Promise<void> {
    try {
      await this.#options.checkpoint?.(this.conversation);
      if (this.#finish) this.conversation.saved();
    } catch (error) {
      this.leave(error);
      if (this.#finish) this.conversation.setCheckpoints(false);
    }
  }

  /** A timer that is due too early is left alone: the poll that it brings sets the next. */
  #wakeAt(deadline: number): void {
    if (deadline >= this.#timerDeadline) return;
    clearTimeout(this.#timer);
    this.#timerDeadline = deadline;
    const wake = () => {
      this.#timerDeadline = Infinity;
      this.#poll(true);
    };
    this.#timer = setTimeout(wake, Math.min(Math.ceil(deadline - performance.now()), MAX_DELAY_MS));
  }

  /** Releases the conversation, and returns the result if the machine has given one. */
  #release(outcome: Outcome | undefined): RunResult | undefined {
    const { session, conversation, toolErrors } = this;
    clearTimeout(this.#timer);
    session.onInput = undefined;
    machine.endRun(session.handle);
    session.afterRun(outcome?.stop === "end_turn");
    this.#exchange?.abort();
    for (const invocation of this.#invocations.values()) invocation.abort();
    if (outcome) this.#options.parent?.conversation.charge(outcome.usage);
    return outcome && Object.assign(outcome, { conversation, toolErrors });
  }

  async #conclude(outcome: Outcome | undefined, problem?: string | null): Promise<ReturnedResult> {
    const result = this.#release(outcome);
    this.trace?.end(result, this.#thrown?.reason, Boolean(problem));
    if (result) this.#outbox.send({ type: "done", result });
    if (this.busy && !this.#thrown) {
      await new Promise<void>((resolve) => {
        this.#stopWaiting = resolve;
        void this.busy?.then(resolve);
      });
    }
    if (this.#thrown || !result) throw this.#thrown?.reason;
    if (problem) throw new Stopped(problem, result);
    return result as ReturnedResult;
  }
}
