import type { Version } from "../data/change.ts";
import type { Key } from "../data/key.ts";
import type { Encoded } from "../data/words/value.ts";
import { Collection, type CollectionRecord } from "./collection.ts";
import { Cursor } from "./cursor.ts";
import type { Storage } from "./files/storage.ts";
import { BY_ID, BY_MOMENT, type Moment } from "./order.ts";
import type { StoredRow } from "./stored-row.ts";
import type { Timer } from "./timer-state.ts";

/** One entry of a collection that has a map for each key. */
export interface Entry<Id, Value> {
  readonly key: Key;
  readonly id: Id;
  readonly value: Value;
}

/**
 * A map for each key. A change costs the same however much the key holds, and one key may hold more than fits
 * in memory. Entries may be changed or deleted while they are being listed.
 */
abstract class NestedState<Id extends Key | Moment, Value> extends Collection {
  get(key: Key | Encoded, id: Id | Encoded): Value | undefined {
    return this.shard.find(key, id)?.value() as Value | undefined;
  }

  /** Like `get`, without decoding. The result is valid until this collection's next read. */
  peek(key: Key, id: Id): Encoded | undefined {
    return this.shard.find(key, id)?.encoded();
  }

  set(key: Key | Encoded, id: Id | Encoded, value: Value): void {
    this.shard.set(key, id, value, false);
  }

  /** Like `set`, for an entry that is known to be absent. It spares the search for one. */
  add(key: Key | Encoded, id: Id | Encoded, value: Value): void {
    this.shard.set(key, id, value, true);
  }

  /** Says whether there was such an entry. */
  delete(key: Key | Encoded, id: Id | Encoded): boolean {
    return this.shard.delete(key, id);
  }

  /** The number of entries that `key` has, counted no further than `most`. */
  count(key: Key | Encoded, most: number): number {
    return this.countOf(key, most);
  }

  /** The entries of one key. */
  of(key: Key): Generator<Entry<Id, Value>> {
    return this.decoded(this.rowsOf(key));
  }

  /** The entries of all keys. */
  entries(): Generator<Entry<Id, Value>> {
    return this.decoded(this.rows());
  }

  /** A cursor for an operator to keep. It is quicker than `of`, and decodes only what it is asked for. */
  cursor(): Cursor {
    return new Cursor(this.shard);
  }

  protected *decoded(rows: Iterable<StoredRow>): Generator<Entry<Id, Value>> {
    for (const row of rows) {
      yield { key: row.key, id: row.id as Id, value: row.value() as Value };
    }
  }
}

/** Each key's values by row version, or by another id. Small integers are listed first, and in order. */
export class MapState<Value, Id extends Key = Version> extends NestedState<Id, Value> {
  constructor(storage: Storage, stored?: CollectionRecord) {
    super(storage, BY_ID, stored);
  }
}

/** Each key's values in order of time, which may be infinite. */
export class TimelineState<Value> extends NestedState<Moment, Value> {
  constructor(storage: Storage, stored?: CollectionRecord) {
    super(storage, BY_MOMENT, stored);
  }

  /** A timer `delay` after each entry. */
  *timers(delay = 0): Generator<Timer> {
    for (const row of this.rows()) {
      yield [(row.id as Moment)[0] + delay, row.key];
    }
  }

  /** The entries with a time from `from` to `to`, both included. */
  *between(key: Key, from: number, to: number): Generator<Entry<Moment, Value>> {
    for (const row of this.rowsOf(key, [from, Number.NEGATIVE_INFINITY])) {
      const id = row.id as Moment;
      if (id[0] > to) {
        return;
      }
      yield { key, id, value: row.value() as Value };
    }
  }
}
