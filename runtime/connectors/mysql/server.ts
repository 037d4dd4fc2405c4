import { fixableError, type JobError } from "../../connector.ts";
import type { DatabaseSettings } from "../connection/settings.ts";
import { MySqlConnection, type MySqlConnectionOptions } from "./connection.ts";
import { ERRNO, errnoOf } from "./errors.ts";
import type { BinlogOffset } from "./position.ts";
import { CharacterSets } from "./values/character-sets.ts";

/** The most that the server allows. A reader may be held up by its job for any length of time. */
export const LONGEST_TIMEOUT_SECONDS = 31_536_000;
/** Windows allows no longer `wait_timeout`. */
const LONGEST_IDLE_SECONDS = 2_147_483;
const LOCK_WAIT_SECONDS = 60;

/** The global variables that capture depends on. Those that a product lacks are missing. */
const VARIABLES = [
  "version",
  "server_id",
  "server_uuid",
  "lower_case_table_names",
  "log_bin",
  "log_slave_updates",
  "log_replica_updates",
  "binlog_format",
  "binlog_row_image",
  "binlog_order_commits",
  "show_gipk_in_create_table_and_information_schema",
] as const;

type ServerVariables = Partial<Record<(typeof VARIABLES)[number], string>>;

/** The end of the binlog, and the databases that it is limited to or leaves out. */
export interface LogStatus extends BinlogOffset {
  readonly only: readonly string[];
  readonly ignored: readonly string[];
}

/** A connection for queries, and what has been learnt about its server. */
export class Server implements Disposable {
  readonly connection: MySqlConnection;
  readonly settings: DatabaseSettings;
  readonly variables: ServerVariables;
  readonly isMariaDb: boolean;
  readonly characterSets: CharacterSets;

  /** Connects, with a session that no default of the server can affect. */
  static async open(
    settings: DatabaseSettings,

    options?: MySqlConnectionOptions,
  ): Promise<Server> {
    const connection = await MySqlConnection.open(settings, options);
    try {
      const server = new Server(connection, await show(connection, "GLOBAL VARIABLES", VARIABLES));
      await server.#pinSession();
      return server;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  private constructor(connection: MySqlConnection, variables: ServerVariables) {
    this.connection = connection;
    this.settings = connection.settings;
    this.variables = variables;
    this.isMariaDb = variables.server_uuid === undefined;
    this.characterSets = new CharacterSets(connection);
  }

  /** The server's identity, as a position stores it. */
  get identity(): string {
    return this.isMariaDb ? `mariadb:${this.variables.server_id}` : `mysql:${this.variables.server_uuid}`;
  }

  /** Whether the server takes two names of databases or of tables for the same. */
  sameName(first: string, second: string): boolean {
    const isExact = this.variables.lower_case_table_names === "0";
    return isExact ? first === second : first.toLowerCase() === second.toLowerCase();
  }

  async logStatus(): Promise<LogStatus> {
    const isRenamed = !this.isMariaDb && !isOlder(this.variables.version, "8.2");
    const [row] = await this.monitor(isRenamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS");

    return {
      file: row?.File ?? "",
      offset: Number(row?.Position),
      only: row?.Binlog_Do_DB?.match(/[^,]+/g) ?? [],
      ignored: row?.Binlog_Ignore_DB?.match(/[^,]+/g) ?? [],
    };
  }

  async logEnd(): Promise<BinlogOffset> {
    const { file, offset } = await this.logStatus();
    return { file, offset };
  }

  /** The end of each file that the server still has, oldest first. */
  async logFiles(): Promise<BinlogOffset[]> {
    const rows = await this.monitor("SHOW BINARY LOGS");
    const ends = rows.map((row) => ({ file: row.Log_name ?? "", offset: Number(row.File_size) }));

    // A file that was deleted by hand stays in the list, with a size of 0.
    return ends.filter(({ offset }) => offset > 0);
  }

  /** The server's clock, in epoch milliseconds. */
  async now(): Promise<number> {
    const [row] = await this.connection.queryPromptly("SELECT UNIX_TIMESTAMP(NOW(3)) AS now");
    return Math.round(Number(row?.now) * 1000);
  }

  /** The text of one SQL expression. */
  async value(expression: string): Promise<string> {
    const [row] = await this.connection.query(`SELECT ${expression} AS value`);
    return row?.value ?? "";
  }

  /** Runs a statement that needs one of the replication grants. */
  async monitor(sql: string, parameters?: unknown[]): Promise<Record<string, string | null>[]> {
    try {
      return await this.connection.query(sql, parameters);
    } catch (error) {
      if (errnoOf(error) !== ERRNO.privilegeMissing) {
        throw error;
      }
      throw missingReplicationGrants(this.settings, await this.connection.account());
    }
  }

  [Symbol.dispose](): void {
    this.connection.close();
  }

  async #pinSession(): Promise<void> {
    const unlimited = this.isMariaDb
      ? ["max_statement_time", "idle_transaction_timeout", "idle_readonly_transaction_timeout"]
      : ["max_execution_time"];
    const assignments = [
      "NAMES utf8mb4",
      "time_zone = '+00:00'",
      "sql_mode = ''",
      "sql_quote_show_create = ON",
      "sql_select_limit = 18446744073709551615",
      "sql_big_selects = ON",
      "autocommit = ON",
      `lock_wait_timeout = ${LOCK_WAIT_SECONDS}`,
      `net_write_timeout = ${LONGEST_TIMEOUT_SECONDS}`,
      `wait_timeout = ${LONGEST_IDLE_SECONDS}`,
      ...unlimited.map((name) => `${name} = 0`),
    ];

    // A generated invisible key is in the log, so the catalog must not hide it.
    if (this.variables.show_gipk_in_create_table_and_information_schema === "OFF") {
      assignments.push("show_gipk_in_create_table_and_information_schema = ON");
    }

    await this.connection.query(`SET ${assignments.join(", ")}`);
    await this.connection.query("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  }
}

/** Reads variables or counters by their lower-case names. */
export async function show<Name extends string>(
  connection: MySqlConnection,
  what: "GLOBAL VARIABLES" | "GLOBAL STATUS" | "SESSION STATUS",
  names: readonly Name[],
): Promise<Partial<Record<Name, string>>> {
  const sql = `SHOW ${what} WHERE Variable_name IN (?)`;
  const rows = await connection.query<{ Variable_name: string; Value: string }>(sql, [names]);
  const entries = rows.map((row) => [row.Variable_name.toLowerCase(), row.Value]);
  return Object.fromEntries(entries);
}

/** The failure of a user who may not read the binlog or its position. */
export function missingReplicationGrants({ user, server }: DatabaseSettings, account: string): JobError {
  return fixableError(
    `"${user}" may not read the binlog of ${server}.`,
    `GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO ${account}`,
  );
}

/** Whether a server's version is known to be lower than another. */
export function isOlder(version: string | undefined, than: string): boolean {
  return version !== undefined && version.localeCompare(than, "en", { numeric: true }) < 0;
}
