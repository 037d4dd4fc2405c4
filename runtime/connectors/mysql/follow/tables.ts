import { JobError } from "../../../errors.ts";
import type { CapturedTable } from "../../database/reader.ts";
import { type Definition, type Schema, stillFits } from "../catalog/definition.ts";
import { describeTable } from "../catalog/describe.ts";
import { findTables, isSameTable, selects, type TableName } from "../catalog/names.ts";
import { isBefore, type Mark } from "../position.ts";
import { type Snapshot, type Target, takeSnapshot } from "../snapshot/snapshot.ts";
import type { View } from "../snapshot/view.ts";
import type { Source } from "../source.ts";

const NEW_TABLE = "the job has not read this table before";

/**
 * What the transaction being read means for a table.
 *
 * - `ahead`: the stored rows already hold it.
 * - `overlap`: they may hold it, so it is replayed as upserts and deletes by key.
 * - `live`: it is the next change.
 * - `stale`: nothing, since the log has failed to explain a change and a snapshot is due.
 */
export type Phase = "ahead" | "overlap" | "live" | "stale";

/** One physical table of one request. */
export interface FollowedTable {
  readonly request: number;
  readonly rows: CapturedTable<Definition>;
  /** Where the stored rows lie in the log. */
  readonly view: View;
  phase: Phase;
  /** Why it is stale. */
  gap: string;
  /** The number of columns in the log that the catalog has last confirmed. */
  width: number;
}

/** Whether the table takes changes from the transaction being read. */
export function isFollowing({ phase }: FollowedTable): boolean {
  return phase === "live" || phase === "overlap";
}

/** The source's tables, and how far each has come. Each is repaired alone, but they are published together. */
export class FollowedTables {
  readonly #source: Source;
  #all: FollowedTable[];
  /** Why a request may mean a table that is not followed yet. */
  #search: string | undefined;
  /** The mark from which all tables are at one point of the log, until that has been published. */
  #meeting: Mark | undefined;
  #isSnapshotDue = false;
  /** Changes whenever a table starts to follow the log. */
  generation = 0;

  /** Takes over the stored tables, which hold the transactions before `mark`. */
  constructor(source: Source, mark: Mark) {
    const { capture, requests } = source;
    this.#source = source;
    this.#meeting = mark;
    this.#all = requests.flatMap((_, request) =>
      capture.tables(request).flatMap((rows) => startFollowing(request, rows, { low: mark, high: mark })),
    );
    this.#noticeChangedRequests();
  }

  get all(): readonly FollowedTable[] {
    return this.#all;
  }

  /** Whether all tables are live and published. */
  get isSettled(): boolean {
    return this.#meeting === undefined && !this.#isSnapshotDue;
  }

  get needsSnapshot(): boolean {
    return this.#isSnapshotDue;
  }

  /** The followed tables of this name: one for each request that reads it. */
  named(name: TableName): FollowedTable[] {
    return this.#all.filter(({ rows }) => isSameTable(this.#source.server, rows.schema, name));
  }

  /** The tables that changes to this one can cascade to. */
  dependingOn(name: TableName): FollowedTable[] {
    return this.#all.filter(({ rows }) =>
      rows.schema.definition.cascades.some((parent) => isSameTable(this.#source.server, parent, name)),
    );
  }

  /** The transaction being read changed the table in a way that the log does not show. */
  invalidate(table: FollowedTable, reason: string): void {
    if (isFollowing(table)) this.#markStale(table, reason);
  }

  /** The same for every table. */
  invalidateAll(reason: string): void {
    for (const table of this.#all) this.invalidate(table, reason);
  }

  /** Nothing that is stored can be built on. */
  startOver(reason: string): void {
    for (const table of this.#all) this.#markStale(table, reason);
    this.#lookForTables(reason);
  }

  /** A table of this name may have appeared, and a pattern may mean it. */
  discover(name: TableName): void {
    const { server, requests } = this.#source;
    const isNew = (index: number): boolean => !this.named(name).some(({ request }) => request === index);
    if (requests.some((request, index) => selects(server, request, name) && isNew(index))) {
      this.#lookForTables(NEW_TABLE);
    }
  }

  /** Invalidates the table unless the catalog still agrees with its stored definition. */
  async verify(table: FollowedTable, reason: string): Promise<void> {
    if (!isFollowing(table)) return;

    const { server, requests } = this.#source;
    const { schema } = table.rows;
    try {
      if (stillFits(schema, await describeTable(server, schema, requests[table.request]?.columns))) return;
    } catch (error) {
      // The snapshot will find the same problem, and knows which ones stop the job.
      if (!(error instanceof JobError && error.kind === "settings")) throw error;
    }
    this.invalidate(table, reason);
  }

  /** Loads the stale tables and the new ones. They then wait for the log to reach their view. */
  async snapshot(): Promise<Snapshot> {
    const snapshot = await takeSnapshot(this.#source, () => this.#listTargets());
    const { low, high } = snapshot.view;

    const loaded = snapshot.tables.flatMap(({ request, rows }) => {
      const isLatest = this.#source.requests[request]?.from === "latest";
      return startFollowing(request, rows, { low: isLatest ? high : low, high });
    });
    this.#all = [...this.#all.filter(({ phase }) => phase !== "stale"), ...loaded];
    if (snapshot.tables.length > 0) this.#meeting = snapshot.pinned;
    this.#search = undefined;
    this.#isSnapshotDue = false;
    this.generation++;
    return snapshot;
  }

  /** Moves the tables on to the transaction that starts at `mark`. True when they have all just met. */
  reach(mark: Mark): boolean {
    for (const table of this.#all) {
      const reached = isBefore(mark, table.view.high) ? "overlap" : "live";
      const phase = isBefore(mark, table.view.low) ? "ahead" : reached;
      if (phase !== table.phase) this.generation++;
      table.phase = phase;
    }

    const haveMet = this.#meeting !== undefined && !isBefore(mark, this.#meeting);
    if (haveMet) this.#meeting = undefined;
    return haveMet;
  }

  #markStale(table: FollowedTable, reason: string): void {
    table.phase = "stale";
    table.gap = reason;
    this.#isSnapshotDue = true;
  }

  #lookForTables(reason: string): void {
    this.#search = reason;
    this.#isSnapshotDue = true;
  }

  /** A job that keeps its state over a change of code may want other rows than are stored. */
  #noticeChangedRequests(): void {
    const { server, requests } = this.#source;

    for (const [index, request] of requests.entries()) {
      const tables = this.#all.filter((table) => table.request === index);
      const current = tables.filter(({ rows }) => selects(server, request, rows.schema));
      if (current.length === 0 || request.table instanceof RegExp) this.#lookForTables(NEW_TABLE);

      for (const table of tables) {
        const isEnough = current.includes(table) && holdsColumns(table.rows.schema, request.columns);
        if (!isEnough) this.#markStale(table, "the job now reads other columns or another table");
      }
    }
  }

  async #listTargets(): Promise<Target[]> {
    const { server, requests } = this.#source;
    const targets: Target[] = this.#all
      .filter(({ phase }) => phase === "stale")
      .map(({ request, rows, gap }) => ({ request, name: rows.schema, reason: gap, stored: rows.schema }));
    if (this.#search === undefined) return targets;

    for (const [index, request] of requests.entries()) {
      const names = await findTables(server, request);
      const fresh = names.filter((name) => !this.named(name).some((table) => table.request === index));
      targets.push(...fresh.map((name) => ({ request: index, name, reason: this.#search ?? "" })));
    }
    return targets;
  }
}

function holdsColumns({ columns, definition }: Schema, wanted: readonly string[] | undefined): boolean {
  return wanted?.every((name) => columns.some((column) => column.name === name)) ?? definition.isWhole;
}

function startFollowing(request: number, rows: CapturedTable<Definition>, view: View): FollowedTable[] {
  const { width, isDropped } = rows.schema.definition;
  return isDropped ? [] : [{ request, rows, view, phase: "ahead", gap: "", width }];
}
