import { expect, test } from "bun:test";
import { replay, sorted, writeJob } from "../../support/job.ts";
import { fixture, TABLE } from "./fixture.ts";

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
    { op: "r", source },
    { op: "r", source },
  ]);
  expect(log.json()).toMatchObject([
    {
      op: "u",
      before: { id: 1, v: "a" },
      after: { id: 1, v: "z" },
      source: { ...source, txId: Number(xmin) },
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
