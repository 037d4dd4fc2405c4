/**
 * Lets a table's previous copy follow the binlog across an ALTER TABLE, so that the job loses none of its events.
 *
 * A narrow copy keeps only the columns that the job reads, and tracks their places from one statement to the next. If a
 * statement changes one of those columns, or the job reads all, the copy takes the new snapshot's definition instead.
 * That definition is right only for the rows after the last such statement.
 */

import { narrowSchema } from "../../cdc/table-schema.ts";
import { type Cascade, isSameColumn, type MySqlTableSchema } from "../catalog/definition.ts";
import { isSameTable, type MySqlTableName } from "../catalog/names.ts";
import type { Server } from "../server.ts";
import { changesLogging } from "../statements/alterations.ts";
import { projectionAfter } from "../statements/column-moves.ts";
import type { Alteration } from "../statements/effects.ts";

/** The schema with only its key, the columns that the job reads, and those by which cascades find rows. */
function narrowed(server: Server, schema: MySqlTableSchema, read: ReadonlySet<string>): MySqlTableSchema {
  const linking = schema.definition.cascades.flatMap(({ child, columns, parent }) => [
    ...(isSameTable(server, child, schema) ? columns : []),
    ...(isSameTable(server, parent, schema) ? parent.columns.map(({ name }) => name) : []),
  ]);
  const names = schema.columns
    .map(({ name }) => name)
    .filter((name) => read.has(name) || linking.some((other) => isSameColumn(other, name)));
  return narrowSchema(schema, new Set(names));
}

/** The narrow schema after a statement about the table or a parent. Undefined if that changes one of its columns. */
export function narrowSchemaAfter(
  server: Server,
  wide: MySqlTableSchema,
  { name, clauses }: Alteration,
  read: ReadonlySet<string>,
): MySqlTableSchema | undefined {
  const schema = narrowed(server, wide, read);
  const isAltered = (table: MySqlTableName): boolean => isSameTable(server, table, name);
  if (clauses.some((clause) => changesLogging(clause, schema.definition.cascades))) {
    return undefined;
  }

  const cascades: Cascade[] = [];
  for (const cascade of schema.definition.cascades) {
    const parent = isAltered(cascade.parent) ? projectionAfter(cascade.parent, clauses, []) : cascade.parent;
    if (parent === undefined) {
      return undefined;
    }
    cascades.push({ ...cascade, parent });
  }

  const definition = isAltered(schema)
    ? projectionAfter(schema.definition, clauses, [...read])
    : schema.definition;
  return definition && { ...schema, definition: { ...definition, cascades } };
}
