import { randomBytes } from "node:crypto";
import type { Capture, Values } from "../cdc/reader.ts";
import type { SnapshotBatch } from "../cdc/snapshot.ts";
import type { TablePlan } from "./catalog/plan.ts";
import type { PostgresConnection } from "./connection.ts";
import { SQL_STATE, sqlState } from "./errors.ts";
import { MessageQueue } from "./message-queue.ts";
import { quoteName, quoteTable, quoteText } from "./quoting.ts";
import { openSender, readWalEnd } from "./server.ts";
import { PLUGIN } from "./slot.ts";
import { parserOf } from "./values/parsers.ts";
import { CURRENT_SNAPSHOT } from "./visibility.ts";
import { readCopyRow } from "./wire/copy-row.ts";
import { type Lsn, parseLsn } from "./wire/lsn.ts";

const BEGIN_SNAPSHOT = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
const EXPLAIN_WAIT_AFTER_MS = 5000;
/** 4 MB, at the usual page size. */
const CHUNK_PAGES = 512;

// A role with grants on some columns only may not mention ctid, so for it the table is one chunk.
const COUNT_PAGES = `
  SELECT coalesce(max(pg_relation_size(member)) / current_setting('block_size')::int, 0)::float8 AS pages
  FROM unnest($2::oid[]) member WHERE has_table_privilege($1::oid, 'SELECT')`;

// The rows a page at the last ANALYZE, times the present number of pages. Before any ANALYZE, the count of live rows.
const ESTIMATE_ROWS = `
  SELECT coalesce(sum(CASE WHEN reltuples > 0 AND relpages > 0
    THEN round(reltuples::float8 / relpages * pg_relation_size(oid) / current_setting('block_size')::int)
    ELSE pg_stat_get_live_tuples(oid) END), 0)::float8 AS rows
  FROM pg_class WHERE oid = ANY($1::oid[]) AND relkind = 'r'`;

/**
 * The database as it was at one LSN: it shows every commit before `lsn`, and none after.
 *
 * Only the creation of a slot gives exactly such a pair. Commits are logged before they become visible, and not in the
 * same order, so an ordinary snapshot may lack some of those before `lsn`. Its `visibility` says which.
 */
export class PostgresSnapshot {
  readonly lsn: Lsn;
  /** Present for an ordinary snapshot, as the server prints it. */
  readonly visibility: string | undefined;
  readonly #connection: PostgresConnection;

  private constructor(lsn: Lsn, connection: PostgresConnection, visibility?: string) {
    this.lsn = lsn;
    this.visibility = visibility;
    this.#connection = connection;
  }

  /** Creates the slot of this name, or else a temporary one, and takes its snapshot. It lasts as long as `scope`. */
  static async take(
    control: PostgresConnection,
    slot: string | undefined,
    capture: Capture,
    scope: AsyncDisposableStack,
  ): Promise<PostgresSnapshot> {
    const name = quoteName(slot ?? `livejoin_temporary_${randomBytes(8).toString("hex")}`);
    await using sender = await openSender(control);

    const explanation =
      `The snapshot is waiting for transactions that were already open on ${sender.settings.server} to end. ` +
      "pg_stat_activity and pg_prepared_xacts list them.";
    const timer = setTimeout(() => capture.log(explanation), EXPLAIN_WAIT_AFTER_MS);
    const exported = await sender
      .queryRow<{ consistent_point: string; snapshot_name: string }>(
        `CREATE_REPLICATION_SLOT ${name} ${slot === undefined ? "TEMPORARY " : ""}LOGICAL ${PLUGIN} EXPORT_SNAPSHOT`,
      )
      .finally(() => clearTimeout(timer));

    // The export lasts until the sender's next command.
    const connection = scope.use(await control.openMonitored());
    await connection.query(
      `${BEGIN_SNAPSHOT}; SET TRANSACTION SNAPSHOT ${quoteText(exported.snapshot_name)}`,
    );
    if (slot === undefined) {
      await sender.query(`DROP_REPLICATION_SLOT ${name}`);
    }
    return new PostgresSnapshot(parseLsn(exported.consistent_point), connection);
  }

  /** Takes an ordinary snapshot. Unlike a slot's, it does not wait for the transactions that are open. */
  static async takeOrdinary(
    control: PostgresConnection,
    scope: AsyncDisposableStack,
  ): Promise<PostgresSnapshot> {
    const connection = scope.use(await control.openMonitored());
    await connection.query(BEGIN_SNAPSHOT);
    const visibility = await connection.queryValue<string>(CURRENT_SNAPSHOT);
    const { lsn } = await readWalEnd(control, true);
    return new PostgresSnapshot(lsn, connection, visibility);
  }

  /**
   * Locks the tables against TRUNCATE and rewrites, after which the snapshot would see them as empty. Selecting no rows
   * takes that lock, and holds up no writer. Gives false if a table is gone already.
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

  /** About how many rows a table has, by the server's statistics. */
  async estimate({ entry }: TablePlan): Promise<number> {
    const members = entry.members.map((member) => member.oid);
    return await this.#connection.queryValue(ESTIMATE_ROWS, [members]);
  }

  /**
   * Reads a table, and each of its partitions, from `firstPage` on, in chunks of pages. A batch's cursor is the first
   * page that has not been read to its end. A row that nobody writes stays on its page, so a later snapshot can go on there.
   */
  async *scan(plan: TablePlan, firstPage: number): AsyncGenerator<SnapshotBatch> {
    const { oid, members } = plan.entry;
    const columns = [...plan.schema.columns.keys()];
    const pages = await this.#connection.queryValue<number>(COUNT_PAGES, [
      oid,
      members.map((member) => member.oid),
    ]);

    for (let page: number | null = firstPage; page !== null; ) {
      const nextPage: number | null = page + CHUNK_PAGES < pages ? page + CHUNK_PAGES : null;
      const from = page === 0 ? "true" : `ctid >= '(${page},0)'`;
      const condition = nextPage === null ? from : `${from} AND ctid < '(${nextPage},0)'`;

      for await (const rows of copyRows(this.#connection, plan, columns, condition)) {
        yield { rows, cursor: page };
      }
      if (nextPage !== null) {
        yield { rows: [], cursor: nextPage };
      }
      page = nextPage;
    }
  }
}

/** Some columns of the rows that meet an SQL condition, in batches of bounded size. */
export async function* copyRows(
  connection: PostgresConnection,
  { entry, schema }: TablePlan,
  columns: readonly number[],
  condition: string,
): AsyncGenerator<Values[]> {
  const isWanted = (_: unknown, index: number): boolean => columns.includes(index);
  const names = schema.columns.filter(isWanted).map(({ name }) => quoteName(name));
  const parsers = schema.definition.columns.filter(isWanted).map(({ format }) => parserOf(format));

  const stream = await connection.copy(
    `COPY (SELECT ${names.join(", ")} FROM ${quoteTable(entry)} WHERE ${condition}) TO STDOUT`,
  );
  const queue = new MessageQueue(stream, connection);

  for (let messages = await queue.take(); messages.length > 0; messages = await queue.take()) {
    yield messages.map((message) => readCopyRow(message, parsers));
  }
}
