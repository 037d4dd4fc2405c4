import type { Words } from "../data/words/words.ts";
import { LOCATION_WORDS } from "./index/entry.ts";
import { MOST_TARGETS, PlannedSeeks } from "./index/planned-seeks.ts";
import type { LogFile } from "./log/log-file.ts";
import { BY_KEY, writeSortWords } from "./order.ts";
import type { Shard } from "./shard.ts";

/** A smaller shard stays in the processor's cache anyway, and fewer searches leave too little to overlap. */
const FEWEST_ROWS = 4096;
const FEWEST_SEARCHES = 32;
/** In a smaller block cache, the blocks of the first searches would be evicted before their use. */
const SMALLEST_CACHE_BYTES = 8 * 1024 * 1024;

const roots = new Int32Array(MOST_TARGETS);
/** Sums what is read, or the compiler would drop the reads. */
const sink = new Int32Array(1);

/**
 * Does the slow part of a batch's searches in one shard ahead of them. One search waits for memory several times in turn:
 * for a bucket and a node of the memtable, for blocks of each run, and for the row. Here each of those is read for all
 * searches in one short loop, where the processor waits for many at once. It changes no result.
 * See `bun run bench live-join`.
 *
 * @example
 * if (prefetcher.start(batch.length, true)) { for (…) prefetcher.add(…); prefetcher.finish(); }
 */
export class Prefetcher {
  readonly #shard: Shard;
  readonly #sortWords: Int32Array;
  #isByKey = false;

  constructor(shard: Shard) {
    this.#shard = shard;
    this.#sortWords = new Int32Array(shard.order + LOCATION_WORDS);
  }

  /** Says whether so many searches are worth it. With `isByKey` they are a cursor's, and otherwise for single rows. */
  start(searches: number, isByKey: boolean): boolean {
    const { size, index, order } = this.#shard;
    if (size < FEWEST_ROWS || searches < FEWEST_SEARCHES) {
      return false;
    }

    index.planned ??= new PlannedSeeks(index.width);
    index.planned.start(isByKey ? BY_KEY : order);
    this.#isByKey = isByKey;
    return true;
  }

  /** Adds a search, for the key that starts at `start` in `words`, and any id that follows it. */
  add(words: Words, start: number, keyEnd: number, idEnd: number): void {
    const shard = this.#shard;
    const word = words.array[start] as number;
    if ((word & 1) === 0 || !shard.isBeyondAll(word >> 1)) {
      writeSortWords(this.#isByKey ? BY_KEY : shard.order, words, start, keyEnd, idEnd, this.#sortWords);
      shard.index.planned?.add(this.#sortWords);
    }
  }

  finish(): void {
    const { index, storage } = this.#shard;
    const { memtable, runs, width } = index;
    const planned = index.planned as PlannedSeeks;
    if (runs.length > 0 && storage.cache.fairBytes >= SMALLEST_CACHE_BYTES) {
      planned.seek(runs, this.#isByKey);
    }

    for (let number = 0; number < planned.count; number++) {
      roots[number] = planned.entries[number * width] as number;
    }
    memtable.findRoots(roots, planned.count);
    this.#touchRows(planned);
  }

  #touchRows({ count, entries, isFound }: PlannedSeeks): void {
    const { index, log, order } = this.#shard;
    let file: LogFile | undefined;
    let sum = 0;

    for (let number = 0; number < count; number++) {
      const array = isFound[number] === 1 ? entries : index.memtable.array;
      const at = isFound[number] === 1 ? number * index.width : (roots[number] as number);
      if (array[at] === entries[number * index.width] && (at > 0 || array === entries)) {
        file = file?.number === array[at + order] ? file : log.files.get(array[at + order] as number);
        sum += file?.touch((array[at + order + 1] as number) >> 1) ?? 0;
      }
    }
    sink[0] = sum;
  }
}
