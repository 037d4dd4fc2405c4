import { createRequire } from "node:module";
import { describeJob, type Job, type JobFunction } from "../api/define.ts";
import type { TableOutput } from "../contracts/table-copy/emit-change.ts";
import { NO_TIME, type RowChange } from "../data/change.ts";
import { copyRow } from "../data/row.ts";
import type { Row, Schema, ValueKind } from "../data/schema.ts";
import { type Duration, parseDuration } from "../data/time.ts";
import type { SinkNode, SourceNode } from "../plan/node.ts";
import { Plan, type PlannedSource } from "../plan/plan.ts";
import { reconcile } from "../plan/reconcile.ts";
import type { TypedPlan } from "../plan/typed-plan.ts";
import type * as Planner from "../plan/typing/typing.ts";
import { SqliteCommitLog } from "../state/commit/sqlite-commit-log.ts";
import type { Rejected } from "../tasks/environment.ts";
import { MemoryDisk } from "./memory-disk.ts";
import { Simulation } from "./simulation.ts";
import { rowsAfter } from "./test-output.ts";
import { TestTable, type Where } from "./test-table.ts";

/** The options of `testJob`. */
export interface TestOptions {
  /** The number of partitions, 1 by default. */
  readonly parallelism?: number;
  /** The time at which the test's clock starts, in epoch milliseconds. 0 by default. */
  readonly time?: number;
  /** The column types that a database would report, such as `{ orders: { id: "number", price: "decimal" } }`. */
  readonly columns?: Readonly<Record<string, Readonly<Record<string, ValueKind>>>>;
  /** A source of numbers in [0, 1), which varies the order in which partitions work. */
  readonly random?: () => number;
}

/**
 * Runs a job inside a unit test, with no servers and no threads. Parameters with `URL` in their name need not be given.
 *
 * @example
 * const test = testJob(job);
 * test.insert("products", { id: 101, name: "ball" }).insert("orders", { order_id: 1, product_id: 101 });
 * expect(test.rows("order_details")).toEqual([{ order_id: 1, product_id: 101, product_name: "ball" }]);
 */
export function testJob(
  job: Job | JobFunction,
  params: Readonly<Record<string, string>> = {},
  options: TestOptions = {},
): JobTest {
  const build = typeof job === "function" ? job : job.build;
  const { outputs } = describeJob(
    build,
    (name, fallback) => params[name] ?? fallback ?? (name.includes("URL") ? name : undefined),
  );
  return new JobTest(new Plan(outputs, { addressOf: (endpoint) => endpoint }), options);
}

/**
 * A job under test. Name a source by its table, path, `host:port` or custom name, and an output by its
 * label, table or path. All changes up to the next read, `commit` or `advance` are one epoch.
 */
export class JobTest {
  readonly #plan: Plan;
  readonly #sourceNodes: readonly SourceNode[];
  readonly #typed: TypedPlan;
  readonly #options: TestOptions;
  readonly #disk = new MemoryDisk();
  readonly #log = new SqliteCommitLog(":memory:", this.#disk);
  readonly #tables = new Map<SourceNode | undefined, TestTable>();
  readonly #ended = new Set<SourceNode>();
  readonly #changes = new Map<SinkNode, RowChange[]>();
  readonly #rejected: Rejected[] = [];
  #simulation: Simulation;
  #time: number;
  #pending = true;

  /** @internal */
  constructor(plan: Plan, options: TestOptions) {
    this.#plan = plan;
    this.#sourceNodes = plan.sources.flatMap((source) => source.nodes);
    this.#typed = typedPlanOf(plan, options);
    this.#options = options;
    this.#time = options.time ?? 0;
    this.#simulation = this.#start(options.parallelism ?? 1);

    for (const node of this.#sourceNodes.filter(({ rows }) => rows !== undefined)) {
      this.#emit([node], [...(node.rows ?? [])]);
      this.#ended.add(node);
    }
  }

  /** Gives a table the rows that it has when the job starts. Call it before anything else. */
  snapshot(table: string, ...rows: object[]): this {
    if (this.#simulation.committed.phase !== "loading") {
      throw new Error("A snapshot must come before all other changes.");
    }
    this.#table(table).insert(rows, "r", this.#time);
    return this;
  }

  /** Inserts rows, written as the job should see them. */
  insert(table: string, ...rows: object[]): this {
    return this.#change(() => this.#table(table).insert(rows, "c", this.#time));
  }

  /** Sets `changes` in the rows that have the values in `where`. */
  update(table: string, where: Where, changes: Readonly<Row>): this {
    return this.#change(() => this.#table(table).update(where, changes, this.#time));
  }

  /** Deletes the rows that have the values in `where`. */
  delete(table: string, where: Where): this {
    return this.#change(() => this.#table(table).delete(where, this.#time));
  }

  /** Adds events to a stream. */
  push(stream: string, ...events: unknown[]): this {
    return this.#change(() => this.#emit(this.#nodes(stream, "stream"), events));
  }

  /** Ends the named sources, or all. Their watermark becomes infinite. */
  end(...sources: string[]): this {
    const nodes = sources.length === 0 ? this.#sourceNodes : sources.flatMap((name) => this.#nodes(name));
    return this.#change(() => nodes.forEach((node) => void this.#ended.add(node)));
  }

  /** Commits, then moves the clock: processing time, `ts_ms`, and with it the tables' watermarks. */
  advance(duration: Duration): this {
    this.commit();
    this.#time += parseDuration(duration, "The time to advance by", 0);
    this.#pending = true;
    return this.commit();
  }

  /** Ends the epoch, so that watermarks move and results come out. */
  commit(): this {
    if (this.#pending) {
      this.#pending = false;
      this.#simulation.commit(this.#time, (source) => this.#watermarkOf(source));
    }
    return this;
  }

  /** Commits, then starts again from the stored state, as after a crash. */
  restart(parallelism = this.#options.parallelism ?? 1): this {
    this.commit();
    this.#simulation = this.#start(parallelism);
    this.#pending = true;
    return this.commit();
  }

  /** A table's current rows, or all of a stream's events so far. A job with one output need not name it. */
  rows<T = Row>(output?: string): T[] {
    return rowsAfter(this.changes(output)) as T[];
  }

  /** Every change that an output has been given. */
  changes<T = Row>(output?: string): RowChange<T>[] {
    const sinks = this.#plan.sinks.flat();
    const named = sinks.filter(({ definition }) => output === undefined || definition.label === output);
    if (named.length !== 1) {
      throw new Error(
        `Name one of the job's outputs: ${sinks.map(({ definition }) => definition.label).join(", ")}.`,
      );
    }
    return [...(this.commit().#changes.get(named[0] as SinkNode) ?? [])] as RowChange<T>[];
  }

  /** The rows that were late or unreadable, with the reasons. */
  rejected(): Rejected[] {
    return [...this.commit().#rejected];
  }

  /** The number of entries that the job's joins and aggregates hold. */
  stateSize(): number {
    return this.commit().#simulation.stateSize;
  }

  #start(parallelism: number): Simulation {
    const { random } = this.#options;
    return new Simulation({
      plan: this.#plan,
      typed: this.#typed,
      parallelism,
      log: this.#log,
      disk: this.#disk,
      time: this.#time,
      stalls: () => random !== undefined && random() < 0.5,
      onRejected: (rejected) => this.#rejected.push(...rejected),
      onOutput: (sink, changes) => {
        const all = this.#changes.get(sink) ?? [];
        all.push(...changes);
        this.#changes.set(sink, all);
      },
    });
  }

  #change(apply: () => void): this {
    if (this.#simulation.committed.phase === "loading") {
      this.commit();
    }
    apply();
    this.#pending = true;
    return this;
  }

  #emit(nodes: readonly SourceNode[], events: readonly unknown[]): void {
    for (const emit of nodes.map((node) => this.#simulation.emitterOf(node))) {
      for (const event of events) {
        emit(copyRow(event), NO_TIME);
      }
    }
  }

  #table(name: string): TestTable {
    const nodes = this.#nodes(name, "table");
    const outputs = (): TableOutput[] =>
      nodes.map((node) => ({ view: node.view, emit: this.#simulation.emitterOf(node) }));
    const table = this.#tables.get(nodes[0]) ?? new TestTable(name, outputs);
    this.#tables.set(nodes[0], table);
    return table;
  }

  /** Finds a source's reads. If two databases have a table `orders`, the name is `mysql.orders` or `postgres.orders`. */
  #nodes(name: string, kind?: "table" | "stream"): SourceNode[] {
    const fitting = this.#sourceNodes.filter(
      (node) => kind === undefined || isTable(node) === (kind === "table"),
    );
    const qualified = (node: SourceNode): string => `${node.definition.name}.${node.label}`;

    const named = fitting.filter((node) => node.label === name || qualified(node) === name);
    if (new Set(named.map(qualified)).size !== 1) {
      const names = new Set(named.length > 0 ? named.map(qualified) : fitting.map((node) => node.label));
      throw new Error(
        `"${name}" does not name one ${kind ?? "source"} of the job. It has: ${[...names].join(", ")}.`,
      );
    }
    return named;
  }

  #watermarkOf({ nodes }: PlannedSource): number {
    if (nodes.every((node) => this.#ended.has(node))) {
      return Number.POSITIVE_INFINITY;
    }
    return nodes.some(isTable) ? this.#time - 1 : Number.NEGATIVE_INFINITY;
  }
}

function isTable(node: SourceNode): boolean {
  return node.kind === "table" || node.view !== undefined;
}

function typedPlanOf(plan: Plan, { columns }: TestOptions): TypedPlan {
  const schemaOf = ({ label }: SourceNode): Schema | undefined => {
    const kinds = columns?.[label];
    return kinds && { columns: Object.entries(kinds).map(([name, kind]) => ({ name, kind })), exact: true };
  };
  // The planner is loaded on first use. Every thread of a job imports this file, and would otherwise load it too.
  const { typePlan } = createRequire(import.meta.url)("../plan/typing/typing.ts") as typeof Planner;
  const typing = typePlan(plan, { schemaOf, targetOf: () => undefined });
  return { ...reconcile(plan, typing, { record: undefined, keepState: false }).typed, collations: {} };
}
