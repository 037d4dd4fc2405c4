import { discardLarge } from "../data/large.ts";
import { isText } from "../data/words/undecoded.ts";
import { decoded, Encoded, writeValue } from "../data/words/value.ts";
import { Words } from "../data/words/words.ts";
import type { FileSet, Staged } from "./commit/commit-log.ts";
import { StateFile } from "./files/state-file.ts";
import type { MemtableOwner, Storage } from "./files/storage.ts";
import { copyWords, LOCATION_WORDS } from "./index/entry.ts";
import type { RunRecord } from "./index/run.ts";
import { GROWTH, type RowTest, SortedIndex } from "./index/sorted-index.ts";
import { Cleaner, type LiveRows } from "./log/cleaner.ts";
import type { LogFile, LogFileRecord } from "./log/log-file.ts";
import { DELETE, PUT_APART } from "./log/record.ts";
import { type LogPosition, RowLog } from "./log/row-log.ts";
import { BY_KEY, type Order, writeSortWords } from "./order.ts";
import { type EntryId, type EntryKey, StoredRow, writeName } from "./stored-row.ts";

/** A memtable may always grow to the first size, and to the second if the memory budget allows. */
const ASSURED_MEMTABLE_ENTRIES = 2048;
const MOST_MEMTABLE_ENTRIES = 128 * 1024;
/** The memtable is also flushed once the log's tail has this much, since a restart must replay that tail. */
const MOST_TAIL_RECORDS = 2 * MOST_MEMTABLE_ENTRIES;
const MOST_TAIL_BYTES = 16 * 1024 * 1024;
/** What each epoch merges beyond its changes' share, so that merges also end in a job that has gone quiet. */
const MERGED_PER_EPOCH = 8192;
/** A larger buffer for the next row is not kept, since a window may have thousands of shards. */
const KEPT_WORDS = 2048;

/** What a commit records of a shard. */
export interface ShardRecord extends FileSet {
  /** The number of live rows. */
  readonly size: number;
  readonly greatestKey: number;
  readonly logs: readonly LogFileRecord[];
  readonly runs: readonly RunRecord[];
  /** Where the log's tail starts: the records whose index entries are in no run yet. */
  readonly tail: LogPosition;
}

/**
 * One thread's part of a collection: values by key and id, in a row log and an index over it. A row is written once, at
 * the log's end, and that is also what makes it durable. Opening a shard reads only the log's tail.
 */
export class Shard implements RowTest, LiveRows, MemtableOwner {
  readonly storage: Storage;
  readonly order: Order;
  readonly log: RowLog;
  readonly index: SortedIndex;
  size: number;
  /** Whether its files have changed since it was last staged. */
  isChanged = false;

  readonly #cleaner: Cleaner;
  /** No key that is a number is greater. Ids mostly rise, so a new row mostly needs no search. */
  #greatestKey: number;
  #tail: LogPosition;
  #tailRecords = 0;
  #tailBytes = 0;

  // The key and the id that were last asked for. A change often follows a read of the same row, and then needs no search.
  #key: EntryKey;
  #id: EntryId;
  /** The two of them encoded. A value is appended to them when it is written. */
  #words = new Words();
  #keyEnd = 0;
  #idEnd = 0;
  readonly #entry: Int32Array;
  readonly #row: StoredRow;
  /** Whether `#row` is their row. Undefined until they have been searched for. */
  #isFound: boolean | undefined;

  /** For rows other than `#row`. */
  readonly #otherEntry: Int32Array;

  constructor(storage: Storage, order: Order, stored?: ShardRecord) {
    const files = new Map(stored?.files.map((file) => [file.name, file]));
    const open = <Record extends { name: string }>(records: readonly Record[] = []): [StateFile, Record][] =>
      records.map((record) => [new StateFile(storage, files.get(record.name) ?? ""), record]);

    this.order = order;
    this.size = stored?.size ?? 0;
    this.storage = storage;
    this.#greatestKey = stored?.greatestKey ?? Number.NEGATIVE_INFINITY;
    this.#tail = stored?.tail ?? [0, 0];
    this.log = new RowLog(storage, open(stored?.logs), this.#tail);
    this.index = new SortedIndex(storage, order, open(stored?.runs));
    this.#cleaner = new Cleaner(this.log, this, order !== BY_KEY);
    this.#entry = new Int32Array(order + LOCATION_WORDS);
    this.#otherEntry = new Int32Array(order + LOCATION_WORDS);
    this.#row = new StoredRow(order !== BY_KEY);

    this.#replayTail();
    // The output of a merge that a restart interrupted is left out of the next commit, which deletes it.
    this.isChanged = files.size > this.log.files.size + this.index.runs.length;
  }

  /** When `stage` next has work to do even if nothing changes, in epoch milliseconds. */
  get maintenanceDue(): number {
    return this.index.isMerging ? 0 : this.#cleaner.due;
  }

  /** The row with this key and id. It is valid until the next call. */
  find(key: EntryKey, id: EntryId): StoredRow | undefined {
    this.#select(key, id);
    this.#isFound ??= !this.isBeyondAll(key) && this.index.find(this.#entry, this);
    return this.#isFound ? this.#row : undefined;
  }

  /** Whether `key` is greater than any that it has held. */
  isBeyondAll(key: EntryKey): boolean {
    return this.size === 0 || (typeof key === "number" && key > this.#greatestKey);
  }

  /** Stores a row. Unless the caller knows that it `isNew`, a row with the same key and id is searched for and replaced. */
  set(key: EntryKey, id: EntryId, value: unknown, isNew: boolean): void {
    this.#select(key, id);
    const old = isNew ? undefined : this.find(key, id);
    const words = this.#words;
    words.length = this.#idEnd;
    writeValue(words, value);

    if (old !== undefined) {
      this.#remove(old, this.#entry);
    }
    this.#append(words, this.#idEnd, this.#entry);
    this.#noteKey(key instanceof Encoded && !isText(key) ? decoded(key) : key);
    this.#isFound = undefined;

    if (words.array.length > KEPT_WORDS) {
      discardLarge(words.bytes);
      this.#words = new Words();
      this.#idEnd = 0;
    }
    this.#maintain();
  }

  /** Says whether there was such a row. */
  delete(key: EntryKey, id: EntryId): boolean {
    const old = this.find(key, id);
    if (old !== undefined) {
      this.#remove(old, this.#entry);
      this.#isFound = undefined;
      this.#maintain();
    }
    return old !== undefined;
  }

  /** All rows in the order of their writing, which reads each file from start to end. Nothing may be changed meanwhile. */
  *scan(): Generator<StoredRow> {
    const row = new StoredRow(this.order !== BY_KEY, { isScanning: true });
    const { record } = row;

    for (const log of this.log.files.values()) {
      for (let offset = 0; offset < log.file.length; offset += record.size) {
        row.read(log, offset);
        if (record.type <= PUT_APART && (!log.isStale || this.#isLive(row))) {
          row.split();
          yield row;
        }
      }
    }
  }

  /** Removes all rows and lets go of all files. */
  clear(): void {
    for (const log of this.log.files.values()) {
      this.log.remove(log);
      this.isChanged = true;
    }
    this.index.clear();
    this.#cleaner.reset();
    this.size = 0;
    this.#isFound = undefined;
    this.#startTail();
  }

  spill(): void {
    this.#flush();
    this.index.shrink();
    this.storage.reserve(this, 0);
  }

  /** Ends an epoch: does a little maintenance, stages its files, and gives what the commit must record of it, if anything. */
  stage(time: number, stage: (staged: Staged) => void): ShardRecord | undefined {
    if (this.size === 0) {
      this.clear();
    } else if (this.index.isCluttered) {
      this.#flush();
    }
    this.index.merge(MERGED_PER_EPOCH);
    this.#cleaner.finishEpoch(time);
    this.isChanged = false;

    const logs = [...this.log.files.values()];
    const files = [...logs.map(({ file }) => file), ...this.index.files].map((file) => file.stage(stage));
    const runs = this.index.runs.map((run) => run.describe());
    const record = {
      files,
      size: this.size,
      greatestKey: this.#greatestKey,
      logs: logs.map((log) => log.describe()),
      runs,
      tail: this.#tail,
    };
    return this.size === 0 ? undefined : record;
  }

  isWanted(file: number, offset: number): boolean {
    const row = this.#row;
    row.read(this.log.fileOf(file), offset);
    row.keyEnd = this.#keyEnd;
    row.idEnd = this.#idEnd;
    return row.startsWith(this.#words, this.#idEnd);
  }

  relocateIfLive(row: StoredRow): void {
    const entry = this.#otherEntry;
    if (this.#isLive(row)) {
      const words = row.words();
      this.#remove(row, entry, true);
      this.#append(words, row.idEnd, entry);
      row.discard(words);
      this.#isFound = undefined;
      this.#flushIfDue();
    }
  }

  detach(log: LogFile): void {
    if (log.number >= this.#tail[0]) {
      this.#flush();
    }
    this.isChanged = true;
  }

  #noteKey(key: unknown): void {
    if (typeof key === "number" && key > this.#greatestKey) {
      this.#greatestKey = key;
    }
  }

  #select(key: EntryKey, id: EntryId): void {
    if (key === this.#key && id === this.#id && this.#idEnd > 0) {
      return;
    }

    const words = this.#words;
    words.length = 0;
    writeName(words, key);
    this.#keyEnd = words.length;
    if (id !== undefined) {
      writeName(words, id);
    }
    this.#idEnd = words.length;
    writeSortWords(this.order, words, 0, this.#keyEnd, this.#idEnd, this.#entry);

    this.#key = key;
    this.#id = id;
    this.#isFound = undefined;
  }

  /** `entry` has the row's sort words. */
  #append(words: Words, idEnd: number, entry: Int32Array): void {
    const { head } = this.log;
    const offset = head.put(words, idEnd);
    entry[this.order] = head.number;
    entry[this.order + 1] = offset << 1;

    this.index.add(entry);
    this.size++;
    this.#tailRecords++;
    this.#tailBytes += head.file.length - offset;
    this.isChanged = true;
  }

  #remove(row: StoredRow, entry: Int32Array, isRelocated = false): void {
    const log = row.log as LogFile;
    entry[this.order] = log.number;
    entry[this.order + 1] = row.offset << 1;

    const { head } = this.log;
    const start = head.file.length;
    head.append(DELETE, entry, entry.length);
    this.#cleaner.noteGarbage(head, isRelocated ? 0 : head.file.length - start);
    this.index.remove(entry);
    this.#cleaner.noteDeleted(log, row.record.size);
    this.size--;
    this.#tailRecords++;
    this.isChanged = true;
  }

  #maintain(): void {
    this.#flushIfDue();
    this.#cleaner.work();
  }

  /** Makes sure that the memtable has room for a replacement, which is a tombstone and an entry. */
  #flushIfDue(): void {
    const { memtable } = this.index;
    if (this.#tailRecords >= MOST_TAIL_RECORDS || this.#tailBytes >= MOST_TAIL_BYTES) {
      this.#flush();
    } else if (memtable.size + 2 > memtable.capacity && memtable.capacity >= ASSURED_MEMTABLE_ENTRIES) {
      const bytes = memtable.array.byteLength * GROWTH;
      if (memtable.capacity < MOST_MEMTABLE_ENTRIES && this.storage.makeRoom(this, bytes)) {
        this.index.grow();
        this.storage.reserve(this, bytes);
      } else {
        this.#flush();
      }
    }
  }

  #flush(): void {
    this.isChanged ||= this.#tailRecords > 0;
    this.index.flush();
    this.#startTail();
  }

  #startTail(): void {
    this.#tail = this.log.end;
    this.#tailRecords = 0;
    this.#tailBytes = 0;
  }

  /** Leaves the row's sort words in `#otherEntry`. */
  #isLive(row: StoredRow): boolean {
    const isWanted = (file: number, offset: number): boolean =>
      file === row.log?.number && offset === row.offset;
    return this.index.find(this.#entryOf(row), { isWanted });
  }

  #entryOf(row: StoredRow): Int32Array {
    row.split();
    writeSortWords(this.order, row.record.words, 0, row.keyEnd, row.idEnd, this.#otherEntry);
    return this.#otherEntry;
  }

  /** Fills the memtable again, from the records that no run covers. */
  #replayTail(): void {
    const [first, start] = this.#tail;
    const row = new StoredRow(this.order !== BY_KEY, { isScanning: true });
    const { record } = row;
    const entry = this.#otherEntry;

    for (const log of this.log.files.values().filter(({ number }) => number >= first)) {
      for (let offset = log.number === first ? start : 0; offset < log.file.length; offset += record.size) {
        row.read(log, offset);
        if (record.type <= PUT_APART) {
          this.#entryOf(row)[this.order] = log.number;
          entry[this.order + 1] = offset << 1;
          this.index.add(entry);
        } else if (record.type === DELETE) {
          copyWords(record.words.array, 0, entry, 0, entry.length);
          this.index.remove(entry);
        }
        this.#tailRecords++;
        this.#tailBytes += record.size;
      }
    }

    if (this.index.memtable.capacity > ASSURED_MEMTABLE_ENTRIES) {
      this.storage.reserve(this, this.index.memtable.array.byteLength);
    }
  }
}
