import type { Barrier } from "../exchange/barrier.ts";
import type { Topology } from "../exchange/topology.ts";
import type { PlannedSource } from "../plan/plan.ts";
import type { FlowStatus } from "../status/describe-nodes.ts";
import type { Rejected, TaskReport } from "../tasks/environment.ts";
import type { ThreadMessage } from "../tasks/protocol.ts";
import { Alarm } from "./alarm.ts";
import type { JobState } from "./deployment.ts";
import { EpochClock } from "./epoch-clock.ts";
import { EpochCommitter } from "./epoch-committer.ts";
import { Outboxes } from "./outboxes.ts";
import { rejectionLogger } from "./rejected-rows.ts";
import type { JobRun } from "./settings.ts";
import { hasEnded, SourceControl } from "./source-control.ts";
import type { ThreadHandle } from "./threads.ts";
import { WaitNotice } from "./wait-notice.ts";

/** A delivery is recorded in the state within this time, even if no commit follows it. */
const RECORD_DELAY_MS = 200;
/** How long after a commit unused disk space is given back. That is costly, and the space is often needed again. */
export const SHRINK_DELAY_MS = 30_000;
/** How long a stop waits for a transaction to end, or for a slow sink. Nothing is lost by not waiting. */
const STOP_TIMEOUT_MS = 20_000;

export interface CoordinatorOptions extends JobRun {
  readonly topology: Topology;
  readonly threads: readonly ThreadHandle[];
  readonly state: JobState;
  /** What the first commit stores beside its own record, by name. */
  readonly records: Readonly<Record<string, unknown>>;
  onCommit(reports: readonly TaskReport[]): void;
  /** Called when the job has come to an orderly end. */
  onFinish(): void;
  /** Runs a timer's action, so that an error in it fails the attempt instead of going unhandled. */
  guard(action: () => void): void;
}

/**
 * Controls the running threads of one attempt, like Flink's checkpoint coordinator. It closes and commits epochs,
 * pauses sources that are ahead of a sink or a watermark, and brings the job to an orderly end.
 */
export class Coordinator {
  readonly #options: CoordinatorOptions;
  readonly #sources: readonly SourceControl[];
  readonly #clock: EpochClock;
  readonly #committer: EpochCommitter;
  readonly #outboxes: Outboxes;
  readonly #syncAlarm: Alarm;
  readonly #shrinkAlarm: Alarm;
  readonly #waitNotice: WaitNotice;
  readonly #stopTimeout: Alarm;
  /** The epoch after whose commit the job ends. Undefined until the job is ending. */
  #lastEpoch: number | undefined;
  #interrupted = false;
  #hasWarnedOfPause = false;
  /** The sources that are paused because they have run ahead of a watermark. */
  #ahead: readonly PlannedSource[] = [];

  constructor(options: CoordinatorOptions) {
    const { topology, threads, state, settings, monitor, guard } = options;
    const { commit } = state;
    const logRejected = rejectionLogger(state.rejected.path, settings.warn);
    const append = (rows: readonly Rejected[]): number => {
      logRejected(rows);
      monitor.rejected(rows);
      return state.rejected.append(rows);
    };

    this.#options = options;
    this.#sources = topology.plan.sources.map(
      (planned, index) => new SourceControl(planned, threads[index] as ThreadHandle),
    );
    this.#clock = new EpochClock(topology.plan, this.#sources, commit.barrier);
    this.#committer = new EpochCommitter(state, append, topology.taskCount, commit, options.records);
    this.#outboxes = new Outboxes(state);
    this.#syncAlarm = new Alarm(() => guard(() => state.manifest.sync()));
    this.#shrinkAlarm = new Alarm(() => guard(() => this.#shrink()));
    this.#waitNotice = new WaitNotice(settings.log, () => this.#clock.closing);
    this.#stopTimeout = new Alarm(() => guard(() => this.#finish()));
    this.#advance();
  }

  handle(notice: ThreadMessage): void {
    switch (notice.type) {
      case "staged":
      case "rejected":
      case "finished":
        this.#contribute(notice);
        return;
      case "dirty":
        this.#clock.request(notice.epoch, notice.urgent);
        return;
      case "source":
        this.#sources.find(({ planned }) => planned.name === notice.source)?.handle(notice.event);
        break;
      case "delivered":
        this.#options.monitor.delivered(notice.sink, this.#outboxes.delivered(notice));
        this.#hasWarnedOfPause &&= this.#outboxes.full;
        this.#syncAlarm.setBy(Date.now() + RECORD_DELAY_MS);
        break;
      case "retrying":
        if (this.#sources.some(({ planned }) => planned.name === notice.node)) {
          return;
        }
        if (this.#interrupted && this.#hasCommittedAll()) {
          this.#finish();
          return;
        }
        this.#explainPause();
        break;
    }
    this.#advance();
  }

  /** Commits what has been read, delivers it if the sinks can be reached, and finishes. */
  interrupt(): void {
    this.#interrupted = true;
    this.#stopTimeout.setBy(Date.now() + STOP_TIMEOUT_MS);
    this.#advance();
  }

  /** Reports what is holding the job up at present, for its status. */
  flowStatus(): FlowStatus {
    const clock = this.#clock;
    return {
      pausedFor: (source) =>
        this.#outboxes.full ? "sink" : this.#ahead.includes(source) ? "watermark" : null,
      backlog: (sink) => this.#outboxes.backlog(sink),
      closingMs:
        clock.closing && clock.committed.phase !== "loading" ? performance.now() - clock.closedAt : 0,
    };
  }

  /** Stops all timers. */
  dispose(): void {
    this.#clock.stop();
    for (const alarm of [this.#syncAlarm, this.#shrinkAlarm, this.#waitNotice, this.#stopTimeout]) {
      alarm.clear();
    }
  }

  #contribute(notice: Extract<ThreadMessage, { type: "staged" | "rejected" | "finished" }>): void {
    const reports = this.#committer.take(notice);
    if (reports === undefined) {
      return;
    }

    this.#options.state.lastEpoch?.record(notice.epoch);
    const { record } = this.#committer;
    this.#outboxes.committed(notice.epoch, originOf(record.barrier, reports));
    this.#clock.finish(record.barrier, reports);

    const waits = this.#clock.alignment.waits();
    this.#options.monitor.committed(record, reports, waits, performance.now() - this.#clock.closedAt);
    this.#options.onCommit(reports);

    for (const thread of this.#options.threads.filter(({ role }) => role !== "partition")) {
      thread.tell("committed", notice.epoch);
    }
    this.#shrinkAlarm.setBy(Date.now() + SHRINK_DELAY_MS);
    this.#waitNotice.update(waits);
    this.#advance();
  }

  /** Pauses or resumes the sources, and closes the next epoch or finishes the job. It is called after every change. */
  #advance(): void {
    const ending = this.#lastEpoch !== undefined || this.#interrupted || this.#hasReadAll();
    const { untilCaughtUp } = this.#options.settings;
    this.#ahead = this.#clock.alignment.ahead(
      (planned) => !(untilCaughtUp && this.#sources.find((source) => source.planned === planned)?.caughtUp),
    );
    for (const source of this.#sources) {
      source.setPaused(ending || this.#outboxes.full || this.#ahead.includes(source.planned));
    }

    if (ending && this.#lastEpoch === undefined) {
      this.#lastEpoch = this.#clock.openEpoch;
      this.#clock.request(this.#lastEpoch, true);
    }

    if (!this.#hasCommittedAll()) {
      this.#clock.poll();
      return;
    }
    this.#clock.stop();
    if (this.#outboxes.bytes === 0) {
      this.#finish();
    }
  }

  #hasReadAll(): boolean {
    const { committed } = this.#clock;
    const { untilCaughtUp } = this.#options.settings;
    const isDone = (source: SourceControl): boolean =>
      hasEnded(source.planned, committed) || (untilCaughtUp && source.caughtUp);
    return committed.phase !== "loading" && this.#sources.every(isDone);
  }

  #hasCommittedAll(): boolean {
    return this.#lastEpoch !== undefined && this.#clock.committed.epoch >= this.#lastEpoch;
  }

  #shrink(): void {
    this.#options.state.manifest.sync();
    if (this.#options.state.log.shrink?.()) {
      this.#shrinkAlarm.setBy(Date.now() + SHRINK_DELAY_MS);
    }
  }

  #finish(): void {
    if (this.#outboxes.bytes > 0) {
      this.#options.settings.warn(
        "Some output has not been delivered. It is kept, and goes out at the next start.",
      );
    }
    this.#shrink();
    this.#options.onFinish();
  }

  #explainPause(): void {
    if (this.#outboxes.full && !this.#hasWarnedOfPause) {
      this.#hasWarnedOfPause = true;
      this.#options.settings.warn(
        "The sources are paused until a sink takes the output that is waiting for it.",
      );
    }
  }
}

/**
 * The time at which an epoch's oldest row arose, from which latency is measured. For an epoch without rows, which a
 * timer caused, it is the epoch's own time. A snapshot has none.
 */
function originOf({ phase, time }: Barrier, reports: readonly TaskReport[]): number | undefined {
  return phase === "live" ? Math.min(time, ...reports.map(({ origin }) => origin ?? time)) : undefined;
}
