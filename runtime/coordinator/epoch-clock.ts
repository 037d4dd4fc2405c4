import type { Barrier } from "../exchange/barrier.ts";
import type { Plan, PlannedSource } from "../plan/plan.ts";
import type { TaskReport } from "../tasks/environment.ts";
import { Alarm } from "./alarm.ts";
import type { SourceControl } from "./source-control.ts";
import { WatermarkAlignment } from "./watermark-alignment.ts";

/** A position that moved without any row is committed within this time, so that servers can drop old logs. */
const POSITION_DELAY_MS = 1000;

/**
 * Decides when to close an epoch: as soon as there is something to commit or a timer is due, and the last
 * commit is done. Like a group commit, that gives milliseconds when quiet, large epochs under load, and no
 * work when idle.
 */
export class EpochClock {
  readonly alignment: WatermarkAlignment;
  /** The barrier of the last commit. */
  committed: Barrier;
  /** Whether an epoch is on its way to its commit. */
  closing = false;
  /** When the last epoch was asked to close, by `performance.now`. */
  closedAt = 0;

  readonly #sources: readonly SourceControl[];
  readonly #alarm = new Alarm(() => this.poll());
  /** All snapshot rows share this processing time, however long they take to load. */
  readonly #startTime: number;
  #stopped = false;
  /** When some task's state next needs an epoch for merging or cleaning. */
  #maintenanceDue = Number.POSITIVE_INFINITY;
  /** By when each epoch should be closed. */
  readonly #deadlines = new Map<number, number>();

  constructor(plan: Plan, sources: readonly SourceControl[], committed: Barrier) {
    this.alignment = new WatermarkAlignment(plan, committed);
    this.committed = committed;
    this.#sources = sources;
    this.#startTime = Math.max(Date.now(), committed.time);

    // A restart needs one epoch, in which the tasks report when their timers are due.
    if (committed.phase !== "loading") {
      this.#deadlines.set(committed.epoch + 1, 0);
    }
  }

  /** The first epoch that has not been asked to close. */
  get openEpoch(): number {
    return this.committed.epoch + (this.closing ? 2 : 1);
  }

  /** Asks for `epoch` to be closed: at once if `urgent`, and otherwise within `POSITION_DELAY_MS`. */
  request(epoch: number, urgent: boolean): void {
    if (epoch >= this.openEpoch) {
      const deadline = urgent ? 0 : Date.now() + POSITION_DELAY_MS;
      this.#deadlines.set(epoch, Math.min(deadline, this.#deadlines.get(epoch) ?? deadline));
      this.poll();
    }
  }

  /** Takes note that the closing epoch has been committed. */
  finish(barrier: Barrier, reports: readonly TaskReport[]): void {
    this.committed = barrier;
    this.closing = false;
    this.#deadlines.delete(barrier.epoch);
    this.#maintenanceDue = Math.min(...reports.map((report) => report.maintenanceDue));
    this.alignment.update(barrier, reports, Date.now());
  }

  /** Closes the open epoch if it is due, and otherwise sets the alarm. */
  poll(): void {
    if (this.closing || this.#stopped) {
      return;
    }

    const now = Date.now();
    const requested = this.#deadlines.get(this.openEpoch) ?? Number.POSITIVE_INFINITY;
    const loading = this.committed.phase === "loading";
    const due = loading
      ? requested
      : Math.min(requested, this.#maintenanceDue, this.alignment.nextTick(this.#readableSince));

    if (loading && this.#sources.every((source) => source.loaded)) {
      this.#close({ phase: "first", time: this.#startTime, idle: [] });
    } else if (due > now) {
      this.#alarm.set(due);
    } else if (loading) {
      this.#close({ phase: "loading", time: this.#startTime, idle: [] });
    } else {
      const idle = this.alignment.idle(now, this.#readableSince);
      this.#close({ phase: "live", time: Math.max(now, this.committed.time), idle });
    }
  }

  /** Closes no more epochs. */
  stop(): void {
    this.#stopped = true;
    this.#alarm.clear();
  }

  readonly #readableSince = (planned: PlannedSource): number =>
    this.#sources.find((source) => source.planned === planned)?.readableSince ?? 0;

  #close(details: Pick<Barrier, "phase" | "time" | "idle">): void {
    const barrier: Barrier = { ...details, epoch: this.openEpoch, watermarks: this.committed.watermarks };
    this.closing = true;
    this.closedAt = performance.now();
    for (const { thread } of this.#sources) {
      thread.tell("close", barrier);
    }
  }
}
