// Tells whether queries see a transaction that has been read from the log. A commit is logged before it is visible: for
// a moment, or for as long as it waits for a synchronous standby.

import { setTimeout as sleep } from "node:timers/promises";
import type { PostgresConnection } from "./connection.ts";

const POLL_MS = 10;

/** Gives the statement's snapshot, as `seenBy` takes it. */
export const CURRENT_SNAPSHOT = "SELECT pg_current_snapshot()::text";

const IS_RUNNING = "SELECT FROM pg_locks WHERE locktype = 'transactionid' AND transactionid = $1::text::xid";

// Only a wait for a standby can keep a commit invisible from one connection of the job to the next.
const MAY_AWAIT_STANDBY = `
  SELECT transactionid::text::float8 AS xid FROM pg_locks
  WHERE locktype = 'transactionid' AND granted AND current_setting('synchronous_standby_names') <> ''`;

/** The transactions that have been read from the log, and that queries may not see yet. */
export class InvisibleCommits {
  #xids: number[] = [];

  /** Adds every running transaction that an earlier run may have read. Call it before the log is read. */
  async addEarlier(connection: PostgresConnection): Promise<void> {
    this.#xids.push(...(await connection.queryColumn<number>(MAY_AWAIT_STANDBY)));
  }

  add(xid: number): void {
    this.#xids.push(xid);
  }

  /** Forgets those that a snapshot sees. */
  forgetVisible(snapshot: string): void {
    const isSeen = seenBy(snapshot);
    this.#xids = this.#xids.filter((xid) => !isSeen(xid));
  }

  /** Waits until queries see them all. */
  async untilVisible(connection: PostgresConnection): Promise<void> {
    this.forgetVisible(await connection.queryValue(CURRENT_SNAPSHOT));

    for (const xid of this.#xids.splice(0)) {
      await untilVisible(connection, xid);
    }
  }
}

/** Waits until queries see the commit of the transaction `xid`. */
export async function untilVisible(connection: PostgresConnection, xid: number): Promise<void> {
  while ((await connection.query(IS_RUNNING, [String(xid)])).length > 0) {
    await sleep(POLL_MS, undefined, { signal: connection.signal });
  }
}

/** Tests whether a snapshot, as the server prints it, sees a transaction's commit. The log's ids have only 32 bits. */
export function seenBy(snapshot: string): (xid: number) => boolean {
  const [, next = 0, ...running] = (snapshot.match(/\d+/g) ?? []).map((id) =>
    Number(BigInt.asUintN(32, BigInt(id))),
  );
  return (xid) => precedes(xid, next) && !running.includes(xid);
}

/** Whether one transaction got its id before another. Ids wrap around at 32 bits. */
export function precedes(first: number, second: number): boolean {
  return ((first - second) | 0) < 0;
}
