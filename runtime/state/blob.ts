import type { Bytes } from "../data/codec.ts";
import type { GroupRange } from "../data/key.ts";

/**
 * A run of entries of one space: the state of one collection, across all partitions.
 *
 * A journal blob holds changes to a range of key groups. An image holds one group, or a part of it, as it
 * was at the end of its epoch, and makes all that came before it for that group garbage.
 */
export interface StateBlob {
  readonly space: string;
  readonly groups: GroupRange;
  readonly image: boolean;
  readonly bytes: Bytes;
}

/** What a thread hands over for an epoch's commit. It counts only once that epoch is committed. */
export type Staged =
  | ({ readonly type: "state" } & StateBlob)
  | { readonly type: "drop"; readonly space: string }
  | { readonly type: "output"; readonly sink: string; readonly token: string; readonly bytes: Bytes };

/** The committed state, as a thread reads it at the start. */
export interface StateReader {
  /** The spaces whose names start with `prefix`. */
  spaces(prefix: string): string[];
  /** The blobs that overlap `groups`: the images, then the journal in the order it was written. */
  blobs(space: string, groups: GroupRange): Iterable<StateBlob & { readonly epoch: number }>;
}
