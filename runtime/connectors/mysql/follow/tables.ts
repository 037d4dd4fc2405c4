/**
 * MySQL's part of the table state machine: how a run starts, which tables a snapshot is opened for, and how the stored
 * definitions follow the DDL in the binlog. A table that becomes stale gets its snapshot when the transaction has ended.
 */

import { JobError } from "../../../connector.ts";
import type { Capture, TableRequest } from "../../cdc/reader.ts";
import { isFollowing, type TableState } from "../../cdc/table-state.ts";
import { TableStateMachine } from "../../cdc/table-state-machine.ts";
import { readFileCreated } from "../binlog/stream.ts";
import {
  type Cascade,
  type MySqlDefinition,
  type MySqlTableSchema,
  stillFits,
  withoutDefaults,
} from "../catalog/definition.ts";
import { describeTable } from "../catalog/describe.ts";
import { findTables, isSameTable, type MySqlTableName, selects } from "../catalog/names.ts";
import {
  type BinlogOffset,
  type IdentifiedOffset,
  isBefore,
  type LoggedEvent,
  type SnapshotPosition,
  type UnfinishedTable,
} from "../position.ts";
import type { Server } from "../server.ts";
import { openSnapshot, type SnapshotTarget } from "../snapshot/snapshot.ts";
import type { Alteration } from "../statements/effects.ts";
import { narrowSchemaAfter } from "./previous-copy.ts";

const NEW_TABLE = "the job has not read this table before";

/** The state of one MySQL table, with what the binlog has shown of its columns. */
export interface MySqlTable extends TableState<BinlogOffset, MySqlDefinition> {
  /** The number of columns in its table maps, once the catalog has confirmed one that differs from its definition's. */
  width?: number;
  /** The last ALTER TABLE of it or of a parent. If it is stale and its log is unbroken, this is what made it stale. */
  alteration?: Alteration;
  /** Set for a previous copy that has only the columns which the job reads, in their places at this point of the log. */
  isNarrow?: boolean;
}

/** A foreign key through which changes can reach a followed table. */
export interface CascadeLink {
  readonly table: MySqlTable;
  readonly cascade: Cascade;
}

/** A table that the log has shown to be created, and that is not followed yet. */
interface CreatedTable {
  readonly name: MySqlTableName;
  hasMissedRows: boolean;
}

/** Where a run begins to read the binlog. */
export interface BinlogStart {
  readonly from: BinlogOffset;
  /** The log between `from` and the first checkpoint adds the GTIDs that this set lacks. */
  readonly gtids: string;
  /** The last event that was read from this log in an earlier run. */
  readonly lastEvent?: LoggedEvent;
}

/** The tables of one MySQL source. */
export class MySqlTables extends TableStateMachine<BinlogOffset, MySqlDefinition> {
  readonly server: Server;
  /** Since the last snapshot. */
  #created: CreatedTable[] = [];

  constructor(server: Server, capture: Capture<MySqlDefinition>, requests: readonly TableRequest[]) {
    super(capture, requests, isBefore);
    this.server = server;
  }

  /** Also finds where the job's code, which may have changed since the last run, wants other rows than are stored. */
  override resumeAt(offset: BinlogOffset): void {
    super.resumeAt(offset);

    for (const table of this.all.filter((each) => !this.#isStillWanted(each))) {
      this.requireSnapshot(table, "the job now reads other columns or another table");
    }

    // A request may also have come to mean a table that is not followed, while the job was stopped.
    const isServed = (index: number): boolean =>
      this.all.some((table) => table.request === index && this.#isStillWanted(table));
    if (this.requests.some(({ table }, index) => table instanceof RegExp || !isServed(index))) {
      this.lookForNewTables(NEW_TABLE);
    }
  }

  /** Takes a snapshot of every table. The log must be read from the start of its window. */
  async reload(reason: string): Promise<BinlogStart> {
    this.startOver(reason);
    return await this.snapshot(async (low) => ({
      server: this.server.identity,
      ...low,
      fileCreated: await readFileCreated(this.server, low.file),
    }));
  }

  /** Reads the rest of an interrupted snapshot in a new one. The log must be read from `since`. */
  async finishSnapshot(
    since: IdentifiedOffset,
    unfinished: readonly UnfinishedTable[],
    reason: string,
  ): Promise<BinlogStart> {
    this.resumeAt(since);

    for (const table of this.all.filter(({ phase }) => phase !== "stale")) {
      const { schema } = table.rows;
      const progress = unfinished.find(
        (each) => each.request === table.request && isSameTable(this.server, each, schema),
      );

      if (schema.definition.isLatest) {
        this.requireSnapshot(table, reason);
      } else {
        this.restoreInterrupted(table, reason, { low: since, isLoaded: !progress, cursor: progress?.after });
      }
    }
    this.lookForNewTables(reason);
    return await this.snapshot(async () => since);
  }

  /** The followed tables of this name: one for each request that reads it, and their previous copies. */
  named(name: MySqlTableName): MySqlTable[] {
    return this.all.filter(({ rows }) => isSameTable(this.server, rows.schema, name));
  }

  /** The foreign keys by which a table's changes can reach a followed table. Those that lead right to one come first. */
  linksFrom(name: MySqlTableName): CascadeLink[] {
    const { server } = this;
    const isDirect = ({ table, cascade }: CascadeLink): boolean =>
      isSameTable(server, cascade.child, table.rows.schema);

    return this.all
      .flatMap((table) => table.rows.schema.definition.cascades.map((cascade) => ({ table, cascade })))
      .filter(({ cascade }) => isSameTable(server, cascade.parent, name))
      .sort((first, second) => Number(isDirect(second)) - Number(isDirect(first)));
  }

  /** Removes the stored defaults of a table, because the transaction being read may have changed them. */
  forgetDefaults(table: MySqlTable): void {
    if (!isFollowing(table)) {
      return;
    }

    const { schema } = table.rows;
    this.capture.redefine(table.request, schema, withoutDefaults(schema.definition));
    this.generation++;
  }

  /** Notes that the transaction being read has added or dropped columns behind the table's captured ones. */
  widen(table: MySqlTable, count: number): void {
    if (table.phase !== "live" || table.previousCopy || count === 0) {
      return;
    }

    const { schema } = table.rows;
    const { width } = schema.definition;
    this.capture.redefine(table.request, schema, { ...schema.definition, width: width + count });
    table.width = (table.width ?? width) + count;
  }

  /** Notes an ALTER TABLE with the tables that it concerns, and moves the columns of their narrow previous copies. */
  async alter(alteration: Alteration): Promise<void> {
    const children = this.linksFrom(alteration.name).map(({ table }) => table);

    for (const table of new Set([...this.named(alteration.name), ...children].filter(isFollowing))) {
      table.alteration = alteration;
      if (table.isNarrow) {
        await this.#reshapePrevious(table, table.rows.schema, alteration);
      }
    }
  }

  /** Notes that a table of this name may have been created. If a request means it, it gets a snapshot. */
  discover(name: MySqlTableName): void {
    if (this.#requestsLacking(name).length === 0) {
      return;
    }

    if (this.#findCreated(name) === undefined) {
      this.#created.push({ name, hasMissedRows: false });
    }
    this.lookForNewTables(NEW_TABLE);
  }

  /** Notes that a table, if it has just been created, came with rows, as it does by RENAME or CREATE ... SELECT. */
  noteMissedRows(name: MySqlTableName): void {
    const created = this.#findCreated(name);
    if (created !== undefined) {
      created.hasMissedRows = true;
    }
  }

  /** Invalidates the table unless the catalog still agrees with its stored definition. */
  async verify(
    table: MySqlTable,
    reason: string,
    isLogUnbroken: boolean = false,
    fits: (stored: MySqlTableSchema, current: MySqlTableSchema) => boolean = stillFits,
  ): Promise<void> {
    if (!isFollowing(table) || table.isNarrow) {
      return;
    }

    const { server, capture, requests } = this;
    const { schema } = table.rows;
    try {
      const current = await describeTable(server, schema, requests[table.request]?.columns);
      capture.described(table.request, current);
      if (fits(schema, current.schema)) {
        return;
      }
    } catch (error) {
      // The snapshot will meet the same problem, and it knows which problems stop the job.
      if (!(error instanceof JobError && error.kind === "settings")) {
        throw error;
      }
    }
    this.invalidate(table, reason, isLogUnbroken);
  }

  protected isDropped({ isDropped }: MySqlDefinition): boolean {
    return isDropped === true;
  }

  /** `findSince` gives the offset from which the log must be replayed if the snapshot is interrupted and resumed. */
  protected async snapshot(
    findSince?: (low: BinlogOffset) => Promise<IdentifiedOffset>,
  ): Promise<BinlogStart> {
    const { server, capture } = this;
    const snapshot = await openSnapshot(this, () => this.#listTargets());
    const since = await findSince?.(snapshot.window.low);

    await this.load(snapshot, () => capture.checkpoint(this.#snapshotPosition(since)));
    await server.connection.query("COMMIT");
    this.#created = [];

    for (const { request, schema, stale } of snapshot.tables) {
      const previous: MySqlTable | undefined = this.find(request, schema)?.previous;
      const replaced: MySqlTable | undefined = stale;

      // A narrow copy does not depend on a snapshot's definition, so the next snapshot leaves it as it is.
      if (previous !== undefined && !previous.isNarrow) {
        const alteration = replaced?.staleness?.isLogUnbroken ? replaced.alteration : undefined;
        await this.#reshapePrevious(previous, replaced?.rows.schema ?? schema, alteration);
      }
    }
    return { from: since ?? snapshot.window.low, gtids: snapshot.gtids };
  }

  #snapshotPosition(since: IdentifiedOffset | undefined): SnapshotPosition {
    const unfinished = this.stored
      .filter(({ phase }) => phase === "loading")
      .map(({ request, rows: { schema }, cursor }): UnfinishedTable => {
        const { database, table } = schema;
        return { request, database, table, ...(Array.isArray(cursor) && { after: cursor }) };
      });
    return since === undefined ? { phase: "snapshot" } : { phase: "snapshot", since, unfinished };
  }

  /** `alteration` is the statement that the log has just shown, if `schema` was right until then. */
  async #reshapePrevious(
    previous: MySqlTable,
    schema: MySqlTableSchema,
    alteration?: Alteration,
  ): Promise<void> {
    const read = previous.previousCopy?.readColumns;
    const narrow = read && alteration && narrowSchemaAfter(this.server, schema, alteration, read);

    await this.reshape(previous, narrow);
    previous.isNarrow = narrow !== undefined;
    previous.width = undefined;
  }

  async #listTargets(): Promise<SnapshotTarget[]> {
    const targets = this.stored.flatMap((stale): SnapshotTarget[] => {
      const { request, rows, staleness, previous } = stale;
      if (staleness === undefined) {
        return [];
      }

      const isLogUnbroken = staleness.isLogUnbroken || previous !== undefined;
      return [
        { request, name: rows.schema, reason: staleness.reason, stored: rows.schema, stale, isLogUnbroken },
      ];
    });
    const reason = this.newTablesReason;
    if (reason === undefined) {
      return targets;
    }

    const { server, requests } = this;
    const fresh: SnapshotTarget[] = [];
    for (const [request, wanted] of requests.entries()) {
      const names = (await findTables(server, wanted)).filter((name) => !this.#follows(request, name));
      for (const name of names) {
        const target = { request, name, reason };
        fresh.push({ ...target, isLogUnbroken: this.#isNewShard(target) });
      }
    }

    const vanished = this.#created
      .filter(({ name }) => !fresh.some((target) => isSameTable(server, target.name, name)))
      .flatMap(({ name }) => this.#vanishedTargets(name));
    return [...targets, ...fresh, ...vanished];
  }

  /**
   * The targets for a shard that the log shows and the catalog no longer does. Its events cannot be read, and the job
   * hears of a gap only through a snapshot. So the shard gets an empty one, under the definition of another shard.
   */
  #vanishedTargets(name: MySqlTableName): SnapshotTarget[] {
    const reason = "this table came and went before the job could read it";

    return this.#requestsLacking(name).flatMap((request) => {
      const [sibling] = this.capture.tables(request);
      return sibling ? [{ request, name, reason, stored: { ...sibling.schema, ...name }, isGone: true }] : [];
    });
  }

  /** The indexes of the requests that mean this table, and do not follow it yet. */
  #requestsLacking(name: MySqlTableName): number[] {
    const { server, requests } = this;
    return requests.flatMap((request, index) =>
      selects(server, request, name) && !this.#follows(index, name) ? [index] : [],
    );
  }

  #follows(request: number, name: MySqlTableName): boolean {
    return this.named(name).some((table) => table.request === request);
  }

  /** Whether a stored table is still what its request means, which it may not be after a change to the job's code. */
  #isStillWanted({ request: index, rows: { schema } }: MySqlTable): boolean {
    const { server, requests } = this;
    const request = requests[index];
    const isStored = (name: string): boolean => schema.columns.some((column) => column.name === name);
    const holdsColumns = request?.columns?.every(isStored) ?? schema.definition.isWhole;
    return request !== undefined && selects(server, request, schema) && holdsColumns;
  }

  /** Whether all of a table's rows should be in the log that is still to be read. The repair checks that they were. */
  #isNewShard({ request, name, reason }: SnapshotTarget): boolean {
    const isShard = this.requests[request]?.table instanceof RegExp;
    return isShard && reason === NEW_TABLE && !this.#findCreated(name)?.hasMissedRows;
  }

  #findCreated(name: MySqlTableName): CreatedTable | undefined {
    return this.#created.find((each) => isSameTable(this.server, each.name, name));
  }
}
