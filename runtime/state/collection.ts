import type { Batch } from "../data/batch.ts";
import type { Key } from "../data/key.ts";
import { Words } from "../data/words/words.ts";
import { Cursor } from "./cursor.ts";
import type { Storage } from "./files/storage.ts";
import { BY_KEY, type Order } from "./order.ts";
import { Prefetcher } from "./prefetcher.ts";
import { Shard, type ShardRecord } from "./shard.ts";
import { type EntryId, type EntryKey, type StoredRow, writeName } from "./stored-row.ts";

const scratch = new Words();

/** Numbers that a collection keeps beside its rows, and that commit with them. */
export type Counters = Record<string, number>;

/** What a commit records of one thread's part of a collection. */
export interface CollectionRecord extends ShardRecord {
  readonly counters: Counters;
}

/**
 * Keyed state, which may be far larger than memory. One that a `Store` has opened commits with each epoch. One that is
 * made directly is an operator's working space, and must be released after use.
 *
 * A value is never null. It is copied in and out, and may be written in encoded form, whole or in part.
 */
export abstract class Collection {
  /** Only the `Store` uses these two from outside. */
  readonly shard: Shard;
  readonly counters: Counters;
  readonly #prefetcher: Prefetcher;
  /** Cursors that are not in use. Making one costs as much as several lookups. */
  readonly #cursors: Cursor[] = [];

  constructor(storage: Storage, order: Order, stored: CollectionRecord | undefined) {
    this.shard = new Shard(storage, order, stored);
    this.#prefetcher = new Prefetcher(this.shard);
    this.counters = { ...stored?.counters };
  }

  /** The number of live entries. */
  get size(): number {
    return this.shard.size;
  }

  /** Makes the coming searches for a batch's keys quicker: those of a cursor, or of a collection without ids. */
  prefetchKeys(batch: Batch): void {
    if (this.#prefetcher.start(batch.length, this.shard.order !== BY_KEY)) {
      while (batch.next()) {
        this.#prefetcher.add(batch.words, batch.keyStart, batch.versionStart, batch.versionStart);
      }
      this.#prefetcher.finish();
    }
  }

  /** The same for the entries that a batch retracts, whose ids are their versions. */
  prefetchRetracted(batch: Batch): void {
    if (this.#prefetcher.start(batch.length, false)) {
      while (batch.nextOf(-1)) {
        this.#prefetcher.add(batch.words, batch.keyStart, batch.versionStart, batch.rowStart);
      }
      this.#prefetcher.finish();
    }
  }

  /** The same for about `count` keys of a collection without ids. */
  prefetch(count: number, keys: Iterable<EntryKey>): void {
    if (this.#prefetcher.start(count, false)) {
      for (const key of keys) {
        scratch.length = 0;
        writeName(scratch, key);
        this.#prefetcher.add(scratch, 0, scratch.length, scratch.length);
      }
      this.#prefetcher.finish();
    }
  }

  /** Removes all entries and files, and keeps its memtable for the next ones. */
  clear(): void {
    this.shard.clear();
  }

  /** Removes all entries, and frees their memory and files. It can be used again afterwards. */
  release(): void {
    this.clear();
    this.shard.spill();
  }

  /** Copies the entries whose keys it `owns` from a collection of the same kind that another partition stored. */
  takeOver(other: Collection, owns: (key: Key) => boolean): void {
    for (const row of other.shard.scan()) {
      if (owns(row.key)) {
        this.shard.set(row.key, row.id, row.encoded(), true);
      }
    }
  }

  /** Applies one entry of the journal in which formats 1 to 3 stored it. A null value deletes. */
  replay(key: Key, id: unknown, value: unknown): void {
    if (value === null) {
      this.shard.delete(key, (id ?? undefined) as EntryId);
    } else {
      this.shard.set(key, (id ?? undefined) as EntryId, value, false);
    }
  }

  /** All rows. Each is valid until the next. The collection may be changed meanwhile. */
  protected rows(): Generator<StoredRow> {
    return this.#walk((cursor) => cursor.seekAll());
  }

  /** Like `rows`, for those of one key, from the id `from` on. */
  protected rowsOf(key: EntryKey, from?: EntryId): Generator<StoredRow> {
    return this.#walk((cursor) => cursor.seek(key, from));
  }

  /** The number of entries that `key` has, counted no further than `most`. */
  protected countOf(key: EntryKey, most: number): number {
    if (this.shard.isBeyondAll(key)) {
      return 0;
    }

    const cursor = this.borrowCursor();
    let count = 0;
    for (cursor.seek(key); count < most && cursor.next(); ) {
      count++;
    }
    this.returnCursor(cursor);
    return count;
  }

  protected borrowCursor(): Cursor {
    return this.#cursors.pop() ?? new Cursor(this.shard);
  }

  protected returnCursor(cursor: Cursor): void {
    this.#cursors.push(cursor);
  }

  *#walk(seek: (cursor: Cursor) => void): Generator<StoredRow> {
    const cursor = this.borrowCursor();
    try {
      for (seek(cursor); cursor.next(); ) {
        yield cursor.row;
      }
    } finally {
      this.returnCursor(cursor);
    }
  }
}
