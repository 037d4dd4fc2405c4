import { describe, expect, test } from "bun:test";
import { fixture } from "./fixture.ts";

/** One row a page, so three chunks. `big` is left out of the log when an update does not change it. */
const tableWith = (key, rest = "") => `
  CREATE TABLE t (id int ${key}, n int, big text, filler text) ${rest};
  ALTER TABLE t ALTER big SET STORAGE EXTERNAL, ALTER filler SET STORAGE PLAIN, REPLICA IDENTITY ${key ? "DEFAULT" : "FULL"};`;
const FILL = `
  INSERT INTO t SELECT id, 0, repeat('b', CASE WHEN id % 100 = 0 THEN 9000 ELSE 1 END), repeat('x', 4100)
  FROM generate_series(1, 1200) id;`;
const TABLE = tableWith("PRIMARY KEY") + FILL;
const READ = { table: "t", columns: ["n", "big"] };
const SELECT = "SELECT id, n, big FROM t";

/** Runs a reader until it has finished one more chunk, and gives what was saved then. */
async function readOneChunk(site, saved = undefined) {
  const pageOf = (state) => Object.values(state?.position?.loads ?? {}).at(-1)?.page ?? 0;
  const run = site.launch({ saved });
  let cut = null;

  run.onCheckpoint = (state) => {
    if (cut === null && pageOf(state) > pageOf(saved)) {
      cut = state;
      run.controller.abort();
    }
  };
  expect(await run.outcome).toBeUndefined();
  return cut;
}

describe.concurrent("a snapshot that was cut off", () => {
  test("goes on without reading finished chunks or tables again", async () => {
    await using site = await fixture(
      `${TABLE} CREATE TABLE small AS SELECT 1 AS id; ALTER TABLE small REPLICA IDENTITY FULL`,
      {
        tables: ["small", READ],
      },
    );
    const saved = await readOneChunk(site);
    const { rows } = saved.tables[1].table;
    expect(rows).toHaveLength(512);
    // If the row were read again, this would be overwritten.
    rows[0] = [1, -1, "b"];

    await site.query("INSERT INTO small VALUES (1)");
    const run = await site.start({ saved });

    await run.untilEquals("TABLE small", 0);
    await run.untilEquals("SELECT id, CASE id WHEN 1 THEN -1 ELSE n END AS n, big FROM t", 1);
    expect([run.snapshots, run.logs]).toEqual([[], ["t: the snapshot goes on from where it was cut off."]]);
    expect(run.saved.position.loads).toBeUndefined();
  });

  test("is right at its first publication, though rows moved between chunks at each of two cuts", async () => {
    await using site = await fixture(TABLE, { tables: [READ] });
    const churn = async (turn) => {
      await site.query(`DELETE FROM t WHERE id % 20 = ${turn + 4}`);
      await site.query("VACUUM t");
      await site.query(`
        UPDATE t SET n = n + 1 WHERE id % 20 = ${turn + 8} OR id = 100;
        UPDATE t SET id = -id WHERE id % 20 = ${turn + 12};
        INSERT INTO t VALUES (${turn + 4}, 7, 'again', 'x')`);
    };

    const first = await readOneChunk(site);
    await churn(1);
    const second = await readOneChunk(site, first);
    await churn(2);
    const run = site.launch({ saved: second });
    const published = [];
    run.onCheckpoint = ({ started }) => started && published.push(run.rows());
    await run.untilCaughtUp();

    await run.untilEquals(SELECT);
    expect(published[0]).toEqual(run.rows());
    expect(run.snapshots).toEqual([]);
  });

  test("goes on in every partition", async () => {
    await using site = await fixture(
      `${tableWith("PRIMARY KEY", "PARTITION BY RANGE (id)")}
       CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (600); CREATE TABLE high PARTITION OF t DEFAULT; ${FILL}`,
      { tables: [READ] },
    );

    const run = await site.start({ saved: await readOneChunk(site) });

    await run.untilEquals(SELECT);
    expect(run.snapshots).toEqual([]);
  });

  test.each([
    ["the table was rewritten", TABLE, "CLUSTER t USING t_pkey"],
    ["a row with a large value changed its key", TABLE, "UPDATE t SET id = 0 WHERE id = 1100"],
    ["the slot was dropped", TABLE, "SELECT pg_drop_replication_slot(pubname) FROM pg_publication"],
    ["the table has no key", tableWith("") + FILL, "DELETE FROM t WHERE id IN (1, 1199)"],
  ])("starts again if %s", async (_, table, change) => {
    await using site = await fixture(table, { tables: [READ] });
    const saved = await readOneChunk(site);

    await site.query(change);
    const run = await site.start({ saved });

    const byId = run.rows().toSorted((first, second) => first.id - second.id);
    expect(byId.map(({ id, n, big }) => ({ id, n, big }))).toEqual(await site.query(`${SELECT} ORDER BY id`));
    expect([run.snapshots, run.repairs]).toEqual([["t"], []]);
  });
});
