import { Problems } from "../../../connector.ts";
import type { DescribeRows } from "../../cdc/row-types.ts";
import { MARKER_TABLE } from "../../connection/settings.ts";
import { PostgresConnection } from "../connection.ts";
import { kindOf } from "../values/parsers.ts";
import { ANY_TABLE, CATALOG_SESSION, findTables } from "./discovery.ts";
import { fullName } from "./matching.ts";

/** Describes the rows of the given tables, or of all tables, for `livejoin types`. */
export const describeRows: DescribeRows = async (settings, tables) => {
  await using connection = await PostgresConnection.open(settings, { session: CATALOG_SESSION });
  const problems = new Problems();
  const { entries, types } = await findTables(connection, tables.length > 0 ? tables : [ANY_TABLE], problems);
  if (tables.length > 0) {
    problems.throwIfAny();
  }

  return entries
    .filter(({ table }) => tables.length > 0 || table !== MARKER_TABLE)
    .map((entry) => ({
      name: entry.visible ? entry.table : fullName(entry),
      columns: entry.columns.map(({ name, type, modifier, nullable, dimensions }) => {
        const labels = types.labels(type);
        return {
          name,
          kind: kindOf(types.format(type, modifier)),
          isNullable: nullable,
          dimensions: types.dimensions(type, dimensions),
          labels: labels && [...labels.keys()],
        };
      }),
    }));
};
