// One process of a cluster. It joins the job's Kafka consumer group, which assigns the work anew whenever a process
// joins or leaves. Each such assignment is a generation, in which the job restarts from its last commit.

import { createHash } from "node:crypto";
import { once } from "node:events";
import packageJson from "../../package.json" with { type: "json" };
import { hasCode } from "../connectors/kafka/errors.ts";
import { fingerprintOf } from "../coordinator/fingerprint.ts";
import type { JobRun, LoadedJob } from "../coordinator/settings.ts";
import { Topology } from "../exchange/topology.ts";
import { Backoff } from "../failures/backoff.ts";
import { isTransient, JobError } from "../failures/errors.ts";
import { Clients } from "./clients.ts";
import { runGeneration } from "./generation.ts";
import { type Generation, Membership } from "./membership.ts";
import { clusterOf } from "./settings.ts";
import { cacheFolder, StateCache } from "./state-cache.ts";
import { prepareTopics, withAdmin } from "./topics.ts";
import { describeUnits, unitsOf } from "./units.ts";

/** Runs a job as one of several processes, until the job ends or this process is asked to leave. */
export async function runInCluster(run: JobRun, brokers: string): Promise<void> {
  const { job, monitor, signal } = run;
  let { settings } = run;
  const cluster = clusterOf(settings.name, brokers);
  refuseLocalEndpoints(job);

  using cache = StateCache.open(cacheFolder(settings.state));
  const topology = new Topology(job.plan, settings.parallelism);
  const backoff = new Backoff(settings.warn, settings.retryTimeoutMs);
  let hasReachedKafka = false;
  let refusedSince: number | undefined;

  /** Joins the group and serves its generations. A retry joins anew, so that all processes restart after a failure. */
  async function join(): Promise<void> {
    const protocolName = await protocolNameOf(run);

    await withAdmin(cluster, async (admin) => {
      // Once this succeeds the address is right, so later failures are retried. One may come from a topic that another
      // process has just created and that some brokers do not know yet.
      await admin.listTopics();
      hasReachedKafka = true;
      await prepareTopics(admin, cluster, unitsOf(topology).length);
    });

    await using membership = new Membership(cluster, topology, protocolName, () => cache.units);
    const stopped = once(signal, "abort").then(() => undefined);

    while (!signal.aborted) {
      const generation = await Promise.race([membership.generation, stopped]);
      if (generation === undefined || (await serve(generation)) === "ended") {
        return;
      }
      if (!signal.aborted) {
        monitor.restarting("The cluster's work is being shared out anew.");
      }
    }
  }

  function onStarted(): void {
    settings = { ...settings, rebuild: false, keepState: false };
  }

  async function serve(generation: Generation): Promise<"ended" | "over"> {
    if (settings.rebuild && generation.units.length < unitsOf(topology).length) {
      const advice = "Stop the others, start this one, and start them without the flag once it has begun.";
      throw new JobError("settings", `--rebuild needs this to be the cluster's only process. ${advice}`);
    }

    refusedSince = undefined;
    settings.log(
      `This process runs ${describeUnits(topology, generation.units) || "nothing, and stands by"}.`,
    );

    const onCommitted = (): void => backoff.progressed();
    using clients = new Clients(cluster);
    return await runGeneration({
      ...run,
      settings,
      topology,
      cache,
      clients,
      generation,
      onStarted,
      onCommitted,
    });
  }

  function explained(thrown: unknown): unknown {
    if (hasCode(thrown, "INCONSISTENT_GROUP_PROTOCOL")) {
      // The processes that differ may be dead ones, which remain members until their sessions expire.
      refusedSince ??= Date.now();
      const mayPass = Date.now() - refusedSince < cluster.sessionTimeout;
      return new JobError(
        mayPass ? "transient" : "settings",
        "--cluster: the processes that run this job differ from this one in the job's code or parameters, in " +
          "--parallelism or --until-caught-up, or in the release of livejoin. Stop them all before changing these.",
      );
    }

    const error = cluster.explain(thrown);
    const mayBeTypo = isTransient(error) && !hasReachedKafka && cache.units.length === 0;
    return mayBeTypo ? new JobError("settings", error.message, { cause: error }) : error;
  }

  const attempt = (): Promise<void> => join().catch((error: unknown) => Promise.reject(explained(error)));
  await backoff.retry(attempt, signal, { onFailure: ({ message }) => monitor.restarting(message) });
  cache.tidy();
}

/**
 * Hashes all on which the processes must agree, as the name of the group's protocol. Addresses are left out, since
 * machines may reach the same server by different ones.
 */
async function protocolNameOf({ job, settings }: JobRun): Promise<string> {
  const { addresses, labels, targets, ...code } = await fingerprintOf(job, settings.name);
  const agreed = [packageJson.version, job.version, code, settings.parallelism, settings.untilCaughtUp];
  return createHash("sha256").update(JSON.stringify(agreed)).digest("hex").slice(0, 16);
}

function refuseLocalEndpoints({ plan }: LoadedJob): void {
  const local = [...plan.sources, ...plan.sinks.flat()].find(({ definition }) => definition.local);
  if (local !== undefined) {
    const advice = "Use a database or a Kafka topic instead, or run the job without --cluster.";
    const problem = "is on one machine, and a cluster moves sources and sinks between machines";
    throw new JobError("settings", `${local.definition.name} ${problem}. ${advice}`);
  }
}
