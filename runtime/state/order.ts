// How each kind of collection orders its entries. It decides an index entry's sort words, and so is part of the stored
// format. Sort words need not be unique: two rows that share them are told apart by reading their keys.

import { readValue } from "../data/words/value.ts";
import type { Words } from "../data/words/words.ts";
import { hashWords, LEAST_WORD } from "./index/entry.ts";

/** A time, and a serial number that tells equal times apart. */
export type Moment = readonly [time: number, serial: number];

// An order is named by its number of sort words.

/** Entries have a key and no id. The sort word is the key's hash. */
export const BY_KEY = 1;
/** The key's hash, then the id. Counting numbers come first and by size, and other ids in no useful order. */
export const BY_ID = 2;
/** Across all keys: a constant, the id, which is a time, and then the key as `BY_ID` orders an id. */
export const BY_TIME = 4;
/** The key's hash, then the id, which is a `Moment`. */
export const BY_MOMENT = 5;

export type Order = typeof BY_KEY | typeof BY_ID | typeof BY_TIME | typeof BY_MOMENT;

const float = new DataView(new ArrayBuffer(8));

/** Computes the sort words of the row at `start` in `words`, whose key ends at `keyEnd` and whose id ends at `idEnd`. */
export function writeSortWords(
  order: Order,
  words: Words,
  start: number,
  keyEnd: number,
  idEnd: number,
  into: Int32Array,
): void {
  into[0] = hashWords(words.array, start, keyEnd);

  if (order === BY_ID) {
    into[1] = rankOf(words, keyEnd, idEnd);
  } else if (order === BY_MOMENT) {
    words.position = keyEnd + 1;
    writeNumber(readValue(words) as number, into, 1);
    writeNumber(readValue(words) as number, into, 3);
  } else if (order === BY_TIME) {
    words.position = keyEnd;
    into[0] = LEAST_WORD;
    writeNumber(readValue(words) as number, into, 1);
    into[3] = rankOf(words, start, keyEnd);
  }
}

/** Small integers take the negative half of a word, in order. All else is hashed into the positive half. */
function rankOf({ array }: Words, start: number, end: number): number {
  const word = array[start] as number;
  return (word & 1) === 1 ? (word >> 1) - 2 ** 30 : hashWords(array, start, end) >>> 1;
}

/** As two signed words that sort like the number. */
function writeNumber(value: number, into: Int32Array, at: number): void {
  float.setFloat64(0, value);
  const negative = float.getInt32(0) >> 31;
  into[at] = float.getInt32(0) ^ (negative & ~LEAST_WORD);
  into[at + 1] = float.getInt32(4) ^ negative ^ LEAST_WORD;
}
