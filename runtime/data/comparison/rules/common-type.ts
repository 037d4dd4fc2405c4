// Finds the type of a column whose values come from several columns. A job does not cast values, so where SQL
// would cast them to one type, the result is marked `isMixed`, and the rules then accept each representation.

import { isDeepStrictEqual } from "node:util";
import type { ValueKind, ValueType } from "../../schema.ts";
import type { SqlType, TypeFamily } from "../../sql-type.ts";
import { mysqlCollation } from "./mysql-collations.ts";
import { DURATIONS, firstOf, isTyped, NUMBERS, TEXTS, TIMESTAMPS } from "./operand.ts";
import { postgresCollation } from "./postgres.ts";

/** Each kind subsumes the ones before it, since keys and orders accept a number wherever they accept decimal text. */
const NUMERIC_KINDS: readonly (ValueKind | undefined)[] = ["number", "bigint", "decimal"];

/**
 * The type of a column whose values may have any of these types, as in a UNION ALL. It never throws: types
 * with no common type give one with a `conflict`, which fails only if the column is compared.
 */
export function commonType(types: readonly ValueType[]): ValueType {
  const [first = {}, ...others] = types.map(valueType);
  const isUnknown = ({ kind, type }: ValueType): boolean => kind === undefined && type === undefined;
  return types.some(isUnknown) ? {} : others.reduce(commonOfTwo, first);
}

function commonOfTwo(left: ValueType, right: ValueType): ValueType {
  if (isDeepStrictEqual(left, right)) {
    return left;
  }

  const isAlike = left.array === right.array;
  const kind = isAlike ? commonKind(left, right) : undefined;
  const array = isAlike ? left.array : undefined;
  if (!isTyped(left) || !isTyped(right)) {
    return kind === undefined ? {} : valueType({ kind, array, type: computedType(left.type, right.type) });
  }

  const type =
    (isAlike && areCompatible(left, right) && widerType(left.type, right.type)) ||
    conflictOf(left.type, right.type);
  return valueType({ kind, array, type: left.kind === right.kind ? type : { ...type, isMixed: true } });
}

function commonKind(left: ValueType, right: ValueType): ValueKind | undefined {
  if (left.kind === right.kind) {
    return left.kind;
  }

  const kinds = [left.kind, right.kind];
  if ([left, right].every(({ type }) => type && TIMESTAMPS.includes(type.family))) {
    // If one side is in milliseconds, all values are compared as milliseconds.
    return kinds.includes("number") ? "number" : "timestamp";
  }
  return kinds.every((kind) => NUMERIC_KINDS.includes(kind))
    ? NUMERIC_KINDS.findLast((kind) => kinds.includes(kind))
    : undefined;
}

/** Parsed and unparsed JSON cannot be mixed, since a parsed string looks like a document's text. */
function areCompatible(left: ValueType, right: ValueType): boolean {
  return left.type?.family !== "json" || left.kind === right.kind;
}

/** The common type when one side was computed by the job. It has no engine, so no server's rules apply to it. */
function computedType(left: SqlType | undefined, right: SqlType | undefined): SqlType | undefined {
  const { engine, isCrossEngine, ...type } = (left && right && widerType(left, right)) ?? {};
  return "family" in type ? (type as SqlType) : undefined;
}

function conflictOf(left: SqlType, right: SqlType): SqlType {
  return {
    ...commonEngine(left, right),
    family: "other",
    declared: `${left.declared} or ${right.declared}`,
    conflict:
      left.conflict ??
      right.conflict ??
      `its values come from ${left.declared} and from ${right.declared}, which have no common type`,
  };
}

/** The type without the fields that are not set, so that equal types are deeply equal. */
function valueType({ kind, array, type }: ValueType): ValueType {
  return { ...(kind && { kind }), ...(array && { array }), ...(type && { type }) };
}

type WiderTraits = Omit<SqlType, "declared">;

/** Returns the wider type's traits, or undefined if it does not handle these types. */
type Widening = (left: SqlType, right: SqlType) => WiderTraits | undefined;

/** A widening that handles two types only if both are of these families. */
function within(families: readonly TypeFamily[], widen: Widening): Widening {
  return (left, right) =>
    families.includes(left.family) && families.includes(right.family) ? widen(left, right) : undefined;
}

const INTEGER_BITS = [8, 16, 24, 32, 64];

const numbers: Widening = (left, right) => {
  const isWhole = ({ family, engine }: SqlType): boolean =>
    family === "integer" || (family === "bits" && engine === "mysql");
  if (isWhole(left) && isWhole(right)) {
    return widerInteger(left, right) ?? widerDecimal(left, right);
  }
  if (!NUMBERS.includes(left.family) || !NUMBERS.includes(right.family)) {
    return undefined;
  }
  return left.family === "float" || right.family === "float"
    ? widerFloat(left, right)
    : widerDecimal(left, right);
};

/** PostgreSQL's enums have no common type with anything else, unless they meet MySQL's text. */
const texts: Widening = (left, right) => {
  const families: readonly TypeFamily[] = isOn("postgres", left, right) ? ["text"] : TEXTS;
  if (!families.includes(left.family) || !families.includes(right.family)) {
    return undefined;
  }

  // Values do not record which column they came from, so if either is a CHAR, all ignore trailing spaces.
  const isPadded = isOn("mysql", left, right)
    ? left.isPadded && right.isPadded
    : left.isPadded || right.isPadded;
  return {
    family: "text",
    ...greater("length", left, right),
    ...(isPadded && { isPadded }),
    ...(left.name !== undefined && left.name === right.name && left.family === "text" && { name: left.name }),
    ...commonCollation(left, right),
  };
};

const dates = within(["date"], () => ({ family: "date" }));

const timestamps = within(TIMESTAMPS, (left, right) => ({
  ...fractionAndZone(left, right),
  family: "timestamp",
}));

const times = within(["time"], (left, right) => ({ ...fractionAndZone(left, right), family: "time" }));

const durations = within(DURATIONS, (left, right) =>
  left.hasZone || right.hasZone ? undefined : { family: "interval" },
);

const uuids: Widening = (left, right) => {
  const families = [left.family, right.family];
  if (!families.includes("uuid") || !families.every((family) => family === "uuid" || family === "text")) {
    return undefined;
  }
  const [isMixed, isPadded] = [families.includes("text"), left.isPadded || right.isPadded];
  return { family: "uuid", name: "uuid", ...(isMixed && { isMixed }), ...(isPadded && { isPadded }) };
};

const bytes = within(["binary"], (left, right) => ({ family: "binary", ...greater("length", left, right) }));

/** MySQL's BOOLEAN is a TINYINT. */
const booleans: Widening = (left, right) =>
  [left, right].every(
    ({ family, engine }) => family === "boolean" || (family === "integer" && engine === "mysql"),
  )
    ? { family: "boolean", name: "bool" }
    : undefined;

const documents: Widening = (left, right) =>
  left.family === "json" && right.family === "json" && !isOn("postgres", left, right)
    ? { family: "json", ...(left.collation && right.collation && commonCollation(left, right)) }
    : undefined;

/** Types of the same name in two schemas or on two servers. An enum may have newer labels in one of them. */
const sameNamed: Widening = (left, right) => {
  const names = [left.name, right.name];
  if (names.includes("inet") && names.includes("cidr")) {
    return { family: "other", name: "inet" };
  }
  if (left.name === undefined || left.name !== right.name || !isDeepStrictEqual(left.parts, right.parts)) {
    return undefined;
  }

  const { labels: _labels, bits: _bits, ...traits } = left;
  if (left.name === "bit") {
    // A job receives these as numbers, which lose the length.
    return left.bits === right.bits ? left : undefined;
  }
  return { ...traits, ...greater("bits", left, right), ...commonLabels(left, right) };
};

const WIDENINGS = [
  numbers,
  texts,
  dates,
  timestamps,
  times,
  durations,
  uuids,
  bytes,
  booleans,
  documents,
  sameNamed,
];

/** The narrowest SQL type that holds the values of both, or undefined if there is none. */
function widerType(left: SqlType, right: SqlType): SqlType | undefined {
  if (isDeepStrictEqual(left, right)) {
    return left;
  }

  const traits = firstOf(WIDENINGS, left, right);
  if (traits === undefined) {
    return undefined;
  }

  const conflict = left.conflict ?? right.conflict;
  const keepsName = left.name !== undefined && left.name === right.name && left.family === traits.family;
  const { engine: _engine, ...rest } = traits;
  return {
    ...commonEngine(left, right),
    ...(keepsName && { name: left.name }),
    ...rest,
    declared: [...new Set([left, right].flatMap(({ declared }) => declared.split(" or ")))].join(" or "),
    ...(left.isMariaDb && right.isMariaDb && { isMariaDb: true }),
    ...((left.isMixed || right.isMixed) && { isMixed: true }),
    ...(conflict !== undefined && { conflict }),
  };
}

function commonEngine({ engine }: SqlType, right: SqlType): Partial<SqlType> {
  return engine && engine === right.engine ? { engine } : { isCrossEngine: true };
}

function isOn(engine: SqlType["engine"], left: SqlType, right: SqlType): boolean {
  return left.engine === engine && right.engine === engine;
}

/** The larger of the two limits, or none if either type is unlimited. */
function greater(limit: "length" | "bits" | "scale", left: SqlType, right: SqlType): Partial<WiderTraits> {
  const [first, second] = [left[limit], right[limit]];
  return first === undefined || second === undefined ? {} : { [limit]: Math.max(first, second) };
}

function widerInteger(left: SqlType, right: SqlType): WiderTraits | undefined {
  const hasSign = ({ family, isUnsigned }: SqlType): boolean => family === "integer" && !isUnsigned;
  const isUnsigned = !hasSign(left) && !hasSign(right);
  const needed = [left, right].map((type) => (type.bits ?? 64) + Number(!isUnsigned && !hasSign(type)));
  const bits = INTEGER_BITS.find((width) => width >= Math.max(...needed));
  return bits === undefined ? undefined : { family: "integer", bits, ...(isUnsigned && { isUnsigned }) };
}

/**
 * The wider of two types of which one is a float. When a server widens a single-precision value or a
 * DOUBLE(M,D), it reveals digits that the job does not have. The job cannot tell which values came from the
 * narrower column, so the result then has a `conflict`.
 */
function widerFloat(left: SqlType, right: SqlType): WiderTraits {
  const isSingle = ({ family, bits }: SqlType): boolean => family === "float" && bits === 32;
  const fitsSingle = (type: SqlType): boolean =>
    isSingle(type) ||
    (isOn("postgres", left, right)
      ? type.family !== "float"
      : type.family === "integer" && (type.bits ?? 64) <= 24);

  const [scale, ...others] = [left, right]
    .filter(({ family }) => family !== "integer")
    .map((type) => type.scale);
  const keepsScale =
    isOn("mysql", left, right) && scale !== undefined && others.every((other) => other === scale);
  const kept = keepsScale ? { scale } : {};
  if (fitsSingle(left) && fitsSingle(right)) {
    return { family: "float", bits: 32, ...kept, ...(left.family !== right.family && { isMixed: true }) };
  }

  const gainsDigits = (type: SqlType): boolean =>
    isSingle(type) || (type.family === "float" && type.scale !== undefined && !keepsScale);
  const isWidened =
    left.engine !== undefined && left.engine === right.engine && [left, right].some(gainsDigits);
  const conflict = `its values come from ${left.declared} and from ${right.declared}, whose conversion cannot be reproduced`;
  return { family: "float", bits: 64, ...kept, ...(isWidened && { conflict }) };
}

function widerDecimal(left: SqlType, right: SqlType): WiderTraits {
  const wholeDigits = ({ family, precision, scale = 0, bits = 64 }: SqlType): number =>
    family === "decimal"
      ? (precision ?? Number.POSITIVE_INFINITY) - scale
      : String(2n ** BigInt(bits)).length;
  const scale = Math.max(left.scale ?? 0, right.scale ?? 0);
  const precision = Math.max(wholeDigits(left), wholeDigits(right)) + scale;
  return { family: "decimal", ...(Number.isFinite(precision) && { precision, scale }) };
}

function fractionAndZone(left: SqlType, right: SqlType): Partial<WiderTraits> {
  const isMixed = left.family !== right.family || left.hasZone !== right.hasZone;
  return {
    scale: Math.max(left.scale ?? 0, right.scale ?? 0),
    ...((left.hasZone || right.hasZone) && { hasZone: true }),
    ...(isMixed && { isMixed }),
  };
}

/** Text from both engines has no collation, and so compares exactly. */
function commonCollation(left: SqlType, right: SqlType): Partial<WiderTraits> {
  const [first, second] = [left.collation, right.collation];
  if (first === undefined || second === undefined || left.engine !== right.engine) {
    return {};
  }

  const collation = left.engine === "mysql" ? mysqlCollation(left, right) : postgresCollation(first, second);
  const foldsUnalike = left.name === "citext" && right.name === "citext" && first.id !== second.id;
  const conflict = `its values come from the collations "${first.name}" and "${second.name}", and neither yields`;
  return collation === undefined || foldsUnalike ? { conflict } : { collation };
}

/** The longer list of labels, if it has the other's in the same order. */
function commonLabels(left: SqlType, right: SqlType): Partial<WiderTraits> {
  const [fewer = [], more = []] = [left.labels ?? [], right.labels ?? []].sort((a, b) => a.length - b.length);
  const shared = more.filter((label) => fewer.includes(label));
  return fewer.length > 0 && isDeepStrictEqual(shared, fewer) ? { labels: more } : {};
}
