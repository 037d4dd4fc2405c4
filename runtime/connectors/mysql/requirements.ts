import { JobError, Problems } from "../../connector.ts";
import type { MySqlTableName } from "./catalog/names.ts";
import { failure } from "./errors.ts";
import { isOlder, type Server, show } from "./server.ts";

/** Under any other value the log lacks parts of ordinary changes, and each would cost a snapshot. */
const REQUIRED_VALUES = [
  ["binlog_format", "ROW"],
  ["binlog_row_image", "FULL"],
] as const;

const OLDEST_MYSQL = "8.0";

/** Refuses a MySQL that is too old to be read. It comes before all other checks, which would fail on their syntax. */
export function requireVersion({ isMariaDb, variables, settings }: Server): void {
  const { version } = variables;
  if (!isMariaDb && isOlder(version, OLDEST_MYSQL)) {
    throw failure(
      "settings",
      settings,
      `${settings.server} runs MySQL ${version}, and a source needs ${OLDEST_MYSQL} or later. ` +
        "Upgrade it, or read from a replica that runs a newer version.",
    );
  }
}

/** Refuses a server whose log would not show every change as whole rows. */
export async function requireRowLog(server: Server): Promise<void> {
  const { variables, settings } = server;
  const problems = new Problems();
  const refuse = (message: string, ...sql: string[]): void =>
    problems.add(new JobError("settings", `${settings.database}: ${message}`, { sql }));

  if (variables.log_bin !== "ON") {
    refuse(
      `the binlog is off on ${settings.server}. ` +
        "Set log_bin = binlog and binlog_format = ROW in its configuration, then restart it.",
    );
  }

  for (const [name, required] of REQUIRED_VALUES) {
    const value = variables[name] ?? required;
    if (value !== required) {
      const change = `SET ${server.isMariaDb ? "GLOBAL" : "PERSIST"} ${name} = '${required}'`;
      const fix = server.isMariaDb ? `${change}, set the same in its configuration` : change;
      refuse(`${name} is "${value}" on ${settings.server}. Run ${fix}, and reconnect its writers.`, change);
    }
  }

  const logsReplicated = (variables.log_replica_updates ?? variables.log_slave_updates) === "ON";
  if (!logsReplicated && (await problems.attempt(() => isReplica(server)))) {
    refuse(
      `${settings.server} is a replica that does not log what it replicates. ` +
        "Set log_slave_updates = ON in its configuration and restart it, or read from the primary.",
    );
  }
  problems.throwIfAny();
}

/** Refuses tables whose databases the server keeps out of its log. */
export async function requireLogged(server: Server, tables: readonly MySqlTableName[]): Promise<void> {
  const { only, ignored } = await server.logStatus();

  for (const { database } of tables) {
    const isIn = (names: readonly string[]): boolean => names.some((name) => server.sameName(name, database));
    if (only.length > 0 ? isIn(only) : !isIn(ignored)) {
      continue;
    }

    const option = only.length > 0 ? "binlog_do_db" : "binlog_ignore_db";
    throw failure(
      "settings",
      server.settings,
      `${option} keeps "${database}" out of the binlog of ${server.settings.server}. ` +
        "Change that in its configuration, then restart it.",
    );
  }
}

async function isReplica(server: Server): Promise<boolean> {
  if (!server.isMariaDb) {
    const word = isOlder(server.variables.version, "8.0.22") ? "SLAVE" : "REPLICA";
    return (await server.monitor(`SHOW ${word} STATUS`)).length > 0;
  }

  // MariaDB's SHOW REPLICA STATUS would need one more grant.
  const status = await show(server.connection, "GLOBAL STATUS", ["slaves_running"]);
  return Number(status.slaves_running) > 0;
}
