// One table of a database source. It applies the rows of the database's log to the table's `TableCopy`, and adds what
// is particular to such logs: rows as lists of values, values that an update leaves out, tables without a key, and
// the check that each change fits the stored rows.

import type {
  ChangeOperation,
  Coroutine,
  Key,
  Provenance,
  RowFormat,
  SourceContext,
  TableConsumers,
  VersionedRow,
} from "../../connector.ts";
import { excerpt, JobError, sameValue, TableCopy } from "../../connector.ts";
import { LogMismatch } from "./gap.ts";
import type { LogCursor } from "./log-cursor.ts";
import type { CapturedTable, RowGrouping, TableSchema, Values } from "./reader.ts";
import { projectedColumns, type RowBuilder, type RowForm, rowBuilderOf } from "./row-builder.ts";
import { RowIndex } from "./row-index.ts";
import { requireRowSize } from "./row-size.ts";
import { converterOf, fillGaps } from "./table-schema.ts";

/** What is stored of a table beside its rows. */
export interface TableRecord {
  /** The number of the `table(...)` call that reads it. */
  readonly request: number;
  readonly schema: TableSchema;
  /** Part of the names of the rows' collections. Each snapshot has its own, so it can load beside the rows in use. */
  readonly generation: number;
  /** Debezium's fields for the snapshot's position. */
  readonly source: Record<string, unknown>;
  /**
   * The value of the `origin` column. A retraction must repeat it, so it stays the same when the search path
   * changes.
   */
  readonly origin?: string;
}

/** How a job reads the tables of one request. */
export interface TableUse extends RowForm, TableConsumers {
  readonly from: "snapshot" | "latest";
  /** Whether the job depends on each change, and not only on the current rows. */
  readonly readsEvents: boolean;
  /** Whether a repair that loses events must stop the job. */
  readonly stopsAtGap: boolean;
}

/**
 * The stored rows supply what the log leaves out: old rows, unchanged values, and the rows that a TRUNCATE removed.
 * The methods that a reader calls are described in `CapturedTable`.
 */
export class DatabaseTable implements CapturedTable, RowFormat<Values> {
  readonly schema: TableSchema;
  readonly name: string;
  readonly build: RowBuilder;
  readonly record: TableRecord;
  readonly use: TableUse;
  readonly index: RowIndex;
  /** Unpublished while its snapshot loads. Then it emits nothing, and accepts a change that the snapshot already has. */
  readonly copy: TableCopy<Values>;
  readonly context: SourceContext;
  estimatedRows = 0;
  isLoaded = false;

  readonly #cursor: LogCursor;
  /** The indexes of the values that the job reads. */
  readonly #projected: readonly number[];

  constructor(context: SourceContext, cursor: LogCursor, use: TableUse, record: TableRecord) {
    this.record = record;
    this.schema = record.schema;
    this.name = record.schema.table;
    this.build = rowBuilderOf(record.schema, use, record.origin ?? this.name);
    this.#projected = projectedColumns(record.schema, use).map(([place]) => place);
    this.context = context;
    this.#cursor = cursor;
    this.use = use;
    this.index = new RowIndex(context.store, String(record.generation), record.schema);
    this.copy = new TableCopy(context, {
      name: this.name,
      consumers: use,
      rows: this.index.rows,
      build: this.build,
      differ: (before, after) => this.#differInProjection(before, after),
      provenance: (op, time) => this.provenance(op, time),
      timeOf: () => cursor.time,
    });
    this.copy.published = false;
  }

  /**
   * The time to give a change that is not from the log: that of the log's last change, or else just past the
   * watermark.
   */
  get time(): number {
    return Math.max(this.#cursor.time, this.context.watermark + 1);
  }

  /** An unpublished copy of the same table, with no rows. */
  blank(schema: TableSchema = this.schema): DatabaseTable {
    const record = { ...this.record, schema, generation: this.context.store.nextId() };
    return new DatabaseTable(this.context, this.#cursor, this.use, record);
  }

  /** Stores the rows of another copy of the table, in their versions, with null in the columns that it lacks. */
  *fillFrom(other: DatabaseTable): Coroutine {
    const convert = converterOf(other.schema, this.schema);
    for (const [, [version, values]] of other.index.rows.entries()) {
      const converted = convert(values);
      this.index.rows.set(this.index.add(converted), [version, converted]);
      if (this.context.scheduler.shouldYield()) {
        yield;
      }
    }
  }

  find(values: Values): Values | undefined {
    return this.#find(values)?.[1];
  }

  findAll(grouping: RowGrouping, group: Key): Values[] {
    return this.index.findAll(grouping, group);
  }

  insert(values: Values): void {
    this.context.begin();
    requireRowSize(this.schema, values);
    if (this.copy.published && this.schema.key.length > 0 && this.#find(values) !== undefined) {
      throw this.#mismatch("inserts a row that is already there", values);
    }

    this.copy.insert(this.index.add(values), values, this.#cursor.time);
  }

  update(before: Values | null, after: Values): void {
    this.context.begin();
    const old = this.#find(before ?? after);
    if (old === undefined) {
      this.#updateUnknown(before, after);
      return;
    }

    const values = fillGaps(after, old[1]);
    requireRowSize(this.schema, values);
    const keyless = this.schema.key.length === 0;
    if (before !== null && !keyless && this.index.locate(values) !== this.index.locate(old[1])) {
      // As in Debezium, a new key is a delete and an insert, so that every event names the key it affects.
      this.delete(old[1]);
      this.insert(values);
      return;
    }

    if (keyless) {
      // Such a row is stored under its values, so it moves to another key.
      this.index.rows.delete(this.index.remove(old[1]));
    }
    this.copy.update(this.index.add(values), old, values, this.#cursor.time);
  }

  delete(before: Values): void {
    this.context.begin();
    const old = this.#find(before);
    if (old === undefined) {
      this.#allowUnknown("deletes", before);
      this.copy.remove(null, [undefined, before.map((value) => value ?? null)], this.#cursor.time);
    } else {
      this.copy.remove(this.index.remove(old[1]), old, this.#cursor.time);
    }
  }

  async truncate(): Promise<void> {
    for (const [, [, values]] of this.index.rows.entries()) {
      // Of several equal rows, `delete` removes the one with the highest number, which need not be the one listed.
      while (this.#find(values) !== undefined) {
        this.delete(values);
      }
      await this.context.ready();
    }
  }

  provenance(op: ChangeOperation, time: number): Provenance {
    return this.#cursor.provenance(
      this.schema,
      this.copy.published ? undefined : this.record.source,
      op,
      time,
    );
  }

  #find(values: Values): VersionedRow<Values> | undefined {
    return this.index.rows.get(this.index.locate(values));
  }

  #differInProjection(before: Values, after: Values): boolean {
    for (const place of this.#projected) {
      const old = before[place];
      const value = after[place];
      if (typeof value === "object" ? !sameValue(old, value) : !Object.is(old, value)) {
        return true;
      }
    }
    return false;
  }

  /** The row is older than a `from: "latest"` table, or a loading snapshot has not come to it yet. */
  #updateUnknown(before: Values | null, after: Values): void {
    this.#allowUnknown("updates", before ?? after);

    const values = fillGaps(after, before ?? []);
    requireRowSize(this.schema, values);
    if (!values.includes(undefined)) {
      const old = before === null || before.includes(undefined) ? undefined : ([undefined, before] as const);
      this.copy.update(this.index.add(values), old, values, this.#cursor.time);
    } else if (this.copy.published) {
      const missing = this.schema.columns[values.indexOf(undefined)]?.name;
      const problem = `an update left "${missing}" out of the log, and with from: "latest" its value is unknown`;
      throw new JobError(
        "fatal",
        `${this.name}: ${problem}. Leave it out with columns, or use from: "snapshot".`,
      );
    }
  }

  #allowUnknown(verb: string, values: Values): void {
    if (this.copy.published && this.use.from === "snapshot") {
      throw this.#mismatch(`${verb} a row that is not there`, values);
    }
  }

  #mismatch(problem: string, values: Values): LogMismatch {
    const cause = "The table has been changed in a way that its log does not show.";
    return new LogMismatch(
      "fatal",
      `${this.name}: the log ${problem}: ${excerpt(values)}. ${cause} Start with --rebuild.`,
    );
  }
}
