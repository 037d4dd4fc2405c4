import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { decode, decodeLists, encode, encodeLists } from "../../runtime/data/codec.ts";
import { propertySettings } from "../support/random.ts";

const name = fc.constantFrom(
  "a",
  "b",
  "0",
  "数量",
  "__proto__",
  "__keys__",
  "constructor",
  "toJSON",
  '"}); throw 1; ({"',
);
const scalar = fc.oneof(
  fc.constantFrom(null, undefined, true, Number.NaN, Number.POSITIVE_INFINITY, "\ufeffx", "x".repeat(300)),
  fc.integer(),
  fc.double().filter((value) => !Object.is(value, -0)),
  fc.string({ unit: "binary", maxLength: 4 }),
  fc.bigInt(),
  fc.uint8Array({ maxLength: 3 }),
  fc.date({ noInvalidDate: true, min: new Date(-1e14), max: new Date(1e14) }),
);
const objectOf = (value) => fc.array(fc.tuple(name, value), { maxLength: 2 }).map(Object.fromEntries);
const value = fc.oneof(scalar, objectOf(scalar), fc.array(objectOf(scalar), { maxLength: 2 }));

test("any plain data comes back as it went in, whatever its keys are called", () => {
  const property = fc.property(value, (one) => {
    expect(decode(encode(one))).toStrictEqual(one);
  });
  fc.assert(property, propertySettings(500));
});

test("long lists of like and unlike values come back as they went in", () => {
  const list = fc
    .tuple(
      fc.array(value, { minLength: 1, maxLength: 14, size: "max" }),
      fc.array(fc.nat(), { maxLength: 300, size: "max" }),
    )
    .map(([forms, picks]) => picks.map((pick) => forms[pick % forms.length]));

  const property = fc.property(list, list, (first, second) => {
    expect(decodeLists(encodeLists({ first, second }))).toStrictEqual({ first, second });
  });
  fc.assert(property, propertySettings(300));
});

test("a row with a cycle is refused with advice", () => {
  const row: Record<string, unknown> = {};
  row.self = row;
  expect(() => encodeLists({ rows: Array(30).fill(row) })).toThrow("Rows must be plain data");
});
