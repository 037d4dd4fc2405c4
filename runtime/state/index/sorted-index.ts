import type { StateFile } from "../files/state-file.ts";
import type { Storage } from "../files/storage.ts";
import { compareWords, copyWords, LEAST_WORD, LOCATION_WORDS, TOMBSTONE } from "./entry.ts";
import { Memtable } from "./memtable.ts";
import { Merge } from "./merge.ts";
import { type PlannedSeeks, UNPLANNED } from "./planned-seeks.ts";
import { Run, type RunRecord } from "./run.ts";
import { fingerprintOf } from "./run-format.ts";
import { RunWriter } from "./run-writer.ts";

const FIRST_CAPACITY = 8;
/** A memtable grows by this factor. */
export const GROWTH = 4;
/** This many runs of about equal size are merged. */
const FAN_IN = 4;
/** For each new entry, every merge under way takes this many, so that it ends well before its result is due to merge. */
const MERGE_PACE = 4;
/** Merges advance in steps of this many entries, which take about a tenth of a millisecond. */
const MERGE_STEP = 2048;
const MOST_HINTS = 1024;

/** Decides whether the row at a location is the one that is being looked for. */
export interface RowTest {
  isWanted(file: number, offset: number): boolean;
}

/**
 * A log-structured merge tree of fixed-width entries, which say where in a row log each live row lies. New entries go
 * to a memtable, which its owner flushes into a sorted run. Runs of similar size are merged, a little with each change,
 * so no change and no commit waits for a whole merge.
 */
export class SortedIndex {
  readonly width: number;
  memtable: Memtable;
  /** Oldest first. The array is replaced whenever it changes, by which cursors notice. */
  runs: readonly Run[];
  /**
   * For some hashes whose first entries have all been cancelled, a position before which none is live. It keeps a
   * queue from stepping over the same tombstones again and again.
   */
  readonly hints = new Map<number, Int32Array>();

  /** Made by the first `Prefetcher` that needs it. */
  planned: PlannedSeeks | undefined;

  readonly #storage: Storage;
  readonly #target: Int32Array;
  readonly #candidate: Int32Array;
  /** The locations of the tombstones that the current `find` has passed. */
  readonly #cancelled: number[] = [];
  #merges: Merge[] = [];
  #mergeCredit = 0;
  /** How many cancelled entries cursors have stepped over since all runs were last merged. */
  #skipped = 0;

  constructor(storage: Storage, sortWords: number, stored: readonly (readonly [StateFile, RunRecord])[]) {
    this.width = sortWords + LOCATION_WORDS;
    this.memtable = new Memtable(this.width, FIRST_CAPACITY);
    this.runs = stored.map(([file, record]) => new Run(storage.cache, file, this.width, record));
    this.#storage = storage;
    this.#target = new Int32Array(this.width);
    this.#candidate = new Int32Array(this.width);
  }

  get isMerging(): boolean {
    return this.#merges.length > 0;
  }

  /** The runs' files, and those of the merges under way. */
  get files(): StateFile[] {
    return [...this.runs, ...this.#merges.map(({ output }) => output)].map(({ file }) => file);
  }

  add(entry: Int32Array): void {
    const hint = this.hints.size > 0 ? this.hints.get(entry[0] as number) : undefined;
    if (hint !== undefined && compareWords(entry, 0, hint, 0, this.width) < 0) {
      hint.set(entry);
      hint[this.width - LOCATION_WORDS] = LEAST_WORD;
    }
    this.#insert(entry);
  }

  /** Cancels an entry that is live. */
  remove(entry: Int32Array): void {
    if (!this.memtable.remove(entry)) {
      const tombstone = this.#candidate;
      copyWords(entry, 0, tombstone, 0, this.width);
      tombstone[this.width - 1] = (entry[this.width - 1] as number) | TOMBSTONE;
      this.#insert(tombstone);
    }
  }

  /** Shows `test` each live row with the sort words of `entry`, newest first, and says whether it wanted one. */
  find(entry: Int32Array, test: RowTest): boolean {
    const sortWords = this.width - LOCATION_WORDS;
    const { memtable, runs } = this;
    const { array } = memtable;
    const target = this.#target;
    const hash = entry[0] as number;
    copyWords(entry, 0, target, 0, sortWords);
    target[sortWords] = LEAST_WORD;
    if (this.#cancelled.length > 0) {
      this.#cancelled.length = 0;
    }

    let at = memtable.after(target, 0, hash);
    for (
      ;
      at > 0 && compareWords(array, at, target, 0, sortWords) === 0;
      at = memtable.after(array, at, hash)
    ) {
      if (this.#isWanted(array, at + sortWords, test)) {
        return true;
      }
    }

    const fingerprint = fingerprintOf(target, 0, sortWords);
    const plan = this.planned?.numberOf(runs, target, sortWords, fingerprint) ?? UNPLANNED;
    for (let index = runs.length - 1; index >= 0; index--) {
      const run = runs[index] as Run;
      for (let number = this.seek(index, plan, target, sortWords, fingerprint); number < run.size; number++) {
        run.read(number, this.#candidate, 0);
        if (compareWords(this.#candidate, 0, target, 0, sortWords) !== 0) {
          break;
        }
        if (this.#isWanted(this.#candidate, sortWords, test)) {
          return true;
        }
      }
    }
    return false;
  }

  /** `Run.seek` in the run with this index. `plan` is the target's number among the planned seeks. */
  seek(run: number, plan: number, target: Int32Array, prefix: number, fingerprint: number): number {
    const result = plan === UNPLANNED ? UNPLANNED : (this.planned as PlannedSeeks).resultOf(plan, run);
    return result === UNPLANNED ? (this.runs[run] as Run).seek(target, prefix, fingerprint) : result;
  }

  /** Records that a cursor had to step over cancelled entries. Once that has cost as much as a merge, one is due. */
  noteSkipped(count: number, hint: Int32Array | undefined): void {
    this.#skipped += count;
    if (hint !== undefined) {
      if (this.hints.size === MOST_HINTS) {
        this.hints.clear();
      }
      this.hints.set(hint[0] as number, hint);
    }
  }

  /** Whether cursors have wasted so much that all entries should be flushed and merged. */
  get isCluttered(): boolean {
    return this.#skipped > MERGE_STEP && this.#skipped > 16 * (sizeOf(this.runs) + this.memtable.size);
  }

  grow(): void {
    const larger = new Memtable(this.width, this.memtable.capacity * GROWTH);
    this.memtable.copyTo(larger);
    this.memtable = larger;
  }

  /** Writes the memtable out as a run. */
  flush(): void {
    if (this.memtable.size > 0) {
      const writer = new RunWriter(this.#storage, this.width);
      this.memtable.copyTo(writer);
      this.runs = [...this.runs, writer.finish() as Run];
      this.memtable.clear();
    }
    this.#planMerge();
  }

  /** Frees the memory of a memtable that is empty. */
  shrink(): void {
    this.memtable = new Memtable(this.width, FIRST_CAPACITY);
  }

  /** Lets each merge under way take `count` entries. */
  merge(count: number): void {
    for (const merge of this.#merges) {
      if (merge.advance(count)) {
        this.#finishMerge(merge);
      }
    }
  }

  /** Removes all entries. */
  clear(): void {
    for (const run of this.runs) {
      run.close();
    }
    for (const { output } of this.#merges) {
      output.file.close();
    }
    this.runs = [];
    this.#merges = [];
    this.#skipped = 0;
    this.memtable.clear();
    this.hints.clear();
  }

  #insert(entry: Int32Array): void {
    if (this.memtable.size === this.memtable.capacity) {
      this.grow();
    }
    this.memtable.add(entry, 0);

    this.#mergeCredit += MERGE_PACE;
    if (this.#mergeCredit >= MERGE_STEP) {
      this.#mergeCredit = 0;
      this.merge(MERGE_STEP);
    }
  }

  /** Takes the next entry of a `find`. A tombstone is always newer than its entry, and so has been seen before it. */
  #isWanted(array: Int32Array, location: number, test: RowTest): boolean {
    const file = array[location] as number;
    const offset = (array[location + 1] as number) >> 1;
    const cancelled = this.#cancelled;
    if (((array[location + 1] as number) & TOMBSTONE) !== 0) {
      cancelled.push(file, offset);
      return false;
    }

    for (let index = 0; index < cancelled.length; index += 2) {
      if (cancelled[index] === file && cancelled[index + 1] === offset) {
        return false;
      }
    }
    return test.isWanted(file, offset);
  }

  /**
   * Starts to merge the newest runs, as far back as those newer than a run outweigh it. If half of all entries are
   * tombstones and what they cancel, it merges all runs.
   */
  #planMerge(): void {
    const busy = this.#merges.at(-1)?.runs.at(-1);
    const idle = this.runs.slice(busy === undefined ? 0 : this.runs.indexOf(busy) + 1);
    const tombstones = idle.reduce((sum, run) => sum + run.tombstones, 0);
    const mergesAll = busy === undefined && (4 * tombstones > sizeOf(idle) || this.isCluttered);
    const first = mergesAll ? 0 : idle.findIndex(({ size }, at) => size * FAN_IN <= sizeOf(idle.slice(at)));

    if (first >= 0 && first < idle.length - 1) {
      this.#merges = [...this.#merges, new Merge(this.#storage, idle.slice(first), this.width)];
    }
    this.#skipped = mergesAll ? 0 : this.#skipped;
  }

  #finishMerge(merge: Merge): void {
    const merged = merge.output.finish();
    const first = this.runs.indexOf(merge.runs[0] as Run);
    this.runs = this.runs.toSpliced(first, merge.runs.length, ...(merged === undefined ? [] : [merged]));
    this.#merges = this.#merges.filter((other) => other !== merge);

    for (const run of merge.runs) {
      run.close();
    }
    this.#planMerge();
  }
}

function sizeOf(runs: readonly Run[]): number {
  return runs.reduce((sum, { size }) => sum + size, 0);
}
