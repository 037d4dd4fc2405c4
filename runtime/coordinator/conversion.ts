// The threads convert a state of an earlier format as they open it. This file works out what that will take.

import { statfsSync } from "node:fs";
import { sharedGroups } from "../data/key.ts";
import type { Topology } from "../exchange/topology.ts";
import { JobError } from "../failures/errors.ts";
import { nodeOfOwner, type TypedPlan } from "../plan/typed-plan.ts";
import type { StoredBlob } from "../state/commit/commit-log.ts";
import { fromSpan } from "../state/commit/commit-reader.ts";
import { ownerOfSpace } from "../state/commit/manifest.ts";
import type { JobState } from "./deployment.ts";
import { type StateNeeds, stateNeedsOf } from "./state-needs.ts";

const MEGABYTE = 1024 * 1024;
/** A smaller conversion is over before anyone could read of it. */
const SILENT_BYTES = 16 * MEGABYTE;

/** The work of converting a state, or some threads' part of it. */
export interface Conversion {
  /** The size of the old state that the threads need. */
  readonly storedBytes: number;
  /** The bytes that they copy. It is more than is stored if several partitions copy the same key groups. */
  readonly copiedBytes: number;
}

/** Adds up the blobs of an earlier format among `blobs`, for the threads that have these `needs`. */
export function conversionOf(blobs: readonly StoredBlob[], needs: StateNeeds): Conversion {
  let storedBytes = 0;
  let copiedBytes = 0;

  for (const { space, span, size } of blobs.filter((blob) => blob.table === "state")) {
    const groups = fromSpan(span);
    storedBytes += size;
    for (const { copied } of needs.get(nodeOfOwner(ownerOfSpace(space))) ?? []) {
      copiedBytes += (size * sharedGroups(groups, copied)) / sharedGroups(groups, groups);
    }
  }
  return { storedBytes, copiedBytes };
}

/**
 * Throws if the disk lacks room for a conversion in the folder `path`. Beside the copies, it needs room for the rows that
 * are computed from them, and later for the write-ahead log of the commit that erases the old state.
 */
export function requireRoom(path: string, { storedBytes, copiedBytes }: Conversion): void {
  if (storedBytes === 0) {
    return;
  }

  const { bavail, bsize } = statfsSync(path);
  const needed = storedBytes + copiedBytes;
  if (bavail * bsize < needed) {
    throw new JobError(
      "fatal",
      `The state in ${path} has an earlier format. Converting it needs up to ${megabytes(needed)} of free ` +
        `disk, and there is ${megabytes(bavail * bsize)}. Nothing was changed. Free some space, then start the job again.`,
    );
  }
}

/**
 * Gives the bytes that all threads together must copy, which is 0 for a state in the present format. Throws if the disk
 * lacks room, and changes nothing.
 */
export function prepareConversion(
  state: JobState,
  topology: Topology,
  { migrations }: TypedPlan,
  log: (message: string) => void,
): number {
  if (state.manifest.journalBytes === 0) {
    return 0;
  }

  const needs = stateNeedsOf(topology, [...topology.threads.keys()], migrations);
  const conversion = conversionOf(state.log.blobs(), needs);
  if (!state.isShared) {
    requireRoom(state.path, conversion);
  }
  if (conversion.storedBytes > SILENT_BYTES) {
    const size = megabytes(conversion.storedBytes);
    log(`Converting ${size} of state to the present format. The old state is kept until that is committed.`);
  }
  return conversion.copiedBytes;
}

function megabytes(bytes: number): string {
  return `${Math.ceil(bytes / MEGABYTE)} MB`;
}
