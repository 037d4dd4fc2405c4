// The status that a job reports. All of it is plain data that survives JSON: no number is infinite, and what is not
// known is null. Times are epoch milliseconds. Counters run from the launch, through restarts.

/** How a job is doing. Its figures are at most about a second old. */
export interface JobStatus {
  /** It is `loading` while the first snapshots are read. */
  readonly state: "starting" | "loading" | "running" | "restarting" | "stopped" | "failed";
  /** Why the job is not healthy now. Empty if it is. */
  readonly problems: readonly Problem[];
  /** What is worth knowing and is no problem, such as that results wait for a watermark. */
  readonly notes: readonly Note[];
  /** When this status was taken. */
  readonly time: number;
  readonly launchedAt: number;
  /** The last epoch that was committed. */
  readonly epoch: number;
  readonly restarts: number;
  /** Over the whole life of the job's state. */
  readonly lateRows: number;
  /** The rejected rows that were not late, over the whole life of the job's state. */
  readonly unreadableRows: number;
  /** Events that were more than `maxAhead` past the clock. They are kept, and move no watermark. */
  readonly aheadRows: number;
  /** The size of the state's files on disk. */
  readonly stateBytes: number;
  /** While a state of an earlier format is being converted, the part that is done, from 0 to 1. */
  readonly converted: number | null;
  /** The job as a graph, with every vertex after its inputs. Empty until the job's function has run. */
  readonly plan: readonly VertexStatus[];
  /** By name, such as `source-1`, `join-2` or `sink-1`. */
  readonly nodes: Readonly<Record<string, NodeStatus>>;
  readonly sources: readonly SourceStatus[];
  readonly sinks: readonly SinkStatus[];
  /** From the closing of an epoch to its commit. */
  readonly commitSeconds: Histogram;
  /** The last failure, even one that a retry has overcome. */
  readonly lastError: string | null;
  readonly lastErrorAt: number | null;
}

/** One reason why a job is not healthy. */
export interface Problem extends Note {
  /** With an `error`, results have stopped coming. With a `warning`, they are delayed. */
  readonly severity: "error" | "warning";
}

/** A sentence or two about a job, or about one part of it. */
export interface Note {
  /** The source, operator or sink, by name. Null for the job as a whole. */
  readonly node: string | null;
  readonly message: string;
}

/** One table, stream or sink of the plan. */
export interface VertexStatus {
  /** Such as `input-1`, `map-1`, `join-2` or `sink-1`. */
  readonly name: string;
  /** An `input` is one table or stream of a source. A `step` has no state, and an `operator` has. */
  readonly role: "input" | "step" | "operator" | "late" | "sink";
  /** Whether its output is a table or a stream. For a sink, its input. */
  readonly kind: "table" | "stream";
  /** A table's name, a path, or a method such as `join`. */
  readonly label: string;
  readonly inputs: readonly string[];
  /** The name of an input's source. */
  readonly source: string | null;
  /**
   * Inserts, updates and deletes. For a sink, those that its target has taken. An operator's output also has interim
   * results that cancel out before they are delivered. Rows that a restart repeats count again.
   */
  readonly rowsIn: number;
  readonly rowsOut: number;
  /** The sources that an operator on event time takes its watermark from, by name. */
  readonly watermarkHolders: readonly string[];
}

/** How one source, operator or sink is doing, summed over its partitions. */
export interface NodeStatus {
  /** The rows that it has taken in, as of the last commit. */
  readonly rows: number;
  /** The number of entries in its state. */
  readonly stateSize: number;
  /** As of the last commit. It is the earliest time of a `Date` before any, and the latest after the end. */
  readonly watermark: number;
  /** How long its output has waited for room, averaged over its partitions. */
  readonly backPressureSeconds: number;
  /** An operator's instances. */
  readonly partitions: readonly PartitionStatus[];
}

/** One partition's instance of an operator. */
export interface PartitionStatus {
  /** A measure of its work, in which an update counts twice, as the old row and the new. */
  readonly rowsIn: number;
  readonly stateSize: number;
  readonly watermark: number | null;
}

/** What is said of every source and sink. */
interface EndpointStatus {
  /** Such as `source-1` or `sink-1`. */
  readonly name: string;
  /** As messages call it. Holds no password. */
  readonly label: string;
  /** The failure on which it is retrying. */
  readonly error: string | null;
  readonly retries: number;
}

/** How one database, file, socket or topic is being read. */
export interface SourceStatus extends EndpointStatus {
  /** It is `waiting` when its snapshots are loaded and another source's are not. */
  readonly state: "connecting" | "loading" | "waiting" | "reading" | "retrying" | "ended" | "stopped";
  readonly connected: boolean;
  /** What it is paused for: a sink that is behind, or another source's watermark. */
  readonly pausedFor: "sink" | "watermark" | null;
  /** The place up to which it has read, as its server writes it. */
  readonly position: string | null;
  readonly lagSeconds: number | null;
  readonly lagBytes: number | null;
  readonly lagRows: number | null;
  /** The least watermark of its tables and streams, after any `withEventTime`. */
  readonly watermark: number | null;
  /** The parts of a source that has several, such as a topic. */
  readonly partitions: readonly SourcePartitionStatus[];
  /** The tables that are being loaded, at the start or in a repair. */
  readonly snapshots: readonly SnapshotStatus[];
}

/** One part of a source. */
export interface SourcePartitionStatus {
  readonly name: string;
  readonly position: string | null;
  readonly lagRows: number | null;
  readonly watermark: number | null;
}

/** How far one table's snapshot has got. */
export interface SnapshotStatus {
  readonly table: string;
  readonly rows: number;
  /** From the server's statistics, so `rows` may pass it. */
  readonly estimatedRows: number | null;
  readonly done: boolean;
}

/** How one output is being delivered. */
export interface SinkStatus extends EndpointStatus {
  /** The output that is committed and not yet delivered. */
  readonly backlogBytes: number;
  /** How long the oldest of it has waited. */
  readonly backlogSeconds: number;
  /**
   * How far the target is behind its sources: the age of the oldest change that it lacks. Null unless the job runs,
   * and while a source cannot tell, such as a topic that has yet to be read up to its end.
   */
  readonly lagSeconds: number | null;
  /** For each epoch, from the reading of its oldest row to its delivery, plus the lag of that row's source. */
  readonly latencySeconds: Histogram;
}

/** Durations in seconds. */
export interface Histogram {
  /** For each bound, in rising order, the number of durations that are no longer. */
  readonly buckets: readonly { readonly upTo: number; readonly count: number }[];
  readonly count: number;
  readonly sum: number;
}

/** The status of a job that has not begun. */
export const STARTING: JobStatus = {
  state: "starting",
  problems: [],
  notes: [],
  time: 0,
  launchedAt: 0,
  epoch: 0,
  restarts: 0,
  lateRows: 0,
  unreadableRows: 0,
  aheadRows: 0,
  stateBytes: 0,
  converted: null,
  plan: [],
  nodes: {},
  sources: [],
  sinks: [],
  commitSeconds: { buckets: [], count: 0, sum: 0 },
  lastError: null,
  lastErrorAt: null,
};
