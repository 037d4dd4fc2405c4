// Release 0.2.2 stores a state, which today's code then converts.

import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runJob } from "../../runtime/index.ts";
import { eventually } from "../support/eventually.ts";
import { readLines } from "../support/feed.ts";
import { JobFile, ROOT, replay, sorted } from "../support/job.ts";
import { checkOut, RELEASES, useRelease } from "../support/releases.ts";
import { unlistedFiles } from "../support/state-files.ts";
import { onTerminal } from "../support/terminal.ts";

const KEYS = 3000;
const ROWS_PER_RUN = 2000;
const TIMEOUT_MS = 240_000;

/** While the file `hold` exists, one source's thread stands still, so no epoch can be committed. */
const jobIn = (folder) => `
  import { count, customSource, defineJob, jsonLines, sum } from "livejoin";
  export default defineJob(import.meta, () => {
    const folder = ${JSON.stringify(folder)};
    const { existsSync, readFileSync } = process.getBuiltinModule("node:fs");
    const holder = customSource("holder", async function* (_signal, _last, caughtUp) {
      while (existsSync(folder + "/hold")) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
      caughtUp();
      await new Promise(() => {});
    });
    const rows = customSource("rows", async function* (_signal, last = -1, caughtUp) {
      const count = Number(readFileSync(folder + "/count", "utf8"));
      for (let n = last + 1; n < count; n++) {
        yield { row: { id: n % ${KEYS}, part: n % 7, n, text: "x".repeat(200) }, position: n };
      }
      caughtUp();
      await new Promise(() => {});
    });
    return rows.union(holder).toTable({ key: "id" })
      .groupBy("part", { rows: count(), total: sum("n") })
      .to(jsonLines(folder + "/out.jsonl").sink());
  });`;

/** A job whose state 0.2.2 has stored. */
async function storedByRelease() {
  const file = new JobFile();
  const release = await checkOut(RELEASES[2]);
  let count = 0;

  /** Gives the source more rows, and runs the code in a folder until it has caught up. */
  function run(code, options = {}) {
    count += ROWS_PER_RUN;
    writeFileSync(join(file.folder, "count"), String(count));
    useRelease(file, code);
    return file.run({ parallelism: 2, ...options, flags: ["--until-caught-up", ...(options.flags ?? [])] });
  }

  async function catchUp(code, options) {
    expect(await run(code, options)).toMatchObject({ status: 0 });
    const live = Array.from({ length: count }, (_, n) => n).slice(-KEYS);
    const totals = Array.from(
      Map.groupBy(live, (n) => n % 7),
      ([part, all]) => ({ part, rows: all.length, total: Math.sumPrecise(all) }),
    );
    expect(replay(readLines(file))).toEqual(sorted(totals));
  }

  function query(sql) {
    using database = new Database(join(file.state, "state.db"));
    return database.query(sql).values();
  }

  writeFileSync(file.path, jobIn(file.folder));
  await catchUp(release);
  useRelease(file, ROOT);
  return { file, release, run, catchUp, query };
}

test(
  "a conversion is refused, with nothing changed, when the disk lacks room",
  async () => {
    const { file, release, run, catchUp, query } = await storedByRelease();
    const content = () =>
      ["records", "state", "outbox", "pragma_user_version"].map((table) => query(`SELECT * FROM ${table}`));
    const before = content();

    // The disk claims to have room for one more copy of the old state, which is too little.
    const [[stored]] = query("SELECT sum(length(bytes)) FROM state");
    const preload = join(file.folder, "small-disk.cjs");
    writeFileSync(preload, `require("node:fs").statfsSync = () => ({ bavail: ${stored}, bsize: 1 });`);
    expect(await run(ROOT, { runtime: "bun", env: { BUN_OPTIONS: `--preload ${preload}` } })).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(
        /needs up to \d+ MB of free disk, and there is \d+ MB\. Nothing was changed/,
      ),
    });

    expect(content()).toEqual(before);
    expect(unlistedFiles(file.state)).toEqual([]);
    await catchUp(release);
  },
  TIMEOUT_MS,
);

test(
  "a conversion that is killed before its first commit leaves the state to 0.2.2",
  async () => {
    const { file, release, run, catchUp, query } = await storedByRelease();
    for (const point of ["state-adopted", "before-commit"]) {
      expect((await run(ROOT, { env: { LIVEJOIN_FAIL_AT: point } })).status, point).toBe("SIGKILL");
      await catchUp(release);
    }

    await catchUp(ROOT, { parallelism: 3 });
    expect(query("SELECT count(*) FROM state")).toEqual([[0]]);
    expect(unlistedFiles(file.state)).toEqual([]);
    await catchUp(ROOT);
    expect((await run(release)).stderr).toContain("Upgrade livejoin");
  },
  TIMEOUT_MS,
);

test(
  "a conversion shows its progress in the status and as a bar, until it is committed",
  async () => {
    const { file } = await storedByRelease();
    const hold = join(file.folder, "hold");
    writeFileSync(hold, "");

    {
      await using job = onTerminal(file, "--state", file.state);
      await eventually(() => expect(job.lines().at(-1)).toMatch(/^converting the state █+░* \d+%$/));
    }

    const job = runJob(file.path, { state: file.state, parallelism: 3 });
    try {
      await eventually(() => expect(job.status().converted).toBeGreaterThan(0.9));
      expect(job.status().converted).toBeLessThanOrEqual(1);
      rmSync(hold);
      await eventually(() => expect(job.status()).toMatchObject({ state: "running", converted: null }));
    } finally {
      rmSync(hold, { force: true });
      await job.stop();
    }
  },
  TIMEOUT_MS,
);
