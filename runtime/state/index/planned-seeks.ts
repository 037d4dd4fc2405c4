import { compareWords, copyWords, LEAST_WORD } from "./entry.ts";
import type { Run } from "./run.ts";
import { fingerprintOf } from "./run-format.ts";

/** Enough for all the changes in one of `Batch.parts`. Any further targets are not planned. */
export const MOST_TARGETS = 512;
const SLOTS = 2 * MOST_TARGETS;
/** Stands for a target that was not planned, and for a run in which it was not sought. */
export const UNPLANNED = -1;

/** The targets that a run may have. */
const candidates = new Int32Array(MOST_TARGETS);
/** Sums what is read only to be cached, or the compiler would drop the reads. */
const sink = new Int32Array(1);

/**
 * The results of many `Run.seek`s, made ahead of their use. Seeking all targets in one run, and then all in the next,
 * keeps that run's footer in the processor's cache and overlaps the waits for its blocks. Runs never change, so the
 * results hold for as long as the index has the same ones.
 */
export class PlannedSeeks {
  /** The number of targets. */
  count = 0;
  /** How many words of a target matter: only the key's hash, or all its sort words. */
  prefix = 0;
  /** For each target, the newest entry with its prefix. Its first word is the target's hash even if there is none. */
  readonly entries: Int32Array;
  /** For each target, whether `entries` has such an entry. */
  readonly isFound = new Uint8Array(MOST_TARGETS);

  readonly #width: number;
  /** A hash table of the targets' numbers, plus one. */
  readonly #slots = new Int16Array(SLOTS);
  readonly #fingerprints = new Int32Array(MOST_TARGETS);
  readonly #target: Int32Array;
  readonly #candidate: Int32Array;
  #runs: readonly Run[] | undefined;
  /** By run and then by target. */
  #results = new Int32Array(0);

  constructor(width: number) {
    this.#width = width;
    this.entries = new Int32Array(MOST_TARGETS * width);
    this.#target = new Int32Array(width);
    this.#candidate = new Int32Array(width);
  }

  /** Forgets all targets. */
  start(prefix: number): void {
    this.count = 0;
    this.prefix = prefix;
    this.#runs = undefined;
    this.#target.fill(LEAST_WORD);
  }

  add(sortWords: Int32Array): void {
    if (this.count < MOST_TARGETS) {
      this.isFound[this.count] = 0;
      copyWords(sortWords, 0, this.entries, this.count++ * this.#width, this.prefix);
    }
  }

  /** Seeks all targets. With `needsAll` false, one that a run has is not sought in older ones. */
  seek(runs: readonly Run[], needsAll: boolean): void {
    this.#runs = runs;
    this.#fillSlots();
    if (this.#results.length < runs.length * MOST_TARGETS) {
      this.#results = new Int32Array(runs.length * MOST_TARGETS);
    }

    for (const [index, run] of [...runs.entries()].reverse()) {
      const results = this.#results.subarray(index * MOST_TARGETS).fill(UNPLANNED, 0, this.count);
      this.#seekIn(run, results, needsAll);
    }
  }

  /** The number of the target that starts with these `prefix` words, if it was sought in these runs. */
  numberOf(runs: readonly Run[], target: Int32Array, prefix: number, fingerprint: number): number {
    if (runs !== this.#runs || prefix !== this.prefix) {
      return UNPLANNED;
    }

    for (let slot = fingerprint & (SLOTS - 1); ; slot = (slot + 1) & (SLOTS - 1)) {
      const number = (this.#slots[slot] as number) - 1;
      if (number < 0 || compareWords(this.entries, number * this.#width, target, 0, prefix) === 0) {
        return number;
      }
    }
  }

  /** What `Run.seek` gave for a target, in the run with this index. */
  resultOf(number: number, run: number): number {
    return this.#results[run * MOST_TARGETS + number] as number;
  }

  /** A target that is there already is left out, or a hot key would fill a long stretch of slots. */
  #fillSlots(): void {
    const slots = this.#slots.fill(0);
    for (let number = 0; number < this.count; number++) {
      const fingerprint = fingerprintOf(this.entries, number * this.#width, this.prefix);
      let slot = fingerprint & (SLOTS - 1);
      while (slots[slot] !== 0 && this.#fingerprints[(slots[slot] as number) - 1] !== fingerprint) {
        slot = (slot + 1) & (SLOTS - 1);
      }
      this.#fingerprints[number] = fingerprint;
      slots[slot] ||= number + 1;
    }
  }

  /** `results` holds each target's group, then its estimate, and last its result. */
  #seekIn(run: Run, results: Int32Array, needsAll: boolean): void {
    const fingerprints = this.#fingerprints;
    let count = 0;
    let sum = 0;
    for (let number = 0; number < this.count; number++) {
      if (needsAll || this.isFound[number] === 0) {
        results[number] = run.groupOf(this.#targetOf(number));
        candidates[count++] = number;
      }
    }
    for (let index = 0; index < count; index++) {
      const number = candidates[index] as number;
      sum ^= run.touchSummary(results[number] as number, fingerprints[number] as number);
    }

    let passed = 0;
    for (let index = 0; index < count; index++) {
      const number = candidates[index] as number;
      const target = this.#targetOf(number);
      results[number] = run.estimate(
        results[number] as number,
        target,
        this.prefix,
        fingerprints[number] as number,
      );
      candidates[passed] = number;
      passed += Number(results[number] !== run.size);
    }
    for (let index = 0; index < passed; index++) {
      sum ^= run.touchEntries(results[candidates[index] as number] as number);
    }

    for (let index = 0; index < passed; index++) {
      const number = candidates[index] as number;
      results[number] = run.refine(results[number] as number, this.#targetOf(number));
      this.#noteEntry(run, results[number] as number, number);
    }
    sink[0] = sum;
  }

  #targetOf(number: number): Int32Array {
    copyWords(this.entries, number * this.#width, this.#target, 0, this.prefix);
    return this.#target;
  }

  #noteEntry(run: Run, entry: number, number: number): void {
    if (entry < run.size && this.isFound[number] === 0) {
      run.read(entry, this.#candidate, 0);
      if (compareWords(this.#candidate, 0, this.#target, 0, this.prefix) === 0) {
        copyWords(this.#candidate, 0, this.entries, number * this.#width, this.#width);
        this.isFound[number] = 1;
      }
    }
  }
}
