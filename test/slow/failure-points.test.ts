import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { FAILURE_POINTS } from "../../runtime/failure-points.ts";
import { sorted, writeJob } from "../support/job.ts";
import { openShop } from "../support/shop.ts";

/** A table sink, and a file with every event: a doubled or lost event shows in the file even if the table heals. */
const JOB = `
  const products = mysql(param("PRODUCTS_URL")).table("products");
  const orders = postgres(param("ORDERS_URL")).table("orders");
  const select = (order, product) => ({ ...order, product_name: product?.name ?? null });
  return [
    orders.join(products, { type: "left", on: ["product_id", "id"], select }).to(postgres(param("TARGET_URL")).sink("order_details")),
    orders.changes().union(products.changes()).map((event) => event.op + (event.order_id ?? event.id)).to(jsonLines("events.jsonl").sink()),
  ];
`;
const CATCH_UP = ["--until-caught-up"];
const SNAPSHOT_ORDERS = 12_000;

const range = (first, count) => Array.from({ length: count }, (_, index) => first + index);
const eventsOf = (file) =>
  sorted(readFileSync(join(file.folder, "events.jsonl"), "utf8").trim().split("\n").map(JSON.parse));

test.each([...FAILURE_POINTS])(
  "a crash at %s during the first run loses and doubles nothing",
  async (point) => {
    await using shop = await openShop();
    await shop.order(101, SNAPSHOT_ORDERS);
    const file = writeJob(JOB);

    const crashed = await file.run({
      params: shop.allParams,
      parallelism: 3,
      env: { LIVEJOIN_FAIL_AT: point },
    });
    expect(crashed.status).toBe("SIGKILL");
    expect([0, SNAPSHOT_ORDERS + 1]).toContain((await shop.details()).length);

    const resumed = await file.run({ params: shop.allParams, parallelism: 2, flags: CATCH_UP });
    expect({ status: resumed.status, messages: resumed.stderr }).toMatchObject({ status: 0 });
    expect(await shop.details()).toEqual(await shop.expectedDetails());
    expect(eventsOf(file)).toEqual(
      sorted([101, 102, ...range(1001, SNAPSHOT_ORDERS + 1)].map((id) => `r${id}`)),
    );
    expect(await shop.slots()).toHaveLength(1);
  },
);

test.each(FAILURE_POINTS.filter((point) => !point.startsWith("snapshot")))(
  "a crash at %s while following the log loses and doubles nothing",
  async (point) => {
    await using shop = await openShop();
    const file = writeJob(JOB);
    await file.run({ params: shop.allParams, parallelism: 1, flags: CATCH_UP });

    await shop.order(102, 3000);
    await shop.products.query("UPDATE products SET name = 'renamed' WHERE id = 102");
    await shop.orders.query("DELETE FROM orders WHERE order_id = 1001");

    // A restart first commits an epoch of its own, which may have no rows, so the second pass is armed too.
    for (const pass of point.includes("delivery") ? [1] : [1, 2]) {
      const crashed = await file.run({
        params: shop.allParams,
        parallelism: 3,
        env: { LIVEJOIN_FAIL_AT: `${point}:${pass}` },
      });
      expect(crashed.status).toBe("SIGKILL");
    }

    const resumed = await file.run({ params: shop.allParams, parallelism: 2, flags: CATCH_UP });
    expect({ status: resumed.status, messages: resumed.stderr }).toMatchObject({ status: 0 });
    expect(await shop.details()).toEqual(await shop.expectedDetails());
    expect(eventsOf(file)).toEqual(
      sorted(["r101", "r102", "r1001", "u102", "d1001", ...range(1002, 3000).map((id) => `c${id}`)]),
    );
  },
);
