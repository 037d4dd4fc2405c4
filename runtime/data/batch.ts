// A batch is a list of changes encoded as 32-bit words, inside a msgpack document that also lists the object layouts
// which they use. Channels, windows and outboxes all hold batches, so a row passes from one to the next without being
// encoded again.
//
// A change is its length in words, negative for a retraction, and then four values: time, key, version and row.

import { decodeBatch, encodeBatch } from "./batch-encoding.ts";
import type { Version, Weight } from "./change.ts";
import type { Bytes } from "./codec.ts";
import { readFormat1 } from "./format-1.ts";
import type { Key } from "./key.ts";
import { Layout } from "./words/layout.ts";
import { OBJECT, stepAt, TAG } from "./words/tags.ts";
import { endOf } from "./words/undecoded.ts";
import { Encoded, readValue, writeValue } from "./words/value.ts";
import { Words } from "./words/words.ts";

/** The most that a batch holds, unless one row is larger. */
const MOST_WORDS = 64 * 1024;
const MOST_ROWS = 2048;
const PART_ROWS = 384;
const UPDATE_ROOM = 1.125;
/** A batch may list all known layouts, used or not, if that adds at most one byte for this many of its words. */
const LAYOUTS_SHARE = 16;

/** A batch as it crosses a channel. */
export interface EncodedBatch {
  readonly bytes: Bytes;
  readonly rows: number;
}

/**
 * Steps through some changes. A stream's events have no version, and a sink's changes have no key or time.
 *
 * @example
 * while (batch.next()) use(batch.key, batch.row());
 */
export class Batch {
  /** The number of changes. */
  readonly length: number;
  /** Its encoding, if it came as one. */
  readonly bytes: Bytes | undefined;

  /** The memory that the changes are in. */
  readonly words: Words;

  // Of the current change. Its other parts are decoded each time that they are asked for.
  index = -1;
  weight: Weight = 1;
  // Where its last three parts start in `words`. Each ends where the next starts.
  keyStart = 0;
  versionStart = 0;
  rowStart = 0;

  readonly #sharedTime: number | undefined;
  #previousStart = 0;
  #timeStart = 0;
  #end = 0;
  // Where its changes lie in `words`, and the index of the first. Only a part of a batch does not start at 0.
  #start = 0;
  #limit: number;
  #firstIndex = 0;

  /** Reads an encoded batch. It may share memory with `bytes`. `time` replaces that of every change. */
  static from(bytes: Bytes, time?: number): Batch {
    const document = decodeBatch(bytes);
    if (!("words" in document)) {
      const writer = new BatchWriter();
      readFormat1(document, (...change) => writer.add(...change));
      return writer.toBatch();
    }

    for (const keys of document.layouts) {
      Layout.of(keys);
    }
    return new Batch(Words.holding(document.words), document.length, bytes, time);
  }

  constructor(words: Words, length: number, bytes?: Bytes, time?: number) {
    this.words = words;
    this.length = length;
    this.bytes = bytes;
    this.#sharedTime = time;
    this.#limit = words.length;
  }

  get time(): number {
    return this.#sharedTime ?? (this.#valueAt(this.#timeStart) as number);
  }

  get key(): Key {
    return this.#valueAt(this.keyStart) as Key;
  }

  get version(): Version {
    return this.#valueAt(this.versionStart) as Version;
  }

  /** Goes to the next change. After the last it gives false, and starts again. */
  next(): boolean {
    const words = this.words;
    if (this.#end === this.#limit) {
      this.#end = this.#start;
      this.index = this.#firstIndex - 1;
      return false;
    }

    this.index++;
    const { array } = words;
    const size = (array[this.#end] as number) >> 1;
    this.#previousStart = this.#timeStart - 1;
    this.#timeStart = this.#end + 1;
    this.keyStart = endOf(array, this.#timeStart);
    this.versionStart = endOf(array, this.keyStart);
    this.rowStart = endOf(array, this.versionStart);
    this.#end += Math.abs(size);
    this.weight = size < 0 ? -1 : 1;
    return true;
  }

  /** Like `next`, and passes over the changes of the other weight unread. */
  nextOf(weight: Weight): boolean {
    const { array } = this.words;
    while (this.#end < this.#limit && (array[this.#end] as number) * weight < 0) {
      this.#end += Math.abs((array[this.#end] as number) >> 1);
      this.index++;
    }
    return this.next();
  }

  /**
   * Its changes, a few hundred at a time and with the same indexes. State that is prefetched for so few is still in the
   * processor's cache when they are processed. The two halves of an update stay in one part.
   */
  *parts(): Generator<Batch> {
    const { array } = this.words;
    for (let start = this.#start, index = this.#firstIndex; start < this.#limit; ) {
      let end = start;
      let count = 0;
      for (
        let size = 0;
        end < this.#limit && (count < PART_ROWS || (size < 0 && (array[end] as number) > 0));
        count++
      ) {
        size = (array[end] as number) >> 1;
        end += Math.abs(size);
      }

      const part = new Batch(this.words, count, undefined, this.#sharedTime);
      part.#start = start;
      part.#end = start;
      part.#limit = end;
      part.#firstIndex = index;
      part.index = index - 1;
      yield part;
      start = end;
      index += count;
    }
  }

  /** Undoes the last `next`, which must not have been the first. It cannot be called twice in a row. */
  back(): void {
    this.#end = this.#previousStart;
    this.index -= 2;
    this.next();
  }

  get isFollowedByInsertion(): boolean {
    return this.#end < this.#limit && (this.words.array[this.#end] as number) > 0;
  }

  /** Whether the current change is a retraction, and the next an insertion with the same time and key. */
  get startsUpdate(): boolean {
    const { array } = this.words;
    if (this.weight > 0 || !this.isFollowedByInsertion) {
      return false;
    }

    const distance = this.#end + 1 - this.#timeStart;
    let at = this.#timeStart;
    while (at < this.versionStart && array[at] === array[at + distance]) {
      at++;
    }
    return at === this.versionStart;
  }

  /** The current row, as a new copy. */
  row(): unknown {
    return this.#valueAt(this.rowStart);
  }

  /** The rows of all remaining changes. */
  rows(): unknown[] {
    const rows: unknown[] = [];
    while (this.next()) {
      rows.push(this.row());
    }
    return rows;
  }

  /** The current row, for storing it or passing it on. */
  encoded(): Encoded {
    return new Encoded(this.words, this.rowStart, this.#end);
  }

  encodedVersion(): Encoded {
    return new Encoded(this.words, this.versionStart, this.rowStart);
  }

  #valueAt(position: number): unknown {
    this.words.position = position;
    return readValue(this.words);
  }
}

/** Gathers changes into batches. A row is encoded at once, so the caller may change it afterwards. */
export class BatchWriter {
  /** The number of changes. */
  length = 0;
  #words = new Words();
  #start = 0;
  #endsInRetraction = false;

  /** After a retraction it has a little more room, so that the two halves of an update stay in one batch. */
  get isFull(): boolean {
    const room = this.#endsInRetraction ? UPDATE_ROOM : 1;
    return this.length >= MOST_ROWS * room || this.#words.length >= MOST_WORDS * room;
  }

  add(row: unknown, time?: number, key?: Key | Encoded, version?: unknown, weight?: Weight): this {
    writeValue(this.begin(time, key, version), row);
    return this.end(weight ?? 1);
  }

  /** Starts a change, and gives the words to which the caller must write its row before calling `end`. */
  begin(time: number | undefined, key: unknown, version: unknown): Words {
    const words = this.#words;
    this.#start = words.length;
    words.push(0);
    writeValue(words, time);
    writeValue(words, key);
    writeValue(words, version);
    return words;
  }

  end(weight: Weight): this {
    // The length is encoded as a small integer, so that all of a batch's words can be scanned as values.
    this.#words.array[this.#start] = (((this.#words.length - this.#start) * weight) << 1) | 1;
    this.#endsInRetraction = weight < 0;
    this.length++;
    return this;
  }

  /** Encodes the changes, and starts a new batch. */
  take(): Bytes {
    const words = this.#words.array.subarray(0, this.#words.length);
    const bytes = encodeBatch(this.#words, { layouts: layoutsIn(words), length: this.length });

    this.length = 0;
    this.#words.length = 0;
    if (words.length > 2 * MOST_WORDS) {
      this.#words = new Words();
    }
    return bytes;
  }

  /** Gives the changes as a batch for this thread, without encoding them. The writer must not be used again. */
  toBatch(): Batch {
    return new Batch(this.#words, this.length);
  }
}

function layoutsIn(words: Int32Array): (readonly string[])[] {
  // Most jobs have a few layouts, and to name them all is quicker than to find those in use.
  if (Layout.weightOfAll * LAYOUTS_SHARE < words.length) {
    return Layout.all.map(({ keys }) => keys);
  }

  const layouts = new Set<Layout>();
  let last: Layout | undefined;

  for (let position = 0; position < words.length; position += stepAt(words, position)) {
    if (((words[position] as number) & TAG) === OBJECT) {
      const layout = Layout.at(words, position);
      if (layout !== last) {
        layouts.add(layout);
        last = layout;
      }
    }
  }
  return Array.from(layouts, ({ keys }) => keys);
}
