// MySQL's bulk statements. Rows are sent as literals, so the limit on parameters does not apply. An update joins the table
// to its new rows, because ON DUPLICATE KEY UPDATE would overwrite whichever row any unique index happened to match.

import { escape as quoteText } from "mysql2";
import type { Cell, CellLists, StatementTemplate, TargetColumn } from "../../sql-sink/target.ts";
import { quote } from "../connection.ts";
import type { MysqlColumn } from "./catalog.ts";

/** The statement that writes or finds `rows` in `table`. */
export function statementOf(table: string, template: StatementTemplate, rows: CellLists): string {
  const { verb, key, nullKey, columns, defaults, reads = [] } = template;
  const given = [...key, ...columns];
  const literals = rows.map((row) => given.map((column, index) => literalOf(column, row[index] ?? null)));

  if (verb === "insert") {
    const names = columns.map(({ name }) => quote(name)).join(", ");
    return `INSERT INTO ${table} (${names}) VALUES ${literals.map((row) => `(${row.join(",")})`).join(",")}`;
  }

  // A multiple-table DELETE finds an alias only in the default database, so the table keeps its own name.
  const stored = (column: TargetColumn): string => `${table}.${quote(column.name)}`;
  const valueFor = (column: TargetColumn): string => `livejoin_given.cell${given.indexOf(column)}`;
  const matches = [
    ...key.map((column) => `${stored(column)} = ${comparable(valueFor(column), column as MysqlColumn)}`),
    ...nullKey.map((column) => `${stored(column)} IS NULL`),
  ];
  const joined = `(${unionOf(literals)}) AS livejoin_given STRAIGHT_JOIN ${table} ON ${matches.join(" AND ")}`;

  switch (verb) {
    case "update": {
      const assignments = [
        ...columns.map((column) => `${stored(column)} = ${valueFor(column)}`),
        ...defaults.map((column) => `${stored(column)} = DEFAULT`),
      ];
      return `UPDATE ${joined} SET ${assignments.join(", ")}`;
    }
    case "delete":
      return `DELETE ${table} FROM ${joined}`;
    case "read": {
      const cells = reads.map((column, index) => `, ${cellOf(stored(column), column)} AS stored${index}`);
      return `SELECT livejoin_given.place${cells.join("")} FROM ${joined} FOR UPDATE`;
    }
    case "compare": {
      const same = columns.map((column) => equality(stored(column), valueFor(column), column as MysqlColumn));
      return `SELECT livejoin_given.place FROM ${joined} WHERE NOT (${same.join(" AND ")}) FOR UPDATE`;
    }
    case "find": {
      const exactly = key
        .filter(({ type }) => type.form === "text")
        .filter((column) => (column as MysqlColumn).collation !== null)
        .map((column) => ` AND ${bytesOf(stored(column))} = ${bytesOf(valueFor(column))}`);
      return `SELECT livejoin_given.place FROM ${joined}${exactly.join("")}`;
    }
  }
}

/** A table of literals, in the only syntax that MySQL and MariaDB share. */
function unionOf([first = [], ...others]: readonly (readonly string[])[]): string {
  const named = ["1 AS place", ...first.map((literal, index) => `${literal} AS cell${index}`)];
  const selects = [named, ...others.map((row, index) => [index + 2, ...row])];
  return selects.map((row) => `SELECT ${row.join(",")}`).join(" UNION ALL ");
}

/**
 * Numbers and hex digits come from the sink's own encoders, and need no escaping. All else is escaped with backslashes,
 * which is safe because the sink sets the session's `sql_mode` itself.
 */
function literalOf({ type }: TargetColumn, cell: Cell): string {
  if (cell === null) {
    return "NULL";
  }

  switch (type.form) {
    case "integer":
    case "decimal":
      return cell;
    case "float":
      // Without an exponent it would be read as a DECIMAL.
      return cell.includes("e") ? cell : `${cell}e0`;
    case "binary":
      return `_binary X'${cell}'`;
    default:
      return quoteText(cell);
  }
}

/** Reads a stored value as a cell from which `literalOf` makes that very value again. */
function cellOf(stored: string, { type }: TargetColumn): string {
  switch (type.form) {
    case "integer":
      // A BIT would come as bytes.
      return `${stored} + 0`;
    case "float":
      // A FLOAT would come rounded to six digits.
      return `${stored} + 0e0`;
    case "binary":
      return `HEX(${stored})`;
    default:
      return `CAST(${stored} AS CHAR)`;
  }
}

/** The condition that a column holds a value. It is always true for types that the server normalises, such as JSON. */
function equality(stored: string, value: string, { type, collation }: MysqlColumn): string {
  switch (type.form) {
    case "integer":
    case "decimal":
      return `${stored} <=> ${value}`;
    case "date":
    case "timestamp":
      return `CAST(${stored} AS DATETIME(6)) <=> CAST(${value} AS DATETIME(6))`;
    case "time":
      return `${stored} <=> CAST(${value} AS TIME(6))`;
    case "text":
      return collation === null ? "TRUE" : `${bytesOf(`RTRIM(${stored})`)} <=> ${bytesOf(`RTRIM(${value})`)}`;
    default:
      return "TRUE";
  }
}

/** Converts a value to the column's collation, since the server uses an index only for comparisons in that. */
function comparable(value: string, { characterSet, collation }: MysqlColumn): string {
  if (characterSet === null || collation === null) {
    return value;
  }
  return `CONVERT(${value} USING ${quote(characterSet)}) COLLATE ${quote(collation)}`;
}

function bytesOf(text: string): string {
  return `CAST(CONVERT(${text} USING utf8mb4) AS BINARY)`;
}
