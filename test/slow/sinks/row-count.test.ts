import { describe, expect, test } from "bun:test";
import { isMySql } from "../../connectors/mysql/servers.ts";
import { DIALECTS, fixture, ITEMS, succeed } from "../../connectors/sql-sink/fixture.ts";
import { create, handSink, remove } from "../../connectors/sql-sink/hand-sink.ts";
import { eventually } from "../../support/eventually.ts";

/** More rows than are counted on every connect. */
const ROWS = 10_100;
const item = (id) => ({ id, name: "a" });
const items = (count) => Array.from({ length: count }, (_, id) => create(item(id)));

/** A sink that has filled its table, of which `backup` is a copy that lacks the last row. */
async function filled(site) {
  const sink = await handSink(site);
  await sink.deliver(items(ROWS - 1));
  await site.query("CREATE TABLE backup AS SELECT * FROM target");
  await sink.deliver([create(item(-1))]);
  await sink.restart();
  return sink;
}

/** How many of the target's rows the server reads during `action`, by its own statistics. */
async function rowsRead(site, action) {
  const total = async () => {
    // A session of PostgreSQL reports its statistics as it ends.
    const sessions = "SELECT 1 FROM pg_stat_activity WHERE datname = $1 AND application_name = 'livejoin'";
    await eventually(async () =>
      expect(await site.pick(() => site.query(sessions, [site.name]), Array)()).toEqual([]),
    );
    const [row] = await site.query(
      site.pick(
        `SELECT seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes i WHERE i.relid = t.relid) AS total
          FROM pg_stat_user_tables t WHERE relname = 'target'`,
        `SELECT rows_read AS total FROM information_schema.table_statistics
          WHERE table_schema = DATABASE() AND table_name = 'target'`,
      ),
    );
    return Number(row?.total ?? 0);
  };

  await site.query(site.pick("SELECT 1", "SET GLOBAL userstat = ON"));
  const before = await total();
  await action();
  return (await total()) - before;
}

describe.each(DIALECTS)("%s", (dialect) => {
  // MySQL's statistics leave out the rows that count(*) reads.
  const testReads = test.skipIf(dialect === "mysql" && isMySql);

  testReads("a sink that connects reads a few rows of a large table, and a check reads all", async () => {
    await using site = await fixture(dialect, `CREATE TABLE target ${ITEMS}`);
    await using sink = await filled(site);

    expect(await rowsRead(site, sink.reconnect)).toBeLessThan(10);
    await sink.deliver([remove(item(-1))]);
    await sink.restart();
    expect(await rowsRead(site, sink.reconnect)).toBeLessThan(10);
    expect(await rowsRead(site, sink.inspect)).toBeGreaterThanOrEqual(ROWS - 1);
  });

  testReads(
    "a table is counted once if an earlier release wrote it, and once after it is altered",
    async () => {
      await using site = await fixture(dialect, `CREATE TABLE target ${ITEMS}`);
      await using sink = await filled(site);

      for (const change of [
        () => sink.restart({ receipt: null }),
        () => site.query("ALTER TABLE target ADD n int"),
      ]) {
        await change();
        expect(await rowsRead(site, sink.reconnect)).toBeGreaterThanOrEqual(ROWS);
        expect(await rowsRead(site, sink.reconnect)).toBeLessThan(10);
      }
    },
  );

  testReads("a job that is started again does not scan its target", async () => {
    await using site = await fixture(dialect, `CREATE TABLE target ${ITEMS}`);
    const job = site.job(`customSource("rows", async function* (signal, last = 0, caughtUp) {
      for (let id = last + 1; id <= Math.max(${ROWS}, last + 1); id++) yield { row: { id }, position: id };
      caughtUp();
      await new Promise(() => {});
    }).toTable({ key: "id" }).to(db.sink("target"))`);
    await succeed(job);

    expect(await rowsRead(site, () => succeed(job))).toBeLessThan(10);
    expect(await site.rows()).toHaveLength(ROWS + 1);
  });

  const RELOAD = "INSERT INTO target SELECT * FROM backup";
  test.each([
    ["emptied", "DELETE FROM target", /are gone/],
    ["truncated", "TRUNCATE target", /are gone/],
    ["truncated and restored", `TRUNCATE target; ${RELOAD}`, /left 10100 rows in it, and it has 10099/],
    ["emptied and restored", `DELETE FROM target; ${RELOAD}`, /left 10100 rows in it, and it has 10099/],
    ["recreated and restored", `DROP TABLE target; CREATE TABLE target ${ITEMS}; ${RELOAD}`, /it has 10099/],
  ])("a large table that was %s is refused, each time", async (_, damage, message) => {
    await using site = await fixture(dialect, `CREATE TABLE target ${ITEMS}`);
    await using sink = await filled(site);
    await site.query(damage);

    await expect(sink.reconnect()).rejects.toThrow(message);
    await expect(sink.reconnect()).rejects.toThrow(message);
  });

  test("any missing row is noticed by a check, and in a small table on connecting", async () => {
    await using site = await fixture(dialect, `CREATE TABLE target ${ITEMS}; CREATE TABLE small ${ITEMS}`);
    await using large = await filled(site);
    await using small = await handSink(site, { table: "small" });
    await small.deliver(items(5));
    await site.query("DELETE FROM target WHERE id = 2; DELETE FROM small WHERE id = 2");

    expect(String(await large.inspect())).toMatch(/left 10100 rows in it, and it has 10099/);
    await expect(small.reconnect()).rejects.toThrow(/left 5 rows in it, and it has 4/);
  });
});

test("a truncated partition of PostgreSQL is noticed", async () => {
  await using site = await fixture(
    "postgres",
    `CREATE TABLE target ${ITEMS} PARTITION BY RANGE (id); CREATE TABLE rest PARTITION OF target DEFAULT;
      CREATE TABLE part PARTITION OF target FOR VALUES FROM (100) TO (200)`,
  );
  await using sink = await filled(site);
  await site.query("TRUNCATE part");

  await expect(sink.reconnect()).rejects.toThrow(/it has 10000/);
});
