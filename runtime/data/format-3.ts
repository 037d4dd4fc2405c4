// Format 3 had an encoding of its own for a batch with a large row, and stored such a batch in pieces. It is three words
// (a mark, its length in bytes, and the number of words in the run), the run of changes, and the rest as msgpack.

import { type Bytes, decode } from "./codec.ts";
import { allocateLarge, makeRoomFor } from "./large.ts";
import { WORD_BYTES } from "./words/words.ts";

/** No msgpack document starts with this byte. */
const MARK = 0xc1;
const HEAD_WORDS = 3;

/** Whether an encoded batch is a large one, or the first piece of one. */
export function isLargeBatch(bytes: Bytes): boolean {
  return bytes[0] === MARK;
}

/** The words share the memory of `bytes`. */
export function decodeLargeBatch<Rest>(bytes: Bytes): Rest & { words: Int32Array } {
  const { buffer, byteOffset } = bytes.byteOffset % WORD_BYTES === 0 ? bytes : new Uint8Array(bytes);
  const start = HEAD_WORDS * WORD_BYTES;
  const words = new Int32Array(buffer, byteOffset + start, headWord(bytes, 2));
  return { ...decode<Rest>(bytes.subarray(start + words.byteLength)), words };
}

/** Joins a large batch's pieces again, given one writer's blobs in order. */
export class PieceJoiner {
  #batch: Bytes | undefined;
  #filled = 0;

  /** Takes the next blob, and gives the batch that it completes, if any. */
  add(blob: Bytes): Bytes | undefined {
    if (this.#batch === undefined && !isLargeBatch(blob)) {
      return blob;
    }

    const batch = this.#batch ?? new Uint8Array(allocateLarge(headWord(blob, 1)));
    makeRoomFor(blob.length);
    batch.set(blob, this.#filled);
    this.#filled = (this.#filled + blob.length) % batch.length;
    this.#batch = this.#filled > 0 ? batch : undefined;
    return this.#filled > 0 ? undefined : batch;
  }
}

function headWord(bytes: Bytes, index: number): number {
  return new DataView(bytes.buffer, bytes.byteOffset).getUint32(index * WORD_BYTES, true);
}
