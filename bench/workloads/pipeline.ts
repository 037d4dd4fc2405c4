// A job that follows the shop into PostgreSQL while the shop changes, and the means to change and to time it.

import { setTimeout as sleep } from "node:timers/promises";
import type { Database } from "../../scripts/servers/server.ts";
import type { Bench } from "../harness/bench.ts";
import type { Contender } from "../harness/contender.ts";
import { checked } from "../harness/digest.ts";
import type { Engine } from "../harness/engine.ts";
import type { Sample } from "../harness/figures.ts";
import type { Program } from "../harness/program.ts";
import { createShop, createTarget, digestJoin, digestTarget, sourceParams } from "./shop.ts";

/** Changes a second. */
export const RATE = 5000;
export const CHANGES_PER_TRANSACTION = 5;
/** Transaction number `turn` is on connection `turn % WRITERS`. */
export const WRITERS = 4;

const PRODUCTS = 10_000;
const POLL_MS = 100;

/** A job that has caught up. */
export interface Pipeline {
  readonly shop: Database;
  readonly target: Database;
  readonly program: Program;
}

/** What is done to a pipeline. */
export interface Experiment {
  readonly input: string;
  /** How many orders there are when the job starts. */
  readonly orders: number;
  /** How long it is meant to take, which does not count toward the timeout. */
  readonly seconds: number;
  measure(pipeline: Pipeline): Promise<Sample>;
}

/** When an order was committed to the shop, and how much later to the target, in milliseconds. */
export interface Delivery {
  readonly written: number;
  readonly latency: number;
}

/** Each run has a shop and a target of its own, which must agree in the end. */
export function pipelineContender(
  bench: Bench,
  { label, role, command }: Engine,
  { input, orders, seconds, measure }: Experiment,
): Contender {
  const run = async (): Promise<Sample> => {
    const [shop, target] = [await createShop(bench, PRODUCTS), await createTarget(bench)];
    await shop.query(placeOrders(orders));

    const flushes = { FLUSH_ROWS: 0, FLUSH_MS: role === "flink with fewer guarantees" ? 10 : 0 };
    const params = { ...sourceParams(shop, "both"), ...flushes, TARGET_URL: target.url };
    using workspace = bench.workspace();
    await using program = bench.start(command("capture", params, workspace), workspace, seconds);
    await caughtUp({ shop, target, program });

    const figures = await measure({ shop, target, program });
    const { cpuSeconds, peakMegabytes } = await program.stop();
    const digest = checked(await digestTarget(target), await digestJoin(shop));
    await Promise.all([shop.drop(), target.drop()]);
    return { ...figures, cpuSeconds, peakMegabytes, digest };
  };
  return { label, role, input, run };
}

/** SQL that inserts orders with the next ids, for random products. */
export function placeOrders(count: number): string {
  return `INSERT INTO orders (order_name, order_date, order_price, product_id)
    SELECT 'order', now(), 9.99, floor(random() * ${PRODUCTS}) FROM generate_series(1, ${count})`;
}

/** Commits transactions on a fixed schedule, which a slow commit does not shift. Each connection runs `setUp` first. */
export async function writeSteadily(
  shop: Database,
  seconds: number,
  setUp: string,
  transaction: (turn: number) => string,
): Promise<void> {
  const sessions = await Promise.all(Array.from({ length: WRITERS }, () => shop.session()));
  const interval = (1000 * CHANGES_PER_TRANSACTION) / RATE;
  const start = performance.now();

  const writers = sessions.map(async (session, writer) => {
    await session.query(setUp);
    for (let turn = writer; turn * interval < seconds * 1000; turn += WRITERS) {
      await sleep(Math.max(start + turn * interval - performance.now(), 0));
      await session.query(transaction(turn));
    }
    await session.close();
  });
  await Promise.all(writers);
}

/** Waits until the target has as many orders as the shop, each with its product, and the newest. Gives its id. */
export async function caughtUp({ shop, target, program }: Pipeline): Promise<number> {
  const [wanted] = await shop.query("SELECT count(*), max(order_id) FROM orders");
  await program.until(async () => {
    const [actual] = await target.query("SELECT count(product_name), max(order_id) FROM order_details");
    return actual?.count === wanted?.count && actual?.max === wanted?.max;
  }, POLL_MS);
  return Number(wanted?.max);
}

/** The orders after that id, with the times of their commits as the two servers on this machine recorded them. */
export async function deliveries({ shop, target }: Pipeline, afterId: number): Promise<Delivery[]> {
  const written = await commitTimes(shop, "orders", afterId);
  const delivered = await commitTimes(target, "order_details", afterId);
  return written.map((time, index) => ({ written: time, latency: (delivered[index] ?? Number.NaN) - time }));
}

async function commitTimes(database: Database, table: string, afterId: number): Promise<number[]> {
  const rows = await database.query(`SELECT extract(epoch FROM pg_xact_commit_timestamp(xmin)) * 1000 AS time
    FROM ${table} WHERE order_id > ${afterId} ORDER BY order_id`);
  return rows.map((row) => Number(row.time));
}
