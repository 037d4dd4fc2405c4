import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { Partitions } from "../support/partitions.ts";
import { propertySettings, seededRandom } from "../support/random.ts";

function contentOf({ partitions }) {
  const all = (name) => partitions.flatMap((partition) => [...partition[name].entries()]);
  const maps = new Map();
  for (const { key, id, value } of all("maps")) {
    maps.set(key, new Map(maps.get(key)).set(id, value));
  }
  return { maps, lists: new Map(all("lists")) };
}

test("a restart at any parallelism gives the state of the last commit, however far compaction has come", async () => {
  const epoch = fc.record({
    changes: fc.nat(400),
    end: fc.constantFrom("commit", "commit", "restart", "crash"),
    parallelism: fc.integer({ min: 1, max: 5 }),
  });

  const property = fc.property(fc.array(epoch, { maxLength: 20, size: "max" }), fc.nat(), (epochs, seed) => {
    const random = seededRandom(seed);
    const pick = (below) => Math.floor(random() * below);
    const state = new Partitions().restart(2);
    let committed = { maps: new Map(), lists: new Map() };

    for (const { changes, end, parallelism } of epochs) {
      const model = structuredClone(committed);
      for (let count = 0; count < changes; count++) {
        const [key, id, value] = [pick(2) ? pick(40) : `k${pick(40)}`, pick(3), `${random()}`.repeat(40)];
        const { maps, lists } = state.owner(key);
        if (pick(3) > 0) {
          maps.set(key, id, value);
          lists.append(key, value);
          model.maps.set(key, new Map(model.maps.get(key)).set(id, value));
          model.lists.set(key, [...(model.lists.get(key) ?? []), value]);
        } else {
          maps.delete(key, id);
          lists.delete(key);
          if (model.maps.get(key)?.delete(id) && model.maps.get(key).size === 0) {
            model.maps.delete(key);
          }
          model.lists.delete(key);
        }
      }

      if (end === "crash") {
        state.stage().log.sync();
      } else {
        state.commit();
        committed = model;
      }
      if (end !== "commit") {
        expect(contentOf(state.restart(parallelism))).toEqual(committed);
      }
    }
  });
  await fc.assert(property, propertySettings(30));
});

test("the stored size stays within a small multiple of the live size, through restarts and rescaling", () => {
  const random = seededRandom(1);
  const state = new Partitions();
  const [keys, value] = [2000, "x".repeat(500)];

  for (let epoch = 0; epoch < 600; epoch++) {
    if (epoch % 40 === 0) {
      state.restart(1 + ((epoch / 40) % 4));
    }
    for (let count = 0; count < 100; count++) {
      const key = Math.floor(random() * keys);
      state.owner(key).maps.set(key, 0, value);
    }
    state.commit();
    expect(epoch % 20 > 0 || state.storedBytes < 4 * keys * value.length).toBe(true);
  }

  for (let key = 0; key < keys; key++) {
    state.owner(key).maps.delete(key, 0);
  }
  state.commit();
  expect(state.storedBytes).toBeLessThan((keys * value.length) / 20);
});

test("a small change to a large state writes little", () => {
  const state = new Partitions().restart(1);
  for (let key = 0; key < 100_000; key++) {
    state.owner(key).maps.set(key, 0, "x".repeat(100));
  }
  state.commit().settle();
  const loaded = state.writtenBytes;

  for (let key = 0; key < 100; key++) {
    state.owner(key).maps.set(key, 0, "y".repeat(100));
    state.commit();
  }
  expect(state.writtenBytes - loaded).toBeLessThan(loaded / 50);
});
