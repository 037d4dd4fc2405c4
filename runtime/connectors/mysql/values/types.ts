/**
 * The decoder of every supported column type. Each reads both a snapshot query's text and the log's binary
 * form, and the two must give the same value.
 */

import { Buffer } from "node:buffer";
import type { ValueKind } from "../../../connector.ts";
import type { CursorDecoder } from "../binlog/rows.ts";
import { type ColumnLayout, TYPE } from "../binlog/table-map.ts";
import type { ColumnDefinition } from "../catalog/definition.ts";
import { Cursor } from "../cursor.ts";
import { formatInet4, formatInet6, formatUuid } from "./addresses.ts";
import type { CharacterSets } from "./character-sets.ts";
import { readJson } from "./json.ts";
import { finite, readDecimal, shortestFloat } from "./numbers.ts";
import { readDate, readDatetime, readTime, timestampReader, toIsoText, trimTime } from "./temporal.ts";
import { enumReader, keyReader, readBinary, setReader, type TextReader } from "./text.ts";

const FLOAT_BYTES = 4;
const DOUBLE_BYTES = 8;

/** How the values of one column are read. */
export interface MySqlDecoder {
  readonly kind: ValueKind;
  /** The type that the log gives the column. */
  readonly logged: number;
  /** SQL appended to the column's name in a SELECT, for types whose plain text would be rounded, padded or raw. */
  readonly arithmetic?: string;
  /** Reads the value from a query's text, sent in the column's own character set. */
  readonly fromQuery: CursorDecoder;
  fromLog(layout: ColumnLayout): CursorDecoder;
}

const YEAR_BASE = 1900;
const GEOMETRY = /^(geometry|(multi)?(point|linestring|polygon)|geom(etry)?collection)$/;

const ascii: (...input: Parameters<CursorDecoder>) => string = (cursor, length) =>
  cursor.text(length, "latin1");
const asNumber: CursorDecoder = (cursor, length) => Number(ascii(cursor, length));
const asBigint: CursorDecoder = (cursor, length) => BigInt(ascii(cursor, length));

/** The types whose readers depend on nothing in the catalog. */
const PLAIN_TYPES: Readonly<Record<string, MySqlDecoder>> = {
  year: {
    kind: "number",
    logged: TYPE.year,
    fromQuery: asNumber,
    fromLog: () => (cursor) => {
      const year = cursor.byte();
      return year === 0 ? 0 : YEAR_BASE + year;
    },
  },
  decimal: {
    kind: "decimal",
    logged: TYPE.decimal,
    arithmetic: "+ 0",
    fromQuery: ascii,
    fromLog: (layout) => (cursor) => readDecimal(cursor, layout.precision, layout.scale),
  },
  float: {
    kind: "number",
    logged: TYPE.float,
    arithmetic: "* 1e0",
    fromQuery: (cursor, length) => shortestFloat(Number(ascii(cursor, length))),
    fromLog: () => (cursor) => shortestFloat(finite(cursor.buffer.readFloatLE(cursor.take(4)))),
  },
  date: { kind: "text", logged: TYPE.date, fromQuery: ascii, fromLog: () => readDate },
  time: {
    kind: "text",
    logged: TYPE.time,
    fromQuery: (cursor, length) => trimTime(ascii(cursor, length)),
    fromLog: (layout) => (cursor) => readTime(cursor, layout.scale),
  },
  datetime: {
    kind: "timestamp",
    logged: TYPE.datetime,
    fromQuery: (cursor, length) => toIsoText(ascii(cursor, length)),
    fromLog: (layout) => (cursor) => readDatetime(cursor, layout.scale),
  },
  timestamp: {
    kind: "timestamp",
    logged: TYPE.timestamp,
    fromQuery: (cursor, length) => `${toIsoText(ascii(cursor, length))}Z`,
    fromLog: (layout) => timestampReader(layout.scale),
  },
  json: {
    kind: "json",
    logged: TYPE.json,
    fromQuery: (cursor, length) => cursor.text(length),
    fromLog: () => readJson,
  },
  uuid: addressType(16, (bytes) => formatUuid(Buffer.from(bytes).toString("hex"))),
  inet4: addressType(4, formatInet4),
  inet6: addressType(16, formatInet6),
};

const INTEGER_TYPES: Readonly<Record<string, number>> = {
  tinyint: TYPE.tiny,
  smallint: TYPE.short,
  mediumint: TYPE.medium,
  int: TYPE.long,
};

/** How to read a column, or undefined if its type or character set is not supported. */
export async function columnType(
  column: ColumnDefinition,
  characterSets: CharacterSets,
  isKey: boolean = false,
): Promise<MySqlDecoder | undefined> {
  const text = (await characterSets.get(column.characterSet))?.read;
  const exact = text && isKey ? keyReader(column.name, column.characterSet ?? "", text) : text;
  const { type, declared } = column;
  const isUnsigned = declared.includes("unsigned");
  const integer = INTEGER_TYPES[type];

  if (integer !== undefined) {
    return integerType(integer, isUnsigned);
  }
  if (/(text|blob)$/.test(type)) {
    return stringType(column, TYPE.blob, exact);
  }
  if (GEOMETRY.test(type)) {
    return binaryType(TYPE.geometry);
  }

  switch (type) {
    case "bigint":
      return bigintType(isUnsigned);
    case "double":
      return doubleType(/,(\d+)\)/.exec(declared)?.[1]);
    case "bit":
      return bitType(Number.parseInt(declared.slice("bit(".length), 10));
    case "enum":
    case "set":
      return text && labelType(column, text);
    case "char":
    case "binary":
      return stringType(column, TYPE.char, exact);
    case "varchar":
    case "varbinary":
      return stringType(column, TYPE.varchar, exact);
    case "vector":
      return binaryType(TYPE.vector);
    default:
      // SELECT shows only two digits of a YEAR(2), so different years would look the same. It is not supported.
      return declared === "year(2)" ? undefined : PLAIN_TYPES[type];
  }
}

/** The value of a column that an insert leaves out, or undefined if it is not known. */
export function defaultOf(column: ColumnDefinition, type: MySqlDecoder | undefined): unknown {
  if (typeof column.default !== "string" || column.characterSet !== null) {
    return column.default;
  }

  const bytes = Buffer.from(column.default);
  return type?.fromQuery(new Cursor(bytes), bytes.length);
}

function integerType(logged: number, isUnsigned: boolean): MySqlDecoder {
  const readUnsigned: CursorDecoder = (cursor, length) => cursor.unsigned(length);
  const readSigned: CursorDecoder = (cursor, length) => {
    const unusedBits = 32 - 8 * length;
    return (cursor.unsigned(length) << unusedBits) >> unusedBits;
  };
  return {
    kind: "number",
    logged,
    fromQuery: asNumber,
    fromLog: () => (isUnsigned ? readUnsigned : readSigned),
  };
}

function bigintType(isUnsigned: boolean): MySqlDecoder {
  const read: CursorDecoder = isUnsigned
    ? (cursor) => cursor.buffer.readBigUInt64LE(cursor.take(8))
    : (cursor) => cursor.buffer.readBigInt64LE(cursor.take(8));
  return { kind: "bigint", logged: TYPE.longLong, fromQuery: asBigint, fromLog: () => read };
}

/** SELECT rounds a DOUBLE(M,D) to its scale: it shows 1.14 where 1.1400000000000001 is stored. */
function doubleType(scale: string | undefined): MySqlDecoder {
  const round = (value: number): number =>
    scale === undefined ? value : Number(value.toFixed(Number(scale)));
  return {
    kind: "number",
    logged: TYPE.double,
    arithmetic: "* 1e0",
    fromQuery: (cursor, length) => round(Number(ascii(cursor, length))),
    fromLog: () => (cursor) => round(finite(cursor.buffer.readDoubleLE(cursor.take(8)))),
  };
}

/** Both the query and the log give a BIT as big-endian bytes. */
function bitType(bits: number): MySqlDecoder {
  const read: CursorDecoder =
    bits > 32
      ? (cursor, length) => BigInt(`0x${cursor.text(length, "hex")}`)
      : (cursor, length) => cursor.bigEndian(length);
  return { kind: bits > 32 ? "bigint" : "number", logged: TYPE.bit, fromQuery: read, fromLog: () => read };
}

function labelType({ type, labels = [] }: ColumnDefinition, fromQuery: TextReader): MySqlDecoder {
  const read = type === "enum" ? enumReader(labels) : setReader(labels);
  return { kind: "text", logged: type === "enum" ? TYPE.enum : TYPE.set, fromQuery, fromLog: () => read };
}

function stringType(
  column: ColumnDefinition,
  logged: number,
  read: TextReader | undefined,
): MySqlDecoder | undefined {
  if (column.characterSet === null) {
    return binaryType(logged);
  }
  return read && { kind: column.holdsJson ? "json" : "text", logged, fromQuery: read, fromLog: () => read };
}

/** The log omits the trailing zeros of a BINARY, so they are restored. The other binary layouts have size 0. */
function binaryType(logged: number): MySqlDecoder {
  return {
    kind: "binary",
    logged,
    fromQuery: readBinary,
    fromLog: (layout) => (cursor, length) => readBinary(cursor, length, layout.size),
  };
}

/** These are logged as a BINARY of `size` bytes. */
function addressType(size: number, format: (bytes: Uint8Array) => string): MySqlDecoder {
  return {
    kind: "text",
    logged: TYPE.char,
    fromQuery: ascii,
    fromLog: () => (cursor, length) => format(readBinary(cursor, length, size)),
  };
}

/** Whether the log's layout of a column matches its definition. If not, decoding it would give wrong values. */
export function fitsLayout(
  column: ColumnDefinition,
  { logged }: MySqlDecoder,
  layout: ColumnLayout,
): boolean {
  if (layout.type !== logged) {
    return false;
  }

  const [first = 0, second = 0] = column.declared.match(/\d+/g)?.map(Number) ?? [];
  switch (logged) {
    case TYPE.decimal:
      return layout.precision === first && layout.scale === second;
    case TYPE.bit:
      return layout.precision === first;
    case TYPE.time:
    case TYPE.datetime:
    case TYPE.timestamp:
      return layout.scale === first;
    case TYPE.float:
      return layout.size === FLOAT_BYTES;
    case TYPE.double:
      return layout.size === DOUBLE_BYTES;
    default:
      return column.type !== "binary" || layout.size === first;
  }
}
