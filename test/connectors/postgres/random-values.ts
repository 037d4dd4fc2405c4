/** Random values of every built-in column type, and what a job must see for the text that SELECT gives. */
import * as fc from "fast-check";

export const CUSTOM_TYPES = `
  CREATE TYPE mood AS ENUM ('glad', 'so, so', 'NULL', '', '"{\\}');
  CREATE TYPE pair AS (a int, b text);
  CREATE DOMAIN amount AS numeric(12, 3)`;

const between = (min, max) => fc.integer({ min, max });
const joined = (format, ...parts) => fc.tuple(...parts).map((values) => format(...values));
const orSpecial = (usual, ...special) => fc.oneof(usual, usual, usual, fc.constantFrom(...special));
const hex = (minLength, maxLength) =>
  fc.uint8Array({ minLength, maxLength }).map((bytes) => Buffer.from(bytes).toString("hex"));
const bits = (minLength, maxLength = minLength) =>
  fc.string({ unit: fc.constantFrom("0", "1"), minLength, maxLength });

const signed = (width) => fc.bigInt({ min: -(2n ** (width - 1n)), max: 2n ** (width - 1n) - 1n });
const decimal = (digits) =>
  joined((whole, part) => `${whole}.${part}`, signed(BigInt(digits * 3)), between(0, 999_999));
const float = (numbers) => numbers.map((number) => (Object.is(number, -0) ? "-0" : number));
const day = joined(
  (year, month, date) => `${String(year).padStart(4, "0")}-${month}-${date}`,
  fc.oneof(between(1, 4000), between(1960, 2040)),
  between(1, 12),
  between(1, 28),
);
const clock = joined(
  (hour, minute, second, fraction) => `${hour}:${minute}:${second}.${fraction}`,
  between(0, 23),
  between(0, 59),
  between(0, 59),
  between(0, 999_999),
);
const zone = fc.constantFrom("+00", "-03:30", "+05:45", "+14");
const far = (usual) =>
  orSpecial(
    fc.oneof(
      usual,
      usual,
      usual.map((text) => `${text} BC`),
    ),
    "infinity",
    "-infinity",
    "12345-06-07",
  );
const timestamp = joined((date, time) => `${date} ${time}`, day, clock);
const point = joined((x, y) => `(${x},${y / 8})`, between(-999, 999), between(-999, 999));
const points = fc.array(point, { minLength: 2, maxLength: 4 });
const range = (bound) =>
  orSpecial(
    fc.oneof(
      bound.map((text) => `["${text}",)`),
      bound.map((text) => `(,"${text}")`),
    ),
    "empty",
  );
const multirange = (bound) => range(bound).map((text) => `{${text}}`);

const AWKWARD = ["\\", '"', "'", ",", "{", "}", "(", ";", " ", "\t", "\n", "\r", "\b", "\\N", "\\.", "NULL"];

/** Text made of `characters`, and of all that COPY and arrays have to escape. */
export function textOf(characters, maxLength = 12) {
  return fc.string({ unit: fc.oneof(characters, fc.constantFrom(...AWKWARD)), maxLength });
}

const unicode = fc.string({ unit: "binary", minLength: 1, maxLength: 1 }).filter((unit) => unit !== "\0");
const text = textOf(unicode);
const json = joined(
  (key, value, number) => `{${JSON.stringify(key)}:  [${JSON.stringify(value)}, ${number}]}`,
  text,
  text,
  decimal(25),
);

function toIso(value) {
  const [, date, time, fraction = "", offset] =
    /^(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)(?:\.(\d+))?(\+00)?$/.exec(value) ?? [];
  return date === undefined ? value : `${date}T${time}.${fraction.padEnd(6, "0")}${offset ? "Z" : ""}`;
}

/** By type: random input, and how the server's text becomes the job's value if it does not stay text. */
export const TYPES = {
  smallint: [signed(16n), Number],
  integer: [signed(32n), Number],
  bigint: [signed(64n), BigInt],
  numeric: [orSpecial(decimal(40), "NaN", "Infinity", "-Infinity", "1e-30")],
  "numeric(12,4)": [decimal(7)],
  amount: [decimal(7)],
  money: [decimal(7)],
  real: [float(fc.float()), Number],
  "double precision": [float(fc.double()), Number],
  boolean: [fc.boolean(), (value) => value === "t"],
  "bit(1)": [bits(1), Number],
  "bit(32)": [bits(32), (value) => Number.parseInt(value, 2)],
  "bit(33)": [bits(33), (value) => BigInt(`0b${value}`)],
  "bit(64)": [bits(64), (value) => BigInt(`0b${value}`)],
  "bit(65)": [bits(65)],
  varbit: [bits(0, 70)],
  text: [text],
  "varchar(60)": [text],
  "char(60)": [text],
  name: [text],
  '"char"': [fc.constantFrom("a", "\\", " ", "\t")],
  bytea: [hex(0, 20).map((digits) => `\\x${digits}`), (value) => Uint8Array.fromHex(value.slice(2))],
  json: [json],
  jsonb: [json],
  jsonpath: [text.map((key) => `$.${JSON.stringify(key)}`)],
  xml: [hex(0, 4).map((digits) => `<a b="${digits}">\\\t&amp;é</a>`)],
  uuid: [fc.uuid()],
  date: [far(day)],
  time: [orSpecial(clock, "24:00:00")],
  timetz: [joined((time, offset) => time + offset, clock, zone)],
  timestamp: [far(timestamp), toIso],
  "timestamp(0)": [far(timestamp), toIso],
  timestamptz: [far(joined((time, offset) => time + offset, timestamp, zone)), toIso],
  interval: [
    joined((months, days, time) => `${months} months ${days} days -${time}`, signed(16n), signed(16n), clock),
  ],
  inet: [fc.oneof(fc.ipV4(), fc.ipV6())],
  cidr: [fc.ipV4()],
  macaddr: [hex(6, 6)],
  macaddr8: [hex(8, 8)],
  point: [point],
  line: [joined((a, b) => `{${a},${b},1}`, between(1, 99), between(-99, 99))],
  lseg: [joined((a, b) => `[${a},${b}]`, point, point)],
  box: [joined((a, b) => `(${a},${b})`, point, point)],
  path: [points.map((list) => `[${list}]`)],
  polygon: [points.map((list) => `(${list})`)],
  circle: [joined((centre, radius) => `<${centre},${radius}>`, point, between(0, 99))],
  tsvector: [hex(1, 4).map((word) => `${word}:1A 'it''s'`)],
  tsquery: [hex(1, 4).map((word) => `${word} & !b`)],
  int4range: [range(signed(16n))],
  int8range: [range(signed(60n))],
  numrange: [range(decimal(20))],
  daterange: [range(day)],
  tsrange: [range(timestamp)],
  tstzrange: [range(timestamp)],
  int4multirange: [multirange(signed(16n))],
  tstzmultirange: [multirange(timestamp)],
  oid: [between(0, 2 ** 31 - 1)],
  xid8: [between(0, 2 ** 31 - 1)],
  tid: [joined((page, item) => `(${page},${item})`, between(0, 999), between(0, 99))],
  pg_lsn: [joined((upper, lower) => `${upper}/${lower}`, hex(1, 4), hex(1, 4))],
  regclass: [fc.constantFrom("pg_class", "t")],
  mood: [fc.constantFrom("glad", "so, so", "NULL", "", '"{\\}')],
  pair: [joined((a, b) => `(${a},"${b.replace(/["\\]/g, "\\$&")}")`, signed(32n), text)],
};
