import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { JobError } from "../errors.ts";
import { FIRST_BARRIER } from "../exchange/barrier.ts";
import { CommitLog } from "../state/commit-log.ts";
import { lockFolder } from "../state/folder-lock.ts";
import { COMMIT_RECORD, type CommitRecord, deliveryRecord, JOB_RECORD, NO_COMMIT } from "../state/records.ts";
import { RejectedFile } from "../state/rejected-file.ts";
import { endpointsOf, type Fingerprint, fingerprintOf } from "./fingerprint.ts";
import type { LoadedJob, RunSettings } from "./settings.ts";

/** Whose state this is, and what code made it. */
export interface JobRecord {
  /** The job's name when the state was made. Slots keep their names when its file is renamed. */
  readonly name: string;
  readonly stateId: string;
  readonly version: number;
  readonly fingerprint: Fingerprint;
  /** Whether this history began with a rebuild. */
  readonly rebuilt: boolean;
}

const WAYS_ON =
  "To compute all results afresh, raise the version in defineJob(import.meta, build, { version }) or start " +
  "once with --rebuild.";

/** A job's state folder, locked and open. */
export class JobState implements Disposable {
  readonly folder: string;
  readonly path: string;
  readonly log: CommitLog;
  readonly rejected: RejectedFile;
  readonly #unlock: () => void;

  constructor(folder: string) {
    this.folder = folder;
    this.path = join(folder, "state.db");
    this.rejected = new RejectedFile(join(folder, "rejected.jsonl"));
    this.#unlock = lockFolder(folder);
    try {
      this.log = new CommitLog(this.path);
    } catch (error) {
      this.#unlock();
      throw error;
    }
  }

  get record(): JobRecord | undefined {
    return this.log.reader.record<JobRecord>(JOB_RECORD);
  }

  get commit(): CommitRecord {
    return this.log.reader.record<CommitRecord>(COMMIT_RECORD) ?? NO_COMMIT;
  }

  /** Discards what no commit names. */
  recover(): void {
    const { barrier, rejected } = this.commit;
    this.log.recover(barrier.epoch);
    this.rejected.recover(rejected.bytes);
  }

  /** Decides whether the job may use this state, and changes nothing. */
  admit(job: LoadedJob, settings: RunSettings): Admission {
    const stored = this.record;
    const stateId = stored?.stateId ?? randomBytes(16).toString("hex");
    const fingerprint = fingerprintOf(job.url, job.plan, job.params, stateId);
    const rebuild = settings.rebuild || (stored !== undefined && job.version > stored.version);

    const change = stored && !rebuild ? changeBetween(stored, job, fingerprint, settings) : undefined;
    // Until the first rows have been emitted, no result depends on the code.
    if (change !== undefined && this.commit.barrier.phase !== "loading") {
      throw new JobError("settings", `The state in ${this.folder} was made by other code: ${change}`);
    }

    const name = stored?.name ?? settings.name;
    const record = {
      name,
      stateId,
      version: job.version,
      fingerprint,
      rebuilt: rebuild || stored?.rebuilt === true,
    };
    const afresh = rebuild || change !== undefined;
    return {
      record,
      afresh,
      commit: afresh ? freshCommit(this.commit) : this.commit,
      proven: !afresh && stored?.fingerprint.addresses === fingerprint.addresses,
    };
  }

  /** Acts on an admission, once the settings have passed their checks. */
  adopt(job: LoadedJob, { record, afresh, commit }: Admission): void {
    if (afresh) {
      const keeps = this.#keptSinks(job, record);
      this.log.clear((owner) => keeps.includes(owner));
      for (const name of Object.keys(this.record?.fingerprint.skeleton ?? {}).filter(
        (one) => !keeps.includes(one),
      )) {
        this.log.deleteRecord(deliveryRecord(name));
      }
      this.log.setRecord(COMMIT_RECORD, commit);
    }
    this.log.setRecord(JOB_RECORD, record);
    this.log.sync();
  }

  [Symbol.dispose](): void {
    this.log.close();
    this.#unlock();
  }

  /** A sink that cannot replace its target's content keeps its rows, to send a rebuild as a difference. */
  #keptSinks({ plan }: LoadedJob, record: JobRecord): string[] {
    const settingsIn = (some: JobRecord | undefined, name: string): string =>
      JSON.stringify(JSON.parse(some?.fingerprint.skeleton[name] ?? "[null]")[0]);

    return plan.sinks
      .flat()
      .filter((sink) => !sink.definition.replaces)
      .map((sink) => plan.nameOf(sink))
      .filter((name) => settingsIn(this.record, name) === settingsIn(record, name));
  }
}

/** How a job is to use its state. */
export interface Admission {
  readonly record: JobRecord;
  /** Whether the stored results are to be discarded. */
  readonly afresh: boolean;
  /** Where the job starts. */
  readonly commit: CommitRecord;
  /** Whether these addresses have worked before, so that failing to reach one is an outage and not a typo. */
  readonly proven: boolean;
}

/** Epochs, processing time and ids never go back, even in a rebuild. */
function freshCommit({ barrier, nextId, rejected }: CommitRecord): CommitRecord {
  return {
    ...NO_COMMIT,
    barrier: { ...FIRST_BARRIER, epoch: barrier.epoch, time: barrier.time },
    nextId,
    rejected,
  };
}

/** What stands in the way of keeping the state, with the ways on. */
function changeBetween(
  stored: JobRecord,
  job: LoadedJob,
  now: Fingerprint,
  settings: RunSettings,
): string | undefined {
  const was = stored.fingerprint;
  const names = Object.keys({ ...was.skeleton, ...now.skeleton });
  const reshaped = names.filter((name) => was.skeleton[name] !== now.skeleton[name]);
  if (reshaped.length > 0) {
    const why = "--keep-state cannot be used, since the stored rows would not fit the new plan.";
    return `the plan has changed at ${reshaped.join(", ")}. ${WAYS_ON} ${why}`;
  }
  if (settings.keepState) {
    return undefined;
  }

  const waysOn = `${WAYS_ON} To keep the results so far and use the new code from here on, start once with --keep-state.`;
  if (job.version < stored.version) {
    return `it has version ${stored.version}, and the job has ${job.version}. ${waysOn}`;
  }

  const params = Object.keys(now.params).filter(
    (name) => name in was.params && was.params[name] !== now.params[name],
  );
  // A custom source or sink may use any parameter as an address, and addresses may change.
  if (params.length > 0 && !endpointsOf(job.plan).some((endpoint) => endpoint.custom)) {
    return `the parameter ${params.join(", ")} has changed. ${waysOn}`;
  }
  return was.code === now.code ? undefined : `the job's functions have changed. ${waysOn}`;
}
