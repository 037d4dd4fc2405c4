import type { Coroutine, KeyedValues, SourceContext, SourceProgress } from "../../connector.ts";
import { failurePoint, JobError } from "../../connector.ts";
import type { Dialect } from "../connection/settings.ts";
import { DatabaseTable, type TableRecord, type TableUse } from "./database-table.ts";
import { Lag } from "./lag.ts";
import { LogCursor } from "./log-cursor.ts";
import type {
  Capture,
  CapturedTable,
  PreviousCopy,
  SourceTransaction,
  TableDescription,
  TableSchema,
} from "./reader.ts";
import { tableIdOf } from "./reader.ts";
import { Repair } from "./repair.ts";
import { progressOf, SnapshotReporter } from "./snapshot-reporter.ts";

/** How a job reads one request's tables, and what its plan takes for granted about them. */
export interface RequestUse extends TableUse {
  /** The tables as the job was planned for them. */
  readonly checked: readonly TableDescription[];
  /** Whether the plan also holds for a table as it is described now. */
  admits(table: TableDescription): boolean;
}

/**
 * Implements `Capture` on a source's context. It holds the copies of one database's tables, stores their records, and
 * emits their first snapshots and their repairs.
 */
export class DatabaseCapture implements Capture {
  readonly signal: AbortSignal;
  readonly #context: SourceContext;
  readonly #uses: readonly RequestUse[];
  readonly #cursor: LogCursor;
  readonly #records: KeyedValues<TableRecord>;
  readonly #copies = new Map<string, DatabaseTable>();
  /** The catalog's last description of each table. */
  readonly #described = new Map<string, TableDescription>();
  /** The unpublished repairs. They are one transaction, so that no epoch shows only some of the tables repaired. */
  readonly #repairs = new Map<string, Repair>();
  readonly #progress: SnapshotReporter;
  readonly #lag = new Lag();
  #position: unknown;

  constructor(context: SourceContext, dialect: Dialect, uses: readonly RequestUse[]) {
    this.signal = context.signal;
    this.#context = context;
    this.#uses = uses;
    this.#cursor = new LogCursor(dialect);
    this.#records = context.store.values("tables");
    this.#progress = new SnapshotReporter((message) => context.log(message));

    for (const [request, { checked }] of uses.entries()) {
      for (const table of checked) {
        this.#described.set(tableIdOf({ request, schema: table.schema }), table);
      }
    }
    for (const [id, stored] of [...this.#records.entries()]) {
      const record = { ...stored, origin: stored.origin ?? this.#originOf(stored) };
      if (stored.origin === undefined) {
        this.#records.set(id, record);
      }
      this.#hold(record, context.started);
    }
  }

  /** As `Source.replay`. */
  *replay(): Coroutine {
    const tables = this.#smallestFirst().filter(({ copy }) => copy.published);
    for (const { copy } of tables.filter(({ use }) => use.replays.length > 0)) {
      yield* copy.reinsert();
    }
    for (const { copy } of tables.filter((table) => table.use.isStale && !this.#lacksColumns(table))) {
      yield* copy.refresh();
    }
  }

  described(request: number, table: TableDescription): void {
    const { schema, name } = table;
    this.#described.set(tableIdOf({ request, schema }), table);

    if (!(this.#uses[request] as RequestUse).admits(table)) {
      // A failure inside a transaction restarts the whole job, and not only this source.
      this.#context.begin();
      throw new JobError("transient", `${name}: its columns have changed, so the job is planned again.`);
    }
  }

  tables(request: number): readonly CapturedTable[] {
    return [...this.#copies.values()].filter((copy) => copy.record.request === request);
  }

  snapshot(
    request: number,
    schema: TableSchema,
    source: Record<string, unknown>,
    reason: string,
    isLogUnbroken = false,
  ): CapturedTable {
    const context = this.#context;
    context.begin();
    failurePoint("snapshot-begun");

    const record: TableRecord = {
      request,
      schema,
      source: { ...source },
      generation: context.store.nextId(),
      origin: this.#originOf({ request, schema }),
    };
    const id = tableIdOf(record);
    const earlier = this.#copies.get(id);
    const copy = this.#hold(record, false);
    this.#records.set(id, record);

    if (earlier?.copy.published === false) {
      earlier.index.drop();
    }
    if (context.started) {
      const repair = this.#repairs.getOrInsertComputed(id, () => new Repair(earlier, copy));
      repair.begin(copy, reason, isLogUnbroken);
    }
    return copy;
  }

  redefine(request: number, schema: TableSchema, definition: unknown): void {
    const id = tableIdOf({ request, schema });
    const { record } = this.#copies.get(id) as DatabaseTable;

    this.#context.begin();
    Object.assign(record.schema, { definition });
    this.#records.set(id, { ...record });
  }

  previousCopy(request: number, schema: TableSchema): PreviousCopy | undefined {
    return this.#repairs.get(tableIdOf({ request, schema }))?.previousCopy;
  }

  async publish(): Promise<void> {
    const context = this.#context;
    this.#progress.finish(this.#copies.values());
    await context.start((time) => this.#publishFirst(time));

    if (this.#repairs.size > 0) {
      for (const _ of this.#publishRepairs()) {
        await context.ready();
      }
      this.checkpoint(this.#position);
    }
    context.connected();
  }

  begin(transaction: SourceTransaction): void {
    this.#cursor.begin(transaction, this.#context.watermark);
  }

  checkpoint(position: unknown): void {
    this.#position = position;
    if (this.#repairs.size === 0) {
      // The watermark stays just below this time, because the next transaction may have the same commit time.
      this.#advance(this.#cursor.time);
      this.#context.checkpoint(position);
    }
  }

  ready(): Promise<void> | undefined {
    this.#progress.tick();
    return this.#context.ready();
  }

  quiet(time: number): void {
    this.#lag.confirmed(time);
    this.#advance(time);
  }

  caughtUp(): void {
    this.#context.caughtUp();
  }

  log(message: string): void {
    this.#context.log(message);
  }

  behind(bytes: number, time: number): void {
    this.#lag.measured(bytes, time);
  }

  /** The lag, and the snapshots that are under way. */
  progress(): SourceProgress {
    const loading = [...this.#copies.values()].filter(({ copy }) => !copy.published);
    return {
      ...(this.#context.started && this.#lag.of(this.#context.watermark)),
      snapshots: loading.map(progressOf),
    };
  }

  #advance(time: number): void {
    if (this.#context.started && this.#repairs.size === 0) {
      this.#context.advance(Math.floor(time) - 1);
    }
  }

  #hold(record: TableRecord, published: boolean): DatabaseTable {
    const use = this.#uses[record.request] as TableUse;
    const table = new DatabaseTable(this.#context, this.#cursor, use, record);
    table.copy.published = published;
    this.#copies.set(tableIdOf(record), table);

    if (!published) {
      this.#progress.watch(table);
    }
    return table;
  }

  /**
   * Whether the job reads a column that the table has and its copy lacks. Such a copy is not refreshed, because the
   * repair that follows updates every row.
   */
  #lacksColumns({ record, schema, use }: DatabaseTable): boolean {
    const table = this.#described.get(tableIdOf(record));
    const isMissing = ({ name }: { readonly name: string }): boolean =>
      (use.projection?.has(name) ?? true) && !schema.columns.some((column) => column.name === name);
    return table?.schema.columns.some(isMissing) ?? false;
  }

  /**
   * The value of a table's `origin` column. A table keeps the name that it was first stored under, and no other table
   * of its request gets that name.
   */
  #originOf(table: Pick<TableRecord, "request" | "schema">): string {
    const { request, schema } = table;
    const qualified = `${schema.schema ?? schema.database}.${schema.table}`;
    const name = this.#described.get(tableIdOf(table))?.name ?? qualified;
    // A PostgreSQL source reads one database, so the tables of any other have been emptied for good.
    const isTaken = this.#copies
      .values()
      .filter((copy) => schema.schema === null || copy.schema.database === schema.database)
      .some(({ record }) => record.request === request && record.origin === name);
    return this.#copies.get(tableIdOf(table))?.record.origin ?? (isTaken ? qualified : name);
  }

  /**
   * Small tables are emitted first. Otherwise an outer join would emit each row of a large table without its partner,
   * and then retract it.
   */
  #smallestFirst(): DatabaseTable[] {
    return [...this.#copies.values()].sort((a, b) => a.index.rows.size - b.index.rows.size);
  }

  *#publishFirst(time: number): Coroutine {
    for (const { copy } of this.#smallestFirst()) {
      yield* copy.publish(time);
    }
    this.#context.advance(time - 1);
  }

  *#publishRepairs(): Coroutine {
    for (const repair of this.#repairs.values()) {
      yield* repair.publish();
    }
    this.#repairs.clear();
  }
}
