// Reads a target table's columns, indexes, triggers and foreign keys from PostgreSQL's catalog.

import { JobError, type TargetDescription } from "../../../connector.ts";
import type { TableMetadata, TargetColumn } from "../../sql-sink/target.ts";
import { fullName, matchTables } from "../catalog/matching.ts";
import { type TypeUse, typeUseSql } from "../catalog/sql-types.ts";
import { KIND, listTables } from "../catalog/tables.ts";
import { TypeCatalog } from "../catalog/types.ts";
import type { PostgresConnection } from "../connection.ts";
import type { TableLocation } from "../quoting.ts";
import { columnTypeOf } from "./types.ts";

/** A column, with what a statement needs to know of it. */
export interface PostgresColumn extends TargetColumn {
  /** Its type without domains and modifiers. A cast to `varchar(5)` would truncate a value, whereas assigning it fails. */
  readonly cast: string;
  readonly isCollatable: boolean;
  readonly isDomain: boolean;
  /**
   * Whether the column's own parser, which COPY uses, reads text as that cast does. It may not if the cast from text is
   * a function, or for an interval with fields: `interval minute to second` takes "1:30" for 90 seconds.
   */
  readonly parsesAsCast: boolean;
}

/** A table, with what a load needs to know of it. */
export interface PostgresTable extends TableMetadata {
  readonly columns: readonly PostgresColumn[];
  readonly hasRules: boolean;
}

interface TargetTableRow extends Omit<PostgresTable, "columns"> {
  readonly kind: string;
  readonly columns: readonly (Omit<PostgresColumn, "type" | "cast" | "parsesAsCast"> & {
    use: TypeUse;
    hasCastFunction: boolean;
  })[];
}

/** The bits of `pg_trigger.tgtype` for ROW, BEFORE and INSERT. */
const BEFORE_INSERT_OF_ROW = 0b111;
/** The bits for ROW, BEFORE and UPDATE. */
const BEFORE_UPDATE_OF_ROW = 0b10011;

const INTERVAL_WITH_FIELDS = /^interval [a-z]/;

/** The query for `TargetConnection.foreignKeys`. */
export const FOREIGN_KEYS = `
  SELECT json_build_object(
    'child', coalesce(pg_partition_root(conrelid), conrelid)::regclass::text,
    'parent', coalesce(pg_partition_root(confrelid), confrelid)::regclass::text,
    'parentColumns', ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = confrelid AND attnum = ANY (confkey))
  ) AS entry
  FROM pg_constraint WHERE contype = 'f' AND conparentid = 0`;

const DESCRIBE_TABLE = `
  SELECT json_build_object(
    'kind', c.relkind,
    'hasRules', c.relhasrules,
    'cascades', EXISTS (SELECT FROM pg_constraint WHERE confrelid = c.oid AND confdeltype IN ('c', 'n', 'd')),
    'insertTriggers', CASE WHEN c.relhasrules OR EXISTS (
        SELECT FROM pg_trigger WHERE tgtype & ${BEFORE_INSERT_OF_ROW} = ${BEFORE_INSERT_OF_ROW}
          AND (tgrelid = c.oid OR tgrelid IN (SELECT relid FROM pg_partition_tree(c.oid))))
      THEN 'some' ELSE 'none' END,
    'root', coalesce(pg_partition_root(c.oid), c.oid)::regclass::text,
    'triggers', ARRAY(
      SELECT json_build_object(
        'name', tgname, 'body', prosrc,
        'before', array_remove(ARRAY[
          CASE WHEN tgtype & ${BEFORE_INSERT_OF_ROW} = ${BEFORE_INSERT_OF_ROW} THEN 'insert' END,
          CASE WHEN tgtype & ${BEFORE_UPDATE_OF_ROW} = ${BEFORE_UPDATE_OF_ROW} THEN 'update' END], NULL),
        'fills', CASE WHEN lanname IN ('c', 'internal') THEN split_part(encode(tgargs, 'escape'), '\\000', 1) END,
        'firesOn', CASE tgenabled WHEN 'O' THEN 'origin' WHEN 'R' THEN 'replica' ELSE 'both' END)
      FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid JOIN pg_language l ON l.oid = prolang
      WHERE NOT tgisinternal AND tgenabled <> 'D'
        AND (tgrelid = c.oid OR tgrelid IN (SELECT relid FROM pg_partition_tree(c.oid)))),
    'columns', ARRAY(
      SELECT json_strip_nulls(json_build_object(
        'name', attname, 'declared', format_type(atttypid, atttypmod),
        'use', json_build_object(${typeUseSql("atttypid", "atttypmod", "0")}),
        'isNullable', NOT attnotnull, 'isGenerated', attgenerated <> '', 'isCollatable', attcollation <> 0,
        'isDomain', (SELECT typtype = 'd' FROM pg_type WHERE oid = atttypid),
        'hasCastFunction', EXISTS (
          WITH RECURSIVE bases(type) AS (
            SELECT atttypid UNION SELECT typbasetype FROM pg_type JOIN bases ON pg_type.oid = type)
          SELECT FROM pg_cast JOIN bases ON casttarget = type WHERE castsource = 'text'::regtype AND castmethod = 'f'),
        'isRequired', attnotnull AND NOT atthasdef AND attidentity = ''
          AND (SELECT typdefaultbin IS NULL FROM pg_type WHERE oid = atttypid),
        'autoIncrement', CASE WHEN attidentity = 'a' THEN 'always'
          WHEN attidentity = 'd' OR pg_get_expr(adbin, adrelid) LIKE 'nextval(%' THEN 'by-default' END))
      FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
      WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
    'uniqueIndexes', ARRAY(
      SELECT json_build_object(
        'isPrimary', indisprimary,
        'isPlain', indisunique AND indisvalid AND indexprs IS NULL AND indpred IS NULL,
        'columns', ARRAY(
          SELECT attname FROM unnest(indkey::int2[]) WITH ORDINALITY k(number, place)
          JOIN pg_attribute ON attrelid = c.oid AND attnum = number WHERE place <= indnkeyatts ORDER BY place))
      FROM pg_index WHERE indrelid = c.oid AND (indisunique OR indisexclusion))
  ) AS entry
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1::name AND relname = $2::name`;

const DESCRIBE_COLUMNS = `
  SELECT json_strip_nulls(json_build_object(
    'columns', ARRAY(
      SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
    'primaryKey', (
      SELECT array_agg(attname ORDER BY array_position(conkey, attnum))
      FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
      WHERE conrelid = c.oid AND contype = 'p')
  )) AS description
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE nspname = $1::name AND relname = $2::name AND relkind IN ('${KIND.ordinary}', '${KIND.partitioned}')
    AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')`;

/** Finds a table as a source would. For a missing one, it returns where CREATE TABLE would put it. */
export async function locateTable(connection: PostgresConnection, name: string): Promise<TableLocation> {
  const [found] = matchTables(name, await listTables(connection, [name]));
  if (found !== undefined) {
    return found;
  }

  const dot = name.indexOf(".");
  if (dot >= 0) {
    return { schema: name.slice(0, dot), table: name.slice(dot + 1) };
  }

  const schema = await connection.queryValue<string | null>("SELECT current_schema()");
  const { server, user, session } = connection.settings;
  if (schema === null && session.settings.search_path !== undefined) {
    throw new JobError(
      "settings",
      `${name} on ${server}: the URL's search path, ${session.settings.search_path}, has no schema that exists ` +
        `and that "${user}" may use. Check its spelling, and GRANT USAGE on the schema.`,
    );
  }
  return { schema: schema ?? "public", table: name };
}

/** As `TargetConnection.describeColumns`. */
export async function describeTargetColumns(
  connection: PostgresConnection,
  { schema, table }: TableLocation,
): Promise<TargetDescription | undefined> {
  const [description] = await connection.queryColumn<TargetDescription>(DESCRIBE_COLUMNS, [schema, table]);
  return description;
}

/** Describes a table, if it exists. */
export async function describeTarget(
  connection: PostgresConnection,
  place: TableLocation,
): Promise<PostgresTable | undefined> {
  const [row] = await connection.queryColumn<TargetTableRow>(DESCRIBE_TABLE, [place.schema, place.table]);
  if (row === undefined) {
    return undefined;
  }

  const { kind, columns, ...table } = row;
  if (kind !== KIND.ordinary && kind !== KIND.partitioned) {
    throw new JobError(
      "settings",
      `${fullName(place)} on ${connection.settings.server}: this is a view or a foreign table, which cannot be ` +
        "written exactly once. Name an ordinary table.",
    );
  }

  const types = await TypeCatalog.read(
    connection,
    columns.map(({ use }) => use.type),
  );
  const described = columns.map(
    ({ use, hasCastFunction, ...column }): PostgresColumn => ({
      ...column,
      type: columnTypeOf(types, use),
      cast: types.cast(use.type),
      parsesAsCast: !hasCastFunction && !INTERVAL_WITH_FIELDS.test(types.sqlType(use).declared),
    }),
  );
  return { ...table, columns: described };
}
