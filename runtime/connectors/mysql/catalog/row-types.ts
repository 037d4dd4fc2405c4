import { Problems } from "../../../connector.ts";
import type { DescribeRows, TypedColumn, TypedTable } from "../../cdc/row-types.ts";
import { MARKER_TABLE } from "../../connection/settings.ts";
import { Server } from "../server.ts";
import { kindOfColumn } from "./describe.ts";
import { lookUpColumns, openTable } from "./lookup.ts";
import { findTables, formatName, type MySqlTableName, parseName } from "./names.ts";

/** Describes the rows of the given tables, or of all tables, for `livejoin types`. */
export const describeRows: DescribeRows = async (settings, tables) => {
  using server = await Server.open(settings);
  const all = await findTables(server, { table: /^/, columns: undefined, from: "snapshot" });
  const names =
    tables.length > 0
      ? tables.map((table) => parseName(server.settings, table))
      : all.filter(({ table }) => table !== MARKER_TABLE);

  const problems = new Problems();
  const described: TypedTable[] = [];
  for (const name of names) {
    await problems.attempt(async () => described.push(await describeTable(server, name)));
  }
  problems.throwIfAny();
  return described;
};

async function describeTable(server: Server, name: MySqlTableName): Promise<TypedTable> {
  // Check access first, because the catalog silently omits the columns that the user may not read.
  await openTable(server, name);

  const columns: TypedColumn[] = [];
  for (const column of await lookUpColumns(server, name)) {
    const { type, labels, isNullable } = column;
    const isKnown = type === "enum" && labels?.every((label) => label !== null);
    const kind = await kindOfColumn(server, column);
    columns.push({
      name: column.name,
      kind,
      isNullable,
      dimensions: 0,
      labels: isKnown ? (labels as string[]) : undefined,
    });
  }
  return { name: name.database === server.settings.database ? name.table : formatName(name), columns };
}
