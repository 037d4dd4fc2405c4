import { BLOCK_BYTES, type BlockCache, type BlockSource, NO_FRAMES, wordOf } from "../files/block-cache.ts";
import type { StateFile } from "../files/state-file.ts";
import { compareWords, copyWords, countBefore, GREATEST_WORD, LEAST_WORD } from "./entry.ts";
import { CONTENT, checksumOf, DATA_BLOCKS_PER_GROUP, entriesPerBlock, mayBeInFilter } from "./run-format.ts";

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
    const width = this.#width;
    const cache = this.#cache;
    const footer = this.#footer ?? this.#loadFooter();
    const group = Math.max(
      countBefore(footer, CONTENT, this.#groups, target, LEAST_WORD, GREATEST_WORD) - 1,
      0,
    );
    const nextGroup = CONTENT + (group + 1) * width;
    const isLast = nextGroup === footer.length;

    const firstBlock = group * DATA_BLOCKS_PER_GROUP;
    const blocks = Math.min(this.#dataBlocks - firstBlock, DATA_BLOCKS_PER_GROUP);
    const frame = cache.fetch(this, firstBlock + blocks + group);
    const summary = cache.wordsOf(frame);
    if (
      prefix > 0 &&
      !mayBeInFilter(summary, wordOf(frame), fingerprint) &&
      (isLast || compareWords(footer, nextGroup, target, 0, prefix) !== 0)
    ) {
      return this.size;
    }

    const firsts = wordOf(frame) + CONTENT;
    const groupEnd = isLast ? GREATEST_WORD : (footer[nextGroup] as number);
    const block = Math.max(
      countBefore(summary, firsts, blocks, target, summary[firsts] as number, groupEnd) - 1,
      0,
    );
    const low = summary[firsts + block * width] as number;
    const high = block + 1 < blocks ? (summary[firsts + (block + 1) * width] as number) : groupEnd;

    const first = (firstBlock + block) * this.perBlock;
    const data = cache.fetch(this, firstBlock + block + group);
    const count = Math.min(this.size - first, this.perBlock);
    return first + countBefore(cache.wordsOf(data), wordOf(data) + CONTENT, count, target, low, high);
  }

  /** Copies the entry with this number. */
  read(number: number, into: Int32Array, at: number): void {
    const block = (number / this.perBlock) | 0;
    const frame = this.#cache.fetch(this, block + ((block / DATA_BLOCKS_PER_GROUP) | 0));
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
