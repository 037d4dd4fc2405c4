import type { Version, Weight } from "./change.ts";
import { type Bytes, decodeColumns, listOf } from "./codec.ts";
import type { Key } from "./key.ts";
import type { Column } from "./to-column.ts";

/** Changes in columns. A stream's batch has no versions and no weights, and a sink's has no keys or times. */
export interface Batch {
  readonly rows: unknown[];
  readonly times: number[];
  readonly keys: Key[];
  readonly versions: Version[];
  readonly weights: Weight[];
  /** Its encoding, once it has crossed a channel. */
  readonly bytes?: Bytes;
}

/** A batch to fill. */
export function emptyBatch(): Omit<Batch, "bytes"> {
  return { rows: [], times: [], keys: [], versions: [], weights: [] };
}

/** A batch that has crossed a channel. Each list is built when it is first used, which many never are. */
export class DecodedBatch implements Batch {
  readonly bytes: Bytes;
  readonly #columns: Record<string, Column>;
  #rows: unknown[] | undefined;
  #times: number[] | undefined;
  #keys: Key[] | undefined;
  #versions: Version[] | undefined;
  #weights: Weight[] | undefined;

  constructor(bytes: Bytes) {
    this.bytes = bytes;
    this.#columns = decodeColumns(bytes);
  }

  get rows(): unknown[] {
    this.#rows ??= listOf(this.#columns.rows);
    return this.#rows;
  }

  get times(): number[] {
    this.#times ??= listOf(this.#columns.times);
    return this.#times;
  }

  get keys(): Key[] {
    this.#keys ??= listOf(this.#columns.keys);
    return this.#keys;
  }

  get versions(): Version[] {
    this.#versions ??= listOf(this.#columns.versions);
    return this.#versions;
  }

  get weights(): Weight[] {
    this.#weights ??= listOf(this.#columns.weights);
    return this.#weights;
  }
}

/**
 * A batch as it crosses a channel. The blobs of a journal and of an outbox hold lists of the same names, so a
 * receiver that keeps a batch whole can store these bytes without encoding its rows again.
 */
export interface Parcel {
  readonly bytes: Bytes;
  readonly rows: number;
}

const TARGET_BYTES = 256 * 1024;
const MOST_ROWS = 2048;

/** Learns how many rows make a blob of a good size, so that wide rows cost no more memory than narrow ones. */
export class BatchSize {
  rows = 4;

  /** Takes note of a blob that was just encoded. */
  learn(rows: number, bytes: number): void {
    const fitting = Math.ceil((TARGET_BYTES * rows) / bytes);
    this.rows = Math.min(fitting, MOST_ROWS, Math.max(this.rows, rows * 4));
  }
}
