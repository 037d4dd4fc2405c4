import type { Version, Weight } from "./change.ts";
import { type Bytes, decodeLists, encodeLists } from "./codec.ts";
import type { Key } from "./key.ts";

/** Changes in columns. A stream's batch has no versions and no weights, and an unkeyed one has no keys. */
export interface Batch {
  readonly rows: unknown[];
  readonly times: number[];
  readonly keys: Key[];
  readonly versions: Version[];
  readonly weights: Weight[];
}

/** A batch to fill. */
export function emptyBatch(): Batch {
  return { rows: [], times: [], keys: [], versions: [], weights: [] };
}

/** A batch as it crosses a channel. */
export function encodeBatch({ rows, times, keys, versions, weights }: Batch): Bytes {
  return encodeLists(rows, times, keys, versions, weights);
}

/** Reverses `encodeBatch`. */
export function decodeBatch(bytes: Uint8Array): Batch {
  const [rows, times, keys, versions, weights] =
    decodeLists<[unknown[], number[], Key[], Version[], Weight[]]>(bytes);
  return { rows, times, keys, versions, weights };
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
