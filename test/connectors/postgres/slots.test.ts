import { describe, expect, test } from "bun:test";
import { namesOf } from "../../../runtime/connectors/postgres/names.ts";
import { parseLsn } from "../../../runtime/connectors/postgres/wire/lsn.ts";
import { eventually } from "../../support/eventually.ts";
import { fixture, TABLE } from "./fixture.ts";

const MANY_ROWS = "INSERT INTO t SELECT generate_series(3, 300), repeat('x', 2000)";

async function confirmed(site) {
  const [slot] = await site.slots();
  return parseLsn(slot.confirmed_flush_lsn);
}

describe.concurrent("resuming", () => {
  test("a restart reads on from the position, with no snapshot", async () => {
    await using site = await fixture();
    const saved = await (await site.start()).stop();

    await site.query("SET synchronous_commit = off; UPDATE t SET v = 'z'; RESET synchronous_commit");
    const run = await site.start({ saved });

    expect(run.rows().map(({ v }) => v)).toEqual(["z", "z"]);
    expect(run.repairs).toEqual([]);
  });

  test("commits that were stored but never acknowledged are not read again", async () => {
    await using site = await fixture();
    const first = await site.start({ acknowledge: false });
    await site.query("INSERT INTO t VALUES (3, 'c')");
    await first.untilEquals();

    const run = await site.start({ saved: await first.stop() });

    expect([run.transactions, run.repairs]).toEqual([[], []]);
  });

  test("a snapshot that was cut off is taken again", async () => {
    await using site = await fixture(TABLE + MANY_ROWS);
    const first = site.launch();
    first.onCheckpoint = () => first.controller.abort();
    await first.outcome;
    expect(Object.values(first.saved.position.loads)).toMatchObject([{ page: 0 }]);

    await site.query("DELETE FROM t WHERE id = 1");
    const run = await site.start({ saved: first.saved });

    await run.untilEquals();
    expect(await site.slots()).toHaveLength(1);
  });

  test("state from an old backup is repaired, since the slot has moved on", async () => {
    await using site = await fixture();
    const backup = await (await site.start()).stop();
    await site.query("DELETE FROM t WHERE id = 1");
    await (await site.start({ saved: backup })).stop();

    const run = await site.start({ saved: backup });

    expect(run.rows()).toEqual([{ id: 2, v: "b" }]);
    expect(run.repairs).toEqual([expect.stringContaining("slot is ahead")]);
  });

  test("a dropped slot is made again, and what it missed is repaired", async () => {
    await using site = await fixture();
    const saved = await (await site.start()).stop();
    const [{ slot_name }] = await site.slots();
    await site.query(`DELETE FROM t WHERE id = 1; SELECT pg_drop_replication_slot('${slot_name}')`);

    const run = await site.start({ saved });

    expect(run.rows()).toEqual([{ id: 2, v: "b" }]);
    expect(run.repairs).toEqual(["t: the replication slot is gone"]);
  });

  test.each([
    ["dropped", "DROP PUBLICATION named"],
    ["altered", "ALTER PUBLICATION named SET (publish = 'insert')"],
  ])("a publication that is %s under a reader is made again after a retry", async (_, statement) => {
    await using site = await fixture(TABLE, { options: { publication: "named" } });
    const first = await site.start();

    await site.query(`${statement}; DELETE FROM t WHERE id = 1`);
    expect(await first.outcome).toMatchObject({ kind: "transient" });
    const run = await site.start({ saved: first.saved });
    await site.query("DELETE FROM t WHERE id = 2");

    await run.untilEquals();
    expect(run.repairs).toEqual(["t: the publication was dropped or altered"]);
  });

  test("a position from another server is refused", async () => {
    await using site = await fixture();
    const { position } = await (await site.start()).stop();

    const failure = await site
      .reader()
      .check({ ...position, system: "42" })
      .catch((error) => error);

    expect(failure).toMatchObject({ kind: "settings", message: expect.stringContaining("--rebuild") });
  });
});

describe.concurrent("acknowledging", () => {
  test("the slot moves only as far as the runtime says, even in the last moment", async () => {
    await using site = await fixture();
    const run = await site.start({ acknowledge: false });
    const start = await confirmed(site);

    await site.query("INSERT INTO t VALUES (3, 'c')");
    await run.untilEquals();
    const { position } = run.saved;
    await site.query("INSERT INTO t VALUES (4, 'd')");
    await run.untilEquals();
    const reports = run.quietTimes.length;
    await run.until(() => expect(run.quietTimes.length).toBeGreaterThan(reports));
    expect(await confirmed(site)).toBe(start);

    run.reader.acknowledge(position);
    await run.stop();
    expect(await confirmed(site)).toBe(position.lsn);
  });

  test("a quiet table pins no WAL, and its time moves on", async () => {
    await using site = await fixture();
    const run = await site.start();

    await site.query("CREATE TABLE busy AS SELECT generate_series(1, 1000)");
    const [{ lsn, time }] = await site.query(
      "SELECT pg_current_wal_lsn()::text AS lsn, (extract(epoch FROM now()) * 1000)::float8 AS time",
    );

    await run.until(async () => expect(await confirmed(site)).toBeGreaterThanOrEqual(parseLsn(lsn)));
    await run.until(() => expect(run.quietTimes.at(-1)).toBeGreaterThan(time));
    expect(run.transactions).toEqual([]);
  });

  test.each(["pause", "publishing"])("status updates go on while the reader is held by %s", async (hold) => {
    await using site = await fixture();
    const run = await site.start();
    const { promise, resolve } = Promise.withResolvers();
    run[hold] = promise;

    await site.query(`${MANY_ROWS}; ALTER TABLE t ADD c int`);
    const replies = new Set();
    await run
      .until(async () => {
        const [{ time }] = await site.query(`
        SELECT reply_time::text AS time FROM pg_stat_replication JOIN pg_replication_slots ON active_pid = pid
        WHERE database = current_database() AND NOT temporary`);
        expect(replies.add(time).size).toBeGreaterThan(2);
      })
      .finally(resolve);

    await run.untilEquals();
  });
});

describe.concurrent("the slot and the publication", () => {
  test("they outlast a run, and drop removes both, twice if need be", async () => {
    await using site = await fixture();
    await (await site.start()).stop();
    const [{ slot_name }] = await site.slots();
    expect(await site.publications()).toEqual([slot_name]);

    await site.reader().drop();
    await site.reader().drop();

    expect([await site.slots(), await site.publications()]).toEqual([[], []]);
  });

  test("a publication of the user's is used as it is, and never dropped", async () => {
    await using site = await fixture(
      `${TABLE} CREATE TABLE other (id int PRIMARY KEY); CREATE PUBLICATION "It's, mine" FOR ALL TABLES`,
      { options: { publication: "It's, mine", slot: "chosen_slot" } },
    );
    const run = await site.start();

    await site.query("INSERT INTO other VALUES (1); INSERT INTO t VALUES (3, 'c'); TRUNCATE other");
    await run.untilEquals();
    await run.stop();
    expect(await site.slots()).toMatchObject([{ slot_name: "chosen_slot" }]);
    await site.reader().drop();

    expect([await site.slots(), await site.publications(), run.repairs]).toEqual([[], ["It's, mine"], []]);
  });

  test("a second copy is told that the slot is in use, and disturbs nothing", async () => {
    await using site = await fixture();
    const first = await site.start();

    const failure = await site.launch().outcome;
    await site.query("INSERT INTO t VALUES (3, 'c')");

    expect(failure).toMatchObject({ kind: "transient", message: expect.stringContaining("is in use") });
    await first.untilEquals();
  });

  test("a first start names the slot of a lost state folder, with SQL that removes it", async () => {
    await using site = await fixture();
    await (await site.start({ job: { name: "test", stateId: "0".repeat(32) } })).stop();
    await (await site.start({ job: { name: "another", stateId: "0".repeat(32) } })).stop();

    const run = await site.start();
    expect(run.logs).toHaveLength(1);
    await site.query(run.logs[0].slice(run.logs[0].indexOf("SELECT")));

    expect(await site.slots()).toHaveLength(2);
    expect(await site.publications()).toHaveLength(2);
  });

  test("default names are valid and distinct for any job name and database", () => {
    const long = "x".repeat(200);
    const names = ["订单", "产品", "a-b", "a_b", "A B", `${long}1`, `${long}2`].flatMap((name) =>
      ["one", "two"].map(
        (database) => namesOf({ database, options: {} }, { name, stateId: "f".repeat(32) }).slot,
      ),
    );

    expect(new Set(names).size).toBe(14);
    expect(names.filter((name) => !/^[a-z0-9_]{1,63}$/.test(name))).toEqual([]);
  });
});

test("stopping while the snapshot waits for an open transaction leaves no slot or connection", async () => {
  await using site = await fixture();
  const session = await site.database.session();
  await session.query("BEGIN; INSERT INTO t VALUES (3, 'c')");
  const ours = () =>
    site.query(
      "SELECT wait_event FROM pg_stat_activity WHERE application_name = 'livejoin' AND datname = current_database()",
    );

  const run = site.launch();
  await run.until(async () => expect(await ours()).toContainEqual({ wait_event: "transactionid" }));
  await run.stop();

  expect(await run.outcome).toBeUndefined();
  await eventually(async () => expect([await site.slots(), await ours()]).toEqual([[], []]));
  await session.close();
});
