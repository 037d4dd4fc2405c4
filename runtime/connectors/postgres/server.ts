import { JobError, messageOf, type Problems } from "../../connector.ts";
import type { DatabaseSettings } from "../connection/settings.ts";
import type { PostgresConnection } from "./connection.ts";
import { SQL_STATE, sqlState } from "./errors.ts";
import { quoteName } from "./quoting.ts";
import { type Lsn, parseLsn } from "./wire/lsn.ts";

/** Which history of which server the log belongs to. */
export interface ServerIdentity {
  /** Made by `initdb`, and shared with standbys and physical backups. */
  readonly system: string;
  /** Changes when a standby is promoted or a backup is recovered. */
  readonly timeline: number;
  /** How far the log is flushed. */
  readonly end: Lsn;
}

/** The end of the WAL at one moment. Once the stream gets there, all earlier commits have been read. */
export interface WalEnd {
  readonly lsn: Lsn;
  /** By the server's clock, in epoch milliseconds. */
  readonly time: number;
  /**
   * The text of `pg_current_snapshot()`. It stays the same while no transaction ends, and so no DDL becomes visible.
   */
  readonly visibility: string;
}

interface ServerSettings {
  readonly level: string;
  readonly senders: number;
  readonly standby: boolean;
  /** Whether the role's attributes allow replication. A managed server has other ways to allow it. */
  readonly replicates: boolean;
}

const OLDEST_VERSION = 14;
const SPARE_SENDERS = 10;

const READ_SETTINGS = `
  SELECT current_setting('wal_level') AS level, current_setting('max_wal_senders')::int AS senders,
    pg_is_in_recovery() AS standby,
    (SELECT rolreplication OR rolsuper FROM pg_roles WHERE rolname = session_user) AS replicates`;

// Only flushed log is streamed, and a tail that holds no commit can stay unflushed for many seconds.
// Taking a transaction id puts a commit after it.
const READ_WAL_END = `
  SELECT pg_current_wal_insert_lsn()::text AS lsn,
    floor(extract(epoch FROM statement_timestamp()) * 1000)::float8 AS time,
    pg_current_snapshot()::text AS visibility,
    CASE WHEN $1::boolean AND pg_current_wal_insert_lsn() > pg_current_wal_flush_lsn()
      THEN pg_current_xact_id()::text END AS flusher`;

/**
 * Checks that the server can stream its log to this user. It throws at once for a standby or a version that is too old.
 */
export async function checkServer(
  connection: PostgresConnection,
  problems: Problems,
): Promise<ServerIdentity | undefined> {
  const { settings } = connection;
  if (connection.version < OLDEST_VERSION) {
    throw new JobError(
      "settings",
      `${settings.server} runs PostgreSQL ${connection.version}. Use ${OLDEST_VERSION} or later.`,
    );
  }

  const { level, senders, standby, replicates } = await connection.queryRow<ServerSettings>(READ_SETTINGS);
  if (standby) {
    // During a failover it is about to be promoted. A job that has never run does not wait for that.
    throw new JobError("transient", `PostgreSQL on ${settings.server} is a standby. Connect to its primary.`);
  }

  if (level !== "logical") {
    problems.add(needsRestart(`wal_level is "${level}" on ${settings.server}`, "wal_level = logical"));
  }
  if (senders > 0) {
    return await problems.attempt(() => identify(connection));
  }

  problems.add(
    needsRestart(`max_wal_senders is 0 on ${settings.server}`, `max_wal_senders = ${SPARE_SENDERS}`),
  );
  if (!replicates) {
    problems.add(mayNotReplicate(settings));
  }
  return undefined;
}

/** Opens a replication connection beside an ordinary one. */
export async function openSender(connection: PostgresConnection): Promise<PostgresConnection> {
  const { settings } = connection;
  try {
    return await connection.openMonitored({ replication: true });
  } catch (cause) {
    if (sqlState(cause) === SQL_STATE.insufficientPrivilege) {
      throw mayNotReplicate(settings, cause);
    }
    throw messageOf(cause).includes("max_wal_senders") ? await noFreeSender(connection, cause) : cause;
  }
}

/** Reads the end of the WAL. With `flush`, the server is made to stream up to there soon. */
export async function readWalEnd(connection: PostgresConnection, flush: boolean): Promise<WalEnd> {
  const end = await connection.queryRow<Omit<WalEnd, "lsn"> & { lsn: string }>(READ_WAL_END, [flush]);
  return { ...end, lsn: parseLsn(end.lsn) };
}

async function identify(connection: PostgresConnection): Promise<ServerIdentity> {
  await using sender = await openSender(connection);
  const row = await sender.queryRow<{ systemid: string; timeline: unknown; xlogpos: string }>(
    "IDENTIFY_SYSTEM",
  );
  return { system: row.systemid, timeline: Number(row.timeline), end: parseLsn(row.xlogpos) };
}

function mayNotReplicate({ user, server }: DatabaseSettings, cause?: unknown): JobError {
  const grant = `ALTER ROLE ${quoteName(user)} REPLICATION`;
  return new JobError(
    "settings",
    `${quoteName(user)} may not read the log on ${server}. Run ${grant}, ` +
      "or on a managed server grant its replication role.",
    { cause, sql: [grant] },
  );
}

/** The failure is transient, because the sender of a connection that was lost a moment ago is still counted. */
async function noFreeSender(connection: PostgresConnection, cause: unknown): Promise<JobError> {
  const { senders } = await connection.queryRow<ServerSettings>(READ_SETTINGS);
  const { message, sql } = needsRestart(
    `No WAL sender is free on ${connection.settings.server}: max_wal_senders is ${senders}`,
    `max_wal_senders = ${senders + SPARE_SENDERS}`,
  );
  return new JobError("transient", message, { cause, sql });
}

function needsRestart(problem: string, setting: string): JobError {
  const change = `ALTER SYSTEM SET ${setting}`;
  return new JobError("settings", `${problem}. Run ${change}, then restart PostgreSQL.`, { sql: [change] });
}
