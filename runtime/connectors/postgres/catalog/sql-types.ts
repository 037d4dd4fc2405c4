/** Turns what the catalog says of a type and its collation into an `SqlType`. */

import type { CollationName, SqlType } from "../../../connector.ts";
import type { PostgresConnection } from "../connection.ts";

/** A type as a column, a composite's field or a range uses it. */
export interface TypeUse {
  readonly type: number;
  readonly modifier: number;
  /** As `format_type` gives it. */
  readonly declared: string;
  /** Null unless the type holds text. */
  readonly collation: CollationEntry | null;
}

interface CollationEntry {
  readonly name: string;
  /** `pg_collation.collprovider`. */
  readonly provider: string;
  readonly locale: string | null;
  readonly deterministic: boolean;
}

/** A database's encoding and default collation, which are fixed when it is created. */
export interface DatabaseLocale {
  readonly encoding: string;
  readonly isSingleByte: boolean;
  readonly provider: string;
  /** The locale that orders text. */
  readonly collate: string;
  /** The locale that says what lower case is. */
  readonly ctype: string;
}

/** The values of `pg_collation.collprovider`. */
export const PROVIDER = { default: "d", libc: "c", builtin: "b", icu: "i" } as const;
const BYTEWISE_LOCALE = /^(C|POSIX|C\.utf-?8)$/i;
/** The encodings whose bytes are in the order of the code points. */
const CODE_POINT_ENCODINGS = ["UTF8", "LATIN1", "SQL_ASCII"];
const FIRST_USER_OID = 16_384;
/** The type modifiers of text and numeric types include the size of this header. */
const HEADER_BYTES = 4;
const MICROSECOND_DIGITS = 6;

type PostgresTypeTraits = Omit<SqlType, "declared">;

/** Keyed by the built-in type's name. */
const BUILT_IN: Readonly<Record<string, PostgresTypeTraits>> = {
  int2: { family: "integer", bits: 16 },
  int4: { family: "integer", bits: 32 },
  int8: { family: "integer", bits: 64 },
  float4: { family: "float", bits: 32 },
  float8: { family: "float", bits: 64 },
  numeric: { family: "decimal" },
  money: { family: "money" },
  bool: { family: "boolean" },
  bit: { family: "bits" },
  varbit: { family: "bits" },
  text: { family: "text" },
  name: { family: "text" },
  varchar: { family: "text" },
  bpchar: { family: "text", isPadded: true },
  bytea: { family: "binary" },
  uuid: { family: "uuid" },
  json: { family: "json" },
  jsonb: { family: "json" },
  date: { family: "date" },
  time: { family: "time" },
  timetz: { family: "time", hasZone: true },
  timestamp: { family: "timestamp" },
  timestamptz: { family: "timestamp", hasZone: true },
  interval: { family: "interval" },
};

// The columns for providers other than libc came with version 15, and one was renamed in 17.
const DESCRIBE_LOCALE = `
  SELECT pg_encoding_to_char(encoding)::text AS encoding, pg_encoding_max_length(encoding) = 1 AS "isSingleByte",
    provider,
    CASE provider WHEN 'c' THEN datcollate::text ELSE locale END AS collate,
    CASE provider WHEN 'c' THEN datctype::text ELSE locale END AS ctype
  FROM pg_database d, to_jsonb(d) entry,
    coalesce(entry ->> 'datlocprovider', 'c') provider,
    coalesce(entry ->> 'datlocale', entry ->> 'daticulocale') locale
  WHERE datname = current_database()`;

const locales = new WeakMap<PostgresConnection, DatabaseLocale>();

/** The arguments of `json_build_object` that make a `TypeUse`, from three SQL expressions. */
export function typeUseSql(type: string, modifier: string, collation: string): string {
  return `'type', ${type}::int8, 'modifier', ${modifier}, 'declared', format_type(${type}, ${modifier}),
    'collation', (
      SELECT json_build_object(
        'name', collname, 'provider', collprovider, 'locale', collcollate, 'deterministic', collisdeterministic)
      FROM pg_collation WHERE pg_collation.oid = ${collation})`;
}

/** Reads the database's locale, and caches it for the connection. */
export async function readDatabaseLocale(connection: PostgresConnection): Promise<DatabaseLocale> {
  const locale = locales.get(connection) ?? (await connection.queryRow<DatabaseLocale>(DESCRIBE_LOCALE));
  locales.set(connection, locale);
  return locale;
}

/** The `SqlType` of a type that is neither a domain nor an array. */
export function scalarType(use: TypeUse, name: string, locale: DatabaseLocale): SqlType {
  const { type, modifier, declared } = use;
  const collation = use.collation && collationName(use.collation, locale);
  const isBuiltIn = type < FIRST_USER_OID;

  // citext folds case by the database's locale, whatever the column's collation.
  if (name === "citext" && collation) {
    const id = caseFoldingId(locale);
    return { engine: "postgres", family: "text", declared, name, collation: { ...collation, id } };
  }

  const traits = (isBuiltIn ? BUILT_IN[name] : undefined) ?? { family: "other" };
  return {
    engine: "postgres",
    ...traits,
    ...limitsOf(traits, modifier),
    declared,
    name,
    ...(collation && { collation }),
  };
}

/** The `CollationName.id` of `citext` in a database with this locale. */
export function caseFoldingId({ encoding, provider, ctype }: DatabaseLocale): string {
  return `postgres:lower:${encoding}:${provider}:${ctype}`;
}

function collationName(entry: CollationEntry, database: DatabaseLocale): CollationName {
  const isDefault = entry.provider === PROVIDER.default;
  const [name, provider, locale] = isDefault
    ? [database.collate, database.provider, database.collate]
    : [entry.name, entry.provider, entry.locale ?? ""];
  const isBytewise =
    provider === PROVIDER.builtin || (provider === PROVIDER.libc && BYTEWISE_LOCALE.test(locale));

  return {
    id: `postgres:${name}`,
    name,
    ...(isDefault && { isDefault }),
    ...(isBytewise && CODE_POINT_ENCODINGS.includes(database.encoding) && { ordersByCodePoint: true }),
    ...(!entry.deterministic && { isNondeterministic: true }),
  };
}

/** Decodes a type's modifier, which is negative if there is none. */
function limitsOf({ family }: PostgresTypeTraits, modifier: number): Partial<SqlType> {
  const size = modifier - HEADER_BYTES;
  switch (family) {
    case "decimal":
      // The precision is in the high 16 bits, and the signed scale in the low 11.
      return size < 0 ? {} : { precision: size >> 16, scale: (size << 21) >> 21 };
    case "text":
      return size < 0 ? {} : { length: size };
    case "bits":
      return modifier > 0 ? { bits: modifier } : {};
    case "time":
    case "timestamp":
      return { scale: modifier < 0 ? MICROSECOND_DIGITS : modifier };
    default:
      return {};
  }
}
