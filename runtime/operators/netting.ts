// Reduces an epoch of a table's changes to at most one change for each key: first by version, then by key.
//
// When a join key changes, the old result and the new one come through different partitions in either order,
// so for a moment a key may have two rows. So the epoch's input waits for its end, and only its retractions are
// indexed. Each is then used up by what it retracts: an earlier insertion of the epoch, or else a delivered row.

import { Batch, BatchWriter } from "../data/batch.ts";
import type { Pace, RowChange, Version, Weight } from "../data/change.ts";
import type { Bytes } from "../data/codec.ts";
import { excerpt } from "../data/json.ts";
import type { Key } from "../data/key.ts";
import { sameRow } from "../data/words/undecoded.ts";
import { decoded } from "../data/words/value.ts";
import { JobError } from "../errors.ts";
import { MapState } from "../state/map-state.ts";
import { Spool, type Spooled } from "../state/spool.ts";
import type { ValueState } from "../state/value-state.ts";
import { strayRetraction } from "./guard.ts";
import type { OperatorContext } from "./operator.ts";

/** The row may be encoded. */
type Live = readonly [version: Version, row: unknown];

/** A version's retractions that are not used up, and the place of the last in the epoch's input. */
type Retractions = readonly [count: number, last: number];

/** A batch of netted changes, or nothing where it is time to yield. */
type Netted = Generator<Bytes | undefined>;

/** A usual epoch's batches wait on the heap, which spares copying them into pages and out again. */
const HEAP_BYTES = 5 * 1024 * 1024;

/** How a table's changes are told apart. */
export interface NettingKey {
  /** The key of the current change, if it came without one. */
  of(change: Batch): Key;
  describe(row: unknown): string;
}

/** The rows that a table has delivered, and the changes to them in the current epoch. */
export class Netting {
  readonly #name: string;
  readonly #pace: Pace;
  readonly #key: NettingKey;
  readonly #delivered: ValueState<Live>;
  /** Each batch with the place of its first change. */
  readonly #input: Spool;
  readonly #retracted: MapState<Retractions>;
  /** Output that waits for the deletes. */
  readonly #held: Spool;
  readonly #output = new BatchWriter();
  #changes = 0;
  #retractsAll = false;

  constructor({ name, store, pace }: Pick<OperatorContext, "name" | "store" | "pace">, key: NettingKey) {
    this.#name = name;
    this.#pace = pace;
    this.#key = key;
    this.#delivered = store.values("rows");
    this.#input = new Spool(store.pages, HEAP_BYTES);
    this.#retracted = new MapState(store.pages);
    this.#held = new Spool(store.pages, HEAP_BYTES);
  }

  /** Retracts all that was delivered, so that the epoch's rows come out as the difference from it. */
  retractAll(): void {
    this.#retractsAll = true;
  }

  /** Takes a batch that came encoded. */
  add(batch: Batch): void {
    this.#addAt(batch, this.#changes);
    this.#changes += batch.length;
  }

  /**
   * Ends the epoch. Each netted change has its operation as its key, and a `RowChange` as its row. Deletes come
   * first, so that a value which moves between rows never exists twice.
   */
  *flush(): Netted {
    if (this.#retractsAll) {
      yield* this.#retractDelivered();
    }

    const mayDelete = this.#retracted.size > 0;
    for (const bytes of this.#applyAll(1, mayDelete ? this.#input.read() : this.#input.take())) {
      if (mayDelete && bytes !== undefined) {
        this.#held.push(bytes);
      } else {
        yield bytes;
      }
    }
    if (this.#retracted.size > 0) {
      yield* this.#applyAll(-1, this.#input.take());
    }
    for (const [bytes] of this.#held.take()) {
      yield bytes;
    }

    this.#input.clear();
    this.#changes = 0;
    this.#retractsAll = false;
  }

  #addAt(batch: Batch, first: number): void {
    while (batch.nextOf(-1)) {
      const key = this.#keyOf(batch);
      const [count = 0, last = first] = this.#retracted.get(key, batch.version) ?? [];
      this.#retracted.set(key, batch.version, [count + 1, Math.max(last, first + batch.index)]);
    }
    this.#input.push(batch.bytes as Bytes, first);
  }

  /** These retractions count as having come before all else. */
  *#retractDelivered(): Netted {
    const retractions = new BatchWriter();
    const add = (): void => this.#addAt(Batch.from(retractions.take()), Number.NEGATIVE_INFINITY);

    for (const [key, [version, row]] of this.#delivered.entries()) {
      if (retractions.add(row, undefined, key, version, -1).isFull) {
        add();
        yield;
      }
    }
    add();
  }

  *#applyAll(weight: Weight, input: Iterable<Spooled>): Netted {
    for (const [bytes, first] of input) {
      const batch = Batch.from(bytes);
      while (batch.nextOf(weight)) {
        const change = weight > 0 ? this.#insert(batch, first + batch.index) : this.#delete(batch);
        if (change !== undefined && this.#output.add(change, undefined, change.op).isFull) {
          yield this.#output.take();
        } else if (this.#pace.due()) {
          yield;
        }
      }
    }
    if (this.#output.length > 0) {
      yield this.#output.take();
    }
  }

  #insert(change: Batch, place: number): RowChange | undefined {
    const key = this.#keyOf(change);
    const { version } = change;
    const own = this.#retracted.count(key, 1) > 0 ? this.#retracted.get(key, version) : undefined;
    if (own !== undefined && place < own[1]) {
      this.#useUp(key, version);
      return undefined;
    }

    const before = this.#delivered.peek(key);
    if (own !== undefined && (own[0] > 1 || before?.[0] !== version)) {
      throw strayRetraction(this.#name, change.row());
    }
    if (before !== undefined && !this.#useUp(key, before[0])) {
      throw this.#duplicateKey(decoded(before[1]), change.row());
    }

    const after = change.encoded();
    this.#delivered.set(key, [version, after]);
    if (before === undefined) {
      return { op: "c", before: null, after };
    }
    return sameRow(before[1], after) ? undefined : { op: "u", before: before[1], after };
  }

  /** A retraction that no insertion has used up. */
  #delete(change: Batch): RowChange | undefined {
    const key = this.#keyOf(change);
    const left = this.#retracted.get(key, change.version);
    if (left === undefined) {
      return undefined;
    }

    const before = this.#delivered.peek(key);
    if (left[0] > 1 || before?.[0] !== change.version) {
      throw strayRetraction(this.#name, change.row());
    }
    this.#useUp(key, change.version);
    this.#delivered.delete(key);
    return { op: "d", before: before[1], after: null };
  }

  /** Says whether there was a retraction of this version. */
  #useUp(key: Key, version: Version): boolean {
    const [count = 0, last = 0] = this.#retracted.get(key, version) ?? [];
    if (count > 1) {
      this.#retracted.set(key, version, [count - 1, last]);
      return true;
    }
    return this.#retracted.delete(key, version);
  }

  #keyOf(change: Batch): Key {
    return change.key === undefined ? this.#key.of(change) : change.key;
  }

  #duplicateKey(first: unknown, second: unknown): JobError {
    return new JobError(
      "fatal",
      `${this.#name}: two rows have the key ${this.#key.describe(first)}: ${excerpt(first)} and ${excerpt(second)}. ` +
        "Give the sink a key that is unique in the result, or correct the rows at the source, then start " +
        "with --rebuild.",
    );
  }
}
