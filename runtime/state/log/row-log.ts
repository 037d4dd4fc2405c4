import { StateFile } from "../files/state-file.ts";
import type { Storage } from "../files/storage.ts";
import { LogFile, type LogFileRecord } from "./log-file.ts";

/** A file is ended at this part of the log's size, within the two bounds. So files stay few, and each is soon cleaned. */
const FILE_SHARE = 1 / 8;
const SMALLEST_FILE_BYTES = 4 * 1024 * 1024;
const LARGEST_FILE_BYTES = 512 * 1024 * 1024;

/** A place in a log. */
export type LogPosition = readonly [file: number, offset: number];

/** A collection's rows, in the order in which they were written, as a series of numbered files. */
export class RowLog {
  /** By number, oldest first. */
  readonly files = new Map<number, LogFile>();

  readonly #storage: Storage;
  #head: LogFile | undefined;
  #headLimit = 0;
  #nextNumber: number;

  /** `end` is the log's `end` as it was committed, or any later position. */
  constructor(storage: Storage, stored: readonly (readonly [StateFile, LogFileRecord])[], end: LogPosition) {
    this.#storage = storage;
    for (const [file, record] of stored) {
      this.files.set(record.number, new LogFile(storage.cache, file, record));
    }
    this.#nextNumber = Math.max(end[0], ...this.files.keys()) + 1;
  }

  /** The file to append to. */
  get head(): LogFile {
    const head = this.#head;
    return head !== undefined && head.file.length < this.#headLimit ? head : this.#startFile();
  }

  /** A position after all records so far, and before all later ones. */
  get end(): LogPosition {
    return this.#head === undefined ? [this.#nextNumber, 0] : [this.#head.number, this.#head.file.length];
  }

  get bytes(): number {
    return this.files.values().reduce((sum, { file }) => sum + file.length, 0);
  }

  /** The file with a number that an index entry holds. */
  fileOf(number: number): LogFile {
    return this.files.get(number) as LogFile;
  }

  /** Makes sure that nothing more is appended to a file. */
  seal(log: LogFile): void {
    if (log === this.#head) {
      log.file.seal();
      this.#head = undefined;
    }
  }

  remove(log: LogFile): void {
    this.#head = log === this.#head ? undefined : this.#head;
    this.files.delete(log.number);
    log.close();
  }

  #startFile(): LogFile {
    this.#head?.file.seal();
    this.#headLimit = Math.min(Math.max(this.bytes * FILE_SHARE, SMALLEST_FILE_BYTES), LARGEST_FILE_BYTES);

    const number = this.#nextNumber++;
    this.#head = new LogFile(this.#storage.cache, new StateFile(this.#storage, "log"), { number });
    this.files.set(number, this.#head);
    return this.#head;
  }
}
