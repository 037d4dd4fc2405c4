/** Every column type, with random literals for it, and a way to ask the server what a job should hold. */

import * as fc from "fast-check";
import { hasVectors, isMySql } from "./servers.ts";

const hex = (bytes) => `x'${Buffer.from(bytes).toString("hex")}'`;
const pad = (number, digits = 2) => String(number).padStart(digits, "0");
const between = (min, max) => fc.integer({ min, max });
const bytes = (maxLength, minLength = 0) => fc.uint8Array({ minLength, maxLength, size: "max" });

/** How the server is asked for a value, and how its answer becomes the job's. None shares code with the reader. */
const asText = {
  select: (name) => `HEX(CONVERT(${name} USING utf8mb4))`,
  parse: (text) => Buffer.from(text, "hex").toString(),
};
const asBytes = {
  select: (name) => `HEX(${name})`,
  parse: (text) => Uint8Array.from(Buffer.from(text, "hex")),
};
const asNumber = { select: (name) => `${name} + 0`, parse: Number };
const asBigint = { ...asNumber, parse: BigInt };
const asTime = (format) => ({ select: (name) => `DATE_FORMAT(${name}, '${format}')`, parse: String });

const DATE = fc
  .tuple(between(0, 9999), between(0, 12), between(0, 28))
  .map(([y, m, d]) => `${pad(y, 4)}-${pad(m)}-${pad(d)}`);
const clock = (hours) =>
  fc
    .tuple(between(0, hours), between(0, 59), between(0, 59), between(0, 999_999))
    .map(([h, m, s, f]) => `${h}:${m}:${s}.${pad(f, 6)}`);
const SCALES = [0, 1, 2, 3, 4, 5, 6];

function integers() {
  const widths = { TINYINT: 8n, SMALLINT: 16n, MEDIUMINT: 24n, INT: 32n, BIGINT: 64n };
  return Object.entries(widths).flatMap(([type, bits]) => {
    const form = bits > 32n ? asBigint : asNumber;
    return [
      { type, literal: fc.bigInt(-(2n ** (bits - 1n)), 2n ** (bits - 1n) - 1n), ...form },
      { type: `${type} UNSIGNED`, literal: fc.bigInt(0n, 2n ** bits - 1n), ...form },
    ];
  });
}

function decimal([precision, scale]) {
  const largest = 10n ** BigInt(precision) - 1n;
  const literal = fc.bigInt(-largest, largest).map((units) => `'${units}e-${scale}'`);
  return { type: `DECIMAL(${precision},${scale})`, literal, ...asText };
}

function floats() {
  const finite = { noNaN: true, noDefaultInfinity: true };
  const literal = (numbers) => numbers.map((number) => number.toExponential());
  return [
    { type: "DOUBLE", literal: literal(fc.double(finite)), ...asNumber },
    { type: "DOUBLE(12,3)", literal: between(-1e9, 1e9).map((units) => units / 977), ...asNumber },
    // SELECT shows only six digits of a FLOAT, so its shortest decimal is searched for here.
    {
      type: "FLOAT",
      literal: literal(fc.float(finite)),
      select: (name) => `${name} * 1e0`,
      parse: (text) =>
        Array.from({ length: 9 }, (_, digits) => Number(Number(text).toPrecision(digits + 1))).find(
          (candidate) => Math.fround(candidate) === Number(text),
        ),
    },
  ];
}

function times(scale) {
  const trimmed = (text) =>
    asText
      .parse(text)
      .replace(/(\.\d*?)0*$/, "$1")
      .replace(/\.$/, "");
  return [
    {
      type: `TIME(${scale})`,
      literal: fc.tuple(fc.constantFrom("", "-"), clock(837)).map((parts) => `'${parts.join("")}'`),
      ...asText,
      parse: trimmed,
    },
    {
      type: `DATETIME(${scale})`,
      literal: fc.tuple(DATE, clock(22)).map((parts) => `'${parts.join(" ")}'`),
      ...asTime("%Y-%m-%dT%H:%i:%s.%f"),
    },
    {
      type: `TIMESTAMP(${scale})`,
      literal: fc
        .tuple(between(1, 2 ** 31 - 3), between(0, 999_999))
        .map(([seconds, fraction]) => `FROM_UNIXTIME(${seconds}.${pad(fraction, 6)})`),
      ...asTime("%Y-%m-%dT%H:%i:%s.%fZ"),
    },
  ];
}

function labels() {
  const members = (count) => Array.from({ length: count }, (_, index) => `'é ${index}'`);
  return [
    ...[3, 300].map((count) => ({ type: `ENUM(${members(count)})`, literal: between(0, count), ...asText })),
    ...[5, 20, 64].map((count) => ({
      type: `SET(${members(count)})`,
      literal: fc.bigInt(0n, 2n ** BigInt(count) - 1n),
      ...asText,
    })),
  ];
}

function shapes() {
  const point = fc.tuple(between(-99, 99), between(-99, 99)).map((pair) => `POINT(${pair})`);
  const line = fc.array(point, { minLength: 2 }).map((points) => `LINESTRING(${points})`);
  const polygon = fc
    .tuple(point, point, point)
    .map((points) => `POLYGON(LINESTRING(${points}, ${points[0]}))`);
  const literals = {
    POINT: point,
    LINESTRING: line,
    POLYGON: polygon,
    MULTIPOINT: point.map((each) => `MULTIPOINT(${each})`),
    MULTILINESTRING: line.map((each) => `MULTILINESTRING(${each})`),
    MULTIPOLYGON: polygon.map((each) => `MULTIPOLYGON(${each})`),
    GEOMETRYCOLLECTION: line.map((each) => `GEOMETRYCOLLECTION(${each})`),
    GEOMETRY: fc.oneof(point, line),
  };
  return Object.entries(literals).map(([type, literal]) => ({ type, literal, ...asBytes }));
}

function ownTypes() {
  if (isMySql) {
    const vector = fc
      .float32Array({ minLength: 1, maxLength: 3, noNaN: true, noDefaultInfinity: true })
      .map((each) => hex(new Uint8Array(each.buffer)));
    return hasVectors ? [{ type: "VECTOR(3)", literal: vector, ...asBytes }] : [];
  }

  const group = fc.oneof({ weight: 3, arbitrary: fc.constant(0) }, fc.constant(0xffff), between(0, 0xffff));
  const sparse = fc
    .array(group, { minLength: 8, maxLength: 8 })
    .map((groups) => hex(new Uint8Array(Uint16Array.from(groups).buffer)));
  return [
    {
      type: "UUID",
      literal: fc.oneof(
        sparse,
        fc.uuid().map((text) => `'${text}'`),
      ),
      ...asText,
    },
    {
      type: "INET6",
      literal: fc.oneof(
        sparse,
        fc.ipV4().map((text) => `'::ffff:${text}'`),
      ),
      ...asText,
    },
    { type: "INET4", literal: bytes(4, 4).map(hex), ...asText },
  ];
}

/** The types that have no character set of the user's choice. */
export function plainColumns() {
  const binary = {
    "BINARY(4)": 4,
    "BINARY(255)": 255,
    "VARBINARY(9)": 9,
    "VARBINARY(300)": 300,
    TINYBLOB: 255,
    BLOB: 300,
    MEDIUMBLOB: 9,
    LONGBLOB: 9,
  };
  const json = fc
    .json({ stringUnit: "grapheme" })
    .map((text) => `CONVERT(${hex(Buffer.from(text))} USING utf8mb4)`);

  return [
    ...integers(),
    ...[1, 8, 9, 32, 33, 64].map((bits) => ({
      type: `BIT(${bits})`,
      literal: fc.bigInt(0n, 2n ** BigInt(bits) - 1n),
      ...(bits > 32 ? asBigint : asNumber),
    })),
    ...[
      [1, 0],
      [5, 5],
      [10, 2],
      [18, 9],
      [28, 1],
      [65, 30],
    ].map(decimal),
    ...floats(),
    { type: "YEAR", literal: fc.oneof(between(1901, 2155), fc.constant(0)), ...asNumber },
    { type: "DATE", literal: DATE.map((date) => `'${date}'`), ...asText },
    ...SCALES.flatMap(times),
    ...Object.entries(binary).map(([type, most]) => ({ type, literal: bytes(most).map(hex), ...asBytes })),
    ...labels(),
    ...shapes(),
    { type: "JSON", literal: json, ...asText },
    ...ownTypes(),
  ];
}

/** The text types in one character set. Bytes at random reach the characters that Unicode text would miss. */
export function textColumns(characterSet) {
  const unicode = fc.string({
    unit: fc.oneof(fc.constant(" "), fc.string({ unit: "binary", minLength: 1, maxLength: 1 })),
    maxLength: 20,
  });
  const converted = unicode.map(
    (text) => `CONVERT(CONVERT(${hex(Buffer.from(text))} USING utf8mb4) USING ${characterSet})`,
  );
  const character = fc.oneof(between(0, 0xff), between(0x8140, 0xfefe), between(0x8fa1a1, 0x8ffefe));
  const raw = fc
    .array(character, { minLength: 1, maxLength: 6 })
    .map((codes) => `CONCAT_WS('', ${codes.map((code) => `CONVERT(CHAR(${code}) USING ${characterSet})`)})`);
  const literal = /^(utf|ucs)/.test(characterSet) ? converted : fc.oneof(converted, raw, raw);

  return [
    ...[
      "CHAR(20)",
      "CHAR(255)",
      "VARCHAR(20)",
      "VARCHAR(300)",
      "TINYTEXT",
      "TEXT",
      "MEDIUMTEXT",
      "LONGTEXT",
    ].map((type) => ({ type, literal })),
    { type: "ENUM('a', 'B c')", literal: between(0, 2) },
    { type: "SET('a', 'B c')", literal: between(0, 3) },
  ].map(({ type, literal }) => ({ type: `${type} CHARACTER SET ${characterSet}`, literal, ...asText }));
}
