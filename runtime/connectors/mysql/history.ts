/**
 * Recognises a server that was restored from a backup, and has since written another binlog under the same file names.
 */

import { isTransient } from "../../connector.ts";
import { peekAtLog, readFileCreated } from "./binlog/stream.ts";
import {
  type BinlogHistory,
  fileNumber,
  type LogFile,
  type LoggedEvent,
  type LogPosition,
} from "./position.ts";
import type { Server } from "./server.ts";

/** A dump cannot start at a later offset. */
const OFFSET_LIMIT = 2 ** 32;
/** A file is remembered for this many rotations, times the highest power of two that divides its number. */
const REMEMBERED_ROTATIONS = 4;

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

/** Adds a file that has ended. It keeps the first and the latest files, and ever fewer of those between. */
export function withFile(files: readonly LogFile[], ended: LogFile): LogFile[] {
  const isRemembered = ({ file }: LogFile, index: number): boolean => {
    const number = fileNumber(file);
    return index === 0 || fileNumber(ended.file) - number < REMEMBERED_ROTATIONS * (number & -number);
  };
  return [...files.filter(isRemembered), ended];
}

/** Whether the server has any of the files that the job has seen. */
export async function sharesFiles(server: Server, position: LogPosition): Promise<boolean> {
  const present = new Set((await server.logFiles()).map(({ file }) => file));

  for (const { file, fileCreated } of [position, ...(position.earlierFiles ?? [])]) {
    if (present.has(file) && (await readFileCreated(server, file)) === fileCreated) {
      return true;
    }
  }
  return false;
}

/** Whether the binlog still has this event at its offset. The event's file must exist. */
export async function holdsEvent(server: Server, known: LoggedEvent): Promise<boolean> {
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
