import type { Bytes } from "../../data/codec.ts";

/** What a commit records of a state file. */
export interface FileRecord {
  readonly name: string;
  /** Any bytes after this are of an epoch that was not committed. */
  readonly length: number;
  /** The bytes from here to `length` are durable only as pieces in the commit log. */
  readonly synced: number;
}

/** A record that keeps files alive. A file that no such record names is deleted. */
export interface FileSet {
  readonly files: readonly FileRecord[];
}

/** The names of such records start with one of these, then have their owner's name and a slash. */
export const SHARD_PREFIX = "shard/";
export const OUTPUT_PREFIX = "output/";

/** The name of the record of the file that holds the rest of an epoch's output, if it is too large for blobs. */
export function outputRecord(sink: string, epoch: number): string {
  return `${OUTPUT_PREFIX}${sink}/${epoch}`;
}

/** What a thread sends the coordinator to be stored. It takes effect only when its epoch is committed. */
export type Staged =
  /** Bytes that were appended to a file. */
  | { readonly type: "piece"; readonly file: string; readonly offset: number; readonly bytes: Bytes }
  /** A batch of a sink's output. */
  | { readonly type: "output"; readonly sink: string; readonly token: string; readonly bytes: Bytes }
  /** The new value of a record that names files. Without a value, the record is deleted. */
  | { readonly type: "files"; readonly record: string; readonly value: FileSet | undefined }
  /** Deletes the blobs in which an earlier format stored a collection. */
  | { readonly type: "drop-journal"; readonly space: string };

/** What identifies a blob, apart from its bytes. The fields are stored under these names. */
export type BlobHeader = { readonly epoch: number } & (
  | { readonly table: "pieces"; readonly file: string; readonly offset: number }
  | { readonly table: "outbox"; readonly sink: string; readonly token: string }
  /** Only formats 1 to 3 wrote these. See `journal.ts`. */
  | { readonly table: "state"; readonly space: string; readonly image: number; readonly span: number }
);

/** A blob that a commit log holds. */
export type StoredBlob = BlobHeader & { readonly id: number; readonly size: number };

/**
 * Where the coordinator commits a job's state: named records, such as the sources' positions and the lists of state
 * files, and small blobs. On one machine it is `SqliteCommitLog`, and in a cluster `ClusterCatalog`. The `Manifest`
 * decides what goes in it.
 *
 * Each change can be read at once, and is stored atomically with all others by the next `sync`. If an implementation
 * returns from that before the data is durable, it must hold back the coordinator's messages until it is.
 */
export interface CommitLog {
  /** Reads a named record. The caller vouches for the type. */
  record<T>(name: string): T | undefined;
  /** Reads the records whose names start with `prefix`. */
  records<T>(prefix: string): Map<string, T>;
  setRecord(name: string, value: unknown): void;
  deleteRecord(name: string): void;
  /** Lists all blobs. Those of one table are in the order in which they were added. */
  blobs(): StoredBlob[];
  addBlob(header: BlobHeader, bytes: Bytes): StoredBlob;
  deleteBlob(blob: StoredBlob): void;
  /** Stores all changes so far. `epoch` is given if they commit one. */
  sync(epoch?: number): void;
  /** Spends a short time on giving unused disk space back. Says whether there is more to give. */
  shrink?(): boolean;
}
