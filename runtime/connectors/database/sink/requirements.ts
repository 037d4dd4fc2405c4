/** What a table must be like for a job to write it. */

import type { SinkContext } from "../../sink.ts";
import type { Session } from "./session.ts";
import type { Target, TargetColumn, TargetTable, UniqueIndex } from "./target.ts";

/** The columns by which rows are found. There are none for a stream that appends. */
export function keyOf(
  session: Session,
  table: TargetTable,
  { input, shape }: SinkContext,
  given: readonly string[] | undefined,
): TargetColumn[] {
  const names =
    given ?? (input === "table" ? table.uniqueIndexes.find((index) => index.isPrimary)?.columns : []);
  if (names === undefined) {
    throw session.failure(
      "settings",
      "rows cannot be updated or deleted without a key. Give the table a primary key, or name the columns of " +
        'a unique index, as in sink(table, { key: ["id"] }).',
    );
  }

  const key = names.map((name) => {
    const column = table.columns.find((one) => one.name === name);
    if (column === undefined) throw session.failure("settings", noSuchColumn(table, name, "the key names"));
    return column;
  });

  const absent = names.find((name) => shape.exact && !shape.columns.some((column) => column.name === name));
  if (absent !== undefined) throw session.failure("settings", lacksKey(absent));

  if (key.length > 0 && !table.uniqueIndexes.some((index) => servesKey(index, key))) {
    const { target } = session;
    throw session.failure(
      "settings",
      `no unique index covers the key (${names.join(", ")}), so every update would scan the table. ` +
        `Run ALTER TABLE ${target.table} ADD UNIQUE (${names.map(target.syntax.name).join(", ")});`,
    );
  }
  return key;
}

/** Whether the index finds a row by its key. */
export function servesKey(index: UniqueIndex, key: readonly TargetColumn[]): boolean {
  return index.isPlain && index.columns.every((name) => key.some((column) => column.name === name));
}

/** Refuses a table that lacks a column which the rows are known to have. */
export function requireColumns(session: Session, table: TargetTable, { shape }: SinkContext): void {
  const extra = shape.columns.find(
    ({ name }) => shape.exact && !table.columns.some((one) => one.name === name),
  );
  if (extra !== undefined)
    throw session.failure("settings", noSuchColumn(table, extra.name, "the rows have"));
}

/** Has the server plan each kind of write, which tests the grants before a snapshot is spent on finding out. */
export async function requireGrants(
  session: Session,
  { columns }: TargetTable,
  isKeyed: boolean,
): Promise<void> {
  const { target } = session;
  const writable = columns.find((column) => !column.isGenerated && column.counter !== "fixed");
  if (writable === undefined) return;

  const column = target.syntax.name(writable.name);
  const insert = `INSERT INTO ${target.table} (${column}) SELECT ${column} FROM ${target.table}`;
  const changes = [`UPDATE ${target.table} SET ${column} = ${column}`, `DELETE FROM ${target.table}`];

  for (const statement of isKeyed ? [insert, ...changes] : [insert]) {
    await session.query(`EXPLAIN ${statement} WHERE 1 = 0`).catch((error: unknown) => {
      // MySQL also minds that these leave out columns which have no default.
      if (target.faultOf(error) !== "refused") throw error;
    });
  }
}

/** The statement that lets the job's user write a table. */
export function grantOn({ syntax }: Target, table: string): string {
  return `GRANT SELECT, INSERT, UPDATE, DELETE ON ${table} TO ${syntax.account};`;
}

/** Says that the table lacks a column. `subject` is what wants it. */
export function noSuchColumn({ columns }: TargetTable, name: string, subject: string): string {
  const similar = columns.find((column) => column.name.toLowerCase() === name.toLowerCase());
  const fix = similar
    ? `Names must match in case, and the table has "${similar.name}".`
    : `Add it to the table, or leave it out with map(). The table has ${columns.map((one) => one.name).join(", ")}.`;
  return `${subject} the column "${name}", which the table lacks. ${fix}`;
}

/** Says that a row has no value for a part of the key. */
export function lacksKey(name: string): string {
  return (
    `the key needs the column "${name}", which the job does not give. Name the columns of a unique index ` +
    'that it does give, as in sink(table, { key: ["order_id"] }).'
  );
}
