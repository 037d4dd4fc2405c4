/**
 * Parses PostgreSQL's text format into a job's values. `COPY` and the log both use each type's text output
 * under the same session settings, so one set of parsers serves the snapshot and the log, and they cannot
 * disagree.
 */
import type { ValueKind } from "../../../connector.ts";
import { code, malformed, type ValueParser } from "../wire/message-reader.ts";
import { arrayParser } from "./arrays.ts";

/** How a column's text is parsed. It is stored in the job's state, so the names of forms must not change. */
export interface ValueFormat {
  readonly form: Form;
  /** The delimiter of each array around the value, outermost first. Domains let arrays hold arrays. */
  readonly delimiters: readonly string[];
}

/** A family of types that share a parser. */
export type Form = keyof typeof FORMS;

const ZERO = code("0");
const MINUS = code("-");
const TRUE = code("t");
const FALSE = code("f");
const END_OF_BC = code("C");
const HEX_PREFIX = "\\x";
const UTC_OFFSET = "+00";
const ISO_TEMPLATE = "0000-00-00T00:00:00.000000Z";
const YEAR_DIGITS = 4;
const TIME_SEPARATOR_AT = ISO_TEMPLATE.indexOf("T");
const ISO_LENGTH = ISO_TEMPLATE.indexOf("Z");

const FORMS = {
  text: { kind: "text", parse: parseText },
  json: { kind: "json", parse: parseText },
  decimal: { kind: "decimal", parse: parseText },
  integer: { kind: "number", parse: parseInteger },
  bigint: { kind: "bigint", parse: (bytes, start, end) => toBigInt(parseText(bytes, start, end)) },
  float: { kind: "number", parse: (bytes, start, end) => toNumber(parseText(bytes, start, end)) },
  bits: { kind: "number", parse: (bytes, start, end) => toNumber(`0b${parseText(bytes, start, end)}`) },
  wideBits: { kind: "bigint", parse: (bytes, start, end) => toBigInt(`0b${parseText(bytes, start, end)}`) },
  boolean: { kind: "boolean", parse: parseBoolean },
  binary: { kind: "binary", parse: parseBinary },
  timestamp: { kind: "timestamp", parse: (bytes, start, end) => parseTimestamp(bytes, start, end, false) },
  instant: { kind: "timestamp", parse: (bytes, start, end) => parseTimestamp(bytes, start, end, true) },
} as const satisfies Record<string, { kind: ValueKind; parse: ValueParser }>;

/** The kind of a format's values, or of their elements. */
export function kindOf(format: ValueFormat): ValueKind {
  return FORMS[format.form].kind;
}

/** The parser of a format. */
export function parserOf({ form, delimiters }: ValueFormat): ValueParser {
  return delimiters.reduceRight<ValueParser>(arrayParser, FORMS[form].parse);
}

function parseText(bytes: Buffer, start: number, end: number): string {
  return bytes.toString("utf8", start, end);
}

function parseInteger(bytes: Buffer, start: number, end: number): number {
  const negative = bytes[start] === MINUS;
  const first = negative ? start + 1 : start;
  if (first >= end) {
    throw malformed("an integer has no digits");
  }

  let value = 0;
  for (let at = first; at < end; at++) {
    const digit = (bytes[at] ?? 0) - ZERO;
    if (digit < 0 || digit > 9) {
      throw malformed("an integer holds something other than digits");
    }
    value = value * 10 + digit;
  }
  return negative ? -value : value;
}

function toBigInt(text: string): bigint {
  try {
    return BigInt(text);
  } catch {
    throw malformed("an integer holds something other than digits");
  }
}

function toNumber(text: string): number {
  const value = Number(text);
  if (Number.isNaN(value) && text !== "NaN") {
    throw malformed("a number is not well formed");
  }
  return value;
}

function parseBoolean(bytes: Buffer, start: number, end: number): boolean {
  if (end - start !== 1 || (bytes[start] !== TRUE && bytes[start] !== FALSE)) {
    throw malformed("a boolean is neither true nor false");
  }
  return bytes[start] === TRUE;
}

function parseBinary(bytes: Buffer, start: number, end: number): Uint8Array {
  const digits = bytes.toString("latin1", start + HEX_PREFIX.length, end);
  const value = Buffer.from(digits, "hex");
  if (value.length * 2 !== end - start - HEX_PREFIX.length) {
    throw malformed("a binary value is not hexadecimal");
  }
  // Copy into a plain Uint8Array, so that the value does not keep Buffer's shared pool alive.
  return new Uint8Array(value);
}

const isoScratch = Buffer.from(ISO_TEMPLATE);

/** Converts to ISO text by filling in a buffer. That makes one flat string, where concatenation makes a rope. */
function parseTimestamp(bytes: Buffer, start: number, end: number, zoned: boolean): string {
  // Infinity, BC and five-digit years have no ISO form that sorts correctly, so they keep the server's text.
  if (bytes[start + YEAR_DIGITS] !== MINUS || bytes[end - 1] === END_OF_BC) {
    return parseText(bytes, start, end);
  }

  const length = end - start - (zoned ? UTC_OFFSET.length : 0);
  for (let at = 0; at < ISO_LENGTH; at++) {
    const given = at < length && at !== TIME_SEPARATOR_AT;
    isoScratch[at] = given ? (bytes[start + at] ?? 0) : ISO_TEMPLATE.charCodeAt(at);
  }
  return isoScratch.toString("latin1", 0, zoned ? ISO_TEMPLATE.length : ISO_LENGTH);
}
