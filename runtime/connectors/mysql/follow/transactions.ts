import type { SourceTransaction } from "../../cdc/reader.ts";
import type { LogTransaction } from "../../cdc/table-state.ts";
import { unpackTransaction } from "../binlog/compression.ts";
import { type BinlogEvent, EVENT, IGNORABLE_FLAG, readEvent } from "../binlog/event.ts";
import { readQueryText } from "../binlog/query.ts";
import { OPERATIONS } from "../binlog/rows.ts";
import {
  readTransactionStart,
  STARTS_TRANSACTION,
  type TransactionStart,
} from "../binlog/transaction-start.ts";
import { Malformed } from "../cursor.ts";
import { type BinlogOffset, formatOffset, type LogPosition, sourceFields } from "../position.ts";
import { Changes } from "./changes.ts";
import type { PositionTracker } from "./position-tracker.ts";
import { PreparedTransactions, type XaBranch } from "./prepared.ts";
import type { MySqlTables } from "./tables.ts";

/** Longer than any statement that starts or ends a transaction, with the longest XA id. */
const LONGEST_CONTROL_STATEMENT = 320;

/** Events that change no row: the log's bookkeeping, and context for a statement that follows. */
const INERT: ReadonlySet<number> = new Set([
  ...[EVENT.stop, EVENT.rotate, EVENT.previousGtids, EVENT.gtidList, EVENT.binlogCheckpoint],
  ...[EVENT.startEncryption, EVENT.transactionContext, EVENT.viewChange, EVENT.ignorable],
  ...[EVENT.rowsQuery, EVENT.annotateRows, EVENT.integerVariable, EVENT.random, EVENT.userVariable],
  ...[EVENT.beginLoad, EVENT.appendBlock, EVENT.deleteFile],
]);

interface BinlogTransaction extends LogTransaction<BinlogOffset> {
  readonly start: TransactionStart;
}

/** Groups events into transactions, and passes on the contents of those that commit. */
export class Transactions {
  readonly #tables: MySqlTables;
  readonly #tracker: PositionTracker;
  readonly #changes: Changes;
  readonly #prepared = new PreparedTransactions();
  #open: BinlogTransaction | undefined;
  /** Whether the open transaction ends with its next statement. */
  #isStatement = false;
  /** Set while the open transaction is the first half of an XA transaction. */
  #branch: XaBranch | undefined;

  constructor(tables: MySqlTables, tracker: PositionTracker) {
    this.#tables = tables;
    this.#tracker = tracker;
    this.#changes = new Changes(tables);
  }

  /** The position after the last event, unless that is inside a transaction. */
  position(): LogPosition | undefined {
    return this.#open === undefined ? this.#tracker.position(this.#prepared.oldest) : undefined;
  }

  /** Takes the next event of the log. Only rare events need a promise. */
  read(event: BinlogEvent): Promise<void> | undefined {
    const work = this.#dispatch(event);
    this.#tracker.advance(event, this.#open !== undefined);
    return work;
  }

  #dispatch(event: BinlogEvent): Promise<void> | undefined {
    switch (event.type) {
      case EVENT.tableMap:
      case EVENT.executeLoad:
        return this.#content(event);
      case EVENT.query:
      case EVENT.compressedQuery:
        return this.#query(event);
      case EVENT.commit:
        return this.#end();
      case EVENT.xaPrepare:
        return this.#prepare(event);
      case EVENT.compressedTransaction:
        return this.#unpack(event);
      case EVENT.incident:
        this.#tables.invalidateAll(
          `the server notes at ${formatOffset(this.#tracker)} that its binlog lacks changes`,
        );
        return this.#isStatement ? this.#end() : undefined;
      case EVENT.formatDescription:
        return this.#abandon("was cut short");
    }

    if (OPERATIONS.has(event.type)) {
      return this.#content(event);
    }
    if (STARTS_TRANSACTION.has(event.type)) {
      return this.#begin(event);
    }
    if (INERT.has(event.type) || (event.flags & IGNORABLE_FLAG) !== 0) {
      return undefined;
    }
    throw new Malformed(`event type ${event.type} is not known to this release`);
  }

  #begin(event: BinlogEvent): undefined {
    this.#abandon("was cut short");

    const { serverId } = event;
    const start = readTransactionStart(event);
    const offset = this.#tracker.current;
    const describe = (): SourceTransaction => ({
      time: start.time,
      id: start.id ?? formatOffset(offset),
      source: sourceFields(offset, serverId, start.id),
    });
    this.#open = { start, offset, describe };
    this.#isStatement = start.form === "statement";
    if (start.form === "xa") {
      this.#beginBranch();
    }
    this.#tables.begin(this.#open);
    this.#changes.begin(offset);
  }

  #beginBranch(): undefined {
    this.#branch = { offset: this.#current().offset, xid: "", events: [], bytes: 0 };
    this.#isStatement = false;
  }

  #content(event: BinlogEvent): Promise<void> | undefined {
    // It throws for an event outside any transaction.
    this.#current();
    if (this.#branch === undefined) {
      return this.#changes.apply(event);
    }

    this.#prepared.hold(this.#branch, event);
    return undefined;
  }

  /** The server itself writes the statements that start and end transactions, so their text can be matched exactly. */
  #query(event: BinlogEvent): Promise<void> | undefined {
    const cursor = readQueryText(event);
    const text = cursor.remaining > LONGEST_CONTROL_STATEMENT ? "" : cursor.text(cursor.remaining, "latin1");

    if (text === "BEGIN") {
      this.#isStatement = false;
      return undefined;
    }
    if (text === "COMMIT") {
      return this.#end();
    }
    if (text === "ROLLBACK") {
      return this.#abandon("logged rows that it rolled back");
    }

    const [, verb, xid = ""] = /^XA (START|END|COMMIT|ROLLBACK) (.*)$/.exec(text) ?? [];
    if (verb !== undefined) {
      return this.#xa(verb, xid);
    }

    const work = this.#content(event);
    return this.#isStatement ? work?.then(() => this.#end()) : work;
  }

  #xa(verb: string, xid: string): Promise<void> | undefined {
    if (verb === "START") {
      return this.#beginBranch();
    }
    if (verb === "END") {
      if (this.#branch !== undefined) {
        this.#branch.xid = xid;
      }
      return undefined;
    }

    const events = this.#prepared.take(xid);
    return verb === "COMMIT" ? this.#commitBranch(events) : this.#end();
  }

  #prepare({ body }: BinlogEvent): Promise<void> | undefined {
    const branch = this.#branch;
    if (branch === undefined) {
      throw new Malformed("XA PREPARE comes without XA START");
    }

    const isOnePhase = body.byte() !== 0;
    if (isOnePhase) {
      return this.#commitBranch(branch.events);
    }

    this.#prepared.prepare(branch);
    return this.#end();
  }

  async #commitBranch(events: readonly BinlogEvent[] | undefined): Promise<void> {
    const transaction = this.#current();
    if (events === undefined) {
      this.#tables.invalidateAll(
        `the rows of the XA COMMIT at ${formatOffset(transaction.offset)} are not known`,
      );
    }

    for (const event of events ?? []) {
      await (this.#changes.apply(event) ?? this.#tables.capture.ready());
    }
    this.#end();
  }

  async #unpack({ body }: BinlogEvent): Promise<void> {
    const place = formatOffset(this.#current().offset);
    const events = unpackTransaction(body);
    if (events === undefined) {
      this.#tables.invalidateAll(`the compressed transaction at ${place} is too large to unpack`);
      return this.#end();
    }

    while (events.remaining > 0) {
      await (this.#dispatch(readEvent(events)) ?? this.#tables.capture.ready());
    }
  }

  /** Ends the open transaction, if there is one, and invalidates the tables that it has changed. */
  #abandon(problem: string): undefined {
    if (this.#open === undefined) {
      return;
    }

    this.#tables.invalidateWritten(`the transaction at ${formatOffset(this.#open.offset)} ${problem}`);
    this.#end();
  }

  #end(): undefined {
    const { gtid } = this.#current().start;
    if (gtid !== undefined) {
      this.#tracker.gtids.add(gtid);
    }

    this.#open = undefined;
    this.#branch = undefined;
    this.#isStatement = false;
  }

  #current(): BinlogTransaction {
    if (this.#open === undefined) {
      throw new Malformed("an event is outside any transaction");
    }
    return this.#open;
  }
}
