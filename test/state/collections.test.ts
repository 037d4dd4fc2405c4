// Every kind of collection against plain `Map`s, with so little memory that nearly all of it is on disk.

import { expect, spyOn, test } from "bun:test";
import * as fc from "fast-check";
import { Batch, BatchWriter } from "../../runtime/data/batch.ts";
import { Merge } from "../../runtime/state/index/merge.ts";
import { PlannedSeeks } from "../../runtime/state/index/planned-seeks.ts";
import { PURGE_AFTER_MS } from "../../runtime/state/log/cleaner.ts";
import { MapState, TimelineState } from "../../runtime/state/map-state.ts";
import { TimerState } from "../../runtime/state/timer-state.ts";
import { Partitions } from "../support/partitions.ts";
import { propertySettings, seededRandom } from "../support/random.ts";
import { COLLISIONS, changeMaker, KINDS, StateModel } from "../support/state-model.ts";
import { smallStorage } from "../support/storage.ts";

const { seed: SEED } = propertySettings(1);

/** Runs epochs of random changes and lookups. Every few epochs it restarts, with or without that epoch's commit. */
function exercise({ epochs, changes, lookups = 0.1, parallelisms = [1, 1, 2, 3], ...options }) {
  const random = seededRandom(SEED);
  const pick = (below) => Math.floor(random() * below);
  const nextChange = changeMaker(random, options);
  const state = new Partitions().restart(1);
  let model = new StateModel();

  for (let epoch = 1; epoch <= epochs; epoch++) {
    const end = epoch % 4 > 0 ? "commit" : ["crash", "restart", "restart"][(epoch / 4) % 3];
    const committed = end === "crash" ? model.clone() : model;
    for (let count = changes / 2 + pick(changes); count > 0; count--) {
      const change = nextChange();
      model.applyTo(state, change, random);
      if (random() < lookups) {
        model.checkKey(state, change.kind, random() < 0.5 ? change.key : nextChange().key);
      }
    }

    state.time += PURGE_AFTER_MS / 4;
    if (end === "crash") {
      state.stage().manifest.sync();
    } else {
      state.commit();
    }
    model = committed;
    if (end !== "commit") {
      model.check(state.restart(parallelisms[pick(parallelisms.length)], { isBroadcast: pick(2) === 0 }));
    }
  }

  state.commit().settle();
  model.check(state);
  return state;
}

test.each(KINDS)("%s: it agrees with a model through flushes, merges, cleaning and evictions", (kind) => {
  using merges = spyOn(Merge.prototype, "advance");
  const state = exercise({
    kinds: [kind],
    epochs: 12,
    changes: 3600,
    keys: kind === "values" ? 12_000 : 3000,
    lookups: 0.05,
    parallelisms: [1],
  });

  const { removed } = state.disk;
  const { cache } = state.partitions[0].store.storage;
  expect(merges.mock.results.some(({ value: isDone }) => isDone)).toBe(true);
  expect(["index", "log"].map((type) => removed.some((name) => name.endsWith(type)))).toEqual([true, true]);
  expect(cache.fileBytes).toBeGreaterThan(cache.bytes);
});

test("all kinds agree with a model through rescaling, and when a collection starts or stops being broadcast", () => {
  exercise({ epochs: 48, changes: 400 });
});

test("rescaling copies no row twice when a restart has interrupted the cleaning of a small file", () => {
  const random = seededRandom(SEED);
  const state = new Partitions();
  const model = new StateModel();

  for (let run = 0; run < 12; run++) {
    state.restart(1);
    for (let key = 100 * run; key < 100 * (run + 1); key++) {
      model.applyTo(state, { kind: "values", key, value: `${random()}`.repeat(40) }, random);
    }
    model.check(state.commit().restart(2));
  }
});

test("a few keys may hold nearly all entries", () => {
  exercise({ epochs: 12, changes: 2500, keys: 2, ids: 6000, lookups: 0.0005, deletes: 0.2 });
});

test("keys and ids whose hashes collide are kept apart", () => {
  const name = (n) => COLLISIONS[n];
  exercise({ epochs: 40, changes: 200, keys: 12, ids: 12, key: name, id: name, lookups: 0.2 });
});

test("keys and ids may be long, or any number", () => {
  const odd = [null, "", "\0", 0, -0, 0.5, -1, 2 ** 30, -(2 ** 30), 2 ** 53, Number.NaN, 1 / 0, -1 / 0];
  const names = [
    ...odd,
    ...[250, 4000, 4096, 9000, 70_000].flatMap((n) => ["a", "b"].map((end) => "é".repeat(n) + end)),
  ];
  const name = (n) => names[n];
  exercise({ epochs: 16, changes: 60, keys: names.length, ids: names.length, key: name, id: name });
});

test("a key of many megabytes is stored, moved and deleted", () => {
  const key = (n) => `${n}`.repeat(5_000_000);
  exercise({ kinds: ["values"], epochs: 8, changes: 2, keys: 2, key, lookups: 0.5 });
});

test("values may have any size near that of a block, a piece or a buffer", () => {
  const sizes = [512, 4096, 8192, 64 * 1024, 256 * 1024];
  const value = (n) => `${n}`.padEnd(sizes[n % 5] - 60 + ((n >> 8) % 80), n.toString(36));
  exercise({ epochs: 24, changes: 25, keys: 12, ids: 2, value, lookups: 0.3 });
});

test("values may take many megabytes", () => {
  const value = (n) => ({ n, text: n.toString(36).repeat(n % 3 === 0 ? 1 : 900_000) });
  exercise({ kinds: ["maps"], epochs: 8, changes: 3, keys: 2, ids: 2, value, lookups: 0.5 });
});

test("numbers in a value keep their sign, and may be NaN or infinite", () => {
  const numbers = [0, -0, Number.NaN, 1 / 0, -1 / 0, 2 ** 30, -(2 ** 30) - 1, Number.MIN_VALUE];
  const value = (n) => ({ first: numbers[n % 8], rest: [numbers[(n >> 8) % 8]] });
  exercise({ epochs: 8, changes: 200, value });
});

test.each([
  ["one key", (n) => n, (map) => map.of("key")],
  ["all keys", (n) => (n % 2 === 0 ? n : `id ${n}`), (map) => map.entries()],
  ["colliding ids", (n) => COLLISIONS[n] ?? n, (map) => map.of("key")],
])(
  "a listing of %s gives each lasting entry once and as it is now, whatever changes meanwhile",
  async (_, idOf, list) => {
    const property = fc.property(fc.nat(), fc.constantFrom(12, 12, 3000), (seed, size) => {
      const random = seededRandom(seed);
      const map = new MapState(smallStorage());
      const model = new Map();
      const lasting = new Set();
      const change = (id, isDeleted) => {
        const value = `${random()}`.repeat(12);
        isDeleted ? map.delete("key", id) : map.set("key", id, value);
        isDeleted ? model.delete(id) && lasting.delete(id) : model.set(id, value);
      };
      for (let n = 0; n < size; n++) {
        change(idOf(n), false);
        lasting.add(idOf(n));
      }

      const seen = new Set();
      for (const { id, value } of list(map)) {
        if (seen.has(id) || value !== model.get(id)) {
          throw new Error(`${id} came twice, or with an old value.`);
        }
        seen.add(id);
        change(id, random() < 0.2);
        for (let count = 0; count < 3; count++) {
          change(idOf(Math.floor(random() * size * 1.2)), random() < 0.1);
        }
      }
      expect(lasting.difference(seen)).toEqual(new Set());
    });
    await fc.assert(property, propertySettings(12));
  },
);

test("an entry that is added between a cursor's seek and its first step is not hidden from later listings", () => {
  const map = new MapState(smallStorage());
  const ids = () => Array.from(map.of("key"), ({ id }) => id);
  const deleteRange = (from, to) => {
    for (let id = from; id < to; id++) {
      map.delete("key", id);
    }
  };
  for (let id = 0; id < 5000; id++) {
    map.add("key", id, true);
  }
  deleteRange(0, 100);
  expect(ids()[0]).toBe(100);

  deleteRange(100, 200);
  const cursor = map.cursor();
  cursor.seek("key");
  map.add("key", 7, true);
  cursor.next();
  expect(ids().slice(0, 2)).toEqual([7, 200]);
});

test("timers come in order of time, also those that are set while others are taken", () => {
  const random = seededRandom(SEED);
  const timers = new TimerState(smallStorage());
  const model = new Map();
  const add = (time) => {
    const key = random() < 0.5 ? Math.floor(random() * 50) : COLLISIONS[Math.floor(random() * 12)];
    timers.add(time, key);
    model.getOrInsert(time, new Set()).add(key);
  };

  for (let now = -200; now < 400; now += 20) {
    for (let count = 0; count < 1000; count++) {
      add(now + Math.floor(random() * 200) - 10);
    }
    for (const [time, key] of timers.take(now)) {
      if (time !== Math.min(...model.keys()) || !model.get(time).delete(key)) {
        throw new Error(`The timer of ${key} at ${time} is not the next.`);
      }
      if (model.get(time).size === 0) {
        model.delete(time);
      }
      if (random() < 0.05) {
        add(time + Math.floor(random() * 20) - 10);
      }
    }
    expect(timers.next()).toBe(Math.min(...model.keys()));
    expect(timers.next()).toBeGreaterThan(now);
  }
});

test("a timeline gives the entries between two times, which may be infinite", async () => {
  const time = fc.oneof(
    fc.integer({ min: -3, max: 3 }),
    fc.double({ noNaN: true }),
    fc.constantFrom(-0, 1 / 0, -1 / 0),
  );
  const property = fc.property(fc.array(time, { size: "medium" }), time, time, (times, from, to) => {
    const timeline = new TimelineState(smallStorage());
    for (const [serial, one] of times.entries()) {
      timeline.add(COLLISIONS[0], [one, serial], serial);
      timeline.add(COLLISIONS[1], [one, serial], "other");
    }

    const inside = [...times.keys()].filter((serial) => times[serial] >= from && times[serial] <= to);
    expect(Array.from(timeline.between(COLLISIONS[0], from, to), ({ value }) => value)).toEqual(
      inside.sort((a, b) => times[a] - times[b] || a - b),
    );
  });
  await fc.assert(property, propertySettings(200));
});

test("lists keep their order when whole batches and single items alternate, through restarts and rescaling", async () => {
  const step = fc.record({
    rows: fc.constantFrom(1, 255, 256, 700),
    reads: fc.boolean(),
    parallelism: fc.nat(3),
  });
  const property = fc.property(fc.array(step, { maxLength: 8, size: "max" }), (steps) => {
    const state = new Partitions().restart(2);
    const model = new StateModel();
    let serial = 0;

    for (const { rows, reads, parallelism } of steps) {
      const writers = new Map(state.partitions.map((partition) => [partition, new BatchWriter()]));
      for (let count = rows * writers.size; count > 0; count--) {
        const [key, value] = [COLLISIONS[serial % 40] ?? serial % 40, { serial: serial++ }];
        writers.get(state.owner(key)).add(value, undefined, key);
        model.apply({ kind: "lists", key, value });
      }
      for (const [{ lists }, writer] of writers) {
        lists.appendAll(Batch.from(writer.take()));
      }

      if (parallelism > 0) {
        state.commit().restart(parallelism);
      }
      const unsorted = state.partitions.flatMap(({ lists }) => [
        ...lists.batches().flatMap((batch) => batch.rows()),
      ]);
      expect(unsorted.map((row) => row.serial).sort((a, b) => a - b)).toEqual([...Array(serial).keys()]);
      if (reads) {
        model.check(state);
      }
    }
    model.check(state);
  });
  await fc.assert(property, propertySettings(10));
});

test.each([
  ["values", "prefetchKeys", 12_000],
  ["maps", "prefetchKeys", 3000],
  ["maps", "prefetchRetracted", 3000],
])("%s: %s changes no result, also for keys and ids whose hashes collide", (kind, prefetch, keys) => {
  using uses = spyOn(PlannedSeeks.prototype, "resultOf");
  const random = seededRandom(propertySettings(1).seed);
  const state = new Partitions({ budgetBytes: 64 * 1024 * 1024 }).restart(1);
  const [{ [kind]: collection }] = state.partitions;
  const model = new StateModel();

  // One change in twenty is of a key whose hash collides.
  const key = (n) => (n % 20 === 0 ? COLLISIONS[(n / 20) % COLLISIONS.length] : n);
  const id = (n) => COLLISIONS[n - 2] ?? n;
  const nextChange = changeMaker(random, { kinds: [kind], keys, key, id });

  for (let round = 0; round < 40; round++) {
    const changes = Array.from({ length: round % 10 === 0 ? 3000 : 300 }, nextChange);
    const writer = new BatchWriter();
    for (const change of changes) {
      writer.add(change.value, undefined, change.key, change.id, change.value === null ? -1 : 1);
    }

    collection[prefetch](writer.toBatch());
    for (const change of changes) {
      model.checkKey(state, kind, change.key);
      model.applyTo(state, change, random);
      if (random() < 1 / 1000) {
        collection.shard.spill();
      }
    }
    state.commit();
  }
  model.check(state);
  expect(uses.mock.calls.length).toBeGreaterThan(100);
});
