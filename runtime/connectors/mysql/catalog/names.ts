import type { JobError } from "../../../connector.ts";
import { skipsOwnTarget } from "../../cdc/own-targets.ts";
import type { TableRequest } from "../../cdc/reader.ts";
import type { DatabaseSettings } from "../../connection/settings.ts";
import { quote } from "../connection.ts";
import { failure } from "../errors.ts";
import type { Server } from "../server.ts";

export interface MySqlTableName {
  readonly database: string;
  readonly table: string;
}

export function formatName({ database, table }: MySqlTableName): string {
  return `${database}.${table}`;
}

/** A name as SQL. */
export function quoteName({ database, table }: MySqlTableName): string {
  return quote(database, table);
}

/** Whether two names refer to the same table, under the server's rules for case. */
export function isSameTable(server: Server, first: MySqlTableName, second: MySqlTableName): boolean {
  return server.sameName(first.table, second.table) && server.sameName(first.database, second.database);
}

/** Whether a request matches this table. A pattern can match in other databases only if it contains `\.`. */
export function selects(server: Server, request: TableRequest, name: MySqlTableName): boolean {
  const wanted = request.table;
  if (typeof wanted === "string") {
    return isSameTable(server, parseName(server.settings, wanted), name);
  }

  const isSame = (first: string, second: string): boolean => server.sameName(first, second);
  if (skipsOwnTarget(request, { namespace: name.database, table: name.table }, isSame)) {
    return false;
  }

  // Unlike `test`, `search` keeps no state in a pattern with the `g` flag.
  if (isQualified(wanted)) {
    return formatName(name).search(wanted) >= 0;
  }
  return server.sameName(name.database, server.settings.database) && name.table.search(wanted) >= 0;
}

/** The tables that a request matches. A plain name is returned whether or not the table exists. */
export async function findTables(server: Server, request: TableRequest): Promise<MySqlTableName[]> {
  if (typeof request.table === "string") {
    return [parseName(server.settings, request.table)];
  }

  const names = await server.connection.query<MySqlTableName>(
    `SELECT table_schema AS \`database\`, table_name AS \`table\` FROM information_schema.tables
      WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')
      ${isQualified(request.table) ? "" : "AND table_schema = DATABASE()"} ORDER BY 1, 2`,
  );
  return names.filter((name) => selects(server, request, name));
}

/** The error for a pattern that matches no table. */
export function noMatch({ settings }: Server, { table }: TableRequest): JobError {
  return failure(
    "settings",
    settings,
    `no table on ${settings.server} matches ${table}. Check the pattern, and that "${settings.user}" may read them.`,
  );
}

/** Reads `table` or `database.table`. */
export function parseName(settings: DatabaseSettings, text: string): MySqlTableName {
  const dot = text.indexOf(".");
  return { database: dot < 0 ? settings.database : text.slice(0, dot), table: text.slice(dot + 1) };
}

function isQualified(pattern: RegExp): boolean {
  return pattern.source.includes("\\.");
}
