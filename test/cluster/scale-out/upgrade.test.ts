import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { Fleet, TEST_TIMEOUT_MS } from "../../support/fleet.ts";
import { catalogedBlobs, latestOf } from "../../support/fleet-topics.ts";
import { JobFile, ROOT, sorted } from "../../support/job.ts";
import { sharedKafka } from "../../support/kafka/broker.ts";
import { checkOut, RELEASES, useRelease } from "../../support/releases.ts";
import { sharedPostgres } from "../../support/servers.ts";

const CATCH_UP = { flags: ["--until-caught-up"] };
const JOB = `
  import { count, defineJob, postgres } from "livejoin";
  export default defineJob(import.meta, ({ param }) => {
    const [source, target] = [postgres(param("SOURCE")), postgres(param("TARGET"))];
    const [orders, products] = [source.table("orders"), source.table("products")];
    const select = (order, product) => ({ id: order.id, name: product?.name ?? null });
    return [
      orders.join(products, { type: "left", on: ["product", "id"], select }).to(target.sink("details")),
      orders.groupBy("product", { n: count() }).to(target.sink("counts")),
      orders.changes().lookup(products, { on: ["product", "id"], select: ({ id }) => ({ id }) }).to(target.sink("events")),
    ];
  });`;

test(
  "a cluster goes on from the topics that 0.2.2 wrote, with other caches and another parallelism",
  async () => {
    const server = await sharedPostgres();
    const [source, target] = [await server.createDatabase(), await server.createDatabase()];
    await source.query(`
      CREATE TABLE products (id int PRIMARY KEY, name text);
      CREATE TABLE orders (id serial PRIMARY KEY, product int);
      INSERT INTO products SELECT n, md5(n::text) FROM generate_series(1, 40) n`);
    await target.query(`
      CREATE TABLE details (id int PRIMARY KEY, name text);
      CREATE TABLE counts (product int PRIMARY KEY, n int);
      CREATE TABLE events (id int)`);

    const write = () =>
      source.query(`
        INSERT INTO orders (product) SELECT n % 50 FROM generate_series(1, 300) n;
        UPDATE products SET name = md5(name) WHERE id % 2 = 0`);
    async function expectInStep() {
      for (const [table, query] of Object.entries({
        details: "SELECT orders.id, name FROM orders LEFT JOIN products ON product = products.id",
        counts: "SELECT product, count(*)::int AS n FROM orders GROUP BY product",
        events: "SELECT id FROM orders",
      })) {
        expect(sorted(await target.query(`TABLE ${table}`))).toEqual(sorted(await source.query(query)));
      }
    }

    const file = new JobFile();
    const release = await checkOut(RELEASES[2]);
    const params = { SOURCE: source.url, TARGET: target.url };
    const fleet = new Fleet(file, await sharedKafka(), { params, parallelism: 2 });
    async function runTwoProcesses(folders: string[], parallelism: number) {
      for (const folder of folders) {
        fleet.start({ folder, parallelism });
      }
      await fleet.settle();
      await write();
      await fleet.until(expectInStep);
      await fleet.stop();
    }

    writeFileSync(file.path, JOB);
    useRelease(file, release);
    await write();
    await runTwoProcesses(["a", "b"], 2);

    // A start that is refused leaves the topics to the old release.
    writeFileSync(file.path, JOB.replace("?? null", '?? ""'));
    useRelease(file, ROOT);
    expect((await fleet.run(CATCH_UP)).stderr).toContain("was made by other code");

    // The old release then dies with output that is committed and not delivered.
    writeFileSync(file.path, JOB);
    async function dieAt(point: string, code: string) {
      useRelease(file, code);
      await write();
      const killed = await fleet.run({ ...CATCH_UP, folder: "a", env: { LIVEJOIN_FAIL_AT: point } });
      expect(killed.status, fleet.said()).toBe("SIGKILL");
    }
    await dieAt("mid-delivery", release);

    // It can still go on after a conversion that was never committed.
    await dieAt("before-commit", ROOT);
    useRelease(file, release);
    expect((await fleet.run({ ...CATCH_UP, folder: "a" })).status, fleet.said()).toBe(0);
    await expectInStep();
    await dieAt("mid-delivery", release);
    expect([...(await latestOf(fleet, "catalog")).keys()].some((key) => key.startsWith("outbox/"))).toBe(
      true,
    );

    useRelease(file, ROOT);
    await runTwoProcesses(["b", "c"], 3);
    expect((await catalogedBlobs(fleet)).filter(({ space }) => space !== undefined)).toEqual([]);

    await write();
    expect((await fleet.run({ ...CATCH_UP, folder: "d" })).status, fleet.said()).toBe(0);
    await expectInStep();

    useRelease(file, release);
    expect((await fleet.run(CATCH_UP)).stderr).toContain("Upgrade livejoin");
  },
  TEST_TIMEOUT_MS,
);
