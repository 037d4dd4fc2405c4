import { Batch, BatchWriter } from "../data/batch.ts";
import type { Coroutine, Scheduler, Version, Weight } from "../data/change.ts";
import type { Bytes } from "../data/codec.ts";
import type { Key } from "../data/key.ts";
import type { Encoded } from "../data/words/value.ts";
import type { Storage } from "../state/files/storage.ts";
import { MapState } from "../state/map-state.ts";
import { Spool } from "../state/spool.ts";

/** Up to this size an epoch's batches stay on the heap, which spares copying them to a file and back again. */
export const EPOCH_HEAP_BYTES = 5 * 1024 * 1024;
/** Changes that have cancelled out are dropped each time that the epoch has grown by this factor. */
const GROWTH = 4;
/**
 * An epoch with this few changes is not compacted: if it is large, its rows are huge, and copying them costs more
 * than it frees.
 */
const FEW_CHANGES = 8;

/** The key by which a change is consolidated. An encoded one is valid until the next change's key is asked for. */
export type RowKey = Key | Encoded;

/**
 * For one version: how many of its retractions are still unmatched, and the index of the last among all the epoch's
 * changes.
 */
type Retractions = readonly [count: number, last: number];

/**
 * One epoch of a table's changes, held until its end. Only the retractions are indexed, so an insertion costs next
 * to nothing. Each retraction is matched with what it retracts: an earlier insertion of this epoch, or else a row
 * that the caller stores.
 */
export class EpochChanges {
  readonly #storage: Storage;
  readonly #heapBytes: number;
  readonly #scheduler: Scheduler;
  readonly #keyOf: (change: Batch) => RowKey;
  readonly #retracted: MapState<Retractions>;
  /** The epoch's batches, each with the index of its first change. */
  #batches: Spool;
  #length = 0;
  #mostBytes = GROWTH * EPOCH_HEAP_BYTES;

  constructor(
    storage: Storage,
    scheduler: Scheduler,
    keyOf: (change: Batch) => RowKey,
    heapBytes = EPOCH_HEAP_BYTES,
  ) {
    this.#heapBytes = heapBytes;
    this.#storage = storage;
    this.#scheduler = scheduler;
    this.#keyOf = keyOf;
    this.#retracted = new MapState(storage);
    this.#batches = new Spool(storage, heapBytes);
  }

  /** Whether any retraction is still unmatched. */
  get hasRetractions(): boolean {
    return this.#retracted.size > 0;
  }

  /** Takes a batch that came encoded. */
  *add(batch: Batch): Coroutine {
    this.#addAt(batch, this.#length);
    this.#length += batch.length;
    if (this.hasRetractions && this.#length > FEW_CHANGES && this.#batches.bytes > this.#mostBytes) {
      yield* this.#compact();
    }
  }

  /** Adds retractions that count as having come before all other changes. No `add` may follow. */
  addFirst(batch: Batch): void {
    this.#addAt(batch, Number.NEGATIVE_INFINITY);
  }

  /**
   * With weight 1, visits each insertion that no later change retracts. With −1, visits each unmatched retraction.
   * `visit` also gets the number of that version's unmatched retractions, and `isPlain`, which is true only if its key
   * has none. It returns true to make the scan yield. `onBatch` is shown each batch first.
   * Scan the insertions first, and only once.
   */
  *scan(
    weight: Weight,
    visit: (change: Batch, key: RowKey, retractions: number, isPlain: boolean) => boolean,
    onBatch: (batch: Batch) => void,
  ): Coroutine {
    const isNeededAgain = weight > 0 && this.hasRetractions;

    for (const [bytes, first] of isNeededAgain ? this.#batches.read() : this.#batches.take()) {
      const batch = Batch.from(bytes);
      onBatch(batch);
      while (batch.nextOf(weight)) {
        const key = this.#keyOf(batch);
        const isPlain = !this.#retracted.mayHold(key);
        const left = isPlain ? (weight > 0 ? 0 : undefined) : this.#settle(batch, key, first + batch.index);
        if ((left !== undefined && visit(batch, key, left, isPlain)) || this.#scheduler.shouldYield()) {
          yield;
        }
      }
    }
  }

  /** Marks one retraction of a version as matched, and says whether there was one. */
  match(key: RowKey, version: Version | Encoded, retractions = this.#retracted.get(key, version)): boolean {
    const [count = 0, last = 0] = retractions ?? [];
    if (count > 1) {
      this.#retracted.set(key, version, [count - 1, last]);
      return true;
    }
    return this.#retracted.delete(key, version);
  }

  /** Starts the next epoch. All retractions must have been matched. */
  clear(): void {
    this.#batches.clear();
    this.#retracted.clear();
    this.#length = 0;
    this.#mostBytes = GROWTH * EPOCH_HEAP_BYTES;
  }

  #addAt(batch: Batch, first: number): void {
    while (batch.nextOf(-1)) {
      const key = this.#keyOf(batch);
      const version = batch.encodedVersion();
      const [count = 0, last = first] = this.#retracted.get(key, version) ?? [];
      this.#retracted.set(key, version, [count + 1, Math.max(last, first + batch.index)]);
    }
    this.#batches.push(batch.bytes as Bytes, first);
  }

  /**
   * How many retractions of a change's version are unmatched, or undefined if the change is to be skipped. An
   * insertion is skipped if a later retraction cancels it. Of a version's retractions, all but the last are
   * skipped.
   */
  #settle(change: Batch, key: RowKey, place: number): number | undefined {
    const { weight } = change;
    const version = change.encodedVersion();
    const retractions = this.#retracted.get(key, version);
    if (retractions === undefined) {
      return weight > 0 ? 0 : undefined;
    }

    const [count, last] = retractions;
    if (weight > 0 && place < last) {
      this.match(key, version, retractions);
    }
    return place < last ? undefined : count;
  }

  /**
   * Drops the changes that have cancelled out. Otherwise a row that is updated often and has many matches would
   * take room for every update of every match.
   */
  *#compact(): Coroutine {
    const batches = this.#batches;
    const kept = new BatchWriter();
    const seal = (): void => {
      const first = this.#length - kept.length;
      this.#batches.push(kept.take(), first);
    };
    this.#batches = new Spool(this.#storage, this.#heapBytes);
    this.#length = 0;

    for (const [bytes, first] of batches.take()) {
      const batch = Batch.from(bytes);
      while (batch.next()) {
        const { version, weight } = batch;
        const key = this.#keyOf(batch);
        const left = this.#settle(batch, key, first + batch.index);
        if (left === undefined) {
          continue;
        }

        if (weight < 0) {
          this.#retracted.set(key, version, [left, this.#length]);
        }
        this.#length++;
        if (kept.add(batch.encoded(), undefined, key, version, weight).isFull) {
          seal();
        }
      }
      yield;
    }
    seal();
    this.#mostBytes = GROWTH * Math.max(this.#batches.bytes, EPOCH_HEAP_BYTES);
  }
}
