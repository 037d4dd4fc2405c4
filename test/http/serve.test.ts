import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync, readdirSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { eventually } from "../support/eventually.ts";
import { TestServer, TICKS } from "./server.ts";

let server: TestServer;
const stored = (...path: string[]) => join(server.folder, ".livejoin/.server/jobs", ...path);

beforeAll(async () => {
  server = new TestServer().write("ticks", `return ${TICKS}.to(print());`).write("stuck", "for (;;);");
  writeFileSync(join(server.folder, "jobs/shared.ts"), "export const shared = 1;");
  writeFileSync(join(server.folder, "outside.ts"), "defineJob();");
  symlinkSync("../outside.ts", join(server.folder, "jobs/link.ts"));
  symlinkSync("ticks.ts", join(server.folder, "jobs/alias.ts"));
  await server.start();
}, 60_000);
afterAll(() => server[Symbol.asyncDispose](), 60_000);

test("it listens on loopback, and prints a link with the token that it made", () => {
  expect(server.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect(server.log).toContain(`Listening on ${server.url}\nPage: ${server.url}/#token=${server.token}\n`);
});

test("data needs the token, and liveness, the page and the description do not", async () => {
  const { token } = server;
  for (const Authorization of ["", "Bearer", token, `Basic ${token}`, `Bearer ${token}x`, "Bearer !?"]) {
    const { status, headers } = await server.request("GET", "/jobs", undefined, { Authorization });
    expect([status, headers.get("WWW-Authenticate")]).toEqual([401, "Bearer"]);
  }
  for (const path of ["/health", "/", "/openapi.json"]) {
    expect((await server.request("GET", path, undefined, {})).status).toBe(200);
  }
});

test("a job is submitted, watched, stopped, resumed and deleted", async () => {
  expect(await server.submit("ticks")).toBe("ticks");
  using tail = await server.tail("ticks");
  await eventually(() => expect(tail.changes.length).toBeGreaterThan(2));
  await server.until("ticks", { status: "running", job: "ticks.ts", lastError: null });
  expect((await server.request("GET", "/jobs")).body).toMatchObject([{ id: "ticks" }]);
  expect((await server.request("GET", "/metrics")).body).toContain('"ticks"');
  expect((await server.request("POST", "/jobs/ticks/start")).status).toBe(409);
  expect(server.log).toContain('ticks: {"tick":1}\n');

  const { body: stopped } = await server.request("POST", "/jobs/ticks/stop");
  expect(stopped.status).toBe("stopped");
  expect(server.processes()).toEqual({});
  expect((await server.request("POST", "/jobs/ticks/stop")).body).toEqual(stopped);

  const seen = tail.changes.length;
  expect((await server.request("POST", "/jobs/ticks/start", { parallelism: 2, memory: "64MB" })).status).toBe(
    200,
  );
  await eventually(() => expect(tail.changes.length).toBeGreaterThan(seen + 10));
  expect(await server.request("DELETE", "/jobs/ticks")).toMatchObject({
    status: 200,
    body: { status: "deleted" },
  });
  await tail.ended;

  const printed = [...server.log.matchAll(/^ticks: {"tick":(\d+)}$/gm)].map(([, tick]) => Number(tick));
  expect(printed).toEqual(printed.map((_, index) => index + 1));
  expect(tail.changes[0]).toEqual({ op: "c", before: null, after: { tick: 1 } });
  expect((await server.request("GET", "/jobs/ticks")).status).toBe(404);
  expect(existsSync(stored("ticks"))).toBe(false);
});

test.each([
  ["{", "must be a JSON object"],
  ["[]", "must be a JSON object"],
  ["null", "must be a JSON object"],
  ["", "job is missing"],
  [{ job: "ticks", parms: {} }, 'there is no option "parms"'],
  [{ job: "ticks", memory: "lots" }, "memory must be a size"],
  [{ job: "ticks", params: ["a"] }, "params must be an object"],
  ...[null, {}, 2 ** 53].map((N) => [
    { job: "ticks", params: { N } },
    "params.N must be a string, a boolean",
  ]),
  ...[0, 1.5, 65, "2"].map((parallelism) => [{ job: "ticks", parallelism }, "a whole number from 1 to 64"]),
  ...["..", "../x", "a/b", ".x", "", "a\n", "x".repeat(65)].map((id) => [{ job: "ticks", id }, "id must be"]),
  ...[
    "../outside",
    "/etc/x.ts",
    "..\\outside",
    "%2e%2e%2foutside",
    "file:outside.ts",
    "ticks.ts\0",
    "ticks.ts?x",
  ].map((job) => [{ job }, "without any path"]),
])("submitting %j is refused with 400", async (body, error) => {
  expect(await server.request("POST", "/jobs", body)).toMatchObject({
    status: 400,
    body: { error: expect.stringContaining(error) },
  });
});

test("a parameter may be a number or a boolean, and a path may end in a slash", async () => {
  const send = (method, path, body?) =>
    fetch(server.url + path, { method, body, headers: { Authorization: `bearer ${server.token}` } });
  const body = '{"job": "ticks", "id": "typed", "params": {"N": 250, "ON": true}}';

  expect((await send("POST", "/jobs/", body)).status).toBe(201);
  expect((await Bun.file(stored("typed/job.json")).json()).params).toEqual({ N: "250", ON: "true" });
  expect((await send("DELETE", "/jobs/typed/")).status).toBe(200);
});

test("only files inside the folder are offered and run", async () => {
  expect((await server.request("GET", "/files")).body).toEqual(["alias.ts", "stuck.ts", "ticks.ts"]);
  for (const job of ["link", "link.ts", "outside", "none"]) {
    expect((await server.request("POST", "/jobs", { job })).status).toBe(404);
  }
});

test.each([
  "GET /jobs/none",
  "GET /jobs/none/output",
  "POST /jobs/none/stop",
  "POST /jobs/none/start",
  "DELETE /jobs/..%2F..",
  "GET /jobs/%ff",
  "PUT /jobs",
])("%s gives 404", async (request) => expect((await server.request(...request.split(" "))).status).toBe(404));

test("a body in chunks is read whole", async () => {
  const body = ReadableStream.from(['{"job":', '"none"}']).pipeThrough(new TextEncoderStream());

  expect((await server.request("POST", "/jobs", body)).body.error).toContain("has no job none");
});

test("a body past the limit gives 413, whether or not its length is declared", async () => {
  const body = JSON.stringify({ job: "ticks", params: { LONG: "x".repeat(65_536) } });
  const chunked = new Blob([body]).stream().pipeThrough(new TransformStream());

  for (const sent of [body, chunked]) {
    expect(await server.request("POST", "/jobs", sent)).toMatchObject({
      status: 413,
      body: { error: "A request's body may have at most 65536 bytes." },
    });
  }
});

test("requests that race each get a true answer, even for a job that is stuck", async () => {
  const together = async (...requests) =>
    (await Promise.all(requests.map((request) => server.request(...request))))
      .map(({ status }) => status)
      .sort();
  const submit = ["POST", "/jobs", { job: "stuck", id: "stuck", params: { A: "b" } }];
  const [stop, start, remove] = [
    ["POST", "/jobs/stuck/stop"],
    ["POST", "/jobs/stuck/start"],
    ["DELETE", "/jobs/stuck"],
  ];

  expect(await together(submit, submit, submit)).toEqual([201, 409, 409]);
  expect(statSync(stored("stuck/job.json")).mode & 0o777).toBe(0o600);
  expect(statSync(stored("stuck")).mode & 0o777).toBe(0o700);
  expect(await together(stop, stop)).toEqual([200, 200]);
  expect(await together(start, start)).toEqual([200, 409]);
  expect(await server.submit("stuck.ts")).toBe("stuck-2");
  expect(await together(remove, remove, ["DELETE", "/jobs/stuck-2"])).toEqual([200, 200, 404]);

  expect(server.processes()).toEqual({});
  expect(readdirSync(stored())).toEqual([]);
});

test("a second server is refused the first one's state and port", async () => {
  await using second = new TestServer();
  const start = (...flags) => second.start({ command: ["serve", ...flags] });

  await expect(start("--port", "0", "--state", stored(".."))).rejects.toThrow(
    "Status 1: Another server is running",
  );
  await expect(start("--port", new URL(server.url).port)).rejects.toThrow(
    "Status 2: Cannot listen on 127.0.0.1",
  );
});

test("with --log-format json, each diagnostic is an object with its level and its job's id", async () => {
  await using logging = new TestServer().write(
    "noisy",
    `console.error("own"); throw new Error("one\\ntwo");`,
  );
  await logging.start({ command: ["serve", "--port", "0", "--log-format", "json"] });
  await logging.until(await logging.submit("noisy", { id: "first" }), { status: "failed" });
  await logging.stop();

  const time = expect.stringMatching(/^\d{4}-.*Z$/);
  expect(logging.log.match(/^{.*/gm).map((line) => JSON.parse(line))).toEqual([
    { time, level: "warn", job: "first", message: "own" },
    { time, level: "error", job: "first", message: expect.stringContaining("one\ntwo") },
  ]);
});
