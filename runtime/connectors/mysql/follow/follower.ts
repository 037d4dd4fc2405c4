import { type LogEnd, LogFollower } from "../../cdc/log-follower.ts";
import { EVENT, EventReader } from "../binlog/event.ts";
import { streamLog } from "../binlog/stream.ts";
import { type Cursor, Malformed } from "../cursor.ts";
import { failure } from "../errors.ts";
import { parseGtids } from "../gtids.ts";
import {
  type BinlogOffset,
  formatOffset,
  isBefore,
  type LogPosition,
  type MySqlPosition,
} from "../position.ts";
import { checkOffset, findResumePoint, firstFiles } from "../resume.ts";
import { PositionTracker } from "./position-tracker.ts";
import type { BinlogStart, MySqlTables } from "./tables.ts";
import { Transactions } from "./transactions.ts";

const FIRST_START = "the job starts";

/** Takes the snapshots that the position calls for, then follows the log. It ends only by throwing. */
export async function follow(
  tables: MySqlTables,
  position: MySqlPosition | undefined,
  serverId: number,
  backlogEnd: BinlogOffset,
): Promise<void> {
  const { server } = tables;
  const { from, gtids, lastEvent } = await start(tables, position);
  const earlierFiles = await firstFiles(server, from.file);
  const tracker = new PositionTracker(server.identity, from, parseGtids(server, gtids), {
    lastEvent,
    earlierFiles,
  });

  try {
    await new BinlogFollower(tables, tracker, serverId, backlogEnd).run();
  } catch (error) {
    if (!(error instanceof Malformed)) {
      throw error;
    }
    throw failure(
      "fatal",
      server.settings,
      `the binlog of ${server.settings.server} cannot be read after ${formatOffset(tracker)}: ${error.message}. ` +
        "Run the job with --rebuild to start past that place.",
      error,
    );
  }
}

/** Resumes the tables from a position if the binlog still reaches it, and otherwise takes a snapshot of them all. */
async function start(tables: MySqlTables, position: MySqlPosition | undefined): Promise<BinlogStart> {
  const { server, capture } = tables;

  if (position?.phase !== "log") {
    const { since, unfinished = [] } = position ?? {};
    if (since === undefined || (await checkOffset(server, since)) !== "present") {
      return await tables.reload(FIRST_START);
    }

    capture.log(`${server.settings.database}: going on with the snapshot that was interrupted.`);
    return await tables.finishSnapshot(since, unfinished, FIRST_START);
  }

  const found = await findResumePoint(server, position);
  if ("gap" in found) {
    return await tables.reload(found.gap);
  }

  const isSameServer = server.identity === position.server;
  if (!isSameServer) {
    capture.log(`${server.identity} has taken over from ${position.server}. Going on by GTID.`);
  }
  tables.resumeAt(found.at);
  return {
    from: found.from,
    gtids: position.gtids,
    lastEvent: isSameServer ? position.lastEvent : undefined,
  };
}

/** Applies the binlog's events to the tables, and checkpoints after every transaction. */
class BinlogFollower extends LogFollower<BinlogOffset, Cursor> {
  readonly #tables: MySqlTables;
  readonly #tracker: PositionTracker;
  readonly #serverId: number;
  readonly #events = new EventReader();
  readonly #transactions: Transactions;
  /** The position after the last event. Undefined inside a transaction, and between two files. */
  #position: LogPosition | undefined;

  constructor(tables: MySqlTables, tracker: PositionTracker, serverId: number, backlogEnd: BinlogOffset) {
    super(tables, tracker.current, backlogEnd);
    this.#tables = tables;
    this.#tracker = tracker;
    this.#serverId = serverId;
    this.#transactions = new Transactions(tables, tracker);
  }

  protected messages(): AsyncIterable<Cursor[]> {
    const { server, capture } = this.#tables;
    return streamLog(server.settings, this.#tracker.current, this.#serverId, capture.signal);
  }

  protected apply(packet: Cursor): Promise<void> | undefined {
    const event = this.#events.read(packet);
    if (event.type === EVENT.heartbeat || event.type === EVENT.heartbeatV2) {
      return undefined;
    }

    const work = this.#transactions.read(event);
    return work === undefined ? this.#afterEvent() : work.then(() => this.#afterEvent());
  }

  protected async findEnd(): Promise<LogEnd<BinlogOffset>> {
    const { server } = this.#tables;
    const time = await server.now();
    const end = await server.logEnd();

    const { file, offset } = this.#tracker;
    const files = file === end.file ? [end] : await server.logFiles();
    const unread = files.filter((fileEnd) => !isBefore(fileEnd, { file, offset: 0 }));
    return {
      offset: end,
      time,
      bytesBehind: unread.reduce((sum, fileEnd) => sum + fileEnd.offset, 0) - offset,
    };
  }

  protected polled(): Promise<void> | undefined {
    return this.#position && this.reach(this.#position);
  }

  protected positionAt(): LogPosition | undefined {
    return this.#position;
  }

  #afterEvent(): Promise<void> | undefined {
    const position = this.#transactions.position();
    this.#position = position;
    if (position === undefined) {
      return undefined;
    }

    // Other tables' transactions move the position too, so that a quiet table's position is not purged from the log.
    // A position cannot describe unpublished snapshots, so none is stored until the tables have settled.
    if (this.#tables.isSettled) {
      this.checkpoint(position);
    }
    return this.reach(position);
  }
}
