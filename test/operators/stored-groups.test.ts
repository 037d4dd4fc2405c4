import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { avg, count, list, max, min, postgres, print, sum, testJob } from "livejoin";
import { tableGroupBy } from "../../runtime/operators/table-group-by.ts";
import { replay, sorted } from "../support/job.ts";
import { propertySettings, seededRandom } from "../support/random.ts";
import { countingUses } from "../support/state-uses.ts";

const TINY = { largeGroup: 2, cacheBytes: 0, changedBytes: 0, nodes: { values: 2, bytes: 400, children: 3 } };

/** A job that groups the table `t`. Its operator reads `limits` at each start. */
function groupingJob(key, aggregates, { limits, uses = {}, after = (table) => table, ...options } = {}) {
  const build = () => {
    const grouped = postgres("").table("t").groupBy(key, aggregates);
    const { definition } = grouped.node;
    definition.create = tableGroupBy(definition.logic.grouping, limits).create;
    return after(countingUses(grouped, uses)).to(print());
  };
  return testJob(build, {}, options);
}

const range = (length, make) => Array.from({ length }, (_, index) => make(index));

const COLUMNS = { t: { id: "number", k: "decimal", v: "number", d: "decimal", s: "text" } };
const SUMMARY = {
  rows: count(),
  values: count("v"),
  total: sum("v"),
  mean: avg("v"),
  money: sum("d"),
  huge: sum((row) => BigInt(row.id) << 70n),
  least: min("v"),
  most: max("v"),
  cheapest: min("d"),
  last: max("s"),
};

/** `SUMMARY` by brute force. Every `v` and `d` is a multiple of a quarter, so floats add exactly. */
function summarize(rows) {
  const present = (column) => rows.map((row) => row[column]).filter((value) => value !== null);
  const total = (values) => (values.length === 0 ? null : values.reduce((a, b) => a + Number(b), 0));
  const vs = present("v").sort((a, b) => a - b);
  const ds = present("d").sort((a, b) => a - b || a.length - b.length);
  const scale = Math.max(0, ...ds.map((d) => d.split(".")[1].length));

  return {
    k: present("k").sort()[0],
    rows: rows.length,
    values: vs.length,
    total: total(vs),
    mean: vs.length === 0 ? null : total(vs) / vs.length,
    money: total(ds)?.toFixed(scale) ?? null,
    huge: BigInt(total(present("id"))) << 70n,
    least: vs[0] ?? null,
    most: vs.at(-1) ?? null,
    cheapest: ds[0] ?? null,
    last: present("s").sort().at(-1) ?? null,
  };
}

test("groups equal a brute-force model through evictions, restarts and rescaling, and leave no state behind", async () => {
  const limits = fc.record({
    largeGroup: fc.constantFrom(2, 5, 16),
    cacheBytes: fc.constantFrom(0, 20_000, 1e9),
    changedBytes: fc.constantFrom(0, 150, 1e9),
    nodes: fc.record({
      values: fc.constantFrom(2, 8),
      bytes: fc.constantFrom(400, 1e6),
      children: fc.constantFrom(3, 5),
    }),
  });
  const epoch = fc.record({
    changes: fc.constantFrom(1, 10, 120),
    inserting: fc.constantFrom(0.1, 0.5, 0.9),
    restartAt: fc.option(fc.integer({ min: 1, max: 4 }), { freq: 2 }),
  });

  const property = fc.property(limits, fc.array(epoch, { minLength: 3 }), fc.nat(), (sizes, epochs, seed) => {
    const random = seededRandom(seed);
    const below = (bound) => Math.floor(random() * bound);
    const orNull = (value) => (random() < 0.15 ? null : value);
    const fields = () => ({
      // "1", "1.0" and "1.00" are one group, which shows the least of the texts that it has.
      k: below(1 + below(5)).toFixed(2 - below(1 + below(3))),
      v: orNull(below(400) / 4 - 50),
      d: orNull((below(40) / 4).toFixed(random() < 0.05 ? 4 : 2)),
      s: orNull(`s${below(1000)}`.padEnd(random() < 0.1 ? 300 : 0, "z")),
    });
    const job = groupingJob("k", SUMMARY, {
      limits: sizes,
      columns: COLUMNS,
      parallelism: 1 + (seed % 3),
      random,
    });
    const live = [];
    let ids = 0;

    for (const { changes, inserting, restartAt } of epochs) {
      for (let change = 0; change < changes; change++) {
        const at = below(live.length);
        if (live.length === 0 || random() < inserting) {
          live.push({ id: ++ids, ...fields() });
          job.insert("t", live.at(-1));
        } else if (random() < 0.3) {
          live[at] = { id: live[at].id, ...fields() };
          job.update("t", { id: live[at].id }, live[at]);
        } else {
          job.delete("t", { id: live.splice(at, 1)[0].id });
        }
      }
      if (restartAt !== null) {
        job.restart(restartAt);
      }
      const groups = Map.groupBy(live, (row) => Number(row.k));
      expect(replay(job.changes())).toEqual(sorted(groups.values().map(summarize)));
    }

    for (const { id } of live) {
      job.delete("t", { id });
    }
    expect([job.rows(), job.stateSize()]).toEqual([[], 0]);
  });
  await fc.assert(property, propertySettings(20));
});

test("members that were stored without accumulators are read at their group's first change, and never again", () => {
  const limits = { ...TINY, largeGroup: Number.POSITIVE_INFINITY };
  const uses = {};
  const job = groupingJob([], { rows: count(), total: sum("id"), least: min("id") }, { limits, uses });
  job.insert("t", ...range(100, (id) => ({ id }))).commit();
  expect(uses.accumulators.writes).toBe(0);

  limits.largeGroup = 16;
  job.restart().delete("t", { id: 0 });
  expect(job.rows()).toEqual([{ rows: 99, total: 4950, least: 1 }]);

  uses.members.reads = 0;
  job.restart(3).delete("t", { id: 1 }).insert("t", { id: 100 });
  expect(job.rows()).toEqual([{ rows: 99, total: 5049, least: 2 }]);
  expect(uses.members.reads).toBe(1);
});

test("the whole table keeps its row when its stored accumulators go with its last member", () => {
  const job = groupingJob([], { rows: count(), most: max("id") }, { limits: TINY });
  job.insert("t", ...range(30, (id) => ({ id, k: 1 }))).commit();
  expect(job.delete("t", { k: 1 }).rows()).toEqual([{ rows: 0, most: null }]);
  expect(job.stateSize()).toBe(1);
});

test("min and max of one column take the state of one of them", () => {
  const sizeWith = (aggregates) =>
    groupingJob([], aggregates)
      .insert("t", ...range(1000, (id) => ({ id, v: id })))
      .stateSize();

  const one = sizeWith({ least: min("v") });
  expect(sizeWith({ least: min("v"), most: max("v") })).toBe(one);
  expect(sizeWith({ least: min("v"), most: max("id") })).toBeGreaterThan(one);
});

test("a stored sum forgets the form of a term that is retracted after a restart", () => {
  const job = groupingJob([], { total: sum("v") }, { limits: TINY });
  const terms = [0.1, 0.2, 1e300, 2n ** 80n, "0.125", Number.POSITIVE_INFINITY, Number.NaN];
  job.insert("t", ...terms.map((v, id) => ({ id, v })), { id: -1, v: -0.1 }, { id: -2, v: -0.2 });

  const totals = [6, 5, 2, 4, 3].map((id) => job.restart().delete("t", { id }).rows()[0].total);
  expect(totals[0]).toBe("Infinity");
  expect(totals.slice(2)).toEqual([`${2n ** 80n}.125`, 2n ** 80n, 0]);
});

test("a value that changes when it is stored is retracted from a large group without a scan", () => {
  const uses = {};
  const job = groupingJob(
    [],
    { last: max((row) => `${row.s}\ud800`) },
    { limits: { ...TINY, cacheBytes: 1e9 }, uses },
  );
  job.insert("t", ...range(20, (id) => ({ id, s: "a" }))).commit();
  job.insert("t", { id: 20, s: "b" }).commit();

  uses.members.reads = 0;
  expect(job.delete("t", { id: 20 }).rows()).toEqual([{ last: "a\ufffd" }]);
  expect(uses.members.reads).toBe(1);
});

test("a function that changes a result in place does not change the accumulators", () => {
  const after = (table) => table.map(({ least }) => ({ first: least?.shift() }));
  const job = groupingJob([], { least: min("v") }, { after });
  job.insert("t", ...range(20, (id) => ({ id, v: [id, 100 - id] }))).commit();
  expect(job.insert("t", { id: 20, v: [50, 0] }).rows()).toEqual([{ first: 0 }]);
});

test("values whose order contradicts itself still leave their group", () => {
  // As text, "7" comes before true. As numbers, true comes before 5, and 5 before "7".
  const rows = range(90, (id) => ({ id, v: [id % 2 === 0, id + 2, String(id + 2)][(id * 7) % 3] }));
  const job = groupingJob([], { least: min("v"), most: max("v") }, { limits: TINY });
  job.insert("t", ...rows);

  while (rows.length > 0) {
    const { least, most } = job.rows()[0];
    expect(rows.map(({ v }) => v)).toEqual(expect.arrayContaining([least, most]));
    job.delete("t", { id: rows.splice(((rows.length * 31) % 7) % rows.length, 1)[0].id });
  }
  expect(job.stateSize()).toBe(1);
});

test("a list without an order keeps the one that it has, across a restart", () => {
  const job = groupingJob([], { ids: list("id") });
  job.insert("t", ...range(100, (id) => ({ id })));
  const [{ ids }] = job.rows();
  expect(job.restart(2).delete("t", { id: 50 }).rows()).toEqual([{ ids: ids.filter((id) => id !== 50) }]);
  expect(ids).toHaveLength(100);
});
