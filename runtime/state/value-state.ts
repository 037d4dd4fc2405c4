import type { Key } from "../data/key.ts";
import { Collection } from "./collection.ts";
import type { EntryVisitor } from "./journal.ts";

/** One value for each key. A value is never null, and is not changed once it is stored. */
export class ValueState<Value> extends Collection<Value> {
  set(key: Key, value: Value): void {
    this.write(key, null, value);
  }

  delete(key: Key): void {
    this.write(key, null, null);
  }

  protected apply(slots: Map<Key, Value>, key: Key, _id: unknown, value: unknown): number {
    if (value === null) {
      return Number(slots.delete(key));
    }
    const before = slots.size;
    return Number(slots.set(key, value as Value).size === before);
  }

  protected describe(key: Key, value: Value, visit: EntryVisitor): void {
    visit(key, null, value);
  }
}
