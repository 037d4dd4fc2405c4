// Reduces an epoch of a table's changes to at most one change for each key: first by version, then by key.
//
// When a join key changes, the old result and the new one come through different partitions in either order,
// so for a moment a key may have two rows. Only at the end of the epoch is that an error.

import type { Batch } from "../data/batch.ts";
import type { Pace, RowChange, Version, Weight, Work } from "../data/change.ts";
import { excerpt } from "../data/json.ts";
import type { Key } from "../data/key.ts";
import { sameValue } from "../data/row.ts";
import { decoded } from "../data/words/value.ts";
import { JobError } from "../errors.ts";
import { MapState } from "../state/map-state.ts";
import { ValueState } from "../state/value-state.ts";
import { strayRetraction } from "./guard.ts";
import type { OperatorContext } from "./operator.ts";

/** The row may be encoded. */
type Live = readonly [version: Version, row: unknown];

/** What an epoch has done to one key: the delivered row that it retracted, then the rows that it added. */
type Pending = [retracted: Live | null, ...added: Live[]];

/** Once an epoch's input is larger than this, what is pending moves from the heap into pages. */
const MOST_RECENT_BYTES = 5 * 1024 * 1024;
const MOST_ADDED = 8;

/** The rows that a table has delivered, and the changes to them in the current epoch. */
export class Netting {
  readonly #name: string;
  readonly #pace: Pace;
  readonly #delivered: ValueState<Live>;
  readonly #describeKey: (row: unknown) => string;
  /** A key's entry here outdates the one in `#earlier`. */
  readonly #recent = new Map<Key, Pending>();
  readonly #earlier: ValueState<Pending>;
  /** The further rows of keys that have `MOST_ADDED`. If the key is not unique, those may be all rows. */
  readonly #surplus: MapState<Live>;
  #recentBytes = 0;
  #hasRetractions = false;
  #retractsAll = false;

  constructor(context: Pick<OperatorContext, "name" | "store" | "pace">, describeKey = excerpt) {
    this.#name = context.name;
    this.#pace = context.pace;
    this.#delivered = context.store.values("rows");
    this.#earlier = new ValueState(context.store.pages);
    this.#surplus = new MapState(context.store.pages);
    this.#describeKey = describeKey;
  }

  /** Retracts all that was delivered, so that the epoch's rows come out as the difference from it. */
  retractAll(): void {
    this.#retractsAll = true;
  }

  /** Takes a batch, with the function that gives the key of its current change. */
  add(batch: Batch, keyOf: () => Key): void {
    while (batch.next()) {
      this.#addOne(keyOf(), [batch.version, batch.encoded()], batch.weight);
    }

    this.#recentBytes += batch.bytes?.length ?? 0;
    if (this.#recentBytes > MOST_RECENT_BYTES) {
      this.#spill();
    }
  }

  /**
   * Ends the epoch. Deletes come first, so that a value which moves between rows never exists twice.
   * A change's `after` may be encoded.
   */
  *flush(emit: (change: RowChange) => void): Work {
    if (this.#earlier.size > 0) {
      this.#spill();
    }
    const pending = this.#earlier.size > 0 ? this.#earlier : this.#recent;

    for (const [key, live] of this.#retractsAll ? this.#delivered.entries() : []) {
      if (pending.get(key) === undefined) {
        this.#settle(key, [live], emit);
      }
      if (this.#pace.due()) {
        yield;
      }
    }

    for (const deleting of this.#hasRetractions ? [true, false] : [false]) {
      for (const [key, changes] of pending.entries()) {
        if ((changes.length === 1) === deleting) {
          this.#settle(key, changes, emit);
        }
        if (this.#pace.due()) {
          yield;
        }
      }
    }

    this.#recent.clear();
    this.#earlier.release();
    this.#recentBytes = 0;
    this.#hasRetractions = false;
    this.#retractsAll = false;
  }

  #addOne(key: Key, live: Live, weight: Weight): void {
    let pending = this.#recent.get(key);
    if (pending === undefined) {
      pending = this.#earlier.get(key) ?? [null];
      this.#recent.set(key, pending);
    }
    if (weight > 0) {
      if (pending.length <= MOST_ADDED) {
        pending.push(live);
      } else {
        this.#surplus.set(key, live[0], live);
      }
      return;
    }

    this.#hasRetractions = true;
    if (pending.length > MOST_ADDED && this.#surplus.delete(key, live[0])) {
      return;
    }

    const position = pending.findLastIndex((other) => other?.[0] === live[0]);
    if (position > 0) {
      pending.splice(position, 1);
      this.#refill(key, pending);
    } else if (pending[0] === null && !this.#retractsAll) {
      pending[0] = live;
    } else {
      throw strayRetraction(this.#name, decoded(live[1]));
    }
  }

  #refill(key: Key, pending: Pending): void {
    const next = this.#surplus.next(key);
    if (next !== undefined) {
      this.#surplus.delete(key, next.id);
      pending.push(next.value);
    }
  }

  #spill(): void {
    for (const [key, pending] of this.#recent) {
      this.#earlier.set(key, pending);
    }
    this.#recent.clear();
    this.#recentBytes = 0;
  }

  #settle(key: Key, pending: Pending, emit: (change: RowChange) => void): void {
    const retracted = pending[0];
    const after = pending[1];
    const before = this.#delivered.get(key);
    if (retracted !== null && retracted[0] !== before?.[0]) {
      throw strayRetraction(this.#name, decoded(retracted[1]));
    }

    const kept = retracted === null && !this.#retractsAll ? before : undefined;
    if (after === undefined) {
      if (before !== undefined && kept === undefined) {
        this.#delivered.delete(key);
        emit({ op: "d", before: before[1], after: null });
      }
      return;
    }

    const duplicate = kept ?? pending[2];
    if (duplicate !== undefined) {
      throw this.#duplicateKey(decoded(duplicate[1]), decoded(after[1]));
    }
    this.#delivered.set(key, after);
    if (before === undefined) {
      emit({ op: "c", before: null, after: after[1] });
    } else if (!sameValue(before[1], decoded(after[1]))) {
      emit({ op: "u", before: before[1], after: after[1] });
    }
  }

  #duplicateKey(first: unknown, second: unknown): JobError {
    return new JobError(
      "fatal",
      `${this.#name}: two rows have the key ${this.#describeKey(first)}: ${excerpt(first)} and ${excerpt(second)}. ` +
        "Give the sink a key that is unique in the result, or correct the rows at the source, then start " +
        "with --rebuild.",
    );
  }
}
