import type { Key, KeyedValues, Row, Version, VersionedRow } from "../../../connector.ts";
import type { ChangeOrder } from "./order.ts";

/** One row, and what is known of the change that made it. The names of its fields are part of the stored format. */
export interface DebeziumRow extends ChangeOrder {
  readonly row: Row;
  /** The key of its last message, unless that had none or the row is stored under it. */
  readonly messageKey: Key | undefined;
  /** The columns whose values no message has given yet. Only a snapshot that is still loading may have any. */
  readonly unavailable: readonly string[];
  readonly partition: number;
  /** The time of its last change. The next one may not have an earlier time. */
  readonly time: number;
  /** Whether it is from Debezium's snapshot, whose log position may be past that of a change which committed later. */
  readonly isSnapshot: boolean;
}

/** A row as the state holds it, with its version among its fields. */
export interface StoredDebeziumRow extends DebeziumRow {
  readonly version: Version;
}

/** Presents the stored rows as the pairs of version and row that a `TableCopy` works with. */
export function withVersionsApart(
  rows: KeyedValues<StoredDebeziumRow>,
): KeyedValues<VersionedRow<DebeziumRow>> {
  const apart = (entries: Iterable<[Key, StoredDebeziumRow]>): Iterable<[Key, VersionedRow<DebeziumRow>]> =>
    Iterator.from(entries).map(([key, stored]) => [key, [stored.version, stored]]);

  return {
    get size() {
      return rows.size;
    },
    get(key): VersionedRow<DebeziumRow> | undefined {
      const stored = rows.get(key);
      return stored && [stored.version, stored];
    },
    set: (key, [version, row]) => rows.set(key, { ...row, version }),
    delete: (key) => rows.delete(key),
    entries: () => apart(rows.entries()),
    scan: () => apart(rows.scan()),
  };
}
