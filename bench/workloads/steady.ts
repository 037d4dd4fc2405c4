// Endless updates of a table whose size does not change. They show whether disk stays bounded, and whether the work
// that bounds it holds up commits.
//
// A server records only a row's last commit, so updates cannot be timed afterwards. Some transactions therefore also
// insert a probe: an order that is never updated. Each of them deletes a spare order, which keeps the size the same.

import type { Bench } from "../harness/bench.ts";
import { counted, type Figures, percentile, type Sample } from "../harness/figures.ts";
import { AGAINST_EARLIER } from "../harness/ratios.ts";
import type { Comparison, Workload } from "../harness/workload.ts";
import {
  CHANGES_PER_TRANSACTION,
  caughtUp,
  deliveries,
  type Experiment,
  type Pipeline,
  pipelineContender,
  placeOrders,
  RATE,
  WRITERS,
  writeSteadily,
} from "./pipeline.ts";

const SECONDS = 1800;
const ORDERS_PER_WRITER = 250_000;
const TRANSACTIONS_PER_PROBE = 25;
const TENTHS = 10;

/** Disk rises and falls between compactions, so the peaks of the two halves say more than those of two tenths. */
const DISK_GROWTH: Comparison = ([ours]) => {
  if (ours?.figures === undefined) {
    return undefined;
  }
  const growths = ours.samples.map(({ tenths = [] }) => {
    const peaks = tenths.map(({ diskMegabytes }) => Number(diskMegabytes));
    return Math.max(...peaks.slice(TENTHS / 2)) / Math.max(...peaks.slice(0, TENTHS / 2));
  });
  return {
    label: "disk in the second half / in the first",
    value: percentile(growths, 0.5),
    isLowerBound: false,
  };
};

export const STEADY: Workload = {
  name: "steady",
  title: "Steady updates",
  contenders: (bench) =>
    bench.livejoins().map((engine) => pipelineContender(bench, engine, experiment(bench))),
  comparisons: [DISK_GROWTH, AGAINST_EARLIER.p99, AGAINST_EARLIER.disk],
};

function experiment(bench: Bench): Experiment {
  const seconds = bench.scaled(SECONDS);
  const updated = WRITERS * bench.scaled(ORDERS_PER_WRITER);
  const transactions = (seconds * RATE) / CHANGES_PER_TRANSACTION;
  const orders = updated + Math.ceil(transactions / TRANSACTIONS_PER_PROBE);

  return {
    input: `${counted(RATE)} updates/s of ${counted(updated)} orders for ${counted(seconds)} s`,
    orders,
    seconds,
    async measure(pipeline) {
      const start = Date.now();
      await update(pipeline, seconds, updated);
      const end = Date.now();

      // Once an order from after the last update is in the target, so is every update.
      await pipeline.shop.query(placeOrders(1));
      await caughtUp(pipeline);
      const rowsPerSecond = (1000 * seconds * RATE) / (end - start);
      return { ...(await figuresBetween(pipeline, orders, start, end)), rowsPerSecond };
    },
  };
}

/** Each writer updates random orders of its own, so none waits for another's lock. The spare ones follow those. */
function update({ shop }: Pipeline, seconds: number, updated: number): Promise<void> {
  const setUp = `PREPARE place AS ${placeOrders(1)};
    PREPARE reprice (int) AS UPDATE orders SET order_price = order_price + 1 WHERE order_id = ANY (ARRAY(
      SELECT 1 + $1 + ${WRITERS} * floor(random() * ${updated / WRITERS})::int
      FROM generate_series(1, ${CHANGES_PER_TRANSACTION})))`;

  return writeSteadily(shop, seconds, setUp, (turn) => {
    const reprice = `EXECUTE reprice (${turn % WRITERS})`;
    if (turn % TRANSACTIONS_PER_PROBE !== 0) {
      return reprice;
    }
    const spare = updated + 1 + turn / TRANSACTIONS_PER_PROBE;
    return `${reprice}; EXECUTE place; DELETE FROM orders WHERE order_id = ${spare}`;
  });
}

/** Latency and disk over the whole time, and over each tenth of it. The probes are the orders after `lastId`. */
async function figuresBetween(
  pipeline: Pipeline,
  lastId: number,
  start: number,
  end: number,
): Promise<Sample> {
  const probes = await deliveries(pipeline, lastId);
  const during = (from: number, to: number): Figures => {
    const latencies = probes
      .filter(({ written }) => written >= from && written < to)
      .map(({ latency }) => latency);
    return {
      p50Ms: percentile(latencies, 0.5),
      p99Ms: percentile(latencies, 0.99),
      diskMegabytes: pipeline.program.diskMegabytesBetween(from, to),
    };
  };

  const length = (end - start) / TENTHS;
  const tenths = Array.from({ length: TENTHS }, (_, tenth) =>
    during(start + tenth * length, start + (tenth + 1) * length),
  );
  return { ...during(start, end), tenths };
}
