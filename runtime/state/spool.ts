import type { Bytes } from "../data/codec.ts";
import { PagedMap } from "./paged/paged-map.ts";
import type { PagePool } from "./paged/pool.ts";

/** A queue of encoded batches, each with a number of the caller's. It spills to disk, and is never committed. */
export class Spool {
  readonly #items: PagedMap<null, number, readonly [bytes: Bytes, note: number]>;
  #pushed = 0;

  constructor(pages: PagePool) {
    this.#items = new PagedMap(pages);
  }

  get bytes(): number {
    return this.#items.bytes;
  }

  push(bytes: Bytes, note = 0): void {
    this.#items.set(null, this.#pushed++, [bytes, note]);
  }

  /** All that it holds, oldest first. */
  *read(): Generator<readonly [bytes: Bytes, note: number]> {
    for (const { value } of this.#items.of(null)) {
      yield value;
    }
  }

  /** Like `read`, and removes what it gives. */
  *take(): Generator<readonly [bytes: Bytes, note: number]> {
    for (const { id, value } of this.#items.of(null)) {
      this.#items.delete(null, id);
      yield value;
    }
  }

  clear(): void {
    this.#items.clear();
  }
}
