import * as v from "valibot";
import { functionOption, parseOptions } from "../../contracts/options.ts";
import type { RowChange } from "../../data/change.ts";
import { JobError } from "../../failures/errors.ts";
import type { ConformanceRow } from "./workload.ts";

/** What the conformance suite needs to know of any connector. */
export interface ConformanceOptions {
  /**
   * The path or URL of a module whose default export makes the connector, as in
   * `export default ({ param }) => mySink(param("URL"))`. It is a module because the jobs run in other processes.
   */
  readonly connector: string | URL;
  /** What that function's `param` reads. */
  readonly params?: Readonly<Record<string, string>>;
  /** A table's rows are inserted, updated and deleted by their `id`. A stream's are only added. */
  readonly kind: "table" | "stream";
  /** What the connector promises across a crash. Only a stream's source may be `"at-most-once"`. */
  readonly delivery: "exactly-once" | "at-least-once" | "at-most-once";
  /** Promises that the output always shows a whole number of transactions, in order. It needs `"exactly-once"`. */
  readonly atomic?: boolean;
  /** Promises that a stale copy of the job, from a copied state folder, cannot spoil its successor's output. */
  readonly fenced?: boolean;
  /** Decides the workload and the order of the faults. By default it is random. A failure gives it. */
  readonly seed?: number;
  /** How many times the job is killed at each hand-over of a commit and a delivery. The default is 1. */
  readonly rounds?: number;
  /** How long a running job may take to show a row before the row counts as lost. The default is 30,000. */
  readonly timeoutMs?: number;
  /** The command that runs a TypeScript file, such as `["deno", "run", "-A"]`. By default, the current runtime. */
  readonly runtime?: readonly string[];
}

/** The options of `testSource`. The connector's module gives a `Table` or a `Stream` of `ConformanceRow`. */
export interface SourceTestOptions extends ConformanceOptions {
  /** Commits one transaction to the system that the source reads. A stream is given only insertions. */
  write(changes: readonly RowChange<ConformanceRow>[]): unknown;
  /** The source ends with its input, as a file's does. The whole workload is then written before the first start. */
  readonly finite?: boolean;
}

/** A target's rows, or its changes in the order in which they were written. */
export type TargetContents = readonly ConformanceRow[] | readonly RowChange<ConformanceRow>[];

/** The options of `testSink`. The connector's module gives a `Destination` for `ConformanceRow`. */
export interface SinkTestOptions extends ConformanceOptions {
  /**
   * Reads all that the target holds. It is called often, also while a job is writing or frozen, so it must not wait
   * for a writer. A call that throws is tried again. `stdout` is all that the jobs have printed.
   */
  read(output: { readonly stdout: string }): TargetContents | Promise<TargetContents>;
  /** For a stream: its events repeat their `id`, and the target keeps only the last event of each. */
  readonly keyed?: boolean;
  /**
   * For a sink that holds a lock: ends the sessions of a frozen job, as the target's server would after a timeout.
   * Without it, that lock keeps the successor out, and what the job does on waking is not tested.
   */
  disconnect?(): unknown;
}

const flag = v.optional(v.boolean(), false);
const count = v.pipe(v.number(), v.integer(), v.minValue(1));
const SHARED = {
  connector: v.union([v.string(), v.instance(URL)]),
  params: v.optional(v.record(v.string(), v.string()), {}),
  kind: v.picklist(["table", "stream"]),
  delivery: v.picklist(["exactly-once", "at-least-once", "at-most-once"]),
  atomic: flag,
  fenced: flag,
  seed: v.optional(v.pipe(v.number(), v.integer()), () => Math.floor(Math.random() * 2 ** 31)),
  rounds: v.optional(count, 1),
  timeoutMs: v.optional(count, 30_000),
  runtime: v.optional(v.array(v.string())),
};

/** The options of either test, with their defaults filled in. */
export interface ConformanceSettings extends Required<Omit<ConformanceOptions, "runtime">> {
  readonly runtime?: readonly string[];
  readonly role: "source" | "sink";
  readonly finite: boolean;
  readonly keyed: boolean;
}

/** Checks the options of `testSource`. */
export function sourceSettings(options: SourceTestOptions): ConformanceSettings {
  const parsed = parseOptions("testSource", { ...SHARED, write: functionOption(), finite: flag }, options);
  return withPossiblePromises({ ...parsed, role: "source", keyed: false });
}

/** Checks the options of `testSink`. */
export function sinkSettings(options: SinkTestOptions): ConformanceSettings {
  const own = { read: functionOption(), keyed: flag, disconnect: v.optional(functionOption()) };
  const parsed = parseOptions("testSink", { ...SHARED, ...own }, options);
  return withPossiblePromises({ ...parsed, role: "sink", finite: false });
}

function withPossiblePromises(settings: ConformanceSettings): ConformanceSettings {
  const { role, kind, delivery, atomic, finite } = settings;
  if (atomic && delivery !== "exactly-once") {
    throw new JobError("settings", 'A connector that is atomic needs delivery: "exactly-once".');
  }
  if (delivery === "at-most-once" && (role === "sink" || kind === "table" || finite)) {
    throw new JobError("settings", 'Only the source of an endless stream may have delivery: "at-most-once".');
  }
  return settings;
}
