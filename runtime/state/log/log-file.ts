import { crc32 } from "node:zlib";
import { allocateLarge } from "../../data/large.ts";
import { Layout } from "../../data/words/layout.ts";
import { OBJECT, stepAt, TAG } from "../../data/words/tags.ts";
import { readValue, writeValue } from "../../data/words/value.ts";
import { WORD_BYTES, Words } from "../../data/words/words.ts";
import { BLOCK_BYTES, type BlockCache, type BlockSource, NO_FRAMES, wordOf } from "../files/block-cache.ts";
import type { StateFile } from "../files/state-file.ts";
import * as records from "./record.ts";

/** A longer value is stored as it is, after its record. Finding its key then does not read it. */
const LONGEST_PACKED_VALUE = 1024;
/**
 * Only one in this many misses brings its block into the cache, so a block gets there only if it is read often. The
 * system's file cache serves the others nearly as well. A prime, so that no regular pattern of reads always loses.
 */
const MISSES_PER_ADMISSION = 17;
const NONE = -1;

let misses = 0;

/** What a commit records of a log file. */
export interface LogFileRecord {
  readonly name: string;
  readonly number: number;
  /** The size of the records that are still live. */
  readonly liveBytes: number;
  /** What cleaning it would gain: the size of its rows that were deleted or replaced, and of its records of deletions. */
  readonly garbageBytes: number;
  /** The offset of its last template or layout, each of which names the one before. */
  readonly lastDefinition: number;
  /** When the first of its rows was deleted or replaced, in epoch milliseconds. */
  readonly staleSince: number | undefined;
}

/** One file of a row log. It also holds the layouts that its rows use, so it can be read without any other. */
export class LogFile implements BlockSource {
  readonly file: StateFile;
  /** Its place in the log. Index entries name it by this. */
  readonly number: number;
  liveBytes: number;
  garbageBytes: number;
  /** Whether any of its rows has been deleted or replaced. */
  isStale: boolean;
  staleSince: number | undefined;
  frames = NO_FRAMES;

  readonly #cache: BlockCache;
  readonly #template = new Int32Array(records.TEMPLATE_WORDS);
  readonly #layouts = new Set<Layout>();
  // The id of the layout that was last used.
  #lastLead = 0;
  #lastCheck = 0;
  #lastDefinition: number;
  #hasDefinitions: boolean;

  /** `stored` is given for a committed file, and is only a number for a new one. */
  constructor(cache: BlockCache, file: StateFile, stored: Partial<LogFileRecord> & { number: number }) {
    this.#cache = cache;
    this.file = file;
    this.number = stored.number;
    this.liveBytes = stored.liveBytes ?? 0;
    this.garbageBytes = stored.garbageBytes ?? 0;
    this.staleSince = stored.staleSince;
    this.isStale = stored.staleSince !== undefined;
    this.#lastDefinition = stored.lastDefinition ?? NONE;
    this.#hasDefinitions = this.#lastDefinition === NONE;
  }

  describe(): LogFileRecord {
    const { file, number, liveBytes, garbageBytes, staleSince } = this;
    return {
      name: file.name,
      number,
      liveBytes,
      garbageBytes,
      lastDefinition: this.#lastDefinition,
      staleSince,
    };
  }

  /** Appends a row whose value starts at word `valueStart`, and gives its offset. It may overwrite that value. */
  put(words: Words, valueStart: number): number {
    if (this.#lastDefinition === NONE) {
      this.#template.set(words.array.subarray(0, Math.min(words.length, records.TEMPLATE_WORDS)));
      this.#define(records.TEMPLATE, (into) => into.append(this.#template, 0, records.TEMPLATE_WORDS));
    }
    this.#defineLayouts(words, valueStart);

    const offset = this.file.length;
    if (words.length - valueStart <= LONGEST_PACKED_VALUE) {
      this.append(records.PUT, words.array, words.length);
    } else {
      const value = words.bytes.subarray(valueStart * WORD_BYTES, words.length * WORD_BYTES);
      const reference = new Int32Array(words.array.subarray(0, valueStart + 2));
      reference.set([words.length - valueStart, crc32(value)], valueStart);
      this.append(records.PUT_APART, reference, reference.length);
      this.file.append(value);
    }
    this.liveBytes += this.file.length - offset;
    return offset;
  }

  /** Appends the first `count` words as a record. */
  append(type: number, words: Int32Array, count: number): void {
    const { file } = this;
    const at = file.reserve(records.mostBytesFor(count));
    const seed = file.salt ^ file.length;
    file.length += records.writeRecord(file.view, at, type, words, count, this.#template, seed);
  }

  /** Reads the record at `offset`. Throws if it is damaged. */
  read(offset: number, into: records.LogRecord): void {
    const { file } = this;
    if (!this.#hasDefinitions) {
      this.#loadDefinitions();
    }

    const isIntact =
      offset >= file.written
        ? records.readRecord(file.view, offset - file.written, this.#template, file.salt ^ offset, into)
        : this.#readWritten(offset, into);
    if (!isIntact) {
      throw file.damaged(`a checksum does not match at byte ${offset}`);
    }
    if (into.type === records.PUT_APART) {
      into.size += (into.words.array[into.words.length - 2] as number) * WORD_BYTES;
    }
  }

  /** Gives some byte of the record at `offset` if that is in memory, so that the processor caches it. */
  touch(offset: number): number {
    const { file, frames } = this;
    if (offset >= file.written) {
      return file.view.getUint8(offset - file.written);
    }

    const block = (offset / BLOCK_BYTES) | 0;
    const frame = (block < frames.length ? (frames[block] as number) : 0) - 1;
    const word = wordOf(frame) + ((offset & (BLOCK_BYTES - 1)) >> 2);
    return frame < 0 ? 0 : (this.#cache.wordsOf(frame)[word] as number) & 1;
  }

  /** The words of the row that `read` gave for `offset`, with all of its value. They may be the record's own. */
  wordsOf(offset: number, { type, words, size }: records.LogRecord): Words {
    if (type === records.PUT) {
      return words;
    }

    const valueStart = words.length - 2;
    const count = words.array[valueStart] as number;
    const whole = Words.holding(new Int32Array(allocateLarge((valueStart + count) * WORD_BYTES)));
    const value = whole.bytes.subarray(valueStart * WORD_BYTES);
    whole.array.set(words.array.subarray(0, valueStart));

    this.file.read(value, offset + size - value.length);
    if ((crc32(value) | 0) !== words.array[valueStart + 1]) {
      throw this.file.damaged(`a checksum does not match at byte ${offset}`);
    }
    return whole;
  }

  load(block: number, into: Uint8Array): void {
    this.file.read(into, block * BLOCK_BYTES);
  }

  close(): void {
    this.#cache.forget(this);
    this.file.close();
  }

  /** Reads from the cache, unless that lacks the block or the record may reach into the next one. */
  #readWritten(offset: number, into: records.LogRecord): boolean {
    const room = BLOCK_BYTES - (offset & (BLOCK_BYTES - 1));
    const block = (offset / BLOCK_BYTES) | 0;
    const isCached = block < this.frames.length && this.frames[block] !== 0;

    if (room >= records.MOST_HEAD_BYTES && (isCached || this.#admits(offset + room, into))) {
      const frame = this.#cache.fetch(this, block);
      const view = this.#cache.viewOf(frame);
      const start = wordOf(frame) * WORD_BYTES + BLOCK_BYTES - room;
      if (records.mostBytesFor(records.countAt(view, start)) <= room) {
        return records.readRecord(view, start, this.#template, this.file.salt ^ offset, into);
      }
    }
    return this.#readUncached(offset, into);
  }

  /** Whether to cache the block that ends at `end`. One that may still grow cannot be, and a scan caches nothing. */
  #admits(end: number, reader: records.LogRecord): boolean {
    const isWhole = end <= this.file.written || this.file.isSealed;
    return isWhole && !reader.isScanning && ++misses % MISSES_PER_ADMISSION === 0;
  }

  #readUncached(offset: number, into: records.LogRecord): boolean {
    const { file } = this;
    const { window } = into;
    const head = window.cover(file, offset, records.MOST_HEAD_BYTES);

    // Each word takes at least the two bits of its code, so a greater count can only be damage.
    const count = records.countAt(window.view, head);
    if (count > 4 * (file.length - offset)) {
      return false;
    }
    const start = window.cover(file, offset, records.mostBytesFor(count));
    return records.readRecord(window.view, start, this.#template, file.salt ^ offset, into);
  }

  #defineLayouts({ array, length }: Words, start: number): void {
    for (let position = start; position < length; ) {
      const word = array[position] as number;
      if ((word & TAG) === OBJECT && (word !== this.#lastLead || array[position + 1] !== this.#lastCheck)) {
        this.#defineLayout(Layout.at(array, position));
      }
      position += (word & 1) === 1 ? 1 : stepAt(array, position);
    }
  }

  #defineLayout(layout: Layout): void {
    this.#lastLead = layout.lead;
    this.#lastCheck = layout.check;
    if (!this.#layouts.has(layout)) {
      this.#layouts.add(layout);
      this.#define(records.LAYOUT, (into) => writeValue(into, layout.keys));
    }
  }

  #define(type: number, write: (into: Words) => void): void {
    const words = new Words();
    words.push(this.#lastDefinition);
    write(words);
    this.#lastDefinition = this.file.length;
    this.append(type, words.array, words.length);
  }

  #loadDefinitions(): void {
    const record = new records.LogRecord(false);
    const { words } = record;
    this.#hasDefinitions = true;

    for (let offset = this.#lastDefinition; offset !== NONE; offset = words.array[0] as number) {
      this.read(offset, record);
      words.position = 1;
      if (record.type === records.LAYOUT) {
        Layout.of(readValue(words) as string[]);
      } else {
        this.#template.set(words.array.subarray(1, words.length));
      }
    }
  }
}
