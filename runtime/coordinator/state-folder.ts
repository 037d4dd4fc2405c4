import { readdirSync, rmdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { JobError } from "../failures/errors.ts";
import { LastEpochFile } from "../state/commit/last-epoch-file.ts";
import type { Manifest } from "../state/commit/manifest.ts";
import { recover } from "../state/commit/recovery.ts";
import { SqliteCommitLog } from "../state/commit/sqlite-commit-log.ts";
import { damaged } from "../state/errors.ts";
import { FolderDisk } from "../state/files/folder-disk.ts";
import { tryLockFolder } from "../state/lock.ts";
import { databasePath, filesPath } from "../state/paths.ts";
import { COMMIT_RECORD, type CommitRecord, NO_COMMIT } from "../tasks/records.ts";
import { RejectedFile } from "./rejected-rows.ts";

const FILES = { rejected: "rejected.jsonl", lastEpoch: "epoch", lock: "lock" } as const;

/** The bytes that a state takes on disk: its commit log with the write-ahead log, and its state files. */
export function sizeOnDisk(folder: string): number {
  const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  const files = new FolderDisk(filesPath(folder)).list().values();
  return files.reduce(
    (sum, size) => sum + size,
    sizeOf(databasePath(folder)) + sizeOf(`${databasePath(folder)}-wal`),
  );
}

/** Removes a state's files. The user chose the folder, so it is removed only if it holds nothing else. */
export function removeState(folder: string): void {
  const database = ["", "-wal", "-shm"].map((suffix) => databasePath(folder) + suffix);
  for (const path of [
    ...Object.values(FILES).map((file) => join(folder, file)),
    ...database,
    filesPath(folder),
  ]) {
    rmSync(path, { force: true, recursive: true });
  }
  if (readdirSync(folder).length === 0) {
    rmdirSync(folder);
  }
}

/** A state folder, locked and open. Only its owner can read it, since it holds copies of rows. */
export class StateFolder implements Disposable {
  readonly path: string;
  readonly log: SqliteCommitLog;
  readonly rejected: RejectedFile;
  readonly lastEpoch: LastEpochFile;
  /** `recover` makes it. */
  manifest!: Manifest;
  readonly #disk: FolderDisk;
  readonly #resources: DisposableStack;

  constructor(path: string) {
    const unlock = tryLockFolder(path);
    if (unlock === undefined) {
      throw new JobError("fatal", `Another copy of this job is running on ${path}. Stop it first.`);
    }

    using resources = new DisposableStack();
    resources.defer(unlock);
    this.path = path;
    this.rejected = new RejectedFile(join(path, FILES.rejected));
    this.lastEpoch = resources.use(new LastEpochFile(join(path, FILES.lastEpoch)));
    this.#disk = resources.use(new FolderDisk(filesPath(path)));
    this.log = resources.adopt(new SqliteCommitLog(databasePath(path), this.#disk), (log) => log.close());

    const { epoch } = this.commit.barrier;
    if (epoch < this.lastEpoch.epoch) {
      const detail = `it ends at epoch ${epoch}, but epoch ${this.lastEpoch.epoch} was committed`;
      throw damaged(databasePath(path), detail);
    }
    this.#resources = resources.move();
  }

  /** The last commit. */
  get commit(): CommitRecord {
    return this.log.record<CommitRecord>(COMMIT_RECORD) ?? NO_COMMIT;
  }

  /** Discards all that is not committed. */
  recover(): this {
    const { commit } = this;
    const bytes = this.rejected.recover(commit.rejected.bytes);
    if (bytes !== commit.rejected.bytes) {
      this.log.setRecord(COMMIT_RECORD, { ...commit, rejected: { ...commit.rejected, bytes } });
    }
    this.manifest = recover(this.log, this.#disk.create(), commit.barrier.epoch);
    return this;
  }

  [Symbol.dispose](): void {
    this.#resources.dispose();
  }
}
