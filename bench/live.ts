import { readFileSync } from "node:fs";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { createSeededDatabase, ORDER_DETAILS, ORDERS, PRODUCTS } from "../jobs/demo/seeds.ts";
import { startMariaDb } from "../jobs/demo/servers/mariadb.ts";
import { startPostgres } from "../jobs/demo/servers/postgres.ts";
import type { Database } from "../jobs/demo/servers/server.ts";
import { type Figures, percentile, rounded } from "./figures.ts";
import { BenchJob } from "./job-run.ts";

const RATES = [1000, 5000];
const CHANGES_PER_TRANSACTION = 5;
const WRITERS = 4;
const WARM_UP_SECONDS = 5;
const SECONDS = 20;
const PRODUCT_COUNT = 10_000;
/** Linux counts a process's CPU time in hundredths of a second. */
const TICKS_PER_SECOND = 100;

/**
 * Commit-to-target latency of a live left join, with syncing on in the source, the job and the target; then the
 * same job's CPU use when idle. Both commit times are PostgreSQL's own, from one server and so from one clock.
 */
export async function measureLive(): Promise<Figures[]> {
  const servers = await Promise.all([
    startMariaDb(),
    startPostgres({ settings: { track_commit_timestamp: true } }),
  ]);
  const products = await createSeededDatabase(servers[0], PRODUCTS);
  const orders = await createSeededDatabase(servers[1], ORDERS);
  const target = await createSeededDatabase(servers[1], ORDER_DETAILS);
  await products.query(
    `INSERT INTO products (name) SELECT concat('product ', seq) FROM seq_1_to_${PRODUCT_COUNT}`,
  );

  using job = new BenchJob("live", {
    PRODUCTS_URL: products.url,
    ORDERS_URL: orders.url,
    TARGET_URL: target.url,
  });
  const running = job.start();
  const figures: Figures[] = [];

  for (const rate of RATES) {
    await write(orders, rate, WARM_UP_SECONDS);
    const before = await Promise.race([caughtUp(orders, target), running.cost.then(() => 0)]);
    const seconds = await write(orders, rate, SECONDS);
    await caughtUp(orders, target);

    const latencies = await latenciesAfter(before, orders, target);
    const [p50, p99] = [0.5, 0.99].map((fraction) => rounded(percentile(latencies, fraction)));
    figures.push({
      "changes/s": rounded(latencies.length / seconds),
      "p50 ms": p50 ?? 0,
      "p99 ms": p99 ?? 0,
    });
  }

  if (process.platform === "linux") {
    figures.push({ "changes/s": 0, "% of a core": rounded(await idlePercent(running.pid)) });
  }
  await running.stop();
  await Promise.all(servers.map((server) => server.remove()));
  return figures;
}

/** Inserts orders on a fixed schedule, which a slow commit does not shift. Gives the seconds that it took. */
async function write(orders: Database, rate: number, seconds: number): Promise<number> {
  const sessions = await Promise.all(Array.from({ length: WRITERS }, () => orders.session()));
  const interval = (1000 * CHANGES_PER_TRANSACTION) / rate;
  const start = performance.now();

  const writers = sessions.map(async (session, writer) => {
    await session.query(`PREPARE place AS INSERT INTO orders (order_name, order_date, order_price, product_id)
      SELECT 'order', now(), 9.99, 101 + floor(random() * ${PRODUCT_COUNT})
      FROM generate_series(1, ${CHANGES_PER_TRANSACTION})`);

    for (let turn = writer; turn * interval < seconds * 1000; turn += WRITERS) {
      await sleep(Math.max(start + turn * interval - performance.now(), 0));
      await session.query("EXECUTE place");
    }
    await session.close();
  });
  await Promise.all(writers);
  return (performance.now() - start) / 1000;
}

/** Waits until the target has every order, and gives the last order's id. */
async function caughtUp(orders: Database, target: Database): Promise<number> {
  const totals = "SELECT count(*), max(order_id) FROM";
  const [wanted] = await orders.query(`${totals} orders`);
  while ((await target.query(`${totals} order_details`))[0]?.count !== wanted?.count) {
    await sleep(100);
  }
  return Number(wanted?.max);
}

async function latenciesAfter(orderId: number, orders: Database, target: Database): Promise<number[]> {
  const commitTimes = async (database: Database, table: string): Promise<number[]> => {
    const rows =
      await database.query(`SELECT extract(epoch FROM pg_xact_commit_timestamp(xmin)) * 1000 AS time
      FROM ${table} WHERE order_id > ${orderId} ORDER BY order_id`);
    return rows.map((row) => Number(row.time));
  };

  const [written, delivered] = [
    await commitTimes(orders, "orders"),
    await commitTimes(target, "order_details"),
  ];
  return written.map((time, index) => (delivered[index] ?? Number.NaN) - time);
}

async function idlePercent(pid: number): Promise<number> {
  const cpuSeconds = (): number => {
    const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(" ").slice(13, 15).map(Number);
    return ((user ?? 0) + (system ?? 0)) / TICKS_PER_SECOND;
  };

  await sleep(SECONDS * 1000);
  const before = cpuSeconds();
  await sleep(SECONDS * 1000);
  return (100 * (cpuSeconds() - before)) / SECONDS;
}
