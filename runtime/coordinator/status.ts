import { type Barrier, watermarkIn } from "../exchange/barrier.ts";
import type { TaskReport } from "../exchange/host.ts";
import type { CommitRecord } from "../state/records.ts";

/** How one source, operator or sink is doing, summed over its partitions. */
export interface NodeStatus {
  /** The rows that it has taken in since the job was launched. */
  readonly rows: number;
  /** The number of entries in its state. */
  readonly stateSize: number;
  readonly watermark: number;
}

/** How a job is doing, as of its last commit. */
export interface JobStatus {
  readonly state: "starting" | "loading" | "running" | "restarting" | "stopped" | "failed";
  readonly epoch: number;
  readonly restarts: number;
  readonly lateRows: number;
  readonly unreadableRows: number;
  /** By name, such as `source-1`, `join-2` or `sink-1`. */
  readonly nodes: Readonly<Record<string, NodeStatus>>;
  readonly lastError: string | null;
}

/** The status of a job that has just been launched. */
export const STARTING: JobStatus = {
  state: "starting",
  epoch: 0,
  restarts: 0,
  lateRows: 0,
  unreadableRows: 0,
  nodes: {},
  lastError: null,
};

/** The status after a commit. */
export function afterCommit(
  status: JobStatus,
  record: CommitRecord,
  reports: readonly TaskReport[],
): JobStatus {
  const { barrier, rejected } = record;
  return {
    ...status,
    state: barrier.phase === "loading" ? "loading" : "running",
    epoch: barrier.epoch,
    lateRows: rejected.late,
    unreadableRows: rejected.unreadable,
    nodes: sumReports(status.nodes, reports, barrier),
  };
}

function sumReports(
  before: JobStatus["nodes"],
  reports: readonly TaskReport[],
  barrier: Barrier,
): JobStatus["nodes"] {
  const nodes: Record<string, NodeStatus> = {};
  for (const { task, rows, stateSize } of reports) {
    const sum = nodes[task] ?? { rows: before[task]?.rows ?? 0, stateSize: 0 };
    nodes[task] = {
      rows: sum.rows + rows,
      stateSize: sum.stateSize + stateSize,
      watermark: watermarkIn(barrier, task),
    };
  }
  return nodes;
}
