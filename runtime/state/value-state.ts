import type { Key } from "../data/key.ts";
import type { Encoded } from "../data/words/value.ts";
import { Collection, type CollectionRecord } from "./collection.ts";
import type { Storage } from "./files/storage.ts";
import { BY_KEY } from "./order.ts";

/** One value for each key. */
export class ValueState<Value> extends Collection {
  constructor(storage: Storage, stored?: CollectionRecord) {
    super(storage, BY_KEY, stored);
  }

  get(key: Key | Encoded): Value | undefined {
    return this.shard.find(key, undefined)?.value() as Value | undefined;
  }

  /** Like `get`. The rows in a value that is an array stay encoded, and are valid until this collection's next read. */
  peek(key: Key | Encoded): Value | undefined {
    return this.shard.find(key, undefined)?.items() as Value | undefined;
  }

  set(key: Key | Encoded, value: Value): void {
    this.shard.set(key, undefined, value, false);
  }

  /** Like `set`, for a key that is known to have no value. It spares the search for one. */
  add(key: Key | Encoded, value: Value): void {
    this.shard.set(key, undefined, value, true);
  }

  delete(key: Key | Encoded): void {
    this.shard.delete(key, undefined);
  }

  /** Like `entries`, and much quicker, in about the order of their writing. Nothing may be changed meanwhile. */
  *scan(): Generator<[Key, Value]> {
    for (const row of this.shard.scan()) {
      yield [row.key, row.value() as Value];
    }
  }

  /** Every key with its value, in no useful order. Keys may be changed or deleted meanwhile. */
  *entries(): Generator<[Key, Value]> {
    for (const row of this.rows()) {
      yield [row.key, row.value() as Value];
    }
  }
}
