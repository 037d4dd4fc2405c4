import type { Bytes } from "../data/codec.ts";
import { PagedMap } from "./paged/paged-map.ts";
import type { PagePool } from "./paged/pool.ts";

/** An encoded batch, and a number of the caller's. */
export type Spooled = readonly [bytes: Bytes, note: number];

/** A queue of encoded batches. It spills to disk, and is never committed. */
export class Spool {
  readonly #heapBytes: number;
  /** The oldest. */
  readonly #onHeap: Spooled[] = [];
  readonly #inPages: PagedMap<null, number, Spooled>;
  #bytesOnHeap = 0;
  #pushed = 0;

  /** The first `heapBytes` are kept as they are given, so those batches must not be transferred meanwhile. */
  constructor(pages: PagePool, heapBytes = 0) {
    this.#heapBytes = heapBytes;
    this.#inPages = new PagedMap(pages);
  }

  get bytes(): number {
    return this.#bytesOnHeap + this.#inPages.bytes;
  }

  push(bytes: Bytes, note = 0): void {
    if (this.#inPages.size === 0 && this.#bytesOnHeap + bytes.length <= this.#heapBytes) {
      this.#onHeap.push([bytes, note]);
      this.#bytesOnHeap += bytes.length;
    } else {
      this.#inPages.set(null, this.#pushed++, [bytes, note]);
    }
  }

  /** All that it holds, oldest first. */
  *read(): Generator<Spooled> {
    yield* this.#onHeap;
    for (const { value } of this.#inPages.of(null)) {
      yield value;
    }
  }

  /** Like `read`, and removes what it gives. It must be read to its end. */
  *take(): Generator<Spooled> {
    this.#bytesOnHeap = 0;
    yield* this.#onHeap.splice(0);
    for (const { id, value } of this.#inPages.of(null)) {
      this.#inPages.delete(null, id);
      yield value;
    }
  }

  clear(): void {
    this.#onHeap.length = 0;
    this.#bytesOnHeap = 0;
    this.#inPages.clear();
  }
}
