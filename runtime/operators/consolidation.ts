// Reduces an epoch of a table's changes to at most one change for each key: first by version, then by key.
//
// When a join key changes, the old result and the new one come through different partitions in either order,
// so for a moment a key may have two rows. Only at the end of the epoch is that an error.

import { Batch, BatchWriter } from "../data/batch.ts";
import type { Coroutine, RowChange, Scheduler, Version, Weight } from "../data/change.ts";
import type { Bytes } from "../data/codec.ts";
import { excerpt } from "../data/json.ts";
import type { Key } from "../data/key.ts";
import { sameRow } from "../data/words/undecoded.ts";
import { decoded } from "../data/words/value.ts";
import { JobError } from "../failures/errors.ts";
import { Spool } from "../state/spool.ts";
import type { Store } from "../state/store.ts";
import type { ValueState } from "../state/value-state.ts";
import { EPOCH_HEAP_BYTES, EpochChanges } from "./epoch-changes.ts";
import { strayRetraction } from "./guard.ts";
import type { OperatorContext } from "./operator.ts";

/**
 * A row of the table and its version. The row may be encoded, and one from `peek` is valid only until the next
 * `peek`.
 */
type LiveRow = readonly [version: Version, row: unknown];

/** Yields each batch of consolidated changes, and `undefined` whenever the task should let other work run. */
type ConsolidatedBatches = Generator<Bytes | undefined>;

const DELIVERED = "rows";

/** How to find the key of a change that arrives without one. */
export interface ConsolidationKey {
  of(change: Batch): Key;
  describe(row: unknown): string;
}

/** Holds the rows that a table has delivered, and consolidates each epoch's changes against them. */
export class Consolidator {
  readonly #name: string;
  readonly #scheduler: Scheduler;
  readonly #describeKey: (row: unknown) => string;
  readonly #delivered: ValueState<LiveRow>;
  readonly #changes: EpochChanges;
  /** Inserts and updates, held back until the epoch's deletes have been emitted. */
  readonly #held: Spool;
  readonly #output = new BatchWriter();
  #retractsAll = false;

  /** An epoch's changes stay on the heap up to `heapBytes`. The rest go to disk. */
  constructor(
    { name, store, scheduler }: Pick<OperatorContext, "name" | "store" | "scheduler">,
    key?: ConsolidationKey,
    heapBytes = EPOCH_HEAP_BYTES,
  ) {
    const keyOf = (change: Batch): Key =>
      key === undefined || change.key !== undefined ? change.key : key.of(change);

    this.#name = name;
    this.#scheduler = scheduler;
    this.#describeKey = key?.describe ?? excerpt;
    this.#delivered = store.values(DELIVERED);
    this.#changes = new EpochChanges(store.storage, scheduler, keyOf, heapBytes);
    this.#held = new Spool(store.storage, heapBytes);
  }

  /** Retracts all that was delivered, so that the epoch's rows come out as the difference from it. */
  retractAll(): void {
    this.#retractsAll = true;
  }

  /** Copies the delivered rows that this partition `owns` from the store of an earlier generation. */
  *takeOver(earlier: Store, owns: (key: Key) => boolean): Coroutine {
    for (const [key, live] of earlier.values<LiveRow>(DELIVERED).entries()) {
      if (owns(key)) {
        this.#delivered.set(key, live);
      }
      if (this.#scheduler.shouldYield()) {
        yield;
      }
    }
  }

  /** Moves each delivered row to the key that it has under a new rule. */
  *rekey(keyOf: (row: unknown) => Key): Coroutine {
    for (const [earlier, live] of this.#delivered.entries()) {
      const key = keyOf(live[1]);
      if (!Object.is(key, earlier) && key !== earlier) {
        const other = this.#delivered.get(key);
        if (other !== undefined) {
          throw this.#duplicateKey(other[1], live[1]);
        }
        this.#delivered.delete(earlier);
        this.#delivered.set(key, live);
      }
      if (this.#scheduler.shouldYield()) {
        yield;
      }
    }
  }

  /** Takes a batch that came encoded. */
  add(batch: Batch): Coroutine {
    return this.#changes.add(batch);
  }

  /**
   * Ends the epoch. In the batches that it yields, each change's key is its operation, and its row is a
   * `RowChange`. Deletes come first, so that a unique value which moves between rows never exists twice.
   */
  *flush(): ConsolidatedBatches {
    if (this.#retractsAll) {
      yield* this.#retractDelivered();
    }

    const mayDelete = this.#changes.hasRetractions;
    for (const bytes of this.#applyAll(1)) {
      if (mayDelete && bytes !== undefined) {
        this.#held.push(bytes);
      } else {
        yield bytes;
      }
    }
    if (this.#changes.hasRetractions) {
      yield* this.#applyAll(-1);
    }
    for (const [bytes] of this.#held.take()) {
      yield bytes;
    }

    this.#changes.clear();
    this.#retractsAll = false;
  }

  *#retractDelivered(): ConsolidatedBatches {
    const retractions = new BatchWriter();
    for (const [key, [version, row]] of this.#delivered.entries()) {
      if (retractions.add(row, undefined, key, version, -1).isFull) {
        this.#changes.addFirst(Batch.from(retractions.take()));
        yield;
      }
    }
    this.#changes.addFirst(Batch.from(retractions.take()));
  }

  *#applyAll(weight: Weight): ConsolidatedBatches {
    const output = this.#output;
    const apply = (change: Batch, key: Key, retractions: number): boolean => {
      const consolidated = this.#apply(change, key, retractions);
      return consolidated !== undefined && output.add(consolidated, undefined, consolidated.op).isFull;
    };

    for (const _ of this.#changes.scan(weight, apply)) {
      yield output.isFull ? output.take() : undefined;
    }
    if (output.length > 0) {
      yield output.take();
    }
  }

  /**
   * `retractions` is how many retractions of this version found no insertion in the epoch. Each must retract a
   * delivered row.
   */
  #apply(change: Batch, key: Key, retractions: number): RowChange | undefined {
    const { version, weight } = change;
    const [deliveredVersion, before] = this.#delivered.peek(key) ?? [];
    if (retractions > Number(deliveredVersion === version)) {
      throw strayRetraction(this.#name, change.row());
    }
    if (deliveredVersion !== undefined && !this.#changes.match(key, deliveredVersion)) {
      throw this.#duplicateKey(decoded(before), change.row());
    }

    if (weight < 0) {
      this.#delivered.delete(key);
      return { op: "d", before, after: null };
    }

    const after = change.encoded();
    this.#delivered.set(key, [version, after]);
    if (deliveredVersion === undefined) {
      return { op: "c", before: null, after };
    }
    return sameRow(before, after) ? undefined : { op: "u", before, after };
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
