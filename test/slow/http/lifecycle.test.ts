import { expect, test } from "bun:test";
import { readFileSync, renameSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { TestServer, TICKS } from "../../http/server.ts";
import { eventually } from "../../support/eventually.ts";
import { openShop } from "../../support/shop.ts";

test("running jobs resume with their server, exactly once, and stopped and failed ones stay so", async () => {
  await using server = await new TestServer()
    .write("ticks", `return ${TICKS}.to(jsonLines(param("OUT")).sink());`)
    .write("ends", "return values([1]).to(print());")
    .start();
  const ticks = () =>
    readFileSync(join(server.folder, "running.jsonl"), "utf8")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line).tick);

  await server.submit("ticks", { id: "running", params: { OUT: "running.jsonl" } });
  await server.submit("ticks", { id: "stopped", params: { OUT: "stopped.jsonl" } });
  await server.request("POST", "/jobs/stopped/stop");
  const { lastError } = await server.until(await server.submit("ticks", { id: "failed" }), {
    status: "failed",
  });
  await server.until(await server.submit("ends"), { status: "stopped" });
  await eventually(() => expect(ticks().length).toBeGreaterThan(0));

  for (const [signal, status] of [
    ["SIGTERM", 0],
    ["SIGKILL", "SIGKILL"],
  ]) {
    expect(await server.stop(signal)).toBe(status);
    const before = ticks().length;
    await server.start();

    await eventually(() => expect(ticks().length).toBeGreaterThan(before + 5));
    await server.until("running", { status: "running", lastError: null });
    expect((await server.request("GET", "/jobs")).body).toMatchObject([
      { id: "ends", status: "stopped" },
      { id: "failed", status: "failed", lastError },
      { id: "running" },
      { id: "stopped", status: "stopped" },
    ]);
    expect(Object.keys(server.processes())).toEqual(["running"]);
  }

  await server.request("POST", "/jobs/failed/start", { params: { OUT: "mended.jsonl" } });
  await server.until("failed", { status: "running", lastError: null });
  await server.stop();
  expect(ticks()).toEqual(ticks().map((_, index) => index + 1));
}, 120_000);

test("changed code is refused its old state until it is started with rebuild", async () => {
  await using server = await new TestServer().write("job", "return values([1]).to(print());").start();
  await server.until(await server.submit("job"), { status: "stopped" });
  server.write("job", "return values([1]).map((one) => one + 1).to(print());");

  await server.request("POST", "/jobs/job/start");
  await server.until("job", { status: "failed", lastError: expect.stringContaining("made by other code") });
  expect((await server.request("POST", "/jobs/job/start", { rebuild: true, keepState: true })).status).toBe(
    400,
  );
  await server.request("POST", "/jobs/job/start", { rebuild: true });
  await eventually(() => expect(server.log).toContain("job: 2\n"));
});

test("deleting a job removes its slot and publication, or says that it cannot", async () => {
  await using shop = await openShop();
  await using server = await new TestServer()
    .write("orders", `return postgres(param("ORDERS_URL")).table("orders").to(print());`)
    .write("ends", "return values([1]).to(print());")
    .start();
  const kept = async () => [
    (await shop.slots()).length,
    (await shop.orders.query("SELECT * FROM pg_publication")).length > 0,
  ];
  const move = (from, to) => renameSync(join(server.folder, "jobs", from), join(server.folder, "jobs", to));

  await server.until(await server.submit("orders", { params: { ORDERS_URL: shop.orders.url } }), {
    status: "running",
  });
  expect(await kept()).toEqual([1, true]);

  move("orders.ts", "away.ts");
  expect(await server.request("DELETE", "/jobs/orders")).toMatchObject({
    status: 409,
    body: { error: expect.stringMatching(/could not be removed.*no job orders\.ts/) },
  });
  await server.until("orders", { status: "stopped" });
  expect(await kept()).toEqual([1, true]);

  move("away.ts", "orders.ts");
  expect((await server.request("DELETE", "/jobs/orders")).status).toBe(200);
  expect(await kept()).toEqual([0, false]);

  await server.until(await server.submit("ends"), { status: "stopped" });
  server.write("ends", `throw new Error("broken since");`);
  expect((await server.request("DELETE", "/jobs/ends?force=yes")).status).toBe(400);
  expect((await server.request("DELETE", "/jobs/ends?force=true")).body.notes).toEqual([
    expect.stringContaining("broken since"),
  ]);
  expect((await server.request("GET", "/jobs")).body).toEqual([]);
}, 120_000);

test("a reader that reads nothing holds up neither the job, nor another reader, nor the server's exit", async () => {
  await using server = await new TestServer()
    .write(
      "wide",
      `const rows = customSource("wide", function* () {
         for (let id = 0; ; id++) yield { row: { id, text: "x".repeat(2000) } };
       });
       return rows.to(customSink("nowhere", { write() {} }));`,
    )
    .start();
  await server.submit("wide");

  const { port, hostname } = new URL(server.url);
  const stalled = connect(Number(port), hostname)
    .pause()
    .on("error", () => undefined);
  stalled.write(
    `GET /jobs/wide/output HTTP/1.1\r\nHost: ${hostname}\r\nAuthorization: Bearer ${server.token}\r\n\r\n`,
  );

  using tail = await server.tail("wide");
  await eventually(() => expect(tail.changes.length).toBeGreaterThan(300));
  expect(await server.stop()).toBe(0);
  stalled.destroy();
});

test("--http serves one job until it is stopped", async () => {
  await using server = await new TestServer()
    .write(
      "ticks",
      `return ${TICKS}.map((row) => ({ ...row, secret: param("SECRET") })).to(jsonLines("out.jsonl").sink());`,
    )
    .start({ command: ["run", "jobs/ticks.ts", "--http", "0", "--param", "SECRET=not-to-be-shown"] });

  using tail = await server.tail("ticks");
  await eventually(() => expect(tail.changes[0]?.after.secret).toBe("***"));
  await server.until("ticks", { status: "running", job: "ticks.ts" });
  expect((await server.request("GET", "/metrics")).body).toContain('"ticks"');
  expect((await server.request("GET", "/jobs", undefined, {})).status).toBe(401);
  expect((await server.request("POST", "/jobs", { job: "ticks" })).status).toBe(404);

  expect((await server.request("POST", "/jobs/ticks/stop")).body.status).toBe("stopped");
  await tail.ended;
  expect(await server.exited).toBe(0);
});
