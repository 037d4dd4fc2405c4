/**
 * The phases that a captured table goes through, and the rule for whether a logged change applies over a snapshot.
 *
 * ```text
 * stale ──▶ loading ──▶ ahead ──▶ overlap ──▶ live
 *   ▲  └──▶ dropped                  │          │
 *   └────────────────────────────────┴──────────┘
 * ```
 */

import type { CapturedTable, PreviousCopy, SourceTransaction } from "./reader.ts";
import type { Recount } from "./recount.ts";

/**
 * What a table does with the transaction that is being read.
 *
 * - `stale`: skips it. The log has failed to explain a change, so the table waits for a new snapshot.
 * - `loading`: sees none, because the log is not read while its snapshot is.
 * - `ahead`: skips it, because its snapshot already holds it.
 * - `overlap`: replays it as upserts and deletes by key, because its snapshot may or may not hold it.
 * - `live`: applies it as its next change.
 * - `dropped`: skips it. The table no longer exists, or no longer matches its request, and its copy is empty.
 */
export type TablePhase = "stale" | "loading" | "ahead" | "overlap" | "live" | "dropped";

/** Whether `first` lies earlier in a database's log than `second`. */
export type IsBefore<Offset> = (first: Offset, second: Offset) => boolean;

/**
 * Where a snapshot lies in the log, as the low and high watermarks of DBLog and Debezium say it. The snapshot holds
 * every transaction before `low`, none from `high` on, and any of those between. In an exact one the two are equal.
 */
export interface SnapshotWindow<Offset> {
  readonly low: Offset;
  readonly high: Offset;
  /** Set if the snapshot lacks some transactions before `low`. Says whether the one with this id is among them. */
  readonly misses?: (transactionId: number) => boolean;
}

/** A transaction that is being read from the log. */
export interface LogTransaction<Offset> {
  /** Its place in the order of commits. */
  readonly offset: Offset;
  /** The id that `SnapshotWindow.misses` takes. */
  readonly id?: number;
  /** Called once, just before its first change to a captured table. */
  describe(): SourceTransaction;
}

/** The rows of a stale table that its next snapshot keeps, provided that the table's definition has not changed. */
export interface PartialSnapshot<Offset> {
  /** The rows hold every transaction before this offset. */
  readonly low: Offset;
  /** Whether the table was read to its end, so that only the log is missing. */
  readonly isLoaded?: boolean;
  /** Where the scan stopped, as `SnapshotBatch.cursor` gave it. */
  readonly cursor?: unknown;
  /** Says which rows of a table without a key must be counted again. */
  readonly recount?: Recount<Offset>;
}

/** One physical table of one request, from one snapshot to the next. Only `TableStateMachine` changes it. */
export interface TableState<Offset, Definition> {
  /** The index of its request. */
  readonly request: number;
  rows: CapturedTable<Definition>;
  phase: TablePhase;
  /** Where its snapshot lies in the log. It is cleared when the snapshot is published. */
  window?: SnapshotWindow<Offset>;
  /** While it is `loading`: where a later scan could go on. Undefined if that scan would have to start again. */
  cursor?: unknown;
  /** Takes the place of the replay in `overlap`, for a table without a key. */
  readonly recount?: Recount<Offset>;
  /** Set while it is `stale`. */
  staleness?: Staleness<Offset>;
  /** While a repair is unpublished: the copy that the job has seen, if that goes on following the log. */
  previous?: TableState<Offset, Definition>;
  /** Set if this is the `previous` of another table. */
  readonly previousCopy?: PreviousCopy<Definition>;
  /** The last transaction that changed its rows since they took their present schema. */
  changedBy?: LogTransaction<Offset>;
}

/** Why a table needs a snapshot, and what can be saved. */
export interface Staleness<Offset> {
  /** Completes the sentence "orders: …" in the job's log. */
  readonly reason: string;
  /** Whether the log still has every change to its rows, as it does when only its columns were altered. */
  readonly isLogUnbroken: boolean;
  readonly partial?: PartialSnapshot<Offset>;
}

/** Whether a table takes the changes of the transaction that is being read. */
export function isFollowing({ phase }: { readonly phase: TablePhase }): boolean {
  return phase === "live" || phase === "overlap";
}

/** The phase, for the transaction at `offset`, of a table whose snapshot has been read. */
export function phaseAt<Offset>(
  { low, high, misses }: SnapshotWindow<Offset>,
  offset: Offset,
  transactionId: number | undefined,
  isBefore: IsBefore<Offset>,
): TablePhase {
  if (isBefore(offset, low)) {
    return transactionId !== undefined && misses?.(transactionId) ? "live" : "ahead";
  }
  return isBefore(offset, high) ? "overlap" : "live";
}
