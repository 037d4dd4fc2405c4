import { Topology } from "../exchange/topology.ts";
import { runWithRestarts } from "./restarts.ts";
import type { JobRun } from "./settings.ts";
import { StateFolder } from "./state-folder.ts";
import { createWorker, spawnThreads } from "./threads.ts";

/** Runs a job in this process, on its state folder. */
export async function runLocally(run: JobRun): Promise<void> {
  using state = new StateFolder(run.settings.state);

  // The first attempt's workers load the engine while this thread still reads the job's code.
  const early = new Topology(run.job.plan, run.settings.parallelism).threads.map(({ role }) =>
    createWorker(role),
  );
  try {
    await runWithRestarts(run, {
      recover: () => state.recover(),
      spawn: (topology, setup, onNotice) => spawnThreads(topology, setup, onNotice, early.splice(0)),
    });
  } finally {
    for (const worker of early) {
      worker.terminate();
    }
  }

  // The threads leave their temporary files, and whatever they wrote after the last commit.
  state.recover();
}
