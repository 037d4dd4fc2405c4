import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { decoded, Encoded, writeValue } from "../../runtime/data/words/value.ts";
import { Words } from "../../runtime/data/words/words.ts";
import { Projector } from "../../runtime/operators/projection.ts";
import { projectionOf } from "../../runtime/plan/functions/projection.ts";
import { propertySettings } from "../support/random.ts";

/** From text, so that neither the formatter nor Bun rewrites the function. */
const compile = (text) => new Function(`return ${text}`)();

function encoded(value) {
  const words = new Words();
  words.push(0);
  writeValue(words, value);
  return value === null ? null : new Encoded(words, 1, words.length);
}

const value = fc.oneof(fc.constantFrom(null, undefined, 0, "", false, 5n, new Date(7)), fc.jsonValue());
const fields = fc.uniqueArray(fc.tuple(fc.constantFrom("x", "y", "z", "length"), value), {
  selector: ([name]) => name,
});
const row = fc.oneof(
  { weight: 8, arbitrary: fields.map(Object.fromEntries) },
  fc.constantFrom(null, "text", [1]),
);

test.each([
  "(a, b) => ({ one: a.x, two: b.y })",
  "(a, b) => ({ one: a?.x ?? null, two: b?.y, three: b?.x ?? null, four: a?.x })",
  "({ x, y: other }, b) => ({ x, other, z: b?.z })",
  "function (a, { z }) { return { z: z ?? null, size: a.length }; }",
  "(a) => ({ y: a.y })",
])("%s is copied without a call, and gives what the call gives", async (text) => {
  const select = compile(text);
  const projector = new Projector(projectionOf(select));
  let copied = 0;

  const property = fc.property(row, row, (left, right) => {
    const rows = [encoded(left), encoded(right)];
    const result = projector.project(...rows);
    if (result !== undefined) {
      copied++;
      const expected = decoded(encoded(select(...rows.map(decoded))));
      expect(Object.entries(decoded(result))).toStrictEqual(Object.entries(expected));
    }
  });
  await fc.assert(property, propertySettings(500));
  expect(copied).toBeGreaterThan(10);
});

test.each([
  "(a, b) => ({ ...a, y: b.y })",
  "(a, b) => ({ x: a.x + 1 })",
  "(a, b) => ({ x: a.x ?? 0 })",
  "(a, b) => ({ x: a.x || null })",
  "(a, b) => ({ x: a.x.y })",
  "(a, b) => ({ x: a[y] })",
  "(a, b) => ({ [y]: a.x })",
  "(a, b) => ({ x: c.x })",
  "(a, b) => ({ a })",
  "(a, b) => ({ x: a.x, x: b.x })",
  "(a, b) => ({ 1: a.x })",
  "(a, b) => ({ __proto__: a.x })",
  "(a, b) => ({ get x() { return a.x; } })",
  "(a, b) => [a.x]",
  "(a, b = {}) => ({ x: b.x })",
  "({ x = 1 }, b) => ({ x })",
  "({ x }, b) => ({ y: b.y })",
  "({ x }, b) => ({ y: x.y })",
  "(a, b, c) => ({ x: c?.x })",
  "(a, b) => { a.x++; return { x: a.x }; }",
  "async (a, b) => ({ x: a.x })",
  "((a, b) => ({ x: a.x })).bind(null)",
])("%s is left to be called", (text) => {
  expect(projectionOf(compile(text))).toBeUndefined();
});
