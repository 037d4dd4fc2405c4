import { describe, expect, test } from "bun:test";
import { fixture, refusal, started } from "./fixture.ts";
import { isMySql } from "./servers.ts";

const period = (type) =>
  `since ${type} AS ROW START, until ${type} AS ROW END, PERIOD FOR SYSTEM_TIME (since, until)`;
const CHANGES = [
  "INSERT INTO t (id, v) VALUES (4, 40), (5, 50)",
  "UPDATE t SET v = 21 WHERE id = 2",
  "UPDATE t SET id = 6 WHERE id = 5",
  "DELETE FROM t WHERE id = 3",
  "INSERT INTO t (id, v) VALUES (3, 31)",
  "REPLACE INTO t (id, v) VALUES (4, 41)",
  "DELETE HISTORY FROM t",
];

describe.skipIf(isMySql)("a system-versioned table shows only its current rows", () => {
  test.each([
    ["with hidden times", "id INT PRIMARY KEY, v INT", undefined],
    ["with declared times", `id INT PRIMARY KEY, ${period("TIMESTAMP(6)")}, v INT`, undefined],
    ["with declared times that are not read", `id INT PRIMARY KEY, ${period("TIMESTAMP(6)")}, v INT`, ["v"]],
    ["with the hidden column of an index", "id INT PRIMARY KEY, v INT, note TEXT, UNIQUE (note)", undefined],
    ["without a key", "id INT, v INT", undefined],
  ])("%s", async (_, definition, columns) => {
    await using job = await started(
      `CREATE TABLE t (${definition}) WITH SYSTEM VERSIONING;
      INSERT INTO t (id, v) VALUES (1, 10), (2, 20), (3, 30); UPDATE t SET v = 11 WHERE id = 1;
      SET system_versioning_alter_history = KEEP; ALTER TABLE t ADD later INT`,
      { tables: [{ table: "t", columns }] },
    );

    await job.apply(...CHANGES);

    const rows = job.rows().sort((first, second) => first.id - second.id || first.v - second.v);
    expect(rows).toMatchObject(await job.database.query("SELECT id, v FROM t ORDER BY id, v"));
    expect(job.repairs).toEqual([]);
  });

  test("and passes a delete on to the rows that refer to it", async () => {
    await using job = await started(`CREATE TABLE parent (id INT PRIMARY KEY, v INT) WITH SYSTEM VERSIONING;
      CREATE TABLE t (id INT PRIMARY KEY, v INT, FOREIGN KEY (v) REFERENCES parent (id) ON DELETE CASCADE);
      INSERT INTO parent VALUES (1, 0), (2, 0); INSERT INTO t VALUES (1, 1), (2, 2)`);

    await job.apply(
      "UPDATE parent SET v = 1",
      "DELETE FROM parent WHERE id = 1",
      "DELETE HISTORY FROM parent",
    );

    await job.expectRowsOf();
    expect(job.rows()).toEqual([{ id: 2, v: 2 }]);
    expect(job.repairs).toEqual([]);
  });

  test("unless it is versioned by transaction, which is refused", async () => {
    await using job = await fixture(
      `CREATE TABLE t (id INT, ${period("BIGINT UNSIGNED")}) WITH SYSTEM VERSIONING`,
    );

    expect(await refusal(job)).toContain("Version it by TIMESTAMP(6)");
  });
});
