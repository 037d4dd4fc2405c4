/**
 * Notices a server that was restored from a copy of its data folder, and has since written past the job's position.
 *
 * Its identity and timeline are the same as before, and its slot is merely behind, as after any crash. So the log from
 * the slot up to the position is read again. It must hold the last transaction that the job read, and no later one.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { LogStream } from "./log-stream.ts";
import type { LastTransaction, PostgresPosition } from "./position.ts";
import { openSender } from "./server.ts";
import type { SlotState } from "./slot.ts";
import type { SourceDatabase } from "./source-database.ts";
import type { Lsn } from "./wire/lsn.ts";
import { type Begin, readMessage } from "./wire/pgoutput.ts";

const RELEASE_POLL_MS = 10;

/** Whether the server's log up to the position differs from what the job has read. The slot must be idle. */
export async function hasForked(
  source: SourceDatabase,
  { lsn, landmark, slotStart = 0 }: PostgresPosition,
  { confirmed }: SlotState,
): Promise<boolean> {
  if (confirmed < slotStart) {
    return true;
  }

  // The job itself confirmed the slot's LSN, so both histories are the same up to there.
  const from = Math.max(confirmed, landmark?.commitLsn ?? lsn);
  if (from >= lsn) {
    return false;
  }

  const expected = landmark?.xid !== undefined && landmark.commitLsn === from ? landmark : undefined;
  const { isSame, sender } = await readAgain(source, from, lsn, expected);
  while (sender !== null && (await source.slot.read())?.holder === sender) {
    await sleep(RELEASE_POLL_MS, undefined, { signal: source.connection.signal });
  }
  return !isSame;
}

/**
 * Reads the log between two LSNs without confirming it. `sender` is the server process, which goes on holding the slot
 * for a moment.
 */
async function readAgain(
  source: SourceDatabase,
  from: Lsn,
  to: Lsn,
  expected: LastTransaction | undefined,
): Promise<{ isSame: boolean; sender: number | null }> {
  await using connection = await openSender(source.connection);
  await using stream = await LogStream.start(connection, source.names, from);
  const sender = (await source.slot.read())?.holder ?? null;
  let awaited = expected;

  for await (const found of changingTransactions(stream, to)) {
    if (found.commitLsn !== awaited?.commitLsn || found.xid !== awaited.xid || found.time !== awaited.time) {
      return { isSame: false, sender };
    }
    awaited = undefined;
  }
  return { isSame: awaited === undefined, sender };
}

/** The transactions that commit before `end` and change a published table. */
async function* changingTransactions(stream: LogStream, end: Lsn): AsyncGenerator<Begin, void> {
  let unreported: Begin | undefined;

  for (;;) {
    for (const bytes of await stream.take()) {
      const message = readMessage(bytes);
      switch (message.kind) {
        case "begin":
          if (message.commitLsn >= end) {
            return;
          }
          unreported = message;
          break;
        case "commit":
        case "keepalive":
          if ((message.kind === "commit" ? message.endLsn : message.lsn) >= end) {
            return;
          }
          break;
        case "insert":
        case "update":
        case "delete":
        case "truncate":
          if (unreported !== undefined) {
            yield unreported;
            unreported = undefined;
          }
          break;
      }
    }
  }
}
