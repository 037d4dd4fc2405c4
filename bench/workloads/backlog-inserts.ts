// A job that has read the products is stopped while orders are inserted. The clock runs from its next launch.

import type { Bench } from "../harness/bench.ts";
import type { Contender } from "../harness/contender.ts";
import { counted } from "../harness/figures.ts";
import type { Workload } from "../harness/workload.ts";
import { PreparedShop, TIME_AGAINST_DRAIN } from "./prepared-shop.ts";
import { createShop, insertOrders } from "./shop.ts";

const PRODUCTS = 50_000;
const TRANSACTIONS = 1000;
const ORDERS_PER_TRANSACTION = 500;

export const BACKLOG_INSERTS: Workload = {
  name: "backlog-inserts",
  title: "Backlog of inserts, launch included",
  contenders: load,
  comparisons: [TIME_AGAINST_DRAIN],
};

async function load(bench: Bench): Promise<Contender[]> {
  const products = bench.scaled(PRODUCTS);
  const transactions = bench.scaled(TRANSACTIONS);
  const rows = transactions * ORDERS_PER_TRANSACTION;
  const input = {
    input: `${counted(rows)} inserts, ${ORDERS_PER_TRANSACTION} to a transaction, joined to ${counted(products)} products, into a file`,
    rows,
  };

  const shop = new PreparedShop(bench, await createShop(bench, products, "inserts"));
  const contenders: Contender[] = [];
  for (const engine of bench.livejoins()) {
    const contender = await shop.contender(engine, input, async () => {
      const job = await shop.job(engine, { from: "log", into: "file" }, rows);
      return async () => {
        await using _ = job;
        const { seconds, startUpSeconds, ...rest } = await job.catchUp();
        return { ...rest, seconds: Number(startUpSeconds) + Number(seconds) };
      };
    });
    contenders.push(contender);
  }
  contenders.push(await shop.drain(input));

  await shop.write(
    Array.from({ length: transactions }, (_, index) =>
      insertOrders(index * ORDERS_PER_TRANSACTION + 1, (index + 1) * ORDERS_PER_TRANSACTION, products),
    ),
  );
  return contenders;
}
