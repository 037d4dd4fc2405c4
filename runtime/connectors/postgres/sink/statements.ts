// Rows travel as one text array for each column. So a statement's text does not depend on how many rows it
// has, it is prepared once, and no limit on parameters applies.

import type { Cell, Statement, TargetColumn, WriteForm } from "../../database/sink/target.ts";
import { quoteName } from "../quoting.ts";
import type { PostgresColumn } from "./catalog.ts";

/** The statement that writes or finds `rows` in `table`. */
export function statementOf(table: string, form: WriteForm, rows: readonly (readonly Cell[])[]): Statement {
  const given = [...form.key, ...form.columns];
  // A key that is all nulls leaves no column, but the rows must still be counted.
  const parameters = Array.from({ length: given.length || 1 }, (_, index) =>
    rows.map((row) => row[index] ?? null),
  );

  const arrays = parameters.map((_, index) => `$${index + 1}::text[]`);
  const names = parameters.map((_, index) => `cell${index}`);
  const source = `unnest(${arrays.join(", ")}) WITH ORDINALITY AS given(${names.join(", ")}, place)`;
  const valueFor = (column: TargetColumn): string => cast(`given.cell${given.indexOf(column)}`, column);

  return { text: textOf(table, form, source, valueFor), parameters };
}

/** Parses one cell as its column would. */
export function trial(column: TargetColumn, cell: Cell): Statement {
  return { text: `SELECT ${cast("($1::text[])[1]", column)} IS NULL`, parameters: [[cell]] };
}

function textOf(
  table: string,
  { verb, key, nullKey, columns, defaults }: WriteForm,
  source: string,
  valueFor: (column: TargetColumn) => string,
): string {
  const stored = (column: TargetColumn): string => `target.${quoteName(column.name)}`;
  const matches = [
    ...key.map((column) => `${stored(column)} = ${valueFor(column)}`),
    ...nullKey.map((column) => `${stored(column)} IS NULL`),
  ];

  switch (verb) {
    case "insert": {
      const names = columns.map(({ name }) => quoteName(name)).join(", ");
      const values = columns.map(valueFor).join(", ");
      return `INSERT INTO ${table} (${names}) OVERRIDING SYSTEM VALUE SELECT ${values} FROM ${source}`;
    }
    case "update": {
      const assignments = [
        ...columns.map((column) => `${quoteName(column.name)} = ${valueFor(column)}`),
        ...defaults.map((column) => `${quoteName(column.name)} = DEFAULT`),
      ];
      return `UPDATE ${table} AS target SET ${assignments.join(", ")} FROM ${source} WHERE ${matches.join(" AND ")}`;
    }
    case "delete":
      return `DELETE FROM ${table} AS target USING ${source} WHERE ${matches.join(" AND ")}`;
    case "find": {
      const exactly = key
        .filter((column) => (column as PostgresColumn).isCollatable)
        .map((column) => `${stored(column)}::text COLLATE "C" = ${valueFor(column)}::text`);
      return `SELECT given.place FROM ${source} JOIN ${table} AS target ON ${[...matches, ...exactly].join(" AND ")}`;
    }
  }
}

function cast(text: string, column: TargetColumn): string {
  return `${text}::${(column as PostgresColumn).cast}`;
}
