/**
 * Finds a stored position in a server's binlog. It also recognises a server that was restored from a backup, and has
 * since written another binlog under the same file names.
 */
import { isTransient } from "../../connector.ts";
import { peekAtLog, readFileCreated } from "./binlog/stream.ts";
import { failure } from "./errors.ts";
import { findByGtids, sharesHistory } from "./failover.ts";
import {
  type BinlogHistory,
  type BinlogOffset,
  formatOffset,
  type IdentifiedOffset,
  isBefore,
  type LoggedEvent,
  type LogPosition,
} from "./position.ts";
import type { Server } from "./server.ts";

/** A dump cannot start at a later offset. */
const OFFSET_LIMIT = 2 ** 32;

/** Where a position lies in the server's log and where to read from, or why the log does not reach it. */
export type ResumePoint =
  { readonly at: BinlogOffset; readonly from: BinlogOffset } | { readonly gap: string };

/**
 * Finds a stored position in the server's binlog. Throws if the server is unrelated to the one that the job has read.
 */
export async function findResumePoint(server: Server, position: LogPosition): Promise<ResumePoint> {
  await requireRelated(server, position);

  if (server.identity !== position.server) {
    const at = await findByGtids(server, position.gtids);
    const gap = `${server.identity} has taken over, and its binlog does not go on from what the job has read`;
    return at === undefined ? { gap } : { at, from: at };
  }

  const fate = await checkOffset(server, position);
  if (fate === "purged") {
    return { gap: `${position.file} has been purged` };
  }

  const { lastEvent } = position;
  const hasForked =
    fate === "replaced" || (lastEvent?.file === position.file && !(await holdsEvent(server, lastEvent)));
  if (hasForked) {
    return { gap: "the binlog has been reset or restored from a backup" };
  }

  // If the prepared transaction's file has been purged, its commit will cause a snapshot.
  const { prepared } = position;
  const canReread = prepared && (await server.logFiles()).some(({ file }) => file === prepared.file);
  return { at: position, from: canReread ? prepared : position };
}

/** Refuses a server that is neither the one that was read before, nor has replicated from it by GTID. */
export async function requireRelated(server: Server, position: LogPosition): Promise<void> {
  if (server.identity !== position.server) {
    if (await sharesHistory(server, position.gtids)) {
      return;
    }
    throw differentServer(server, `it is ${server.identity}, and the job has read ${position.server}`);
  }

  // Many MariaDB servers share a server_id, so only its log tells one from another.
  const isReplaced = server.isMariaDb && (await checkOffset(server, position)) === "replaced";
  if (isReplaced && !(await sharesFiles(server, position))) {
    throw differentServer(server, `its binlog is not the one that was read up to ${formatOffset(position)}`);
  }
}

/** Says whether the server's binlog still has an offset, has purged it, or is another binlog. */
export async function checkOffset(
  server: Server,
  known: IdentifiedOffset,
): Promise<"present" | "purged" | "replaced"> {
  if (server.identity !== known.server) {
    return "replaced";
  }

  const files = await server.logFiles();
  const end = files.find(({ file }) => file === known.file);
  if (end === undefined) {
    return files.every((later) => isBefore(known, later)) ? "purged" : "replaced";
  }

  const created = await readFileCreated(server, known.file);
  return end.offset >= known.offset && created === known.fileCreated ? "present" : "replaced";
}

function differentServer({ settings }: Server, evidence: string): Error {
  return failure(
    "settings",
    settings,
    `${settings.server} is a different server than before: ${evidence}. ` +
      "Point the job at the old server, or run it with --rebuild to start again from this one.",
  );
}

/**
 * The earlier files that a run from `file` remembers at first: the server's oldest, since every later backup has it.
 */
export async function firstFiles(server: Server, file: string): Promise<BinlogHistory["earlierFiles"]> {
  if (!server.isMariaDb) {
    return undefined;
  }

  const [oldest] = await server.logFiles();
  if (oldest === undefined || oldest.file === file) {
    return [];
  }
  return [{ file: oldest.file, fileCreated: await readFileCreated(server, oldest.file) }];
}

/** Whether the server has any of the files that the job has seen. */
async function sharesFiles(server: Server, position: LogPosition): Promise<boolean> {
  const present = new Set((await server.logFiles()).map(({ file }) => file));

  for (const { file, fileCreated } of [position, ...(position.earlierFiles ?? [])]) {
    if (present.has(file) && (await readFileCreated(server, file)) === fileCreated) {
      return true;
    }
  }
  return false;
}

/** Whether the binlog still has this event at its offset. The event's file must exist. */
async function holdsEvent(server: Server, known: LoggedEvent): Promise<boolean> {
  if (known.offset + known.size >= OFFSET_LIMIT) {
    return true;
  }

  try {
    for await (const { nextOffset, size, timestamp } of peekAtLog(server, known)) {
      // A dump begins with events from elsewhere in the file.
      if (nextOffset > known.offset) {
        return nextOffset === known.offset + size && size === known.size && timestamp === known.timestamp;
      }
    }
  } catch (error) {
    // Any other failure means that no event starts there.
    if (isTransient(error) || server.connection.signal?.aborted) {
      throw error;
    }
  }
  return false;
}
