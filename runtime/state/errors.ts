import { JobError, messageOf } from "../failures/errors.ts";

/** The error for state that is not as it was stored. */
export function damaged(path: string, detail: string, cause?: unknown): JobError {
  const advice =
    "Nothing was changed. Restore the folder from a backup, or move it away and start with --rebuild, which " +
    "also names any PostgreSQL slot that the old state left behind.";
  return new JobError("fatal", `The state in ${path} is damaged: ${detail}. ${advice}`, { cause });
}

/** The error for a full disk, and for any other failure to use a file in the state folder. */
export function unwritable(path: string, cause: unknown): JobError {
  const advice = "Check the disk's free space and the folder's permissions, then start the job again.";
  const message = `The state cannot be stored in ${path}: ${messageOf(cause)}. ${advice}`;
  return new JobError("fatal", `${message} Nothing that was committed is lost.`, { cause });
}
