// One delivery to the tables of a database: a transaction that locks their markers, writes their rows, and updates the
// markers.

import { type EpochOutput, failurePoint, JobError } from "../../connector.ts";
import { stepsOf } from "./consolidation.ts";
import type { TableSession } from "./session.ts";
import { StagingTable } from "./staging-table.ts";
import { adviceOnDeletes, bypassStatements, type WriteStrategy } from "./strategy.ts";
import type { SinkTable } from "./table.ts";
import { TableWriter } from "./writer.ts";

/** The epochs to write to each table. A table that has none is left out. */
type OutputByTable = ReadonlyMap<SinkTable, readonly EpochOutput[]>;

/** Ends an attempt in which the server refused a statement, so that the next can use the slow path. */
class RetryOnSlowPath extends Error {}

/**
 * Writes all the output in one transaction. If the server refuses a table's rows, it rolls back and starts again with that
 * table on the slow path, which lets unique values move between rows, and finds the row that is at fault.
 */
export async function deliver(output: OutputByTable, strategies: readonly WriteStrategy[]): Promise<void> {
  const slowTables = new Set<SinkTable>();
  for (;;) {
    try {
      return await new DeliveryTransaction(output, strategies, slowTables).run();
    } catch (error) {
      if (!(error instanceof RetryOnSlowPath)) {
        throw error;
      }
    }
  }
}

class DeliveryTransaction {
  readonly #output: OutputByTable;
  /** In the order in which the tables must be written. */
  readonly #writers: readonly TableWriter[];
  /** All tables share one connection, so any one's session serves for statements that concern several. */
  readonly #session: TableSession;
  readonly #staging = new StagingTable();
  readonly #slowTables: Set<SinkTable>;

  constructor(output: OutputByTable, strategies: readonly WriteStrategy[], slowTables: Set<SinkTable>) {
    this.#output = output;
    this.#session = (output.keys().next().value as SinkTable).session;
    this.#slowTables = slowTables;
    this.#writers = strategies
      .filter(({ table }) => output.has(table))
      .map((one) => new TableWriter(one, strategies, this.#staging, slowTables.has(one.table)));
  }

  async run(): Promise<void> {
    await this.#begin();
    await this.#clear(this.#writers.filter(({ table }) => table.isReplacing));

    for (const step of stepsOf(this.#output)) {
      await this.#write(step);
    }
    failurePoint("mid-delivery");

    await this.#commit();
  }

  async #begin(): Promise<void> {
    const statements = ["BEGIN", ...this.#writers.flatMap(({ table }) => table.lockStatements)];
    const results = (await this.#attempt(this.#writers, () => this.#session.run(statements))).slice(1);

    for (const writer of this.#writers) {
      const { table } = writer;
      await this.#attempt([writer], () => table.verify(results.splice(0, table.lockStatements.length)));
    }
  }

  /**
   * Deletes all rows of some tables. Unlike TRUNCATE, that lets readers see the old rows until the commit. Tables whose
   * foreign keys to each other are checked must be emptied in a single statement.
   */
  async #clear(writers: readonly TableWriter[]): Promise<void> {
    const { staging } = this.#session.target;
    const deletion = ({ table }: TableWriter): string => `DELETE FROM ${table.session.target.table}`;
    const together = writers.filter(
      ({ strategy }) => staging && strategy.isLinked && strategy.bypassed.length === 0,
    );

    for (const writer of writers.filter((one) => !together.includes(one))) {
      const statements = [...bypassStatements(writer.strategy, "delete"), deletion(writer)];
      await this.#attempt([writer], () => this.#session.run(statements), adviceOnDeletes(writer.strategy));
    }
    if (staging !== undefined && together[0] !== undefined) {
      const statements = [...bypassStatements(together[0].strategy), staging.combine(together.map(deletion))];
      await this.#attempt(together, () => this.#session.run(statements));
    }
  }

  /** Takes the tables from one committed result of the job to a later one. */
  async #write(step: OutputByTable): Promise<void> {
    const writers = this.#writers.filter(({ table }) => step.has(table));
    const writeEach = async (some: readonly TableWriter[]): Promise<void> => {
      for (const [index, writer] of some.entries()) {
        if (writer.deletesEarly) {
          await this.#finish(some.slice(0, index));
        }
        await this.#attempt([writer], () => writer.write(step.get(writer.table) ?? []));
      }
    };

    await writeEach(writers.filter(({ strategy }) => !strategy.followsStaged));
    const staged = writers.filter(({ strategy }) => strategy.isStaged);
    if (staged[0] !== undefined) {
      const preamble = bypassStatements(staged[0].strategy);
      await this.#attempt(staged, () => this.#staging.apply(this.#session, preamble));
    }
    await writeEach(writers.filter(({ strategy }) => strategy.followsStaged));
    await this.#finish(writers);
  }

  async #finish(writers: readonly TableWriter[]): Promise<void> {
    for (const writer of writers) {
      await this.#attempt([writer], () => writer.finish());
    }
  }

  async #commit(): Promise<void> {
    const markers = this.#writers.map(({ table, written }) =>
      table.advanceMarker(this.#output.get(table)?.at(-1) as EpochOutput, written),
    );
    // Deferred triggers run at the commit, and their writes must be checked, so the bypass is turned off first.
    const statements = [
      ...bypassStatements((this.#writers[0] as TableWriter).strategy),
      ...markers.map(({ statement }) => statement),
      "COMMIT",
    ];

    await this.#attempt(this.#writers, () => this.#session.run(statements));
    for (const { onCommit } of markers) {
      onCommit();
    }
  }

  /**
   * Runs an action that concerns the tables of `writers`. The first refusal rolls back, and moves them to the slow
   * path. Any other failure is thrown with their names, and `advice` ends the message about a second refusal.
   */
  async #attempt<T>(writers: readonly TableWriter[], action: () => Promise<T>, advice = ""): Promise<T> {
    try {
      return await action();
    } catch (error) {
      const tables = writers.map(({ table }) => table);
      if (this.#session.isRefusal(error) && !tables.every((table) => this.#slowTables.has(table))) {
        for (const table of tables) {
          this.#slowTables.add(table);
        }
        await this.#session.explained(() => this.#session.run(["ROLLBACK"]));
        throw new RetryOnSlowPath();
      }
      throw failureOf(tables, error, advice);
    }
  }
}

/**
 * If several tables are concerned, the message lists them all, and only the server's words say which one failed. Then all
 * but a refusal counts as transient, since the sink tests each table on its own when it reconnects.
 */
function failureOf(tables: readonly SinkTable[], error: unknown, advice: string): unknown {
  const { session } = tables[0] as SinkTable;
  if (session.isRefusal(error) && advice !== "") {
    return session.failure("fatal", `${session.reasonOf(error)}. ${advice.trim()}`);
  }
  if (tables.length === 1 || session.target.errorKindOf(error) === undefined) {
    return session.explain(error);
  }

  const names = tables.map((table) => table.session.address.table).join(", ");
  return new JobError(
    session.isRefusal(error) ? "fatal" : "transient",
    `${names} on ${session.address.settings.server}: ${session.reasonOf(error)}. Nothing of this delivery was written.`,
  );
}
