import { expect, test } from "bun:test";
import { createHash } from "node:crypto";
import { parseSettings } from "../../runtime/connectors/connection/settings.ts";
import { createReader } from "../../runtime/connectors/mysql/reader.ts";
import { fixture, started } from "../connectors/mysql/fixture.ts";
import { isMySql } from "../connectors/mysql/servers.ts";
import { writeJob } from "../support/job.ts";

const LONG_MS = 400_000;
const MEGABYTE = 1024 * 1024;
const UNTIL_CAUGHT_UP = ["--until-caught-up"];

const THOUSAND = `CREATE TABLE thousand (n INT PRIMARY KEY);
  INSERT INTO thousand VALUES ${Array.from({ length: 1000 }, (_, n) => `(${n})`)};`;
/** A query for the numbers `id` from 0, so many thousands of them. */
const numbers = (
  thousands,
) => `(SELECT (a.n * 1000 + b.n) * 1000 + c.n AS id FROM thousand a, thousand b, thousand c
  WHERE a.n <= ${Math.floor((thousands - 1) / 1000)} AND b.n < ${Math.min(thousands, 1000)}) AS numbers`;

/** The source stores every row, and the job adds up one in a thousand. */
const TOTALS = `return mysql(param("URL")).table("t").filter(({ id }) => id % 1000 === 999)
  .groupBy(["v"], { rows: count(), ids: sum("id") }).to(print());`;
const sampleTotals = async (site) => {
  const rows = await site.database.query(
    "SELECT v, COUNT(*) AS n, SUM(id) AS ids FROM t WHERE id % 1000 = 999 GROUP BY v",
  );
  return rows.map(({ v, n, ids }) => ({ v, rows: Number(n), ids: Number(ids) }));
};

test(
  "a 40 MB value goes through snapshot, insert and update",
  async () => {
    const value = (letter) => `CONCAT(REPEAT('${letter}é', 13981013), 'z')`;
    await using site = await fixture(
      `CREATE TABLE t (id INT PRIMARY KEY, n INT, v LONGTEXT); INSERT INTO t VALUES (1, 0, ${value("a")})`,
    );
    const file = writeJob(`return mysql(param("URL")).table("t").changes().to(print());`);
    const options = { params: { URL: site.database.url }, flags: UNTIL_CAUGHT_UP };

    const first = await file.run(options);
    await site.execute(`INSERT INTO t VALUES (2, 0, ${value("b")})`, "UPDATE t SET n = 1 WHERE id = 1");
    const second = await file.run(options);

    const digest = (text) => createHash("sha256").update(text).digest("hex");
    const [a, b] = await site.database.query(
      "SELECT SHA2(v, 256) AS hash, LENGTH(v) AS size FROM t ORDER BY id",
    );
    expect(Number(a.size)).toBe(40 * MEGABYTE);
    expect([...first.json(), ...second.json()].map(({ op, v }) => [op, digest(v)])).toEqual([
      ["r", a.hash],
      ["c", b.hash],
      ["u", a.hash],
    ]);
  },
  LONG_MS,
);

test(
  "a transaction of five million rows arrives whole, as one change to a total",
  async () => {
    await using site = await fixture(`${THOUSAND} CREATE TABLE t (id INT PRIMARY KEY, v INT)`);
    const file = writeJob(TOTALS);
    const options = { params: { URL: site.database.url }, flags: UNTIL_CAUGHT_UP };
    await file.run(options);

    await site.execute(`INSERT INTO t SELECT id, 7 FROM ${numbers(5000)} ORDER BY id`);
    const job = await file.run(options);

    const [after] = await sampleTotals(site);
    expect(after.rows).toBe(5000);
    expect(job.json()).toEqual([{ op: "c", before: null, after }]);
    expect(job.stderr).not.toContain("new snapshot");
  },
  LONG_MS,
);

test(
  "a large snapshot logs its progress, and after a crash reads only what it had not committed",
  async () => {
    const ROWS = 1_000_000;
    await using site = await fixture(`${THOUSAND} CREATE TABLE t (id INT PRIMARY KEY, v INT, pad VARCHAR(99));
    INSERT INTO t SELECT id, 7, SHA2(id, 256) FROM ${numbers(ROWS / 1000)} ORDER BY id`);
    const file = writeJob(TOTALS);
    const options = { params: { URL: site.database.url }, flags: UNTIL_CAUGHT_UP };
    const rowsRead = async () =>
      Number((await site.database.query("SHOW GLOBAL STATUS LIKE 'Handler_read_next'"))[0].Value);

    const crashed = await file.run({
      ...options,
      env: { LIVEJOIN_FAIL_AT: "snapshot-progress-committed:3" },
    });
    expect(crashed.status).toBe("SIGKILL");
    await site.execute(`UPDATE t SET v = 8 WHERE id IN (999, ${ROWS - 1})`, "DELETE FROM t WHERE id = 1999");
    const before = await rowsRead();
    const resumed = await file.run(options);

    expect(resumed.stderr).toContain("going on with the snapshot that was interrupted");
    expect(crashed.stderr + resumed.stderr).toMatch(/t: the snapshot has read \d+ rows so far/);
    expect((await rowsRead()) - before).toBeWithin(1, ROWS - 1000);
    expect(resumed.stderr).toContain(`the snapshot is complete, with ${ROWS - 1} rows`);
    expect(resumed.rows()).toContainAllValues(await sampleTotals(site));
  },
  LONG_MS,
);

test(
  "the reader holds only a few rows of a 400 MB snapshot at a time, however slow the job",
  async () => {
    await using site = await fixture(`${THOUSAND} CREATE TABLE t (id INT PRIMARY KEY, v TEXT);
    SET sql_log_bin = 0; INSERT INTO t SELECT id, REPEAT('x', 4000) FROM ${numbers(100)} ORDER BY id`);
    const controller = new AbortController();
    const held = [];
    let count = 0;

    const capture = {
      signal: controller.signal,
      tables: () => [],
      snapshot: (_request, schema) => ({ schema, insert: () => count++ }),
      described() {},
      previousCopy: () => undefined,
      checkpoint() {},
      async ready() {
        if (count < held.length * 20_000) {
          return;
        }
        await Bun.sleep(300);
        Bun.gc(true);
        const { heapUsed, external } = process.memoryUsage();
        held.push(heapUsed + external);
      },
      publish: async () => controller.abort(),
      caughtUp() {},
      quiet() {},
      behind() {},
    };
    const requests = [{ table: "t", columns: undefined, from: "snapshot" }];
    await createReader(parseSettings("mysql", site.database.url, {}), requests, site.identity).run(
      capture,
      undefined,
    );

    expect(count).toBe(100_000);
    expect(Math.max(...held) - held[0]).toBeLessThan(32 * MEGABYTE);
  },
  LONG_MS,
);

const WIDE = `${THOUSAND} CREATE TABLE t (id INT PRIMARY KEY, v MEDIUMTEXT)`;
const megabytes = (count) =>
  `INSERT INTO t SELECT n, REPEAT('x', ${MEGABYTE}) FROM thousand WHERE n < ${count}`;
const KEYS_ONLY = { tables: [{ table: "t", columns: ["id"] }] };

test(
  "an XA transaction that is too large to hold costs a snapshot at its commit",
  async () => {
    await using job = await started(WIDE, KEYS_ONLY);

    await job.apply(
      "XA START 'large'",
      megabytes(70),
      "XA END 'large'; XA PREPARE 'large'; XA COMMIT 'large'",
    );

    expect(job.rows()).toHaveLength(70);
    expect(job.repairs).toEqual([expect.stringContaining("XA COMMIT")]);
  },
  LONG_MS,
);

test.if(isMySql)(
  "a compressed transaction that is too large to unpack costs a snapshot",
  async () => {
    await using job = await started(WIDE, KEYS_ONLY);

    await job.apply("SET binlog_transaction_compression = ON", megabytes(260));

    expect(job.rows()).toHaveLength(260);
    expect(job.repairs).toEqual([expect.stringContaining("too large to unpack")]);
  },
  LONG_MS,
);
