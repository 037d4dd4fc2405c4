import type { Key } from "../data/key.ts";
import { discardLarge } from "../data/large.ts";
import { endOf, readItems } from "../data/words/undecoded.ts";
import { Encoded, readValue, writeValue } from "../data/words/value.ts";
import { Words } from "../data/words/words.ts";
import { compareWords, hashWords } from "./index/entry.ts";
import type { LogFile } from "./log/log-file.ts";
import { LogRecord } from "./log/record.ts";
import type { Moment } from "./order.ts";

/** What tells a key's entries apart. It is undefined in a collection that has one entry for each key. */
export type EntryId = Key | Moment | Encoded | undefined;

/** A key may be given encoded, unless it is −0. Only a `ListState` uses undefined. */
export type EntryKey = Key | Encoded | undefined;

/** Adds a key or an id. As in a `Map`, −0 is the same as 0. */
export function writeName(words: Words, name: EntryId): void {
  if (typeof name === "number" && (name << 1) >> 1 === name) {
    words.push((name << 1) | 1);
  } else if (name instanceof Encoded) {
    words.append(name.words.array, name.start, name.end - name.start);
  } else {
    writeValue(words, typeof name === "object" && name !== null ? [name[0] + 0, name[1] + 0] : name);
  }
}

/** One key at a time, encoded and hashed. */
export class KeyProbe {
  readonly words = new Words();
  hash = 0;

  set(key: EntryKey): void {
    this.words.length = 0;
    writeName(this.words, key);
    this.hash = hashWords(this.words.array, 0, this.words.length);
  }

  equals({ hash, words }: KeyProbe): boolean {
    return hash === this.hash && compareWords(words.array, 0, this.words.array, 0, words.length) === 0;
  }
}

/** One row of a row log, read and not yet decoded. Its memory is used again for the next row. */
export class StoredRow {
  readonly record: LogRecord;
  log: LogFile | undefined;
  offset = 0;
  // Where the key and the id end in the record's words.
  keyEnd = 0;
  idEnd = 0;

  readonly #hasId: boolean;

  constructor(hasId: boolean, { isScanning = false } = {}) {
    this.record = new LogRecord(isScanning);
    this.#hasId = hasId;
  }

  get key(): Key {
    this.record.words.position = 0;
    return readValue(this.record.words) as Key;
  }

  get id(): EntryId {
    this.record.words.position = this.keyEnd;
    return this.#hasId ? (readValue(this.record.words) as EntryId) : undefined;
  }

  /** Reads the record at `offset`. If that is a row, `split` must follow before its parts are used. */
  read(log: LogFile, offset: number): void {
    log.read(offset, this.record);
    this.log = log;
    this.offset = offset;
  }

  /** Finds where the key and the id end. */
  split(): void {
    const { array } = this.record.words;
    this.keyEnd = endOf(array, 0);
    this.idEnd = this.#hasId ? endOf(array, this.keyEnd) : this.keyEnd;
  }

  /** Whether it starts with the first `count` of these words. No encoded key or id is the start of another. */
  startsWith({ array }: Words, count: number): boolean {
    return compareWords(this.record.words.array, 0, array, 0, count) === 0;
  }

  // A long value is read from its file only now. So call these before the collection is changed again.

  /** The key, the id and the value, positioned at the value. */
  words(): Words {
    const words = (this.log as LogFile).wordsOf(this.offset, this.record);
    words.position = this.idEnd;
    return words;
  }

  /** The value, as a new copy. */
  value(): unknown {
    const words = this.words();
    const value = readValue(words);
    this.discard(words);
    return value;
  }

  /** Frees what `words` gave, if it is large. The record's own memory is spared, since the next row is read into it. */
  discard(words: Words): void {
    if (words !== this.record.words) {
      discardLarge(words.bytes);
    }
  }

  /** Like `value`, but the rows in a value that is an array stay encoded. */
  items(): unknown {
    return readItems(this.words());
  }

  encoded(): Encoded {
    const words = this.words();
    return new Encoded(words, this.idEnd, words.length);
  }
}
