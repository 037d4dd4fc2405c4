/**
 * PostgreSQL's part of the table state machine: how a snapshot is opened, what a position stores, and how changes that
 * the log does not show are found.
 *
 * DDL sends nothing through logical replication. So the catalog is reviewed, which means compared with each table's
 * stored fingerprint, after each poll of the log's end and whenever the log describes a table again. A repair starts at
 * once, even inside a transaction, because the rest of that transaction may already have the new columns.
 */

import { isDeepStrictEqual } from "node:util";
import { JobError } from "../../connector.ts";
import type { Capture } from "../cdc/reader.ts";
import { keptRowsOf, type SnapshotTable } from "../cdc/snapshot.ts";
import type { TableState } from "../cdc/table-state.ts";
import { TableStateMachine } from "../cdc/table-state-machine.ts";
import { findDrift, keepsTypes } from "./catalog/drift.ts";
import { type PostgresDefinition, storedTableId, type TablePlan } from "./catalog/plan.ts";
import type { LastTransaction, PostgresPosition, StoredSnapshot } from "./position.ts";
import type { ServerIdentity } from "./server.ts";
import type { FingerprintedTable, SourceDatabase } from "./source-database.ts";
import { CURRENT_SNAPSHOT, seenBy, untilVisible } from "./visibility.ts";
import type { Lsn } from "./wire/lsn.ts";

/** The state of one PostgreSQL table. */
export type PostgresTable = TableState<Lsn, PostgresDefinition>;

/** Where the log is read from after a snapshot. A `stream` that is running may be inside a transaction. */
type LogStart = Lsn | "snapshot" | "stream";

const NEW_TABLE = "it is new to the job";

/** The tables of one PostgreSQL source. */
export class PostgresTables extends TableStateMachine<Lsn, PostgresDefinition> {
  /** The follower sets it at each commit that changed a published table. */
  lastTransaction: LastTransaction | undefined;
  readonly source: SourceDatabase;

  /** The tables as the catalog last described them, by table id. */
  #plans: ReadonlyMap<string, TablePlan> = new Map();
  #known: Omit<PostgresPosition, "lsn" | "loads" | "landmark">;
  /** The transactions that had ended before the last review, as `seenBy` takes them. */
  #reviewed: string | undefined;

  constructor(
    source: SourceDatabase,
    capture: Capture<PostgresDefinition>,
    server: ServerIdentity,
    position: PostgresPosition | undefined,
  ) {
    super(capture, source.requests, (first, second) => first < second);

    const { publication = "", fingerprints = {}, slotStart } = position ?? {};
    this.source = source;
    this.#known = { system: server.system, timeline: server.timeline, publication, fingerprints, slotStart };
    this.lastTransaction = position && (position.landmark ?? { commitLsn: position.lsn });
  }

  /** The other databases that stored rows come from, because the URL has changed since they were read. */
  get formerDatabases(): string[] {
    const names = new Set(this.all.map(({ rows }) => rows.schema.database));
    return [...names].filter((name) => name !== this.source.connection.settings.database);
  }

  planOf(table: PostgresTable): TablePlan | undefined {
    return this.#plans.get(this.#idOf(table));
  }

  positionAt(lsn: Lsn): PostgresPosition {
    const position = { ...this.#known, landmark: this.lastTransaction, lsn };
    if (this.isPublished) {
      return position;
    }

    const loads: Record<string, StoredSnapshot> = {};
    for (const table of this.stored) {
      const { window, phase, cursor } = table;
      if (window !== undefined) {
        const page = phase === "loading" ? Number(cursor ?? 0) : null;
        loads[this.#idOf(table)] = { first: window.low, last: window.high, page };
      }
    }
    return { ...position, loads };
  }

  /** Takes and publishes a snapshot of every table, and gives the LSN from which to follow the log. */
  async reload(slot: "keep" | "replace", reason: string): Promise<Lsn> {
    this.startOver(reason);
    const lsn = await this.snapshot(slot, "snapshot");
    await this.reach(lsn, () => this.positionAt(lsn));
    return lsn;
  }

  /** Prepares to follow the log from a position, and finishes the snapshots that were interrupted. */
  async resume({ lsn, loads }: PostgresPosition): Promise<void> {
    this.resumeAt(lsn);

    for (const table of this.stored) {
      const load = loads?.[this.#idOf(table)];
      if (load?.page === null) {
        this.restoreLoaded(table, { low: load.first, high: load.last });
      } else if (load !== undefined) {
        this.restoreInterrupted(table, "it was cut off", { low: load.first, cursor: load.page || undefined });
      }
    }

    if (loads === undefined) {
      await this.reach(lsn, () => this.positionAt(lsn));
    } else if (this.needsSnapshot) {
      await this.snapshot("keep", lsn);
    }
  }

  /** Compares the catalog with what is stored, and takes a snapshot of each table that has drifted or is stale. */
  async review(): Promise<void> {
    const { tables, publication } = await this.source.readCatalog();
    if (publication !== this.#known.publication) {
      const { server } = this.source.connection.settings;
      throw new JobError("transient", `The job's publication on ${server} was dropped or altered.`);
    }
    this.#report(tables);
    this.#plans = new Map(tables.map((table) => [table.id, table]));
    this.generation++;

    for (const table of tables) {
      this.#checkDrift(table);
    }
    for (const table of this.stored.filter((each) => each.phase !== "dropped" && !this.planOf(each))) {
      this.requireSnapshot(table, "it was dropped or renamed");
    }

    this.#remember(tables.filter((table) => this.#reasonFor(table) === undefined));
    if (this.needsSnapshot) {
      await this.snapshot();
    }
  }

  /** Reviews the catalog, unless no transaction has ended since the last review. `visibility` says which have. */
  async reviewAt(visibility: string): Promise<void> {
    if (visibility !== this.#reviewed) {
      await this.review();
      this.#reviewed = visibility;
    }
  }

  /** Reviews the catalog, unless the last review saw what the transaction `xid` did to it. */
  async reviewAfter(xid: number): Promise<void> {
    const { connection } = this.source;
    if (this.#reviewed === undefined || !seenBy(this.#reviewed)(xid)) {
      await untilVisible(connection, xid);
      const visibility = await connection.queryValue<string>(CURRENT_SNAPSHOT);
      await this.review();
      this.#reviewed = visibility;
    }
  }

  protected isDropped({ oid }: PostgresDefinition): boolean {
    return oid === null;
  }

  /** Gives the snapshot's LSN. The defaults are those of a repair. */
  protected async snapshot(slot: "keep" | "replace" = "keep", logStart: LogStart = "stream"): Promise<Lsn> {
    const isRepair = logStart === "stream" && this.hasPublished;
    await using taken = await this.source.snapshot(
      slot,
      (table) => this.#reasonFor(table) !== undefined,
      this.capture,
      isRepair ? (table) => this.#logsOpenTransactions(table) : undefined,
    );
    const { snapshot } = taken;
    const { lsn, visibility } = snapshot;
    const { tables, publication = "" } = taken.catalog;
    this.#report(tables);

    const found = [...this.#findDropped(tables), ...tables.map((table) => this.#describe(table))];
    for (const { schema } of found.filter(keptRowsOf)) {
      this.capture.log(`${schema.table}: the snapshot goes on from where it was cut off.`);
    }

    if (slot === "replace") {
      this.#known = { ...this.#known, publication, slotStart: lsn };
    }
    if (logStart === "snapshot") {
      this.lastTransaction = { commitLsn: lsn };
    }
    this.#remember(tables);
    this.#plans = new Map([...this.#plans, ...tables.map((table) => [table.id, table] as const)]);

    await this.load(
      {
        window: {
          low: lsn,
          high: lsn,
          misses: visibility === undefined ? undefined : (xid) => !seenBy(visibility)(xid),
        },
        publishAt: lsn,
        source: { txId: null, lsn },
        tables: found,
        estimate: (table) => snapshot.estimate(this.planOf(table) as TablePlan),
        scan: (table) => snapshot.scan(this.planOf(table) as TablePlan, Number(table.cursor ?? 0)),
      },
      () => {
        if (logStart !== "stream") {
          this.capture.checkpoint(this.positionAt(logStart === "snapshot" ? lsn : logStart));
        }
      },
    );
    return lsn;
  }

  #checkDrift(table: FingerprintedTable): void {
    const stored = this.find(table.requestIndex, table.schema);
    if (stored === undefined) {
      this.lookForNewTables(NEW_TABLE);
      return;
    }

    const known = this.#known.fingerprints[table.id];
    const reason = known ? findDrift(stored.rows.schema, known, table, table.fingerprint) : NEW_TABLE;
    if (reason !== undefined) {
      this.requireSnapshot(stored, reason, true);
    }
  }

  /** Why a table of the catalog is in the next snapshot. Undefined if it is not. */
  #reasonFor({ requestIndex, schema }: TablePlan): string | undefined {
    const stored = this.find(requestIndex, schema);
    return stored === undefined || stored.phase === "dropped"
      ? this.newTablesReason
      : stored.staleness?.reason;
  }

  #describe(table: FingerprintedTable): SnapshotTable<Lsn, PostgresDefinition> {
    const { id, requestIndex, schema, fingerprint } = table;
    const stale = this.find(requestIndex, schema);

    return {
      request: requestIndex,
      schema,
      stale,
      reason: this.#reasonFor(table) ?? "",
      isEmpty: table.request.from === "latest",
      // A table that was altered or rewritten has its rows on other pages.
      isUnchanged: isDeepStrictEqual(
        [stale?.rows.schema, this.#known.fingerprints[id]],
        [schema, fingerprint],
      ),
      isLogUnbroken: stale?.staleness?.isLogUnbroken === true && this.#stayedPublished(table),
    };
  }

  /** The stale tables that the catalog no longer has. Each keeps its place among the stored ones, with no rows. */
  #findDropped(present: readonly TablePlan[]): SnapshotTable<Lsn, PostgresDefinition>[] {
    return this.stored.flatMap((stale) => {
      const { request, rows, staleness } = stale;
      if (staleness === undefined || present.some(({ id }) => id === this.#idOf(stale))) {
        return [];
      }

      const schema = { ...rows.schema, definition: { ...rows.schema.definition, oid: null } };
      const { reason } = staleness;
      return [{ request, schema, stale, reason, isEmpty: true, isUnchanged: false, isLogUnbroken: false }];
    });
  }

  /**
   * Whether the log will have what open transactions have written to a table, in its present form. If not, its
   * snapshot must wait for them. ALTER TABLE itself waits for the table's writers, but ALTER TYPE does not.
   */
  #logsOpenTransactions(table: FingerprintedTable): boolean {
    const known = this.#known.fingerprints[table.id];
    return known !== undefined && this.#stayedPublished(table) && keepsTypes(known, table);
  }

  #stayedPublished({ id, requestIndex, schema, entry, fingerprint }: FingerprintedTable): boolean {
    const isSameTable = this.find(requestIndex, schema)?.rows.schema.definition.oid === entry.oid;
    return isSameTable && this.#known.fingerprints[id]?.published === fingerprint.published;
  }

  /** Throws if the job must be planned again for these tables. */
  #report(tables: readonly TablePlan[]): void {
    for (const { requestIndex, description } of tables) {
      this.capture.described(requestIndex, description);
    }
  }

  /** Stores fingerprints. Each harmless change is stored as it is seen, or two could add up to one that looks harmful. */
  #remember(tables: readonly FingerprintedTable[]): void {
    const fresh = Object.fromEntries(tables.map(({ id, fingerprint }) => [id, fingerprint]));
    this.#known = { ...this.#known, fingerprints: { ...this.#known.fingerprints, ...fresh } };
  }

  #idOf({ request, rows }: PostgresTable): string {
    return storedTableId(request, rows.schema, this.source.connection.settings.database);
  }
}
