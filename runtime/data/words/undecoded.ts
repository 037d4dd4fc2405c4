// Reads fields of encoded rows and compares them, so that a row which is only routed, stored or compared is never
// decoded.

import { sameValue } from "../row.ts";
import type { Row } from "../schema.ts";
import { Layout } from "./layout.ts";
import { ARRAY, CONSTANT, OBJECT, PACKED, stepAt, TAG, TAG_BITS, TEXT } from "./tags.ts";
import { decoded, Encoded, readValue } from "./value.ts";
import { type Words, wordsFor } from "./words.ts";

/** The same as `row[name]` on the decoded row. */
export function fieldOf(row: Encoded, name: string): unknown {
  const { words, start } = row;
  const isObject = ((words.array[start] as number) & TAG) === OBJECT;
  const index = isObject ? Layout.at(words.array, start).keys.indexOf(name) : -1;
  if (index < 0) {
    return (decoded(row) as Row)[name];
  }

  words.position = skip(words.array, start + stepAt(words.array, start), index);
  return readValue(words);
}

/** Like `readValue`, but the plain objects that are an array's items stay encoded, in `words`. */
export function readItems(words: Words): unknown {
  const { array } = words;
  const word = array[words.position] as number;
  if ((word & TAG) !== ARRAY) {
    return readValue(words);
  }

  const items = new Array<unknown>(word >>> TAG_BITS);
  words.position++;
  for (let index = 0; index < items.length; index++) {
    const start = words.position;
    if (((array[start] as number) & TAG) === OBJECT) {
      words.position = skip(array, start, 1);
      items[index] = new Encoded(words, start, words.position);
    } else {
      items[index] = readValue(words);
    }
  }
  return items;
}

/** `sameValue` for rows that may be encoded. */
export function sameRow(a: unknown, b: unknown): boolean {
  return (
    (a instanceof Encoded && b instanceof Encoded ? sameWords(a, b) : undefined) ??
    sameValue(decoded(a), decoded(b))
  );
}

/**
 * Undefined if the words cannot decide: objects are equal whatever the order of their keys, and msgpack may hold
 * anything.
 */
function sameWords(a: Encoded, b: Encoded): boolean | undefined {
  const [first, second] = [a.words.array, b.words.array];
  const offset = b.start - a.start;

  for (let start = a.start, end = start; start < a.end; start = end) {
    end = start + stepAt(first, start);
    for (let at = start; at < end; at++) {
      if (first[at] !== second[at + offset]) {
        return isAmbiguous(first[start] as number) || isAmbiguous(second[start + offset] as number)
          ? undefined
          : false;
      }
    }
  }
  return true;
}

function isAmbiguous(word: number): boolean {
  return (word & TAG) === OBJECT || (word & TAG) === PACKED;
}

export function isText({ words, start }: Encoded): boolean {
  return ((words.array[start] as number) & TAG) === TEXT;
}

/** The position after the value at `start`. */
export function endOf(array: Int32Array, start: number): number {
  const word = array[start] as number;
  if ((word & 1) === 1 || (word & TAG) === CONSTANT) {
    return start + 1;
  }
  return (word & TAG) === TEXT ? start + 1 + wordsFor(word >>> TAG_BITS) : skip(array, start, 1);
}

/** The position after `count` values. */
function skip(array: Int32Array, start: number, count: number): number {
  let position = start;
  for (let left = count; left > 0; left--) {
    const word = array[position] as number;
    if ((word & TAG) === ARRAY) {
      left += word >>> TAG_BITS;
    } else if ((word & TAG) === OBJECT) {
      left += Layout.at(array, position).keys.length;
    }
    position += stepAt(array, position);
  }
  return position;
}
