/** Finds the reasons why a column cannot be captured. A message is written to follow the table's name. */
import { type ColumnProblem, fixableError } from "../../../connector.ts";
import type { PostgresConnection } from "../connection.ts";
import { quoteName, quoteTable } from "../quoting.ts";
import { fullName } from "./matching.ts";
import { type ColumnEntry, GENERATED, type TableEntry } from "./tables.ts";

/** The first version whose log can carry stored generated columns. */
export const GENERATED_COLUMNS_SINCE = 18;

/** Why the column cannot be captured, as a full sentence that names the table. */
export function problemOf(
  entry: TableEntry,
  column: ColumnEntry,
  connection: PostgresConnection,
): ColumnProblem | undefined {
  const problem = unloggedProblem(column, connection) ?? grantProblem(entry, column, connection);
  return problem && { message: aboutTable(entry, connection, problem.message), sql: problem.sql };
}

/** Puts the table's name and its server before a message. */
export function aboutTable(entry: TableEntry, { settings }: PostgresConnection, message: string): string {
  return `${fullName(entry)} on ${settings.server} ${message}`;
}

/** Returns a problem if the user may not read the column. */
export function grantProblem(
  entry: TableEntry,
  { readable }: ColumnEntry,
  { settings }: PostgresConnection,
): ColumnProblem | undefined {
  const user = quoteName(settings.user);
  return readable
    ? undefined
    : fixableError(`cannot be read by ${user}.`, `GRANT SELECT ON ${quoteTable(entry)} TO ${user}`);
}

/** Returns a problem if the column is generated and the server leaves it out of the log. */
export function unloggedProblem(
  { name, generated }: ColumnEntry,
  { version }: PostgresConnection,
): ColumnProblem | undefined {
  const publishesStored = version >= GENERATED_COLUMNS_SINCE;
  if (generated === GENERATED.never || (generated === GENERATED.stored && publishesStored)) {
    return undefined;
  }

  const message =
    `has the generated column "${name}", which PostgreSQL ${version} leaves out of the log. ` +
    "Name the other columns in the table's `columns` option, and compute this one in the job.";
  return { message, sql: [] };
}
