/**
 * Reads PostgreSQL: first the snapshot that a new replication slot exports, then the slot's `pgoutput` stream from
 * exactly that LSN.
 */
import { randomInt } from "node:crypto";
import { JobError, type JobIdentity } from "../../connector.ts";
import type { Capture, DatabaseReader, QualifiedName, TableRequest } from "../cdc/reader.ts";
import type { DatabaseSettings } from "../connection/settings.ts";
import { learnCollationById } from "./catalog/case-folding.ts";
import { CATALOG_SESSION } from "./catalog/discovery.ts";
import { matchTables } from "./catalog/matching.ts";
import type { PostgresDefinition } from "./catalog/plan.ts";
import { describeTables, listTables } from "./catalog/tables.ts";
import { PostgresConnection } from "./connection.ts";
import { WalFollower } from "./follower.ts";
import { hasForked } from "./fork.ts";
import { LogStream } from "./log-stream.ts";
import type { PostgresConnectionOptions } from "./login.ts";
import { namesOf } from "./names.ts";
import { findSlotProblem, type PostgresPosition } from "./position.ts";
import { withPublicationFound } from "./publication.ts";
import type { TableLocation } from "./quoting.ts";
import { openSender } from "./server.ts";
import { locateTable } from "./sink/catalog.ts";
import { ReplicationSlot } from "./slot.ts";
import { SourceDatabase } from "./source-database.ts";
import { PostgresTables } from "./tables.ts";
import { formatLsn, type Lsn } from "./wire/lsn.ts";

/** Catalog queries are quick. One that is not has lost its server, or waits for a lock and can be retried. */
const CONTROL_OPTIONS: PostgresConnectionOptions = { timeoutSeconds: 30, session: CATALOG_SESSION };

const LOCK_KEYS = 2 ** 48 - 1;

const FORKED = "the server was restored from a backup, and its log is not the one that the job has read";
const SLOT_AHEAD = "the replication slot is ahead of the job's state, as after a restore";

/** Makes the reader of one PostgreSQL database. It opens nothing until it is used. */
export function createReader(
  settings: DatabaseSettings,
  requests: readonly TableRequest[],
  job: JobIdentity,
): DatabaseReader<PostgresPosition, PostgresDefinition> {
  const names = namesOf(settings, job);
  /** The stream that is being followed, which takes the acknowledgements. */
  let followed: LogStream | undefined;

  function connect(signal?: AbortSignal): Promise<PostgresConnection> {
    return PostgresConnection.open(settings, { ...CONTROL_OPTIONS, signal });
  }

  async function sourceOn(connection: PostgresConnection): Promise<SourceDatabase> {
    return new SourceDatabase(connection, await withPublicationFound(connection, names), requests);
  }

  async function follow(tables: PostgresTables, from: Lsn): Promise<void> {
    const { source } = tables;
    await using sender = await openSender(source.connection);
    await using stream = await LogStream.start(sender, source.names, from);

    // A server that shuts down ends ordinary sessions, then waits for its senders' clients to confirm all of the log.
    // A job that has paused would never do so, nor read the stream to find out.
    source.connection.closed.then(() => sender[Symbol.asyncDispose]());

    // The slot is checked again now that no other process can move it, because the server does not say when it starts
    // later than it was asked to.
    const slot = await source.slot.read();
    if (slot === undefined || slot.confirmed > from) {
      throw new JobError(
        "transient",
        `Another process moved the slot "${source.slot.name}" on ${settings.server}.`,
      );
    }

    await source.invisible.addEarlier(source.connection);
    followed = stream;
    try {
      await new WalFollower(stream, tables).run();
    } finally {
      followed = undefined;
    }
  }

  return {
    acknowledge: ({ lsn }) => followed?.acknowledge(lsn),
    describe: ({ lsn }) => formatLsn(lsn),

    async check(position) {
      await using connection = await connect();
      const { tables } = await (await sourceOn(connection)).check(position);

      return requests.map((_, index) =>
        tables.filter(({ requestIndex }) => requestIndex === index).map(({ description }) => description),
      );
    },

    async locate(targetSettings, tables) {
      await using source = await connect();
      await using target = await PostgresConnection.open(targetSettings, CONTROL_OPTIONS);
      return (await shareDatabase(source, target)) ? await locateTables(target, tables) : [];
    },

    async collation(id) {
      await using connection = await PostgresConnection.open(settings);
      return await learnCollationById(connection, id);
    },

    async run(capture, position) {
      try {
        await using connection = await connect(capture.signal);
        const { tables, from } = await start(await sourceOn(connection), capture, position, job);
        await follow(tables, from);
      } catch (error) {
        // An abort interrupts whatever was being waited for.
        if (!capture.signal.aborted) {
          throw error;
        }
      }
    },

    async drop() {
      await using connection = await connect();
      const source = await sourceOn(connection);

      await source.slot.drop();
      await source.publication.drop();
    },

    async retainedLogs() {
      await using connection = await connect();
      return await new ReplicationSlot(connection, names).listRetained();
    },
  };
}

/** Resumes the tables if the slot still reaches the position, and otherwise takes a snapshot of them all. */
async function start(
  source: SourceDatabase,
  capture: Capture<PostgresDefinition>,
  position: PostgresPosition | undefined,
  job: JobIdentity,
): Promise<{ tables: PostgresTables; from: Lsn }> {
  const found = await source.check(position);
  const slot = await source.slot.readIdle();
  const tables = new PostgresTables(source, capture, found.server, position);
  const { formerDatabases } = tables;

  if (position === undefined) {
    for (const warning of await source.slot.findAbandoned()) {
      capture.log(warning);
    }
  }

  const problem = findSlotProblem(position, found, slot, formerDatabases);
  if (problem === undefined && position && slot) {
    // The server would silently start at the slot's position. The slot is kept, so that a job which refuses the repair
    // can still resume from the newer state.
    if (slot.confirmed > position.lsn) {
      return { tables, from: await tables.reload("keep", SLOT_AHEAD) };
    }
    if (!(await hasForked(source, position, slot))) {
      await tables.resume(position);
      return { tables, from: position.lsn };
    }
  }

  const from = await tables.reload("replace", problem ?? FORKED);
  for (const database of formerDatabases) {
    await source.release(namesOf({ ...source.connection.settings, database }, job), database, capture);
  }
  return { tables, from };
}

/** The tables that names mean to a session, with their partitions. */
async function locateTables(target: PostgresConnection, tables: readonly string[]): Promise<QualifiedName[]> {
  const names = await listTables(target, tables);
  const existing = await describeTables(
    target,
    tables.flatMap((table) => matchTables(table, names)),
  );
  const places: TableLocation[] = existing.flatMap(({ members }) => members);
  for (const missing of tables.filter((table) => matchTables(table, names).length === 0)) {
    places.push(await locateTable(target, missing));
  }
  return places.map(({ schema, table }) => ({ namespace: schema, table }));
}

/**
 * Tests whether two sessions are in one database, since only then do they contend for an advisory lock. Comparing
 * identifiers would not do, because a clone has the same ones.
 */
async function shareDatabase(source: PostgresConnection, target: PostgresConnection): Promise<boolean> {
  const key = String(randomInt(LOCK_KEYS));
  await target.query("SELECT pg_advisory_lock($1::text::int8)", [key]);
  const isFree = await source.queryValue<boolean>("SELECT pg_try_advisory_xact_lock($1::text::int8)", [key]);
  await target.query("SELECT pg_advisory_unlock($1::text::int8)", [key]);
  return !isFree;
}
