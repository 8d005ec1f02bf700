import type { AgentEvent } from "./types.js";

export type Listener<Output = unknown> = (event: AgentEvent<Output>) => unknown;

const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as Partial<PromiseLike<unknown>> | null | undefined)?.then === "function";

/** Hands events to a listener in order. If it returns a promise, the next event waits for that. */
export class Outbox {
  /** Resolves when the listener has caught up; absent if it has. It never rejects. */
  busy: Promise<void> | undefined;
  #listener: Listener | undefined;
  readonly #onError: (error: unknown) => void;
  #backlog: AgentEvent[] = [];

  constructor(listener: Listener | undefined, onError: (error: unknown) => void) {
    this.#listener = listener;
    this.#onError = onError;
  }

  send(event: AgentEvent): void {
    if (this.busy) {
      this.#backlog.push(event);
      return;
    }
    try {
      const returned = this.#listener?.(event);
      if (isThenable(returned)) this.busy = this.#catchUp(returned);
    } catch (error) {
      this.#giveUp(error);
    }
  }

  async #catchUp(first: PromiseLike<unknown>): Promise<void> {
    try {
      await first;
      while (this.#backlog.length > 0) {
        for (const event of this.#backlog.splice(0)) await this.#listener?.(event);
      }
    } catch (error) {
      this.#giveUp(error);
    }
    this.busy = undefined;
  }

  #giveUp(error: unknown): void {
    this.#listener = undefined;
    this.#backlog = [];
    this.#onError(error);
  }
}
