import type { TableSession } from "./session.ts";
import { type BulkStatement, byVerb } from "./statement-batch.ts";
import type { StagingSql, Statement, StatementTemplate } from "./target.ts";

/** All staged rows of one table that share a template. */
interface StagedWrite {
  /** Tells its rows from the others in the temporary table. */
  readonly number: number;
  readonly template: StatementTemplate;
  readonly sql: StagingSql;
  readonly onApplied: (template: StatementTemplate, expected: number, count: number) => void;
  rows: number;
}

/**
 * Gathers one transaction's writes to several tables in a temporary table, and applies them in one statement. The server
 * checks foreign keys only at the end of that statement, when the tables agree again. Triggers fire as for any other write.
 */
export class StagingTable {
  readonly #writes = new Map<StatementTemplate, StagedWrite>();
  #isCreated = false;

  /**
   * Stages some writes to the table of `session`. After `apply`, `onApplied` is told how many rows with each template
   * were staged, and how many the server matched.
   */
  async add(
    session: TableSession,
    bulks: readonly BulkStatement[],
    size: number,
    onApplied: StagedWrite["onApplied"],
  ): Promise<void> {
    const sql = session.target.staging as StagingSql;
    if (!this.#isCreated) {
      await session.run([sql.create]);
      this.#isCreated = true;
    }

    for (const { template, rows } of bulks) {
      const write = this.#writes.getOrInsert(template, {
        number: this.#writes.size,
        template,
        sql,
        onApplied,
        rows: 0,
      });
      const cells = rows.map((row) => row.cells);
      write.rows += rows.length;
      await session.run([sql.add(write.number, template, cells)], size);
    }
  }

  /** Runs `preamble`, and then applies all that is staged, with the tables in the order in which they were added. */
  async apply(session: TableSession, preamble: readonly Statement[]): Promise<void> {
    const tables = Map.groupBy(this.#writes.values(), ({ sql }) => sql);
    const writes = [...tables.values()].flatMap((ofTable) => ofTable.toSorted(byVerb));
    this.#writes.clear();
    if (writes.length === 0) {
      return;
    }

    const { combine, clear } = session.target.staging as StagingSql;
    const statement = combine(writes.map(({ sql, number, template }) => sql.statementOf(number, template)));
    const results = await session.run([...preamble, statement, clear]);
    const counts = results[preamble.length]?.rows[0]?.counts as number[];
    for (const [index, { onApplied, template, rows }] of writes.entries()) {
      onApplied(template, rows, counts[index] as number);
    }
  }
}
