import type { SqlType, TypePart } from "../../../connector.ts";
import type { PostgresConnection } from "../connection.ts";
import type { Form, ValueFormat } from "../values/parsers.ts";
import {
  type DatabaseLocale,
  readDatabaseLocale,
  scalarType,
  type TypeUse,
  typeUseSql,
} from "./sql-types.ts";

/** A catalog object that a table's rows depend on. `state` changes whenever the rows' text may have changed. */
export interface Dependency {
  readonly oid: number;
  readonly state: string;
}

/** An enum's labels in order, each with the transaction that named it, or null if that is too old to compare. */
export type EnumLabels = ReadonlyMap<string, number | null>;

interface TypeEntry {
  readonly oid: number;
  readonly name: string;
  /** Its name as SQL, with no modifier. */
  readonly cast: string;
  /** `pg_type.typtype`. */
  readonly kind: string;
  /** A domain's base type, or 0. */
  readonly base: number;
  readonly baseModifier: number;
  readonly baseDeclared: string;
  readonly baseDimensions: number;
  /** An array's element type, or 0. */
  readonly element: number;
  /** What separates values of this type in an array. */
  readonly delimiter: string;
  /** Null unless it is an enum. */
  readonly labels: readonly string[] | null;
  /** For each label, the transaction that last wrote it, or null if that is too old to compare. */
  readonly namedBy: Readonly<Record<string, number | null>> | null;
  /** All types that this one is made of. */
  readonly parts: readonly number[];
  /** The fields of a composite in order, or the type of a range's bounds. */
  readonly fields: readonly TypeUse[];
  /** Enum labels and composite fields. Changing one changes the text of existing rows without logging them. */
  readonly dependencies: readonly Dependency[];
}

/** Keyed by the oids of built-in types, which are fixed. Any other type is read as text. */
const BUILT_IN_FORMS: Readonly<Record<number, Form>> = {
  16: "boolean",
  17: "binary",
  20: "bigint",
  21: "integer",
  23: "integer",
  114: "json",
  700: "float",
  701: "float",
  1114: "timestamp",
  1184: "instant",
  1700: "decimal",
  3802: "json",
};

const BIT = 1560;

/** By `pg_type.typtype`. */
const STRUCTURES: Readonly<Record<string, SqlType["structure"]>> = {
  c: "composite",
  r: "range",
  m: "multirange",
};

/** Transaction ids wrap around, so only those within this many of the present can be compared with the log's. */
const RECENT_TRANSACTIONS = 2 ** 30;

// A label's state includes its xmin, which reveals a rename that was later reverted.
const DESCRIBE_TYPES = `
  SELECT json_build_object(
    'oid', t.oid::int8,
    'name', t.typname,
    'cast', format_type(t.oid, -1), 'kind', t.typtype,
    'base', t.typbasetype::int8,
    'baseModifier', t.typtypmod,
    'baseDeclared', format_type(t.typbasetype, t.typtypmod),
    'baseDimensions', t.typndims,
    'element', CASE WHEN t.typoutput = 'array_out'::regproc THEN t.typelem::int8 ELSE 0 END,
    'delimiter', t.typdelim,
    'labels', CASE WHEN t.typtype = 'e' THEN ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder) END,
    'namedBy', (
      SELECT json_object_agg(enumlabel, CASE WHEN age(xmin) BETWEEN 0 AND ${RECENT_TRANSACTIONS} THEN xmin::text::int8 END)
      FROM pg_enum WHERE enumtypid = t.oid),
    'parts', ARRAY(
      SELECT part::int8 FROM unnest(ARRAY[t.typbasetype, t.typelem]) part WHERE part <> 0
      UNION SELECT atttypid::int8 FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped
      UNION SELECT rngsubtype::int8 FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)),
    'fields', CASE WHEN t.typtype IN ('r', 'm') THEN ARRAY(
      SELECT json_build_object(${typeUseSql("rngsubtype", "-1", "rngcollation")})
      FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid))
    ELSE ARRAY(
      SELECT json_build_object(${typeUseSql("atttypid", "atttypmod", "attcollation")})
      FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum) END,
    'dependencies', ARRAY(
      SELECT json_build_object('oid', oid::int8, 'state', xmin || ' ' || enumlabel)
      FROM pg_enum WHERE enumtypid = t.oid
      UNION ALL
      SELECT json_build_object('oid', t.oid::int8, 'state', attnum::text || ' of ' || c.relnatts)
      FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
      WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped)
  ) AS entry
  FROM pg_type t WHERE t.oid = ANY ($1::oid[])`;

/** The types of some columns, and the types that those are made of. */
export class TypeCatalog {
  readonly #entries = new Map<number, TypeEntry>();
  readonly #locale: DatabaseLocale;

  private constructor(locale: DatabaseLocale) {
    this.#locale = locale;
  }

  static async read(connection: PostgresConnection, oids: readonly number[]): Promise<TypeCatalog> {
    const types = new TypeCatalog(await readDatabaseLocale(connection));

    for (let wanted = oids; wanted.length > 0; ) {
      const entries = await connection.queryColumn<TypeEntry>(DESCRIBE_TYPES, [wanted]);
      for (const entry of entries) {
        types.#entries.set(entry.oid, entry);
      }
      wanted = entries.flatMap(({ parts }) => parts).filter((part) => !types.#entries.has(part));
    }
    return types;
  }

  /** How to parse a column of this type. A domain is parsed as its base type. */
  format(oid: number, modifier: number): ValueFormat {
    const type = this.#entries.get(oid);
    if (type?.base) {
      return this.format(type.base, type.baseModifier);
    }

    if (type?.element) {
      const { form, delimiters } = this.format(type.element, modifier);
      return { form, delimiters: [this.#entries.get(type.element)?.delimiter ?? ",", ...delimiters] };
    }
    return { form: oid === BIT ? formOfBits(modifier) : (BUILT_IN_FORMS[oid] ?? "text"), delimiters: [] };
  }

  /** A column's `SqlType`. For a domain it is that of the base type, and for an array that of the elements. */
  sqlType(column: TypeUse): SqlType {
    const entry = this.#entries.get(column.type);
    if (entry?.base) {
      const { base: type, baseModifier: modifier, baseDeclared: declared } = entry;
      return this.sqlType({ ...column, type, modifier, declared });
    }
    if (entry?.element) {
      return this.sqlType({ ...column, type: entry.element, declared: column.declared.replace(/\[\]$/, "") });
    }

    const scalar = scalarType(column, entry?.name ?? column.declared, this.#locale);
    if (entry?.labels) {
      return { ...scalar, family: "enum", labels: entry.labels };
    }

    const structure = entry && STRUCTURES[entry.kind];
    return structure
      ? { ...scalar, structure, parts: entry.fields.map((field) => this.#part(field)) }
      : scalar;
  }

  #part(field: TypeUse): TypePart {
    return { type: this.sqlType(field), ...(this.dimensions(field.type, 0) > 0 && { array: true }) };
  }

  /** The SQL for a cast to the type, or to a domain's base type. It has no modifier, and so truncates no value. */
  cast(oid: number): string {
    const { base, cast } = this.#entries.get(oid) as TypeEntry;
    return base === 0 ? cast : this.cast(base);
  }

  /** The nesting depth of a column's arrays, assuming that its values have the `declared` dimensions. */
  dimensions(oid: number, declared: number): number {
    const type = this.#entries.get(oid);
    if (type?.base) {
      return this.dimensions(type.base, type.baseDimensions);
    }
    return type?.element ? Math.max(declared, 1) + this.dimensions(type.element, 0) : 0;
  }

  /** The labels of an enum, or of the enum behind a domain or an array. */
  labels(oid: number): EnumLabels | undefined {
    const type = this.#entries.get(oid);
    if (type?.base || type?.element) {
      return this.labels(type.base || type.element);
    }
    return type?.labels
      ? new Map(type.labels.map((label) => [label, type.namedBy?.[label] ?? null]))
      : undefined;
  }

  /**
   * The catalog objects that the text form of this type's values depends on. The source checks labels in the
   * log against `labels`, except those `inside` a composite or a range. For those, adding a label counts as a
   * change, because it could be renamed unnoticed.
   */
  dependencies(oid: number, inside = false): Dependency[] {
    const type = this.#entries.get(oid);
    if (type === undefined) {
      return [];
    }

    const { dependencies, parts, base, element, labels } = type;
    const count = labels && inside ? [{ oid, state: String(labels.length) }] : [];
    const nested = parts.flatMap((part) => this.dependencies(part, inside || (base === 0 && element === 0)));
    return [...dependencies, ...count, ...nested];
  }
}

function formOfBits(width: number): Form {
  if (width < 1 || width > 64) {
    return "text";
  }
  return width <= 32 ? "bits" : "wideBits";
}
