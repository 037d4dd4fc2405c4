import { expect, test } from "bun:test";
import { exampleJob } from "../support/job.ts";
import { openShop } from "../support/shop.ts";

test.each([1, 3])(
  "at %d partitions, details and revenue follow every change on either side",
  async (parallelism) => {
    await using shop = await openShop();
    const job = exampleJob("order-details").start({ params: shop.allParams, parallelism });

    const changes = [
      () => undefined,
      () => shop.order(102, 3, "0.10"),
      () => shop.order(103),
      () => shop.products.query("INSERT INTO products (name) VALUES ('足球')"),
      () => shop.products.query("UPDATE products SET name = '乒乓球' WHERE id = 102"),
      () => shop.orders.query("UPDATE orders SET product_id = 101, order_id = 7 WHERE order_id = 1002"),
      () => shop.products.query("DELETE FROM products WHERE id = 101"),
      () => shop.products.query("UPDATE products SET id = 101 WHERE id = 103"),
      () => shop.orders.query("DELETE FROM orders WHERE product_id = 102"),
    ];
    for (const change of changes) {
      await change();
      const details = await shop.expectedDetails();
      const revenue = await shop.orders.query(
        "SELECT product_id, count(*)::int orders, sum(order_price) revenue FROM orders GROUP BY 1 ORDER BY 1",
      );

      await job.until(async () => {
        expect(await shop.details()).toEqual(details);
        expect(
          job
            .rows("Order details")
            .map(({ order_id, product_name }) => [order_id, product_name])
            .sort(),
        ).toEqual(details.map(({ order_id, product_name }) => [order_id, product_name]).sort());
        expect(job.rows("Revenue").sort((a, b) => a.product_id - b.product_id)).toMatchObject(revenue);
      });
    }
    expect(await job.stop("SIGTERM")).toBe(0);
  },
);
