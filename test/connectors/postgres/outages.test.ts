import { afterAll, beforeAll, expect, test } from "bun:test";
import { PassThrough } from "node:stream";
import { MessageQueue } from "../../../runtime/connectors/postgres/message-queue.ts";
import { startPostgres } from "../../../scripts/servers/postgres.ts";
import type { Server } from "../../../scripts/servers/server.ts";
import { eventually } from "../../support/eventually.ts";
import { fixture, TABLE } from "./fixture.ts";

let server: Server;

beforeAll(async () => {
  server = await startPostgres({
    settings: { fsync: false, max_replication_slots: 2, max_slot_wal_keep_size: "1MB" },
  });
});
afterAll(() => server.remove());

const failureOfCheck = (site) =>
  site
    .reader()
    .check(undefined)
    .catch((error) => error);

test.each([
  ["shuts down", false],
  ["crashes", true],
])("a server that %s is a transient failure, and the reader resumes with no snapshot", async (_, crash) => {
  await using site = await fixture(TABLE, { server });
  const first = await site.start();
  await site.query("INSERT INTO t VALUES (3, 'c')");

  await server.stop({ crash });
  const [lost, unreachable] = [await first.outcome, await failureOfCheck(site)];
  await server.start();
  const run = await site.start({ saved: first.saved });

  expect(lost).toMatchObject({ kind: "transient" });
  expect(unreachable).toMatchObject({
    kind: "transient",
    message: expect.stringContaining("cannot be reached"),
  });
  expect([run.rows().length, run.repairs]).toEqual([3, []]);
});

test("a snapshot whose connection is cut fails, and is never taken for complete", async () => {
  await using site = await fixture(
    `${TABLE} INSERT INTO t SELECT generate_series(3, 40), repeat('x', 1000000)`,
    { server },
  );
  const run = site.launch();
  const { promise, resolve } = Promise.withResolvers();
  run.pause = promise;

  await run.until(async () =>
    expect(
      await site.query(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE 'COPY%' AND wait_event = 'ClientWrite'",
      ),
    ).toHaveLength(1),
  );
  resolve();

  expect(await run.outcome).toMatchObject({ kind: "transient" });
  expect(run.saved.started).toBe(false);
});

test("a slot that the server invalidated is made again, and what it missed is repaired", async () => {
  await using site = await fixture(TABLE, { server });
  const saved = await (await site.start()).stop();
  await site.query("DELETE FROM t WHERE id = 1");
  await eventually(async () => {
    await site.query(
      "CREATE TEMPORARY TABLE filler (); DROP TABLE filler; SELECT pg_switch_wal(); CHECKPOINT",
    );
    expect(await site.slots()).toMatchObject([{ wal_status: "lost" }]);
  });

  const run = await site.start({ saved });

  expect(run.rows()).toEqual([{ id: 2, v: "b" }]);
  expect(run.repairs).toEqual(["t: the server invalidated the replication slot"]);
});

test("a server with no free slot, or the wrong wal_level, is refused with the setting to change", async () => {
  await using site = await fixture(TABLE, { server });
  await site.query("SELECT pg_create_physical_replication_slot('taken_' || n) FROM generate_series(1, 2) n");
  const full = await site.launch().outcome;

  await site.query("ALTER SYSTEM SET wal_level = replica");
  await server.stop();
  await server.start();

  expect(full).toMatchObject({
    kind: "settings",
    message: expect.stringContaining("max_replication_slots = 12"),
  });
  expect(await failureOfCheck(site)).toMatchObject({
    kind: "settings",
    message: `wal_level is "replica" on 127.0.0.1:${server.port}. Run ALTER SYSTEM SET wal_level = logical, then restart PostgreSQL.\n${full.message}`,
  });
  expect(await site.publications()).toEqual([]);
});

test("a connection that goes silent counts as lost", async () => {
  const connection = {
    settings: { server: "db:5432", readTimeoutMs: 10 },
    signal: new AbortController().signal,
    isWorking: async () => false,
  };
  const queue = new MessageQueue(new PassThrough(), connection);

  const failure = await queue.take().catch((error) => error);

  expect(failure).toMatchObject({ kind: "transient", message: expect.stringContaining("has sent nothing") });
});
