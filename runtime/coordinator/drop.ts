import { existsSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { UNKNOWN_SHAPE } from "../data/schema.ts";
import { JobError } from "../errors.ts";
import type { Job } from "../job/define.ts";
import type { Plan } from "../job/plan.ts";
import { JobState } from "./job-state.ts";
import { loadJob, type RunOptions, type RunSettings, settingsOf } from "./settings.ts";

/** The folder is the user's choice and may hold other things, so only these are removed. */
const STATE_FILES = ["state.db", "state.db-wal", "state.db-shm", "rejected.jsonl", "lock"];

/** Removes a job's state, and what it keeps on its servers: slots, publications and markers. */
export async function dropJob(job: Job, options: RunOptions): Promise<void> {
  const settings = settingsOf(job.url, options);
  const { plan } = loadJob(job, settings.params);
  if (!existsSync(join(settings.state, "state.db"))) {
    throw new JobError("settings", `${settings.state} holds no state. Name the job's folder with --state.`);
  }

  await dropFromServers(plan, settings);

  for (const file of STATE_FILES) {
    rmSync(join(settings.state, file), { force: true });
  }
  if (readdirSync(settings.state).length === 0) {
    rmdirSync(settings.state);
  }
  settings.log(`Removed ${settings.state}, and all that the job kept on its servers.`);
}

async function dropFromServers(plan: Plan, settings: RunSettings): Promise<void> {
  using state = new JobState(settings.state);
  const job = state.record;
  if (job === undefined) {
    return;
  }

  for (const source of plan.sources) {
    await (await source.definition.create(plan.readsOf(source), plan.identityFor(source, job))).drop?.();
  }
  for (const { definition, inputs } of plan.sinks.flat()) {
    const context = { job, input: inputs[0].kind, shape: UNKNOWN_SHAPE, owner: "", log: settings.log };
    await (await definition.create(context)).drop?.();
  }
}
