// The messages between the coordinator and the worker threads. Rows go from thread to thread through channels instead,
// and reach the coordinator only in the small blobs that a commit stores.

import type { Commit, TargetDescription } from "../contracts/sink.ts";
import type { JobIdentity } from "../contracts/source.ts";
import type { CollationWeights } from "../data/comparison/collation.ts";
import type { Schema } from "../data/schema.ts";
import type { Barrier } from "../exchange/barrier.ts";
import type { Failure } from "../failures/errors.ts";
import type { TypedPlan } from "../plan/typed-plan.ts";
import type { Budget } from "../state/files/budget.ts";
import type { Contribution } from "./environment.ts";
import type { ThreadMetrics } from "./metrics.ts";
import type { CommitRecord } from "./records.ts";
import type { TailedChange } from "./tailed-change.ts";

/** All that a thread needs to build the plan and find its place in it. */
export interface ThreadSetup {
  readonly url: string;
  /** The outline of the coordinator's plan. */
  readonly outline: string;
  /** The number in each output's name. */
  readonly sinkNumbers: readonly number[];
  readonly params: Readonly<Record<string, string>>;
  readonly job: JobIdentity;
  readonly owner: string;
  readonly rebuilt: boolean;
  /** Whether the stored results are about to be discarded. That happens between the checks and the start. */
  readonly afresh: boolean;
  readonly parallelism: number;
  readonly thread: number;
  /** To each thread that it exchanges rows with, by number. */
  readonly ports: ReadonlyMap<number, MessagePort>;
  /** The folder with the commit log and the state files. */
  readonly statePath: string;
  /** The memory of the `StagingLimit`. */
  readonly staging: SharedArrayBuffer;
  readonly budget: Budget;
  readonly commit: CommitRecord;
  /** How long a source or sink may keep failing, in milliseconds. */
  readonly timeoutMs: number;
  /** Whether another process may be given this thread's work. */
  readonly clustered?: boolean;
}

/** What the coordinator asks of a thread, in this order. A thread has only those that concern it. */
export interface Commands {
  /** Tests a source's settings, and gives the schema of each of its tables and streams. */
  checkSource(): Promise<readonly Schema[]>;
  /** Gives the columns of each sink's target, where those are fixed. */
  describeTargets(): Promise<readonly (TargetDescription | undefined)[]>;
  /** Asks a source's server for the weights of a collation. */
  collation(id: string): Promise<CollationWeights | undefined>;
  checkSinks(typed: TypedPlan): Promise<void>;
  /** Loads the committed state and begins to work. */
  start(typed: TypedPlan): void;
  /** Asks a source to end the epoch, as soon as it is between two transactions. */
  close(barrier: Barrier): void;
  pause(paused: boolean): void;
  committed(epoch: number): void;
  /** Starts or stops sampling delivered changes, for readers of the output's tail. */
  tap(wanted: boolean): void;
  /** Answers a `confirm`. */
  confirmed(id: number): void;
  /** Closes all connections. */
  stop(): Promise<void>;
}

/** A message to a thread. A call with `reply` is answered. */
export type CoordinatorMessage =
  | { readonly setup: ThreadSetup }
  | { readonly command: keyof Commands; readonly argument: unknown; readonly reply: boolean };

/** A change in a source's condition, which the coordinator is told of. */
export type SourceEvent = "loaded" | "connected" | "disconnected" | "caught-up";

/** A message from a thread. */
export type ThreadMessage =
  | Contribution
  | { readonly type: "reply"; readonly command: keyof Commands; readonly value: unknown }
  /** In a cluster, asks whether the thread's work is still its own. If it is not, no answer comes. */
  | { readonly type: "confirm"; readonly id: number }
  | { readonly type: "failed"; readonly failure: Failure }
  | { readonly type: "log"; readonly level: "log" | "warn"; readonly message: string }
  /** The thread's own code called `process.exit`. Deno has no event that says so. */
  | { readonly type: "exited" }
  | {
      readonly type: "metrics";
      readonly thread: number;
      readonly metrics: ThreadMetrics;
    }
  /** The thread has converted this many more bytes of an earlier format's state. */
  | { readonly type: "converted"; readonly bytes: number }
  | { readonly type: "tailed"; readonly changes: readonly TailedChange[] }
  /** A source or a sink has failed, and will try again. */
  | { readonly type: "retrying"; readonly node: string; readonly message: string }
  /** A sink that was retrying works again. */
  | { readonly type: "recovered"; readonly node: string }
  /** A source has something for `epoch` to commit: rows if `urgent`, and otherwise only its position. */
  | { readonly type: "dirty"; readonly epoch: number; readonly urgent: boolean }
  | { readonly type: "source"; readonly source: string; readonly event: SourceEvent }
  | {
      readonly type: "delivered";
      readonly sink: string;
      readonly delivery: Commit & { readonly receipt: unknown };
      /** How many changes the target has taken since the last such notice. */
      readonly changes: number;
    };
