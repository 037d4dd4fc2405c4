import { expect, test } from "bun:test";
import { BatchWriter } from "../../runtime/data/batch.ts";
import { budgetOf } from "../../runtime/state/files/budget.ts";
import { Storage } from "../../runtime/state/files/storage.ts";
import { MapState } from "../../runtime/state/map-state.ts";
import { ValueState } from "../../runtime/state/value-state.ts";
import { MemoryDisk } from "../../runtime/testing/memory-disk.ts";
import { propertySettings, seededRandom } from "../support/random.ts";

test("searches that were planned ahead find what is there now, whatever has changed since", () => {
  const random = seededRandom(propertySettings(1).seed);
  const pick = (below) => Math.floor(random() * below);
  const storage = new Storage(new MemoryDisk(), budgetOf(2 ** 28, 1), 0);
  const [maps, values] = [new MapState(storage), new ValueState(storage)];
  const model = new Map();
  const latest = new Map();
  let plannedResults = 0;

  for (let round = 0; round < 120; round++) {
    const writer = new BatchWriter();
    for (let count = 0; count < 500; count++) {
      const number = pick(10) === 0 ? 7 : pick(9000);
      writer.add(0, undefined, number % 3 === 0 ? `key ${number}` : number, pick(4), pick(4) === 0 ? -1 : 1);
    }
    const batch = writer.toBatch();
    values.prefetchKeys(batch);
    maps[round % 2 === 0 ? "prefetchKeys" : "prefetchRetracted"](batch);
    plannedResults += maps.shard.index.planned?.isFound.reduce((sum, found) => sum + found) ?? 0;

    const [found, expected] = [[], []];
    while (batch.next()) {
      const { key, version, weight } = batch;
      const entries = model.getOrInsert(key, new Map());
      found.push([values.get(key), maps.get(key, version), Array.from(maps.of(key), ({ value }) => value)]);
      expected.push([
        latest.get(key),
        entries.get(version),
        [0, 1, 2, 3].flatMap((id) => entries.get(id) ?? []),
      ]);

      const value = random();
      values.set(key, value);
      latest.set(key, value);
      if (weight > 0) {
        maps.set(key, version, value);
        entries.set(version, value);
      } else {
        maps.delete(key, version);
        entries.delete(version);
      }
      if (pick(3000) === 0) {
        maps.shard.spill();
        values.shard.spill();
      }
    }
    expect(found).toEqual(expected);
  }

  expect(plannedResults).toBeGreaterThan(1000);
  expect(new Map(values.scan())).toEqual(latest);
  expect(values.scan().toArray()).toHaveLength(latest.size);
});
