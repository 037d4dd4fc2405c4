import { StoredRow } from "../stored-row.ts";
import type { LogFile } from "./log-file.ts";
import { PUT_APART } from "./record.ts";
import type { RowLog } from "./row-log.ts";

/** A log is cleaned while it has more garbage than this for each live byte, unless it has only a little. */
const MOST_GARBAGE_RATIO = 2 / 3;
const TOLERATED_GARBAGE_BYTES = 256 * 1024;
/** Each run of a job starts a new file. Beyond this many small ones, they are cleaned too. */
const MOST_SMALL_FILES = 8;
const SMALL_FILE_BYTES = 1024 * 1024;
/** However little garbage a file has, it is cleaned this long after the first of its rows was deleted. */
export const PURGE_AFTER_MS = 12 * 60 * 60 * 1000;

/** For each byte that a change makes garbage, this many are cleaned. Cleaning so always outpaces the changes. */
const PACE = 4;
/** Cleaning goes in steps of this size, and each epoch adds one, so that it also ends in a job that has gone quiet. */
const STEP_BYTES = 32 * 1024;

/** What the cleaner needs of the shard whose log it cleans. */
export interface LiveRows {
  /** If the index still has this row, appends it again and points the index there. */
  relocateIfLive(row: StoredRow): void;
  /** Makes sure that a restart will not need to replay a file. */
  detach(log: LogFile): void;
}

/**
 * Collects a row log's garbage, as the cleaner of a log-structured file system does. It picks the file with the fewest
 * live rows, appends those to the log again, and removes the file. It works a little with each change, so no change and
 * no commit waits for a whole file.
 */
export class Cleaner {
  /** When it next has work to do even if nothing changes, in epoch milliseconds. */
  due = Number.POSITIVE_INFINITY;

  readonly #log: RowLog;
  readonly #rows: LiveRows;
  readonly #hasId: boolean;
  /** At the start of the next row to look at, in the file that is being cleaned. */
  #victim: { readonly log: LogFile; readonly row: StoredRow; offset: number } | undefined;
  #credit = 0;
  #time = Number.NEGATIVE_INFINITY;

  constructor(log: RowLog, rows: LiveRows, hasId: boolean) {
    this.#log = log;
    this.#rows = rows;
    this.#hasId = hasId;
    this.#plan();
  }

  /** Records that a row of `size` bytes is no longer live. */
  noteDeleted(log: LogFile, size: number): void {
    log.liveBytes -= size;
    log.isStale = true;
    this.noteGarbage(log, size);
  }

  /**
   * Records bytes that cleaning would free. Layouts, and the deletions that the cleaner itself writes, do not count:
   * cleaning would write as many again, so a file of narrow rows would be cleaned without end.
   */
  noteGarbage(log: LogFile, size: number): void {
    log.garbageBytes += size;
    this.#credit += PACE * size;
  }

  /** Does the work that recent changes have paid for, once that makes a step. */
  work(): void {
    if (this.#credit >= STEP_BYTES) {
      this.#clean(this.#credit);
    }
  }

  /** `time` is the epoch's processing time. */
  finishEpoch(time: number): void {
    this.#time = time;
    this.#clean(this.#credit + STEP_BYTES);

    // This follows the cleaning, which makes its file stale too. It is how a later run knows that a file has dead rows.
    for (const log of this.#log.files.values()) {
      log.staleSince ??= log.isStale ? time : undefined;
    }
    this.#plan();
  }

  /** For a log whose files have all been removed. */
  reset(): void {
    this.#victim = undefined;
    this.due = Number.POSITIVE_INFINITY;
  }

  #plan(): void {
    const purges = this.#log.files.values().map(purgeTimeOf);
    this.due = (this.#victim ?? this.#choose()) === undefined ? Math.min(...purges) : 0;
  }

  #clean(bytes: number): void {
    for (let left = bytes; left > 0; ) {
      const victim = this.#victim ?? this.#begin();
      if (victim === undefined) {
        break;
      }

      const { log, row } = victim;
      while (left > 0 && log.liveBytes > 0) {
        row.read(log, victim.offset);
        victim.offset += row.record.size;
        left -= row.record.size;
        if (row.record.type <= PUT_APART) {
          this.#rows.relocateIfLive(row);
        }
      }
      if (log.liveBytes === 0) {
        this.#rows.detach(log);
        this.#log.remove(log);
        this.#victim = undefined;
      }
    }
    this.#credit = 0;
  }

  #begin(): { readonly log: LogFile; readonly row: StoredRow; offset: number } | undefined {
    const log = this.#choose();
    if (log !== undefined) {
      this.#log.seal(log);
      this.#victim = { log, row: new StoredRow(this.#hasId, { isScanning: true }), offset: 0 };
    }
    return this.#victim;
  }

  #choose(): LogFile | undefined {
    const logs = [...this.#log.files.values()];
    const garbage = logs.reduce((sum, { garbageBytes }) => sum + garbageBytes, 0);
    const live = logs.reduce((sum, { liveBytes }) => sum + liveBytes, 0);
    const garbageRatio = ({ garbageBytes, liveBytes }: LogFile): number => garbageBytes / (liveBytes + 1);

    if (garbage > Math.max(live * MOST_GARBAGE_RATIO, TOLERATED_GARBAGE_BYTES)) {
      return logs.reduce((a, b) => (garbageRatio(b) > garbageRatio(a) ? b : a));
    }

    const small = logs.filter(({ file }) => file.isSealed && file.length < SMALL_FILE_BYTES);
    return small.length > MOST_SMALL_FILES ? small[0] : logs.find((log) => purgeTimeOf(log) <= this.#time);
  }
}

function purgeTimeOf({ staleSince }: LogFile): number {
  return (staleSince ?? Number.POSITIVE_INFINITY) + PURGE_AFTER_MS;
}
