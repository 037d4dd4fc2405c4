import { createRequire } from "node:module";
import type BTree from "sorted-btree";

// The package is CommonJS with a `default` export, which Bun and Deno import differently. `require` is the same.
const sortedBtree = createRequire(import.meta.url)("sorted-btree") as { default: typeof BTree };

/** A map in key order, with logarithmic changes. */
export const SortedMap: typeof BTree = sortedBtree.default;
export type SortedMap<K, V> = BTree<K, V>;
