import { statfsSync } from "node:fs";
import { JobError } from "../failures/errors.ts";
import type { JobState } from "./deployment.ts";

const MEGABYTE = 1024 * 1024;
/** The new files are smaller than the old state, but a job that must also compute its state again briefly holds two copies. */
const ROOM_FACTOR = 2;
/** A smaller conversion is over before anyone could read of it. */
const SILENT_BYTES = 16 * MEGABYTE;

/**
 * Prepares for the conversion of a state in an earlier format, which the threads do as they open it. Gives the bytes to be
 * converted, which is 0 for a state in the present format. Throws if the disk lacks room, and changes nothing.
 */
export function prepareConversion({ path, manifest }: JobState, log: (message: string) => void): number {
  const bytes = manifest.journalBytes;
  if (bytes === 0) {
    return 0;
  }

  const { bavail, bsize } = statfsSync(path);
  if (bavail * bsize < bytes * ROOM_FACTOR) {
    throw new JobError(
      "fatal",
      `The state in ${path} has an earlier format. Converting it needs up to ${megabytes(bytes * ROOM_FACTOR)} of free ` +
        `disk, and there is ${megabytes(bavail * bsize)}. Nothing was changed. Free some space, then start the job again.`,
    );
  }
  if (bytes > SILENT_BYTES) {
    log(
      `Converting ${megabytes(bytes)} of state to the present format. The old state is kept until that is committed.`,
    );
  }
  return bytes;
}

function megabytes(bytes: number): string {
  return `${Math.ceil(bytes / MEGABYTE)} MB`;
}
