import type { MemtableOwner, Storage } from "../../state/files/storage.ts";

/** A cache may always take this much, and it does not count against the budget. */
const ASSURED_BYTES = 2 * 2 ** 20;

/** How much heap one cache may take. It draws on the part of the memory budget that the thread's memtables share. */
export class HeapAllowance implements MemtableOwner {
  readonly #storage: Storage;
  readonly #mostBytes: number;
  #bytes: number;

  constructor(storage: Storage, mostBytes: number) {
    this.#storage = storage;
    this.#mostBytes = mostBytes;
    this.#bytes = Math.min(ASSURED_BYTES, mostBytes);
  }

  /** Whether the cache may hold `bytes`. The allowance doubles for that, as far as the budget has room. */
  covers(bytes: number): boolean {
    while (bytes > this.#bytes) {
      const larger = this.#bytes * 2;
      if (this.#bytes >= this.#mostBytes || !this.#storage.makeRoom(this, larger)) {
        return false;
      }
      this.#bytes = larger;
      this.#storage.reserve(this, larger);
    }
    return true;
  }

  /**
   * Gives the memory back, because a memtable needs it. That may be in the middle of a change to the cache, so the cache
   * is emptied only when it next asks.
   */
  spill(): void {
    this.#bytes = ASSURED_BYTES;
    this.#storage.reserve(this, 0);
  }
}
