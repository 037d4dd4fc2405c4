/**
 * Identifies one version of one row of a table, so that a retraction finds it without comparing values. A
 * row's first version is a unique number, and later or derived versions are strings built from it by
 * `version.ts`.
 */
export type Version = number | string;

/** A change adds a row version or retracts it. */
export type Weight = 1 | -1;

/** The time of an event that has no event time. */
export const NO_TIME = Number.NaN;

/**
 * Sends one change downstream. A table's change has a version and a weight, and a stream's event has neither.
 * The receiver keeps `row`, so the caller must not modify it afterwards. An operator may pass it still
 * encoded.
 */
export type Emit<V = Version> = (row: unknown, time: number, version?: V, weight?: Weight) => void;

/**
 * A long-running computation, written as a generator. It yields whenever `Scheduler.shouldYield` returns true, and its
 * task resumes it later. That keeps one hot key from filling memory or starving the thread's other work.
 */
export type Coroutine = Iterable<void>;

/** Tells a `Coroutine` when to yield: under back-pressure from its output, or when its time slice is used up. */
export interface Scheduler {
  shouldYield(): boolean;
}

/** The net change to one row in one epoch, as sinks see it. Every event of a stream is a `"c"`. */
export type RowChange<T = unknown> =
  | { readonly op: "c"; readonly before: null; readonly after: T }
  | { readonly op: "u"; readonly before: T; readonly after: T }
  | { readonly op: "d"; readonly before: T; readonly after: null };
