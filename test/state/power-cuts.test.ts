// The state on a disk that loses, tears and reorders all that was not synced. `slow/state/` has many more such cuts.

import { expect, spyOn, test } from "bun:test";
import { Merge } from "../../runtime/state/index/merge.ts";
import { FragileJob, surviveFailures } from "../support/power-cuts.ts";
import { propertySettings } from "../support/random.ts";

const { seed, numRuns } = propertySettings(100);

test("a power cut at any step of a commit or a delivery loses no acknowledged row or output", () => {
  using job = new FragileJob(seed);
  job.restart();

  const steps = job.cutAtEveryStep(() => {
    job.runEpoch({ changes: 20, outputRows: 1 });
    job.runEpoch({ changes: 400, kinds: ["maps"], value: (n) => `${n}`.repeat(100), outputRows: 5 });
    job.runEpoch({ changes: 20, delivers: true });
  });
  expect(steps).toContainValues([
    "commit write log",
    "commit sync log",
    "commit sync output",
    "commit syncFolder",
    "commit before database",
    "commit after database",
    "delivery remove output",
  ]);
});

test("so does one at any step of flushing, merging and cleaning", () => {
  using job = new FragileJob(seed);
  using merges = spyOn(Merge.prototype, "advance");
  job.restart({ parallelism: 1, isBroadcast: false });

  const steps = job.cutAtEveryStep(() => {
    for (let epoch = 0; epoch < 8; epoch++) {
      job.runEpoch({ changes: 200, kinds: ["maps"], purges: true });
    }
  });
  expect(steps).toContainValues([
    "commit write index",
    "commit sync index",
    "commit remove index",
    "commit remove log",
  ]);
  expect(merges).toHaveBeenCalled();
});

test("so does one at any step of converting an earlier format, of a recovery, and of rescaling", () => {
  using job = new FragileJob(seed, { isOld: true });

  const steps = job.cutAtEveryStep(() => {
    job.restart({ parallelism: 1, isBroadcast: false });
    job.runEpoch({ changes: 10 });
    job.kill();
    job.restart({ parallelism: 2, isBroadcast: true });
    job.runEpoch({ changes: 10 });
  });
  expect(steps).toContainValues([
    "conversion sync log",
    "conversion after database",
    "recovery write log",
    "rescaling remove log",
  ]);
});

test("power cuts, kills, failed syncs and a full disk, one after another, lose nothing that was acknowledged", () => {
  surviveFailures(seed, numRuns);
});
