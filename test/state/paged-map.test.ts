import { expect, spyOn, test } from "bun:test";
import { tmpdir } from "node:os";
import * as fc from "fast-check";
import { keyGroup } from "../../runtime/data/key.ts";
import { budgetOf } from "../../runtime/state/files/budget.ts";
import { PagedMap } from "../../runtime/state/paged/paged-map.ts";
import { PagePool } from "../../runtime/state/paged/pool.ts";
import { SpillFile } from "../../runtime/state/paged/spill-file.ts";
import { smallPool } from "../support/pages.ts";
import { propertySettings, seededRandom } from "../support/random.ts";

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

test("it holds what a Map of Maps would, through growth and shrinkage, with nearly all of it on disk", () => {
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
    const pool = smallPool();
    const map = new PagedMap(pool);
    const model = new Map();
    const listed = (entries) => new Map(entries.map(({ id, value }) => [id, value]));
    const put = (held, key, id, value) => {
      const isNew = held.size < held.set(id, value).size;
      return isNew && pick(4) > 0 ? map.add(key, id, value) === undefined : map.set(key, id, value) !== isNew;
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

    const group = keyGroup(filled[0]?.[0] ?? 0);
    const inGroup = filled.filter(([key]) => keyGroup(key) === group);
    const visited = new Set();
    map.visitGroup(group, (key) => visited.add(key));
    expect(visited).toEqual(new Set(inGroup.map(([key]) => key)));

    for (const { key, id } of map.entries()) {
      expect(map.delete(key, id) && model.get(key).delete(id)).toBe(true);
    }
    expect([map.size, pool.bytes.total, model.values().some((held) => held.size > 0)]).toEqual([0, 0, false]);
    pool.close();
  });
  fc.assert(property, propertySettings(12));
});

test("any plain data comes back as it went in", () => {
  const map = new PagedMap(smallPool());
  const value = fc.anything({
    withBigInt: true,
    withDate: true,
    withTypedArray: true,
    withSet: true,
    stringUnit: "binary",
    maxDepth: 4,
  });

  const property = fc.property(value, (row) => {
    map.set(1, undefined, { row });
    expect(map.get(1, undefined)).toEqual({ row });
  });
  fc.assert(property, propertySettings(500));

  const odd = [
    -0,
    2 ** 30,
    -(2 ** 30),
    -(2n ** 63n),
    2n ** 63n,
    "\ufeffa",
    JSON.parse('{"__proto__":1,"a":{}}'),
  ];
  map.set(1, undefined, odd);
  expect(map.get(1, undefined)).toEqual(odd);
});

test("moments come out in order of time", () => {
  const property = fc.property(
    fc.uniqueArray(fc.double({ noNaN: true }).map((time) => time + 0)),
    (times) => {
      const map = new PagedMap(smallPool());
      for (const time of times) {
        map.set("key", [time, 0], null);
      }
      expect(Array.from(map.of("key"), ({ id }) => id[0])).toEqual(
        times.toSorted((a, b) => (a < b ? -1 : 1)),
      );
    },
  );
  fc.assert(property, propertySettings(100));
});

test("the pages that it takes follow what it holds, whether keys come in order or most of them go", () => {
  const pool = smallPool();
  const map = new PagedMap(pool);
  const [keys, value] = [60_000, "x".repeat(200)];

  for (let key = 0; key < keys; key++) {
    map.set(key, undefined, value);
  }
  expect(pool.bytes.total).toBeLessThan(keys * value.length * 1.4);

  for (let key = 0; key < keys; key++) {
    if (key % 20 > 0) {
      map.delete(key, undefined);
    }
  }
  expect(pool.bytes.total).toBeLessThan((keys / 20) * value.length * 4);
  pool.close();
});

test("long values fill their pages", () => {
  const map = new PagedMap(smallPool());
  map.set("key", undefined, new Uint8Array(MEGABYTE));
  expect(map.bytes).toBeLessThan(MEGABYTE * 1.1);
});

test("keys that come in falling order, after a full page, do not take a page each", () => {
  const value = "x".repeat(200);
  for (let first = 1; first <= 40; first++) {
    const map = new PagedMap(smallPool());
    for (let id = 0; id < first; id++) {
      map.set("key", id, value);
    }
    for (let id = 1000; id > 800; id--) {
      map.set("key", id, value);
    }
    expect(map.bytes).toBeLessThan(map.size * value.length * 3);
  }
});

test("new entries at random places on disk share their writes, and are found while they wait", () => {
  const fill = (method) => {
    const random = seededRandom(1);
    const pool = new PagePool(budgetOf(MEGABYTE, 1), 0, tmpdir());
    const map = new PagedMap(pool);
    const ids = Array.from({ length: 2000 }, () => []);
    const write = spyOn(SpillFile.prototype, "write");

    for (let id = 0; id < 80_000; id++) {
      const key = Math.floor(random() * ids.length);
      map[method](key, id, `row ${id}`);
      ids[key].push(id);
    }
    const writes = write.mock.calls.length;
    write.mockRestore();

    expect(ids.map((_, key) => Array.from(map.of(key), ({ id }) => id))).toEqual(ids);
    expect(ids.map((_, key) => map.count(key, 40))).toEqual(ids.map(({ length }) => Math.min(length, 40)));
    pool.close();
    return writes;
  };

  expect(fill("add")).toBeLessThan(fill("set") / 3);
});

test("threads stay within one budget together, and memory moves to the one that needs it", () => {
  const budget = budgetOf(4 * MEGABYTE, 3);
  const pools = [0, 1, 2].map((thread) => new PagePool(budget, thread, tmpdir()));
  const [first, second] = pools.map((pool) => new PagedMap(pool));
  const held = () => pools.map((pool) => pool.bytes.inMemory / MEGABYTE);
  const fill = (map) => {
    for (let key = 0; key < 30_000; key++) {
      map.set(key, undefined, "x".repeat(200));
    }
  };

  fill(first);
  expect(held()).toEqual([4, 0, 0]);

  fill(second);
  pools[0].review();
  fill(second);
  expect(held()).toEqual([2, 2, 0]);
  expect(first.entries().reduce((count, { value }) => count + Number(value.length === 200), 0)).toBe(30_000);

  first.clear();
  pools[0].review();
  fill(second);
  expect(held()[1]).toBeGreaterThan(3.5);
  for (const pool of pools) {
    pool.close();
  }
});
