// Loads rows with COPY FROM STDIN, in its text format, which takes the same cells as a statement does.

import { Buffer } from "node:buffer";
import { finished } from "node:stream/promises";
import type { BulkLoader, CellLists, SentLoad, TableMetadata, TargetColumn } from "../../sql-sink/target.ts";
import type { PostgresConnection } from "../connection.ts";
import { explainFailure } from "../errors.ts";
import { quoteName } from "../quoting.ts";
import type { PostgresColumn, PostgresTable } from "./catalog.ts";

const NULL = "\\N";
const ESCAPES: Readonly<Record<string, string>> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" };
const SPECIAL = /[\\\n\r\t]/g;
const TAB = 0x09;
const NEWLINE = 0x0a;
const SPACE = 0x20;
const BACKSLASH = 0x5c;
const TILDE = 0x7e;
/** In UTF-8. An escape takes two. */
const MOST_BYTES_PER_UNIT = 3;
const SHORT_CELL = 64;

/** As `TargetConnection.loader`, for `table`. */
export function loaderOf(connection: PostgresConnection, table: string): BulkLoader {
  return {
    canLoad,
    prepare(columns, rows): () => Promise<SentLoad> {
      const names = columns.map(({ name }) => quoteName(name)).join(", ");
      const data = linesOf(rows);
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

/** Writes straight into bytes, since joining strings first was the largest cost in the backlog benchmark's sink. */
function linesOf(rows: CellLists): Buffer {
  let characters = 0;
  for (const cells of rows) {
    for (const cell of cells) {
      characters += (cell ?? NULL).length + 1;
    }
  }

  const data = Buffer.allocUnsafe(characters * MOST_BYTES_PER_UNIT);
  let end = 0;
  for (const cells of rows) {
    for (const cell of cells) {
      end += cell === null ? data.write(NULL, end) : writeCell(data, end, cell);
      data[end++] = TAB;
    }
    data[end - 1] = NEWLINE;
  }
  return data.subarray(0, end);
}

/** Returns the number of bytes written. Short text in printable ASCII, as most cells are, is quicker to copy by hand. */
function writeCell(data: Buffer, start: number, cell: string): number {
  let copied = 0;
  while (cell.length <= SHORT_CELL && copied < cell.length) {
    const unit = cell.charCodeAt(copied);
    if (unit < SPACE || unit > TILDE || unit === BACKSLASH) {
      break;
    }
    data[start + copied++] = unit;
  }

  return copied === cell.length
    ? copied
    : data.write(
        cell.replace(SPECIAL, (special) => ESCAPES[special] as string),
        start,
      );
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
