import { randomBytes } from "node:crypto";
import type { Values } from "../database/reader.ts";
import type { TablePlan } from "./catalog/plan.ts";
import { Connection } from "./connection.ts";
import { SQL_STATE, sqlState } from "./errors.ts";
import { Inbox } from "./inbox.ts";
import type { PostgresCapture } from "./position.ts";
import { quoteName, quoteTable, quoteText } from "./quoting.ts";
import { openSender } from "./server.ts";
import { PLUGIN } from "./slot.ts";
import { parserOf } from "./values/parsers.ts";
import { readCopyRow } from "./wire/copy-row.ts";
import { type Lsn, parseLsn } from "./wire/lsn.ts";

type Context = Pick<PostgresCapture, "signal" | "log">;

interface Export {
  readonly consistent_point: string;
  readonly snapshot_name: string;
}

const EXPLAIN_WAIT_AFTER_MS = 5000;

/**
 * The database as it was at one exact place in the log: it shows every commit before `lsn`, and none after.
 *
 * Only the creation of a slot gives such a pair. An ordinary snapshot has no place in the log, because
 * commits are logged before they become visible, and not in the same order.
 */
export class Snapshot implements AsyncDisposable {
  readonly lsn: Lsn;
  readonly #connection: Connection;
  readonly #signal: AbortSignal;

  private constructor(lsn: Lsn, connection: Connection, signal: AbortSignal) {
    this.lsn = lsn;
    this.#connection = connection;
    this.#signal = signal;
  }

  /** Creates the slot of this name and takes its snapshot. With no name, a temporary slot serves. */
  static async take(control: Connection, slot: string | undefined, context: Context): Promise<Snapshot> {
    const { signal } = context;
    const name = quoteName(slot ?? `livejoin_temporary_${randomBytes(8).toString("hex")}`);

    await using sender = await openSender(control, signal);
    const exported = await createSlot(sender, slot === undefined ? `${name} TEMPORARY` : name, context);

    const connection = await Connection.open(control.settings, { signal });
    try {
      // The export lasts until the sender's next command.
      await connection.query(
        `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
         SET TRANSACTION SNAPSHOT ${quoteText(exported.snapshot_name)}`,
      );
      if (slot === undefined) {
        await sender.query(`DROP_REPLICATION_SLOT ${name}`);
      }
      return new Snapshot(parseLsn(exported.consistent_point), connection, signal);
    } catch (error) {
      await connection[Symbol.asyncDispose]();
      throw error;
    }
  }

  /**
   * Reads no rows from each table, which keeps TRUNCATE and rewrites away until the snapshot ends: after
   * either, it would see the table as empty. Writers are not held up. False if a table is gone already.
   */
  async hold(plans: readonly TablePlan[]): Promise<boolean> {
    try {
      for (const { entry } of plans) {
        await this.#connection.query(`SELECT FROM ${quoteTable(entry)} LIMIT 0`);
      }
      return true;
    } catch (error) {
      if (sqlState(error) === SQL_STATE.undefinedTable) {
        return false;
      }
      throw error;
    }
  }

  /** The table's rows, in batches of bounded size. */
  async *rows({ entry, schema }: TablePlan): AsyncGenerator<Values[]> {
    const columns = schema.columns.map(({ name }) => quoteName(name)).join(", ");
    const parsers = schema.definition.columns.map(({ format }) => parserOf(format));

    const stream = await this.#connection.copy(
      `COPY (SELECT ${columns} FROM ${quoteTable(entry)}) TO STDOUT`,
    );
    const inbox = new Inbox(stream, this.#connection, this.#signal);

    for (let messages = await inbox.take(); messages.length > 0; messages = await inbox.take()) {
      yield messages.map((message) => readCopyRow(message, parsers));
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#connection[Symbol.asyncDispose]();
  }
}

async function createSlot(sender: Connection, slot: string, context: Context): Promise<Export> {
  const explanation =
    `The snapshot is waiting for transactions that were already open on ${sender.settings.server} to end. ` +
    "pg_stat_activity and pg_prepared_xacts list them.";
  const timer = setTimeout(() => context.log(explanation), EXPLAIN_WAIT_AFTER_MS);

  try {
    return await sender.queryRow<Export>(`CREATE_REPLICATION_SLOT ${slot} LOGICAL ${PLUGIN} EXPORT_SNAPSHOT`);
  } finally {
    clearTimeout(timer);
  }
}
