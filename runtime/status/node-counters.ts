import type { SourceMetrics } from "../tasks/metrics.ts";
import { DurationHistogram } from "./duration-histogram.ts";
import { RowLag } from "./row-lag.ts";

/** The counters of a source, an operator or a sink in one thread. */
export interface InstanceCounters {
  rowsIn: number;
  blockedMs: number;
  stateSize: number;
  watermark: number;
}

/** The counters of one node of the plan, since the launch. */
export class NodeCounters {
  /** The rows that it has taken in, as of the last commit. */
  committedRows = 0;
  /** The entries in its state, as of the last commit. */
  committedSize = 0;
  rowsOut = 0;
  /** The changes that a sink's target has taken. */
  deliveredRows = 0;
  retries = 0;
  /** The failure on which it is retrying. */
  error: string | null = null;
  /** A source's last metrics. */
  source: SourceMetrics | undefined;
  /** Whether a source has read all that it held when its thread started. */
  hasCaughtUp = false;
  readonly rowLag = new RowLag();
  /** A sink's end-to-end latency. */
  readonly latency = new DurationHistogram();
  readonly #instances = new Map<number, InstanceCounters>();

  instanceIn(thread: number): InstanceCounters {
    return this.#instances.getOrInsert(thread, {
      rowsIn: 0,
      blockedMs: 0,
      stateSize: 0,
      watermark: Number.NEGATIVE_INFINITY,
    });
  }
}
