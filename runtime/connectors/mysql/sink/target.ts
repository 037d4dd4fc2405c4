import { Buffer } from "node:buffer";
import { escape as quoteText } from "mysql2";
import { isTransient } from "../../../connector.ts";
import type { DatabaseSettings } from "../../connection/settings.ts";
import {
  BATCH_SIZE,
  IDLE_LIMIT_SECONDS,
  LOCK_WAIT_SECONDS,
  type ServerSessions,
  type SessionActivity,
  type SqlErrorKind,
  type StatementResult,
  type TargetConnection,
} from "../../sql-sink/target.ts";
import { lookUpTable } from "../catalog/lookup.ts";
import { parseName, quoteName } from "../catalog/names.ts";
import { quote } from "../connection.ts";
import { ERRNO, errnoOf } from "../errors.ts";
import { Server } from "../server.ts";
import { describeTarget, describeTargetColumns, listForeignKeys } from "./catalog.ts";
import { addedType, draftTypes, retype } from "./drafts.ts";
import { statementOf } from "./statements.ts";

/** With these, a value that does not fit is an error, and an AUTO_INCREMENT column stores a zero as it is. */
const STRICT_MODES = ["STRICT_ALL_TABLES", "NO_AUTO_VALUE_ON_ZERO", "NO_ENGINE_SUBSTITUTION"];
/** These are copied from the server's global mode, which thus decides whether zero and invalid dates are allowed. */
const DATE_MODES = /NO_ZERO_DATE|NO_ZERO_IN_DATE|ALLOW_INVALID_DATES/g;

const TABLE_OPTIONS = " ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin";
/** Allows for three bytes a character, and for the SQL around short rows. */
const PACKET_BYTES_PER_CHARACTER = 8;
const PACKET_HEADER_BYTES = 16;

const UNKNOWN_THREAD = 1094;
/** The states of a thread that has a statement, but is waiting for the network. */
const ON_NETWORK = /^(Reading from net|Receiving from client|Writing to net|Sending to client)/;

const ERROR_KINDS: Readonly<Record<number, SqlErrorKind>> = {
  1062: "duplicate", // ER_DUP_ENTRY
  1290: "unavailable", // ER_OPTION_PREVENTS_STATEMENT: read_only, as during a failover
  1792: "unavailable", // ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION
  1836: "unavailable", // ER_READ_ONLY_MODE
  [ERRNO.unknownTable]: "missing",
  [ERRNO.unknownDatabase]: "missing",
  [ERRNO.databaseDenied]: "denied",
  [ERRNO.tableDenied]: "denied",
  [ERRNO.columnDenied]: "denied",
};

/**
 * Thrown in place of sending a statement beyond `max_allowed_packet`. The server would close the connection, which looks
 * like an outage and would be retried for ever.
 */
class PacketTooLargeError extends Error {}

/** Connects to the server of a sink's table. */
export async function connectTarget(
  settings: DatabaseSettings,
  name: string,
  signal: AbortSignal,
): Promise<TargetConnection> {
  const options = { signal, multipleStatements: true };
  const server = await Server.open(settings, options).catch((error: unknown) => {
    if (errnoOf(error) !== ERRNO.databaseDenied || name.includes(".")) {
      throw error;
    }

    // Connect without the forbidden database, so that validation can then report the grants that the table needs.
    return Server.open(settings, { ...options, withoutDatabase: true });
  });
  try {
    await configureSession(server);
    return await targetOf(server, name);
  } catch (error) {
    server.connection.close();
    throw error;
  }
}

async function configureSession(server: Server): Promise<void> {
  const dateModes = (await server.value("@@GLOBAL.sql_mode")).match(DATE_MODES) ?? [];
  const assignments = [
    `sql_mode = '${[...STRICT_MODES, ...dateModes].join(",")}'`,
    "sql_safe_updates = OFF",
    "unique_checks = ON",
    "completion_type = NO_CHAIN",
    `lock_wait_timeout = ${LOCK_WAIT_SECONDS}`,
    `innodb_lock_wait_timeout = ${LOCK_WAIT_SECONDS}`,
    `wait_timeout = ${IDLE_LIMIT_SECONDS}`,
    `net_write_timeout = ${IDLE_LIMIT_SECONDS}`,
  ];
  await server.connection.query(`SET ${assignments.join(", ")}`);
}

async function targetOf(server: Server, given: string): Promise<TargetConnection> {
  const name = await lookUpTable(server, parseName(server.settings, given));
  const table = quoteName(name);
  const packetBytes = Number(await server.value("@@max_allowed_packet"));

  return {
    syntax: {
      account: await server.connection.account(),
      tableOptions: TABLE_OPTIONS,
      name: (column) => quote(column),
      literal: quoteText,
      draftTypes: (columns) => draftTypes(columns, server.isMariaDb),
      addedType: (column) => addedType(column, server.isMariaDb),
      retype: (column, wanted) => retype(table, column, wanted, server.isMariaDb),
    },
    sessions: await sessionsOf(server),
    name: name.table,
    table,
    sibling: (other) => quote(name.database, other),
    forTable: (other) => targetOf(server, other),
    describe: () => describeTarget(server, name),
    describeColumns: () => describeTargetColumns(server, name),
    accessProblems: async () => [],
    mayCreate: (statement) => mayPrepare(server, statement),
    lockDefinition: [
      `SELECT 1 FROM ${table} LIMIT 0`,
      `SHOW CREATE TABLE ${table}`,
      `SELECT create_time FROM information_schema.tables
        WHERE table_schema = ${quoteText(name.database)} AND table_name = ${quoteText(name.table)}`,
    ],
    definitionOf: (results) => JSON.stringify(results).replace(/ AUTO_INCREMENT=\d+/, ""),
    definitionCoversReferences: false,
    foreignKeys: () => listForeignKeys(server),
    bypass: { skipsTriggers: false, statement: (isOn) => `SET foreign_key_checks = ${isOn ? "OFF" : "ON"}` },
    canCompare: true,
    batchSize: Math.min(BATCH_SIZE, packetBytes / PACKET_BYTES_PER_CHARACTER),
    statementOf: (template, rows) => statementOf(table, template, rows),
    run: (statements) => run(server, statements as readonly string[], packetBytes),
    errorKindOf,
    close: async () => server.connection.close(),
  };
}

async function run(
  server: Server,
  statements: readonly string[],
  packetBytes: number,
): Promise<StatementResult[]> {
  const bytes = statements.reduce((sum, text) => sum + Buffer.byteLength(text) + PACKET_HEADER_BYTES, 0);
  if (bytes > packetBytes) {
    throw new PacketTooLargeError(
      `its statement has ${bytes} bytes, so raise max_allowed_packet from ${packetBytes}`,
    );
  }
  return await server.connection.execute(statements);
}

/** The server tests the grants for a statement when it prepares it. */
async function mayPrepare(server: Server, statement: string): Promise<boolean> {
  try {
    await server.connection.execute([
      `PREPARE trial FROM ${quoteText(statement)}`,
      "DEALLOCATE PREPARE trial",
    ]);
    return true;
  } catch (error) {
    if (errorKindOf(error) !== "denied") {
      throw error;
    }
    return false;
  }
}

function errorKindOf(error: unknown): SqlErrorKind | undefined {
  if (error instanceof PacketTooLargeError) {
    return "refused";
  }

  const errno = errnoOf(error);
  return errno === undefined || isTransient(error) ? undefined : (ERROR_KINDS[errno] ?? "refused");
}

/** MySQL's sessions are its threads, and its named locks are those of `GET_LOCK`. */
async function sessionsOf(server: Server): Promise<ServerSessions> {
  const { connection } = server;

  return {
    ownId: await server.value("CONNECTION_ID()"),
    tryLock: async (name) => (await server.value(`GET_LOCK('livejoin_${name}', 0)`)) === "1",
    holderOf: async (name) => (await server.value(`IS_USED_LOCK('livejoin_${name}')`)) || undefined,
    async activityOf(id): Promise<SessionActivity | undefined> {
      const [thread] = await connection.query(
        "SELECT command AS command, time AS seconds, state AS state FROM information_schema.processlist WHERE id = ?",
        [Number(id)],
      );
      return (
        thread && {
          // The time restarts when a thread begins to roll back after losing its client, which must not pass for activity.
          silentSeconds: thread.command === "Killed" ? Number.POSITIVE_INFINITY : Number(thread.seconds),
          isWorking: thread.command === "Query" && !ON_NETWORK.test(thread.state ?? ""),
        }
      );
    },
    async terminate(id): Promise<void> {
      await connection.query("KILL ?", [Number(id)]).catch((error: unknown) => {
        if (errnoOf(error) !== UNKNOWN_THREAD) {
          throw error;
        }
      });
    },
  };
}
