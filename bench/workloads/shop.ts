// The PostgreSQL tables that the capture workloads read and write, and SQL's own answer to their join.

import { startPostgres } from "../../scripts/servers/postgres.ts";
import type { Database, Server } from "../../scripts/servers/server.ts";
import type { Bench } from "../harness/bench.ts";
import { Digest } from "../harness/digest.ts";
import type { Params } from "../harness/engine.ts";

export const PUBLICATION = "shop";

const ORDER_COLUMNS = `order_id serial PRIMARY KEY, order_name text, order_date timestamp,
  order_price numeric(10, 2), product_id int`;
const JOIN = "SELECT orders.*, name AS product_name FROM orders LEFT JOIN products ON product_id = id";
const PAGE_ROWS = 100_000;

/**
 * Both tables, with that many products and no orders. A server has one log for all its databases, so a shop whose log
 * is read long after it was written names a server of its own.
 */
export async function createShop(bench: Bench, products: number, serverName = "source"): Promise<Database> {
  const shop = await (await server(bench, serverName)).createDatabase();
  await shop.query(`CREATE TABLE products (id int PRIMARY KEY, name text);
    CREATE TABLE orders (${ORDER_COLUMNS});
    CREATE PUBLICATION ${PUBLICATION} FOR TABLE products, orders;
    ${insertProducts(0, products)}`);
  return shop;
}

/** An empty `order_details`. It has a server of its own, so that its writes are not in the log that is read. */
export async function createTarget(bench: Bench): Promise<Database> {
  const target = await (await server(bench, "target")).createDatabase();
  await target.query(`CREATE TABLE order_details (${ORDER_COLUMNS}, product_name text)`);
  return target;
}

export function insertProducts(from: number, to: number): string {
  return `INSERT INTO products SELECT n, 'product ' || n FROM generate_series(${from}, ${to - 1}) n`;
}

/** SQL that inserts the orders with ids from `first` to `last`, spread over that many products. */
export function insertOrders(first: number, last: number, products: number): string {
  return `INSERT INTO orders SELECT n, 'order ' || n, timestamp '2024-03-01' + n * interval '1.001 ms',
    n % 100000 / 100.0, abs(hashint4(n) % ${products}) FROM generate_series(${first}, ${last}) n`;
}

/** A name that no slot has yet. */
export function slotName(): string {
  return `slot_${crypto.randomUUID().replaceAll("-", "")}`;
}

/** livejoin needs only the URL, and the rest is for Flink. To read the log alone, it needs a slot that exists. */
export function sourceParams(shop: Database, read: "snapshot" | "log" | "both", slot = slotName()): Params {
  return { SOURCE_URL: shop.url, PUBLICATION, SLOT: slot, READ: read };
}

/** The digest that a job's output must have. */
export function digestJoin(shop: Database): Promise<string> {
  return digestQuery(shop, asJson(JOIN));
}

export function digestTarget(target: Database): Promise<string> {
  return digestQuery(target, asJson("SELECT * FROM order_details"));
}

/** The digest of both tables as `COPY` writes them. */
export function digestTables(shop: Database): Promise<string> {
  return digestQuery(
    shop,
    `SELECT concat_ws(chr(9), id, name) AS line FROM products UNION ALL
      SELECT concat_ws(chr(9), order_id, order_name, order_date, order_price, product_id) FROM orders`,
  );
}

function asJson(joined: string): string {
  return `SELECT to_json(written)::text AS line FROM (
    SELECT order_id, order_name, to_char(order_date, 'YYYY-MM-DD"T"HH24:MI:SS.US') AS order_date,
      order_price::text, product_id, product_name
    FROM (${joined}) joined) written`;
}

/** The query gives each row as text, in the column `line`. */
async function digestQuery(database: Database, query: string): Promise<string> {
  const session = await database.session();
  await session.query(`BEGIN; DECLARE result CURSOR FOR ${query}`);

  const digest = new Digest();
  for (let rows = PAGE_ROWS; rows === PAGE_ROWS; ) {
    const page = await session.query(`FETCH ${PAGE_ROWS} FROM result`);
    for (const { line } of page) {
      digest.add(line as string);
    }
    rows = page.length;
  }
  await session.close();
  return digest.toString();
}

/** All sync as usual. A checkpoint, or a vacuum of the shop that all share, would land on one contender's clock. */
function server(bench: Bench, name: string): Promise<Server> {
  const settings = {
    track_commit_timestamp: true,
    autovacuum: name === "target",
    shared_buffers: "512MB",
    max_wal_size: "16GB",
    checkpoint_timeout: "1d",
  };
  return bench.shared(`${name} server`, () => startPostgres({ settings }));
}
