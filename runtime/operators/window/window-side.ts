import type { Batch } from "../../data/batch.ts";
import type { Storage } from "../../state/files/storage.ts";
import { ListState } from "../../state/list-state.ts";

/** The items of one side of a window that is firing, which lie in one or more slices. */
export class WindowSide implements Disposable {
  readonly #slices: readonly ListState<unknown>[];
  readonly #storage: Storage;
  readonly #copies: ListState<unknown>[] = [];
  #merged: ListState<unknown> | undefined;

  constructor(slices: readonly ListState<unknown>[], storage: Storage) {
    this.#slices = slices.filter((slice) => slice.size > 0);
    this.#storage = storage;
  }

  get size(): number {
    return this.#slices.reduce((sum, slice) => sum + slice.size, 0);
  }

  /** The items by key. The first call sorts them, which `batches` avoids. */
  get lists(): ListState<unknown> {
    if (this.#slices.length === 1) {
      return this.#slices[0] as ListState<unknown>;
    }
    this.#merged ??= this.#merge();
    return this.#merged;
  }

  /** The items by key, with each key's in no order. It is a compact copy, and so quicker than `lists` for many searches. */
  index(): ListState<unknown> {
    const index = new ListState(this.#storage);
    this.#copies.push(index);
    for (const batch of this.batches()) {
      while (batch.next()) {
        index.append(batch.key, batch.encoded());
      }
    }
    return index;
  }

  /** The items in no order. */
  *batches(): Generator<Batch> {
    for (const slice of this.#slices) {
      yield* slice.batches();
    }
  }

  [Symbol.dispose](): void {
    for (const copy of this.#copies) {
      copy.release();
    }
  }

  #merge(): ListState<unknown> {
    const merged = new ListState(this.#storage);
    this.#copies.push(merged);
    for (const slice of this.#slices) {
      for (const { key, value } of slice.items()) {
        merged.append(key, value);
      }
    }
    return merged;
  }
}
