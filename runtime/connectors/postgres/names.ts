import { hash } from "node:crypto";
import { JobError, type JobIdentity } from "../../connector.ts";
import type { DatabaseSettings } from "../connection/settings.ts";

/** The names of a job's replication slot and publication. */
export interface ReplicationNames {
  readonly slot: string;
  readonly publication: string;
  /** The publication that an administrator may create for the job. Its name does not depend on the state folder. */
  readonly sharedPublication: string;
  /** The prefix that the default names share for this job and database, whatever the state folder. */
  readonly prefix: string;
  /** The comment on a publication that shows that this job created it, and so may alter and drop it. */
  readonly ownerMark: string;
}

const MAX_NAME_BYTES = 63;
const SLOT_NAME = /^[a-z0-9_]{1,63}$/;

/** Gives the names from the options, or defaults like `livejoin_order_details_5f0c11aa_9be1d3c07a4452f8`. */
export function namesOf({ database, options }: DatabaseSettings, job: JobIdentity): ReplicationNames {
  // The readable part is truncated and lossy, and slot names are server-wide, so a hash keeps the prefix unique.
  const readable = job.name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "_")
    .slice(0, 24);
  const prefix = `livejoin_${readable}_${hashOf(`${job.name}\0${database}`, 8)}_`;
  const standard = prefix + job.stateId.slice(0, 16);

  // A job may read one database through several named slots, each with tables of its own.
  const { slot = standard } = options;
  const ofSlot = slot === standard ? "" : hashOf(slot, 4);
  const publication = options.publication ?? standard + ofSlot;
  const sharedPublication = options.publication ?? `${prefix}shared${ofSlot}`;

  if (!SLOT_NAME.test(slot)) {
    throw new JobError(
      "settings",
      `"${slot}" cannot name a replication slot. Use up to 63 lower-case letters, digits and underscores.`,
    );
  }
  if (publication === "" || Buffer.byteLength(publication) > MAX_NAME_BYTES) {
    throw new JobError("settings", `"${publication}" cannot name a publication. Use 1 to 63 bytes.`);
  }
  return { slot, publication, sharedPublication, prefix, ownerMark: `Made by livejoin for ${standard}` };
}

function hashOf(text: string, digits: number): string {
  return hash("sha256", text, "hex").slice(0, digits);
}
