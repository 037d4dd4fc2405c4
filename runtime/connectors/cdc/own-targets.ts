/** Keeps a job's patterns from matching the tables that it writes, which would feed it its own output for ever. */

import type { Endpoint } from "../../connector.ts";
import { type DatabaseSettings, type Dialect, MARKER_TABLE } from "../connection/settings.ts";
import type { DatabaseReader, QualifiedName, TableRequest } from "./reader.ts";

/** A table that a sink writes, as the job names it. */
export interface DatabaseTarget {
  readonly settings: DatabaseSettings;
  readonly table: string;
}

/** The tables that these sinks write, and that the reader could read. It connects once for each URL. */
export async function findOwnTargets(
  reader: DatabaseReader,
  dialect: Dialect,
  sinks: readonly Endpoint[],
): Promise<QualifiedName[]> {
  const found: QualifiedName[] = [];

  for (const group of Map.groupBy(sinks, (sink) => sink.connectionSettings).values()) {
    const targets = group.flatMap((sink) => (sink.target?.() as DatabaseTarget | undefined) ?? []);
    const settings = targets[0]?.settings;
    if (settings?.dialect === dialect) {
      const tables = targets.map(({ table }) => table);
      found.push(...(await reader.locate(settings, tables)));
    }
  }
  return found;
}

/**
 * Whether a pattern skips a table that it matches, because the job writes it. A table that is named outright is always
 * read.
 */
export function skipsOwnTarget(
  { table: wanted, ownTargets = [] }: TableRequest,
  { namespace, table }: QualifiedName,
  isSame: (first: string, second: string) => boolean = Object.is,
): boolean {
  const isTarget = (own: QualifiedName): boolean =>
    isSame(own.table, table) && isSame(own.namespace, namespace);
  return typeof wanted !== "string" && (table === MARKER_TABLE || ownTargets.some(isTarget));
}
