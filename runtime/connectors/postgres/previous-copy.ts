/**
 * While a table is under repair, its previous copy goes on taking the log's rows, whose columns may change at each
 * ALTER TABLE. This file finds the schema that the copy needs for the rows of one relation message.
 */

import type { PreviousCopy } from "../cdc/reader.ts";
import { keyNames, narrowSchema } from "../cdc/table-schema.ts";
import type { PostgresDefinition, PostgresSchema, TablePlan } from "./catalog/plan.ts";
import { type ColumnEntry, GENERATED } from "./catalog/tables.ts";
import { definitionOf, logsAllOf } from "./relation-layout.ts";
import type { Relation } from "./wire/pgoutput.ts";

/** The schema that the previous copy needs, which may be the one it has. Undefined if none can take the rows. */
export function previousSchemaFor(
  { rows: { schema }, readColumns }: PreviousCopy<PostgresDefinition>,
  plan: TablePlan,
  relation: Relation,
): PostgresSchema | undefined {
  if (readColumns !== undefined) {
    return narrowSchemaFor(schema, plan.schema, relation, readColumns);
  }

  // The copy keeps its old columns until the log's rows have the new ones.
  if (holdsAll(schema, relation.columns) && logsAllOf(schema, relation)) {
    return schema;
  }
  return holdsAll(plan.schema, relation.columns) ? plan.schema : undefined;
}

/**
 * The relation with the present names of columns that were renamed and then renamed back.
 *
 * Such a column has the same name and number in the previous copy and in the catalog, so it has existed all along.
 * Columns never move, so if all others are in their places, it is the column that the log has in its place.
 */
export function withPresentNames(
  relation: Relation,
  previous: PostgresSchema,
  { entry }: TablePlan,
): Relation {
  const present = entry.columns.filter(
    ({ name, generated }) =>
      generated === GENERATED.never || relation.columns.some((column) => column.name === name),
  );
  if (present.length !== relation.columns.length) {
    return relation;
  }

  const columns = relation.columns.map((column, place) => {
    const { name, number, type } = present[place] as ColumnEntry;
    const isRenamed = definitionOf(previous, name)?.number === number && column.type === type;
    return isRenamed && !entry.columns.some((other) => other.name === column.name)
      ? { ...column, name }
      : column;
  });
  return columns.every(({ name }, place) => name === present[place]?.name)
    ? { ...relation, columns }
    : relation;
}

/** A schema of only the key and the columns that the job reads, so that the others may change freely. */
function narrowSchemaFor(
  previous: PostgresSchema,
  latest: PostgresSchema,
  relation: Relation,
  read: ReadonlySet<string>,
): PostgresSchema | undefined {
  const key = keyNames(previous);
  const needed = relation.columns.filter(({ name }) => read.has(name) || key.includes(name));
  const names = new Set(needed.map(({ name }) => name));

  // If these rows lack a column that the table had before them and has again now, its values are unknown, not null.
  const isMissing = (name: string): boolean => read.has(name) && !names.has(name);
  if (previous.columns.some(({ name }) => isMissing(name) && definitionOf(latest, name) !== undefined)) {
    return undefined;
  }

  const wide = [previous, latest].find((schema) => holdsAll(schema, needed));
  return wide && narrowSchema(wide, names);
}

function holdsAll(schema: PostgresSchema, columns: Relation["columns"]): boolean {
  return columns.every(({ name, type }) => definitionOf(schema, name)?.type === type);
}
