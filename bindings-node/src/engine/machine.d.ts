/** The functions of `rust/machine.rs`. The build writes the module that loads them. */

type Handle = number;
/** Text, or else parts; see `rust/content.rs`. */
type Body = [text: string, parts: Uint8Array | undefined];
type Output = [status: number, ...Body];

export const machine: {
  readonly backend: "native" | "wasm";

  setup(options: string): Handle;
  setEndpoint(setup: Handle, baseUrl: string | undefined, apiKey: string | undefined, environment: string): void;
  freeSetup(setup: Handle): void;

  create(setup: Handle): Handle;
  restore(setup: Handle, snapshot: Uint8Array): Handle;
  fromMessages(setup: Handle, messages: string): Handle;
  freeSession(session: Handle): void;
  snapshot(session: Handle): Uint8Array;
  messages(session: Handle): string;
  pending(session: Handle): string;
  counts(session: Handle): string;
  maxTokens(session: Handle): number;
  requestUsage(session: Handle, skip: number): string;
  bytesUsed(session: Handle): number;

  say(session: Handle, interrupt: boolean, ...body: Body): number;
  cancel(session: Handle): void;
  resume(session: Handle): void;
  configure(session: Handle, changes: string): void;
  charge(session: Handle, input: number, output: number, cacheRead: number, cacheWrite: number, cost?: number): void;
  trim(session: Handle, keep: number, summary?: string): boolean;
  compact(session: Handle, instructions: string): void;
  rewind(session: Handle, mark: number): string;
  replaceResult(session: Handle, id: string, ...output: Output): void;

  poll(session: Handle, nowMs: number): string;
  takeEvents(session: Handle): string;
  setCheckpoints(session: Handle, on: boolean): void;
  saved(session: Handle): void;
  seed(session: Handle, seed: number): void;
  startRun(
    session: Handle,
    setup: Handle,
    events: boolean,
    checkpoints: boolean,
    seed: number,
    ...prompt: Body | []
  ): void;
  rejectOutput(session: Handle, reason: string): void;
  endRun(session: Handle): void;

  writeRequest(session: Handle, attempt: number, body: Uint8Array): boolean;
  begin(session: Handle, attempt: number, status: number, headers: string): void;
  feed(session: Handle, attempt: number, bytes: Uint8Array): boolean;
  receive(session: Handle, attempt: number, bytes: Uint8Array, nowMs: number): string | null | undefined;
  feedEvent(session: Handle, attempt: number, event: string): void;
  end(session: Handle, attempt: number): void;
  fail(session: Handle, attempt: number, reason: string): void;

  findCall(session: Handle, id: string): number;
  input(session: Handle, call: number): string;
  answer(session: Handle, call: number, ...output: Output): void;
  report(session: Handle, call: number, ...output: Output): void;
  defer(session: Handle, call: number): void;
  aborted(session: Handle, call: number): void;
  approve(session: Handle, call: number): void;
  hold(session: Handle, call: number): void;
  deny(session: Handle, call: number, reason: string): void;
  recover(session: Handle): void;
};
