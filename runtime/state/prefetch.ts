import type { Batch } from "../data/batch.ts";
import { hashWords } from "./index/entry.ts";
import type { Shard } from "./shard.ts";

/** A smaller shard stays in the processor's cache anyway, and a smaller batch has too few searches to overlap. */
const FEWEST_ROWS = 4096;
const FEWEST_CHANGES = 16;

let found = new Int32Array(0);
/** Sums what is read, or the compiler would drop the reads. */
const sink = new Int32Array(1);

/**
 * Brings into the processor's cache what the searches for a batch's keys will read: a bucket of the memtable, a node,
 * and a row. One search must wait for each of the three in turn. Here each is read for all keys in one short loop, where
 * the processor waits for many at once. It changes no result. See `bun run bench live-join`.
 */
export function prefetch({ index, log, order }: Shard, batch: Batch): void {
  const { memtable } = index;
  if (memtable.size < FEWEST_ROWS || batch.length < FEWEST_CHANGES) {
    return;
  }

  found = found.length < batch.length ? new Int32Array(batch.length) : found;
  while (batch.next()) {
    found[batch.index] = hashWords(batch.words.array, batch.keyStart, batch.versionStart);
  }
  memtable.findRoots(found, batch.length);

  const { array } = memtable;
  const roots = found;
  let sum = 0;
  let file = log.files.values().next().value;
  for (let change = 0; change < batch.length; change++) {
    const location = (roots[change] as number) + order;
    if (location > order) {
      file = file?.number === array[location] ? file : log.files.get(array[location] as number);
      sum += file?.touch((array[location + 1] as number) >> 1) ?? 0;
    }
  }
  sink[0] = sum;
}
