/** Below this, a request body is the transport's to keep. */
const LENT_FROM = 128 << 10;

type Bytes = Uint8Array<ArrayBuffer>;

/** In Node a body is a `Buffer`, so that a transport can read it with `JSON.parse` or `String`. */
const hasBuffer = typeof Buffer === "function";

/**
 * Memory for the request bodies of one run.
 *
 * Each request holds the whole history, so in a long run fresh memory for each would cost more than
 * all the rest. A large body is therefore lent: once its response has ended, its memory serves the next.
 */
export class Bodies {
  #spare: ArrayBuffer | undefined;

  take(length: number): Bytes {
    if (length < LENT_FROM) return hasBuffer ? Buffer.allocUnsafe(length) : new Uint8Array(length);
    // The transfer empties the earlier body, so whoever has kept it cannot read another's bytes as its own.
    const memory =
      this.#spare && this.#spare.byteLength >= length
        ? structuredClone(this.#spare, { transfer: [this.#spare] })
        : new ArrayBuffer(2 * length);
    this.#spare = undefined;
    return hasBuffer ? Buffer.from(memory, 0, length) : new Uint8Array(memory, 0, length);
  }

  /** Only for a body that the server has read to its end. */
  giveBack(body: Bytes): void {
    if (body.length >= LENT_FROM) this.#spare = body.buffer;
  }
}
