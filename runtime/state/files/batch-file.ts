// A file of encoded batches, read from start to end. Each batch follows a head of three words: its length in bytes, its
// checksum, and a checksum of those two.

import { crc32 } from "node:zlib";
import type { Bytes } from "../../data/codec.ts";
import { allocateLarge } from "../../data/large.ts";
import type { StateFile } from "./state-file.ts";

const head = new Uint32Array(3);
const headBytes = new Uint8Array(head.buffer);

/** What reading batches needs of a file. */
export type ReadableFile = Pick<StateFile, "salt" | "length" | "read" | "damaged">;

export function appendBatch(file: StateFile, bytes: Uint8Array): void {
  head.set([bytes.length, crc32(bytes)]);
  head[2] = checksumOfHead(file, file.length);
  file.append(headBytes);
  file.append(bytes);
}

/** The file's batches, each in memory of its own. */
export function* batchesIn(file: ReadableFile): Generator<Bytes> {
  for (let position = 0; position < file.length; ) {
    file.read(headBytes, position);
    const [length = 0, checksum] = head;
    if (head[2] !== checksumOfHead(file, position)) {
      throw file.damaged(`a checksum does not match at byte ${position}`);
    }

    const bytes = new Uint8Array(allocateLarge(length));
    file.read(bytes, position + headBytes.length);
    if (crc32(bytes) !== checksum) {
      throw file.damaged(`a checksum does not match at byte ${position}`);
    }
    position += headBytes.length + length;
    yield bytes;
  }
}

/** It also covers the file and the place that the batch belongs in. */
function checksumOfHead({ salt }: ReadableFile, position: number): number {
  return crc32(headBytes.subarray(0, 2 * head.BYTES_PER_ELEMENT), (salt ^ position) >>> 0);
}
