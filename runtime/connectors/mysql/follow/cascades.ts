/**
 * Carries out on the stored rows the foreign-key actions that InnoDB leaves out of the binlog.
 *
 * A row that an action changes may be a parent itself. That row is known only if the job reads its table too. So when
 * an action passes through any other table, the tables below it need a snapshot.
 */

import { toKey } from "../../../connector.ts";
import { explainGap, LogGap } from "../../cdc/gap.ts";
import type { Values } from "../../cdc/reader.ts";
import { isFollowing } from "../../cdc/table-state.ts";
import { type Cascade, isSameColumn, type ReferentialAction } from "../catalog/definition.ts";
import { formatName, isSameTable, type MySqlTableName } from "../catalog/names.ts";
import { References } from "./references.ts";
import type { CascadeLink, MySqlTable, MySqlTables } from "./tables.ts";

/** A parent's referenced columns before and after a change. A delete has no `after`. */
export interface ParentChange {
  readonly before: Values;
  readonly after: Values | undefined;
}

/** Passes changes of parents on to the followed tables. */
export class Cascades {
  readonly #tables: MySqlTables;
  readonly #references = new WeakMap<Cascade, References>();

  constructor(tables: MySqlTables) {
    this.#tables = tables;
  }

  /** Does what the link's foreign key did when a row of its parent changed. */
  async follow(link: CascadeLink, change: ParentChange): Promise<void> {
    const { table, cascade } = link;
    const action = actionOf(cascade, change);
    if (action === null || !isFollowing(table)) {
      return;
    }

    try {
      if (this.#isSame(cascade.child, table.rows.schema)) {
        await this.#act(link, action, change);
      }
      this.#requireIntermediateRows(link, change);
    } catch (error) {
      const cause = `a change to ${formatName(cascade.parent)} may have cascaded through ${cascade.name}`;
      this.#tables.invalidate(table, `${cause}, and ${explainGap(error)}`);
    }
  }

  async #act(link: CascadeLink, action: ReferentialAction, { before, after }: ParentChange): Promise<void> {
    const { table, cascade } = link;
    const deletes = after === undefined && action === "CASCADE";
    requireKnownRows(table, { before, after });

    const references = this.#references.getOrInsertComputed(cascade, () => new References(link));

    const below = table.phase === "live" ? this.#tables.linksFrom(table.rows.schema) : [];
    for (const found of references.find(table.rows, before)) {
      // The cascade from an earlier row may already have changed this one.
      const old = table.rows.find(found);
      if (old === undefined || !references.refers(old, before) || !isFollowing(table)) {
        continue;
      }

      const row = deletes
        ? undefined
        : rewrite(table, old, references, action === "CASCADE" ? changedValues(before, after) : undefined);
      this.#tables.write(table, old, row);

      for (const next of below) {
        const project = (values: Values): Values => pick(table, values, next.cascade);
        await this.follow(next, { before: project(old), after: row && project(row) });
      }
      await this.#tables.capture.ready();
    }
  }

  /** Throws if the rows that the action changed can cascade on to the table, and no live table holds those rows. */
  #requireIntermediateRows({ table, cascade }: CascadeLink, change: ParentChange): void {
    if (!table.rows.schema.definition.cascades.some(({ parent }) => this.#isSame(parent, cascade.child))) {
      return;
    }

    const hasActed = (other: Cascade): boolean =>
      other.name === cascade.name &&
      this.#isSame(other.child, cascade.child) &&
      actionOf(other, change) !== null;
    const holders = this.#tables.named(cascade.child).filter(({ phase }) => phase === "live");

    if (!holders.some(({ rows }) => rows.schema.definition.cascades.some(hasActed))) {
      throw new LogGap(`the job does not hold the rows of ${formatName(cascade.child)}`);
    }
  }

  #isSame(first: MySqlTableName, second: MySqlTableName): boolean {
    return isSameTable(this.#tables.server, first, second);
  }
}

/** The action that a change sets off. A value that the log left out of the new row has not changed. */
export function actionOf(
  { onDelete, onUpdate }: Cascade,
  { before, after }: ParentChange,
): ReferentialAction | null {
  if (before.includes(null)) {
    return null;
  }
  if (after === undefined) {
    return onDelete;
  }

  const differs = (value: unknown, index: number): boolean =>
    value !== undefined && (before[index] === undefined || toKey(value) !== toKey(before[index]));
  return after.some(differs) ? onUpdate : null;
}

/**
 * Throws unless the stored rows show which children the change reached. Inside a snapshot's window, a parent's delete
 * can be replayed: a row that came to refer to its key later did so in a logged change, which is replayed too. An
 * update of the parent's key cannot, since it moves rows without a logged change.
 */
function requireKnownRows({ rows: { schema }, phase }: MySqlTable, { before, after }: ParentChange): void {
  if (before.includes(undefined)) {
    throw new LogGap("the parent's old values are not known");
  }
  if (schema.definition.isLatest) {
    throw new LogGap('with from: "latest" the job does not hold all rows');
  }
  if (phase === "overlap" && (after !== undefined || schema.key.length === 0)) {
    throw new LogGap("its snapshot was just beginning");
  }
}

/**
 * InnoDB passes on only the columns that changed. In the others a child keeps its own text, which may differ in case.
 */
function changedValues(before: Values, after: Values | undefined): Values | undefined {
  return after?.map((value, index) =>
    value === undefined || toKey(value) === toKey(before[index]) ? undefined : value,
  );
}

/** The row with its foreign key set to those of the parent's new values that are given, or to null. */
function rewrite(table: MySqlTable, old: Values, { slots }: References, values: Values | undefined): Values {
  if (table.rows.schema.definition.columns.some(({ isGenerated }) => isGenerated)) {
    throw new LogGap("a generated column may have changed with it");
  }

  const row = old.slice();
  for (const [index, slot] of slots.entries()) {
    const value = values === undefined ? null : values[index];
    if (value !== undefined) {
      row[slot] = value;
    }
  }
  return row;
}

/** The values of a stored row that another foreign key refers to. */
function pick({ rows }: MySqlTable, values: Values, { parent }: Cascade): Values {
  const { columns } = rows.schema;
  return parent.columns.map(({ name }) => values[columns.findIndex((own) => isSameColumn(own.name, name))]);
}
