import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { extname, join } from "node:path";
import { append, FEED } from "../../support/feed.ts";
import { Fleet, TEST_TIMEOUT_MS } from "../../support/fleet.ts";
import { asAdmin, catalogedBlobs, latestOf, recordsOf } from "../../support/fleet-topics.ts";
import { sorted, writeJob } from "../../support/job.ts";
import { sharedKafka } from "../../support/kafka/broker.ts";
import { sharedPostgres } from "../../support/servers.ts";
import { deletedButOpen, filesUnder, listingsIn, unlistedFiles } from "../../support/state-files.ts";

const CATCH_UP = { flags: ["--until-caught-up"] };
const list = (count, make) => Array.from({ length: count }, (_, index) => make(index));

async function expectNoGarbage(fleet) {
  const named = (await catalogedBlobs(fleet)).map(({ location }) => location.id);
  const live = await latestOf(fleet, "state");
  expect(new Set([...live.keys()].map((key) => key.replace(/\/\d+$/, "")))).toEqual(new Set(named));
}

test(
  "a broadcast table, and rows larger than a record, outlive every cache and a change of parallelism",
  async () => {
    const database = await (await sharedPostgres()).createDatabase();
    await database.query(`
      CREATE TABLE pages (id int PRIMARY KEY, body text);
      CREATE TABLE visits (id serial PRIMARY KEY, page int);
      CREATE TABLE seen (id int, body text);
      INSERT INTO pages SELECT n, repeat(md5(n::text), CASE n WHEN 7 THEN 200000 WHEN 9 THEN 100000 ELSE 1 END) FROM generate_series(0, 39) n`);
    const file = writeJob(`
      const database = postgres(param("URL"));
      return database.table("visits").changes()
        .lookup(database.table("pages"), { on: ["page", "id"], select: ({ id }, page) => ({ id, body: page?.body ?? null }) })
        .to(database.sink("seen"));`);
    const fleet = new Fleet(file, await sharedKafka(), { params: { URL: database.url } });

    const expected = [];
    async function visitEveryPage(parallelism: number, folders: string[]) {
      for (const folder of folders) {
        fleet.start({ parallelism, folder });
      }
      await fleet.settle();
      const visits = await database.query(`
        WITH added AS (INSERT INTO visits (page) SELECT id FROM pages RETURNING *)
        SELECT added.id, md5(body) FROM added JOIN pages ON page = pages.id`);
      expected.push(...visits);
      await fleet.until(async () =>
        expect(sorted(await database.query("SELECT id, md5(body) FROM seen"))).toEqual(sorted(expected)),
      );
      await fleet.stop();

      // A process keeps no copy of the table but those of its own partitions.
      const caches = folders.map((folder) => join(file.folder, folder, "cluster"));
      const shards = caches.flatMap((cache) => [...listingsIn(cache).keys()]);
      expect(shards.filter((name) => name.startsWith("shard/lookup-1/table/"))).toHaveLength(parallelism);
      expect(caches.flatMap(unlistedFiles)).toEqual([]);
      await database.query("UPDATE pages SET body = body || 'edited' WHERE id % 2 = 1");
    }

    await visitEveryPage(2, ["a", "b"]);
    await visitEveryPage(5, ["c", "d"]);
    // One cache is now out of date, and the other is damaged.
    writeFileSync(join(file.folder, "b/cluster/state.db"), "not a database".repeat(100));
    await visitEveryPage(3, ["a", "b"]);
  },
  TEST_TIMEOUT_MS,
);

test(
  "crashes leave no garbage in the state topic, and the job goes on from what compaction leaves",
  async () => {
    const KEYS = 2000;
    const target = await (await sharedPostgres()).createDatabase();
    await target.query("CREATE TABLE totals (part int PRIMARY KEY, total int)");
    const file = writeJob(`${FEED}
      return feed.toTable({ key: "id" }).groupBy("part", { total: sum("value") }).to(postgres(param("URL")).sink("totals"));`);
    const env = { LIVEJOIN_CLUSTER_OPTIONS: '{"sessionTimeout":"3s"}' };
    const fleet = new Fleet(file, await sharedKafka(), { params: { URL: target.url }, parallelism: 1, env });

    let round = 0;
    const replaceAll = () =>
      append(file, ...list(KEYS, (id) => ({ id, part: id % 4, value: round, padding: `${id}`.repeat(20) })));
    async function catchUp(...flags: string[]) {
      round++;
      replaceAll();
      expect((await fleet.run({ flags: [...CATCH_UP.flags, ...flags] })).status, fleet.said()).toBe(0);
      expect(sorted(await target.query("TABLE totals"))).toEqual(
        list(4, (part) => ({ part, total: (round * KEYS) / 4 })),
      );
    }

    await catchUp();
    for (const point of ["epoch-staged:2", "after-commit:2", "mid-delivery", "after-delivery"]) {
      round++;
      replaceAll();
      expect((await fleet.run({ ...CATCH_UP, env: { LIVEJOIN_FAIL_AT: point } })).status, point).toBe(
        "SIGKILL",
      );
    }
    await catchUp();

    await expectNoGarbage(fleet);

    // The next records begin new segments, and the broker then compacts the old ones.
    const valuesIn = async (kind) => (await recordsOf(fleet, kind)).filter(({ value }) => value).length;
    const before = { state: await valuesIn("state"), catalog: await valuesIn("catalog") };
    const configs = Object.entries({ "segment.ms": "100", "min.cleanable.dirty.ratio": "0" }).map(
      ([name, value]) => ({ name, value, configOperation: 0 }),
    );
    const resources = ["state", "catalog"].map((kind) => ({
      resourceType: 2,
      resourceName: fleet.topic(kind),
      configs,
    }));
    await asAdmin(fleet, (admin) => admin.incrementalAlterConfigs({ resources }));
    await catchUp();
    await fleet.until(async () => {
      expect(await valuesIn("state")).toBeLessThan(before.state);
      expect(await valuesIn("catalog")).toBeLessThan(before.catalog);
    });
    await catchUp();

    await asAdmin(fleet, (admin) => admin.deleteTopics({ topics: [fleet.topic("state")] }));
    const bereft = await fleet.run(CATCH_UP);
    expect(bereft.stderr).toContain(`${fleet.topic("state")} has lost some of the job's state`);
    expect(bereft.status).toBe(1);
    await catchUp("--rebuild");
  },
  TEST_TIMEOUT_MS,
);

test(
  "a state whose files have been sealed, merged and cleaned outlives a lost cache and a torn one",
  async () => {
    const KEYS = 24_000;
    const target = await (await sharedPostgres()).createDatabase();
    await target.query("CREATE TABLE totals (part int PRIMARY KEY, rows int, total int)");
    const file = writeJob(`
      const rows = customSource("rows", async function* (_signal, last = -1, caughtUp) {
        const { readFile } = await import("node:fs/promises");
        const count = Number(await readFile("count", "utf8"));
        for (let n = last + 1; n < count; n++) {
          yield { row: { id: n % ${KEYS}, part: n % 4, n, text: "".padEnd(400, n + " ") }, position: n };
        }
        caughtUp();
        await new Promise(() => {});
      });
      return rows.toTable({ key: "id" })
        .groupBy("part", { rows: count(), total: sum("n") })
        .to(postgres(param("URL")).sink("totals"));`);
    const options = { params: { URL: target.url }, parallelism: 2, flags: ["--memory", "4MB"] };
    const fleet = new Fleet(file, await sharedKafka(), options);

    // After the first round, each row replaces one that the state must still have, or the totals are wrong.
    async function replaceAll(round: number, folder: string) {
      writeFileSync(join(file.folder, "count"), String(round * KEYS));
      const rows = Map.groupBy(
        list(KEYS, (id) => (round - 1) * KEYS + id),
        (n) => n % 4,
      );
      const totals = Array.from(rows, ([part, all]) => ({
        part,
        rows: all.length,
        total: Math.sumPrecise(all),
      }));

      const job = fleet.start({ folder });
      await fleet.until(async () =>
        expect(sorted(await target.query("TABLE totals"))).toEqual(sorted(totals)),
      );
      await fleet.until(() => expect(deletedButOpen(job.pid)).toEqual([]));
      await fleet.stop();
      expect(unlistedFiles(join(file.folder, folder, "cluster"))).toEqual([]);
    }

    await replaceAll(1, "a");
    const filesOf = async () => new Set((await catalogedBlobs(fleet)).map((blob) => blob.file));
    const first = await filesOf();
    await replaceAll(2, "a");
    await replaceAll(3, "b");

    // The cache is never synced, so a power cut may leave its files at their full size, with anything in them.
    for (const path of filesUnder(join(file.folder, "b/cluster/state.files"))) {
      const bytes = readFileSync(path);
      writeFileSync(path, bytes.fill(0, bytes.length >> 1));
    }
    await replaceAll(4, "b");

    // Only a merge removes an index run, and only cleaning a row log.
    const removed = first.difference(await filesOf());
    expect(new Set([...removed].map((name) => extname(name)))).toEqual(new Set([".index", ".log"]));
    const stored = (await catalogedBlobs(fleet)).reduce((sum, { location }) => sum + location.size, 0);
    const listed = [...listingsIn(join(file.folder, "b/cluster")).values()].flatMap(({ files }) => files);
    expect(stored).toBe(Math.sumPrecise(listed.map(({ length }) => length)));
    await expectNoGarbage(fleet);
  },
  TEST_TIMEOUT_MS,
);

test(
  "the catalog does not grow with the number of small epochs",
  async () => {
    const EPOCHS = 600;
    const file = writeJob(`
      const updates = customSource("updates", async function* (signal, last = -1) {
        for (let n = last + 1; !signal.aborted; n++) {
          yield { row: { id: n % 10, n }, position: n };
          await new Promise((resolve) => setTimeout(resolve, 10));
        }
      });
      return updates.toTable({ key: "id" }).groupBy([], { rows: count(), last: max("n") }).to(print());`);
    const fleet = new Fleet(file, await sharedKafka(), { parallelism: 1 });

    // Each epoch prints one line, and adds a piece to each of the files that it touches.
    const job = fleet.start();
    await job.until(() => expect(job.lines().length).toBeGreaterThan(EPOCHS), {
      timeout: TEST_TIMEOUT_MS / 2,
    });
    await fleet.stop();

    // After 256 small pieces, one large one replaces them.
    const pieces = Map.groupBy(await catalogedBlobs(fleet), (blob) => blob.file);
    expect(Math.max(...pieces.values().map(({ length }) => length))).toBeLessThan(270);
    expect(pieces.size).toBeLessThan(10);

    const successor = fleet.start();
    await fleet.until(() => expect(successor.json()[0]?.before).toEqual(job.json().at(-1).after));
    await fleet.stop();
    expect(successor.json().at(-1).after.rows).toBe(10);
  },
  TEST_TIMEOUT_MS,
);
