import type { Key } from "../../data/key.ts";
import type { ValueState } from "../../state/value-state.ts";
import type { Grouping, Values } from "./reader.ts";
import type { Entry } from "./row-index.ts";

type Groups = Map<Key, Set<Key>>;

/**
 * Finds a table's rows by something other than their key. A grouping costs one pass over the rows when it is
 * first used, and is kept current from then on. It is not stored.
 */
export class RowGroups {
  readonly #rows: ValueState<Entry>;
  readonly #groupings = new Map<Grouping, Groups>();

  constructor(rows: ValueState<Entry>) {
    this.#rows = rows;
  }

  /** The rows in one group. */
  find(grouping: Grouping, group: Key): Values[] {
    const keys = (this.#groupings.get(grouping) ?? this.#build(grouping)).get(group) ?? [];
    return Array.from(keys, (key) => (this.#rows.get(key) as Entry)[1]);
  }

  /** Call it before the row under `key` is replaced by `values`, or removed. */
  move(key: Key, values: Values | undefined): void {
    if (this.#groupings.size === 0) {
      return;
    }

    const old = this.#rows.get(key)?.[1];
    for (const [grouping, groups] of this.#groupings) {
      leave(groups, old === undefined ? null : grouping(old), key);
      join(groups, values === undefined ? null : grouping(values), key);
    }
  }

  #build(grouping: Grouping): Groups {
    const groups: Groups = new Map();
    for (const [key, [, values]] of this.#rows.entries()) {
      join(groups, grouping(values), key);
    }

    this.#groupings.set(grouping, groups);
    return groups;
  }
}

function join(groups: Groups, group: Key, key: Key): void {
  if (group !== null) {
    groups.set(group, (groups.get(group) ?? new Set<Key>()).add(key));
  }
}

function leave(groups: Groups, group: Key, key: Key): void {
  const keys = groups.get(group);
  if (keys?.delete(key) && keys.size === 0) {
    groups.delete(group);
  }
}
