import { expect, test } from "bun:test";
import { rmSync, writeFileSync } from "node:fs";
import { retainedLogs } from "../../../runtime/launch/retained-logs.ts";
import { databasePath } from "../../../runtime/state/paths.ts";
import { fixture } from "../../connectors/postgres/fixture.ts";
import { writeJob } from "../../support/job.ts";
import { check } from "./command.ts";

test("a stopped job's slot is given with the WAL that it holds, and is named once its state is gone", async () => {
  await using site = await fixture();
  const params = { URL: site.database.url };
  const file = writeJob('return postgres(param("URL")).table("t").to(print());');
  const list = async () => retainedLogs((await import(file.path)).default, { params, state: file.state });
  const held = async () =>
    (
      await site.query(
        `SELECT (pg_current_wal_lsn() - restart_lsn)::float8 AS bytes FROM pg_replication_slots
         WHERE database = current_database()`,
      )
    )[0].bytes;
  expect(await list()).toEqual([]);

  await file.run({ params, flags: ["--until-caught-up"] });
  await site.query("INSERT INTO t SELECT generate_series(3, 20000), 'x'");
  const [{ slot_name: name }] = await site.slots();
  const [least, logs, most] = [await held(), await list(), await held()];

  expect(logs).toMatchObject([{ name, server: new URL(params.URL).host, isOwned: true, isActive: false }]);
  expect(logs[0].bytes).toBeWithin(least, most + 1);
  expect((await check(file, { params })).report).toMatch(/holds [\d.]+ MB of WAL, and more with every write/);

  rmSync(file.state, { recursive: true });
  expect(await list()).toMatchObject([{ name, isOwned: false }]);
  expect((await check(file, { params })).report).toContain(`SELECT pg_drop_replication_slot('${name}');`);
});

test("a state that cannot be opened gets no advice to drop its own slot", async () => {
  await using site = await fixture();
  const params = { URL: site.database.url };
  const file = writeJob('return postgres(param("URL")).table("t").to(print());');
  await file.run({ params, flags: ["--until-caught-up"] });

  writeFileSync(databasePath(file.state), "not a database".repeat(100));
  const { report } = await check(file, { params });

  expect(await site.slots()).toMatchObject([{ active: false }]);
  expect(report).toContain("postgres source");
  expect(report).not.toContain("pg_drop_replication_slot");
});
