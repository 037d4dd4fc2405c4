import { JobError } from "../../connector.ts";
import type { TableFingerprint } from "./catalog/drift.ts";
import type { ServerIdentity } from "./server.ts";
import type { SlotState } from "./slot.ts";
import type { Lsn } from "./wire/lsn.ts";

/**
 * Where a job stands in a PostgreSQL log. Positions are stored, and every later release must read them:
 * add optional fields, and never change what one means.
 */
export interface PostgresPosition {
  readonly system: string;
  readonly timeline: number;
  /** The version of the publication that the log is read through. */
  readonly publication: string;
  /** Where to go on reading. The stored rows hold every commit before it, and no later one except as `loads` says. */
  readonly lsn: Lsn;
  /** By table id. */
  readonly fingerprints: Readonly<Record<string, TableFingerprint>>;
  /** By table id. Present until the first snapshots are complete and the log has been read up to them. */
  readonly loads?: Readonly<Record<string, StoredSnapshot>>;
  /** The LSN at which the slot was created. A slot that stands before it is an earlier one, restored from a backup. */
  readonly slotStart?: Lsn;
  readonly landmark?: LastTransaction;
}

/**
 * The last transaction before a position that changed a published table. `fork.ts` looks for it to recognise the log.
 * Until one has been read, this has only a `commitLsn`, at which reading began.
 */
export interface LastTransaction {
  readonly commitLsn: Lsn;
  readonly xid?: number;
  /** The commit time, in epoch milliseconds. */
  readonly time?: number;
}

/**
 * How far a table's unpublished snapshot has got. After an interruption it consists of parts from several snapshots.
 */
export interface StoredSnapshot {
  /** The LSN of the first part. The commits before it are in the rows, and must not be applied again. */
  readonly first: Lsn;
  /** The LSN of the last part. A commit between the two may or may not be in the rows. */
  readonly last: Lsn;
  /** The first page of the table that has yet to be read, or null once all have been. */
  readonly page: number | null;
}

/** Throws if the position comes from an unrelated server, whose rows would replace the job's. */
export function refuseOtherServer(
  position: PostgresPosition | undefined,
  server: ServerIdentity,
  address: string,
): void {
  if (position !== undefined && position.loads === undefined && position.system !== server.system) {
    throw new JobError(
      "settings",
      `${address} is not the PostgreSQL server that this job has been reading: its system identifier is ` +
        `${server.system}, not ${position.system}. Check the URL, or run with --rebuild to start again from it.`,
    );
  }
}

/** Why the slot cannot deliver what follows the position, and so must be replaced. Undefined if it may be able to. */
export function findSlotProblem(
  position: PostgresPosition | undefined,
  { server, publication }: { server: ServerIdentity; publication: string | undefined },
  slot: SlotState | undefined,
  [formerDatabase]: readonly string[],
): string | undefined {
  if (position === undefined || position.system !== server.system) {
    return "no snapshot has been finished";
  }
  if (formerDatabase !== undefined) {
    return `the job has been reading the database "${formerDatabase}"`;
  }
  if (position.timeline !== server.timeline || position.lsn > server.end) {
    return "the server was promoted, or restored from a backup";
  }
  if (slot === undefined) {
    return "the replication slot is gone";
  }
  if (slot.invalidated) {
    return "the server invalidated the replication slot";
  }
  return position.publication === publication ? undefined : "the publication was dropped or altered";
}
