import type { JobStatus } from "../coordinator/status.ts";
import type { RecentOutput } from "./recent-output.ts";

/** A job as the HTTP interface sees it, wherever it runs. Nothing that it gives holds a secret. */
export interface ServedJob {
  readonly id: string;
  /** The name of its file. */
  readonly file: string;
  readonly output: RecentOutput;
  status(): JobStatus;
  /** Resolves once the job is no longer running, even if it failed. */
  stop(): Promise<void>;
}

/** A job in a response. */
export interface JobView extends Omit<JobStatus, "state"> {
  readonly id: string;
  readonly job: string;
  readonly status: JobStatus["state"];
}

/** What a response says about a job. */
export function viewOf(job: ServedJob): JobView {
  const { state, ...details } = job.status();
  return { id: job.id, job: job.file, status: state, ...details };
}
