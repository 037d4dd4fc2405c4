import type { ServerSessions, SessionActivity } from "../../sql-sink/target.ts";
import type { PostgresConnection } from "../connection.ts";

const HOLDER = `
  SELECT pid::text AS id FROM pg_locks
  WHERE locktype = 'advisory' AND granted AND classid = $1::oid AND objid = $2::oid AND objsubid = 2
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`;

const ACTIVITY = `
  SELECT extract(epoch FROM clock_timestamp() - query_start)::float8 AS "silentSeconds",
    state = 'active' AND wait_event_type IS DISTINCT FROM 'Client' AS "isWorking"
  FROM pg_stat_activity WHERE pid = $1::int AND query_start IS NOT NULL`;

/** PostgreSQL's sessions are its backends, and its named locks are advisory locks. */
export async function sessionsOf(connection: PostgresConnection): Promise<ServerSessions> {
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
