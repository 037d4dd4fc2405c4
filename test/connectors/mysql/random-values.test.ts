import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { propertySettings } from "../../support/random.ts";
import { fixture } from "./fixture.ts";
import { plainColumns, textColumns } from "./random-columns.ts";

const SESSION = "SET sql_mode = '', time_zone = '+08:00'";

/** Writes random rows before the snapshot, and through the log as inserts and updates. Gives what differs. */
async function findDifferences(columns, rowCount) {
  const literals = fc.tuple(...columns.map(({ literal }) => fc.option(literal, { nil: "NULL", freq: 12 })));
  const rows = await fc.sample(literals, propertySettings(rowCount));
  const insert = (first) =>
    `INSERT INTO t VALUES ${rows.map((row, index) => `(${first + index}, 0, ${row})`)}`;

  await using job = await fixture(
    `CREATE TABLE t (id INT PRIMARY KEY, n INT, ${columns.map(({ type }, index) => `c${index} ${type} NULL`)})`,
  );
  await job.execute(SESSION, insert(0));
  await job.start();
  await job.apply(SESSION, insert(rows.length), `UPDATE t SET n = 1 WHERE id >= ${rows.length} AND id % 2`);

  const selected = columns.map(({ select }, index) => `${select(`c${index}`)} AS c${index}`);
  const expected = await job.database.query(`SELECT id, ${selected} FROM t`);
  const held = new Map(job.rows().map((row) => [row.id, row]));
  expect([held.size, expected.length]).toEqual([2 * rows.length, 2 * rows.length]);
  expect(job.repairs).toEqual([]);

  return expected.flatMap((row) =>
    columns.flatMap(({ type, parse }, index) => {
      const shown = row[`c${index}`] === null ? null : parse(row[`c${index}`]);
      const value = held.get(row.id)[`c${index}`];
      const by = row.id < rows.length ? "snapshot" : "log";
      return Bun.deepEquals(value, shown, true)
        ? []
        : [{ type, by, literal: rows[row.id % rows.length][index], value, shown }];
    }),
  );
}

test("random values of every type equal SELECT, by snapshot and by log", async () => {
  expect(await findDifferences(plainColumns(), 150)).toEqual([]);
});

test("random text in every character set of the server but gb18030 equals SELECT, by snapshot and by log", async () => {
  await using site = await fixture("DO 0");
  const sets = await site.database.query("SHOW CHARACTER SET WHERE Charset NOT IN ('binary', 'gb18030')");
  const differences = [];

  for (let first = 0; first < sets.length; first += 8) {
    const columns = sets.slice(first, first + 8).flatMap(({ Charset }) => textColumns(Charset));
    differences.push(...(await findDifferences(columns, 20)));
  }

  expect(sets.length).toBeGreaterThan(30);
  expect(differences).toEqual([]);
});

test("two keys that read alike, in a character set with synonyms, stay two rows", async () => {
  await using job = await fixture(`CREATE TABLE t (id CHAR(1) CHARACTER SET cp932 PRIMARY KEY);
    INSERT INTO t VALUES (x'81E0'), (x'8790')`);

  await job.start();

  expect(job.rows()).toEqual([{ id: "≒" }, { id: "≒" }]);
});
