import { Buffer } from "node:buffer";
import { JobError } from "../../../connector.ts";
import { explainGap } from "../../cdc/gap.ts";
import type { Values } from "../../cdc/reader.ts";
import type { SnapshotBatch } from "../../cdc/snapshot.ts";
import type { CursorDecoder } from "../binlog/rows.ts";
import type { ColumnDefinition, MySqlTableSchema } from "../catalog/definition.ts";
import { lookUpUniqueIndexes } from "../catalog/lookup.ts";
import { formatName, quoteName } from "../catalog/names.ts";
import { literal, type MySqlConnection, quote } from "../connection.ts";
import type { Cursor } from "../cursor.ts";
import type { Server } from "../server.ts";
import { columnType } from "../values/types.ts";

/** Types that compare with a literal just as they sort. An ENUM does not, and a FLOAT has no exact literal. */
const ORDERED_TYPE = /^(\w*int|decimal|date|time|datetime|timestamp|(var)?(char|binary)|uuid)$/;
/** Text in these comes back to the server as the bytes that it was. */
const LOSSLESS_CHARACTER_SET = /^(utf8(mb[34])?|latin1)$/;

const COM_QUERY = 0x03;
const NULL_MARKER = 0xfb;
/** A scan can pass many deleted rows before it finds one to send. */
const READ_TIMEOUT_MS = 300_000;

/**
 * Gives a table's rows in small batches. The server sends no faster than they are taken. If the table is read in the
 * order of its key, a batch's cursor is its last key, so that another scan can go on `after` it.
 */
export async function* scanTable(
  server: Server,
  schema: MySqlTableSchema,
  after: Values | undefined,
): AsyncGenerator<SnapshotBatch, void> {
  const { connection, characterSets } = server;
  const isOrdered = await canScanInKeyOrder(server, schema);
  const readers: CursorDecoder[] = [];
  const selected: string[] = [];

  for (const [slot, column] of schema.definition.columns.entries()) {
    const type = await columnType(column, characterSets, schema.key.includes(slot));
    if (type === undefined) {
      throw new Error(`The column ${column.name} has the unknown type ${column.declared}`);
    }

    readers.push(type.fromQuery);
    selected.push(`${quote(column.name)} ${type.arithmetic ?? ""}`);
  }

  const sql = `SELECT ${selected.join(", ")} FROM ${quoteName(schema)} ${isOrdered ? rangeClauses(schema, after) : ""}`;
  const payload = Buffer.concat([Buffer.of(COM_QUERY), Buffer.from(sql)]);

  // Text then comes in each column's own character set, as it does in the log.
  await connection.query("SET character_set_results = binary");
  for await (const packets of connection.stream({ payload, hasColumns: true }, READ_TIMEOUT_MS)) {
    const rows = readRows(schema, packets, readers);
    yield { rows, cursor: isOrdered ? schema.key.map((index) => rows.at(-1)?.[index]) : undefined };
  }
  await connection.query("SET character_set_results = utf8mb4");
}

/**
 * Fails if a column has been renamed since the view began. MySQL's catalog then shows the view's names, while
 * SELECT takes the present ones.
 */
export async function requireSelectable(
  connection: MySqlConnection,
  schema: MySqlTableSchema,
): Promise<void> {
  const names = schema.columns.map(({ name }) => quote(name));
  await connection.query(`SELECT ${names.join(", ")} FROM ${quoteName(schema)} LIMIT 0`);
}

/** About how many rows a table has, by the server's statistics. */
export async function estimateRows(
  { connection }: Server,
  { database, table }: MySqlTableSchema,
): Promise<number> {
  const [row] = await connection.query(
    "SELECT table_rows AS estimate FROM information_schema.tables WHERE table_schema = ? AND table_name = ?",
    [database, table],
  );
  return Number(row?.estimate ?? 0);
}

/** Fills in the ENUM and SET labels that the catalog does not show exactly, by reading rows that use them. */
export async function learnLabels(
  connection: MySqlConnection,
  schema: MySqlTableSchema,
): Promise<MySqlTableSchema> {
  const columns: ColumnDefinition[] = [];

  for (const column of schema.definition.columns) {
    const labels: (string | null)[] = [];
    for (const label of column.labels ?? []) {
      labels.push(label ?? (await findLabel(connection, schema, column, labels.length)));
    }
    columns.push(column.labels === undefined ? column : { ...column, labels });
  }
  return { ...schema, definition: { ...schema.definition, columns } };
}

async function findLabel(
  connection: MySqlConnection,
  schema: MySqlTableSchema,
  column: ColumnDefinition,
  index: number,
): Promise<string | null> {
  const name = quote(column.name);
  const bit = 1n << BigInt(index);
  const [label, condition] =
    column.type === "enum"
      ? [name, `${name} = ${index + 1}`]
      : [
          `SUBSTRING_INDEX(SUBSTRING_INDEX(${name}, ',', BIT_COUNT(${name} & ${bit - 1n}) + 1), ',', -1)`,
          `${name} & ${bit}`,
        ];

  const [row] = await connection.query(
    `SELECT ${label} AS label FROM ${quoteName(schema)} WHERE ${condition} LIMIT 1`,
  );
  return row?.label ?? null;
}

/**
 * A value that would make a table stale if it came from the log is fatal here, since another snapshot would read it
 * too.
 */
function readRows(
  schema: MySqlTableSchema,
  packets: readonly Cursor[],
  readers: readonly CursorDecoder[],
): Values[] {
  try {
    return packets.map((packet) => readRow(packet, readers));
  } catch (error) {
    throw new JobError(
      "fatal",
      `${formatName(schema)}: ${explainGap(error)}, so different keys could read alike. ` +
        "Correct those rows, or change the column to VARBINARY.",
    );
  }
}

function readRow(packet: Cursor, readers: readonly CursorDecoder[]): Values {
  return readers.map((read) => {
    if (packet.buffer[packet.offset] !== NULL_MARKER) {
      return read(packet, packet.packed());
    }

    packet.take(1);
    return null;
  });
}

/** Whether the table can be read in the order of its key without a sort, and resumed from a literal of that key. */
async function canScanInKeyOrder(server: Server, schema: MySqlTableSchema): Promise<boolean> {
  const isOrdered = ({ type, characterSet }: ColumnDefinition): boolean =>
    ORDERED_TYPE.test(type) && (characterSet === null || LOSSLESS_CHARACTER_SET.test(characterSet));
  const primary = (await lookUpUniqueIndexes(server, schema)).get("PRIMARY");
  const isAscending =
    primary?.every(({ direction, prefix }) => direction === "A" && prefix === null) ?? false;
  return isAscending && schema.key.length > 0 && keyColumns(schema).every(isOrdered);
}

/** What follows the table's name in a SELECT of the rows after a key, in its order. Only the server orders keys. */
function rangeClauses(schema: MySqlTableSchema, after: Values | undefined): string {
  const columns = keyColumns(schema);
  const names = columns.map(({ name }) => quote(name));
  const order = `ORDER BY ${names.join(", ")}`;
  if (after === undefined) {
    return `FORCE INDEX (PRIMARY) ${order}`;
  }

  // The comparison is written column by column, because the servers do not use an index for a comparison of rows.
  const literals = columns.map((column, index) => keyLiteral(column, after[index]));
  const alternatives = names.map((_, last) =>
    names
      .slice(0, last + 1)
      .map((name, index) => `${name} ${index < last ? "=" : ">"} ${literals[index]}`)
      .join(" AND "),
  );
  return `FORCE INDEX (PRIMARY) WHERE ${alternatives.join(" OR ")} ${order}`;
}

function keyColumns({ key, definition }: MySqlTableSchema): ColumnDefinition[] {
  return key.flatMap((index) => definition.columns[index] ?? []);
}

/** A number in quotes would be compared as a float. */
function keyLiteral({ type }: ColumnDefinition, value: unknown): string {
  if (/^(\w*int|decimal)$/.test(type)) {
    return String(value);
  }
  return literal(type === "timestamp" ? String(value).replace(/Z$/, "") : value);
}
