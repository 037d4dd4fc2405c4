import type { Key } from "../../data/key.ts";
import type { MapState } from "../../state/map-state.ts";
import type { Store } from "../../state/store.ts";
import { heapBytes } from "./heap-bytes.ts";
import { nodeOf, type StoredNode, storedForm, type TreeNode } from "./node.ts";

/** The heap that an empty node takes, with its arrays. */
const NODE_BYTES = 256;

/**
 * Loads and saves the nodes of one operator's multisets. Each node is an entry under its multiset's key, so it moves
 * with that key when the job is rescaled. A change stays on the heap until `writeBack`.
 *
 * A loaded node is held by its parent. So the owner frees the heap by calling `writeBack`, saving its multisets and
 * letting go of them. It then resets `bytes`.
 */
export class NodeStore {
  /** At most this much heap is held by the multisets' nodes and values. */
  bytes = 0;

  readonly #entries: MapState<StoredNode>;
  readonly #nextId: () => number;
  #dirty: TreeNode[] = [];

  constructor(store: Store, name: string) {
    this.#entries = store.maps(name);
    this.#nextId = store.nextId;
  }

  load(key: Key, id: number): TreeNode {
    const stored = this.#entries.get(key, id) as StoredNode;
    this.bytes += NODE_BYTES + heapBytes(stored);
    return nodeOf(key, id, stored);
  }

  /** A new, empty leaf. */
  create(key: Key): TreeNode {
    const node = nodeOf(key, this.#nextId());
    this.bytes += NODE_BYTES;
    this.markDirty(node);
    return node;
  }

  markDirty(node: TreeNode): void {
    if (!node.isDirty) {
      node.isDirty = true;
      this.#dirty.push(node);
    }
  }

  /** Removes a node that is no longer in its tree. */
  delete(node: TreeNode): void {
    node.isDirty = false;
    this.#entries.delete(node.key, node.id);
  }

  /** Removes the nodes of all multisets of `key`, none of which may be used again. */
  deleteAll(key: Key): void {
    this.writeBack();
    for (const { id } of this.#entries.of(key)) {
      this.#entries.delete(key, id);
    }
  }

  /** Writes the changed nodes to the state. */
  writeBack(): void {
    for (const node of this.#dirty) {
      if (node.isDirty) {
        node.isDirty = false;
        this.#entries.set(node.key, node.id, storedForm(node));
      }
    }
    this.#dirty = [];
  }
}
