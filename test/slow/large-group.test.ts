// One group whose values would take more heap than the job may have in all. `GROUP_ROWS=10000000` runs it at full size.

import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { writeJob } from "../support/job.ts";

const ROWS = Number(process.env.GROUP_ROWS ?? 1_000_000);
/** By default the values are long, so that a million rows weigh as much as ten million short ones. */
const VALUE_LENGTH = Math.ceil(400_000_000 / ROWS);
const DELETED = 1000;
const MOST_MEGABYTES = 500;
const TIMEOUT = ROWS * 0.4;

/** Each row's rank is its id times a prime, so the values come in no order. */
const idsByRank = new Int32Array(ROWS);
for (let id = 0; id < ROWS; id++) {
  idsByRank[(id * 618_041) % ROWS] = id;
}
const valueAt = (rank) => `v${String(rank).padStart(9, "0")}`.padEnd(VALUE_LENGTH, "x");

const JOB = `
  const { countingUses } = import.meta.require(${JSON.stringify(join(import.meta.dir, "../support/state-uses.ts"))});
  const VALUE_LENGTH = ${VALUE_LENGTH};
  const valueAt = ${valueAt};

  const events = customSource("events", async function* (signal, last = -1) {
    for (let id = last + 1; id < ${ROWS}; id++) yield { row: { id, rank: (id * 618_041) % ${ROWS} }, position: id };
    const deleted = await Bun.file("deleted.json").json();
    for (const [index, id] of deleted.entries()) yield { row: { id, rank: null }, position: ${ROWS} + index };
    await new Promise((resolve) => signal.addEventListener("abort", resolve));
  });
  const group = events
    .toTable({ key: "id" })
    .filter(({ rank }) => rank !== null)
    .map(({ rank }) => ({ value: valueAt(rank) }))
    .groupBy([], { rows: count(), least: min("value"), most: max("value") });

  // The step after an operator runs in its thread, and so sees its counts.
  const uses = {};
  const report = (row) => (console.error("reads " + JSON.stringify(uses)), row);
  return countingUses(group, uses).map(report).to(print());
`;

function peakMegabytes(pid: number) {
  return Math.round(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1024);
}

test.skipIf(process.platform !== "linux")(
  "a very large group with min and max fits in memory, and a restart does not read its members",
  async () => {
    const file = writeJob(JOB);
    const runUntil = async (result, deleted, parallelism) => {
      writeFileSync(join(file.folder, "deleted.json"), JSON.stringify(deleted));
      const job = file.start({ flags: ["--memory", "32MB"], parallelism });
      await job.until(() => expect(job.json().at(-1)?.after).toEqual(result), { timeout: TIMEOUT });

      const peak = peakMegabytes(job.pid);
      console.log(`${result.rows} rows: a peak of ${peak} MB`);
      expect(peak).toBeLessThan(MOST_MEGABYTES);
      await job.kill();
      return JSON.parse([...job.stderr.matchAll(/reads (\{.*\})/g)].at(-1)[1]);
    };

    await runUntil({ rows: ROWS, least: valueAt(0), most: valueAt(ROWS - 1) }, [], 1);

    const ends = [...idsByRank.subarray(0, DELETED), ...idsByRank.subarray(-DELETED)];
    const rest = { rows: ROWS - ends.length, least: valueAt(DELETED), most: valueAt(ROWS - 1 - DELETED) };
    const uses = await runUntil(rest, ends, 2);
    expect(uses.members.reads).toBe(ends.length);
    expect(uses.ranked.reads).toBeLessThan(ends.length);
  },
  2 * TIMEOUT,
);
