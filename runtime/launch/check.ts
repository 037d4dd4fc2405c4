/** `livejoin check`: runs the checks that a start of the job would, on this thread, and reports all problems. */

import type { Job } from "../api/define.ts";
import type { SinkHistory } from "../contracts/sink.ts";
import { createGroup, type SinkWithContext } from "../contracts/sink-group.ts";
import type { Source } from "../contracts/source.ts";
import { checkCompatibility, type StateCompatibility } from "../coordinator/compatibility.ts";
import { planJob, type ServerMetadata } from "../coordinator/planning.ts";
import { type Schema, UNKNOWN_SCHEMA } from "../data/schema.ts";
import { JobError, toFailure } from "../failures/errors.ts";
import { problemsIn } from "../failures/problems.ts";
import { requireWritable } from "../failures/writable.ts";
import { isPlainCopy, type SinkNode } from "../plan/node.ts";
import type { Plan, PlannedSource } from "../plan/plan.ts";
import { leftOutNotice } from "../plan/reconcile.ts";
import { type TypedPlan, UNTYPED } from "../plan/typed-plan.ts";
import { describeTargets } from "../tasks/target-watch.ts";
import { loadJob, type RunOptions, settingsOf } from "./options.ts";
import { describeIdleLog, retainedLogsOf } from "./retained-logs.ts";
import { StateView } from "./state-view.ts";

/** The outcome of checking the state, the plan, a source or a sink. */
export interface CheckResult {
  readonly subject: string;
  /** The database in which the problems' SQL is to be run. */
  readonly place?: string;
  readonly problems: readonly JobError[];
  /** What the user should know, though the job would start. */
  readonly notes?: readonly string[];
  /** Why it could not be tested. */
  readonly skipped?: string;
}

interface SourceCheckResult extends CheckResult {
  readonly source: Source | undefined;
  readonly schemas: readonly Schema[] | undefined;
}

const ONLY_BY_RUNNING = "only running it would test it";

/** Tests a job's state, sources, plan and sinks, and changes nothing. The job may be running. */
export async function checkJob(job: Job, options: RunOptions): Promise<CheckResult[]> {
  const settings = settingsOf(job.url, options);
  const loaded = loadJob(job, settings.params);

  const opened = await outcomeOf(() => openState(settings.state));
  using state = opened.value ?? new StateView(settings.state, true);

  // If the state is refused, the user will most likely rebuild, so the remaining checks assume a rebuild.
  const checked = await outcomeOf(() => checkCompatibility(state, loaded, settings));
  const compatibility =
    checked.value ?? (await checkCompatibility(state, loaded, { ...settings, rebuild: true }));
  const { plan } = compatibility.job;

  const sources = await Promise.all(plan.sources.map((source) => checkSource(source, compatibility)));
  const planned = await outcomeOf(
    async () => await planJob(plan, await serverMetadataOf(plan, sources), state, compatibility),
  );
  const typed = planned.value?.typed ?? UNTYPED;
  const sinks = await Promise.all(
    plan.sinkGroups.map((group) => checkSinks(group, state, compatibility, typed)),
  );

  // A server that cannot be asked is reported with its source. If the state cannot be opened, the job's own slot
  // would pass for one that was left behind.
  const retained = await outcomeOf(() => (opened.value === undefined ? [] : retainedLogsOf(plan, state)));
  const notes = (retained.value ?? []).filter(({ isActive }) => !isActive).map(describeIdleLog);

  const folder = `state in ${state.path}${state.isInUse ? " (the job is running)" : ""}`;
  const isTyped = planned.value === undefined || sources.every(({ problems }) => problems.length === 0);
  return [
    { subject: folder, problems: [...opened.problems, ...checked.problems], notes },
    ...sources,
    {
      subject: "columns and keys in the plan",
      problems: planned.problems,
      skipped: isTyped ? undefined : "a source's columns are not known yet",
    },
    ...sinks.flat(),
  ];
}

/** Gathers what planning needs. A target that cannot be described is left out, and its sink's own check reports why. */
async function serverMetadataOf(plan: Plan, sources: readonly SourceCheckResult[]): Promise<ServerMetadata> {
  const targets = await Promise.all(
    plan.sinkGroups.map((nodes) =>
      describeTargets(nodes.map(({ definition }) => definition)).catch(() => nodes.map(() => undefined)),
    ),
  );
  return {
    schemas: sources.map(({ schemas }) => schemas),
    targets: targets.flat(),
    collation: async (index, id) => await sources[index]?.source?.collation?.(id),
  };
}

function openState(path: string): StateView {
  requireWritable(path, "folder", "Name another folder with --state.");
  return new StateView(path);
}

async function checkSource(
  planned: PlannedSource,
  { job: { plan }, record, commit }: StateCompatibility,
): Promise<SourceCheckResult> {
  const { definition, name, nodes } = planned;
  let source: Source | undefined;
  const { value: schemas, problems } = await outcomeOf(async () => {
    const sinks = plan.sinks.flat().map((sink) => sink.definition);
    source = await definition.create(plan.readsOf(planned), plan.identityFor(planned, record), sinks);
    return await source.check?.(commit.positions[name]);
  });

  const reads = definition.place
    ? ` source (${[...new Set(nodes.map(({ label }) => label))].join(", ")})`
    : "";
  const isTested = schemas !== undefined || problems.length > 0;
  return {
    subject: `${definition.name}${reads}`,
    place: definition.place?.(),
    problems,
    source,
    schemas,
    skipped: isTested ? undefined : ONLY_BY_RUNNING,
  };
}

async function checkSinks(
  nodes: readonly SinkNode[],
  state: StateView,
  { job: { plan }, record, afresh }: StateCompatibility,
  typed: TypedPlan,
): Promise<CheckResult[]> {
  const job = { name: record.name, stateId: record.stateId };
  const sinks = nodes.map((node) => {
    const { definition, inputs } = node;
    const schema = typed.schemas[plan.nameOf(node)] ?? UNKNOWN_SCHEMA;
    const leftOut = typed.sinks[plan.nameOf(node)]?.leftOut ?? [];
    const notes = leftOut.map((column) => leftOutNotice(definition.name, column));
    const log = (note: string): void => void notes.push(note);
    const context = {
      job,
      input: inputs[0].kind,
      isCopy: isPlainCopy(node),
      schema,
      leftOut,
      owner: "",
      log,
    };
    return { definition, context, notes };
  });
  const historyOf = (node: SinkNode): SinkHistory => ({
    ...(afresh ? { delivered: undefined, pending: [] } : state.deliveriesOf(plan.nameOf(node))),
    rebuilt: record.rebuilt,
  });

  const { value, problems } = await outcomeOf(() =>
    testSinks(sinks, state.isInUse ? undefined : nodes.map(historyOf)),
  );
  return sinks.map(({ definition, notes }, index) => ({
    subject: definition.name,
    place: definition.place?.(),
    problems: value?.problems?.[index] ?? problems,
    notes,
    skipped: value?.skipped,
  }));
}

/** Checks one group of sinks. `histories` is undefined while the job runs, since its deliveries keep changing. */
async function testSinks(
  sinks: readonly SinkWithContext[],
  histories: readonly SinkHistory[] | undefined,
): Promise<{ problems?: (readonly JobError[])[]; skipped?: string }> {
  const group = await createGroup(sinks);
  if (group.inspect !== undefined) {
    return { problems: await group.inspect(histories) };
  }
  if (group.check === undefined) {
    return { skipped: ONLY_BY_RUNNING };
  }
  if (histories === undefined) {
    return { skipped: "the job is writing it" };
  }
  await group.check(histories);
  return {};
}

async function outcomeOf<T>(
  test: () => T | Promise<T>,
): Promise<{ value?: T; problems: readonly JobError[] }> {
  try {
    return { value: await test(), problems: [] };
  } catch (error) {
    const failure = error instanceof JobError ? error : new JobError("fatal", toFailure(error).message);
    return { problems: problemsIn(failure) };
  }
}
