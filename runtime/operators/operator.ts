// The contract between operators and the runtime.
//
// An operator has no thread, no I/O and no clock. The runtime guarantees that:
// - all changes with one key reach one instance;
// - a version's retraction arrives after its insertion, although other changes of an epoch come in any order;
// - an epoch is closed on all inputs before the next begins, with the same time and watermark everywhere;
// - what the operator writes to its store commits together with what it emits.

import type { Batch } from "../data/batch.ts";
import type { Coroutine, Emit, Scheduler, Version, Weight } from "../data/change.ts";
import type { Key } from "../data/key.ts";
import type { Encoded } from "../data/words/value.ts";
import type { Store } from "../state/store.ts";
import type { RowContext, Side } from "./context.ts";
import type { Logic } from "./logic.ts";
import type { PreviousState } from "./previous-state.ts";

/** A version on its way to a channel, which may be encoded already. */
export type ChannelVersion = Version | Encoded;

/** Snapshots load without emitting anything, and are then emitted together as the first epoch with rows. */
export type JobPhase = "loading" | "first" | "live";

/** The job's phase, time and watermark at the end of an epoch. */
export interface EpochProgress {
  readonly phase: JobPhase;
  /** The processing time of all rows in the epoch. */
  readonly time: number;
  /** The watermark of the operator's inputs. */
  readonly watermark: number;
}

export interface OperatorContext extends RowContext {
  readonly store: Store;
  /**
   * Emits a result. A table's change also has the key under which it was made, which is the same for its insertion
   * and its retraction. The row and the version may be encoded, and are then not used after the call.
   */
  readonly emit: (row: unknown, time: number, version?: ChannelVersion, weight?: Weight, key?: Key) => void;
  readonly scheduler: Scheduler;
  /** The end of the previous epoch. */
  readonly previous: EpochProgress;
  /** Counts and keeps a row that came too late, and sends it to the operator's `late()` stream. */
  late(row: unknown, time: number): void;
  owns(key: Key): boolean;
}

/** One partition's instance of a stateful operator. */
export interface Operator {
  receive(side: Side, batch: Batch): Coroutine;
  /** Ends an epoch. */
  close(progress: EpochProgress): Coroutine;
  /** The earliest time at which results are due, on the operator's `clock`. */
  nextDue?(): number | undefined;
  /** Takes over state that was stored under other rules, before any input. Every operator with state has it. */
  migrate?(earlier: PreviousState): Coroutine;
}

/** How changes find their partition. */
export interface Route {
  /**
   * `key`: to the partition that owns the key. `all`: to every partition. `any`: all of an epoch to one partition,
   * which keeps its order.
   */
  readonly to: "key" | "all" | "any";
  keyOf(row: unknown, version: ChannelVersion | undefined): Key;
  /** Whether the keys only spread rows over partitions. A migration then leaves each stored row under its key. */
  readonly isArbitrary?: boolean;
}

/** A stateful operator as the plan holds it. */
export interface OperatorDefinition {
  /** The call that made it, such as `windowJoin`. */
  readonly label: string;
  /** The options, apart from functions, that give its state a meaning. State is never kept across a change to them. */
  readonly settings: unknown;
  /** Which time fires its results. */
  readonly clock?: "event" | "processing" | undefined;
  /** For a table: a variant of the operator that emits every change with its event time, which an as-of join needs. */
  readonly history?: OperatorDefinition;
  /** For a table: whether it retracts a row only where one of its inputs has. */
  readonly monotonic?: boolean;
  /** The input that must be complete before the other's rows are looked at. */
  readonly awaits?: Side;
  /** The input whose past rows it depends on, and not only the current ones. */
  readonly historical?: Side;
  /** Whether its results can be computed again by replaying its input tables over its own state. */
  readonly isRecomputable?: boolean;
  readonly logic: Logic;
  route(side: Side, context: RowContext): Route;
  create(context: OperatorContext): Operator;
  /** The one input whose watermark it follows. By default it is the least of all. */
  readonly follows?: Side;
  /** How far its results' watermark trails its inputs', because it emits rows that have waited. */
  readonly lag?: number;
  /** Whether its results' times come from processing time, so that their watermark follows the clock. */
  readonly stampsProcessingTime?: boolean;
}

export interface StepContext extends RowContext {
  /** Counts and keeps a row that cannot be read. */
  reject(row: unknown, reason: string): void;
  /** For a step that sets event time: raises its watermark. */
  advance(watermark: number): void;
  /** For a step that sets event time: counts a row that is dated too far ahead of the clock to move the watermark. */
  countAhead(): void;
}

/** A stateless operator as the plan holds it. It runs in the thread that produced the row. */
export interface StepDefinition {
  readonly label: string;
  readonly settings?: unknown;
  /** Present if the step sets event time, and so has a watermark of its own. */
  readonly eventTime?: { readonly idleAfter: number };
  readonly logic: Logic;
  /** Gives the function that takes the rows of input number `input`. */
  create(context: StepContext, emit: Emit, input: number): Emit;
}
