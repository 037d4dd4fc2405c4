// A run is an immutable file of sorted index entries. It is a series of groups, and then a footer.
//
// - A group is up to eight data blocks, and then a summary block. Every block starts with its checksum.
// - A data block holds entries.
// - A summary holds the first entry of each of its data blocks, and a Bloom filter of its entries.
// - The footer is a checksum, and the first entry of each group.
//
// Only the footer is kept in memory, and it is 0.05% of the file. A search for something absent reads one summary.

import { crc32 } from "node:zlib";
import { BLOCK_WORDS } from "../files/block-cache.ts";
import { hashWords } from "./entry.ts";

export const DATA_BLOCKS_PER_GROUP = 8;
/** Where a block's content starts, after its checksum. */
export const CONTENT = 1;
/** Where a summary's filter starts. Before it is room for eight entries of the greatest width. */
const FILTER = 64;
const FILTER_PAIRS = (BLOCK_WORDS - FILTER) / 2;

/** The number of entries in a full data block. */
export function entriesPerBlock(width: number): number {
  return Math.floor((BLOCK_WORDS - CONTENT) / width);
}

/** The checksum of a block or the footer, which also covers where it belongs. */
export function checksumOf(bytes: Uint8Array, block: number, salt: number): number {
  return crc32(bytes.subarray(CONTENT * Int32Array.BYTES_PER_ELEMENT)) ^ block ^ salt;
}

/** What a filter knows the first `prefix` words of an entry by. It holds each key's hash, and each entry's sort words. */
export function fingerprintOf(array: Int32Array, at: number, prefix: number): number {
  return hashWords(array, at, at + prefix);
}

/** A fingerprint sets six bits in two neighbouring words, so a test touches one cache line. */
export function addToFilter(array: Int32Array, summary: number, fingerprint: number): void {
  const at = pairOf(summary, fingerprint);
  const bits = Math.imul(fingerprint, 0x9e3779b1);
  array[at] = (array[at] as number) | maskOf(bits >>> 2);
  array[at + 1] = (array[at + 1] as number) | maskOf(bits >>> 17);
}

/** False if the fingerprint was never added. True for about one in a hundred others. */
export function mayBeInFilter(array: Int32Array, summary: number, fingerprint: number): boolean {
  const at = pairOf(summary, fingerprint);
  const bits = Math.imul(fingerprint, 0x9e3779b1);
  return (
    ((~(array[at] as number) & maskOf(bits >>> 2)) | (~(array[at + 1] as number) & maskOf(bits >>> 17))) === 0
  );
}

/** Where a fingerprint's two words are, in the summary that starts at word `summary`. */
export function pairOf(summary: number, fingerprint: number): number {
  return summary + FILTER + 2 * (((fingerprint >>> 16) * FILTER_PAIRS) >>> 16);
}

/** A shift uses only the low five bits of its count. */
function maskOf(bits: number): number {
  return (1 << bits) | (1 << (bits >>> 5)) | (1 << (bits >>> 10));
}
