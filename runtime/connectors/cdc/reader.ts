/**
 * The contract between a database's reader and the job: what the job asks for (`TableRequest`), what the reader must do
 * (`DatabaseReader`), and what it writes to (`Capture`).
 *
 * A reader does not drive `Capture`'s snapshots itself. It extends `TableStateMachine` with its snapshot query, and
 * `LogFollower` with its log.
 */

import type { Column, JobIdentity, Key, SchemaColumn, Source } from "../../connector.ts";
import type { DatabaseSettings } from "../connection/settings.ts";

/** One `table(...)` call of a job. Several requests may name the same table. */
export interface TableRequest {
  /** As the user typed it: `orders`, `sales.orders`, or a pattern for sharded tables. */
  readonly table: string | RegExp;
  readonly columns: readonly string[] | undefined;
  /**
   * With `"latest"`, the snapshot is begun and left empty. Read it at each snapshot: it turns to `"snapshot"`
   * once the job has started, since a repair needs the rows.
   */
  readonly from: "snapshot" | "latest";
  /** The tables that the job itself writes. A pattern does not match them. */
  readonly ownTargets?: readonly QualifiedName[];
}

/** A table's name, with its schema on PostgreSQL or its database on MySQL. */
export interface QualifiedName {
  readonly namespace: string;
  readonly table: string;
}

/** One physical table, as it was when its snapshot was taken. It is stored with the rows. */
export interface TableSchema<Definition = unknown> {
  readonly database: string;
  /** PostgreSQL's schema; null on MySQL. */
  readonly schema: string | null;
  readonly table: string;
  /** The columns that are read: at least the requested ones and the key, or all where there is no key. */
  readonly columns: readonly Column[];
  /** Indexes into `columns`. Empty for a table without a key, which may hold equal rows. */
  readonly key: readonly number[];
  /** Plain data of the reader's own, such as what it needs to decode this table's log rows. */
  readonly definition: Definition;
}

/** Identifies one physical table of one request. It is the key of the table's stored record. */
export function tableIdOf({ request, schema }: { request: number; schema: TableSchema }): string {
  return JSON.stringify([request, schema.database, schema.schema, schema.table]);
}

/** What the catalog says of one table now. Only its `schema` is stored. */
export interface TableDescription<Definition = unknown> {
  /** As a job would name it: qualified only if the name alone does not find it. */
  readonly name: string;
  readonly schema: TableSchema<Definition>;
  /** The schema's columns with their types, and in their places those that are left out for a `problem`. */
  readonly columns: readonly SchemaColumn[];
}

/**
 * A row's values, in the order of `TableSchema.columns` and in the forms of `ValueKind`.
 * `undefined` stands for a value that the log left out. The table keeps the array.
 */
export type Values = unknown[];

/** Gives the value by which `findAll` looks up a stored row, or null if the row is not to be found that way. */
export type RowGrouping = (values: Values) => Key;

/**
 * The source's own copy of one table. Writing to it emits the changes.
 *
 * Between `Capture.snapshot` and `Capture.publish` nothing is emitted, an insert or update of a keyed row
 * is an upsert, and deleting a missing row does nothing. So log rows can be replayed over a snapshot.
 * At other times a change that does not fit the stored rows throws a `LogMismatch`, which calls for a repair.
 */
export interface CapturedTable<Definition = unknown> {
  readonly schema: TableSchema<Definition>;
  /** For the status, while its snapshot loads: how many rows the server's statistics give it. */
  estimatedRows?: number;
  /** For the status: set once its snapshot has been read to its end. */
  isLoaded?: boolean;
  /** The stored row with the key of `values`. Do not change it. */
  find(values: Values): Values | undefined;
  /** The stored rows in a group, without a scan as long as `grouping` is the same function. */
  findAll(grouping: RowGrouping, group: Key): Values[];
  insert(values: Values): void;
  /** `before` needs only the key, and is null when `after` has the same key. Without a key it needs all. */
  update(before: Values | null, after: Values): void;
  delete(before: Values): void;
  truncate(): Promise<void>;
}

/**
 * The copy of a table that the job has seen, while a new snapshot of the table is unpublished. It takes every change
 * that the log holds until then, whether or not the snapshot has it, and emits them as usual. That is how a job that
 * reads the table's events loses none in a repair.
 */
export interface PreviousCopy<Definition = unknown> {
  /** `reshape` replaces them. */
  readonly rows: CapturedTable<Definition>;
  /** The columns that the job reads, or undefined if it reads all. The copy needs only these and its key. */
  readonly readColumns: ReadonlySet<string> | undefined;
  /**
   * Gives the copy another schema, by default the new snapshot's, with null in new columns. If the key or the kind of a
   * column that the job reads would change, the copy is abandoned.
   */
  reshape(schema?: TableSchema<Definition>): Promise<void>;
  /** Gives the copy up, because the log has a change that it cannot take. Throws if the job must stop at a gap. */
  abandon(): void;
}

/** A transaction in the log. */
export interface SourceTransaction {
  /** The commit time in epoch milliseconds. */
  readonly time: number;
  readonly id: string;
  /** Debezium's `source` fields for this database. Read at each change, so they may be updated in place. */
  readonly source: Record<string, unknown>;
}

/** The job, as a database's reader sees it: the copies of the tables, the checkpoints and the status. */
export interface Capture<Definition = unknown> {
  readonly signal: AbortSignal;

  /** The tables that earlier snapshots stored for a request. */
  tables(request: number): readonly CapturedTable<Definition>[];
  /**
   * Call it with each description that is read from the catalog, before any row of that form is written. If the
   * job's plan does not hold for it, this throws, and the job is planned again.
   */
  described(request: number, table: TableDescription<Definition>): void;
  /**
   * Begins a table's snapshot, with no rows. `source` holds Debezium's fields for the snapshot's position.
   *
   * Once the job has started this is a repair, and `reason` says why the log did not suffice. Checkpoints do
   * not count until `publish`. A repair is a gap: it throws if the job reads the table's events and has not
   * opted in, and gives a `"latest"` table all rows. To avoid both, promise with `isLogUnbroken` to write the
   * rest of the table's log to its `previousCopy`.
   */
  snapshot(
    request: number,
    schema: TableSchema<Definition>,
    source: Record<string, unknown>,
    reason: string,
    isLogUnbroken?: boolean,
  ): CapturedTable<Definition>;
  /** Replaces the `definition` in a stored table's schema, as part of the transaction. Its rows stay. */
  redefine(request: number, schema: TableSchema<Definition>, definition: Definition): void;
  /** The previous copy of a table under repair, unless it was abandoned or the job has no use for it. */
  previousCopy(request: number, schema: TableSchema<Definition>): PreviousCopy<Definition> | undefined;
  /**
   * Emits the difference that the begun snapshots made. Call it after a checkpoint at which all tables
   * are at the same point of the log, and in every run before following the log. The first time, it waits
   * for the job's other sources, which can take hours.
   */
  publish(): Promise<void>;

  /** Says which transaction the next changes belong to. */
  begin(transaction: SourceTransaction): void;
  /**
   * Ends a transaction, or a chunk of a snapshot. A restart resumes from `position`, which is plain data and
   * must not change later. Call it too when only the position moved. Epochs close only here, so a snapshot
   * calls it every few thousand rows, with a position that says that the snapshot is unfinished.
   */
  checkpoint(position: unknown): void;
  /** A promise while the reader must stop reading. Call it after every message, inside transactions too. */
  ready(): Promise<void> | undefined;

  /** The server has shown that all of its log up to `time`, by its own clock, has been read. */
  quiet(time: number): void;
  /** All that the log held when this reader was created has been read and checkpointed. */
  caughtUp(): void;
  log(message: string): void;

  /** For the status: the log ends `bytes` after what has been read, and the server's clock says `time`. */
  behind(bytes: number, time: number): void;
}

/**
 * Reads one database: snapshots, then its log. Failures are `JobError`s, as for any `Source`. Only `run` keeps a
 * connection open. The last `acknowledge` comes just before the abort, and should still reach the server.
 */
export interface DatabaseReader<Position = unknown, Definition = unknown>
  extends Pick<Source<Position>, "collation" | "acknowledge" | "drop" | "retainedLogs"> {
  /** Tests settings, grants and tables, and changes nothing. One list a request. */
  check(position: Position | undefined): Promise<TableDescription<Definition>[][]>;
  /**
   * The tables that a sink with these settings means by these names, whether or not they exist yet. None if this reader
   * cannot read there. Addresses do not tell, since one server has many.
   */
  locate(target: DatabaseSettings, tables: readonly string[]): Promise<QualifiedName[]>;
  /**
   * Reads until the signal aborts, then closes its connections and returns. With no position it starts afresh, and
   * replaces whatever an earlier history of this job left on the server.
   */
  run(capture: Capture<Definition>, position: Position | undefined): Promise<void>;
  /** A position as the server's own tools write it, if it is a place in the log. */
  describe(position: Position): string | undefined;
}

/** What `mysql/reader.ts` and `postgres/reader.ts` export as `createReader`. */
export type CreateReader = (
  settings: DatabaseSettings,
  requests: readonly TableRequest[],
  job: JobIdentity,
) => DatabaseReader;
