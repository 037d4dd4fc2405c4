// A key's type changes while a job holds state. From then on, its results must be those of a job that always had the new type.

import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { count, list, max, print, session, sliding } from "livejoin";
import { describeJob } from "../../runtime/api/define.ts";
import { Plan } from "../../runtime/plan/plan.ts";
import { reconcile, type TypingRecord } from "../../runtime/plan/reconcile.ts";
import { typePlan } from "../../runtime/plan/typing/typing.ts";
import { SHARD_PREFIX } from "../../runtime/state/commit/commit-log.ts";
import { ownerOf } from "../../runtime/state/commit/manifest.ts";
import { SqliteCommitLog } from "../../runtime/state/commit/sqlite-commit-log.ts";
import { MemoryDisk } from "../../runtime/testing/memory-disk.ts";
import { Simulation } from "../../runtime/testing/simulation.ts";
import { replay } from "../support/job.ts";
import { propertySettings } from "../support/random.ts";
import { events } from "../support/streams.ts";

const ids = (l, r) => [l?.id ?? null, r?.id ?? null];
const on = ["k", "k"];
const timed = (stream) => stream.withEventTime("at", { outOfOrder: 1000 });
const summary = { n: count(), top: max("k"), ids: list("id", { orderBy: "id" }) };
const threshold = 0;

/** `toTable()` keeps no rows, so what follows it cannot be recomputed. With a key it can. */
const tableJobs = (name, tableOf) => ({
  ...Object.fromEntries(
    ["inner", "left", "full", "semi", "anti"].flatMap((type) => [
      [`${name}: a ${type} join`, (a, b) => tableOf(a).join(tableOf(b), { type, on, select: ids })],
      [
        `${name}: a ${type} join whose answers are kept`,
        (a, b) =>
          tableOf(a).join(tableOf(b), {
            type,
            on,
            select: ids,
            where: (l, r) => (l.id + r.id) % 3 > threshold,
          }),
      ],
    ]),
  ),
  [`${name}: a group`]: (a) => tableOf(a).groupBy("k", summary),
  [`${name}: a chain`]: (a, b) =>
    tableOf(a)
      .groupBy("k", { id: max("id") })
      .join(tableOf(b), {
        type: "full",
        on,
        select: (l, r) => ({ k: l?.k ?? r?.k ?? null, id: (l?.id ?? 0) * 100 + (r?.id ?? 0) }),
      })
      .filter((row) => row.id % 5 > threshold)
      .groupBy("k", summary),
  [`${name}: the events of a group`]: (a) => tableOf(a).groupBy("k", summary).envelopes(),
});

const BOTH_WAYS = {
  ...tableJobs("moved", (stream) => stream.toTable()),
  ...tableJobs("recomputed", (stream) => stream.toTable({ key: "id" })),
  "a window join": (a, b) =>
    timed(a).windowJoin(timed(b), { type: "full", on, select: ids, window: sliding(20, 10) }),
  "a window's group": (a) => timed(a).groupBy("k", summary, { window: sliding(20, 10) }),
  "an as-of join": (a, b) =>
    timed(a).asOfJoin(timed(b).toTable({ key: "id" }), { type: "left", on, select: ids }),
};

/** These have forgotten which rows a key would have had apart. */
const MERGING = {
  "the latest event of each key": (a) =>
    timed(a)
      .toTable({ key: "k" })
      .map((row) => [row.at]),
  "a session's group": (a) => timed(a).groupBy("k", summary, { window: session(6) }),
  "a session join": (a, b) =>
    timed(a).windowJoin(timed(b), { type: "full", on, select: ids, window: session(6) }),
};

/** Runs each stage with its own kind of key, on the state of the last. Gives all output, and the last stage's. */
function runStages(build, stages) {
  const { outputs } = describeJob(
    () => build(events("a"), events("b")).to(print()),
    () => "",
  );
  const plan = new Plan(outputs, { addressOf: (endpoint) => endpoint });
  const disk = new MemoryDisk();
  const log = new SqliteCommitLog(":memory:", disk);
  const changes = [];
  let record: TypingRecord | undefined;

  for (const [index, { kind, parallelism, rows, before }] of stages.entries()) {
    before?.();
    const columns = Object.entries({ id: "number", at: "number", k: kind }).map(([name, one]) => ({
      name,
      kind: one,
    }));
    const typing = typePlan(plan, { schemaOf: () => ({ columns, exact: true }), targetOf: () => undefined });
    const reconciled = reconcile(plan, typing, { record, keepState: false });
    const simulation = new Simulation({
      plan,
      typed: { ...reconciled.typed, collations: {} },
      parallelism,
      log,
      disk,
      time: 0,
      stalls: () => false,
      onRejected: (rejected) => expect(rejected).toEqual([]),
      onOutput: (_, some) => changes.push(...some),
    });
    record = reconciled.record;

    for (const { side, ...row } of rows) {
      const node = plan.nodes.find(({ label }) => label === side);
      if (node) {
        simulation.emitterOf(node)(row, Number.NaN);
      }
    }
    simulation.commit(0, () =>
      index === stages.length - 1 ? Number.POSITIVE_INFINITY : Number.NEGATIVE_INFINITY,
    );
  }

  const owners = new Set(log.records(SHARD_PREFIX).keys().map(ownerOf));
  expect(new Set(owners.values().map((owner) => owner.split("@")[0])).size).toBe(owners.size);
  log.close();
  return changes;
}

const rowsOf = (changes) =>
  replay(changes[0]?.after?.op === undefined ? changes : changes.map(({ after }) => after));
const someRows = fc.array(
  fc.record({
    side: fc.constantFrom("a", "b"),
    at: fc.nat(40),
    k: fc.constantFrom("1", "1.0", "1.00", "2", "2.0", "10", null),
  }),
  { minLength: 4, maxLength: 12 },
);

function expectMigration(build, from, to) {
  return fc.assert(
    fc.property(someRows, someRows, fc.integer({ min: 1, max: 3 }), (first, second, parallelism) => {
      const all = [...first, ...second].map((row, index) => ({ ...row, id: index + 1 }));
      const stages = (kind) => [
        { kind, parallelism: 2, rows: all.slice(0, first.length) },
        { kind: to, parallelism, rows: all.slice(first.length, -2) },
        { kind: to, parallelism: 2, rows: all.slice(-2) },
      ];
      expect(rowsOf(runStages(build, stages(from)))).toEqual(rowsOf(runStages(build, stages(to))));
    }),
    propertySettings(4),
  );
}

test.each(Object.entries({ ...BOTH_WAYS, ...MERGING }))("%s, when keys become equal", async (_, build) => {
  await expectMigration(build, "text", "decimal");
});

test.each(Object.entries(BOTH_WAYS))("%s, when keys come apart", async (_, build) => {
  await expectMigration(build, "decimal", "text");
});

test.each([
  ["an interval join", (a, b) => timed(a).intervalJoin(timed(b), { on, select: ids, between: [0, 9] })],
  ["a lookup", (a, b) => b.lookup(a.toTable(), { on, select: (event, row) => ids(row, event) })],
  [
    "a partitioned lookup",
    (a, b) => b.lookup(a.toTable(), { on, select: (event, row) => ids(row, event), broadcast: false }),
  ],
  [
    "a recomputed lookup",
    (a, b) => b.lookup(a.toTable({ key: "id" }), { on, select: (event, row) => ids(row, event) }),
  ],
])("%s finds its stored rows under their new keys", (_, build) => {
  const changes = runStages(build, [
    { kind: "text", parallelism: 2, rows: [{ side: "a", id: 1, at: 0, k: "1.0" }] },
    { kind: "decimal", parallelism: 3, rows: [{ side: "b", id: 2, at: 1, k: "1.00" }] },
  ]);
  expect(replay(changes)).toEqual([[1, 2]]);
});

test.each([[{}], [{ key: "id" }]])("only the corrections are delivered, after toTable(%j)", (options) => {
  const rows = ["1.0", "1.00", "2"].map((k, id) => ({ side: "a", id, at: 0, k }));
  const changes = runStages(
    (a) => a.toTable(options).groupBy("k", { n: count() }),
    [
      { kind: "text", parallelism: 2, rows },
      { kind: "decimal", parallelism: 2, rows: [] },
    ],
  );
  expect(changes.slice(3).map(({ op, after }) => [op, after])).toEqual([
    ["d", null],
    ["u", { k: "1.0", n: 2 }],
  ]);
});

test.each([
  ["before a join", (all, latest, isDue) => all.join(latest.filter(isDue), { on, select: (_, r) => r })],
  [
    "after a join",
    (all, latest, isDue) => all.join(latest, { type: "right", on, select: (_, r) => r }).filter(isDue),
  ],
  [
    "after a group",
    (all, latest, isDue) =>
      all
        .join(latest, { on, select: (_, r) => r })
        .groupBy("k", { at: max("at") })
        .filter(isDue),
  ],
])("the answers of a filter %s outlast a move to new keys", (_, build) => {
  let cutoff = 0;
  const job = (a, b) => build(a.toTable(), b.toTable({ key: "id" }), (row) => row.at > cutoff);
  const rows = ["a", "b"].map((side) => ({ side, id: 1, at: 5, k: "1.0" }));
  const changes = runStages(job, [
    { kind: "text", parallelism: 2, rows },
    { kind: "decimal", parallelism: 3, rows: [], before: () => (cutoff = 9) },
    { kind: "decimal", parallelism: 2, rows: [{ side: "b", id: 1, at: 0, k: "2" }] },
  ]);
  expect(changes.map(({ op }) => op)).toEqual(["c", "d"]);
});
