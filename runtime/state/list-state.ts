import type { Key } from "../data/key.ts";
import { Collection } from "./collection.ts";
import type { EntryVisitor } from "./journal.ts";

/** A list for each key, which grows at its end or is cleared whole. */
export class ListState<Value> extends Collection<readonly Value[]> {
  append(key: Key, value: Value): void {
    this.write(key, null, value);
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
