import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { budgetOf } from "../../runtime/state/files/budget.ts";
import { Storage } from "../../runtime/state/files/storage.ts";
import { MapState, TimelineState } from "../../runtime/state/map-state.ts";
import { ValueState } from "../../runtime/state/value-state.ts";
import { Partitions } from "../support/partitions.ts";
import { propertySettings, seededRandom } from "../support/random.ts";
import { CountingDisk } from "../support/simulated-disk.ts";
import { bytesOn, smallStorage } from "../support/storage.ts";

const MEGABYTE = 1024 * 1024;

const keyForms = [
  (n) => n,
  (n) => -n,
  (n) => n + 0.5,
  (n) => n * 2 ** 33,
  (n) => `${n}`,
  (n) => `${"é".repeat(n % 100)}${n}`,
  (n) => `${"long ".repeat(50)}${n}`,
  (n) => [null, "", "\0", Number.NaN, Number.POSITIVE_INFINITY, "\ufeff"][n % 6],
];

test("it holds what a Map of Maps would, through growth and shrinkage, with nearly all of it on disk", async () => {
  const settings = fc.record({
    seed: fc.nat(),
    keys: fc.constantFrom(1, 30, 5000),
    ids: fc.constantFrom(1, 5000),
    width: fc.constantFrom(10, 900, 3000),
    forms: fc.uniqueArray(fc.nat(keyForms.length - 1), { minLength: 1 }),
  });

  const property = fc.property(settings, ({ seed, keys, ids, width, forms }) => {
    const random = seededRandom(seed);
    const pick = (below) => Math.floor(random() * below);
    const part = (below) => keyForms[forms[pick(forms.length)]](pick(below) + 1);
    const storage = smallStorage();
    const map = new MapState(storage);
    const model = new Map();
    const listed = (entries) => new Map(entries.map(({ id, value }) => [id, value]));
    const put = (held, key, id, value) => {
      const isNew = held.size < held.set(id, value).size;
      const size = map.size + Number(isNew);
      map[isNew && pick(4) > 0 ? "add" : "set"](key, id, value);
      return map.size === size;
    };

    for (let step = 0; step < 6000; step++) {
      const [key, id, value] = [part(keys), part(ids), `${step}`.padEnd(pick(width))];
      const held = model.get(key) ?? new Map();
      model.set(key, held);

      const agrees =
        map.get(key, id) === held.get(id) &&
        map.count(key, 3) === Math.min(held.size, 3) &&
        (pick(4) === 0 ? map.delete(key, id) === held.delete(id) : put(held, key, id, value));
      if (!agrees) {
        throw new Error(`They differ at step ${step}.`);
      }
    }

    const all = Map.groupBy(map.entries(), ({ key }) => key);
    const filled = [...model].filter(([, held]) => held.size > 0);
    expect(all.size).toBe(filled.length);
    for (const [key, held] of filled) {
      expect(listed(all.get(key))).toEqual(held);
      expect(listed(map.of(key))).toEqual(held);
    }

    for (const { key, id } of map.entries()) {
      expect(map.delete(key, id) && model.get(key).delete(id)).toBe(true);
    }
    expect([map.size, model.values().some((held) => held.size > 0)]).toEqual([0, false]);
    map.release();
    expect([bytesOn(storage.disk), storage.cache.fileBytes, storage.cache.reservedBytes]).toEqual([0, 0, 0]);
  });
  await fc.assert(property, propertySettings(12));
});

test("any plain data comes back as it went in", async () => {
  const map = new ValueState(smallStorage());
  const value = fc.anything({
    withBigInt: true,
    withDate: true,
    withTypedArray: true,
    withSet: true,
    stringUnit: "binary",
    maxDepth: 4,
  });

  const property = fc.property(value, (row) => {
    map.set(1, { row });
    expect(map.get(1)).toEqual({ row });
  });
  await fc.assert(property, propertySettings(500));

  const odd = [
    -0,
    2 ** 30,
    -(2 ** 30),
    -(2n ** 63n),
    2n ** 63n,
    "\ufeffa",
    JSON.parse('{"__proto__":1,"a":{}}'),
  ];
  map.set(1, odd);
  expect(map.get(1)).toEqual(odd);
});

test("moments come out in order of time", async () => {
  const property = fc.property(
    fc.uniqueArray(fc.double({ noNaN: true }).map((time) => time + 0)),
    (times) => {
      const map = new TimelineState(smallStorage());
      for (const time of times) {
        map.set("key", [time, 0], true);
      }
      expect(Array.from(map.of("key"), ({ id }) => id[0])).toEqual(
        times.toSorted((a, b) => (a < b ? -1 : 1)),
      );
    },
  );
  await fc.assert(property, propertySettings(100));
});

test("the disk that it takes follows what it holds, also when most of it goes", () => {
  const state = new Partitions().restart(1);
  const [{ values }] = state.partitions;
  const keys = 60_000;
  const textOf = (key) => `${key}`.padStart(5).repeat(40);

  for (let key = 0; key < keys; key++) {
    values.set(key, textOf(key));
  }
  state.commit().settle();
  expect(state.storedBytes).toBeLessThan(keys * 200 * 1.4);

  for (let key = 0; key < keys; key++) {
    if (key % 20 > 0) {
      values.delete(key);
    }
  }
  state.commit().settle();
  expect(state.storedBytes).toBeLessThan((keys / 20) * 200 * 4);
});

test("a long value takes little more than its own size", () => {
  const storage = smallStorage();
  new ValueState(storage).set("key", new Uint8Array(MEGABYTE));
  expect(bytesOn(storage.disk)).toBeWithin(MEGABYTE, MEGABYTE * 1.1);
});

test("entries that are known to be new are stored with few reads, and are found in order", () => {
  const fill = (method) => {
    const random = seededRandom(1);
    const disk = new CountingDisk();
    const map = new MapState(smallStorage(disk));
    const ids = Array.from({ length: 2000 }, () => []);

    for (let id = 0; id < 80_000; id++) {
      const key = Math.floor(random() * ids.length);
      map[method](key, id, `row ${id}`);
      ids[key].push(id);
    }
    const { reads } = disk;

    expect(ids.map((_, key) => Array.from(map.of(key), ({ id }) => id))).toEqual(ids);
    expect(ids.map((_, key) => map.count(key, 40))).toEqual(ids.map(({ length }) => Math.min(length, 40)));
    return reads;
  };

  expect(fill("add")).toBeLessThan(80_000 / 100);
  fill("set");
});

test("threads stay within one budget together, and memory moves to the one that needs it", () => {
  const budget = budgetOf(4 * MEGABYTE, 3);
  const storages = [0, 1, 2].map((thread) => new Storage(new CountingDisk(), budget, thread));
  const [first, second] = storages.map((storage) => new ValueState(storage));
  const held = () => storages.map(({ cache }) => (cache.bytes + cache.reservedBytes) / MEGABYTE);
  const expectHeld = (...megabytes) => {
    // A memtable is counted in whole chunks.
    expect(held().map((one) => Math.floor(one * 4) / 4)).toEqual(megabytes);
  };
  const readOnce = (values) =>
    values.entries().reduce((count, [, text]) => count + Number(text.length === 200), 0);
  // A block is cached only if it is read often.
  const read = (values) => Math.min(readOnce(values), readOnce(values), readOnce(values));
  const fill = (values) => {
    for (let key = 0; key < 30_000; key++) {
      values.set(key, `${key}`.padStart(5).repeat(40));
    }
    read(values);
  };

  fill(first);
  expectHeld(4, 0, 0);

  fill(second);
  storages[0].cache.review();
  read(second);
  expectHeld(2, 2, 0);
  expect(read(first)).toBe(30_000);

  first.release();
  storages[0].cache.review();
  read(second);
  expect(held()[1]).toBeGreaterThan(3.5);
});
