import { JobError } from "../../../errors.ts";
import { withoutDefaults } from "../catalog/defaults.ts";
import { type Schema, stillFits } from "../catalog/definition.ts";
import { describeTable } from "../catalog/describe.ts";
import { findTables, isSameTable, selects, type TableName } from "../catalog/names.ts";
import { isBefore, type Mark, type UnfinishedTable } from "../position.ts";
import { type FindAnchor, type Snapshot, takeSnapshot } from "../snapshot/snapshot.ts";
import type { Remainder, Target } from "../snapshot/targets.ts";
import type { Source } from "../source.ts";
import { type FollowedTable, isFollowing, type Link, startFollowing } from "./table.ts";

const NEW_TABLE = "the job has not read this table before";

/** The source's tables, and how far each has come. Each is repaired alone, but they are published together. */
export class FollowedTables {
  readonly #source: Source;
  #all: FollowedTable[];
  /** Why a request may mean a table that is not followed yet. */
  #search: string | undefined;
  /** The mark from which all tables are at one point of the log, until that has been published. */
  #meeting: Mark | undefined;
  #isSnapshotDue = false;
  /** Changes whenever a table starts to follow the log, or to read it differently. */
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

  /** Whether the log has reached the point at which the last snapshot described its tables. */
  get haveMet(): boolean {
    return this.#meeting === undefined;
  }

  get needsSnapshot(): boolean {
    return this.#isSnapshotDue;
  }

  /** The followed tables of this name: one for each request that reads it. */
  named(name: TableName): FollowedTable[] {
    return this.#all.filter(({ rows }) => isSameTable(this.#source.server, rows.schema, name));
  }

  /** The foreign keys through which changes to this table can reach a followed one: first those that lead right to it. */
  linksFrom(name: TableName): Link[] {
    const { server } = this.#source;
    const isDirect = ({ table, cascade }: Link): boolean =>
      isSameTable(server, cascade.child, table.rows.schema);

    return this.#all
      .flatMap((table) => table.rows.schema.definition.cascades.map((cascade) => ({ table, cascade })))
      .filter(({ cascade }) => isSameTable(server, cascade.parent, name))
      .sort((first, second) => Number(isDirect(second)) - Number(isDirect(first)));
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

  /** Keeps what an interrupted snapshot has stored, where a replay by key can bring it up to date. */
  resume(unfinished: readonly UnfinishedTable[], reason: string): void {
    for (const table of this.#all.filter(({ phase }) => phase !== "stale")) {
      const { request, rows, view } = table;
      const progress = unfinished.find(
        (each) => each.request === request && isSameTable(this.#source.server, each, rows.schema),
      );

      const canReplay = rows.schema.key.length > 0 && !rows.schema.definition.isLatest;
      const isKept = canReplay && (progress === undefined || progress.after !== undefined);
      this.#markStale(table, reason, isKept ? { rows, low: view.low, after: progress?.after } : undefined);
    }
    this.#lookForTables(reason);
  }

  /** The transaction being read may have changed the table's defaults. */
  forgetDefaults(table: FollowedTable): void {
    if (!isFollowing(table)) return;

    const { schema } = table.rows;
    this.#source.capture.redefine(table.request, schema, withoutDefaults(schema.definition));
    this.generation++;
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
  async snapshot(findAnchor?: FindAnchor): Promise<Snapshot> {
    const snapshot = await takeSnapshot(this.#source, () => this.#listTargets(), findAnchor);
    const loaded = snapshot.tables.flatMap(({ request, rows, view, recount }) =>
      startFollowing(request, rows, view, recount),
    );

    this.#all = [...this.#all.filter(({ phase }) => phase !== "stale"), ...loaded];
    if (snapshot.tables.length > 0) this.#meeting = snapshot.pinned;
    this.#search = undefined;
    this.#isSnapshotDue = false;
    this.generation++;
    return snapshot;
  }

  /** Moves the tables on to the transaction that starts at `mark`. True when they have all just met. */
  reach(mark: Mark): boolean {
    for (const table of this.#all.filter(({ phase }) => phase !== "stale")) {
      const { rows, view, recount } = table;
      const reached = isBefore(mark, view.high) ? "overlap" : "live";
      const phase = isBefore(mark, view.low) ? "ahead" : reached;
      if (phase !== table.phase) this.generation++;
      table.phase = phase;

      if (phase === "live" && recount?.isSettled === false) {
        this.#markStale(table, "it changed as its snapshot began", { rows, low: mark, recount });
      }
    }

    const haveMet = !this.#isSnapshotDue && this.#meeting !== undefined && !isBefore(mark, this.#meeting);
    if (haveMet) this.#meeting = undefined;
    return haveMet;
  }

  #markStale(table: FollowedTable, reason: string, remainder?: Remainder): void {
    table.phase = "stale";
    table.gap = reason;
    table.remainder = remainder;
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
      .map(({ request, rows, gap, remainder }) => ({
        request,
        name: rows.schema,
        reason: gap,
        stored: rows.schema,
        remainder,
      }));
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
