import { JobError } from "../../../connector.ts";
import type { DatabaseSettings } from "../../connection/settings.ts";
import type { TableLocation } from "../quoting.ts";
import { KIND, type RelationName } from "./tables.ts";

/** The tables that match a name or a pattern. A name matches at most one. */
export function matchTables<Name extends RelationName>(
  wanted: string | RegExp,
  names: readonly Name[],
): Name[] {
  if (typeof wanted === "string") {
    const found =
      names.find((name) => name.visible && name.table === wanted) ??
      names.find((name) => fullName(name) === wanted) ??
      // Without USAGE on `public` the table is not visible. Match it anyway, so that the error gives the GRANT.
      names.find((name) => name.schema === "public" && !name.schemaUsable && name.table === wanted);
    return found === undefined ? [] : [found];
  }

  // Unlike `test`, `search` keeps no state in a pattern with the `g` flag.
  const fits = (text: string): boolean => text.search(wanted) !== -1;
  const matches = names
    .filter(({ kind }) => kind === KIND.ordinary || kind === KIND.partitioned)
    .filter((name) => (name.visible && fits(name.table)) || fits(fullName(name)));

  // Skip a partition whose parent matches too, since the parent includes its rows.
  const oids = new Set(matches.map(({ oid }) => oid));
  return matches.filter(({ ancestors }) => !ancestors.some(({ oid }) => oids.has(oid)));
}

/** The error for a name or pattern that matches no table. It suggests a similar name from `names`. */
export function missingTable(
  wanted: string | RegExp,
  names: readonly RelationName[],
  { database, server }: DatabaseSettings,
): JobError {
  const place = `in the database "${database}" on ${server}`;
  if (typeof wanted !== "string") {
    return new JobError("settings", `No table ${place} matches ${wanted}. Check the pattern.`);
  }

  const similar = names.find((name) =>
    [name.table, fullName(name)].some((text) => text.toLowerCase() === wanted.toLowerCase()),
  );
  const fix = similar
    ? `Did you mean "${fullName(similar)}"? It needs USAGE on its schema, and the name in its exact case.`
    : 'Check the name, and write "schema.table" for a table outside the search path.';
  return new JobError("settings", `${wanted}: there is no such table ${place}. ${fix}`);
}

/** `schema.table`, as a job or a message names it. */
export function fullName({ schema, table }: TableLocation): string {
  return `${schema}.${table}`;
}
