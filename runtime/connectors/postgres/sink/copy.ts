// Loads rows with COPY FROM STDIN, in its text format, which takes the same cells as a statement does.

import { Buffer } from "node:buffer";
import { finished } from "node:stream/promises";
import type {
  BulkLoader,
  Cell,
  CellLists,
  SentLoad,
  TableMetadata,
  TargetColumn,
} from "../../sql-sink/target.ts";
import type { TargetType } from "../../sql-sink/values/types.ts";
import type { PostgresConnection } from "../connection.ts";
import { explainFailure } from "../errors.ts";
import { quoteName } from "../quoting.ts";
import type { PostgresColumn, PostgresTable } from "./catalog.ts";

const NULL = "\\N";
const ESCAPES: Readonly<Record<string, string>> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" };
const SPECIAL = /[\\\n\r\t]/;
const EVERY_SPECIAL = new RegExp(SPECIAL, "g");
/** The sink's own encoders spell these values, and use no special character. */
const PLAIN_FORMS = new Set<TargetType["form"]>([
  "integer",
  "decimal",
  "float",
  "boolean",
  "timestamp",
  "date",
]);

/** As `TargetConnection.loader`, for `table`. */
export function loaderOf(connection: PostgresConnection, table: string): BulkLoader {
  return {
    canLoad,
    prepare(columns, rows): () => Promise<SentLoad> {
      const names = columns.map(({ name }) => quoteName(name)).join(", ");
      const data = Buffer.from(linesOf(columns, rows));
      return () => send(connection, `COPY ${table} (${names}) FROM STDIN`, data);
    },
  };
}

/** COPY ignores rules, and does not test a domain's constraints on the NULL of a column that it leaves out. */
function canLoad(table: TableMetadata, columns: readonly TargetColumn[]): boolean {
  const { hasRules, columns: all } = table as PostgresTable;
  const suits = (column: PostgresColumn): boolean =>
    columns.includes(column) ? column.parsesAsCast : !column.isDomain;
  return !hasRules && all.every(suits);
}

function linesOf(columns: readonly TargetColumn[], rows: CellLists): string {
  const isPlain = columns.map(({ type }) => PLAIN_FORMS.has(type.form));
  const last = columns.length - 1;
  let text = "";

  for (const cells of rows) {
    for (let index = 0; index <= last; index++) {
      const cell = cells[index] as Cell;
      text += cell === null ? NULL : isPlain[index] ? cell : escaped(cell);
      text += index < last ? "\t" : "\n";
    }
  }
  return text;
}

function escaped(cell: string): string {
  return SPECIAL.test(cell) ? cell.replace(EVERY_SPECIAL, (special) => ESCAPES[special] as string) : cell;
}

async function send(connection: PostgresConnection, statement: string, data: Buffer): Promise<SentLoad> {
  const stream = await connection.copy(statement);
  const stored = finished(stream).catch((error: unknown) => {
    throw explainFailure(error, connection.settings);
  });

  // If the connection is lost, the driver destroys the stream and never calls back.
  await Promise.race([stored, new Promise((resolve) => stream.write(data, resolve))]);
  stream.end();
  return { stored };
}
