import { JobError } from "../../errors.ts";
import type { Capture } from "../database/reader.ts";
import type { Fingerprint } from "./catalog/drift.ts";
import type { Definition } from "./catalog/plan.ts";
import type { ServerIdentity } from "./server.ts";
import type { SlotState } from "./slot.ts";
import type { Lsn } from "./wire/lsn.ts";

/** Where a job stands in a PostgreSQL log. */
export interface Position {
  readonly system: string;
  readonly timeline: number;
  /** The version of the publication that the log is read through. */
  readonly publication: string;
  /** Every commit before this is in the stored rows, and no other. Null while a snapshot is unfinished. */
  readonly lsn: Lsn | null;
  /** By table id. */
  readonly fingerprints: Readonly<Record<string, Fingerprint>>;
}

/** The runtime, with this reader's types. */
export type PostgresCapture = Capture<Position, Definition>;

/** Follow the log from a position, or take a snapshot of every table first. */
export type Start = { readonly from: Lsn } | { readonly reason: string; readonly slot: "keep" | "replace" };

/** What the server holds for the job now. */
export interface Found {
  readonly server: ServerIdentity;
  readonly slot: SlotState | undefined;
  readonly publication: string | undefined;
}

/** Throws if the position comes from an unrelated server, whose rows would replace the job's. */
export function refuseOtherServer(
  position: Position | undefined,
  server: ServerIdentity,
  address: string,
): void {
  if (position !== undefined && position.lsn !== null && position.system !== server.system) {
    throw new JobError(
      "settings",
      `${address} is not the PostgreSQL server that this job has been reading: its system identifier is ` +
        `${server.system}, not ${position.system}. Check the URL, or run with --rebuild to start again from it.`,
    );
  }
}

/** Decides whether the slot can still deliver exactly what follows the position. */
export function chooseStart(position: Position | undefined, { server, slot, publication }: Found): Start {
  if (position === undefined || position.lsn === null) {
    return { reason: "no snapshot has been finished", slot: "replace" };
  }
  if (position.timeline !== server.timeline || position.lsn > server.end) {
    return { reason: "the server was promoted, or restored from a backup", slot: "replace" };
  }
  if (slot === undefined) {
    return { reason: "the replication slot is gone", slot: "replace" };
  }
  if (slot.invalidated) {
    return { reason: "the server invalidated the replication slot", slot: "replace" };
  }
  if (position.publication !== publication) {
    return { reason: "the publication was dropped or altered", slot: "replace" };
  }

  // The server would silently start at the slot's position. The slot is kept, so that a job which refuses
  // the repair can still resume from the newer state.
  if (slot.confirmed > position.lsn) {
    return { reason: "the replication slot is ahead of the job's state, as after a restore", slot: "keep" };
  }
  return { from: position.lsn };
}
