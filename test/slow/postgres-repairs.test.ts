import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { fixture } from "../connectors/postgres/fixture.ts";
import { replay, sorted, writeJob } from "../support/job.ts";

const ALTERATIONS = ["ADD a int", "ADD b text", "RENAME a TO c", "DROP b", "ADD d int"];

test("under busy writers, schema changes and kills, no event is lost or doubled", async () => {
  await using site = await fixture(
    "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT generate_series(-5000, -1), 0",
  );
  const file = writeJob(`
    const database = postgres(param("URL"));
    return [
      database.table("t").changes().to(jsonLines("events").sink()),
      database.table("t").to(jsonLines("all").sink()),
      database.table("t", { from: "latest" }).to(jsonLines("latest").sink()),
    ];`);
  const options = { params: { URL: site.database.url }, parallelism: 2 };
  const read = (name) => Bun.JSONL.parse(readFileSync(`${file.folder}/${name}`, "utf8"));
  await file.run({ ...options, flags: ["--until-caught-up"] });

  const written = [];
  let [writing, nextId] = [true, 0];
  const writers = [0, 1].map(async () => {
    const session = await site.database.session();
    while (writing) {
      const id = nextId++;
      await session.query(`INSERT INTO t (id, n) VALUES (${id}, 1); SELECT pg_sleep(0.005)`);
      await session.query(id % 2 ? `UPDATE t SET n = 2 WHERE id = ${id}` : `DELETE FROM t WHERE id = ${id}`);
      written.push(`c ${id} 1`, id % 2 ? `u ${id} 2` : `d ${id} 1`);
    }
  });

  for (const alteration of ALTERATIONS) {
    const doomed = file.start(options);
    await site.query(`ALTER TABLE t ${alteration}`);
    await doomed.until(() => expect(doomed.stderr).toContain("Taking a new snapshot"));
    await doomed.kill();
    expect(await file.run({ ...options, flags: ["--until-caught-up"] })).toMatchObject({ status: 0 });
  }
  writing = false;
  await Promise.all(writers);
  await file.run({ ...options, flags: ["--until-caught-up"] });

  const events = read("events").filter(({ op }) => op !== "r");
  expect(events.map(({ op, id, n }) => `${op} ${id} ${n}`).sort()).toEqual(written.sort());
  expect(replay(read("all"))).toEqual(sorted(await site.query("TABLE t")));
  expect(replay(read("latest"))).toEqual(sorted(await site.query("SELECT * FROM t WHERE id >= 0")));
}, 180_000);
