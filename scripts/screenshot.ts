/**
 * Takes the picture of the status page in docs/page.png: the order-details job on throwaway servers, under a
 * steady load. `bun scripts/screenshot.ts [path] [light|dark]`
 */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { listen } from "../runtime/http/listener.ts";
import { Supervisor } from "../runtime/http/supervisor.ts";
import { launchBrowser } from "../test/support/browser.ts";
import { createSeededDatabase, ORDER_DETAILS, ORDERS, PRODUCTS } from "./demo/seeds.ts";
import { startMariaDb } from "./servers/mariadb.ts";
import { startPostgres } from "./servers/postgres.ts";

const ROOT = join(import.meta.dirname, "..");
/** Long enough to fill the charts. */
const LOAD_MS = 65_000;
const [path = join(ROOT, "docs/page.png"), scheme] = process.argv.slice(2);

await using resources = new AsyncDisposableStack();
const mariaDb = resources.adopt(await startMariaDb(), (server) => server.remove());
const postgres = resources.adopt(await startPostgres(), (server) => server.remove());
const products = await createSeededDatabase(mariaDb, PRODUCTS, "catalog");
const orders = await createSeededDatabase(postgres, ORDERS, "shop");
const target = await createSeededDatabase(postgres, ORDER_DETAILS, "reports");
await products.query("INSERT INTO products (name) SELECT concat('product ', seq) FROM seq_1_to_500");

const state = resources.adopt(mkdtempSync(join(tmpdir(), "livejoin-")), (folder) =>
  rmSync(folder, { recursive: true }),
);
const supervisor = resources.adopt(new Supervisor({ jobs: join(ROOT, "jobs"), state }), (one) => one.close());
const listener = await listen({ jobs: supervisor.jobs, supervisor }, { host: "127.0.0.1", port: 0 });
resources.defer(listener.close);
supervisor.submit({
  job: "order-details",
  id: "order-details",
  params: { PRODUCTS_URL: products.url, ORDERS_URL: orders.url, TARGET_URL: target.url },
});

const page = await resources.use(await launchBrowser()).newPage({
  viewport: { width: 1240, height: 936 },
  colorScheme: scheme === "dark" ? "dark" : "light",
});
await page.goto(/Page: (\S+)/.exec(listener.banner.join("\n"))?.[1] ?? "");
await page.getByText("Healthy").waitFor();

const session = resources.adopt(await orders.session(), (one) => one.close());
for (let round = 0, end = Date.now() + LOAD_MS; Date.now() < end; round++) {
  await session.query(
    `INSERT INTO orders (order_name, order_date, order_price, product_id)
     SELECT 'order', now(), random() * 100, 103 + floor(random() * 500) FROM generate_series(1, $1::int)`,
    [Math.round(30 + 15 * Math.sin(Date.now() / 5000))],
  );
  if (round % 10 === 0) {
    await products.query("UPDATE products SET name = concat(name, '+') WHERE id = ?", [103 + round / 10]);
  }
  await sleep(100);
}
await page.screenshot({ path });
