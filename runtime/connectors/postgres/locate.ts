import { randomInt } from "node:crypto";
import type { QualifiedName } from "../cdc/reader.ts";
import { matchTables } from "./catalog/matching.ts";
import { describeTables, listTables } from "./catalog/tables.ts";
import type { PostgresConnection } from "./connection.ts";
import type { TableLocation } from "./quoting.ts";
import { locateTable } from "./sink/catalog.ts";

const LOCK_KEYS = 2 ** 48 - 1;

/** The tables that names mean to `target`, with their partitions, if it is in the same database as `source`. */
export async function locateTables(
  source: PostgresConnection,
  target: PostgresConnection,
  tables: readonly string[],
): Promise<QualifiedName[]> {
  if (!(await shareDatabase(source, target))) {
    return [];
  }

  const names = await listTables(target, tables);
  const existing = await describeTables(
    target,
    tables.flatMap((table) => matchTables(table, names)),
  );
  const places: TableLocation[] = existing.flatMap(({ members }) => members);
  for (const missing of tables.filter((table) => matchTables(table, names).length === 0)) {
    places.push(await locateTable(target, missing));
  }
  return places.map(({ schema, table }) => ({ namespace: schema, table }));
}

/**
 * Tests whether two sessions are in one database, since only then do they contend for an advisory lock. Comparing
 * identifiers would not do, because a clone has the same ones.
 */
async function shareDatabase(source: PostgresConnection, target: PostgresConnection): Promise<boolean> {
  const key = String(randomInt(LOCK_KEYS));
  await target.query("SELECT pg_advisory_lock($1::text::int8)", [key]);
  const isFree = await source.queryValue<boolean>("SELECT pg_try_advisory_xact_lock($1::text::int8)", [key]);
  await target.query("SELECT pg_advisory_unlock($1::text::int8)", [key]);
  return !isFree;
}
