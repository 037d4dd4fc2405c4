import type { Disk } from "../files/disk.ts";
import {
  type CommitLog,
  type FileRecord,
  type FileSet,
  OUTPUT_PREFIX,
  outputRecord,
  SHARD_PREFIX,
  type Staged,
  type StoredBlob,
} from "./commit-log.ts";

type Piece = StoredBlob & { readonly table: "pieces" };

/** What a manifest does to the state files. */
export type ManifestDisk = Pick<Disk, "sync" | "syncFolder" | "remove" | "forget">;

/**
 * The coordinator's account of which files and blobs make up the state. It turns what the threads stage into commits,
 * and deletes what each commit makes obsolete. A commit has three steps, and a crash after any of them loses nothing:
 *
 * 1. The files that the epoch relies on are synced.
 * 2. One write to the commit log replaces the records that name them.
 * 3. The files that no record names any more are deleted.
 */
export class Manifest {
  readonly #log: CommitLog;
  readonly #disk: ManifestDisk | undefined;
  /** The committed files, by the name of the record that lists them. */
  readonly #fileSets = new Map<string, readonly FileRecord[]>();
  /** By file. */
  readonly #pieces = new Map<string, Piece[]>();
  /** By sink, and then by epoch in order. */
  readonly #outputs = new Map<string, Map<number, StoredBlob[]>>();
  /** An earlier format's state, by space. */
  readonly #journals = new Map<string, StoredBlob[]>();
  /** By epoch, the changes that must wait for its commit. */
  readonly #pending = new Map<number, Exclude<Staged, { bytes: unknown }>[]>();
  /** These are deleted once the next sync has made that safe. */
  #obsoleteFiles: string[] = [];

  /** Discards the blobs of epochs after the `committed` one. A cluster's coordinator has no `disk`. */
  constructor(log: CommitLog, committed: number, disk?: ManifestDisk) {
    this.#log = log;
    this.#disk = disk;

    for (const [name, { files }] of fileSetsIn(log)) {
      this.#fileSets.set(name, files);
    }
    // A piece of no committed file is left by a conversion that died, if the earlier release then committed more epochs.
    const names = new Set(this.files.map(({ name }) => name));
    for (const blob of log.blobs()) {
      if (blob.epoch > committed || (blob.table === "pieces" && !names.has(blob.file))) {
        log.deleteBlob(blob);
      } else {
        this.#index(blob);
      }
    }
  }

  /** All committed files. */
  get files(): FileRecord[] {
    return [...this.#fileSets.values()].flat();
  }

  /** The size of what is still stored in an earlier format. */
  get journalBytes(): number {
    return sizeOf([...this.#journals.values()].flat());
  }

  piecesOf(file: string): readonly Piece[] {
    return this.#pieces.get(file) ?? [];
  }

  /** The bytes that wait for each sink, in the order of their epochs. With `epoch`, only those of that one. */
  outputSizes(epoch?: number): { sink: string; epoch: number; bytes: number }[] {
    return [...this.#outputs].flatMap(([sink, outputs]) =>
      (epoch === undefined ? [...outputs.keys()] : outputs.has(epoch) ? [epoch] : []).map((one) => {
        const inFile = this.#fileSets.get(outputRecord(sink, one))?.[0]?.length ?? 0;
        return { sink, epoch: one, bytes: sizeOf(outputs.get(one) ?? []) + inFile };
      }),
    );
  }

  /** Adds something to `epoch`. A sync may store a blob earlier, but a restart discards it unless that epoch was committed. */
  stage(epoch: number, staged: Staged): void {
    if (staged.type === "piece") {
      const { file, offset, bytes } = staged;
      this.#index(this.#log.addBlob({ table: "pieces", file, offset, epoch }, bytes));
    } else if (staged.type === "output") {
      const { sink, token, bytes } = staged;
      this.#index(this.#log.addBlob({ table: "outbox", sink, epoch, token }, bytes));
    } else {
      this.#pending.getOrInsert(epoch, []).push(staged);
    }
  }

  /** Commits `epoch`. The caller has set the record that names it. */
  commit(epoch: number): void {
    const fileSets = new Map<string, FileSet | undefined>();
    for (const staged of this.#pending.get(epoch) ?? []) {
      if (staged.type === "files") {
        fileSets.set(staged.record, staged.value);
      } else {
        this.#deleteJournal(staged.space);
      }
    }
    this.#pending.delete(epoch);

    const newFiles = [...fileSets].filter(([record, value]) => this.#replace(record, value, epoch));
    if (newFiles.length > 0) {
      this.#disk?.syncFolder();
    }
    this.sync(epoch);
  }

  /** Stores all changes so far. Only `commit` gives an `epoch`. */
  sync(epoch?: number): void {
    this.#log.sync(epoch);
    for (const name of this.#obsoleteFiles.splice(0)) {
      this.#disk?.remove(name);
    }
  }

  /** Deletes a sink's output up to and including `last`. */
  trimOutbox(sink: string, last: number): void {
    const outputs = this.#outputs.get(sink);
    for (const [epoch, blobs] of outputs ?? []) {
      if (epoch > last) {
        break;
      }
      this.#deleteBlobs(blobs);
      this.#replace(outputRecord(sink, epoch), undefined, epoch);
      outputs?.delete(epoch);
    }
  }

  /** Deletes the state and the output of every operator, source and sink whose name `keep` refuses. */
  clear(keep: (owner: string) => boolean): void {
    for (const sink of this.#outputs.keys().filter((sink) => !keep(sink))) {
      this.trimOutbox(sink, Number.POSITIVE_INFINITY);
    }
    for (const record of this.#fileSets.keys().filter((record) => !keep(ownerOf(record)))) {
      this.#replace(record, undefined, 0);
    }
    for (const space of this.#journals.keys().filter((space) => !keep(ownerOfSpace(space)))) {
      this.#deleteJournal(space);
    }
  }

  #index(blob: StoredBlob): void {
    if (blob.table === "pieces") {
      this.#pieces.getOrInsert(blob.file, []).push(blob);
    } else if (blob.table === "outbox") {
      this.#outputs.getOrInsert(blob.sink, new Map()).getOrInsert(blob.epoch, []).push(blob);
    } else {
      this.#journals.getOrInsert(blob.space, []).push(blob);
    }
  }

  /** Gives a record its new value, and syncs the files that need it. Says whether any was synced for the first time. */
  #replace(record: string, value: FileSet | undefined, epoch: number): boolean {
    const before = new Map(this.#fileSets.get(record)?.map((file) => [file.name, file]));
    let hasNewFile = false;

    for (const { name, synced } of value?.files ?? []) {
      const syncedBefore = before.get(name)?.synced ?? 0;
      before.delete(name);
      if (synced > syncedBefore) {
        this.#disk?.sync(name);
        this.#disk?.forget(name);
        hasNewFile ||= syncedBefore === 0;
        // In a cluster, this epoch has sent those bytes again as larger pieces.
        this.#deletePieces(name, (piece) => piece.offset >= syncedBefore && piece.epoch < epoch);
      }
    }
    for (const name of before.keys()) {
      this.#deletePieces(name, () => true);
      this.#obsoleteFiles.push(name);
    }

    if (value !== undefined) {
      this.#fileSets.set(record, value.files);
      this.#log.setRecord(record, value);
    } else if (this.#fileSets.delete(record)) {
      this.#log.deleteRecord(record);
    }
    return hasNewFile;
  }

  #deletePieces(file: string, matches: (piece: Piece) => boolean): void {
    const kept = this.piecesOf(file).filter((piece) => !matches(piece));
    this.#deleteBlobs(this.piecesOf(file).filter(matches));
    if (kept.length > 0) {
      this.#pieces.set(file, kept);
    } else {
      this.#pieces.delete(file);
    }
  }

  #deleteJournal(space: string): void {
    this.#deleteBlobs(this.#journals.get(space) ?? []);
    this.#journals.delete(space);
  }

  #deleteBlobs(blobs: readonly StoredBlob[]): void {
    for (const blob of blobs) {
      this.#log.deleteBlob(blob);
    }
  }
}

/** All records that keep files alive, by their names. The caller vouches for the type. */
export function fileSetsIn<Listing extends FileSet>(log: Pick<CommitLog, "records">): Map<string, Listing> {
  return new Map([SHARD_PREFIX, OUTPUT_PREFIX].flatMap((prefix) => [...log.records<Listing>(prefix)]));
}

/** The source, operator or sink that a collection of an earlier format belongs to. */
export function ownerOfSpace(space: string): string {
  return space.slice(0, space.indexOf("/"));
}

/** The source, operator or sink that a record of files belongs to. */
export function ownerOf(record: string): string {
  return record.split("/")[1] as string;
}

function sizeOf(blobs: readonly StoredBlob[]): number {
  return blobs.reduce((sum, { size }) => sum + size, 0);
}
