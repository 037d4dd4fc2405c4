/** What the connectors say of the table `t`: its columns' operands by name, and the weights of a collation. */

import { parseSettings } from "../../../runtime/connectors/connection/settings.ts";
import { kindOfColumn } from "../../../runtime/connectors/mysql/catalog/describe.ts";
import { lookUpColumns } from "../../../runtime/connectors/mysql/catalog/lookup.ts";
import * as mysqlTypes from "../../../runtime/connectors/mysql/catalog/sql-types.ts";
import { Server } from "../../../runtime/connectors/mysql/server.ts";
import * as postgresTypes from "../../../runtime/connectors/postgres/catalog/case-folding.ts";
import { findTables } from "../../../runtime/connectors/postgres/catalog/discovery.ts";
import { PostgresConnection } from "../../../runtime/connectors/postgres/connection.ts";
import { kindOf } from "../../../runtime/connectors/postgres/values/parsers.ts";
import { Problems } from "../../../runtime/failures/problems.ts";

export async function postgresCatalog(database) {
  const connection = await PostgresConnection.open(parseSettings("postgres", database.url, {}));
  const { entries, types } = await findTables(connection, ["t"], new Problems());
  const operands = entries[0].columns.map((column) => {
    const format = types.format(column.type, column.modifier);
    const array = format.delimiters.length > 0 || undefined;
    return [column.name, { kind: kindOf(format), array, type: types.sqlType(column) }];
  });

  return {
    operands: Object.fromEntries(operands),
    learn: (id) => postgresTypes.learnCollationById(connection, id),
    [Symbol.asyncDispose]: () => connection[Symbol.asyncDispose](),
  };
}

export async function mysqlCatalog(database) {
  const server = await Server.open(parseSettings("mysql", database.url, {}));
  const operands = {};
  for (const column of await lookUpColumns(server, { database: database.name, table: "t" })) {
    operands[column.name] = {
      kind: await kindOfColumn(server, column),
      type: mysqlTypes.sqlTypeOf(server, column),
    };
  }

  return {
    operands,
    learn: (id) => mysqlTypes.learnCollationById(server, id),
    [Symbol.asyncDispose]: async () => server.connection.close(),
  };
}
