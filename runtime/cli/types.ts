import { type DescribeRows, declareRows } from "../connectors/cdc/row-types.ts";
import { type Dialect, parseSettings, type ValueOptions } from "../connectors/connection/settings.ts";
import { dialectOf } from "../connectors/connection/url.ts";
import { isTransient, JobError } from "../failures/errors.ts";
import { writeResult } from "./program.ts";

const CATALOGS: Record<Dialect, () => Promise<{ describeRows: DescribeRows }>> = {
  mysql: () => import("../connectors/mysql/catalog/row-types.ts"),
  postgres: () => import("../connectors/postgres/catalog/row-types.ts"),
};

/** Prints a module with the row types of some of a database's tables, or of all, and the database's own type. */
export async function printTypes(
  url: string,
  tables: readonly string[],
  values: ValueOptions,
): Promise<void> {
  const settings = parseSettings(dialectOf(url), url, {});
  const { describeRows } = await CATALOGS[settings.dialect]();

  const described = await describeRows(settings, [...new Set(tables)]).catch((error: unknown) => {
    // An unreachable server is reported as a settings error, as it is on a job's first run.
    throw isTransient(error) ? new JobError("settings", error.message, { cause: error }) : error;
  });
  if (described.length === 0) {
    const { database, server, user } = settings;
    throw new JobError(
      "settings",
      `"${user}" sees no table in "${database}" on ${server}. Check the URL and the grants.`,
    );
  }
  await writeResult(declareRows(settings.database, described, values));
}
