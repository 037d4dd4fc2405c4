import { type LogEnd, LogFollower } from "../cdc/log-follower.ts";
import { ChangeApplier } from "./applier.ts";
import type { LogStream } from "./log-stream.ts";
import type { PostgresPosition } from "./position.ts";
import { readWalEnd } from "./server.ts";
import type { PostgresTables } from "./tables.ts";
import type { Lsn } from "./wire/lsn.ts";
import { malformed } from "./wire/message-reader.ts";
import { type Begin, readMessage } from "./wire/pgoutput.ts";

interface WalTransaction {
  readonly begin: Begin;
  /** Debezium's fields. `lsn` is that of the change being read. */
  readonly source: { txId: number; lsn: Lsn };
  /** Whether it changes any table of the publication, which may have others than the job's. */
  hasChanges: boolean;
}

/** Applies the messages of a `pgoutput` stream to the tables, one transaction at a time. */
export class WalFollower extends LogFollower<Lsn, Buffer> {
  readonly #stream: LogStream;

  readonly #tables: PostgresTables;
  readonly #applier: ChangeApplier;
  #transaction: WalTransaction | undefined;
  /** The transactions that had ended when the log's end was last read. */
  #visibility = "";

  constructor(stream: LogStream, tables: PostgresTables) {
    super(tables, stream.received);
    this.#stream = stream;

    this.#tables = tables;
    this.#applier = new ChangeApplier(tables);
  }

  protected async *messages(): AsyncGenerator<Buffer[]> {
    for (;;) {
      yield await this.#stream.take();
    }
  }

  protected apply(bytes: Buffer): Promise<void> | undefined {
    const message = readMessage(bytes);
    switch (message.kind) {
      case "insert":
      case "update":
      case "delete":
        return this.#applier.row(message, this.#noteChange(message.lsn));
      case "truncate":
        return this.#applier.truncate(message.oids, this.#noteChange(message.lsn));
      case "begin":
        return this.#begin(message);
      case "commit":
        return this.#commit(message.endLsn);
      case "keepalive":
        return this.#keepalive(message.lsn, message.wantsReply);
      case "relation":
        this.#applier.relations.describe(message);
        return undefined;
      case "annotation":
        return undefined;
    }
  }

  protected async findEnd(isAwaited: boolean): Promise<LogEnd<Lsn>> {
    const { lsn, time, visibility } = await readWalEnd(this.#tables.source.connection, isAwaited);
    this.#visibility = visibility;
    return { offset: lsn, time, bytesBehind: lsn - this.#stream.received };
  }

  /**
   * The catalog is reviewed after the log's end has been read. So when the stream reaches that end, the tables account
   * for everything up to its time, whether it was logged or not.
   */
  protected async polled(): Promise<void> {
    this.#tables.source.invisible.forgetVisible(this.#visibility);
    await this.#tables.reviewAt(this.#visibility);

    // Writes to other tables move the position too. Storing that lets the server discard their log.
    if (this.#transaction === undefined) {
      this.checkpointIfMoved(this.#stream.received);
      await this.reach(this.#stream.received);
    }
  }

  protected positionAt(lsn: Lsn): PostgresPosition {
    return this.#tables.positionAt(lsn);
  }

  #begin(message: Begin): Promise<void> | undefined {
    this.#stream.throttle.begin(message.sentAt - message.time);
    this.#tables.source.invisible.add(message.xid);

    // Commits come in order, so all before this one have been read. That may complete a repair.
    const settling = this.#tables.isSettled ? undefined : this.reach(this.#receive(message.commitLsn));
    return settling === undefined ? this.#open(message) : settling.then(() => this.#open(message));
  }

  #open(begin: Begin): undefined {
    const { commitLsn, xid, time } = begin;
    const source = { txId: xid, lsn: commitLsn };
    this.#transaction = { begin, source, hasChanges: false };
    this.#tables.begin({ offset: commitLsn, id: xid, describe: () => ({ time, id: String(xid), source }) });
  }

  #commit(endLsn: Lsn): Promise<void> | undefined {
    const { begin, hasChanges } = this.#openTransaction();
    const received = this.#receive(endLsn);
    this.#transaction = undefined;

    if (hasChanges) {
      this.#tables.lastTransaction = { commitLsn: begin.commitLsn, xid: begin.xid, time: begin.time };
    }
    if (this.#tables.hasWritten) {
      this.checkpoint(received);
    }
    return this.reach(received);
  }

  #keepalive(lsn: Lsn, wantsReply: boolean): Promise<void> | undefined {
    if (wantsReply) {
      this.#stream.sendStatus(false);
    }
    return this.#transaction === undefined ? this.reach(this.#receive(lsn)) : undefined;
  }

  /** Notes that every commit before `lsn` has been applied, and gives the furthest such LSN. */
  #receive(lsn: Lsn): Lsn {
    this.#stream.received = Math.max(this.#stream.received, lsn);
    return this.#stream.received;
  }

  #noteChange(lsn: Lsn): Begin {
    const transaction = this.#openTransaction();
    transaction.hasChanges = true;
    transaction.source.lsn = lsn;
    return transaction.begin;
  }

  #openTransaction(): WalTransaction {
    if (this.#transaction === undefined) {
      throw malformed("a change outside any transaction");
    }
    return this.#transaction;
  }
}
