import { BLOCK_BYTES, BLOCK_WORDS } from "../files/block-cache.ts";
import type { Storage } from "../files/storage.ts";
import { compareWords } from "./entry.ts";
import type { Run } from "./run.ts";
import { CONTENT, DATA_BLOCKS_PER_GROUP } from "./run-format.ts";
import { RunWriter } from "./run-writer.ts";

/** Merges some runs into one, a bounded number of entries at a time. An entry and its tombstone are both left out. */
export class Merge {
  /** Neighbours in the index, oldest first. They are read as before until the merge is done. */
  readonly runs: readonly Run[];
  readonly output: RunWriter;

  readonly #width: number;
  /** Those that have entries left. */
  #inputs: RunScanner[];

  constructor(storage: Storage, runs: readonly Run[], width: number) {
    this.runs = runs;
    this.output = new RunWriter(storage, width);
    this.#width = width;
    this.#inputs = runs.map((run) => new RunScanner(run, width));
  }

  /** Takes about `count` entries, and says whether it has now taken all. */
  advance(count: number): boolean {
    const last = this.#width - 1;

    for (let left = count; left > 0 && this.#inputs.length > 0; left--) {
      const inputs = this.#inputs;
      let least = inputs[0] as RunScanner;
      let tombstone: RunScanner | undefined;

      for (let index = 1; index < inputs.length; index++) {
        const other = inputs[index] as RunScanner;
        const order =
          compareWords(other.array, other.at, least.array, least.at, last) ||
          ((other.array[other.at + last] as number) >> 1) - ((least.array[least.at + last] as number) >> 1);
        if (order < 0) {
          least = other;
          tombstone = undefined;
        } else if (order === 0) {
          tombstone = other;
        }
      }

      if (tombstone === undefined) {
        this.output.add(least.array, least.at);
      } else {
        this.#step(tombstone);
      }
      this.#step(least);
    }
    return this.#inputs.length === 0;
  }

  #step(input: RunScanner): void {
    if (!input.next()) {
      this.#inputs = this.#inputs.toSpliced(this.#inputs.indexOf(input), 1);
    }
  }
}

/** Reads a run from start to end, a group at a time. It bypasses the cache, where it would evict what is in use. */
class RunScanner {
  readonly array = new Int32Array(DATA_BLOCKS_PER_GROUP * BLOCK_WORDS);
  /** Where the current entry starts. */
  at = 0;

  readonly #run: Run;
  readonly #width: number;
  #block = -1;
  #blockEnd = 0;

  constructor(run: Run, width: number) {
    this.#run = run;
    this.#width = width;
    this.#nextBlock();
  }

  next(): boolean {
    this.at += this.#width;
    return this.at < this.#blockEnd || this.#nextBlock();
  }

  #nextBlock(): boolean {
    const { size, perBlock } = this.#run;
    const block = ++this.#block;
    const left = size - block * perBlock;
    if (left <= 0) {
      return false;
    }

    const inGroup = block % DATA_BLOCKS_PER_GROUP;
    if (inGroup === 0) {
      const blocks = Math.min(Math.ceil(left / perBlock), DATA_BLOCKS_PER_GROUP);
      this.#run.load(
        block + block / DATA_BLOCKS_PER_GROUP,
        new Uint8Array(this.array.buffer, 0, blocks * BLOCK_BYTES),
      );
    }
    this.at = inGroup * BLOCK_WORDS + CONTENT;
    this.#blockEnd = this.at + Math.min(left, perBlock) * this.#width;
    return true;
  }
}
