import type { CapturedTable, Values } from "../database/reader.ts";
import type { TablePlan } from "./catalog/plan.ts";
import { KIND } from "./catalog/tables.ts";
import type { Mirror, Reasons } from "./mirror.ts";
import { parserOf } from "./values/parsers.ts";
import type { Lsn } from "./wire/lsn.ts";
import { malformed } from "./wire/message-reader.ts";
import type { Relation, RowMessage } from "./wire/pgoutput.ts";
import { type Layout, readAfter, readBefore } from "./wire/tuples.ts";

/** A stored table that a relation's rows go to. */
export interface Route {
  readonly table: CapturedTable;
  readonly layout: Layout;
}

/**
 * Finds the stored tables for the log's relations.
 *
 * The server describes a relation again after anything that touched its definition, before its next row.
 * That is when the catalog is reviewed, so that no row is applied to a table that has drifted.
 */
export class Router {
  readonly #mirror: Mirror;
  readonly #relations = new Map<number, Relation>();
  readonly #routes = new Map<number, readonly Route[]>();
  /** Relations described since their last row. */
  readonly #unreviewed = new Set<number>();
  #latest: Relation | undefined;

  constructor(mirror: Mirror) {
    this.#mirror = mirror;
  }

  /** Takes in a description from the log. */
  describe(relation: Relation): void {
    this.#relations.set(relation.oid, relation);
    this.#routes.delete(relation.oid);
    this.#unreviewed.add(relation.oid);
    this.#latest = relation;
  }

  /** The routes of a relation, if `resolve` has found them and nothing has changed since. */
  routesOf(oid: number): readonly Route[] | undefined {
    return this.#routes.get(oid);
  }

  /** Forgets all routes, because tables got new snapshots or the log has passed one. */
  forget(): void {
    this.#routes.clear();
  }

  /** Whether the relation is one of the job's, and was described since its last row. */
  needsReview(oid: number): boolean {
    return this.#unreviewed.has(oid) && this.#copiesOf(oid, Number.POSITIVE_INFINITY).length > 0;
  }

  /** Finds the routes for a change in the transaction that commits at `commitLsn`, repairing what does not fit. */
  async resolve(oid: number, commitLsn: Lsn, change: "row" | "truncate"): Promise<readonly Route[]> {
    const relation = this.#relations.get(oid);
    if (relation === undefined) {
      throw malformed("a change to a table that was not described");
    }

    // A partition's row is sent under its root's name, just after descriptions of the root and the partition.
    const partition = change === "row" && this.#latest !== relation ? this.#latest : undefined;
    this.#latest = undefined;
    this.#unreviewed.delete(oid);

    const suspects: Reasons = new Map();
    for (const { plan } of this.#copiesOf(oid, commitLsn)) {
      const misfit = findMisfit(plan, relation, partition);
      if (misfit !== undefined) {
        suspects.set(plan.id, misfit);
      }
    }
    if (suspects.size > 0) {
      await this.#mirror.review(suspects);
      this.forget();
    }

    const routes = this.#copiesOf(oid, commitLsn).map(({ plan, table }) => ({
      table,
      layout: layoutOf(plan, relation),
    }));
    this.#routes.set(oid, routes);
    return routes;
  }

  /** The stored tables of a relation whose snapshots lack the commit at `commitLsn`. */
  #copiesOf(oid: number, commitLsn: Lsn): { plan: TablePlan; table: CapturedTable }[] {
    return [...this.#mirror.copies].flatMap(([id, { table, since }]) => {
      const plan = this.#mirror.plans.get(id);
      return plan && table.schema.definition.oid === oid && since <= commitLsn ? [{ plan, table }] : [];
    });
  }
}

/** Writes a changed row to one table. */
export function applyRow(message: RowMessage, { table, layout }: Route): void {
  const before = readBefore(message, layout);

  if (message.kind === "insert") {
    table.insert(readAfter(message, layout));
  } else if (message.kind === "update") {
    table.update(before, fillUnchanged(readAfter(message, layout), before));
  } else if (before === null) {
    throw malformed("a delete has no old row");
  } else {
    table.delete(before);
  }
}

/** A large value that an update left alone is missing from the new row, even where the old row has it. */
function fillUnchanged(after: Values, before: Values | null): Values {
  if (before !== null) {
    for (let index = after.indexOf(undefined); index !== -1; index = after.indexOf(undefined, index + 1)) {
      after[index] = before[index];
    }
  }
  return after;
}

/** The catalog may show no trace of a change that was undone again. The log still does. */
function findMisfit(
  { entry, schema }: TablePlan,
  relation: Relation,
  partition?: Relation,
): string | undefined {
  const { columns, readsAll } = schema.definition;
  const logged = schema.columns.map(({ name }) => relation.columns.find((column) => column.name === name));
  const hasOthers = relation.columns.some(
    ({ name }) => !entry.columns.some((column) => column.name === name),
  );

  if (logged.some((column, index) => column?.type !== columns[index]?.type) || (readsAll && hasOthers)) {
    return "the log has other columns for it";
  }
  if (partition !== undefined && !entry.members.some(({ oid }) => oid === partition.oid)) {
    return "the log has rows of a partition that it no longer has";
  }

  const writer = entry.kind === KIND.partitioned ? partition : relation;
  const key = schema.key.map((index) => schema.columns[index]?.name);
  return writer === undefined || logsKey(writer, key)
    ? undefined
    : "the log has another replica identity for it";
}

function logsKey({ fullIdentity, columns }: Relation, key: readonly (string | undefined)[]): boolean {
  const identity = columns.filter((column) => column.identity).map(({ name }) => name);
  return (
    fullIdentity || (key.length > 0 && key.every((name) => name !== undefined && identity.includes(name)))
  );
}

function layoutOf({ schema }: TablePlan, relation: Relation): Layout {
  const fields = relation.columns.map(({ name }) => {
    const index = schema.columns.findIndex((column) => column.name === name);
    const column = schema.definition.columns[index];
    return (
      column && {
        index,
        key: schema.key.length === 0 || schema.key.includes(index),
        parse: parserOf(column.format),
      }
    );
  });
  return { width: schema.columns.length, fields };
}
