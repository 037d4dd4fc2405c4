// An encoded batch is the msgpack array `[nil, nil, words, rest]`. `words` is binary data, the batch's changes, and `rest`
// has their number and their layouts. The two nils put the words at a multiple of four bytes, so they are read where they
// lie, and are copied only once when they are written. This is part of the stored format.

import { type Bytes, decode, encode } from "./codec.ts";
import type { Format1Blob } from "./format-1.ts";
import { decodeLargeBatch, isLargeBatch } from "./format-3.ts";
import { allocateLarge } from "./large.ts";
import { LARGE_WORDS, WORD_BYTES, type Words } from "./words/words.ts";

/** An array of four, two nils, and the start of binary data with a 32-bit length. */
const HEAD = [0x94, 0xc0, 0xc0, 0xc6];
const HEAD_BYTES = HEAD.length + 4;

/** What an encoded batch holds. */
export interface BatchDocument {
  readonly layouts: readonly (readonly string[])[];
  readonly length: number;
  readonly words: Int32Array;
}

/** Large words are encoded in their own memory, and the caller must then not use them again. */
export function encodeBatch(words: Words, rest: Omit<BatchDocument, "words">): Bytes {
  const size = words.length * WORD_BYTES;
  const tail = encode(rest);
  const total = HEAD_BYTES + size + tail.length;
  let bytes: Bytes;

  if (words.length < LARGE_WORDS) {
    bytes = new Uint8Array(allocateLarge(total));
    bytes.set(words.bytes.subarray(0, size), HEAD_BYTES);
  } else {
    words.reserve(Math.ceil((total - size) / WORD_BYTES));
    bytes = new Uint8Array(words.array.buffer as ArrayBuffer, words.array.byteOffset, total);
    bytes.copyWithin(HEAD_BYTES, 0, size);
  }

  bytes.set(HEAD);
  new DataView(bytes.buffer, bytes.byteOffset).setUint32(HEAD.length, size);
  bytes.set(tail, HEAD_BYTES + size);
  return bytes;
}

/** Reverses `encodeBatch`, and also reads the batches of earlier formats. The words may share the memory of `bytes`. */
export function decodeBatch(bytes: Bytes): BatchDocument | Format1Blob {
  if (bytes[0] !== HEAD[0]) {
    return isLargeBatch(bytes) ? decodeLargeBatch<BatchDocument>(bytes) : decode(bytes);
  }

  const { buffer, byteOffset } = bytes.byteOffset % WORD_BYTES === 0 ? bytes : new Uint8Array(bytes);
  const size = new DataView(buffer, byteOffset).getUint32(HEAD.length);
  const words = new Int32Array(buffer, byteOffset + HEAD_BYTES, size / WORD_BYTES);
  return { ...decode<BatchDocument>(bytes.subarray(HEAD_BYTES + size)), words };
}
