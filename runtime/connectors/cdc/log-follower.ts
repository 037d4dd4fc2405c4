/**
 * The loop that reads a database's log, for any database. It obeys the job's back pressure, and lets the tables take
 * and publish their snapshots between transactions.
 *
 * A quiet log proves nothing, since a heartbeat may have waited in a buffer. So about once a second the follower asks
 * the server for its clock and for the end of its log. When it has read up to that end, it tells the job that it has
 * seen everything up to that time.
 */

import type { TableStateMachine } from "./table-state-machine.ts";

/** Just under the second between a quiet log's heartbeats, so that each of them is followed by a poll. */
const POLL_INTERVAL_MS = 900;
const MEASURE_INTERVAL_MS = 1000;

/** The end of the log at one moment. */
export interface LogEnd<Offset> {
  readonly offset: Offset;
  /** By the server's clock, in epoch milliseconds. Every commit up to this time lies before `offset`. */
  readonly time: number;
  /** How much of the log the follower has yet to read. */
  readonly bytesBehind: number;
}

/** Follows one log. Its methods return a promise only when they have to wait, so that a row costs none. */
export abstract class LogFollower<Offset, Message> {
  readonly #tables: TableStateMachine<Offset, unknown>;
  #checkpointed: Offset;
  /** The oldest polled end that the follower has yet to reach. */
  #awaited: LogEnd<Offset> | undefined;
  #backlogEnd: Offset | undefined;
  #isCaughtUp = false;
  #polledAt = Number.NEGATIVE_INFINITY;

  /** The log is read from `start`. The source has caught up at `backlogEnd`, by default the first polled end. */
  constructor(tables: TableStateMachine<Offset, unknown>, start: Offset, backlogEnd?: Offset) {
    this.#tables = tables;
    this.#checkpointed = start;
    this.#backlogEnd = backlogEnd;
  }

  /** The log's messages, in the batches in which they arrive. A quiet log must give a heartbeat each second. */
  protected abstract messages(): AsyncIterable<readonly Message[]>;
  /** Applies one message to the tables. Between two transactions it calls `reach`. */
  protected abstract apply(message: Message): Promise<void> | undefined;
  /** Asks the server where its log ends. With `isAwaited`, the job is waiting for the log to be read up to there. */
  protected abstract findEnd(isAwaited: boolean): Promise<LogEnd<Offset>>;
  /** Called after each poll, perhaps inside a transaction. Between two transactions it calls `reach`. */
  protected abstract polled(): Promise<void> | undefined;
  /** The position to store for the offset that was last given to `reach` or `checkpoint`. */
  protected abstract positionAt(offset: Offset): unknown;

  /** Runs until the log fails or the signal aborts. */
  async run(): Promise<void> {
    const { capture } = this.#tables;
    await this.#poll();

    for await (const messages of this.messages()) {
      for (const message of messages) {
        const work = this.apply(message);
        if (work !== undefined) {
          await work;
          capture.signal.throwIfAborted();
        }

        const pause = capture.ready();
        if (pause !== undefined) {
          await this.#measureDuring(pause);
          capture.signal.throwIfAborted();
        }
      }

      if (performance.now() - this.#polledAt >= POLL_INTERVAL_MS) {
        await this.#poll();
      }
    }
  }

  /** Ends the job's transaction. A restart resumes from `offset`. */
  protected checkpoint(offset: Offset): void {
    this.#checkpointed = offset;
    this.#tables.capture.checkpoint(this.positionAt(offset));
  }

  /** As `checkpoint`, but a log that has not moved costs the job no commit. */
  protected checkpointIfMoved(offset: Offset): void {
    if (this.#tables.isBefore(this.#checkpointed, offset)) {
      this.checkpoint(offset);
    }
  }

  /** Says that every transaction before `offset` has been applied, and that none is open. */
  protected reach(offset: Offset): Promise<void> | undefined {
    if (!this.#tables.isSettled) {
      return this.#settle(offset);
    }
    this.#report(offset);
    return undefined;
  }

  async #settle(offset: Offset): Promise<void> {
    await this.#tables.reach(offset, () => {
      this.#checkpointed = offset;
      return this.positionAt(offset);
    });
    if (this.#tables.isSettled) {
      this.checkpointIfMoved(offset);
      this.#report(offset);
    }
  }

  #report(offset: Offset): void {
    const { isBefore } = this.#tables;

    if (this.#awaited !== undefined && !isBefore(offset, this.#awaited.offset)) {
      this.checkpointIfMoved(offset);
      this.#tables.capture.quiet(this.#awaited.time);
      this.#awaited = undefined;
    }
    if (!this.#isCaughtUp && this.#backlogEnd !== undefined && !isBefore(offset, this.#backlogEnd)) {
      this.checkpointIfMoved(offset);
      this.#isCaughtUp = true;
      this.#tables.capture.caughtUp();
    }
  }

  async #poll(): Promise<void> {
    this.#polledAt = performance.now();
    const end = await this.#measure(!this.#isCaughtUp || this.#awaited !== undefined);
    this.#awaited ??= end;
    this.#backlogEnd ??= end.offset;
    await this.polled();
  }

  async #measure(isAwaited: boolean): Promise<LogEnd<Offset>> {
    const end = await this.findEnd(isAwaited);
    this.#tables.capture.behind(end.bytesBehind, end.time);
    return end;
  }

  /** A log grows most while it is not read, so the lag is measured during a pause too. */
  async #measureDuring(pause: Promise<void>): Promise<void> {
    let measuring: Promise<void> | undefined;
    const done = (): void => {
      measuring = undefined;
    };
    const timer = setInterval(() => {
      // A connection that has failed also fails the follower's next query, which handles the failure.
      measuring ??= this.#measure(false).then(done, done);
    }, MEASURE_INTERVAL_MS);

    await pause.finally(() => clearInterval(timer));
    // The connection must be free before the follower uses it again.
    await measuring;
  }
}
