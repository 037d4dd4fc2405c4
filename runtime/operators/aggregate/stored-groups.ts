import type { Weight } from "../../data/change.ts";
import type { Key } from "../../data/key.ts";
import type { Store } from "../../state/store.ts";
import type { ValueState } from "../../state/value-state.ts";
import { heapBytes } from "../multiset/heap-bytes.ts";
import { NodeStore } from "../multiset/node-store.ts";
import type { NodeLimits } from "../multiset/sorted-multiset.ts";
import type { BoundFunction } from "./functions.ts";
import type { GroupEntry } from "./grouping.ts";
import { HeapAllowance } from "./heap-allowance.ts";
import { type GroupLayout, type GroupRecord, type ResultSource, StoredGroup } from "./stored-group.ts";

/** The heap that a cached group takes for each field of its members, and once more for itself, beyond its values. */
const FIELD_BYTES = 160;

/** The sizes that a `StoredGroups` keeps to. */
export interface CacheLimits {
  /** The heap that its groups and their nodes may take, if the memory budget allows. */
  readonly cacheBytes: number;
  readonly nodes: NodeLimits;
}

/**
 * The accumulators of a table's large groups. They are in the state, behind a write-back cache. A full cache is
 * written and emptied whole, which costs a hit nothing and costs a busy group only a few reads.
 *
 * A group that `get` gave is valid until the next `get`, which may empty the cache.
 */
export class StoredGroups {
  readonly #records: ValueState<GroupRecord>;
  readonly #nodes: NodeStore;
  readonly #layout: GroupLayout;
  readonly #allowance: HeapAllowance;
  readonly #cached = new Map<Key, StoredGroup>();
  #dirty: StoredGroup[] = [];
  #bytes = 0;

  /** `functions` has an entry for each field of a member, and undefined for a key that needs no representative. */
  constructor(store: Store, functions: readonly (BoundFunction | undefined)[], limits: CacheLimits) {
    this.#records = store.values("accumulators");
    this.#nodes = new NodeStore(store, "ranked");
    this.#layout = layoutOf(functions, this.#nodes, limits.nodes);
    this.#allowance = new HeapAllowance(store.storage, limits.cacheBytes);
  }

  /** The accumulators of `key`, if it has any. */
  get(key: Key): StoredGroup | undefined {
    this.#evictIfFull();

    const cached = this.#cached.get(key);
    const record = cached === undefined ? this.#records.get(key) : undefined;
    return record === undefined ? cached : this.#admit(key, record);
  }

  /** Gives `key` empty accumulators. */
  create(key: Key): StoredGroup {
    return this.#admit(key, undefined);
  }

  /**
   * Adds or retracts a member, and says whether the group still has accumulators. It loses them with its last member.
   *
   * It also loses them if a multiset cannot find a retracted value, and they must then be derived again. That happens
   * only if the order contradicts itself, as for a mix of booleans, numbers and text, or if a collation has changed.
   */
  update(group: StoredGroup, member: GroupEntry, weight: Weight): boolean {
    if (!group.update(member, weight)) {
      this.#nodes.deleteAll(group.key);
      this.#delete(group);
      return false;
    }
    if (group.size === 0) {
      this.#delete(group);
      return false;
    }

    // A running sum is about as long as its longest term.
    this.#count(group, heapBytes(member));
    if (!group.isDirty) {
      group.isDirty = true;
      this.#dirty.push(group);
    }
    return true;
  }

  /** Writes the epoch's changes to the state. */
  finishEpoch(): void {
    this.#writeBack();
    this.#evictIfFull();
  }

  #writeBack(): void {
    this.#nodes.writeBack();
    for (const group of this.#dirty) {
      if (group.isDirty) {
        group.isDirty = false;
        this.#records.set(group.key, group.save());
      }
    }
    this.#dirty = [];
  }

  #admit(key: Key, record: GroupRecord | undefined): StoredGroup {
    const group = new StoredGroup(this.#layout, key, record);
    this.#cached.set(key, group);
    this.#bytes += heapBytes(key) + FIELD_BYTES * (this.#layout.results.length + 1);
    this.#count(group, heapBytes(record));
    return group;
  }

  /** Counts at least `bytes` for a group's record. */
  #count(group: StoredGroup, bytes: number): void {
    if (bytes > group.bytes) {
      this.#bytes += bytes - group.bytes;
      group.bytes = bytes;
    }
  }

  #delete(group: StoredGroup): void {
    group.isDirty = false;
    this.#cached.delete(group.key);
    this.#records.delete(group.key);
  }

  #evictIfFull(): void {
    if (this.#allowance.covers(this.#bytes + this.#nodes.bytes)) {
      return;
    }

    this.#writeBack();
    this.#cached.clear();
    this.#bytes = 0;
    this.#nodes.bytes = 0;
  }
}

/** The layout is part of the stored format. It follows from the operator's settings and rules alone. */
function layoutOf(
  functions: readonly (BoundFunction | undefined)[],
  nodes: NodeStore,
  limits: NodeLimits,
): GroupLayout {
  const totals: GroupLayout["totals"][number][] = [];
  const multisets: GroupLayout["multisets"][number][] = [];
  const indexOfColumn = new Map<string | number, number>();

  const results = functions.map((one, field): ResultSource | undefined => {
    if (one?.retraction === "inverse") {
      return { from: "total", index: totals.push({ field, start: one.start }) - 1 };
    }
    if (one?.retraction === "multiset") {
      const add = (): number => multisets.push({ field, nodes, limits, order: one.order }) - 1;
      return { from: one.end, index: indexOfColumn.getOrInsertComputed(one.ranking ?? field, add) };
    }
    return undefined;
  });
  return { totals, multisets, results };
}
