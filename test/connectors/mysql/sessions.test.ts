/** A session may log less than the server's settings promise. */

import { describe, expect, test } from "bun:test";
import { propertySettings, seededRandom } from "../../support/random.ts";
import { fixture, started, TABLE } from "./fixture.ts";
import { isMySql } from "./servers.ts";

const MINIMAL = "SET binlog_row_image = MINIMAL";
const PARTIAL = "SET binlog_row_value_options = PARTIAL_JSON";

describe("with minimal row images", () => {
  test("updates and deletes are completed from the stored rows", async () => {
    await using job = await started(
      "CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT); INSERT INTO t VALUES (1, 1, 1), (2, 2, 2), (3, 3, 3)",
    );

    await job.apply(
      MINIMAL,
      "UPDATE t SET a = NULL WHERE id = 1",
      "UPDATE t SET id = 9 WHERE id = 2",
      "DELETE FROM t WHERE id = 3",
    );

    await job.expectRowsOf();
    expect(job.repairs).toEqual([]);
  });

  test("that leave out only large columns, those keep their values", async () => {
    await using job = await started(
      "CREATE TABLE t (id INT PRIMARY KEY, a INT, b TEXT); INSERT INTO t VALUES (1, 1, 'kept'), (2, 2, 'gone')",
    );

    await job.apply("SET binlog_row_image = NOBLOB", "UPDATE t SET a = 5", "DELETE FROM t WHERE id = 2");

    expect(job.rows()).toEqual([{ id: 1, a: 5, b: "kept" }]);
    expect(job.repairs).toEqual([]);
  });

  test("an insert gets the constant defaults", async () => {
    const columns = [
      ...[
        "BLOB",
        "INT DEFAULT -7",
        "BIGINT DEFAULT 9007199254740993",
        "DECIMAL(5,2) DEFAULT 1.5",
        "YEAR DEFAULT 2001",
      ],
      ...[
        "VARCHAR(20) DEFAULT 'it''s \\\\ é\\n'",
        "CHAR(4) DEFAULT 'NULL'",
        "CHAR(4) CHARACTER SET latin1 DEFAULT 'é '",
      ],
      ...["ENUM('a', 'b') DEFAULT 'b'", "SET('a', 'b') DEFAULT 'b,a'", "DATE DEFAULT '2020-01-02'"],
      ...["TIME(3) DEFAULT '-01:02:03.5'", "DATETIME DEFAULT '2020-01-02'"],
    ];
    await using job =
      await started(`CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, ${columns.map((type, index) => `c${index} ${type}`)});
      INSERT INTO t VALUES ()`);

    await job.apply(MINIMAL, "INSERT INTO t (id) VALUES (2)");

    const [bySnapshot, byLog] = job.rows();
    expect(byLog).toEqual({ ...bySnapshot, id: 2 });
    expect(job.repairs).toEqual([]);
  });

  test("an insert gets the right instant for a default that was given in another time zone", async () => {
    await using job = await started(
      "SET time_zone = '+08:00'; CREATE TABLE t (id INT PRIMARY KEY, v TIMESTAMP NULL DEFAULT '2020-01-02')",
    );

    await job.apply(MINIMAL, "INSERT INTO t (id) VALUES (1)");

    expect(job.rows()).toEqual([{ id: 1, v: "2020-01-01T16:00:00.000000Z" }]);
  });

  test("an insert costs a snapshot if a column is computed", async () => {
    await using job = await started("CREATE TABLE t (id INT PRIMARY KEY, v INT DEFAULT (id + 1))");

    await job.apply(MINIMAL, "INSERT INTO t (id) VALUES (2)");

    expect(job.rows()).toEqual([{ id: 2, v: 3 }]);
  });

  test("an insert never gets a default that was changed, even if it has been changed back", async () => {
    await using job = await started();
    await job.apply("ALTER TABLE t ALTER v SET DEFAULT 5");
    await job.stop();

    await job.execute(MINIMAL, "INSERT INTO t (id) VALUES (3)", "ALTER TABLE t ALTER v SET DEFAULT NULL");
    await job.start();

    expect(job.rows()).toContainEqual({ id: 3, v: 5 });
  });
});

describe.if(isMySql)("with JSON logged as edits", () => {
  const DOCUMENT = `JSON_OBJECT('a', 1.50, 'é', JSON_ARRAY(1, 2e0, JSON_OBJECT('x', 'a, "b": [c]')), 'two "words"', 'long text',
    'big', 18446744073709551615, 'pad', REPEAT('x', 500))`;
  const PATHS = [
    "$.a",
    "$.zz",
    "$.b",
    '$."é"[0]',
    '$."é"[last]',
    '$."é"[last-1]',
    '$."é"[last-7]',
    "$.a[0]",
    '$."é"[2][last].x',
    '$."é"[9]',
    '$."é"[2].x',
    '$."é"[2].""',
    '$."two \\\\"words\\\\""',
  ];
  const VALUES = [
    "1",
    "'é\\n'",
    "NULL",
    "2.50",
    "JSON_ARRAY(1, JSON_OBJECT())",
    "DATE'2020-01-02'",
    "REPEAT('y', 30)",
  ];

  test.each(["FULL", "MINIMAL"])("random edits in %s images give the server's text", async (image) => {
    const { seed, numRuns } = propertySettings(200);
    const random = seededRandom(seed);
    const pick = (list) => list[Math.floor(random() * list.length)];
    const edit = (inner) => {
      const verb = pick(["SET", "SET", "REPLACE", "REMOVE"]);
      return `JSON_${verb}(${inner}, '${pick(PATHS)}'${verb === "REMOVE" ? "" : `, ${pick(VALUES)}`})`;
    };
    const ids = Array.from({ length: numRuns }, (_, id) => id);
    await using job = await started(
      `CREATE TABLE t (id INT PRIMARY KEY, unread JSON, v JSON, n INT);
      INSERT INTO t VALUES ${ids.map((id) => `(${id}, ${DOCUMENT}, ${DOCUMENT}, 0)`)}`,
      { tables: [{ table: "t", columns: ["v", "n"] }] },
    );

    const updates = [...ids, ...ids].map(
      (id) =>
        `UPDATE t SET ${pick(["n = n + 1", `unread = ${edit("unread")}`])}, v = ${edit(edit("v"))} WHERE id = ${id}`,
    );
    await job.apply(`${PARTIAL}, binlog_row_image = ${image}`, ...updates);

    await job.expectRowsOf("SELECT id, CAST(v AS CHAR) AS v, n FROM t");
    expect(job.repairs).toEqual([]);
  });
});

describe("with statements in the log", () => {
  test("a write that reaches the table from another database costs a snapshot", async () => {
    await using job = await started();
    await using other = await fixture(`${TABLE}
      CREATE TRIGGER g AFTER DELETE ON t FOR EACH ROW DELETE FROM ${job.database.name}.t WHERE id = OLD.id`);

    await other.execute("SET binlog_format = STATEMENT", "DELETE FROM t WHERE id = 1");
    await job.catchUp();

    expect(job.rows()).toEqual([{ id: 2, v: 20 }]);
  });

  test.if(isMySql)("a write that stays in another database costs nothing", async () => {
    await using job = await started();
    await using other = await fixture();

    await other.execute(
      "SET binlog_format = STATEMENT, time_zone = '+01:00'",
      "UPDATE t SET v = HOUR(NOW())",
    );
    await job.catchUp();

    expect(job.repairs).toEqual([]);
  });
});
