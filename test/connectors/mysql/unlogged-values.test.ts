import { describe, expect, test } from "bun:test";
import { fixture, refusal, started, TABLE } from "./fixture.ts";
import { isMySql } from "./servers.ts";

const withColumns = (columns) => `CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP NULL, ${columns})`;
const withKey = (characterSet) =>
  `CREATE TABLE t (id VARCHAR(5) CHARACTER SET ${characterSet} COLLATE ${characterSet}_bin PRIMARY KEY)`;

test("a cascade leaves alone the columns of a foreign key that did not change", async () => {
  await using job = await started(`CREATE TABLE parent (a VARCHAR(5), b INT, PRIMARY KEY (a, b));
    CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR(5), b INT,
      FOREIGN KEY (a, b) REFERENCES parent (a, b) ON UPDATE CASCADE);
    INSERT INTO parent VALUES ('abc', 1); INSERT INTO t VALUES (1, 'ABC', 1)`);

  await job.apply("UPDATE parent SET b = 2");

  await job.expectRowsOf();
  expect(job.repairs).toEqual([]);
});

describe("a column is refused, unless it is left out, when it is", () => {
  const cases = [
    ["virtual over a TIMESTAMP", "odd DATE AS (DATE(at)) VIRTUAL"],
    ["virtual over such a column", "day DATE AS (DATE(at)) VIRTUAL, odd INT AS (DAY(day)) VIRTUAL"],
  ];
  const onMariaDb = [
    ["virtual and random", "odd DOUBLE AS (RAND()) VIRTUAL"],
    ["virtual over the clock", "odd DATETIME AS (NOW()) VIRTUAL"],
    ["a YEAR(2)", "odd YEAR(2)"],
  ];

  test.each(isMySql ? cases : [...cases, ...onMariaDb])("%s", async (_, columns) => {
    await using job = await fixture(withColumns(columns));
    expect(await refusal(job, { tables: [{ table: "t", columns: ["odd"] }] })).toMatch(
      /"odd".*columns option/,
    );

    await job.start({ tables: [{ table: "t", columns: ["id"] }] });
    await job.apply("INSERT INTO t (id) VALUES (1)");
    await job.expectRowsOf("SELECT id FROM t");
  });
});

describe("a rebuild", () => {
  const rebuilds = [
    "ALTER TABLE t FORCE, ALGORITHM = COPY",
    "CREATE INDEX i ON t (day) ALGORITHM = COPY",
    "OPTIMIZE TABLE t",
  ];
  const expectDays = async (job) => {
    const shown = await job.database.query("SELECT CONCAT(day) AS day FROM t");
    expect(job.rows().map(({ day }) => day)).toEqual(shown.map(({ day }) => day));
  };

  test.each(rebuilds)(
    "that may compute a stored column in another time zone is repaired: %s",
    async (sql) => {
      await using job = await started(`${withColumns("day DATE AS (DATE(at)) STORED")};
      SET time_zone = '+09:00'; INSERT INTO t (id, at) VALUES (1, '2024-03-02 01:00:00')`);

      await job.apply("SET time_zone = '+00:00'", sql);

      await expectDays(job);
      expect(job.repairs).toHaveLength(1);
    },
  );

  test.each([
    ["2024-02-30", 1],
    ["2024-00-10", 1],
    ["2024-02-29", 0],
    ["0000-00-00", 0],
  ])("without strict mode, of a table that holds %s, costs %d snapshots", async (day, repairs) => {
    await using job = await started(`SET sql_mode = 'ALLOW_INVALID_DATES';
      CREATE TABLE t (id INT PRIMARY KEY, day DATE); INSERT INTO t VALUES (1, '${day}')`);

    await job.apply("SET sql_mode = ''", rebuilds[0]);

    await expectDays(job);
    expect(job.repairs).toHaveLength(repairs);
  });
});

test.each([
  ["cp1250", "x'81'"],
  // MySQL does not store surrogates in UTF-8.
  ...(isMySql ? [] : [["utf8mb3", "x'EDA0BDEDB880'"]]),
  ["ucs2", "x'D83D'"],
])(
  "a %s key with bytes that are no character stops the job until it is corrected",
  async (characterSet, bytes) => {
    await using job = await started(`${withKey(characterSet)}; INSERT INTO t VALUES ('?')`);

    await job.execute("SET sql_mode = ''", `INSERT INTO t VALUES (${bytes})`);
    expect((await job.outcome).message).toMatch(/\.t: the key column "id" holds bytes .* VARBINARY/);

    await job.execute("DELETE FROM t WHERE id <> '?'");
    await job.start();
    await job.expectRowsOf();
  },
);

test.each([
  ["ascii", "a?"],
  ["utf8mb3", "?\ufffd"],
  ["ucs2", "?\ufffd"],
  ["utf32", "?😀"],
])("a %s key may hold %s", async (characterSet, text) => {
  await using job = await started(`${withKey(characterSet)}; INSERT INTO t VALUES ('${text}')`);

  await job.apply(`INSERT INTO t VALUES ('${text}b')`);

  await job.expectRowsOf();
  expect([job.tables(0)[0].schema.key, job.repairs]).toEqual([[0], []]);
});

test("a TRUNCATE is followed in a spelling that only this server has", async () => {
  await using job = await started(TABLE);

  await job.apply(isMySql ? "TRUNCATE /*M!100300 TABLE x */ t" : "TRUNCATE TABLE .t");

  expect(job.rows()).toEqual([]);
});
