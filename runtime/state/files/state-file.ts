// A state file is only ever appended to, and only by the run that created it. An epoch's commit makes its new bytes
// durable in one of two ways. If they are many, the coordinator syncs the file. If they are few, they are stored as a
// "piece" inside the commit itself, and a restart writes them back into the file. So a small epoch costs one sync,
// however many files it touched.

import { crc32 } from "node:zlib";
import type { JobError } from "../../failures/errors.ts";
import type { FileRecord, Staged } from "../commit/commit-log.ts";
import { damaged } from "../errors.ts";
import type { Storage } from "./storage.ts";

const FIRST_BUFFER_BYTES = 512;
const MOST_BUFFER_BYTES = 256 * 1024;
/** Between epochs no larger buffer is kept, since a window may have thousands of slices. */
const IDLE_BUFFER_BYTES = 8 * 1024;
/** An epoch that appends more than this syncs the file. */
const LARGEST_PIECE_BYTES = 64 * 1024;
/** A file is also synced once it has this many pieces, or bytes in them, which bounds the work of a restart. */
const MOST_PIECES = 256;
const MOST_UNSYNCED_BYTES = 1024 * 1024;
const MOST_SPARE_BUFFERS = 8;
const NO_BUFFER = new Uint8Array(0);
const NO_VIEW = new DataView(NO_BUFFER.buffer);

/** Goes into a file's checksums, so that bytes of another file do not pass for its own. */
export function saltOf(name: string): number {
  return crc32(name) | 0;
}

/** Full-sized buffers that this thread's files have let go of. A busy file takes one in each epoch, and new memory is slow. */
const spareBuffers: Uint8Array<ArrayBuffer>[] = [];

/** One append-only file, with a write buffer. A small one may never reach the disk at all. */
export class StateFile {
  readonly name: string;
  readonly salt: number;
  /** Including what is still in the buffer. */
  length: number;
  /** The bytes before the buffer, which the disk has. */
  written: number;
  /** The buffer. */
  view: DataView = NO_VIEW;
  /** Whether nothing more will be appended. */
  isSealed: boolean;

  readonly #storage: Storage;
  #buffer = NO_BUFFER;
  /** As it was last staged. Undefined if no commit knows of the file. */
  #record: FileRecord | undefined;
  #pieces = 0;

  /** Opens a committed file, or starts a new one with the given extension. */
  constructor(storage: Storage, file: FileRecord | string) {
    this.#storage = storage;
    this.#record = typeof file === "string" ? undefined : file;
    this.name = typeof file === "string" ? storage.newName(file) : file.name;
    this.salt = saltOf(this.name);
    this.length = this.#record?.length ?? 0;
    this.written = this.length;
    this.isSealed = this.#record !== undefined;
    storage.cache.fileBytes += this.length;
  }

  /** Makes room for `count` more bytes in `view`, and gives their position there. The caller then raises `length`. */
  reserve(count: number): number {
    if (this.length - this.written + count > this.#buffer.length) {
      this.#makeRoom(count);
    }
    return this.length - this.written;
  }

  append(bytes: Uint8Array): void {
    if (bytes.length > LARGEST_PIECE_BYTES) {
      this.#flush();
      this.length += bytes.length;
      this.#write(bytes);
    } else {
      const at = this.reserve(bytes.length);
      this.#buffer.set(bytes, at);
      this.length += bytes.length;
    }
  }

  /** Fills `into` from `position` on, as far as the file goes. */
  read(into: Uint8Array, position: number): void {
    const end = Math.min(position + into.length, this.length);
    const onDisk = Math.max(Math.min(end, this.written) - position, 0);
    const part = onDisk === into.length ? into : into.subarray(0, onDisk);

    if (onDisk > 0 && this.#storage.disk.read(this.name, part, position) < onDisk) {
      throw this.damaged("the file is too short");
    }
    if (end > this.written) {
      into.set(this.#buffer.subarray(position + onDisk - this.written, end - this.written), onDisk);
    }
  }

  seal(): void {
    this.isSealed = true;
    this.#releaseBuffer();
  }

  /** Makes all that was appended part of the current epoch's commit. Gives what that commit must record. */
  stage(stage: (staged: Staged) => void): FileRecord {
    const { name, length } = this;
    const { length: staged = 0, synced = 0 } = this.#record ?? {};
    const isFull = this.#pieces === MOST_PIECES || length - synced > MOST_UNSYNCED_BYTES;
    const syncs = this.isSealed || isFull || length - staged > LARGEST_PIECE_BYTES;

    if (syncs || this.#buffer.length > IDLE_BUFFER_BYTES) {
      this.#releaseBuffer();
    }
    const first = syncs ? (this.#storage.shipsFiles ? synced : length) : staged;
    for (let offset = first; offset < length; offset += MOST_UNSYNCED_BYTES) {
      const bytes = new Uint8Array(Math.min(length - offset, MOST_UNSYNCED_BYTES));
      this.read(bytes, offset);
      stage({ type: "piece", file: name, offset, bytes });
      this.#pieces++;
    }

    this.#pieces = syncs ? 0 : this.#pieces;
    this.#record = { name, length, synced: syncs ? length : synced };
    return this.#record;
  }

  /** Lets go of the file. If a commit knows of it, the coordinator deletes it with the first commit that omits it. */
  close(): void {
    const { disk, cache } = this.#storage;
    cache.fileBytes -= this.written;
    this.#dropBuffer();
    if (this.#record === undefined && this.written > 0) {
      disk.remove(this.name);
    } else {
      disk.forget(this.name);
    }
  }

  damaged(detail: string): JobError {
    return damaged(this.#storage.disk.pathOf(this.name), detail);
  }

  #makeRoom(count: number): void {
    if (this.length - this.written + count > MOST_BUFFER_BYTES) {
      this.#flush();
    }

    const used = this.length - this.written;
    if (used + count > this.#buffer.length) {
      const grown = Math.min(Math.max(4 * this.#buffer.length, FIRST_BUFFER_BYTES), MOST_BUFFER_BYTES);
      const size = Math.max(used + count, grown);
      const isFull = size > IDLE_BUFFER_BYTES && size <= MOST_BUFFER_BYTES;
      const buffer = (isFull ? spareBuffers.pop() : undefined) ?? new Uint8Array(size);
      buffer.set(this.#buffer.subarray(0, used));
      this.#buffer = buffer;
      this.view = new DataView(buffer.buffer);
    }
  }

  #releaseBuffer(): void {
    this.#flush();
    this.#dropBuffer();
  }

  #dropBuffer(): void {
    if (this.#buffer.length === MOST_BUFFER_BYTES && spareBuffers.length < MOST_SPARE_BUFFERS) {
      spareBuffers.push(this.#buffer);
    }
    this.#buffer = NO_BUFFER;
    this.view = NO_VIEW;
  }

  #flush(): void {
    if (this.length > this.written) {
      this.#write(this.#buffer.subarray(0, this.length - this.written));
    }
  }

  #write(bytes: Uint8Array): void {
    this.#storage.disk.write(this.name, bytes, this.written);
    this.#storage.cache.fileBytes += bytes.length;
    this.written += bytes.length;
  }
}
