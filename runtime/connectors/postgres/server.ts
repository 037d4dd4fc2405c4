import { JobError } from "../../errors.ts";
import { Connection } from "./connection.ts";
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

/** The end of the log at one moment. Once the stream gets there, all earlier commits have been read. */
export interface Mark {
  readonly lsn: Lsn;
  /** By the server's clock, in epoch milliseconds. */
  readonly time: number;
  /** Stays the same for as long as no transaction ends, and so no DDL becomes visible. */
  readonly visibility: string;
}

const OLDEST_VERSION = 14;

const READ_SETTINGS = `
  SELECT current_setting('wal_level') AS level, current_setting('max_wal_senders')::int AS senders,
    pg_is_in_recovery() AS standby`;

// Only flushed log is streamed, and a tail that holds no commit can stay unflushed for many seconds.
// Taking a transaction id puts a commit after it.
const TAKE_MARK = `
  SELECT pg_current_wal_insert_lsn()::text AS lsn,
    floor(extract(epoch FROM statement_timestamp()) * 1000)::float8 AS time,
    pg_current_snapshot()::text AS visibility,
    CASE WHEN $1::boolean AND pg_current_wal_insert_lsn() > pg_current_wal_flush_lsn()
      THEN pg_current_xact_id()::text END AS flusher`;

/** Checks that the server can stream its log to this user. */
export async function checkServer(connection: Connection, signal?: AbortSignal): Promise<ServerIdentity> {
  await checkSettings(connection);

  await using sender = await openSender(connection, signal);
  const row = await sender.queryRow<{ systemid: string; timeline: unknown; xlogpos: string }>(
    "IDENTIFY_SYSTEM",
  );
  return { system: row.systemid, timeline: Number(row.timeline), end: parseLsn(row.xlogpos) };
}

/** Opens a replication connection beside an ordinary one. */
export async function openSender({ settings }: Connection, signal?: AbortSignal): Promise<Connection> {
  try {
    return await Connection.open(settings, { replication: true, signal });
  } catch (cause) {
    if (sqlState(cause) !== SQL_STATE.insufficientPrivilege) {
      throw cause;
    }
    const user = quoteName(settings.user);
    throw new JobError(
      "settings",
      `${user} may not read the log on ${settings.server}. Run ALTER ROLE ${user} REPLICATION, ` +
        "or on a managed server grant its replication role.",
      { cause },
    );
  }
}

/** Marks the end of the log. With `flush`, the server is made to stream up to there soon. */
export async function takeMark(connection: Connection, flush: boolean): Promise<Mark> {
  type Row = { lsn: string; time: number; visibility: string };
  const { lsn, time, visibility } = await connection.queryRow<Row>(TAKE_MARK, [flush]);
  return { lsn: parseLsn(lsn), time, visibility };
}

async function checkSettings(connection: Connection): Promise<void> {
  const { server } = connection.settings;
  if (connection.version < OLDEST_VERSION) {
    throw new JobError(
      "settings",
      `${server} runs PostgreSQL ${connection.version}. Use ${OLDEST_VERSION} or later.`,
    );
  }

  type Row = { level: string; senders: number; standby: boolean };
  const { level, senders, standby } = await connection.queryRow<Row>(READ_SETTINGS);
  if (standby) {
    // During a failover it is about to be promoted. A job that has never run does not wait for that.
    throw new JobError("transient", `PostgreSQL on ${server} is a standby. Connect to its primary.`);
  }
  if (level !== "logical") {
    throw needsRestart(`wal_level is "${level}" on ${server}`, "wal_level = logical");
  }
  if (senders === 0) {
    throw needsRestart(`max_wal_senders is 0 on ${server}`, "max_wal_senders = 10");
  }
}

function needsRestart(problem: string, setting: string): JobError {
  return new JobError("settings", `${problem}. Run ALTER SYSTEM SET ${setting}, then restart PostgreSQL.`);
}
