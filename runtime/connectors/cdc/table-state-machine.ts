/**
 * Loads, follows and repairs the tables of one database. `table-state.ts` defines the phases.
 *
 * Whatever the log cannot explain has one cure: the table becomes stale and gets a new snapshot. Tables get their
 * snapshots separately, but all are published together, once the log has been read up to the last of them. So the job
 * never sees two tables at different points of the log.
 *
 * A database extends this class with `snapshot`, and extends `LogFollower` with its log. The log reader calls `begin`
 * and `write` for each transaction, and `invalidate` when it meets a change that it cannot turn into rows.
 */

import { type Capture, type TableRequest, type TableSchema, tableIdOf, type Values } from "./reader.ts";
import { beginTable, type DatabaseSnapshot, loadTables } from "./snapshot.ts";
import {
  type IsBefore,
  isFollowing,
  type LogTransaction,
  type PartialSnapshot,
  phaseAt,
  type SnapshotWindow,
  type TableState,
} from "./table-state.ts";

/** The states of a source's tables during one run of its reader, and every transition between them. */
export abstract class TableStateMachine<Offset, Definition> {
  /** Grows whenever the tables that take a change, or their schemas, may differ. Readers cache their decoders by it. */
  generation = 0;
  readonly capture: Capture<Definition>;
  readonly requests: readonly TableRequest[];
  readonly isBefore: IsBefore<Offset>;
  /** Why the next snapshot must look for tables that are new to the job, if it must. */
  protected newTablesReason: string | undefined;
  /** Whether this run has published once, after which every snapshot is a repair. */
  protected hasPublished = false;

  readonly #tables = new Map<string, TableState<Offset, Definition>>();
  #isSnapshotDue = false;
  /** Every run begins with a publication, even if it takes no snapshot. */
  #isPublishDue = true;
  #publishAt: Offset | undefined;
  #transaction: LogTransaction<Offset> | undefined;
  #hasWritten = false;

  /** Takes over the stored tables. Call `startOver` or `resumeAt` next. */
  constructor(capture: Capture<Definition>, requests: readonly TableRequest[], isBefore: IsBefore<Offset>) {
    this.capture = capture;
    this.requests = requests;
    this.isBefore = isBefore;

    for (const request of requests.keys()) {
      for (const rows of capture.tables(request)) {
        this.#add({ request, rows, phase: "live" });
      }
    }
  }

  /**
   * Opens a snapshot of the stale tables, passes it to `load`, and closes it. If there is a `newTablesReason`, the
   * snapshot also takes the tables that a request means and that are not followed yet.
   */
  protected abstract snapshot(): Promise<unknown>;

  /** Whether a snapshot has marked this definition as that of a table which is gone. */
  protected abstract isDropped(definition: Definition): boolean;

  /** The present copy of each table, including those that are dropped. */
  get stored(): TableState<Offset, Definition>[] {
    return [...this.#tables.values()];
  }

  /** All that the log can concern: the tables that are not dropped, and then the previous copies. */
  get all(): TableState<Offset, Definition>[] {
    const { stored } = this;
    return [
      ...stored.filter(({ phase }) => phase !== "dropped"),
      ...stored.flatMap(({ previous }) => previous ?? []),
    ];
  }

  get needsSnapshot(): boolean {
    return this.#isSnapshotDue;
  }

  /** Whether every snapshot so far has been published. */
  get isPublished(): boolean {
    return !this.#isPublishDue;
  }

  /** Whether all tables are live and published, so that `reach` has nothing to do. */
  get isSettled(): boolean {
    return !this.#isPublishDue && !this.#isSnapshotDue;
  }

  /** Whether the transaction that is being read has changed a captured table. */
  get hasWritten(): boolean {
    return this.#hasWritten;
  }

  find(request: number, schema: TableSchema): TableState<Offset, Definition> | undefined {
    return this.#tables.get(tableIdOf({ request, schema }));
  }

  /** Starts without a usable position: every table that the requests mean needs a snapshot. */
  startOver(reason: string): void {
    for (const table of this.all) {
      this.requireSnapshot(table, reason);
    }
    this.lookForNewTables(reason);
  }

  /** Starts from a position at which the stored rows hold exactly the transactions before `offset`. */
  resumeAt(offset: Offset): void {
    this.#publishAt = offset;
    for (const table of this.stored) {
      this.restoreLoaded(table, { low: offset, high: offset });
    }
  }

  /** Corrects `resumeAt` for a table whose snapshot had been read, but not published. */
  restoreLoaded(table: TableState<Offset, Definition>, window: SnapshotWindow<Offset>): void {
    table.window = window;
    table.phase = table.phase === "dropped" ? "dropped" : "ahead";
    this.#delayPublication(window.high);
  }

  /** Corrects `resumeAt` for a table whose snapshot was interrupted. Only rows with a key can be replayed over. */
  restoreInterrupted(
    table: TableState<Offset, Definition>,
    reason: string,
    partial: PartialSnapshot<Offset>,
  ): void {
    const isUsable = table.rows.schema.key.length > 0 && (partial.isLoaded || partial.cursor !== undefined);
    this.#markStale(table, reason, false, isUsable ? partial : undefined);
  }

  /** Makes a table stale whatever its phase, because the catalog as it is now disagrees with its stored rows. */
  requireSnapshot(
    table: TableState<Offset, Definition>,
    reason: string,
    isLogUnbroken: boolean = false,
  ): void {
    this.#markStale(table, reason, isLogUnbroken && (table.staleness?.isLogUnbroken ?? true));
  }

  /** Makes the next snapshot due, because a request may mean a table that is not followed yet. */
  lookForNewTables(reason: string): void {
    this.newTablesReason = reason;
    this.#isSnapshotDue = true;
  }

  /**
   * The transaction that is being read changed the table in a way that the log does not show. With `isLogUnbroken`,
   * it changed only the table's columns. A table whose snapshot already holds that transaction is not affected.
   */
  invalidate(table: TableState<Offset, Definition>, reason: string, isLogUnbroken: boolean = false): void {
    if (!isFollowing(table)) {
      return;
    }

    if (table.previousCopy === undefined) {
      this.#markStale(table, reason, isLogUnbroken);
    } else if (!isLogUnbroken || table.changedBy !== undefined) {
      // A previous copy's schema dates from after this change of columns, so it may have misread the rows before it.
      this.abandon(table);
    }
  }

  /** As `invalidate`, for every table. */
  invalidateAll(reason: string): void {
    for (const table of this.all) {
      this.invalidate(table, reason);
    }
  }

  /** As `invalidate`, for the tables that the transaction has changed, when some of its rows never took effect. */
  invalidateWritten(reason: string): void {
    for (const table of this.all.filter(({ changedBy }) => changedBy === this.#transaction)) {
      this.invalidate(table, reason);
    }
  }

  /** Gives a previous copy another schema, by default the new snapshot's. Where it cannot take that, it is abandoned. */
  async reshape(previous: TableState<Offset, Definition>, schema?: TableSchema<Definition>): Promise<void> {
    await previous.previousCopy?.reshape(schema);
    const copy = this.capture.previousCopy(previous.request, previous.rows.schema);
    if (copy === undefined) {
      return this.abandon(previous);
    }

    previous.rows = copy.rows;
    previous.changedBy = undefined;
    this.generation++;
  }

  /** Stops following a previous copy, which has missed a change. Throws if the job must stop at such a gap. */
  abandon(previous: TableState<Offset, Definition>): void {
    previous.phase = "stale";
    for (const table of this.stored.filter((each) => each.previous === previous)) {
      table.previous = undefined;
    }
    this.generation++;
    previous.previousCopy?.abandon();
  }

  /** Enters a transaction, and puts each table in its phase for it. */
  begin(transaction: LogTransaction<Offset>): void {
    this.#transaction = transaction;
    this.#hasWritten = false;
    if (this.#isPublishDue) {
      this.#advance(this.#tables.values(), transaction.offset, transaction.id);
    }
  }

  /**
   * Applies one change to a table that `isFollowing`. An insert has no `before`, a delete has no `after`, and `before`
   * is null for an update that keeps its key. If the change does not fit the stored rows, this throws an error that
   * `explainGap` turns into a reason for `invalidate`.
   */
  write(
    table: TableState<Offset, Definition>,
    before: Values | null | undefined,
    after: Values | undefined,
  ): void {
    const { offset } = this.#enter(table);
    const { rows, recount } = table;

    if (recount !== undefined && table.phase === "overlap") {
      recount.replay(before ?? undefined, after, offset);
    } else if (after === undefined) {
      if (before) {
        rows.delete(before);
      }
    } else if (before === undefined) {
      rows.insert(after);
    } else {
      rows.update(before, after);
    }
  }

  /** Empties a table that `isFollowing`. */
  async truncate(table: TableState<Offset, Definition>): Promise<void> {
    if (table.recount !== undefined && table.phase === "overlap") {
      this.invalidate(table, "it was truncated as its snapshot began");
    } else {
      this.#enter(table);
      await table.rows.truncate();
    }
  }

  /**
   * Call it between two transactions, when all before `offset` have been applied. It takes the snapshots that are due,
   * and publishes them once the log has reached them all. `position` gives what to checkpoint then.
   */
  async reach(offset: Offset, position: () => unknown): Promise<void> {
    this.#advance(this.#tables.values(), offset);
    while (this.#isSnapshotDue) {
      await this.snapshot();
      this.#advance(this.#tables.values(), offset);
    }

    if (this.#isPublishDue && (this.#publishAt === undefined || !this.isBefore(offset, this.#publishAt))) {
      await this.#publish(position);
    }
  }

  /**
   * Replaces the stale tables by those of a snapshot, and reads their rows. This may happen inside a transaction, whose
   * remaining changes then meet the new copies. `checkpoint` is called whenever the tables' states describe their rows.
   */
  protected async load(
    snapshot: DatabaseSnapshot<Offset, Definition>,
    checkpoint: () => void,
  ): Promise<void> {
    for (const [id, { phase }] of this.#tables) {
      if (phase === "stale") {
        this.#tables.delete(id);
      }
    }

    const tables = snapshot.tables.map((found) => {
      const table = this.#add(beginTable(this.capture, snapshot, found, this.isBefore));
      const { request, schema, stale } = found;
      const previousCopy = this.capture.previousCopy(request, schema);
      if (previousCopy !== undefined) {
        table.previous = stale?.previous ?? { request, rows: previousCopy.rows, phase: "live", previousCopy };
      }
      return table;
    });

    this.#isSnapshotDue = false;
    this.newTablesReason = undefined;
    this.generation++;
    if (tables.length > 0) {
      this.#delayPublication(snapshot.publishAt);
    }

    await loadTables(this.capture, snapshot, tables, checkpoint);
    if (this.#transaction !== undefined) {
      this.#advance(tables, this.#transaction.offset, this.#transaction.id);
    }
  }

  #add(table: TableState<Offset, Definition>): TableState<Offset, Definition> {
    const { request, rows } = table;
    if (this.isDropped(rows.schema.definition)) {
      table.phase = "dropped";
    }
    this.#tables.set(tableIdOf({ request, schema: rows.schema }), table);
    return table;
  }

  /** The runtime hears only of the transactions that change a captured table. */
  #enter(table: TableState<Offset, Definition>): LogTransaction<Offset> {
    const transaction = this.#transaction as LogTransaction<Offset>;
    if (!this.#hasWritten) {
      this.#hasWritten = true;
      this.capture.begin(transaction.describe());
    }
    table.changedBy = transaction;
    return transaction;
  }

  #advance(tables: Iterable<TableState<Offset, Definition>>, offset: Offset, transactionId?: number): void {
    for (const table of tables) {
      const { window, recount } = table;
      if (window === undefined || table.phase === "stale" || table.phase === "dropped") {
        continue;
      }

      const phase = phaseAt(window, offset, transactionId, this.isBefore);
      if (phase === "live" && recount?.isExact === false) {
        this.#markStale(table, "it changed as its snapshot began", false, { low: offset, recount });
      } else if (phase !== table.phase) {
        table.phase = phase;
        this.generation++;
      }
    }
  }

  #markStale(
    table: TableState<Offset, Definition>,
    reason: string,
    isLogUnbroken: boolean,
    partial?: PartialSnapshot<Offset>,
  ): void {
    table.phase = "stale";
    table.staleness = { reason, isLogUnbroken, partial };
    this.#isSnapshotDue = true;
  }

  #delayPublication(until: Offset): void {
    this.#isPublishDue = true;
    if (this.#publishAt === undefined || this.isBefore(this.#publishAt, until)) {
      this.#publishAt = until;
    }
  }

  async #publish(position: () => unknown): Promise<void> {
    for (const table of this.#tables.values()) {
      table.window = undefined;
      table.previous = undefined;
    }
    this.#isPublishDue = false;
    this.generation++;

    this.capture.checkpoint(position());
    await this.capture.publish();
    this.hasPublished = true;
  }
}
