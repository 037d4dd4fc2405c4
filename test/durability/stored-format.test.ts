// Each folder in `fixtures/` holds a state that a release stored. Every later release must open it, whole.

import { expect, test } from "bun:test";
import { cpSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Batch } from "../../runtime/data/batch.ts";
import { FORMAT_VERSION } from "../../runtime/state/commit/format.ts";
import { ENTRIES } from "../fixtures/format-1-columns/entries.ts";
import { JobFile, ROOT, replay, sorted } from "../support/job.ts";

const VERSIONS = Array.from({ length: FORMAT_VERSION }, (_, index) => index + 1);

/** Worked out from the two input files by the definitions of the joins. */
const EXPECTED = {
  join: [
    [1, null],
    [2, null],
    [3, null],
    [4, 11],
    [4, 12],
    [4, 13],
  ],
  groupBy: [
    { k: 7, total: "7.00", ids: [1, 2] },
    { k: null, total: "3.00", ids: [3] },
    { k: "球", total: "4.00", ids: [4] },
  ],
  windowJoin: [
    ...[[1, 11]],
    ...[
      [1, 11],
      [2, 12],
      [3, null],
    ],
    ...[
      [2, 12],
      [1, 12],
      [3, null],
      [4, 13],
      [4, 12],
    ],
    ...[
      [1, null],
      [4, 13],
      [4, 12],
    ],
  ],
  sessions: [
    { k: "球", rows: 2, total: "1.75", window_start: 10, window_end: 42 },
    { k: "球", rows: 3, total: "5.25", window_start: 100, window_end: 145 },
    { k: 7, rows: 3, total: "7.10", window_start: 95, window_end: 140 },
    { k: null, rows: 1, total: "3.00", window_start: 97, window_end: 127 },
  ],
  intervalJoin: [
    [1, 11],
    [2, 12],
    [1, 12],
    [3, null],
    [4, 13],
    [4, 12],
  ],
  lookup: [
    [1, 11],
    [2, 12],
    [3, null],
    [4, 11],
    [1, null],
  ],
  asOfJoin: [
    [1, null],
    [2, null],
    [3, null],
    [4, 11],
    [1, 12],
  ],
};

test.each(VERSIONS)(
  "a state of format %d resumes, with every operator's rows and the outbox",
  async (version) => {
    const fixture = join(ROOT, `test/fixtures/format-${version}`);
    const file = new JobFile();
    cpSync(fixture, file.folder, { recursive: true });
    mkdirSync(file.state);
    cpSync(join(fixture, "state.db"), join(file.state, "state.db"));

    const job = await file.run({ parallelism: 2 });
    expect(job).toMatchObject({ status: 0, stderr: "" });

    job.stdout = readFileSync(join(fixture, "printed.txt"), "utf8") + job.stdout;
    for (const [name, rows] of Object.entries(EXPECTED)) {
      expect({ [name]: replay(job.json(name)) }).toEqual({ [name]: sorted(rows) });
    }
  },
);

test("a long journal blob of format 1, with every form of column, gives its entries", () => {
  const batch = Batch.from(readFileSync(join(ROOT, "test/fixtures/format-1-columns/journal.blob")));
  const entries = [];
  while (batch.next()) {
    entries.push([batch.key, batch.version, batch.weight < 0 ? "deleted" : batch.row()]);
  }

  expect(entries).toEqual(ENTRIES.map(([key, id, value]) => [key, id, value ?? "deleted"]));
});
