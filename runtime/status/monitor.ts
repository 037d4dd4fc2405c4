import type { Topology } from "../exchange/topology.ts";
import { withoutPasswords } from "../failures/redaction.ts";
import type { Rejected, TaskReport } from "../tasks/environment.ts";
import type { ThreadMetrics } from "../tasks/metrics.ts";
import type { ThreadMessage } from "../tasks/protocol.ts";
import { type CommitRecord, NO_COMMIT } from "../tasks/records.ts";
import { describeNodes, type FlowStatus } from "./describe-nodes.ts";
import { DurationHistogram } from "./duration-histogram.ts";
import { notesOn, problemsOf, type Stall, type WatermarkWait } from "./health.ts";
import { NodeCounters } from "./node-counters.ts";
import { type JobStatus, type Note, STARTING } from "./status.ts";

/**
 * Collects what a job's threads and its coordinator report, through all restarts. A report only updates counters, and
 * the `JobStatus` is built from those when one is asked for.
 */
export class Monitor {
  readonly #onState: ((status: JobStatus) => void) | undefined;
  readonly #launchedAt = Date.now();
  readonly #counters = new Map<string, NodeCounters>();
  readonly #commitTimes = new DurationHistogram();
  /** By thread, when it last reported. */
  readonly #threads = new Map<number, number>();
  readonly #notes: Note[] = [];
  #state: JobStatus["state"] = "starting";
  #restarts = 0;
  #aheadRows = 0;
  /** Until the first commit of a state in an earlier format: its size, and how much of that has been read. */
  #conversion: { readonly total: number; done: number } | undefined;
  #lastError: { readonly message: string; readonly time: number } | undefined;
  #record = NO_COMMIT;
  #rejectedAt = Number.NEGATIVE_INFINITY;
  #stalls: readonly Stall[] = [];
  #attempt: { readonly topology: Topology; sizeOnDisk(): number } | undefined;
  #coordinator: { flowStatus(): FlowStatus } | undefined;
  #relayed: JobStatus | undefined;

  /** `onState` is called at each commit that changes the `state` in the job's status. */
  constructor(onState?: (status: JobStatus) => void) {
    this.#onState = onState;
  }

  /** Takes the status from a cluster's coordinator in another process. `status` gives that until the threads end. */
  relay(status: JobStatus): void {
    this.#relayed = status;
  }

  /** Shows a message in the status from now on. */
  note(message: string): void {
    this.#notes.push({ node: null, message });
  }

  /** Notes that a new attempt is about to start from the commit `record`. */
  attempting(topology: Topology, record: CommitRecord, sizeOnDisk: () => number): void {
    this.#attempt = { topology, sizeOnDisk };
    this.#record = record;
  }

  /** Notes that the attempt must convert this many bytes of an earlier format, which may be none. */
  converting(total: number): void {
    this.#conversion = total > 0 ? { total, done: 0 } : undefined;
  }

  /** Notes that the attempt's threads have passed their checks and are running. */
  started(coordinator: { flowStatus(): FlowStatus }): void {
    this.#coordinator = coordinator;
    if (this.#state === "starting" && this.#record.barrier.phase === "loading") {
      this.#state = "loading";
    }
  }

  handle(notice: ThreadMessage): void {
    if (notice.type === "metrics") {
      this.#threads.set(notice.thread, Date.now());
      this.#add(notice.thread, notice.metrics);
    } else if (notice.type === "converted" && this.#conversion !== undefined) {
      this.#conversion.done += notice.bytes;
    } else if (notice.type === "retrying") {
      const counters = this.#countersOf(notice.node);
      counters.error = this.#noteError(notice.message);
      counters.retries++;
    } else if (notice.type === "delivered") {
      this.#countersOf(notice.sink).deliveredRows += notice.changes;
    } else if (notice.type === "recovered") {
      this.#countersOf(notice.node).error = null;
    } else if (notice.type === "source" && notice.event === "connected") {
      this.#countersOf(notice.source).error = null;
    } else if (notice.type === "source" && notice.event === "caught-up") {
      this.#countersOf(notice.source).hasCaughtUp = true;
    }
  }

  /** An epoch has been committed, `millis` after it was asked to close. */
  committed(
    record: CommitRecord,
    reports: readonly TaskReport[],
    waits: readonly WatermarkWait[],
    millis: number,
  ): void {
    const now = Date.now();
    this.#record = record;
    this.#conversion = undefined;
    this.#commitTimes.add(millis);
    this.#stalls = waits.map((wait) => {
      const earlier = this.#stalls.find(({ operator }) => operator === wait.operator);
      return { ...wait, since: earlier?.watermark === wait.watermark ? earlier.since : now };
    });

    for (const { task } of reports) {
      this.#countersOf(task).committedSize = 0;
    }
    for (const { task, rows, stateSize } of reports) {
      const counters = this.#countersOf(task);
      counters.committedRows += rows;
      counters.committedSize += stateSize;
    }

    const state = record.barrier.phase === "loading" ? "loading" : "running";
    if (state !== this.#state) {
      this.#state = state;
      this.#onState?.(this.status());
    }
  }

  /** Notes that rows were set aside. Late ones do not count as a problem where the job reads them with `late()`. */
  rejected(rows: readonly Rejected[]): void {
    const plan = this.#attempt?.topology.plan;
    const read = plan?.nodes.flatMap((node) => (node.role === "late" ? [plan.nameOf(node.inputs[0])] : []));
    if (rows.some(({ kind, at }) => kind !== "late" || !read?.includes(at))) {
      this.#rejectedAt = Date.now();
    }
  }

  /** Notes that a sink has delivered some epochs. `origins` has the time at which each one's oldest row arose. */
  delivered(sink: string, origins: readonly number[]): void {
    const now = Date.now();
    for (const origin of origins) {
      this.#countersOf(sink).latency.add(now - origin);
    }
  }

  restarting(message: string): void {
    this.#restarts++;
    this.#noteError(message);
    this.#threadsEnded("restarting");
  }

  stopped(): void {
    this.#threadsEnded("stopped");
  }

  failed(message: string): void {
    this.#noteError(message);
    this.#threadsEnded("failed");
  }

  status(): JobStatus {
    if (this.#relayed !== undefined) {
      return this.#relayed;
    }

    const time = Date.now();
    const { barrier, rejected } = this.#record;
    const attempt = this.#attempt;
    const flowStatus = this.#coordinator?.flowStatus();
    const countersOf = (name: string): NodeCounters => this.#countersOf(name);
    const state = this.#state;

    const status: JobStatus = {
      ...STARTING,
      ...(attempt &&
        describeNodes({ topology: attempt.topology, state, time, barrier, flowStatus, countersOf })),
      state,
      time,
      launchedAt: this.#launchedAt,
      epoch: barrier.epoch,
      restarts: this.#restarts,
      lateRows: rejected.late,
      unreadableRows: rejected.unreadable,
      aheadRows: this.#aheadRows,
      stateBytes: attempt?.sizeOnDisk() ?? 0,
      converted: this.#conversion ? Math.min(this.#conversion.done / this.#conversion.total, 1) : null,
      commitSeconds: this.#commitTimes.histogram(),
      lastError: this.#lastError?.message ?? null,
      lastErrorAt: this.#lastError?.time ?? null,
    };
    const problems = problemsOf(status, {
      stalls: this.#stalls,
      rejectedAt: this.#rejectedAt,
      closingMs: flowStatus?.closingMs ?? 0,
      threads: [...this.#threads].map(([thread, reportedAt]) => ({
        ...attempt?.topology.threads[thread],
        reportedAt,
      })),
    });
    return { ...status, problems, notes: [...this.#notes, ...notesOn(status, this.#stalls)] };
  }

  #add(thread: number, { tasks, source }: ThreadMetrics): void {
    for (const { name, rowsIn, rowsOut, blockedMs, stateSize, watermark, aheadRows } of tasks) {
      this.#aheadRows += aheadRows;
      const instance = this.#countersOf(name).instanceIn(thread);
      instance.rowsIn += rowsIn;
      instance.blockedMs += blockedMs;
      instance.stateSize = stateSize;
      instance.watermark = watermark;

      for (const [vertex, rows] of Object.entries(rowsOut)) {
        this.#countersOf(vertex).rowsOut += rows;
      }
    }

    if (source !== undefined) {
      const counters = this.#countersOf(source.name);
      counters.source = source;
      counters.rowLag.report(Date.now(), this.#rowsReadBy(source.name), source.progress.lagRows ?? 0);
    }
  }

  #rowsReadBy(source: string): number {
    const plan = this.#attempt?.topology.plan;
    const inputs = plan?.sources.find(({ name }) => name === source)?.nodes.map((node) => plan.nameOf(node));
    return Math.max(0, ...(inputs ?? []).map((input) => this.#countersOf(input).rowsOut));
  }

  #threadsEnded(state: JobStatus["state"]): void {
    this.#state = state;
    this.#relayed = undefined;
    this.#threads.clear();
    for (const counters of this.#counters.values()) {
      counters.error = null;
      counters.hasCaughtUp = false;
    }
  }

  #noteError(text: string): string {
    this.#lastError = { message: withoutPasswords(text), time: Date.now() };
    return this.#lastError.message;
  }

  #countersOf(name: string): NodeCounters {
    return this.#counters.getOrInsertComputed(name, () => new NodeCounters());
  }
}
