import { expect, test } from "bun:test";
import { ChangeReader } from "../../../runtime/connectors/kafka/debezium/change.ts";
import { parseSettings } from "../../../runtime/connectors/kafka/settings.ts";
import { withMetadata } from "../../../runtime/connectors/kafka/stream-source.ts";
import { kafka } from "../../../runtime/index.ts";

function read(value: string, options = {}, key: string | null = '{"id":1}') {
  const record = {
    partition: 0,
    offset: 0,
    timestamp: 0,
    headers: [],
    key: key === null ? null : Buffer.from(key),
    value: Buffer.from(value),
  };
  return new ChangeReader(options).read(record);
}
const column = (json, type) => read(`{"op":"c","after":{"x":${json}}}`, { types: { x: type } }).row.x;

test.each([
  ["88.80", "decimal(2)", "88.80"],
  ["12345678901234567890", "decimal(0)", "12345678901234567890"],
  ['"AQ=="', "decimal(-2)", "100"],
  ["1234567890.12345", "decimal", "1234567890.12345"],
  ['"NAN"', "decimal", "NaN"],
  ["-1", "timestamp-nanos", "1969-12-31T23:59:59.999999999"],
  ['"2024-03-01T08:00:00+08:00"', "timestamptz", "2024-03-01T00:00:00.000000Z"],
  ['"2024-03-01 08:00:00.5+0800"', "timestamptz", "2024-03-01T00:00:00.500000Z"],
  ['"AQI="', "bit(72)", "1000000001".padStart(72, "0")],
])("%s as %s is %p", (json, type, expected) => {
  expect(column(json, type)).toEqual(expected);
});

test.each([
  ["0.10000000000000000001", "decimal(20)"],
  ["1234567890.1234567891", "decimal"],
  ["1.234", "decimal(2)"],
  ['"88.80"', "decimal(2)"],
  ['"01/02/2024"', "date"],
  ['"2023-02-29"', "date"],
  ["1.5", "bigint"],
  ['["AQ==", 7]', "binary"],
])("%s as %s is refused", (json, type) => {
  expect(() => column(json, type)).toThrow(`cannot be read as ${type}`);
});

test("a message that is no change, or that identifies no row, says what to do", () => {
  expect(() => read('{"id":1,"__op":"c"}')).toThrow("ExtractNewRecordState");
  expect(() => read('{"op":"c","after":"{}"}')).toThrow("instead of a row");
  expect(() => read('{"op":"c","after":{"id":1}}', {}, null)).toThrow("the key option");
  expect(() => read('{"op":"d","before":null}', { key: ["id"] }, null)).toThrow("REPLICA IDENTITY FULL");
});

test("a key is the same with its schema, and with its columns in another order", () => {
  const keyOf = (key) => read('{"op":"d"}', {}, key).key;
  expect(keyOf('{"schema":{"type":"struct"},"payload":{"b":2,"a":1}}')).toBe(keyOf('{"a":1,"b":2}'));
  expect(keyOf('{"a":2,"b":1}')).not.toBe(keyOf('{"a":1,"b":2}'));
});

test("brokers are read as people write them, and one with a password is refused without it", () => {
  expect(parseSettings(" b:1, PLAINTEXT://a,[::1]:2,").brokers).toEqual(["[::1]:2", "a:9092", "b:1"]);
  for (const brokers of ["", "SASL_SSL://a:1", "a:70000", "user:secret@a:1"]) {
    expect(() => parseSettings(brokers)).toThrow(/^(?!.*secret).*not valid/);
  }
  expect(() => kafka("a").table("t", { types: { x: "money" } })).toThrow("types.x must be one of bigint");
  expect(() => kafka("a").stream("no spaces")).toThrow("needs a topic's name");
});

test("binary keys and headers keep their bytes, and a repeated header all of its values", () => {
  const long = (last) => Uint8Array.of(0, 0, 0, 0, 0, 0, 0, last);
  const keys = [long(100), long(200), long(201), Uint8Array.of(0xff), "篮球", "\ufeffa", ""];
  expect(keys.map((key) => withMetadata({ key: Buffer.from(key), headers: [] }).key)).toStrictEqual(keys);

  const headers = [
    ["hop", "a"],
    ["trace", long(200)],
    ["hop", null],
    ["hop", "b"],
    ["__proto__", "x"],
  ].map((pair) => pair.map((part) => part && Buffer.from(part)));
  expect(Object.entries(withMetadata({ key: null, headers }).headers)).toEqual([
    ["hop", ["a", null, "b"]],
    ["trace", long(200)],
    ["__proto__", "x"],
  ]);
});

test("an empty value is a tombstone, and an empty key is no key", () => {
  expect(read("")).toMatchObject({ op: "tombstone", key: read("null").key });
  expect(() => read('{"op":"c","after":{"id":1}}', {}, "")).toThrow("it has no key");
});
