import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { Batch, BatchWriter } from "../../runtime/data/batch.ts";
import { ALL_GROUPS } from "../../runtime/data/key.ts";
import { Consolidator } from "../../runtime/operators/consolidation.ts";
import { SqliteCommitLog } from "../../runtime/state/commit/sqlite-commit-log.ts";
import { Store } from "../../runtime/state/store.ts";
import { propertySettings } from "../support/random.ts";
import { bytesOn, smallStorage } from "../support/storage.ts";

/** Gives a function that nets one epoch, whose changes are `[weight, version, row]`. */
function consolidatorByKey(batchSize = 100, storage = smallStorage()) {
  const { reader } = new SqliteCommitLog(":memory:", storage.disk);
  const store = new Store({
    owner: "x",
    groups: ALL_GROUPS,
    reader,
    storage,
    stage() {},
    nextId: () => 0,
  });
  const key = { of: (change) => change.row().key, describe: (row) => row.key };
  const netting = new Consolidator({ name: "sink", store, scheduler: { shouldYield: () => true } }, key);

  return (changes, { afresh = false } = {}) => {
    if (afresh) {
      netting.retractAll();
    }
    for (let first = 0; first < changes.length; first += batchSize) {
      const writer = new BatchWriter();
      for (const [weight, version, row] of changes.slice(first, first + batchSize)) {
        writer.add(row, undefined, undefined, version, weight);
      }
      Array.from(netting.add(Batch.from(writer.take())));
    }
    return [...netting.flush()].flatMap((bytes) => (bytes === undefined ? [] : Batch.from(bytes).rows()));
  };
}

test("an epoch comes out as the difference between two tables, however often its versions come and go", async () => {
  // Each step inserts its version if that is absent, and otherwise retracts it. Three versions share each key.
  const step = fc.tuple(fc.nat(8), fc.nat(1));
  const epoch = fc.record({
    steps: fc.array(step, { maxLength: 30, size: "max" }),
    afresh: fc.nat(4),
    tidy: fc.nat(9),
  });

  const property = fc.property(
    fc.array(epoch, { maxLength: 6 }),
    fc.integer({ min: 1, max: 8 }),
    (epochs, batchSize) => {
      const net = consolidatorByKey(batchSize);
      const live = new Map();
      const byKey = () => new Map(live.values().map((row) => [row.key, row]));

      for (const { steps, afresh, tidy } of epochs) {
        const old = byKey();
        if (afresh === 0) {
          live.clear();
        }

        const toggle = ([version, value]) => {
          const row = { key: version % 3, value };
          if (live.delete(version)) {
            return [-1, version, row];
          }
          live.set(version, row);
          return [1, version, row];
        };
        const changes = steps.map(toggle);
        for (const [version, row] of tidy > 0 ? live : []) {
          if (byKey().get(row.key) !== row) {
            changes.push(toggle([version, 0]));
          }
        }

        const flush = () => net(changes, { afresh: afresh === 0 });
        const now = byKey();
        if (now.size < live.size) {
          expect(flush).toThrow("two rows have the key");
          return;
        }

        const expected = [0, 1, 2]
          .map((key) => ({ before: old.get(key) ?? null, after: now.get(key) ?? null }))
          .filter(({ before, after }) => before?.value !== after?.value)
          .map((change) => ({ op: change.before ? (change.after ? "u" : "d") : "c", ...change }));
        const netted = flush();
        expect(netted.map(({ op }) => op).join("")).toMatch(/^d*[cu]*$/);
        expect(netted.toSorted((a, b) => (a.after ?? a.before).key - (b.after ?? b.before).key)).toEqual(
          expected,
        );
      }
    },
  );
  await fc.assert(property, propertySettings(400));
});

test("changes that cancel out take no lasting room, and the rest of their epoch is kept", () => {
  const storage = smallStorage();
  const net = consolidatorByKey(100, storage);
  const row = (key, value) => ({ key, value, text: "x".repeat(8000) });
  net(["updated", "flapping", "deleted", "back"].map((key) => [1, key, row(key, 0)]));

  // 130 MB. One key gets ever new versions, and another loses and regains the same one.
  const churn = Array.from({ length: 4000 }, (_, n) => [
    [-1, n === 0 ? "updated" : n, row("updated", n)],
    [1, n + 1, row("updated", n + 1)],
    [-1, "flapping", row("flapping", 0)],
    [1, "flapping", row("flapping", n + 1)],
  ]);
  const netted = net([
    [-1, "deleted", row("deleted", 0)],
    [-1, "back", row("back", 0)],
    [1, "new", row("new", 1)],
    ...churn.flat(),
    [1, "back", row("back", 0)],
  ]);

  expect(
    netted.map(({ op, before, after }) => [op, (after ?? before).key, before?.value, after?.value]),
  ).toEqual([
    ["d", "deleted", 0, undefined],
    ["c", "new", undefined, 1],
    ["u", "updated", 0, 4000],
    ["u", "flapping", 0, 4000],
  ]);
  expect(bytesOn(storage.disk)).toBeLessThan(25 * 2 ** 20);
});

test.each([
  ["of an unknown version", [[-1, 9]]],
  [
    "of an unknown version that then comes",
    [
      [-1, 9],
      [1, 9],
    ],
  ],
  [
    "that comes twice",
    [
      [-1, 1],
      [-1, 1],
    ],
  ],
  [
    "that comes twice before its version does again",
    [
      [-1, 1],
      [-1, 1],
      [1, 1],
    ],
  ],
  [
    "that comes twice beside an update",
    [
      [-1, 1],
      [1, 2],
      [-1, 1],
    ],
  ],
])("a retraction %s stops the job", (_, changes) => {
  const net = consolidatorByKey();
  net([[1, 1, { key: "a" }]]);
  expect(() => net(changes.map((change) => [...change, { key: "a" }]))).toThrow(
    "its earlier form never arrived",
  );
});
