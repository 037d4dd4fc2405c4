import { expect, test } from "bun:test";
import { replay, sorted, writeJob } from "../../support/job.ts";
import { fixture, TABLE } from "./fixture.ts";
import { copyJob } from "./whole-job.ts";

const UNTIL_CAUGHT_UP = ["--until-caught-up"];

test("a job's table equals SELECT through changes, a kill and a schema change", async () => {
  await using site = await fixture();
  const file = writeJob(`return postgres(param("URL")).table("t").to(jsonLines("out.jsonl").sink());`);
  const options = { params: { URL: site.database.url }, parallelism: 2 };
  const written = async () => replay(Bun.JSONL.parse(await Bun.file(`${file.folder}/out.jsonl`).text()));
  const isRight = async () => expect(await written()).toEqual(sorted(await site.query("TABLE t")));

  const first = file.start(options);
  await first.until(isRight);
  await site.query("UPDATE t SET id = 3 WHERE id = 1; INSERT INTO t VALUES (4, 'd')");
  await first.until(isRight);
  await first.kill();

  await site.query("DELETE FROM t WHERE id = 2");
  const second = file.start(options);
  await second.until(isRight);
  expect(second.stderr).not.toContain("new snapshot");

  await site.query(
    "INSERT INTO t VALUES (5, 'e'); ALTER TABLE t ADD c int DEFAULT 4; UPDATE t SET c = 5 WHERE id = 5",
  );
  await second.until(isRight);
  await site.query("TRUNCATE t; INSERT INTO t VALUES (1, 'again', 1)");
  await second.until(isRight);

  expect(second.stderr).toContain("t: its columns or its key changed. Taking a new snapshot.");
  expect(await second.stop()).toBe(0);
  expect(second.stdout).toBe("");
});

test("envelopes carry the old row and Debezium's fields, and drop leaves nothing behind", async () => {
  await using site = await fixture();
  const file = writeJob(`return postgres(param("URL")).table("t").envelopes().to(print());`);
  const params = { URL: site.database.url };

  const snapshot = await file.run({ params, flags: UNTIL_CAUGHT_UP });
  const [{ xmin }] = await site.query("UPDATE t SET v = 'z' WHERE id = 1 RETURNING xmin::text");
  const log = await file.run({ params, flags: UNTIL_CAUGHT_UP });

  const source = { connector: "postgresql", db: site.database.name, schema: "public", table: "t" };
  expect(snapshot.json()).toMatchObject([
    {
      op: "r",
      before: null,
      transaction: null,
      source: { ...source, snapshot: "true", lsn: expect.any(Number) },
    },
    { op: "r", source },
  ]);
  expect(log.json()).toMatchObject([
    {
      op: "u",
      before: { id: 1, v: "a" },
      after: { id: 1, v: "z" },
      ts_ms: expect.any(Number),
      transaction: { id: xmin, total_order: 1, data_collection_order: 1 },
      source: {
        ...source,
        snapshot: "false",
        ts_ms: expect.any(Number),
        txId: Number(xmin),
        lsn: expect.any(Number),
      },
    },
  ]);

  expect((await file.drop({ params })).status).toBe(0);
  expect([await site.slots(), await site.publications()]).toEqual([[], []]);
});

test("a job that reads events stops at a change that the log does not show", async () => {
  await using site = await fixture();
  const file = writeJob(`return postgres(param("URL")).table("t").changes().to(print());`);
  const options = { params: { URL: site.database.url }, flags: UNTIL_CAUGHT_UP };
  await file.run(options);

  await site.query("ALTER TABLE t ALTER v TYPE text USING upper(v)");
  const job = await file.run(options);

  expect(job.stderr).toContain("a column was altered and the table rewritten");
  expect([job.status, job.stdout]).toEqual([1, ""]);
});

test("a job whose connections are cut catches up by itself, and repeats nothing", async () => {
  await using site = await fixture();
  const file = writeJob(`return postgres(param("URL")).table("t").changes().to(print());`);
  const job = file.start({ params: { URL: site.database.url } });
  await job.until(() => expect(job.lines()).toHaveLength(2));

  await site.query(`
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = 'livejoin' AND datname = current_database();
    INSERT INTO t VALUES (3, 'c')`);

  await job.until(() => expect(job.json().map(({ op, id }) => `${op}${id}`)).toContain("c3"));
  expect(await job.stop()).toBe(0);
  expect(job.lines()).toHaveLength(3);
});

test("a bad setting ends the job with one line and status 2", async () => {
  await using site = await fixture(`${TABLE} ALTER TABLE t REPLICA IDENTITY NOTHING`);
  const file = writeJob(`return postgres(param("URL")).table("t").to(print());`);

  const job = await file.run({ params: { URL: site.database.url } });

  expect(job.stderr.trim().split("\n")).toEqual([expect.stringContaining("REPLICA IDENTITY DEFAULT")]);
  expect([job.status, job.stdout]).toEqual([2, ""]);
});

test("the value options and columns hold by snapshot and by log, and inside arrays", async () => {
  const row = `12.50, 9007199254740991, '2024-03-01 08:00:00.123456+01', '{"a": [1]}', '{1.5,NULL}', 'secret'`;
  await using site = await fixture(`
    CREATE TABLE t (id int PRIMARY KEY, price numeric, big int8, at timestamptz, body jsonb, prices numeric[], other text);
    INSERT INTO t VALUES (1, ${row})`);
  const job = copyJob(
    site,
    `database.table("t", { columns: ["price", "big", "at", "body", "prices"] })
       .map((row) => ({ ...row, type: typeof row.big }))`,
    { decimals: "number", bigints: "number", timestamps: "millis", json: "parsed" },
  );
  const running = job.start();
  await running.until(() => expect(job.rows()).toHaveLength(1));

  await site.query(`INSERT INTO t VALUES (2, ${row})`);
  await running.until(() => expect(job.rows()).toHaveLength(2));
  await site.query("UPDATE t SET big = big + 2");

  const at = Date.UTC(2024, 2, 1, 7, 0, 0, 123);
  const expected = {
    price: 12.5,
    big: 2 ** 53 - 1,
    at,
    body: { a: [1] },
    prices: [1.5, null],
    type: "number",
  };
  expect([await running.exited, running.stderr]).toEqual([
    1,
    expect.stringContaining("t.big holds 9007199254740993"),
  ]);
  expect(job.rows()).toEqual([expected, expected]);
});

test("shards are one table though their keys collide, and as they come and go", async () => {
  await using site = await fixture(TABLE.replaceAll(/\bt\b/g, "shard_1"));
  const job = copyJob(site, "database.table(/^shard_\\d+$/)");
  const running = job.start();
  await running.until(() => job.expectRows("TABLE shard_1"));

  await site.query(
    "CREATE TABLE shard_2 (LIKE shard_1 INCLUDING ALL); INSERT INTO shard_2 VALUES (1, 'other')",
  );
  await running.until(() => job.expectRows("TABLE shard_1 UNION ALL TABLE shard_2"));
  await site.query("DROP TABLE shard_1; INSERT INTO shard_2 VALUES (2, 'later')");

  await running.until(() => job.expectRows("TABLE shard_2"));
});

test("a job's sources in one cluster get a slot each, even two that reach one database", async () => {
  await using first = await fixture(`${TABLE} CREATE TABLE u (id int PRIMARY KEY)`);
  await using second = await fixture();
  const file = writeJob(`return [
    postgres(param("FIRST")).table("t").to(print("first")),
    postgres(param("SECOND")).table("t").to(print("second")),
    postgres(param("ALIAS")).table("u").to(print("alias")),
  ];`);
  const { url } = first.database;
  const params = { FIRST: url, SECOND: second.database.url, ALIAS: url.replace("127.0.0.1", "localhost") };
  const job = file.start({ params, parallelism: 1 });
  await job.until(() => expect(job.lines()).toHaveLength(4));

  await first.query("INSERT INTO t VALUES (3, 'c'); INSERT INTO u VALUES (1)");
  await job.until(() =>
    expect(["first", "second", "alias"].map((name) => job.rows(name).length)).toEqual([3, 2, 1]),
  );
  expect([await job.stop(), (await first.slots()).length, (await second.slots()).length]).toEqual([0, 2, 1]);

  await file.drop({ params });
  expect([await first.slots(), await second.slots(), await first.publications()]).toEqual([[], [], []]);
});
