import { expect, test } from "bun:test";
import { replay, sorted, writeJob } from "../../support/job.ts";
import { fixture } from "./fixture.ts";
import { hasGtids } from "./servers.ts";
import { BANK, busy, transfer } from "./writers.ts";

const UNTIL_CAUGHT_UP = ["--until-caught-up"];

test.each([1, 3])(
  "with %d partitions a job's tables equal SELECT through busy writers, a schema change and a kill",
  async (parallelism) => {
    await using site = await fixture(BANK);
    const file = writeJob(`const bank = mysql(param("URL"));
      return ["t", "receipts"].map((name) => bank.table(name).to(jsonLines(name + ".jsonl").sink()));`);
    const options = { params: { URL: site.database.url }, parallelism };
    const written = async (name) =>
      replay(Bun.JSONL.parse(await Bun.file(`${file.folder}/${name}.jsonl`).text()));

    {
      await using _writers = await busy(site, 3, transfer);
      const first = file.start(options);
      await first.until(async () => expect(await written("receipts")).not.toEqual([]));

      await site.execute("ALTER TABLE receipts ADD note INT DEFAULT 4");
      await first.until(async () => expect((await written("receipts"))[0].note).toBe(4));
      expect(first.stderr).toMatch(/receipts: ALTER at .* Taking a new snapshot/);
      await first.kill();
    }
    const second = await file.run({ ...options, flags: UNTIL_CAUGHT_UP });

    expect(second.status).toBe(0);
    expect(second.stderr).not.toContain("new snapshot");
    expect(await written("t")).toEqual(sorted(await site.database.query("SELECT * FROM t")));
    expect(await written("receipts")).toEqual(sorted(await site.database.query("SELECT * FROM receipts")));
  },
);

test("a job reconnects by itself, and sees each event once, in Debezium's form", async () => {
  await using site = await fixture();
  const url = await site.user("REPLICATION SLAVE, REPLICATION CLIENT ON *.*", "SELECT ON t");
  const file = writeJob(`return mysql(param("URL")).table("t").envelopes().to(print());`);
  const job = file.start({ params: { URL: url }, env: { TZ: "Asia/Shanghai" } });
  await job.until(() => expect(job.lines()).toHaveLength(2));

  const sql =
    "SELECT id AS id FROM information_schema.processlist WHERE user = ? AND command = 'Binlog Dump'";
  const [dump] = await site.database.query(sql, [new URL(url).username]);
  await site.execute(`KILL ${dump.id}`);
  const { file: logFile, offset } = await site.logEnd();
  await site.execute("UPDATE t SET v = 11 WHERE id = 1");
  await job.until(() => expect(job.lines()).toHaveLength(3));

  const time = expect.any(Number);
  const gtid = hasGtids ? expect.stringMatching(/\d$/) : null;
  const source = { connector: "mysql", db: site.database.name, table: "t" };
  expect(await job.stop()).toBe(0);
  expect(job.json()).toMatchObject([
    { op: "r", before: null, source: { ...source, snapshot: "true", file: logFile }, transaction: null },
    { op: "r", source },
    {
      op: "u",
      before: { id: 1, v: 10 },
      after: { id: 1, v: 11 },
      source: { ...source, file: logFile, pos: offset, snapshot: "false", ts_ms: time, server_id: 1, gtid },
      ts_ms: time,
      transaction: { id: expect.any(String), total_order: 1, data_collection_order: 1 },
    },
  ]);
});

test("a job that reads events stops at a change that the log does not show", async () => {
  await using site = await fixture();
  const file = writeJob(`return mysql(param("URL")).table("t").changes().to(print());`);
  const options = { params: { URL: site.database.url }, flags: UNTIL_CAUGHT_UP };
  await file.run(options);

  await site.execute("DELETE FROM t WHERE id = 1", "ALTER TABLE t DROP v, ADD v INT");
  const job = await file.run(options);

  expect(job.status).toBe(1);
  expect(job.stderr).toMatch(/t: ALTER at .*onGap/s);
});

test("a job follows shards as they appear and vanish, with only its columns", async () => {
  await using site = await fixture(`CREATE TABLE s_1 (id INT PRIMARY KEY, v INT, secret INT);
    INSERT INTO s_1 VALUES (1, 10, 0)`);
  const file = writeJob(`return mysql(param("URL")).table(/^s_\\d$/, { columns: ["v"] }).to(print());`);
  const job = file.start({ params: { URL: site.database.url } });
  await job.until(() => expect(job.rows()).toEqual([{ v: 10 }]));

  await site.execute("CREATE TABLE s_2 LIKE s_1", "INSERT INTO s_2 VALUES (1, 20, 0)");
  await job.until(() => expect(job.rows()).toEqual([{ v: 10 }, { v: 20 }]));

  await site.execute("DROP TABLE s_1");
  await job.until(() => expect(job.rows()).toEqual([{ v: 20 }]));
});

test('a job that reads from "latest" sees only changes, also to rows that it never read', async () => {
  await using site = await fixture();
  const file = writeJob(`return mysql(param("URL")).table("t", { from: "latest" }).changes().to(print());`);
  const options = { params: { URL: site.database.url }, flags: UNTIL_CAUGHT_UP };
  expect((await file.run(options)).json()).toEqual([]);

  await site.execute("UPDATE t SET v = 11 WHERE id = 1", "DELETE FROM t WHERE id = 2");

  expect((await file.run(options)).json()).toMatchObject([
    { op: "u", id: 1, v: 11 },
    { op: "d", id: 2, v: 20 },
  ]);
});

test("the value options apply by snapshot and by log", async () => {
  const insert = (id) => `INSERT INTO t VALUES (${id}, 1.50, '1970-01-01 00:00:01.5', '{"a": [1]}')`;
  await using site = await fixture(
    `CREATE TABLE t (id BIGINT PRIMARY KEY, d DECIMAL(4,2), t DATETIME(1), j JSON); ${insert(1)}`,
  );
  const file =
    writeJob(`const options = { decimals: "number", bigints: "number", timestamps: "millis", json: "parsed" };
    return mysql(param("URL"), options).table("t").map((row) => ({ ...row, id: row.id + 0.5 })).to(print());`);
  const job = file.start({ params: { URL: site.database.url } });
  await job.until(() => expect(job.rows()).toHaveLength(1));

  await site.execute(insert(2));

  await job.until(() =>
    expect(job.rows()).toEqual([1.5, 2.5].map((id) => ({ id, d: 1.5, t: 1500, j: { a: [1] } }))),
  );
});

test.each(["snapshot", "latest"])(
  "a job that reads events from %p loses none to added columns",
  async (from) => {
    await using site = await fixture();
    const file = writeJob(
      `return mysql(param("URL")).table("t", { from: "${from}" }).changes().to(print());`,
    );
    const options = { params: { URL: site.database.url }, flags: UNTIL_CAUGHT_UP };
    await file.run(options);

    await site.execute(
      "INSERT INTO t VALUES (3, 30)",
      "ALTER TABLE t ADD a INT FIRST; ALTER TABLE t ADD b INT",
      "UPDATE t SET a = 1 WHERE id = 3; UPDATE t SET a = 2 WHERE id = 3; DELETE FROM t WHERE id = 1",
    );
    const job = await file.run(options);

    expect(job.json()).toMatchObject([
      { op: "c", id: 3 },
      { op: "u", id: 3, a: 1, b: null },
      { op: "u", id: 3, a: 2 },
      { op: "d", id: 1 },
    ]);
  },
);

test("a job that reads events stops at rows between two changes of columns, which no definition can read", async () => {
  await using site = await fixture();
  const file = writeJob(`return mysql(param("URL")).table("t").changes().to(print());`);
  const options = { params: { URL: site.database.url }, flags: UNTIL_CAUGHT_UP };
  await file.run(options);

  await site.execute(
    "ALTER TABLE t ADD a INT",
    "INSERT INTO t VALUES (3, 4, 5)",
    "ALTER TABLE t MODIFY v INT AFTER a",
  );
  const job = await file.run(options);

  expect([job.status, job.stdout]).toEqual([1, ""]);
  expect(job.stderr).toContain("onGap");
});

test("a job that reads events loses none to an index, a comment or a rebuild before an added column", async () => {
  await using site = await fixture();
  const file = writeJob(`return mysql(param("URL")).table("t").changes().to(print());`);
  const options = { params: { URL: site.database.url }, flags: UNTIL_CAUGHT_UP };
  await file.run(options);

  await site.execute(
    "CREATE INDEX i ON t (v); DROP INDEX i ON t; ALTER TABLE t COMMENT 'c'; OPTIMIZE TABLE t",
    "INSERT INTO t VALUES (3, 30); ALTER TABLE t ADD a INT; INSERT INTO t VALUES (4, 40, 4)",
  );
  const job = await file.run(options);

  expect(job.status).toBe(0);
  expect(job.json()).toMatchObject([
    { op: "c", id: 3 },
    { op: "c", id: 4, a: 4 },
  ]);
});

test.each([
  ["changes()", 1],
  ["map((row) => row)", 0],
])("a shard that came and went unread is a gap: with %s the job exits with %d", async (step, status) => {
  await using site = await fixture("CREATE TABLE s_1 (id INT PRIMARY KEY)");
  const file = writeJob(`return mysql(param("URL")).table(/^s_\\d$/).${step}.to(print());`);
  const options = { params: { URL: site.database.url }, flags: UNTIL_CAUGHT_UP };
  await file.run(options);

  await site.execute(
    "DROP TABLE IF EXISTS s_3; CREATE TABLE s_2 LIKE s_1; INSERT INTO s_2 VALUES (2); DROP TABLE s_2",
  );
  const job = await file.run(options);

  expect([job.status, job.stdout]).toEqual([status, ""]);
  expect(job.stderr).toContain("s_2: this table came and went");
  expect(job.stderr).not.toContain("s_3");
});

test.each(["snapshot", "latest"])(
  "a job that reads events from %p follows new shards from their CREATE",
  async (from) => {
    await using site = await fixture("CREATE TABLE s_1 (id INT PRIMARY KEY)");
    const file = writeJob(
      `return mysql(param("URL")).table(/^s_\\d$/, { from: "${from}" }).changes().to(print());`,
    );
    const params = { URL: site.database.url };
    const addShard = (id) =>
      site.execute(
        `CREATE TABLE s_${id} LIKE s_1; INSERT INTO s_${id} VALUES (${id}), (0); DELETE FROM s_${id} WHERE id = 0`,
      );
    const eventsOf = (id) => [
      { op: "c", id },
      { op: "c", id: 0 },
      { op: "d", id: 0 },
    ];
    await file.run({ params, flags: UNTIL_CAUGHT_UP });

    await addShard(2);
    const job = file.start({ params });
    await job.until(() => expect(job.json()).toMatchObject(eventsOf(2)));
    await addShard(3);
    await job.until(() => expect(job.json()).toMatchObject([2, 3].flatMap(eventsOf)));

    await site.execute(
      "CREATE TABLE other LIKE s_1; INSERT INTO other VALUES (4); RENAME TABLE other TO s_4",
    );
    await job.until(() => expect(job.stderr).toMatch(/s_4: .*onGap/s));
    expect(job.json()).toHaveLength(6);
  },
);
