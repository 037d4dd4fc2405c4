import { isTransient, type Row } from "../../../connector.ts";
import type { DatabaseSettings } from "../../connection/settings.ts";
import {
  BATCH_SIZE,
  IDLE_LIMIT_SECONDS,
  LOCK_WAIT_SECONDS,
  type ServerSessions,
  type SessionActivity,
  type SqlErrorKind,
  type Statement,
  type StatementResult,
  type TargetConnection,
} from "../../sql-sink/target.ts";
import { PostgresConnection } from "../connection.ts";
import { SQL_STATE, sqlState } from "../errors.ts";
import { quoteName, quoteTable, quoteText } from "../quoting.ts";
import { findAccessProblems, mayCreateIn } from "./access.ts";
import { describeTarget, describeTargetColumns, FOREIGN_KEYS, locateTable } from "./catalog.ts";
import { loaderOf } from "./copy.ts";
import { draftType, retype } from "./drafts.ts";
import { isLargeCell, sendLargeCells } from "./large-cells.ts";
import { castCheck, stagingOf, statementOf } from "./statements.ts";

const SESSION = {
  default_transaction_isolation: "read committed",
  lock_timeout: `${LOCK_WAIT_SECONDS}s`,
  idle_in_transaction_session_timeout: `${IDLE_LIMIT_SECONDS}s`,
  // No timeout applies in the middle of a COPY, so there it is TCP that finds the job's machine gone.
  tcp_keepalives_idle: `${IDLE_LIMIT_SECONDS / 2}`,
  tcp_keepalives_interval: `${IDLE_LIMIT_SECONDS / 6}`,
  tcp_keepalives_count: "3",
  // A plan that was kept from when the table was small would scan it for every write.
  plan_cache_mode: "force_custom_plan",
  random_page_cost: "1.1",
  jit: "off",
};

/** The job discards its output once a commit is acknowledged, so the commit must be synchronous. */
const CONFIGURE_SESSION = `
  SELECT set_config('idle_session_timeout', '${IDLE_LIMIT_SECONDS}s', false),
    CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'local', false) END`;

const HOLDER = `
  SELECT pid::text AS id FROM pg_locks
  WHERE locktype = 'advisory' AND granted AND classid = $1::oid AND objid = $2::oid AND objsubid = 2
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`;

const ACTIVITY = `
  SELECT extract(epoch FROM clock_timestamp() - query_start)::float8 AS "silentSeconds",
    state = 'active' AND wait_event_type IS DISTINCT FROM 'Client' AS "isWorking"
  FROM pg_stat_activity WHERE pid = $1::int AND query_start IS NOT NULL`;

const ERROR_KINDS: Readonly<Record<string, SqlErrorKind>> = {
  "23505": "duplicate", // unique_violation
  "23P01": "duplicate", // exclusion_violation
  "42P07": "duplicate", // duplicate_table
  "42710": "duplicate", // duplicate_object
  "25006": "unavailable", // read_only_sql_transaction, as during a failover
  "25P02": "unavailable", // in_failed_sql_transaction, after a heartbeat was cancelled
  "25P03": "unavailable", // idle_in_transaction_session_timeout
  "3F000": "missing", // invalid_schema_name
  [SQL_STATE.undefinedTable]: "missing",
  [SQL_STATE.insufficientPrivilege]: "denied",
};

/** Connects to the database of a sink's table. */
export async function connectTarget(
  settings: DatabaseSettings,
  name: string,
  signal: AbortSignal,
): Promise<TargetConnection> {
  const connection = await PostgresConnection.open(settings, { session: SESSION, signal });
  try {
    await connection.query(CONFIGURE_SESSION);
    return await targetOf(connection, name);
  } catch (error) {
    await connection[Symbol.asyncDispose]();
    throw error;
  }
}

async function targetOf(connection: PostgresConnection, name: string): Promise<TargetConnection> {
  const place = await locateTable(connection, name);
  const table = quoteTable(place);
  const account = quoteName(connection.settings.user);

  return {
    syntax: {
      account,
      tableOptions: "",
      name: quoteName,
      literal: quoteText,
      draftTypes: (columns) => columns.map(draftType),
      addedType: draftType,
      retype: (column, wanted) => retype(table, column, wanted),
    },
    sessions: await sessionsOf(connection),
    name: place.table,
    table,
    sibling: (other) => quoteTable({ schema: place.schema, table: other }),
    forTable: (other) => targetOf(connection, other),
    describe: () => describeTarget(connection, place),
    describeColumns: () => describeTargetColumns(connection, place),
    accessProblems: (defaulted) => findAccessProblems(connection, place, defaulted),
    mayCreate: () => mayCreateIn(connection, place),
    lockDefinition: [`LOCK TABLE ${table} IN ACCESS SHARE MODE`, readDefinition(table)],
    definitionOf: (results) => JSON.stringify(results.at(-1)?.rows),
    listPartitions: `
      SELECT oid::text, relfilenode::text FROM pg_class
      WHERE oid IN (SELECT relid FROM pg_partition_tree(${quoteText(table)})) ORDER BY 1`,
    definitionCoversReferences: true,
    foreignKeys: () => connection.queryColumn(FOREIGN_KEYS),
    bypass: {
      skipsTriggers: true,
      statement: (isOn) => `SET LOCAL session_replication_role = ${isOn ? "replica" : "DEFAULT"}`,
    },
    staging: stagingOf(
      table,
      `GRANT TEMPORARY ON DATABASE ${quoteName(connection.settings.database)} TO ${account}`,
    ),
    canCompare: false,
    batchSize: BATCH_SIZE,
    statementOf: (template, rows) => statementOf(table, template, rows),
    loader: loaderOf(connection, table),
    castCheck,
    run: (statements) => run(connection, statements),
    errorKindOf,
    close: () => connection[Symbol.asyncDispose](),
  };
}

/** Statements share a round trip, unless one has a large cell, whose pieces must reach the server just before it. */
async function run(
  connection: PostgresConnection,
  statements: readonly Statement[],
): Promise<StatementResult[]> {
  const all = statements.map((one) => (typeof one === "string" ? { text: one, parameters: [] } : one));
  if (!all.some(({ parameters }) => parameters.some(isLargeCell))) {
    return await Promise.all(all.map(({ text, parameters }) => connection.execute<Row>(text, parameters)));
  }

  const results: StatementResult[] = [];
  for (const { text, parameters } of all) {
    results.push(await connection.execute(text, await sendLargeCells(connection, parameters)));
  }
  return results;
}

/**
 * A query whose result changes with any change to the table's definition. TRUNCATE changes `relfilenode`, and altering a
 * column changes the `xmin` of its catalog row. A foreign key from or to the table adds rows to `pg_trigger`.
 */
function readDefinition(table: string): string {
  return `
    SELECT oid::text, relfilenode::text,
      (SELECT string_agg(xmin::text, ' ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid) AS columns,
      (SELECT sum(indexrelid::int8)::text FROM pg_index WHERE indrelid = c.oid AND indisunique) AS indexes,
      (SELECT sum(xmin::text::int8)::text FROM pg_trigger WHERE tgrelid = c.oid) AS triggers
    FROM pg_class c WHERE oid = ${quoteText(table)}::regclass`;
}

function errorKindOf(error: unknown): SqlErrorKind | undefined {
  const state = sqlState(error);
  return state === undefined || isTransient(error) ? undefined : (ERROR_KINDS[state] ?? "refused");
}

/** PostgreSQL's sessions are its backends, and its named locks are advisory locks. */
async function sessionsOf(connection: PostgresConnection): Promise<ServerSessions> {
  return {
    ownId: await connection.queryValue("SELECT pg_backend_pid()::text"),
    tryLock: (name) =>
      connection.queryValue("SELECT pg_try_advisory_lock($1::int, $2::int)", lockNumbers(name)),
    holderOf: async (name) => (await connection.queryColumn<string>(HOLDER, lockNumbers(name)))[0],
    activityOf: async (id) => (await connection.query<SessionActivity>(ACTIVITY, [Number(id)]))[0],
    terminate: (id) => connection.queryValue("SELECT pg_terminate_backend($1::int)", [Number(id)]),
  };
}

/** A lock's two keys have 31 bits each, since the lock functions take them as signed and `pg_locks` shows them unsigned. */
function lockNumbers(name: string): number[] {
  return [name.slice(0, 8), name.slice(8, 16)].map((digits) => Number.parseInt(digits, 16) >>> 1);
}
