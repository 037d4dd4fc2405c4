import { JobError, messageOf } from "../../connector.ts";
import { explainGap } from "../cdc/gap.ts";
import type { Values } from "../cdc/reader.ts";
import { type Ambiguity, ambiguityOf, unknownColumns } from "./ambiguity.ts";
import type { PostgresConnection } from "./connection.ts";
import { SQL_STATE, sqlState } from "./errors.ts";
import { quoteName, quoteTable, quoteText } from "./quoting.ts";
import { RelationCache, type RelationTarget } from "./relations.ts";
import { copyRows } from "./snapshot.ts";
import type { PostgresTables } from "./tables.ts";
import { parserOf } from "./values/parsers.ts";
import { untilVisible } from "./visibility.ts";
import type { Begin, RowMessage } from "./wire/pgoutput.ts";
import { type DecodedChange, readChange } from "./wire/tuples.ts";

const AS_TEXT = parserOf({ form: "text", delimiters: [] });

/** Decodes the log's changes and writes them to the tables. Only a change that has to wait costs a promise. */
export class ChangeApplier {
  readonly relations: RelationCache;
  readonly #tables: PostgresTables;

  constructor(tables: PostgresTables) {
    this.relations = new RelationCache(tables);
    this.#tables = tables;
  }

  /** Applies a changed row to each target of its relation, and then repairs those that it did not fit. */
  row(message: RowMessage, begin: Begin): Promise<void> | undefined {
    const targets = this.relations.targetsOf(message.oid);
    if (targets === undefined) {
      return this.#resolveAndApply(message, begin);
    }

    // Resolving an ambiguity may replace tables, so none is written until the change is clear for all.
    const changes: DecodedChange[] = [];
    for (const target of targets) {
      const change = readChange(message, target.layout);
      if (ambiguityOf(change, target, begin.xid) !== undefined) {
        return this.#resolveAndApply(message, begin);
      }
      changes.push(change);
    }

    for (let index = 0; index < targets.length; index++) {
      this.#write(changes[index] as DecodedChange, targets[index] as RelationTarget);
    }
    return this.#tables.needsSnapshot ? this.#tables.review() : undefined;
  }

  /** Empties each target of these relations. */
  async truncate(oids: readonly number[], begin: Begin): Promise<void> {
    for (const oid of oids) {
      for (const { table } of await this.relations.resolve(oid, begin, "truncate")) {
        await this.#tables.truncate(table);
      }
    }
  }

  /** The slow path, for a relation whose targets are not known yet and for an ambiguous change. */
  async #resolveAndApply(message: RowMessage, begin: Begin): Promise<void> {
    const tables = this.#tables;
    const ambiguityFor = (target: RelationTarget): Ambiguity | undefined =>
      ambiguityOf(readChange(message, target.layout), target, begin.xid);
    const review = async (): Promise<RelationTarget[]> => {
      await tables.review();
      return await this.relations.resolve(message.oid, begin, "row");
    };

    let targets = await this.relations.resolve(message.oid, begin, "row");
    if (targets.some((target) => ambiguityFor(target) === "label")) {
      targets = await review();
    }

    // Only a new snapshot resolves these.
    for (const target of targets) {
      const ambiguity = ambiguityFor(target);
      if (ambiguity === "label") {
        tables.invalidate(target.table, "the log has an enum label that has been renamed since", true);
      } else if (ambiguity === "value" && target.table.phase === "overlap") {
        tables.invalidate(target.table, "a row moved while its snapshot was cut off", true);
      }
    }
    if (tables.needsSnapshot) {
      targets = await review();
    }

    for (const target of targets) {
      await this.#completeAndWrite(message, target, begin.xid);
    }
    if (tables.needsSnapshot) {
      await tables.review();
    }
  }

  /**
   * Asks the server for the large values that the change leaves out and the stored row lacks. They may be newer than
   * the change, or the row may since have been deleted or given another key. If so, the log holds that change too.
   */
  async #completeAndWrite(message: RowMessage, target: RelationTarget, xid: number): Promise<void> {
    const change = readChange(message, target.layout);

    if (change.after !== null && ambiguityOf(change, target, xid) === "value") {
      if (target.table.previousCopy !== undefined) {
        // The table may no longer have the columns to ask for.
        return this.#tables.abandon(target.table);
      }

      const columns = unknownColumns(change, target);
      const { connection } = this.#tables.source;

      let found = await selectRow(connection, message, target, columns);
      if (found === undefined) {
        await untilVisible(connection, xid);
        found = await selectRow(connection, message, target, columns);
      }
      for (const [place, index] of columns.entries()) {
        change.after[index] = found?.[place] ?? null;
      }
    }
    this.#write(change, target);
  }

  #write({ kind, before, after }: DecodedChange, { table }: RelationTarget): void {
    try {
      this.#tables.write(table, kind === "insert" ? undefined : before, after ?? undefined);
    } catch (error) {
      this.#tables.invalidate(table, explainGap(error));
    }
  }
}

/** Reads some columns of the row that a change leaves, as that row is now. */
async function selectRow(
  connection: PostgresConnection,
  message: RowMessage,
  { layout, plan }: RelationTarget,
  columns: readonly number[],
): Promise<Values | undefined> {
  // The key is decoded again, as the server's text.
  const fields = layout.fields.map((field) => field && { ...field, parse: AS_TEXT });
  const { after } = readChange(message, { ...layout, fields });
  const { key, columns: stored } = plan.schema;
  const conditions = key.map(
    (index) => `${quoteName(stored[index]?.name ?? "")} = ${quoteText(String(after?.[index]))}`,
  );

  try {
    const batches = await Array.fromAsync(copyRows(connection, plan, columns, conditions.join(" AND ")));
    return batches[0]?.[0];
  } catch (cause) {
    const state = sqlState(cause);
    if (state === SQL_STATE.undefinedTable || state === SQL_STATE.undefinedColumn) {
      // The next start sees what happened to the table.
      throw new JobError("transient", `${quoteTable(plan.entry)} was altered. ${messageOf(cause)}`, {
        cause,
      });
    }
    throw cause;
  }
}
