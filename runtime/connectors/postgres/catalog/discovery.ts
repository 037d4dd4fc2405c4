import { JobError, Problems } from "../../../connector.ts";
import { skipsOwnTarget } from "../../cdc/own-targets.ts";
import type { TableRequest } from "../../cdc/reader.ts";
import type { PostgresConnection } from "../connection.ts";
import { matchTables, missingTable } from "./matching.ts";
import { planTable, type TablePlan } from "./plan.ts";
import { tableProblemsOf } from "./table-problems.ts";
import { describeTables, listTables, type TableEntry } from "./tables.ts";
import { TypeCatalog } from "./types.ts";

/**
 * Session settings for the connection that polls the catalog, up to once a second. PostgreSQL overestimates
 * the cost of recursive queries: by default it scans whole catalogs, and spends a second on JIT compilation
 * for a query that runs in a millisecond.
 */
export const CATALOG_SESSION = {
  jit: "off",
  enable_seqscan: "off",
  enable_hashjoin: "off",
  enable_mergejoin: "off",
  plan_cache_mode: "force_generic_plan",
};

/** A pattern that matches every table. */
export const ANY_TABLE = /./;

/** Plans every table that the requests match now. Throws if one is missing or cannot be captured. */
export async function discoverTables(
  connection: PostgresConnection,
  requests: readonly TableRequest[],
): Promise<TablePlan[]> {
  const problems = new Problems();
  const plans = await examineTables(connection, requests, problems);
  problems.throwIfAny();
  return plans;
}

/**
 * Adds to `problems` every reason why a table cannot be captured. Returns the plans of the tables that have
 * no problem, or only problems that come with SQL to fix them.
 */
export async function examineTables(
  connection: PostgresConnection,
  requests: readonly TableRequest[],
  problems: Problems,
): Promise<TablePlan[]> {
  const wanted = requests.map(({ table }) => table);
  const { entries, types } = await findTables(connection, wanted, problems);
  const plans = requests.flatMap((request, index) => {
    const matched = matchTables(request.table, entries);
    const read = matched.filter(
      ({ schema, table }) => !skipsOwnTarget(request, { namespace: schema, table }),
    );
    if (matched.length > 0 && read.length === 0) {
      const problem = `${request.table} matches only tables that the job itself writes on ${connection.settings.server}.`;
      problems.add(new JobError("settings", `${problem} Check the pattern.`));
    }
    return read.map((entry) => planTable(connection, index, request, entry, types));
  });

  return plans.filter((plan) => {
    const refusals = tableProblemsOf(plan, connection, plans);
    for (const refusal of refusals) {
      problems.add(refusal);
    }
    return refusals.every(({ sql }) => sql.length > 0);
  });
}

/** Describes the tables that match the names and patterns. One that matches nothing is added to `problems`. */
export async function findTables(
  connection: PostgresConnection,
  wanted: readonly (string | RegExp)[],
  problems: Problems,
): Promise<{ entries: TableEntry[]; types: TypeCatalog }> {
  const names = await listTables(connection, wanted);
  const matched = new Set(wanted.flatMap((table) => matchTables(table, names)));
  const entries = await describeTables(connection, [...matched]);

  for (const missing of wanted.filter((table) => matchTables(table, entries).length === 0)) {
    problems.add(missingTable(missing, await listTables(connection, [ANY_TABLE]), connection.settings));
  }

  const typeOids = new Set(entries.flatMap(({ columns }) => columns.map(({ type }) => type)));
  return { entries, types: await TypeCatalog.read(connection, [...typeOids]) };
}
