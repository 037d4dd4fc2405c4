import { expect, test } from "bun:test";
import { isDeepStrictEqual } from "node:util";
import * as fc from "fast-check";
import { Batch, BatchWriter } from "../../runtime/data/batch.ts";
import { decode, encode } from "../../runtime/data/codec.ts";
import { toJson } from "../../runtime/data/json.ts";
import { jsonLinesOf } from "../../runtime/data/words/json-lines.ts";
import { fieldOf, readItems, sameRow } from "../../runtime/data/words/undecoded.ts";
import { decoded } from "../../runtime/data/words/value.ts";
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

test("any plain data comes back as it went in, whatever its keys are called", async () => {
  const property = fc.property(value, (one) => {
    expect(decode(encode(one))).toStrictEqual(one);
  });
  await fc.assert(property, propertySettings(500));
});

test("a row's keys never reach a prototype", () => {
  const row = Object.fromEntries([
    ["__keys__", 1],
    ["__proto__", 2],
  ]);
  for (const one of [{}, row, [new Map([[1, row]])], new Set([row])]) {
    expect(decode(encode(one))).toStrictEqual(one);
  }
  expect([Object.keys(Array.prototype), Object.keys(Object.prototype)]).toEqual([[], []]);
});

const batchOf = (rows) => Batch.from(rows.reduce((writer, row) => writer.add(row), new BatchWriter()).take());

test("a batch gives back its changes", async () => {
  const change = fc.record({
    row: value,
    time: fc.double(),
    key: fc.oneof(fc.constant(null), fc.double(), fc.string({ unit: "binary" })),
    version: fc.oneof(fc.nat(), fc.string()),
    weight: fc.constantFrom(1, -1),
  });

  const property = fc.property(fc.array(change), (changes) => {
    const writer = new BatchWriter();
    for (const { row, time, key, version, weight } of changes) {
      writer.add(row, time, key, version, weight);
    }

    const batch = Batch.from(writer.take());
    for (const { row, ...rest } of changes) {
      expect(batch.next()).toBe(true);
      expect({ time: batch.time, key: batch.key, version: batch.version, weight: batch.weight }).toEqual(
        rest,
      );
      expect(batch.row()).toStrictEqual(row);
    }
    expect(batch.next()).toBe(false);
  });
  await fc.assert(property, propertySettings(300));
});

test("a batch's lines of JSON are those of toJson", async () => {
  const row = fc.oneof(
    value,
    fc.jsonValue(),
    fc.integer({ min: -1001, max: 1001 }),
    fc.string({ unit: "binary-ascii" }),
  );
  const property = fc.property(fc.array(row), (rows) => {
    expect(Buffer.from(jsonLinesOf(batchOf(rows))).toString()).toBe(
      rows.map((one) => `${toJson(one)}\n`).join(""),
    );
  });
  await fc.assert(property, propertySettings(500));
});

test("a character that needs escaping is found at any place in text of any length", () => {
  const rows = [...'"\\\0\x1f !#[]\x7fé😀'].flatMap((character) =>
    Array.from({ length: 81 }, (_, n) => `${"x".repeat(n % 9)}${character}${"y".repeat(n / 9)}`),
  );
  expect(Buffer.from(jsonLinesOf(batchOf(rows))).toString()).toBe(
    rows.map((row) => `${JSON.stringify(row)}\n`).join(""),
  );
});

const encoded = (row) => {
  const batch = batchOf([row]);
  batch.next();
  return batch.encoded();
};
const wide = fc.array(fc.tuple(name, value), { maxLength: 5 }).map(Object.fromEntries);

test("an encoded row gives the columns and the items that the decoded one has", async () => {
  const property = fc.property(wide, name, fc.array(value), (row, column, items) => {
    expect(fieldOf(encoded(row), column)).toStrictEqual(decoded(encoded(row))[column]);

    const { words, start } = encoded(items);
    words.position = start;
    expect(readItems(words).map(decoded)).toStrictEqual(items);
  });
  await fc.assert(property, propertySettings(500));
});

test("encoded rows are the same exactly when the decoded ones are", async () => {
  const small = fc.constantFrom(
    0,
    -0,
    1,
    1n,
    "1",
    "abcde",
    "abcdf",
    null,
    undefined,
    [],
    [1],
    new Date(1),
    new Set([1, 2]),
    new Set([2, 1]),
    { a: 1, b: 2 },
    { b: 2, a: 1 },
  );
  const row = fc
    .array(fc.tuple(fc.constantFrom("a", "b"), small), { minLength: 1, maxLength: 2 })
    .map(Object.fromEntries);

  const property = fc.property(row, row, (a, b) => {
    expect(sameRow(encoded(a), encoded(b))).toBe(isDeepStrictEqual(a, b));
    expect(sameRow(encoded(a), encoded(Object.fromEntries(Object.entries(a).reverse())))).toBe(true);
  });
  await fc.assert(property, propertySettings(3000));
});

test("a process that has seen none of them reads more layouts than a thread keeps, also in copied rows", async () => {
  const source = (
    code,
  ) => `import { Batch, BatchWriter } from "${import.meta.dir}/../../runtime/data/batch.ts";
    const rows = Array.from({ length: 20000 }, (_, n) => ({ tags: { ["key " + n]: n } })); ${code}`;
  const run = (code, stdin) => Bun.spawnSync([process.execPath, "-e", source(code)], { stdin }).stdout;

  const written = run(`const writer = new BatchWriter();
    for (const row of rows) writer.add(row);
    await Bun.write(Bun.stdout, writer.take());`);
  const copied = run(
    `const [batch, writer] = [Batch.from(await Bun.stdin.bytes()), new BatchWriter()];
    while (batch.next()) writer.add(batch.encoded());
    await Bun.write(Bun.stdout, writer.take());`,
    written,
  );
  const verdict = run(
    "console.log(Bun.deepEquals(Batch.from(await Bun.stdin.bytes()).rows(), rows))",
    copied,
  );
  expect(String(verdict)).toBe("true\n");
});

test("a row with a cycle is refused with advice", () => {
  const row: Record<string, unknown> = {};
  row.self = row;
  expect(() => batchOf([row])).toThrow("Rows must be plain data");
});
