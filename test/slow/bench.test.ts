import { afterAll, expect, test } from "bun:test";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { $ } from "bun";
import { checkOut } from "../../bench/harness/earlier.ts";
import { WORKLOADS } from "../../bench/workloads/all.ts";

const BENCH = join(import.meta.dir, "../../bench");
const folder = mkdtempSync(join(tmpdir(), "livejoin-report-"));
afterAll(() => rmSync(folder, { recursive: true }));

test("every workload of the benchmark runs, gives the right result and can be published", async () => {
  const file = join(folder, "report.json");
  const { exitCode, stderr } =
    await $`${process.execPath} ${BENCH}/main.ts --runs 1 --scale 0.002 --json ${file}`.quiet().nothrow();
  expect(exitCode, stderr.toString()).toBe(0);

  const { results } = await Bun.file(file).json();
  expect(results.map(({ name }) => name)).toEqual([...WORKLOADS.keys()]);
  for (const { name, outcomes } of results.filter(({ name }) => name !== "launch" && name !== "codec")) {
    expect(outcomes[0].samples[0].digest, name).toMatch(/^[1-9]\d* rows/);
    expect(outcomes[0].figures.peakMegabytes, name).toBeGreaterThan(0);
  }

  const tables = await $`${process.execPath} ${BENCH}/publish.ts ${file}`.text();
  for (const { title } of WORKLOADS.values()) {
    expect(tables).toContain(`### ${title}\n`);
  }
}, 300_000);

test("an earlier commit runs beside today's code, and its results are checked too", async () => {
  const file = join(folder, "against.json");
  const workloads = ["live-join", "backlog-file", "backlog-postgres", "snapshot", "fan-out", "restart"];
  const { exitCode, stdout, stderr } =
    await $`${process.execPath} ${BENCH}/main.ts ${workloads} --against HEAD --runs 1 --scale 0.002 --json ${file}`
      .quiet()
      .nothrow();
  // Otherwise the cache would gain a copy for every commit that is tested.
  rmSync((await checkOut("HEAD")).folder, { recursive: true });
  expect(exitCode, stderr.toString()).toBe(0);

  const { results } = await Bun.file(file).json();
  for (const { name, outcomes } of results) {
    expect(outcomes[1].role, name).toBe("earlier livejoin");
    expect(outcomes[1].samples[0].digest, name).toMatch(/^[1-9]\d* rows/);
  }
  expect(stdout.toString().match(/today's cost against/g)).toHaveLength(workloads.length);
}, 300_000);
