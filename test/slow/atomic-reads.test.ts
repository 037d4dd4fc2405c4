import { expect, test } from "bun:test";
import { setTimeout as sleep } from "node:timers/promises";
import { writeJob } from "../support/job.ts";
import { keepWriting, openShop } from "../support/shop.ts";

const ORDERS = 100_000;

test("a reader sees neither a half-loaded join, nor part of a large transaction, nor a row between two keys", async () => {
  await using shop = await openShop();
  await shop.orders.query("DELETE FROM orders");
  await shop.order(101, ORDERS);

  const sights = new Set();
  const stopReading = keepWriting(async () => {
    const rows = await shop.target.query("SELECT product_name, count(*) FROM order_details GROUP BY 1");
    sights.add(rows.map(({ product_name, count }) => `${count} ${product_name}`).join());
    await sleep(20);
  });

  const job = writeJob(`
    const select = (order, product) => ({ ...order, product_name: product?.name ?? null });
    return postgres(param("ORDERS_URL")).table("orders")
      .join(mysql(param("PRODUCTS_URL")).table("products"), { type: "left", on: ["product_id", "id"], select })
      .to(postgres(param("TARGET_URL")).sink("order_details"));
  `).start({ params: shop.allParams, parallelism: 3 });
  const sees = (name) =>
    job.until(() => expect([...sights]).toContain(`${ORDERS} ${name}`), { timeout: 60_000 });

  await sees("篮球");
  await shop.orders.query("UPDATE orders SET product_id = 102");
  await sees("乒乒球");
  await shop.products.query("UPDATE products SET name = 'renamed' WHERE id = 102");
  await sees("renamed");

  await stopReading();
  expect([...sights]).toEqual(["", `${ORDERS} 篮球`, `${ORDERS} 乒乒球`, `${ORDERS} renamed`]);
}, 180_000);
