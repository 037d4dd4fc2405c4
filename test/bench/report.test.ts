import { expect, test } from "bun:test";
import { medians } from "../../bench/harness/figures.ts";
import {
  AGAINST_EARLIER,
  costAgainst,
  FLINK_ON_ROCKSDB,
  inRole,
  OTHER_INPUT,
  THROUGHPUT_AGAINST_FLINK,
} from "../../bench/harness/ratios.ts";
import { throughputChart } from "../../bench/report/chart.ts";
import { figuresTable, ratiosTable } from "../../bench/report/tables.ts";

const named = (role) => ({ role, label: role, input: "600 rows", samples: [] });
const took = (role, seconds) => ({ ...named(role), figures: { seconds, rowsPerSecond: 600 / seconds } });
const failed = (role) => ({ ...named(role), failure: "wrong result" });
const timedOut = (role, seconds) => ({ ...named(role), failure: "unfinished", atLeast: { seconds } });

test("throughput is compared with the fastest Flink that has the same guarantees", () => {
  const outcomes = [
    took("livejoin", 2),
    took("flink", 10),
    took("flink", 5),
    took("flink with fewer guarantees", 1),
  ];

  expect(THROUGHPUT_AGAINST_FLINK(outcomes)).toMatchObject({ value: 2.5, isLowerBound: false });
});

test("there is no ratio if either side failed", () => {
  const comparisons = [THROUGHPUT_AGAINST_FLINK, costAgainst(inRole("reference"), "seconds", "time")];
  const values = (outcomes) => comparisons.map((compare) => compare(outcomes)?.value);

  expect(values([took("livejoin", 2), took("flink", 8), took("reference", 1)])).toEqual([4, 2]);
  expect(values([failed("livejoin"), took("flink", 8), took("reference", 1)])).toEqual([
    undefined,
    undefined,
  ]);
  expect(values([took("livejoin", 2), failed("flink"), failed("reference")])).toEqual([undefined, undefined]);
});

test("a peer's timeout gives a ratio that is shown as a lower bound", () => {
  const ratio = THROUGHPUT_AGAINST_FLINK([took("livejoin", 2), timedOut("flink", 6)]);

  const [table] = ratiosTable([{ title: "A join", ratios: [ratio] }]);
  expect(table).toMatch(/\| A join +\| livejoin's throughput \/ Flink's \| +≥ 3× \|/);
});

test("the table and the chart show both throughputs and their ratio", () => {
  const result = {
    name: "a",
    title: "A join",
    outcomes: [took("livejoin", 2), took("flink", 5)],
  };

  expect(figuresTable(result)).toMatch(/2\.5× Flink's.*\| livejoin +\| +300 .*\| flink +\| +120 /s);
  expect(throughputChart([result])).toContain(">300 (2.5×)<");
  expect(throughputChart([result])).toContain(">120<");
});

test("each livejoin is compared with the earlier one that has its settings, unless either failed", () => {
  const ran = (role, label, ...times) => {
    const samples = times.map((seconds) => ({ seconds, cpuSeconds: seconds + 4 }));
    return { ...named(role), label, samples, figures: medians(samples) };
  };
  const outcomes = [
    ...[ran("livejoin", "new 1", 1, 2, 6), ran("earlier livejoin", "old 1", 4, 4, 4)],
    ...[ran("livejoin", "new 2", 12), ran("earlier livejoin", "old 2", 4)],
    ...[failed("livejoin"), ran("earlier livejoin", "old 3", 4)],
    ...[ran("livejoin", "new 4", 1), failed("earlier livejoin")],
  ];

  const ratios = figuresTable({ title: "A join", outcomes }).split("\n\n").at(-1).replace(/ +/g, " ");
  expect(ratios.split("\n").slice(2)).toEqual([
    "| old 1 | 0.50× (0.25 to 1.50) | 0.75× (0.63 to 1.25) |",
    "| old 2 | 3.00× | 2.00× |",
  ]);
});

test("a ratio takes its rival by settings and input, and by Flink's backend", () => {
  const used = (role, label, input, diskMegabytes) => ({ role, label, input, figures: { diskMegabytes } });
  const outcomes = [
    used("livejoin", "livejoin --memory 1GB", "large", 120),
    used("earlier livejoin", "livejoin at abc1234 --memory 1GB", "large", 480),
    used("livejoin", "livejoin --memory 1GB --parallelism 2", "small", 1),
    used("earlier livejoin", "livejoin at abc1234 --memory 1GB --parallelism 2", "large", 2),
    used("livejoin", "livejoin --memory 1GB", "small", 10),
    used("earlier livejoin", "livejoin at abc1234 --memory 1GB", "small", 3),
    used("flink", "Flink (heap, parallelism 2)", "large", 4),
    used("flink", "Flink (rocksdb, parallelism 2)", "large", 90),
    used("flink", "Flink (rocksdb, parallelism 1)", "large", 60),
  ];

  expect(AGAINST_EARLIER.disk(outcomes).value).toBeCloseTo(0.25);
  expect(costAgainst(OTHER_INPUT, "diskMegabytes", "")(outcomes).value).toBeCloseTo(12);
  expect(costAgainst(FLINK_ON_ROCKSDB, "diskMegabytes", "")(outcomes).value).toBeCloseTo(2);
});

test("each tenth of a run is shown as its median over the runs", () => {
  const samples = [1, 2, 9].map((run) => ({
    p99Ms: run,
    tenths: [10, 20].map((tenth) => ({ p99Ms: tenth + run, diskMegabytes: tenth * run })),
  }));
  const outcomes = [{ ...named("livejoin"), samples, figures: medians(samples) }];

  const tenths = figuresTable({ title: "Updates", outcomes }).split("\n\n").at(-1).replace(/ +/g, " ");
  expect(outcomes[0].figures).toEqual({ p99Ms: 2 });
  expect(tenths.split("\n").slice(2)).toEqual([
    "| livejoin, p99 ms | 12 | 22 |",
    "| livejoin, disk MB | 20 | 40 |",
  ]);
});
