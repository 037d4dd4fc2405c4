import { randomBytes } from "node:crypto";
import { BlockCache } from "./block-cache.ts";
import type { Budget } from "./budget.ts";
import type { Disk } from "./disk.ts";

/** All memtables of a thread together may take this part of its share of the budget. The rest caches blocks. */
const MEMTABLE_SHARE = 1 / 2;

/** Something that holds a memtable, and can write it to disk to free its memory. */
export interface MemtableOwner {
  spill(): void;
}

/** What all the state of one thread shares: the disk, and the thread's part of the memory budget. */
export class Storage {
  readonly disk: Disk;
  readonly cache: BlockCache;
  /** In a cluster a file is made durable by sending its bytes to Kafka, and not by a sync. */
  readonly shipsFiles: boolean;

  /** Random, so that no thread of any run or machine ever uses another's file name. */
  readonly #prefix = randomBytes(8).toString("hex");
  readonly #memtables = new Map<MemtableOwner, number>();
  #fileCount = 0;

  constructor(disk: Disk, budget: Budget, thread: number, { shipsFiles = false } = {}) {
    this.disk = disk;
    this.cache = new BlockCache(budget, thread);
    this.shipsFiles = shipsFiles;
  }

  /** A name that no file has had. */
  newName(extension: string): string {
    return `${this.#prefix}-${this.#fileCount++}.${extension}`;
  }

  /** Whether a memtable may grow to `bytes`. To make room, a larger one of another owner may be spilled. */
  makeRoom(owner: MemtableOwner, bytes: number): boolean {
    const { cache } = this;
    const fits = (): boolean =>
      cache.reservedBytes - (this.#memtables.get(owner) ?? 0) + bytes <= cache.fairBytes * MEMTABLE_SHARE;

    for (const [other, held] of this.#memtables) {
      if (held > bytes && !fits()) {
        other.spill();
      }
    }
    return fits();
  }

  /** Records the memory that an owner's memtable now takes. */
  reserve(owner: MemtableOwner, bytes: number): void {
    this.cache.reservedBytes += bytes - (this.#memtables.get(owner) ?? 0);
    if (bytes > 0) {
      this.#memtables.set(owner, bytes);
    } else {
      this.#memtables.delete(owner);
    }
  }
}
