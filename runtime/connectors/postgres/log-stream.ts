import type { Duplex } from "node:stream";
import { finished } from "node:stream/promises";
import { JobError, messageOf } from "../../connector.ts";
import { type PostgresConnection, READ_TIMEOUT_MS, readTimeoutOf } from "./connection.ts";
import { SQL_STATE, sqlState } from "./errors.ts";
import { MessageQueue } from "./message-queue.ts";
import type { ReplicationNames } from "./names.ts";
import { quoteName, quoteText } from "./quoting.ts";
import { ReadThrottle } from "./read-throttle.ts";
import { formatLsn, type Lsn } from "./wire/lsn.ts";
import { writeStatus } from "./wire/pgoutput.ts";

/** How often a status update goes to the server and asks for an answer, unless its timeout needs them more often. */
const STATUS_INTERVAL_MS = 1000;

const STATUSES_PER_TIMEOUT = 8;
const GOODBYE_LIMIT_MS = 2000;

// A busy server reads status updates only every half timeout, so with a longer timeout or none it would seem silent.
const CAP_TIMEOUT = `
  SELECT timeout, set_config('wal_sender_timeout', timeout::text, false)
  FROM pg_settings, least(nullif(setting::int, 0), ${READ_TIMEOUT_MS}) timeout WHERE name = 'wal_sender_timeout'`;

/** Keeps the server's `wal_sender_timeout` unless it is over our own limit, and gives it in milliseconds. */
export function agreeOnTimeout(sender: PostgresConnection): Promise<number> {
  return sender.queryValue(CAP_TIMEOUT);
}

/**
 * A running `START_REPLICATION`. Status updates go out on a timer, so the server keeps the connection
 * however long nobody takes messages.
 */
export class LogStream implements AsyncDisposable {
  /** Every commit before this has been read. */
  received: Lsn;
  readonly throttle = new ReadThrottle();

  readonly #stream: Duplex;
  readonly #queue: MessageQueue;
  readonly #timer: ReturnType<typeof setInterval>;
  #acknowledged: Lsn = 0;

  private constructor(stream: Duplex, queue: MessageQueue, from: Lsn, timeout: number) {
    const interval = Math.min(STATUS_INTERVAL_MS, timeout / STATUSES_PER_TIMEOUT);
    this.received = from;
    this.#stream = stream;
    this.#queue = queue;
    this.#timer = setInterval(() => this.sendStatus(true), interval);
  }

  /** Streams the commits from `from` on. */
  static async start(sender: PostgresConnection, names: ReplicationNames, from: Lsn): Promise<LogStream> {
    const timeout = Math.min(await agreeOnTimeout(sender), readTimeoutOf(sender.settings));
    const stream = await sender
      .copy(
        `START_REPLICATION SLOT ${quoteName(names.slot)} LOGICAL ${formatLsn(from)}
         (proto_version '1', publication_names ${quoteText(quoteName(names.publication))})`,
      )
      .catch(retryIfRepairable);
    return new LogStream(stream, new MessageQueue(stream, sender), from, timeout);
  }

  /** The next messages. */
  async take(): Promise<Buffer[]> {
    this.throttle.pause();
    const messages = await this.#queue.take().catch(retryIfRepairable);
    this.throttle.observe(messages.length);

    if (messages.length === 0) {
      throw new JobError(
        "transient",
        "PostgreSQL ended the replication stream, as it does when it shuts down.",
      );
    }
    return messages;
  }

  /** Lets the server discard the log before `lsn`. */
  acknowledge(lsn: Lsn): void {
    // After a server was restored, a late call may still give an LSN of its former log.
    if (lsn > this.#acknowledged && lsn <= this.received) {
      this.#acknowledged = lsn;
      this.sendStatus(false);
    }
  }

  /** Tells the server how far the log has been received and acknowledged. */
  sendStatus(wantsReply: boolean): void {
    if (this.#stream.writable) {
      this.#stream.write(writeStatus(this.received, this.#acknowledged, wantsReply));
    }
  }

  /** Ends the stream and waits for the server to agree, which shows that it has read the last status. */
  async [Symbol.asyncDispose](): Promise<void> {
    clearInterval(this.#timer);
    this.#queue.discard();
    if (!this.#stream.writable) {
      return;
    }

    this.#stream.end();
    const signal = AbortSignal.timeout(GOODBYE_LIMIT_MS);
    // A status that is lost only makes the server keep some log for longer.
    await finished(this.#stream, { readable: false, signal }).catch(() => {});
  }
}

/**
 * Makes the failure transient if the slot or the publication was removed. The next run notices that, and repairs it.
 */
function retryIfRepairable(cause: unknown): never {
  const state = sqlState(cause);
  if (state === SQL_STATE.undefinedObject || state === SQL_STATE.notInPrerequisiteState) {
    throw new JobError("transient", messageOf(cause), { cause });
  }
  throw cause;
}
