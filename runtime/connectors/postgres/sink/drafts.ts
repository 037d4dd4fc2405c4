// For suggested DDL: chooses the PostgreSQL type that holds every value of a column from PostgreSQL or MySQL.

import type { SqlType } from "../../../connector.ts";
import type { DraftColumn, TargetColumn } from "../../sql-sink/target.ts";
import { quoteName } from "../quoting.ts";
import { WITHOUT_SECONDS } from "./types.ts";

const INTEGERS = [
  { name: "smallint", bits: 16 },
  { name: "integer", bits: 32 },
  { name: "bigint", bits: 64 },
] as const;
const MOST_PRECISION = 1000;
const MOST_VARCHAR = 10_485_760;

/** The types that livejoin passes on as opaque text, and that every PostgreSQL database has. */
const BUILT_IN =
  /^(inet|cidr|macaddr8?|oid|pg_lsn|tsvector|tsquery|"char"|(int[48]|num|ts|tstz|date)(multi)?range)$/;
/** Built-in types that no primary key can have. */
const UNORDERED = /^(json|jsonpath|xml|point|line|lseg|box|path|polygon|circle)$/;

/** As `SqlSyntax.draftTypes`, for one column. */
export function draftType({ type, isArray, isKey }: DraftColumn): string {
  const element = isKept(type, isKey) ? type.declared : nearest(type, isKey);
  return isArray ? `${element}[]` : element;
}

/** As `SqlSyntax.retype`. Values are cast by way of text, since there may be no direct cast. */
export function retype(table: string, column: TargetColumn, wanted: DraftColumn): string | undefined {
  const type = draftType(wanted);
  if (type === column.declared) {
    return undefined;
  }

  const name = quoteName(column.name);
  const isText = /^(text|varchar|character varying)/.test(type) && !type.endsWith("[]");
  return `ALTER TABLE ${table} ALTER COLUMN ${name} TYPE ${type}${isText ? "" : ` USING ${name}::text::${type}`}`;
}

/** Whether to use the source's own type. An enum, `citext` or other user-defined type may be missing from the target. */
function isKept({ engine, family, name, declared }: SqlType, isKey: boolean): boolean {
  if (engine !== "postgres" || family === "enum" || name === "citext") {
    return false;
  }
  if (UNORDERED.test(declared)) {
    return !isKey;
  }
  return family === "other" ? BUILT_IN.test(declared) : !WITHOUT_SECONDS.test(declared);
}

function nearest(type: SqlType, isKey: boolean): string {
  const { family, engine, scale, hasZone } = type;
  const digits = scale === undefined || scale === 6 ? "" : `(${scale})`;

  switch (family) {
    case "integer":
      return integerFor(type);
    case "decimal":
      return decimalFor(type);
    case "float":
      return type.bits === 32 ? "real" : "double precision";
    case "bits":
      return `bit(${type.bits})`;
    case "text":
      return textFor(type);
    case "binary":
      return type.declared === "point" && !isKey ? "point" : "bytea";
    case "json":
      // `jsonb` would reformat a document, and refuses an escaped NUL. `json` cannot be indexed.
      if (engine === undefined) {
        return "jsonb";
      }
      return isKey ? "text" : "json";
    case "time":
      // MySQL's TIME may be negative or pass 24 hours.
      return `interval${digits}`;
    case "timestamp":
      return `${hasZone ? "timestamptz" : "timestamp"}${digits}`;
    case "boolean":
    case "date":
    case "interval":
    case "money":
    case "uuid":
      return family;
    case "set":
      return "text[]";
    case "enum":
    case "other":
      return "text";
  }
}

function integerFor({ bits = 64, isUnsigned }: SqlType): string {
  const needed = isUnsigned ? bits + 1 : bits;
  return INTEGERS.find((integer) => integer.bits >= needed)?.name ?? "numeric(20,0)";
}

function decimalFor({ precision, scale = 0 }: SqlType): string {
  return precision === undefined || precision > MOST_PRECISION ? "numeric" : `numeric(${precision},${scale})`;
}

function textFor({ length, isPadded, declared }: SqlType): string {
  if (!length || length > MOST_VARCHAR || declared.endsWith("text")) {
    return "text";
  }
  return `${isPadded ? "char" : "varchar"}(${length})`;
}
