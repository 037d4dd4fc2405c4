// Reads a target table's columns, indexes, triggers and foreign keys from MySQL's or MariaDB's catalog.

import { fixableError, JobError, type TargetDescription } from "../../../connector.ts";
import type { ForeignKey, TableMetadata, TargetColumn, Trigger, UniqueIndex } from "../../sql-sink/target.ts";
import type { ColumnDefinition } from "../catalog/definition.ts";
import {
  isMissingTable,
  lookUpColumns,
  lookUpTable,
  lookUpUniqueIndexes,
  OF_TABLE,
  showCreateTable,
} from "../catalog/lookup.ts";
import { formatName, type MySqlTableName, quoteName } from "../catalog/names.ts";
import { quote } from "../connection.ts";
import { ERRNO, errnoOf } from "../errors.ts";
import type { Server } from "../server.ts";
import { columnTypeOf } from "./types.ts";

/** A column, with what a statement needs to know of it. */
export interface MysqlColumn extends TargetColumn {
  readonly characterSet: string | null;
  readonly collation: string | null;
  /** What follows the type in its definition, such as ` NOT NULL DEFAULT 0`. */
  readonly attributes: string;
}

/** A name that no table has. */
const ABSENT_TABLE = "livejoin_absent";

/** As `TargetConnection.describeColumns`, except that it may fail with the server's error for a missing or forbidden table. */
export async function describeTargetColumns(
  server: Server,
  name: MySqlTableName,
): Promise<TargetDescription | undefined> {
  if ((await lookUpTable(server, name)).engine === null) {
    return undefined;
  }

  // This fails without a grant on the whole table. The catalog alone would silently omit the forbidden columns.
  await showCreateTable(server, name);
  const columns = (await lookUpColumns(server, name)).map((column) => column.name);
  const primary = (await describeIndexes(server, name)).find(({ isPrimary }) => isPrimary);

  // It has no columns if it was dropped meanwhile.
  return columns.length > 0 ? { columns, primaryKey: primary?.columns } : undefined;
}

/** Describes a table, if it exists. */
export async function describeTarget(
  server: Server,
  name: MySqlTableName,
): Promise<TableMetadata | undefined> {
  const { type, engine } = await lookUpTable(server, name);
  if (type === "") {
    return undefined;
  }

  // The marker is in InnoDB, and a transaction is atomic only within one engine.
  if (engine !== "InnoDB") {
    const place = `${formatName(name)} on ${server.settings.server}`;
    throw engine === null
      ? new JobError(
          "settings",
          `${place}: this is a view, which cannot be written exactly once. Name an ordinary table.`,
        )
      : fixableError(
          `${place}: this table uses ${engine}, so a crash could leave half of a delivery in it.`,
          `ALTER TABLE ${quoteName(name)} ENGINE = InnoDB`,
        );
  }

  const triggers = await listTriggers(server, name);
  return {
    root: quoteName(name),
    grantToSeeKeys: (await seesAllTables(server, name.database))
      ? undefined
      : `GRANT REFERENCES ON ${quote(name.database)}.* TO ${await server.connection.account()}`,
    triggers,
    columns: await describeColumns(server, name),
    uniqueIndexes: await describeIndexes(server, name),
    cascades: await hasCascades(server, name),
    insertTriggers: await findInsertTriggers(server, name, triggers),
  };
}

async function describeColumns(server: Server, name: MySqlTableName): Promise<MysqlColumn[]> {
  const columns = await lookUpColumns(server, name);
  const lines = (await showCreateTable(server, name)).split("\n");
  const details = await server.connection.query(
    `SELECT column_name AS name, character_maximum_length AS size, extra AS extra, column_default AS given
      FROM information_schema.columns ${OF_TABLE}`,
    [name.database, name.table],
  );

  return columns.map((column) => {
    const { size, extra, given } = details.find((detail) => detail.name === column.name) ?? {};
    const isAutoIncrement = extra?.includes("auto_increment") === true;
    // An ENUM's first label is its default.
    const hasDefault = given != null || isAutoIncrement || column.isGenerated || column.type === "enum";
    return {
      name: column.name,
      declared: column.declared,
      type: columnTypeOf(server, column, size == null ? undefined : Number(size)),
      isNullable: column.isNullable,
      isGenerated: column.isGenerated,
      isRequired: !column.isNullable && !hasDefault,
      autoIncrement: isAutoIncrement ? "by-default" : undefined,
      characterSet: column.characterSet,
      collation: column.collation,
      attributes: attributesOf(column, lines),
    };
  });
}

/** Finds a column's attributes in the `lines` of SHOW CREATE TABLE, which has one line for each column. */
function attributesOf({ name, declared, isNullable }: ColumnDefinition, lines: readonly string[]): string {
  const start = `  ${quote(name)} ${declared}`;
  const line = lines.find((one) => one.startsWith(start));
  return line?.slice(start.length).replace(/,$/, "") ?? (isNullable ? "" : " NOT NULL");
}

/** As `TargetConnection.foreignKeys`. The catalog shows only those of tables on which the user has some grant. */
export async function listForeignKeys({ connection }: Server): Promise<ForeignKey[]> {
  type Part = Record<"db" | "child" | "name" | "parentDb" | "parent" | "part", string>;
  const parts = await connection.query<Part>(
    `SELECT table_schema AS db, table_name AS child, constraint_name AS name, referenced_table_schema AS parentDb,
        referenced_table_name AS parent, referenced_column_name AS part
      FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL`,
  );

  return [...Map.groupBy(parts, ({ db, child, name }) => quote(db, child, name)).values()].map((key) => {
    const { db, child, parentDb, parent } = key[0] as Part;
    return {
      child: quote(db, child),
      parent: quote(parentDb, parent),
      parentColumns: key.map(({ part }) => part),
    };
  });
}

/**
 * Whether the user has a grant on the whole database, directly or through a role. Only such a user is told that a table
 * is missing; any other is told that access is denied.
 */
async function seesAllTables(server: Server, database: string): Promise<boolean> {
  try {
    await showCreateTable(server, { database, table: ABSENT_TABLE });
    return true;
  } catch (error) {
    if (!isMissingTable(error) && errnoOf(error) !== ERRNO.tableDenied) {
      throw error;
    }
    return isMissingTable(error);
  }
}

/** Without the TRIGGER grant, MariaDB shows a table's triggers without their code, and MySQL shows none. */
async function listTriggers({ connection }: Server, { database, table }: MySqlTableName): Promise<Trigger[]> {
  const rows = await connection.query<{ name: string; event: string; timing: string; body: string | null }>(
    `SELECT trigger_name AS name, event_manipulation AS event, action_timing AS timing, action_statement AS body
      FROM information_schema.triggers WHERE event_object_schema = ? AND event_object_table = ?`,
    [database, table],
  );
  return rows.map(({ name, event, timing, body }) => ({
    name,
    before: (["insert", "update"] as const).filter(
      (verb) => timing === "BEFORE" && verb === event.toLowerCase(),
    ),
    body: body || null,
    firesOn: "both",
  }));
}

async function findInsertTriggers(
  { connection, isMariaDb }: Server,
  { database, table }: MySqlTableName,
  triggers: readonly Trigger[],
): Promise<TableMetadata["insertTriggers"]> {
  if (triggers.length > 0 || isMariaDb) {
    return triggers.some(({ before }) => before.includes("insert")) ? "some" : "none";
  }

  const isOwn = "privilege_type = 'TRIGGER' AND REPLACE(grantee, '''', '') = CURRENT_USER()";
  const grants = await connection.query(
    `SELECT 1 FROM information_schema.user_privileges WHERE ${isOwn}
      UNION SELECT 1 FROM information_schema.schema_privileges WHERE ${isOwn} AND table_schema = ?
      UNION SELECT 1 FROM information_schema.table_privileges ${OF_TABLE} AND ${isOwn}`,
    [database, database, table],
  );
  return grants.length > 0 ? "none" : "hidden";
}

/** Only a B-tree counts as plain. MariaDB's HASH index keeps long values unique, but is not used to look them up. */
async function describeIndexes(server: Server, table: MySqlTableName): Promise<UniqueIndex[]> {
  return [...(await lookUpUniqueIndexes(server, table))].map(([name, index]) => ({
    columns: index.flatMap(({ part }) => part ?? []),
    isPrimary: name === "PRIMARY",
    isPlain: index.every(({ part, type }) => part !== null && type === "BTREE"),
  }));
}

async function hasCascades(server: Server, { database, table }: MySqlTableName): Promise<boolean> {
  const rules = await server.connection.query(
    `SELECT 1 FROM information_schema.referential_constraints
      WHERE unique_constraint_schema = ? AND referenced_table_name = ? AND delete_rule IN ('CASCADE', 'SET NULL')`,
    [database, table],
  );
  return rules.length > 0;
}
