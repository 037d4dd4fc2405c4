import type { PostgresConnection } from "../connection.ts";
import type { TableLocation } from "../quoting.ts";
import { type TypeUse, typeUseSql } from "./sql-types.ts";

/** The name of a table, a view or any other relation that `SELECT` can read. */
export interface RelationName extends TableLocation {
  readonly oid: number;
  /** Whether the user's `search_path` finds it by its unqualified name. */
  readonly visible: boolean;
  /** Whether the user has USAGE on its schema. The search path skips schemas without it. */
  readonly schemaUsable: boolean;
  /** `pg_class.relkind`. */
  readonly kind: string;
  /** The partitioned tables that it is a partition of, at any level. */
  readonly ancestors: readonly { readonly oid: number; readonly namespace: number }[];
}

/** A table as the catalog describes it now. */
export interface TableEntry extends RelationName {
  readonly namespace: number;
  /** The transactions that put it and each of its ancestors in their schemas and under their parents. */
  readonly placedBy: readonly string[];
  readonly owned: boolean;
  readonly rowSecurity: boolean;
  readonly columns: readonly ColumnEntry[];
  /** The primary key, unless it is deferrable: such a key may hold duplicates inside a transaction. */
  readonly primaryKey: readonly string[];
  /** The table itself, followed by its partitions or inheritance children at every level. */
  readonly members: readonly [TableOrPartition, ...TableOrPartition[]];
}

/** One column of a table. */
export interface ColumnEntry extends TypeUse {
  readonly name: string;
  readonly number: number;
  /** `pg_attribute.attgenerated`. */
  readonly generated: string;
  readonly readable: boolean;
  readonly nullable: boolean;
  /** The declared dimensions of an array. The server does not enforce them. */
  readonly dimensions: number;
  /** The transaction that last altered the column. */
  readonly alteredBy: string;
}

/** A table or one of its partitions. */
export interface TableOrPartition extends TableLocation {
  readonly oid: number;
  readonly kind: string;
  readonly logged: boolean;
  /** `pg_class.relfilenode`, which changes when the table is truncated or rewritten. */
  readonly file: number;
  readonly fullIdentity: boolean;
  /** The columns of the index that serves as its replica identity. */
  readonly identity: readonly string[];
  /** The transaction that made it a partition. */
  readonly attachedBy: string | null;
  /** Whether it was created as a partition and never rewritten, so that all its rows went through the log. */
  readonly bornAttached: boolean;
}

/** The values of `pg_class.relkind` that can be captured. */
export const KIND = { ordinary: "r", partitioned: "p" } as const;

/** The values of `pg_attribute.attgenerated`. */
export const GENERATED = { never: "", stored: "s", virtual: "v" } as const;

// These queries read the catalog tables directly. Views and functions such as pg_partition_tree lock the
// user's tables, so they would block on the DDL that the queries are meant to detect.

const listTablesWhere = (condition: string): string => `
  SELECT json_build_object(
    'oid', c.oid::int8, 'schema', n.nspname, 'table', c.relname, 'kind', c.relkind,
    'visible', coalesce(pg_table_is_visible(c.oid), false),
    'schemaUsable', has_schema_privilege(c.relnamespace, 'USAGE'),
    'ancestors', ARRAY(
      WITH RECURSIVE up(oid) AS (
        SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid AND c.relispartition
        UNION SELECT inhparent FROM pg_inherits JOIN up ON inhrelid = up.oid)
      SELECT json_build_object('oid', oid::int8, 'namespace', relnamespace::int8)
      FROM up JOIN pg_class USING (oid) ORDER BY oid)
  ) AS name
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^(pg_|information_schema$)' AND ${condition}
  ORDER BY n.nspname, c.relname`;

const keyColumns = (table: string, condition: string): string => `
  ARRAY(
    SELECT a.attname FROM pg_index i, unnest(i.indkey::int2[]) WITH ORDINALITY k(number, place), pg_attribute a
    WHERE i.indrelid = ${table} AND i.indisvalid AND i.indimmediate AND ${condition}
      AND k.place <= i.indnkeyatts AND a.attrelid = i.indrelid AND a.attnum = k.number
    ORDER BY k.place)`;

const IS_IDENTITY = "CASE m.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END";

// ATTACH PARTITION updates the pg_attribute rows of the user's columns but not those of system columns, so if
// both were written by the same command, the table was created as a partition. A transaction id from before a
// wraparound can have a negative age, and such a partition is not new.
const BORN_ATTACHED = `
  m.relispartition AND m.relfilenode IN (m.oid, 0) AND age(attached_by::xid) >= 0 AND EXISTS (
    SELECT FROM pg_attribute own JOIN pg_attribute system USING (attrelid)
    WHERE attrelid = m.oid AND own.attinhcount > 0 AND system.attname = 'ctid'
      AND own.xmin = system.xmin AND own.cmin = system.cmin)`;

const PLACED_BY = `
  ARRAY(
    WITH RECURSIVE up(oid) AS (SELECT c.oid UNION SELECT inhparent FROM pg_inherits JOIN up ON inhrelid = up.oid)
    SELECT i.xmin::text FROM up JOIN pg_inherits i ON inhrelid = up.oid
    UNION SELECT d.xmin::text FROM up JOIN pg_depend d ON classid = 'pg_class'::regclass AND objid = up.oid
    WHERE refclassid = 'pg_namespace'::regclass
    ORDER BY 1)`;

const DESCRIBE_TABLES = `
  SELECT c.oid, json_build_object(
    'namespace', c.relnamespace::int8,
    'placedBy', ${PLACED_BY},
    'owned', pg_has_role(c.relowner, 'USAGE'),
    'rowSecurity', row_security_active(c.oid),
    'primaryKey', ${keyColumns("c.oid", "i.indisprimary")},
    'columns', ARRAY(
      SELECT json_build_object(
        'name', attname, 'number', attnum, ${typeUseSql("atttypid", "atttypmod", "attcollation")},
        'generated', attgenerated, 'alteredBy', xmin,
        -- It is null for a column that has been dropped since this query began, which is no lack of a grant.
        'readable', has_column_privilege(c.oid, attnum, 'SELECT') IS NOT FALSE,
        'nullable', NOT attnotnull, 'dimensions', attndims)
      FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
    'members', ARRAY(
      WITH RECURSIVE down(oid, attached_by) AS (
        SELECT c.oid, NULL::text
        UNION SELECT inhrelid, pg_inherits.xmin::text FROM pg_inherits JOIN down ON inhparent = down.oid)
      SELECT json_build_object(
        'oid', m.oid::int8, 'schema', n.nspname, 'table', m.relname, 'kind', m.relkind,
        'logged', m.relpersistence = 'p', 'file', m.relfilenode::int8,
        'fullIdentity', m.relreplident = 'f', 'identity', ${keyColumns("m.oid", IS_IDENTITY)},
        'attachedBy', attached_by, 'bornAttached', ${BORN_ATTACHED})
      FROM down JOIN pg_class m USING (oid) JOIN pg_namespace n ON n.oid = m.relnamespace
      ORDER BY m.oid <> c.oid, m.oid)
  ) AS details
  FROM pg_class c WHERE c.oid = ANY ($1::oid[])`;

/** The candidate tables for `wanted`, in order of name. `matchTables` picks the real matches. */
export async function listTables(
  connection: PostgresConnection,
  wanted: readonly (string | RegExp)[],
): Promise<RelationName[]> {
  return wanted.every((name) => typeof name === "string")
    ? await connection.queryColumn(listTablesWhere("c.relname = ANY ($1::name[])"), [wanted.flatMap(tailsOf)])
    : await connection.queryColumn(listTablesWhere("true"));
}

/** Every possible table name in `name`. A dot may separate the schema from the table, or be part of either. */
function tailsOf(name: string): string[] {
  return name.split(".").map((_, index, parts) => parts.slice(index).join("."));
}

/** Describes the tables, leaving out any that was dropped since it was listed. */
export async function describeTables(
  connection: PostgresConnection,
  names: readonly RelationName[],
): Promise<TableEntry[]> {
  type Row = { oid: number; details: Omit<TableEntry, keyof RelationName> };
  const rows = await connection.query<Row>(DESCRIBE_TABLES, [names.map(({ oid }) => oid)]);
  const described = new Map(rows.map(({ oid, details }) => [oid, details]));

  return names.flatMap((name) => {
    const details = described.get(name.oid);
    return details === undefined ? [] : [{ ...name, ...details }];
  });
}
