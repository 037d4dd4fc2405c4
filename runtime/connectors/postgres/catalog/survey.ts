import type { TableRequest } from "../../database/reader.ts";
import type { Connection } from "../connection.ts";
import { matchTables, missingTable } from "./matching.ts";
import { planTable, type TablePlan } from "./plan.ts";
import { refuseUnfit } from "./refusals.ts";
import { describeTables, listTables } from "./tables.ts";
import { Types } from "./types.ts";

/**
 * Settings for the connection that surveys, which it does up to once a second. The planner overrates recursive
 * queries: left alone, it scans whole catalogs and spends a second compiling what takes a millisecond.
 */
export const CATALOG_SESSION = {
  jit: "off",
  enable_seqscan: "off",
  enable_hashjoin: "off",
  enable_mergejoin: "off",
  plan_cache_mode: "force_generic_plan",
};

const ANY_TABLE = /./;

/** Plans every table that the requests mean now. Throws if one is missing or cannot be captured. */
export async function surveyTables(
  connection: Connection,
  requests: readonly TableRequest[],
): Promise<TablePlan[]> {
  const wanted = requests.map(({ table }) => table);
  const names = await listTables(connection, wanted);
  const matched = new Set(wanted.flatMap((table) => matchTables(table, names)));
  const entries = await describeTables(connection, [...matched]);

  const missing = wanted.find((table) => matchTables(table, entries).length === 0);
  if (missing !== undefined) {
    throw missingTable(missing, await listTables(connection, [ANY_TABLE]), connection.settings);
  }

  const typeOids = new Set(entries.flatMap(({ columns }) => columns.map(({ type }) => type)));
  const types = await Types.read(connection, [...typeOids]);

  const plans = requests.flatMap((request, index) =>
    matchTables(request.table, entries).map((entry) =>
      planTable(connection.settings.database, index, request, entry, types),
    ),
  );
  refuseUnfit(plans, connection);
  return plans;
}
