import type { Key, KeyedValues, SourceStore, VersionedRow } from "../../connector.ts";
import { compositeKey, toKey } from "../../connector.ts";
import type { RowGrouping, TableSchema, Values } from "./reader.ts";

/** A secondary index: the keys of the rows in each group. */
type Groups = ReturnType<SourceStore["temporaryIndex"]>;

/**
 * Decides the keys under which a database table's rows are stored. A table without a primary key may hold equal rows,
 * so there a row's key is all of its values together with its number among the rows that are equal to it.
 */
export class RowIndex {
  readonly rows: KeyedValues<VersionedRow<Values>>;
  readonly #store: SourceStore;
  readonly #name: string;
  readonly #key: readonly number[];
  /** For a table without a key: how many rows have each list of values. */
  readonly #copies: KeyedValues<number>;
  readonly #groupings = new Map<RowGrouping, Groups>();

  constructor(store: SourceStore, name: string, schema: TableSchema) {
    this.#store = store;
    this.#name = name;
    this.#key = schema.key;
    this.rows = store.values(`${name}:rows`);
    this.#copies = store.values(`${name}:copies`);
  }

  /** The key under which the row with these values is stored. Of several equal rows, it is that of the last. */
  locate(values: Values): Key {
    const key = this.#key;
    if (key.length === 1) {
      return toKey(values[key[0] as number]) as Key;
    }
    if (key.length > 1) {
      return compositeKey(key.map((column) => toKey(values[column]) as Key));
    }

    const all = toKey(values) as Key;
    return compositeKey([all, this.#copies.get(all) ?? 0]);
  }

  /** Indexes a row that is about to be stored in `rows`, and gives the key to store it under. */
  add(values: Values): Key {
    this.#countCopy(values, 1);
    const key = this.locate(values);
    this.#regroup(key, values);
    return key;
  }

  /** Forgets a row that is about to be deleted from `rows`, and gives the key that it is stored under. */
  remove(values: Values): Key {
    const key = this.locate(values);
    this.#regroup(key, undefined);
    this.#countCopy(values, -1);
    return key;
  }

  /**
   * The rows in one group, such as those with one value of a foreign key. A grouping's first use builds a secondary
   * index in one pass over the rows. That is kept current but not committed, so a restart builds it again.
   */
  findAll(grouping: RowGrouping, group: Key): Values[] {
    let groups = this.#groupings.get(grouping);
    if (groups === undefined) {
      groups = this.#store.temporaryIndex();
      for (const [key, [, values]] of this.rows.entries()) {
        addTo(groups, grouping(values), key);
      }
      this.#groupings.set(grouping, groups);
    }
    return Array.from(groups.of(group), ({ id }) => (this.rows.get(id) as VersionedRow<Values>)[1]);
  }

  /** Removes all rows for good. */
  drop(): void {
    for (const groups of this.#groupings.values()) {
      groups.release();
    }
    this.#store.drop(`${this.#name}:rows`);
    this.#store.drop(`${this.#name}:copies`);
  }

  /** Updates the secondary indexes, before the row under `key` is replaced by `values` or deleted. */
  #regroup(key: Key, values: Values | undefined): void {
    if (this.#groupings.size === 0) {
      return;
    }

    const old = this.rows.get(key)?.[1];
    for (const [grouping, groups] of this.#groupings) {
      groups.delete(old === undefined ? null : grouping(old), key);
      addTo(groups, values === undefined ? null : grouping(values), key);
    }
  }

  #countCopy(values: Values, change: 1 | -1): void {
    if (this.#key.length > 0) {
      return;
    }

    const all = toKey(values) as Key;
    const count = (this.#copies.get(all) ?? 0) + change;
    if (count > 0) {
      this.#copies.set(all, count);
    } else {
      this.#copies.delete(all);
    }
  }
}

function addTo(groups: Groups, group: Key, key: Key): void {
  if (group !== null) {
    groups.set(group, key, null);
  }
}
