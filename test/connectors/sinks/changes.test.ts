import { describe, expect, test } from "bun:test";
import { copying, DIALECTS, fixture, ITEMS, succeed } from "./fixture.ts";

describe.each(DIALECTS)("%s", (dialect) => {
  test("a table follows inserts, updates and deletes by the target's primary key, across a restart", async () => {
    await using site = await copying(dialect);
    const job = site.copier();
    const run = job.start();
    await run.until(site.expectCopied);

    await site.query("INSERT INTO source VALUES (3, 'c'); UPDATE source SET name = 'z' WHERE id = 1");
    await site.query("DELETE FROM source WHERE id = 2; UPDATE source SET id = 4 WHERE id = 3");
    await run.until(site.expectCopied);
    expect(await run.stop()).toBe(0);

    await site.query("UPDATE source SET name = NULL WHERE id = 4");
    await succeed(job);
    expect(await site.rows()).toEqual([
      [1, "z"],
      [4, null],
    ]);
  });

  test("a stream is appended in order, or upserted when it has a key", async () => {
    await using site = await fixture(dialect);
    await site.query(`CREATE TABLE latest ${ITEMS};
      CREATE TABLE events (place ${site.pick("serial", "int AUTO_INCREMENT")} PRIMARY KEY, id int, name text)`);
    const events = `values([{ id: 1, name: "a" }, { id: 2 }, { id: 1, name: "c" }])`;

    await succeed(
      site.job(`[${events}.to(db.sink("events")), ${events}.to(db.sink("latest", { key: "id" }))]`),
    );

    expect(await site.rows("events")).toEqual([
      [1, 1, "a"],
      [2, 2, null],
      [3, 1, "c"],
    ]);
    expect(await site.rows("latest")).toEqual([
      [1, "c"],
      [2, null],
    ]);
  });
});
