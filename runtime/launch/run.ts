// Starts a job, on this machine or as one process of a cluster, and gives the handle by which it is watched and stopped.

import { stat } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import { importJob, type Job } from "../api/define.ts";
import type { JobRun } from "../coordinator/settings.ts";
import { JobError, toFailure } from "../failures/errors.ts";
import { withoutPasswords } from "../failures/redaction.ts";
import { Monitor } from "../status/monitor.ts";
import type { JobStatus } from "../status/status.ts";
import { Tails } from "../status/tails.ts";
import type { TailedChange } from "../tasks/tailed-change.ts";
import { loadJob, type RunOptions, settingsOf } from "./options.ts";

/** A running job. */
export interface JobHandle {
  /** Resolves when the job has ended or been stopped. Rejects with a `JobError` if it failed. */
  readonly done: Promise<void>;
  /** Commits what has been read, delivers it, and gives `done`. */
  stop(): Promise<void>;
  status(): JobStatus;
  /**
   * A sample of what the sinks deliver from now on: up to 100 changes a second for each. It ends with the job.
   * Cancel it when you are done. A reader that falls behind misses changes, and never slows the job.
   *
   * @example
   * for await (const { sink, json } of job.tail()) console.log(sink, json);
   */
  tail(): ReadableStream<TailedChange>;
}

/**
 * Starts the job that a file exports, with this thread as its coordinator.
 *
 * @example
 * const job = runJob("jobs/order-details.ts", { params: { ORDERS_URL: url } });
 * await job.stop();
 */
export function runJob(file: string | URL, options?: RunOptions): JobHandle {
  const url = file instanceof URL || file.startsWith("file:") ? String(file) : pathToFileURL(file).href;
  return launch(importCurrent(new URL(url)), options);
}

/** Imports a job's file as it is now. Modules are cached by URL, and this process may have run an earlier version. */
async function importCurrent(url: URL): Promise<Job> {
  const { mtimeMs } = await stat(url).catch((cause: unknown) => {
    throw new JobError("settings", `There is no file ${url.pathname}. Give the path of a job.`, { cause });
  });
  const job = await importJob(`${url.href}?modified=${Math.round(mtimeMs * 1000)}`);
  return { ...job, url: url.href };
}

/**
 * Starts a job that is imported already, or is being imported. `onState` is called at each commit that changes the
 * `state` in the job's status, before any sink is told of that commit.
 */
export function launch(
  job: Job | Promise<Job>,
  options: RunOptions | undefined,
  onState?: (status: JobStatus) => void,
): JobHandle {
  const stopper = new AbortController();
  const monitor = new Monitor(onState);
  const tails = new Tails();

  async function execute(): Promise<void> {
    try {
      const imported = await job;
      const settings = settingsOf(imported.url, options);
      await deploy({
        job: loadJob(imported, settings.params),
        settings,
        monitor,
        tails,
        signal: stopper.signal,
      });
      monitor.stopped();
    } catch (cause) {
      const { kind, message } = toFailure(cause);
      monitor.failed(message);
      throw new JobError(kind, withoutPasswords(message));
    }
  }

  const done = execute().finally(() => tails.end());
  // A caller may look at `status()` alone, and must not be ended by an unhandled rejection for that.
  done.catch(() => undefined);

  return {
    done,
    stop: () => {
      stopper.abort();
      return done;
    },
    status: () => monitor.status(),
    tail: () => tails.open(),
  };
}

async function deploy(run: JobRun): Promise<void> {
  const { job, settings, monitor } = run;
  for (const name of Object.keys(settings.params).filter((given) => !(given in job.params))) {
    const message = `The job's function did not read the parameter ${name}. Check its spelling.`;
    settings.warn(message);
    monitor.note(message);
  }

  if (settings.cluster !== undefined) {
    const { runInCluster } = await import("../cluster/member.ts");
    return await runInCluster(run, settings.cluster);
  }

  // Imported lazily, since the job's threads import this file too and need no coordinator.
  const { runLocally } = await import("../coordinator/local.ts");
  await runLocally(run);
}
