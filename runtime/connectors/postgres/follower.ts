import type { LogStream } from "./log-stream.ts";
import type { Mirror } from "./mirror.ts";
import type { PostgresCapture } from "./position.ts";
import { applyRow, type Route, Router } from "./router.ts";
import type { Watch } from "./watch.ts";
import type { Lsn } from "./wire/lsn.ts";
import { malformed } from "./wire/message-reader.ts";
import { type Message, type RowMessage, readMessage } from "./wire/pgoutput.ts";

type Begin = Extract<Message, { kind: "begin" }>;
type Truncate = Extract<Message, { kind: "truncate" }>;

/**
 * Applies the log to the stored tables, a transaction at a time, and reports how far it has got.
 *
 * Handlers return a promise only when they have to wait, so that a row costs none.
 */
export class Follower {
  readonly #stream: LogStream;
  readonly #watch: Watch;
  readonly #mirror: Mirror;
  readonly #capture: PostgresCapture;
  readonly #router: Router;

  #transaction: Begin | undefined;
  /** Debezium's fields for the open transaction, once it has changed a table. */
  #source: Record<string, unknown> | undefined;
  #checkpointed: Lsn;

  constructor(stream: LogStream, watch: Watch, mirror: Mirror, capture: PostgresCapture) {
    this.#stream = stream;
    this.#watch = watch;
    this.#mirror = mirror;
    this.#capture = capture;
    this.#router = new Router(mirror);
    this.#checkpointed = stream.received;
  }

  /** Runs until the stream fails or the signal aborts, and throws either way. */
  async follow(): Promise<never> {
    for (;;) {
      if (this.#watch.due) {
        await this.#look();
      }

      for (const bytes of await this.#stream.take()) {
        const handling = this.#handle(readMessage(bytes));
        if (handling !== undefined) {
          await handling;
        }

        const pause = this.#capture.ready();
        if (pause !== undefined) {
          await pause;
        }
      }
    }
  }

  #handle(message: Message): Promise<void> | undefined {
    switch (message.kind) {
      case "insert":
      case "update":
      case "delete":
        return this.#row(message);
      case "truncate":
        return this.#truncate(message);
      case "begin":
        return this.#begin(message);
      case "commit":
        return this.#commit(message.endLsn);
      case "keepalive":
        return this.#keepalive(message.lsn, message.wantsReply);
      case "relation":
        this.#router.describe(message);
        return undefined;
      case "annotation":
        return undefined;
    }
  }

  #begin(message: Begin): Promise<void> | undefined {
    // Commits come in order, so all before this one have been read. That may complete a repair.
    const publishing = this.#mirror.unpublishedAt === undefined ? undefined : this.#reach(message.commitLsn);
    this.#transaction = message;
    return publishing;
  }

  #row(message: RowMessage): Promise<void> | undefined {
    const routes = this.#router.routesOf(message.oid);
    if (routes === undefined) {
      return this.#resolveRow(message);
    }
    this.#apply(message, routes);
    return undefined;
  }

  async #resolveRow(message: RowMessage): Promise<void> {
    this.#apply(message, await this.#resolve(message.oid, "row"));
  }

  #apply(message: RowMessage, routes: readonly Route[]): void {
    for (const route of routes) {
      this.#announce(message.lsn);
      applyRow(message, route);
    }
  }

  async #truncate({ oids, lsn }: Truncate): Promise<void> {
    for (const oid of oids) {
      for (const { table } of await this.#resolve(oid, "truncate")) {
        this.#announce(lsn);
        await table.truncate();
      }
    }
  }

  async #resolve(oid: number, change: "row" | "truncate"): Promise<readonly Route[]> {
    const { commitLsn } = this.#openTransaction();
    if (this.#router.needsReview(oid)) {
      await this.#watch.reviewUpTo(commitLsn);
      this.#router.forget();
    }
    return await this.#router.resolve(oid, commitLsn, change);
  }

  /** The runtime hears of a transaction only when it changes one of the job's tables. */
  #announce(lsn: Lsn): void {
    if (this.#source === undefined) {
      const { time, xid } = this.#openTransaction();
      this.#source = { txId: xid, lsn };
      this.#capture.begin({ time, id: String(xid), source: this.#source });
    }
    this.#source.lsn = lsn;
  }

  #commit(endLsn: Lsn): Promise<void> | undefined {
    const changed = this.#source !== undefined;
    this.#transaction = undefined;
    this.#source = undefined;

    if (changed) {
      this.#stream.received = endLsn;
      this.#checkpoint();
    }
    return this.#reach(endLsn);
  }

  #keepalive(lsn: Lsn, wantsReply: boolean): Promise<void> | undefined {
    if (wantsReply) {
      this.#stream.sendStatus(false);
    }
    return this.#transaction === undefined ? this.#reach(lsn) : undefined;
  }

  /** Between transactions: every commit before `lsn` has been applied. */
  #reach(lsn: Lsn): Promise<void> | undefined {
    const received = Math.max(this.#stream.received, lsn);
    this.#stream.received = received;

    const { unpublishedAt } = this.#mirror;
    if (unpublishedAt !== undefined) {
      this.#router.forget();
      return received >= unpublishedAt ? this.#publish() : undefined;
    }

    this.#reportProgress();
    return undefined;
  }

  async #publish(): Promise<void> {
    this.#checkpointed = this.#stream.received;
    await this.#mirror.publish(this.#checkpointed);
    this.#reportProgress();
  }

  #reportProgress(): void {
    if (this.#watch.isReached(this.#stream.received)) {
      this.#checkpoint();
      this.#watch.report();
    }
  }

  #checkpoint(): void {
    if (this.#stream.received > this.#checkpointed) {
      this.#checkpointed = this.#stream.received;
      this.#capture.checkpoint(this.#mirror.positionAt(this.#checkpointed));
    }
  }

  async #look(): Promise<void> {
    await this.#watch.look();
    this.#router.forget();

    // Writes to other tables move the position too. Recording that lets the server discard their log.
    if (this.#transaction === undefined) {
      this.#checkpoint();
      await this.#reach(this.#stream.received);
    }
  }

  #openTransaction(): Begin {
    if (this.#transaction === undefined) {
      throw malformed("a change outside any transaction");
    }
    return this.#transaction;
  }
}
