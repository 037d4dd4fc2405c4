/**
 * Carries a position over to another server of the same replication group, such as a promoted replica.
 *
 * Files and offsets mean nothing there, but GTIDs do. The job goes on from the offset in the new log before which lie
 * exactly the transactions that it has read. If there is none, the servers' histories differ.
 */

import { EVENT } from "./binlog/event.ts";
import { peekAtLog } from "./binlog/stream.ts";
import { readTransactionStart, STARTS_TRANSACTION } from "./binlog/transaction-start.ts";
import { PositionTracker } from "./follow/position-tracker.ts";
import { type GtidSet, parseGtids } from "./gtids.ts";
import { type BinlogOffset, FIRST_OFFSET, isBefore } from "./position.ts";
import type { Server } from "./server.ts";

/** Whether the server has any transaction that originated on the same server as one of `gtids`. */
export async function sharesHistory(server: Server, gtids: string): Promise<boolean> {
  const { origins } = parseGtids(server, gtids);
  const logged = await server.value(
    server.isMariaDb ? "@@GLOBAL.gtid_binlog_state" : "@@GLOBAL.gtid_executed",
  );

  // MariaDB's state has an id for each server of a domain, of which a position would keep only one.
  return logged.split(",").some((part) => !parseGtids(server, part).origins.isDisjointFrom(origins));
}

/** The offset before which the server's log has exactly these transactions, if there is one. */
export async function findByGtids(server: Server, gtids: string): Promise<BinlogOffset | undefined> {
  const read = parseGtids(server, gtids);

  for (const { file } of (await server.logFiles()).reverse()) {
    const earlier = await gtidsBefore(server, file);
    if (read.covers(earlier)) {
      return await scan(
        server,
        new PositionTracker(server.identity, { file, offset: FIRST_OFFSET }, earlier),
        read,
      );
    }
  }
  return undefined;
}

async function gtidsBefore(server: Server, file: string): Promise<GtidSet> {
  if (server.isMariaDb) {
    const [row] = await server.monitor("SELECT BINLOG_GTID_POS(?, ?) AS gtids", [file, FIRST_OFFSET]);
    return parseGtids(server, row?.gtids ?? "");
  }

  const events = await server.monitor("SHOW BINLOG EVENTS IN ? LIMIT 2", [file]);
  return parseGtids(server, events.find((event) => event.Event_type === "Previous_gtids")?.Info ?? "");
}

/** Reads the log until the transactions passed are exactly those that were `read`, or until it meets any other. */
async function scan(
  server: Server,
  tracker: PositionTracker,
  read: GtidSet,
): Promise<BinlogOffset | undefined> {
  const end = await server.logEnd();
  const match = (): BinlogOffset | undefined =>
    tracker.gtids.covers(read) && read.covers(tracker.gtids) ? tracker.current : undefined;
  let inTransaction = false;

  for await (const event of peekAtLog(server, tracker.current)) {
    if (STARTS_TRANSACTION.has(event.type)) {
      const { gtid } = readTransactionStart(event);
      if (gtid === undefined) {
        return undefined;
      }
      if (!read.has(gtid)) {
        return match();
      }
      tracker.gtids.add(gtid);
    }

    inTransaction = STARTS_TRANSACTION.has(event.type) || (inTransaction && event.type !== EVENT.rotate);
    tracker.advance(event, inTransaction);
    if (!isBefore(tracker, end)) {
      return match();
    }
  }
  return undefined;
}
