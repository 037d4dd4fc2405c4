import { Buffer } from "node:buffer";
import { closeSync, constants, openSync, readFileSync, writeSync } from "node:fs";
import { unwritable } from "../errors.ts";

const DIGITS = 16;

/**
 * A file with the number of the last committed epoch, by which a start notices that the database has lost commits.
 * SQLite cannot notice that by itself: it treats a damaged write-ahead log as one that ends early, and an emptied file
 * as a new one.
 *
 * The file is written after each commit and never synced. So it may be behind the database, but never ahead.
 */
export class LastEpochFile implements Disposable {
  /** The epoch that the file held when it was opened. */
  readonly epoch: number;
  readonly #path: string;
  readonly #file: number;

  constructor(path: string) {
    this.#path = path;
    this.#file = this.#explained(() => openSync(path, constants.O_RDWR | constants.O_CREAT));
    this.epoch = Number(readFileSync(this.#file, "utf8")) || 0;
  }

  record(epoch: number): void {
    // As bytes, because Deno ignores the position when it is given text.
    const digits = Buffer.from(String(epoch).padStart(DIGITS, "0"));
    this.#explained(() => writeSync(this.#file, digits, 0, DIGITS, 0));
  }

  [Symbol.dispose](): void {
    closeSync(this.#file);
  }

  #explained<T>(action: () => T): T {
    try {
      return action();
    } catch (cause) {
      throw unwritable(this.#path, cause);
    }
  }
}
