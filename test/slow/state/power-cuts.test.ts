import { expect, spyOn, test } from "bun:test";
import { Merge } from "../../../runtime/state/index/merge.ts";
import { FragileJob, surviveFailures } from "../../support/power-cuts.ts";
import { propertySettings } from "../../support/random.ts";

const { seed, numRuns: CUTS } = propertySettings(10_000);

test(`the state outlasts ${CUTS} power cuts, with kills, failed syncs and a full disk between them`, () => {
  const ofCommit = ["write log", "sync log", "syncFolder", "before database", "after database", "remove log"];
  expect([...surviveFailures(seed, CUTS)]).toContainValues([
    ...["commit", "rescaling"].flatMap((phase) => ofCommit.map((step) => `${phase} ${step}`)),
    "commit write index",
    "commit sync index",
    "commit remove index",
    "commit sync output",
    "delivery remove output",
    "conversion write log",
    "conversion sync log",
    "recovery write log",
    "recovery truncate log",
    "recovery remove log",
  ]);
}, 3_600_000);

test("it outlasts power cuts during a merge that takes several epochs, and a restart in the middle of one", () => {
  using job = new FragileJob(seed);
  using merges = spyOn(Merge.prototype, "advance");
  const runEpoch = (changes) => job.runEpoch({ changes, kinds: ["timers"], keys: 1_000_000, deletes: 0 });
  const runIntoMerge = () => {
    do {
      runEpoch(2000);
    } while (merges.mock.results.at(-1)?.value !== false);
  };

  job.restart({ parallelism: 1, isBroadcast: false });
  runIntoMerge();
  job.kill();
  job.restart();
  merges.mockClear();
  runIntoMerge();

  const steps = job.cutAtEveryStep(() => {
    while (!merges.mock.results.at(-1).value) {
      runEpoch(1);
    }
  });
  expect(steps).toContainValues(["commit write index", "commit sync index", "commit remove index"]);
}, 240_000);
