// A topic of Debezium's change events as a table. The rows are kept in a `TableCopy`. This file decides which messages
// reach it: Debezium repeats changes after a crash, and Kafka keeps no order between partitions, so a message may be
// older than the row that it names.

import type { Coroutine, Key, KeyedValues, Provenance, Row, SourceContext } from "../../../connector.ts";
import { JobError, sameValue, TableCopy } from "../../../connector.ts";
import { UnreadableRecord } from "../payload.ts";
import type { TopicAddress } from "../settings.ts";
import type { ChangeMetadata, DebeziumChange, Removal, Upsert } from "./change.ts";
import { isOlder, isSuperseded } from "./order.ts";
import { RecentDeletes } from "./recent-deletes.ts";
import { RowKeys } from "./row-keys.ts";
import { type DebeziumRow, type StoredDebeziumRow, withVersionsApart } from "./stored-row.ts";

/** Applies decoded messages to the stored rows, and drops those that are out of date. */
export class DebeziumTable {
  readonly copy: TableCopy<DebeziumRow>;

  readonly #context: SourceContext;
  readonly #rows: KeyedValues<StoredDebeziumRow>;
  readonly #deletes: RecentDeletes;
  readonly #keys: RowKeys;
  /** By partition: the key of its last message, if that was a delete. The tombstone that follows it is skipped. */
  readonly #lastDeletes: KeyedValues<Key>;
  /** Where the change that is being applied came from. */
  #provenance: Provenance = { source: {}, transaction: null };

  /** `readUpTo` gives the time up to which all partitions have been read. Deletes are kept until it is well past them. */
  constructor(
    context: SourceContext,
    { name, subject }: TopicAddress,
    readUpTo = (): number => Number.POSITIVE_INFINITY,
  ) {
    this.#context = context;
    this.#rows = context.store.values("rows");
    this.#lastDeletes = context.store.values("repeated-deletes");
    this.#deletes = new RecentDeletes(context.store, readUpTo);
    this.#keys = new RowKeys(context.store, this.#rows, this.#deletes);
    this.copy = new TableCopy(context, {
      name,
      rows: withVersionsApart(this.#rows),
      rowOf: ({ row }) => row,
      timeOf: ({ time }) => time,
      provenance: (op, time) =>
        op === "r"
          ? { source: { connector: "kafka", table: name, snapshot: "true", ts_ms: time }, transaction: null }
          : this.#provenance,
      onScan(key, { partition, unavailable }): void {
        if (unavailable.length > 0) {
          throw new JobError("fatal", `${subject}, key ${key}: ${lacks(unavailable)}.`);
        }
        context.splits.current = partition;
      },
    });
  }

  /**
   * Applies a change at `time`. If it needs a message from another partition first, and `mayWait` is true, it gives
   * false, and must be called again later. For a truncate it gives the work of deleting the rows.
   */
  apply(change: DebeziumChange, time: number, mayWait: boolean): boolean | Coroutine {
    this.#provenance = change;
    const { partition } = change;
    const lastDelete = this.#lastDeletes.get(partition);
    if (change.op === "delete") {
      this.#lastDeletes.set(partition, change.key);
    } else if (lastDelete !== undefined) {
      this.#lastDeletes.delete(partition);
    }

    if (change.op === "truncate") {
      return this.#truncate(change, time);
    }
    if (change.op === "put") {
      return this.#moveAndPut(change, time, mayWait);
    }
    if (change.op === "delete" || change.key !== lastDelete) {
      this.#delete({ ...change, key: this.#keys.removedKey(change) }, time);
    }
    return true;
  }

  /** Whether a later truncate, change or delete of the row has been applied already. */
  #isStale(change: Upsert | Removal, entry: StoredDebeziumRow | undefined): boolean {
    if (isOlder(change.place, this.#deletes.truncatedAt)) {
      return true;
    }
    if (entry !== undefined) {
      return isSuperseded(change, entry.isSnapshot ? { ...entry, place: undefined } : entry);
    }

    // A tombstone that found no row is remembered under its message key, so that key is looked up too.
    const plain = change.messageKey ?? (change.op === "put" ? change.after?.key : undefined) ?? change.key;
    return (plain === change.key ? [plain] : [change.key, plain]).some((key) => {
      const deleted = this.#deletes.get(key);
      return deleted !== undefined && isSuperseded(change, deleted);
    });
  }

  #delete(change: Removal, time: number): void {
    const entry = this.#rows.get(change.key);
    // A row whose message key changes is sent as a delete and an insert. If the insert was read first, the row stays.
    const hasArrived = change.isMove && (entry?.messageKey ?? change.messageKey) !== change.messageKey;
    if (hasArrived || this.#isStale(change, entry)) {
      return;
    }

    this.#deletes.add(change, entry);
    const movedKey = change.isMove ? this.#keys.movedKey(change) : undefined;
    if (movedKey !== undefined) {
      this.#deletes.add({ ...change, key: movedKey }, entry);
    }
    this.#remove(change.key, entry, time);
  }

  #moveAndPut(message: Upsert, time: number, mayWait: boolean): boolean {
    const key = this.#keys.keyOf(message);
    const change = { ...message, key, movedFrom: this.#keys.movedFrom(message, key) };
    if (change.movedFrom?.hasOwnDelete === false) {
      this.#delete({ ...change, op: "delete", key: change.movedFrom.key, isMove: true }, time);
    }

    const entry = this.#rows.get(key);
    return this.#isStale(change, entry) || this.#put(change, entry, time, mayWait);
  }

  #put(change: Upsert, entry: StoredDebeziumRow | undefined, time: number, mayWait: boolean): boolean {
    const { key, movedFrom, place, partition, sentAt, isSnapshot } = change;
    const earlier = change.unavailable.length === 0 ? undefined : this.#earlierValues(change, entry);
    if (change.unavailable.length > 0 && earlier === undefined && movedFrom?.hasOwnDelete && mayWait) {
      return false;
    }

    const isKnown = (column: string): boolean =>
      earlier !== undefined && Object.hasOwn(earlier.row, column) && !earlier.unavailable.includes(column);
    const unavailable = change.unavailable.filter((column) => !isKnown(column));
    if (unavailable.length > 0 && this.#context.started) {
      throw new UnreadableRecord(lacks(unavailable));
    }
    const kept = change.unavailable.filter(isKnown).map((column) => [column, earlier?.row[column]]);
    const row: Row = kept.length === 0 ? change.row : { ...change.row, ...Object.fromEntries(kept) };

    const next: DebeziumRow = {
      row,
      messageKey: change.messageKey === key ? undefined : change.messageKey,
      unavailable,
      partition,
      sentAt,
      time: Math.max(time, entry?.time ?? time),
      place,
      isSnapshot,
    };
    this.#keys.update(key, entry, next);
    if (entry === undefined) {
      this.copy.insert(key, next, next.time);
    } else if (sameValue(entry.row, row)) {
      this.copy.rows.set(key, [entry.version, next]);
    } else {
      this.copy.update(key, [entry.version, entry], next, next.time);
    }
    return true;
  }

  /** The row that has a change's unavailable values: the stored one, or the one deleted to change its key. */
  #earlierValues(
    { movedFrom, place }: Upsert,
    entry: StoredDebeziumRow | undefined,
  ): Pick<StoredDebeziumRow, "row" | "unavailable"> | undefined {
    if (movedFrom === undefined || entry !== undefined) {
      return entry;
    }
    const deleted = this.#deletes.get(movedFrom.key);
    return isOlder(deleted?.place, place) ? undefined : deleted?.moved;
  }

  #remove(key: Key, entry: StoredDebeziumRow | undefined, time: number): void {
    if (entry !== undefined) {
      this.#keys.update(key, entry, undefined);
      this.copy.remove(key, [entry.version, entry], Math.max(time, entry.time));
    }
  }

  /** A truncate is sent to one partition only. Others may already have given later rows, which must stay. */
  *#truncate(change: ChangeMetadata, time: number): Coroutine {
    if (isOlder(change.place, this.#deletes.truncatedAt)) {
      return;
    }
    this.#deletes.truncatedAt = change.place;
    for (const [key, entry] of this.#rows.entries()) {
      if (!isOlder(change.place, entry.place)) {
        this.#remove(key, entry, time);
      }
      if (this.#context.scheduler.shouldYield()) {
        yield;
      }
    }
  }
}

function lacks(columns: readonly string[]): string {
  return (
    `Debezium left out the unchanged value of "${columns[0]}", and the topic holds no earlier one. Leave that column out ` +
    "of the columns option, or set REPLICA IDENTITY FULL on the table, have Debezium take a snapshot, and start with --rebuild"
  );
}
