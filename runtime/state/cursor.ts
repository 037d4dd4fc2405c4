import { Words } from "../data/words/words.ts";
import { LOCATION_WORDS } from "./index/entry.ts";
import { IndexCursor } from "./index/index-cursor.ts";
import { BY_KEY, writeSortWords } from "./order.ts";
import type { Shard } from "./shard.ts";
import { type EntryId, type EntryKey, StoredRow, writeName } from "./stored-row.ts";

/**
 * Steps through a shard's rows in the order of its index: those of one key, or all. The shard may be changed between
 * steps. A row that exists throughout is given exactly once, even if it is changed meanwhile.
 *
 * @example
 * for (cursor.seek(key); cursor.next(); ) use(cursor.row.id, cursor.row.value());
 */
export class Cursor {
  /** The current row. */
  readonly row: StoredRow;

  readonly #shard: Shard;
  readonly #entries: IndexCursor;
  readonly #start: Int32Array;
  /** The wanted key, encoded. It is empty if all keys are wanted. */
  readonly #key = new Words();
  #keyEnd = 0;
  /** Set while the current row shares its sort words with others: those words, and its own key and id, as text. */
  #tie: readonly [sortWords: string, name: string] | undefined;

  constructor(shard: Shard) {
    this.row = new StoredRow(shard.order !== BY_KEY);
    this.#shard = shard;
    this.#entries = new IndexCursor(shard.index);
    this.#start = new Int32Array(shard.order + LOCATION_WORDS);
  }

  /** The hash of the current row's key. Rows come in order of it. */
  get hash(): number {
    return this.#entries.position[0] as number;
  }

  /** Goes before the first row of `key`, or before its first at or after the id `from`. */
  seek(key: EntryKey, from?: EntryId): void {
    const { order } = this.#shard;
    const words = this.#key;
    words.length = 0;
    writeName(words, key);
    this.#keyEnd = words.length;

    if (from !== undefined) {
      writeName(words, from);
    }
    writeSortWords(from === undefined ? BY_KEY : order, words, 0, this.#keyEnd, words.length, this.#start);
    this.#entries.seek(this.#start, from === undefined ? 1 : order);
    this.#tie = undefined;
  }

  /** Goes before the first row of all. */
  seekAll(): void {
    this.#keyEnd = 0;
    this.#entries.seek(this.#start, 0);
    this.#tie = undefined;
  }

  /** Goes to the next row, and says whether there is one. */
  next(): boolean {
    const entries = this.#entries;
    if (this.#tie !== undefined) {
      entries.rewind();
    }

    while (this.#shard.size > 0 && entries.next()) {
      if (entries.count === 1 && this.#tie === undefined ? this.#read(0) : this.#nextOfTie()) {
        return true;
      }
    }
    return false;
  }

  /** Counts up to `most` of the remaining rows without reading them, and so also those of keys with the same hash. */
  countRoughly(most: number): number {
    let count = 0;
    while (count < most && this.#entries.next()) {
      count += this.#entries.count;
    }
    return count;
  }

  /** Reads one of the current entries' rows, and says whether it has the wanted key. */
  #read(entry: number): boolean {
    const { files, offsets } = this.#entries;
    const { row } = this;
    row.read(this.#shard.log.fileOf(files[entry] as number), offsets[entry] as number);
    row.split();
    return row.startsWith(this.#key, this.#keyEnd);
  }

  /** Rows that share their sort words are given in order of their keys and ids. Their locations change when they do. */
  #nextOfTie(): boolean {
    const sortWords = this.#entries.position.subarray(0, this.#shard.order).join();
    const previous = this.#tie?.[0] === sortWords ? this.#tie[1] : "";
    let least: { readonly name: string; readonly entry: number } | undefined;

    for (let entry = 0; entry < this.#entries.count; entry++) {
      const name = this.#read(entry) ? this.row.record.words.array.subarray(0, this.row.idEnd).join() : "";
      if (name > previous && (least === undefined || name < least.name)) {
        least = { name, entry };
      }
    }
    this.#tie = least && [sortWords, least.name];
    return least !== undefined && this.#read(least.entry);
  }
}
