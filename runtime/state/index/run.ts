import {
  BLOCK_BYTES,
  BLOCK_WORDS,
  type BlockCache,
  type BlockSource,
  NO_FRAMES,
  wordOf,
} from "../files/block-cache.ts";
import type { StateFile } from "../files/state-file.ts";
import { compareWords, copyWords, countBefore, GREATEST_WORD, interpolate } from "./entry.ts";
import {
  CONTENT,
  checksumOf,
  DATA_BLOCKS_PER_GROUP,
  entriesPerBlock,
  mayBeInFilter,
  pairOf,
} from "./run-format.ts";

/** The words of one line of the processor's cache. An estimate is seldom off by more than two of them. */
const LINE_WORDS = 16;
const NEAR_LINES = 2;

/** What a commit records of a run. */
export interface RunRecord {
  readonly name: string;
  /** The number of entries, tombstones included. */
  readonly size: number;
  readonly tombstones: number;
}

/** Reads a run, whose layout `run-format.ts` defines. Opening one reads nothing. */
export class Run implements BlockSource {
  readonly file: StateFile;
  readonly size: number;
  readonly tombstones: number;
  readonly perBlock: number;
  frames = NO_FRAMES;

  readonly #cache: BlockCache;
  readonly #width: number;
  readonly #dataBlocks: number;
  readonly #groups: number;
  #footer: Int32Array | undefined;

  constructor(cache: BlockCache, file: StateFile, width: number, counts: Omit<RunRecord, "name">) {
    this.file = file;
    this.size = counts.size;
    this.tombstones = counts.tombstones;
    this.perBlock = entriesPerBlock(width);
    this.#cache = cache;
    this.#width = width;
    this.#dataBlocks = Math.ceil(this.size / this.perBlock);
    this.#groups = Math.ceil(this.#dataBlocks / DATA_BLOCKS_PER_GROUP);
  }

  describe(): RunRecord {
    return { name: this.file.name, size: this.size, tombstones: this.tombstones };
  }

  /**
   * The number of the first entry at or after `target`. With a `prefix`, only entries that share that many words with
   * `target` matter, and it gives `size` if the filter shows that there is none. `fingerprint` is that of those words.
   */
  seek(target: Int32Array, prefix: number, fingerprint: number): number {
    return this.refine(this.estimate(this.groupOf(target), target, prefix, fingerprint), target);
  }

  // `seek` has three steps, each of which reads one more block. `PlannedSeeks` takes each step for many targets in turn.

  groupOf(target: Int32Array): number {
    return lastBefore(this.#footer ?? this.#loadFooter(), CONTENT, this.#groups, target, GREATEST_WORD);
  }

  /** Gives an entry that is in the right block and near to the result, or `size`. */
  estimate(group: number, target: Int32Array, prefix: number, fingerprint: number): number {
    const width = this.#width;
    const hash = target[0] as number;
    const footer = this.#footer as Int32Array;
    const nextGroup = CONTENT + (group + 1) * width;
    const isLast = nextGroup === footer.length;

    const firstBlock = group * DATA_BLOCKS_PER_GROUP;
    const blocks = Math.min(this.#dataBlocks - firstBlock, DATA_BLOCKS_PER_GROUP);
    const frame = this.#fetchSummary(group);
    const summary = this.#cache.wordsOf(frame);
    if (
      prefix > 0 &&
      !mayBeInFilter(summary, wordOf(frame), fingerprint) &&
      (isLast || compareWords(footer, nextGroup, target, 0, prefix) !== 0)
    ) {
      return this.size;
    }

    const firsts = wordOf(frame) + CONTENT;
    const groupEnd = isLast ? GREATEST_WORD : (footer[nextGroup] as number);
    const block = lastBefore(summary, firsts, blocks, target, groupEnd);
    const low = summary[firsts + block * width] as number;
    const high = block + 1 < blocks ? (summary[firsts + (block + 1) * width] as number) : groupEnd;
    const first = (firstBlock + block) * this.perBlock;
    return first + interpolate(hash, low, high, Math.min(this.size - first, this.perBlock));
  }

  refine(estimate: number, target: Int32Array): number {
    if (estimate === this.size) {
      return estimate;
    }

    const block = (estimate / this.perBlock) | 0;
    const first = block * this.perBlock;
    const frame = this.#fetchData(block);
    const count = Math.min(this.size - first, this.perBlock);
    return (
      first +
      countBefore(this.#cache.wordsOf(frame), wordOf(frame) + CONTENT, count, target, estimate - first)
    );
  }

  // These two read what the next step will, so that the processor caches it. They give numbers without meaning.

  touchSummary(group: number, fingerprint: number): number {
    const frame = this.#fetchSummary(group);
    const words = this.#cache.wordsOf(frame);
    return (words[pairOf(wordOf(frame), fingerprint)] as number) ^ (words[wordOf(frame) + CONTENT] as number);
  }

  touchEntries(number: number): number {
    const block = (number / this.perBlock) | 0;
    const frame = this.#fetchData(block);
    const words = this.#cache.wordsOf(frame);
    const middle = (number - block * this.perBlock) * this.#width;

    let sum = 0;
    for (let line = -NEAR_LINES; line <= NEAR_LINES; line++) {
      sum ^= words[wordOf(frame) + ((middle + line * LINE_WORDS) & (BLOCK_WORDS - 1))] as number;
    }
    return sum;
  }

  /** Copies the entry with this number. */
  read(number: number, into: Int32Array, at: number): void {
    const block = (number / this.perBlock) | 0;
    const frame = this.#fetchData(block);
    const start = wordOf(frame) + CONTENT + (number - block * this.perBlock) * this.#width;
    copyWords(this.#cache.wordsOf(frame), start, into, at, this.#width);
  }

  /** Reads and checks consecutive blocks, as many as `into` has room for. */
  load(first: number, into: Uint8Array): void {
    this.file.read(into, first * BLOCK_BYTES);
    for (let start = 0; start < into.length; start += BLOCK_BYTES) {
      this.#check(into.subarray(start, start + BLOCK_BYTES), first + start / BLOCK_BYTES);
    }
  }

  close(): void {
    this.#cache.forget(this);
    this.file.close();
  }

  #fetchSummary(group: number): number {
    return this.#cache.fetch(this, Math.min((group + 1) * DATA_BLOCKS_PER_GROUP, this.#dataBlocks) + group);
  }

  #fetchData(block: number): number {
    return this.#cache.fetch(this, block + ((block / DATA_BLOCKS_PER_GROUP) | 0));
  }

  #loadFooter(): Int32Array {
    const footer = new Int32Array(CONTENT + this.#groups * this.#width);
    const bytes = new Uint8Array(footer.buffer);
    const block = this.#dataBlocks + this.#groups;

    this.file.read(bytes, block * BLOCK_BYTES);
    this.#check(bytes, block);
    this.#footer = footer;
    return footer;
  }

  #check(bytes: Uint8Array, block: number): void {
    const stored = new DataView(bytes.buffer, bytes.byteOffset).getInt32(0, true);
    if (stored !== checksumOf(bytes, block, this.file.salt)) {
      throw this.file.damaged(`a checksum does not match at byte ${block * BLOCK_BYTES}`);
    }
  }
}

/** Given the first entries of some groups or blocks, the one in which `target` would lie. `high` is the hash after the last. */
function lastBefore(
  firsts: Int32Array,
  start: number,
  count: number,
  target: Int32Array,
  high: number,
): number {
  const guess = interpolate(target[0] as number, firsts[start] as number, high, count);
  return Math.max(countBefore(firsts, start, count, target, guess) - 1, 0);
}
