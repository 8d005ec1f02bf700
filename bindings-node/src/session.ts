import { isBytes } from "./content.js";
import { machine } from "./engine/machine.js";
import { asJsonText } from "./json.js";
import { encodeOptions, type Handlers, handlersOf, type Options, type Setup } from "./options.js";

/** Which build of the core is running. */
export const { backend } = machine;

const sessions = new FinalizationRegistry<number>((handle) => {
  machine.freeSession(handle);
});

/** Below this many bytes, the collector need not know what a conversation weighs. */
const LIGHT = 16 << 10;
/** From this many on, a snapshot costs more time than it is worth, and ballast soon brings the collector. */
const HEAVY = 512 << 10;

/**
 * Owns a conversation in Rust memory, which the garbage collector cannot see.
 *
 * Finalizers run late: after a full collection, and never between microtasks. Most conversations
 * are dropped after one run, so a first run that ends in an answer leaves only a snapshot on the
 * JavaScript heap, and any further use restores it. One that lives on carries ballast of its own
 * size, so that the collector comes in time.
 */
export class Session {
  handlers: Handlers;
  /** Tells the run under way, if any, that there has been an input. */
  onInput: ((isUrgent: boolean) => void) | undefined;
  #setup: Setup;
  #state: number | Uint8Array;
  #mayRest = true;
  #ballast: ArrayBuffer | undefined;

  private constructor(setup: Setup, handle: number) {
    this.#setup = setup;
    this.handlers = setup.handlers;
    this.#state = this.#own(handle);
  }

  static create(setup: Setup, messages?: string | readonly object[]): Session {
    if (messages === undefined) return new Session(setup, machine.create(setup.handle));
    return new Session(setup, machine.fromMessages(setup.handle, asJsonText(messages))).weigh();
  }

  static restore(setup: Setup, snapshot: Uint8Array): Session {
    if (!isBytes(snapshot)) throw new TypeError("a snapshot must be a Uint8Array");
    return new Session(setup, machine.restore(setup.handle, snapshot)).weigh();
  }

  get handle(): number {
    if (typeof this.#state === "number") return this.#state;
    const handle = this.#own(machine.restore(this.#setup.handle, this.#state));
    this.#state = handle;
    this.weigh();
    return handle;
  }

  #own(handle: number): number {
    sessions.register(this, handle, this);
    return handle;
  }

  snapshot(): Uint8Array {
    if (typeof this.#state !== "number") return new Uint8Array(this.#state);
    // The addon gives a `Buffer`, and both builds must give the same.
    const { buffer, byteOffset, length } = machine.snapshot(this.#state);
    return new Uint8Array(buffer, byteOffset, length);
  }

  configure(changes: Partial<Options>): void {
    machine.configure(this.handle, encodeOptions(changes));
    this.handlers = handlersOf(changes, this.handlers);
    // A snapshot holds no options.
    this.#mayRest = false;
  }

  /** As in the core, another agent's options replace this conversation's own. */
  adopt(setup: Setup): void {
    if (setup !== this.#setup) this.handlers = setup.handlers;
    this.#setup = setup;
  }

  afterRun(hasAnswer: boolean): void {
    const { handle } = this;
    if (hasAnswer && this.#mayRest && machine.bytesUsed(handle) < HEAVY) {
      this.#state = machine.snapshot(handle);
      this.#ballast = undefined;
      sessions.unregister(this);
      machine.freeSession(handle);
    } else {
      this.weigh();
    }
    this.#mayRest = false;
  }

  weigh(): this {
    const bytes = machine.bytesUsed(this.handle);
    if (bytes > Math.max(LIGHT, 2 * (this.#ballast?.byteLength ?? 0))) this.#ballast = new ArrayBuffer(bytes);
    return this;
  }
}
