// One value as words. A row is encoded once, where it is made, and from there on is only copied. A call of msgpackr
// for each row costs several times as much, as `bun run bench codec` shows, and is kept for rare types.

import { Buffer } from "node:buffer";
import { decode, encode } from "../codec.ts";
import { Dec } from "../dec.ts";
import { isPlainObject } from "../row.ts";
import type { Row } from "../schema.ts";
import { KeyStep, Layout } from "./layout.ts";
import * as tags from "./tags.ts";
import type { Words } from "./words.ts";

/** The length of text in bytes must fit beside a tag. */
const MOST_TEXT_BYTES = 2 ** 28 - 1;
/** Text with fewer characters fits whatever they are. */
const LONG_TEXT = 2 ** 26;
/** Deeper values go to msgpackr, which also refuses cycles. */
const DEEPEST = 8;

const pair = new Int32Array(2);
const float = new Float64Array(pair.buffer);
const bigint = new BigInt64Array(pair.buffer);

/** A value that has not been decoded. It can be written in place of that value, also inside another. */
export class Encoded {
  readonly words: Words;
  readonly start: number;
  readonly end: number;

  constructor(words: Words, start: number, end: number) {
    this.words = words;
    this.start = start;
    this.end = end;
  }

  /** What msgpackr writes in its place, when it is inside a value that has no layout. */
  toJSON(): unknown {
    return decoded(this);
  }
}

/** The value itself, whether it is given encoded or not. */
export function decoded(value: unknown): unknown {
  if (!(value instanceof Encoded)) {
    return value;
  }
  value.words.position = value.start;
  return readValue(value.words);
}

/** Adds any plain data to `words`. It is kept small, so that its commonest cases are compiled into its callers. */
export function writeValue(words: Words, value: unknown, depth = 0): void {
  if (typeof value === "number" && (value << 1) >> 1 === value && value !== 0) {
    words.push((value << 1) | 1);
  } else if (value === undefined) {
    words.push(tags.UNDEFINED);
  } else if (value instanceof Encoded) {
    words.append(value.words.array, value.start, value.end - value.start);
  } else {
    writeTagged(words, value, depth);
  }
}

/** Reads the next value, as a new copy. */
export function readValue(words: Words): unknown {
  const word = words.take();
  return (word & 1) === 1 ? word >> 1 : word === tags.UNDEFINED ? undefined : readTagged(words, word);
}

function writeTagged(words: Words, value: unknown, depth: number): void {
  if (typeof value === "number") {
    writeNumber(words, value);
  } else if (
    typeof value === "string" &&
    (value.length < LONG_TEXT || Buffer.byteLength(value) <= MOST_TEXT_BYTES)
  ) {
    const start = words.length;
    words.push(0);
    const size = words.pushText(value);
    words.array[start] = tags.TEXT | (size << tags.TAG_BITS);
  } else if (value === null) {
    words.push(tags.NULL);
  } else if (Array.isArray(value) && depth < DEEPEST) {
    words.push(tags.ARRAY | (value.length << tags.TAG_BITS));
    for (let index = 0; index < value.length; index++) {
      writeValue(words, value[index], depth + 1);
    }
  } else if (!(depth < DEEPEST && isPlainObject(value) && writeObject(words, value, depth + 1))) {
    writeOther(words, value);
  }
}

function readTagged(words: Words, word: number): unknown {
  switch (word & tags.TAG) {
    case tags.TEXT:
      return words.takeText(word >>> tags.TAG_BITS);
    case tags.OBJECT:
      return Layout.at(words.array, words.position++ - 1).build(readValue, words);
    case tags.ARRAY:
      return readArray(words, word >>> tags.TAG_BITS);
    case tags.CONSTANT:
      return tags.CONSTANTS[word >>> tags.TAG_BITS];
    case tags.FLOAT:
      readPair(words);
      return word === tags.DATE ? new Date(float[0] as number) : float[0];
    case tags.BIGINT:
      readPair(words);
      return bigint[0];
    case tags.BYTES:
      return words.takeBytes(words.take());
    default:
      return decode(words.takeBytes(words.take()));
  }
}

function writeNumber(words: Words, value: number): void {
  if (Object.is(value, 0)) {
    words.push(1);
  } else if (Number.isNaN(value)) {
    words.push(tags.NOT_A_NUMBER);
  } else {
    float[0] = value;
    writePair(words, tags.FLOAT);
  }
}

function writeObject(words: Words, row: Row, depth: number): boolean {
  const start = words.length;
  let step: KeyStep | undefined = KeyStep.first;

  words.push(0);
  words.push(0);
  for (const key in row) {
    step = step.tryTo(key);
    if (step === undefined) {
      words.length = start;
      return false;
    }
    writeValue(words, row[key], depth);
  }

  const { lead, check } = step.layout;
  words.array[start] = lead;
  words.array[start + 1] = check;
  return true;
}

function writeOther(words: Words, value: unknown): void {
  if (typeof value === "boolean") {
    words.push(value ? tags.TRUE : tags.FALSE);
  } else if (typeof value === "bigint" && BigInt.asIntN(64, value) === value) {
    bigint[0] = value;
    writePair(words, tags.BIGINT);
  } else if (value instanceof Date) {
    float[0] = value.getTime();
    writePair(words, tags.DATE);
  } else if (value instanceof Dec) {
    writeValue(words, value.toJSON());
  } else if (typeof value === "function") {
    words.push(tags.UNDEFINED);
  } else {
    const bytes = value instanceof Uint8Array && value.constructor === Uint8Array ? value : encode(value);
    words.push(bytes === value ? tags.BYTES : tags.PACKED);
    words.push(bytes.length);
    words.pushBytes(bytes);
  }
}

function writePair(words: Words, tag: number): void {
  words.push(tag);
  words.push(pair[0] as number);
  words.push(pair[1] as number);
}

function readPair(words: Words): void {
  pair[0] = words.take();
  pair[1] = words.take();
}

function readArray(words: Words, length: number): unknown[] {
  const items = new Array<unknown>(length);
  for (let index = 0; index < length; index++) {
    items[index] = readValue(words);
  }
  return items;
}
