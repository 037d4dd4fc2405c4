import { setImmediate as nextTurn } from "node:timers/promises";
import { Topology } from "../exchange/topology.ts";
import { JobError } from "../failures/errors.ts";
import { budgetOf } from "../state/files/budget.ts";
import { bytesOf } from "../tasks/environment.ts";
import type { ThreadMessage } from "../tasks/protocol.ts";
import { JOB_RECORD } from "../tasks/records.ts";
import { StagingLimit } from "../tasks/staging-limit.ts";
import { claimState, type StateCompatibility } from "./compatibility.ts";
import { prepareConversion } from "./conversion.ts";
import { Coordinator, type CoordinatorOptions } from "./coordinator.ts";
import type { Deployment } from "./deployment.ts";
import { type PlanningResult, planJob, type ServerMetadata } from "./planning.ts";
import type { JobRun } from "./settings.ts";
import { sizeOnDisk } from "./state-folder.ts";
import type { ThreadHandle } from "./threads.ts";

export interface AttemptOptions extends JobRun, Pick<CoordinatorOptions, "state" | "onCommit"> {
  readonly spawn: Deployment["spawn"];
  readonly compatibility: StateCompatibility;
  /** Identifies this run to the sinks' targets, and stays the same through its restarts. */
  readonly owner: string;
  /** Called once all sources and sinks have passed their checks. */
  onChecked(): void;
}

/**
 * Runs one attempt: one set of threads, from the last commit until the job ends or something fails. Every source and
 * sink is checked before any of them changes anything, so bad settings leave servers and state as they were.
 */
export async function runAttempt(options: AttemptOptions): Promise<void> {
  const { job, settings, state, compatibility, monitor, tails, signal } = options;
  const topology = new Topology(job.plan, settings.parallelism);
  const outcome = Promise.withResolvers<void>();
  const staging = new StagingLimit();
  /** What the partitions stage as they open their state, before there is a coordinator to take it. */
  const stagedEarly: ThreadMessage[] = [];
  let coordinator: Coordinator | undefined;
  let over = false;

  function end(error?: unknown): void {
    over = true;
    staging.lift();
    coordinator?.dispose();
    if (error === undefined) {
      outcome.resolve();
    } else {
      outcome.reject(error);
    }
  }

  function guard(action: () => void): void {
    try {
      if (!over) {
        action();
      }
    } catch (error) {
      end(error);
    }
  }

  function handle(notice: ThreadMessage): void {
    if (notice.type === "failed") {
      throw new JobError(notice.failure.kind, notice.failure.message);
    }
    if (notice.type === "log") {
      settings[notice.level](notice.message);
    } else if (notice.type === "tailed") {
      tails.publish(notice.changes);
    } else if (notice.type === "staged" && coordinator === undefined) {
      stagedEarly.push(notice);
    } else if (notice.type !== "metrics" && notice.type !== "converted") {
      coordinator?.handle(notice);
    }
    if (notice.type === "staged" || notice.type === "rejected") {
      staging.release(bytesOf(notice)?.length ?? 0);
    }
  }

  async function begin(): Promise<void> {
    const planned = await planJob(job.plan, await askServers(threads), state, compatibility);
    const { typed } = planned;
    await Promise.all(withRole(threads, "sink").map((thread) => thread.ask("checkSinks", typed)));
    guard(() => {
      monitor.converting(compatibility.afresh ? 0 : prepareConversion(state, topology, typed, settings.log));
      claimState(state, job.plan, compatibility, settings.log);
      options.onChecked();
      planned.notices.forEach(settings.warn);
    });

    // The partitions open their state before the sources start. That takes a while if they must copy it, for another
    // parallelism or from an earlier format.
    await Promise.all(withRole(over ? [] : threads, "partition").map((thread) => thread.ask("start", typed)));
    guard(() => start(planned));
  }

  function start({ typed, records: planned }: PlanningResult): void {
    const records = { ...planned, [JOB_RECORD]: compatibility.record };
    tails.watch((wanted) => {
      for (const thread of withRole(over ? [] : threads, "sink")) {
        thread.tell("tap", wanted);
      }
    });
    for (const thread of threads.filter(({ role }) => role !== "partition")) {
      thread.tell("start", typed);
    }
    coordinator = new Coordinator({ ...options, topology, threads, records, guard, onFinish: end });
    for (const notice of stagedEarly.splice(0)) {
      coordinator.handle(notice);
    }
    monitor.started(coordinator);
  }

  monitor.attempting(topology, compatibility.commit, () => sizeOnDisk(state.path));
  const { name, stateId, rebuilt } = compatibility.record;
  const threads = options.spawn(
    topology,
    {
      url: job.url,
      outline: job.plan.outline,
      sinkNumbers: job.plan.sinkNumbers,
      params: { ...settings.params, ...job.params },
      job: { name, stateId },
      owner: options.owner,
      rebuilt,
      afresh: compatibility.afresh,
      parallelism: settings.parallelism,
      statePath: state.path,
      staging: staging.memory,
      budget: budgetOf(settings.memory, topology.threads.length),
      commit: compatibility.commit,
      timeoutMs: settings.retryTimeoutMs,
    },
    (notice) => {
      monitor.handle(notice);
      guard(() => handle(notice));
    },
  );
  const interrupt = (): void => guard(() => (coordinator === undefined ? end() : coordinator.interrupt()));

  signal.addEventListener("abort", interrupt);
  begin().catch(end);
  try {
    await outcome.promise;
  } finally {
    signal.removeEventListener("abort", interrupt);
    await Promise.all(threads.map((thread) => thread.stop()));
    // The threads' last metrics are handled in the next turn.
    await nextTurn();
  }
}

function withRole(threads: readonly ThreadHandle[], role: ThreadHandle["role"]): ThreadHandle[] {
  return threads.filter((thread) => thread.role === role);
}

/** Checks the sources, and learns their columns and the targets'. */
async function askServers(threads: readonly ThreadHandle[]): Promise<ServerMetadata> {
  const sources = withRole(threads, "source");
  const sinks = withRole(threads, "sink");
  const schemas = await Promise.all(sources.map((thread) => thread.ask("checkSource", undefined)));
  const targets = await Promise.all(sinks.map((thread) => thread.ask("describeTargets", undefined)));
  return {
    schemas,
    targets: targets.flat(),
    collation: async (source, id) => await sources[source]?.ask("collation", id),
  };
}
