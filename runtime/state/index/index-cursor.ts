import { compareWords, copyWords, GREATEST_WORD, LEAST_WORD, LOCATION_WORDS } from "./entry.ts";
import type { Memtable } from "./memtable.ts";
import { UNPLANNED } from "./planned-seeks.ts";
import type { Run } from "./run.ts";
import { fingerprintOf } from "./run-format.ts";
import type { SortedIndex } from "./sorted-index.ts";

/** A hint is left once a search from a key's start has stepped over this many cancelled entries. */
const SKIPS_FOR_HINT = 16;

/**
 * Steps through an index in order. Each step gives all live entries that share their sort words, which is nearly always
 * one. It resumes from the last sort words that it gave, so the index may be changed between steps.
 */
export class IndexCursor {
  /** The current sort words. The word after them says whether the cursor stands before or after their entries. */
  readonly position: Int32Array;
  /** The current entries: the file and the offset of each. Only the first `count` are valid. */
  readonly files: number[] = [];
  readonly offsets: number[] = [];
  count = 0;

  readonly #index: SortedIndex;
  readonly #sortWords: number;
  #isKeyed = false;
  /** Whether nothing that has the position's hash is live before the position. */
  #isAtStart = false;
  #isFirstStep = false;

  /** The index's runs when they were last searched. */
  #searched: readonly Run[] | undefined;
  // Of each run that may have more entries: the number of its next one, and a copy of that.
  readonly #runs: Run[] = [];
  readonly #numbers: number[] = [];
  #heads = new Int32Array(0);
  #runCount = 0;

  // Within one key: the memtable's next entry, which holds while that has had no further changes.
  #memtable: Memtable | undefined;
  #changes = 0;
  #nextInMemtable = 0;

  constructor(index: SortedIndex) {
    this.#index = index;
    this.#sortWords = index.width - LOCATION_WORDS;
    this.position = new Int32Array(index.width);
  }

  /** Goes before the entries that start with the first `given` words of `entry`. If any are given, it stays in that hash. */
  seek(entry: Int32Array, given: number): void {
    const { position } = this;
    for (let word = 0; word <= this.#sortWords; word++) {
      position[word] = word < given ? (entry[word] as number) : LEAST_WORD;
    }

    this.#isKeyed = given > 0;
    this.#isAtStart = given <= 1;
    this.#searched = undefined;
    this.#isFirstStep = true;
  }

  /** Makes the next step look at the current sort words again. */
  rewind(): void {
    this.position[this.#sortWords] = LEAST_WORD;
    this.#searched = undefined;
  }

  /** Goes to the next sort words that have a live entry, and says whether there are any. */
  next(): boolean {
    const hash = this.position[0] as number;
    const isFirstStep = this.#isFirstStep;
    if (isFirstStep && this.#index.hints.size > 0) {
      this.#followHint(hash);
    }
    if (this.#searched !== this.#index.runs) {
      this.#searchRuns();
    }

    let skipped = 0;
    let hasMore = this.#step();
    for (; hasMore && this.count === 0; hasMore = this.#step()) {
      skipped++;
    }
    if (skipped >= SKIPS_FOR_HINT) {
      this.#index.noteSkipped(skipped, this.#isAtStart ? this.#hintFor(hash, hasMore) : undefined);
      if (isFirstStep && !this.#isAtStart) {
        this.#leaveHint();
      }
    }
    this.#isAtStart = false;
    this.#isFirstStep = false;
    return hasMore;
  }

  /** Only the first step does this, and not `seek`, since an entry may be added between the two. */
  #followHint(hash: number): void {
    const hint = this.#index.hints.get(hash);
    if (hint !== undefined && compareWords(this.position, 0, hint, 0, this.#sortWords) <= 0) {
      copyWords(hint, 0, this.position, 0, hint.length);
      this.#isAtStart = true;
    }
  }

  /** The entries that a search from some id on has stepped over may be the key's first. One from its start finds out. */
  #leaveHint(): void {
    const fromStart = new IndexCursor(this.#index);
    fromStart.seek(this.position, 1);
    fromStart.next();
  }

  #hintFor(hash: number, hasMore: boolean): Int32Array {
    const hint = this.position.with(this.#sortWords, LEAST_WORD);
    return hasMore && hint[0] === hash ? hint : hint.fill(GREATEST_WORD).with(0, hash);
  }

  #searchRuns(): void {
    const { position } = this;
    const { runs, width, planned } = this.#index;
    this.#searched = runs;
    this.#memtable = undefined;
    this.#runCount = 0;
    if (runs.length === 0) {
      return;
    }
    if (this.#heads.length < runs.length * width) {
      this.#heads = new Int32Array(2 * runs.length * width);
    }

    const prefix = this.#isKeyed ? 1 : 0;
    const fingerprint = fingerprintOf(position, 0, 1);
    const plan = this.#isBeforeKey
      ? (planned?.numberOf(runs, position, prefix, fingerprint) ?? UNPLANNED)
      : UNPLANNED;
    for (let index = 0; index < runs.length; index++) {
      const slot = this.#runCount++;
      this.#runs[slot] = runs[index] as Run;
      this.#load(slot, this.#index.seek(index, plan, position, prefix, fingerprint));
    }
  }

  /** Whether it stands before all entries with its hash. */
  get #isBeforeKey(): boolean {
    let word = 1;
    while (word <= this.#sortWords && this.position[word] === LEAST_WORD) {
      word++;
    }
    return word > this.#sortWords;
  }

  /** Reads a run's next entry. If it has none that matters, the last slot's run takes its place. */
  #load(slot: number, number: number): void {
    const { width } = this.#index;
    const heads = this.#heads;
    const run = this.#runs[slot] as Run;
    if (number < run.size) {
      run.read(number, heads, slot * width);
      this.#numbers[slot] = number;
      if (!this.#isKeyed || heads[slot * width] === this.position[0]) {
        return;
      }
    }

    const last = --this.#runCount;
    if (slot < last) {
      this.#runs[slot] = this.#runs[last] as Run;
      this.#numbers[slot] = this.#numbers[last] as number;
      copyWords(heads, last * width, heads, slot * width, width);
    }
  }

  /** Goes to the next sort words of any entry, and gathers those of their entries that no tombstone cancels. */
  #step(): boolean {
    const { position } = this;
    const { memtable, width } = this.#index;
    const { array } = memtable;
    const sortWords = this.#sortWords;
    const heads = this.#heads;

    let least = this.#runCount > 0 ? 0 : -1;
    for (let head = width; head < this.#runCount * width; head += width) {
      least = compareWords(heads, head, heads, least, sortWords) < 0 ? head : least;
    }
    const lastHash = this.#isKeyed ? position[0] : least < 0 ? GREATEST_WORD : heads[least];
    const isKnown = memtable === this.#memtable && memtable.changes === this.#changes;
    let at = isKnown ? this.#nextInMemtable : memtable.after(position, 0, lastHash as number);
    at = at > 0 && (array[at] as number) <= (lastHash as number) ? at : 0;

    if (at > 0 && (least < 0 || compareWords(array, at, heads, least, sortWords) < 0)) {
      copyWords(array, at, position, 0, sortWords);
    } else if (least >= 0) {
      copyWords(heads, least, position, 0, sortWords);
    } else {
      return false;
    }
    position[sortWords] = GREATEST_WORD;

    this.count = 0;
    while (at > 0 && compareWords(array, at, position, 0, sortWords) === 0) {
      this.#toggle(array, at + sortWords);
      at = memtable.isAlone(at) ? 0 : memtable.after(array, at, position[0] as number);
    }
    this.#memtable = this.#isKeyed ? memtable : undefined;
    this.#changes = memtable.changes;
    this.#nextInMemtable = at;

    for (let slot = 0; slot < this.#runCount; ) {
      if (compareWords(heads, slot * width, position, 0, sortWords) === 0) {
        this.#toggle(heads, slot * width + sortWords);
        this.#load(slot, (this.#numbers[slot] as number) + 1);
      } else {
        slot++;
      }
    }
    return true;
  }

  /** A location that is met twice has an entry and a tombstone, in either order. */
  #toggle(array: Int32Array, location: number): void {
    const { files, offsets } = this;
    const file = array[location] as number;
    const offset = (array[location + 1] as number) >> 1;

    for (let index = 0; index < this.count; index++) {
      if (files[index] === file && offsets[index] === offset) {
        this.count--;
        files[index] = files[this.count] as number;
        offsets[index] = offsets[this.count] as number;
        return;
      }
    }
    files[this.count] = file;
    offsets[this.count++] = offset;
  }
}
