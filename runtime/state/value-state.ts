import type { Key } from "../data/key.ts";
import { Collection } from "./collection.ts";

/** One value for each key. */
export class ValueState<Value> extends Collection<undefined, Value> {
  get(key: Key): Value | undefined {
    return this.map.get(key, undefined);
  }

  /** Like `get`. The rows in a value that is an array stay encoded, and are valid until any state's next `peek`. */
  peek(key: Key): Value | undefined {
    return this.map.peek(key, undefined);
  }

  set(key: Key, value: Value): void {
    this.write(key, null, value);
  }

  delete(key: Key): void {
    this.write(key, null, null);
  }

  /** Every key with its value. Keys may be changed or deleted meanwhile. */
  *entries(): Generator<[Key, Value]> {
    for (const { key, value } of this.map.entries()) {
      yield [key, value];
    }
  }
}
