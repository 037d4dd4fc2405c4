import type { Batch } from "../../data/batch.ts";
import type { Key } from "../../data/key.ts";
import type { Storage } from "../../state/files/storage.ts";
import { ListState } from "../../state/list-state.ts";

/** A side up to this size is looked up on the heap, which is twice as quick. See `bun run bench tumbling-join`. */
const MOST_HEAP_BYTES = 8 * 1024 * 1024;

/** One side's items by key. They must not be changed. */
export interface WindowLookup {
  get(key: Key): readonly unknown[] | undefined;
  entries(): Iterable<[Key, readonly unknown[]]>;
}

/** The items of one side of a window that is firing, which lie in one or more slices. */
export class WindowSide implements Disposable {
  readonly #slices: readonly ListState<unknown>[];
  readonly #storage: Storage;
  #merged: ListState<unknown> | undefined;

  constructor(slices: readonly ListState<unknown>[], storage: Storage) {
    this.#slices = slices.filter((slice) => slice.size > 0);
    this.#storage = storage;
  }

  get size(): number {
    return this.#slices.reduce((sum, slice) => sum + slice.size, 0);
  }

  /** The items by key. The first call sorts them, which `batches` avoids. */
  get lists(): Pick<ListState<unknown>, "get" | "has" | "entries"> {
    if (this.#slices.length === 1) {
      return this.#slices[0] as ListState<unknown>;
    }
    this.#merged ??= this.#merge();
    return this.#merged;
  }

  /** The items by key, for many lookups. A key's items are in no order. With `isEncoded`, they may stay encoded. */
  lookup(isEncoded: boolean): WindowLookup {
    if (this.#slices.reduce((sum, slice) => sum + slice.bytes, 0) > MOST_HEAP_BYTES) {
      return this.lists;
    }

    const lists = new Map<Key, unknown[]>();
    for (const batch of this.batches()) {
      while (batch.next()) {
        const { key } = batch;
        const item = isEncoded ? batch.encoded() : batch.row();
        const list = lists.get(key);
        if (list === undefined) {
          lists.set(key, [item]);
        } else {
          list.push(item);
        }
      }
    }
    return lists;
  }

  /** The items in no order. */
  *batches(): Generator<Batch> {
    for (const slice of this.#slices) {
      yield* slice.batches();
    }
  }

  [Symbol.dispose](): void {
    this.#merged?.release();
  }

  #merge(): ListState<unknown> {
    const merged = new ListState(this.#storage);
    for (const slice of this.#slices) {
      for (const { key, value } of slice.items()) {
        merged.append(key, value);
      }
    }
    return merged;
  }
}
