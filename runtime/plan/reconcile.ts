// Compares a plan's typing with the one that its state was stored under, and decides how to get from one to the other.

import { isDeepStrictEqual } from "node:util";
import type { ColumnUse } from "../contracts/source.ts";
import { JobError } from "../failures/errors.ts";
import { Problems } from "../failures/problems.ts";
import type { Rules } from "../operators/context.ts";
import { chooseMigrations } from "./migrations.ts";
import type { SourceNode } from "./node.ts";
import type { Plan } from "./plan.ts";
import { type ByNode, edgeName, type StateMigration, type TypedPlan } from "./typed-plan.ts";
import type { SourceReads } from "./typing/column-reads.ts";
import type { Typing } from "./typing/typing.ts";

/** What a state remembers of the typing that it was stored under. */
export interface TypingRecord extends Pick<TypedPlan, "rules" | "keptEdges" | "generations"> {
  readonly decisions: Typing["decisions"];
  readonly reads: ByNode<ReadsRecord>;
  readonly sinks: ByNode<SinkRecord>;
}

interface ReadsRecord {
  /** The columns that a source node's rows carried, or null for all. */
  readonly projection: readonly string[] | null;
  /** The columns that were read. */
  readonly required: readonly string[];
}

interface SinkRecord {
  /** The source columns that a spread brought along. */
  readonly carried: readonly string[];
  /** Those of them that were left out. */
  readonly leftOut: readonly string[];
  /** The columns that only earlier output had. */
  readonly retired: readonly string[];
}

/** What the state says of its earlier typing, and what the user has allowed. */
export interface StoredTyping {
  /** Undefined while no row has been emitted, since there is then nothing to reconcile. */
  readonly record: TypingRecord | undefined;
  /** Whether the user has accepted changed code or columns over this state. */
  readonly keepState: boolean;
}

/** The typed plan to run, the record that its first commit stores, and the notices to show the user once. */
export interface Reconciled {
  readonly typed: Omit<TypedPlan, "collations">;
  readonly record: TypingRecord;
  readonly notices: readonly string[];
}

/** Stands in for the record of a state from before format 3, which did not store its rules. */
export const UNRECORDED: TypingRecord = {
  rules: {},
  keptEdges: [],
  generations: {},
  decisions: {},
  reads: {},
  sinks: {},
};

/** Throws if a column that the results depend on has gone, or if stored events lack one that is now read. */
export function reconcile(plan: Plan, typing: Typing, history: StoredTyping): Reconciled {
  const earlier = history.record;
  const sources = plan.sources.flatMap(({ nodes }) => nodes);
  refuseLostColumns(plan, typing, history);

  // Once an input's outputs are stored, they always are: a function's text, and so its verdict, differs between
  // runtimes.
  const keptEdges = [...new Set([...(earlier?.keptEdges ?? []), ...typing.volatileEdges])];
  const rules = mapValues(
    typing.rules,
    (own, name): Rules => (earlier?.rules[name]?.keepsMatches ? { ...own, keepsMatches: true } : own),
  );

  const migrations: Record<string, StateMigration> = {};
  const generations = { ...earlier?.generations };
  const redecided = history.keepState && earlier !== undefined ? redecidedNodes(typing, earlier) : [];
  const hasChanged = (name: string): boolean =>
    earlier !== undefined && (redecided.includes(name) || !isSame(earlier.rules[name], rules[name]));
  for (const [name, isRecomputed] of chooseMigrations(plan, hasChanged)) {
    if (!isRecomputed && redecided.includes(name)) {
      throw unrecomputable(name);
    }
    const generation = generations[name] ?? 0;
    migrations[name] = { generation, rules: earlier?.rules[name], isRecomputed };
    generations[name] = generation + 1;
  }

  const retiredOf = (sink: string): string[] => {
    const { carried = [], retired = [] } = earlier?.sinks[sink] ?? {};
    const isGiven = (name: string): boolean =>
      typing.schemas[sink]?.columns.some((column) => column.name === name) === true;
    return [...new Set([...retired, ...carried])].filter(
      (name) => typing.schemas[sink]?.exact && !isGiven(name),
    );
  };
  const refilled = refilledSources(typing, earlier);
  const columns = sources.map((node): [string, ColumnUse] => {
    const name = plan.nameOf(node);
    const reads = typing.reads[name] as SourceReads;
    const isStale =
      node.kind === "table" && (refilled.has(name) || gainedColumns(reads, earlier?.reads[name]).length > 0);
    return [name, { ...reads.use, isStale }];
  });

  return {
    typed: {
      schemas: typing.schemas,
      projections: typing.projections,
      rules,
      columns: Object.fromEntries(columns),
      sinks: mapValues(typing.sinks, ({ key, leftOut }, name) => ({
        key,
        leftOut,
        retired: retiredOf(name),
      })),
      keptEdges,
      generations,
      migrations,
    },
    record: {
      rules,
      keptEdges,
      generations,
      decisions: typing.decisions,
      reads: mapValues(typing.reads, ({ use, required }) => ({
        projection: use.projection ?? null,
        required,
      })),
      sinks: mapValues(typing.sinks, ({ carried, leftOut }, name) => ({
        retired: retiredOf(name),
        carried: [...carried.keys()],
        leftOut,
      })),
    },
    notices: noticesOf(plan, typing, earlier),
  };
}

function refuseLostColumns(plan: Plan, typing: Typing, { record, keepState }: StoredTyping): void {
  const problems = new Problems();

  for (const node of plan.sources.flatMap(({ nodes }) => nodes)) {
    const reads = typing.reads[plan.nameOf(node)] as SourceReads;
    const earlier = record?.reads[plan.nameOf(node)];

    for (const column of keepState ? [] : (earlier?.required ?? [])) {
      const step = reads.complete.includes(column) ? undefined : reads.readerOf(column);
      if (step !== undefined) {
        problems.add(lostColumn(node, column, step));
      }
    }
    for (const column of keepState && reads.isStored ? gainedColumns(reads, earlier) : []) {
      problems.add(unstoredColumn(node, column, reads.readerOf(column)));
    }
  }
  problems.throwIfAny();
}

/**
 * The operators and sinks whose filters, keys or conditions have changed, so that the new code might fail to
 * retract their stored rows. An input that stores its functions' outputs is safe, since it retracts those.
 */
function redecidedNodes({ decisions }: Typing, earlier: TypingRecord): string[] {
  return Object.keys(decisions).filter((name) =>
    earlier.decisions[name]?.some((was, index, all) => {
      const isKept =
        index === all.length - 1
          ? earlier.rules[name]?.keepsMatches
          : earlier.keptEdges.includes(edgeName(name, index));
      return !isKept && was !== decisions[name]?.[index];
    }),
  );
}

/** The columns that rows carry now, and did not before. */
function gainedColumns({ emitted }: SourceReads, earlier: ReadsRecord | undefined): string[] {
  return emitted.filter((column) => earlier?.projection?.includes(column) === false);
}

/** The source nodes whose rows must be sent again, because a target has gained or lost one of their columns. */
function refilledSources({ sinks }: Typing, earlier: TypingRecord | undefined): Set<string> {
  const origins = Object.entries(sinks).flatMap(([name, { carried, leftOut }]) => {
    const was = earlier?.sinks[name];
    const changed = (was?.carried ?? []).filter(
      (column) => was?.leftOut.includes(column) !== leftOut.includes(column),
    );
    return changed.flatMap((column) => carried.get(column) ?? []);
  });
  return new Set(origins.map(({ read }) => read));
}

function noticesOf(plan: Plan, { sinks }: Typing, earlier: TypingRecord | undefined): string[] {
  return plan.sinks.flat().flatMap((node) => {
    const known = earlier?.sinks[plan.nameOf(node)]?.leftOut ?? [];
    const fresh = (sinks[plan.nameOf(node)]?.leftOut ?? []).filter((column) => !known.includes(column));
    return fresh.map((column) => leftOutNotice(node.definition.name, column));
  });
}

/** Says that a column of a source is not written. */
export function leftOutNotice(sink: string, column: string): string {
  return `${sink}: the column "${column}" is left out, because the table lacks it. Add it there, and it is filled in for all rows.`;
}

function lostColumn({ label }: SourceNode, column: string, step: string): JobError {
  return new JobError(
    "fatal",
    `${step}: the column "${column}" of ${label} has been dropped or renamed, and the results depend on it. No output ` +
      "was changed. Start the job again when the column is back, or start once with --keep-state to go on without it.",
  );
}

function unstoredColumn({ label }: SourceNode, column: string, step = "an output"): JobError {
  return new JobError(
    "settings",
    `${step} now reads the column "${column}" of ${label}, which the stored events lack because nothing read it. ` +
      "--keep-state cannot be used. Start once with --rebuild.",
  );
}

function unrecomputable(name: string): JobError {
  return new JobError(
    "settings",
    `${name}: a filter or a key on the way to it has changed, so deleted rows could stay in the result. Its rows cannot be ` +
      "computed again, since they depend on past events. --keep-state cannot be used. Start once with --rebuild.",
  );
}

/** Compares two values as they would be stored, where an undefined field is the same as a missing one. */
function isSame(first: unknown, second: unknown): boolean {
  const stored = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));
  return isDeepStrictEqual(stored(first), stored(second));
}

function mapValues<From, To>(
  record: ByNode<From>,
  convert: (value: From, name: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, convert(value, name)]));
}
