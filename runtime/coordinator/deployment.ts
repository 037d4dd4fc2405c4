import type { CommitLog } from "../state/commit/commit-log.ts";
import type { LastEpochFile } from "../state/commit/last-epoch-file.ts";
import type { Manifest } from "../state/commit/manifest.ts";
import type { CommitRecord } from "../tasks/records.ts";
import type { RejectedFile } from "./rejected-rows.ts";
import type { spawnThreads } from "./threads.ts";

/** A job's state, as its coordinator holds it. */
export interface JobState {
  /** The folder that this process's threads read. */
  readonly path: string;
  /** What messages call the state, where that is not its folder. */
  readonly name?: string;
  /** Whether it is a cluster's. Each process then holds only a part, and checks its own disk for room. */
  readonly isShared?: boolean;
  readonly log: CommitLog;
  /** A new one for each attempt. */
  readonly manifest: Manifest;
  /** The last commit. */
  readonly commit: CommitRecord;
  readonly rejected: Pick<RejectedFile, "path" | "append">;
  readonly lastEpoch?: LastEpochFile;
}

/** Where a job's state is kept and its threads run: on this machine, or in a cluster. */
export interface Deployment {
  /** Discards all that is not committed, and gives the state. It is called before each attempt. */
  recover(): JobState | Promise<JobState>;
  readonly spawn: typeof spawnThreads;
}
