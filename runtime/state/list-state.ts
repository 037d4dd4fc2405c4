import type { Batch } from "../data/batch.ts";
import type { Key } from "../data/key.ts";
import { Collection } from "./collection.ts";
import type { EntryVisitor } from "./journal.ts";

/** Smaller batches are better gathered into one blob. */
const LARGE_BATCH = 256;

/** A list for each key, which grows at its end or is cleared whole. */
export class ListState<Value> extends Collection<readonly Value[]> {
  append(key: Key, value: Value): void {
    this.write(key, null, value);
  }

  /** Appends each row to its key's list. A large batch is stored in the encoding that it came in. */
  appendAll(batch: Batch): void {
    if (batch.bytes !== undefined && batch.rows.length >= LARGE_BATCH) {
      this.writeBatch(batch, batch.bytes);
      return;
    }
    for (const [index, row] of batch.rows.entries()) {
      this.write(batch.keys[index] as Key, null, row);
    }
  }

  clear(key: Key): void {
    this.write(key, null, null);
  }

  protected apply(slots: Map<Key, Value[]>, key: Key, _id: unknown, value: unknown): number {
    const list = slots.get(key);
    if (value === null) {
      slots.delete(key);
      return list?.length ?? 0;
    }

    if (list === undefined) {
      slots.set(key, [value as Value]);
    } else {
      list.push(value as Value);
    }
    return 0;
  }

  protected describe(key: Key, list: readonly Value[], visit: EntryVisitor): void {
    for (const value of list) {
      visit(key, null, value);
    }
  }
}
