import { randomUUID } from "node:crypto";
import { closeSync, openSync, readSync, unlinkSync, writeSync } from "node:fs";
import { join } from "node:path";
import { unwritable } from "../database.ts";

/**
 * Where a thread's pages go when memory is full. The commit log has all that they hold, so the file is never
 * synced or read by a later run. It has no name, and the system frees it however the process ends.
 */
export class SpillFile {
  /** Its length. */
  bytes = 0;

  readonly #folder: string;
  #file: number | undefined;
  #closed = false;

  constructor(folder: string) {
    this.#folder = folder;
  }

  read(number: number, page: Int32Array): void {
    this.#transfer(readSync, number, page);
  }

  write(number: number, page: Int32Array): void {
    this.#transfer(writeSync, number, page);
    this.bytes = Math.max(this.bytes, (number + 1) * page.byteLength);
  }

  close(): void {
    if (this.#file !== undefined) {
      closeSync(this.#file);
    }
    this.bytes = 0;
    this.#file = undefined;
    this.#closed = true;
  }

  #transfer(
    call: (file: number, page: Int32Array, offset: number, length: number, position: number) => number,
    number: number,
    page: Int32Array,
  ): void {
    try {
      this.#file ??= this.#open();
      if (call(this.#file, page, 0, page.byteLength, number * page.byteLength) < page.byteLength) {
        throw new Error("only a part of a page was transferred");
      }
    } catch (cause) {
      throw unwritable(this.#folder, cause);
    }
  }

  #open(): number {
    if (this.#closed) {
      throw new Error("the thread has stopped");
    }

    const path = join(this.#folder, `spill-${randomUUID()}`);
    const file = openSync(path, "wx+", 0o600);
    unlinkSync(path);
    return file;
  }
}
