import { Batch } from "../data/batch.ts";
import type { Bytes } from "../data/codec.ts";
import { mergeBarriers } from "../exchange/barrier.ts";
import { failurePoint } from "../failures/failure-points.ts";
import { checkObservations } from "../operators/observations.ts";
import type { CommitLog } from "../state/commit/commit-log.ts";
import type { Manifest } from "../state/commit/manifest.ts";
import type { Contribution, Rejected, TaskReport } from "../tasks/environment.ts";
import { COMMIT_RECORD, type CommitRecord, type RejectedTotals } from "../tasks/records.ts";

/** Stores rejected rows durably, and gives the store's new length in bytes, which the commit records. */
type AppendRejected = (rows: readonly Rejected[]) => number;

interface OpenEpoch {
  readonly reports: TaskReport[];
  readonly rejected: Bytes[];
}

/** Gathers what the tasks contribute to each epoch, and commits it when all of them have finished. */
export class EpochCommitter {
  /** The last commit. */
  record: CommitRecord;

  readonly #log: CommitLog;
  readonly #manifest: Manifest;
  readonly #appendRejected: AppendRejected;
  readonly #taskCount: number;
  readonly #firstRecords: [name: string, value: unknown][];
  readonly #open = new Map<number, OpenEpoch>();

  /** `firstRecords` are stored with its first commit, by their names. */
  constructor(
    { log, manifest }: { readonly log: CommitLog; readonly manifest: Manifest },
    appendRejected: AppendRejected,
    taskCount: number,
    record: CommitRecord,
    firstRecords: Readonly<Record<string, unknown>> = {},
  ) {
    this.#firstRecords = Object.entries(firstRecords);
    this.#log = log;
    this.#manifest = manifest;
    this.#appendRejected = appendRejected;
    this.#taskCount = taskCount;
    this.record = record;
  }

  /** Takes a task's contribution. If that completes its epoch, commits the epoch and gives all tasks' reports. */
  take(contribution: Contribution): readonly TaskReport[] | undefined {
    const { epoch } = contribution;
    if (contribution.type === "staged") {
      this.#manifest.stage(epoch, contribution.staged);
      failurePoint("epoch-staged");
      return undefined;
    }

    const open = this.#open.getOrInsert(epoch, { reports: [], rejected: [] });
    if (contribution.type === "rejected") {
      open.rejected.push(contribution.rejected);
    } else if (open.reports.push(contribution.report) === this.#taskCount) {
      this.#open.delete(epoch);
      this.#commit(epoch, open);
      return open.reports;
    }
    return undefined;
  }

  #commit(epoch: number, { reports, rejected }: OpenEpoch): void {
    const positioned = reports.filter((report) => report.position !== undefined);
    const record: CommitRecord = {
      barrier: reports.map((report) => report.barrier).reduce(mergeBarriers),
      positions: Object.fromEntries(positioned.map((report) => [report.task, report.position])),
      nextId: Math.max(...reports.map((report) => report.nextId)),
      sightings: checkObservations(
        this.record.sightings,
        reports.map((report) => report.observations),
      ),
      rejected: rejected.reduce(
        (totals, bytes) => this.#storeRejected(totals, Batch.from(bytes).rows() as Rejected[]),
        this.record.rejected,
      ),
    };

    for (const [name, value] of this.#firstRecords.splice(0)) {
      this.#log.setRecord(name, value);
    }
    this.#log.setRecord(COMMIT_RECORD, record);
    failurePoint("before-commit");
    this.#manifest.commit(epoch);
    failurePoint(record.barrier.phase === "loading" ? "snapshot-progress-committed" : "after-commit");
    this.record = record;
  }

  #storeRejected(totals: RejectedTotals, rejected: readonly Rejected[]): RejectedTotals {
    const late = rejected.filter(({ kind }) => kind === "late").length;
    return {
      late: totals.late + late,
      unreadable: totals.unreadable + rejected.length - late,
      bytes: this.#appendRejected(rejected),
    };
  }
}
