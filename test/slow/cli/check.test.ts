import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startPostgres } from "../../../scripts/servers/postgres.ts";
import { sharedServer, startServer } from "../../connectors/mysql/servers.ts";
import { writeJob } from "../../support/job.ts";
import { sharedPostgres } from "../../support/servers.ts";
import { check, databaseOn, mend, newUser } from "./command.ts";

const ITEMS = "(id int PRIMARY KEY, name text)";
const SOURCE = `CREATE TABLE source ${ITEMS}; INSERT INTO source VALUES (1, 'a');`;
const ROWS = [{ id: 1, name: "a" }];
const COPY = 'return postgres(param("URL")).table("source").to(postgres(param("URL")).sink("target"));';
const CATCH_UP = ["--until-caught-up"];

/** What a job makes in a PostgreSQL database. */
const madeIn = async (database) => [
  ...(await database.query("SELECT slot_name FROM pg_replication_slots WHERE database = current_database()")),
  ...(await database.query("SELECT pubname FROM pg_publication")),
];

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => [name, readFileSync(join(parentPath, name))]);

test("on PostgreSQL, one script gives a bare role all that it needs, and the job then runs unchanged", async () => {
  await using database = await databaseOn(
    sharedPostgres(),
    `${SOURCE} REVOKE ALL ON SCHEMA public FROM PUBLIC;
      CREATE TABLE target ${ITEMS}; ALTER TABLE target ENABLE ROW LEVEL SECURITY;
      CREATE SCHEMA "odd ""one"; CREATE UNLOGGED TABLE "odd ""one"."x; --" (id int); INSERT INTO "odd ""one"."x; --" VALUES (7);
      CREATE TABLE log (number serial, id int)`,
  );
  const params = { URL: (await newUser(database)).url };
  const file = writeJob(`const db = postgres(param("URL"));
    return [db.table("source").to(db.sink("target")),
      db.table('odd "one.x; --').changes().map(({ id }) => ({ id })).to(db.sink("log"))];`);

  const first = await check(file, { params });
  expect(first).toMatchObject({ status: 2, stderr: expect.stringMatching(/^Found \d+ problems/) });
  for (const fix of [
    "REPLICATION",
    "SET LOGGED",
    "IDENTITY FULL",
    "BYPASSRLS",
    "ON SEQUENCE",
    "livejoin_markers",
  ]) {
    expect(first.scripts[database.name].join()).toContain(fix);
  }
  expect(first.report).not.toContain("hunter2");

  await mend(first, database);
  expect(await check(file, { params })).toMatchObject({ status: 0, stderr: "", scripts: {} });
  expect(existsSync(file.state)).toBe(false);
  expect(await madeIn(database)).toEqual([{ pubname: expect.stringMatching(/_shared$/) }]);

  expect(await file.run({ params, flags: CATCH_UP })).toMatchObject({ status: 0 });
  await database.query("INSERT INTO source VALUES (2, 'b')");
  expect(await file.run({ params, flags: CATCH_UP })).toMatchObject({ status: 0, stderr: "" });
  expect(await database.query("TABLE target ORDER BY id")).toEqual([...ROWS, { id: 2, name: "b" }]);
  expect(await database.query("TABLE log")).toEqual([{ number: 1, id: 7 }]);

  // The administrator's publication is not the job's to remove.
  expect(await file.drop({ params })).toMatchObject({ status: 0 });
  expect(await madeIn(database)).toEqual([{ pubname: expect.stringMatching(/_shared$/) }]);
});

test("on MySQL, one script does so for an account with no grant and a host of its own", async () => {
  await using database = await databaseOn(
    sharedServer(),
    `${SOURCE} CREATE TABLE other ${ITEMS}; CREATE TABLE target ${ITEMS}`,
  );
  const params = { URL: (await newUser(database, "127.0.0.%")).url };
  const file = writeJob(`const db = mysql(param("URL"));
    return db.table("source").union(db.table("other")).to(db.sink("target"));`);

  const first = await check(file, { params });
  expect(first.status).toBe(2);
  await mend(first, database);

  expect(await check(file, { params })).toMatchObject({ status: 0 });
  expect(await file.run({ params, flags: CATCH_UP })).toMatchObject({ status: 0 });
  expect(await database.query("SELECT * FROM target")).toEqual(ROWS);
});

test.each([
  ["postgres", sharedPostgres],
  ["mysql", sharedServer],
])("each grant that a %s sink lacks is found, and no marker table is made", async (dialect, server) => {
  await using database = await databaseOn(server(), `CREATE TABLE target ${ITEMS}`);
  const { name, url } = await newUser(database);
  const file = writeJob(
    `return values([{ id: 1 }]).to(${dialect}(${JSON.stringify(url)}).sink("target", { key: "id" }));`,
  );
  const hasMarkers = () => database.query("SELECT 1 FROM livejoin_markers").then(Boolean, () => false);

  // All that the marker table needs, but for creating it.
  await database.query(
    dialect === "mysql"
      ? `GRANT SELECT, INSERT, UPDATE, DELETE ON ${database.name}.* TO ${name}`
      : `REVOKE CREATE ON SCHEMA public FROM PUBLIC; GRANT ALL ON target TO ${name}`,
  );
  expect((await check(file)).report).toContain("may not create or use that table");
  await database.query(
    `GRANT CREATE ON ${dialect === "mysql" ? `${database.name}.*` : "SCHEMA public"} TO ${name}`,
  );
  expect([(await check(file)).status, await hasMarkers()]).toEqual([0, false]);

  for (const grant of ["INSERT", "UPDATE", "DELETE"]) {
    const scope = dialect === "mysql" ? `${database.name}.*` : "target";
    await database.query(`REVOKE ${grant} ON ${scope} FROM ${name}`);
    expect((await check(file)).scripts[database.name]).toContainEqual(
      expect.stringMatching(/^GRANT .*target/),
    );
    await database.query(`GRANT ${grant} ON ${scope} TO ${name}`);
  }
});

test("PostgreSQL's settings are all named at once, and so are senders and slots that are taken", async () => {
  const server = await startPostgres({
    settings: { wal_level: null, max_wal_senders: null, max_replication_slots: null, fsync: false },
  });
  await using _ = { [Symbol.asyncDispose]: () => server.remove() };
  const database = await databaseOn(server, `${SOURCE} CREATE TABLE target ${ITEMS}`);
  const restart = () => server.stop().then(() => server.start());
  const limit = async (count) => {
    for (const name of ["max_wal_senders", "max_replication_slots"]) {
      await database.query(`ALTER SYSTEM SET ${name} = ${count}`);
    }
    await restart();
  };
  const params = { URL: (await newUser(database)).url };
  const file = writeJob(COPY);

  await limit(0);
  const first = await check(file, { params });
  expect(first.report).toMatch(
    /wal_level is "replica".*max_wal_senders is 0.*REPLICATION.*No replication slot is free/s,
  );
  await mend(first, database);
  await restart();
  expect(await check(file, { params })).toMatchObject({ status: 0 });

  await limit(1);
  const job = file.start({ params });
  await job.until(async () => expect(await database.query("TABLE target")).toEqual(ROWS));
  const second = await check(writeJob('return postgres(param("URL")).table("source").to(print());'), {
    params,
  });
  expect(second.scripts[database.name]).toEqual([
    "ALTER SYSTEM SET max_wal_senders = 11",
    "ALTER SYSTEM SET max_replication_slots = 11",
  ]);
  await job.stop();
});

test("MySQL's settings are all named at once, with a table's engine", async () => {
  const server = await startServer({
    settings: { binlog_format: "STATEMENT", binlog_row_image: "MINIMAL" },
  });
  await using _ = { [Symbol.asyncDispose]: () => server.remove() };
  const database = await databaseOn(server, `${SOURCE} ALTER TABLE source ENGINE = MyISAM`);
  const file = writeJob(`return mysql(${JSON.stringify(database.url)}).table("source").to(print());`);

  const first = await check(file);
  expect(first.scripts[database.name]).toHaveLength(3);
  await mend(first, database);

  expect((await check(file)).status).toBe(0);
  expect((await file.run({ flags: CATCH_UP })).rows()).toEqual(ROWS);
});

test("a missing sink table fails, whether or not its columns are known, beside the problems of other endpoints", async () => {
  await using database = await databaseOn(
    sharedPostgres(),
    `${SOURCE} CREATE TABLE narrow (id int PRIMARY KEY)`,
  );
  const params = { URL: database.url };
  const file = writeJob(`const db = postgres(param("URL")), source = db.table("source");
    return [source.to(db.sink("new.made", { key: "id" })), source.map(({ id, name }) => ({ id, name })).to(db.sink("narrow")),
      source.map((row) => JSON.parse(JSON.stringify(row))).to(db.sink("mapped", { key: "id" })),
      jsonLines("absent.jsonl").stream().to(jsonLines("job.ts/out.jsonl").sink())];`);

  await mend(await check(file, { params }), database);
  const second = await check(file, { params });

  expect(second).toMatchObject({ status: 2, stderr: expect.stringContaining("Found 3 problems") });
  expect(second.report).toMatch(/^ok +postgres sink "new.made".*\nok +postgres sink "narrow"/m);
  expect(await database.query("SELECT name FROM narrow")).toEqual([]);
  expect(second.report).toMatch(
    /absent.jsonl cannot be read.*mapped.*no such table.*job.ts is not a folder/s,
  );
});

test("a running job passes and is not disturbed; a stopped one is held against its state; drop waits for it", async () => {
  await using database = await databaseOn(sharedPostgres(), `${SOURCE} CREATE TABLE target ${ITEMS}`);
  const params = { URL: database.url };
  const file = writeJob(COPY);
  const count = async (table) => Number((await database.query(`SELECT count(*) FROM ${table}`))[0].count);

  const job = file.start({ params });
  await job.until(async () => expect(await count("target")).toBe(1));
  let busy = true;
  const checking = check(file, { params }).finally(() => (busy = false));
  while (busy) {
    await database.query("INSERT INTO source SELECT max(id) + 1 FROM source");
  }
  expect(await checking).toMatchObject({ status: 0, report: expect.stringContaining("the job is running") });

  expect(await file.drop({ params })).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/is running.*Stop it/),
  });
  await job.until(async () => expect(await count("target")).toBe(await count("source")));
  expect([await job.stop(), job.stderr]).toEqual([0, ""]);
  expect(await madeIn(database)).toHaveLength(2);

  const files = filesIn(file.state);
  expect((await check(file, { params })).status).toBe(0);
  await database.query("DELETE FROM target WHERE id = 1");
  expect((await check(file, { params })).report).toContain("this job left");
  file.write(COPY.replace(".to(", ".filter(() => true).to("));
  expect((await check(file, { params })).report).toMatch(/^FAIL +state.*\n.*made by other code/);
  expect((await check(file, { params, flags: ["--rebuild"] })).status).toBe(0);
  expect(filesIn(file.state)).toEqual(files);

  expect(await file.drop({ params })).toMatchObject({ status: 0 });
  expect([await madeIn(database), await count("livejoin_markers"), existsSync(file.state)]).toEqual([
    [],
    0,
    false,
  ]);
});

test("damaged state is a problem like any other", async () => {
  const file = writeJob('return values([1]).to(jsonLines("out.jsonl").sink());');
  await file.run();
  writeFileSync(join(file.state, "state.db"), "not a database".repeat(100));

  expect(await check(file)).toMatchObject({ status: 2, report: expect.stringContaining("is damaged") });
});
