/**
 * What a database provides for a snapshot, and how its rows are loaded into the tables' copies.
 *
 * A snapshot does not outlive its connection, so a table that was interrupted is finished from a later snapshot. A row
 * that nobody wrote in between is the same in both. Any other row is set right by the log, which is replayed from the
 * first snapshot on.
 */

import type { Capture, TableSchema, Values } from "./reader.ts";
import { Recount } from "./recount.ts";
import type { IsBefore, PartialSnapshot, SnapshotWindow, TableState } from "./table-state.ts";

/** One consistent view of a database, opened for the tables that need a snapshot. */
export interface DatabaseSnapshot<Offset, Definition> {
  readonly window: SnapshotWindow<Offset>;
  /** Nothing is published before the log has been read up to here. It is not before `window.high`. */
  readonly publishAt: Offset;
  /** Debezium's `source` fields for its rows. */
  readonly source: Record<string, unknown>;
  /** One for each stale table, and one for each table that is new to the job. */
  readonly tables: readonly SnapshotTable<Offset, Definition>[];

  /** About how many rows a table has, for the job's status. */
  estimate(table: TableState<Offset, Definition>): Promise<number>;
  /** Reads a table's rows in any order: all of them, or those that were unread at the table's `cursor`. */
  scan(table: TableState<Offset, Definition>): AsyncIterable<SnapshotBatch>;
}

/** A table as a snapshot finds it. */
export interface SnapshotTable<Offset, Definition> {
  readonly request: number;
  /** For a table that is gone, this is its stored schema, marked as dropped. */
  readonly schema: TableSchema<Definition>;
  /** The stale table that it replaces. A table that is new to the job has none. */
  readonly stale: TableState<Offset, Definition> | undefined;
  readonly reason: string;
  /** Whether its copy is left without rows, because it is gone or is read from `"latest"`. */
  readonly isEmpty: boolean;
  /** Whether its definition is still that of `stale`, so that the rows of an interrupted snapshot can be kept. */
  readonly isUnchanged: boolean;
  /** As in `Capture.snapshot`. */
  readonly isLogUnbroken: boolean;
}

/** A few thousand rows at most, since the job can commit only between two batches. */
export interface SnapshotBatch {
  readonly rows: readonly Values[];
  /**
   * Plain data that says which rows are unread after this batch, or undefined if a later scan would have to start
   * again. Only the database interprets it, so a scan that reads several key ranges at once can list them all here.
   */
  readonly cursor: unknown;
}

/** The rows from an earlier snapshot that this one keeps for a table, if it keeps any. */
export function keptRowsOf<Offset>({
  stale,
  isUnchanged,
}: SnapshotTable<Offset, unknown>): PartialSnapshot<Offset> | undefined {
  return isUnchanged ? stale?.staleness?.partial : undefined;
}

/** Gives a table a new copy, or its kept rows. Its phase is `loading` if there are rows to read. */
export function beginTable<Offset, Definition>(
  capture: Capture<Definition>,
  { window, source }: DatabaseSnapshot<Offset, Definition>,
  table: SnapshotTable<Offset, Definition>,
  isBefore: IsBefore<Offset>,
): TableState<Offset, Definition> {
  const { request, schema, stale, reason, isEmpty, isLogUnbroken } = table;
  const kept = keptRowsOf(table);
  const rows = (kept && stale?.rows) ?? capture.snapshot(request, schema, source, reason, isLogUnbroken);
  rows.isLoaded = kept === undefined ? isEmpty : kept.isLoaded === true;
  const isKeyless = rows.schema.key.length === 0;

  return {
    request,
    rows,
    phase: rows.isLoaded ? "ahead" : "loading",
    window: { ...window, low: kept?.low ?? (isEmpty ? window.high : window.low) },
    cursor: kept?.cursor,
    recount: isKeyless
      ? new Recount(rows, (offset) => isBefore(offset, window.low), kept?.recount)
      : undefined,
  };
}

/** Reads the rows of the tables that are `loading`. It calls `checkpoint` whenever their states describe their rows. */
export async function loadTables<Offset, Definition>(
  capture: Capture<Definition>,
  snapshot: DatabaseSnapshot<Offset, Definition>,
  tables: readonly TableState<Offset, Definition>[],
  checkpoint: () => void,
): Promise<void> {
  const loading = tables.filter(({ phase }) => phase === "loading");
  for (const table of loading) {
    table.rows.estimatedRows = await snapshot.estimate(table);
  }

  for (const table of loading) {
    const { rows, recount } = table;
    for await (const batch of snapshot.scan(table)) {
      for (const row of batch.rows) {
        if (recount?.wants(row) ?? true) {
          rows.insert(row);
        }
      }
      table.cursor = batch.cursor;
      checkpoint();

      await capture.ready();
      capture.signal.throwIfAborted();
    }

    table.phase = "ahead";
    rows.isLoaded = true;
    checkpoint();
  }
}
