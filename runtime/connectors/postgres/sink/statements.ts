// PostgreSQL's bulk statements. Rows are sent as one text array for each column. So a statement's text does not depend
// on the number of rows, it is prepared only once, and the limit on parameters does not apply.

import type {
  Cell,
  CellLists,
  StagingSql,
  Statement,
  StatementTemplate,
  TargetColumn,
} from "../../sql-sink/target.ts";
import { quoteName } from "../quoting.ts";
import type { PostgresColumn } from "./catalog.ts";
import { arrayOf } from "./large-cells.ts";

const STAGED = "pg_temp.livejoin_staged";

/** The statement that writes or finds `rows` in `table`. */
export function statementOf(table: string, template: StatementTemplate, rows: CellLists): Statement {
  const parameters = parametersOf(template, rows);
  return { text: textOf(table, template, unnested(template, parameters)), parameters };
}

/** As `TargetConnection.staging`, for `table`. Each staged row is one array of cells. */
export function stagingOf(table: string, grant: string): StagingSql {
  return {
    create: `CREATE TABLE IF NOT EXISTS ${STAGED} (write int, cells text[]) ON COMMIT DELETE ROWS`,
    clear: `DELETE FROM ${STAGED}`,
    grant,
    add(write, template, rows): Statement {
      const parameters = parametersOf(template, rows);
      const cells = `ARRAY[${cellNames(template).join(", ")}]`;
      return {
        text: `INSERT INTO ${STAGED} SELECT ${write}, ${cells} FROM ${unnested(template, parameters)}`,
        parameters,
      };
    },
    statementOf(write, template): string {
      const cells = cellNames(template).map((name, index) => `cells[${index + 1}] AS ${name}`);
      return textOf(
        table,
        template,
        `(SELECT ${cells.join(", ")} FROM ${STAGED} WHERE write = ${write}) AS given`,
      );
    },
    combine(statements): string {
      const writes = statements.map((text, index) => `livejoin_${index} AS (${text} RETURNING 1)`);
      // PostgreSQL runs each write when its count is first read, so the order of the counts is the order of the writes.
      const counts = statements.map((_, index) => `(SELECT count(*) FROM livejoin_${index})`);
      return `WITH ${writes.join(", ")} SELECT to_json(ARRAY[${counts.join(", ")}]) AS counts`;
    },
  };
}

/** There is at least one. A delete whose key is all nulls has no cells, but `unnest` must still give a row for it. */
function cellNames({ key, columns }: StatementTemplate): string[] {
  return Array.from({ length: key.length + columns.length || 1 }, (_, index) => `cell${index}`);
}

function parametersOf(template: StatementTemplate, rows: CellLists): Cell[][] {
  return cellNames(template).map((_, index) => rows.map((row) => row[index] ?? null));
}

function unnested(template: StatementTemplate, parameters: readonly Cell[][]): string {
  const names = cellNames(template);
  const arrays = parameters.map(arrayOf);
  return `unnest(${arrays.join(", ")}) WITH ORDINALITY AS given(${names.join(", ")}, place)`;
}

/** Parses one cell as its column would. */
export function castCheck(column: TargetColumn, cell: Cell): Statement {
  return { text: `SELECT ${cast(`(${arrayOf([cell], 0)})[1]`, column)} IS NULL`, parameters: [[cell]] };
}

function textOf(table: string, template: StatementTemplate, source: string): string {
  const { verb, key, nullKey, columns, defaults, reads = [] } = template;
  const given = [...key, ...columns];
  const valueFor = (column: TargetColumn): string => cast(`given.cell${given.indexOf(column)}`, column);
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
    case "read": {
      const cells = reads.map((column, index) => `, ${stored(column)}::text AS stored${index}`).join("");
      return `SELECT given.place${cells} FROM ${source} JOIN ${table} AS target ON ${matches.join(" AND ")} FOR UPDATE OF target`;
    }
    case "compare":
      throw new Error("PostgreSQL hides no trigger, so its rows are never compared.");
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
