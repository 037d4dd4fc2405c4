import { Batch, BatchWriter } from "../data/batch.ts";
import type { Bytes } from "../data/codec.ts";
import type { Key } from "../data/key.ts";
import { Collection, type CollectionRecord } from "./collection.ts";
import { Cursor } from "./cursor.ts";
import type { Storage } from "./files/storage.ts";
import { BY_ID } from "./order.ts";

/** A batch with at least this many rows is kept whole. Smaller ones are split into entries. */
const WHOLE_BATCH_ROWS = 256;
/** What whole batches are stored under. No row has it as its key. */
const UNSORTED = undefined;

/**
 * A list for each key, which grows at its end or is cleared whole. An item's id is a serial number.
 *
 * A large batch is stored in the encoding that it came in, under the serial number of its first row. It is sorted into
 * its keys' lists only when one of those is asked for. So rows that are only ever read by `batches` are never sorted.
 */
export class ListState<Value> extends Collection {
  declare readonly counters: { serial: number; wholeBatches: number; unsortedRows: number };

  constructor(storage: Storage, stored?: CollectionRecord) {
    super(storage, BY_ID, stored);
    Object.assign(this.counters, { serial: 0, wholeBatches: 0, unsortedRows: 0 }, stored?.counters);
  }

  override get size(): number {
    return this.shard.size - this.counters.wholeBatches + this.counters.unsortedRows;
  }

  append(key: Key, value: Value): void {
    this.shard.set(key, this.counters.serial++, value, true);
  }

  /** Appends each row to its key's list. */
  appendAll(batch: Batch): void {
    const { bytes } = batch;
    if (bytes === undefined || batch.length < WHOLE_BATCH_ROWS) {
      while (batch.next()) {
        this.append(batch.key, batch.encoded() as Value);
      }
      return;
    }

    const { counters } = this;
    this.shard.set(UNSORTED, counters.serial, bytes, true);
    counters.serial += batch.length;
    counters.unsortedRows += batch.length;
    counters.wholeBatches++;
  }

  delete(key: Key): void {
    this.#sort();
    for (const row of this.rowsOf(key)) {
      this.shard.delete(key, row.id);
    }
  }

  get(key: Key): Value[] {
    this.#sort();
    const cursor = this.borrowCursor();
    const list: Value[] = [];
    for (cursor.seek(key); cursor.next(); ) {
      list.push(cursor.row.value() as Value);
    }
    this.returnCursor(cursor);
    return list;
  }

  /** A cursor over the lists as they are now. No batch may be appended while it is in use. */
  cursor(): Cursor {
    this.#sort();
    return new Cursor(this.shard);
  }

  /** Whether a key's list has any item. */
  has(key: Key): boolean {
    this.#sort();
    return this.countOf(key, 1) > 0;
  }

  /** Whether a key's list has `length` items or more. It reads none of them, and so may rarely say yes too early. */
  seemsToReach(key: Key, length: number): boolean {
    this.#sort();
    const cursor = this.borrowCursor();
    cursor.seek(key);
    const count = cursor.countRoughly(length);
    this.returnCursor(cursor);
    return count >= length;
  }

  /** Every item with its key. Each list's items come in order. */
  *items(): Generator<{ readonly key: Key; readonly value: Value }> {
    this.#sort();
    for (const row of this.rows()) {
      yield { key: row.key, value: row.value() as Value };
    }
  }

  /** Every key with its list. */
  *entries(): Generator<[Key, Value[]]> {
    this.#sort();
    // The items of keys with the same hash lie among each other.
    const lists = new Map<Key, Value[]>();
    const cursor = this.borrowCursor();
    let hash = 0;

    for (cursor.seekAll(); cursor.next(); hash = cursor.hash) {
      const { key } = cursor.row;
      const value = cursor.row.value() as Value;
      if (cursor.hash !== hash) {
        yield* lists;
        lists.clear();
      }
      lists.getOrInsert(key, []).push(value);
    }
    yield* lists;
    this.returnCursor(cursor);
  }

  /** All items with their keys, in no order. Nothing else may be done with it meanwhile. */
  *batches(): Generator<Batch> {
    let writer = new BatchWriter();
    for (const row of this.shard.scan()) {
      const { key } = row;
      if (key === UNSORTED) {
        yield Batch.from(row.value() as Bytes);
      } else if (writer.add(row.encoded(), undefined, key).isFull) {
        yield writer.toBatch();
        writer = new BatchWriter();
      }
    }
    yield writer.toBatch();
  }

  override clear(): void {
    super.clear();
    this.counters.wholeBatches = 0;
    this.counters.unsortedRows = 0;
  }

  override takeOver(other: ListState<Value>, owns: (key: Key) => boolean): void {
    super.takeOver(other, (key) => key !== UNSORTED && owns(key));
    for (const row of other.rowsOf(UNSORTED)) {
      this.#split(row.value() as Bytes, row.id as number, owns);
    }
    this.counters.serial = Math.max(this.counters.serial, other.counters.serial);
  }

  override replay(key: Key, _id: unknown, value: unknown): void {
    if (value === null) {
      this.delete(key);
    } else {
      this.append(key, value as Value);
    }
  }

  #sort(): void {
    if (this.counters.wholeBatches === 0) {
      return;
    }

    for (const row of this.rowsOf(UNSORTED)) {
      const first = row.id as number;
      this.#split(row.value() as Bytes, first, () => true);
      this.shard.delete(UNSORTED, first);
    }
    this.counters.wholeBatches = 0;
    this.counters.unsortedRows = 0;
  }

  #split(bytes: Bytes, first: number, owns: (key: Key) => boolean): void {
    const batch = Batch.from(bytes);
    while (batch.next()) {
      if (owns(batch.key)) {
        this.shard.set(batch.key, first + batch.index, batch.encoded(), true);
      }
    }
  }
}
