// The accumulators of one large group of a table, which can retract a member and are kept in the state.

import type { Weight } from "../../data/change.ts";
import type { Key } from "../../data/key.ts";
import { readValue, writeValue } from "../../data/words/value.ts";
import { Words } from "../../data/words/words.ts";
import { type MultisetOptions, SortedMultiset, type StoredMultiset } from "../multiset/sorted-multiset.ts";
import type { InvertibleAccumulator } from "./functions.ts";
import type { GroupEntry } from "./grouping.ts";

/** Which accumulators each stored group of an operator has. `field` is an index into a member. */
export interface GroupLayout {
  /** One for each `count`, `sum` and `avg`. */
  readonly totals: readonly { readonly field: number; start(saved?: unknown): InvertibleAccumulator }[];
  /** One for each value that is ranked. The `min` and the `max` of a column share one. */
  readonly multisets: readonly (MultisetOptions & { readonly field: number })[];
  /** For each field, where its result is. The key has none, unless a representative of it is chosen. */
  readonly results: readonly (ResultSource | undefined)[];
}

/** An index into a layout's `totals`, or into its `multisets` with the end that is wanted. */
export interface ResultSource {
  readonly from: "total" | "least" | "greatest";
  readonly index: number;
}

/** A group as the state holds it, apart from its multisets' nodes. */
export type GroupRecord = readonly [
  members: number,
  keyValue: unknown,
  totals: readonly unknown[],
  multisets: readonly StoredMultiset[],
];

export class StoredGroup {
  readonly key: Key;
  /** The number of members. */
  size: number;
  /** Whether it waits to be written back. */
  isDirty = false;
  /** The heap that the cache has counted for its record. */
  bytes = 0;

  readonly #layout: GroupLayout;
  readonly #totals: readonly InvertibleAccumulator[];
  readonly #multisets: readonly SortedMultiset[];
  #keyValue: unknown;

  /** Takes up what `save` gave, or starts empty. */
  constructor(layout: GroupLayout, key: Key, record?: GroupRecord) {
    this.key = key;
    this.size = record?.[0] ?? 0;
    this.#layout = layout;
    this.#keyValue = record?.[1] ?? null;
    this.#totals = layout.totals.map(({ start }, index) => start(record?.[2][index]));
    this.#multisets = layout.multisets.map((one, index) => new SortedMultiset(one, key, record?.[3][index]));
  }

  /** Adds or retracts a member. Gives false if a multiset did not find a retracted value. The group is then unusable. */
  update(member: GroupEntry, weight: Weight): boolean {
    const { totals, multisets, results } = this.#layout;
    if (this.size === 0 && results[0] === undefined) {
      this.#keyValue = storedCopy(member[0]);
    }
    this.size += weight;

    for (let index = 0; index < totals.length; index++) {
      const value = member[totals[index]?.field as number];
      (this.#totals[index] as InvertibleAccumulator).update(value, weight);
    }
    for (let index = 0; index < multisets.length; index++) {
      const given = member[multisets[index]?.field as number];
      const value = (weight > 0 ? storedCopy(given) : given) ?? null;
      const multiset = this.#multisets[index] as SortedMultiset;
      if (value !== null && weight > 0) {
        multiset.add(value);
      } else if (value !== null && !multiset.remove(value)) {
        return false;
      }
    }
    return true;
  }

  /** The key's value, then each aggregate's result. They are copies, which a job's function may change. */
  results(): GroupEntry {
    return this.#layout.results.map((source) => {
      if (source === undefined) {
        return storedCopy(this.#keyValue);
      }
      const { from, index } = source;
      return from === "total" ? this.#totals[index]?.result() : storedCopy(this.#multisets[index]?.[from]);
    });
  }

  save(): GroupRecord {
    const totals = this.#totals.map((total) => total.save());
    return [this.size, this.#keyValue, totals, this.#multisets.map((multiset) => multiset.save())];
  }
}

const scratch = new Words();

/**
 * A value as the state would give it back, which differs for a class's instance or a lone surrogate. A multiset must
 * get that form, because a retraction looks for the value that it read from the stored member.
 */
function storedCopy(value: unknown): unknown {
  if (typeof value === "string" ? value.isWellFormed() : typeof value === "number" || value === null) {
    return value;
  }

  scratch.length = 0;
  scratch.position = 0;
  writeValue(scratch, value);
  return readValue(scratch.handOver());
}
