// The session that writes a table holds an advisory lock on the server, so that a second job is refused at its start and
// does not take the table from a running one. Correctness does not depend on the lock: the marker fences a stale writer.

import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { TableSession } from "./session.ts";
import { IDLE_LIMIT_SECONDS } from "./target.ts";

/** Several heartbeats long, so that a live holder of the lock sends a statement during the wait. */
const WAIT_SECONDS = 3;
const POLL_MS = 50;

/** Takes the table's lock. Once it has, every transaction of an earlier holder has committed or rolled back. */
export async function lockTable(session: TableSession, owner: string): Promise<void> {
  const { sessions, table } = session.target;
  const [tableLock, ownerLock] = [lockName(table), lockName(`${table} ${owner}`)];

  // No other process has this owner id, so whoever holds its lock is an earlier connection that this sink has abandoned.
  if (!(await session.watch(() => sessions.tryLock(ownerLock)))) {
    const abandoned = await session.watch(() => sessions.holderOf(ownerLock));
    if (abandoned !== undefined) {
      await session.watch(() => sessions.terminate(abandoned));
    }
    if (!(await waitFor(session, ownerLock))) {
      throw stillHeld(session);
    }
  }

  if (!(await waitFor(session, tableLock))) {
    throw await session.watch(() => explainHolder(session, tableLock));
  }
}

async function waitFor(session: TableSession, lock: string): Promise<boolean> {
  const deadline = performance.now() + WAIT_SECONDS * 1000;

  while (!(await session.watch(() => session.target.sessions.tryLock(lock)))) {
    if (performance.now() > deadline) {
      return false;
    }
    await sleep(POLL_MS);
  }
  return true;
}

async function explainHolder(session: TableSession, lock: string): Promise<Error> {
  const { sessions } = session.target;
  const holder = await sessions.holderOf(lock);
  const activity = holder === undefined ? undefined : await sessions.activityOf(holder);

  // The server ends a silent session itself, except in the middle of a load, where it waits for its client for ever.
  if (holder !== undefined && activity?.isWorking === false && activity.silentSeconds > IDLE_LIMIT_SECONDS) {
    await session.ignoring(["denied"], sessions.terminate(holder));
  }

  // A session that this user cannot see belongs to another user, and so to another job.
  const isAlive = activity === undefined || activity.silentSeconds < WAIT_SECONDS;
  if (holder === undefined || !isAlive || holder !== (await sessions.holderOf(lock))) {
    return stillHeld(session);
  }

  return session.failure(
    "fatal",
    `a second copy of this job, or another job, is running and writes this table (session ${holder} on the ` +
      "server). The table was left to it. Stop that one first, or give this sink another table.",
  );
}

function stillHeld(session: TableSession): Error {
  return session.failure(
    "transient",
    "an earlier connection still holds this table. The server frees it once that one has rolled back, or " +
      `has been silent for ${IDLE_LIMIT_SECONDS} s.`,
  );
}

function lockName(text: string): string {
  return hash("sha256", text, "hex").slice(0, 32);
}
