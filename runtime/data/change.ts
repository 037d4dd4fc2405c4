/**
 * Names one version of one row of a table, so that a retraction finds it without comparing values.
 * See `version.ts` for how versions are formed.
 */
export type Version = number | string;

/** A change adds a row version or retracts it. */
export type Weight = 1 | -1;

/** The time of an event that has no event time. */
export const NO_TIME = Number.NaN;

/**
 * Sends one change on. A table's change has a version and a weight; a stream's event has neither.
 * The receiver keeps `row`, so the caller must not change it afterwards. An operator may give it encoded.
 */
export type Emit = (row: unknown, time: number, version?: Version, weight?: Weight) => void;

/**
 * Work that may be long. It yields whenever its `Pace` is due, and is resumed when its turn comes again.
 * So one hot key neither fills memory nor starves the thread's other work.
 */
export type Work = Iterable<void>;

/** Tells `Work` when to yield: when its output has no room, or it has had its share of steps. */
export interface Pace {
  due(): boolean;
}

/** The net change to one row in one epoch, as sinks see it. Every event of a stream is a `"c"`. */
export type RowChange<T = unknown> =
  | { readonly op: "c"; readonly before: null; readonly after: T }
  | { readonly op: "u"; readonly before: T; readonly after: T }
  | { readonly op: "d"; readonly before: T; readonly after: null };
