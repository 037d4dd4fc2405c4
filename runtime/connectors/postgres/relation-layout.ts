import type { PostgresDefinition, PostgresSchema, TablePlan } from "./catalog/plan.ts";
import { KIND, type TableOrPartition } from "./catalog/tables.ts";
import { parserOf } from "./values/parsers.ts";
import type { Relation } from "./wire/pgoutput.ts";
import type { TupleLayout } from "./wire/tuples.ts";

/**
 * Why the log's rows cannot be applied to the table, if they cannot. The catalog may show no trace of a change that was
 * undone again, but the log's description still does.
 */
export function findLayoutConflict(
  plan: TablePlan,
  relation: Relation,
  partition: Relation | undefined,
  xid: number,
): string | undefined {
  const { entry, schema } = plan;
  const hasOthers = relation.columns.some(
    ({ name }) => !entry.columns.some((column) => column.name === name),
  );

  if (!logsAllOf(schema, relation) || (schema.definition.readsAll && hasOthers)) {
    return "the log has other columns for it";
  }
  if (!keepsOrder(plan, relation)) {
    return "the log has its columns in another order";
  }

  const member = entry.members.find(({ oid }) => oid === partition?.oid);
  if (partition !== undefined && member === undefined) {
    return "the log has rows of a partition that it no longer has";
  }
  if (member !== undefined && mayBeBornIn(member, xid)) {
    return "a partition got rows in the transaction that created it";
  }
  return logsKey(schema, entry.kind === KIND.partitioned ? partition : relation)
    ? undefined
    : "the log has another replica identity for it";
}

/** Columns never move, so a name that the log has in another place belonged to another column. */
function keepsOrder({ entry, columns }: TablePlan, relation: Relation): boolean {
  const numbers = relation.columns.map(
    ({ name }) => entry.columns.find((column) => column.name === name)?.number,
  );

  return columns.every(({ number }) => {
    const place = numbers.indexOf(number);
    return (
      place < number && numbers.every((other, at) => other === undefined || other < number === at < place)
    );
  });
}

/**
 * The transaction that creates a partition can truncate it with no trace in the catalog or the log. It may do so
 * in a subtransaction, whose id is later than `xid`. Ids wrap around at 32 bits.
 */
function mayBeBornIn({ bornAttached, attachedBy }: TableOrPartition, xid: number): boolean {
  return bornAttached && ((Number(attachedBy) - xid) | 0) >= 0;
}

/** Whether the relation has each of the schema's columns. */
export function logsAllOf({ columns, definition }: PostgresSchema, relation: Relation): boolean {
  return columns.every(({ name }, index) =>
    relation.columns.some(
      (column) => column.name === name && column.type === definition.columns[index]?.type,
    ),
  );
}

/** Whether the table or partition that wrote a row logs enough of old rows to find them. */
export function logsKey({ key, columns }: PostgresSchema, writer: Relation | undefined): boolean {
  const isLogged = (index: number): boolean | undefined =>
    writer?.columns.some(({ name, identity }) => identity && name === columns[index]?.name);
  return writer === undefined || writer.fullIdentity || (key.length > 0 && key.every(isLogged));
}

/** Where the relation's columns go in the schema's rows. A column that it does not have yet is null. */
export function layoutOf(schema: PostgresSchema, relation: Relation): TupleLayout {
  const fields = relation.columns.map(({ name }) => {
    const index = indexOf(schema, name);
    const column = schema.definition.columns[index];
    const key = schema.key.length === 0 || schema.key.includes(index);
    return column && { index, key, parse: parserOf(column.format) };
  });

  const blank = schema.columns.map((_, index) =>
    fields.some((field) => field?.index === index) ? undefined : null,
  );
  return { blank, fields };
}

/** What the schema's definition holds for a column, if it has one of that name. */
export function definitionOf(
  schema: PostgresSchema,
  name: string,
): PostgresDefinition["columns"][number] | undefined {
  return schema.definition.columns[indexOf(schema, name)];
}

function indexOf({ columns }: PostgresSchema, name: string): number {
  return columns.findIndex((column) => column.name === name);
}
