import type { Column, SchemaColumn, ValueKind } from "../../../connector.ts";
import { fixableError, JobError } from "../../../connector.ts";
import type { Server } from "../server.ts";
import { columnType } from "../values/types.ts";
import { findCascades, findReferringColumns } from "./cascades.ts";
import type { ColumnDefinition, Description, MySqlTableSchema } from "./definition.ts";
import { lookUpColumns, lookUpProjection, lookUpTable, lookUpUniqueIndexes, openTable } from "./lookup.ts";
import { formatName, type MySqlTableName, quoteName } from "./names.ts";
import { sqlTypeOf } from "./sql-types.ts";

/** MariaDB adds this to the type of temporal columns in its old format, whose size the log does not give. */
const OLD_TIME_FORMAT = "/* mariadb-5.3 */";

/**
 * Describes a table as it is now, and throws if it cannot be captured. If `wanted` is undefined, the schema
 * has every column that can be captured.
 */
export async function describeTable(
  server: Server,
  requested: MySqlTableName,
  wanted: readonly string[] | undefined,
): Promise<Description> {
  await openTable(server, requested);
  const name = await requireInnoDb(server, requested);
  const all = await lookUpColumns(server, name);
  requireColumns(server, name, all, wanted ?? []);
  const key = await findKey(server, name, all);

  // Without a key, a row is identified by all its values.
  const isWhole = wanted === undefined || key.length === 0;
  const described: SchemaColumn[] = [];
  for (const column of all) {
    described.push(await describeColumn(server, name, column));
  }

  const capturable = described.filter(({ problem }) => key.length === 0 || problem === undefined);
  const needed = [...(isWhole ? capturable.map((column) => column.name) : wanted), ...key];

  // A cascade can change the needed columns through a foreign key, whose columns must then be read too.
  const isNeeded = (column: ColumnDefinition): boolean => needed.includes(column.name);
  const referring = all.every(isNeeded) ? [] : await findReferringColumns(server, name, needed);
  const columns = all.filter((column) => isNeeded(column) || referring.includes(column.name));
  const names = columns.map((column) => column.name);
  const projection = await lookUpProjection(server, name, all, columns);
  requireTimedVersions(name, all[projection.rowEnd ?? -1]);

  const schema: MySqlTableSchema = {
    ...name,
    schema: null,
    columns: described.filter((column) => names.includes(column.name)).map(requireCapturable),
    key: key.map((part) => names.indexOf(part)),
    definition: {
      ...projection,
      width: all.length,
      isWhole,
      cascades: await findCascades(server, name, names),
    },
  };
  return {
    name: server.sameName(name.database, server.settings.database) ? name.table : formatName(name),
    schema,
    columns: described.filter((column) => isWhole || names.includes(column.name)),
  };
}

function requireCapturable({ name, kind, problem }: SchemaColumn): Column {
  if (problem !== undefined) {
    throw new JobError("settings", problem.message);
  }
  return { name, kind: kind as ValueKind };
}

/** The columns that identify a current row. Empty if two different keys could decode to the same text. */
async function findKey(
  server: Server,
  name: MySqlTableName,
  all: readonly ColumnDefinition[],
): Promise<string[]> {
  const { rowEnd } = await lookUpProjection(server, name, all, []);
  // The primary key, or else a unique index without nulls.
  const indexes = await lookUpUniqueIndexes(server, name);
  const parts = indexes
    .values()
    .find((index) => index.every(({ part, nullable }) => part !== null && nullable !== "YES"));
  const key = (parts ?? []).flatMap(({ part }) =>
    all.filter((column) => column.name === part && column.ordinal !== rowEnd),
  );

  for (const { characterSet } of key) {
    if ((await server.characterSets.get(characterSet))?.hasDuplicateEncodings) {
      return [];
    }
  }
  return key.map((column) => column.name);
}

function requireTimedVersions(name: MySqlTableName, rowEnd: ColumnDefinition | undefined): void {
  if (rowEnd === undefined || rowEnd.type === "timestamp") {
    return;
  }

  throw refusal(
    name,
    "this table is versioned by transaction id, and the binlog has no rows for it. Version it by TIMESTAMP(6).",
  );
}

/** Only InnoDB gives a snapshot that is consistent without locks. */
async function requireInnoDb(server: Server, requested: MySqlTableName): Promise<MySqlTableName> {
  const { type, engine, ...name } = await lookUpTable(server, requested);
  const place = `on ${server.settings.server}`;

  if (type === "VIEW") {
    throw refusal(
      name,
      `this is a view ${place}, and the binlog has no rows for it. Read its tables instead.`,
    );
  }
  if (type !== "BASE TABLE" && type !== "SYSTEM VERSIONED") {
    throw refusal(name, `this is a ${type} table ${place}, which is not supported. Read an ordinary table.`);
  }
  if (engine !== "InnoDB") {
    throw fixableError(
      `${formatName(name)}: this table uses ${engine} ${place}, which cannot give a consistent snapshot without a lock.`,
      `ALTER TABLE ${quoteName(name)} ENGINE = InnoDB`,
    );
  }
  return name;
}

function requireColumns(
  server: Server,
  name: MySqlTableName,
  all: readonly ColumnDefinition[],
  wanted: readonly string[],
): void {
  const names = all.map((column) => column.name);
  const missing = wanted.find((column) => !names.includes(column));
  if (missing !== undefined) {
    throw refusal(
      name,
      `there is no column "${missing}" on ${server.settings.server}. It has ${names.join(", ")}.`,
    );
  }

  const old = all.find(({ declared }) => declared.includes(OLD_TIME_FORMAT));
  if (old !== undefined) {
    throw fixableError(
      `${formatName(name)}: column "${old.name}" is in the time format of MariaDB 5.3, which cannot be read from the binlog.`,
      "SET GLOBAL mysql56_temporal_format = ON",
      `ALTER TABLE ${quoteName(name)} FORCE`,
    );
  }
}

async function describeColumn(
  server: Server,
  name: MySqlTableName,
  column: ColumnDefinition,
): Promise<SchemaColumn> {
  const kind = await kindOfColumn(server, column);
  const reason = volatilityProblem(column) ?? (kind === undefined ? typeProblem(column) : undefined);
  const problem = reason === undefined ? undefined : { message: `${formatName(name)}: ${reason}`, sql: [] };
  return { name: column.name, kind, type: sqlTypeOf(server, column), problem };
}

function typeProblem(column: ColumnDefinition): string {
  const [problem, fix] =
    column.characterSet === null || isCompressed(column)
      ? [`the type ${column.declared}`, "change its type"]
      : [`the character set ${column.characterSet}`, "convert it to utf8mb4"];
  return `column "${column.name}" has ${problem}, which is not supported. Leave it out with the columns option, or ${fix}.`;
}

/** The kind of a column's values, or undefined if its type or character set is not supported. */
export async function kindOfColumn(server: Server, column: ColumnDefinition): Promise<ValueKind | undefined> {
  const isForeign = isCompressed(column) || (server.isMariaDb && column.type === "vector");
  return isForeign ? undefined : (await columnType(column, server.characterSets))?.kind;
}

function isCompressed({ labels, declared }: ColumnDefinition): boolean {
  return labels === undefined && declared.includes("COMPRESSED");
}

/** Rejects a volatile virtual column: the log has the value that the writer computed, but SELECT recomputes it. */
function volatilityProblem(column: ColumnDefinition): string | undefined {
  if (column.volatility !== "read") {
    return undefined;
  }

  return (
    `the virtual column "${column.name}" depends on the session's time zone or settings, the clock or chance, ` +
    "so the binlog and SELECT can differ on it. Leave it out with the columns option, which needs a table with a key."
  );
}

function refusal(name: MySqlTableName, message: string): JobError {
  return new JobError("settings", `${formatName(name)}: ${message}`);
}
