// Decides which statement each change becomes.
//
// A new row is always an INSERT, never an upsert. So if the table takes two of the job's keys for equal, the second row
// fails instead of overwriting the first. A changed row is an UPDATE, which keeps the columns that the job does not write.

import { type EpochOutput, type Row, type RowChange, sameValue } from "../../connector.ts";
import { changesIn, consolidate, eventGroupsOf, reportWritten } from "./consolidation.ts";
import { StatementExecutor } from "./executor.ts";
import { type EncodedRow, keyText, type MatchedRow, type RowEncoder, valueIn } from "./row-encoder.ts";
import type { StagingTable } from "./staging-table.ts";
import { batchesOf } from "./statement-batch.ts";
import type { WriteStrategy } from "./strategy.ts";
import type { SinkTable, WrittenRows } from "./table.ts";
import { servesKey, type TargetColumn } from "./target.ts";
import { hasUnreadableTriggers, LET_FIRE } from "./triggers.ts";

/** An update whose `before` is undefined is an upsert of a stream's event, where only the old row's key is known. */
type ChangeToWrite = RowChange | { readonly op: "u"; readonly before: undefined; readonly after: unknown };

/**
 * Writes one table's epochs inside an open transaction.
 *
 * Servers check unique indexes row by row, so no order of updates lets two rows swap a value. On the slow path the
 * writer therefore deletes the rows whose unique values change, and then inserts them again, with what they held in
 * the columns that the job does not write.
 */
export class TableWriter {
  readonly strategy: WriteStrategy;
  readonly table: SinkTable;
  /**
   * Whether the server checks only its deletes, and the slow path keeps it from putting them off. The transaction must
   * then finish the tables that reference it before it is written.
   */
  readonly deletesEarly: boolean;
  readonly #encoder: RowEncoder;
  readonly #executor: StatementExecutor;
  /** A row in which one of these changes is deleted and inserted again. */
  readonly #reinsertedFor: readonly TargetColumn[];
  readonly #staging: StagingTable | undefined;
  /** If the server checks only deletes, they are put off until the rows that referenced theirs have been updated. */
  readonly #deletesLast: boolean;
  /** The changes that `finish` has yet to see. */
  #unfinished: Iterable<RowChange> = [];

  /** `isSlowPath` is set once the server has refused this table's rows in an earlier attempt at the transaction. */
  constructor(
    strategy: WriteStrategy,
    group: readonly WriteStrategy[],
    staging: StagingTable,
    isSlowPath: boolean,
  ) {
    const { table, bypassed } = strategy;
    const { encoder, metadata } = table;
    const checksDeletes = !bypassed.includes("delete");
    const checksOnlyDeletes = checksDeletes && bypassed.length > 0;
    const identities = metadata.columns.filter((column) => column.autoIncrement === "always");
    const unique = isSlowPath && !(metadata.cascades && checksDeletes) ? uniqueColumns(table) : [];

    this.strategy = strategy;
    this.table = table;
    this.deletesEarly = isSlowPath && checksOnlyDeletes;
    this.#encoder = encoder;
    this.#executor = new StatementExecutor(strategy, group, isSlowPath);
    this.#reinsertedFor = [...identities, ...unique].filter((column) => !encoder.key.includes(column));
    this.#staging = strategy.isStaged ? staging : undefined;
    this.#deletesLast = !isSlowPath && checksOnlyDeletes;
  }

  get written(): WrittenRows {
    return this.#executor;
  }

  /** Applies a table's changes in one step. A stream's events are appended, or upserted if the sink has a key. */
  async write(epochs: readonly EpochOutput[]): Promise<void> {
    const { context, key } = this.table;
    if (context.input === "stream") {
      return await (key.length === 0 ? this.#append(epochs) : this.#upsert(epochs));
    }

    this.#unfinished = consolidate(epochs, key, context.schema);
    await this.#apply(this.#unfinished, this.#deletesLast);
  }

  /**
   * Runs the deletes that were put off, and corrects what triggers have altered. It is called once all tables have been
   * written and the staged rows have been applied.
   */
  async finish(): Promise<void> {
    const changes = this.#unfinished;
    this.#unfinished = [];

    if (this.#deletesLast) {
      const deletes = Iterator.from(changes).filter(({ op }) => op === "d");
      await this.#executor.execute(deletes.map(({ before }) => this.#encoder.locate("delete", before)));
    }
    if (this.strategy.rewritesInserts) {
      const isInserted = (change: ChangeToWrite): boolean => change.op === "c" || this.#isReinserted(change);
      await this.#executor.execute(this.#rewritesOf(changes, isInserted));
    }
    if (this.strategy.compares) {
      await this.#correct(this.#rewritesOf(changes, ({ op }) => op !== "d"));
    }
  }

  async #append(epochs: readonly EpochOutput[]): Promise<void> {
    const inserts = changesIn(epochs).map(({ after }) => this.#encoder.insert(after));
    await this.#executor.execute(inserts, { keepsOrder: true });
  }

  /** Looks up which keys the table has, and then updates or inserts the latest event of each key. */
  async #upsert(epochs: readonly EpochOutput[]): Promise<void> {
    let written = 0;
    for (const events of eventGroupsOf(epochs)) {
      const lookups = events.map(({ after }) => this.#encoder.locate("find", after));
      const latest = new Map(lookups.map((lookup) => [keyText(lookup), lookup]));
      const found = new Set((await this.#executor.execute(latest.values())).map(({ encoded }) => encoded));

      const changes = [...latest.values()].map(
        (lookup): ChangeToWrite =>
          found.has(lookup)
            ? { op: "u", before: undefined, after: lookup.row }
            : { op: "c", before: null, after: lookup.row },
      );
      await this.#apply(changes, false);
      written += changes.length;
    }
    reportWritten(epochs, written);
  }

  async #apply(changes: Iterable<ChangeToWrite>, skipsDeletes: boolean): Promise<void> {
    const stored = this.#reinsertedFor.length > 0 ? await this.#executor.execute(this.#readsOf(changes)) : [];
    const kept = new Map(stored.map((matched) => [keyText(matched.encoded), matched]));
    await this.#executor.execute(this.#writesOf(changes, kept, skipsDeletes), { staging: this.#staging });
  }

  /** For the rows that will be deleted and inserted again, reads the columns that an update would have kept. */
  *#readsOf(changes: Iterable<ChangeToWrite>): Generator<EncodedRow> {
    for (const change of Iterator.from(changes).filter((one) => this.#isReinserted(one))) {
      const columns = this.#encoder.untouched(change.before as Row | undefined, change.after as Row);
      if (columns.length > 0) {
        yield this.#encoder.locate("read", change.after, columns);
      }
    }
  }

  *#writesOf(
    changes: Iterable<ChangeToWrite>,
    kept: ReadonlyMap<string, MatchedRow>,
    skipsDeletes: boolean,
  ): Generator<EncodedRow> {
    for (const change of this.#reinsertedFor.length > 0 ? changes : []) {
      if (this.#isReinserted(change)) {
        yield this.#encoder.locate("delete", change.after);
      }
    }

    for (const change of changes) {
      const encoded = change.op === "d" && skipsDeletes ? undefined : this.#encode(change, kept);
      if (encoded !== undefined) {
        yield encoded;
      }
    }
  }

  #encode(change: ChangeToWrite, kept: ReadonlyMap<string, MatchedRow>): EncodedRow | undefined {
    const encoder = this.#encoder;
    if (change.op !== "u") {
      return change.op === "d" ? encoder.locate("delete", change.before) : encoder.insert(change.after);
    }
    if (!this.#isReinserted(change)) {
      return encoder.update(change.before as Row | undefined, change.after);
    }

    const insert = encoder.insert(change.after);
    const stored = kept.get(keyText(encoder.locate("find", change.after)));
    return stored === undefined ? insert : encoder.restore(stored, insert);
  }

  /** Updates that set the job's values again, in case a trigger has altered them. */
  *#rewritesOf(
    changes: Iterable<ChangeToWrite>,
    isWanted: (change: ChangeToWrite) => boolean,
  ): Generator<EncodedRow> {
    for (const { after } of Iterator.from(changes).filter(isWanted)) {
      const update = this.#encoder.update(after as Row, after);
      if (update !== undefined) {
        yield update;
      }
    }
  }

  /** Runs the updates whose values differ from the table's. If one still differs, a trigger alters every write of it. */
  async #correct(updates: Iterable<EncodedRow>): Promise<void> {
    const { session, metadata } = this.table;
    const differing = async (some: readonly EncodedRow[]): Promise<EncodedRow[]> => {
      const matched = await this.#executor.execute(some.map((update) => this.#encoder.compare(update)));
      const rows = new Set(matched.map(({ encoded }) => encoded.row));
      return some.filter(({ row }) => rows.has(row));
    };

    for (const batch of batchesOf(updates, session.target.batchSize)) {
      const altered = await differing(batch.rows);
      await this.#executor.execute(altered);
      const [stillAltered] = await differing(altered);
      if (stillAltered !== undefined) {
        const hint = hasUnreadableTriggers(metadata) ? "With the TRIGGER grant, the job names it. " : "";
        throw session.failure(
          "fatal",
          `a trigger alters ${this.#encoder.describe(stillAltered.row)} whenever it is written, so the copy would ` +
            `differ from its source. ${hint}Nothing of this delivery was written. ${LET_FIRE}`,
        );
      }
    }
  }

  #isReinserted({ op, before, after }: ChangeToWrite): boolean {
    const differs = (column: TargetColumn): boolean =>
      !sameValue(valueIn((before ?? {}) as Row, column), valueIn(after as Row, column));
    return op === "u" && this.#reinsertedFor.some(differs);
  }
}

/** The columns on which a unique index other than the key's may depend. With an expression, that may be any column. */
function uniqueColumns({ metadata, encoder }: SinkTable): readonly TargetColumn[] {
  const others = metadata.uniqueIndexes.filter((index) => !servesKey(index, encoder.key));
  const named = metadata.columns.filter(({ name }) => others.some((index) => index.columns.includes(name)));
  const isIndirect = others.some((index) => !index.isPlain) || named.some((column) => column.isGenerated);
  return isIndirect ? metadata.columns : named;
}
