// Two changes that are each larger than the memory budget: a transaction that inserts five million orders for
// one product, and then an update of that product. Each job reads both, in a launch each.

import type { Bench } from "../harness/bench.ts";
import type { Contender } from "../harness/contender.ts";
import type { Engine } from "../harness/engine.ts";
import { counted } from "../harness/figures.ts";
import { AGAINST_EARLIER } from "../harness/ratios.ts";
import type { Workload } from "../harness/workload.ts";
import { ON_SMALL_BUDGET } from "./generated.ts";
import { type CaptureJob, type Input, PreparedShop, TIME_AGAINST_DRAIN } from "./prepared-shop.ts";
import { createShop } from "./shop.ts";

const ORDERS = 5_000_000;
const DATE = "2024-03-01T08:00:00.000001";

/** A shop that has had the large transaction, and those who are to read it. */
interface Inserted {
  readonly shop: PreparedShop;
  readonly contenders: Contender[];
  /** Each engine's jobs, one for each run, once they have read the transaction. */
  readonly caughtUp: Map<Engine, CaptureJob[]>;
}

export const LARGE_TRANSACTION: Workload = {
  name: "large-transaction",
  title: "One large transaction",
  contenders: async (bench) => (await inserted(bench)).contenders,
  comparisons: [TIME_AGAINST_DRAIN, AGAINST_EARLIER.throughput],
};

export const FAN_OUT: Workload = {
  name: "fan-out",
  title: "One update that touches every order",
  contenders: update,
  comparisons: [AGAINST_EARLIER.throughput],
};

function inserted(bench: Bench): Promise<Inserted> {
  return bench.shared("large transaction", () => insert(bench));
}

async function insert(bench: Bench): Promise<Inserted> {
  const input = inputOf(bench, "transaction");
  const shop = new PreparedShop(bench, await createShop(bench, 1, "large changes"));
  const caughtUp = new Map(bench.livejoins(...ON_SMALL_BUDGET).map((engine) => [engine, [] as CaptureJob[]]));

  const contenders: Contender[] = [];
  for (const [engine, jobs] of caughtUp) {
    const contender = await shop.contender(engine, input, async () => {
      const job = await shop.job(engine, { from: "log", into: "file" }, input.rows);
      return async () => {
        const sample = await job.catchUp();
        jobs.push(job);
        if (!bench.options.workloads.includes(FAN_OUT.name)) {
          await job[Symbol.asyncDispose]();
        }
        return sample;
      };
    });
    contenders.push(contender);
  }
  if (bench.options.workloads.includes(LARGE_TRANSACTION.name)) {
    contenders.push(await shop.drain(input));
  }

  await shop.write([
    `INSERT INTO orders SELECT n, 'order ' || n, '${DATE}', 9.99, 0 FROM generate_series(1, ${input.rows}) n`,
  ]);
  return { shop, contenders, caughtUp };
}

async function update(bench: Bench): Promise<Contender[]> {
  const { shop, contenders: readers, caughtUp } = await inserted(bench);
  // Every job must have read the transaction before the update is written. None runs twice for that.
  await bench.measure(readers);
  await shop.write(["UPDATE products SET name = 'renamed'"]);

  const contenders = caughtUp.entries().map(([engine, jobs]) =>
    shop.contender(engine, inputOf(bench, "update"), async (run) => async () => {
      await using job = jobs[run];
      if (job === undefined) {
        throw new Error("it did not read the large transaction");
      }
      return await job.catchUp();
    }),
  );
  return await Promise.all(contenders);
}

function inputOf(bench: Bench, change: "transaction" | "update"): Input {
  const rows = bench.scaled(ORDERS);
  return { input: `${counted(rows)} orders, by one ${change}`, rows };
}
