import { Buffer } from "node:buffer";
import { messageOf } from "../../../connector.ts";
import type { DatabaseSettings } from "../../connection/settings.ts";
import { MySqlConnection, readTimeoutOf } from "../connection.ts";
import type { Cursor } from "../cursor.ts";
import { ERRNO, errnoOf, failure } from "../errors.ts";
import { type BinlogOffset, FIRST_OFFSET } from "../position.ts";
import { LONGEST_TIMEOUT_SECONDS, missingReplicationGrants, type Server } from "../server.ts";
import { type BinlogEvent, EVENT, EventReader } from "./event.ts";

const COM_BINLOG_DUMP = 0x12;
const NON_BLOCKING_FLAG = 0x01;
/** A dump with this server id disconnects no other reader, and stops at the end of the log. */
const NON_REPLICA_ID = 0;
/** Without it MariaDB rewrites its own event types for old replicas. */
const MARIADB_GTID_CAPABILITY = 4;
const HEARTBEAT_NANOSECONDS = 1_000_000_000;

/** Streams the binlog from a position, as batches of packets for an `EventReader`. An idle log sends heartbeats. */
export async function* streamLog(
  settings: DatabaseSettings,
  from: BinlogOffset,
  serverId: number,
  signal?: AbortSignal,
): AsyncGenerator<Cursor[], void> {
  using connection = await MySqlConnection.open(settings, { signal, withoutDatabase: true });
  // The error message needs the account, and a refused dump closes the connection, so it is fetched first.
  let account = "";
  try {
    account = await connection.account();
    // MySQL 8.4 knows only the names with "source", and MariaDB only those with "master".
    await connection.queryPromptly(
      `SET @master_binlog_checksum = 'CRC32', @source_binlog_checksum = 'CRC32',
        @master_heartbeat_period = ${HEARTBEAT_NANOSECONDS}, @source_heartbeat_period = ${HEARTBEAT_NANOSECONDS},
        @mariadb_slave_capability = ${MARIADB_GTID_CAPABILITY}, net_write_timeout = ${LONGEST_TIMEOUT_SECONDS}`,
    );

    yield* connection.stream(
      { payload: dumpCommand(from, serverId), hasColumns: false },
      readTimeoutOf(settings),
    );
    throw failure("transient", settings, `${settings.server} stopped sending its binlog.`);
  } catch (error) {
    throw errnoOf(error) === ERRNO.privilegeMissing
      ? missingReplicationGrants(settings, account)
      : explainDump(error, settings, serverId);
  }
}

/** Reads the binlog's events from an offset. It disconnects no other reader, and throws at the end of the log. */
export async function* peekAtLog(
  { settings, connection }: Server,
  from: BinlogOffset,
): AsyncGenerator<BinlogEvent, void> {
  const reader = new EventReader();
  for await (const packets of streamLog(settings, from, NON_REPLICA_ID, connection.signal)) {
    for (const packet of packets) {
      yield reader.read(packet);
    }
  }
}

/** When a binlog file was created, in epoch seconds. This also proves that the user may read the log. */
export async function readFileCreated(server: Server, file: string): Promise<number> {
  for await (const { type, timestamp } of peekAtLog(server, { file, offset: FIRST_OFFSET })) {
    if (type === EVENT.formatDescription) {
      return timestamp;
    }
  }
  return 0;
}

function dumpCommand({ file, offset }: BinlogOffset, serverId: number): Buffer {
  const head = Buffer.alloc(11);
  let next = head.writeUInt8(COM_BINLOG_DUMP);

  // The command cannot hold an offset beyond 4 GiB. The dump then starts at the top, and the caller skips ahead.
  next = head.writeUInt32LE(offset < 2 ** 32 ? offset : FIRST_OFFSET, next);
  next = head.writeUInt16LE(serverId === NON_REPLICA_ID ? NON_BLOCKING_FLAG : 0, next);
  head.writeUInt32LE(serverId, next);

  return Buffer.concat([head, Buffer.from(file)]);
}

function explainDump(error: unknown, settings: DatabaseSettings, serverId: number): unknown {
  const errno = errnoOf(error);
  if (errno !== ERRNO.binlogUnreadable && errno !== ERRNO.sameServerId) {
    return error;
  }

  const said = messageOf(error instanceof Error ? error.cause : error);
  if (/same server_(uuid|id)/.test(said)) {
    return failure(
      "settings",
      settings,
      `another reader with server id ${serverId} has connected to ${settings.server}. ` +
        "Stop the other copy of this job, or give one of them another serverId.",
    );
  }

  // The next attempt sees which files remain, and repairs the gap with a snapshot.
  if (/could not (find|open)/i.test(said)) {
    return failure("transient", settings, `a binlog file of ${settings.server} is gone (${said}).`);
  }
  return failure(
    "fatal",
    settings,
    `${settings.server} cannot read its binlog (${said}). Run the job with --rebuild to start past that place.`,
  );
}
