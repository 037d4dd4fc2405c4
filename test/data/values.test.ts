import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { toJson, toMillis } from "livejoin";
import { fromJson } from "../../runtime/data/json.ts";
import {
  compositeKey,
  decimalKey,
  groupsOf,
  KEY_GROUPS,
  keyGroup,
  partitionOf,
  toKey,
} from "../../runtime/data/key.ts";
import { parseDuration } from "../../runtime/data/time.ts";
import { ExactSum } from "../../runtime/operators/aggregate/exact-sum.ts";
import { propertySettings } from "../support/random.ts";

test("keys are equal exactly when SQL's values are", () => {
  expect(toKey(5n)).toBe(toKey(5));
  expect(toKey(2n ** 60n)).toBe(toKey(2 ** 60));
  expect(toKey(2n ** 53n + 1n)).not.toBe(toKey(2n ** 53n));
  expect(toKey("5")).not.toBe(toKey(5));
  expect(toKey("\u0000true")).not.toBe(toKey(true));

  expect(["5.00", "5", "05.0", "+5"].map(decimalKey)).toEqual([5, 5, 5, 5]);
  expect(["-0.00", "100", "0.10", "0.0000001"].map(decimalKey)).toEqual([0, 100, 0.1, 1e-7]);
  expect(decimalKey("9007199254740993.00")).toBe(toKey(9007199254740993n));
  expect(decimalKey("0.10000000000000000001")).not.toBe(decimalKey("0.1"));
});

test("different lists never share a composite key", async () => {
  const list = fc.array(fc.constantFrom(null, 1, 11, "1", "", "1:", "1;", "null", ";"), { maxLength: 3 });
  const property = fc.property(list, list, (a, b) => {
    expect(compositeKey(a) === compositeKey(b)).toBe(Bun.deepEquals(a, b, true));
  });
  await fc.assert(property, propertySettings(2000));
});

test("every key group belongs to the one partition whose range holds it", () => {
  for (let parallelism = 1; parallelism <= 64; parallelism++) {
    const owners = Array.from({ length: parallelism }, (_, partition) => {
      const { first, last } = groupsOf(partition, parallelism);
      return Array(last - first + 1).fill(partition);
    });
    expect(owners.flat()).toEqual(
      Array.from({ length: KEY_GROUPS }, (_, group) => partitionOf(group, parallelism)),
    );
  }
});

test.each([
  ["multiples of 256", (n) => n * 256],
  ["text", (n) => `order-${n}`],
])("%s spread evenly over key groups", (_, keyOf) => {
  const groups = Object.values(
    Object.groupBy(
      Array.from({ length: 100_000 }, (_, n) => keyOf(n)),
      keyGroup,
    ),
  );
  expect(groups).toHaveLength(KEY_GROUPS);
  expect(Math.max(...groups.map((group) => group.length))).toBeLessThan(500);
});

test("JSON keeps every digit, and has a form for bytes and for numbers that it lacks", () => {
  const row = {
    id: 2n ** 63n,
    raw: new Uint8Array([0, 255]),
    buffer: [Buffer.from("a")],
    x: Number.NaN,
    y: -Infinity,
  };
  expect(toJson(row)).toBe(
    '{"id":9223372036854775808,"raw":"AP8=","buffer":["YQ=="],"x":"NaN","y":"-Infinity"}',
  );
  expect(fromJson('[9007199254740993, 9007199254740991, 1e21, "9007199254740993"]')).toEqual([
    9007199254740993n,
    9007199254740991,
    1e21,
    "9007199254740993",
  ]);
});

test.each([
  "2022-05-13 17:08:22",
  " 2022-05-13T17:08:22 ",
  "2022-05-13t17:08:22z",
  "2022/5/13 17:08:22",
  "2022-05-13T17:08:22.000999",
  "2022-05-14T01:08:22+08:00",
  "2022-05-14 1:08:22 +0800",
  "2022-05-13 12:08:22-05",
  new Date(1652461702000),
  1652461702000n,
])("%p is 17:08:22 UTC", (time) => {
  expect(toMillis(time)).toBe(1652461702000);
});

test.each([
  "2022-02-30 00:00:00",
  "2022-13-01",
  "2022-05-13 25:00:00",
  "01/02/2024",
  "",
  null,
  Number.NaN,
  1e18,
])("%p is no time", (time) => {
  expect(toMillis(time)).toBeUndefined();
});

test("every date of the years 0 to 9999 is read as Date reads it", async () => {
  const dates = fc.date({
    noInvalidDate: true,
    min: new Date("0000-01-01T00:00:00Z"),
    max: new Date("9999-12-31T00:00:00Z"),
  });
  const property = fc.property(dates, (date) => {
    const text = date.toISOString();
    expect([toMillis(text), toMillis(text.replace("Z", "+00:00"))]).toEqual([date.getTime(), date.getTime()]);
  });
  await fc.assert(property, propertySettings(1000));
});

test("durations are milliseconds or text, and anything else says what to give", () => {
  const durations = [250, "500ms", "3s", "-5m", "2h", "7d", " 1.1s ", "3 seconds"];
  expect(durations.map((one) => parseDuration(one, "x"))).toEqual([
    250, 500, 3000, -300_000, 7_200_000, 604_800_000, 1100, 3000,
  ]);
  for (const wrong of ["", "soon", 0.5, Number.NaN]) {
    expect(() => parseDuration(wrong, "x")).toThrow('such as "500ms"');
  }
});

test("a float sum depends only on its live terms", async () => {
  const terms = fc.array(
    fc.oneof(fc.double({ min: -1e30, max: 1e30, noNaN: true }), fc.constantFrom(1e308, Infinity, Number.NaN)),
  );
  const property = fc.property(fc.array(fc.integer()), terms, (live, passing) => {
    const sum = new ExactSum();
    for (const term of [...passing, ...live]) {
      sum.add(term, 1);
    }
    for (const term of passing) {
      sum.add(term, -1);
    }
    expect(sum.total()).toBe(live.reduce((a, b) => a + b, 0));
  });
  await fc.assert(property, propertySettings(300));
});

test.each([
  [["0.10", "0.2", "-0.300"], "0.000"],
  [["99999999999999999999.99", "0.01"], "100000000000000000000.00"],
  [[2n ** 63n, 1n, 2], 2n ** 63n + 3n],
  [["1.5", 2, 3n], "6.5"],
  [[1e16, 1, -1e16], 1],
  [["NaN", "1.0"], "NaN"],
])("%p sums exactly, also after being condensed", (terms, total) => {
  const [sum, condensed] = [new ExactSum(), new ExactSum()];
  for (const term of terms) {
    sum.add(term, 1);
  }
  for (const term of sum.terms()) {
    condensed.add(term, 1);
  }
  expect([sum.total(), condensed.total()]).toEqual([total, total]);
});
