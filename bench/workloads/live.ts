// How soon an insert into the shop is in the target, and what waiting for one costs.

import { setTimeout as sleep } from "node:timers/promises";
import type { Bench } from "../harness/bench.ts";
import type { Contender } from "../harness/contender.ts";
import type { Engine } from "../harness/engine.ts";
import { counted, type Figures, percentile } from "../harness/figures.ts";
import type { FlinkSetup } from "../harness/flink.ts";
import { AGAINST_EARLIER, advantageOver, inRole } from "../harness/ratios.ts";
import type { Workload } from "../harness/workload.ts";
import {
  CHANGES_PER_TRANSACTION,
  caughtUp,
  deliveries,
  type Pipeline,
  pipelineContender,
  placeOrders,
  RATE,
  writeSteadily,
} from "./pipeline.ts";

const WARM_UP_SECONDS = 15;
const SECONDS = 20;

const FLINK: FlinkSetup = {
  state: "heap",
  parallelism: 1,
  miniBatch: 0,
  options: { "execution.buffer-timeout.interval": "5ms" },
};
/** Flink's JDBC table has no two-phase commit. Writing as a checkpoint starts is a little sooner than one would be. */
const AT_CHECKPOINTS = { note: "writes at checkpoints", miniBatch: 0 };
const AT_ONCE = {
  note: "writes every 10 ms, at least once",
  miniBatch: 0,
  role: "flink with fewer guarantees",
} as const;

export const LATENCY: Workload = {
  name: "latency",
  title: "Commit to visible",
  contenders: (bench) =>
    [...bench.livejoins(), ...bench.peers(FLINK, AT_CHECKPOINTS), ...bench.peers(FLINK, AT_ONCE)].map(
      (engine) => contender(bench, engine, `${counted(RATE)} changes/s`, measureLatency),
    ),
  comparisons: [
    advantageOver(inRole("flink"), "p99Ms", "Flink's p99 / livejoin's"),
    AGAINST_EARLIER.p99,
    AGAINST_EARLIER.memory,
  ],
};

export const IDLE: Workload = {
  name: "idle",
  title: "Idle",
  contenders: (bench) =>
    [...bench.livejoins(), ...bench.peers(FLINK, AT_CHECKPOINTS)].map((engine) =>
      contender(bench, engine, "no changes", measureIdle),
    ),
};

function contender(
  bench: Bench,
  engine: Engine,
  load: string,
  measure: (bench: Bench, pipeline: Pipeline) => Promise<Figures>,
): Contender {
  return pipelineContender(bench, engine, {
    input: `${load} for ${bench.scaled(SECONDS)} s`,
    orders: 1,
    seconds: bench.scaled(WARM_UP_SECONDS + SECONDS),
    measure: (pipeline) => measure(bench, pipeline),
  });
}

async function measureLatency(bench: Bench, pipeline: Pipeline): Promise<Figures> {
  const insertFor = async (seconds: number): Promise<number> => {
    const setUp = `PREPARE place AS ${placeOrders(CHANGES_PER_TRANSACTION)}`;
    await writeSteadily(pipeline.shop, bench.scaled(seconds), setUp, () => "EXECUTE place");
    return await caughtUp(pipeline);
  };
  // Catching up in between keeps what piled up while the code was cold out of the figures.
  const warmUp = await insertFor(WARM_UP_SECONDS);
  await insertFor(SECONDS);

  const orders = await deliveries(pipeline, warmUp);
  const times = orders.map(({ written }) => written);
  const latencies = orders.map(({ latency }) => latency);
  return {
    rowsPerSecond: (1000 * orders.length) / (percentile(times, 1) - percentile(times, 0)),
    p50Ms: percentile(latencies, 0.5),
    p99Ms: percentile(latencies, 0.99),
  };
}

async function measureIdle(bench: Bench, { program }: Pipeline): Promise<Figures> {
  const seconds = bench.scaled(SECONDS);
  await sleep(bench.scaled(WARM_UP_SECONDS) * 1000);
  const before = program.cpuSeconds();
  await sleep(seconds * 1000);
  return { idlePercent: (100 * (program.cpuSeconds() - before)) / seconds };
}
