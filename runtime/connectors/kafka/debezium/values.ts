// Decodes the values in Debezium's JSON into the forms that the database sources give, which docs/values.md describes.
// A column's type comes from the message's schema, or from the table's `types` option.

import { Buffer } from "node:buffer";
import type { Decimal, ValueKind } from "../../../connector.ts";
import { formatDecimal, isPlainObject, parseDecimal, rescale } from "../../../connector.ts";
import type { DebeziumType } from "../options.ts";
import {
  DAY,
  formatClock,
  formatDate,
  formatTimestamp,
  MICROS,
  MILLIS,
  NANOS,
  parseClock,
  parseInstant,
} from "./times.ts";

/** A field of the schema that Kafka Connect's JSON converter writes. */
export interface ConnectField {
  readonly field?: string;
  readonly type?: string;
  readonly name?: string;
  readonly parameters?: Readonly<Record<string, string>>;
  readonly items?: ConnectField;
  readonly fields?: readonly ConnectField[];
}

/** How one column's values are read. */
export interface ValueDecoder {
  /** Names the type in an error message. */
  readonly name: string;
  readonly kind: ValueKind | undefined;
  readonly array?: boolean;
  /** Gives undefined for a value that is not of this type. */
  decode(value: unknown): unknown;
}

const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;
const NOT_FINITE = /^(NaN|-?Infinity)$/;
/** As Debezium writes them where decimals are text. */
const DECIMAL_WORDS = new Map([
  ["NAN", "NaN"],
  ["POSITIVE_INFINITY", "Infinity"],
  ["NEGATIVE_INFINITY", "-Infinity"],
]);
/** A double keeps this many decimal digits. */
const EXACT_DIGITS = 15;
const LARGEST_SCALE = 16_383;
const NARROW_BITS = 32;
const WIDE_BITS = 64;

type Decoding = Pick<ValueDecoder, "kind" | "decode">;

const PLAIN: Record<Exclude<DebeziumType, `${string}(${string}`> | "time-nanos", Decoding> = {
  bigint: { kind: "bigint", decode: toInteger },
  binary: { kind: "binary", decode: (value) => ifRead(toBytes(value), (bytes) => new Uint8Array(bytes)) },
  date: { kind: "text", decode: (value) => ifRead(toNanos(value, DAY, parseInstant), formatDate) },
  decimal: { kind: "decimal", decode: toAnyDecimal },
  number: { kind: "number", decode: toNumber },
  "time-millis": timeOfDay(MILLIS),
  "time-micros": timeOfDay(MICROS),
  "time-nanos": timeOfDay(NANOS),
  "timestamp-millis": timestamp(MILLIS, false),
  "timestamp-micros": timestamp(MICROS, false),
  "timestamp-nanos": timestamp(NANOS, false),
  timestamptz: timestamp(MILLIS, true),
};

const NAMED: Readonly<Record<string, keyof typeof PLAIN>> = {
  "io.debezium.data.VariableScaleDecimal": "decimal",
  "io.debezium.time.Date": "date",
  "io.debezium.time.IsoDate": "date",
  "io.debezium.time.Time": "time-millis",
  "io.debezium.time.IsoTime": "time-millis",
  "io.debezium.time.MicroTime": "time-micros",
  "io.debezium.time.NanoTime": "time-nanos",
  "io.debezium.time.Timestamp": "timestamp-millis",
  "io.debezium.time.IsoTimestamp": "timestamp-millis",
  "io.debezium.time.MicroTimestamp": "timestamp-micros",
  "io.debezium.time.NanoTimestamp": "timestamp-nanos",
  "io.debezium.time.ZonedTimestamp": "timestamptz",
  "org.apache.kafka.connect.data.Date": "date",
  "org.apache.kafka.connect.data.Time": "time-millis",
  "org.apache.kafka.connect.data.Timestamp": "timestamp-millis",
};
const PRIMITIVE: Readonly<Record<string, keyof typeof PLAIN>> = {
  int8: "number",
  int16: "number",
  int32: "number",
  int64: "bigint",
  float: "number",
  double: "number",
  bytes: "binary",
};

/** For a column of unknown type. Values stay as they are, but a decimal of variable scale is recognised by its form. */
export const UNDESCRIBED: ValueDecoder = {
  name: "JSON",
  kind: undefined,
  decode: (value) =>
    (isPlainObject(value) && Object.keys(value).length === 2 && toAnyDecimal(value)) || value,
};

/** The type that the `types` option names. */
export function typeNamed(name: string): ValueDecoder {
  const [base, size] = name.split(/[()]/);
  if (size === undefined) {
    return { name, ...PLAIN[name as keyof typeof PLAIN] };
  }
  return base === "bit"
    ? { name, ...bits(Number(size)) }
    : { name, kind: "decimal", decode: (value) => toScaledDecimal(value, Number(size)) };
}

/** The type that a schema's field describes. */
export function typeOf({ type = "", name = "", parameters, items, fields }: ConnectField): ValueDecoder {
  if (name === "org.apache.kafka.connect.data.Decimal") {
    return typeNamed(`decimal(${parameters?.scale})`);
  }
  if (name === "io.debezium.data.Bits") {
    return typeNamed(`bit(${parameters?.length})`);
  }

  const plain = NAMED[name] ?? PRIMITIVE[type];
  if (typeof plain === "string") {
    return typeNamed(plain);
  }
  if (type === "array") {
    return { ...typeOf(items ?? {}), array: true };
  }
  const kind =
    name === "io.debezium.data.Json"
      ? "json"
      : type === "string"
        ? "text"
        : type === "boolean"
          ? type
          : undefined;
  return { name: type, kind, decode: Array.isArray(fields) ? structDecoder(fields) : (value) => value };
}

/** Decodes a value or each element of an array. Gives undefined if any is not of the type. */
export function decodeValue(type: ValueDecoder, value: unknown): unknown {
  if (!Array.isArray(value)) {
    return value === null ? null : type.decode(value);
  }
  const elements = value.map((element) => decodeValue(type, element));
  return elements.includes(undefined) ? undefined : elements;
}

function structDecoder(fields: readonly ConnectField[]): ValueDecoder["decode"] {
  const types = fields.map((field) => [String(field?.field), typeOf(field ?? {})] as const);
  return (value) => {
    const entries = types.map(([name, type]) => [name, decodeValue(type, Object(value)[name] ?? null)]);
    return entries.some(([, decoded]) => decoded === undefined) ? undefined : Object.fromEntries(entries);
  };
}

function timeOfDay(unit: bigint): Decoding {
  return { kind: "text", decode: (value) => ifRead(toNanos(value, unit, parseClock), formatClock) };
}

function timestamp(unit: bigint, zoned: boolean): Decoding {
  const format = (instant: bigint): string => formatTimestamp(instant, zoned);
  return {
    kind: "timestamp",
    decode: (value) =>
      value === "infinity" || value === "-infinity"
        ? value
        : ifRead(toNanos(value, unit, parseInstant), format),
  };
}

/** Bits come as little-endian bytes, and a single one as a boolean. */
function bits(width: number): Decoding {
  const toBits = (value: unknown): bigint | undefined =>
    typeof value === "boolean"
      ? BigInt(value)
      : ifRead(toBytes(value), (bytes) => toUnsigned(bytes.reverse()));

  if (width > WIDE_BITS) {
    // Debezium gives an unbounded bit string the width 2^31 - 1, which it must not be padded to.
    const digits = width < 2 ** 31 - 1 ? width : 0;
    return { kind: "text", decode: (value) => toBits(value)?.toString(2).padStart(digits, "0") };
  }
  return width > NARROW_BITS
    ? { kind: "bigint", decode: toBits }
    : { kind: "number", decode: (value) => ifRead(toBits(value), Number) };
}

/** A decimal comes as a two's complement integer in base64, or with `decimal.format=NUMERIC` as a number. */
function toScaledDecimal(value: unknown, scale: number): string | undefined {
  if (!Number.isInteger(scale) || Math.abs(scale) > LARGEST_SCALE) {
    return undefined;
  }

  const bytes = toBytes(value);
  const digits = Math.max(scale, 0);
  const decimal = bytes?.length
    ? { units: BigInt.asIntN(bytes.length * 8, toUnsigned(bytes)), scale }
    : fromNumber(value);
  const mayBeRounded = typeof value === "number" && Math.abs(value) >= 10 ** (EXACT_DIGITS - digits);
  return decimal === undefined || decimal.scale > digits || mayBeRounded
    ? undefined
    : formatDecimal(rescale(decimal, digits));
}

function toAnyDecimal(value: unknown): string | undefined {
  if (isPlainObject(value)) {
    return typeof value.value === "string" ? toScaledDecimal(value.value, value.scale as number) : undefined;
  }
  if (typeof value !== "string") {
    const mayBeRounded = typeof value === "number" && Number(value.toPrecision(EXACT_DIGITS)) !== value;
    return mayBeRounded ? undefined : ifRead(fromNumber(value), formatDecimal);
  }
  return (
    DECIMAL_WORDS.get(value) ?? (NOT_FINITE.test(value) ? value : ifRead(parseDecimal(value), formatDecimal))
  );
}

function fromNumber(value: unknown): Decimal | undefined {
  return typeof value === "number" || typeof value === "bigint" ? parseDecimal(String(value)) : undefined;
}

function toNanos(
  value: unknown,
  unit: bigint,
  parse: (text: string) => bigint | undefined,
): bigint | undefined {
  return typeof value === "string" ? parse(value) : ifRead(toInteger(value), (count) => count * unit);
}

function toNumber(value: unknown): number | undefined {
  const isNumber =
    typeof value === "number" ||
    typeof value === "bigint" ||
    (typeof value === "string" && NOT_FINITE.test(value));
  return isNumber ? Number(value) : undefined;
}

function toInteger(value: unknown): bigint | undefined {
  return typeof value === "bigint" || Number.isSafeInteger(value) ? BigInt(value as number) : undefined;
}

function toBytes(value: unknown): Buffer | undefined {
  return typeof value === "string" && value.length % 4 === 0 && BASE64.test(value)
    ? Buffer.from(value, "base64")
    : undefined;
}

function toUnsigned(bytes: Buffer): bigint {
  return BigInt(`0x0${bytes.toString("hex")}`);
}

function ifRead<T, Result>(value: T | undefined, convert: (value: T) => Result): Result | undefined {
  return value === undefined ? undefined : convert(value);
}
