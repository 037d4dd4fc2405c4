import type { SnapshotProgress } from "../../connector.ts";
import type { DatabaseTable } from "./database-table.ts";

/** The wait between reports doubles from the first to the longest. */
const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 16_000;

/** Writes to the job's log how far snapshots have got. A snapshot that is quick is not logged. */
export class SnapshotReporter {
  readonly #log: (message: string) => void;
  /** The copies that are loading, with their sizes at the last report. */
  readonly #sizes = new Map<DatabaseTable, number>();
  readonly #mentioned = new Set<DatabaseTable>();
  #wait = FIRST_WAIT_MS;
  #dueAt = Number.POSITIVE_INFINITY;

  constructor(log: (message: string) => void) {
    this.#log = log;
  }

  /** Tracks a copy until `finish`. */
  watch(copy: DatabaseTable): void {
    this.#sizes.set(copy, copy.index.rows.size);
    this.#dueAt = Math.min(this.#dueAt, Date.now() + this.#wait);
  }

  /** Reports the copies that have grown, if it is time to. */
  tick(): void {
    if (this.#sizes.size === 0 || Date.now() < this.#dueAt) {
      return;
    }

    for (const [copy, reported] of this.#sizes) {
      const { size } = copy.index.rows;
      if (size > reported) {
        this.#log(`${copy.name}: the snapshot has read ${size} rows so far.`);
        this.#sizes.set(copy, size);
        this.#mentioned.add(copy);
      }
    }
    this.#wait = Math.min(this.#wait * 2, LONGEST_WAIT_MS);
    this.#dueAt = Date.now() + this.#wait;
  }

  /** Logs the completion of each copy whose progress was logged, and stops tracking all copies. */
  finish(complete: Iterable<DatabaseTable>): void {
    for (const copy of complete) {
      copy.isLoaded = true;
      if (this.#mentioned.has(copy)) {
        this.#log(`${copy.name}: the snapshot is complete, with ${copy.index.rows.size} rows.`);
      }
    }

    this.#sizes.clear();
    this.#mentioned.clear();
    this.#wait = FIRST_WAIT_MS;
    this.#dueAt = Number.POSITIVE_INFINITY;
  }
}

/** How far a table's snapshot has got, for the status. */
export function progressOf({ schema, index, estimatedRows, isLoaded }: DatabaseTable): SnapshotProgress {
  return {
    table: `${schema.schema ?? schema.database}.${schema.table}`,
    rows: index.rows.size,
    // Statistics that were never gathered say zero.
    estimatedRows: estimatedRows || undefined,
    done: isLoaded,
  };
}
