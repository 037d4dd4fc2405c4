// What the readers do with a table's schema, and with rows that are lists of values in its order.

import type { TableSchema, Values } from "./reader.ts";

/** A reader's own definition of a table, with one entry for each column of the table's schema. */
interface ByColumn {
  readonly columns: readonly unknown[];
}

/** The schema with only its key and the named columns. */
export function narrowSchema<Definition extends ByColumn>(
  schema: TableSchema<Definition>,
  names: ReadonlySet<string>,
): TableSchema<Definition> {
  const places = schema.columns.flatMap(({ name }, place) =>
    names.has(name) || schema.key.includes(place) ? [place] : [],
  );
  const isKept = (_: unknown, place: number): boolean => places.includes(place);

  return {
    ...schema,
    columns: schema.columns.filter(isKept),
    key: schema.key.map((place) => places.indexOf(place)),
    definition: { ...schema.definition, columns: schema.definition.columns.filter(isKept) },
  };
}

/** Rearranges a row's values from one schema into another by their names, with null for a column that `from` lacks. */
export function converterOf(from: TableSchema, to: TableSchema): (values: Values) => Values {
  const places = to.columns.map(({ name }) => from.columns.findIndex((column) => column.name === name));
  return (values) => places.map((place) => values[place] ?? null);
}

/** Takes the values that the log left out from the old row. */
export function fillGaps(values: Values, old: Values): Values {
  for (let column = 0; column < values.length; column++) {
    if (values[column] === undefined) {
      values[column] = old[column];
    }
  }
  return values;
}

/** The names of the key's columns, in its order. */
export function keyNames({ key, columns }: TableSchema): string[] {
  return key.map((place) => columns[place]?.name ?? "");
}
