// Writes encoded rows as JSON without making objects or strings of them, which halves the work of a file's sink.
// The result is exactly that of `toJson`, which is called for all but the commonest values.

import { Buffer } from "node:buffer";
import type { Batch } from "../batch.ts";
import { toJson } from "../json.ts";
import { Layout } from "./layout.ts";
import * as tags from "./tags.ts";
import { readValue } from "./value.ts";
import { type Words, wordsFor } from "./words.ts";

const [NEWLINE, QUOTE, BACKSLASH, SPACE, COMMA, MINUS, ZERO, OPEN, CLOSE] = Buffer.from(
  '\n"\\ ,-0{}',
) as unknown as Codes;
type Codes = [number, number, number, number, number, number, number, number, number];

const NULL = Buffer.from("null");
const MOST_DIGITS = 11;
const MOST_BYTES_PER_UNIT = 3;

/** Each key of a layout, quoted and followed by a colon. */
const labels = new Map<Layout, Buffer[]>();
let output = Buffer.allocUnsafeSlow(1024);
let length = 0;

/** A batch's rows, one a line. */
export function jsonLinesOf(batch: Batch): Uint8Array {
  length = 0;
  while (batch.next()) {
    const { words, start } = batch.encoded();
    words.position = start;
    writeJson(words);
    writeByte(NEWLINE);
  }
  return new Uint8Array(output.subarray(0, length));
}

function writeJson(words: Words): void {
  const word = words.array[words.position] as number;
  if ((word & 1) === 1) {
    words.position++;
    writeInteger(word >> 1);
  } else if ((word & tags.TAG) === tags.OBJECT) {
    writeObject(words);
  } else if (word === tags.NULL) {
    words.position++;
    writeBytes(NULL);
  } else if ((word & tags.TAG) !== tags.TEXT || !writePlainText(words, word >>> tags.TAG_BITS)) {
    const value = readValue(words);
    const text = typeof value === "bigint" || Number.isFinite(value) ? String(value) : toJson(value);
    reserve(text.length * MOST_BYTES_PER_UNIT);
    length += output.write(text, length);
  }
}

function writeObject(words: Words): void {
  const layout = Layout.at(words.array, words.position);
  words.position += 2;
  writeByte(OPEN);

  const start = length;
  for (const label of labels.get(layout) ?? labelsOf(layout)) {
    if (words.array[words.position] === tags.UNDEFINED) {
      words.position++;
      continue;
    }
    if (length > start) {
      writeByte(COMMA);
    }
    writeBytes(label);
    writeJson(words);
  }
  writeByte(CLOSE);
}

function labelsOf(layout: Layout): Buffer[] {
  const made = layout.keys.map((key) => Buffer.from(`${JSON.stringify(key)}:`));
  labels.set(layout, made);
  return made;
}

/** Writes nothing, and gives false, if the text has a character that must be escaped. */
function writePlainText(words: Words, size: number): boolean {
  reserve(size + 2);
  const { bytes } = words;
  const target = output;
  const from = (words.position + 1) * Int32Array.BYTES_PER_ELEMENT;
  const to = length + 1;

  for (let index = 0; index < size; index++) {
    const byte = bytes[from + index] as number;
    if (byte < SPACE || byte === QUOTE || byte === BACKSLASH) {
      return false;
    }
    target[to + index] = byte;
  }

  target[length] = QUOTE;
  target[to + size] = QUOTE;
  length = to + size + 1;
  words.position += 1 + wordsFor(size);
  return true;
}

function writeInteger(value: number): void {
  reserve(MOST_DIGITS);
  if (value < 0) {
    output[length++] = MINUS;
  }

  let end = length + 1;
  for (let power = 10; power <= Math.abs(value); power *= 10) {
    end++;
  }
  for (let rest = Math.abs(value), at = end - 1; at >= length; at--) {
    const higher = (rest / 10) | 0;
    output[at] = ZERO + rest - higher * 10;
    rest = higher;
  }
  length = end;
}

function writeByte(byte: number): void {
  reserve(1);
  output[length++] = byte;
}

function writeBytes(bytes: Buffer): void {
  reserve(bytes.length);
  const target = output;
  const start = length;
  for (let index = 0; index < bytes.length; index++) {
    target[start + index] = bytes[index] as number;
  }
  length += bytes.length;
}

function reserve(bytes: number): void {
  if (length + bytes > output.length) {
    output = Buffer.concat([output], Math.max(length + bytes, output.length * 2));
  }
}
