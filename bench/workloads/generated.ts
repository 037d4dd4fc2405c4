// The workloads that read generators and write a file.

import type { Bench } from "../harness/bench.ts";
import type { Contender } from "../harness/contender.ts";
import { dbsp } from "../harness/dbsp.ts";
import { checked, digestOutput, digestRows } from "../harness/digest.ts";
import type { Engine, JobName, Params } from "../harness/engine.ts";
import { counted } from "../harness/figures.ts";
import type { FlinkSetup } from "../harness/flink.ts";
import {
  AGAINST_EARLIER,
  advantageOver,
  costAgainst,
  FLINK_ON_ROCKSDB,
  inRole,
  OTHER_INPUT,
  THROUGHPUT_AGAINST_FLINK,
} from "../harness/ratios.ts";
import type { Workload } from "../harness/workload.ts";
import { type LiveInput, WINDOWS } from "../inputs/orders.ts";
import * as models from "./models.ts";

/** livejoin's settings in the workloads that have more state than memory. */
export const ON_SMALL_BUDGET = ["--memory", "256MB"] as const;
/** How many rows the two tables of the largest join end with. */
export const LARGE_ROWS = 20_000_000;

// A parallelism of 2 costs Flink about the CPU time of 1, and spreads the join over both cores. Mini-batches cost
// more than they save, since a batch seldom has two changes of one row.
const ON_HEAP: FlinkSetup = { state: "heap", parallelism: 2, miniBatch: 0 };
const ON_ROCKSDB: FlinkSetup = { state: "rocksdb", parallelism: 2, miniBatch: 0 };
const SMALLEST: FlinkSetup = { ...ON_ROCKSDB, parallelism: 1 };
const NO_CHECKPOINTS: Partial<FlinkSetup> = {
  // All that RocksDB could gain here is cheaper checkpoints.
  state: "heap",
  note: "no checkpoints",
  role: "flink with fewer guarantees",
  options: { "execution.checkpointing.interval": null },
};
const SMALL_BUDGET: Partial<FlinkSetup> = {
  state: "rocksdb",
  note: "256 MB managed",
  options: {
    "taskmanager.memory.managed.size": "256m",
    // Whole index and filter blocks may not fit in so small a cache.
    "state.backend.rocksdb.memory.partitioned-index-filters": "true",
  },
};

const DISK_AGAINST_ROCKSDB = costAgainst(
  FLINK_ON_ROCKSDB,
  "diskMegabytes",
  "livejoin's disk / Flink's on RocksDB",
);

/** A job with its input, and the rows that it must give. */
export interface Task {
  readonly job: JobName;
  readonly params: Params;
  readonly input: string;
  readonly rows: number;
  model(): Iterable<object>;
}

export const LIVE_JOIN: Workload = {
  name: "live-join",
  title: "Live left join",
  contenders: (bench) =>
    contenders(bench, liveJoin(liveInput(bench, 0)), [
      ...bench.livejoins(),
      ...bench.peers(ON_HEAP),
      ...bench.peers(ON_ROCKSDB, { state: "rocksdb" }),
      ...bench.peers(SMALLEST, { state: "rocksdb" }),
      ...(bench.options.dbsp ? [dbsp(1), dbsp(2)] : []),
    ]),
  comparisons: [
    THROUGHPUT_AGAINST_FLINK,
    advantageOver(FLINK_ON_ROCKSDB, "peakMegabytes", "Flink's memory on RocksDB / livejoin's"),
    DISK_AGAINST_ROCKSDB,
    advantageOver(inRole("dbsp"), "seconds", "livejoin's throughput / dbsp's"),
    costAgainst(inRole("dbsp"), "cpuSeconds", "livejoin's CPU time / dbsp's"),
    AGAINST_EARLIER.cpu,
    AGAINST_EARLIER.disk,
    AGAINST_EARLIER.memory,
  ],
};

export const SKEW: Workload = {
  name: "skew",
  title: "Live left join, skewed",
  contenders: (bench) =>
    contenders(bench, liveJoin(liveInput(bench, 50)), [...bench.livejoins(), ...bench.peers(ON_HEAP)]),
};

export const TUMBLING_JOIN: Workload = {
  name: "tumbling-join",
  title: "Tumbling join",
  contenders: (bench) =>
    contenders(bench, tumblingJoin(bench), [
      ...bench.livejoins(),
      ...bench.peers(ON_HEAP),
      ...bench.peers(ON_HEAP, NO_CHECKPOINTS),
    ]),
  comparisons: [
    THROUGHPUT_AGAINST_FLINK,
    advantageOver(
      inRole("flink with fewer guarantees"),
      "seconds",
      "livejoin's throughput / Flink's without checkpoints",
    ),
  ],
};

export const NEXMARK: readonly Workload[] = [
  nexmark("q3", 10_000_000),
  nexmark("q8", 10_000_000),
  nexmark("q20", 2_000_000),
];

export const LARGE_STATE: Workload = {
  name: "large-state",
  title: "State larger than memory",
  contenders: (bench) =>
    contenders(bench, liveJoin(largeInput(bench, LARGE_ROWS)), [
      ...bench.livejoins(...ON_SMALL_BUDGET),
      ...bench.peers(ON_ROCKSDB, SMALL_BUDGET),
    ]),
  comparisons: [
    advantageOver(FLINK_ON_ROCKSDB, "seconds", "livejoin's throughput / Flink's on RocksDB"),
    DISK_AGAINST_ROCKSDB,
    AGAINST_EARLIER.disk,
    AGAINST_EARLIER.memory,
  ],
};

export const GROWTH: Workload = {
  name: "growth",
  title: "Ten times the input",
  contenders: (bench) =>
    [LARGE_ROWS, LARGE_ROWS / 10].flatMap((rows) =>
      contenders(bench, liveJoin(largeInput(bench, rows)), bench.livejoins(...ON_SMALL_BUDGET)),
    ),
  comparisons: [
    costAgainst(OTHER_INPUT, "seconds", "time / that of the smaller input"),
    costAgainst(OTHER_INPUT, "diskMegabytes", "disk / that of the smaller input"),
    costAgainst(OTHER_INPUT, "peakMegabytes", "memory / that of the smaller input"),
  ],
};

function contenders(bench: Bench, { job, params, input, rows, model }: Task, engines: Engine[]): Contender[] {
  return engines.map(({ label, role, command }) => ({
    label,
    role,
    input,
    async run() {
      using workspace = bench.workspace();
      const cost = await bench.start(command(job, params, workspace), workspace).cost;
      const expected = bench.shared(`result of ${input}`, () => digestRows(model()));
      const digest = checked(await digestOutput(workspace.output), expected);
      return { ...cost, rowsPerSecond: rows / cost.seconds, digest };
    },
  }));
}

/** The live join on that input. */
export function liveJoin(input: LiveInput): Task {
  const { orders, products, updateEvery, skew } = input;
  const skewed = skew > 0 ? `, ${skew}% of orders for one of them` : "";

  return {
    job: "live-join",
    params: { ORDERS: orders, PRODUCTS: products, UPDATE_EVERY: updateEvery, SKEW: skew },
    input: `${counted(orders)} order changes (${100 / updateEvery}% updates), ${counted(products)} products${skewed}`,
    rows: orders + products,
    model: () => models.liveJoin(input),
  };
}

function liveInput(bench: Bench, skew: number): LiveInput {
  return { orders: bench.scaled(2_000_000), products: bench.scaled(100_000), updateEvery: 5, skew };
}

/** At full scale, the two tables end with `rows` rows between them. */
export function largeInput(bench: Bench, rows: number): LiveInput {
  return { orders: bench.scaled(rows), products: bench.scaled(rows / 10), updateEvery: 10, skew: 0 };
}

function tumblingJoin(bench: Bench): Task {
  const ordersPerWindow = bench.scaled(1_000_000);
  const productsPerWindow = bench.scaled(100_000);

  return {
    job: "tumbling-join",
    params: { ORDERS_PER_WINDOW: ordersPerWindow, PRODUCTS_PER_WINDOW: productsPerWindow },
    input: `${counted(ordersPerWindow)} orders and ${counted(productsPerWindow)} products in each of ${WINDOWS} windows`,
    rows: WINDOWS * (ordersPerWindow + productsPerWindow),
    model: () => models.tumblingJoin({ ordersPerWindow, productsPerWindow }),
  };
}

function nexmark(query: keyof typeof models.NEXMARK, fullScale: number): Workload {
  const task = (events: number): Task => ({
    job: "nexmark",
    params: { QUERY: query, EVENTS: events },
    input: `${counted(events)} events for ${query}`,
    rows: events,
    model: () => models.NEXMARK[query](events),
  });

  return {
    name: `nexmark-${query}`,
    title: `Nexmark ${query}`,
    contenders: (bench) =>
      contenders(bench, task(bench.scaled(fullScale)), [...bench.livejoins(), ...bench.peers(ON_HEAP)]),
    comparisons: [THROUGHPUT_AGAINST_FLINK],
  };
}
