// Converts values before they are encoded, if the target holds the source's type in another form or only approximately.
// The two columns' types choose the conversion, never the value, so text that only looks like a zero date stays as it is.
//
// A conversion that may give two values the same result is never applied to a key, where it would merge two rows.

import { Buffer } from "node:buffer";
import type { SqlType, ValueType } from "../../../connector.ts";
import { divideDecimals, formatDecimal, parseDecimal } from "../../../connector.ts";
import { pointToBytes, pointToText } from "./points.ts";
import { jsonTextOf } from "./text.ts";
import type { TargetType } from "./types.ts";

/** Takes a value that is not null, and may return null. It returns an unexpected value unchanged, for `encode` to check. */
export type Convert = (value: unknown) => unknown;

/** How the values of one column are converted. */
export interface ValueConversion {
  readonly convert: Convert;
  /** The type of the converted values, if it differs from the source's. */
  readonly gives?: ValueType;
}

/** What decides a column's conversion, beside the two types. */
export interface ConversionOptions {
  readonly isKey: boolean;
  /** The sink's option of this name. */
  readonly replaceNul?: string;
}

const UUID_BYTES = 16;
const TINYINT_BITS = 8;
const ONE = { units: 1n, scale: 0 };
const UUID_TEXT = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const UUID_GROUPS = /(.{8})(.{4})(.{4})(.{4})/;
/** MySQL lets the year, the month or the day be zero. No such day exists. */
const ZERO_DATE = /^(0000-|\d{4}-00-|\d{4}-\d\d-00)/;
const ESCAPED_NUL = "\\u0000";
/** An escaped backslash is matched too, so that a `u0000` after it is not taken for an escape. */
const JSON_ESCAPE = /\\(?:u0000|\\)/g;

/** How values of `source` get into a column of the type `target`. Undefined if they are encoded as they are. */
export function conversionOf(
  source: ValueType,
  target: TargetType,
  options: ConversionOptions,
): ValueConversion | undefined {
  const type = source.array ? undefined : source.type;
  const exact = type && exactConversion(type, target);
  if (exact !== undefined) {
    return exact;
  }

  if (target.form === "array") {
    const element = conversionOf({ ...source, array: false }, target.element, options);
    return element && { convert: eachElement(element.convert) };
  }
  return options.isKey ? undefined : lossyConversion(type, target, options);
}

function exactConversion(type: SqlType, target: TargetType): ValueConversion | undefined {
  const { family, length, isPadded } = type;

  if (family === "binary" && isPadded && length === UUID_BYTES && target.form === "text" && target.isUuid) {
    return { convert: uuidToText, gives: { kind: "text", type: { family: "uuid", declared: "uuid" } } };
  }
  if (family === "uuid" && target.form === "binary" && target.bytes === UUID_BYTES) {
    return { convert: uuidToBytes, gives: { kind: "binary" } };
  }
  if (family === "set" && target.form === "array") {
    return { convert: setToArray, gives: { kind: "text", array: true, type: { ...type, family: "enum" } } };
  }
  if (
    type.declared === "point" &&
    type.engine === "postgres" &&
    target.form === "binary" &&
    target.holdsPoint
  ) {
    return { convert: pointToBytes, gives: { kind: "binary" } };
  }
  return undefined;
}

function lossyConversion(
  type: SqlType | undefined,
  target: TargetType,
  options: ConversionOptions,
): ValueConversion | undefined {
  switch (target.form) {
    case "boolean":
      return type?.family === "integer" && type.bits === TINYINT_BITS
        ? { convert: (value) => (typeof value === "number" ? value !== 0 : value) }
        : undefined;
    case "date":
    case "timestamp":
      return !target.holdsZeroDate && (type?.family === "date" || type?.family === "timestamp")
        ? { convert: (value) => (typeof value === "string" && ZERO_DATE.test(value) ? null : value) }
        : undefined;
    case "integer":
      return roundingTo(0);
    case "decimal":
      return roundingTo(target.scale);
    case "float": {
      // Every digit of an integer or a time matters, so only floats and decimals may be rounded to 32 bits.
      const isExact = type !== undefined && type.family !== "float" && type.family !== "decimal";
      return roundingTo(target.scale) ?? (target.bits === 32 && !isExact ? { convert: toFloat } : undefined);
    }
    case "text":
      if (target.isPoint && type?.declared === "point" && type.engine === "mysql") {
        return { convert: pointToText, gives: { kind: "text" } };
      }
      return target.holdsNul ? undefined : replacing(options, replaceInText);
    case "json":
      return target.refusesNul ? replacing(options, replaceInJson) : undefined;
    default:
      return undefined;
  }
}

/** The bytes are in the order of the text, as from MySQL's `UUID_TO_BIN` without its swap flag. */
function uuidToText(value: unknown): unknown {
  return value instanceof Uint8Array && value.length === UUID_BYTES
    ? Buffer.from(value).toString("hex").replace(UUID_GROUPS, "$1-$2-$3-$4-")
    : value;
}

function uuidToBytes(value: unknown): unknown {
  return typeof value === "string" && UUID_TEXT.test(value)
    ? Buffer.from(value.replaceAll("-", ""), "hex")
    : value;
}

/** Splitting is safe, since no label of a SET has a comma. */
function setToArray(value: unknown): unknown {
  if (typeof value !== "string") {
    return value;
  }
  return value === "" ? [] : value.split(",");
}

function eachElement(convert: Convert): Convert {
  const visit: Convert = (element) => {
    if (Array.isArray(element)) {
      return element.map(visit);
    }
    return element == null ? element : convert(element);
  };
  return (value) => (Array.isArray(value) ? visit(value) : value);
}

/** Rounds a number as both servers round its text in an INSERT: halves go away from zero, so 1.005 is 1.01. */
function roundingTo(scale: number | undefined): ValueConversion | undefined {
  if (scale === undefined) {
    return undefined;
  }

  const convert: Convert = (value) => {
    const isRounded = typeof value !== "number" || (scale >= 0 && Number.isInteger(value));
    const decimal = isRounded ? undefined : parseDecimal(String(value));
    return decimal === undefined ? value : formatDecimal(divideDecimals(decimal, ONE, scale));
  };
  return { convert };
}

/** A number beyond the range of a 32-bit float, which would become infinite or zero, is left for `encode` to refuse. */
function toFloat(value: unknown): unknown {
  const float = typeof value === "number" ? Math.fround(value) : Number.NaN;
  return Number.isFinite(float) && float !== 0 ? float : value;
}

function replacing(
  { replaceNul }: ConversionOptions,
  replace: (value: unknown, replacement: string) => unknown,
): ValueConversion | undefined {
  return replaceNul === undefined ? undefined : { convert: (value) => replace(value, replaceNul) };
}

function replaceInText(value: unknown, replacement: string): unknown {
  return typeof value === "string" ? value.replaceAll("\0", () => replacement) : value;
}

function replaceInJson(value: unknown, replacement: string): string {
  return jsonTextOf(value).replace(JSON_ESCAPE, (found) =>
    found === ESCAPED_NUL ? JSON.stringify(replacement).slice(1, -1) : found,
  );
}
