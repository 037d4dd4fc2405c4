// The workloads that read a shop which was filled beforehand: its log, or its tables.

import type { Bench } from "../harness/bench.ts";
import type { Contender } from "../harness/contender.ts";
import { counted } from "../harness/figures.ts";
import type { FlinkSetup } from "../harness/flink.ts";
import { AGAINST_EARLIER, costAgainst, inRole, THROUGHPUT_AGAINST_FLINK } from "../harness/ratios.ts";
import type { Comparison, Workload } from "../harness/workload.ts";
import { PreparedShop, type Route, TIME_AGAINST_DRAIN } from "./prepared-shop.ts";
import { createShop, insertOrders, insertProducts } from "./shop.ts";

const PRODUCTS = 100_000;
const TRANSACTIONS = 1000;
const ORDERS_PER_TRANSACTION = 800;
const UPDATES_PER_TRANSACTION = 200;

const FLINK: FlinkSetup = { state: "heap", parallelism: 2, miniBatch: 0 };
const TIME_AGAINST_COPY = costAgainst(inRole("reference"), "seconds", "livejoin's time / COPY TO's");

const ROUTES = {
  "backlog-file": { from: "log", into: "file" },
  "backlog-postgres": { from: "log", into: "PostgreSQL" },
  snapshot: { from: "snapshot", into: "file" },
} as const;

export const BACKLOG: readonly Workload[] = [
  workload("backlog-file", "Backlog into a file", [THROUGHPUT_AGAINST_FLINK, TIME_AGAINST_DRAIN]),
  workload("backlog-postgres", "Backlog into PostgreSQL", [TIME_AGAINST_DRAIN]),
  workload("snapshot", "First snapshot", [
    THROUGHPUT_AGAINST_FLINK,
    AGAINST_EARLIER.throughput,
    TIME_AGAINST_COPY,
  ]),
];

function workload(name: keyof typeof ROUTES, title: string, comparisons: Comparison[]): Workload {
  return {
    name,
    title,
    comparisons,
    contenders: async (bench) => (await bench.shared("backlog", () => load(bench))).get(name) ?? [],
  };
}

/** Gives the contenders of each workload that was asked for. */
async function load(bench: Bench): Promise<Map<string, Contender[]>> {
  const shop = new PreparedShop(bench, await createShop(bench, 0, "backlog"));
  const contenders = new Map<string, Contender[]>();
  for (const [name, route] of Object.entries(ROUTES)) {
    if (bench.options.workloads.includes(name)) {
      contenders.set(name, await prepare(bench, shop, route));
    }
  }
  await shop.write(transactions(bench));
  return contenders;
}

async function prepare(bench: Bench, shop: PreparedShop, route: Route): Promise<Contender[]> {
  const isLog = route.from === "log";
  const products = bench.scaled(PRODUCTS);
  const orders =
    bench.scaled(TRANSACTIONS) * (ORDERS_PER_TRANSACTION + (isLog ? UPDATES_PER_TRANSACTION : 0));
  const kind = isLog ? "order changes (20% updates)" : "orders";
  const into = route.into === "file" ? "a file" : route.into;
  const input = {
    input: `${counted(orders)} ${kind}, ${counted(products)} products, into ${into}`,
    rows: orders + products,
  };

  const contenders: Contender[] = [];
  for (const engine of [...bench.livejoins(), ...bench.peers(FLINK)]) {
    const contender = await shop.contender(engine, input, async () => {
      const job = await shop.job(engine, route, input.rows);
      return async () => {
        await using _ = job;
        return await job.catchUp();
      };
    });
    contenders.push(contender);
  }
  return [...contenders, isLog ? await shop.drain(input) : await shop.copy(input)];
}

/** After the products, each transaction inserts orders, and then updates distinct ones from among all so far. */
function* transactions(bench: Bench): Generator<string> {
  const products = bench.scaled(PRODUCTS);
  yield insertProducts(0, products);

  for (let transaction = 1; transaction <= bench.scaled(TRANSACTIONS); transaction++) {
    const last = transaction * ORDERS_PER_TRANSACTION;
    const stride = last / UPDATES_PER_TRANSACTION;
    yield `${insertOrders(last - ORDERS_PER_TRANSACTION + 1, last, products)};
      UPDATE orders SET order_price = order_price + 1 WHERE order_id = ANY (ARRAY(
        SELECT n + abs(hashint4(n + ${last}) % ${stride}) FROM generate_series(1, ${last}, ${stride}) n))`;
  }
}
