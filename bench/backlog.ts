import { startMariaDb } from "../jobs/demo/servers/mariadb.ts";
import { startPostgres } from "../jobs/demo/servers/postgres.ts";
import type { Database } from "../jobs/demo/servers/server.ts";
import { type Figures, throughput } from "./figures.ts";
import { BenchJob, type Cost } from "./job-run.ts";

const WINDOWS = 10;
const ORDERS_PER_WINDOW = 100_000;
const PRODUCTS_PER_WINDOW = 10_000;
const ORDERS_PER_TRANSACTION = 1000;

/** A backlog in MariaDB's binlog and PostgreSQL's WAL → window join → file. */
export async function measureBacklog(runs: number): Promise<Figures[]> {
  const servers = await Promise.all([startMariaDb(), startPostgres()]);
  const [products, orders] = await Promise.all([servers[0].createDatabase(), servers[1].createDatabase()]);
  await products.query("CREATE TABLE products (id int PRIMARY KEY, name varchar(255), listed datetime)");
  await orders.query(`CREATE TABLE orders (order_id serial PRIMARY KEY, order_name varchar(255),
    order_date timestamp(3), order_price decimal(10,2), product_id int)`);

  // Each run is a job of its own that took its empty snapshot before the backlog was written.
  using cleanUp = new DisposableStack();
  const params = { PRODUCTS_URL: products.url, ORDERS_URL: orders.url };
  const jobs = Array.from({ length: runs }, () => cleanUp.use(new BenchJob("backlog", params)));
  await Promise.all(jobs.map((job) => job.start("--until-caught-up").cost));
  await writeBacklog(products, orders);

  const costs: Cost[] = [];
  for (const job of jobs) {
    costs.push(await job.start("--until-caught-up").cost);
    await job.expectLines(WINDOWS * ORDERS_PER_WINDOW);
  }

  await Promise.all(servers.map((server) => server.remove()));
  return [throughput(WINDOWS * (ORDERS_PER_WINDOW + PRODUCTS_PER_WINDOW), costs)];
}

async function writeBacklog(products: Database, orders: Database): Promise<void> {
  const session = await orders.session();

  for (let window = 0; window < WINDOWS; window++) {
    const time = `2024-03-01 0${window}:30:00`;
    const first = window * PRODUCTS_PER_WINDOW;
    await products.query(`INSERT INTO products SELECT seq, concat('product ', seq), '${time}'
      FROM seq_${first}_to_${first + PRODUCTS_PER_WINDOW - 1}`);

    for (let written = 0; written < ORDERS_PER_WINDOW; written += ORDERS_PER_TRANSACTION) {
      await session.query(`INSERT INTO orders (order_name, order_date, order_price, product_id)
        SELECT 'order ' || n, '${time}', n % 10000 / 100.0, ${first} + n::bigint * 7919 % ${PRODUCTS_PER_WINDOW}
        FROM generate_series(${written + 1}, ${written + ORDERS_PER_TRANSACTION}) n`);
    }
  }

  // One later row on each side moves the watermark past the last window.
  await products.query("INSERT INTO products VALUES (-1, 'last', '2024-03-02')");
  await session.query("INSERT INTO orders (order_date) VALUES ('2024-03-02'); CHECKPOINT");
  await session.close();
}
