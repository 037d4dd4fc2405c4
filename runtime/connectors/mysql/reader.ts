/**
 * Reads MySQL and MariaDB: a snapshot of each table, then the binlog. Whenever the log cannot say what
 * changed, the table gets a new snapshot, so that what the job holds always becomes what SELECT shows.
 */

import { hash, randomUUID } from "node:crypto";
import { JobError, type JobIdentity, Problems } from "../../connector.ts";
import type { DatabaseReader, TableRequest } from "../cdc/reader.ts";
import type { DatabaseSettings } from "../connection/settings.ts";
import { readFileCreated } from "./binlog/stream.ts";
import type { Description, MySqlDefinition } from "./catalog/definition.ts";
import { describeTable } from "./catalog/describe.ts";
import { findTables, noMatch, parseName } from "./catalog/names.ts";
import { learnCollationById } from "./catalog/sql-types.ts";
import { MySqlConnection } from "./connection.ts";
import { ERRNO, errnoOf } from "./errors.ts";
import { follow } from "./follow/follower.ts";
import { MySqlTables } from "./follow/tables.ts";
import { type BinlogOffset, formatOffset, type MySqlPosition } from "./position.ts";
import { requireLogged, requireRowLog, requireVersion } from "./requirements.ts";
import { requireRelated } from "./resume.ts";
import { Server } from "./server.ts";

/** People number their servers from 1, so derived ids start well above that. */
const LOWEST_DERIVED_ID = 2 ** 24;
const HIGHEST_SERVER_ID = 2 ** 32 - 1;

/** Makes the reader of one MySQL or MariaDB database. It opens nothing. */
export function createReader(
  settings: DatabaseSettings,
  requests: readonly TableRequest[],
  job: JobIdentity,
): DatabaseReader<MySqlPosition, MySqlDefinition> {
  const serverId = settings.options.serverId ?? deriveServerId(settings, job);
  /** The end of the log when it was first seen. Retries keep it, or the job might never catch up with a busy server. */
  let backlog: { readonly server: string; readonly end: BinlogOffset } | undefined;

  return {
    check: (position) => checkSource(settings, requests, position),
    describe: (position) => (position.phase === "log" ? formatOffset(position) : undefined),

    async locate(target, tables) {
      const names = (await shareServer(settings, target))
        ? tables.map((name) => parseName(target, name))
        : [];
      return names.map(({ database, table }) => ({ namespace: database, table }));
    },

    async collation(id) {
      using server = await Server.open(settings);
      return await learnCollationById(server, id);
    },

    async run(capture, position) {
      try {
        using server = await Server.open(settings, { signal: capture.signal });
        requireVersion(server);
        await requireRowLog(server);

        if (backlog?.server !== server.identity) {
          backlog = { server: server.identity, end: await server.logEnd() };
        }
        await follow(new MySqlTables(server, capture, requests), position, serverId, backlog.end);
      } catch (error) {
        if (!capture.signal.aborted) {
          throw error;
        }
      }
    },
  };
}

/**
 * A `server_id` for this job and database, because the server disconnects a reader when another connects with its id.
 */
function deriveServerId({ server, database }: DatabaseSettings, job: JobIdentity): number {
  const digest = hash("sha256", JSON.stringify([job.name, job.stateId, server, database]), "buffer");
  return LOWEST_DERIVED_ID + (digest.readUInt32LE() % (HIGHEST_SERVER_ID - LOWEST_DERIVED_ID));
}

/** Tests settings, grants and tables, and throws all that is wrong. Gives each request's tables. */
async function checkSource(
  settings: DatabaseSettings,
  requests: readonly TableRequest[],
  position: MySqlPosition | undefined,
): Promise<Description[][]> {
  const problems = new Problems();
  using server = await Server.open(settings).catch((error: unknown) => {
    if (!(error instanceof JobError) || errnoOf(error) !== ERRNO.databaseDenied) {
      throw error;
    }

    // From outside the database, each table can still say which grant it lacks.
    problems.add(error);
    return Server.open(settings, { withoutDatabase: true });
  });

  requireVersion(server);
  await problems.attempt(() => requireRowLog(server));
  await problems.attempt(() => requireLogAccess(server, position));

  const tables: Description[][] = [];
  for (const request of requests) {
    tables.push(await describeRequest(server, request, problems));
  }
  problems.throwIfAny();
  return tables;
}

async function requireLogAccess(server: Server, position: MySqlPosition | undefined): Promise<void> {
  const { file } = await server.logEnd();
  if (server.variables.log_bin !== "ON") {
    return;
  }

  await readFileCreated(server, file);
  if (position?.phase === "log") {
    await requireRelated(server, position);
  }
}

async function describeRequest(
  server: Server,
  request: TableRequest,
  problems: Problems,
): Promise<Description[]> {
  const names = await findTables(server, request);
  if (names.length === 0) {
    problems.add(noMatch(server, request));
  }
  await problems.attempt(() => requireLogged(server, names));

  const tables: Description[] = [];
  for (const name of names) {
    await problems.attempt(async () => tables.push(await describeTable(server, name, request.columns)));
  }
  return tables;
}

/**
 * Tests whether two URLs lead to one server, since only then do sessions see each other's named locks. Comparing
 * identifiers would not do, because a clone has the same ones.
 */
async function shareServer(source: DatabaseSettings, target: DatabaseSettings): Promise<boolean> {
  const name = `livejoin ${randomUUID()}`;
  using locker = await MySqlConnection.open(target, { withoutDatabase: true });
  await locker.query("SELECT GET_LOCK(?, 0)", [name]);

  using observer = await MySqlConnection.open(source, { withoutDatabase: true });
  const [row] = await observer.query("SELECT IS_USED_LOCK(?) AS holder", [name]);
  return typeof row?.holder === "string";
}
