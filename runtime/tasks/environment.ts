import type { Bytes } from "../data/codec.ts";
import type { Barrier } from "../exchange/barrier.ts";
import type { Network } from "../exchange/network.ts";
import type { Topology } from "../exchange/topology.ts";
import type { ObservationNotes } from "../operators/observations.ts";
import type { TypedPlan } from "../plan/typed-plan.ts";
import type { Staged } from "../state/commit/commit-log.ts";
import type { CommitReader } from "../state/commit/commit-reader.ts";
import type { Storage } from "../state/files/storage.ts";

/** A row that was rejected as late or unreadable, and goes to `rejected.jsonl`. */
export interface Rejected {
  readonly kind: "late" | "unreadable";
  /** The operator or source that rejected it. */
  readonly at: string;
  readonly reason: string;
  readonly row: unknown;
}

/** What one instance of a source, an operator or a sink says when it has finished an epoch. */
export interface TaskReport {
  readonly task: string;
  readonly barrier: Barrier;
  readonly observations: ObservationNotes;
  /** The steps that set event time and saw a row. */
  readonly active: readonly string[];
  readonly rows: number;
  readonly stateSize: number;
  /** Greater than every id that the thread has given out. */
  readonly nextId: number;
  /** An operator's earliest time at which results are due. */
  readonly due?: number | undefined;
  /** When its state next needs an epoch for merging or cleaning, even if no row comes. */
  readonly maintenanceDue: number;
  /** A source's position. */
  readonly position?: unknown;
  /** When the oldest of a source's rows in this epoch was written at the source, by this machine's clock. */
  readonly origin?: number | undefined;
}

/**
 * What tasks hand to the coordinator for an epoch's commit. In a cluster, it gets a staged blob's place in Kafka instead
 * of its bytes.
 */
export type Contribution = { readonly epoch: number } & (
  | { readonly type: "staged"; readonly staged: Staged }
  | { readonly type: "rejected"; readonly rejected: Bytes }
  | { readonly type: "finished"; readonly report: TaskReport }
);

/** The encoded rows that a contribution carries, if any. */
export function bytesOf(contribution: Contribution): Bytes | undefined {
  if (contribution.type === "staged") {
    return "bytes" in contribution.staged ? contribution.staged.bytes : undefined;
  }
  return contribution.type === "rejected" ? contribution.rejected : undefined;
}

/** A thread, as the tasks that run in it see it. */
export interface TaskEnvironment {
  readonly topology: Topology;
  readonly typed: TypedPlan;
  readonly thread: number;
  readonly network: Network;
  readonly reader: CommitReader;
  readonly storage: Storage;
  /** The barrier of the commit from which the job starts. */
  readonly committed: Barrier;
  /** The bytes that may be in flight to one sink, over all its channels. */
  readonly bytesAheadOfSink: number;
  nextId(): number;
  contribute(contribution: Contribution): void;
  /** Reports that more of an earlier format's state has been converted. */
  onConverted?(bytes: number): void;
}

/** Gives each thread its own share of the numbers from `floor` up, so that no two threads give the same. */
export function idSequence(floor: number, thread: number, topology: Topology): () => number {
  const stride = topology.threads.length;
  let next = floor + thread - stride;
  return () => {
    next += stride;
    return next;
  };
}
