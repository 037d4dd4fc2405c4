import { budgetOf } from "../../runtime/state/files/budget.ts";
import { Storage } from "../../runtime/state/files/storage.ts";
import { MemoryDisk } from "../../runtime/testing/memory-disk.ts";

/** Storage with the least memory that there can be, 64 blocks, so that nearly everything is read from its disk. */
export function smallStorage(disk = new MemoryDisk()) {
  return new Storage(disk, budgetOf(0, 1), 0);
}

/** The size of all of a disk's files, or of those whose names end in `extension`. */
export function bytesOn(disk, extension = "") {
  return disk
    .list()
    .entries()
    .reduce((sum, [name, size]) => sum + (name.endsWith(extension) ? size : 0), 0);
}
