// A node of a `SortedMultiset`, its stored form, and the operations that involve no other node.

import type { Comparator } from "../../data/comparison/orders.ts";
import type { Key } from "../../data/key.ts";

/** Distinct values in ascending order, each with its number of copies. */
export interface Run {
  values: unknown[];
  counts: number[];
}

/** A leaf, or a branch if it has children. A branch's own values are insertions on their way down. */
export interface TreeNode extends Run {
  readonly key: Key;
  readonly id: number;
  /** `pivots[i]` is the least value under `children[i + 1]`, and all values under `children[i]` are less. */
  pivots: unknown[];
  /** A child is its id until it is loaded. */
  children: (TreeNode | number)[];
  /** Whether it waits to be written back. */
  isDirty: boolean;
}

/** A node as the state holds it. `counts` is null if every count is 1. */
export type StoredNode = readonly [
  values: unknown[],
  counts: number[] | null,
  pivots: unknown[],
  children: number[],
];

/** The stored form shares its arrays with the node, so it must be written before the node changes again. */
export function storedForm({ values, counts, pivots, children }: TreeNode): StoredNode {
  const ids = children.map((child) => (typeof child === "number" ? child : child.id));
  return [values, counts.every((count) => count === 1) ? null : counts, pivots, ids];
}

/** Reverses `storedForm`. Without `stored`, the node is an empty leaf. */
export function nodeOf(key: Key, id: number, stored: StoredNode = [[], [], [], []]): TreeNode {
  const values = stored[0];
  const counts = stored[1] ?? new Array<number>(values.length).fill(1);
  return { key, id, values, counts, pivots: stored[2], children: stored[3], isDirty: false };
}

/** The index of `value` in distinct ascending values. If it is absent: `~index`, for the index that it would get. */
export function search(values: readonly unknown[], value: unknown, order: Comparator, from = 0): number {
  let low = from;
  let high = values.length;

  while (low < high) {
    const middle = (low + high) >>> 1;
    const sign = order(values[middle], value);
    if (sign === 0) {
      return middle;
    }
    if (sign < 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return ~low;
}

/** The number of values that are less than `value`, of which there are at least `from`. */
export function countBelow(values: readonly unknown[], value: unknown, order: Comparator, from = 0): number {
  const found = search(values, value, order, from);
  return found < 0 ? ~found : found;
}

/** Takes the values from index `from` up to `to` out of a run. */
export function cut(run: Run, from: number, to = run.values.length): Run {
  return { values: run.values.splice(from, to - from), counts: run.counts.splice(from, to - from) };
}

/** Takes one value out of a run. Unlike `cut`, it allocates nothing. */
export function removeAt({ values, counts }: Run, index: number): void {
  for (let at = index + 1; at < values.length; at++) {
    values[at - 1] = values[at];
    counts[at - 1] = counts[at] as number;
  }
  values.pop();
  counts.pop();
}

/** Adds all of `added` to `run`. */
export function merge(run: Run, added: Run, order: Comparator): void {
  const values: unknown[] = [];
  const counts: number[] = [];
  let kept = 0;

  // One more round than there are added values copies the rest of `run`.
  for (let index = 0; index <= added.values.length; index++) {
    const isRest = index === added.values.length;
    const found = isRest ? run.values.length : search(run.values, added.values[index], order, kept);
    for (const end = found < 0 ? ~found : found; kept < end; kept++) {
      values.push(run.values[kept]);
      counts.push(run.counts[kept] as number);
    }
    if (!isRest) {
      values.push(added.values[index]);
      counts.push((added.counts[index] as number) + (found < 0 ? 0 : (run.counts[kept++] as number)));
    }
  }

  run.values = values;
  run.counts = counts;
}
