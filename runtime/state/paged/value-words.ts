// One value as words. Only this thread reads them, and only in this run, so an object needs no more than the
// number of its layout. A call of msgpackr for each row costs several times as much, and is kept for rare types.

import { decode, encode } from "../../data/codec.ts";
import { isPlainObject, objectLiteral } from "../../data/row.ts";
import type { Row } from "../../data/schema.ts";
import type { Words } from "./words.ts";

// An odd word is a small integer. An even one has a tag, and above it a length or a number.
const CONSTANT = 0;
const FLOAT = 2;
const BIGINT = 4;
const TEXT = 6;
const ARRAY = 8;
const OBJECT = 10;
const BYTES = 12;
const PACKED = 14;
const TAG_BITS = 4;
const TAG = (1 << TAG_BITS) - 1;

const CONSTANTS: readonly unknown[] = [null, undefined, false, true];
/** Its length in bytes must fit beside a tag. */
const LONGEST_TEXT = 2 ** 26;
/** Deeper values go to msgpackr, which also refuses cycles. */
const DEEPEST = 8;
/** Objects that are used as dictionaries have no end of layouts. */
const MOST_LAYOUTS = 8192;

const pair = new Int32Array(2);
const float = new Float64Array(pair.buffer);
const bigint = new BigInt64Array(pair.buffer);

/** The keys of an object, in order. Layouts form a tree, with one more key at each step. */
class Layout {
  static readonly all: Layout[] = [];
  static readonly empty = new Layout(undefined, "");

  readonly number = Layout.all.push(this) - 1;
  readonly #parent: Layout | undefined;
  readonly #key: string;
  #children: Map<string, Layout> | undefined;
  #recent: Layout | undefined;
  #build: ((read: typeof readValue, words: Words) => Row) | undefined;

  constructor(parent: Layout | undefined, key: string) {
    this.#parent = parent;
    this.#key = key;
  }

  /** The layout with one more key, unless there are too many. */
  with(key: string): Layout | undefined {
    if (this.#recent === undefined || this.#recent.#key !== key) {
      this.#children ??= new Map();
      if (!this.#children.has(key) && Layout.all.length < MOST_LAYOUTS) {
        this.#children.set(key, new Layout(this, key));
      }
      this.#recent = this.#children.get(key);
    }
    return this.#recent;
  }

  read(words: Words): Row {
    this.#build ??= this.#compile();
    return this.#build(readValue, words);
  }

  #compile(): (read: typeof readValue, words: Words) => Row {
    const keys: string[] = [];
    for (let layout: Layout = this; layout.#parent !== undefined; layout = layout.#parent) {
      keys.unshift(layout.#key);
    }
    const fields = keys.map(() => "read(words)");
    return new Function("read", "words", `return ${objectLiteral(keys, fields)};`) as () => Row;
  }
}

/** Adds any plain data to `words`. */
export function writeValue(words: Words, value: unknown, depth = 0): void {
  if (typeof value === "number") {
    writeNumber(words, value);
  } else if (typeof value === "string" && value.length < LONGEST_TEXT) {
    const start = words.length;
    words.push(0);
    const size = words.pushText(value);
    words.array[start] = TEXT | (size << TAG_BITS);
  } else if (value == null || typeof value === "boolean") {
    words.push(CONSTANT | (CONSTANTS.indexOf(value) << TAG_BITS));
  } else if (typeof value === "bigint" && BigInt.asIntN(64, value) === value) {
    bigint[0] = value;
    writePair(words, BIGINT);
  } else if (Array.isArray(value) && depth < DEEPEST) {
    words.push(ARRAY | (value.length << TAG_BITS));
    for (let index = 0; index < value.length; index++) {
      writeValue(words, value[index], depth + 1);
    }
  } else if (!(isPlainObject(value) && depth < DEEPEST && writeObject(words, value, depth + 1))) {
    const isBytes = value instanceof Uint8Array && value.constructor === Uint8Array;
    const bytes = isBytes ? value : encode(value);
    words.push(isBytes ? BYTES : PACKED);
    words.push(bytes.length);
    words.pushBytes(bytes);
  }
}

/** Reads the next value, as a new copy. */
export function readValue(words: Words): unknown {
  const word = words.take();
  if ((word & 1) === 1) {
    return word >> 1;
  }

  const number = word >>> TAG_BITS;
  switch (word & TAG) {
    case TEXT:
      return words.takeText(number);
    case OBJECT:
      return (Layout.all[number] as Layout).read(words);
    case ARRAY:
      return readArray(words, number);
    case CONSTANT:
      return CONSTANTS[number];
    case FLOAT:
      readPair(words);
      return float[0];
    case BIGINT:
      readPair(words);
      return bigint[0];
    case BYTES:
      return words.takeBytes(words.take());
    default:
      return decode(words.takeBytes(words.take()));
  }
}

function writeNumber(words: Words, value: number): void {
  if ((value << 1) >> 1 === value && !Object.is(value, -0)) {
    words.push((value << 1) | 1);
  } else {
    float[0] = value;
    writePair(words, FLOAT);
  }
}

function writeObject(words: Words, row: Row, depth: number): boolean {
  const start = words.length;
  let layout: Layout | undefined = Layout.empty;

  words.push(0);
  for (const key in row) {
    layout = layout.with(key);
    if (layout === undefined) {
      words.length = start;
      return false;
    }
    writeValue(words, row[key], depth);
  }
  words.array[start] = OBJECT | (layout.number << TAG_BITS);
  return true;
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
