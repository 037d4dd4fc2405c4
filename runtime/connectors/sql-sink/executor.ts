import { setImmediate as nextTurn } from "node:timers/promises";
import { failurePoint } from "../../connector.ts";
import { newestKeyAfter } from "./row-count.ts";
import { AFTER_REFUSAL, type EncodedRow, keyText, type MatchedRow } from "./row-encoder.ts";
import type { TableSession } from "./session.ts";
import type { StagingTable } from "./staging-table.ts";
import { type BulkStatement, batchesOf, sizeOf, statementsOf } from "./statement-batch.ts";
import { adviceOnDeletes, bypassStatements, type WriteStrategy } from "./strategy.ts";
import { REBUILD, type WrittenRows } from "./table.ts";
import type { BulkLoader, Cell, SentLoad, Statement, StatementResult, StatementTemplate } from "./target.ts";
import { hasUnreadableTriggers } from "./triggers.ts";

const SAVE = "SAVEPOINT livejoin";
const RELEASE = "RELEASE SAVEPOINT livejoin";
const UNDO = "ROLLBACK TO SAVEPOINT livejoin";
/** For the verbs that change a table: the rows that it gains for each row of the statement. */
const ADDED_ROWS: Partial<Record<StatementTemplate["verb"], number>> = { insert: 1, update: 0, delete: -1 };

/**
 * Sends one table's statements within a transaction, and checks that each update and delete matched all its rows.
 *
 * A server that refuses a bulk statement does not say for which row. On the slow path the executor finds out, by
 * bisecting the statement under savepoints. That path loads nothing, so a refused load is explained in the same way.
 */
export class StatementExecutor implements WrittenRows {
  addedRows = 0;
  newestKey: WrittenRows["newestKey"];
  readonly #session: TableSession;
  readonly #strategy: WriteStrategy;
  readonly #isSlowPath: boolean;
  readonly #triggerTargets: readonly WriteStrategy[];

  /** `group` has the strategies of all the tables that share the transaction. */
  constructor(strategy: WriteStrategy, group: readonly WriteStrategy[], isSlowPath: boolean) {
    this.#session = strategy.table.session;
    this.#strategy = strategy;
    this.#isSlowPath = isSlowPath;
    this.newestKey = strategy.table.receipt?.newestKey;
    this.#triggerTargets = group.filter(({ table }) => strategy.triggerTargets.includes(table));
  }

  /**
   * Runs the rows' statements in batches, and returns the rows that lookups matched. Each batch is encoded while the
   * server works on the one before. With `staging`, the writes go there, to be applied later. With `keepsOrder`, rows
   * are written in the order given.
   */
  async execute(
    rows: Iterable<EncodedRow>,
    { staging, keepsOrder = false }: { staging?: StagingTable; keepsOrder?: boolean } = {},
  ): Promise<MatchedRow[]> {
    const { context, encoder } = this.#strategy.table;
    const matched: MatchedRow[] = [];
    let sending: Promise<void> = Promise.resolve();

    try {
      for (const batch of batchesOf(rows, this.#session.target.batchSize, this.#loadTest())) {
        const bulks = statementsOf(batch, keepsOrder);
        for (const bulk of context.input === "table" ? bulks : []) {
          this.newestKey = newestKeyAfter(this.newestKey, bulk, encoder.key);
        }

        if (batch.isLoad) {
          sending = (await this.#load(bulks[0] as BulkStatement, batch.size, sending)).stored;
        } else {
          await sending;
          sending = staging
            ? staging.add(this.#session, bulks, batch.size, this.#count.bind(this))
            : this.#send(bulks, batch.size, matched);
        }
        // The driver needs a turn of the event loop to put the batch on the wire.
        await Promise.race([sending, nextTurn()]);
      }
    } finally {
      await sending;
    }
    return matched;
  }

  /**
   * Tells the templates whose rows may be loaded. None may if a trigger would fire, since a load may run triggers in
   * another order than an INSERT does.
   */
  #loadTest(): ((template: StatementTemplate) => boolean) | undefined {
    const { loader, bypass } = this.#session.target;
    const { table, bypassed, isStaged } = this.#strategy;
    const isSilenced = bypass.skipsTriggers && bypassed.includes("insert");
    const hasTriggers = table.metadata.triggers.some(({ firesOn }) => !isSilenced || firesOn !== "origin");
    if (loader === undefined || this.#isSlowPath || isStaged || hasTriggers) {
      return undefined;
    }

    const answers = new Map<StatementTemplate, boolean>();
    const test = ({ verb, columns }: StatementTemplate): boolean =>
      verb === "insert" && loader.canLoad(table.metadata, columns);
    return (template) => answers.getOrInsertComputed(template, test);
  }

  /** Encodes a load while the server works on `previous`, and then sends it. */
  async #load({ template, rows }: BulkStatement, size: number, previous: Promise<void>): Promise<SentLoad> {
    const session = this.#session;
    const cells = rows.map((row) => row.cells);
    const send = (session.target.loader as BulkLoader).prepare(template.columns, cells);

    await previous;
    await session.run(bypassStatements(this.#strategy, "insert"));
    const { stored } = await session.watch(send, size);
    this.addedRows += rows.length;
    return { stored: session.watch(() => stored, size).then(() => failurePoint("mid-delivery")) };
  }

  async #send(bulks: readonly BulkStatement[], size: number, matched: MatchedRow[]): Promise<void> {
    const undos: (() => Promise<void>)[] = [];
    for (const target of this.#triggerTargets) {
      const written = bulks.flatMap(({ template, rows }) => (template.verb in ADDED_ROWS ? rows : []));
      undos.push(await new StatementExecutor(target, [], false).#saveRows(written));
    }

    matched.push(...(await (this.#isSlowPath ? this.#sendEach(bulks) : this.#sendTogether(bulks, size))));
    for (const undo of undos) {
      await undo();
    }
    failurePoint("mid-delivery");
  }

  /**
   * Reads this table's rows that have the keys of `written`, and returns a function that puts them back as they were.
   *
   * Another copied table may have triggers that maintain those rows, as for a table of search texts. The source's triggers
   * have done the same, and the job delivers what they wrote. So the work of the target's triggers must be undone.
   */
  async #saveRows(written: readonly EncodedRow[]): Promise<() => Promise<void>> {
    const { encoder, metadata } = this.#strategy.table;
    const columns = metadata.columns.filter(({ isGenerated }) => !isGenerated);
    const reads = written.map(({ row }) => encoder.locate("read", row, columns));
    const distinct = [...new Map(reads.map((read) => [keyText(read), read])).values()];
    const saved = await this.execute(distinct);

    return async () => {
      const present = await this.execute(distinct.map(({ row }) => encoder.locate("read", row, [])));
      await this.execute(present.map(({ encoded }) => encoder.locate("delete", encoded.row)));
      await this.execute(saved.map((matched) => encoder.restore(matched)));
    };
  }

  async #sendTogether(bulks: readonly BulkStatement[], size: number): Promise<MatchedRow[]> {
    const statements = bulks.flatMap((bulk) => [
      ...bypassStatements(this.#strategy, bulk.template.verb),
      this.#statementOf(bulk),
    ]);
    const results = await this.#session.run(statements, size);
    const stride = statements.length / bulks.length;
    return bulks.flatMap((bulk, index) =>
      this.#readResult(bulk, results[(index + 1) * stride - 1] as StatementResult),
    );
  }

  async #sendEach(bulks: readonly BulkStatement[]): Promise<MatchedRow[]> {
    const matched: MatchedRow[] = [];
    for (const bulk of bulks) {
      matched.push(...(await this.#sendOrBisect(bulk)));
    }
    return matched;
  }

  async #sendOrBisect(bulk: BulkStatement): Promise<MatchedRow[]> {
    const { template, rows } = bulk;
    const size = rows.reduce((sum, row) => sum + sizeOf(row), 0);
    const preamble = bypassStatements(this.#strategy, template.verb);
    const outcome = await this.#underSavepoint(this.#statementOf(bulk), size, preamble);

    if ("result" in outcome) {
      return this.#readResult(bulk, outcome.result);
    }
    if (rows.length === 1) {
      throw await this.#explain(rows[0] as EncodedRow, outcome.error);
    }

    const middle = rows.length >> 1;
    return await this.#sendEach(
      [rows.slice(0, middle), rows.slice(middle)].map((half) => ({ template, rows: half })),
    );
  }

  /** If the server refuses the statement, this rolls it back and returns the error. */
  async #underSavepoint(
    statement: Statement,
    size: number,
    preamble: readonly string[] = [],
  ): Promise<{ result: StatementResult } | { error: unknown }> {
    await this.#session.run([...preamble, SAVE]);
    try {
      const [result] = await this.#session.run([statement, RELEASE], size);
      return { result: result as StatementResult };
    } catch (error) {
      if (!this.#session.isRefusal(error)) {
        throw error;
      }
      await this.#session.run([UNDO, RELEASE]);
      return { error };
    }
  }

  #statementOf({ template, rows }: BulkStatement): Statement {
    const cells = rows.map((row) => row.cells);
    return this.#session.target.statementOf(template, cells);
  }

  #readResult({ template, rows }: BulkStatement, result: StatementResult): MatchedRow[] {
    if (template.verb in ADDED_ROWS) {
      this.#count(template, rows.length, result.count);
      return [];
    }
    return result.rows.map((found) => ({
      encoded: rows[Number(found.place) - 1] as EncodedRow,
      cells: (template.reads ?? []).map((_, index) => found[`stored${index}`] as Cell),
    }));
  }

  #count({ verb }: StatementTemplate, expected: number, count: number): void {
    if (verb !== "insert" && count !== expected) {
      throw this.#session.failure(
        "fatal",
        `${expected} of the job's rows were to be ${verb}d, and the table had ${count}. Something ` +
          `else has changed it, or it was restored from an old backup. The table was left as it is. ` +
          `${this.#adviceOn(verb)}${REBUILD}`,
      );
    }
    this.addedRows += expected * (ADDED_ROWS[verb] ?? 0);
  }

  /** Makes the error for a single refused row. It names the column too, if one of the row's values is the cause. */
  async #explain({ template, row, cells }: EncodedRow, error: unknown): Promise<Error> {
    const { target } = this.#session;
    const { encoder } = this.#strategy.table;

    for (const [index, column] of [...template.key, ...template.columns].entries()) {
      const cell = cells[index] ?? null;
      const outcome =
        target.castCheck && (await this.#underSavepoint(target.castCheck(column, cell), cell?.length ?? 0));
      if (outcome && "error" in outcome) {
        return encoder.valueError(row, column, this.#session.reasonOf(outcome.error));
      }
    }

    const hint = target.errorKindOf(error) === "duplicate" ? this.#duplicateHint() : "";
    const problem = `${encoder.describe(row)} was refused: ${this.#session.reasonOf(error)}.`;
    return this.#session.failure(
      "fatal",
      `${problem} ${hint}${this.#adviceOn(template.verb)}${AFTER_REFUSAL}`,
    );
  }

  #adviceOn(verb: StatementTemplate["verb"]): string {
    return verb === "delete" ? adviceOnDeletes(this.#strategy) : "";
  }

  #duplicateHint(): string {
    const collation =
      "Values that differ for the job, such as 'a' and 'A', may be equal under the column's collation: " +
      "if so, give it a binary one. ";
    const moved =
      "A unique value cannot move between rows here, since that takes a delete, which a foreign key would pass on. ";
    const hidden =
      "A trigger that writes to another of the job's tables can be allowed for only if the job's user has the TRIGGER grant. ";
    const { table, bypassed, compares } = this.#strategy;
    return (
      collation +
      (table.metadata.cascades && !bypassed.includes("delete") ? moved : "") +
      (compares && hasUnreadableTriggers(table.metadata) ? hidden : "")
    );
  }
}
