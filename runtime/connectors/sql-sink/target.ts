// The interface between the database sink and a dialect. A dialect implements `TargetConnection`: one connection, the
// queries that describe a table, and the SQL that differs between servers.

import type { JobError, SqlType, TargetDescription } from "../../connector.ts";
import type { DatabaseSettings } from "../connection/settings.ts";
import type { TargetType } from "./values/types.ts";

/** A value encoded as the text that its column takes without loss. Null is SQL's NULL. */
export type Cell = string | null;

/** A list of cells for each row of a statement, or for each of its parameters. */
export type CellLists = readonly (readonly Cell[])[];

/** One column of a target table. */
export interface TargetColumn {
  readonly name: string;
  /** The type in the server's words, for messages. */
  readonly declared: string;
  readonly type: TargetType;
  readonly isNullable: boolean;
  /** It is NOT NULL, and the server has no value for it when an insert leaves it out. */
  readonly isRequired: boolean;
  /** The server computes it from other columns, so it is never written. */
  readonly isGenerated: boolean;
  /** Set for an identity, serial or AUTO_INCREMENT column. A GENERATED ALWAYS one can be inserted, but not updated. */
  readonly autoIncrement: "by-default" | "always" | undefined;
}

/** A unique index or an exclusion constraint. */
export interface UniqueIndex {
  readonly columns: readonly string[];
  readonly isPrimary: boolean;
  /** Whether it is an ordinary index on just these columns, with no expression or condition, and so can find any row. */
  readonly isPlain: boolean;
}

/** A target table, as the catalog describes it. */
export interface TableMetadata {
  readonly columns: readonly TargetColumn[];
  readonly uniqueIndexes: readonly UniqueIndex[];
  /** Whether deleting a row changes others, through a foreign key. */
  readonly cascades: boolean;
  /** Whether a trigger may change a row before it is inserted. MySQL hides triggers from most users. */
  readonly insertTriggers: "none" | "some" | "hidden";
  /** The enabled triggers that the user may see, including those of the table's partitions. */
  readonly triggers: readonly Trigger[];
  /** The name that foreign keys use for the table. For a partition, it is the name of the partitioned table. */
  readonly root: string;
  /** Set if tables that the user cannot see may reference this one. It is the GRANT that would show them. */
  readonly grantToSeeKeys?: string;
}

/** A trigger that a user made. */
export interface Trigger {
  readonly name: string;
  /** The writes before which it runs for each row, and so may change that row. */
  readonly before: readonly StatementTemplate["verb"][];
  /** Its code. Null if the user may not read it. */
  readonly body: string | null;
  /** For a built-in trigger function such as `tsvector_update_trigger`: its first argument, the column that it fills. */
  readonly fills?: string | null;
  /** Whether it fires for ordinary writes, for those in PostgreSQL's replica mode, or for both. */
  readonly firesOn: "origin" | "replica" | "both";
}

/** A foreign key between two tables, each named as by `TableMetadata.root`. */
export interface ForeignKey {
  readonly child: string;
  readonly parent: string;
  readonly parentColumns: readonly string[];
}

/** A session's switch that keeps the server from checking foreign keys and from following their cascades. */
export interface ConstraintBypass {
  /** Whether it also silences triggers, as PostgreSQL's replica mode does. */
  readonly skipsTriggers: boolean;
  /** Turns it on or off, at least until the transaction ends. The statement may need a privilege. */
  statement(isOn: boolean): string;
}

/** For a server that checks foreign keys at the end of a statement: the SQL to write several tables in one. */
export interface StagingSql {
  /** Creates the session's temporary table, unless it exists. */
  readonly create: string;
  readonly clear: string;
  /** Lets the user run `create`. */
  readonly grant: string;
  /** Inserts rows into the temporary table. The number `write` tells them from the rows of other statements. */
  add(write: number, template: StatementTemplate, rows: CellLists): Statement;
  /** The statement that applies the staged rows with this number to the target table. */
  statementOf(write: number, template: StatementTemplate): string;
  /** One statement that runs all of these in order. It returns `counts`, the number of rows that each matched. */
  combine(statements: readonly string[]): string;
}

/** Inserts many rows at once, as PostgreSQL's COPY does. */
export interface BulkLoader {
  /** Whether a load of these columns stores what an INSERT would, provided that no trigger fires. */
  canLoad(table: TableMetadata, columns: readonly TargetColumn[]): boolean;
  /** Encodes the rows, and returns the function that sends them. Until that has resolved, the connection takes no statement. */
  prepare(columns: readonly TargetColumn[], rows: CellLists): () => Promise<SentLoad>;
}

/** A load whose rows have all been handed to the network. */
export interface SentLoad {
  /** Settles with the server's answer. */
  readonly stored: Promise<void>;
}

/** The writes that a sink with a key makes. Each needs a grant of its own. */
export const ALL_WRITES = ["insert", "update", "delete"] as const;
export type WriteVerb = (typeof ALL_WRITES)[number];

/** A bulk statement without its rows. Each row supplies the cells of `key`, and then those of `columns`. */
export interface StatementTemplate {
  /**
   * The last three are lookups. Each returns a column `place`: the position, from 1, of a given row that it matched.
   * - `find` matches the rows whose key the table holds byte for byte, whatever the collation.
   * - `read` locks the stored row of each key, and also returns the cells of `reads`, as `stored0`, `stored1` and so on.
   * - `compare` matches the rows that the table holds with other values. It needs `TargetConnection.canCompare`.
   */
  readonly verb: WriteVerb | "find" | "read" | "compare";
  readonly key: readonly TargetColumn[];
  /** The key's columns that are null in these rows. They are matched with IS NULL, and are not in `key`. */
  readonly nullKey: readonly TargetColumn[];
  readonly columns: readonly TargetColumn[];
  /** The columns that an update sets back to their defaults. */
  readonly defaults: readonly TargetColumn[];
  readonly reads?: readonly TargetColumn[];
}

/** SQL, alone or with a list of cells for each parameter. */
export type Statement = string | { readonly text: string; readonly parameters: CellLists };

/** The rows that a statement returned, and how many it returned or matched. */
export interface StatementResult {
  readonly rows: readonly Readonly<Record<string, unknown>>[];
  readonly count: number;
}

/** What a session on the server is doing. */
export interface SessionActivity {
  /** The time since its client last sent a statement. */
  readonly silentSeconds: number;
  /** False while it waits for its client. */
  readonly isWorking: boolean;
}

/**
 * Why the server failed a statement: a unique value or a name exists already, a grant is missing, the table is missing,
 * the server takes no writes for now, or anything else, such as a value that breaks a constraint.
 */
export type SqlErrorKind = "duplicate" | "denied" | "missing" | "unavailable" | "refused";

/** The server's sessions, and the named locks that they hold until they end. Names are 32 hex digits. */
export interface ServerSessions {
  readonly ownId: string;
  tryLock(name: string): Promise<boolean>;
  holderOf(name: string): Promise<string | undefined>;
  /** Undefined if the session has ended, or if this user may not see it. */
  activityOf(id: string): Promise<SessionActivity | undefined>;
  terminate(id: string): Promise<unknown>;
}

/** A column for a suggested CREATE TABLE or ALTER TABLE. */
export interface DraftColumn {
  /** The values that it must hold. If the type has no `engine`, its `declared` is not a name that a server knows. */
  readonly type: SqlType;
  readonly isArray: boolean;
  readonly isKey: boolean;
}

/** The SQL that differs between dialects. */
export interface SqlSyntax {
  /** The user, as GRANT names it. */
  readonly account: string;
  /** What follows the columns in CREATE TABLE. */
  readonly tableOptions: string;
  name(name: string): string;
  literal(text: string): string;
  /** For the columns of a new table, the nearest types that hold all their values. */
  draftTypes(columns: readonly DraftColumn[]): string[];
  /** The same for a column that is added to the table. */
  addedType(column: DraftColumn): string;
  /** The ALTER TABLE that gives an existing column such a type. Undefined if it has that type already. */
  retype(column: TargetColumn, wanted: DraftColumn): string | undefined;
}

/** One connection to the server of a target table, which need not exist. Every failure is a `JobError`. */
export interface TargetConnection {
  readonly syntax: SqlSyntax;
  readonly sessions: ServerSessions;
  /** The table's name within its schema, as the server spells it. */
  readonly name: string;
  /** The table's full name as SQL. */
  readonly table: string;
  /** The full name of another table in the same schema, as SQL. */
  sibling(name: string): string;
  /** Addresses another table, named as in a job, over this same connection. */
  forTable(name: string): Promise<TargetConnection>;

  /** Returns undefined if there is no such table. Throws for one that cannot take part in a transaction. */
  describe(): Promise<TableMetadata | undefined>;
  /** Reads only the names, cheaply enough to poll. Undefined for a view, and for a table that is missing or forbidden. */
  describeColumns(): Promise<TargetDescription | undefined>;
  /** What would stop writes, apart from the grants on the table itself. `defaulted` are the columns that rows leave out. */
  accessProblems(defaulted: readonly string[]): Promise<JobError[]>;
  /** Whether the user may run this CREATE TABLE in the table's schema. It creates nothing. */
  mayCreate(statement: string): Promise<boolean>;
  /** Statements that keep the table's definition from changing until the transaction ends, and read it. */
  readonly lockDefinition: readonly string[];
  /** From the results of `lockDefinition`, text that changes when the table is altered or made anew. */
  definitionOf(results: readonly StatementResult[]): string;
  /** Where that text leaves out the table's partitions: a query whose result changes when one is truncated, added or removed. */
  readonly listPartitions?: string;
  /** Whether that definition changes when another table comes to reference this one. */
  readonly definitionCoversReferences: boolean;

  /** All foreign keys that the user may see, and not only this table's. */
  foreignKeys(): Promise<ForeignKey[]>;
  readonly bypass: ConstraintBypass;
  readonly staging?: StagingSql;
  /** Whether the dialect has `compare` statements, which it needs only if the server can hide a trigger's code. */
  readonly canCompare: boolean;

  /** The most characters of cells to send in one round trip. */
  readonly batchSize: number;
  statementOf(template: StatementTemplate, rows: CellLists): Statement;
  /** Absent if the server has no faster way to insert rows than a statement. */
  readonly loader?: BulkLoader;
  /** A statement that fails if the column cannot take the cell. Only for a server whose errors name no column. */
  castCheck?(column: TargetColumn, cell: Cell): Statement;

  /** Runs statements in order, in one round trip, and fails with the first that fails. */
  run(statements: readonly Statement[]): Promise<StatementResult[]>;
  /** Returns undefined for an error that is not the server's answer to a statement, or is known to be transient. */
  errorKindOf(error: unknown): SqlErrorKind | undefined;
  /** Disconnects at once, which rolls back an open transaction. */
  close(): Promise<void>;
}

/** Opens a session whose time zone is UTC and that has the limits below. `signal` aborts the attempt to connect. */
export type ConnectTarget = (
  settings: DatabaseSettings,
  table: string,
  signal: AbortSignal,
) => Promise<TargetConnection>;

/** The server ends a session that is silent this long, which frees the table from a job whose machine is gone. */
export const IDLE_LIMIT_SECONDS = 60;

/** A statement that waits this long for a lock fails as transient. */
export const LOCK_WAIT_SECONDS = 10;

/** Beyond this many characters, a larger statement is no faster. */
export const BATCH_SIZE = 512 * 1024;

/** The statement that lets the job's user write a table. */
export function grantOn({ syntax }: TargetConnection, table: string): string {
  return `GRANT SELECT, INSERT, UPDATE, DELETE ON ${table} TO ${syntax.account}`;
}

/** Whether the server can use the index to find a row by this key. */
export function servesKey(index: UniqueIndex, key: readonly TargetColumn[]): boolean {
  return index.isPlain && index.columns.every((name) => key.some((column) => column.name === name));
}
