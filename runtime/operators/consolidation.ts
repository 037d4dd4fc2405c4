// Reduces an epoch of a table's changes to at most one change for each key: first by version, then by key.
//
// When a join key changes, the old result and the new one come through different partitions in either order,
// so for a moment a key may have two rows. Only at the end of the epoch is that an error.

import { Batch, BatchWriter } from "../data/batch.ts";
import type { Coroutine, Scheduler, Version, Weight } from "../data/change.ts";
import type { Bytes } from "../data/codec.ts";
import { excerpt } from "../data/json.ts";
import type { Key } from "../data/key.ts";
import { addChange } from "../data/words/row-changes.ts";
import { sameRow } from "../data/words/undecoded.ts";
import { decoded, Encoded } from "../data/words/value.ts";
import { encodeIdentity } from "../data/words/versions.ts";
import { JobError } from "../failures/errors.ts";
import { Spool } from "../state/spool.ts";
import type { Store } from "../state/store.ts";
import type { ValueState } from "../state/value-state.ts";
import { type ChangeVisitor, EPOCH_HEAP_BYTES, EpochChanges, type RowKey } from "./epoch-changes.ts";
import { strayRetraction } from "./guard.ts";
import type { OperatorContext } from "./operator.ts";

/** A row of the table and its version, which is null if it is the same as the row's key. Either may be encoded. */
type LiveRow = readonly [version: Version | Encoded | null, row: unknown];

/** Yields each batch of consolidated changes, and `undefined` whenever the task should let other work run. */
type ConsolidatedBatches = Generator<Bytes | undefined>;

const DELIVERED = "rows";

/** How to find the key of a change that arrives without one. */
export interface ConsolidationKey {
  /** Without this, a change's key is the identity in its version. */
  readonly of?: ((change: Batch) => Key) | undefined;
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
  readonly #keyOf: (change: Batch) => RowKey;
  readonly #isByIdentity: boolean;
  #retractsAll = false;

  /** An epoch's changes stay on the heap up to `heapBytes`. The rest go to disk. */
  constructor(
    { name, store, scheduler }: Pick<OperatorContext, "name" | "store" | "scheduler">,
    key?: ConsolidationKey,
    heapBytes = EPOCH_HEAP_BYTES,
  ) {
    const ownKey = key?.of ?? ((change: Batch): RowKey => encodeIdentity(change.encodedVersion()));
    const keyOf = (change: Batch): RowKey => {
      const given = change.key;
      return given === undefined ? ownKey(change) : given;
    };

    this.#isByIdentity = key !== undefined && key.of === undefined;
    this.#keyOf = keyOf;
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
   * Ends the epoch. In the batches that it yields, each change's row is a
   * `RowChange`. Deletes come first, so that a unique value which moves between rows never exists twice.
   */
  *flush(): ConsolidatedBatches {
    if (this.#retractsAll) {
      yield* this.#retractDelivered();
    }

    for (const _ of this.#changes.index()) {
      yield;
    }

    const mayDelete = this.#changes.hasRetractions;
    for (const bytes of this.#applyAll(1)) {
      if (mayDelete && bytes !== undefined) {
        this.#held.push(bytes);
      } else {
        yield bytes;
      }
    }
    if (this.#changes.hasDeletes) {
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
      if (retractions.add(row, undefined, key, version ?? key, -1).isFull) {
        this.#changes.addFirst(Batch.from(retractions.take()));
        yield;
      }
    }
    this.#changes.addFirst(Batch.from(retractions.take()));
  }

  *#applyAll(weight: Weight): ConsolidatedBatches {
    const output = this.#output;
    const visitor: ChangeVisitor = {
      onBatch: (batch) => this.#delivered.prefetch(batch.length, this.#keysToFind(batch)),
      onSingle: (change, key, replaced) => this.#applySingle(change, key, replaced),
      onRepeated: (change, key, retractions) => this.#applyRepeated(change, key, retractions),
    };

    for (const _ of this.#changes.scan(weight, visitor)) {
      yield output.isFull ? output.take() : undefined;
    }
    if (output.length > 0) {
      yield output.take();
    }
  }

  /** The keys of a batch's retractions. Their insertions have the same keys, and other insertions are mostly new. */
  *#keysToFind(batch: Batch): Generator<RowKey> {
    while (this.#changes.hasRetractions && batch.nextOf(-1)) {
      yield this.#keyOf(batch);
    }
  }

  #applySingle(change: Batch, key: RowKey, replaced: Encoded | undefined): boolean {
    // No two live rows share an identity. So a row's first version is new here, unless the epoch retracts its identity.
    if (change.weight > 0 && replaced === undefined && this.#isByIdentity && isVersionOf(change, key)) {
      const after = change.encoded();
      this.#delivered.add(key, [null, after]);
      addChange(this.#output, null, after);
      return this.#output.isFull;
    }

    const live = this.#delivered.peek(key);
    const retracted = change.weight < 0 ? change.encodedVersion() : replaced;
    if (retracted !== undefined && (live === undefined || !sameRow(live[0] ?? key, retracted))) {
      throw strayRetraction(this.#name, change.row());
    }
    if (retracted === undefined && live !== undefined) {
      throw this.#duplicateKey(decoded(live[1]), change.row());
    }
    return this.#replace(change, key, live);
  }

  /** `retractions` is how many retractions of this version found no insertion in the epoch. Each must retract a delivered row. */
  #applyRepeated(change: Batch, key: RowKey, retractions: number): boolean {
    const live = this.#delivered.peek(key);
    const version = live && ((live[0] ?? key) as Version | Encoded);
    if (retractions > 0 && retractions > Number(decoded(version) === change.version)) {
      throw strayRetraction(this.#name, change.row());
    }
    if (version !== undefined && !this.#changes.match(key, version)) {
      throw this.#duplicateKey(decoded(live?.[1]), change.row());
    }
    return this.#replace(change, key, live);
  }

  /** Stores a change that replaces `live`, and adds it to the output. Says whether that is now full. */
  #replace(change: Batch, key: RowKey, live: LiveRow | undefined): boolean {
    const before = live?.[1] ?? null;
    const after = change.weight > 0 ? change.encoded() : null;
    if (after === null) {
      this.#delivered.delete(key);
    } else {
      this.#delivered.set(key, [isVersionOf(change, key) ? null : change.encodedVersion(), after]);
    }

    if (before === null || after === null || !sameRow(before, after)) {
      addChange(this.#output, before, after);
    }
    return this.#output.isFull;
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

/** Whether a key is the change's version itself, as the identity of a row that was never updated is. */
function isVersionOf(change: Batch, key: RowKey): boolean {
  return key instanceof Encoded && key.words === change.words;
}
