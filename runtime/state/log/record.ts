// The records of a row log. A record holds a run of words, packed into bytes:
//
//   checksum (4 bytes) | head (varint: the number of words × 8 + the type) | a 2-bit code for each word | the words' bytes
//
// A word's code says that it takes 2, 3 or 4 bytes, or none because it equals the word at the same place in the file's
// template, which is a copy of its first row. Rows of one table share their layout, many tags and often text, so this
// saves about two fifths. Unlike a compressed block, a record can still be read and checked on its own.

import { Words } from "../../data/words/words.ts";
import { ReadWindow } from "./read-window.ts";

/** A key, an id if the collection has them, and a value. */
export const PUT = 0;
/** Like `PUT`, with the value's length in words and its CRC-32 in its place. The value itself follows the record. */
export const PUT_APART = 1;
/** The index entry of an earlier `PUT`, which is no longer live. */
export const DELETE = 2;
/** The offset of the previous `TEMPLATE` or `LAYOUT`, and then the template. */
export const TEMPLATE = 3;
/** The offset of the previous `TEMPLATE` or `LAYOUT`, and then the keys of an object layout that later records use. */
export const LAYOUT = 4;

export const TEMPLATE_WORDS = 64;
/** The most that a checksum and a head take. */
export const MOST_HEAD_BYTES = 9;

const CHECKSUM_BYTES = 4;
const TYPE_BITS = 3;
const TYPE = (1 << TYPE_BITS) - 1;
const MORE = 0x80;
const NO_TEMPLATE = new Int32Array(TEMPLATE_WORDS);

/** How much is read from a file at once: for one row, and for going through its rows in order. */
const READ_ONE = 512;
const READ_AHEAD = 64 * 1024;

/** A record that has been read. Its memory is used again for the next one. */
export class LogRecord {
  readonly words = new Words();
  type = PUT;
  /** The bytes that it takes in its file, with any value that follows it. */
  size = 0;
  readonly window: ReadWindow;
  /** Whether it is for going through a file's records in order. */
  readonly isScanning: boolean;

  constructor(isScanning: boolean) {
    this.isScanning = isScanning;
    this.window = new ReadWindow(isScanning ? READ_AHEAD : READ_ONE);
  }
}

/** The most bytes that a record of `count` words takes. */
export function mostBytesFor(count: number): number {
  return MOST_HEAD_BYTES + ((count + 3) >>> 2) + 4 * count;
}

/** The number of words of the record at `start`. */
export function countAt(view: DataView, start: number): number {
  return headAt(view, start) >>> TYPE_BITS;
}

/** Writes the first `count` words as a record at `start`, and gives its size. `seed` ties the checksum to its place. */
export function writeRecord(
  view: DataView,
  start: number,
  type: number,
  words: Int32Array,
  count: number,
  template: Int32Array,
  seed: number,
): number {
  const usual = type <= PUT_APART ? template : NO_TEMPLATE;
  let head = (count << TYPE_BITS) | type;
  let checksum = mixIn(seed, head);
  let codesAt = start + CHECKSUM_BYTES;
  for (; head >>> 7 !== 0; head >>>= 7) {
    view.setUint8(codesAt++, head | MORE);
  }
  view.setUint8(codesAt++, head);

  let at = codesAt + ((count + 3) >>> 2);
  let codes = 0;
  for (let index = 0; index < count; index++) {
    const word = words[index] as number;
    checksum = mixIn(checksum, word);
    if (word !== usual[index & (TEMPLATE_WORDS - 1)]) {
      const code = (31 - Math.clz32(word | 0x100)) >> 3;
      view.setInt32(at, word, true);
      at += code + 1;
      codes |= code << ((index & 3) << 1);
    }
    if ((index & 3) === 3) {
      view.setUint8(codesAt++, codes);
      codes = 0;
    }
  }
  if ((count & 3) !== 0) {
    view.setUint8(codesAt, codes);
  }

  view.setInt32(start, mixIn(checksum, at - start), true);
  return at - start;
}

/** Reads the record at `start`, and says whether its checksum matches. The view must reach to `mostBytesFor` it. */
export function readRecord(
  view: DataView,
  start: number,
  template: Int32Array,
  seed: number,
  into: LogRecord,
): boolean {
  const head = headAt(view, start);
  const count = head >>> TYPE_BITS;
  const usual = (head & TYPE) <= PUT_APART ? template : NO_TEMPLATE;
  const { words } = into;
  words.length = 0;
  words.reserve(count);
  const { array } = words;

  let checksum = mixIn(seed, head);
  let codesAt = start + CHECKSUM_BYTES + Math.max(((38 - Math.clz32(head)) / 7) | 0, 1);
  let at = codesAt + ((count + 3) >>> 2);
  let codes = 0;
  for (let index = 0; index < count; index++) {
    codes = (index & 3) === 0 ? view.getUint8(codesAt++) : codes >> 2;
    const code = codes & 3;
    let word = usual[index & (TEMPLATE_WORDS - 1)] as number;
    if (code !== 0) {
      word = view.getInt32(at, true) & (-1 >>> (24 - 8 * code));
      at += code + 1;
    }
    array[index] = word;
    checksum = mixIn(checksum, word);
  }

  words.length = count;
  into.type = head & TYPE;
  into.size = at - start;
  return view.getInt32(start, true) === mixIn(checksum, at - start);
}

function headAt(view: DataView, start: number): number {
  let head = 0;
  let byte = MORE;
  for (let index = 0; byte >= MORE && index < MOST_HEAD_BYTES - CHECKSUM_BYTES; index++) {
    byte = view.getUint8(start + CHECKSUM_BYTES + index);
    head |= (byte & ~MORE) << (7 * index);
  }
  return head;
}

/**
 * One step of the checksum. It is one-to-one in each argument, so damage to any one word always shows. The word is
 * scrambled first, or one flipped bit in it could undo a flipped top bit of the word before.
 */
function mixIn(checksum: number, word: number): number {
  const product = Math.imul(checksum ^ Math.imul(word, 0x85ebca6b), 0x9e3779b1);
  return (((product << 13) | (product >>> 19)) + 0x6a09e667) | 0;
}
