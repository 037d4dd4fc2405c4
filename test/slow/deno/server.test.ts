import { expect, test } from "bun:test";
import { join } from "node:path";
import { TestServer } from "../../http/server.ts";
import { eventually } from "../../support/eventually.ts";
import { ROOT } from "../../support/job.ts";
import { openShop } from "../../support/shop.ts";

test("the server runs a job, resumes it after a kill, and removes it", async () => {
  await using shop = await openShop();
  await using server = new TestServer();
  const options = {
    runtime: "deno",
    command: ["serve", "--port", "0", "--jobs", join(ROOT, "jobs")],
  } as const;
  const untilEqual = () =>
    eventually(async () => expect(await shop.details(), server.log).toEqual(await shop.expectedDetails()));

  await server.start(options);
  const id = await server.submit("order-details", { params: shop.allParams });
  await untilEqual();
  {
    using tail = await server.tail(id);
    await shop.order(102);
    await eventually(() => expect(tail.changes.map(({ after }) => after?.order_id)).toContain(1002));
  }
  expect((await server.request("GET", "/metrics")).body).toContain(`"${id}"`);
  expect((await server.request("GET", "/")).status).toBe(200);

  expect(await server.stop("SIGKILL")).toBe("SIGKILL");
  await shop.order(101, 50);
  await shop.products.query("UPDATE products SET name = '乒乓球' WHERE id = 102");
  await server.start(options);
  await untilEqual();

  expect((await server.request("DELETE", `/jobs/${id}`)).status).toBe(200);
  expect(await shop.slots()).toEqual([]);
  expect(await server.stop()).toBe(0);
}, 120_000);
