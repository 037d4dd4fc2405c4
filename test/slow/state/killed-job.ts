// A job with far more state than memory, which is killed again and again. Its answers are worked out here.

import { Database } from "bun:sqlite";
import { expect } from "bun:test";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { JobFile, ROOT, replay, sorted } from "../../support/job.ts";
import { seededRandom } from "../../support/random.ts";
import { checkOut, RELEASES, useRelease } from "../../support/releases.ts";

const FLAGS = ["--memory", "4MB"];
/** The events that the first run stores, and the most that each later one reads. */
const FIRST_EVENTS = 30_000;
const EVENTS_PER_RUN = 8000;

/** Most events are orders, which replace or delete an earlier one with their id. The others rename a product. */
function eventOf(n) {
  const hash = Math.imul(n ^ (n >>> 7), 0x9e3779b1) >>> 8;
  const text = hash.toString(36).repeat(n % 500 === 0 ? 1500 : 12);
  return n % 50 === 49
    ? { table: "products", id: hash % 3000, name: `name ${n % 700}` }
    : { table: "orders", id: hash % 20_000, product: (n * 31) % 3500, isDeleted: n % 5 === 0, n, text };
}

/** With `ENDS` the source ends after its events, and says how many there were in all. Otherwise it waits to be killed. */
const JOB = `
  import { count, customSource, defineJob, jsonLines, max, sum } from "livejoin";

  export default defineJob(import.meta, () => {
    const events = customSource("events", async function* (_signal, last = -1) {
      console.log("reading");
      const end = last + 1 + Number(process.env.EVENTS);
      for (let n = last + 1; n < end; n++) {
        yield { row: (${eventOf})(n), position: n };
        if (n % 200 === 0) await new Promise((resolve) => setTimeout(resolve, 5));
      }
      console.log("read> " + end);
      if (!process.env.ENDS) await new Promise(() => {});
    });

    const [orders, products] = ["orders", "products"].map((table) =>
      events.filter((event) => event.table === table).toTable({ key: "id" }),
    );
    const joined = orders.filter((order) => !order.isDeleted).join(products, {
      type: "left",
      on: ["product", "id"],
      select: ({ id, n, text }, product) => ({ id, n, end: text.slice(-9), name: product?.name ?? null }),
    });
    const totals = joined.groupBy("name", { orders: count(), total: sum("n"), last: max("n") });
    return [joined.to(jsonLines("joined").sink()), totals.to(jsonLines("totals").sink())];
  });`;

/**
 * Kills a job `kills` times at random moments, lets it finish, and checks all its output. With `isOld`, the release of
 * format 2 stores the first state, and the first kills fall into its conversion.
 */
export async function killRepeatedly(seed, kills, { isOld }) {
  const random = seededRandom(seed);
  const file = new JobFile();
  writeFileSync(file.path, JOB);
  let parallelism = 2;
  const start = (events, env) =>
    file.start({ flags: FLAGS, parallelism, env: { EVENTS: `${events}`, ...env } });

  useRelease(file, isOld ? await checkOut(RELEASES[2]) : ROOT);
  const launched = performance.now();
  const first = start(FIRST_EVENTS);
  await first.until(() => expect(first.lines()).toContain("reading"));
  const launchMs = performance.now() - launched;
  await first.until(() => expect(first.lines("read")).toHaveLength(1), { timeout: 120_000 });
  expect(await first.stop()).toBe(0);
  useRelease(file, ROOT);

  for (let kill = 0; kill < kills; kill++) {
    parallelism = random() < 0.2 ? 1 + Math.floor(random() * 3) : parallelism;
    const isConverting = formatOf(file) === 2;
    const before = new Set(stateFilesOf(file));
    const job = start(EVENTS_PER_RUN);

    // The waits choose the moment of the kill, and nothing depends on their length.
    if (isConverting) {
      await whileRunning(job, () => stateFilesOf(file).every((name) => before.has(name)));
      await sleep(kill * random() * launchMs);
    } else if (random() < 0.25) {
      await sleep(random() * launchMs);
    } else {
      await whileRunning(job, () => job.stdout === "");
      await sleep(random() * 500);
    }
    expect([await job.kill(), job.stderr]).toEqual(["SIGKILL", ""]);
    if (kill === 0) {
      expect(formatOf(file) === 2).toBe(isOld);
    }
  }

  const last = start(1000, { ENDS: "1" });
  expect([await last.exited, last.stderr]).toEqual([0, ""]);
  expectOutput(file, Number(last.lines("read")[0]));
}

function expectOutput(file, eventCount) {
  const tables = { orders: new Map(), products: new Map() };
  for (let n = 0; n < eventCount; n++) {
    const event = eventOf(n);
    tables[event.table].set(event.id, event);
  }

  const joined = [...tables.orders.values()]
    .filter(({ isDeleted }) => !isDeleted)
    .map(({ id, n, text, product }) => ({
      id,
      n,
      end: text.slice(-9),
      name: tables.products.get(product)?.name ?? null,
    }));
  const totals = Array.from(
    Map.groupBy(joined, ({ name }) => name),
    ([name, rows]) => ({
      name,
      orders: rows.length,
      total: rows.reduce((total, { n }) => total + n, 0),
      last: Math.max(...rows.map(({ n }) => n)),
    }),
  );

  const read = (name) => replay(Bun.JSONL.parse(readFileSync(join(file.folder, name), "utf8")));
  expect(eventCount).toBeGreaterThan(FIRST_EVENTS);
  expect(read("joined")).toEqual(sorted(joined));
  expect(read("totals")).toEqual(sorted(totals));
}

/** Looks far more often than `until` does, so that a short stage of the job is not missed. */
async function whileRunning(job, holds) {
  while (job.status === undefined && holds()) {
    await sleep(1);
  }
}

function stateFilesOf(file) {
  const folder = join(file.state, "state.files");
  return existsSync(folder) ? readdirSync(folder) : [];
}

/** It only reads, so that the next run finds the write-ahead log as the kill left it. */
function formatOf(file) {
  using database = new Database(join(file.state, "state.db"), { readonly: true });
  return database.query("PRAGMA user_version").get().user_version;
}
