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
import { readMessage } from "./wire/pgoutput.ts";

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
  await using reading = new AsyncDisposableStack();
  const connection = reading.use(await openSender(source.connection));
  const stream = reading.use(await LogStream.start(connection, source.names, from));
  const sender = (await source.slot.read())?.holder ?? null;
  const isSame = await holdsOnly(stream, lsn, expected);

  // The server's process goes on holding the slot for a moment after its connection has closed.
  await reading.disposeAsync();
  while (sender !== null && (await source.slot.read())?.holder === sender) {
    await sleep(RELEASE_POLL_MS, undefined, { signal: source.connection.signal });
  }
  return !isSame;
}

/**
 * Whether `expected`, if any, is the only transaction that commits before `end` and changes a published table. It reads
 * the log without confirming it.
 */
async function holdsOnly(
  stream: LogStream,
  end: Lsn,
  expected: LastTransaction | undefined,
): Promise<boolean> {
  let isFound = expected === undefined;
  let isInExpected = false;

  for (;;) {
    for (const bytes of await stream.take()) {
      const message = readMessage(bytes);
      switch (message.kind) {
        case "begin":
          if (message.commitLsn >= end) {
            return isFound;
          }
          isInExpected =
            message.commitLsn === expected?.commitLsn &&
            message.xid === expected.xid &&
            message.time === expected.time;
          break;
        case "commit":
        case "keepalive":
          if ((message.kind === "commit" ? message.endLsn : message.lsn) >= end) {
            return isFound;
          }
          break;
        case "insert":
        case "update":
        case "delete":
        case "truncate":
          if (!isInExpected) {
            return false;
          }
          isFound = true;
      }
    }
  }
}
