import { BLOCK_BYTES, BLOCK_WORDS } from "../files/block-cache.ts";
import { StateFile } from "../files/state-file.ts";
import type { Storage } from "../files/storage.ts";
import { copyWords, LOCATION_WORDS, TOMBSTONE } from "./entry.ts";
import { Run } from "./run.ts";
import {
  addToFilter,
  CONTENT,
  checksumOf,
  DATA_BLOCKS_PER_GROUP,
  entriesPerBlock,
  fingerprintOf,
} from "./run-format.ts";

/** Writes a run from entries that come in order. It holds only one block and one summary at a time. */
export class RunWriter {
  readonly file: StateFile;

  readonly #storage: Storage;
  readonly #width: number;
  readonly #blockEnd: number;
  readonly #block = new Int32Array(BLOCK_WORDS);
  readonly #summary = new Int32Array(BLOCK_WORDS);
  readonly #footer: number[] = [0];
  #at = CONTENT;
  #blocksInGroup = 0;
  #size = 0;
  #tombstones = 0;

  constructor(storage: Storage, width: number) {
    this.file = new StateFile(storage, "index");
    this.#storage = storage;
    this.#width = width;
    this.#blockEnd = CONTENT + entriesPerBlock(width) * width;
  }

  /** Adds the entry that starts at `from[at]`. */
  add(from: Int32Array, at: number): void {
    copyWords(from, at, this.#block, this.#at, this.#width);
    this.#at += this.#width;
    if (this.#at === this.#blockEnd) {
      this.#endBlock();
    }
  }

  /** Gives the run, or undefined if it got no entry. */
  finish(): Run | undefined {
    if (this.#at > CONTENT) {
      this.#endBlock();
    }
    if (this.#blocksInGroup > 0) {
      this.#endGroup();
    }
    if (this.#size === 0) {
      return undefined;
    }

    this.#write(Int32Array.from(this.#footer));
    this.file.seal();
    return new Run(this.#storage.cache, this.file, this.#width, {
      size: this.#size,
      tombstones: this.#tombstones,
    });
  }

  #endBlock(): void {
    const block = this.#block;
    const summary = this.#summary;
    const width = this.#width;
    const sortWords = width - LOCATION_WORDS;

    for (let at = CONTENT; at < this.#at; at += width) {
      if (at === CONTENT || block[at] !== block[at - width]) {
        addToFilter(summary, 0, fingerprintOf(block, at, 1));
      }
      if (sortWords > 1) {
        addToFilter(summary, 0, fingerprintOf(block, at, sortWords));
      }
      this.#tombstones += (block[at + width - 1] as number) & TOMBSTONE;
    }
    copyWords(block, CONTENT, summary, CONTENT + this.#blocksInGroup * width, width);

    this.#size += (this.#at - CONTENT) / width;
    this.#write(block);
    this.#at = CONTENT;
    if (++this.#blocksInGroup === DATA_BLOCKS_PER_GROUP) {
      this.#endGroup();
    }
  }

  #endGroup(): void {
    this.#footer.push(...this.#summary.subarray(CONTENT, CONTENT + this.#width));
    this.#write(this.#summary);
    this.#summary.fill(0);
    this.#blocksInGroup = 0;
  }

  #write(words: Int32Array): void {
    const bytes = new Uint8Array(words.buffer);
    words[0] = checksumOf(bytes, this.file.length / BLOCK_BYTES, this.file.salt);
    this.file.append(bytes);
  }
}
