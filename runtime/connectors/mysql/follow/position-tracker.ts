import { type BinlogEvent, EVENT, readRotation } from "../binlog/event.ts";
import type { GtidSet } from "../gtids.ts";
import {
  type BinlogHistory,
  type BinlogOffset,
  fileNumber,
  type LogFile,
  type LogPosition,
} from "../position.ts";

/** A file is remembered for this many rotations, times the highest power of two that divides its number. */
const REMEMBERED_ROTATIONS = 4;

/** A dump sends these events whatever its offset, and not as the file has them. */
const FILE_HEADERS: ReadonlySet<number> = new Set([EVENT.formatDescription, EVENT.startEncryption]);

/** Tracks the offset just after the last event that was read, with the GTIDs and the history that a position stores. */
export class PositionTracker implements BinlogOffset {
  readonly gtids: GtidSet;
  readonly #server: string;
  file: string;
  offset: number;
  /** Unknown from a rotation until the new file's first event. */
  #fileCreated: number | undefined;
  #lastEvent: BinlogHistory["lastEvent"];
  #earlierFiles: BinlogHistory["earlierFiles"];
  /** The event that ends here, if one has been read since `lastEvent` was set. */
  #latest: BinlogEvent | undefined;

  constructor(server: string, start: BinlogOffset, gtids: GtidSet, history: BinlogHistory = {}) {
    this.#server = server;
    this.file = start.file;
    this.offset = start.offset;
    this.gtids = gtids;
    this.#lastEvent = history.lastEvent;
    this.#earlierFiles = history.earlierFiles;
  }

  /** The present offset, as a value that later events do not change. */
  get current(): BinlogOffset {
    return { file: this.file, offset: this.offset };
  }

  /** Steps over an event of the file. */
  advance(event: BinlogEvent, inTransaction: boolean): void {
    if (event.type === EVENT.rotate) {
      this.#rotate(readRotation(event));
      return;
    }
    if (event.type === EVENT.formatDescription) {
      this.#fileCreated = event.timestamp;
    }

    // Offsets wrap at 4 GiB, so only the distance counts. A dump repeats the file's first events with an
    // offset of 0 or an old one, and MariaDB 11.4 writes 0 inside transactions.
    const before = this.offset;
    if (event.nextOffset !== 0) {
      this.offset += Math.max((event.nextOffset - this.offset) | 0, 0);
    } else if (inTransaction) {
      this.offset += event.size;
    }

    if (this.offset > before) {
      this.#latest = event.nextOffset === this.offset && !FILE_HEADERS.has(event.type) ? event : undefined;
    }
  }

  /** The position to store, or undefined between two files. Call it only between transactions. */
  position(prepared: BinlogOffset | undefined): LogPosition | undefined {
    const { file, offset } = this;
    const fileCreated = this.#fileCreated;
    if (fileCreated === undefined) {
      return undefined;
    }

    if (this.#latest !== undefined) {
      const { size, timestamp } = this.#latest;
      this.#lastEvent = { file, offset: offset - size, size, timestamp };
      this.#latest = undefined;
    }

    const position: LogPosition = {
      phase: "log",
      server: this.#server,
      file,
      offset,
      fileCreated,
      gtids: this.gtids.toString(),
      lastEvent: this.#lastEvent,
      earlierFiles: this.#earlierFiles,
    };
    return prepared === undefined ? position : { ...position, prepared };
  }

  #rotate(next: BinlogOffset): void {
    const fileCreated = this.#fileCreated;
    if (this.#earlierFiles !== undefined && fileCreated !== undefined && next.file !== this.file) {
      this.#earlierFiles = withFile(this.#earlierFiles, { file: this.file, fileCreated });
    }

    this.file = next.file;
    this.offset = next.offset;
    this.#fileCreated = undefined;
    this.#latest = undefined;
  }
}

/** Adds a file that has ended. It keeps the first and the latest files, and ever fewer of those between. */
export function withFile(files: readonly LogFile[], ended: LogFile): LogFile[] {
  const isRemembered = ({ file }: LogFile, index: number): boolean => {
    const number = fileNumber(file);
    return index === 0 || fileNumber(ended.file) - number < REMEMBERED_ROTATIONS * (number & -number);
  };
  return [...files.filter(isRemembered), ended];
}
