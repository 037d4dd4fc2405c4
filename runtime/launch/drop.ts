import { existsSync } from "node:fs";
import type { Job } from "../api/define.ts";
import { createGroup } from "../contracts/sink-group.ts";
import { abandonedBy, recordIn, type StoredState } from "../coordinator/compatibility.ts";
import type { RunSettings } from "../coordinator/settings.ts";
import { withStoredSinks } from "../coordinator/sink-names.ts";
import { removeState, StateFolder } from "../coordinator/state-folder.ts";
import { UNKNOWN_SCHEMA } from "../data/schema.ts";
import { Backoff } from "../failures/backoff.ts";
import { JobError } from "../failures/errors.ts";
import type { Plan } from "../plan/plan.ts";
import { databasePath } from "../state/paths.ts";
import { loadJob, type RunOptions, settingsOf } from "./options.ts";
import { isInUse } from "./state-view.ts";

/** How long a drop is retried. A server holds a job's slot until it notices that the job has gone. */
const TIMEOUT_MS = 5000;

/** Removes a job's state, and what it keeps on its servers: slots, publications and markers. */
export async function dropJob(job: Job, options: RunOptions): Promise<void> {
  const settings = settingsOf(job.url, options);
  const { plan } = loadJob(job, settings.params);
  if (settings.cluster !== undefined) {
    const { dropCluster } = await import("../cluster/drop.ts");
    return await dropCluster(settings, settings.cluster, (state) => dropFromServers(state, plan, settings));
  }

  if (!existsSync(databasePath(settings.state))) {
    throw new JobError(
      "settings",
      `${settings.state} holds no state. Name the job's folder with --state. A job that was submitted to livejoin serve is deleted there, on its page or with DELETE /jobs/ID.`,
    );
  }

  if (isInUse(settings.state)) {
    throw new JobError(
      "fatal",
      `The job is running on ${settings.state}, so nothing was removed. Stop it first.`,
    );
  }

  {
    using state = new StateFolder(settings.state);
    await dropFromServers(state, plan, settings);
  }

  removeState(settings.state);
  settings.log(`Removed ${settings.state}, and what the job kept on the servers that it names.`);
}

async function dropFromServers(state: StoredState, declared: Plan, settings: RunSettings): Promise<void> {
  const job = recordIn(state);
  if (job === undefined) {
    return;
  }

  const plan = withStoredSinks(declared, job);
  abandonedBy(plan, job).forEach(settings.log);
  for (const source of plan.sources) {
    const created = await source.definition.create(plan.readsOf(source), plan.identityFor(source, job));
    const backoff = new Backoff(settings.log, TIMEOUT_MS);
    await backoff.retry(async () => await created.drop?.(), new AbortController().signal);
  }
  for (const nodes of plan.sinkGroups) {
    const context = { job, schema: UNKNOWN_SCHEMA, leftOut: [], owner: "", log: settings.log };
    const group = await createGroup(
      nodes.map(({ definition, inputs }) => ({ definition, context: { ...context, input: inputs[0].kind } })),
    );
    await group.drop();
  }
}
