import { damaged } from "../errors.ts";
import type { Disk } from "../files/disk.ts";
import { Manifest } from "./manifest.ts";
import type { SqliteCommitLog } from "./sqlite-commit-log.ts";

/**
 * Makes the state files exactly what the commit of epoch `committed` says, whatever a crash or a power cut left of them,
 * and gives the manifest for the epochs that follow. It reads no file. No thread may be running.
 */
export function recover(log: SqliteCommitLog, disk: Disk, committed: number): Manifest {
  const manifest = new Manifest(log, committed, disk);
  const sizes = disk.list();
  const { files } = manifest;

  for (const { name, synced } of files) {
    if ((sizes.get(name) ?? 0) < synced) {
      throw damaged(disk.pathOf(name), sizes.has(name) ? "the file is too short" : "the file is missing");
    }
  }

  for (const { name, length } of files) {
    for (const piece of manifest.piecesOf(name)) {
      disk.write(name, log.reader.bytesOf(piece), piece.offset);
    }
    if ((sizes.get(name) ?? 0) > length) {
      disk.truncate(name, length);
    }
    disk.forget(name);
    sizes.delete(name);
  }

  log.sync();
  if (sizes.size > 0) {
    // After a crash of the process alone, the last commit can be read but may not be durable yet. It must be, before the
    // files that it replaced are deleted.
    log.checkpoint();
  }
  for (const orphan of sizes.keys()) {
    disk.remove(orphan);
  }
  return manifest;
}
