// A multiset in the order of any comparator, which may be far larger than memory. It is a B-tree whose branches buffer
// insertions (a Bε-tree: Brodal and Fagerberg, 2003). A full branch passes many values to one child at once, so values
// that come in random order do not each read and rewrite a leaf.
//
// A removal is not buffered. It takes effect at once, and also replaces a pivot that is a copy of the value, so the
// state keeps nothing of a deleted row. Nodes are freed when they are empty, and are never merged. The height is thus
// logarithmic in the number of insertions.

import type { Comparator } from "../../data/comparison/orders.ts";
import type { Key } from "../../data/key.ts";
import { heapBytes } from "./heap-bytes.ts";
import {
  countBelow,
  cut,
  merge,
  nodeOf,
  removeAt,
  type StoredNode,
  search,
  storedForm,
  type TreeNode,
} from "./node.ts";
import type { NodeStore } from "./node-store.ts";

/** The most that a branch holds. */
export interface NodeLimits {
  readonly values: number;
  /** The heap that its values may take, and likewise its pivots. A leaf can always hold one value, however large. */
  readonly bytes: number;
  readonly children: number;
}

/** The limits for real use. Larger nodes make insertions cheaper, and removals dearer. */
export const NODE_LIMITS: NodeLimits = { values: 64, bytes: 16_384, children: 8 };

/** A branch with this many children is never split, however large its pivots. Each half of a split thus has two. */
const FEWEST_CHILDREN_LIMIT = 3;
/** A removal rewrites a leaf, so a leaf holds only this share of a branch's values and bytes. */
const LEAF_SHARE = 3 / 8;
/** The head is written at every change, so its share is smaller still. */
const HEAD_SHARE = 1 / 8;
/** The head is not an entry of the `NodeStore`. */
const HEAD_ID = -1;

/** What the owner of a multiset stores for it. It is small, and leads to the other nodes. */
export type StoredMultiset = readonly [least: unknown, greatest: unknown, head: StoredNode];

/** What the multisets of one kind share. */
export interface MultisetOptions {
  readonly nodes: NodeStore;
  readonly order: Comparator;
  readonly limits: NodeLimits;
}

/** One key's values, none of which is null. It keeps the values that it is given, so they must not be changed. */
export class SortedMultiset {
  #least: unknown;
  #greatest: unknown;
  /** A small buffer above the root, which is its only child. A multiset of few values has no other node. */
  readonly #head: TreeNode;
  readonly #nodes: NodeStore;
  readonly #order: Comparator;
  readonly #limits: NodeLimits;

  /** Takes up what `save` gave, or starts empty. */
  constructor({ nodes, order, limits }: MultisetOptions, key: Key, stored?: StoredMultiset) {
    this.#nodes = nodes;
    this.#order = order;
    this.#limits = limits;
    this.#least = stored?.[0] ?? null;
    this.#greatest = stored?.[1] ?? null;
    this.#head = nodeOf(key, HEAD_ID, stored?.[2]);
    // `save` writes the head, so the `NodeStore` must take it for listed already.
    this.#head.isDirty = true;
  }

  /** The first value, or null if there is none. It reads no node. */
  get least(): unknown {
    return this.#least;
  }

  /** The last value, or null if there is none. It reads no node. */
  get greatest(): unknown {
    return this.#greatest;
  }

  /** What the owner must store in the same epoch as the `NodeStore` writes back. */
  save(): StoredMultiset {
    return [this.#least, this.#greatest, storedForm(this.#head)];
  }

  add(value: unknown): void {
    const head = this.#head;
    const found = search(head.values, value, this.#order);
    if (found >= 0) {
      (head.counts[found] as number)++;
      return;
    }

    head.values.splice(~found, 0, value);
    head.counts.splice(~found, 0, 1);
    this.#nodes.bytes += heapBytes(value);

    if (~found === 0 && (this.#least === null || this.#order(value, this.#least) < 0)) {
      this.#least = value;
    }
    const isLast = ~found === head.values.length - 1;
    if (isLast && (this.#greatest === null || this.#order(value, this.#greatest) > 0)) {
      this.#greatest = value;
    }
    if (this.#exceeds(head.values, HEAD_SHARE)) {
      this.#emptyHead();
    }
  }

  /** Removes one copy of `value`, and says whether there was one. */
  remove(value: unknown): boolean {
    if (!this.#removeUnder(this.#head, value)) {
      return false;
    }

    this.#dropIdleRoots();
    if (this.#order(value, this.#least) === 0) {
      this.#least = this.#endUnder(this.#head, "least");
    }
    if (this.#order(value, this.#greatest) === 0) {
      this.#greatest = this.#endUnder(this.#head, "greatest");
    }
    return true;
  }

  #emptyHead(): void {
    const head = this.#head;
    if (head.children.length === 0) {
      head.children.push(this.#nodes.create(head.key));
    }
    this.#passDown(head, 0, 0, head.values.length);

    // If the root has split, its parts get a new root.
    while (head.children.length > 1) {
      const root = this.#nodes.create(head.key);
      root.pivots = head.pivots.splice(0);
      root.children = head.children.splice(0, head.children.length, root);
      this.#splitIfFull(head, 0);
    }
  }

  /** Moves a branch's values from index `from` up to `to` into its child number `index`. */
  #passDown(parent: TreeNode, index: number, from: number, to: number): void {
    const child = this.#child(parent, index);
    merge(child, cut(parent, from, to), this.#order);
    this.#nodes.markDirty(parent);
    this.#nodes.markDirty(child);

    while (child.children.length > 0 && this.#exceeds(child.values)) {
      this.#passDownMost(child);
    }
    this.#splitIfFull(parent, index);
  }

  /** Passes values to the child for which a branch holds the most. */
  #passDownMost(branch: TreeNode): void {
    const { values, pivots } = branch;
    let most = { index: 0, from: 0, to: 0 };

    for (let index = 0, from = 0; from < values.length; index++) {
      const to = index < pivots.length ? countBelow(values, pivots[index], this.#order, from) : values.length;
      if (to - from > most.to - most.from) {
        most = { index, from, to };
      }
      from = to;
    }
    this.#passDown(branch, most.index, most.from, most.to);
  }

  /** Halves the child number `index` until all its parts are within the limits. */
  #splitIfFull(parent: TreeNode, index: number): void {
    const left = this.#child(parent, index);
    if (!this.#isFull(left)) {
      return;
    }

    const right = this.#nodes.create(left.key);
    let pivot = left.values[left.values.length >>> 1];
    let kept = left.values.length >>> 1;
    if (left.children.length > 0) {
      right.children = left.children.splice(left.children.length >>> 1);
      right.pivots = left.pivots.splice(left.children.length);
      pivot = left.pivots.pop();
      kept = countBelow(left.values, pivot, this.#order);
    }
    Object.assign(right, cut(left, kept));

    parent.pivots.splice(index, 0, pivot);
    parent.children.splice(index + 1, 0, right);
    this.#splitIfFull(parent, index + 1);
    this.#splitIfFull(parent, index);
  }

  #isFull({ values, pivots, children }: TreeNode): boolean {
    if (children.length === 0) {
      return values.length > 1 && this.#exceeds(values, LEAF_SHARE);
    }
    return (
      children.length > FEWEST_CHILDREN_LIMIT &&
      (children.length > this.#limits.children || this.#exceeds(pivots))
    );
  }

  #exceeds(values: readonly unknown[], share = 1): boolean {
    const limits = this.#limits;
    return (
      values.length > limits.values * share || (values.length > 0 && heapBytes(values) > limits.bytes * share)
    );
  }

  /** Most values are in leaves, so it looks there first, and in the branches' buffers on the way back. */
  #removeUnder(node: TreeNode, value: unknown): boolean {
    if (node.children.length > 0 && this.#removeFromChild(node, value)) {
      return true;
    }

    const found = search(node.values, value, this.#order);
    if (found < 0) {
      return false;
    }
    if (--(node.counts[found] as number) === 0) {
      removeAt(node, found);
    }
    this.#nodes.markDirty(node);
    return true;
  }

  #removeFromChild(branch: TreeNode, value: unknown): boolean {
    // A branch that loses its last child must be empty then. It would otherwise become a leaf above the others.
    if (branch !== this.#head && branch.children.length === 1 && branch.values.length > 0) {
      this.#passDown(branch, 0, 0, branch.values.length);
    }

    const pivot = search(branch.pivots, value, this.#order);
    const index = pivot < 0 ? ~pivot : pivot + 1;
    const child = this.#child(branch, index);
    if (!this.#removeUnder(child, value)) {
      return false;
    }

    if (child.values.length === 0 && child.children.length === 0) {
      branch.children.splice(index, 1);
      branch.pivots.splice(Math.max(index - 1, 0), 1);
      this.#nodes.delete(child);
      this.#nodes.markDirty(branch);
    } else if (pivot >= 0) {
      branch.pivots[pivot] = this.#endUnder(child, "least");
      this.#nodes.markDirty(branch);
    }
    return true;
  }

  /** Makes the tree lower while its root holds nothing but one child. */
  #dropIdleRoots(): void {
    const head = this.#head;
    let root = head.children[0];
    while (typeof root === "object" && root.children.length === 1 && root.values.length === 0) {
      head.children = root.children;
      this.#nodes.delete(root);
      root = head.children[0];
    }
  }

  /** The first or last value under a node, or null. It lies in some node on the path to the first or last leaf. */
  #endUnder(node: TreeNode, end: "least" | "greatest"): unknown {
    const isLeast = end === "least";
    const own = node.values.at(isLeast ? 0 : -1) ?? null;
    if (node.children.length === 0) {
      return own;
    }

    const below = this.#endUnder(this.#child(node, isLeast ? 0 : node.children.length - 1), end);
    return own !== null && this.#order(own, below) < 0 === isLeast ? own : below;
  }

  #child(parent: TreeNode, index: number): TreeNode {
    const child = parent.children[index] as TreeNode | number;
    const node = typeof child === "number" ? this.#nodes.load(parent.key, child) : child;
    parent.children[index] = node;
    return node;
  }
}
