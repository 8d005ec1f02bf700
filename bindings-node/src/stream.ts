import type { Listener } from "./outbox.js";
import type { AgentEvent } from "./types.js";

/** Starts a run that stops when `signal` is aborted. */
type Start<Output> = (listener: Listener<Output>, signal: AbortSignal) => Promise<unknown>;

export type EventStream<Output = unknown> = AsyncGenerator<AgentEvent<Output>, void, undefined>;

/** A run's events. The run starts at the first `next`, and goes at its reader's pace. */
export function eventStream<Output>(start: Start<Output>): EventStream<Output> {
  const closing = new AbortController();
  const events = generate(start, closing);
  const close = events.return.bind(events);
  // A generator's own `return` would wait behind a `next` that waits for the network.
  events.return = (value) => {
    closing.abort();
    return close(value);
  };
  return events;
}

async function* generate<Output>(start: Start<Output>, closing: AbortController): EventStream<Output> {
  const offers: { event: AgentEvent<Output>; onTaken: () => void }[] = [];
  const run = { hasEnded: false, wake: (): void => undefined };
  const offer: Listener<Output> = (event) =>
    new Promise<void>((onTaken) => {
      offers.push({ event, onTaken });
      run.wake();
    });
  const result = start(offer, closing.signal);
  const onEnd = () => {
    run.hasEnded = true;
    run.wake();
  };
  const ended = result.then(onEnd, onEnd);
  try {
    while (!closing.signal.aborted) {
      const next = offers.shift();
      if (next) {
        yield next.event;
        next.onTaken();
      } else if (run.hasEnded) {
        await result;
        return;
      } else {
        await new Promise<void>((wake) => (run.wake = wake));
      }
    }
  } finally {
    if (!run.hasEnded) closing.abort();
    await ended;
  }
}
