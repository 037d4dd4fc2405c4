/** What a repair does to a job that reads events, or that gathers rows from "latest". */
import { expect, test } from "bun:test";
import { fixture } from "./fixture.ts";
import { copyJob } from "./whole-job.ts";

const CHANGES = 'database.table("t").changes()';
const LATEST = 'database.table("t", { from: "latest" })';

const eventsOf = (job) =>
  job
    .lines()
    .filter(({ op }) => op !== "r")
    .map(({ ts_ms: _, ...event }) => event);

test("a job that reads events goes on through new and dropped columns, and gets each event as it was", async () => {
  await using site = await fixture();
  const job = copyJob(site, CHANGES);
  const running = job.start();
  await running.until(() => expect(job.lines()).toHaveLength(2));

  await site.query(`
    INSERT INTO t VALUES (3, 'c'); ALTER TABLE t ADD c int; INSERT INTO t VALUES (4, 'd', 1);
    UPDATE t SET c = 2 WHERE id = 4; DELETE FROM t WHERE id = 4`);
  await running.until(() => expect(eventsOf(job)).toHaveLength(4));
  expect(await running.stop()).toBe(0);

  await site.query("UPDATE t SET c = 3 WHERE id = 1; DELETE FROM t WHERE id = 2");
  await site.query("ALTER TABLE t DROP v, ADD d int; UPDATE t SET d = 5 WHERE id = 1");
  await site.query("ALTER TABLE t ADD e int DEFAULT 6");
  await job.catchUp();

  const events = eventsOf(job);
  expect(events.slice(0, -2)).toEqual([
    { op: "c", id: 3, v: "c" },
    { op: "c", id: 4, v: "d", c: 1 },
    { op: "u", id: 4, v: "d", c: 2 },
    { op: "d", id: 4, v: "d", c: 2 },
    { op: "u", id: 1, v: "a", c: 3 },
    { op: "d", id: 2, v: "b", c: null },
    { op: "u", id: 1, c: 3, d: 5, e: null },
  ]);
  expect(events.slice(-2).toSorted((first, second) => first.id - second.id)).toEqual([
    { op: "u", id: 1, c: 3, d: 5, e: 6 },
    { op: "u", id: 3, c: null, d: null, e: 6 },
  ]);
});

test("a rewrite that changes no value is no gap, but a change that the log cannot explain is one", async () => {
  await using site = await fixture(`
    CREATE TABLE t (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF t DEFAULT;
    INSERT INTO t VALUES (1)`);
  const job = copyJob(site, CHANGES);
  await job.catchUp();

  await site.query("INSERT INTO t VALUES (2); DELETE FROM t WHERE id = 2");
  await site.query("VACUUM FULL part");
  expect(await job.catchUp()).toContain("Taking a new snapshot");
  await site.query("TRUNCATE part; INSERT INTO t VALUES (1)");
  const stopped = await job.run();

  expect([stopped.status, stopped.stderr]).toEqual([1, expect.stringContaining('{ onGap: "repair" }')]);
  expect(eventsOf(job)).toEqual([
    { op: "c", id: 2 },
    { op: "d", id: 2 },
  ]);
});

test('a repair keeps the rows gathered from "latest", and reads all rows only when the log is lost', async () => {
  await using site = await fixture();
  const job = copyJob(site, LATEST);
  await job.catchUp();

  await site.query("INSERT INTO t VALUES (3, 'c')");
  await site.query(
    "ALTER TABLE t ADD c int DEFAULT 4; UPDATE t SET v = 'z' WHERE id = 2; INSERT INTO t VALUES (5, 'e')",
  );
  await job.catchUp();
  await job.expectRows("SELECT * FROM t WHERE id > 1");

  await site.query(
    "INSERT INTO t VALUES (6, 'f'); SELECT pg_drop_replication_slot(pubname) FROM pg_publication",
  );
  expect(await job.catchUp()).toContain("all of them are read from now on");
  await job.expectRows();
});

test('a large value that an update from "latest" leaves out is looked up, wherever its row has gone', async () => {
  await using site = await fixture(`
    CREATE TABLE t (id text PRIMARY KEY, n int, big text); ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
    INSERT INTO t SELECT id, 0, repeat(id, 3000) FROM unnest(ARRAY['it''s \\', 'moved', 'deleted', 'quiet']) id`);
  const job = copyJob(site, LATEST);
  await job.catchUp();

  await site.query("UPDATE t SET n = 1 WHERE id <> 'quiet'");
  await site.query("UPDATE t SET id = 'arrived' WHERE id = 'moved'; DELETE FROM t WHERE id = 'deleted'");

  expect(await job.catchUp()).not.toContain("snapshot");
  await job.expectRows("SELECT * FROM t WHERE n = 1");
});

test('a lost slot stops a job that reads events, until it has onGap: "repair"', async () => {
  await using site = await fixture();
  const job = copyJob(site, CHANGES);
  await job.catchUp();
  await site.query(
    "DELETE FROM t WHERE id = 1; SELECT pg_drop_replication_slot(pubname) FROM pg_publication",
  );

  const stopped = await job.run();
  job.rewrite('database.table("t", { onGap: "repair" }).changes()');
  const repaired = await job.run({ flags: ["--keep-state", "--until-caught-up"] });

  expect([stopped.status, stopped.stderr]).toEqual([
    1,
    expect.stringContaining("the replication slot is gone"),
  ]);
  expect([repaired.status, eventsOf(job)]).toEqual([0, [{ op: "d", id: 1, v: "a" }]]);
});

test("a change that does not fit the stored rows is repaired, and is a gap to a job that reads events", async () => {
  await using site = await fixture();
  await using other = await fixture();
  const [rows, events] = [copyJob(site), copyJob(other, CHANGES)];
  await Promise.all([rows.catchUp(), events.catchUp()]);

  for (const { query } of [site, other]) {
    await query(`
      ALTER TABLE t REPLICA IDENTITY FULL, DROP CONSTRAINT t_pkey; INSERT INTO t VALUES (1, 'twin');
      DELETE FROM t WHERE v = 'a'; ALTER TABLE t ADD PRIMARY KEY (id), REPLICA IDENTITY DEFAULT`);
  }

  expect(await rows.catchUp()).toContain("a change does not fit the stored rows");
  await rows.expectRows();
  const stopped = await events.run();
  expect([stopped.status, stopped.stderr]).toEqual([1, expect.stringContaining('{ onGap: "repair" }')]);
});
