import { Batch, BatchWriter } from "../data/batch.ts";
import type { Coroutine, Scheduler, Version, Weight } from "../data/change.ts";
import type { Bytes } from "../data/codec.ts";
import type { Key } from "../data/key.ts";
import type { Encoded } from "../data/words/value.ts";
import type { Storage } from "../state/files/storage.ts";
import { MapState } from "../state/map-state.ts";
import { Spool } from "../state/spool.ts";
import { KeyProbe } from "../state/stored-row.ts";
import { RepeatFilter } from "./repeat-filter.ts";

/** Up to this size an epoch's batches stay on the heap, which spares copying them to a file and back. */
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

/** Takes what is left of an epoch's changes. A method that gives true makes the scan yield. */
export interface ChangeVisitor {
  /** Shown each batch before its changes. */
  onBatch(batch: Batch): void;
  /**
   * Takes a change that is all that the epoch has for its key. If it is an insertion that directly follows a retraction
   * with that key, the two count as one, and `replaced` is the retracted version.
   */
  onSingle(change: Batch, key: RowKey, replaced: Encoded | undefined): boolean;
  /** Takes any other change, with the number of its version's unmatched retractions. See `EpochChanges.match`. */
  onRepeated(change: Batch, key: RowKey, retractions: number): boolean;
}

/**
 * One epoch of a table's changes, held until its end. Most keys are inserted, updated or deleted just once, and need no
 * matching. For the others the retractions are indexed, and each is matched with what it retracts: an earlier insertion
 * of this epoch, or else a row that the caller stores.
 */
export class EpochChanges {
  readonly #storage: Storage;
  readonly #heapBytes: number;
  readonly #scheduler: Scheduler;
  readonly #keyOf: (change: Batch) => RowKey;
  readonly #retracted: MapState<Retractions>;
  // The keys of the current change and of a retraction just before it.
  #probe = new KeyProbe();
  #previous = new KeyProbe();

  /** The epoch's batches, each with the index of its first change. */
  #batches: Spool;
  #length = 0;
  #retractionCount = 0;
  #mostBytes = GROWTH * EPOCH_HEAP_BYTES;
  /** Made by `index`, if there is any retraction. */
  #repeats: RepeatFilter | undefined;
  /** How many retractions are the epoch's only change to their key. The scan of the insertions counts them. */
  #singleDeletes = 0;
  /** How many retractions `index` has found for keys that may have several changes. */
  #indexed = 0;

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

  get hasRetractions(): boolean {
    return this.#retractionCount > 0;
  }

  /** After the scan of the insertions: whether any retraction is left, and so deletes a row. */
  get hasDeletes(): boolean {
    return this.#singleDeletes + this.#retracted.size > 0;
  }

  /** Takes a batch that came encoded. */
  *add(batch: Batch): Coroutine {
    this.#addAt(batch, this.#length);
    if (this.hasRetractions && this.#length > FEW_CHANGES && this.#batches.bytes > this.#mostBytes) {
      yield* this.#compact();
    }
  }

  /** Adds retractions that count as having come before all other changes. No `add` may follow. */
  addFirst(batch: Batch): void {
    this.#addAt(batch, Number.NEGATIVE_INFINITY);
  }

  /** Finds the keys with several changes, and indexes their retractions. Call it before the scans. */
  *index(): Coroutine {
    this.#repeats = undefined;
    this.#indexed = 0;
    if (!this.hasRetractions) {
      return;
    }

    const repeats = new RepeatFilter(this.#length);
    this.#repeats = repeats;
    this.#retracted.clear();
    for (const [bytes] of this.#batches.read()) {
      this.#findRepeats(Batch.from(bytes), repeats);
      yield;
    }
    for (const [bytes, first] of this.#batches.read()) {
      this.#indexRetractions(Batch.from(bytes), first);
      yield;
    }
  }

  /**
   * With weight 1, visits each insertion that no later change retracts. With −1, visits each unmatched retraction.
   * Scan the insertions first, and only once.
   */
  *scan(weight: Weight, visitor: ChangeVisitor): Coroutine {
    for (const [bytes, first] of this.#batches.read()) {
      for (const part of Batch.from(bytes).parts()) {
        visitor.onBatch(part);
        while (part.next()) {
          if (this.#visit(part, first, weight, visitor) || this.#scheduler.shouldYield()) {
            yield;
          }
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
    this.#retractionCount = 0;
    this.#singleDeletes = 0;
    this.#mostBytes = GROWTH * EPOCH_HEAP_BYTES;
  }

  #addAt(batch: Batch, first: number): void {
    while (batch.nextOf(-1)) {
      this.#retractionCount++;
    }
    this.#length += batch.length;
    this.#batches.push(batch.bytes as Bytes, first);
  }

  /** Adds each change's key to `repeats`. A retraction and an insertion directly after it with the same key count once. */
  #findRepeats(batch: Batch, repeats: RepeatFilter): void {
    let followsRetraction = false;
    while (batch.next()) {
      const probe = this.#nextProbe(this.#keyOf(batch));
      if (!(followsRetraction && batch.weight > 0 && probe.equals(this.#previous))) {
        repeats.add(probe.hash);
      }
      followsRetraction = batch.weight < 0;
    }
  }

  #indexRetractions(batch: Batch, first: number): void {
    while (batch.nextOf(-1)) {
      const key = this.#keyOf(batch);
      if (this.#mayRepeat(key)) {
        const version = batch.encodedVersion();
        this.#indexed++;
        const [count = 0, last = first] = this.#retracted.get(key, version) ?? [];
        this.#retracted.set(key, version, [count + 1, Math.max(last, first + batch.index)]);
      }
    }
  }

  /** Visits the current change if the scan is for it, and says whether to yield. It may move on to an update's insertion. */
  #visit(batch: Batch, first: number, weight: Weight, visitor: ChangeVisitor): boolean {
    if (weight < 0 && batch.weight > 0) {
      return false;
    }

    const key = this.#keyOf(batch);
    if (this.#mayRepeat(key)) {
      const left = batch.weight === weight ? this.#settle(batch, key, first + batch.index) : undefined;
      return left !== undefined && visitor.onRepeated(batch, key, left);
    }
    if (batch.weight > 0) {
      return visitor.onSingle(batch, key, undefined);
    }

    const replaced = batch.encodedVersion();
    if (batch.isFollowedByInsertion) {
      batch.next();
      const nextKey = this.#keyOf(batch);
      if (this.#nextProbe(nextKey).equals(this.#previous)) {
        return weight > 0 && visitor.onSingle(batch, nextKey, replaced);
      }
      batch.back();
    }
    this.#singleDeletes++;
    return weight < 0 && visitor.onSingle(batch, this.#keyOf(batch), undefined);
  }

  #mayRepeat(key: RowKey): boolean {
    return this.#repeats?.mayRepeat(this.#nextProbe(key).hash) ?? false;
  }

  /** Encodes and hashes a key. The one before it becomes `#previous`. */
  #nextProbe(key: RowKey): KeyProbe {
    const probe = this.#previous;
    this.#previous = this.#probe;
    this.#probe = probe;
    probe.set(key);
    return probe;
  }

  /**
   * How many retractions of a change's version are unmatched, or undefined if the change is to be skipped. An
   * insertion is skipped if a later retraction cancels it. Of a version's retractions, all but the last are
   * skipped.
   */
  #settle(change: Batch, key: RowKey, place: number): number | undefined {
    const version = change.encodedVersion();
    const retractions = this.#retracted.get(key, version);
    if (retractions === undefined) {
      return change.weight > 0 ? 0 : undefined;
    }

    const [count, last] = retractions;
    if (change.weight > 0 && place < last) {
      this.match(key, version, retractions);
    }
    return place < last ? undefined : count;
  }

  /**
   * Drops the changes that have cancelled out, if those may be many. Otherwise a row that is updated often and has many
   * matches would take room for every update of every match.
   */
  *#compact(): Coroutine {
    yield* this.index();
    if (this.#indexed * GROWTH > this.#length) {
      yield* this.#rewrite();
    }
    this.#mostBytes = GROWTH * Math.max(this.#batches.bytes, EPOCH_HEAP_BYTES);
  }

  *#rewrite(): Coroutine {
    const batches = this.#batches;
    const kept = new BatchWriter();
    const seal = (): void => this.#addAt(Batch.from(kept.take()), this.#length);
    this.#batches = new Spool(this.#storage, this.#heapBytes);
    this.#length = 0;
    this.#retractionCount = 0;

    for (const [bytes, first] of batches.take()) {
      const batch = Batch.from(bytes);
      while (batch.next()) {
        const key = this.#keyOf(batch);
        const left = this.#mayRepeat(key) ? this.#settle(batch, key, first + batch.index) : 1;
        // A version's last retraction stands for all that are unmatched.
        for (let copy = batch.weight < 0 ? (left ?? 0) : Number(left !== undefined); copy > 0; copy--) {
          kept.add(batch.encoded(), undefined, key, batch.encodedVersion(), batch.weight);
        }
        if (kept.isFull) {
          seal();
        }
      }
      yield;
    }
    seal();
  }
}
