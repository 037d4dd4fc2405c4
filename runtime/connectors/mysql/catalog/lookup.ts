/** Queries the server's catalog about one table. No query needs more than SELECT on that table. */

import { JobError } from "../../../connector.ts";
import { quote } from "../connection.ts";
import { ERRNO, errnoOf } from "../errors.ts";
import type { Server } from "../server.ts";
import { tokenize } from "../statements/tokens.ts";
import type { ColumnDefinition, Projection, Volatility } from "./definition.ts";
import { formatName, type MySqlTableName, quoteName } from "./names.ts";

/** Functions that depend on randomness, the clock or the session. MariaDB accepts them in generated columns. */
const VOLATILE_FUNCTIONS = [
  ...["rand", "random_bytes", "uuid\\w*", "sys_guid", "encrypt", "des_\\w+", "aes_\\w+"],
  ...["now", "sysdate", "curdate", "curtime", "current_\\w+", "localtime\\w*", "utc_\\w+"],
  ...["unix_timestamp", "from_unixtime", "dayname", "monthname"],
  ...["user", "session_user", "system_user", "database", "schema", "connection_id", "version"],
];
const VOLATILE_CALL = new RegExp(`\\b(${VOLATILE_FUNCTIONS.join("|")})\\(`, "i");
/** The names of days and months are in the session's language. */
const LOCALIZED_FORMAT = /\bdate_format\(.*%[abMW]/s;

/**
 * The types whose defaults the catalog shows just as SELECT would. It rounds floats and mangles bytes, and
 * MySQL's shows a TIMESTAMP in the zone of the session that made the table.
 */
const SHOWN_EXACTLY = /^(\w*int|decimal|year|date|time|datetime|(var)?char|enum|set)$/;

export const OF_TABLE = "WHERE table_schema = ? AND table_name = ?";

interface ColumnRow {
  readonly name: string;
  readonly type: string;
  readonly declared: string;
  readonly nullable: string;
  readonly extra: string;
  /** The default. */
  readonly given: string | null;
  readonly expression: string | null;
  readonly ordinal: string;
  readonly characterSet: string | null;
  readonly collation: string | null;
}

/** One part of an index. `part` is its column, or null for an expression. `prefix` is null if it is indexed whole. */
type IndexPart = Record<"name" | "type", string> &
  Record<"part" | "nullable" | "direction" | "prefix", string | null>;

/** Whether a failure says that a table does not exist. */
export function isMissingTable(error: unknown): boolean {
  return errnoOf(error) === ERRNO.unknownTable || errnoOf(error) === ERRNO.unknownDatabase;
}

/** Checks that a table can be read. In a transaction, this takes a metadata lock that blocks DDL until the end. */
export async function openTable(server: Server, name: MySqlTableName, purpose: string = ""): Promise<void> {
  const { settings, connection } = server;
  const refuse = (message: string, cause: unknown, sql?: string[]): Error =>
    new JobError("settings", `${formatName(name)}: ${message}`, { cause, sql });

  try {
    await connection.query(`SELECT 1 FROM ${quoteName(name)} LIMIT 1`);
    await showCreateTable(server, name);
  } catch (error) {
    if (isMissingTable(error)) {
      throw refuse(
        `there is no such table on ${settings.server}. Check the name, or create the table.`,
        error,
      );
    }
    if (errnoOf(error) !== ERRNO.tableDenied && errnoOf(error) !== ERRNO.columnDenied) {
      throw error;
    }

    const grant = `GRANT SELECT ON ${quoteName(name)} TO ${await connection.account()}`;
    throw refuse(
      `"${settings.user}" may not read this table on ${settings.server}${purpose}, or it does not exist. Run ${grant}.`,
      error,
      [grant],
    );
  }
}

export async function showCreateTable(server: Server, name: MySqlTableName): Promise<string> {
  const [row] = await server.connection.query(`SHOW CREATE TABLE ${quoteName(name)}`);
  return row?.["Create Table"] ?? "";
}

/** The table's type and engine, and its name in the case that the server stores. */
export async function lookUpTable(
  server: Server,
  { database, table }: MySqlTableName,
): Promise<MySqlTableName & { type: string; engine: string | null }> {
  const [row] = await server.connection.query(
    `SELECT table_schema AS db, table_name AS name, table_type AS type, engine AS engine
      FROM information_schema.tables ${OF_TABLE}`,
    [database, table],
  );
  return {
    database: row?.db ?? database,
    table: row?.name ?? table,
    type: row?.type ?? "",
    engine: row?.engine ?? null,
  };
}

/** All columns in order, the invisible ones too. */
export async function lookUpColumns(server: Server, name: MySqlTableName): Promise<ColumnDefinition[]> {
  const statement = server.isMariaDb ? await showCreateTable(server, name) : "";
  const rows = await server.connection.query<ColumnRow>(
    `SELECT column_name AS name, ordinal_position AS ordinal, data_type AS type, column_type AS declared,
        character_set_name AS characterSet, collation_name AS \`collation\`, is_nullable AS nullable,
        extra AS extra, column_default AS given, generation_expression AS expression
      FROM information_schema.columns ${OF_TABLE} ORDER BY ordinal_position`,
    [name.database, name.table],
  );

  return rows.map((row) => {
    const { name, type, declared, characterSet, collation } = row;
    const given = parseDefault(row, server.isMariaDb);
    const volatility = volatilityOf(row, rows);
    return {
      name,
      ordinal: Number(row.ordinal) - 1,
      type,
      declared,
      characterSet,
      collation,
      isNullable: row.nullable === "YES",
      isGenerated: /(VIRTUAL|STORED) GENERATED|ROW (START|END)/.test(row.extra),
      holdsJson: statement.includes(`CHECK (json_valid(${quote(name)}))`),
      ...((type === "enum" || type === "set") && { labels: parseLabels(declared, characterSet) }),
      ...(volatility && { volatility }),
      ...(given !== undefined && { default: given }),
    };
  });
}

/** Builds the projection of `columns`, which are a subset of `all` the table's columns. */
export async function lookUpProjection(
  server: Server,
  name: MySqlTableName,
  all: readonly ColumnDefinition[],
  columns: readonly ColumnDefinition[],
): Promise<Projection> {
  const count = all.findLastIndex((column) => columns.includes(column)) + 1;
  const projection = { columns, leading: all.slice(0, count).map((column) => column.name) };
  if (!server.isMariaDb || (await lookUpTable(server, name)).type !== "SYSTEM VERSIONED") {
    return projection;
  }

  const [declared] = await server.connection.query(
    `SELECT ordinal_position AS place FROM information_schema.columns ${OF_TABLE} AND generation_expression = 'ROW END'`,
    [name.database, name.table],
  );

  // Unless they are declared, ROW START and ROW END are hidden columns that follow all the others.
  return { ...projection, rowEnd: declared === undefined ? all.length + 1 : Number(declared.place) - 1 };
}

/** A table's unique indexes, each as its parts in order. The primary key comes first. */
export async function lookUpUniqueIndexes(
  server: Server,
  { database, table }: MySqlTableName,
): Promise<Map<string, IndexPart[]>> {
  const parts = await server.connection.query<IndexPart>(
    `SELECT index_name AS name, column_name AS part, nullable AS nullable, index_type AS type,
            collation AS direction, sub_part AS prefix
     FROM information_schema.statistics ${OF_TABLE} AND non_unique = 0
     ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index`,
    [database, table],
  );
  return Map.groupBy(parts, ({ name }) => name);
}

/** The catalog shows `?` for a character beyond the Basic Multilingual Plane, so a label with one is unknown (null). */
function parseLabels(declared: string, characterSet: string | null): (string | null)[] {
  const hasAllOfUnicode = /^utf(8mb4|16|32)/.test(characterSet ?? "");
  const labels = [...tokenize(declared)].filter(({ kind }) => kind === "text");
  return labels.map(({ value }) => (hasAllOfUnicode && value.includes("?") ? null : value));
}

/**
 * The text of a constant default, or undefined if it is computed or the catalog's text may be inexact. The source needs
 * it because, under `binlog_row_image = MINIMAL`, an insert's log event omits the columns that took their default.
 */
function parseDefault(column: ColumnRow, isMariaDb: boolean): string | null | undefined {
  const { type, declared, nullable, extra, given } = column;
  if (/GENERATED|auto_increment/.test(extra)) {
    return undefined;
  }
  if (given === null || (isMariaDb && given === "NULL")) {
    return nullable === "YES" ? null : undefined;
  }

  // The catalog shows `?` for a character that it cannot hold.
  if (!SHOWN_EXACTLY.test(type) || declared.includes("zerofill") || given.includes("?")) {
    return undefined;
  }
  if (!isMariaDb || /^-?\d+(\.\d+)?$/.test(given)) {
    return given;
  }

  // MariaDB shows the default as SQL. Anything other than a number or a single string is an expression.
  const [first, ...others] = tokenize(given);
  return first?.kind === "text" && others.length === 0 ? first.value : undefined;
}

/** When a generated column can change without being logged. Undefined if its value depends only on the row. */
function volatilityOf(column: ColumnRow, all: readonly ColumnRow[]): Volatility | undefined {
  const expression = column.expression ?? "";
  if (expression === "" || /^ROW (START|END)$/.test(expression)) {
    return undefined;
  }

  const others = all.filter((other) => other !== column);
  const inputs = others.filter(({ name }) => expression.toLowerCase().includes(quote(name).toLowerCase()));
  const inherited = inputs.map((input) => volatilityOf(input, others));

  // A TIMESTAMP is converted through the session's time zone when it enters or leaves an expression.
  const dependsOnSession =
    [column, ...inputs].some(({ type }) => type === "timestamp") ||
    VOLATILE_CALL.test(expression) ||
    LOCALIZED_FORMAT.test(expression) ||
    inherited.includes("read");

  if (dependsOnSession) {
    return column.extra.includes("VIRTUAL GENERATED") ? "read" : "rebuild";
  }
  return inherited.includes("rebuild") ? "rebuild" : undefined;
}
