import { expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { append, FEED, readLines } from "../../support/feed.ts";
import { exampleJob, JobFile, sorted, writeJob } from "../../support/job.ts";
import { openShop } from "../../support/shop.ts";

const DENO = { runtime: "deno" } as const;

test("both targets equal SQL after kills, with state that passes between the runtimes", async () => {
  await using shop = await openShop();
  await shop.order(103, 2000);
  await shop.products.query(
    "CREATE TABLE totals (product_id int PRIMARY KEY, orders int, revenue decimal(12, 2))",
  );
  const file = writeJob(`
    const products = mysql(param("PRODUCTS_URL"));
    const orders = postgres(param("ORDERS_URL")).table("orders");
    const details = orders.join(products.table("products"), {
      type: "left",
      on: ["product_id", "id"],
      select: (order, product) => ({ ...order, product_name: product?.name ?? null }),
    });
    return [
      details.to(postgres(param("TARGET_URL")).sink("order_details")),
      orders.groupBy("product_id", { orders: count(), revenue: sum("order_price") }).to(products.sink("totals")),
      orders.changes().filter(({ op }) => op === "r" || op === "c").to(jsonLines("out.jsonl").sink()),
    ];
  `);

  let round = 0;
  const write = async (rounds) => {
    for (const last = round + rounds; round < last; round++) {
      await shop.order(101 + (round % 3), 2, "0.10");
      await shop.products.query(`UPDATE products SET name = '球 ${round}' WHERE id = ${101 + (round % 2)}`);
      await shop.orders.query(`UPDATE orders SET product_id = 102 WHERE order_id = ${1001 + round}`);
    }
  };
  for (const [run, runtime] of ["deno", "deno", "bun"].entries()) {
    const job = file.start({ runtime, params: shop.allParams, parallelism: run + 1 });
    await write(10);
    const expected = await shop.expectedDetails();
    await job.until(async () => expect(await shop.details()).toEqual(expected), { timeout: 90_000 });

    // The kill comes while these are on their way.
    await write(10);
    expect(await job.kill()).toBe("SIGKILL");
  }
  const inserted = await shop.orders.query("SELECT order_id FROM orders");
  await shop.orders.query("DELETE FROM orders WHERE order_id % 7 = 0");
  await shop.products.query("DELETE FROM products WHERE id = 101");

  const last = await file.run({ ...DENO, params: shop.allParams, flags: ["--until-caught-up"] });
  expect(last).toMatchObject({ status: 0 });
  expect(await shop.details()).toEqual(await shop.expectedDetails());
  expect(sorted(await shop.products.query("SELECT * FROM totals"))).toEqual(
    sorted(
      await shop.orders.query(
        "SELECT product_id, count(*)::int orders, sum(order_price) revenue FROM orders GROUP BY 1",
      ),
    ),
  );
  expect(sorted(readLines(file).map(({ order_id }) => ({ order_id })))).toEqual(sorted(inserted));

  expect(await file.drop({ ...DENO, params: shop.allParams })).toMatchObject({ status: 0 });
  expect(await shop.slots()).toEqual([]);
}, 300_000);

test("the product-orders demo runs with no set-up", async () => {
  const job = await exampleJob("product-orders").run(DENO);
  expect(job).toMatchObject({ status: 0 });
  expect(job.json("Window Inner Join By Process Time")[0]).toMatchObject({ id: 101, order_id: 1001 });
});

test("a thread that exits is restarted, a second copy is refused, and SIGTERM stops the job", async () => {
  const file = writeJob(`${FEED}
    const { existsSync, writeFileSync } = process.getBuiltinModule("node:fs");
    const exitOnce = (row) => {
      if (row === 2 && !existsSync("exited")) {
        writeFileSync("exited", "");
        process.exit(1);
      }
      return row;
    };
    return feed.map(exitOnce).to(jsonLines("out.jsonl").sink());
  `);
  append(file, 1);
  const job = file.start(DENO);
  await job.until(() => expect(readLines(file)).toEqual([1]));

  append(file, 2, 3);
  await job.until(() => expect(readLines(file)).toEqual([1, 2, 3]));
  expect(job.stderr).toContain("A source thread exited.");
  expect(await file.run(DENO)).toMatchObject({ status: 1, stderr: expect.stringContaining("Another copy") });
  expect(await job.stop("SIGTERM")).toBe(0);
});

test.each(["bun", "deno"])(
  "on %s, runJob runs a file as it is now, whatever its folder is called",
  async (runtime) => {
    const host = new JobFile();
    mkdirSync(join(host.folder, "100% 球 #1"));
    writeFileSync(
      host.path,
      `import { writeFileSync } from "node:fs";
    import { runJob } from "livejoin";

    for (const version of [1, 2]) {
      writeFileSync("100% 球 #1/inner.ts", \`import { defineJob, print, values } from "livejoin";
        export default defineJob(import.meta, () => values([\${version}]).to(print()), { version: \${version} });\`);
      await runJob("100% 球 #1/inner.ts").done;
    }`,
    );

    const job = await host.run({ runtime });
    expect(job).toMatchObject({ status: 0, stdout: "1\n2\n" });
  },
);
