// Decides whether a job may use the stored state, by comparing the job's fingerprint with the one that the state holds.
// If it may, `claimState` records the new fingerprint, and for a rebuild clears the state.

import { randomBytes } from "node:crypto";
import { FIRST_BARRIER } from "../exchange/barrier.ts";
import { JobError } from "../failures/errors.ts";
import { failurePoint } from "../failures/failure-points.ts";
import type { Plan } from "../plan/plan.ts";
import type { CommitLog } from "../state/commit/commit-log.ts";
import { COMMIT_RECORD, type CommitRecord, deliveryRecord, JOB_RECORD, NO_COMMIT } from "../tasks/records.ts";
import type { JobState } from "./deployment.ts";
import { fingerprintOf, type Hashes, hasSameCode, type JobFingerprint } from "./fingerprint.ts";
import type { LoadedJob, RunSettings } from "./settings.ts";
import { withStoredSinks } from "./sink-names.ts";

/** The stored record that identifies a state and the code that made it. */
export interface JobRecord {
  /** The job's name when the state was made. Slots keep their names when its file is renamed. */
  readonly name: string;
  readonly stateId: string;
  readonly version: number;
  readonly fingerprint: JobFingerprint;
  /** Whether this state has ever been rebuilt. */
  readonly rebuilt: boolean;
  /**
   * For each server that keeps something for this state, such as a slot, how to remove that. The user is shown this if
   * the job stops reading the server.
   */
  readonly leftBehind: readonly string[];
}

/** How a job is to use its state. */
export interface StateCompatibility {
  /** The job, with its sinks named as the state knows them. */
  readonly job: LoadedJob;
  readonly record: JobRecord;
  /** Whether the stored results are to be discarded. */
  readonly afresh: boolean;
  /** Whether the user has accepted other code or other columns over the stored results. */
  readonly keepState: boolean;
  /** The commit from which the job starts. */
  readonly commit: CommitRecord;
  /** Whether these addresses have worked before, so that failing to reach one is an outage and not a typo. */
  readonly hasConnectedBefore: boolean;
}

/** The part of a job's state that can be read without locking it. */
export interface StoredState extends Pick<JobState, "path" | "name" | "commit"> {
  readonly log: Pick<CommitLog, "record">;
}

const REBUILD_ADVICE =
  "To compute all results afresh, raise the version in defineJob(import.meta, build, { version }) or start " +
  "once with --rebuild.";

/** Reads a state's `JobRecord`. A new state has none. */
export function recordIn(state: StoredState): JobRecord | undefined {
  return state.log.record<JobRecord>(JOB_RECORD);
}

/** Throws if the job may not use this state. Changes nothing. */
export async function checkCompatibility(
  state: StoredState,
  loaded: LoadedJob,
  settings: RunSettings,
): Promise<StateCompatibility> {
  const stored = recordIn(state);
  const job = { ...loaded, plan: withStoredSinks(loaded.plan, stored) };
  const stateId = stored?.stateId ?? randomBytes(16).toString("hex");
  const fingerprint = await fingerprintOf(job, stateId);
  const rebuild = settings.rebuild || (stored !== undefined && job.version > stored.version);

  const change = stored && !rebuild ? await describeChange(stored, job, fingerprint, settings) : undefined;
  // While the first snapshots load, no result depends on the code yet, so a changed job simply starts afresh.
  if (change !== undefined && state.commit.barrier.phase !== "loading") {
    throw new JobError(
      "settings",
      `The state in ${state.name ?? state.path} was made by other code: ${change}`,
    );
  }

  const afresh = rebuild || change !== undefined;
  const record: JobRecord = {
    name: stored?.name ?? settings.name,
    stateId,
    version: job.version,
    fingerprint,
    rebuilt: rebuild || stored?.rebuilt === true,
    leftBehind: leftBehindBy(job.plan, stateId),
  };
  return {
    job,
    record,
    afresh,
    keepState: settings.keepState,
    commit: afresh ? freshCommit(state.commit) : state.commit,
    hasConnectedBefore: !afresh && stored?.fingerprint.addresses === fingerprint.addresses,
  };
}

/** Records the job in its state, and clears that for a rebuild. Call it once sources and sinks pass their checks. */
export function claimState(
  state: JobState,
  plan: Plan,
  compatibility: StateCompatibility,
  log: (message: string) => void,
): void {
  const stored = recordIn(state);

  if (compatibility.afresh && stored !== undefined) {
    const kept = keptSinks(plan, stored, compatibility.record);
    state.manifest.clear((owner) => kept.includes(owner));
    for (const name of Object.keys(stored.fingerprint.skeleton).filter((one) => !kept.includes(one))) {
      state.log.deleteRecord(deliveryRecord(name));
    }
    state.log.setRecord(COMMIT_RECORD, compatibility.commit);
    abandonedBy(plan, stored).forEach(log);
  }

  // The releases of formats 1 and 2 would take today's fingerprint for other code, and they must be able to open their
  // state until the first commit, which stores the record too.
  const isOfEarlierRelease = stored?.fingerprint.code !== undefined;
  if (!isOfEarlierRelease || compatibility.afresh || compatibility.keepState) {
    state.log.setRecord(JOB_RECORD, compatibility.record);
  }
  state.manifest.sync();
  failurePoint("state-adopted");
}

/** Advice on what the stored job keeps on servers that `plan` no longer reads, and so cannot clean up. */
export function abandonedBy(plan: Plan, stored: JobRecord): string[] {
  const current = leftBehindBy(plan, stored.stateId);
  return stored.leftBehind.filter((advice) => !current.includes(advice));
}

function leftBehindBy(plan: Plan, stateId: string): string[] {
  return plan.sources.flatMap(({ definition }) => definition.leftBehind?.(stateId) ?? []);
}

/**
 * The sinks whose state outlives a rebuild. One that cannot replace its target's content needs the rows that it has
 * delivered, to send the rebuilt result as a difference from them.
 */
function keptSinks(plan: Plan, before: JobRecord, after: JobRecord): string[] {
  const settingsIn = (record: JobRecord, name: string): string =>
    JSON.stringify(JSON.parse(record.fingerprint.skeleton[name] ?? "[null]")[0]);

  return plan.sinks
    .flat()
    .filter((sink) => !sink.definition.replaces)
    .map((sink) => plan.nameOf(sink))
    .filter((name) => settingsIn(before, name) === settingsIn(after, name));
}

/** The commit from which a rebuild starts. Epochs, processing time and ids never go back, even then. */
function freshCommit({ barrier, nextId, rejected }: CommitRecord): CommitRecord {
  return {
    ...NO_COMMIT,
    barrier: { ...FIRST_BARRIER, epoch: barrier.epoch, time: barrier.time },
    nextId,
    rejected,
  };
}

/** Says what change prevents the job from using the state, and what the user can do. Undefined if there is none. */
async function describeChange(
  stored: JobRecord,
  job: LoadedJob,
  now: JobFingerprint,
  settings: RunSettings,
): Promise<string | undefined> {
  const was = stored.fingerprint;
  const names = Object.keys({ ...was.skeleton, ...now.skeleton });
  const changedNodes = names.filter((name) => was.skeleton[name] !== now.skeleton[name]);
  if (changedNodes.length > 0) {
    const why = "--keep-state cannot be used, since the stored rows would not fit the new plan.";
    return `the plan has changed at ${changedNodes.join(", ")}. ${REBUILD_ADVICE} ${why}`;
  }
  if (settings.keepState) {
    return undefined;
  }

  const bothOptions = `${REBUILD_ADVICE} To keep the results so far and use the new code from here on, start once with --keep-state.`;
  if (job.version < stored.version) {
    return `it has version ${stored.version}, and the job has ${job.version}. ${bothOptions}`;
  }

  const params = changedValues(was.params, now.params);
  const variables = changedValues(was.variables, now.variables);
  // A variable that the code reads by a computed name is in the fingerprint only while it is set. So with the same
  // code, one that is in only one fingerprint has been set or unset.
  if (was.logic === now.logic) {
    const before = new Set(Object.keys(was.variables ?? {}));
    variables.push(...before.symmetricDifference(new Set(Object.keys(now.variables ?? {}))));
  }

  if (params.length > 0) {
    return `the parameter ${params.join(", ")} has changed. ${bothOptions}`;
  }
  if (variables.length > 0) {
    return `the environment variable ${variables.join(", ")} has changed. ${bothOptions}`;
  }
  const isSame = await hasSameCode(was, now, job, stored.stateId);
  return isSame
    ? undefined
    : `the job's functions have changed, or a file, a package or rows that they use. ${bothOptions}`;
}

function changedValues(was: Hashes = {}, now: Hashes = {}): string[] {
  return Object.keys(now).filter(
    (name) => Object.hasOwn(was, name) && was[name] !== "address" && was[name] !== now[name],
  );
}
