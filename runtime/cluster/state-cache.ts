import { rmSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { requireRoom } from "../coordinator/conversion.ts";
import { JobError } from "../failures/errors.ts";
import type { BlobHeader } from "../state/commit/commit-log.ts";
import { fileSetsIn, Manifest } from "../state/commit/manifest.ts";
import { recover } from "../state/commit/recovery.ts";
import { SqliteCommitLog } from "../state/commit/sqlite-commit-log.ts";
import { FolderDisk } from "../state/files/folder-disk.ts";
import { tryLockFolder } from "../state/lock.ts";
import { databasePath, filesPath } from "../state/paths.ts";
import { fetchBlobs } from "./blobs.ts";
import type { CatalogEntry } from "./catalog.ts";
import type { Clients } from "./clients.ts";
import type { RestoreManifest } from "./restore-manifest.ts";

const UNITS_RECORD = "units";

/** The folder of a process's cache. It is a subfolder, so as not to touch state that the job made without a cluster. */
export function cacheFolder(state: string): string {
  return join(state, "cluster");
}

/**
 * A process's local copy of the state that its threads need. They read it as they would a state folder on one machine.
 * It may be stale or incomplete, so no thread loads it until `restore` has compared it with the catalog.
 */
export class StateCache implements Disposable {
  /** Its folder. */
  readonly path: string;
  /** Keeps the cache in step with the commits of an attempt. `restore` replaces it. */
  manifest: Manifest;
  readonly #log: SqliteCommitLog;
  readonly #disk: FolderDisk;
  readonly #unlock: () => void;

  /** Locks the folder and opens the cache. One that cannot be opened is replaced by an empty one. */
  static open(folder: string): StateCache {
    const unlock = tryLockFolder(folder);
    if (unlock === undefined) {
      throw new JobError(
        "settings",
        `Another process uses ${folder}. Give each its own folder with --state.`,
      );
    }

    try {
      return new StateCache(folder, unlock);
    } catch {
      for (const suffix of ["", "-wal", "-shm"]) {
        rmSync(databasePath(folder) + suffix, { force: true });
      }
      return new StateCache(folder, unlock);
    }
  }

  private constructor(path: string, unlock: () => void) {
    this.#disk = new FolderDisk(filesPath(path), { isCache: true }).create();
    using onFailure = new DisposableStack();
    this.#log = onFailure.adopt(
      new SqliteCommitLog(databasePath(path), this.#disk, { isCache: true }),
      (log) => log.close(),
    );
    this.manifest = new Manifest(this.#log, Number.POSITIVE_INFINITY, this.#disk);
    this.path = path;
    this.#unlock = unlock;
    onFailure.move();
  }

  /** The units for which the cache was last restored. The group prefers to assign them to this process again. */
  get units(): readonly number[] {
    return this.#log.record<number[]>(UNITS_RECORD) ?? [];
  }

  /** Makes the cache hold exactly what the manifest lists, and fetches only the blobs that it lacks. */
  async restore(
    clients: Clients,
    manifest: RestoreManifest,
    units: readonly number[],
    signal: AbortSignal,
  ): Promise<void> {
    const log = this.#log;
    for (const name of log.records("").keys()) {
      log.deleteRecord(name);
    }
    for (const [name, value] of Object.entries({ ...manifest.records, [UNITS_RECORD]: units })) {
      log.setRecord(name, value);
    }
    this.#removeUnlistedFiles();

    const missing = [...this.#missingPieces(manifest), ...this.#keepMatchingBlobs(manifest)];
    for await (const [{ id, size, location, ...header }, bytes] of fetchBlobs(clients, missing)) {
      signal.throwIfAborted();
      if (header.table === "pieces") {
        this.#disk.write(header.file, bytes, header.offset);
      } else {
        log.addBlob(header, bytes);
      }
    }
    this.manifest = recover(log, this.#disk, manifest.epoch);
    log.shrink();
    requireRoom(this.path, manifest.conversion);

    for (const record of manifest.borrowed) {
      this.manifest.stage(manifest.epoch + 1, { type: "files", record, value: undefined });
    }
  }

  /** Erases what has been delivered or replaced, and gives its space back. Says whether there is more to give. */
  shrink(): boolean {
    this.manifest.sync();
    return this.#log.shrink();
  }

  /** Also removes the threads' temporary files. No thread may be running. */
  tidy(): void {
    this.shrink();
    this.#removeUnlistedFiles();
  }

  [Symbol.dispose](): void {
    this.#log.close();
    this.#disk[Symbol.dispose]();
    this.#unlock();
  }

  #removeUnlistedFiles(): void {
    const listings = fileSetsIn(this.#log).values();
    const listed = new Set(listings.flatMap(({ files }) => files.map(({ name }) => name)));
    for (const name of this.#disk
      .list()
      .keys()
      .filter((name) => !listed.has(name))) {
      this.#disk.remove(name);
    }
  }

  /** The pieces that the files here lack. They are never synced, so their sizes prove nothing, and each is read. */
  #missingPieces({ entries }: RestoreManifest): CatalogEntry[] {
    const sizes = this.#disk.list();
    const isPresent = ({ file, offset, size, location }: CatalogEntry & { table: "pieces" }): boolean => {
      const bytes = new Uint8Array(size);
      return (
        sizes.has(file) && this.#disk.read(file, bytes, offset) === size && crc32(bytes) === location.checksum
      );
    };
    return entries.filter((entry) => entry.table === "pieces" && !isPresent(entry));
  }

  /** Deletes each run of blobs that differs from the manifest's, and gives the entries that must then be fetched. */
  #keepMatchingBlobs({ entries }: RestoreManifest): CatalogEntry[] {
    const missing = Map.groupBy(
      entries.filter(({ table }) => table !== "pieces"),
      runOf,
    );
    for (const [run, blobs] of Map.groupBy(this.#log.blobs(), runOf)) {
      const wanted = missing.get(run)?.map(({ location }) => location.checksum);
      if (String(wanted) === String(blobs.map(({ checksum }) => checksum))) {
        missing.delete(run);
        continue;
      }
      for (const blob of blobs) {
        this.#log.deleteBlob(blob);
      }
    }
    return [...missing.values()].flat();
  }
}

/** Names a run: the blobs that one thread staged in one epoch for the same sink, or the same space and key groups. */
function runOf(blob: BlobHeader): string {
  const owner =
    blob.table === "state"
      ? [blob.space, blob.image, blob.span]
      : blob.table === "outbox" && [blob.sink, blob.token];
  return JSON.stringify([blob.epoch, owner]);
}
