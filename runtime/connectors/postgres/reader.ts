/**
 * Reads PostgreSQL: first the snapshot that a new replication slot exports, then the slot's `pgoutput` stream from
 * exactly that LSN.
 */
import type { JobIdentity } from "../../connector.ts";
import { JobError } from "../../connector.ts";
import type { DatabaseReader, TableRequest } from "../cdc/reader.ts";
import type { DatabaseSettings } from "../connection/settings.ts";
import { learnCollationById } from "./catalog/case-folding.ts";
import { CATALOG_SESSION } from "./catalog/discovery.ts";
import type { PostgresDefinition } from "./catalog/plan.ts";
import { PostgresConnection } from "./connection.ts";
import { WalFollower } from "./follower.ts";
import { hasForked } from "./fork.ts";
import { locateTables } from "./locate.ts";
import { LogStream } from "./log-stream.ts";
import type { PostgresConnectionOptions } from "./login.ts";
import { namesOf } from "./names.ts";
import { findSlotProblem, type PostgresCapture, type PostgresPosition } from "./position.ts";
import { withPublicationFound } from "./publication.ts";
import { openSender } from "./server.ts";
import { ReplicationSlot } from "./slot.ts";
import { SourceDatabase } from "./source-database.ts";
import { PostgresTables } from "./tables.ts";
import { formatLsn, type Lsn } from "./wire/lsn.ts";

/** Catalog queries are quick. One that is not has lost its server, or waits for a lock and can be retried. */
const CONTROL_OPTIONS: PostgresConnectionOptions = { timeoutSeconds: 30, session: CATALOG_SESSION };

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
    const { source, capture } = tables;
    await using sender = await openSender(source.connection, capture.signal);
    await using stream = await LogStream.start(sender, source.names, from, capture.signal);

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
      return await locateTables(source, target, tables);
    },

    async collation(id) {
      await using connection = await PostgresConnection.open(settings);
      return await learnCollationById(connection, id);
    },

    async run(capture, position) {
      await using connection = await connect(capture.signal);
      const { tables, from } = await start(await sourceOn(connection), capture, position, job);
      await follow(tables, from);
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
  capture: PostgresCapture,
  position: PostgresPosition | undefined,
  job: JobIdentity,
): Promise<{ tables: PostgresTables; from: Lsn }> {
  const found = await source.check(position, capture.signal);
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
    if (!(await hasForked(source, position, slot, capture.signal))) {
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
