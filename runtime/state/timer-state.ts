import type { Key } from "../data/key.ts";
import { Collection, type CollectionRecord } from "./collection.ts";
import type { Storage } from "./files/storage.ts";
import { BY_TIME } from "./order.ts";

/** A timer: a time, and the key to look at when it has come. */
export type Timer = [time: number, key: Key];

/** An operator's timers, in order of time across all keys. A key has at most one timer for each time. */
export class TimerState extends Collection {
  constructor(storage: Storage, stored?: CollectionRecord) {
    super(storage, BY_TIME, stored);
  }

  add(time: number, key: Key): void {
    if (this.shard.find(key, time) === undefined) {
      this.shard.set(key, time, true, true);
    }
  }

  /**
   * Sets the timers that follow from an operator's other state, unless there are timers already. That is for state that
   * was stored without them: by formats 1 to 3, or under earlier rules.
   */
  derive(timers: Iterable<Timer>): void {
    for (const [time, key] of this.size === 0 ? timers : []) {
      this.add(time, key);
    }
  }

  delete(time: number, key: Key): void {
    this.shard.delete(key, time);
  }

  /** The earliest time. */
  next(): number | undefined {
    return this.#first()?.[0];
  }

  /** Removes and gives the timers at or before `time`, earliest first, including those set meanwhile. */
  *take(time: number): Generator<Timer> {
    for (let timer = this.#first(); timer !== undefined && timer[0] <= time; timer = this.#first()) {
      this.delete(...timer);
      yield timer;
    }
  }

  #first(): Timer | undefined {
    const cursor = this.borrowCursor();
    cursor.seekAll();
    const timer: Timer | undefined = cursor.next() ? [cursor.row.id as number, cursor.row.key] : undefined;
    this.returnCursor(cursor);
    return timer;
  }
}
