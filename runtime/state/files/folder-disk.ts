import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { damaged, unwritable } from "../errors.ts";
import type { Disk } from "./disk.ts";

/** A thread keeps this many files open. A sliding window may have thousands, and the system limits a process. */
const MOST_OPEN_FILES = 256;
const { O_CREAT, O_RDONLY, O_RDWR } = fs.constants;

/** A `Disk` on the real file system. Each thread has its own. */
export class FolderDisk implements Disk, Disposable {
  readonly #folder: string;
  readonly #isCache: boolean;
  /** In the order in which they were opened. */
  readonly #descriptors = new Map<string, number>();
  #isClosed = false;

  /** With `isCache`, syncs do nothing, because the files can be fetched again. */
  constructor(folder: string, { isCache = false } = {}) {
    this.#folder = folder;
    this.#isCache = isCache;
  }

  /** Makes the folder if it is missing. Only its owner can read it, since it holds copies of rows. */
  create(): this {
    this.#explained("", () => {
      if (fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 }) !== undefined) {
        this.#syncFolder(dirname(this.#folder));
      }
    });
    return this;
  }

  pathOf(name: string): string {
    return join(this.#folder, name);
  }

  list(): Map<string, number> {
    const names = this.#explained("", () =>
      fs.existsSync(this.#folder) ? fs.readdirSync(this.#folder) : [],
    );
    const sizeOf = (name: string): number =>
      fs.statSync(this.pathOf(name), { throwIfNoEntry: false })?.size ?? 0;
    return new Map(names.map((name) => [name, sizeOf(name)]));
  }

  read(name: string, into: Uint8Array, position: number): number {
    return this.#explained(name, () => transfer(fs.readSync, this.#open(name, O_RDWR), into, position));
  }

  write(name: string, bytes: Uint8Array, position: number): void {
    this.#explained(name, () => {
      if (transfer(fs.writeSync, this.#open(name, O_RDWR | O_CREAT), bytes, position) < bytes.length) {
        throw new Error("the disk took only a part of a write");
      }
    });
  }

  truncate(name: string, length: number): void {
    this.#explained(name, () => fs.ftruncateSync(this.#open(name, O_RDWR), length));
  }

  sync(name: string): void {
    if (!this.#isCache) {
      this.#explained(name, () => fs.fdatasyncSync(this.#open(name, O_RDWR)));
    }
  }

  syncFolder(): void {
    this.#explained("", () => this.#syncFolder(this.#folder));
  }

  remove(name: string): void {
    this.forget(name);
    this.#explained(name, () => fs.rmSync(this.pathOf(name), { force: true }));
  }

  forget(name: string): void {
    const descriptor = this.#descriptors.get(name);
    if (descriptor !== undefined) {
      this.#descriptors.delete(name);
      fs.closeSync(descriptor);
    }
  }

  /** Closes all files for good. Work that is still under way in a stopped thread then fails, and writes nothing. */
  [Symbol.dispose](): void {
    this.#isClosed = true;
    for (const name of this.#descriptors.keys()) {
      this.forget(name);
    }
  }

  #open(name: string, flags: number): number {
    let descriptor = this.#descriptors.get(name);
    if (descriptor === undefined) {
      if (this.#isClosed) {
        throw new Error("the thread has stopped");
      }
      if (this.#descriptors.size === MOST_OPEN_FILES) {
        this.forget(this.#descriptors.keys().next().value as string);
      }
      descriptor = fs.openSync(this.pathOf(name), flags, 0o600);
      this.#descriptors.set(name, descriptor);
    }
    return descriptor;
  }

  #syncFolder(path: string): void {
    if (!this.#isCache) {
      using cleanup = new DisposableStack();
      fs.fsyncSync(cleanup.adopt(fs.openSync(path, O_RDONLY), fs.closeSync));
    }
  }

  #explained<T>(name: string, action: () => T): T {
    try {
      return action();
    } catch (cause) {
      if (name !== "" && (cause as { code?: string }).code === "ENOENT") {
        throw damaged(this.pathOf(name), "the file is missing", cause);
      }
      throw unwritable(this.pathOf(name), cause);
    }
  }
}

type SystemCall = (
  file: number,
  bytes: Uint8Array,
  offset: number,
  length: number,
  position: number,
) => number;

/** Repeats a read or a write until it has done all the bytes or makes no progress, and gives the number done. */
function transfer(call: SystemCall, file: number, bytes: Uint8Array, position: number): number {
  let done = 0;
  for (let step = 1; step > 0 && done < bytes.length; done += step) {
    step = call(file, bytes, done, bytes.length - done, position + done);
  }
  return done;
}
